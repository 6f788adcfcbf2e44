//! The order in which [`rewrite`](crate::rewrite) visits a function's blocks.

use gantry_analysis::loop_info::LoopInfo;
use gantry_ir::cfg::{Cfg, Dominators};
use gantry_ir::loops::Loop;
use gantry_ir::{BinOp, Block, Cond, EntitySet, Function, Op, SecondaryMap, Terminator, Value};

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

/// A parameter of a header that only grows, in steps that a test keeps from wrapping.
#[derive(Clone, Copy)]
pub struct Counter {
    pub param: Value,
    /// The most that a back edge gives it, if it starts out non-negative.
    pub most: i64,
}

impl Counter {
    /// `latch` is the source of the header's only back edge.
    fn find(
        function: &Function,
        cfg: &Cfg,
        dominators: &Dominators,
        [header, latch]: [Block; 2],
    ) -> Option<Self> {
        let data = &function.blocks[header];
        let (Terminator::Branch(test, [inside, _]), Terminator::Jump(back)) =
            (&data.terminator, &function.blocks[latch].terminator)
        else {
            return None;
        };
        let Op::Compare(cond @ (Cond::SLt | Cond::ULt), param, end) = *function.op(*test) else {
            return None;
        };
        let next = back.arguments[data.params.iter().position(|&other| other == param)?];
        let Op::Binary(BinOp::Add, stepped, step) = *function.op(next) else { return None };
        let has_passed =
            cfg.predecessors[inside.target].len() == 1 && dominators.dominates(inside.target, latch);
        let scalar = function.ty(param).scalar;
        let positive = |value| Some(scalar.signed(function.as_const(value)?)).filter(|&number| number > 0);
        let greatest = (scalar.truncate(u64::MAX) >> 1) as i64;
        let end = positive(end).or((cond == Cond::SLt).then_some(greatest))?;
        let most = end.checked_add(positive(step)? - 1).filter(|&most| most <= greatest)?;
        (stepped == param && has_passed && !function.ty(param).is_vector()).then_some(Self { param, most })
    }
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
                    *counter = Counter::find(function, &cfg, dominators, [block, source]);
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
