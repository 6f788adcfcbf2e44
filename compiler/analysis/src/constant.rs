//! Constant folding of one operation.

use gantry_ir::{BinOp, Function, Op, Scalar, Value, eval};

/// The result of a lane-wise operation, if `known` gives the bits of the operands that decide it.
pub fn evaluate(
    function: &Function,
    op: &Op,
    ty: Scalar,
    known: impl Fn(Value) -> Option<u64>,
) -> Option<u64> {
    Some(match *op {
        Op::Unary(op, a) => eval::unary(op, ty, known(a)?),
        Op::Binary(op, a, b) => match (op, known(a), known(b)) {
            (_, Some(a), Some(b)) => eval::binary(op, ty, a, b),
            (BinOp::And, Some(0), _) | (BinOp::And, _, Some(0)) => 0,
            (BinOp::Or, Some(1), _) | (BinOp::Or, _, Some(1)) if ty == Scalar::Bool => 1,
            _ => return None,
        },
        Op::Fma(a, b, c) => eval::fma(ty, known(a)?, known(b)?, known(c)?),
        Op::Compare(cond, a, b) => eval::compare(cond, function.ty(a).scalar, known(a)?, known(b)?).into(),
        Op::Select(condition, a, b) => known(if known(condition)? != 0 { a } else { b })?,
        Op::Cast(op, a) => eval::cast(op, function.ty(a).scalar, ty, known(a)?),
        Op::Splat(a) | Op::ExtractLane(a, _) | Op::Any(a) | Op::All(a) | Op::Permute(a, _) => known(a)?,
        _ => return None,
    })
}
