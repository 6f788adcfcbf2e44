//! Integer functions, the extended bit operations and integer dot products.

use super::convert::{convert, range};
use super::prelude::*;
use BinOp::*;

const UNARY: &str = "Tn (Tn)";
const BINARY: &str = "Tn (Tn, Tn)";
const TERNARY: &str = "Tn (Tn, Tn, Tn)";

pub const ROWS: &[Row] = &[
    row("abs", "Un (Tn)", INTEGERS, Map(abs)),
    row("abs_diff", "Un (Tn, Tn)", INTEGERS, Map(abs_diff)),
    row("add_sat", BINARY, INTEGERS, Map(|e, x| add_sat(e, e.element, x[0], x[1]))),
    row("sub_sat", BINARY, INTEGERS, Map(sub_sat)),
    row("hadd", BINARY, INTEGERS, Map(|e, x| average(e, x, And, Add))),
    row("rhadd", BINARY, INTEGERS, Map(|e, x| average(e, x, Or, Sub))),
    row("min", "Tn (Tn, Tn); Tn (Tn, T)", INTEGERS, Map(|e, x| by_sign(e, SMin, UMin, x[0], x[1]))),
    row("max", "Tn (Tn, Tn); Tn (Tn, T)", INTEGERS, Map(|e, x| by_sign(e, SMax, UMax, x[0], x[1]))),
    row("clamp", "Tn (Tn, Tn, Tn); Tn (Tn, T, T)", INTEGERS, Map(clamp)),
    row("clz", UNARY, INTEGERS, Unary(UnOp::Clz)),
    row("ctz", UNARY, INTEGERS, Unary(UnOp::Ctz)).since(200),
    row("popcount", UNARY, INTEGERS, Unary(UnOp::Popcount)).since(120),
    row("rotate", BINARY, INTEGERS, Binary(Rotl)),
    row("mul_hi", BINARY, INTEGERS, Map(mul_hi)),
    row("mad_hi", TERNARY, INTEGERS, Map(mad_hi)),
    row("mad_sat", TERNARY, INTEGERS, Map(mad_sat)),
    row("mul24", BINARY, &[Int, UInt], Binary(Mul)),
    row("mad24", TERNARY, &[Int, UInt], Map(|e, x| multiply_add(e, x[0], x[1], x[2]))),
    row("upsample", "shortn (charn, ucharn); ushortn (ucharn, ucharn)", FIXED, Map(upsample)),
    row("upsample", "intn (shortn, ushortn); uintn (ushortn, ushortn)", FIXED, Map(upsample)),
    row("upsample", "longn (intn, uintn); ulongn (uintn, uintn)", FIXED, Map(upsample)),
    row("bitfield_insert", "Tn (Tn, Tn, uint, uint)", INTEGERS, Map(bitfield_insert)),
    row("bitfield_extract_signed", "Sn (Tn, uint, uint)", INTEGERS, Map(|e, x| extract(e, x, AShr))),
    row("bitfield_extract_unsigned", "Un (Tn, uint, uint)", INTEGERS, Map(|e, x| extract(e, x, LShr))),
    row("bit_reverse", UNARY, INTEGERS, Map(bit_reverse)),
    row(
        "dot",
        "uint (uchar4, uchar4); int (char4, char4); int (uchar4, char4); int (char4, uchar4)",
        FIXED,
        Emit(dot),
    ),
    row(
        "dot_acc_sat",
        "uint (uchar4, uchar4, uint); int (char4, char4, int); int (uchar4, char4, int); \
         int (char4, uchar4, int)",
        FIXED,
        Emit(dot),
    ),
    row("dot_4x8packed_uu_uint", "uint (uint, uint)", FIXED, Map(packed_dot)),
    row("dot_4x8packed_{ss,us,su}_int", "int (uint, uint)", FIXED, Map(packed_dot)),
    row("dot_acc_sat_4x8packed_uu_uint", "uint (uint, uint, uint)", FIXED, Map(packed_dot)),
    row("dot_acc_sat_4x8packed_{ss,us,su}_int", "int (uint, uint, int)", FIXED, Map(packed_dot)),
];

fn by_sign(e: &mut Emitter, signed: BinOp, unsigned: BinOp, a: Value, b: Value) -> Value {
    let op = if e.element.is_signed() { signed } else { unsigned };
    e.binary(op, a, b)
}

fn width_in_bits(e: &Emitter, value: Value) -> i64 {
    e.ty(value).scalar.bits().into()
}

