//! 128-bit integers as pairs of `I64` values, in code without branches.
//!
//! [`Operators`] is the way in: it takes all parts of a value, of whatever arithmetic type.

use crate::arithmetic::{Components, Machine};
use crate::builtins::Number;
use crate::syntax::BinaryOp;
use gantry_ir::{BinOp, CastOp, Cond, Scalar, UnOp};
use smallvec::smallvec;

/// The low half and the high half.
type Pair<V> = [V; 2];

fn pair<V: Copy>(parts: &[V]) -> Pair<V> {
    [parts[0], parts[1]]
}

pub trait Operators: Machine + Sized {
    fn convert_all(&mut self, a: &[Self::Value], from: Number, to: Number) -> Components<Self::Value> {
        match (from.is_wide(), to.is_wide()) {
            (false, false) => a.iter().map(|&a| self.convert(a, from, to)).collect(),
            (false, true) => Halves(self).widen(a[0], from)[..].into(),
            (true, false) => smallvec![Halves(self).narrow(pair(a), from.is_signed(), to)],
            (true, true) => a.into(),
        }
    }

    fn negate_all(&mut self, number: Number, a: &[Self::Value]) -> Components<Self::Value> {
        match number.is_wide() {
            true => Halves(self).negate(pair(a))[..].into(),
            false => a.iter().map(|&a| self.negate(number, a)).collect(),
        }
    }

    fn apply_to_bits(&mut self, op: UnOp, number: Number, a: &[Self::Value]) -> Components<Self::Value> {
        match number.is_wide() && op != UnOp::Not {
            true => smallvec![Halves(self).count(op, pair(a)), self.bits(Scalar::I64, 0)],
            false => a.iter().map(|&a| self.apply_unary(op, a)).collect(),
        }
    }

    /// A comparison of two scalars, as a `Bool`.
    fn relate(&mut self, op: BinaryOp, number: Number, a: &[Self::Value], b: &[Self::Value]) -> Self::Value {
        if !number.is_wide() {
            return self.relation(op, number, a[0], b[0]);
        }
        let low = self.relation(op, Number::ULong, a[0], b[0]);
        let high = self.relation(op, Number::Long.as_integer(number.is_signed()), a[1], b[1]);
        let is_tied = self.apply_compare(Cond::Eq, a[1], b[1]);
        self.apply_select(is_tied, low, high)
    }

    fn operate_all(
        &mut self,
        op: BinaryOp,
        number: Number,
        a: &[Self::Value],
        b: &[Self::Value],
    ) -> Components<Self::Value> {
        if !number.is_wide() {
            let is_vector = a.len() > 1;
            a.iter().zip(b).map(|(&a, &b)| self.operate(op, number, a, b, is_vector)).collect()
        } else if op.is_comparison() {
            let holds = self.relate(op, number, a, b);
            smallvec![self.resize_integer(holds, Scalar::I32, false)]
        } else {
            Halves(self).operate(op, number.is_signed(), pair(a), pair(b))[..].into()
        }
    }
}

impl<M: Machine> Operators for M {}

struct Halves<'a, M>(&'a mut M);

