//! Exchanges among the work-items of a sub-group.
//!
//! The IR exchanges only values of 32 and 64 bits, so narrower ones are widened on the way.

use super::convert::range;
use super::prelude::*;
use super::work_item::query_uint;
use gantry_ir::{MAX_SUB_GROUP_SIZE, Query, SubGroupOp};

pub const fn shuffling(names: &'static str, signatures: &'static str, body: crate::row::Body) -> Row {
    row(names, signatures, NUMBERS, body).raw_half()
}

pub const ROWS: &[Row] = &[
    row("sub_group_{,non_uniform_}all", "int (int)", FIXED, Map(|e, x| vote(e, x[0], Cond::Eq))),
    row("sub_group_{,non_uniform_}any", "int (int)", FIXED, Map(|e, x| vote(e, x[0], Cond::Ne))),
    row("sub_group_non_uniform_all_equal", "int (T)", NUMBERS, Map(all_equal)),
    row("sub_group_elect", "int ()", FIXED, Map(elect)),
    shuffling("sub_group_{,non_uniform_}broadcast", "Tn (Tn, uint)", Map(|e, x| shuffle(e, x[0], x[1]))),
    shuffling("sub_group_broadcast_first", "Tn (Tn)", Map(|e, x| broadcast_first(e, x[0]))),
    shuffling("sub_group_shuffle", "Tn (Tn, uint)", Map(|e, x| shuffle(e, x[0], x[1]))),
    shuffling("sub_group_shuffle_xor", "Tn (Tn, uint)", Map(|e, x| shuffle_relative(e, x, BinOp::Xor))),
    shuffling("sub_group_shuffle_up", "Tn (Tn, uint)", Map(|e, x| shuffle_relative(e, x, BinOp::Sub))),
    shuffling("sub_group_shuffle_down", "Tn (Tn, uint)", Map(|e, x| shuffle_relative(e, x, BinOp::Add))),
    shuffling("sub_group_rotate", "Tn (Tn, int)", Map(|e, x| shuffle_relative(e, x, BinOp::Add))),
    shuffling("sub_group_clustered_rotate", "Tn (Tn, int, uint)", Map(clustered_rotate)),
    row("sub_group_{reduce,scan_inclusive,scan_exclusive}_{add,min,max}", "T (T)", NUMBERS, Map(combine)),
    row(
        "sub_group_non_uniform_{reduce,scan_inclusive,scan_exclusive}_{add,mul,min,max}",
        "T (T)",
        NUMBERS,
        Map(combine),
    ),
    row(
        "sub_group_non_uniform_{reduce,scan_inclusive,scan_exclusive}_{and,or,xor}",
        "T (T)",
        INTEGERS,
        Map(combine),
    ),
    row(
        "sub_group_non_uniform_{reduce,scan_inclusive,scan_exclusive}_logical_{and,or,xor}",
        "int (int)",
        FIXED,
        Map(combine),
    ),
    row("sub_group_clustered_reduce_{add,mul,min,max}", "T (T, uint)", NUMBERS, Map(clustered_reduce)),
    row("sub_group_clustered_reduce_{and,or,xor}", "T (T, uint)", INTEGERS, Map(clustered_reduce)),
    row("sub_group_clustered_reduce_logical_{and,or,xor}", "int (int, uint)", FIXED, Map(clustered_reduce)),
];

pub fn lane(e: &mut Emitter) -> Value {
    query_uint(e, Query::SubGroupLocalId)
}

pub fn ballot(e: &mut Emitter, value: Value) -> Value {
    let operand = e.int(Type::I32, 0);
    e.push(Op::SubGroup { op: SubGroupOp::Ballot, value, operand }, Type::I64)
}

/// `Eq` asks that no predicate be zero, and `Ne` that some predicate not be.
fn vote(e: &mut Emitter, predicate: Value, cond: Cond) -> Value {
    let is_witness = e.compare_imm(cond, predicate, 0);
    test_ballot(e, is_witness, cond)
}

/// Compares a ballot with zero.
fn test_ballot(e: &mut Emitter, is_witness: Value, cond: Cond) -> Value {
    let witnesses = ballot(e, is_witness);
    let holds = e.compare_imm(cond, witnesses, 0);
    e.resize(holds, Scalar::I32, false)
}

fn first_active_lane(e: &mut Emitter) -> Value {
    let yes = e.int(Type::BOOL, 1);
    let active = ballot(e, yes);
    let first = e.unary(UnOp::Ctz, active);
    e.resize(first, Scalar::I32, false)
}

fn elect(e: &mut Emitter, _: &[Value]) -> Value {
    let (own, first) = (lane(e), first_active_lane(e));
    let is_first = e.compare(Cond::Eq, own, first);
    e.resize(is_first, Scalar::I32, false)
}