/// All ones for a negative number, and otherwise zero.
fn sign_mask(e: &mut Emitter, value: Value) -> Value {
    let top = width_in_bits(e, value) - 1;
    e.binary_imm(AShr, value, top)
}

/// The largest or the smallest signed number, whichever has the sign of `value`.
fn limit_with_sign_of(e: &mut Emitter, value: Value) -> Value {
    let largest = i64::MAX >> (64 - width_in_bits(e, value));
    let sign = sign_mask(e, value);
    e.binary_imm(Xor, sign, largest)
}

fn multiply_add(e: &mut Emitter, a: Value, b: Value, c: Value) -> Value {
    let product = e.binary(Mul, a, b);
    e.binary(Add, product, c)
}

fn abs(e: &mut Emitter, x: &[Value]) -> Value {
    if e.element.is_signed() { e.unary(UnOp::Abs, x[0]) } else { x[0] }
}

fn abs_diff(e: &mut Emitter, x: &[Value]) -> Value {
    let (high, low) = (by_sign(e, SMax, UMax, x[0], x[1]), by_sign(e, SMin, UMin, x[0], x[1]));
    e.binary(Sub, high, low)
}

fn add_sat(e: &mut Emitter, number: Number, a: Value, b: Value) -> Value {
    if !number.is_signed() {
        let room = e.unary(UnOp::Not, a);
        let addend = e.binary(UMin, b, room);
        return e.binary(Add, a, addend);
    }
    let sum = e.binary(Add, a, b);
    saturate_signed(e, a, sum, [sum, b])
}

fn sub_sat(e: &mut Emitter, x: &[Value]) -> Value {
    if !e.element.is_signed() {
        let minuend = e.binary(UMax, x[0], x[1]);
        return e.binary(Sub, minuend, x[1]);
    }
    let difference = e.binary(Sub, x[0], x[1]);
    saturate_signed(e, x[0], difference, [x[0], x[1]])
}

/// `wrapped` has overflowed if its sign differs from `a`'s, and the two `opposed` have unlike signs too.
fn saturate_signed(e: &mut Emitter, a: Value, wrapped: Value, opposed: [Value; 2]) -> Value {
    let (flipped, unlike) = (e.binary(Xor, a, wrapped), e.binary(Xor, opposed[0], opposed[1]));
    let both = e.binary(And, flipped, unlike);
    let overflowed = e.compare_imm(Cond::SLt, both, 0);
    let limit = limit_with_sign_of(e, a);
    e.select(overflowed, limit, wrapped)
}

/// A sum is both `2 * (a & b) + (a ^ b)` and `2 * (a | b) - (a ^ b)`, and neither half overflows.
fn average(e: &mut Emitter, x: &[Value], shared: BinOp, combine: BinOp) -> Value {
    let (shared, differing) = (e.binary(shared, x[0], x[1]), e.binary(Xor, x[0], x[1]));
    let one = e.int_like(differing, 1);
    let halved = by_sign(e, AShr, LShr, differing, one);
    e.binary(combine, shared, halved)
}

fn clamp(e: &mut Emitter, x: &[Value]) -> Value {
    let raised = by_sign(e, SMax, UMax, x[0], x[1]);
    by_sign(e, SMin, UMin, raised, x[2])
}

fn mul_hi(e: &mut Emitter, x: &[Value]) -> Value {
    by_sign(e, SMulHi, UMulHi, x[0], x[1])
}

fn mad_hi(e: &mut Emitter, x: &[Value]) -> Value {
    let high = mul_hi(e, x);
    e.binary(Add, high, x[2])
}

fn mad_sat(e: &mut Emitter, x: &[Value]) -> Value {
    let (element, signed) = (e.element, e.element.is_signed());
    if element.bytes() < 8 {
        let wide = if element.bytes() == 4 { Long } else { Int }.as_integer(signed);
        let [a, b, c] = [x[0], x[1], x[2]].map(|value| e.resize(value, wide.scalar(), signed));
        let exact = multiply_add(e, a, b, c);
        return convert(e, exact, wide, element, true, None);
    }
    let (low, high) = (multiply_add(e, x[0], x[1], x[2]), mul_hi(e, x));
    let carried = e.compare(Cond::ULt, low, x[2]);
    let carry = e.resize(carried, Scalar::I64, false);
    let high = e.binary(Add, high, carry);
    if !signed {
        let fits = e.compare_imm(Cond::Eq, high, 0);
        let largest = e.int_like(low, range(element).1 as i64);
        return e.select(fits, low, largest);
    }
    let addend_high = sign_mask(e, x[2]);
    let high = e.binary(Add, high, addend_high);
    let extension = sign_mask(e, low);
    let fits = e.compare(Cond::Eq, high, extension);
    let limit = limit_with_sign_of(e, high);
    e.select(fits, low, limit)
}

