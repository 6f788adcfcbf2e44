//! The order in which [`rewrite`](crate::rewrite) visits a function's blocks.

use gantry_analysis::affine::Counter;
use gantry_analysis::loop_info::LoopInfo;
use gantry_ir::cfg::{Cfg, Dominators};
use gantry_ir::loops::Loop;
use gantry_ir::{Block, EntitySet, Function, SecondaryMap};

#[derive(Clone, Copy)]
pub enum CopyStep {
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
    counter: Option<Counter>,
    position: u32,
    role: Role,
    in_loop: bool,
}

pub struct CopyOrder {
    pub steps: Vec<CopyStep>,
    pub reducible: bool,
    entries: SecondaryMap<Block, Entry>,
}

impl CopyOrder {
    pub fn new(function: &Function) -> Self {
        let cfg = Cfg::new(function);
        let mut order = Self::of_steps(cfg.order.iter().map(|&block| CopyStep::Copy(block)).collect());
        let mut dominators = None;
        let mut loops_end = 0;
        for (&block, position) in cfg.order.iter().zip(0..) {
            for &source in cfg.predecessors[block].iter().filter(|&&source| cfg.position(source) >= position)
            {
                let dominators = dominators.get_or_insert_with(|| Dominators::new(&cfg));
                let Entry { role, counter, .. } = &mut order.entries[block];
                *counter = None;
                if !dominators.dominates(block, source) {
                    *role = Role::Tangled { dominator: dominators.parent(block).unwrap_or(Block::ENTRY) };
                    order.reducible = false;
                } else if matches!(role, Role::Plain) {
                    *role = Role::Header;
                    *counter = Counter::find(function, &cfg, dominators, [block, source])
                        .or_else(|| Counter::tested_last(function, [block, source]));
                }
                loops_end = loops_end.max(cfg.position(source) + 1);
            }
            order.entries[block].in_loop = position < loops_end;
        }
        order
    }

    /// Keeps each loop's blocks together, so that the chosen ones can be copied again and again.
    pub fn unrolling(info: &LoopInfo, unrolled: &EntitySet<Block>) -> Self {
        let mut members = SecondaryMap::<Loop, Vec<Block>>::new();
        let mut pending = Vec::new();
        for &block in info.cfg.order.iter().rev() {
            let around = match info.loops.headed_by(block) {
                Some(id) => info.loops.loops[id].parent,
                None => info.loops.innermost[block],
            };
            match around {
                Some(id) => members[id].push(block),
                None => pending.push(CopyStep::Copy(block)),
            }
        }
        let mut steps = Vec::with_capacity(info.cfg.order.len());
        while let Some(step) = pending.pop() {
            steps.push(step);
            if let CopyStep::Copy(block) = step
                && let Some(id) = info.loops.headed_by(block)
            {
                pending.extend(unrolled.contains(block).then_some(CopyStep::Repeat(block)));
                pending.extend(members[id].iter().copied().map(CopyStep::Copy));
            }
        }
        let mut order = Self::of_steps(steps);
        for data in info.loops.loops.values().filter(|data| !unrolled.contains(data.header)) {
            order.entries[data.header].role = Role::Header;
        }
        order
    }

    fn of_steps(steps: Vec<CopyStep>) -> Self {
        let mut entries = SecondaryMap::<Block, Entry>::with_capacity(steps.len());
        for (step, position) in steps.iter().zip(0..) {
            if let CopyStep::Copy(block) = *step {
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

    pub fn counter(&self, header: Block) -> Option<Counter> {
        self.entries[header].counter
    }

    /// An estimate: whether the block stands between a header and one of its latches.
    pub fn is_in_loop(&self, block: Block) -> bool {
        self.entries[block].in_loop
    }
}
