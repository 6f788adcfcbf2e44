//! The order in which the parts of vectors are lowered.
//!
//! Usually all parts of an instruction are adjacent, which gives the CPU independent work. Where that would need more
//! registers than there are, a run of lane-wise instructions is lowered in several passes, each for some of the parts.
//! The CPU cannot overlap long passes, so in a long run with a small state the parts take turns at short stretches.

use super::Lowerer;
use crate::wide::usage::Pressure;
use gantry_ir::{Op, Value};

const MASK_REGISTERS: u32 = 7;
const SHORT_RUN: usize = 40;
const LONGEST_TURN: usize = 18;
/// In percent of the registers.
const TOLERATED_PRESSURE: u32 = 250;
const TURN_TAKING_PRESSURE: u32 = 400;

impl Lowerer<'_> {
    pub(super) fn lower_instructions(&mut self, insts: &[Value]) {
        let function = self.function;
        for run in insts.chunk_by(|&a, &b| is_lane_wise(function.op(a)) && is_lane_wise(function.op(b))) {
            run.iter().for_each(|&inst| self.reserve(inst));
            let parts = self.fewest_parts(run);
            let passes = self.passes_for(run, parts);
            if passes > 1 && self.takes_turns(run) {
                self.lower_in_turns(run, parts);
            } else {
                self.lower_in_passes(run, passes);
            }
        }
    }

    /// Each pass makes at least one part of every vector.
    fn fewest_parts(&self, run: &[Value]) -> usize {
        let vectors = run.iter().map(|&inst| self.ty(inst)).filter(|ty| ty.is_vector());
        vectors.map(|ty| self.shape(ty).parts).min().unwrap_or(1)
    }

    fn lower_in_passes(&mut self, run: &[Value], passes: usize) {
        self.passes = passes;
        for pass in 0..passes {
            if passes > 1 {
                self.start_pass();
            }
            run.iter().for_each(|&inst| self.lower_instruction(inst, pass));
        }
        self.passes = 1;
    }

    fn live_vectors(&self, inst: Value) -> u32 {
        self.usage.values[inst].pressure.vectors
    }

    fn takes_turns(&self, run: &[Value]) -> bool {
        let room = self.target.vector_registers() * TURN_TAKING_PRESSURE / 100;
        run.len() > 2 * SHORT_RUN && run.iter().all(|&inst| self.live_vectors(inst) <= room)
    }

    /// Each stretch ends where few values are live, as between the rounds of a hash.
    fn lower_in_turns(&mut self, mut run: &[Value], parts: usize) {
        while !run.is_empty() {
            let ends = (LONGEST_TURN / 2..=LONGEST_TURN).rev().filter(|_| run.len() > LONGEST_TURN);
            let (stretch, rest) =
                run.split_at(ends.min_by_key(|&end| self.live_vectors(run[end - 1])).unwrap_or(run.len()));
            self.lower_in_passes(stretch, parts);
            run = rest;
        }
    }

    pub(super) fn start_pass(&mut self) {
        // Clearing a table costs its capacity, so a large one is dropped instead.
        if self.shared.capacity() + self.reshaped.capacity() + self.joined_halves.capacity() > 256 {
            (self.shared, self.reshaped, self.joined_halves) = Default::default();
        }
        self.shared.clear();
        self.reshaped.clear();
        self.joined_halves.clear();
        self.transient.clear();
    }

    /// The fewest passes with which a run should fit the registers.
    fn passes_for(&self, run: &[Value], parts: usize) -> usize {
        if run.len() < 2 || parts == 1 {
            return 1;
        }
        let pressure = |&inst: &Value| self.usage.values[inst].pressure;
        let peak = run.iter().map(pressure).fold(Pressure::default(), Pressure::max);
        let ends = pressure(&run[0]).max(pressure(&run[run.len() - 1]));
        // Passes do nothing for invariants, which can be read from the stack at little cost.
        let invariants =
            if run.len() > SHORT_RUN { 0 } else { self.usage.invariants[self.node.nest as usize].vectors };
        let invariants = invariants.min(self.target.vector_registers() / 2);
        // The CPU overlaps short passes. Long ones wait on their own chains, which costs more than some spills.
        let percent = if run.len() > SHORT_RUN { TOLERATED_PRESSURE } else { 100 };
        let [vector_room, mask_room] =
            [self.target.vector_registers() - 1, MASK_REGISTERS].map(|count| count * percent / 100);
        // The parts that a pass leaves alone hold what they hold at the ends of the run.
        let need = |passes: u32, idle: Pressure| Pressure {
            vectors: (idle.vectors * (passes - 1) + peak.vectors).div_ceil(passes) + invariants,
            masks: (idle.masks * (passes - 1) + peak.masks).div_ceil(passes),
        };
        let fewest = |idle| {
            let fits = |need: Pressure| need.vectors <= vector_room && need.masks <= mask_room;
            (0..=parts.ilog2()).map(|power| 1 << power).find(|&passes| fits(need(passes as u32, idle)))
        };
        // Failing that, the idle parts wait on the stack.
        fewest(ends).or_else(|| fewest(Pressure::default())).unwrap_or(parts)
    }
}

/// Whether each part of the result needs only the same lanes of the operands, in whatever order.
fn is_lane_wise(op: &Op) -> bool {
    use Op::*;
    !op.has_effect()
        && !matches!(
            op,
            ExtractLane(..)
                | Any(_)
                | All(_)
                | MaskBits(_)
                | Permute(..)
                | Shuffle(..)
                | Zip { .. }
                | Unzip { .. }
                | GatherRows { .. }
        )
}
