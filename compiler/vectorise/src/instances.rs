//! The versions of each function that a kernel needs, with the shapes of their values.
//!
//! A function that stayed a call is vectorised once for each pattern of shapes in which its callers pass integers
//! and pointers. Past a budget it is vectorised once, for the join of them all. A cold one runs lane by lane in
//! scalar form instead, which is much less code.
//!
//! Cost: each function is analysed a bounded number of times.

use super::arena::{PrivateLayout, operations};
use super::{Layout, Plan};
use gantry_analysis::call_order::callers_first;
use gantry_analysis::divergence::Divergence;
use gantry_analysis::shape::{self, MAX_STRIDE, Shape};
use gantry_ir::{
    AccessKind, EntityRef, EntitySet, FuncId, Function, Inline, Module, Op, Query, SecondaryMap, Space,
    SubGroupOp, Terminator, Type, Value,
};
use rustc_hash::FxHashMap;
use std::cell::{Cell, RefCell};

const MOST_COPIES: usize = 3;
/// Further copies may add this many instructions, and a quarter of the module.
const COPY_BUDGET: usize = 4_000;
/// The results of a function are analysed for so many patterns of uniform arguments, and through so many calls.
const MOST_SUMMARIES: usize = 8;
const DEEPEST_SUMMARY: u32 = 32;

pub struct Instance {
    pub function: FuncId,
    pub lanes: u8,
    pub params: Vec<Shape>,
    pub flow: Divergence,
    /// Whether it changes only its own private memory, so that equal arguments need just one call.
    pub is_pure: bool,
}

impl Instance {
    /// Whether each result is the same in all lanes.
    pub fn uniform_results(&self, module: &Module) -> Vec<bool> {
        uniform_results(&module.functions[self.function], &self.flow)
    }
}

fn uniform_results(function: &Function, flow: &Divergence) -> Vec<bool> {
    let returned = flow.schedule.order.iter().find_map(|&block| match &function.blocks[block].terminator {
        Terminator::Return(values) => {
            Some(values.iter().map(|&value| flow.shape_at(value, block) == Shape::Uniform).collect())
        }
        _ => None,
    });
    returned.unwrap_or_else(|| vec![false; function.results.len()])
}

/// The lane count at which a caller with `lanes` calls `callee`.
pub fn callee_lanes(callee: &Function, lanes: u8) -> u8 {
    if callee.inline == Inline::Cold && has_no_pointers(callee) { 1 } else { lanes }
}

/// A private pointer means something only to code with the caller's lanes.
fn has_no_pointers(function: &Function) -> bool {
    let params = function.params().iter().map(|&param| function.ty(param));
    params.chain(function.results.iter().copied()).all(|ty| ty != Type::PTR)
}

/// Whether two calls share a copy. Floats seldom decide an address, and are not worth one.
pub fn is_same_pattern(callee: &Function, a: &[Shape], b: &[Shape]) -> bool {
    let mut params = callee.params().iter().zip(a.iter().zip(b));
    params.all(|(&param, (a, b))| a == b || callee.ty(param).scalar.is_float())
}

/// The kernel comes first, and callers before their callees.
pub fn analyse(module: &Module, plan: &Plan, private: &PrivateLayout) -> Vec<Instance> {
    Analyser::new(module, plan, private).find(false).expect("there is no budget to pass")
}

/// Gives nothing if a function diverges too deeply: see [`Divergence::within_budget`].
pub fn analyse_within_budget(module: &Module, plan: &Plan, private: &PrivateLayout) -> Option<Vec<Instance>> {
    Analyser::new(module, plan, private).find(true)
}

/// Which results of a function are uniform, if those arguments are.
#[derive(Clone)]
struct Summary {
    arguments: Vec<bool>,
    results: Vec<bool>,
}

/// The shapes that the calls of one function pass.
#[derive(Default)]
struct Patterns {
    each: Vec<Vec<Shape>>,
    is_merged: bool,
}

