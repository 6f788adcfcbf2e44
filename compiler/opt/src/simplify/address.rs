//! Rules for addresses, which keep a constant offset outermost, and for loads of constant data.

use super::{Facts, Simplifier};
use gantry_analysis::alias::split_offset;
use gantry_analysis::provenance::{Argument, is_small_variable};
use gantry_ir::{AccessKind, BinOp, CastOp, Cond, Linkage, Op, Scalar, Space, Type, Value, eval};

/// How many operations deep an offset is searched for a constant term.
const SEARCH_DEPTH: u32 = 6;
/// An index into a small object stays far from the limits of an `int` while the constants beside it, and its
/// scale, are no larger than these.
const MAX_STEP: u64 = 1 << 24;
const MAX_SCALE: u64 = 1 << 10;

impl Simplifier<'_> {
    fn offset_by(&mut self, base: Value, bytes: u64) -> Value {
        let bytes = self.constant(self.ty(base).with_scalar(Scalar::I64), bytes);
        self.binary(BinOp::PtrAdd, base, bytes)
    }

    pub(super) fn pointer_add(&mut self, base: Value, offset: Value) -> Option<Value> {
        let inner = self.with_constant(base, BinOp::PtrAdd);
        if let Some(bytes) = self.bits(offset) {
            return if bytes == 0 {
                Some(base)
            } else {
                inner.map(|(x, first)| self.offset_by(x, first.wrapping_add(bytes)))
            };
        }
        let term = self.constant_term(offset, SEARCH_DEPTH, None);
        if inner.is_none() && term.is_none() {
            return None;
        }
        let ((base, first), (offset, second)) = (inner.unwrap_or((base, 0)), term.unwrap_or((offset, 0)));
        let variable = self.binary(BinOp::PtrAdd, base, offset);
        Some(self.offset_by(variable, first.wrapping_add(second)))
    }

    /// Takes the constant out of `a[i + 1]`, where `a` is an anchor. Only the access shows that the sum does not
    /// wrap, so the address keeps its form for any other use.
    pub(super) fn accessed_address(&mut self, address: Value) -> Option<Value> {
        let (variable, beside) = split_offset(&self.function, address);
        let (base, offset) = self.operands(variable, BinOp::PtrAdd)?;
        let mut params = self.function.params().iter().zip(self.context.arguments);
        let is_anchor = is_small_variable(&self.function, self.context.globals?, base)
            || params.any(|param| param == (&base, &Argument::Anchor));
        if !is_anchor || beside.unsigned_abs() > MAX_STEP {
            return None;
        }
        let (offset, term) = self.constant_term(offset, SEARCH_DEPTH, Some(1))?;
        let variable = self.binary(BinOp::PtrAdd, base, offset);
        Some(self.offset_by(variable, term.wrapping_add(beside as u64)))
    }

    /// Takes a constant out of an offset or an index. With a `scale`, the value times that is the whole way from an
    /// anchor to an access, so that neither it nor what lies a small step away can have wrapped.
    fn constant_term(&mut self, value: Value, depth: u32, scale: Option<u64>) -> Option<(Value, u64)> {
        let depth = depth.checked_sub(1)?;
        let ty = self.ty(value).scalar;
        match *self.op(value) {
            Op::Binary(op @ (BinOp::Shl | BinOp::Mul), x, y) => {
                let by = self.bits(y)?;
                let factor = ty.signed(eval::binary(op, ty, 1, by)).unsigned_abs();
                let scale = scale.map(|scale| scale.saturating_mul(factor));
                let (rest, term) =
                    self.constant_term(x, depth, scale.filter(|scale| (1..=MAX_SCALE).contains(scale)))?;
                Some((self.binary(op, rest, y), eval::binary(op, ty, term, by)))
            }
            Op::Binary(BinOp::Or, x, y) => {
                self.bits(y).filter(|bits| self.facts(x).possible & bits == 0).map(|bits| (x, bits))
            }
            Op::Binary(op @ (BinOp::Add | BinOp::Sub), x, y) => {
                let parts = [x, y].map(|part| match self.bits(part) {
                    Some(bits) => Some((self.constant_like(part, 0), bits)),
                    None => self.constant_term(part, depth.min(3), None),
                });
                let [(x, left), (y, right)] = [parts[0].unwrap_or((x, 0)), parts[1].unwrap_or((y, 0))];
                (parts != [None; 2]).then(|| (self.binary(op, x, y), eval::binary(op, ty, left, right)))
            }
            Op::Cast(op @ (CastOp::SExt | CastOp::ZExt), index)
                if ty == Scalar::I64 && self.ty(index).scalar.is_int() =>
            {
                let (x, term) = self.constant_term(index, depth, None)?;
                let (ty, facts) = (self.ty(x).scalar, self.facts(x));
                let (step, limits) = (ty.signed(term), Facts::unknown(ty));
                let never_carries = facts.possible & term == 0 && step >= 0;
                let never_wraps =
                    op == CastOp::SExt && facts.min + step >= limits.min && facts.max + step <= limits.max;
                let op = match scale.is_some() && ty == Scalar::I32 && step.unsigned_abs() <= MAX_STEP {
                    true => CastOp::SExt,
                    false => (never_carries || never_wraps).then_some(op)?,
                };
                Some((self.cast(op, x, Scalar::I64), step as u64))
            }
            _ => None,
        }
    }

    pub(super) fn compare_addresses(&mut self, cond: Cond, a: Value, b: Value) -> Option<Value> {
        let ((x, left), (y, right)) = (split_offset(&self.function, a), split_offset(&self.function, b));
        let is_object = matches!(self.op(x), Op::SlotAddress(_) | Op::GlobalAddress(_));
        let outcome = match cond {
            Cond::Eq | Cond::Ne if x == y => (left == right) == (cond == Cond::Eq),
            Cond::Eq | Cond::Ne if is_object && self.bits(b) == Some(0) => cond == Cond::Ne,
            Cond::ULt if x == y && is_object && left.min(right) >= 0 => left < right,
            Cond::ULe if x == y && is_object && left.min(right) >= 0 => left <= right,
            _ => return None,
        };
        Some(self.constant(self.ty(a).with_scalar(Scalar::Bool), outcome.into()))
    }

    /// The result of a load from a known place in a constant variable.
    pub(super) fn read_constant(&mut self, op: &Op, ty: Type) -> Option<Value> {
        let Op::Load { address, access, .. } = *op else { return None };
        let (base, offset) = split_offset(&self.function, address);
        let Op::GlobalAddress(id) = *self.op(base) else { return None };
        let global = self.context.globals?.get(id)?;
        let start = u64::try_from(offset).ok()?;
        let end = start + u64::from(ty.bytes());
        let is_fixed = global.space == Space::Constant && global.linkage != Linkage::Import;
        if !is_fixed || access.kind != AccessKind::Plain || end > global.size {
            return None;
        }
        match global.relocations.iter().find(|entry| entry.offset < end && start < entry.offset + 8) {
            Some(entry) if entry.offset == start && ty == Type::PTR => {
                let target = self.emit(Op::GlobalAddress(entry.target), ty);
                Some(self.offset_by(target, entry.addend as u64))
            }
            Some(_) => None,
            None => {
                let bytes = (start..end).map(|at| global.initial.get(at as usize).copied().unwrap_or(0));
                Some(self.constant(ty, bytes.rev().fold(0, |bits, byte| bits << 8 | u64::from(byte))))
            }
        }
    }
}
