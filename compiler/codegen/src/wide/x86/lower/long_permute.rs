//! Permutes more than 16 lanes of 32 bits, for the largest sub-groups.
//!
//! Each register of the source is permuted by the low bits of the indices, and the high bits choose among the
//! results. Reductions and scans have indices that are known, so they read only one or two registers.

use super::super::isa::table;
use super::super::machine::Inst;
use super::Lowerer;
use gantry_ir::Value;
use regalloc2::VReg;
use std::ops::Range;

impl Lowerer<'_> {
    pub(super) fn permute_long(&mut self, values: Value, index: Value, part: usize) -> VReg {
        let shape = self.shape_of(values);
        let source_of = |lane| {
            let known = self.known_lane(index, lane);
            known.map_or(u32::MAX, |source| 1 << (source as u32 as usize / shape.lanes() % shape.parts))
        };
        let lanes = part * shape.lanes()..(part + 1) * shape.lanes();
        let needed = lanes.map(source_of).fold(0, |all, parts| all | parts);
        let indices = self.register(index, part);
        self.permute_among(values, indices, 0..shape.parts, needed)
    }

    /// Right for the lanes whose source is one of `parts`. `needed` has a bit for each part that may be a source,
    /// and one of these is.
    fn permute_among(&mut self, values: Value, indices: VReg, parts: Range<usize>, needed: u32) -> VReg {
        let (shape, half) = (self.shape_of(values), parts.len() / 2);
        if half == 0 {
            let source = self.register(values, parts.start);
            return self.binary(table::VPERMD.of(4), shape.size, indices, source);
        }
        let halves = [parts.start..parts.start + half, parts.start + half..parts.end];
        if let Some(idle) = halves.iter().position(|half| half.clone().all(|part| needed >> part & 1 == 0)) {
            return self.permute_among(values, indices, halves[1 - idle].clone(), needed);
        }
        if half == 1 && self.target.has_masks() {
            let [first, second] = halves.map(|half| self.register(values, half.start));
            return self
                .define(Inst::new(table::VPERMT2.of(4), shape.size).tied(first).vvvv(indices).rm(second));
        }
        let [low, high] = halves.map(|half| self.permute_among(values, indices, half, needed));
        let deciding_bit = (half * shape.lanes()).ilog2();
        let is_high = if self.target.has_masks() {
            let bit = self.constant_source(1 << deciding_bit, shape);
            self.binary(table::VPTESTM.of(4), shape.size, indices, bit)
        } else {
            self.shift_by(table::VPSLL, shape, indices, 31 - deciding_bit as u8)
        };
        self.blend(is_high, shape, high.into(), low)
    }
}
