//! The maths functions, with their `native_` and `half_` forms.

use super::prelude::*;
use gantry_clc::relaxed;

const SINGLE: &[Number] = &[Float];
const NATIVE: &[Number] = &[Float, Double];
const BY_NAME: &str = "__{name}_{T}";
const AS_NATIVE: &str = "__native_{name}_float";
const AS_RELAXED: &str = "__relaxed_{name}_float";

pub const ROWS: &[Row] = &[
    row("ceil", "Tn (Tn)", FLOATS, Unary(UnOp::Ceil)),
    row("floor", "Tn (Tn)", FLOATS, Unary(UnOp::Floor)),
    row("trunc", "Tn (Tn)", FLOATS, Unary(UnOp::RoundToZero)),
    row("rint", "Tn (Tn)", FLOATS, Unary(UnOp::Nearest)),
    row("fabs", "Tn (Tn)", FLOATS, Unary(UnOp::FAbs)),
    row("sqrt", "Tn (Tn)", FLOATS, Unary(UnOp::Sqrt)),
    row("rsqrt", "Tn (Tn)", FLOATS, Map(reciprocal_root)),
    row("mad", "Tn (Tn, Tn, Tn)", FLOATS, Map(|e, x| e.mul_add(x[0], x[1], x[2]))),
    row("fma", "Tn (Tn, Tn, Tn)", NATIVE, Map(|e, x| e.fma(x[0], x[1], x[2]))),
    row("fma", "Tn (Tn, Tn, Tn)", &[Half], Each(BY_NAME)).raw_half(),
    row("sin cos tan", "Tn (Tn)", FLOATS, Each(BY_NAME)).relaxed(Each(AS_NATIVE)),
    row("{sin,cos,tan}{h,pi} a{sin,cos,tan} a{sin,cos,tan}{h,pi}", "Tn (Tn)", FLOATS, Each(BY_NAME)),
    row("exp exp2 exp10", "Tn (Tn)", FLOATS, Each(BY_NAME)).relaxed(Each(AS_RELAXED)),
    row("expm1 log log2 log10 log1p logb", "Tn (Tn)", FLOATS, Each(BY_NAME)),
    row("cbrt erf erfc lgamma tgamma round", "Tn (Tn)", FLOATS, Each(BY_NAME)),
    row("pow powr", "Tn (Tn, Tn)", FLOATS, Each(BY_NAME)).relaxed(Each(AS_RELAXED)),
    row("atan2 atan2pi hypot fmod remainder", "Tn (Tn, Tn)", FLOATS, Each(BY_NAME)),
    row("copysign fdim maxmag minmag", "Tn (Tn, Tn)", FLOATS, Each(BY_NAME)),
    row("fmax", "Tn (Tn, Tn); Tn (Tn, T)", FLOATS, Each(BY_NAME))
        .finite(Map(|e, x| bound(e, BinOp::FGreater, x))),
    row("fmin", "Tn (Tn, Tn); Tn (Tn, T)", FLOATS, Each(BY_NAME))
        .finite(Map(|e, x| bound(e, BinOp::FLesser, x))),
    row("nextafter", "Tn (Tn, Tn)", FLOATS, Each(BY_NAME)).raw_half(),
    row("pown rootn", "Tn (Tn, intn)", FLOATS, Each(BY_NAME)),
    row("ldexp", "Tn (Tn, intn); Tn (Tn, int)", FLOATS, Each(BY_NAME)),
    row("ilogb", "intn (Tn)", FLOATS, Each(BY_NAME)),
    row("nan", "Tn (Un)", FLOATS, Each(BY_NAME)).raw_half(),
    row("sincos", "Tn (Tn, out Tn)", FLOATS, Each(BY_NAME)).relaxed(Each(AS_NATIVE)),
    row("modf", "Tn (Tn, out Tn)", FLOATS, Each(BY_NAME)),
    row("fract", "Tn (Tn, out Tn)", FLOATS, Each(BY_NAME)).raw_half(),
    row("frexp lgamma_r", "Tn (Tn, out intn)", FLOATS, Each(BY_NAME)),
    row("remquo", "Tn (Tn, Tn, out intn)", FLOATS, Each(BY_NAME)),
    row("{native,half}_sqrt", "Tn (Tn)", SINGLE, Unary(UnOp::Sqrt)),
    row("{native,half}_rsqrt", "Tn (Tn)", SINGLE, Map(reciprocal_root)),
    row("{native,half}_recip", "Tn (Tn)", SINGLE, Map(|e, x| reciprocal(e, x[0]))),
    row("native_divide", "Tn (Tn, Tn)", SINGLE, Map(|e, x| relaxed::divide(e, x[0], x[1]))),
    row("half_divide", "Tn (Tn, Tn)", SINGLE, Binary(BinOp::FDiv)),
    row("native_{sin,cos,tan,exp,exp2,exp10}", "Tn (Tn)", SINGLE, Each(BY_NAME)),
    row("native_powr", "Tn (Tn, Tn)", SINGLE, Each(BY_NAME)),
    row("half_sin", "Tn (Tn)", SINGLE, Each("__native_sin_float")),
    row("half_cos", "Tn (Tn)", SINGLE, Each("__native_cos_float")),
    row("half_tan", "Tn (Tn)", SINGLE, Each("__native_tan_float")),
    row("half_exp", "Tn (Tn)", SINGLE, Each("__relaxed_exp_float")),
    row("half_exp2", "Tn (Tn)", SINGLE, Each("__relaxed_exp2_float")),
    row("half_exp10", "Tn (Tn)", SINGLE, Each("__relaxed_exp10_float")),
    row("{native,half}_log", "Tn (Tn)", SINGLE, Each("__log_float")),
    row("{native,half}_log2", "Tn (Tn)", SINGLE, Each("__log2_float")),
    row("{native,half}_log10", "Tn (Tn)", SINGLE, Each("__log10_float")),
    row("half_powr", "Tn (Tn, Tn)", SINGLE, Each("__relaxed_powr_float")),
];

/// A constant goes last, where it still replaces a NaN: programs rely on that whatever their options promise.
fn bound(e: &mut Emitter, op: BinOp, x: &[Value]) -> Value {
    let first = usize::from(e.function.as_const(x[0]).is_some());
    e.binary(op, x[first], x[1 - first])
}

fn reciprocal(e: &mut Emitter, x: Value) -> Value {
    let one = e.float_like(x, 1.0);
    e.binary(BinOp::FDiv, one, x)
}

/// The divider works beside the multipliers, which makes this faster than refining an integer seed.
fn reciprocal_root(e: &mut Emitter, x: &[Value]) -> Value {
    let root = e.unary(UnOp::Sqrt, x[0]);
    reciprocal(e, root)
}
