//! Rules for floats. Each keeps the result exactly, the sign of zero included.

use super::Simplifier;
use gantry_ir::{BinOp, CastOp, Cond, Op, Scalar, UnOp, Value, eval};

impl Simplifier<'_> {
    fn number(&self, value: Value) -> Option<f64> {
        self.bits(value).map(|bits| eval::to_double(self.ty(value).scalar, bits))
    }

    fn is_number(&self, value: Value, wanted: f64) -> bool {
        self.number(value).is_some_and(|number| number.to_bits() == wanted.to_bits())
    }

    pub(super) fn float_unary(&mut self, op: UnOp, a: Value) -> Option<Value> {
        use UnOp::*;
        match (op, self.op(a)) {
            (FNeg, &Op::Unary(FNeg, x)) => Some(x),
            (FAbs, &Op::Unary(FNeg | FAbs, x)) => Some(self.unary(FAbs, x)),
            (
                Floor | Ceil | RoundToZero | Nearest,
                Op::Unary(Floor | Ceil | RoundToZero | Nearest, _) | Op::Cast(CastOp::SToF | CastOp::UToF, _),
            ) => Some(a),
            _ => None,
        }
    }

    pub(super) fn float_binary(&mut self, op: BinOp, a: Value, b: Value) -> Option<Value> {
        let negated = [a, b].map(|operand| self.unary_operand(operand, UnOp::FNeg));
        match (op, negated) {
            (BinOp::FAdd, _) if self.is_number(b, -0.0) => Some(a),
            (BinOp::FSub, _) if self.is_number(b, 0.0) => Some(a),
            (BinOp::FMul | BinOp::FDiv, _) if self.is_number(b, 1.0) => Some(a),
            (BinOp::FLesser | BinOp::FGreater, _) if a == b => Some(a),
            (BinOp::FAdd, [_, Some(y)]) => Some(self.binary(BinOp::FSub, a, y)),
            (BinOp::FAdd, [Some(x), _]) => Some(self.binary(BinOp::FSub, b, x)),
            (BinOp::FSub, [_, Some(y)]) => Some(self.binary(BinOp::FAdd, a, y)),
            (BinOp::FMul | BinOp::FDiv, [Some(x), Some(y)]) => Some(self.binary(op, x, y)),
            (BinOp::FMul, [Some(x), _]) if self.bits(b).is_some() => {
                let factor = self.unary(UnOp::FNeg, b);
                Some(self.binary(op, x, factor))
            }
            (BinOp::FDiv, _) if self.is_power_of_two(b) => {
                // The exponents of such a number and its reciprocal add up to twice that of 1, and the sign stays.
                let ty = self.ty(b).scalar;
                let bits = self.cast(CastOp::Bitcast, b, Scalar::int_of_bytes(ty.bytes()));
                let both = self.constant_like(bits, 2 * eval::from_double(ty, 1.0));
                let reciprocal = self.binary(BinOp::Sub, both, bits);
                let reciprocal = self.cast(CastOp::Bitcast, reciprocal, ty);
                Some(self.binary(BinOp::FMul, a, reciprocal))
            }
            (BinOp::FDiv, _) => {
                let reciprocal = exact_reciprocal(self.ty(b).scalar, self.number(b)?)?;
                Some(self.binary_imm(BinOp::FMul, a, reciprocal))
            }
            _ => None,
        }
    }

    /// Whether a float is made from `1 << n`. That may be negative, but it and its reciprocal are normal numbers.
    fn is_power_of_two(&self, value: Value) -> bool {
        let Op::Cast(CastOp::SToF | CastOp::UToF, integer) = *self.op(value) else { return false };
        self.operands(integer, BinOp::Shl).is_some_and(|(shifted, _)| self.bits(shifted) == Some(1))
    }

    /// `fmax(x, y)` tests `y` for NaN. If `x` is none, the bare operation does that with its operands exchanged.
    pub(super) fn extreme_of_numbers(&mut self, condition: Value, x: Value, bare: Value) -> Option<Value> {
        let Op::Binary(op @ (BinOp::FLesser | BinOp::FGreater), first, y) = *self.op(bare) else {
            return None;
        };
        // The exchange would also choose the other of two zeros, so there must be no two that differ.
        let may_exchange = self.is_magnitude(x) && self.facts(y).is_natural()
            || self.number(x).is_some_and(|number| number.abs() > 0.0);
        (first == x && *self.op(condition) == Op::Compare(Cond::FNe, y, y) && may_exchange)
            .then(|| self.binary(op, y, x))
    }

    pub(super) fn fused(&mut self, a: Value, b: Value, c: Value) -> Option<Value> {
        if self.is_number(b, 1.0) {
            return Some(self.binary(BinOp::FAdd, a, c));
        }
        if self.is_number(b, -1.0) {
            return Some(self.binary(BinOp::FSub, c, a));
        }
        self.is_number(c, -0.0).then(|| self.binary(BinOp::FMul, a, b))
    }

    pub(super) fn float_compare(&mut self, cond: Cond, a: Value, b: Value) -> Option<Value> {
        if cond == Cond::FUnordered && self.number(b).is_some_and(|number| !number.is_nan()) {
            return Some(self.compare(cond, a, a));
        }
        if cond == Cond::FNe && a == b && self.is_magnitude(a) {
            return Some(self.constant(self.ty(a).with_scalar(Scalar::Bool), 0));
        }
        self.compare_choice(cond, a, b).or_else(|| {
            let [a, b] = self.as_singles([a, b])?;
            Some(self.compare(cond, a, b))
        })
    }

    /// The floats that some doubles equal, if all of them do.
    fn as_singles<const N: usize>(&mut self, doubles: [Value; N]) -> Option<[Value; N]> {
        let is_single = |&value: &Value| {
            let is_exact =
                |number: f64| self.ty(value).scalar == Scalar::F64 && f64::from(number as f32) == number;
            self.cast_operand(value, CastOp::FExt).is_some() || self.number(value).is_some_and(is_exact)
        };
        doubles
            .iter()
            .all(is_single)
            .then(|| doubles.map(|value| self.cast(CastOp::FTrunc, value, Scalar::F32)))
    }

    /// One operation on floats that is done in double precision and rounded gives what it gives in single.
    pub(super) fn round_to_single(&mut self, a: Value) -> Option<Value> {
        match *self.op(a) {
            Op::Cast(CastOp::FExt, x) => Some(x),
            Op::Unary(op, x) => self.as_singles([x]).map(|[x]| self.unary(op, x)),
            Op::Binary(op, x, y) => self.as_singles([x, y]).map(|[x, y]| self.binary(op, x, y)),
            _ => None,
        }
    }
}

/// The bits of one over a power of two, if that is a normal number.
fn exact_reciprocal(ty: Scalar, divisor: f64) -> Option<u64> {
    let reciprocal = divisor.recip();
    let is_normal = if ty == Scalar::F32 { (reciprocal as f32).is_normal() } else { reciprocal.is_normal() };
    let is_power_of_two = divisor.is_normal() && divisor.to_bits() << 12 == 0;
    (is_normal && is_power_of_two).then(|| eval::from_double(ty, reciprocal))
}
