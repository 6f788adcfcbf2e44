//! Rules for integer arithmetic.

use super::Simplifier;
use gantry_ir::{BinOp, CastOp, Cond, Op, Scalar, UnOp, Value, eval};

impl Simplifier<'_> {
    pub(super) fn integer_unary(&mut self, op: UnOp, a: Value) -> Option<Value> {
        match (op, self.op(a)) {
            (UnOp::Not | UnOp::Neg, &Op::Unary(inner, x)) if inner == op => Some(x),
            (UnOp::Not, &Op::Compare(cond, x, y)) => self.opposite_compare(cond, x, y),
            (UnOp::Not, _) => {
                let (extension, flag) = self.extended_flag(a).filter(|_| self.facts(a).min < 0)?;
                let opposite = self.unary(UnOp::Not, flag);
                Some(self.cast(extension, opposite, self.ty(a).scalar))
            }
            (UnOp::Neg, &Op::Binary(BinOp::Sub, x, y)) => Some(self.binary(BinOp::Sub, y, x)),
            (UnOp::Neg, _) => self.negate_flag(a),
            (UnOp::Abs, _) => self.facts(a).is_natural().then_some(a),
            _ => None,
        }
    }

    pub(super) fn integer_binary(&mut self, op: BinOp, a: Value, b: Value) -> Option<Value> {
        use BinOp::*;
        if let (Add | Mul | And | Or | Xor | UMin | UMax | SMin | SMax, Some(outer)) = (op, self.bits(b))
            && let Some((x, inner)) = self.with_constant(a, op)
        {
            return Some(self.binary_imm(op, x, eval::binary(op, self.ty(a).scalar, inner, outer)));
        }
        match op {
            Add => self.add(a, b),
            Sub => self.subtract(a, b),
            Mul => self.multiply_by_flag(a, b).or_else(|| self.multiply(a, self.bits(b)?)),
            UDiv | SDiv | URem | SRem => self.divide(op, a, b),
            And | Or | Xor => self.logic(op, a, b),
            Shl | LShr | AShr | Rotl => self.shift(op, a, b),
            UMin | UMax | SMin | SMax => self.extreme(op, a, b),
            _ => None,
        }
    }

    /// A value as a sum of another and a constant, which may be zero.
    pub(super) fn split_sum(&self, value: Value) -> (Value, u64) {
        self.with_constant(value, BinOp::Add).unwrap_or((value, 0))
    }

    fn add(&mut self, a: Value, b: Value) -> Option<Value> {
        if self.bits(b) == Some(0) {
            return Some(a);
        }
        for (a, b) in [(a, b), (b, a)] {
            match *self.op(a) {
                Op::Unary(UnOp::Neg, x) => return Some(self.binary(BinOp::Sub, b, x)),
                Op::Binary(BinOp::Sub, x, y) if y == b => return Some(x),
                Op::Binary(BinOp::Sub, x, y) if self.bits(x).is_some() && self.bits(b).is_some() => {
                    let sum = self.binary(BinOp::Add, x, b);
                    return Some(self.binary(BinOp::Sub, sum, y));
                }
                _ => {}
            }
        }
        self.rotation(BinOp::Add, a, b)
    }

    fn subtract(&mut self, a: Value, b: Value) -> Option<Value> {
        if let Some(bits) = self.bits(b) {
            return Some(self.binary_imm(BinOp::Add, a, bits.wrapping_neg()));
        }
        if self.bits(a) == Some(0) {
            return Some(self.unary(UnOp::Neg, b));
        }
        let ((x, plus), (y, minus)) = (self.split_sum(a), self.split_sum(b));
        if x == y {
            return Some(self.constant_like(a, plus.wrapping_sub(minus)));
        }
        if let Some(rest) = self.other_operand(a, BinOp::Add, b) {
            return Some(rest);
        }
        if let Some(rest) = self.other_operand(b, BinOp::Add, a) {
            return Some(self.unary(UnOp::Neg, rest));
        }
        match *self.op(b) {
            Op::Unary(UnOp::Neg, x) => Some(self.binary(BinOp::Add, a, x)),
            Op::Binary(BinOp::Sub, x, y) if x == a => Some(y),
            _ => None,
        }
    }

    fn multiply(&mut self, a: Value, factor: u64) -> Option<Value> {
        if factor.is_power_of_two() {
            return Some(self.binary_imm(BinOp::Shl, a, factor.trailing_zeros().into()));
        }
        if factor == self.full(a) {
            return Some(self.unary(UnOp::Neg, a));
        }
        let (x, count) = self.constant_shift(a, BinOp::Shl)?;
        Some(self.binary_imm(BinOp::Mul, x, factor << count))
    }

    /// `x * (y < z)` is a choice, and a product of such flags is logic, which the analyses see through.
    fn multiply_by_flag(&mut self, a: Value, b: Value) -> Option<Value> {
        let flag =
            |value| self.extended_flag(value).filter(|&(op, _)| op == CastOp::ZExt).map(|(_, flag)| flag);
        let (flag, other) = match (flag(a), flag(b)) {
            (Some(_), Some(_)) => return Some(self.binary(BinOp::And, a, b)),
            (first, second) => first.map(|flag| (flag, b)).or(second.map(|flag| (flag, a)))?,
        };
        let zero = self.constant_like(other, 0);
        Some(self.select(flag, other, zero))
    }

    fn extreme(&mut self, op: BinOp, a: Value, b: Value) -> Option<Value> {
        let at_most = if matches!(op, BinOp::SMin | BinOp::SMax) { Cond::SLe } else { Cond::ULe };
        let (low, high) =
            [(a, b), (b, a)].into_iter().find(|&(x, y)| self.decide(at_most, x, y) == Some(true))?;
        Some(if matches!(op, BinOp::SMin | BinOp::UMin) { low } else { high })
    }

    /// The extension and the `Bool` that make up a value.
    pub(super) fn extended_flag(&self, value: Value) -> Option<(CastOp, Value)> {
        self.extension(value).filter(|&(_, flag)| self.ty(flag).scalar == Scalar::Bool)
    }

    fn negate_flag(&mut self, a: Value) -> Option<Value> {
        use CastOp::{SExt, ZExt};
        let (extension, flag) = self.extended_flag(a)?;
        Some(self.cast(if extension == SExt { ZExt } else { SExt }, flag, self.ty(a).scalar))
    }
}
