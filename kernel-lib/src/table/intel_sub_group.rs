//! `cl_intel_subgroups` and its kin: shuffles over two sub-groups' worth of values, and block reads and writes.

use super::prelude::*;
use super::sub_group::{combine, lane, shuffle, shuffle_relative, shuffling};
use super::work_item::{query, query_uint};
use gantry_ir::Query;

const NARROW: &[Number] = &[Char, UChar, Short, UShort];
const BLOCK_WIDTHS: &[u8] = &[1, 2, 4, 8, 16];

const fn reading(names: &'static str, element: &'static [Number]) -> Row {
    let signatures = "Tn (const any T*); Tn (ro_image2d_t, int2); Tn (rw_image2d_t, int2)";
    row(names, signatures, element, Emit(read)).widths(BLOCK_WIDTHS)
}

const fn writing(names: &'static str, element: &'static [Number]) -> Row {
    let signatures = "void (writable T*, Tn); void (wo_image2d_t, int2, Tn); void (rw_image2d_t, int2, Tn)";
    row(names, signatures, element, Emit(write)).widths(BLOCK_WIDTHS)
}

pub const ROWS: &[Row] = &[
    shuffling("intel_sub_group_{broadcast,shuffle}", "Tn (Tn, uint)", Map(|e, x| shuffle(e, x[0], x[1]))),
    shuffling("intel_sub_group_shuffle_xor", "Tn (Tn, uint)", Map(|e, x| shuffle_relative(e, x, BinOp::Xor))),
    shuffling(
        "intel_sub_group_shuffle_down",
        "Tn (Tn, Tn, uint)",
        Map(|e, x| slide(e, x[0], x[1], x[2], BinOp::Add)),
    ),
    shuffling(
        "intel_sub_group_shuffle_up",
        "Tn (Tn, Tn, uint)",
        Map(|e, x| slide(e, x[1], x[0], x[2], BinOp::Sub)),
    ),
    row(
        "intel_sub_group_{reduce,scan_inclusive,scan_exclusive}_{add,min,max}",
        "T (T)",
        NARROW,
        Map(combine),
    ),
    reading("intel_sub_group_block_read_uc<n>", &[UChar]),
    reading("intel_sub_group_block_read_us<n>", &[UShort]),
    reading("intel_sub_group_block_read{,_ui}<n>", &[UInt]),
    reading("intel_sub_group_block_read_ul<n>", &[ULong]),
    writing("intel_sub_group_block_write_uc<n>", &[UChar]),
    writing("intel_sub_group_block_write_us<n>", &[UShort]),
    writing("intel_sub_group_block_write{,_ui}<n>", &[UInt]),
    writing("intel_sub_group_block_write_ul<n>", &[ULong]),
];

/// A source beyond either end of the sub-group wraps round, and gives `beyond` in place of `current`.
fn slide(e: &mut Emitter, current: Value, beyond: Value, distance: Value, direction: BinOp) -> Value {
    let (own, size) = (lane(e), query_uint(e, Query::MaxSubGroupSize));
    let source = e.binary(direction, own, distance);
    let is_inside = e.compare(Cond::ULt, source, size);
    let (inside, outside) = (shuffle(e, current, source), shuffle(e, beyond, source));
    e.select(is_inside, inside, outside)
}

fn is_image(e: &Emitter) -> bool {
    e.signature.params[0].pointer.is_none()
}

/// Where a work-item's share of a block in memory has a component: a sub-group's width after the one before.
fn in_memory(e: &mut Emitter, block: Value, component: u8) -> (Value, Access) {
    let (own, size) = (query(e, Query::SubGroupLocalId), query(e, Query::MaxSubGroupSize));
    let (bytes, before) = (e.element.bytes(), e.binary_imm(BinOp::Mul, size, component.into()));
    let first = e.element_address(block, own, bytes);
    (e.element_address(first, before, bytes), Access::plain(e.space(0), bytes))
}

/// The image, and the byte and the row at which a work-item's share of a block has a component.
fn in_image(e: &mut Emitter, x: &[&[Value]], component: u8) -> Vec<Value> {
    let (own, bytes) = (lane(e), e.element.bytes());
    let offset = e.binary_imm(BinOp::Mul, own, bytes.into());
    vec![x[0][0], e.binary(BinOp::Add, x[1][0], offset), e.binary_imm(BinOp::Add, x[1][1], component.into())]
}

fn read(e: &mut Emitter, x: &[&[Value]]) -> Vec<Value> {
    let (ty, width) = (e.element.scalar().into(), e.width);
    let read_component = |component| {
        if is_image(e) {
            let (name, place) = (format!("__read_block_{}", e.element.name()), in_image(e, x, component));
            return e.library(&name, &place, &[ty])[0];
        }
        let (address, access) = in_memory(e, x[0][0], component);
        e.load(ty, address, access)
    };
    (0..width).map(read_component).collect()
}

fn write(e: &mut Emitter, x: &[&[Value]]) -> Vec<Value> {
    for (&value, component) in x[x.len() - 1].iter().zip(0..) {
        if is_image(e) {
            let (name, place) = (format!("__write_block_{}", e.element.name()), in_image(e, x, component));
            e.library(&name, &[place, vec![value]].concat(), &[]);
        } else {
            let (address, access) = in_memory(e, x[0][0], component);
            e.store(address, value, access);
        }
    }
    Vec::new()
}
