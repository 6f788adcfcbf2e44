//! Makes one load of those that a run of `if`s or `?:`s each make from the same address.
//!
//! The new load runs if any of the conditions holds, so it reads nothing that the source would not. The arms are then
//! pure, and become selects. Lanes gather once, and scalar code has one branch to predict, or none.
//!
//! Precondition: the later conditions can be computed before the first branch, and nothing between may change the value.
//! Cost: linear, as a run has a bounded length and each expression is followed to a bounded depth.

use gantry_ir::cfg::Cfg;
use gantry_ir::{
    AccessKind, BinOp, Block, BlockData, Edge, EntitySet, Function, Op, Space, Terminator, Type, UnOp, Value,
};
use rustc_hash::FxHashSet;

const LONGEST_RUN: usize = 32;
const LONGEST_ARM: usize = 16;
const LONGEST_GAP: usize = 64;
const MAX_DEPTH: u32 = 4;

/// A branch round one block, whose only impure instruction is a load.
#[derive(Clone, Copy)]
struct Guard {
    head: Block,
    arm: Block,
    join: Block,
    condition: Value,
    /// The value of the condition that leads to the load.
    holds: bool,
    load: Value,
    address: Value,
}

/// Says whether anything changed.
pub fn merge_guarded_loads(function: &mut Function) -> bool {
    let cfg = Cfg::new(function);
    let (mut taken, mut replacements) = (EntitySet::new(), crate::clean::Replacements::new());
    for &block in &cfg.order {
        let Some(first) = guard(function, &cfg, block).filter(|_| !taken.contains(block)) else { continue };
        let (run, inner) = run_from(function, &cfg, first);
        let repeats = |guard: &&Guard| {
            !taken.contains(guard.head)
                && is_same(function, first.load, guard.load, MAX_DEPTH + 1)
                && is_movable(function, &inner, guard.condition, MAX_DEPTH)
                && is_movable(function, &inner, guard.address, MAX_DEPTH)
        };
        let guards: Vec<Guard> = run.iter().filter(repeats).copied().collect();
        if guards.len() > 1 && guards[0].head == block {
            let loaded = load_once(function, &inner, &guards);
            for guard in guards {
                replacements[guard.load] = Some(loaded);
                taken.insert(guard.head);
            }
        }
    }
    if !taken.is_empty() {
        function.blocks.values_mut().for_each(|data| data.insts.retain(|&inst| replacements[inst].is_none()));
        function.map_operands(|value| replacements[value].unwrap_or(value));
    }
    !taken.is_empty()
}

fn guard(function: &Function, cfg: &Cfg, head: Block) -> Option<Guard> {
    let Terminator::Branch(condition, edges) = &function.blocks[head].terminator else { return None };
    // An arm may hold nothing but the jump.
    let onward = |block: Block| match &function.blocks[block].terminator {
        Terminator::Jump(edge) if cfg.predecessors[block].len() == 1 => Some(edge.target),
        _ => None,
    };
    [0, 1].into_iter().find_map(|side| {
        let (arm, other) = (edges[side].target, edges[1 - side].target);
        let (join, data) = (onward(arm)?, &function.blocks[arm]);
        let meets = join == other || onward(other) == Some(join) && function.blocks[other].insts.is_empty();
        if !meets || cfg.predecessors[join].len() != 2 || data.cold || data.insts.len() > LONGEST_ARM {
            return None;
        }
        let mut impure = data.insts.iter().filter(|&&inst| !function.op(inst).is_pure());
        let (&load, None) = (impure.next()?, impure.next()) else { return None };
        let Op::Load { address, access, mask: None } = *function.op(load) else { return None };
        let guard = Guard { head, arm, join, condition: *condition, holds: side == 0, load, address };
        (access.kind == AccessKind::Plain).then_some(guard)
    })
}

