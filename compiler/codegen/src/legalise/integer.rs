//! Integer operations of 32 and 64 bits, and comparisons.

use super::{Legaliser, uniform_operand};
use gantry_ir::BinOp::*;
use gantry_ir::{BinOp, CastOp, Cond, Op, Scalar, UnOp, Value};

/// A reciprocal this much too large outweighs two roundings, so no whole quotient comes out just below itself. It is far
/// too little to carry any other quotient of 32 bits up to the next integer.
const RECIPROCAL_EXCESS: f64 = 4.0 * f64::EPSILON;

impl Legaliser<'_> {
    fn width(&self, a: Value) -> i64 {
        self.ty(a).scalar.bits().into()
    }

    pub(super) fn integer_unary(&mut self, op: UnOp, a: Value) -> Option<Value> {
        Some(match op {
            UnOp::Not => self.binary_imm(Xor, a, -1),
            UnOp::Neg => {
                let zero = self.int(a, 0);
                self.binary(Sub, zero, a)
            }
            UnOp::Abs => {
                let negated = self.unary(UnOp::Neg, a);
                self.binary(SMax, a, negated)
            }
            UnOp::Clz => self.leading_zeros(a),
            UnOp::Ctz => {
                let (inverse, less) = (self.unary(UnOp::Not, a), self.binary_imm(Sub, a, 1));
                let trailing = self.binary(And, inverse, less);
                if self.has(&Op::Unary(UnOp::Popcount, trailing), self.ty(a)) {
                    return Some(self.unary(UnOp::Popcount, trailing));
                }
                let (width, others) = (self.int(a, self.width(a)), self.unary(UnOp::Clz, trailing));
                self.binary(Sub, width, others)
            }
            UnOp::Popcount => self.population(a),
            _ => return None,
        })
    }

    fn leading_zeros(&mut self, a: Value) -> Value {
        if self.width(a) == 64 {
            let [low, high] = self.halves(a).map(|half| self.unary(UnOp::Clz, half));
            let (high_is_zero, both) = (self.compare_imm(Cond::Eq, high, 32), self.binary(Add, low, high));
            let count = self.select(high_is_zero, both, high);
            return self.cast(CastOp::ZExt, count, Scalar::I64);
        }
        // The exponent of the converted number. A clear bit below the top one stops rounding from reaching it.
        let lowered = self.binary_imm(LShr, a, 8);
        let kept = self.unary(UnOp::Not, lowered);
        let sparse = self.binary(And, a, kept);
        let converted = self.cast(CastOp::SToF, sparse, Scalar::F32);
        let bits = self.bits_of(converted);
        let (top, sign_and_exponent) = (self.int(a, 127 + 31), self.binary_imm(LShr, bits, 23));
        let count = self.binary(Sub, top, sign_and_exponent);
        let count = self.binary_imm(SMax, count, 0);
        self.binary_imm(SMin, count, 32)
    }

    /// Sums neighbouring fields of 1, 2, 4 and more bits.
    fn population(&mut self, mut a: Value) -> Value {
        for (field, pattern) in [(1, 0x5555_5555_5555_5555), (2, 0x3333_3333_3333_3333)] {
            let lowered = self.binary_imm(LShr, a, field);
            let [even, odd] = [a, lowered].map(|half| self.binary_imm(And, half, pattern));
            a = self.binary(Add, even, odd);
        }
        for field in (2..self.width(a).ilog2()).map(|step| 1 << step) {
            let lowered = self.binary_imm(LShr, a, field);
            a = self.binary(Add, a, lowered);
            if field == 4 {
                a = self.binary_imm(And, a, 0x0f0f_0f0f_0f0f_0f0f);
            }
        }
        self.binary_imm(And, a, 0x7f)
    }

    pub(super) fn integer_binary(&mut self, op: BinOp, a: Value, b: Value) -> Option<Value> {
        let ty = self.ty(a);
        Some(match op {
            UMin | UMax | SMin | SMax => {
                let less = self.compare(if matches!(op, UMin | UMax) { Cond::ULt } else { Cond::SLt }, a, b);
                if matches!(op, UMin | SMin) { self.select(less, a, b) } else { self.select(less, b, a) }
            }
            Rotl => {
                let back = self.unary(UnOp::Neg, b);
                let (raised, wrapped) = (self.binary(Shl, a, b), self.binary(LShr, a, back));
                self.binary(Or, raised, wrapped)
            }
            AShr if self.has_binary(LShr, a, b) => {
                let negative = self.compare_imm(Cond::SLt, a, 0);
                let sign = self.cast(CastOp::SExt, negative, ty.scalar);
                let positive = self.binary(Xor, a, sign);
                let lowered = self.binary(LShr, positive, b);
                self.binary(Xor, lowered, sign)
            }
            Shl | LShr | AShr if ty.is_vector() && self.b.function.as_const(b).is_none() => {
                self.shift_each_lane(op, a, b)
            }
            Mul if ty.scalar == Scalar::I64 => self.long_product(a, b)?,
            UMulHi | SMulHi if ty.scalar == Scalar::I32 => {
                let extend = if op == UMulHi { CastOp::ZExt } else { CastOp::SExt };
                let [a, b] = [a, b].map(|factor| self.cast(extend, factor, Scalar::I64));
                let product = self.binary(Mul, a, b);
                self.halves(product)[1]
            }
            UMulHi => self.long_multiplication(a, b)[1],
            SMulHi => [(a, b), (b, a)].into_iter().fold(self.binary(UMulHi, a, b), |high, (one, other)| {
                let negative = self.compare_imm(Cond::SLt, one, 0);
                let corrected = self.binary(Sub, high, other);
                self.select(negative, corrected, high)
            }),
            UDiv | SDiv | URem | SRem if !ty.is_vector() => self.guarded_division(op, a, b),
            URem | SRem if ty.scalar == Scalar::I32 => {
                let quotient = self.binary(if op == URem { UDiv } else { SDiv }, a, b);
                self.remainder(a, b, quotient)
            }
            UDiv if ty.scalar == Scalar::I32 => self.float_quotient(false, a, b, Scalar::F64),
            SDiv if ty.scalar == Scalar::I32 => {
                // The conversion saturates `MIN / -1`, which must wrap.
                let quotient = self.float_quotient(true, a, b, Scalar::F64);
                let (negates, negated) = (self.compare_imm(Cond::Eq, b, -1), self.unary(UnOp::Neg, a));
                self.select(negates, negated, quotient)
            }
            _ => return None,
        })
    }

    /// Shifts by each power of two that a lane's count holds.
    fn shift_each_lane(&mut self, op: BinOp, mut a: Value, count: Value) -> Value {
        let width = self.width(a);
        if op == Shl && width == 32 && !uniform_operand(&self.b.function, count) {
            // A float's exponent makes the negated power of two, which fits an `I32` even for 31.
            let count = self.binary_imm(And, count, 31);
            let exponent = self.binary_imm(Shl, count, 23);
            let bits = self.binary_imm(Add, exponent, (-1f32).to_bits().into());
            let power = self.cast(CastOp::Bitcast, bits, Scalar::F32);
            let power = self.cast(CastOp::FToS, power, Scalar::I32);
            let negated = self.binary(Mul, a, power);
            return self.unary(UnOp::Neg, negated);
        }
        for step in (0..width.ilog2()).map(|bit| 1 << bit) {
            let bit = self.binary_imm(And, count, step);
            let (stays, shifted) = (self.compare_imm(Cond::Eq, bit, 0), self.binary_imm(op, a, step));
            a = self.select(stays, a, shifted);
        }
        a
    }

    fn long_product(&mut self, a: Value, b: Value) -> Option<Value> {
        let ([a_low, a_high], [b_low, b_high]) = (self.halves(a), self.halves(b));
        if !self.has_binary(UMulHi, a_low, b_low) {
            return None;
        }
        let mut high = self.binary(UMulHi, a_low, b_low);
        for (one, other) in [(a_low, b_high), (a_high, b_low)] {
            let cross = self.binary(Mul, one, other);
            high = self.binary(Add, high, cross);
        }
        let low = self.binary(Mul, a_low, b_low);
        Some(self.join_halves(low, high))
    }

    /// The low and the high 32 bits, each in 64.
    fn digits(&mut self, a: Value) -> [Value; 2] {
        [(And, 0xffff_ffff), (LShr, 32)].map(|(op, number)| self.shared_imm(op, a, number))
    }

    fn shared_imm(&mut self, op: BinOp, a: Value, number: i64) -> Value {
        let number = self.int(a, number);
        self.shared_binary(op, a, number)
    }

    /// Long multiplication with digits of 32 bits, which gives the low and the high half.
    pub(super) fn long_multiplication(&mut self, a: Value, b: Value) -> [Value; 2] {
        if a == b {
            return self.long_square(a);
        }
        let step = |this: &mut Self, x, y, carry| {
            let product = this.shared_binary(Mul, x, y);
            this.shared_binary(Add, product, carry)
        };
        let [[a_low, a_high], [b_low, b_high]] = [a.min(b), a.max(b)].map(|factor| self.digits(factor));
        let lowest = self.shared_binary(Mul, a_low, b_low);
        let [digit_0, carry] = self.digits(lowest);
        let first = step(self, a_high, b_low, carry);
        let [middle, first_carry] = self.digits(first);
        let second = step(self, a_low, b_high, middle);
        let [digit_1, second_carry] = self.digits(second);
        let high = step(self, a_high, b_high, first_carry);
        let raised = self.shared_imm(Shl, digit_1, 32);
        [self.shared_binary(Or, raised, digit_0), self.shared_binary(Add, high, second_carry)]
    }

    /// The two crossed products of a square are equal, so one that stands a bit higher does for both.
    fn long_square(&mut self, a: Value) -> [Value; 2] {
        let [low, high] = self.digits(a);
        let [lowest, crossed, highest] =
            [(low, low), (low, high), (high, high)].map(|(x, y)| self.shared_binary(Mul, x, y));
        let (raised, carry) = (self.shared_imm(Shl, crossed, 33), self.shared_imm(LShr, lowest, 33));
        let middle = self.shared_binary(Add, crossed, carry);
        let carry = self.shared_imm(LShr, middle, 31);
        [self.shared_binary(Add, lowest, raised), self.shared_binary(Add, highest, carry)]
    }

    fn nonzero(&mut self, divisor: Value) -> Value {
        let is_zero = self.compare_imm(Cond::Eq, divisor, 0);
        self.select_imm(is_zero, 1, divisor)
    }

    fn guarded_division(&mut self, op: BinOp, a: Value, b: Value) -> Value {
        let divisor = self.nonzero(b);
        if matches!(op, UDiv | URem) {
            return self.b.binary(op, a, divisor);
        }
        let negates = self.compare_imm(Cond::Eq, b, -1);
        let divisor = self.select_imm(negates, 1, divisor);
        let result = self.b.binary(op, a, divisor);
        if op == SRem {
            return result;
        }
        let negated = self.unary(UnOp::Neg, a);
        self.select(negates, negated, result)
    }

    /// Exact if the significand of `through` holds the operands with bits to spare: a quotient that is no
    /// integer is at least `1 / b` away from one.
    pub(super) fn float_quotient(&mut self, signed: bool, a: Value, b: Value, through: Scalar) -> Value {
        let (there, back) = if signed { (CastOp::SToF, CastOp::FToS) } else { (CastOp::UToF, CastOp::FToU) };
        let [a, b] = [a, self.nonzero(b)].map(|operand| self.cast(there, operand, through));
        let quotient =
            match through == Scalar::F64 && self.ty(b).is_vector() && uniform_operand(&self.b.function, b) {
                true => {
                    let above_one = self.float(b, 1.0 + RECIPROCAL_EXCESS);
                    let reciprocal = self.binary(FDiv, above_one, b);
                    self.binary(FMul, a, reciprocal)
                }
                false => self.binary(FDiv, a, b),
            };
        self.cast(back, quotient, Scalar::I32)
    }

    pub(super) fn remainder(&mut self, a: Value, b: Value, quotient: Value) -> Value {
        let divisor = self.nonzero(b);
        let multiple = self.binary(Mul, quotient, divisor);
        self.binary(Sub, a, multiple)
    }

    pub(super) fn comparison(&mut self, cond: Cond, a: Value, b: Value) -> Option<Value> {
        if self.ty(a).scalar == Scalar::Ptr {
            let (a, b) = (self.bits_of(a), self.bits_of(b));
            return Some(self.compare(cond, a, b));
        }
        let opposite = match cond {
            Cond::Ne => self.compare(Cond::Eq, a, b),
            Cond::FNe => self.compare(Cond::FEq, a, b),
            Cond::ULe => self.compare(Cond::ULt, b, a),
            Cond::SLe => self.compare(Cond::SLt, b, a),
            Cond::FUnordered => {
                let [a, b] = [a, b].map(|operand| self.compare(Cond::FEq, operand, operand));
                self.binary(And, a, b)
            }
            Cond::ULt => {
                let sign = 1 << (self.width(a) - 1);
                let [a, b] = [a, b].map(|operand| self.binary_imm(Xor, operand, sign));
                return Some(self.compare(Cond::SLt, a, b));
            }
            _ => return None,
        };
        Some(self.unary(UnOp::Not, opposite))
    }
}
