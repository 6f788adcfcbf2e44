//! Operators, conversions and built-in functions on one component.

use super::tree::Operation;
use super::{Checked, require};
use crate::number::Scalar;

/// An operation on the operands' exact values. `$finish` turns its result into bits.
macro_rules! exact {
    ($finish:path, |$ty:pat_param, $a:pat_param, $b:pat_param| $result:expr) => {
        |ty, [a, b, _]| {
            let ($ty, $a, $b) = (ty, ty.integer(a), ty.integer(b));
            $finish(ty, $result)
        }
    };
}

macro_rules! real {
    (|$a:pat_param, $b:pat_param| $result:expr) => {
        |ty, [a, b, _]| {
            let ($a, $b) = (ty.real(a), ty.real(b));
            Ok(ty.round($result))
        }
    };
}

macro_rules! relation {
    ($operator:tt) => {
        |ty, [a, b, _]| {
            Ok(u64::from(if ty.is_float() { ty.real(a) $operator ty.real(b) } else { ty.integer(a) $operator ty.integer(b) }))
        }
    };
}

fn wrapped(ty: Scalar, value: i128) -> Checked<u64> {
    Ok(ty.wrap(value))
}

fn saturated(ty: Scalar, value: i128) -> Checked<u64> {
    Ok(ty.saturate(value))
}

fn without_overflow(ty: Scalar, value: i128) -> Checked<u64> {
    require(!ty.is_signed() || ty.integer(ty.wrap(value)) == value, "a signed integer overflows")?;
    Ok(ty.wrap(value))
}

fn quotient(ty: Scalar, a: i128, b: i128) -> Checked<i128> {
    let quotient = a.checked_div(b).ok_or("division by zero")?;
    without_overflow(ty, quotient).map(|_| quotient)
}

fn shift_count(ty: Scalar, count: i128) -> u64 {
    count as u64 % ty.bits()
}

pub fn operator(symbol: &str, on_floats: bool) -> Option<Operation> {
    Some(match (symbol, on_floats) {
        ("<", _) => relation!(<),
        ("<=", _) => relation!(<=),
        (">", _) => relation!(>),
        (">=", _) => relation!(>=),
        ("==", _) => relation!(==),
        ("!=", _) => relation!(!=),
        ("+", true) => real!(|a, b| a + b),
        ("-", true) => real!(|a, b| a - b),
        ("*", true) => real!(|a, b| a * b),
        ("/", true) => real!(|a, b| a / b),
        ("+", false) => exact!(without_overflow, |_, a, b| a + b),
        ("-", false) => exact!(without_overflow, |_, a, b| a - b),
        ("*", false) => exact!(without_overflow, |_, a, b| a.wrapping_mul(b)),
        ("/", false) => exact!(wrapped, |ty, a, b| quotient(ty, a, b)?),
        ("%", false) => exact!(wrapped, |ty, a, b| a - quotient(ty, a, b)? * b),
        ("&", false) => exact!(wrapped, |_, a, b| a & b),
        ("|", false) => exact!(wrapped, |_, a, b| a | b),
        ("^", false) => exact!(wrapped, |_, a, b| a ^ b),
        ("<<", false) => exact!(wrapped, |ty, a, b| a << shift_count(ty, b)),
        (">>", false) => exact!(wrapped, |ty, a, b| a >> shift_count(ty, b)),
        _ => return None,
    })
}

pub fn select(ty: Scalar, [then, otherwise, mask]: [u64; 3]) -> Checked<u64> {
    Ok(if mask >> (ty.bits() - 1) == 1 { then } else { otherwise })
}

/// Gives the number of operands too.
pub fn integer_function(name: &str) -> Option<(usize, Operation)> {
    Some(match name {
        "abs" => (1, exact!(wrapped, |_, a, _| a.abs())),
        "popcount" => (1, |_, [a, ..]| Ok(a.count_ones().into())),
        "clz" => (1, |ty, [a, ..]| Ok(u64::from(a.leading_zeros()) + ty.bits() - 64)),
        "ctz" => (1, |ty, [a, ..]| Ok(u64::from(a.trailing_zeros()).min(ty.bits()))),
        "abs_diff" => (2, exact!(wrapped, |_, a, b| (a - b).abs())),
        "min" => (2, exact!(wrapped, |_, a, b| a.min(b))),
        "max" => (2, exact!(wrapped, |_, a, b| a.max(b))),
        "add_sat" => (2, exact!(saturated, |_, a, b| a + b)),
        "sub_sat" => (2, exact!(saturated, |_, a, b| a - b)),
        "hadd" => (2, exact!(wrapped, |_, a, b| (a + b) >> 1)),
        "rhadd" => (2, exact!(wrapped, |_, a, b| (a + b + 1) >> 1)),
        "mul_hi" => (2, exact!(wrapped, |ty, a, b| a.wrapping_mul(b) >> ty.bits())),
        "rotate" => (2, |ty, [a, b, _]| {
            let shifted = i128::from(a) << (b % ty.bits());
            Ok(ty.wrap(shifted | shifted >> ty.bits()))
        }),
        "bitselect" => (3, |_, [a, b, mask]| Ok(a & !mask | b & mask)),
        "clamp" => (3, |ty, operands| {
            let [value, low, high] = operands.map(|bits| ty.integer(bits));
            require(low <= high, "the bounds of `clamp` cross").map(|()| ty.wrap(value.clamp(low, high)))
        }),
        _ => return None,
    })
}

