//! Guesses the stride of an integer that varies only because some path replaces it with a uniform one.
//!
//! An id that is reset to zero in a rare mode, or handed back by a callee, is still an id in most bundles. The guess
//! is tested before an access relies on it, so a wrong one costs only time.
//!
//! Cost: linear for each level of nested loops.

use crate::arena::operations;
use crate::instances::Instance;
use gantry_analysis::affine::{Stride, stride_of};
use gantry_analysis::dataflow::{Fact, solve};
use gantry_ir::{FuncId, Function, Module, Op, SecondaryMap, Terminator, Type, Value};

/// What a value is, on the paths where it is not uniform.
#[derive(Clone, Copy, Default, PartialEq)]
pub(super) enum Likely<T> {
    #[default]
    Uniform,
    Is(T),
    Unknown,
}

impl<T> Likely<T> {
    pub fn known(self) -> Option<T> {
        if let Self::Is(known) = self { Some(known) } else { None }
    }
}

impl<T: Copy + PartialEq> Fact for Likely<T> {
    fn join(self, other: Self) -> Self {
        match (self, other) {
            (Self::Uniform, either) | (either, Self::Uniform) => either,
            _ if self == other => self,
            _ => Self::Unknown,
        }
    }
}

pub(super) type LikelyStrides = SecondaryMap<Value, Likely<i64>>;

/// For each result of each function, the parameter that it hands back.
type HandedBack = SecondaryMap<FuncId, Vec<Likely<usize>>>;

fn is_integer(ty: Type) -> bool {
    ty.scalar.is_int()
}

/// For each instance.
pub(super) fn strides(module: &Module, instances: &[Instance]) -> Vec<LikelyStrides> {
    let mut handed_back = HandedBack::new();
    for instance in instances[1..].iter().rev() {
        handed_back[instance.function] =
            returned_params(&module.functions[instance.function], instance, &handed_back);
    }
    let mut passed = SecondaryMap::<FuncId, Vec<Likely<i64>>>::new();
    let of_instance = |instance: &Instance| {
        let function = &module.functions[instance.function];
        let found = within(function, instance, &passed[instance.function], &handed_back);
        for op in operations(function) {
            let Op::Call(callee, ref arguments) = *op else { continue };
            passed[callee].resize(arguments.len(), Likely::Uniform);
            passed[callee].iter_mut().zip(arguments).for_each(|(all, &own)| *all = all.join(found[own]));
        }
        found
    };
    instances.iter().map(of_instance).collect()
}

/// The fact of a value that is one of some others, if it is such a value.
fn of_choice<T: Copy + PartialEq>(
    function: &Function,
    value: Value,
    known: &SecondaryMap<Value, Likely<T>>,
    handed_back: &HandedBack,
) -> Option<Likely<T>> {
    match *function.op(value) {
        Op::Const(_) | Op::Undef => Some(Likely::Uniform),
        Op::Select(_, a, b) => Some(known[a].join(known[b])),
        Op::Result(call, index)
            if let Op::Call(callee, ref arguments) = *function.op(call)
                && let Likely::Is(position) = *handed_back[callee].get(index as usize)? =>
        {
            Some(known[arguments[position]])
        }
        _ => None,
    }
}

fn returned_params(function: &Function, instance: &Instance, handed_back: &HandedBack) -> Vec<Likely<usize>> {
    let schedule = &instance.flow.schedule;
    let found = solve(function, &schedule.cfg, is_integer, Likely::Is, |value, known| {
        of_choice(function, value, known, handed_back).unwrap_or(Likely::Unknown)
    });
    let returned = schedule.order.iter().find_map(|&block| match &function.blocks[block].terminator {
        Terminator::Return(values) => Some(values.iter().map(|&value| found[value]).collect()),
        _ => None,
    });
    returned.unwrap_or_default()
}

fn within(
    function: &Function,
    Instance { flow, params, .. }: &Instance,
    passed: &[Likely<i64>],
    handed_back: &HandedBack,
) -> LikelyStrides {
    let of_amount = |stride: i64| if stride == 0 { Likely::Uniform } else { Likely::Is(stride) };
    let of_param = |index: usize| params[index].stride().map_or_else(|| passed[index], of_amount);
    solve(function, &flow.schedule.cfg, is_integer, of_param, |value, known| {
        let of_operand = |operand: Value| match (flow.shape(operand).into(), known[operand]) {
            (Stride::Unknown, Likely::Is(stride)) => Stride::Constant(stride),
            (certain, _) => certain,
        };
        let computed =
            || function.op(value).is_pure().then(|| stride_of(function, value, of_operand).amount())?;
        (flow.shape(value).stride().map(of_amount))
            .or_else(|| of_choice(function, value, known, handed_back))
            .or_else(|| computed().map(of_amount))
            .unwrap_or(Likely::Unknown)
    })
}
