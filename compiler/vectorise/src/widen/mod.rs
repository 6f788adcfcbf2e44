//! The vectoriser: rewrites the code of one work-item as the code of a bundle.
//!
//! A uniform or strided value stays a scalar, that of lane 0, and any other becomes a vector. Divergent control
//! becomes masks. Code with effects runs only while at least one lane is active, so a uniform access needs no
//! mask, and an inactive lane never touches memory.
//!
//! Requires: canonical, reducible control flow, and queries, barriers and sub-group operations only in the
//! kernel's own function. Ensures: work-group IR, except that barriers remain. Much of it is dead code.
//! Cost: linear.

mod address;
mod agreement;
mod atomics;
mod batches;
mod blocks;
mod calls;
mod control;
mod copies;
mod fields;
mod gather;
mod guards;
mod lanes;
mod likely;
mod memory;
mod offsets;
mod patterns;
mod planner;
mod pointers;
mod private;
mod queries;
mod run_lengths;
mod speculate;
mod sub_group;
mod tables;
mod transpose;
mod values;
mod window;

use super::arena::{ArenaLayout, GlobalLayout, LocalLayout, PrivateLayout, operations, reserve};
use super::inputs::{Bundle, Input};
use super::instances::{self, Instance};
use super::notes::{Finding, Note};
use super::tally::Tally;
use super::{Plan, Target, debug, parameters};
use gantry_analysis::affine::offsets::Offsets;
use gantry_analysis::affine::speculation::Runs;
use gantry_analysis::alignment::Alignment;
use gantry_analysis::divergence::Divergence;
use gantry_analysis::provenance::Provenances;
use gantry_analysis::shape::Shape;
use gantry_ir::debug::VariablePlace;
use gantry_ir::{
    Block, Builder, EntitySet, FuncId, Function, Kernel, Linkage, Module, Op, ParamKind, Scalar,
    SecondaryMap, Space, Type, Value, Variable,
};
use rustc_hash::FxHashMap;

pub use transpose::MOST_PERMUTED_LANES;

pub struct Widened {
    pub bundle: Bundle,
    /// They are the functions of the work-group module from its second on.
    pub callees: Vec<Function>,
    pub arena: ArenaLayout,
    pub tally: Option<Tally>,
    pub variables: Vec<VariablePlace>,
}

pub fn module(
    module: &Module,
    kernel: &Kernel,
    plan: &Plan,
    target: Target,
    globals: &GlobalLayout,
    notes: &mut Vec<Note>,
) -> Widened {
    let private = PrivateLayout::new(module);
    let locals = LocalLayout::new(module);
    let instances = instances::analyse(module, plan, &private);
    let variables = match plan.keeps_variables {
        true => debug::places(module, &instances, &private, &locals, globals),
        false => Vec::new(),
    };
    let mut arena_end = locals.end;
    let mailboxes =
        instances.iter().skip(1).map(|callee| calls::Mailbox::new(module, callee, &mut arena_end)).collect();
    let pointers = pointers::analyse(module, kernel, plan, &private, &instances);
    let likely = match plan.thorough && plan.lanes > 1 {
        true => likely::strides(module, &instances),
        false => vec![Default::default(); instances.len()],
    };
    let is_repeated = |address| instances[0].flow.shape(address).stride().is_none_or(|stride| stride == 0);
    let tally = plan
        .disjoint_buffers
        .then(|| Tally::new(&module.functions[instances[0].function], is_repeated, &mut arena_end));
    let shared = Shared {
        module,
        plan,
        target,
        globals,
        locals,
        private,
        instances: &instances,
        mailboxes,
        pointers,
        likely,
        tally: tally.flatten(),
    };

    let mut widener = Widener::new(&shared, 0, &[], &mut arena_end, notes);
    widener.enter_kernel(kernel);
    let bundle = widener.run(None);
    let callees = (1..).zip(&shared.mailboxes).map(|(callee, mailbox)| {
        let mut widener = Widener::new(&shared, callee, &calls::INPUTS, &mut arena_end, notes);
        widener.enter_callee(mailbox);
        widener.run(Some(mailbox)).function
    });
    let callees = callees.collect();
    let frame_align = shared.private.align.max(64);
    let frames = reserve(&mut arena_end, 0, frame_align);
    let frame_size = shared.private.size * u64::from(plan.lanes);
    Widened {
        bundle,
        callees,
        arena: ArenaLayout { frames, frame_size, frame_per_bundle: false, frame_align },
        tally: shared.tally,
        variables,
    }
}

/// What the wideners of all functions read.
struct Shared<'a> {
    module: &'a Module,
    plan: &'a Plan,
    target: Target,
    globals: &'a GlobalLayout,
    locals: LocalLayout,
    private: PrivateLayout,
    instances: &'a [Instance],
    /// For each instance after the first.
    mailboxes: Vec<calls::Mailbox>,
    pointers: FxHashMap<FuncId, pointers::Pointers>,
    /// For each instance.
    likely: Vec<likely::LikelyStrides>,
    tally: Option<Tally>,
}

/// A value's lane 0 and its vector, as far as its shape calls for them.
#[derive(Clone, Copy)]
struct Form<T> {
    scalar: Option<T>,
    vector: Option<T>,
}

impl<T> Default for Form<T> {
    fn default() -> Self {
        Self { scalar: None, vector: None }
    }
}

/// How a value reaches uses outside its loop.
#[derive(Clone, Copy, Default)]
struct Escape {
    /// Its latest definition.
    latest: Form<Variable>,
    /// For each lane, the latest definition in which that lane was active.
    by_lane: Option<Variable>,
}

