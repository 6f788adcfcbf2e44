//! Copies the blocks of one region into the loop over bundles.

use super::crossings::Carriage;
use super::{Driver, FINISHED, FRAME};
use crate::inputs::Input;
use gantry_ir::{Block, Cond, Function, Op, Terminator, Type, Value, Variable};
use rustc_hash::{FxHashMap, FxHashSet};

pub struct Copied {
    /// The regions that can follow.
    pub stops: Vec<usize>,
    /// The shared values that the region defines, and the variables that hold them at its end.
    pub shared: Vec<(Value, Variable)>,
}

pub struct Region<'a, 'b> {
    driver: &'a mut Driver<'b>,
    source: &'b Function,
    blocks: FxHashMap<Block, Block>,
    copies: FxHashMap<Value, Value>,
    /// Values that cross a barrier and are defined in this region, so that a use may see either definition.
    variables: FxHashMap<Value, Variable>,
    /// What the current block has already recomputed or loaded.
    fetched: FxHashMap<Value, Value>,
}

impl<'a, 'b> Region<'a, 'b> {
    /// Every way out assigns the next region's number to `stop` and jumps to `latch`.
    pub fn copy(driver: &'a mut Driver<'b>, number: usize, stop: Variable, latch: Block) -> Copied {
        let (source, crossings) = (&driver.bundle.function, driver.crossings);
        let order = blocks_of(source, crossings.starts[number], |block| crossings.stops.contains_key(&block));
        let mut region = Self::new(driver, &order);
        let shared = region.declare(&order, &crossings.live[number]);
        region.driver.out.jump(region.blocks[&order[0]], &[]);
        Copied { stops: region.copy_blocks(&order, stop, latch), shared }
    }

    /// Copies the whole kernel once, and enters it at the region `number`. A value that crosses any barrier is
    /// saved where it is defined and loaded in each other block that uses it, so it needs no variable.
    pub fn copy_all(driver: &'a mut Driver<'b>, number: Value, stop: Variable, latch: Block) {
        let order = blocks_of(&driver.bundle.function, Block::ENTRY, |_| false);
        let mut region = Self::new(driver, &order);
        let starts = region.driver.crossings.starts.iter().map(|start| region.blocks[start]);
        let cases: Vec<(u64, Block)> = (0..).zip(starts).collect();
        // A debugger takes the lowest code that has a line for the kernel's start.
        let out = &mut region.driver.out;
        let (is_later, later) = (out.compare_imm(Cond::Ne, number, 0), out.add_block());
        out.branch(is_later, later, cases[0].1);
        out.block = later;
        out.switch(number, &cases[1..cases.len() - 1], cases[cases.len() - 1].1);
        region.copy_blocks(&order, stop, latch);
    }

    fn new(driver: &'a mut Driver<'b>, order: &[Block]) -> Self {
        let source = &driver.bundle.function;
        let blocks = order.iter().map(|&block| (block, driver.out.add_block())).collect();
        let inputs = driver.bundle.inputs.iter().map(|input| driver.inputs[input]);
        let copies = source.params().iter().copied().zip(inputs).collect();
        Self {
            driver,
            source,
            blocks,
            copies,
            variables: FxHashMap::default(),
            fetched: FxHashMap::default(),
        }
    }

    /// Gives the regions that can follow.
    fn copy_blocks(&mut self, order: &[Block], stop: Variable, latch: Block) -> Vec<usize> {
        let crossings = self.driver.crossings;
        let mut stops = Vec::new();
        for &block in order {
            self.body(block);
            let mut terminator = self.source.blocks[block].terminator.clone();
            let next =
                crossings.stops.get(&block).copied().or(terminator.edges().is_empty().then_some(FINISHED));
            if let Some(next) = next {
                crossings.live[next].iter().for_each(|&value| self.save(value));
                let number = self.driver.out.int(Type::I32, next as i64);
                self.driver.out.assign(stop, number);
                // A debugger can only stop at a barrier that has code of its own.
                if let (Some(state), Some(_)) = (self.driver.state, self.driver.anchored) {
                    let state = self.in_frame(state);
                    self.driver.out.store(state, number, FRAME);
                }
                terminator = Terminator::Jump(latch.into());
                stops.push(next);
            } else {
                terminator.map_operands(|operand| self.operand(operand));
                terminator.edges_mut().iter_mut().for_each(|edge| edge.target = self.blocks[&edge.target]);
            }
            self.driver.out.terminate(terminator);
        }
        stops
    }

