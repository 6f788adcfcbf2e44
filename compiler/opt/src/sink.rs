//! Moves pure instructions, and scalar loads of constant memory, down into the cold block or the arm of a branch that alone needs them.
//!
//! Cost: linear, since the search up the dominator tree is bounded.

use gantry_analysis::loop_info::LoopInfo;
use gantry_ir::{AccessKind, Block, Function, Op, SecondaryMap, Space, Value};

const MAX_SEARCH: usize = 24;

pub fn sink(function: &mut Function, info: &LoopInfo) {
    // The latest block that dominates all uses of each value.
    let mut needed_in = SecondaryMap::<Value, Option<Block>>::with_capacity(function.values.len());
    let note = |needed_in: &mut SecondaryMap<Value, Option<Block>>,
                function: &Function,
                value: Value,
                block: Block| {
        if !function.op(value).is_floating() {
            needed_in[value] =
                Some(needed_in[value].map_or(block, |other| info.dominators.common(block, other)));
        }
    };
    // In reverse order.
    let mut arrivals = SecondaryMap::<Block, Vec<Value>>::new();
    for &block in info.cfg.order.iter().rev() {
        function.blocks[block]
            .terminator
            .for_each_operand(|operand| note(&mut needed_in, function, operand, block));
        let mut insts = std::mem::take(&mut function.blocks[block].insts);
        insts.reverse();
        insts.retain(|&inst| {
            let user = needed_in[inst].filter(|&user| user != block && may_sink(function, inst));
            let target = user.and_then(|user| destination(function, info, block, user));
            if let Some(target) = target {
                arrivals[target].push(inst);
            }
            function
                .op(inst)
                .for_each_operand(|operand| note(&mut needed_in, function, operand, target.unwrap_or(block)));
            target.is_none()
        });
        insts.reverse();
        function.blocks[block].insts = insts;
    }
    for (block, insts) in arrivals.iter().filter(|(_, insts)| !insts.is_empty()) {
        function.blocks[block].insts.splice(0..0, insts.iter().rev().copied());
    }
}

fn may_sink(function: &Function, inst: Value) -> bool {
    match *function.op(inst) {
        Op::Load { access, .. } => {
            (access.space, access.kind) == (Space::Constant, AccessKind::Plain)
                && !function.ty(inst).is_vector()
        }
        ref op => op.is_pure(),
    }
}

/// The best block strictly below `home` on the way to `user`.
fn destination(function: &Function, info: &LoopInfo, home: Block, user: Block) -> Option<Block> {
    let upward = std::iter::successors(Some(user), |&block| info.dominators.parent(block));
    let (mut first_cold, mut last_arm, mut top) = (None, None, user);
    for block in upward.take(MAX_SEARCH).take_while(|&block| block != home) {
        let is_arm = info.cfg.predecessors[block].len() == 1;
        top = block;
        last_arm = last_arm.or(Some(block)).filter(|_| is_arm);
        if function.blocks[block].cold && is_arm {
            first_cold = Some(block);
        }
    }
    let reaches_home = info.cfg.predecessors[top][..] == [home];
    first_cold.filter(|_| !function.blocks[home].cold).or(last_arm.filter(|_| reaches_home))
}