struct Widener<'a> {
    shared: &'a Shared<'a>,
    id: FuncId,
    source: &'a Function,
    flow: &'a Divergence,
    likely: &'a likely::LikelyStrides,
    provenances: &'a Provenances,
    alignments: &'a SecondaryMap<Value, Alignment>,
    lanes: u8,
    out: Builder,
    inputs: Vec<Input>,
    /// The source block being rewritten, and its active lanes. No mask means all of them.
    at: Block,
    mask: Option<Value>,
    forms: SecondaryMap<Value, Form<Value>>,
    escapes: FxHashMap<Value, Escape>,
    fixed: FxHashMap<Value, offsets::Fixed>,
    /// The fixed parameters of loops, each with its lane 0.
    carried: FxHashMap<Value, (Offsets, Variable)>,
    /// The values that anything uses.
    used: EntitySet<Value>,
    /// What each call returned.
    results: FxHashMap<Value, Vec<Value>>,
    agreements: agreement::Agreements,
    run_lengths: FxHashMap<(Value, Runs), run_lengths::Answer>,
    /// The roots of addresses whose stores may bypass the cache.
    streams: EntitySet<Value>,
    /// The arena offsets of this function's scratch cells.
    cells: Vec<u64>,
    arena_end: &'a mut u64,
    notes: &'a mut Vec<Note>,
}

impl<'a> Widener<'a> {
    fn new(
        shared: &'a Shared<'a>,
        index: usize,
        inputs: &[Input],
        arena_end: &'a mut u64,
        notes: &'a mut Vec<Note>,
    ) -> Self {
        let instance = &shared.instances[index];
        let source = &shared.module.functions[instance.function];
        let function = Function::new(&source.name, Linkage::Internal, &vec![Type::PTR; inputs.len()], &[]);
        let mut used = EntitySet::with_capacity(source.values.len());
        let mut mark = |value: Value| used.extend([value]);
        operations(source).for_each(|op| op.for_each_operand(&mut mark));
        source.blocks.values().for_each(|block| block.terminator.for_each_operand(&mut mark));
        Self {
            shared,
            id: instance.function,
            source,
            flow: &instance.flow,
            likely: &shared.likely[index],
            provenances: &shared.pointers[&instance.function].provenances,
            alignments: &shared.pointers[&instance.function].alignments,
            lanes: instance.lanes,
            out: Builder::new(function),
            inputs: inputs.to_vec(),
            at: Block::ENTRY,
            mask: None,
            forms: SecondaryMap::with_capacity(source.values.len()),
            escapes: FxHashMap::default(),
            fixed: FxHashMap::default(),
            carried: FxHashMap::default(),
            used,
            results: FxHashMap::default(),
            agreements: Default::default(),
            run_lengths: FxHashMap::default(),
            streams: EntitySet::new(),
            cells: Vec::new(),
            arena_end,
            notes,
        }
    }

    fn enter_kernel(&mut self, kernel: &Kernel) {
        let may_stream = self.shared.plan.streaming && !memory::may_publish(self.shared.module);
        for (index, (&value, (param, _))) in
            self.source.params().iter().zip(parameters::flattened(kernel)).enumerate()
        {
            self.forms[value].scalar =
                Some(self.input_of_type(Input::Argument(index), self.source.ty(value)));
            if may_stream
                && param.kind == ParamKind::Pointer(Space::Global)
                && parameters::is_only_accessed(self.source, value, |op| matches!(op, Op::Store { .. }))
            {
                self.streams.insert(value);
            }
        }
        for (size, index) in parameters::buffer_sizes(self.source, kernel) {
            self.forms[size].scalar = Some(self.input_of_type(Input::BufferSize(index), Type::I32));
        }
        self.mask = self.tail_mask();
    }

    fn input(&mut self, input: Input) -> Value {
        let is_pointer = matches!(input, Input::Launch | Input::Arena | Input::Frame);
        self.input_of_type(input, if is_pointer { Type::PTR } else { Type::I64 })
    }

    fn input_of_type(&mut self, input: Input, ty: Type) -> Value {
        if let Some(index) = self.inputs.iter().position(|&known| known == input) {
            return self.out.function.params()[index];
        }
        self.inputs.push(input);
        self.out.function.add_param(Block::ENTRY, ty)
    }

    fn shape(&self, value: Value) -> Shape {
        self.flow.shape_at(value, self.at)
    }

    fn vector_type(&self, scalar: Scalar) -> Type {
        Type::new(scalar, self.lanes)
    }

    fn note(&mut self, finding: Finding) {
        self.notes.push(Note { loc: self.out.loc, finding });
    }

    /// Rewrites one instruction that is not a plain load or store.
    fn instruction(&mut self, inst: Value) {
        match *self.source.op(inst) {
            Op::Query(query) => self.query(inst, query),
            Op::GlobalAddress(id) => {
                let address = self.global_address(id);
                self.define_as(inst, address);
            }
            Op::SlotAddress(slot) => self.slot_address(inst, slot),
            Op::SpaceOf(address) => self.space_of(inst, address),
            Op::Load { address, .. } | Op::Store { address, .. } => self.atomic_access(inst, address),
            Op::Atomic { address, .. } | Op::CompareExchange { address, .. } => {
                self.atomic_access(inst, address)
            }
            Op::Call(callee, ref arguments) => self.call(inst, callee, arguments),
            Op::Result(call, index) => self.call_result(inst, call, index),
            Op::Host(service, words) => self.host_call(inst, service, words),
            Op::SubGroup { op, value, operand } => self.sub_group(inst, op, value, operand),
            Op::Barrier if self.shared.plan.is_one_bundle() => {}
            Op::Barrier | Op::Fence => drop(self.out.push(self.source.op(inst).clone(), Type::VOID)),
            _ => self.arithmetic(inst),
        }
    }
}
