//! Rewrites one function: gives it and its pointers their extra values, and puts in the checks.

use super::bounds::Bounds;
use super::local::Group;
use super::{ObjectKind, Survey, Touch};
use gantry_ir::cfg::Cfg;
use gantry_ir::{
    BinOp, Block, Builder, EntityRef, FuncId, Function, Linkage, Loc, Module, Op, Slot, Space, Terminator,
    Type, Value,
};
use rustc_hash::FxHashMap;

/// What every function gets after its own parameters, their bounds and its caller's position.
#[derive(Clone, Copy)]
pub struct Context {
    /// The linear global id.
    pub work_item: Value,
    pub group: Option<Group>,
}

impl Context {
    pub fn words(self) -> impl Iterator<Item = Value> {
        std::iter::once(self.work_item).chain(self.group.into_iter().flat_map(Group::words))
    }
}

pub struct Checker<'a> {
    pub builder: Builder,
    pub survey: &'a mut Survey,
    pub context: Context,
    /// The position of the call, which stands in for the missing positions of library code.
    caller: Value,
    is_library: bool,
    bounds: FxHashMap<Value, Bounds>,
    slots: FxHashMap<Slot, usize>,
}

impl std::ops::Deref for Checker<'_> {
    type Target = Builder;

    fn deref(&self) -> &Builder {
        &self.builder
    }
}

impl std::ops::DerefMut for Checker<'_> {
    fn deref_mut(&mut self) -> &mut Builder {
        &mut self.builder
    }
}

fn pointers_among(types: &[Type]) -> usize {
    types.iter().filter(|&&ty| ty == Type::PTR).count()
}

pub fn function(module: &Module, id: FuncId, survey: &mut Survey) -> Function {
    let mut function = module.functions[id].clone();
    function.linkage = Linkage::Internal;
    let cfg = Cfg::new(&function);
    let mut bounds = FxHashMap::default();
    for block in function.blocks.keys() {
        if !cfg.is_reachable(block) {
            function.blocks[block] = Default::default();
        }
        for param in function.blocks[block].params.clone() {
            if function.ty(param) == Type::PTR {
                bounds.insert(
                    param,
                    Bounds::from_words(std::array::from_fn(|_| function.add_param(block, Type::I64))),
                );
            }
        }
    }
    function.results.extend(vec![Type::I64; pointers_among(&function.results) * Bounds::WORDS]);
    let mut parameter = |ty| function.add_param(Block::ENTRY, ty);
    let (caller, work_item) = (parameter(Type::I64), parameter(Type::I64));
    let group = survey.pool.map(|_| Group::from_words(Group::TYPES.map(parameter)));
    let context = Context { work_item, group };
    let is_library = function.values.values().all(|data| data.loc == Loc::NONE);
    let mut checker =
        Checker { caller, is_library, bounds, ..Checker::new(Builder::new(function), survey, context) };
    cfg.order.iter().for_each(|&block| checker.rewrite_block(module, &module.functions[id], block));
    checker.builder.finish()
}

impl<'a> Checker<'a> {
    /// For code that has no caller and no pointers of its own.
    pub fn new(mut builder: Builder, survey: &'a mut Survey, context: Context) -> Self {
        let caller = builder.int(Type::I64, 0);
        Self {
            builder,
            survey,
            context,
            caller,
            is_library: false,
            bounds: FxHashMap::default(),
            slots: FxHashMap::default(),
        }
    }

    /// The position of the instruction being rewritten, as an `I64`.
    pub fn site(&mut self) -> Value {
        match self.loc {
            Loc::NONE => self.caller,
            Loc(number) => self.constant(Type::I64, number.into()),
        }
    }

    pub fn bounds_of(&mut self, pointer: Value) -> Bounds {
        self.bounds.get(&pointer).copied().unwrap_or_else(|| self.untraced(pointer, false))
    }

    pub fn place(&mut self, inst: Value) {
        self.builder.function.blocks[self.builder.block].insts.push(inst);
    }

    /// Runs `body` only if the condition holds.
    pub fn when(&mut self, condition: Value, is_cold: bool, body: impl FnOnce(&mut Self)) {
        let (then, done) = (self.add_block(), self.add_block());
        self.function.blocks[then].cold = is_cold;
        self.branch(condition, then, done);
        self.block = then;
        body(self);
        self.jump(done, &[]);
        self.block = done;
    }

