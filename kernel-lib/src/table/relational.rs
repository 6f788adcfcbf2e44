//! Comparisons, classification and selection.

use super::prelude::*;

const TEST: &str = "Bn (Tn)";
const COMPARISON: &str = "Bn (Tn, Tn)";
const SIGNED: &[Number] = &[Char, Short, Int, Long];

pub const ROWS: &[Row] = &[
    row("isequal", COMPARISON, FLOATS, Map(|e, x| compare(e, Cond::FEq, x[0], x[1]))),
    row("isnotequal", COMPARISON, FLOATS, Map(|e, x| compare(e, Cond::FNe, x[0], x[1]))),
    row("isless", COMPARISON, FLOATS, Map(|e, x| compare(e, Cond::FLt, x[0], x[1]))),
    row("islessequal", COMPARISON, FLOATS, Map(|e, x| compare(e, Cond::FLe, x[0], x[1]))),
    row("isgreater", COMPARISON, FLOATS, Map(|e, x| compare(e, Cond::FLt, x[1], x[0]))),
    row("isgreaterequal", COMPARISON, FLOATS, Map(|e, x| compare(e, Cond::FLe, x[1], x[0]))),
    row("isunordered", COMPARISON, FLOATS, Map(|e, x| compare(e, Cond::FUnordered, x[0], x[1]))),
    row("isordered", COMPARISON, FLOATS, Map(is_ordered)),
    row("islessgreater", COMPARISON, FLOATS, Map(is_less_or_greater)),
    row("isnan", TEST, FLOATS, Map(|e, x| compare(e, Cond::FUnordered, x[0], x[0]))),
    row("isinf", TEST, FLOATS, Map(|e, x| compare_with_infinity(e, Cond::FEq, x[0]))),
    row("isfinite", TEST, FLOATS, Map(|e, x| compare_with_infinity(e, Cond::FLt, x[0]))),
    row("isnormal", TEST, FLOATS, Map(is_normal)).raw_half(),
    row("signbit", TEST, FLOATS, Map(sign_bit)).raw_half(),
    row("any", "int (Tn)", SIGNED, Emit(|e, x| combine_signs(e, BinOp::Or, x[0]))),
    row("all", "int (Tn)", SIGNED, Emit(|e, x| combine_signs(e, BinOp::And, x[0]))),
    row("select", "Tn (Tn, Tn, Sn); Tn (Tn, Tn, Un)", NUMBERS, Map(select)).raw_half(),
    row("bitselect", "Tn (Tn, Tn, Tn)", NUMBERS, Map(bit_select)).raw_half(),
];

/// True is 1 in a scalar and all ones in a vector.
fn truth(e: &mut Emitter, condition: Value) -> Value {
    let (result, is_vector) = (number_of(e.signature.result).scalar(), e.width > 1);
    e.resize(condition, result, is_vector)
}

fn compare(e: &mut Emitter, cond: Cond, a: Value, b: Value) -> Value {
    let holds = e.compare(cond, a, b);
    truth(e, holds)
}

fn is_ordered(e: &mut Emitter, x: &[Value]) -> Value {
    let unordered = e.compare(Cond::FUnordered, x[0], x[1]);
    let ordered = e.unary(UnOp::Not, unordered);
    truth(e, ordered)
}

fn is_less_or_greater(e: &mut Emitter, x: &[Value]) -> Value {
    let (less, greater) = (e.compare(Cond::FLt, x[0], x[1]), e.compare(Cond::FLt, x[1], x[0]));
    let either = e.binary(BinOp::Or, less, greater);
    truth(e, either)
}

fn compare_with_infinity(e: &mut Emitter, cond: Cond, value: Value) -> Value {
    let (magnitude, infinity) = (e.unary(UnOp::FAbs, value), e.float_like(value, f64::INFINITY));
    compare(e, cond, magnitude, infinity)
}

/// Adding one to an exponent of all zeros or all ones leaves its upper bits zero.
fn is_normal(e: &mut Emitter, x: &[Value]) -> Value {
    let fraction_bits = match e.element {
        Half => 10,
        Float => 23,
        _ => 52,
    };
    let (unit, magnitude) = (1 << fraction_bits, i64::MAX >> (64 - 8 * e.element.bytes()));
    let bits = e.bits(x[0]);
    let raised = e.binary_imm(BinOp::Add, bits, unit);
    let upper = e.binary_imm(BinOp::And, raised, magnitude & -(2 * unit));
    let zero = e.int_like(upper, 0);
    compare(e, Cond::Ne, upper, zero)
}

fn sign_bit(e: &mut Emitter, x: &[Value]) -> Value {
    let bits = e.bits(x[0]);
    let zero = e.int_like(bits, 0);
    compare(e, Cond::SLt, bits, zero)
}

fn combine_signs(e: &mut Emitter, op: BinOp, components: &[Value]) -> Vec<Value> {
    let signs: Vec<_> = components.iter().map(|&component| is_negative(e, component)).collect();
    let combined = signs[1..].iter().fold(signs[0], |combined, &sign| e.binary(op, combined, sign));
    vec![e.resize(combined, Scalar::I32, false)]
}

/// Looks through the extension that a vector comparison ends with.
fn is_negative(e: &mut Emitter, value: Value) -> Value {
    match *e.function.op(value) {
        Op::Cast(CastOp::SExt, condition) if e.ty(condition) == Type::BOOL => condition,
        _ => e.compare_imm(Cond::SLt, value, 0),
    }
}

fn select(e: &mut Emitter, x: &[Value]) -> Value {
    let chosen = if e.width == 1 { e.compare_imm(Cond::Ne, x[2], 0) } else { is_negative(e, x[2]) };
    e.select(chosen, x[1], x[0])
}

/// The bits of `set` where `mask` has a one, and elsewhere those of `clear`.
pub fn blend_bits(e: &mut Emitter, clear: Value, set: Value, mask: Value) -> Value {
    let differing = e.binary(BinOp::Xor, clear, set);
    let changed = e.binary(BinOp::And, differing, mask);
    e.binary(BinOp::Xor, clear, changed)
}

fn bit_select(e: &mut Emitter, x: &[Value]) -> Value {
    let ([clear, set, mask], scalar) = ([x[0], x[1], x[2]].map(|value| e.bits(value)), e.element.scalar());
    let blended = blend_bits(e, clear, set, mask);
    e.cast(CastOp::Bitcast, blended, scalar)
}