impl Patterns {
    fn add(&mut self, callee: &Function, shapes: Vec<Shape>) {
        match self.each.iter_mut().find(|known| self.is_merged || is_same_pattern(callee, known, &shapes)) {
            Some(known) => join_into(known, &shapes),
            None => self.each.push(shapes),
        }
        if self.each.len() > MOST_COPIES {
            self.merge();
        }
    }

    fn merge(&mut self) {
        self.each.split_off(1).iter().for_each(|other| join_into(&mut self.each[0], other));
        self.is_merged = true;
    }
}

fn join_into(known: &mut [Shape], shapes: &[Shape]) {
    known.iter_mut().zip(shapes).for_each(|(known, &shape)| *known = known.join(shape));
}

struct Analyser<'a> {
    module: &'a Module,
    plan: &'a Plan,
    private: &'a PrivateLayout,
    order: Vec<FuncId>,
    pure: EntitySet<FuncId>,
    summaries: RefCell<SecondaryMap<FuncId, Vec<Summary>>>,
    /// How many summaries are being made, each for the one before.
    depth: Cell<u32>,
}

impl<'a> Analyser<'a> {
    fn new(module: &'a Module, plan: &'a Plan, private: &'a PrivateLayout) -> Self {
        let (order, mut pure) = (callers_first(module, FuncId::new(0)), EntitySet::new());
        for &id in order[1..].iter().rev() {
            let is_harmless = |op: &Op| match *op {
                Op::Call(callee, _) => pure.contains(callee),
                Op::Store { access, .. } => access.space == Space::Private,
                _ => !op.has_effect(),
            };
            if operations(&module.functions[id]).all(is_harmless) {
                pure.insert(id);
            }
        }
        Self { module, plan, private, order, pure, summaries: RefCell::default(), depth: Cell::new(0) }
    }

    fn is_pure(&self, id: FuncId) -> bool {
        self.pure.contains(id) && has_no_pointers(&self.module.functions[id])
    }

    fn find(&self, has_budget: bool) -> Option<Vec<Instance>> {
        let (functions, entry) = (&self.module.functions, self.order[0]);
        let size: usize = functions.values().map(Function::instruction_count).sum();
        let mut copy_budget = if self.plan.thorough { COPY_BUDGET + size / 4 } else { 0 };
        let mut wanted = FxHashMap::<(FuncId, u8), Patterns>::default();
        let launched = vec![Shape::Uniform; functions[entry].params().len()];
        wanted.entry((entry, self.plan.lanes)).or_default().add(&functions[entry], launched);
        let mut instances = Vec::new();
        for (id, lanes) in self.order.iter().flat_map(|&id| [(id, self.plan.lanes), (id, 1)]) {
            let Some(mut patterns) = wanted.remove(&(id, lanes)) else { continue };
            match copy_budget.checked_sub((patterns.each.len() - 1) * functions[id].instruction_count()) {
                Some(rest) => copy_budget = rest,
                None => patterns.merge(),
            }
            for params in patterns.each {
                let flow = self.flow(id, lanes, &params, has_budget)?;
                self.request_callees(id, lanes, &flow, &mut wanted);
                instances.push(Instance { function: id, lanes, params, flow, is_pure: self.is_pure(id) });
            }
        }
        Some(instances)
    }

    fn request_callees(
        &self,
        id: FuncId,
        lanes: u8,
        flow: &Divergence,
        wanted: &mut FxHashMap<(FuncId, u8), Patterns>,
    ) {
        let functions = &self.module.functions;
        for &block in &flow.schedule.order {
            for &inst in &functions[id].blocks[block].insts {
                let Op::Call(callee, ref arguments) = *functions[id].op(inst) else { continue };
                let lanes = callee_lanes(&functions[callee], lanes);
                let shape = |&value| if lanes == 1 { Shape::Uniform } else { flow.shape_at(value, block) };
                let shapes = arguments.iter().map(shape).collect();
                wanted.entry((callee, lanes)).or_default().add(&functions[callee], shapes);
            }
        }
    }

