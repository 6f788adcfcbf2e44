//! Evaluates typed expressions at build time: numbers, addresses and the images of variables.

use crate::arithmetic::{Components, Folded, Folder, Machine};
use crate::builtins::Number;
use crate::int128::Operators;
use crate::limits;
use crate::source::Pos;
use crate::syntax::BinaryOp;
use crate::typed::{ExprId, ExprKind, GlobalId, Image, Unit};
use crate::types::{Kind, Type};
use gantry_ir::{Scalar, Space};
use smallvec::smallvec;

/// A variable, or the null pointer, and an offset from it.
type Address = (Option<GlobalId>, i64);

pub enum ImageError {
    NotConstant(Pos),
    TooLarge,
}

#[derive(Clone, Copy)]
pub struct Evaluator<'a> {
    unit: &'a Unit,
    depth: u32,
}

/// What extends 64 bits to a 128-bit type.
pub fn high_half(number: Number, low: u64) -> u64 {
    if number.is_signed() { (low as i64 >> 63) as u64 } else { 0 }
}

pub fn is_read_only(ty: Type) -> bool {
    !ty.qualifiers.is_volatile && (ty.qualifiers.is_const || ty.space() == Space::Constant)
}

impl<'a> Evaluator<'a> {
    pub fn new(unit: &'a Unit) -> Self {
        Self { unit, depth: 0 }
    }

    fn deeper<T>(self, run: impl FnOnce(Self) -> T) -> T {
        limits::with_stack(self.depth, || run(Self { depth: self.depth + 1, ..self }))
    }

    /// The components of a scalar or vector, or of an lvalue that cannot change.
    pub fn numbers(self, id: ExprId) -> Option<Components<Folded>> {
        self.deeper(|this| this.numbers_here(id))
    }

    fn numbers_here(self, id: ExprId) -> Option<Components<Folded>> {
        let expr = &self.unit.exprs[id];
        let (kind, width) = (expr.ty.kind, expr.ty.kind.parts());
        if kind.is_aggregate() || kind == Kind::Void {
            return None;
        }
        let (number, scalar) = (kind.element(), kind.element().scalar());
        Some(match expr.kind {
            ExprKind::Const(bits) if number.is_wide() => {
                smallvec![(scalar, bits), (scalar, high_half(number, bits))]
            }
            ExprKind::Const(bits) => smallvec![(scalar, bits); width],
            ExprKind::Wide(low, high) => smallvec![(scalar, low), (scalar, high)],
            _ if kind.is_pointer() => self
                .address(id)
                .filter(|(base, _)| base.is_none())
                .map(|(_, at)| smallvec![(scalar, at as u64)])?,
            ExprKind::Load(place) => self.numbers(place)?,
            ExprKind::Local(local) => self.numbers(self.unit.locals[local].constant?)?,
            ExprKind::Global(_) | ExprKind::Member(..) | ExprKind::Element(..) | ExprKind::Dereference(_) => {
                let (image, start) = self.stored(id)?;
                let size = number.bytes().min(8) as usize;
                let byte = |at: usize| u64::from(image.bytes.get(start + at).copied().unwrap_or(0));
                let read = |index: usize| (0..size).map(|at| byte(index * size + at) << (8 * at)).sum();
                (0..width).map(|index| Folder.bits(scalar, read(index))).collect()
            }
            ExprKind::Swizzle(vector, lanes) => {
                let values = self.numbers(vector)?;
                (0..width).map(|index| values.get(lanes.get(index)).copied().unwrap_or((scalar, 0))).collect()
            }
            ExprKind::Convert(operand) if kind == Kind::BOOL && self.unit.kind(operand).is_pointer() => {
                let (base, offset) = self.address(operand)?;
                smallvec![(scalar, u64::from(base.is_some() || offset != 0))]
            }
            ExprKind::Convert(operand) => {
                let (values, from) = (self.numbers(operand)?, self.unit.kind(operand).element());
                Folder.convert_all(&values, from, number).iter().copied().cycle().take(width).collect()
            }
            ExprKind::Reinterpret(operand) => Folder.reinterpret(&self.numbers(operand)?, scalar, width),
            ExprKind::Vector(parts) => {
                let parts: Option<Vec<_>> =
                    self.unit.list(parts).iter().map(|&part| self.numbers(part)).collect();
                parts?.into_iter().flatten().collect()
            }
            ExprKind::Negate(operand) => Folder.negate_all(number, &self.numbers(operand)?),
            ExprKind::Bits(op, operand) => Folder.apply_to_bits(op, number, &self.numbers(operand)?),
            ExprKind::Binary(op, left, right) | ExprKind::Fusable(op, left, right) => {
                self.binary(op, left, right)?
            }
            ExprKind::Conditional(condition, first, second) => {
                let choices = self.numbers(condition)?;
                let takes_first = |&(scalar, bits): &Folded| bits >> (scalar.bits() - 1) != 0;
                if let [choice] = &choices[..] {
                    return self.numbers(if takes_first(choice) { first } else { second });
                }
                let pairs = self.numbers(first)?.into_iter().zip(self.numbers(second)?);
                pairs.zip(&choices).map(|((a, b), choice)| if takes_first(choice) { a } else { b }).collect()
            }
            ExprKind::Sequence(parts) => {
                self.unit.list(parts).iter().try_fold(smallvec![], |_, &part| self.numbers(part))?
            }
            _ => return None,
        })
    }

