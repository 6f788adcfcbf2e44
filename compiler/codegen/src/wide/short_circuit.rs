//! Splits a branch on `a & b` or `a | b` in two, where either test alone is as predictable as both together.
//!
//! That holds if the side that one test can decide is cold, or leaves a loop. Each comparison then fuses with its jump,
//! and no truth value needs a register. Cost: linear.

use super::usage::count_uses;
use gantry_ir::cfg::{Cfg, Dominators};
use gantry_ir::loops::Loops;
use gantry_ir::{BinOp, Block, Edge, Function, Op, SecondaryMap, Terminator, Value};

/// Each split adds a block, which long-lived values must cross.
const MOST_SPLITS: usize = 3;

pub fn short_circuit(function: &mut Function) {
    let cfg = Cfg::new(function);
    let loops = Loops::new(&cfg, &Dominators::new(&cfg));
    let uses = count_uses(function);
    for &block in &cfg.order {
        let (Terminator::Branch(_, edges), false) =
            (&function.blocks[block].terminator, function.blocks[block].cold)
        else {
            continue;
        };
        let leaves = |target: Block| loops.innermost[block].is_some_and(|id| !loops.contains(id, target));
        let is_rare =
            [0, 1].map(|side| function.blocks[edges[side].target].cold || leaves(edges[side].target));
        let mut pending = vec![block];
        let mut splits = 0;
        while let Some(current) = pending.pop() {
            if splits < MOST_SPLITS
                && let Some(next) = split(function, &uses, [block, current], is_rare)
            {
                pending.extend([current, next]);
                splits += 1;
            }
        }
    }
}

/// Moves the second test of `current` to a new block. The logic that joined the tests must stand in `home`.
fn split(
    function: &mut Function,
    uses: &SecondaryMap<Value, u32>,
    [home, current]: [Block; 2],
    is_rare: [bool; 2],
) -> Option<Block> {
    let Terminator::Branch(condition, edges) = function.blocks[current].terminator.clone() else {
        return None;
    };
    let Op::Binary(op @ (BinOp::And | BinOp::Or), a, b) = *function.op(condition) else { return None };
    let decided = usize::from(op == BinOp::And);
    if uses[condition] != 1 || !is_rare[decided] || is_rare[1 - decided] {
        return None;
    }
    let position = function.blocks[home].insts.iter().rposition(|&inst| inst == condition)?;
    function.blocks[home].insts.remove(position);
    let (next, mut first) = (function.add_block(), edges.clone());
    first[1 - decided] = Edge::from(next);
    function.blocks[current].terminator = Terminator::Branch(a, first);
    function.blocks[next].terminator = Terminator::Branch(b, edges);
    Some(next)
}
