//! Variables, loads, stores, copies and address arithmetic.

use super::{Body, Class, Object, Operation, Parts};
use crate::binary::Words;
use crate::types::Type;
use crate::unit::Item;
use crate::{Id, Result};
use gantry_clc::builtins::Number;
use gantry_ir::{self as ir, Access, AccessKind, BinOp, CastOp, Cond, Scalar, Space, Value};
use smallvec::smallvec;
use spirv::{Decoration, MemoryAccess, Op};

/// A copy of more scalars than this is a loop.
pub const UNROLLED_SCALARS: u64 = 128;

#[derive(Clone, Copy)]
pub struct MemoryLocation {
    pub address: Value,
    access: Access,
}

impl MemoryLocation {
    pub fn private(address: Value, ty: &Type) -> Self {
        Self { address, access: Access::plain(Space::Private, ty.align()) }
    }

    /// Where an aggregate lies.
    pub(super) fn of(object: &Object) -> Self {
        Self { address: object.parts[0], access: Access::plain(object.space, object.align) }
    }

    /// Applies a set of memory operands, and gives the words after it.
    fn with_operands<'w>(mut self, x: Words<'w>) -> Result<(Self, Words<'w>)> {
        let flags = MemoryAccess::from_bits_retain(x.get(0).unwrap_or(0));
        if flags.contains(MemoryAccess::VOLATILE) {
            self.access.kind = AccessKind::Volatile;
        }
        if flags.contains(MemoryAccess::ALIGNED) {
            self.access.align = 1 << (x.at(1)?.max(1) | 128).trailing_zeros();
        }
        let with_word =
            MemoryAccess::ALIGNED | MemoryAccess::ALIAS_SCOPE_INTEL_MASK | MemoryAccess::NO_ALIAS_INTEL_MASK;
        Ok((self, x.skip(1 + (flags & with_word).bits().count_ones() as usize)))
    }

    /// The aggregate that lies here.
    pub(super) fn holding(self, ty: Type) -> Object {
        Object {
            ty,
            parts: smallvec![self.address],
            space: self.access.space,
            align: self.access.align.into(),
        }
    }
}

impl Body<'_, '_> {
    pub(super) fn memory(&mut self, Operation { op, ty, id, x }: Operation) -> Result<Option<Parts>> {
        Ok(Some(match op {
            Op::Load => self.load_instruction(ty, x)?,
            Op::Variable => {
                let (Space::Private, stored) = self.unit.pointee(ty)? else {
                    return Err(problem!("a variable in a function must have the Function storage class"));
                };
                let (align, name) = (self.unit.alignment(id, &stored)?, self.unit.annotations.name(id));
                let address = self.b.slot(stored.size(), align, name.unwrap_or_default());
                if let Some(initial) = x.get(1) {
                    let initial = self.typed(initial, &stored)?;
                    self.store(MemoryLocation::private(address, &stored), &initial);
                }
                smallvec![address]
            }
            Op::AccessChain | Op::InBoundsAccessChain => smallvec![self.access_chain(ty, false, x)?],
            Op::PtrAccessChain | Op::InBoundsPtrAccessChain => smallvec![self.access_chain(ty, true, x)?],
            Op::PtrEqual | Op::PtrNotEqual => {
                let (a, b) = (self.place(x.at(0)?)?.0, self.place(x.at(1)?)?.0);
                smallvec![self.b.compare(
                    if op == Op::PtrEqual { Cond::Eq } else { Cond::Ne },
                    a.address,
                    b.address
                )]
            }
            Op::PtrDiff => {
                let ((a, element), (b, _)) = (self.place(x.at(0)?)?, self.place(x.at(1)?)?);
                let [a, b] = [a, b].map(|place| self.b.cast(CastOp::Bitcast, place.address, Scalar::I64));
                let bytes = self.b.binary(BinOp::Sub, a, b);
                let count = self.b.binary_imm(BinOp::SDiv, bytes, element.size() as i64);
                smallvec![self.b.resize(count, Class::Integer.check(ty)?.0.scalar(), true)]
            }
            Op::SizeOf => {
                let size = self.place(x.at(0)?)?.1.size();
                smallvec![self.b.constant(Class::Integer.check(ty)?.0.scalar().into(), size)]
            }
            Op::FunctionCall => self.call(x)?,
            _ => return Ok(None),
        }))
    }