    fn binary(self, op: BinaryOp, left: ExprId, right: ExprId) -> Option<Components<Folded>> {
        let kind = self.unit.kind(left);
        let ((base, left), (other_base, right)) = (self.relative(left)?, self.relative(right)?);
        if base != other_base || base.is_some() && op != BinaryOp::Sub && !op.is_comparison() {
            return None;
        }
        let divides = matches!(op, BinaryOp::Div | BinaryOp::Rem) && !kind.element().is_float();
        let is_zero = |divisor: &[Folded]| divisor.iter().all(|&(_, bits)| bits == 0);
        if divides && right.chunks(right.len() / kind.width()).any(is_zero) {
            return None;
        }
        Some(Folder.operate_all(op, kind.element(), &left, &right))
    }

    /// A number, or an address as a variable and an offset. Addresses in one variable subtract and compare.
    fn relative(self, id: ExprId) -> Option<(Option<GlobalId>, Components<Folded>)> {
        let expr = &self.unit.exprs[id];
        let is_converted =
            matches!(expr.kind, ExprKind::Convert(operand) if self.unit.kind(operand).is_pointer());
        if expr.ty.kind.is_pointer() || is_converted && self.unit.types.size(expr.ty.kind) == 8 {
            return self.address(id).map(|(base, offset)| (base, smallvec![(Scalar::I64, offset as u64)]));
        }
        Some((None, self.numbers(id)?))
    }

