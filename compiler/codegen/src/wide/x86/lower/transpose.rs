//! `Zip` and `Unzip`.
//!
//! The quick shuffles of AVX2 keep to each half of a register. A tree of them still needs to cross only once: before
//! the unzips, where a load can do it, or after the zips.

use super::super::isa::table;
use super::super::machine::{Inst, Memory};
use super::Lowerer;
use super::gather::Indexed;
use crate::wide::target::Shape;
use gantry_ir::{AccessKind, Op, Value};
use regalloc2::VReg;
use std::cmp::Ordering;

/// Immediates of `vshufps`, which takes two lanes from each source.
const EVEN_DWORDS: u8 = 0x88;
const ODD_DWORDS: u8 = 0xdd;
/// The immediate of `vpermq` that exchanges the two middle lanes.
const MIDDLE_SWAPPED: u8 = 0xd8;
/// How many levels of a tree are lowered as one. That serves elements of 16 words.
const MOST_LEVELS: u32 = 4;

/// The 16 bytes of a vector that have this number.
pub(super) type Half = (Value, usize);

impl Lowerer<'_> {
    fn has_halves(&self, shape: Shape) -> bool {
        shape.size == 32 && !self.target.has_masks()
    }

    pub(super) fn unzip(&mut self, value: Value, [a, b]: [Value; 2], odd: bool, part: usize) -> VReg {
        let shape = self.shape_of(a);
        if self.has_halves(shape) {
            return self.unzipped_halves([(value, 2 * part), (value, 2 * part + 1)], MOST_LEVELS);
        }
        let [low, high] = [2 * part, 2 * part + 1]
            .map(|index| self.register([a, b][index / shape.parts], index % shape.parts));
        self.alternate_lanes(shape, low, high, odd)
    }

    /// Every other lane of `low` followed by `high`.
    pub(super) fn alternate_lanes(&mut self, shape: Shape, low: VReg, high: VReg, odd: bool) -> VReg {
        if self.target.has_masks() && shape.size > 16 {
            return self.permute_two(shape, low, high, |lane| 2 * lane + usize::from(odd));
        }
        let within_halves = self.alternate_within_halves(shape, low, high, odd);
        if shape.size == 16 {
            return within_halves;
        }
        self.define(Inst::new(table::VPERMQ_CONSTANT, 32).rm(within_halves).byte(MIDDLE_SWAPPED))
    }

    fn alternate_within_halves(&mut self, shape: Shape, low: VReg, high: VReg, odd: bool) -> VReg {
        let inst = match shape.element {
            4 => Inst::new(table::VSHUFPS, shape.size).byte(if odd { ODD_DWORDS } else { EVEN_DWORDS }),
            _ => Inst::new(if odd { table::VUNPACK_HIGH } else { table::VUNPACK_LOW }.of(8), shape.size),
        };
        self.define(inst.vvvv(low).rm(high))
    }

    /// The two halves from which an `Unzip` takes the lanes of one of its own, and whether it takes the odd ones.
    fn unzip_sources(&self, (value, number): Half) -> Option<([Half; 2], bool)> {
        let Op::Unzip { odd, a, b } = *self.op(value) else { return None };
        let count = 2 * self.shape_of(a).parts;
        self.is_near(value)
            .then(|| ([2 * number, 2 * number + 1].map(|at| ([a, b][at / count], at % count)), odd))
    }

    /// A register with two halves of vectors of one type.
    fn unzipped_halves(&mut self, halves: [Half; 2], levels: u32) -> VReg {
        if let Some(&known) = self.joined_halves.get(&halves) {
            return known;
        }
        let register = match halves.map(|half| self.unzip_sources(half)) {
            [Some((low, odd)), Some((high, also_odd))] if odd == also_odd && levels > 0 => {
                let [first, second] = [0, 1].map(|at| self.unzipped_halves([low[at], high[at]], levels - 1));
                self.alternate_within_halves(self.shape_of(halves[0].0), first, second, odd)
            }
            _ if let [Some(low), Some(high)] = halves.map(|half| self.half_in_memory(half)) => {
                let low = self.unary(table::VMOVU.of(4), 16, low);
                self.define(Inst::new(table::VINSERT[0], 32).vvvv(low).rm(high).byte(1))
            }
            _ => {
                let places = halves.map(|(value, number)| (self.register(value, number / 2), number % 2));
                self.join_halves(places)
            }
        };
        self.joined_halves.insert(halves, register);
        register
    }

    /// Where a half can be read again, if it was loaded only to be unzipped.
    fn half_in_memory(&mut self, (value, number): Half) -> Option<Memory> {
        let may_repeat = self.load_epochs[value] == self.epoch && self.usage.values[value].uses <= 2;
        match *self.op(value) {
            Op::Load { address, mask: None, access } if may_repeat && access.kind == AccessKind::Plain => {
                Some(self.address(address).offset(16 * number))
            }
            Op::GatherRows { base, index, scale, run, part, access }
                if may_repeat && access.kind == AccessKind::Plain =>
            {
                let ty = self.ty(value);
                let (rows, per_half) =
                    (Indexed { base, index, scale, mask: None, ty }, 16 / ty.scalar.bytes() as usize);
                // A longer row at an unknown place would have its index read once more for each half.
                let is_cheap = match usize::from(run).cmp(&per_half) {
                    Ordering::Less => false,
                    Ordering::Equal => true,
                    Ordering::Greater => self.known_place(rows, 0).is_some(),
                };
                let first = usize::from(part) * usize::from(ty.lanes) + number * per_half;
                is_cheap.then(|| self.in_rows(rows, run.into(), first))
            }
            _ => None,
        }
    }

    /// Each place is a register, and 0 for its low half or 1 for its high one.
    pub(super) fn join_halves(&mut self, places: [(VReg, usize); 2]) -> VReg {
        let [(first, from_first), (second, from_second)] = places;
        let (opcode, choice) = match (from_first, from_second) {
            (0, 1) if first == second => return first,
            (0, 0) => (table::VINSERT[0], 1),
            _ => (table::VPERM2, (from_first | (2 + from_second) << 4) as u8),
        };
        self.define(Inst::new(opcode, 32).vvvv(first).rm(second).byte(choice))
    }

    pub(super) fn zip(&mut self, [a, b]: [Value; 2], high: bool, part: usize) -> VReg {
        let shape = self.shape_of(a);
        // Of the register within the whole interleaving.
        let index = part + usize::from(high) * shape.parts;
        if self.has_halves(shape) {
            let places = [0, 1].map(|side| self.zipped_half([a, b], 2 * index + side, MOST_LEVELS));
            return self.join_halves(places);
        }
        let ([a, b], side) = ([a, b].map(|value| self.register(value, index / 2)), index % 2);
        if shape.size == 16 {
            return self.interleave_within_halves(shape, [a, b], side);
        }
        self.permute_two(shape, a, b, |lane| (side * shape.lanes() + lane) / 2 + lane % 2 * shape.lanes())
    }

    fn interleave_within_halves(&mut self, shape: Shape, [a, b]: [VReg; 2], side: usize) -> VReg {
        let opcodes = [table::VUNPACK_LOW, table::VUNPACK_HIGH][side];
        self.define_shared(Inst::new(opcodes.of(shape.element), shape.size).vvvv(a).rm(b))
    }

    /// The place of a half of the whole interleaving of two vectors.
    fn zipped_half(&mut self, sources: [Value; 2], number: usize, levels: u32) -> (VReg, usize) {
        let (shape, source_half) = (self.shape_of(sources[0]), number / 2);
        let places = match sources.map(|source| (self.op(source), self.is_near(source))) {
            [(&Op::Zip { high, a, b }, true), (&Op::Zip { high: also_high, a: c, b: d }, true)]
                if high == also_high && levels > 1 =>
            {
                let number = source_half + usize::from(high) * 2 * shape.parts;
                Some([[a, b], [c, d]].map(|inner| self.zipped_half(inner, number, levels - 1)))
            }
            _ => None,
        };
        let (registers, side) = match places {
            Some([(a, side), (b, same_side)]) if side == same_side => ([a, b], side),
            _ => (sources.map(|source| self.register(source, source_half / 2)), source_half % 2),
        };
        (self.interleave_within_halves(shape, registers, number % 2), side)
    }
}