    /// What a pointer operand points to.
    fn place(&mut self, id: Id) -> Result<(MemoryLocation, Type)> {
        let pointer = self.object(id)?;
        let (space, pointee) = self.unit.pointee(&pointer.ty)?;
        let kind = if self.unit.annotations.has(id, Decoration::Volatile) {
            AccessKind::Volatile
        } else {
            AccessKind::Plain
        };
        Ok((
            MemoryLocation {
                address: pointer.parts[0],
                access: Access { kind, ..Access::plain(space, pointee.align()) },
            },
            pointee,
        ))
    }

    pub(super) fn temporary(&mut self, ty: &Type) -> MemoryLocation {
        MemoryLocation::private(self.b.slot(ty.size(), ty.align(), ""), ty)
    }

    pub(super) fn inside(&mut self, place: MemoryLocation, offset: u64) -> MemoryLocation {
        MemoryLocation {
            address: self.b.offset(place.address, offset as i64),
            access: place.access.at_offset(offset),
        }
    }

    fn access_chain(&mut self, result: &Type, steps_first: bool, x: Words) -> Result<Value> {
        let (MemoryLocation { mut address, .. }, mut ty) = self.place(x.at(0)?)?;
        for (position, &index) in x.skip(1).0.iter().enumerate() {
            let element = if steps_first && position == 0 { Some(ty.clone()) } else { ty.element() };
            let Some(element) = element else {
                let (member, offset) = ty.member(self.unit.integer_constant(index)?)?;
                (address, ty) = (self.b.offset(address, offset as i64), member);
                continue;
            };
            let (index, size) = (self.object(index)?, element.size() as i64);
            let (number, 1) = Class::Integer.check(&index.ty)? else {
                return Err(problem!("an index is a vector"));
            };
            address = match self.b.function.as_const(index.parts[0]) {
                Some(bits) => self.b.offset(address, number.scalar().signed(bits).wrapping_mul(size)),
                None => {
                    let index = self.b.resize(index.parts[0], Scalar::I64, true);
                    let bytes = self.b.binary_imm(BinOp::Mul, index, size);
                    self.b.binary(BinOp::PtrAdd, address, bytes)
                }
            };
            ty = element;
        }
        let claimed = self.unit.pointee(result)?.1;
        if !claimed.matches(&ty) {
            return Err(problem!("its indices lead to '{ty}', but its result points to '{claimed}'"));
        }
        Ok(address)
    }

    fn load_instruction(&mut self, ty: &Type, x: Words) -> Result<Parts> {
        if let Ok(&Item::BuiltIn(variable, _)) = self.unit.item(x.at(0)?) {
            return self.built_in(variable, ty);
        }
        let (place, pointee) = self.place(x.at(0)?)?;
        if !pointee.matches(ty) {
            return Err(problem!("it loads '{ty}' through a pointer to '{pointee}'"));
        }
        Ok(self.load(place.with_operands(x.skip(1))?.0, ty))
    }

    pub(super) fn store_instruction(&mut self, x: Words) -> Result<()> {
        let (place, pointee) = self.writable_place(x.at(0)?)?;
        let value = self.typed(x.at(1)?, &pointee)?;
        self.store(place.with_operands(x.skip(2))?.0, &value);
        Ok(())
    }

    fn writable_place(&mut self, id: Id) -> Result<(MemoryLocation, Type)> {
        let (place, pointee) = self.place(id)?;
        if place.access.space == Space::Constant {
            Err(problem!("%{id} points to constant memory"))
        } else {
            Ok((place, pointee))
        }
    }

    pub(super) fn copy_memory(&mut self, is_sized: bool, x: Words) -> Result<()> {
        let ((mut target, ty), (mut source, _)) = (self.writable_place(x.at(0)?)?, self.place(x.at(1)?)?);
        if is_sized {
            (target.access.align, source.access.align) = (1, 1);
        }
        let operands = x.skip(2 + usize::from(is_sized));
        let (target, rest) = target.with_operands(operands)?;
        let (source, _) = source.with_operands(if rest.0.is_empty() { operands } else { rest })?;
        if is_sized {
            let size = self.integer(x.at(2)?, Number::ULong)?.parts[0];
            let known =
                self.unit.integer_constant(x.at(2)?).ok().map(|size| self.b.constant(ir::Type::I64, size));
            self.copy_bytes(target, source, known.unwrap_or(size));
        } else {
            self.copy(target, source, &ty);
        }
        Ok(())
    }

