//! Ballots: sets of a sub-group's work-items. The first two components of a `uint4` hold them all.

use super::prelude::*;
use super::sub_group::ballot;
use super::work_item::query;
use gantry_ir::Query;

pub const ROWS: &[Row] = &[
    row("sub_group_ballot", "uint4 (int)", FIXED, Emit(take_ballot)),
    row("sub_group_inverse_ballot", "int (uint4)", FIXED, Emit(bit)),
    row("sub_group_ballot_bit_extract", "int (uint4, uint)", FIXED, Emit(bit)),
    row("sub_group_ballot_bit_count", "uint (uint4)", FIXED, Emit(|e, x| among(e, x, "", UnOp::Popcount))),
    row("sub_group_ballot_find_lsb", "uint (uint4)", FIXED, Emit(|e, x| among(e, x, "", UnOp::Ctz))),
    row("sub_group_ballot_find_msb", "uint (uint4)", FIXED, Emit(find_last)),
    row("sub_group_ballot_{in,ex}clusive_scan", "uint (uint4)", FIXED, Emit(scan)),
    row("get_sub_group_{eq,ge,gt,le,lt}_mask", "uint4 ()", FIXED, Emit(mask_vector)),
];

fn to_vector(e: &mut Emitter, lanes: Value) -> Vec<Value> {
    let (high, zero) = (e.binary_imm(BinOp::LShr, lanes, 32), e.int(Type::I32, 0));
    vec![e.resize(lanes, Scalar::I32, false), e.resize(high, Scalar::I32, false), zero, zero]
}

fn from_vector(e: &mut Emitter, vector: &[Value]) -> Value {
    let [low, high] = [0, 1].map(|component| e.resize(vector[component], Scalar::I64, false));
    let high = e.binary_imm(BinOp::Shl, high, 32);
    e.binary(BinOp::Or, low, high)
}

fn take_ballot(e: &mut Emitter, x: &[&[Value]]) -> Vec<Value> {
    let holds = e.compare_imm(Cond::Ne, x[0][0], 0);
    let lanes = ballot(e, holds);
    to_vector(e, lanes)
}

/// The bit that the second argument names, or else the work-item's own.
fn bit(e: &mut Emitter, x: &[&[Value]]) -> Vec<Value> {
    let index = x.get(1).map_or_else(|| super::sub_group::lane(e), |index| index[0]);
    let is_low = e.compare_imm(Cond::ULt, index, 32);
    let word = e.select(is_low, x[0][0], x[0][1]);
    let shifted = e.binary(BinOp::LShr, word, index);
    vec![e.binary_imm(BinOp::And, shifted, 1)]
}

/// The lanes that stand in a relation, such as "lt", to this one. Without one, all lanes.
fn mask(e: &mut Emitter, relation: &str) -> Value {
    let (ones, size) = (e.int(Type::I64, -1), query(e, Query::MaxSubGroupSize));
    // Counts are taken modulo 64.
    let unused = e.unary(UnOp::Neg, size);
    let all = e.binary(BinOp::LShr, ones, unused);
    let (pattern, is_inverted) = match relation {
        "eq" => (1, false),
        "ge" => (-1, false),
        "gt" => (-2, false),
        "lt" => (-1, true),
        "le" => (-2, true),
        _ => return all,
    };
    let (pattern, own) = (e.int(Type::I64, pattern), query(e, Query::SubGroupLocalId));
    let shifted = e.binary(BinOp::Shl, pattern, own);
    if is_inverted { e.unary(UnOp::Not, shifted) } else { e.binary(BinOp::And, shifted, all) }
}

fn mask_vector(e: &mut Emitter, _: &[&[Value]]) -> Vec<Value> {
    let lanes = mask(e, e.name.rsplit('_').nth(1).unwrap_or_default());
    to_vector(e, lanes)
}

/// Applies `op` to the part of a ballot that stands in a relation to this lane.
fn among(e: &mut Emitter, x: &[&[Value]], relation: &str, op: UnOp) -> Vec<Value> {
    let (bits, lanes) = (from_vector(e, x[0]), mask(e, relation));
    let chosen = e.binary(BinOp::And, bits, lanes);
    let answer = e.unary(op, chosen);
    vec![e.resize(answer, Scalar::I32, false)]
}

fn find_last(e: &mut Emitter, x: &[&[Value]]) -> Vec<Value> {
    let above = among(e, x, "", UnOp::Clz)[0];
    vec![e.binary_imm(BinOp::Xor, above, 63)]
}

fn scan(e: &mut Emitter, x: &[&[Value]]) -> Vec<Value> {
    among(e, x, if e.name.contains("inclusive") { "le" } else { "lt" }, UnOp::Popcount)
}
