//! Keeps long-lived values in stack slots, in functions that would overwhelm the register allocator.
//!
//! Its time grows with the number of blocks that each value lives through, summed over the values. A thousand
//! nested loops make that sum quadratic. Past a budget, a value that lives through more than a few blocks is stored
//! where it is defined, and loaded in each other block that uses it.
//!
//! Cost: linear, as each walk is bounded.

use gantry_ir::cfg::Cfg;
use gantry_ir::{
    Access, Block, Builder, Function, Op, Scalar, SecondaryMap, Slot, SlotData, Space, Type, Value,
};
use std::borrow::Cow;

/// The budget for that sum: so many, and more for each instruction.
const BASE_BUDGET: usize = 1 << 17;
const BUDGET_PER_INSTRUCTION: usize = 32;
/// Past the budget, a value stays in a register if it lives through no more edges than this.
const SHORT_LIFE: usize = 32;
const ACCESS: Access = Access::plain(Space::Private, 4);

/// Gives the function itself while it is within the budget.
pub fn demote_long_lives(function: &Function) -> Cow<'_, Function> {
    let mut budget = BASE_BUDGET + BUDGET_PER_INSTRUCTION * function.instruction_count();
    if function.blocks.len() * function.values.len() <= budget {
        return Cow::Borrowed(function);
    }
    let cfg = Cfg::new(function);
    let homes = function.defining_blocks();
    let uses = distant_uses(function, &cfg, &homes);
    let by_value = || uses.chunk_by(|a, b| a.0 == b.0);
    let new_walk = || Walk { cfg: &cfg, homes: &homes, visited: SecondaryMap::new(), pending: Vec::new() };
    let mut walk = new_walk();
    if by_value().all(|uses| walk.fits(uses, &mut budget)) {
        return Cow::Borrowed(function);
    }

    let (mut demoted, mut slots, mut walk) = (function.clone(), SecondaryMap::new(), new_walk());
    for uses in by_value().filter(|uses| !walk.fits(uses, &mut { SHORT_LIFE })) {
        let (value, ty) = (uses[0].0, function.ty(uses[0].0));
        let size = if ty.scalar == Scalar::Bool { 8 } else { ty.bytes().into() };
        slots[value] = Some(demoted.slots.push(SlotData::unnamed(size, 8)));
    }
    let mut rewriter = Rewriter { out: Builder::new(demoted), slots, at_hand: SecondaryMap::new() };
    cfg.order.iter().for_each(|&block| rewriter.block(block));
    Cow::Owned(rewriter.out.function)
}

/// Each value with each block that uses it and does not define it, sorted.
fn distant_uses(
    function: &Function,
    cfg: &Cfg,
    homes: &SecondaryMap<Value, Option<Block>>,
) -> Vec<(Value, Block)> {
    let mut uses = Vec::new();
    for &block in &cfg.order {
        let mut note = |value: Value| {
            if homes[value].is_some_and(|home| home != block) && function.ty(value) != Type::VOID {
                uses.push((value, block));
            }
        };
        let data = &function.blocks[block];
        data.insts.iter().for_each(|&inst| function.op(inst).for_each_operand(&mut note));
        data.terminator.for_each_operand(&mut note);
    }
    uses.sort_unstable();
    uses.dedup();
    uses
}

struct Walk<'a> {
    cfg: &'a Cfg,
    homes: &'a SecondaryMap<Value, Option<Block>>,
    visited: SecondaryMap<Block, Option<Value>>,
    pending: Vec<Block>,
}

impl Walk<'_> {
    /// Walks back from the uses of one value to its definition, paying for each edge. Says whether it got there.
    fn fits(&mut self, uses: &[(Value, Block)], budget: &mut usize) -> bool {
        let value = uses[0].0;
        self.pending.clear();
        self.pending.extend(uses.iter().map(|&(_, user)| user));
        while let Some(block) = self.pending.pop() {
            if Some(block) != self.homes[value] && self.visited[block].replace(value) != Some(value) {
                let sources = &self.cfg.predecessors[block];
                let Some(left) = budget.checked_sub(sources.len()) else { return false };
                *budget = left;
                self.pending.extend(sources);
            }
        }
        true
    }
}

struct Rewriter {
    out: Builder,
    slots: SecondaryMap<Value, Option<Slot>>,
    /// The latest block that defined or loaded each demoted value, and what holds it there.
    at_hand: SecondaryMap<Value, Option<(Block, Value)>>,
}

impl Rewriter {
    fn block(&mut self, block: Block) {
        self.out.block = block;
        let data = &mut self.out.function.blocks[block];
        let (params, insts) = (data.params.clone(), std::mem::take(&mut data.insts));
        let mut terminator = std::mem::take(&mut data.terminator);
        params.into_iter().for_each(|param| self.define(param));
        for inst in insts {
            let mut op = self.out.function.op(inst).clone();
            op.map_operands(|operand| self.operand(operand));
            self.out.function.values[inst].op = op;
            self.out.function.blocks[block].insts.push(inst);
            self.define(inst);
        }
        terminator.map_operands(|operand| self.operand(operand));
        self.out.function.blocks[block].terminator = terminator;
    }

    fn define(&mut self, value: Value) {
        if let Some(slot) = self.slots[value] {
            let address = self.out.push(Op::SlotAddress(slot), Type::PTR);
            self.out.spill(address, value, ACCESS);
            self.at_hand[value] = Some((self.out.block, value));
        }
    }

    fn operand(&mut self, value: Value) -> Value {
        let Some(slot) = self.slots[value] else { return value };
        if let Some((_, copy)) = self.at_hand[value].filter(|&(block, _)| block == self.out.block) {
            return copy;
        }
        let address = self.out.push(Op::SlotAddress(slot), Type::PTR);
        let copy = self.out.reload(self.out.ty(value), address, ACCESS);
        self.at_hand[value] = Some((self.out.block, copy));
        copy
    }
}
