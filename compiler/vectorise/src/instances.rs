//! The versions of each function that a kernel needs, with the shapes of their values.
//!
//! A function that stayed a call is vectorised once, for the join of the shapes that its callers pass. A cold
//! one runs lane by lane in scalar form instead, which is much less code.

use super::arena::PrivateLayout;
use super::{Layout, Plan};
use gantry_analysis::divergence::Divergence;
use gantry_analysis::shape::{self, MAX_STRIDE, Shape};
use gantry_ir::{
    AccessKind, EntityRef, EntitySet, FuncId, Function, Inline, Module, Op, Query, Space, SubGroupOp, Type,
    Value,
};
use rustc_hash::FxHashMap;

pub struct Instance {
    pub function: FuncId,
    pub lanes: u8,
    pub params: Vec<Shape>,
    pub flow: Divergence,
}

/// The lane count at which a caller with `lanes` calls `callee`.
pub fn callee_lanes(callee: &Function, lanes: u8) -> u8 {
    let mut types =
        callee.params().iter().map(|&param| callee.ty(param)).chain(callee.results.iter().copied());
    // A private pointer means something only to code with the caller's lanes.
    if callee.inline == Inline::Cold && types.all(|ty| ty != Type::PTR) { 1 } else { lanes }
}

/// The kernel comes first, and callers before their callees.
pub fn analyse(module: &Module, plan: &Plan, private: &PrivateLayout) -> Vec<Instance> {
    find(module, plan, private, false).expect("there is no budget to pass")
}

/// Gives nothing if a function diverges too deeply: see [`Divergence::within_budget`].
pub fn analyse_within_budget(module: &Module, plan: &Plan, private: &PrivateLayout) -> Option<Vec<Instance>> {
    find(module, plan, private, true)
}

fn find(module: &Module, plan: &Plan, private: &PrivateLayout, has_budget: bool) -> Option<Vec<Instance>> {
    let entry = FuncId::new(0);
    let mut wanted = FxHashMap::<(FuncId, u8), Vec<Shape>>::default();
    wanted.insert((entry, plan.lanes), vec![Shape::Uniform; module.functions[entry].params().len()]);
    let mut instances = Vec::new();
    for id in callers_first(module, entry) {
        let function = &module.functions[id];
        for lanes in [plan.lanes, 1] {
            let Some(params) = wanted.remove(&(id, lanes)) else { continue };
            let transfer = |value, shape: &dyn Fn(Value) -> Shape| match lanes {
                1 => Shape::Uniform,
                _ => transfer(function, value, plan, private, shape),
            };
            let flow = match has_budget {
                true => Divergence::within_budget(function, &params, transfer)?,
                false => Divergence::new(function, &params, transfer),
            };
            for &block in &flow.schedule.order {
                for &inst in &function.blocks[block].insts {
                    let Op::Call(callee, arguments) = function.op(inst) else { continue };
                    let callee_lanes = callee_lanes(&module.functions[*callee], lanes);
                    let shapes = arguments.iter().map(|&argument| match flow.shape_at(argument, block) {
                        _ if callee_lanes == 1 => Shape::Uniform,
                        shape => shape,
                    });
                    let known =
                        wanted.entry((*callee, callee_lanes)).or_insert_with(|| shapes.clone().collect());
                    for (known, shape) in known.iter_mut().zip(shapes) {
                        *known = known.join(shape);
                    }
                }
            }
            instances.push(Instance { function: id, lanes, params, flow });
        }
    }
    Some(instances)
}

/// The functions that `entry` reaches, each before those that it calls.
pub fn callers_first(module: &Module, entry: FuncId) -> Vec<FuncId> {
    let callees = |id: FuncId| {
        super::arena::operations(&module.functions[id]).filter_map(|op| match op {
            Op::Call(callee, _) => Some(*callee),
            _ => None,
        })
    };
    let (mut order, mut seen) = (Vec::new(), EntitySet::new());
    let mut stack = vec![(entry, callees(entry))];
    seen.insert(entry);
    while let Some((id, rest)) = stack.last_mut() {
        match rest.find(|&callee| seen.insert(callee)) {
            Some(callee) => stack.push((callee, callees(callee))),
            None => {
                order.push(*id);
                stack.pop();
            }
        }
    }
    order.reverse();
    order
}

fn transfer(
    function: &Function,
    value: Value,
    plan: &Plan,
    private: &PrivateLayout,
    shape: &dyn Fn(Value) -> Shape,
) -> Shape {
    let uniform_if = |uniform: bool| if uniform { Shape::Uniform } else { Shape::Varying };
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
            SubGroupOp::Ballot | SubGroupOp::Barrier => true,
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
