//! The value of each operation on constants: the one definition that folding and the interpreter share.
//!
//! Operands and results are zero-extended bits, as in [`Op::Const`](crate::Op::Const). The `Scalar` is the
//! operands' type.

use crate::{BinOp, CastOp, Cond, Scalar, UnOp};
use half::f16;

fn single(bits: u64) -> f32 {
    f32::from_bits(bits as u32)
}

fn single_bits(number: f32) -> u64 {
    number.to_bits().into()
}

/// A float of either type as a double, which is exact.
pub fn to_double(ty: Scalar, bits: u64) -> f64 {
    if ty == Scalar::F32 { single(bits).into() } else { f64::from_bits(bits) }
}

/// The bits of the nearest float of the type.
pub fn from_double(ty: Scalar, number: f64) -> u64 {
    if ty == Scalar::F32 { single_bits(number as f32) } else { number.to_bits() }
}

// A double has more than twice the digits of a float, so rounding twice is harmless for the arithmetic below.

pub fn unary(op: UnOp, ty: Scalar, a: u64) -> u64 {
    let width = ty.bits();
    let sign = 1 << (width - 1);
    let float = |apply: fn(f64) -> f64| from_double(ty, apply(to_double(ty, a)));
    ty.truncate(match op {
        UnOp::Not => !a,
        UnOp::Neg => a.wrapping_neg(),
        UnOp::Abs => ty.signed(a).unsigned_abs(),
        UnOp::Clz => (a.leading_zeros() - (64 - width)).into(),
        UnOp::Ctz => a.trailing_zeros().min(width).into(),
        UnOp::Popcount => a.count_ones().into(),
        UnOp::FNeg => a ^ sign,
        UnOp::FAbs => a & !sign,
        UnOp::Sqrt => float(f64::sqrt),
        UnOp::Floor => float(libm::floor),
        UnOp::Ceil => float(libm::ceil),
        UnOp::RoundToZero => float(libm::trunc),
        UnOp::Nearest => float(libm::roundeven),
    })
}

pub fn binary(op: BinOp, ty: Scalar, a: u64, b: u64) -> u64 {
    let width = ty.bits();
    let (signed_a, signed_b) = (ty.signed(a), ty.signed(b));
    let signed_divisor = if b == 0 { 1 } else { signed_b };
    let count = b as u32 % width;
    let float = |apply: fn(f64, f64) -> f64| from_double(ty, apply(to_double(ty, a), to_double(ty, b)));
    let first_if = |condition: bool| if condition { a } else { b };
    ty.truncate(match op {
        BinOp::Add | BinOp::PtrAdd => a.wrapping_add(b),
        BinOp::Sub => a.wrapping_sub(b),
        BinOp::Mul => a.wrapping_mul(b),
        BinOp::UMulHi => ((u128::from(a) * u128::from(b)) >> width) as u64,
        BinOp::SMulHi => ((i128::from(signed_a) * i128::from(signed_b)) >> width) as u64,
        BinOp::UDiv => a / b.max(1),
        BinOp::URem => a % b.max(1),
        BinOp::SDiv => signed_a.wrapping_div(signed_divisor) as u64,
        BinOp::SRem => signed_a.wrapping_rem(signed_divisor) as u64,
        BinOp::And => a & b,
        BinOp::Or => a | b,
        BinOp::Xor => a ^ b,
        BinOp::Shl => a << count,
        BinOp::LShr => a >> count,
        BinOp::AShr => (signed_a >> count) as u64,
        BinOp::Rotl => a << count | a >> ((width - count) % width),
        BinOp::UMin => a.min(b),
        BinOp::UMax => a.max(b),
        BinOp::SMin => first_if(signed_a < signed_b),
        BinOp::SMax => first_if(signed_a > signed_b),
        BinOp::FAdd => float(|a, b| a + b),
        BinOp::FSub => float(|a, b| a - b),
        BinOp::FMul => float(|a, b| a * b),
        BinOp::FDiv => float(|a, b| a / b),
        BinOp::FLesser => first_if(compare(Cond::FLt, ty, a, b)),
        BinOp::FGreater => first_if(compare(Cond::FLt, ty, b, a)),
    })
}