    fn declare(&mut self, order: &[Block], live: &[Value]) -> Vec<(Value, Variable)> {
        let mut shared = Vec::new();
        let blocks = order.iter().map(|&block| &self.source.blocks[block]);
        for &value in blocks.flat_map(|block| block.params.iter().chain(&block.insts)) {
            let Some(&carriage) = self.driver.crossings.carriages.get(&value) else { continue };
            let ty = self.source.ty(value);
            // A shared value passes through untouched on paths that do not define it.
            let initial = match live.binary_search(&value) {
                Ok(_) => self.restore(value, carriage),
                Err(_) => self.driver.out.function.undef(ty),
            };
            let variable = self.driver.out.variable(ty);
            self.driver.out.assign(variable, initial);
            self.variables.insert(value, variable);
            shared.extend((carriage == Carriage::Shared).then_some((value, variable)));
        }
        shared
    }

    fn body(&mut self, block: Block) {
        let (data, copy) = (&self.source.blocks[block], self.blocks[&block]);
        self.driver.out.block = copy;
        self.driver.out.function.blocks[copy].cold = data.cold;
        self.fetched = FxHashMap::default();
        for &param in data.params.iter().filter(|_| block != Block::ENTRY) {
            let value = self.driver.out.function.add_param(copy, self.source.ty(param));
            self.define(param, value);
        }
        for &inst in
            data.insts.iter().filter(|&&inst| !self.driver.crossings.is_recomputed(inst)).collect::<Vec<_>>()
        {
            let value = self.repeat(inst);
            self.define(inst, value);
        }
        self.driver.out.loc = data.loc;
    }

    fn repeat(&mut self, inst: Value) -> Value {
        let data = &self.source.values[inst];
        let mut op = data.op.clone();
        op.map_operands(|operand| self.operand(operand));
        self.driver.out.loc = data.loc;
        self.driver.out.push(op, data.ty)
    }

    fn define(&mut self, value: Value, copy: Value) {
        match (self.variables.get(&value), self.driver.crossings.carriages.get(&value)) {
            (Some(&variable), _) => self.driver.out.assign(variable, copy),
            (None, Some(&Carriage::Saved(offset))) => {
                let address = self.in_frame(offset);
                self.driver.out.spill(address, copy, FRAME);
                self.fetched.insert(value, copy);
            }
            (None, _) => drop(self.copies.insert(value, copy)),
        }
    }

    fn operand(&mut self, value: Value) -> Value {
        if let Some(&copy) = self.copies.get(&value).or_else(|| self.fetched.get(&value)) {
            return copy;
        }
        if let Some(&variable) = self.variables.get(&value) {
            return self.driver.out.read(variable);
        }
        let ty = self.source.ty(value);
        let copy = match (self.source.op(value), self.driver.crossings.carriages.get(&value)) {
            (&Op::Const(bits), _) => return self.driver.out.constant(ty, bits),
            (Op::Undef, _) => return self.driver.out.function.undef(ty),
            (_, Some(&carriage)) => self.restore(value, carriage),
            (_, None) => self.repeat(value),
        };
        self.fetched.insert(value, copy);
        copy
    }

    fn in_frame(&mut self, offset: i64) -> Value {
        self.driver.out.offset(self.driver.inputs[&Input::Frame], offset)
    }

    fn restore(&mut self, value: Value, carriage: Carriage) -> Value {
        let Carriage::Saved(offset) = carriage else {
            let variable = self.driver.shared_variable(value);
            return self.driver.out.read(variable);
        };
        let (ty, address) = (self.source.ty(value), self.in_frame(offset));
        self.driver.out.reload(ty, address, FRAME)
    }

    /// What this region did not define is in the frame already.
    fn save(&mut self, value: Value) {
        let (Some(&variable), Carriage::Saved(offset)) =
            (self.variables.get(&value), self.driver.crossings.carriages[&value])
        else {
            return;
        };
        let (address, latest) = (self.in_frame(offset), self.driver.out.read(variable));
        self.driver.out.spill(address, latest, FRAME);
    }
}

/// The blocks that `start` reaches without going on from one that `stops`, in reverse postorder.
pub fn blocks_of(function: &Function, start: Block, stops: impl Fn(Block) -> bool) -> Vec<Block> {
    let (mut order, mut seen) = (Vec::new(), FxHashSet::from_iter([start]));
    let mut stack = vec![(start, function.successors(start))];
    while let Some((block, successors)) = stack.last_mut() {
        match successors.rfind(|&next| !stops(*block) && seen.insert(next)) {
            Some(next) => stack.push((next, function.successors(next))),
            None => {
                order.push(*block);
                stack.pop();
            }
        }
    }
    order.reverse();
    order
}
