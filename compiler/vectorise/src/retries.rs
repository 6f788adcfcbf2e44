//! Moves each loop that retries an exchange into a function, which runs lane by lane.
//!
//! Such a loop expects what it last saw or left, so it waits for nobody, and the rest of the kernel may stay vectorised.
//! In lockstep it would end too, but lanes that share an address would succeed only one a turn.
//!
//! Requires and ensures: canonical control flow. Cost: linear.

use crate::canonical::canonicalise;
use gantry_ir::{
    AtomicOp, Block, Builder, CastOp, Cond, Edge, FuncId, Function, Inline, Linkage, Module, Op, Scalar,
    Space, Terminator, Type, Value,
};
use gantry_opt::clean;
use rustc_hash::{FxHashMap, FxHashSet};

/// An exchange, and the block that follows if it succeeds.
pub struct Attempt {
    exchange: Value,
    address: Value,
    pub success: Block,
}

/// A loop of two blocks, which touches only one address and leaves once its exchange has succeeded.
struct Retry {
    header: Block,
    latch: Block,
    exit: Block,
    address: Value,
}

/// The exchange that a block of a loop branches on, if it expects what this turn or the last one saw, or a constant
/// that every turn leaves there.
pub fn attempt(
    function: &Function,
    block: Block,
    [header, latch]: [Block; 2],
    is_inside: impl Fn(Value) -> bool,
) -> Option<Attempt> {
    let Terminator::Branch(condition, [yes, no]) = &function.blocks[block].terminator else { return None };
    let (success, [a, b]) = match *function.op(*condition) {
        Op::Compare(Cond::Eq | Cond::FEq, a, b) => {
            (yes.target, [a, b].map(|value| original(function, value)))
        }
        Op::Compare(Cond::Ne | Cond::FNe, a, b) => (no.target, [a, b].map(|value| original(function, value))),
        _ => return None,
    };
    [(a, b), (b, a)].into_iter().find_map(|(exchange, compared)| {
        if let Some((address, _)) = swap(function, exchange) {
            let expected = function.as_const(compared)?;
            let leaves_it = |&inst: &Value| {
                swap(function, inst)
                    .is_some_and(|(at, new)| at == address && function.as_const(new) == Some(expected))
            };
            let mut each_turn = [header, block, latch].into_iter().flat_map(|at| &function.blocks[at].insts);
            let is_reset = is_inside(exchange) && each_turn.any(|inst| *inst != exchange && leaves_it(inst));
            return is_reset.then_some(Attempt { exchange, address, success });
        }
        let Op::CompareExchange { address, expected, .. } = *function.op(exchange) else { return None };
        let mut carried = function.blocks[header]
            .params
            .iter()
            .zip(&function.blocks[latch].terminator.edges()[0].arguments);
        let seen = carried
            .find(|(param, _)| **param == compared)
            .map_or(compared, |(_, &next)| original(function, next));
        let is_fresh = is_inside(seen) && (seen == exchange || reads(function, seen, address));
        (compared == original(function, expected) && is_inside(exchange) && is_fresh).then_some(Attempt {
            exchange,
            address,
            success,
        })
    })
}

/// The address and the new value of an unconditional exchange.
fn swap(function: &Function, value: Value) -> Option<(Value, Value)> {
    match *function.op(value) {
        Op::Atomic { op: AtomicOp::Exchange, address, value, .. } => Some((address, value)),
        _ => None,
    }
}

fn reads(function: &Function, value: Value, address: Value) -> bool {
    matches!(*function.op(value), Op::Load { address: from, .. } if from == address)
}

fn recognise(function: &Function, header: Block) -> Option<Retry> {
    let latch = function.successors(header).find(|&side| function.successors(side).eq([header]))?;
    let own = || values(function, [header, latch]);
    let Attempt { exchange, address, success } =
        attempt(function, header, [header, latch], |value| own().any(|own| own == value))?;
    let can_move = |value: Value| {
        let op = function.op(value);
        let mut uses_pointer = function.ty(value) == Type::PTR;
        op.for_each_operand(|operand| {
            uses_pointer |= operand != address && function.ty(operand) == Type::PTR
        });
        !uses_pointer
            && match op {
                Op::CompareExchange { space, .. } => {
                    value == exchange && matches!(space, Space::Global | Space::Local)
                }
                Op::Atomic { op: AtomicOp::Exchange, address: at, space, .. } => {
                    *at == address
                        && swap(function, exchange).is_some()
                        && matches!(space, Space::Global | Space::Local)
                }
                Op::Query(_) => false,
                _ => op.is_pure() || *op == Op::Param || reads(function, value, address),
            }
    };
    (success != latch && own().all(can_move)).then_some(Retry { header, latch, exit: success, address })
}

fn values(function: &Function, blocks: [Block; 2]) -> impl Iterator<Item = Value> + '_ {
    let [head, latch] = blocks.map(|block| &function.blocks[block]);
    head.params.iter().chain(&head.insts).chain(&latch.insts).copied()
}

/// The value whose bits this one has.
fn original(function: &Function, mut value: Value) -> Value {
    while let Op::Cast(CastOp::Bitcast, operand) = *function.op(value) {
        value = operand;
    }
    value
}

