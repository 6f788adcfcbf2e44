//! Rules for addresses, which keep a constant offset outermost, and for loads of constant data.

use super::Simplifier;
use crate::alias::split_offset;
use gantry_ir::{AccessKind, BinOp, CastOp, Cond, Linkage, Op, Scalar, Space, Type, Value};

/// How many operations deep an offset is searched for a constant term.
const SEARCH_DEPTH: u32 = 4;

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
        let term = self.constant_term(offset, SEARCH_DEPTH);
        if inner.is_none() && term.is_none() {
            return None;
        }
        let ((base, first), (offset, second)) = (inner.unwrap_or((base, 0)), term.unwrap_or((offset, 0)));
        let variable = self.binary(BinOp::PtrAdd, base, offset);
        Some(self.offset_by(variable, first.wrapping_add(second)))
    }

    /// Takes a constant out of a 64-bit offset, where that is exact.
    fn constant_term(&mut self, offset: Value, depth: u32) -> Option<(Value, u64)> {
        let depth = depth.checked_sub(1)?;
        if let Some(parts) = self.with_constant(offset, BinOp::Add) {
            return Some(parts);
        }
        match *self.op(offset) {
            Op::Binary(op @ (BinOp::Shl | BinOp::Mul), x, y) => {
                let by = self.bits(y)?;
                let (rest, term) = self.constant_term(x, depth)?;
                Some((self.binary(op, rest, y), gantry_ir::eval::binary(op, Scalar::I64, term, by)))
            }
            Op::Binary(BinOp::Add, x, y) => [(x, y), (y, x)].into_iter().find_map(|(x, y)| {
                let (rest, term) = self.constant_term(x, depth)?;
                Some((self.binary(BinOp::Add, rest, y), term))
            }),
            Op::Cast(op @ (CastOp::SExt | CastOp::ZExt), index) => {
                let (x, term) =
                    self.with_constant(index, BinOp::Add).or(self.with_constant(index, BinOp::Or))?;
                let (ty, facts) = (self.ty(x).scalar, self.facts(x));
                let (step, limits) = (ty.signed(term), super::Facts::unknown(ty));
                let never_carries = facts.possible & term == 0 && step >= 0;
                let never_wraps = op == CastOp::SExt
                    && self.operands(index, BinOp::Add).is_some()
                    && facts.min + step >= limits.min
                    && facts.max + step <= limits.max;
                (never_carries || never_wraps).then(|| (self.cast(op, x, Scalar::I64), step as u64))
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
