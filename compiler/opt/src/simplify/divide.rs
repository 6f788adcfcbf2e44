//! Turns division by a constant into multiplication, after Granlund and Montgomery (1994).

use super::Simplifier;
use gantry_ir::{BinOp, CastOp, Scalar, UnOp, Value};

/// The least shift, and its factor, for which `x * factor >> (width + shift)` is `x / divisor` for every `x`
/// up to `limit`. The factor may need one bit more than the width.
fn reciprocal(divisor: u64, width: u32, limit: u64) -> (u128, u32) {
    let divisor = u128::from(divisor);
    let mut shift = 0;
    loop {
        let below_power = u128::MAX >> (128 - width - shift);
        let excess = divisor - 1 - below_power % divisor;
        if excess * u128::from(limit) <= below_power {
            return (below_power / divisor + 1, shift);
        }
        shift += 1;
    }
}

impl Simplifier<'_> {
    pub(super) fn divide(&mut self, op: BinOp, a: Value, b: Value) -> Option<Value> {
        let ty = self.ty(a).scalar;
        let (signed, remainder) =
            (matches!(op, BinOp::SDiv | BinOp::SRem), matches!(op, BinOp::URem | BinOp::SRem));
        let both = self.facts(a).either(self.facts(b));
        let Some(divisor) = self.bits(b) else { return self.divide_by_variable(op, a, b) };
        if signed && both.is_natural() {
            return Some(self.binary(if remainder { BinOp::URem } else { BinOp::UDiv }, a, b));
        }
        if divisor <= 1 || (!signed && self.facts(a).unsigned_range(ty).1 < divisor) {
            return Some(if remainder == (divisor <= 1) { self.constant_like(a, 0) } else { a });
        }
        if let Some(quotient) = self.sole_quotient(a, divisor).filter(|_| !signed) {
            return Some(match remainder {
                true => self.binary_imm(BinOp::Sub, a, quotient * divisor),
                false => self.constant_like(a, quotient),
            });
        }
        if !signed && divisor.is_power_of_two() {
            return Some(match remainder {
                true => self.binary_imm(BinOp::And, a, divisor - 1),
                false => self.binary_imm(BinOp::LShr, a, divisor.trailing_zeros().into()),
            });
        }
        let extension = if signed { CastOp::SExt } else { CastOp::ZExt };
        if ty.bits() < 32 || (ty == Scalar::I64 && self.divides_in_32_bits(op, a, b)) {
            return Some(self.divide_as_words(op, extension, a, b));
        }
        if !self.context.expand_division {
            return None;
        }
        let quotient =
            if signed { self.signed_quotient(a, ty.signed(divisor)) } else { self.quotient(a, divisor) };
        if !remainder {
            return Some(quotient);
        }
        let product = self.binary(BinOp::Mul, quotient, b);
        Some(self.binary(BinOp::Sub, a, product))
    }

    /// The unsigned quotient, if the whole range of `a` has the same.
    pub(super) fn sole_quotient(&self, a: Value, divisor: u64) -> Option<u64> {
        let (least, most) = self.facts(a).unsigned_range(self.ty(a).scalar);
        Some(least.checked_div(divisor)?).filter(|&quotient| quotient == most / divisor)
    }

    fn divides_in_32_bits(&self, op: BinOp, a: Value, b: Value) -> bool {
        let both = self.facts(a).either(self.facts(b));
        match op {
            BinOp::UDiv | BinOp::URem => both.fits(Scalar::I32, CastOp::ZExt),
            _ => both.fits(Scalar::I32, CastOp::SExt) && self.facts(a).min > i32::MIN.into(),
        }
    }

    fn divide_as_words(&mut self, op: BinOp, extension: CastOp, a: Value, b: Value) -> Value {
        let [x, y] = [a, b].map(|operand| self.resize(extension, operand, Scalar::I32));
        let result = self.binary(op, x, y);
        self.resize(extension, result, self.ty(a).scalar)
    }

    fn divide_by_variable(&mut self, op: BinOp, a: Value, b: Value) -> Option<Value> {
        let extension = if matches!(op, BinOp::SDiv | BinOp::SRem) { CastOp::SExt } else { CastOp::ZExt };
        if self.ty(a).scalar == Scalar::I64 && self.divides_in_32_bits(op, a, b) {
            return Some(self.divide_as_words(op, extension, a, b));
        }
        if let Some((one, count)) = self.operands(b, BinOp::Shl)
            && self.bits(one) == Some(1)
            && extension == CastOp::ZExt
        {
            if op == BinOp::UDiv {
                return Some(self.binary(BinOp::LShr, a, count));
            }
            let mask = self.binary_imm(BinOp::Add, b, u64::MAX);
            return Some(self.binary(BinOp::And, a, mask));
        }
        None
    }

    fn quotient(&mut self, a: Value, divisor: u64) -> Value {
        let ty = self.ty(a).scalar;
        let (factor, shift) = reciprocal(divisor, ty.bits(), self.facts(a).unsigned_range(ty).1);
        let high = self.binary_imm(BinOp::UMulHi, a, factor as u64);
        if factor >> ty.bits() == 0 {
            return self.binary_imm(BinOp::LShr, high, shift.into());
        }
        // The factor's top bit adds `a` itself. Averaging keeps that sum from overflowing.
        let gap = self.binary(BinOp::Sub, a, high);
        let half_gap = self.binary_imm(BinOp::LShr, gap, 1);
        let average = self.binary(BinOp::Add, half_gap, high);
        self.binary_imm(BinOp::LShr, average, u64::from(shift) - 1)
    }

    fn signed_quotient(&mut self, a: Value, divisor: i64) -> Value {
        let (width, magnitude) = (self.ty(a).scalar.bits(), divisor.unsigned_abs());
        let sign = self.binary_imm(BinOp::AShr, a, u64::from(width) - 1);
        let quotient = if magnitude.is_power_of_two() {
            let bias = self.binary_imm(BinOp::And, sign, magnitude - 1);
            let biased = self.binary(BinOp::Add, a, bias);
            self.binary_imm(BinOp::AShr, biased, magnitude.trailing_zeros().into())
        } else {
            let (factor, shift) = reciprocal(magnitude, width, 1 << (width - 1));
            let mut high = self.binary_imm(BinOp::SMulHi, a, factor as u64);
            if factor >> (width - 1) != 0 {
                high = self.binary(BinOp::Add, high, a);
            }
            let floor = self.binary_imm(BinOp::AShr, high, shift.into());
            self.binary(BinOp::Sub, floor, sign)
        };
        if divisor < 0 { self.unary(UnOp::Neg, quotient) } else { quotient }
    }
}
