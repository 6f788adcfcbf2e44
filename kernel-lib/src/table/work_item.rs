//! Where a work-item stands in its launch, its group and its sub-group.

use super::prelude::*;
use gantry_ir::Query;

const BY_DIMENSION: &str = "size_t (uint)";

pub const ROWS: &[Row] = &[
    row("get_work_dim", "uint ()", FIXED, Map(|e, _| query_uint(e, Query::WorkDim))),
    row("get_global_id", BY_DIMENSION, FIXED, Map(|e, x| by_dimension(e, x[0], Query::GlobalId, 0))),
    row("get_local_id", BY_DIMENSION, FIXED, Map(|e, x| by_dimension(e, x[0], Query::LocalId, 0))),
    row("get_group_id", BY_DIMENSION, FIXED, Map(|e, x| by_dimension(e, x[0], Query::GroupId, 0))),
    row("get_global_offset", BY_DIMENSION, FIXED, Map(|e, x| by_dimension(e, x[0], Query::GlobalOffset, 0))),
    row("get_global_size", BY_DIMENSION, FIXED, Map(|e, x| by_dimension(e, x[0], Query::GlobalSize, 1))),
    row("get_local_size", BY_DIMENSION, FIXED, Map(|e, x| by_dimension(e, x[0], Query::LocalSize, 1))),
    row("get_num_groups", BY_DIMENSION, FIXED, Map(|e, x| by_dimension(e, x[0], Query::NumGroups, 1))),
    row("get_enqueued_local_size", BY_DIMENSION, FIXED, Map(enqueued_local_size)).since(200),
    row("get_global_linear_id", "size_t ()", FIXED, Map(|e, _| global_linear_id(e))).since(200),
    row("get_local_linear_id", "size_t ()", FIXED, Map(|e, _| local_linear_id(e))).since(200),
    row("get_sub_group_id", "uint ()", FIXED, Map(|e, _| query_uint(e, Query::SubGroupId))),
    row("get_sub_group_local_id", "uint ()", FIXED, Map(|e, _| query_uint(e, Query::SubGroupLocalId))),
    row("get_max_sub_group_size", "uint ()", FIXED, Map(|e, _| query_uint(e, Query::MaxSubGroupSize))),
    row("get_sub_group_size", "uint ()", FIXED, Map(|e, _| sub_group_size(e))),
    row("get_num_sub_groups", "uint ()", FIXED, Map(|e, _| sub_group_count(e, Query::LocalSize))),
    row(
        "get_enqueued_num_sub_groups",
        "uint ()",
        FIXED,
        Map(|e, _| sub_group_count(e, Query::EnqueuedLocalSize)),
    ),
];

pub fn query(e: &mut Emitter, query: Query) -> Value {
    e.push(Op::Query(query), Type::I64)
}

pub fn query_uint(e: &mut Emitter, asked: Query) -> Value {
    let answer = query(e, asked);
    e.resize(answer, Scalar::I32, false)
}

/// `beyond` is the answer for a dimension that no launch has.
fn by_dimension(e: &mut Emitter, dimension: Value, asked: fn(u8) -> Query, beyond: i64) -> Value {
    match e.function.as_const(dimension) {
        Some(known @ 0..3) => query(e, asked(known as u8)),
        Some(_) => e.int(Type::I64, beyond),
        None => {
            let mut answer = e.int(Type::I64, beyond);
            for candidate in (0..3).rev() {
                let matches = e.compare_imm(Cond::Eq, dimension, candidate.into());
                let own = query(e, asked(candidate));
                answer = e.select(matches, own, answer);
            }
            answer
        }
    }
}

fn enqueued_local_size(e: &mut Emitter, x: &[Value]) -> Value {
    by_dimension(e, x[0], Query::EnqueuedLocalSize, 1)
}

fn linear_id(e: &mut Emitter, ids: [Value; 3], size: fn(u8) -> Query) -> Value {
    let mut linear = ids[2];
    for dimension in [1, 0] {
        let size = query(e, size(dimension));
        let before = e.binary(BinOp::Mul, linear, size);
        linear = e.binary(BinOp::Add, before, ids[usize::from(dimension)]);
    }
    linear
}

fn global_linear_id(e: &mut Emitter) -> Value {
    let ids = [0, 1, 2].map(|dimension| {
        let (id, offset) = (query(e, Query::GlobalId(dimension)), query(e, Query::GlobalOffset(dimension)));
        e.binary(BinOp::Sub, id, offset)
    });
    linear_id(e, ids, Query::GlobalSize)
}

pub fn local_linear_id(e: &mut Emitter) -> Value {
    let ids = [0, 1, 2].map(|dimension| query(e, Query::LocalId(dimension)));
    linear_id(e, ids, Query::LocalSize)
}

/// The product of a size over all dimensions.
pub fn volume(e: &mut Emitter, size: fn(u8) -> Query) -> Value {
    let [x, y, z] = [0, 1, 2].map(|dimension| query(e, size(dimension)));
    let area = e.binary(BinOp::Mul, x, y);
    e.binary(BinOp::Mul, area, z)
}

pub fn sub_group_count(e: &mut Emitter, size: fn(u8) -> Query) -> Value {
    let items = volume(e, size);
    let (last, full) = (e.binary_imm(BinOp::Sub, items, 1), query(e, Query::MaxSubGroupSize));
    let (rounded_up, shift) = (e.binary(BinOp::Add, last, full), e.unary(UnOp::Ctz, full));
    let count = e.binary(BinOp::LShr, rounded_up, shift);
    e.resize(count, Scalar::I32, false)
}

fn sub_group_size(e: &mut Emitter) -> Value {
    let items = volume(e, Query::LocalSize);
    let items = e.resize(items, Scalar::I32, false);
    let (id, full) = (query_uint(e, Query::SubGroupId), query_uint(e, Query::MaxSubGroupSize));
    let before = e.binary(BinOp::Mul, id, full);
    let left = e.binary(BinOp::Sub, items, before);
    e.binary(BinOp::UMin, left, full)
}
