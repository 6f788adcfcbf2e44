//! Conversions, with saturation and rounding modes.
//!
//! The IR rounds floats only to nearest. A directed rounding converts back, sees on which side the nearest
//! result fell, and steps to its neighbour where that was the wrong side.

use super::prelude::*;

pub const ROWS: &[Row] =
    &[row("convert_<D><n>{,_sat}{,_rte,_rtz,_rtp,_rtn}", "Dn (Tn)", NUMBERS, Emit(convert_each)).raw_half()];

#[derive(Clone, Copy, PartialEq)]
pub enum Rounding {
    Nearest,
    TowardZero,
    Up,
    Down,
}

impl Rounding {
    /// The mode that a function's name ends with.
    pub fn from_suffix(name: &str) -> Option<Self> {
        match name.rsplit_once('_')?.1 {
            "rte" => Some(Self::Nearest),
            "rtz" => Some(Self::TowardZero),
            "rtp" => Some(Self::Up),
            "rtn" => Some(Self::Down),
            _ => None,
        }
    }
}

fn convert_each(e: &mut Emitter, x: &[&[Value]]) -> Vec<Value> {
    let (from, to) = (e.element, number_of(e.signature.result));
    let (saturate, rounding) = (e.name.contains("_sat"), Rounding::from_suffix(e.name));
    e.map(x, |e, x| convert(e, x[0], from, to, saturate, rounding))
}

/// Halves are their bits. Without a mode, floats are rounded to nearest and integers toward zero.
pub fn convert(
    e: &mut Emitter,
    value: Value,
    from: Number,
    to: Number,
    saturate: bool,
    rounding: Option<Rounding>,
) -> Value {
    let float_rounding = rounding.unwrap_or(Rounding::Nearest);
    match (from, to) {
        _ if from == to => value,
        (Half, _) => {
            let single = e.cast(CastOp::FromHalf, value, Scalar::F32);
            convert(e, single, Float, to, saturate, rounding)
        }
        (Float, Double) => e.cast(CastOp::FExt, value, Scalar::F64),
        (Double, Float) => narrow_float(e, value, float_rounding),
        (_, Half) => {
            // An integer that a float cannot hold is far beyond every half, so it may be rounded twice.
            let single = if from == Double {
                round_to_odd(e, value)
            } else {
                convert(e, value, from, Float, false, None)
            };
            narrow_float(e, single, float_rounding)
        }
        (Float | Double, _) => float_to_integer(e, value, to, saturate, rounding),
        (_, Float | Double) => integer_to_float(e, value, from, to, float_rounding),
        _ => {
            let value = if saturate { clamp_integer(e, value, from, to) } else { value };
            e.resize(value, to.scalar(), from.is_signed())
        }
    }
}

/// The smallest and the largest value of an integer type.
pub fn range(number: Number) -> (i128, i128) {
    let count = 1 << (8 * number.bytes());
    if number.is_signed() { (-count / 2, count / 2 - 1) } else { (0, count - 1) }
}

fn clamp_integer(e: &mut Emitter, mut value: Value, from: Number, to: Number) -> Value {
    let (low, high) = range(to);
    if low > range(from).0 {
        value = e.binary_imm(BinOp::SMax, value, low as i64);
    }
    if high < range(from).1 {
        value = e.binary_imm(if from.is_signed() { BinOp::SMin } else { BinOp::UMin }, value, high as i64);
    }
    value
}

fn float_to_integer(
    e: &mut Emitter,
    mut value: Value,
    to: Number,
    saturate: bool,
    rounding: Option<Rounding>,
) -> Value {
    if saturate && to.bytes() < 4 {
        let (low, high) = range(to);
        let limits = [(BinOp::FGreater, low), (BinOp::FLesser, high)];
        for (op, limit) in limits.map(|(op, limit)| (op, e.float_like(value, limit as f64))) {
            // NaN gives the second operand. It must become zero: at once if that is the lower limit, or else
            // in the cast.
            value = if to.is_signed() { e.binary(op, limit, value) } else { e.binary(op, value, limit) };
        }
    }
    let value = match rounding {
        None | Some(Rounding::TowardZero) => value,
        Some(Rounding::Nearest) => e.unary(UnOp::Nearest, value),
        Some(Rounding::Up) => e.unary(UnOp::Ceil, value),
        Some(Rounding::Down) => e.unary(UnOp::Floor, value),
    };
    if to.bytes() >= 4 {
        return e.cast(if to.is_signed() { CastOp::FToS } else { CastOp::FToU }, value, to.scalar());
    }
    let integer = e.cast(CastOp::FToS, value, Scalar::I32);
    e.resize(integer, to.scalar(), true)
}

