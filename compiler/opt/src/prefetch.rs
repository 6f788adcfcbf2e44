//! Fetches ahead for an inner loop that reads part of a short row, where an outer loop steps from row to row.
//!
//! Padded rows of uneven length, as in sparse matrices and neighbour lists, leave gaps that throw the CPU's own
//! prefetcher off. So before the inner loop starts, every line of a later row is asked for.
//!
//! Requires: tidied work-group IR that runs one work-item at a time. Cost: linear.

use gantry_analysis::loop_info::{LoopInfo, edges_between};
use gantry_analysis::shape::linear_stride;
use gantry_ir::loops::Loop;
use gantry_ir::{BinOp, Block, Builder, CastOp, Function, Op, SecondaryMap, Space, Type, Value};
use rustc_hash::FxHashMap;
use std::ops::RangeInclusive;

const LINE: i64 = 64;
/// Shorter rows leave no line out, and along longer ones the CPU's prefetcher catches up.
const ROW_BYTES: RangeInclusive<i64> = 2 * LINE..=4 * LINE;
const BYTES_AHEAD: i64 = 2048;
const MOST_STREAMS: usize = 4;
/// How many operations deep an address is followed.
const DEPTH: u32 = 8;

pub fn prefetch(function: &mut Function) {
    let info = LoopInfo::with_preheaders(function);
    let homes = function.defining_blocks();
    let survey = Survey { function, info: &info, homes: &homes };
    let mut streams = FxHashMap::<Loop, Vec<(Value, i64)>>::default();
    for &block in info.cfg.order.iter().filter(|&&block| !function.blocks[block].cold) {
        let Some(inner) = info.loops.innermost[block] else { continue };
        let found = function.blocks[block].insts.iter().filter_map(|&inst| survey.stream(inst, inner));
        streams.entry(inner).or_default().extend(found);
    }
    streams.retain(|_, streams| (1..=MOST_STREAMS).contains(&streams.len()));
    if streams.is_empty() {
        return;
    }
    let mut out = Builder::new(function.clone());
    for (inner, streams) in streams {
        out.block = info.preheader(inner);
        for (address, row) in streams {
            let start = first_value(&mut out, &info, &homes, address, inner);
            for offset in (0..row).step_by(LINE as usize) {
                let line = out.offset(start, BYTES_AHEAD + offset);
                out.push(Op::Prefetch { address: line, write: false }, Type::VOID);
            }
        }
    }
    *function = out.function;
}

type Homes = SecondaryMap<Value, Option<Block>>;

struct Survey<'a> {
    function: &'a Function,
    info: &'a LoopInfo,
    homes: &'a Homes,
}

impl Survey<'_> {
    /// The address and the row's size, if the instruction loads along a row.
    fn stream(&self, inst: Value, inner: Loop) -> Option<(Value, i64)> {
        let Op::Load { address, access, .. } = *self.function.op(inst) else { return None };
        let outer = self.info.loops.loops[inner].parent?;
        let is_along = self.step(address, inner, DEPTH)? == self.function.ty(inst).bytes().into();
        let row = self.step(address, outer, DEPTH).filter(|row| ROW_BYTES.contains(row))?;
        (is_along && matches!(access.space, Space::Global | Space::Constant)).then_some((address, row))
    }

    /// What one turn of a loop adds to a value, with any loops inside it at their first turn.
    fn step(&self, value: Value, id: Loop, depth: u32) -> Option<i64> {
        let Some(home) = self.homes[value].filter(|&home| self.info.loops.contains(id, home)) else {
            return Some(0);
        };
        let depth = depth.checked_sub(1)?;
        match *self.function.op(value) {
            Op::Param if home == self.info.header(id) => {
                let mut latches = self.info.latches(id);
                let latch = latches.next().filter(|_| latches.next().is_none())?;
                match *self.function.op(argument(self.function, latch, home, value)?) {
                    Op::Binary(BinOp::Add | BinOp::PtrAdd, previous, step) if previous == value => {
                        self.function.as_const(step).map(|bits| self.function.ty(step).scalar.signed(bits))
                    }
                    _ => None,
                }
            }
            Op::Param => {
                let preheader = self.info.preheader(self.info.loops.headed_by(home)?);
                self.step(argument(self.function, preheader, home, value)?, id, depth)
            }
            Op::Cast(CastOp::SExt | CastOp::ZExt, narrow) => self.step(narrow, id, depth),
            _ => linear_stride(self.function, value, |operand| self.step(operand, id, depth)),
        }
    }
}

/// What the edge from `source` gives a parameter of `block`.
fn argument(function: &Function, source: Block, block: Block, param: Value) -> Option<Value> {
    let index = function.blocks[block].params.iter().position(|&other| other == param)?;
    edges_between(function, source, block).next().map(|edge| edge.arguments[index])
}

/// Computes, in a loop's preheader, what a value that has a step is in the first turn.
fn first_value(out: &mut Builder, info: &LoopInfo, homes: &Homes, value: Value, id: Loop) -> Value {
    if !homes[value].is_some_and(|home| info.loops.contains(id, home)) {
        return value;
    }
    let mut op = out.function.op(value).clone();
    if op == Op::Param {
        let start = argument(&out.function, info.preheader(id), info.header(id), value);
        return start.unwrap_or_else(|| out.constant(out.ty(value), 0));
    }
    op.map_operands(|operand| first_value(out, info, homes, operand, id));
    out.push(op, out.ty(value))
}
