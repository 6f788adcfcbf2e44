//! Rules for comparisons of integers and addresses.

use super::Simplifier;
use gantry_ir::{BinOp, CastOp, Cond, Op, Scalar, UnOp, Value, eval};

impl Simplifier<'_> {
    /// Masks keep their `Not`: it merges into the logic around it, and a second comparison would not.
    pub(super) fn opposite_compare(&mut self, cond: Cond, a: Value, b: Value) -> Option<Value> {
        let opposite = cond.opposite().filter(|_| !self.ty(a).is_vector())?;
        Some(self.compare(opposite, b, a))
    }

    pub(super) fn are_opposite(&self, a: Value, b: Value) -> bool {
        self.unary_operand(a, UnOp::Not) == Some(b) || self.unary_operand(b, UnOp::Not) == Some(a)
    }

    /// The outcome, if the operands' facts settle it.
    pub(super) fn decide(&self, cond: Cond, a: Value, b: Value) -> Option<bool> {
        if a == b {
            return Some(matches!(cond, Cond::Eq | Cond::ULe | Cond::SLe));
        }
        let (ty, left, right) = (self.ty(a).scalar, self.facts(a), self.facts(b));
        let ((x, first), (y, second)) = (self.split_sum(a), self.split_sum(b));
        // A sum of two natural numbers that is natural itself has not wrapped.
        let is_natural = |bits: u64| ty.signed(bits) >= 0;
        if x == y && self.facts(x).either(left).either(right).is_natural() && is_natural(first | second) {
            return Some(eval::compare(cond, ty, first, second));
        }
        let [(a_min, a_max), (b_min, b_max)]: [(i128, i128); 2] = [left, right].map(|facts| match cond {
            Cond::ULt | Cond::ULe => (facts.unsigned_range(ty).0.into(), facts.unsigned_range(ty).1.into()),
            _ => (facts.min.into(), facts.max.into()),
        });
        let (always, never) = match cond {
            Cond::ULt | Cond::SLt => (a_max < b_min, a_min >= b_max),
            Cond::ULe | Cond::SLe => (a_max <= b_min, a_min > b_max),
            _ => {
                let clash = left.ones & !right.possible | right.ones & !left.possible;
                return (clash != 0 || a_max < b_min || b_max < a_min).then_some(cond == Cond::Ne);
            }
        };
        (always || never).then_some(always)
    }

    pub(super) fn integer_compare(&mut self, cond: Cond, a: Value, b: Value) -> Option<Value> {
        let result = self.ty(a).with_scalar(Scalar::Bool);
        if let Some(outcome) = self.decide(cond, a, b) {
            return Some(self.constant(result, outcome.into()));
        }
        if self.ty(a).scalar == Scalar::Ptr {
            return self.compare_addresses(cond, a, b);
        }
        if let Some(simpler) = self.compare_choice(cond, a, b).or_else(|| self.compare_narrower(cond, a, b)) {
            return Some(simpler);
        }
        if let Some(simpler) = self.compare_unscaled(cond, a, b) {
            return Some(simpler);
        }
        if let (Cond::Eq | Cond::Ne, Some((left, x)), Some((right, y))) =
            (cond, self.extended_flag(a), self.extended_flag(b))
            && left == right
        {
            let differ = self.binary(BinOp::Xor, x, y);
            return Some(if cond == Cond::Ne { differ } else { self.unary(UnOp::Not, differ) });
        }
        let strict = if cond == Cond::SLe { Cond::SLt } else { Cond::ULt };
        match (cond, self.bits(a), self.bits(b)) {
            (Cond::Eq | Cond::Ne, _, Some(bits)) => self.equality_with_constant(cond, a, bits),
            // Neither step can wrap, for the comparison would then have been settled above.
            (Cond::SLe | Cond::ULe, _, Some(bits)) => Some(self.compare_imm(strict, a, bits.wrapping_add(1))),
            (Cond::SLe | Cond::ULe, Some(bits), _) => {
                let below = self.constant_like(a, bits.wrapping_sub(1));
                Some(self.compare(strict, below, b))
            }
            (Cond::ULt, Some(0), _) => Some(self.compare_imm(Cond::Ne, b, 0)),
            (Cond::ULt, _, Some(1)) => Some(self.compare_imm(Cond::Eq, a, 0)),
            // Vector units compare signed numbers more cheaply.
            (Cond::ULt | Cond::ULe, ..)
                if result.is_vector() && self.facts(a).either(self.facts(b)).is_natural() =>
            {
                Some(self.compare(if cond == Cond::ULt { Cond::SLt } else { Cond::SLe }, a, b))
            }
            _ => None,
        }
    }

    /// For a test of whether an integer lies in a run of numbers: the integer, the first number and their count.
    fn tested_run(&self, test: Value) -> Option<(Value, u64, u64)> {
        let (tested, first, count) = match *self.op(test) {
            Op::Compare(Cond::Eq, a, b) if self.ty(a).scalar.is_int() => (a, self.bits(b)?, 1),
            Op::Compare(Cond::ULt, a, b) if self.ty(a).scalar.is_int() => (a, 0, self.bits(b)?),
            _ => return None,
        };
        let (base, added) = self.split_sum(tested);
        Some((base, first.wrapping_sub(added), count))
    }

    /// `x == 3 || x == 4` is one test, and none at all once the cases cover the range of `x`.
    pub(super) fn join_runs(&mut self, a: Value, b: Value) -> Option<Value> {
        let ((x, first, count), (y, next, more)) = (self.tested_run(a)?, self.tested_run(b)?);
        let full = self.full(x);
        let total = count.checked_add(more).filter(|&total| total <= full)?;
        (x == y && first.wrapping_add(count) & full == next & full).then(|| {
            let place = self.binary_imm(BinOp::Add, x, first.wrapping_neg() & full);
            self.compare_imm(Cond::ULt, place, total)
        })
    }

    /// The flag of a value that is one of two constants, and those constants.
    fn as_choice(&self, value: Value) -> Option<(Value, u64, u64)> {
        match (self.op(value), self.extended_flag(value)) {
            (&Op::Select(flag, a, b), _) if self.ty(flag).lanes == self.ty(value).lanes => {
                Some((flag, self.bits(a)?, self.bits(b)?))
            }
            (_, Some((CastOp::ZExt, flag))) => Some((flag, 1, 0)),
            (_, Some((_, flag))) => Some((flag, self.full(value), 0)),
            _ => None,
        }
    }

    pub(super) fn compare_choice(&mut self, cond: Cond, a: Value, b: Value) -> Option<Value> {
        let outcome = |x, y| eval::compare(cond, self.ty(a).scalar, x, y);
        let (flag, if_true, if_false) = match (self.bits(a), self.bits(b)) {
            (_, Some(y)) => self.as_choice(a).map(|(flag, p, q)| (flag, outcome(p, y), outcome(q, y)))?,
            (Some(x), _) => self.as_choice(b).map(|(flag, p, q)| (flag, outcome(x, p), outcome(x, q)))?,
            _ => return None,
        };
        Some(match (if_true, if_false) {
            (true, false) => flag,
            (false, true) => self.unary(UnOp::Not, flag),
            _ => self.constant_like(flag, if_true.into()),
        })
    }

    /// Compares an index with a count in place of an offset with a size. An extended index is too small to overflow.
    fn compare_unscaled(&mut self, cond: Cond, a: Value, b: Value) -> Option<Value> {
        let &Op::Binary(BinOp::Shl, index, shift) = self.op(a) else { return None };
        let (shift, size) = (self.bits(shift)?, self.bits(b)?);
        let applies = cond == Cond::ULt && self.ty(a).scalar == Scalar::I64 && shift < 32 && size < 1 << 63;
        (applies && self.extension(index).is_some())
            .then(|| self.compare_imm(cond, index, size.div_ceil(1 << shift)))
    }

    /// Compares in 32 bits what was only extended to 64.
    fn compare_narrower(&mut self, cond: Cond, a: Value, b: Value) -> Option<Value> {
        let is_cheap = |x: Value| self.bits(x).is_some() || self.extension(x).is_some();
        if self.ty(a).scalar != Scalar::I64 || !is_cheap(a) || !is_cheap(b) {
            return None;
        }
        let both = self.facts(a).either(self.facts(b));
        let cond = match cond {
            _ if both.fits(Scalar::I32, CastOp::SExt) => cond,
            _ if !both.fits(Scalar::I32, CastOp::ZExt) => return None,
            Cond::SLt => Cond::ULt,
            Cond::SLe => Cond::ULe,
            _ => cond,
        };
        let [a, b] = [a, b].map(|x| self.cast(CastOp::Trunc, x, Scalar::I32));
        Some(self.compare(cond, a, b))
    }

    fn equality_with_constant(&mut self, cond: Cond, a: Value, bits: u64) -> Option<Value> {
        match *self.op(a) {
            Op::Binary(BinOp::Sub | BinOp::Xor, x, y) if bits == 0 => Some(self.compare(cond, x, y)),
            Op::Binary(BinOp::Xor, x, y) => Some(self.compare_imm(cond, x, bits ^ self.bits(y)?)),
            Op::Unary(UnOp::Neg, x) => Some(self.compare_imm(cond, x, bits.wrapping_neg())),
            _ => None,
        }
    }
}