fn integer_to_float(e: &mut Emitter, value: Value, from: Number, to: Number, rounding: Rounding) -> Value {
    if from.bytes() < 4 {
        let widened = e.resize(value, Scalar::I32, from.is_signed());
        return e.cast(CastOp::SToF, widened, to.scalar());
    }
    let (there, back, less) = if from.is_signed() {
        (CastOp::SToF, CastOp::FToS, Cond::SLt)
    } else {
        (CastOp::UToF, CastOp::FToU, Cond::ULt)
    };
    let nearest = e.cast(there, value, to.scalar());
    if rounding == Rounding::Nearest || from.bytes() < to.bytes() {
        return nearest;
    }
    let returned = e.cast(back, nearest, from.scalar());
    let (above, below) = (e.compare(less, value, returned), e.compare(less, returned, value));
    // The way back saturates, which hides that the largest integer was rounded up.
    let beyond = e.float_like(nearest, (range(from).1 + 1) as f64);
    let is_beyond = e.compare(Cond::FEq, nearest, beyond);
    let above = e.binary(BinOp::Or, above, is_beyond);
    redirect(e, nearest, above, below, rounding)
}

/// From `F64` to `F32`, or from `F32` to a half.
fn narrow_float(e: &mut Emitter, value: Value, rounding: Rounding) -> Value {
    let from = e.ty(value).scalar;
    let (there, back, to) = match from {
        Scalar::F64 => (CastOp::FTrunc, CastOp::FExt, Scalar::F32),
        _ => (CastOp::ToHalf, CastOp::FromHalf, Scalar::I16),
    };
    let nearest = e.cast(there, value, to);
    if rounding == Rounding::Nearest {
        return nearest;
    }
    let returned = e.cast(back, nearest, from);
    let (above, below) = (e.compare(Cond::FLt, value, returned), e.compare(Cond::FLt, returned, value));
    redirect(e, nearest, above, below, rounding)
}

/// Corrects a nearest result that lies `above` or `below` the exact one.
///
/// Neighbouring floats have neighbouring bits, from zero up to infinity.
fn redirect(e: &mut Emitter, nearest: Value, above: Value, below: Value, rounding: Rounding) -> Value {
    let (scalar, bits) = (e.ty(nearest).scalar, e.bits(nearest));
    let is_negative = e.compare_imm(Cond::SLt, bits, 0);
    let (inward, outward) = (e.int_like(bits, -1), e.int_like(bits, 1));
    let (is_wrong, step) = match rounding {
        Rounding::Nearest => return nearest,
        Rounding::Up => (below, e.select(is_negative, inward, outward)),
        Rounding::Down => (above, e.select(is_negative, outward, inward)),
        Rounding::TowardZero => (e.select(is_negative, below, above), inward),
    };
    let stepped = e.binary(BinOp::Add, bits, step);
    let bits = e.select(is_wrong, stepped, bits);
    e.cast(CastOp::Bitcast, bits, scalar)
}

/// A double as a float whose last bit is set if it is inexact. Rounding that again is like rounding once.
fn round_to_odd(e: &mut Emitter, value: Value) -> Value {
    let truncated = narrow_float(e, value, Rounding::TowardZero);
    let returned = e.cast(CastOp::FExt, truncated, Scalar::F64);
    let is_inexact = e.compare(Cond::FNe, returned, value);
    let (bits, sticky) = (e.bits(truncated), e.resize(is_inexact, Scalar::I32, false));
    let bits = e.binary(BinOp::Or, bits, sticky);
    e.cast(CastOp::Bitcast, bits, Scalar::F32)
}
