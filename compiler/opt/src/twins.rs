//! Copies of blocks that stand for their originals on some paths.

use crate::ssa_updater::{SsaUpdater, map_block_operands};
use gantry_ir::{Block, BlockData, Function, SecondaryMap, Terminator, Value};
use rustc_hash::FxHashMap;

#[derive(Default)]
pub struct Twins {
    /// Each original, and a copy of it.
    pairs: Vec<(Block, Block)>,
}

pub fn defined_in(data: &BlockData) -> impl Iterator<Item = Value> {
    data.params.iter().chain(&data.insts).copied()
}

impl Twins {
    /// Copies a block with its edges, or with only the one that it is known to take.
    pub fn copy(&mut self, function: &mut Function, original: Block, taken: Option<usize>) -> Block {
        let mut data = function.blocks[original].clone();
        let mut copies = FxHashMap::<Value, Value>::default();
        for value in data.params.iter_mut().chain(&mut data.insts) {
            let mut copy = function.values[*value].clone();
            copy.op.map_operands(|operand| *copies.get(&operand).unwrap_or(&operand));
            *value = *copies.entry(*value).or_insert(function.values.push(copy));
        }
        if let Some(index) = taken {
            data.terminator = Terminator::Jump(data.terminator.edges()[index].clone());
        }
        data.terminator.map_operands(|operand| *copies.get(&operand).unwrap_or(&operand));
        let twin = function.blocks.push(data);
        self.pairs.push((original, twin));
        twin
    }

    /// Each value of a copied block has several definitions. Once all edges are in place, its uses get the one that ran last.
    pub fn restore_ssa(self, function: &mut Function) {
        let (mut updater, mut homes) = (SsaUpdater::default(), SecondaryMap::<Value, Option<Block>>::new());
        for (original, twin) in self.pairs {
            for (value, copy) in
                defined_in(&function.blocks[original]).zip(defined_in(&function.blocks[twin]))
            {
                homes[value] = Some(original);
                let variable = updater.variable(function, value, original);
                updater.variables.assign(twin, variable, copy);
            }
        }
        for user in function.blocks.keys() {
            map_block_operands(function, user, |function, value| {
                homes[value].map_or(value, |home| updater.read(function, value, home, user))
            });
        }
        updater.variables.resolve(function);
    }
}
