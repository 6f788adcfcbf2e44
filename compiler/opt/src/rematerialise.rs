//! Computes a cheap vector again in each cold region that needs it, so that hot code need not make it or keep it.
//!
//! The indices of an access that is usually contiguous are the common case: only its rare gathers read them.
//!
//! Leaves dead code. Cost: linear, as each use copies a bounded number of instructions.

use crate::cost::cost;
use crate::ssa_updater::map_block_operands;
use gantry_analysis::loop_info::LoopInfo;
use gantry_ir::{Block, EntitySet, Function, SecondaryMap, Value};
use rustc_hash::FxHashMap;

/// The most instructions that are copied for one value, counting shared ones each time.
const LARGEST_COPY: u32 = 10;

pub fn rematerialise(function: &mut Function, info: &LoopInfo) {
    if info.cfg.order.iter().all(|&block| !function.blocks[block].cold) {
        return;
    }
    let wanted = only_for_cold_code(function, info);
    let (mut regions, mut copier) = (SecondaryMap::<Block, Option<Block>>::new(), Copier::default());
    for &block in info.cfg.order.iter().filter(|_| !wanted.is_empty()) {
        if !function.blocks[block].cold {
            continue;
        }
        // A region is a cold block and the cold blocks below it.
        let start = info.dominators.parent(block).and_then(|parent| regions[parent]).unwrap_or(block);
        regions[block] = Some(start);
        map_block_operands(function, block, |function, value| copier.copy(function, &wanted, start, value));
    }
    for (start, insts) in copier.added.iter().filter(|(_, insts)| !insts.is_empty()) {
        function.blocks[start].insts.splice(0..0, insts.iter().copied());
    }
}

/// The cheap vectors of hot blocks that nothing but cold blocks, and other such vectors, reads.
fn only_for_cold_code(function: &Function, info: &LoopInfo) -> EntitySet<Value> {
    let hot_blocks = || info.cfg.order.iter().map(|&block| &function.blocks[block]).filter(|data| !data.cold);
    let (mut is_needed_when_hot, mut found) = (EntitySet::with_capacity(function.values.len()), Vec::new());
    for data in hot_blocks().rev() {
        data.terminator.for_each_operand(|operand| _ = is_needed_when_hot.insert(operand));
        for &inst in data.insts.iter().rev() {
            let op = function.op(inst);
            if function.ty(inst).is_vector()
                && op.is_pure()
                && cost(op) <= 1
                && !is_needed_when_hot.contains(inst)
            {
                found.push(inst);
            } else {
                op.for_each_operand(|operand| _ = is_needed_when_hot.insert(operand));
            }
        }
    }
    let (mut sizes, mut wanted) = (FxHashMap::<Value, u32>::default(), EntitySet::new());
    for &inst in found.iter().rev() {
        let mut size = 1;
        function.op(inst).for_each_operand(|operand| size += sizes.get(&operand).unwrap_or(&0));
        if size <= LARGEST_COPY {
            sizes.insert(inst, size);
            wanted.insert(inst);
        }
    }
    wanted
}

#[derive(Default)]
struct Copier {
    copies: FxHashMap<(Block, Value), Value>,
    /// What goes at the start of each region.
    added: SecondaryMap<Block, Vec<Value>>,
}

impl Copier {
    fn copy(
        &mut self,
        function: &mut Function,
        wanted: &EntitySet<Value>,
        start: Block,
        value: Value,
    ) -> Value {
        if !wanted.contains(value) {
            return value;
        } else if let Some(&known) = self.copies.get(&(start, value)) {
            return known;
        }
        let mut data = function.values[value].clone();
        data.op.map_operands(|operand| self.copy(function, wanted, start, operand));
        let copy = function.values.push(data);
        self.added[start].push(copy);
        self.copies.insert((start, value), copy);
        copy
    }
}