    /// In memory, a `Bool` is a byte.
    pub(super) fn load_scalar(&mut self, place: MemoryLocation, offset: u64, ty: ir::Type) -> Value {
        let MemoryLocation { address, access } = self.inside(place, offset);
        if ty != ir::Type::BOOL {
            return self.b.load(ty, address, access);
        }
        let byte = self.b.load(ir::Type::I8, address, access);
        self.b.compare_imm(Cond::Ne, byte, 0)
    }

    pub(super) fn store_scalar(&mut self, place: MemoryLocation, offset: u64, value: Value) {
        let MemoryLocation { address, access } = self.inside(place, offset);
        let value =
            if self.b.ty(value) == ir::Type::BOOL { self.b.resize(value, Scalar::I8, false) } else { value };
        self.b.store(address, value, access);
    }

    pub(super) fn load(&mut self, place: MemoryLocation, ty: &Type) -> Parts {
        if ty.is_aggregate() {
            return smallvec![self.duplicate(place, ty).address];
        }
        ty.scalars().into_iter().map(|(scalar, offset)| self.load_scalar(place, offset, scalar)).collect()
    }

    pub(super) fn store(&mut self, place: MemoryLocation, value: &Object) {
        if value.ty.is_aggregate() {
            return self.copy(place, MemoryLocation::of(value), &value.ty);
        }
        for ((_, offset), &part) in value.ty.scalars().into_iter().zip(&value.parts) {
            self.store_scalar(place, offset, part);
        }
    }

    pub(super) fn duplicate(&mut self, original: MemoryLocation, ty: &Type) -> MemoryLocation {
        let copy = self.temporary(ty);
        self.copy(copy, original, ty);
        copy
    }

    fn copy(&mut self, target: MemoryLocation, source: MemoryLocation, ty: &Type) {
        if ty.scalar_count() > UNROLLED_SCALARS {
            let size = self.b.constant(ir::Type::I64, ty.size());
            return self.copy_bytes(target, source, size);
        }
        ty.scalars()
            .into_iter()
            .for_each(|(scalar, offset)| self.copy_scalar(target, source, offset, scalar));
    }

    fn copy_scalar(&mut self, target: MemoryLocation, source: MemoryLocation, offset: u64, ty: ir::Type) {
        let value = self.load_scalar(source, offset, ty);
        self.store_scalar(target, offset, value);
    }

    /// Works in units of at most four bytes, the commonest size of what the bytes hold.
    fn copy_bytes(&mut self, target: MemoryLocation, source: MemoryLocation, size: Value) {
        let known = self.b.function.as_const(size);
        let unit = 1
            << (known.unwrap_or(1) | u64::from(target.access.align | source.access.align | 4))
                .trailing_zeros();
        let ty = Scalar::int_of_bytes(unit as u32).into();
        if let Some(size) = known.filter(|size| size / unit <= UNROLLED_SCALARS) {
            return (0..size / unit).for_each(|index| self.copy_scalar(target, source, index * unit, ty));
        }
        let ([head, turn, done], zero) = ([(); 3].map(|()| self.b.add_block()), self.b.int(ir::Type::I64, 0));
        self.b.jump(head, &[zero]);
        self.b.block = head;
        let offset = self.b.function.add_param(head, ir::Type::I64);
        let more = self.b.compare(Cond::ULt, offset, size);
        self.b.branch(more, turn, done);
        self.b.block = turn;
        let [target, source] = [target, source].map(|MemoryLocation { address, access }| MemoryLocation {
            address: self.b.binary(BinOp::PtrAdd, address, offset),
            access: access.at_offset(unit),
        });
        self.copy_scalar(target, source, 0, ty);
        let next = self.b.binary_imm(BinOp::Add, offset, unit as i64);
        self.b.jump(head, &[next]);
        self.b.block = done;
    }
}
