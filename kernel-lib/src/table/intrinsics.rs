//! Single operations of the IR, which only the bodies in `cl/` can name.

use super::prelude::*;

const NATIVE: &[Number] = &[Float, Double];

pub const ROWS: &[Row] = &[
    row("__sqrt", "Tn (Tn)", NATIVE, Unary(UnOp::Sqrt)),
    row("__fabs", "Tn (Tn)", NATIVE, Unary(UnOp::FAbs)),
    row("__floor", "Tn (Tn)", NATIVE, Unary(UnOp::Floor)),
    row("__ceil", "Tn (Tn)", NATIVE, Unary(UnOp::Ceil)),
    row("__trunc", "Tn (Tn)", NATIVE, Unary(UnOp::RoundToZero)),
    row("__rint", "Tn (Tn)", NATIVE, Unary(UnOp::Nearest)),
    row("__lesser", "Tn (Tn, Tn)", NATIVE, Binary(BinOp::FLesser)),
    row("__greater", "Tn (Tn, Tn)", NATIVE, Binary(BinOp::FGreater)),
    row("__fma", "Tn (Tn, Tn, Tn)", NATIVE, Map(|e, x| e.fma(x[0], x[1], x[2]))),
    row("__mul_add", "Tn (Tn, Tn, Tn)", NATIVE, Map(|e, x| e.mul_add(x[0], x[1], x[2]))),
    row("__from_half", "floatn (ushortn)", FIXED, Map(|e, x| e.cast(CastOp::FromHalf, x[0], Scalar::F32))),
    row("__to_half", "ushortn (floatn)", FIXED, Map(|e, x| e.cast(CastOp::ToHalf, x[0], Scalar::I16))),
];