    /// The bytes from where a pointer points to the end of a variable that cannot change.
    pub fn bytes_at(self, pointer: ExprId) -> Option<impl Iterator<Item = u8> + use<'a>> {
        let (global, start) = self.address(pointer)?;
        let global = Some(&self.unit.globals[global?]).filter(|global| is_read_only(global.ty))?;
        let image = global.image.as_ref().filter(|image| image.addresses.is_empty())?;
        let range = u64::try_from(start).ok()?..global.size(&self.unit.types);
        Some(range.map(|at| image.bytes.get(at as usize).copied().unwrap_or(0)))
    }

    /// The image that holds an lvalue that cannot change, and the lvalue's offset in it.
    fn stored(self, id: ExprId) -> Option<(&'a Image, usize)> {
        let (global, start) = self.location(id)?;
        let global = &self.unit.globals[global?];
        let start = u64::try_from(start).ok()?;
        let is_inside = start + self.unit.types.size(self.unit.kind(id)) <= global.size(&self.unit.types);
        let image = global.image.as_ref().filter(|image| image.addresses.is_empty())?;
        (is_inside && is_read_only(global.ty)).then_some((image, start as usize))
    }

    fn index(self, id: ExprId, size: i64) -> Option<i64> {
        Some((self.numbers(id)?[0].1 as i64).wrapping_mul(size))
    }

    fn location(self, id: ExprId) -> Option<Address> {
        let (base, offset) = match self.unit.exprs[id].kind {
            ExprKind::Global(global) => return Some((Some(global), 0)),
            ExprKind::Dereference(pointer) => return self.address(pointer),
            ExprKind::Member(record, offset) => (record, offset as i64),
            ExprKind::Element(array, index) => {
                (array, self.index(index, self.unit.types.size(self.unit.kind(id)) as i64)?)
            }
            _ => return None,
        };
        self.deeper(|this| this.location(base)).map(|(global, start)| (global, start.wrapping_add(offset)))
    }

    /// The value of a pointer, or of a 64-bit integer that is made from one.
    fn address(self, id: ExprId) -> Option<Address> {
        self.deeper(|this| match this.unit.exprs[id].kind {
            ExprKind::Const(bits) => Some((None, bits as i64)),
            ExprKind::AddressOf(place) => this.location(place),
            ExprKind::Conditional(condition, first, second) => {
                this.address(if this.numbers(condition)?[0].1 != 0 { first } else { second })
            }
            ExprKind::Convert(operand) if !this.unit.kind(operand).element().is_float() => {
                this.address(operand).filter(|_| this.unit.types.size(this.unit.kind(operand)) == 8)
            }
            ExprKind::Binary(op @ (BinaryOp::Add | BinaryOp::Sub), address, bytes) => {
                let (global, start) = this.address(address)?;
                Some((
                    global,
                    start.wrapping_add(this.index(bytes, if op == BinaryOp::Add { 1 } else { -1 })?),
                ))
            }
            ExprKind::Offset(pointer, index, size) => {
                let (global, start) = this.address(pointer)?;
                Some((global, start.wrapping_add(this.index(index, size)?)))
            }
            ExprKind::Load(place) => {
                let (global, start) = this.location(place)?;
                let global = Some(&this.unit.globals[global?]).filter(|global| is_read_only(global.ty))?;
                let found = global.image.as_ref()?.addresses.iter().find(|entry| entry.0 == start as u64)?;
                Some((Some(found.1), found.2))
            }
            _ => None,
        })
    }

    /// The contents that an initialiser gives, if they take at most `budget` bytes.
    pub fn image(self, entries: &[(u64, ExprId)], budget: u64) -> Result<Image, ImageError> {
        let mut image = Image::default();
        let mut aggregates_end = 0;
        for &(offset, value) in entries {
            let expr = &self.unit.exprs[value];
            let size = self.unit.types.size(expr.ty.kind);
            if offset < aggregates_end {
                image.addresses.retain(|entry| !(offset..offset + size).contains(&entry.0));
                image.bytes.iter_mut().skip(offset as usize).take(size as usize).for_each(|byte| *byte = 0);
            }
            if expr.ty.kind.is_aggregate() {
                aggregates_end = aggregates_end.max(offset + size);
                if self.unit.is_const(value) {
                    continue;
                }
            }
            let mut bytes = smallvec::SmallVec::<[u8; 32]>::new();
            if let Some(numbers) = self.numbers(value) {
                let width = expr.ty.kind.element().bytes().min(8) as usize;
                numbers.iter().for_each(|(_, bits)| bytes.extend_from_slice(&bits.to_le_bytes()[..width]));
            } else if let (ExprKind::Load(place), true) = (expr.kind, expr.ty.kind.is_aggregate()) {
                let (source, start) = self.aggregate(place).ok_or(ImageError::NotConstant(expr.pos))?;
                bytes.extend(source.bytes.iter().copied().skip(start as usize).take(size as usize));
                let inside = source.addresses.iter().filter(|entry| (start..start + size).contains(&entry.0));
                image
                    .addresses
                    .extend(inside.map(|&(at, global, addend)| (at - start + offset, global, addend)));
            } else if let Some((Some(global), addend)) = self.address(value)
                && size == 8
                && !expr.ty.kind.element().is_float()
                && self.unit.globals[global].ty.space() != Space::Local
            {
                image.addresses.push((offset, global, addend));
            } else {
                return Err(ImageError::NotConstant(expr.pos));
            }
            if offset >= image.bytes.len() as u64 && bytes.iter().all(|&byte| byte == 0) {
                continue;
            }
            let end = offset + bytes.len() as u64;
            if end > budget {
                return Err(ImageError::TooLarge);
            }
            image.bytes.resize(image.bytes.len().max(end as usize), 0);
            image.bytes[offset as usize..end as usize].copy_from_slice(&bytes);
        }
        Ok(image)
    }

    /// Like `stored`, but compound literals, which have no name, count as unchanging.
    fn aggregate(self, place: ExprId) -> Option<(&'a Image, u64)> {
        let (global, start) = self.location(place)?;
        let global = Some(&self.unit.globals[global?])
            .filter(|global| is_read_only(global.ty) || global.name.0 == 0)?;
        Some((global.image.as_ref()?, u64::try_from(start).ok()?))
    }
}
