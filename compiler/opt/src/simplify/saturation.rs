//! Keeps a clamped sum or difference of 32-bit vectors in 32 bits, where the source goes through `long`.
//!
//! Longs take twice the registers, and AVX2 has no minimum for them. The second operand is clamped instead, to the
//! room that the first one leaves.

use super::Simplifier;
use gantry_ir::{BinOp, CastOp, Scalar, UnOp, Value};

const SIGNED_MAX: u64 = i32::MAX as u64;
const SIGNED_MIN: u64 = i32::MIN as i64 as u64;
const UNSIGNED_MAX: u64 = u32::MAX as u64;

impl Simplifier<'_> {
    /// The low half of a vector of longs, if they are such a sum.
    pub(super) fn narrow_saturation(&mut self, clamped: Value) -> Option<Value> {
        if !self.ty(clamped).is_vector() || self.ty(clamped).scalar != Scalar::I64 {
            return None;
        }
        self.signed_saturation(clamped).or_else(|| self.unsigned_saturation(clamped))
    }

    fn bounded_by(&self, value: Value, op: BinOp, limit: u64) -> Option<Value> {
        self.with_constant(value, op).filter(|&(_, bits)| bits == limit).map(|(inner, _)| inner)
    }

    /// The operands in 32 bits, if they have only that many.
    fn narrow_operands(&mut self, value: Value, op: BinOp, extension: CastOp) -> Option<[Value; 2]> {
        let operands = <[Value; 2]>::from(self.operands(value, op)?);
        let is_narrow = |&operand: &Value| {
            self.truncates_freely(operand, Scalar::I32) && self.facts(operand).fits(Scalar::I32, extension)
        };
        operands.iter().all(is_narrow).then(|| operands.map(|x| self.cast(CastOp::Trunc, x, Scalar::I32)))
    }

    fn signed_saturation(&mut self, clamped: Value) -> Option<Value> {
        use BinOp::*;
        let bound = |value: Value| {
            let limits = [(SMin, SIGNED_MAX), (SMax, SIGNED_MIN)].into_iter();
            limits.filter_map(|(op, limit)| Some((self.bounded_by(value, op, limit)?, op))).next()
        };
        let (inner, outer_bound) = bound(clamped)?;
        let (exact, inner_bound) = bound(inner).unwrap_or((inner, outer_bound));
        let (op, [a, b]) = [Add, Sub]
            .into_iter()
            .find_map(|op| Some((op, self.narrow_operands(exact, op, CastOp::SExt)?)))?;
        let bounds = std::iter::once(outer_bound).chain((inner_bound != outer_bound).then_some(inner_bound));
        let b = bounds.fold(b, |b, bound| {
            let (opposite, limit) = if bound == SMin { (SMax, SIGNED_MAX) } else { (SMin, SIGNED_MIN) };
            let limit = self.constant_like(a, Scalar::I32.truncate(limit));
            // On the far side of zero, `a` leaves room for any `b`, and more than an `int` can hold.
            let near = self.binary_imm(opposite, a, if op == Add { 0 } else { UNSIGNED_MAX });
            let room = if op == Add { self.binary(Sub, limit, near) } else { self.binary(Sub, near, limit) };
            self.binary(if op == Add { bound } else { opposite }, b, room)
        });
        Some(self.binary(op, a, b))
    }

    fn unsigned_saturation(&mut self, clamped: Value) -> Option<Value> {
        use BinOp::*;
        let sum = [UMin, SMin].into_iter().find_map(|op| self.bounded_by(clamped, op, UNSIGNED_MAX));
        let (op, exact) =
            sum.map(|sum| (Add, sum)).or_else(|| Some((Sub, self.bounded_by(clamped, SMax, 0)?)))?;
        let [a, b] = self.narrow_operands(exact, op, CastOp::ZExt)?;
        let room = if op == Add { self.unary(UnOp::Not, a) } else { a };
        let b = self.binary(UMin, b, room);
        Some(self.binary(op, a, b))
    }
}
