//! Collective functions of a work-group.
//!
//! Each sub-group writes its total to local memory. Between two barriers, one work-item turns the totals
//! into results: what precedes each sub-group, and the grand total. Totals are written only before the first
//! barrier and results only between the two, so one collective may follow another with no third barrier.

use super::prelude::*;
use super::sub_group::Operation;
use super::synchronisation::effect;
use super::work_item::{local_linear_id, query, sub_group_count};
use gantry_ir::{MAX_SUB_GROUP_SIZE, Query};

/// The largest work-group that the collective functions have room for.
pub const MAX_GROUP_SIZE: u32 = 8192;

/// The library function that gives the address of the local memory.
pub const SCRATCH_FUNCTION: &str = "__group_scratch";
const CELL_BYTES: u32 = 8;
/// A sub-group's total, and what precedes it.
const ENTRY_BYTES: u32 = 2 * CELL_BYTES;

/// A cell that all work-items read, and then an entry for each sub-group.
pub fn scratch_bytes(sub_group_size: u8) -> u32 {
    CELL_BYTES + MAX_GROUP_SIZE / u32::from(sub_group_size) * ENTRY_BYTES
}

const WORDS: &[Number] = &[Int, UInt, Long, ULong];
const ARITHMETIC: &[Number] = &[Int, UInt, Long, ULong, Half, Float, Double];

pub const ROWS: &[Row] = &[
    row("work_group_{all,any}", "int (int)", FIXED, Map(combine)).since(200),
    row(
        "work_group_{reduce,scan_inclusive,scan_exclusive}_{add,mul,min,max}",
        "T (T)",
        ARITHMETIC,
        Map(combine),
    )
    .since(200),
    row("work_group_{reduce,scan_inclusive,scan_exclusive}_{and,or,xor}", "T (T)", WORDS, Map(combine))
        .since(200),
    row(
        "work_group_{reduce,scan_inclusive,scan_exclusive}_logical_{and,or,xor}",
        "int (int)",
        FIXED,
        Map(combine),
    )
    .since(200),
    row(
        "work_group_broadcast",
        "T (T, size_t); T (T, size_t, size_t); T (T, size_t, size_t, size_t)",
        ARITHMETIC,
        Map(broadcast),
    )
    .raw_half()
    .since(200),
];

const CELL: Access = Access::plain(Space::Local, CELL_BYTES);

struct Scratch {
    totals: Value,
    preceding: Value,
    shared: Value,
}

impl Scratch {
    fn new(e: &mut Emitter) -> Self {
        let shared = e.library(SCRATCH_FUNCTION, &[], &[Type::PTR])[0];
        let totals = e.offset(shared, CELL_BYTES.into());
        Self { totals, preceding: e.offset(totals, CELL_BYTES.into()), shared }
    }
}

fn between_barriers(e: &mut Emitter, is_chosen: Value, body: impl FnOnce(&mut Emitter)) {
    effect(e, Op::Barrier);
    e.when(is_chosen, body);
    effect(e, Op::Barrier);
}

fn broadcast(e: &mut Emitter, x: &[Value]) -> Value {
    let (ty, shared) = (e.ty(x[0]), Scratch::new(e).shared);
    let mut is_source = e.int(Type::BOOL, 1);
    for dimension in 0..3 {
        let wanted = x.get(1 + usize::from(dimension)).copied().unwrap_or_else(|| e.int(Type::I64, 0));
        let own = query(e, Query::LocalId(dimension));
        let matches = e.compare(Cond::Eq, own, wanted);
        is_source = e.binary(BinOp::And, is_source, matches);
    }
    between_barriers(e, is_source, |e| e.store(shared, x[0], CELL));
    e.load(ty, shared, CELL)
}

fn combine(e: &mut Emitter, x: &[Value]) -> Value {
    let (ty, scratch, operation) = (e.ty(x[0]), Scratch::new(e), Operation::named(e, x[0]));
    let total = operation.reduce(e, MAX_SUB_GROUP_SIZE);
    let (sub_group, lane) = (query(e, Query::SubGroupId), query(e, Query::SubGroupLocalId));
    let leads_sub_group = e.compare_imm(Cond::Eq, lane, 0);
    e.when(leads_sub_group, |e| {
        let cell = e.element_address(scratch.totals, sub_group, ENTRY_BYTES);
        e.store(cell, total, CELL);
    });

    let own = local_linear_id(e);
    let leads_group = e.compare_imm(Cond::Eq, own, 0);
    let is_scan = e.name.contains("scan");
    between_barriers(e, leads_group, |e| accumulate(e, &scratch, operation, is_scan));
    if !is_scan {
        return e.load(ty, scratch.shared, CELL);
    }
    let cell = e.element_address(scratch.preceding, sub_group, ENTRY_BYTES);
    let (preceding, within) = (e.load(ty, cell, CELL), operation.scan(e));
    e.binary(operation.op, preceding, within)
}

fn accumulate(e: &mut Emitter, scratch: &Scratch, operation: Operation, is_scan: bool) {
    let (ty, count) = (e.ty(operation.identity), sub_group_count(e, Query::LocalSize));
    let (count, one, running) = (e.resize(count, Scalar::I64, false), e.int(Type::I64, 1), e.variable(ty));
    e.assign(running, operation.identity);
    e.count_up(count, one, |e, sub_group| {
        let before = e.read(running);
        if is_scan {
            let cell = e.element_address(scratch.preceding, sub_group, ENTRY_BYTES);
            e.store(cell, before, CELL);
        }
        let cell = e.element_address(scratch.totals, sub_group, ENTRY_BYTES);
        let total = e.load(ty, cell, CELL);
        let after = e.binary(operation.op, before, total);
        e.assign(running, after);
    });
    let grand_total = e.read(running);
    e.store(scratch.shared, grand_total, CELL);
}
