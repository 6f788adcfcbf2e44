//! The order in which [`rewrite`](crate::rewrite) visits a function's blocks.

use crate::nest::Nest;
use gantry_ir::cfg::{Cfg, Dominators};
use gantry_ir::loops::Loop;
use gantry_ir::{Block, EntitySet, Function, SecondaryMap};

#[derive(Clone, Copy)]
pub enum Step {
    Copy(Block),
    /// Goes back to the header of a loop that is being unrolled, if the last iteration led there.
    Repeat(Block),
}

#[derive(Clone, Copy, Default)]
pub enum Role {
    /// Every edge to the block is copied before it.
    #[default]
    Plain,
    Header,
    /// One of several entries of a cycle.
    Tangled {
        dominator: Block,
    },
}

#[derive(Clone, Copy, Default)]
struct Entry {
    position: u32,
    role: Role,
    in_loop: bool,
}

pub struct Schedule {
    pub steps: Vec<Step>,
    pub reducible: bool,
    entries: SecondaryMap<Block, Entry>,
}

impl Schedule {
    pub fn new(function: &Function) -> Self {
        let cfg = Cfg::new(function);
        let mut schedule = Self::of_steps(cfg.order.iter().map(|&block| Step::Copy(block)).collect());
        let mut dominators = None;
        let mut loops_end = 0;
        for (&block, position) in cfg.order.iter().zip(0..) {
            for &source in cfg.predecessors[block].iter().filter(|&&source| cfg.position(source) >= position)
            {
                let dominators = dominators.get_or_insert_with(|| Dominators::new(&cfg));
                let role = &mut schedule.entries[block].role;
                if !dominators.dominates(block, source) {
                    *role = Role::Tangled { dominator: dominators.parent(block).unwrap_or(Block::ENTRY) };
                    schedule.reducible = false;
                } else if matches!(role, Role::Plain) {
                    *role = Role::Header;
                }
                loops_end = loops_end.max(cfg.position(source) + 1);
            }
            schedule.entries[block].in_loop = position < loops_end;
        }
        schedule
    }

    /// Keeps each loop's blocks together, so that the chosen ones can be copied again and again.
    pub fn unrolling(nest: &Nest, unrolled: &EntitySet<Block>) -> Self {
        let mut members = SecondaryMap::<Loop, Vec<Block>>::new();
        let mut pending = Vec::new();
        for &block in nest.cfg.order.iter().rev() {
            let around = match nest.loops.headed_by(block) {
                Some(id) => nest.loops.loops[id].parent,
                None => nest.loops.innermost[block],
            };
            match around {
                Some(id) => members[id].push(block),
                None => pending.push(Step::Copy(block)),
            }
        }
        let mut steps = Vec::with_capacity(nest.cfg.order.len());
        while let Some(step) = pending.pop() {
            steps.push(step);
            if let Step::Copy(block) = step
                && let Some(id) = nest.loops.headed_by(block)
            {
                pending.extend(unrolled.contains(block).then_some(Step::Repeat(block)));
                pending.extend(members[id].iter().copied().map(Step::Copy));
            }
        }
        let mut schedule = Self::of_steps(steps);
        for data in nest.loops.loops.values().filter(|data| !unrolled.contains(data.header)) {
            schedule.entries[data.header].role = Role::Header;
        }
        schedule
    }

    fn of_steps(steps: Vec<Step>) -> Self {
        let mut entries = SecondaryMap::<Block, Entry>::with_capacity(steps.len());
        for (step, position) in steps.iter().zip(0..) {
            if let Step::Copy(block) = *step {
                entries[block].position = position;
            }
        }
        Self { steps, reducible: true, entries }
    }

    pub fn position(&self, block: Block) -> usize {
        self.entries[block].position as usize
    }

    pub fn role(&self, block: Block) -> Role {
        self.entries[block].role
    }

    /// An estimate: whether the block stands between a header and one of its latches.
    pub fn is_in_loop(&self, block: Block) -> bool {
        self.entries[block].in_loop
    }
}