fn extreme(ty: Scalar, [a, b, _]: [u64; 3], pick: fn(f64, f64) -> f64) -> Checked<u64> {
    let quiet = ty.round(f64::NAN);
    require([a, b].iter().all(|&bits| !ty.is_nan(bits) || bits & quiet == quiet), "a NaN may signal")?;
    require(a == b || ty.real(a) != ty.real(b), "either zero may be chosen")?;
    Ok(ty.round(pick(ty.real(a), ty.real(b))))
}

/// Only functions that Gantry rounds correctly.
pub fn float_function(name: &str) -> Option<(usize, Operation)> {
    Some(match name {
        "fabs" => (1, real!(|a, _| a.abs())),
        "floor" => (1, real!(|a, _| a.floor())),
        "ceil" => (1, real!(|a, _| a.ceil())),
        "trunc" => (1, real!(|a, _| a.trunc())),
        "rint" => (1, real!(|a, _| a.round_ties_even())),
        "round" => (1, real!(|a, _| a.round())),
        "sqrt" => (1, real!(|a, _| a.sqrt())),
        "fmod" => (2, real!(|a, b| a % b)),
        "fmin" => (2, |ty, operands| extreme(ty, operands, f64::min)),
        "fmax" => (2, |ty, operands| extreme(ty, operands, f64::max)),
        // The prelude's `a * b + c`, which may be fused or not.
        "contracted" => (3, |ty, operands| {
            let [a, b, c] = operands.map(|bits| ty.real(bits));
            require(ty == Scalar::Float && ty.real(ty.round(a * b)) == a * b, "contraction matters")?;
            Ok(ty.round(a * b + c))
        }),
        "fma" => (3, |ty, operands| {
            let [a, b, c] = operands.map(|bits| ty.real(bits));
            require(ty != Scalar::Half, "`fma` of halves is not modelled")?;
            Ok(ty.round(if ty == Scalar::Float {
                (a as f32).mul_add(b as f32, c as f32).into()
            } else {
                a.mul_add(b, c)
            }))
        }),
        _ => return None,
    })
}

/// The prelude's `COARSE`, which drops the bits that an inexact function may get wrong.
pub fn coarse_function(name: &str) -> Option<Operation> {
    fn coarsen(ty: Scalar, exact: f64) -> Checked<u64> {
        let (scaled, tolerance) = (exact * 64.0, 16.0 * f64::from(f32::EPSILON));
        let [low, high] =
            [1.0 - tolerance, 1.0 + tolerance].map(|error| (scaled * error).round_ties_even() + 0.0);
        require(
            ty != Scalar::Half && (low == high || exact.is_nan()),
            "an inexact function decides a rounding",
        )?;
        Ok(ty.round(low))
    }
    Some(match name {
        "sin" => |ty, [a, ..]| coarsen(ty, ty.real(a).sin()),
        "cos" => |ty, [a, ..]| coarsen(ty, ty.real(a).cos()),
        "atan" => |ty, [a, ..]| coarsen(ty, ty.real(a).atan()),
        "exp" => |ty, [a, ..]| coarsen(ty, ty.real(a).exp()),
        "log" => |ty, [a, ..]| coarsen(ty, ty.real(a).ln()),
        _ => return None,
    })
}

/// Gives the number of operands after the address too. The operation gets the old value first.
pub fn atomic_function(name: &str) -> Option<(usize, Operation)> {
    Some(match name {
        "inc" => (0, exact!(wrapped, |_, old, _| old + 1)),
        "add" => (1, exact!(wrapped, |_, old, step| old + step)),
        "sub" => (1, exact!(wrapped, |_, old, step| old - step)),
        "and" => (1, operator("&", false)?),
        "or" => (1, operator("|", false)?),
        "xor" => (1, operator("^", false)?),
        "min" | "max" => (1, integer_function(name)?.1),
        "xchg" => (1, |_, [_, new, _]| Ok(new)),
        "cmpxchg" => (2, |_, [old, expected, new]| Ok(if old == expected { new } else { old })),
        _ => return None,
    })
}

pub fn convert(from: Scalar, to: Scalar, bits: u64, saturates: bool) -> Checked<u64> {
    if !from.is_float() {
        let value = from.integer(bits);
        return Ok(match to {
            Scalar::Bool => u64::from(value != 0),
            Scalar::Double => to.round(value as f64),
            Scalar::Half | Scalar::Float => to.round((value as f32).into()),
            _ if saturates => to.saturate(value),
            _ => to.wrap(value),
        });
    }
    let value = from.real(bits);
    match to {
        Scalar::Bool => Ok(u64::from(value != 0.0)),
        Scalar::Half if from == Scalar::Double => Err("rounding `double` to `half` is not modelled".into()),
        Scalar::Half | Scalar::Float | Scalar::Double => Ok(to.round(value)),
        _ => {
            let (whole, nearest) = (value as i128, to.saturate(value as i128));
            require(saturates || !value.is_nan() && to.integer(nearest) == whole, "a float is out of range")?;
            Ok(nearest)
        }
    }
}
