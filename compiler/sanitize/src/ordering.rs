//! Which accesses an exchange between work-items might order.
//!
//! Data passes safely if its writer then *releases*, by an atomic or `volatile` write to global memory, and its reader has
//! *acquired*, by using an atomic or `volatile` read. Only the order of the code is looked at, so whatever could be such
//! a hand-over counts as one. Cost: linear.

use super::{Survey, Touch, instructions};
use gantry_ir::cfg::Cfg;
use gantry_ir::{Block, EntitySet, Function, Op, Space, Value};

/// What a function does, with all that it calls.
#[derive(Clone, Copy, Default)]
pub struct Exchanges {
    pub acquires: bool,
    pub releases: bool,
}

pub struct Ordering {
    after_acquire: EntitySet<Value>,
    before_release: EntitySet<Value>,
    pub whole: Exchanges,
}

impl Ordering {
    /// The survey has the exchanges of the function's callees.
    pub fn new(function: &Function, survey: &Survey) -> Self {
        let mut used = EntitySet::new();
        instructions(function)
            .for_each(|inst| function.op(inst).for_each_operand(|operand| _ = used.insert(operand)));
        function
            .blocks
            .values()
            .for_each(|block| block.terminator.for_each_operand(|operand| _ = used.insert(operand)));
        let exchanges = |inst: Value| match (function.op(inst), Touch::of(function, inst)) {
            (&Op::Call(callee, _), _) => survey.exchanges[callee],
            (_, Some(touch))
                if touch.synchronises() && matches!(touch.space, Space::Global | Space::Generic) =>
            {
                Exchanges { acquires: used.contains(inst), releases: touch.stored.is_some() }
            }
            _ => Exchanges::default(),
        };
        let cfg = Cfg::new(function);
        let forwards = |block: Block| function.blocks[block].insts.clone();
        let backwards = |block: Block| forwards(block).into_iter().rev().collect();
        let after_acquire = spread(
            &cfg,
            |inst| exchanges(inst).acquires,
            forwards,
            |block| function.successors(block).collect(),
        );
        let mut before_release = spread(
            &cfg,
            |inst| exchanges(inst).releases,
            backwards,
            |block| cfg.predecessors[block].to_vec(),
        );

        let mut whole = Exchanges::default();
        for (inst, own) in instructions(function).map(|inst| (inst, exchanges(inst))) {
            before_release.extend(own.releases.then_some(inst));
            (whole.acquires, whole.releases) =
                (whole.acquires || own.acquires, whole.releases || own.releases);
        }
        Self { after_acquire, before_release, whole }
    }

    /// Whether something may have been acquired before an instruction, and be released by it or after it.
    pub fn around(&self, inst: Value) -> Exchanges {
        Exchanges {
            acquires: self.after_acquire.contains(inst),
            releases: self.before_release.contains(inst),
        }
    }
}

/// The instructions that lie beyond a source, in the direction of `insts` and `next`.
fn spread(
    cfg: &Cfg,
    is_source: impl Fn(Value) -> bool,
    insts: impl Fn(Block) -> Vec<Value>,
    next: impl Fn(Block) -> Vec<Block>,
) -> EntitySet<Value> {
    let (mut beyond, mut pending, mut entered) = (EntitySet::new(), Vec::new(), EntitySet::new());
    for &block in &cfg.order {
        let insts = insts(block);
        if let Some(source) = insts.iter().position(|&inst| is_source(inst)) {
            beyond.extend(insts[source + 1..].iter().copied());
            pending.extend(next(block));
        }
    }
    while let Some(block) = pending.pop() {
        if entered.insert(block) {
            beyond.extend(insts(block));
            pending.extend(next(block));
        }
    }
    beyond
}
