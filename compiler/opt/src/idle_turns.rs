//! Ends a loop with a constant count early, if its last turns do nothing.
//!
//! The loop over a group's bundles is such, in each stage of a tree and wherever only the first work-items act.
//!
//! Precondition: the counter alone decides the path of those turns, and nothing after the loop uses its values.
//! Requires: tidied work-group IR. Cost: linear, and a bounded walk for each turn that goes.

use gantry_analysis::affine::{Affine, Counter};
use gantry_analysis::constant::evaluate;
use gantry_analysis::loop_info::LoopInfo;
use gantry_ir::loops::Loop;
use gantry_ir::{Block, EntitySet, Function, Op, Terminator, Value};
use rustc_hash::FxHashMap;

const MOST_TURNS: u64 = 1024;
/// In instructions and blocks.
const LONGEST_PATH: usize = 48;

/// Says whether anything changed.
pub fn drop_idle_turns(function: &mut Function, info: &LoopInfo) -> bool {
    let affine = Affine::new(function, info);
    let mut ends: Vec<_> =
        info.loops.loops.keys().filter_map(|id| Some((id, earlier_end(&affine, id)?))).collect();
    if !ends.is_empty() {
        let observed = observed_loops(&affine);
        ends.retain(|&(id, _)| !observed.contains(id));
    }
    for &(_, (latch, end)) in &ends {
        let Terminator::Branch(test, _) = function.blocks[latch].terminator else { continue };
        let mut data = function.values[test].clone();
        let Op::Compare(_, next, bound) = &mut data.op else { continue };
        *bound = function.constant(function.ty(*next), end);
        let shorter = function.values.push(data);
        function.blocks[latch].insts.push(shorter);
        if let Terminator::Branch(test, _) = &mut function.blocks[latch].terminator {
            *test = shorter;
        }
    }
    !ends.is_empty()
}

/// The latch of a loop whose last turns are idle, and the counter in the first of them.
fn earlier_end(affine: &Affine, id: Loop) -> Option<(Block, u64)> {
    let Affine { function, info, .. } = *affine;
    let (header, mut latches) = (info.header(id), info.latches(id));
    let (latch, None) = (latches.next()?, latches.next()) else { return None };
    let Counter { param, step, most } = Counter::tested_last(function, [header, latch])?;
    let (start, step) = (function.as_const(affine.first_argument(id, param)?)?, step as u64);
    let last = Some((most as u64).checked_sub(start)? / step).filter(|&last| last < MOST_TURNS)?;
    let counts = (1..=last).rev().map(|turn| start + turn * step);
    let first_idle = counts.take_while(|&count| is_idle(affine, id, latch, (param, count))).last()?;
    Some((latch, first_idle))
}

/// Whether the turn in which the counter has this value reaches the latch without an effect.
fn is_idle(affine: &Affine, id: Loop, latch: Block, counter: (Value, u64)) -> bool {
    let Affine { function, info, .. } = *affine;
    let (mut known, mut block, mut length) = (FxHashMap::from_iter([counter]), info.header(id), 0);
    loop {
        let data = &function.blocks[block];
        length += 1 + data.insts.len();
        if length > LONGEST_PATH || info.loops.innermost[block] != Some(id) {
            return false;
        }
        for &inst in &data.insts {
            let (op, bits) =
                (function.op(inst), |value| function.as_const(value).or(known.get(&value).copied()));
            if op.has_effect() {
                return false;
            }
            let result = (!function.ty(inst).is_vector())
                .then(|| evaluate(function, op, function.ty(inst).scalar, bits));
            known.extend(result.flatten().map(|bits| (inst, bits)));
        }
        block = match &data.terminator {
            _ if block == latch => return true,
            Terminator::Jump(edge) => edge.target,
            Terminator::Branch(test, edges) if let Some(&holds) = known.get(test) => {
                edges[usize::from(holds == 0)].target
            }
            _ => return false,
        };
    }
}

/// The loops that define a value which code outside them uses.
fn observed_loops(affine: &Affine) -> EntitySet<Loop> {
    let Affine { function, info, .. } = *affine;
    let mut observed = EntitySet::new();
    let mut note = |value: Value, user: Block| {
        let around = affine.home(value).into_iter().flat_map(|home| info.loops.around(home));
        observed.extend(around.take_while(|&id| !info.loops.contains(id, user)));
    };
    for &block in &info.cfg.order {
        let data = &function.blocks[block];
        data.insts.iter().for_each(|&inst| function.op(inst).for_each_operand(|value| note(value, block)));
        data.terminator.own_operands().iter().for_each(|&value| note(value, block));
        for edge in data.terminator.edges() {
            edge.arguments.iter().for_each(|&value| note(value, edge.target));
        }
    }
    observed
}