    /// The values, and then the bounds of each pointer among them.
    fn with_bounds(&mut self, values: &[Value]) -> Vec<Value> {
        let mut all = values.to_vec();
        for &value in values {
            if self.ty(value) == Type::PTR {
                all.extend(self.bounds_of(value).words());
            }
        }
        all
    }

    fn rewrite_block(&mut self, module: &Module, original: &Function, block: Block) {
        let data = &original.blocks[block];
        self.block = block;
        self.function.blocks[block].insts.clear();
        let is_result = |inst: &&Value| matches!(original.op(**inst), Op::Result(..));
        // Checks split blocks, so each result moves up to its call.
        let mut results = FxHashMap::<Value, Vec<Value>>::default();
        for &result in data.insts.iter().filter(is_result) {
            original.op(result).for_each_operand(|call| results.entry(call).or_default().push(result));
        }
        for &inst in data.insts.iter().filter(|inst| !is_result(inst)) {
            self.loc = original.values[inst].loc;
            match original.op(inst) {
                Op::Call(callee, arguments) => {
                    let results = results.remove(&inst).unwrap_or_default();
                    self.rewrite_call(
                        inst,
                        (*callee, &module.functions[*callee].results),
                        arguments,
                        &results,
                    );
                }
                Op::Barrier => self.checked_barrier(),
                _ => self.rewrite_instruction(original, inst),
            }
        }
        self.loc = data.loc;
        let mut terminator = data.terminator.clone();
        for edge in terminator.edges_mut() {
            edge.arguments = self.with_bounds(&edge.arguments);
        }
        if let Terminator::Return(values) = &mut terminator {
            *values = self.with_bounds(values);
        }
        self.terminate(terminator);
    }

    fn rewrite_call(
        &mut self,
        call: Value,
        (callee, types): (FuncId, &[Type]),
        arguments: &[Value],
        results: &[Value],
    ) {
        let callee = self.survey.ids[callee].unwrap_or(callee);
        let mut arguments = self.with_bounds(arguments);
        arguments.push(self.site());
        arguments.extend(self.context.words());
        self.function.values[call].op = Op::Call(callee, arguments.into());
        self.place(call);
        for &result in results {
            self.place(result);
            if let (&Op::Result(_, index), Type::PTR) = (self.function.op(result), self.ty(result)) {
                let first = types.len() + pointers_among(&types[..index as usize]) * Bounds::WORDS;
                let words =
                    std::array::from_fn(|word| self.push(Op::Result(call, (first + word) as u32), Type::I64));
                self.bounds.insert(result, Bounds::from_words(words));
            }
        }
        if self.survey.waits[callee.index()] {
            self.leave_if_diverged();
        }
    }

    fn rewrite_instruction(&mut self, original: &Function, inst: Value) {
        match Touch::of(original, inst) {
            Some(touch) => self.guard(inst, &touch),
            None => self.place(inst),
        }
        if original.ty(inst) != Type::PTR {
            return;
        }
        let bounds = match *original.op(inst) {
            Op::Binary(BinOp::PtrAdd, base, bytes) => {
                let bounds = self.bounds_of(base);
                let offset = match [bounds.offset, bytes].map(|value| self.function.as_const(value)) {
                    [Some(offset), Some(bytes)] => self.constant(Type::I64, offset.wrapping_add(bytes)),
                    _ => self.binary(BinOp::Add, bounds.offset, bytes),
                };
                Bounds { offset, ..bounds }
            }
            Op::Select(condition, a, b) => {
                let [a, b] = [a, b].map(|pointer| self.bounds_of(pointer).words());
                Bounds::from_words(std::array::from_fn(|word| self.select(condition, a[word], b[word])))
            }
            Op::SlotAddress(slot) => {
                let data = &original.slots[slot];
                let kind = ObjectKind::Variable { size: data.size, place: 0 };
                let index = *self
                    .slots
                    .entry(slot)
                    .or_insert_with(|| self.survey.add(&data.name, Space::Private, kind));
                Bounds::of_variable(&mut self.builder, self.survey, index)
            }
            Op::GlobalAddress(global) => {
                let index = self.survey.variables[&global];
                let bounds = Bounds::of_variable(&mut self.builder, self.survey, index);
                if let (Space::Local, Some(group)) = (self.survey.objects[index].space, self.context.group) {
                    self.function.values[inst].op = Op::Binary(BinOp::PtrAdd, group.pool, bounds.to_pool);
                }
                bounds
            }
            _ => self.untraced(inst, self.is_library),
        };
        self.bounds.insert(inst, bounds);
    }
}
