//! Carries facts across the calls that remain. Constants that every caller passes go down. Then a result that is
//! just an argument, and a parameter that nothing uses, are taken out of the signature.
//!
//! Requires: the kernel's function is first. Ensures: a function that nothing calls any more has no body.
//! Cost: linear.

use crate::clean::{Replacements, clean};
use crate::specialisation::Known;
use gantry_analysis::call_order::callers_first;
use gantry_ir::{
    Block, EntityRef, EntitySet, FuncId, Function, Linkage, Module, Op, SecondaryMap, Terminator, Type, Value,
};

/// `simplify` gets the functions in `changed`, and those of which a parameter turns out to be known.
pub fn propagate_through_calls(
    module: &mut Module,
    changed: &EntitySet<FuncId>,
    simplify: impl Fn(FuncId, &mut Function, &[Known]),
) {
    if module.functions.len() == 1 {
        return;
    }
    let entry = FuncId::new(0);
    let order = callers_first(module, entry);
    let mut passed = SecondaryMap::<FuncId, Option<Vec<Known>>>::new();
    passed[entry] = Some(Vec::new());
    for &id in &order {
        let function = &mut module.functions[id];
        match passed[id].take() {
            _ if function.linkage == Linkage::Import => {}
            None => remove_body(function),
            Some(known) if changed.contains(id) || known.iter().any(|&known| known != Known::Unknown) => {
                simplify(id, function, &known);
                clean(function);
            }
            Some(_) => {}
        }
        note_constants(function, &mut passed);
    }

    let mut trims = SecondaryMap::<FuncId, Option<Trim>>::new();
    for &id in order.iter().rev() {
        let function = &mut module.functions[id];
        if trim_calls(function, &trims) {
            clean(function);
        }
        if id != entry && function.linkage != Linkage::Import {
            trims[id] = trim_signature(function);
        }
    }
}

fn remove_body(function: &mut Function) {
    *function = Function::new(&function.name, Linkage::Internal, &[], &[]);
}

fn note_constants(function: &Function, passed: &mut SecondaryMap<FuncId, Option<Vec<Known>>>) {
    for &inst in function.blocks.values().flat_map(|block| &block.insts) {
        let Op::Call(callee, ref arguments) = *function.op(inst) else { continue };
        let own = arguments.iter().map(|&value| function.as_const(value).map_or(Known::Unknown, Known::Bits));
        let all = passed[callee].get_or_insert_with(|| own.clone().collect());
        all.iter_mut().zip(own).filter(|(all, own)| *all != own).for_each(|(all, _)| *all = Known::Unknown);
    }
}

/// Where a caller now finds a result.
#[derive(Clone, Copy)]
enum Source {
    Result(u32),
    Argument(usize),
}

/// What became of each parameter and result of a function.
#[derive(Clone)]
struct Trim {
    is_kept: Vec<bool>,
    results: Vec<Source>,
}

fn retain<T>(items: &mut Vec<T>, is_kept: &[bool]) {
    let mut is_kept = is_kept.iter();
    items.retain(|_| is_kept.next() == Some(&true));
}

/// Gives nothing if the signature stays as it is.
fn trim_signature(function: &mut Function) -> Option<Trim> {
    let returns: Vec<&Vec<Value>> = (function.blocks.values())
        .filter_map(
            |block| if let Terminator::Return(values) = &block.terminator { Some(values) } else { None },
        )
        .collect();
    let mut positions = SecondaryMap::<Value, Option<usize>>::new();
    function.params().iter().enumerate().for_each(|(position, &param)| positions[param] = Some(position));
    let mut kept = 0..;
    let results: Vec<Source> = (0..function.results.len())
        .map(|index| {
            let first = returns.first().map(|values| values[index]);
            let sole = first.filter(|&first| returns.iter().all(|values| values[index] == first));
            match sole.and_then(|value| positions[value]) {
                Some(position) => Source::Argument(position),
                None => Source::Result(kept.next().unwrap_or_default()),
            }
        })
        .collect();
    let is_returned: Vec<bool> = results.iter().map(|source| matches!(source, Source::Result(_))).collect();
    retain::<Type>(&mut function.results, &is_returned);
    for block in function.blocks.values_mut() {
        if let Terminator::Return(values) = &mut block.terminator {
            retain(values, &is_returned);
        }
    }

    let mut used = EntitySet::new();
    function.map_operands(|value| {
        used.insert(value);
        value
    });
    let is_kept: Vec<bool> = function.params().iter().map(|&param| used.contains(param)).collect();
    retain(&mut function.blocks[Block::ENTRY].params, &is_kept);
    (is_kept.contains(&false) || is_returned.contains(&false)).then_some(Trim { is_kept, results })
}

/// Says whether any call changed.
fn trim_calls(function: &mut Function, trims: &SecondaryMap<FuncId, Option<Trim>>) -> bool {
    let insts: Vec<Value> = function.blocks.values().flat_map(|block| &block.insts).copied().collect();
    let (mut replacements, mut has_changed) = (Replacements::new(), false);
    for &inst in &insts {
        if let Op::Result(call, index) = *function.op(inst)
            && let Op::Call(callee, ref arguments) = *function.op(call)
            && let Some(trim) = &trims[callee]
        {
            match trim.results[index as usize] {
                Source::Argument(position) => replacements[inst] = Some(arguments[position]),
                Source::Result(index) => function.values[inst].op = Op::Result(call, index),
            }
        }
    }
    for &inst in &insts {
        if let Op::Call(callee, arguments) = &mut function.values[inst].op
            && let Some(trim) = &trims[*callee]
        {
            let mut kept = std::mem::take(arguments).into_vec();
            retain(&mut kept, &trim.is_kept);
            (*arguments, has_changed) = (kept.into(), true);
        }
    }
    if has_changed {
        function.map_operands(|value| gantry_ir::ssa::follow(&mut replacements, value));
    }
    has_changed
}
