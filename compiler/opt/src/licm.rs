//! Moves loop-invariant instructions out of their loops.
//!
//! Nothing traps, so a pure operation may leave even a branch that is not taken. A load leaves only if the loop
//! writes nothing that it may read, and if it is sure to run or cannot fault. Each hoisted value occupies a
//! register throughout the loop, or memory across a barrier, so cheap ones are rationed.
//!
//! Requires: loops have preheaders. Cost: linear in the instructions times the depth of loops.

use crate::cost::{EXPENSIVE, cost};
use gantry_analysis::alias::{Aliases, Classes, split_offset};
use gantry_analysis::loop_info::LoopInfo;
use gantry_ir::loops::Loop;
use gantry_ir::{AccessKind, Block, Function, LaunchHeader, Op, SecondaryMap, Value};
use std::mem::offset_of;

/// How many instructions may leave the conditional parts of one loop.
const MAX_SPECULATED: u32 = 48;
/// How many vectors that one instruction could remake may be kept for one loop.
const MAX_CHEAP_VECTORS: u32 = 24;

#[derive(Clone, Copy, Default)]
struct LoopState {
    /// What dominates this block runs in every iteration that goes round again.
    before_latches: Option<Block>,
    /// What dominates this block runs whenever the loop is entered.
    before_ends: Option<Block>,
    has_barrier: bool,
    speculated: u32,
    cheap_vectors: u32,
}

struct Hoister<'a> {
    info: &'a LoopInfo,
    aliases: &'a Aliases<'a>,
    argument_bytes: Option<u32>,
    homes: SecondaryMap<Value, Option<Block>>,
    states: SecondaryMap<Loop, LoopState>,
    written: SecondaryMap<Loop, Classes>,
}

/// Says whether anything moved. `argument_bytes` is the size of the argument block, for the entry of work-group IR.
pub fn licm(
    function: &mut Function,
    info: &LoopInfo,
    aliases: &Aliases,
    argument_bytes: Option<u32>,
) -> bool {
    if info.loops.loops.is_empty() {
        return false;
    }
    let mut hoister = Hoister {
        info,
        aliases,
        argument_bytes,
        homes: function.defining_blocks(),
        states: survey(function, info),
        written: aliases.written_in_loops(function, info),
    };
    let mut moved = false;
    for &block in &info.cfg.order {
        if info.loops.innermost[block].is_some() && !function.blocks[block].cold {
            let mut insts = std::mem::take(&mut function.blocks[block].insts);
            let before = insts.len();
            insts.retain(|&inst| !hoister.try_hoist(function, block, inst));
            moved |= insts.len() < before;
            function.blocks[block].insts = insts;
        }
    }
    moved
}

fn survey(function: &Function, info: &LoopInfo) -> SecondaryMap<Loop, LoopState> {
    let mut states = SecondaryMap::<Loop, LoopState>::new();
    let exits = info.exits(function);
    for id in info.loops.loops.keys() {
        let common = |a, b| info.dominators.common(a, b);
        states[id].before_latches = info.latches(id).reduce(common);
        states[id].before_ends =
            exits[id].iter().map(|&(block, _)| block).chain(states[id].before_latches).reduce(common);
    }
    for &block in &info.cfg.order {
        if function.blocks[block].insts.iter().any(|&inst| matches!(function.op(inst), Op::Barrier)) {
            info.loops.around(block).for_each(|id| states[id].has_barrier = true);
        }
    }
    states
}

/// Whether a load stays within the launch header or the argument block. One that never runs may be anywhere.
fn reads_launch_data(entry: &Function, inst: Value, argument_bytes: u32) -> bool {
    let Op::Load { address, .. } = *entry.op(inst) else { return false };
    let (launch, (base, offset)) = (entry.params()[0], split_offset(entry, address));
    let arguments = (launch, offset_of!(LaunchHeader, arguments) as i64);
    let size = match *entry.op(base) {
        Op::Load { address, .. } if split_offset(entry, address) == arguments => argument_bytes.into(),
        _ if base == launch => size_of::<LaunchHeader>() as i64,
        _ => 0,
    };
    (0..=size - i64::from(entry.ty(inst).bytes())).contains(&offset)
}

impl Hoister<'_> {
    fn is_inside(&self, id: Loop, value: Value) -> bool {
        self.homes[value].is_some_and(|home| self.info.loops.contains(id, home))
    }

    fn dominates(&self, block: Block, other: Option<Block>) -> bool {
        other.is_some_and(|other| self.info.dominators.dominates(block, other))
    }

    fn try_hoist(&mut self, function: &mut Function, block: Block, inst: Value) -> bool {
        // A constant offset costs nothing where it is used, so it moves only with a user.
        if function.op(inst).has_effect() || split_offset(function, inst).0 != inst {
            return false;
        }
        let mut target = block;
        for id in self.info.loops.around(block) {
            let mut invariant = true;
            function.op(inst).for_each_operand(|operand| {
                invariant &= !self.is_inside(id, split_offset(function, operand).0)
            });
            if !invariant || !self.may_leave(function, id, target, inst) {
                break;
            }
            target = self.info.preheader(id);
        }
        if target == block {
            return false;
        }
        let mut op = function.op(inst).clone();
        op.map_operands(|operand| match self.homes[operand] {
            Some(home) if !self.info.dominators.dominates(home, target) => {
                let copy = function.values.push(function.values[operand].clone());
                self.append(function, target, copy)
            }
            _ => operand,
        });
        function.values[inst].op = op;
        self.append(function, target, inst);
        true
    }

    fn append(&mut self, function: &mut Function, block: Block, inst: Value) -> Value {
        function.blocks[block].insts.push(inst);
        self.homes[inst] = Some(block);
        inst
    }

    /// Decides for an instruction in `block` whose operands are invariant, and charges the loop's rations.
    fn may_leave(&mut self, function: &Function, id: Loop, block: Block, inst: Value) -> bool {
        let (op, state) = (function.op(inst), self.states[id]);
        if let Op::Load { access, .. } | Op::Gather { access, .. } | Op::GatherRows { access, .. } = *op {
            let unchanged =
                self.aliases.reads(function, inst).is_some_and(|place| place.classes & self.written[id] == 0);
            let cannot_fault =
                self.argument_bytes.is_some_and(|size| reads_launch_data(function, inst, size));
            let is_safe = cannot_fault || self.dominates(block, state.before_ends);
            return access.kind == AccessKind::Plain && unchanged && is_safe && !state.has_barrier;
        }
        if !op.is_pure() || (state.has_barrier && cost(op) < EXPENSIVE) {
            return false;
        }
        let speculated = state.speculated + u32::from(!self.dominates(block, state.before_latches));
        let cheap_vectors = state.cheap_vectors + u32::from(function.ty(inst).is_vector() && cost(op) <= 1);
        let is_rationed = (speculated > state.speculated && speculated > MAX_SPECULATED)
            || (cheap_vectors > state.cheap_vectors && cheap_vectors > MAX_CHEAP_VECTORS);
        self.states[id] = LoopState { speculated, cheap_vectors, ..state };
        !is_rationed
    }
}