pub fn fma(ty: Scalar, a: u64, b: u64, c: u64) -> u64 {
    match ty {
        Scalar::F32 => single_bits(libm::fmaf(single(a), single(b), single(c))),
        _ => libm::fma(f64::from_bits(a), f64::from_bits(b), f64::from_bits(c)).to_bits(),
    }
}

pub fn compare(cond: Cond, ty: Scalar, a: u64, b: u64) -> bool {
    let (x, y) = (to_double(ty, a), to_double(ty, b));
    match cond {
        Cond::Eq => a == b,
        Cond::Ne => a != b,
        Cond::ULt => a < b,
        Cond::ULe => a <= b,
        Cond::SLt => ty.signed(a) < ty.signed(b),
        Cond::SLe => ty.signed(a) <= ty.signed(b),
        Cond::FEq => x == y,
        Cond::FNe => x != y,
        Cond::FLt => x < y,
        Cond::FLe => x <= y,
        Cond::FUnordered => x.is_nan() || y.is_nan(),
    }
}

pub fn cast(op: CastOp, from: Scalar, to: Scalar, bits: u64) -> u64 {
    let (signed, float) = (from.signed(bits), to_double(from, bits));
    to.truncate(match (op, to) {
        (CastOp::Trunc | CastOp::ZExt | CastOp::Bitcast, _) => bits,
        (CastOp::SExt, _) => signed as u64,
        (CastOp::SToF, Scalar::F32) => single_bits(signed as f32),
        (CastOp::SToF, _) => (signed as f64).to_bits(),
        (CastOp::UToF, Scalar::F32) => single_bits(bits as f32),
        (CastOp::UToF, _) => (bits as f64).to_bits(),
        (CastOp::FToS, Scalar::I32) => float as i32 as u64,
        (CastOp::FToS, _) => float as i64 as u64,
        (CastOp::FToU, Scalar::I32) => (float as u32).into(),
        (CastOp::FToU, _) => float as u64,
        (CastOp::FExt | CastOp::FTrunc, _) => from_double(to, float),
        (CastOp::FromHalf, _) => single_bits(f16::from_bits(bits as u16).to_f32()),
        (CastOp::ToHalf, _) => f16::from_f32(single(bits)).to_bits().into(),
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use Scalar::*;

    #[test]
    fn division_never_traps() {
        assert_eq!(binary(BinOp::UDiv, I32, 7, 0), 7);
        assert_eq!(binary(BinOp::SRem, I8, 0x85, 0), 0);
        assert_eq!(binary(BinOp::SDiv, I64, 1 << 63, u64::MAX), 1 << 63);
        assert_eq!(binary(BinOp::SDiv, I16, 0x8000, 0xffff), 0x8000);
    }

    #[test]
    fn narrow_integers_keep_their_width() {
        assert_eq!(unary(UnOp::Clz, I8, 0), 8);
        assert_eq!(unary(UnOp::Not, Bool, 1), 0);
        assert_eq!(binary(BinOp::Rotl, I8, 0x81, 9), 0x03);
        assert_eq!(binary(BinOp::AShr, I16, 0x8000, 31), 0xffff);
        assert_eq!(binary(BinOp::SMulHi, I8, 0x80, 0x7f), 0xc0);
        assert_eq!(cast(CastOp::SExt, Bool, I16, 1), 0xffff);
    }

    #[test]
    fn conversions_saturate_and_round_once() {
        assert_eq!(cast(CastOp::FToS, F32, I32, single_bits(-3e10)), 0x8000_0000);
        assert_eq!(cast(CastOp::FToU, F64, I64, f64::NAN.to_bits()), 0);
        let above_a_tie = (1 << 60) + (1 << 36) + 1;
        assert_eq!(single(cast(CastOp::UToF, I64, F32, above_a_tie)) as u64, (1 << 60) + (1 << 37));
        assert_eq!(single(unary(UnOp::Nearest, F32, single_bits(2.5))), 2.0);
    }
}