/// The guards that follow each other from `first` on, and the values that are defined after its branch.
fn run_from(function: &Function, cfg: &Cfg, first: Guard) -> (Vec<Guard>, FxHashSet<Value>) {
    let is_constant =
        matches!(function.op(first.load), Op::Load { access, .. } if access.space == Space::Constant);
    let is_harmless = |&inst: &Value| {
        !function.op(inst).has_effect() || is_constant && matches!(function.op(inst), Op::Store { .. })
    };
    let next = |last: &Guard| {
        let between = &function.blocks[last.join].insts;
        guard(function, cfg, last.join)
            .filter(|_| between.len() <= LONGEST_GAP && between.iter().all(is_harmless))
    };
    let run: Vec<Guard> = std::iter::successors(Some(first), next).take(LONGEST_RUN).collect();
    let blocks = run.iter().flat_map(|guard| [guard.head, guard.arm]).skip(1);
    let inner =
        blocks.flat_map(|block| function.blocks[block].params.iter().chain(&function.blocks[block].insts));
    let inner = inner.copied().collect();
    (run, inner)
}

/// Whether two values apply the same operations to the same values. Only the top ones may be loads.
fn is_same(function: &Function, a: Value, b: Value, depth: u32) -> bool {
    let (first, mut second) = (function.op(a), function.op(b).clone());
    if a == b
        || depth == 0
        || function.ty(a) != function.ty(b)
        || (depth <= MAX_DEPTH && !first.is_lane_wise())
    {
        return a == b;
    }
    let mut wanted = Vec::new();
    first.for_each_operand(|operand| wanted.push(operand));
    let mut wanted = wanted.into_iter();
    second
        .map_operands(|own| wanted.next().filter(|&it| is_same(function, it, own, depth - 1)).unwrap_or(own));
    *first == second
}

fn is_movable(function: &Function, inner: &FxHashSet<Value>, value: Value, depth: u32) -> bool {
    if !inner.contains(&value) {
        return true;
    }
    let mut movable = depth > 0 && function.op(value).is_lane_wise();
    function.op(value).for_each_operand(|it| movable = movable && is_movable(function, inner, it, depth - 1));
    movable
}

/// Appends a copy of a value to a block, after those of its operands that the block cannot see.
fn copy_to(function: &mut Function, inner: &FxHashSet<Value>, block: Block, value: Value) -> Value {
    if !inner.contains(&value) {
        return value;
    }
    let mut data = function.values[value].clone();
    data.op.map_operands(|operand| copy_to(function, inner, block, operand));
    let copy = function.values.push(data);
    function.blocks[block].insts.push(copy);
    copy
}

/// Puts the load before the first guard's branch, and gives its value.
fn load_once(function: &mut Function, inner: &FxHashSet<Value>, guards: &[Guard]) -> Value {
    let Guard { head, load, .. } = guards[0];
    let BlockData { loc, cold, .. } = function.blocks[head];
    let logic = |function: &mut Function, op: Op| {
        let value = function.add_value(op, Type::BOOL, loc);
        function.blocks[head].insts.push(value);
        value
    };
    let is_needed = guards.iter().fold(function.constant(Type::BOOL, 0), |earlier, guard| {
        let own = copy_to(function, inner, head, guard.condition);
        let own = if guard.holds { own } else { logic(function, Op::Unary(UnOp::Not, own)) };
        logic(function, Op::Binary(BinOp::Or, earlier, own))
    });
    let [arm, rest] = [(); 2].map(|()| function.blocks.push(BlockData { loc, cold, ..BlockData::default() }));
    let ty = function.ty(load);
    let [loading, skipping] = [copy_to(function, inner, arm, load), function.undef(ty)]
        .map(|value| Edge { target: rest, arguments: vec![value] });
    function.blocks[arm].terminator = Terminator::Jump(loading);
    let branch = Terminator::Branch(is_needed, [arm.into(), skipping]);
    function.blocks[rest].terminator = std::mem::replace(&mut function.blocks[head].terminator, branch);
    function.add_param(rest, ty)
}