/// Gives nothing if the module has no such loop.
pub fn outlined(module: &Module) -> Option<Module> {
    let mut result: Option<Module> = None;
    for (id, function) in &module.functions {
        let retries: Vec<Retry> =
            function.blocks.keys().filter_map(|block| recognise(function, block)).collect();
        if retries.is_empty() {
            continue;
        }
        let functions = &mut result.get_or_insert_with(|| module.clone()).functions;
        let (mut caller, mut replacements) = (Builder::new(function.clone()), FxHashMap::default());
        for (retry, outputs) in retries.iter().zip(used_outside(function, &retries)) {
            let inputs = retry.inputs(function);
            let callee = functions.push(retry.copy(function, &inputs, &outputs));
            let results = retry.replace(&mut caller, callee, &inputs, &functions[callee].results);
            replacements.extend(outputs.into_iter().zip(results));
        }
        let mut caller = caller.finish();
        caller.map_operands(|value| *replacements.get(&value).unwrap_or(&value));
        clean(&mut caller);
        canonicalise(&mut caller);
        functions[id] = caller;
    }
    result
}

/// The values of each loop that other blocks use.
fn used_outside(function: &Function, retries: &[Retry]) -> Vec<Vec<Value>> {
    let mut owners = FxHashMap::default();
    for (index, retry) in retries.iter().enumerate() {
        owners.extend(values(function, retry.blocks()).map(|value| (value, index)));
    }
    let mut outputs = vec![Vec::new(); retries.len()];
    for block in function.blocks.keys() {
        for_each_operand(function, block, |value| {
            if let Some(&index) = owners.get(&value)
                && !retries[index].blocks().contains(&block)
            {
                owners.remove(&value);
                outputs[index].push(value);
            }
        });
    }
    outputs
}

fn for_each_operand(function: &Function, block: Block, mut visit: impl FnMut(Value)) {
    let data = &function.blocks[block];
    data.insts.iter().for_each(|&inst| function.op(inst).for_each_operand(&mut visit));
    data.terminator.for_each_operand(visit);
}

impl Retry {
    fn blocks(&self) -> [Block; 2] {
        [self.header, self.latch]
    }

    /// What the loop uses from before it, apart from its address.
    fn inputs(&self, function: &Function) -> Vec<Value> {
        let mut inputs = Vec::new();
        for block in self.blocks() {
            for_each_operand(function, block, |value| inputs.push(value));
        }
        let own: FxHashSet<Value> = values(function, self.blocks()).chain([self.address]).collect();
        inputs.retain(|value| !own.contains(value) && function.as_const(*value).is_none());
        inputs.sort_unstable();
        inputs.dedup();
        inputs
    }

    /// The function takes the address, the inputs and the header's first arguments. The address is an integer,
    /// since a function that takes a pointer has its caller's lanes.
    fn copy(&self, function: &Function, inputs: &[Value], outputs: &[Value]) -> Function {
        let head = &function.blocks[self.header];
        let types =
            |values: &[Value]| -> Vec<Type> { values.iter().map(|&value| function.ty(value)).collect() };
        let params = [vec![Type::I64], types(inputs), types(&head.params)].concat();
        let mut out = Builder::new(Function::new("retry", Linkage::Internal, &params, &types(outputs)));
        out.function.inline = Inline::Cold;
        let params = out.function.params().to_vec();
        let (given, first) = params[1..].split_at(inputs.len());
        let mut copies: FxHashMap<Value, Value> = inputs.iter().copied().zip(given.iter().copied()).collect();
        copies.insert(self.address, out.cast(CastOp::Bitcast, params[0], Scalar::Ptr));
        let [header, latch, exit] = [(); 3].map(|()| out.add_block());
        out.jump(header, first);
        copies.extend(
            head.params.iter().map(|&param| (param, out.function.add_param(header, function.ty(param)))),
        );
        for (block, copy) in self.blocks().into_iter().zip([header, latch]) {
            for_each_operand(function, block, |value| {
                copies.extend(
                    function.as_const(value).map(|bits| (value, out.constant(function.ty(value), bits))),
                );
            });
            out.block = copy;
            for &inst in &function.blocks[block].insts {
                let mut data = function.values[inst].clone();
                data.op.map_operands(|operand| copies[&operand]);
                out.loc = data.loc;
                copies.insert(inst, out.push(data.op, data.ty));
            }
            let mut terminator = function.blocks[block].terminator.clone();
            terminator.map_operands(|operand| copies[&operand]);
            for Edge { target, .. } in terminator.edges_mut() {
                *target = if *target == self.exit {
                    exit
                } else if *target == self.latch {
                    latch
                } else {
                    header
                };
            }
            out.terminate(terminator);
        }
        out.block = exit;
        out.terminate(Terminator::Return(outputs.iter().map(|value| copies[value]).collect()));
        let mut callee = out.finish();
        canonicalise(&mut callee);
        callee
    }

    /// Puts a call in the loop's place, and gives its results.
    fn replace(&self, out: &mut Builder, callee: FuncId, inputs: &[Value], results: &[Type]) -> Vec<Value> {
        let head = std::mem::take(&mut out.function.blocks[self.header]);
        out.function.blocks[self.latch] = Default::default();
        (out.block, out.loc, out.function.blocks[self.header].cold) = (self.header, head.loc, head.cold);
        let mut arguments = vec![out.cast(CastOp::Bitcast, self.address, Scalar::I64)];
        arguments.extend(inputs);
        arguments.extend(head.params.iter().map(|&param| out.function.add_param(self.header, out.ty(param))));
        let results = out.call(callee, &arguments, results);
        out.jump(self.exit, &[]);
        results.to_vec()
    }
}
