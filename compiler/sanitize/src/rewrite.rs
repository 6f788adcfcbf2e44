//! Rewrites one function: gives it and its pointers their extra values, and puts in the checks.

use super::bounds::Bounds;
use super::global::Party;
use super::local::Group;
use super::ordering::{Exchanges, Ordering};
use super::{Fault, ObjectKind, Survey, Touch, unwritten};
use gantry_ir::cfg::Cfg;
use gantry_ir::{
    BinOp, Block, Builder, Cond, Edge, EntityRef, EntitySet, FuncId, Function, Linkage, Loc, Module, Op,
    Slot, Space, Terminator, Type, Value,
};
use rustc_hash::FxHashMap;

/// What every function gets after its own parameters, their bounds and its caller's position.
#[derive(Clone, Copy)]
pub struct Context {
    /// The linear global id.
    pub work_item: Value,
    pub group: Option<Group>,
    pub party: Option<Party>,
}

impl Context {
    pub fn words(self) -> impl Iterator<Item = Value> {
        let party = self.party.into_iter().flat_map(|party| [party.stamp, party.to_readers]);
        std::iter::once(self.work_item).chain(self.group.into_iter().flat_map(Group::words)).chain(party)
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
    own_marks: FxHashMap<Slot, Value>,
    pub tracks_taints: bool,
    pub taints: FxHashMap<Value, Value>,
    /// The values that may have a taint. Such a parameter of a block is given one more.
    suspects: EntitySet<Value>,
    /// Of the kernel's own function. In others, anything that the kernel does may come before and after.
    ordering: Option<Ordering>,
    of_kernel: Exchanges,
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

pub fn function(module: &Module, id: FuncId, kernel: FuncId, survey: &mut Survey) -> Function {
    let mut function = module.functions[id].clone();
    function.linkage = Linkage::Internal;
    let cfg = Cfg::new(&function);
    let is_library = function.values.values().all(|data| data.loc == Loc::NONE);
    let tracks_taints = survey.checks.unwritten && !is_library;
    let suspects = if tracks_taints { unwritten::suspects(&function) } else { EntitySet::new() };
    let ordering = (survey.checks.races && id == kernel).then(|| Ordering::new(&function, survey));
    let (mut bounds, mut taints) = (FxHashMap::default(), FxHashMap::default());
    for block in function.blocks.keys() {
        if !cfg.is_reachable(block) {
            function.blocks[block] = Default::default();
        }
        let params = function.blocks[block].params.clone();
        for &param in &params {
            if function.ty(param) == Type::PTR {
                bounds
                    .insert(param, Bounds::from_words(Bounds::TYPES.map(|ty| function.add_param(block, ty))));
            }
        }
        for param in params.into_iter().filter(|&param| suspects.contains(param)) {
            taints.insert(param, function.add_param(block, Type::I32));
        }
    }
    function.results.extend(Bounds::TYPES.repeat(pointers_among(&function.results)));
    let mut parameter = |ty| function.add_param(Block::ENTRY, ty);
    let (caller, work_item) = (parameter(Type::I64), parameter(Type::I64));
    let group = survey.pool.map(|_| Group::from_words(Group::TYPES.map(&mut parameter)));
    let party =
        survey.checks.races.then(|| Party { stamp: parameter(Type::I64), to_readers: parameter(Type::I64) });
    let of_kernel = survey.exchanges[kernel];
    let plain = Checker::new(Builder::new(function), survey, Context { work_item, group, party });
    let mut checker =
        Checker { caller, is_library, bounds, tracks_taints, taints, suspects, ordering, of_kernel, ..plain };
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
            own_marks: FxHashMap::default(),
            tracks_taints: false,
            taints: FxHashMap::default(),
            suspects: EntitySet::new(),
            ordering: None,
            of_kernel: Exchanges::default(),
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

    pub fn exchanges_around(&self, inst: Value) -> Exchanges {
        self.ordering.as_ref().map_or(self.of_kernel, |ordering| ordering.around(inst))
    }

    pub fn place(&mut self, inst: Value) {
        self.builder.function.blocks[self.builder.block].insts.push(inst);
    }

    /// Runs `body` only if the condition holds.
    pub fn when(&mut self, condition: Value, is_cold: bool, body: impl FnOnce(&mut Self)) {
        match self.function.as_const(condition) {
            Some(0) => return,
            Some(_) => return body(self),
            None => {}
        }
        let (then, done) = (self.add_block(), self.add_block());
        self.function.blocks[then].cold = is_cold;
        self.branch(condition, then, done);
        self.block = then;
        body(self);
        self.jump(done, &[]);
        self.block = done;
    }

    /// What `body` gives if the condition holds, and `otherwise` if not.
    pub fn value_when(
        &mut self,
        condition: Value,
        otherwise: Value,
        body: impl FnOnce(&mut Self) -> Value,
    ) -> Value {
        let (then, done) = (self.add_block(), self.add_block());
        self.branch(condition, then, Edge { target: done, arguments: vec![otherwise] });
        self.block = then;
        let value = body(self);
        self.jump(done, &[value]);
        self.block = done;
        let ty = self.ty(value);
        self.function.add_param(done, ty)
    }

    /// Runs `body` on each multiple of `step` below `end`. Both are `I64`.
    pub fn for_each_step(&mut self, end: Value, step: Value, body: impl FnOnce(&mut Self, Value)) {
        let ([head, turn, done], zero) = ([(); 3].map(|()| self.add_block()), self.int(Type::I64, 0));
        let position = self.function.add_param(head, Type::I64);
        self.jump(head, &[zero]);
        self.block = head;
        let has_more = self.compare(Cond::ULt, position, end);
        self.branch(has_more, turn, done);
        self.block = turn;
        body(self, position);
        let next = self.binary(BinOp::Add, position, step);
        self.jump(head, &[next]);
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
        if block == Block::ENTRY && self.tracks_taints {
            self.own_marks = original
                .slots
                .iter()
                .filter_map(|(slot, data)| Some((slot, self.make_marks(data)?)))
                .collect();
        }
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
        self.require_written(data.terminator.own_operands());
        for edge in terminator.edges_mut() {
            let plain = std::mem::take(&mut edge.arguments);
            edge.arguments = self.with_bounds(&plain);
            for (&param, argument) in original.blocks[edge.target].params.iter().zip(plain) {
                edge.arguments.extend(self.suspects.contains(param).then(|| self.taint_or_none(argument)));
            }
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
        self.require_written(arguments);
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
                let words = std::array::from_fn(|word| {
                    self.push(Op::Result(call, (first + word) as u32), Bounds::TYPES[word])
                });
                self.bounds.insert(result, Bounds::from_words(words));
            }
        }
        if self.survey.waits[callee.index()] {
            self.leave_if_diverged();
        }
    }

    fn rewrite_instruction(&mut self, original: &Function, inst: Value) {
        match (Touch::of(original, inst), original.op(inst)) {
            (Some(touch), _) => {
                let leaves = touch.stored.filter(|_| matches!(touch.space, Space::Global | Space::Local));
                self.require_written(&Vec::from_iter(leaves.into_iter().chain([touch.address])));
                self.guard(inst, &touch);
                touch.stored.into_iter().for_each(|stored| self.note_escape(stored));
            }
            (None, op) => {
                match *op {
                    Op::Binary(BinOp::UDiv | BinOp::SDiv | BinOp::URem | BinOp::SRem, _, divisor) => {
                        self.check_divisor(divisor)
                    }
                    Op::Cast(_, operand) => self.note_escape(operand),
                    _ => {}
                }
                self.place(inst);
                if op.is_pure() {
                    self.pass_taints(inst, op);
                }
            }
        }
        if original.ty(inst) == Type::PTR {
            self.trace_pointer(original, inst);
        }
    }

    fn check_divisor(&mut self, divisor: Value) {
        if self.survey.checks.division
            && !self.is_library
            && self.function.as_const(divisor).is_none_or(|bits| bits == 0)
        {
            let is_zero = self.compare_imm(Cond::Eq, divisor, 0);
            self.when(is_zero, true, |this| {
                let (site, nothing) = (this.site(), this.int(Type::I64, 0));
                this.report(Fault::Division, None, site, nothing, nothing);
            });
        }
    }

    fn trace_pointer(&mut self, original: &Function, inst: Value) {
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
                let bounds = Bounds::of_variable(&mut self.builder, self.survey, index);
                match self.own_marks.get(&slot) {
                    Some(&own_marks) => {
                        Bounds { own_marks, has_own_marks: self.constant(Type::BOOL, 1), ..bounds }
                    }
                    None => bounds,
                }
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
