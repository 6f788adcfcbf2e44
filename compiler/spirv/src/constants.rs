//! Constants, specialisation constants and variables at module scope.
//!
//! A constant is its bytes in memory, so composites, initialisers and addresses all have one form.

use crate::binary::Words;
use crate::body::evaluate;
use crate::types::{BOOL, Type};
use crate::unit::{Item, Unit};
use crate::{Id, Result};
use gantry_clc::builtins::Number;
use gantry_ir::{Global, GlobalId, Linkage, Relocation, Space};
use spirv::{BuiltIn, Decoration, Op};
use std::cell::Cell;
use std::rc::Rc;

/// Composites of composites can grow exponentially. This bounds the bytes of all of them together.
const MOST_CONSTANT_BYTES: u64 = 1 << 28;
const LARGEST_ALIGNMENT: u64 = 4096;
/// How LLVM's own SPIR-V back end writes the alignment of a `long16` or a `double16`.
const SIGN_EXTENDED_128: u32 = 0xffff_ff80;

#[derive(Clone)]
pub struct Constant {
    pub ty: Type,
    /// The leading bytes. The rest is zero.
    bytes: Vec<u8>,
    relocations: Vec<Relocation>,
    is_undefined: bool,
    /// Where an aggregate lies, once code has needed it.
    home: Cell<Option<GlobalId>>,
}

/// One scalar of a constant: a number, or an offset from a variable.
#[derive(Clone, Copy, Default)]
pub struct Known {
    pub base: Option<GlobalId>,
    pub bits: u64,
}

impl Constant {
    fn zero(ty: Type) -> Self {
        Self { ty, bytes: Vec::new(), relocations: Vec::new(), is_undefined: false, home: Cell::new(None) }
    }

    /// Of any type but an aggregate.
    fn of_scalars(ty: Type, scalars: &[Known]) -> Self {
        let mut constant = Self::zero(ty);
        for ((carrier, offset), &Known { base, bits }) in constant.ty.scalars().into_iter().zip(scalars) {
            let plain = if base.is_some() { 0 } else { carrier.scalar.truncate(bits) };
            constant.bytes.extend(&plain.to_le_bytes()[..carrier.bytes().max(1) as usize]);
            constant.relocations.extend(base.map(|target| Relocation {
                offset,
                target,
                addend: bits as i64,
            }));
        }
        constant
    }

    fn of_bits(ty: Type, bits: u64) -> Self {
        Self::of_scalars(ty, &[Known { base: None, bits }])
    }

    /// Of any type but an aggregate.
    pub fn scalars(&self) -> impl Iterator<Item = (gantry_ir::Type, Known)> {
        self.ty.scalars().into_iter().map(|(ty, offset)| {
            let bytes = self.bytes.iter().skip(offset as usize).take(ty.bytes().max(1) as usize);
            let plain = Known { base: None, bits: bytes.rfold(0, |bits, &byte| bits << 8 | u64::from(byte)) };
            let address =
                self.relocations.iter().find(|relocation| relocation.offset == offset && ty.bytes() == 8);
            (
                ty,
                address.map_or(plain, |address| Known {
                    base: Some(address.target),
                    bits: address.addend as u64,
                }),
            )
        })
    }

    fn part(&self, ty: Type, offset: u64) -> Self {
        let end = offset + ty.size();
        let bytes = self.bytes.iter().skip(offset as usize).take(ty.size() as usize).copied().collect();
        let inside = self
            .relocations
            .iter()
            .filter(|relocation| offset <= relocation.offset && relocation.offset + 8 <= end);
        let relocations = inside
            .map(|relocation| Relocation { offset: relocation.offset - offset, ..*relocation })
            .collect();
        Self { bytes, relocations, ..Self::zero(ty) }
    }

    /// Puts `part` where there are only zeros.
    fn fill(&mut self, offset: u64, part: &Self) {
        if !part.bytes.is_empty() {
            let range = offset as usize..offset as usize + part.bytes.len();
            self.bytes.resize(self.bytes.len().max(range.end), 0);
            self.bytes[range].copy_from_slice(&part.bytes);
        }
        let moved =
            |relocation: &Relocation| Relocation { offset: relocation.offset + offset, ..*relocation };
        self.relocations.extend(part.relocations.iter().map(moved));
    }

