//! Chooses the masked code that gets a second copy for when all lanes are on.
//!
//! Most masks come from a test of the bounds, and are full in all but the last bundle. Masked accesses are slow
//! all the same: some CPUs do not prefetch for them, and others have no such instructions.

use super::Widener;
use gantry_ir::{Op, Space};
use std::ops::Range;

/// The most instructions that are copied at once, and in one function.
const LONGEST_COPY: u32 = 300;
const BUDGET: u32 = 600;

#[derive(Clone, Copy, Default)]
struct Counts {
    instructions: u32,
    /// Accesses that are cheaper without a mask.
    gains: u32,
    barriers: u32,
}

#[derive(Default)]
pub(super) struct Copies {
    /// For each place in the schedule, the totals of the blocks before it.
    before: Vec<Counts>,
    budget: u32,
}

impl Copies {
    pub fn new(widener: &Widener) -> Self {
        let (function, flow) = (widener.source, widener.flow);
        let mut totals = Counts::default();
        let mut before = vec![totals];
        for &block in &flow.schedule.order {
            for &inst in &function.blocks[block].insts {
                totals.instructions += 1;
                match *function.op(inst) {
                    // A store to local memory is blended, which costs less than a test that data decide.
                    Op::Store { access, .. } if access.space == Space::Local => {}
                    Op::Load { address, access, .. } | Op::Store { address, access, .. }
                        if access.space != Space::Private =>
                    {
                        let stride = flow.shape_at(address, block).stride();
                        totals.gains += u32::from(stride.is_some_and(|bytes| (1..=128).contains(&bytes)));
                    }
                    Op::Barrier => totals.barriers += 1,
                    _ => {}
                }
            }
            before.push(totals);
        }
        Self { before, budget: if widener.shared.plan.thorough { BUDGET } else { 0 } }
    }

    /// Whether to copy a run of the schedule. If so, it counts against the budget.
    pub fn take(&mut self, run: Range<usize>) -> bool {
        let (Some(start), Some(end)) = (self.before.get(run.start), self.before.get(run.end)) else {
            return false;
        };
        let size = end.instructions - start.instructions;
        let worthwhile = end.gains > start.gains
            && end.barriers == start.barriers
            && size <= LONGEST_COPY.min(self.budget);
        self.budget -= if worthwhile { size } else { 0 };
        worthwhile
    }
}