fn all_equal(e: &mut Emitter, x: &[Value]) -> Value {
    let (first, cond) = (broadcast_first(e, x[0]), if e.element.is_float() { Cond::FNe } else { Cond::Ne });
    let differs = e.compare(cond, x[0], first);
    test_ballot(e, differs, Cond::Eq)
}

fn widen(e: &mut Emitter, value: Value) -> Value {
    let signed = e.element.is_signed();
    if e.ty(value).bytes() < 4 { e.resize(value, Scalar::I32, signed) } else { value }
}

fn exchange(e: &mut Emitter, op: SubGroupOp, value: Value, operand: Value) -> Value {
    let (scalar, value) = (e.ty(value).scalar, widen(e, value));
    let ty = e.ty(value);
    let result = e.push(Op::SubGroup { op, value, operand }, ty);
    e.resize(result, scalar, false)
}

pub fn shuffle(e: &mut Emitter, value: Value, source: Value) -> Value {
    exchange(e, SubGroupOp::Shuffle, value, source)
}

fn broadcast_first(e: &mut Emitter, value: Value) -> Value {
    let first = first_active_lane(e);
    shuffle(e, value, first)
}

pub fn shuffle_relative(e: &mut Emitter, x: &[Value], op: BinOp) -> Value {
    let own = lane(e);
    let source = e.binary(op, own, x[1]);
    shuffle(e, x[0], source)
}

fn clustered_rotate(e: &mut Emitter, x: &[Value]) -> Value {
    let own = lane(e);
    let (moved, within_cluster) = (e.binary(BinOp::Add, own, x[1]), e.binary_imm(BinOp::Sub, x[2], 1));
    let source = super::relational::blend_bits(e, own, moved, within_cluster);
    shuffle(e, x[0], source)
}

/// The operation of a reduction or scan, which its name ends with.
#[derive(Clone, Copy)]
pub struct Operation {
    pub op: BinOp,
    /// It has at least 32 bits.
    pub identity: Value,
    /// What this work-item contributes.
    pub value: Value,
}

impl Operation {
    pub fn named(e: &mut Emitter, value: Value) -> Self {
        let (element, key) = (e.element, e.name.rsplit('_').next().unwrap_or_default());
        if element.is_float() {
            let (op, identity) = match key {
                "add" => (BinOp::FAdd, 0.0),
                "mul" => (BinOp::FMul, 1.0),
                "min" => (BinOp::FLesser, f64::INFINITY),
                _ => (BinOp::FGreater, f64::NEG_INFINITY),
            };
            return Self { op, identity: e.float_like(value, identity), value };
        }
        let is_logical = e.name.contains("logical") || matches!(key, "all" | "any");
        let (op, identity) = match key {
            "add" => (BinOp::Add, 0),
            "mul" => (BinOp::Mul, 1),
            "min" => (if element.is_signed() { BinOp::SMin } else { BinOp::UMin }, range(element).1),
            "max" => (if element.is_signed() { BinOp::SMax } else { BinOp::UMax }, range(element).0),
            "and" | "all" => (BinOp::And, if is_logical { 1 } else { -1 }),
            "or" | "any" => (BinOp::Or, 0),
            _ => (BinOp::Xor, 0),
        };
        let identity = e.int(Scalar::int_of_bytes(element.bytes().max(4)).into(), identity as i64);
        let value = if is_logical {
            let holds = e.compare_imm(Cond::Ne, value, 0);
            e.resize(holds, Scalar::I32, false)
        } else {
            value
        };
        Self { op, identity, value }
    }

    pub fn reduce(self, e: &mut Emitter, cluster: u8) -> Value {
        exchange(e, SubGroupOp::Reduce { op: self.op, cluster }, self.value, self.identity)
    }

    pub fn scan(self, e: &mut Emitter) -> Value {
        let inclusive = e.name.contains("inclusive");
        exchange(e, SubGroupOp::Scan { op: self.op, inclusive }, self.value, self.identity)
    }
}

pub fn combine(e: &mut Emitter, x: &[Value]) -> Value {
    let operation = Operation::named(e, x[0]);
    if e.name.contains("scan") { operation.scan(e) } else { operation.reduce(e, MAX_SUB_GROUP_SIZE) }
}

/// The size of a cluster is constant, but may be known only after inlining. The other sizes then fold away.
fn clustered_reduce(e: &mut Emitter, x: &[Value]) -> Value {
    let operation = Operation::named(e, x[0]);
    let known = e.function.as_const(x[1]);
    let mut result = operation.value;
    for cluster in (1..=MAX_SUB_GROUP_SIZE.ilog2()).map(|exponent| 1 << exponent) {
        if known.is_none_or(|size| size.min(MAX_SUB_GROUP_SIZE.into()) == u64::from(cluster)) {
            let size = e.int(Type::I32, cluster.into());
            let (applies, reduced) = (e.compare(Cond::ULe, size, x[1]), operation.reduce(e, cluster));
            result = e.select(applies, reduced, result);
        }
    }
    result
}
