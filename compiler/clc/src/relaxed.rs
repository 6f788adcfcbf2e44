//! Float arithmetic that rounds differently from its source. It is chosen here, as IR is made, so that no later
//! choice of tier, lanes or specialisation can change a result.

use gantry_ir::{BinOp, Builder, Op, UnOp, Value};

/// A sum or difference, fused with a product among its operands.
pub fn contract(builder: &mut Builder, op: BinOp, a: Value, b: Value) -> Value {
    let factors = |value| match *builder.function.op(value) {
        Op::Binary(BinOp::FMul, x, y) => Some((x, y)),
        _ => None,
    };
    let (from_a, from_b) = (factors(a), factors(b));
    let mut signed = |value| if op == BinOp::FSub { builder.unary(UnOp::FNeg, value) } else { value };
    let fused = match (from_a, from_b) {
        (Some((x, y)), _) => Op::MulAdd(x, y, signed(b)),
        (_, Some((x, y))) => Op::MulAdd(signed(x), y, a),
        _ => Op::Binary(op, a, b),
    };
    builder.push(fused, builder.ty(a))
}

/// A product by the reciprocal, which is then folded, shared or hoisted if the divisor is constant, repeated or invariant.
pub fn divide(builder: &mut Builder, dividend: Value, divisor: Value) -> Value {
    let one = builder.float(builder.ty(divisor), 1.0);
    let reciprocal = builder.binary(BinOp::FDiv, one, divisor);
    if dividend == one { reciprocal } else { builder.binary(BinOp::FMul, dividend, reciprocal) }
}
