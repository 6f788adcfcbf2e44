//! Copies between global and local memory.
//!
//! The work-items share out a copy and do it at once, so waiting for it is a barrier.

use super::prelude::*;
use super::synchronisation::effect;
use super::work_item::{local_linear_id, volume};
use gantry_ir::Query;

pub const ROWS: &[Row] = &[
    row(
        "async_work_group_copy",
        "event_t (local Tn*, const global Tn*, size_t, event_t); \
         event_t (global Tn*, const local Tn*, size_t, event_t)",
        NUMBERS,
        Emit(copy),
    ),
    row(
        "async_work_group_strided_copy",
        "event_t (local Tn*, const global Tn*, size_t, size_t, event_t); \
         event_t (global Tn*, const local Tn*, size_t, size_t, event_t)",
        NUMBERS,
        Emit(strided_copy),
    ),
    row(
        "async_work_group_copy_2D2D",
        "event_t (local void*, size_t, const global void*, size_t, size_t, size_t, size_t, size_t, size_t, \
                  event_t); \
         event_t (global void*, size_t, const local void*, size_t, size_t, size_t, size_t, size_t, size_t, \
                  event_t)",
        FIXED,
        Emit(copy_2d),
    ),
    row(
        "async_work_group_copy_3D3D",
        "event_t (local void*, size_t, const global void*, size_t, size_t, size_t, size_t, size_t, size_t, \
                  size_t, size_t, size_t, event_t); \
         event_t (global void*, size_t, const local void*, size_t, size_t, size_t, size_t, size_t, size_t, \
                  size_t, size_t, size_t, event_t)",
        FIXED,
        Emit(copy_3d),
    ),
    row("wait_group_events", "void (int, writable event_t*)", FIXED, Emit(|e, _| effect(e, Op::Barrier))),
    row("async_work_group_copy_fence", "void (uint)", FIXED, Emit(|e, _| effect(e, Op::Barrier))),
    // A hint, and the CPU's own prefetcher already follows such a run.
    row("prefetch", "void (const global Tn*, size_t)", NUMBERS, Emit(|_, _| Vec::new())),
];

/// The destination and the source of a copy.
#[derive(Clone, Copy)]
struct Ends {
    addresses: [Value; 2],
    spaces: [Space; 2],
}

impl Ends {
    fn new(e: &Emitter, x: &[&[Value]], source: usize) -> Self {
        Self { addresses: [x[0][0], x[source][0]], spaces: [e.space(0), e.space(source)] }
    }

    /// Moves each end on by `count` times its own stride, which is in bytes.
    fn advance(self, e: &mut Emitter, count: Value, strides: [Value; 2]) -> Self {
        let addresses = [0, 1].map(|end| {
            let bytes = e.binary(BinOp::Mul, count, strides[end]);
            e.binary(BinOp::PtrAdd, self.addresses[end], bytes)
        });
        Self { addresses, ..self }
    }

    /// Copies `count` values of one type.
    fn copy(self, e: &mut Emitter, ty: Type, count: u32) {
        for offset in (0..count).map(|index| i64::from(index * ty.bytes())) {
            let [to, from] = self.addresses.map(|address| e.offset(address, offset));
            let value = e.load(ty, from, Access::plain(self.spaces[1], ty.bytes()));
            e.store(to, value, Access::plain(self.spaces[0], ty.bytes()));
        }
    }

    /// Shares out a copy of `count` neighbouring values.
    fn copy_run(self, e: &mut Emitter, ty: Type, count: Value) {
        let stride = e.int(Type::I64, ty.bytes().into());
        share_out(e, count, |e, index| self.advance(e, index, [stride; 2]).copy(e, ty, 1));
    }
}

/// Runs `body` on one work-item for each index below `count`. All work-items take each turn of the loop.
fn share_out(e: &mut Emitter, count: Value, body: impl FnOnce(&mut Emitter, Value)) {
    let (own, items) = (local_linear_id(e), volume(e, Query::LocalSize));
    e.count_up(count, items, |e, first| {
        let index = e.binary(BinOp::Add, first, own);
        let is_inside = e.compare(Cond::ULt, index, count);
        e.when(is_inside, |e| body(e, index));
    });
}

/// The type of a component, and how many an element has in memory.
fn components(e: &Emitter) -> (Type, u32) {
    (number_of(e.signature.params[0]).scalar().into(), u32::from(e.width).next_power_of_two())
}

/// A copy gives back the event that it was given, and otherwise one that is not zero.
fn event(e: &mut Emitter, x: &[&[Value]]) -> Vec<Value> {
    vec![e.binary_imm(BinOp::UMax, x[x.len() - 1][0], 1)]
}

fn copy(e: &mut Emitter, x: &[&[Value]]) -> Vec<Value> {
    let (ty, width) = components(e);
    let count = e.binary_imm(BinOp::Mul, x[2][0], width.into());
    Ends::new(e, x, 1).copy_run(e, ty, count);
    event(e, x)
}

fn strided_copy(e: &mut Emitter, x: &[&[Value]]) -> Vec<Value> {
    let (ends, (ty, width)) = (Ends::new(e, x, 1), components(e));
    let bytes = e.int(Type::I64, (ty.bytes() * width).into());
    let strides = ends
        .spaces
        .map(|space| if space == Space::Global { e.binary(BinOp::Mul, x[3][0], bytes) } else { bytes });
    share_out(e, x[2][0], |e, index| ends.advance(e, index, strides).copy(e, ty, width));
    event(e, x)
}

/// Copies a block whose outer dimensions each have a count, and the two ends' strides in elements.
fn copy_block(e: &mut Emitter, x: &[&[Value]], dimensions: &[(Value, [Value; 2])]) -> Vec<Value> {
    fn repeat(e: &mut Emitter, ends: Ends, sizes: [Value; 2], dimensions: &[(Value, [Value; 2])]) {
        let [element_bytes, line_bytes] = sizes;
        let Some((&(count, strides), inner)) = dimensions.split_first() else {
            return ends.copy_run(e, Type::I8, line_bytes);
        };
        let strides = strides.map(|stride| e.binary(BinOp::Mul, stride, element_bytes));
        let one = e.int(Type::I64, 1);
        e.count_up(count, one, |e, index| {
            let ends = ends.advance(e, index, strides);
            repeat(e, ends, sizes, inner);
        });
    }
    let element_bytes = x[4][0];
    let ends = Ends::new(e, x, 2).advance(e, element_bytes, [x[1][0], x[3][0]]);
    let line_bytes = e.binary(BinOp::Mul, x[5][0], element_bytes);
    repeat(e, ends, [element_bytes, line_bytes], dimensions);
    event(e, x)
}

fn copy_2d(e: &mut Emitter, x: &[&[Value]]) -> Vec<Value> {
    let [lines, source_line, destination_line] = [6, 7, 8].map(|index| x[index][0]);
    copy_block(e, x, &[(lines, [destination_line, source_line])])
}

fn copy_3d(e: &mut Emitter, x: &[&[Value]]) -> Vec<Value> {
    let [lines, planes, source_line, source_plane, destination_line, destination_plane] =
        [6, 7, 8, 9, 10, 11].map(|index| x[index][0]);
    copy_block(e, x, &[(planes, [destination_plane, source_plane]), (lines, [destination_line, source_line])])
}