    fn flow(&self, id: FuncId, lanes: u8, params: &[Shape], has_budget: bool) -> Option<Divergence> {
        let function = &self.module.functions[id];
        let transfer = |value, shape: &dyn Fn(Value) -> Shape| match *function.op(value) {
            _ if lanes == 1 => Shape::Uniform,
            Op::Result(call, index) if self.is_uniform_result(function.op(call), index as usize, shape) => {
                Shape::Uniform
            }
            _ => transfer(function, value, self.plan, self.private, shape),
        };
        match has_budget {
            true => Divergence::within_budget(function, params, transfer),
            false => Some(Divergence::new(function, params, transfer)),
        }
    }

    /// It holds for this call, even if the copy that it reaches also serves less uniform ones.
    fn is_uniform_result(&self, call: &Op, index: usize, shape: &dyn Fn(Value) -> Shape) -> bool {
        let Op::Call(callee, ref arguments) = *call else { return false };
        let function = &self.module.functions[callee];
        let arguments: Vec<bool> = arguments.iter().map(|&value| shape(value) == Shape::Uniform).collect();
        if callee_lanes(function, self.plan.lanes) == 1 {
            return self.is_pure(callee) && !arguments.contains(&false);
        }
        {
            let known = &self.summaries.borrow()[callee];
            if let Some(summary) = known.iter().find(|summary| summary.arguments == arguments) {
                return summary.results[index];
            }
            if known.len() == MOST_SUMMARIES || self.depth.get() == DEEPEST_SUMMARY {
                return false;
            }
        }
        let params: Vec<Shape> = arguments.iter().map(|&is_uniform| uniform_if(is_uniform)).collect();
        self.depth.set(self.depth.get() + 1);
        let flow = self.flow(callee, self.plan.lanes, &params, true);
        self.depth.set(self.depth.get() - 1);
        let results =
            flow.map_or_else(|| vec![false; function.results.len()], |flow| uniform_results(function, &flow));
        let is_uniform = results[index];
        self.summaries.borrow_mut()[callee].push(Summary { arguments, results });
        is_uniform
    }
}

fn uniform_if(is_uniform: bool) -> Shape {
    if is_uniform { Shape::Uniform } else { Shape::Varying }
}

fn transfer(
    function: &Function,
    value: Value,
    plan: &Plan,
    private: &PrivateLayout,
    shape: &dyn Fn(Value) -> Shape,
) -> Shape {
    match *function.op(value) {
        Op::Query(query) => query_shape(query, plan),
        Op::SlotAddress(_) if private.interleaved => Shape::Uniform,
        Op::SlotAddress(_) if private.size <= MAX_STRIDE as u64 => Shape::Strided(private.size as i64),
        Op::Load { address, access, .. } => uniform_if(
            access.space != Space::Private
                && access.kind != AccessKind::Atomic
                && shape(address) == Shape::Uniform,
        ),
        Op::SubGroup { op, value, operand } => uniform_if(match op {
            SubGroupOp::Ballot | SubGroupOp::Barrier | SubGroupOp::Yield => true,
            SubGroupOp::Shuffle => shape(operand) == Shape::Uniform || shape(value) == Shape::Uniform,
            SubGroupOp::Reduce { cluster, .. } => cluster >= plan.lanes,
            SubGroupOp::Scan { .. } => false,
        }),
        Op::SlotAddress(_) | Op::Result(..) => Shape::Varying,
        ref op if op.has_effect() => Shape::Varying,
        _ => shape::of_arithmetic(function, value, shape),
    }
}

pub fn query_shape(query: Query, plan: &Plan) -> Shape {
    let (Query::GlobalId(dimension) | Query::LocalId(dimension) | Query::GroupId(dimension)) = query else {
        return if query == Query::SubGroupLocalId { Shape::Strided(1) } else { Shape::Uniform };
    };
    let steps = match query {
        Query::LocalId(_) => !plan.merged,
        Query::GroupId(_) => plan.merged,
        _ => true,
    };
    match plan.layout {
        Layout::Rows(axis) if steps && axis == dimension => Shape::Strided(1),
        Layout::Linear if steps && plan.extents[usize::from(dimension)] != Some(1) => Shape::Varying,
        _ => Shape::Uniform,
    }
}