fn upsample(e: &mut Emitter, x: &[Value]) -> Value {
    let (wide, bits) = (number_of(e.signature.result).scalar(), width_in_bits(e, x[0]));
    let (high, low) = (e.resize(x[0], wide, false), e.resize(x[1], wide, false));
    let high = e.binary_imm(Shl, high, bits);
    e.binary(Or, high, low)
}

/// A field's offset and the number of bits that it does not have, both in the type of `base`.
fn field(e: &mut Emitter, base: Value, offset: Value, count: Value) -> (Value, Value) {
    let (scalar, bits) = (e.ty(base).scalar, width_in_bits(e, base));
    let (offset, count) = (e.resize(offset, scalar, false), e.resize(count, scalar, false));
    let bits = e.int_like(base, bits);
    (offset, e.binary(Sub, bits, count))
}

/// Shifts are modulo the width, so an empty field would look like a full one.
fn unless_empty(e: &mut Emitter, count: Value, value: Value) -> Value {
    let (is_empty, zero) = (e.compare_imm(Cond::Eq, count, 0), e.int_like(value, 0));
    e.select(is_empty, zero, value)
}

fn bitfield_insert(e: &mut Emitter, x: &[Value]) -> Value {
    let (offset, spare) = field(e, x[0], x[2], x[3]);
    let ones = e.int_like(x[0], -1);
    let ones = e.binary(LShr, ones, spare);
    let ones = unless_empty(e, x[3], ones);
    let (mask, inserted) = (e.binary(Shl, ones, offset), e.binary(Shl, x[1], offset));
    super::relational::blend_bits(e, x[0], inserted, mask)
}

fn extract(e: &mut Emitter, x: &[Value], shift: BinOp) -> Value {
    let (offset, spare) = field(e, x[0], x[1], x[2]);
    let above = e.binary(Sub, spare, offset);
    let at_top = e.binary(Shl, x[0], above);
    let extracted = e.binary(shift, at_top, spare);
    unless_empty(e, x[2], extracted)
}

/// Swaps neighbouring bits, then pairs, and so on up to the two halves.
fn bit_reverse(e: &mut Emitter, x: &[Value]) -> Value {
    let half = width_in_bits(e, x[0]) / 2;
    let mut value = x[0];
    for run in (0..half.ilog2()).map(|step| 1 << step) {
        let low_runs = (u64::MAX / ((1 << run) + 1)) as i64;
        let (low, high) = (e.binary_imm(And, value, low_runs), e.binary_imm(LShr, value, run));
        let (low, high) = (e.binary_imm(Shl, low, run), e.binary_imm(And, high, low_runs));
        value = e.binary(Or, low, high);
    }
    e.binary_imm(Rotl, value, half)
}

fn dot(e: &mut Emitter, x: &[&[Value]]) -> Vec<Value> {
    let [a, b] = [0, 1].map(|operand| {
        let signed = number_of(e.signature.params[operand]).is_signed();
        std::array::from_fn(|component| e.resize(x[operand][component], Scalar::I32, signed))
    });
    vec![sum_of_products(e, a, b, x.get(2).map(|accumulator| accumulator[0]))]
}

fn packed_dot(e: &mut Emitter, x: &[Value]) -> Value {
    let (_, signs) = e.name.split_once("packed_").unwrap_or_default();
    let [a, b] = [0, 1].map(|operand| {
        let shift = if signs[operand..].starts_with('s') { AShr } else { LShr };
        [24, 16, 8, 0].map(|above| {
            let at_top = e.binary_imm(Shl, x[operand], above);
            e.binary_imm(shift, at_top, 24)
        })
    });
    sum_of_products(e, a, b, x.get(2).copied())
}

fn sum_of_products(e: &mut Emitter, a: [Value; 4], b: [Value; 4], accumulator: Option<Value>) -> Value {
    let first = e.binary(Mul, a[0], b[0]);
    let sum = (1..4).fold(first, |sum, component| multiply_add(e, a[component], b[component], sum));
    accumulator.map_or(sum, |accumulator| add_sat(e, number_of(e.signature.result), sum, accumulator))
}