    fn clear(&mut self, offset: u64, size: u64) {
        self.bytes.iter_mut().skip(offset as usize).take(size as usize).for_each(|byte| *byte = 0);
        self.relocations.retain(|relocation| !(offset..offset + size).contains(&relocation.offset));
        (self.is_undefined, self.home) = (false, Cell::new(None));
    }
}

impl Unit<'_> {
    pub fn constant(&self, id: Id) -> Result<Rc<Constant>> {
        match self.item(id)? {
            Item::Constant(constant) => Ok(constant.clone()),
            _ => Err(problem!("%{id} is not a constant")),
        }
    }

    fn constant_of(&self, id: Id, ty: &Type) -> Result<Rc<Constant>> {
        let constant = self.constant(id)?;
        if constant.ty.matches(ty) {
            Ok(constant)
        } else {
            Err(problem!("%{id} is '{}', not '{ty}'", constant.ty))
        }
    }

    pub fn integer_constant(&self, id: Id) -> Result<u64> {
        let constant = self.constant(id)?;
        match constant.ty {
            Type::Number(number, 1) if !number.is_float() => {
                Ok(constant.scalars().map(|(_, known)| known.bits).sum())
            }
            _ => Err(problem!("%{id} is not an integer")),
        }
    }

    fn spend(&mut self, bytes: u64) -> Result<()> {
        self.constant_bytes += bytes;
        if self.constant_bytes > MOST_CONSTANT_BYTES {
            return Err(problem!("the module's constants take more than {MOST_CONSTANT_BYTES} bytes"));
        }
        Ok(())
    }

    pub fn declare_constant(&mut self, op: Op, x: Words) -> Result<()> {
        let (ty, id, x) = (self.sized_type(x.at(0)?)?, x.at(1)?, x.skip(2));
        let chosen =
            self.annotations.number(id, Decoration::SpecId).and_then(|id| self.specialised.get(&id).copied());
        let constant = match (op, &ty) {
            (Op::ConstantNull, _) => Constant::zero(ty),
            (Op::Undef, _) => Constant { is_undefined: true, ..Constant::zero(ty) },
            (
                Op::ConstantTrue | Op::ConstantFalse | Op::SpecConstantTrue | Op::SpecConstantFalse,
                Type::Number(Number::Bool, 1),
            ) => {
                let default = matches!(op, Op::ConstantTrue | Op::SpecConstantTrue);
                Constant::of_bits(ty, chosen.map_or(default, |bits| bits != 0).into())
            }
            (Op::Constant | Op::SpecConstant, &Type::Number(number, 1)) if number != Number::Bool => {
                Constant::of_bits(ty, chosen.unwrap_or(x.literal(number.scalar().bits())?))
            }
            (Op::ConstantSampler, Type::Sampler) => {
                let (addressing, normalised, linear) = (x.at(0)?.min(4), x.at(1)? & 1, x.at(2)? & 1);
                Constant::of_bits(ty, (normalised | addressing << 1 | 0x10 << linear).into())
            }
            (Op::ConstantComposite | Op::SpecConstantComposite, _) => self.composite(ty, x)?,
            (Op::SpecConstantOp, _) => self.computed(ty, id, x.choice(0, Op::from_u32)?, x.skip(1))?,
            _ => return Err(problem!("it cannot make a constant of type '{ty}'")),
        };
        self.define(id, Item::Constant(Rc::new(constant)))
    }

    fn composite(&mut self, ty: Type, members: Words) -> Result<Constant> {
        if members.0.len() as u64 != ty.member_count() {
            return Err(problem!("'{ty}' has {} members, not {}", ty.member_count(), members.0.len()));
        }
        let mut whole = Constant { is_undefined: true, ..Constant::zero(ty) };
        for (&member, index) in members.0.iter().zip(0..) {
            let (member_type, offset) = whole.ty.member(index)?;
            let member = self.constant_of(member, &member_type)?;
            whole.is_undefined &= member.is_undefined;
            self.place(&mut whole, offset, &member)?;
        }
        Ok(whole)
    }

    fn place(&mut self, whole: &mut Constant, offset: u64, part: &Constant) -> Result<()> {
        if !part.bytes.is_empty() {
            self.spend((offset + part.bytes.len() as u64).saturating_sub(whole.bytes.len() as u64))?;
        }
        whole.fill(offset, part);
        Ok(())
    }

    /// Operations on aggregates work on the bytes. All others are translated as code, which is then evaluated.
    fn computed(&mut self, ty: Type, id: Id, op: Op, x: Words) -> Result<Constant> {
        let constant = match op {
            Op::CompositeExtract => {
                let whole = self.constant(x.at(0)?)?;
                let (member, offset) = whole.ty.nested_member(x.skip(1))?;
                whole.part(member, offset)
            }
            Op::CompositeInsert => {
                let mut whole = Constant::clone(&*self.constant(x.at(1)?)?);
                let (member, offset) = whole.ty.nested_member(x.skip(2))?;
                whole.clear(offset, member.size());
                self.place(&mut whole, offset, &*self.constant_of(x.at(0)?, &member)?)?;
                whole
            }
            Op::Select if ty.is_aggregate() => {
                let holds = self.constant_of(x.at(0)?, &BOOL)?.bytes.first() == Some(&1);
                Constant::clone(&*self.constant(x.at(if holds { 1 } else { 2 })?)?)
            }
            _ if ty.is_aggregate() => return Err(problem!("Op{op:?} cannot make a constant '{ty}'")),
            _ => Constant::of_scalars(ty.clone(), &evaluate(self, op, &ty, id, x)?),
        };
        self.spend(constant.bytes.len() as u64)?;
        if constant.ty.matches(&ty) {
            Ok(Constant { ty, ..constant })
        } else {
            Err(problem!("it gives '{}', not '{ty}'", constant.ty))
        }
    }

    pub fn alignment(&self, id: Id, ty: &Type) -> Result<u32> {
        let asked = match self.annotations.number(id, Decoration::AlignmentId) {
            Some(constant) => self.integer_constant(constant)?,
            None => match self.annotations.number(id, Decoration::Alignment).unwrap_or(1) {
                SIGN_EXTENDED_128 => 128,
                literal => literal.into(),
            },
        };
        if asked > LARGEST_ALIGNMENT || asked.count_ones() > 1 {
            return Err(problem!("the alignment {asked} is not a power of two up to {LARGEST_ALIGNMENT}"));
        }
        Ok(ty.align().max(asked as u32))
    }

    fn add_global(
        &mut self,
        (name, linkage): (String, Linkage),
        space: Space,
        align: u32,
        value: &Constant,
    ) -> Result<GlobalId> {
        self.spend(value.bytes.len() as u64)?;
        let (size, initial, relocations) =
            (value.ty.size(), value.bytes[..].into(), value.relocations.clone());
        Ok(self.module.globals.push(Global {
            name,
            linkage,
            space,
            size,
            align,
            initial,
            relocations,
            declared: gantry_ir::Loc::NONE,
        }))
    }

    /// The variable that holds a constant aggregate.
    pub fn home(&mut self, id: Id, constant: &Constant) -> Result<GlobalId> {
        if let Some(home) = constant.home.get() {
            return Ok(home);
        }
        let symbol = (format!("spirv.{id}"), Linkage::Internal);
        let home = self.add_global(symbol, Space::Constant, constant.ty.align(), constant)?;
        constant.home.set(Some(home));
        Ok(home)
    }

    pub fn declare_variable(&mut self, x: Words) -> Result<()> {
        let (pointer, id) = (self.ty(x.at(0)?)?, x.at(1)?);
        let (space, ty) = self.pointee(&pointer)?;
        if let Some(number) = self.annotations.number(id, Decoration::BuiltIn) {
            return self.define(id, Item::BuiltIn(Words(&[number]).choice(0, BuiltIn::from_u32)?, pointer));
        }
        if matches!(space, Space::Private | Space::Generic) {
            return Err(problem!("a variable at module scope cannot be in the {space:?} space"));
        }
        let initial = x.get(3).map(|initial| self.constant_of(initial, &ty)).transpose()?;
        if space == Space::Local && initial.as_ref().is_some_and(|initial| !initial.is_undefined) {
            return Err(problem!("a variable in local memory cannot have an initialiser"));
        }
        let (symbol, align) = (self.annotations.symbol(id)?, self.alignment(id, &ty)?);
        let base = Some(self.add_global(
            symbol,
            space,
            align,
            &initial.unwrap_or_else(|| Rc::new(Constant::zero(ty))),
        )?);
        self.define(id, Item::Constant(Rc::new(Constant::of_scalars(pointer, &[Known { base, bits: 0 }]))))
    }
}
