//! Splits a branch on `a & b` or `a | b` in two, which undoes what if-conversion did for the vectoriser's sake.
//!
//! Each comparison then fuses with its jump, and no truth value needs a register. Cost: linear.

use gantry_analysis::loop_info::LoopInfo;
use gantry_ir::{BinOp, Block, BlockData, Edge, Function, Op, SecondaryMap, Terminator, Value};

/// Each split adds a block, which long-lived values must cross.
const MOST_SPLITS: usize = 3;
/// How many operations back from a test its data are looked for.
const DEEPEST_TEST: u32 = 4;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Splitting {
    /// Where either test alone is as predictable as both together: the side that one test can decide is cold, or
    /// leaves a loop.
    RareSides,
    All,
}

/// Says whether anything changed.
pub fn short_circuit(function: &mut Function, info: &LoopInfo, splitting: Splitting) -> bool {
    let (uses, blocks_before) = (function.use_counts(), function.blocks.len());
    for &block in &info.cfg.order {
        let (Terminator::Branch(_, edges), false) =
            (&function.blocks[block].terminator, function.blocks[block].cold)
        else {
            continue;
        };
        let loops = &info.loops;
        let leaves = |target: Block| loops.innermost[block].is_some_and(|id| !loops.contains(id, target));
        let is_rare = edges.each_ref().map(|edge| function.blocks[edge.target].cold || leaves(edge.target));
        let may_decide =
            [0, 1].map(|side| splitting == Splitting::All || is_rare[side] && !is_rare[1 - side]);
        let mut pending = vec![block];
        let mut splits = 0;
        while let Some(current) = pending.pop() {
            if splits < MOST_SPLITS
                && let Some(next) = split(function, &uses, [block, current], may_decide)
            {
                pending.extend([current, next]);
                splits += 1;
            }
        }
    }
    function.blocks.len() > blocks_before
}

/// A test that chooses an argument of the `shared` edge came first in the source. With it first, each edge knows the choice.
///
/// A test of data is hard to predict, though. If the other tests only a counter, that goes first, and on one of its sides
/// the data then steers no branch at all.
fn order(function: &Function, shared: &Edge, [a, b]: [Value; 2]) -> [Value; 2] {
    let chooses =
        |test: Value| shared.arguments.iter().any(|&argument| is_chosen_by(function, argument, test));
    let [early, late] = if chooses(b) { [b, a] } else { [a, b] };
    let is_swapped =
        chooses(early) && tests_counter(function, late) && reads_memory(function, early, DEEPEST_TEST);
    if is_swapped { [late, early] } else { [early, late] }
}

fn is_chosen_by(function: &Function, value: Value, test: Value) -> bool {
    match *function.op(value) {
        Op::Select(by, ..) | Op::Cast(_, by) => by == test,
        Op::Binary(_, _, step) => matches!(*function.op(step), Op::Cast(_, by) if by == test),
        _ => false,
    }
}

fn tests_counter(function: &Function, test: Value) -> bool {
    let Op::Compare(_, a, b) = *function.op(test) else { return false };
    function.ty(a).scalar.is_int() && ![a, b].iter().any(|&operand| reads_memory(function, operand, 2))
}

/// Whether a load goes into a value, or might, beyond this depth.
fn reads_memory(function: &Function, value: Value, depth: u32) -> bool {
    let (op, mut reads) = (function.op(value), false);
    op.for_each_operand(|operand| reads = reads || depth == 0 || reads_memory(function, operand, depth - 1));
    reads || matches!(op, Op::Load { .. })
}

/// Moves the second test of `current` to a new block. The logic that joined the tests must stand in `home`.
fn split(
    function: &mut Function,
    uses: &SecondaryMap<Value, u32>,
    [home, current]: [Block; 2],
    may_decide: [bool; 2],
) -> Option<Block> {
    let &Terminator::Branch(condition, ref edges) = &function.blocks[current].terminator else { return None };
    let Op::Binary(op @ (BinOp::And | BinOp::Or), a, b) = *function.op(condition) else { return None };
    let decided = usize::from(op == BinOp::And);
    if uses[condition] != 1 || !may_decide[decided] {
        return None;
    }
    let [first, second] = order(function, &edges[decided], [a, b]);
    let position = function.blocks[home].insts.iter().rposition(|&inst| inst == condition)?;

    let (mut early, terminator) = (edges.clone(), Terminator::Branch(second, edges.clone()));
    function.blocks[home].insts.remove(position);
    let loc = function.blocks[current].loc;
    let next = function.blocks.push(BlockData { terminator, loc, ..BlockData::default() });
    early[1 - decided] = Edge::from(next);
    function.blocks[current].terminator = Terminator::Branch(first, early);
    Some(next)
}
