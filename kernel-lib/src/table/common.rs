//! The common functions of floating-point numbers.

use super::prelude::*;

const BY_NAME: &str = "__{name}_{T}";

pub const ROWS: &[Row] = &[
    row("max", "Tn (Tn, Tn); Tn (Tn, T)", FLOATS, Map(|e, x| e.binary(BinOp::FGreater, x[1], x[0]))),
    row("min", "Tn (Tn, Tn); Tn (Tn, T)", FLOATS, Map(|e, x| e.binary(BinOp::FLesser, x[1], x[0]))),
    row("clamp", "Tn (Tn, Tn, Tn); Tn (Tn, T, T)", FLOATS, Each(BY_NAME)).finite(Map(|e, x| {
        let raised = e.binary(BinOp::FGreater, x[0], x[1]);
        e.binary(BinOp::FLesser, raised, x[2])
    })),
    row("degrees radians sign", "Tn (Tn)", FLOATS, Each(BY_NAME)),
    row("mix", "Tn (Tn, Tn, Tn); Tn (Tn, Tn, T)", FLOATS, Each(BY_NAME)),
    row("step", "Tn (Tn, Tn); Tn (T, Tn)", FLOATS, Each(BY_NAME)),
    row("smoothstep", "Tn (Tn, Tn, Tn); Tn (T, T, Tn)", FLOATS, Each(BY_NAME)),
];