impl<V: Copy, M: Machine<Value = V>> Halves<'_, M> {
    fn word(&mut self, bits: u64) -> V {
        self.0.bits(Scalar::I64, bits)
    }

    fn op(&mut self, op: BinOp, a: V, b: V) -> V {
        self.0.apply_binary(op, a, b)
    }

    fn op_imm(&mut self, op: BinOp, a: V, bits: u64) -> V {
        let b = self.word(bits);
        self.op(op, a, b)
    }

    fn test(&mut self, cond: Cond, a: V, bits: u64) -> V {
        let b = self.word(bits);
        self.0.apply_compare(cond, a, b)
    }

    fn one_if(&mut self, holds: V) -> V {
        self.0.apply_cast(CastOp::ZExt, holds, Scalar::I64)
    }

    fn select(&mut self, holds: V, a: Pair<V>, b: Pair<V>) -> Pair<V> {
        [0, 1].map(|half| self.0.apply_select(holds, a[half], b[half]))
    }

    fn operate(&mut self, op: BinaryOp, is_signed: bool, a: Pair<V>, b: Pair<V>) -> Pair<V> {
        match op {
            BinaryOp::Add => self.add(a, b),
            BinaryOp::Sub => self.subtract(a, b),
            BinaryOp::Mul => self.multiply(a, b),
            BinaryOp::Div => self.divide(a, b, is_signed),
            BinaryOp::Rem => {
                let quotient = self.divide(a, b, is_signed);
                let product = self.multiply(quotient, b);
                self.subtract(a, product)
            }
            BinaryOp::ShiftLeft => self.shift_left(a, b[0]),
            BinaryOp::ShiftRight => self.shift_right(a, b[0], is_signed),
            _ => [0, 1].map(|half| self.0.operate(op, Number::ULong, a[half], b[half], false)),
        }
    }

    fn add(&mut self, a: Pair<V>, b: Pair<V>) -> Pair<V> {
        let [low, high] = [0, 1].map(|half| self.op(BinOp::Add, a[half], b[half]));
        let carries = self.0.apply_compare(Cond::ULt, low, a[0]);
        let carry = self.one_if(carries);
        [low, self.op(BinOp::Add, high, carry)]
    }

    fn subtract(&mut self, a: Pair<V>, b: Pair<V>) -> Pair<V> {
        let [low, high] = [0, 1].map(|half| self.op(BinOp::Sub, a[half], b[half]));
        let borrows = self.0.apply_compare(Cond::ULt, a[0], b[0]);
        let borrow = self.one_if(borrows);
        [low, self.op(BinOp::Sub, high, borrow)]
    }

    fn negate(&mut self, a: Pair<V>) -> Pair<V> {
        let zero = self.word(0);
        self.subtract([zero; 2], a)
    }

    fn negate_if(&mut self, holds: V, a: Pair<V>) -> Pair<V> {
        let negated = self.negate(a);
        self.select(holds, negated, a)
    }

    fn multiply(&mut self, a: Pair<V>, b: Pair<V>) -> Pair<V> {
        let mut high = self.op(BinOp::UMulHi, a[0], b[0]);
        for half in [0, 1] {
            let cross = self.op(BinOp::Mul, a[half], b[1 - half]);
            high = self.op(BinOp::Add, high, cross);
        }
        [self.op(BinOp::Mul, a[0], b[0]), high]
    }

    /// The bits that a shift by `count` modulo 64 moves out of a half. Two steps allow for a count of zero.
    fn spilled(&mut self, opposite: BinOp, half: V, count: V) -> V {
        let (stepped, rest) = (self.op_imm(opposite, half, 1), self.op_imm(BinOp::Xor, count, 63));
        self.op(opposite, stepped, rest)
    }

    fn stays_in_half(&mut self, count: V) -> V {
        let whole = self.op_imm(BinOp::And, count, 64);
        self.test(Cond::Eq, whole, 0)
    }

    /// As with all of OpenCL's shifts, the count is taken modulo the width.
    fn shift_left(&mut self, a: Pair<V>, count: V) -> Pair<V> {
        let [low, high] = a.map(|half| self.op(BinOp::Shl, half, count));
        let spilled = self.spilled(BinOp::LShr, a[0], count);
        let (high, zero, stays) =
            (self.op(BinOp::Or, high, spilled), self.word(0), self.stays_in_half(count));
        self.select(stays, [low, high], [zero, low])
    }

    fn shift_right(&mut self, a: Pair<V>, count: V, is_signed: bool) -> Pair<V> {
        let high = self.op(if is_signed { BinOp::AShr } else { BinOp::LShr }, a[1], count);
        let (low, spilled) = (self.op(BinOp::LShr, a[0], count), self.spilled(BinOp::Shl, a[1], count));
        let (low, fill, stays) =
            (self.op(BinOp::Or, low, spilled), self.extension(a[1], is_signed), self.stays_in_half(count));
        self.select(stays, [low, high], [high, fill])
    }

    fn extension(&mut self, half: V, is_signed: bool) -> V {
        if is_signed { self.op_imm(BinOp::AShr, half, 63) } else { self.word(0) }
    }

    /// `Clz`, `Ctz` or `Popcount`.
    fn count(&mut self, op: UnOp, a: Pair<V>) -> V {
        let [low, high] = a.map(|half| self.0.apply_unary(op, half));
        let sum = self.op(BinOp::Add, low, high);
        if op == UnOp::Popcount {
            return sum;
        }
        let first = if op == UnOp::Clz { high } else { low };
        let goes_on = self.test(Cond::Eq, first, 64);
        self.0.apply_select(goes_on, sum, first)
    }

    fn divide(&mut self, a: Pair<V>, b: Pair<V>, is_signed: bool) -> Pair<V> {
        if !is_signed {
            return self.divide_unsigned(a, b);
        }
        let signs = [a, b].map(|operand| self.test(Cond::SLt, operand[1], 0));
        let (a, b) = (self.negate_if(signs[0], a), self.negate_if(signs[1], b));
        let (quotient, is_negative) = (self.divide_unsigned(a, b), self.op(BinOp::Xor, signs[0], signs[1]));
        self.negate_if(is_negative, quotient)
    }

    /// Either case needs one division of 128 bits by 64, so they share it.
    fn divide_unsigned(&mut self, a: Pair<V>, b: Pair<V>) -> Pair<V> {
        let (zero, one, is_short) = (self.word(0), self.word(1), self.test(Cond::Eq, b[1], 0));

        // A divisor of one half divides the high half first, and then what remains.
        let short_high = self.op(BinOp::UDiv, a[1], b[0]);
        let taken = self.op(BinOp::Mul, short_high, b[0]);
        let remaining = [a[0], self.op(BinOp::Sub, a[1], taken)];

        // The top 64 bits of a longer divisor give the quotient, or one too many.
        let zeros = self.0.apply_unary(UnOp::Clz, b[1]);
        let (top, halved) = (self.shift_left(b, zeros)[1], self.shift_right(a, one, false));

        let (dividend, divisor) =
            (self.select(is_short, remaining, halved), self.0.apply_select(is_short, b[0], top));
        let quotient = self.divide_by_half(dividend, divisor);

        let scale = self.op_imm(BinOp::Xor, zeros, 63);
        let estimate = self.op(BinOp::LShr, quotient, scale);
        let estimate = self.op(BinOp::UMax, estimate, one);
        let at_least = self.op(BinOp::Sub, estimate, one);
        let product = self.multiply([at_least, zero], b);
        let rest = self.subtract(a, product);
        let fits_again = self.0.relate(BinaryOp::GreaterEqual, Number::UInt128, &rest, &b);
        let last = self.one_if(fits_again);
        let long = self.op(BinOp::Add, at_least, last);
        self.select(is_short, [quotient, short_high], [long, zero])
    }

    /// Knuth's algorithm D, with digits of 32 bits. Requires: the high half is less than the divisor.
    fn divide_by_half(&mut self, a: Pair<V>, divisor: V) -> V {
        const DIGIT: u64 = u32::MAX as u64;
        let zeros = self.0.apply_unary(UnOp::Clz, divisor);
        let (divisor, [low, mut top]) = (self.op(BinOp::Shl, divisor, zeros), self.shift_left(a, zeros));
        let (leading, trailing) =
            (self.op_imm(BinOp::LShr, divisor, 32), self.op_imm(BinOp::And, divisor, DIGIT));
        let mut quotient = self.word(0);
        for next in [self.op_imm(BinOp::LShr, low, 32), self.op_imm(BinOp::And, low, DIGIT)] {
            let estimate = self.op(BinOp::UDiv, top, leading);
            let mut digit = self.op_imm(BinOp::UMin, estimate, DIGIT);
            // The estimate is at most two too high.
            for _ in 0..2 {
                let taken = self.op(BinOp::Mul, digit, leading);
                let rest = self.op(BinOp::Sub, top, taken);
                let (available, needed) =
                    (self.append_digit(rest, next), self.op(BinOp::Mul, digit, trailing));
                let (is_small, falls_short) =
                    (self.test(Cond::ULe, rest, DIGIT), self.0.apply_compare(Cond::ULt, available, needed));
                let is_too_high = self.op(BinOp::And, is_small, falls_short);
                let excess = self.one_if(is_too_high);
                digit = self.op(BinOp::Sub, digit, excess);
            }
            let (whole, taken) = (self.append_digit(top, next), self.op(BinOp::Mul, digit, divisor));
            (top, quotient) = (self.op(BinOp::Sub, whole, taken), self.append_digit(quotient, digit));
        }
        quotient
    }

    fn append_digit(&mut self, a: V, digit: V) -> V {
        let shifted = self.op_imm(BinOp::Shl, a, 32);
        self.op(BinOp::Or, shifted, digit)
    }

    fn widen(&mut self, a: V, from: Number) -> Pair<V> {
        if !from.is_float() {
            let low = self.0.convert(a, from, Number::Long);
            return [low, self.extension(low, from.is_signed())];
        }
        // Each step is exact, but for the last, which drops the fraction.
        let double = self.0.convert(a, from, Number::Double);
        let [zero, unit, inverse] = [0.0, 2f64.powi(64), 2f64.powi(-64)]
            .map(|number: f64| self.0.bits(Scalar::F64, number.to_bits()));
        let magnitude = self.0.apply_unary(UnOp::FAbs, double);
        let scaled = self.op(BinOp::FMul, magnitude, inverse);
        let whole = self.0.apply_unary(UnOp::RoundToZero, scaled);
        let taken = self.op(BinOp::FMul, whole, unit);
        let rest = self.op(BinOp::FSub, magnitude, taken);
        let halves = [rest, whole].map(|half| self.0.convert(half, Number::Double, Number::ULong));
        let is_negative = self.0.apply_compare(Cond::FLt, double, zero);
        self.negate_if(is_negative, halves)
    }

    fn narrow(&mut self, a: Pair<V>, is_signed: bool, to: Number) -> V {
        match to {
            Number::Bool => {
                let any = self.op(BinOp::Or, a[0], a[1]);
                self.test(Cond::Ne, any, 0)
            }
            Number::Half => {
                let single = self.narrow(a, is_signed, Number::Float);
                self.0.convert(single, Number::Float, to)
            }
            _ if !to.is_float() => self.0.convert(a[0], Number::ULong, to),
            _ if !is_signed => self.round(a, to),
            _ => {
                let is_negative = self.test(Cond::SLt, a[1], 0);
                let magnitude = self.negate_if(is_negative, a);
                let rounded = self.round(magnitude, to);
                let negated = self.0.negate(to, rounded);
                self.0.apply_select(is_negative, negated, rounded)
            }
        }
    }

    /// Rounds once: the top 64 bits are converted, and the last of them shows whether any other is set.
    fn round(&mut self, a: Pair<V>, to: Number) -> V {
        let zeros = self.0.apply_unary(UnOp::Clz, a[1]);
        let [rest, top] = self.shift_left(a, zeros);
        let sticky = self.op_imm(BinOp::UMin, rest, 1);
        let top = self.op(BinOp::Or, top, sticky);
        let significand = self.0.convert(top, Number::ULong, to);
        let greatest = self.word(1023 + 64);
        let exponent = self.op(BinOp::Sub, greatest, zeros);
        let scale = self.op_imm(BinOp::Shl, exponent, 52);
        let scale = self.0.apply_cast(CastOp::Bitcast, scale, Scalar::F64);
        let scale = self.0.convert(scale, Number::Double, to);
        self.op(BinOp::FMul, significand, scale)
    }
}

#[cfg(test)]
mod tests;
