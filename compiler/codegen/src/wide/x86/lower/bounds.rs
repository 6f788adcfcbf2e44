//! What the nearest definitions say about the size of a value.

use super::Lowerer;
use gantry_ir::{BinOp, CastOp, Op, UnOp, Value, eval};

const MAX_DEPTH: u32 = 5;

/// Limits that hold unless the float is NaN.
#[derive(Clone, Copy)]
pub struct FloatBounds {
    pub low: f64,
    pub high: f64,
    pub may_be_nan: bool,
}

impl FloatBounds {
    const NONE: Self = Self { low: f64::NEG_INFINITY, high: f64::INFINITY, may_be_nan: true };
}

impl Lowerer<'_> {
    /// A bound on the bits that an integer needs as an unsigned number.
    pub(super) fn significant_bits(&self, value: Value) -> u32 {
        let value = if let Op::Splat(scalar) = *self.op(value) { scalar } else { value };
        let width = self.ty(value).scalar.bits();
        let direct = |value: Value| match *self.op(value) {
            Op::Const(bits) => 64 - bits.leading_zeros(),
            Op::Cast(CastOp::ZExt, a) => self.ty(a).scalar.bits(),
            Op::Cast(CastOp::FToS, a) => match self.float_bounds(a) {
                FloatBounds { low: 0.0.., high, .. } => (64 - (high as u64).leading_zeros()).min(width),
                _ => width,
            },
            _ => width,
        };
        match *self.op(value) {
            Op::Binary(BinOp::And | BinOp::UMin, a, b) => direct(a).min(direct(b)),
            Op::Binary(BinOp::LShr, a, b) => {
                direct(a).saturating_sub(self.constant(b).map_or(0, |count| count as u32 % width))
            }
            _ => direct(value),
        }
    }

    pub(super) fn is_sign_extended(&self, value: Value) -> bool {
        let value = if let Op::Splat(scalar) = *self.op(value) { scalar } else { value };
        matches!(self.op(value), Op::Cast(CastOp::SExt, _))
            || self.immediate(value).is_some()
            || self.significant_bits(value) < 32
    }

    pub(super) fn float_bounds(&self, value: Value) -> FloatBounds {
        self.float_bounds_within(value, MAX_DEPTH)
    }

    fn float_bounds_within(&self, value: Value, depth: u32) -> FloatBounds {
        let of = |value| self.float_bounds_within(value, depth - 1);
        match *self.op(value) {
            _ if depth == 0 => FloatBounds::NONE,
            Op::Const(bits) => match eval::to_double(self.ty(value).scalar, bits) {
                number if number.is_nan() => FloatBounds::NONE,
                number => FloatBounds { low: number, high: number, may_be_nan: false },
            },
            // Both give `b` if either is NaN, so a limit from `a` holds only if `a` is not.
            Op::Binary(op @ (BinOp::FLesser | BinOp::FGreater), a, b) => {
                let (a, b) = (of(a), of(b));
                let sure = if a.may_be_nan { FloatBounds::NONE } else { a };
                match op {
                    BinOp::FLesser => FloatBounds { low: a.low.min(b.low), high: sure.high.min(b.high), ..b },
                    _ => FloatBounds { low: sure.low.max(b.low), high: a.high.max(b.high), ..b },
                }
            }
            Op::Unary(UnOp::Floor | UnOp::Ceil | UnOp::Nearest | UnOp::RoundToZero, a) => {
                let a = of(a);
                FloatBounds { low: a.low.floor(), high: a.high.ceil(), ..a }
            }
            _ => FloatBounds::NONE,
        }
    }
}
