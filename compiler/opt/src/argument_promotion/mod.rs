//! Passes the fields of private variables to callees by value, and has them return the fields that they write.
//!
//! A variable whose address goes to a call would stay in memory, where nothing is known of it: a flag that all
//! work-items share, a pointer to a buffer and the work-item's own number all look alike when they are loaded.
//! Here each callee gets a slot of its own, fields are copied in and out round the calls, and SROA removes the
//! slots of both sides. [`survey`] says where that is sound.
//!
//! Requires: constant offsets are folded, and the kernel's function is first. Cost: linear, as the fields of a
//! parameter are bounded.

mod survey;

use crate::clean::{Replacements, clean};
use crate::sroa::sroa;
use gantry_analysis::call_order::callers_first;
use gantry_ir::cfg::Cfg;
use gantry_ir::{
    Access, Block, Builder, EntityRef, EntitySet, FuncId, Function, Linkage, Module, Op, SecondaryMap, Space,
    Terminator, Type, Value,
};
use survey::{Field, Promotion};

/// No such access outlives this pass.
const COPY: Access = Access::plain(Space::Private, 1);

/// How the calls of a function change.
#[derive(Clone, Default)]
struct Signature {
    /// The positions of the arguments that go.
    removed: Vec<usize>,
    /// The fields that follow the other arguments and the other results, each with its pointer's position.
    inputs: Vec<(usize, Field)>,
    outputs: Vec<(usize, Field)>,
    /// How many results it had before.
    own_results: usize,
}

/// Gives the functions that changed.
pub fn promote_arguments(module: &mut Module) -> EntitySet<FuncId> {
    let mut changed = EntitySet::new();
    if module.functions.len() == 1 {
        return changed;
    }
    let mut order = callers_first(module, FuncId::new(0));
    order.reverse();
    let promotions = survey::survey(module, &order);
    let mut signatures = SecondaryMap::<FuncId, Signature>::new();
    for id in order {
        let function = &mut module.functions[id];
        if function.linkage == Linkage::Import {
            continue;
        }
        let mut out =
            Builder::new(std::mem::replace(function, Function::new("", Linkage::Internal, &[], &[])));
        let has_changed_calls = rewrite_calls(&mut out, &signatures);
        let signature = receive_fields(&mut out, &promotions[id]);
        return_fields(&mut out, &signature, &promotions[id]);
        *function = out.function;
        if has_changed_calls || !signature.removed.is_empty() {
            sroa(function);
            clean(function);
            changed.insert(id);
        }
        signatures[id] = signature;
    }
    changed
}

/// Loads the fields before each call and stores those that it returns. Says whether any call changed.
fn rewrite_calls(out: &mut Builder, signatures: &SecondaryMap<FuncId, Signature>) -> bool {
    let mut has_changed = false;
    for block in out.function.blocks.keys() {
        out.block = block;
        for inst in std::mem::take(&mut out.function.blocks[block].insts) {
            let (callee, old) = match *out.function.op(inst) {
                Op::Call(callee, ref old) if !signatures[callee].removed.is_empty() => (callee, old.clone()),
                _ => {
                    out.function.blocks[block].insts.push(inst);
                    continue;
                }
            };
            let signature = &signatures[callee];
            (out.loc, has_changed) = (out.function.values[inst].loc, true);
            let mut arguments = without(&old, &signature.removed);
            for &(position, field) in &signature.inputs {
                let address = out.offset(old[position], field.offset);
                arguments.push(out.load(field.ty.into(), address, COPY));
            }
            out.function.values[inst].op = Op::Call(callee, arguments.into());
            out.function.blocks[block].insts.push(inst);
            for (&(position, field), index) in signature.outputs.iter().zip(signature.own_results as u32..) {
                let result = out.push(Op::Result(inst, index), field.ty.into());
                let address = out.offset(old[position], field.offset);
                out.store(address, result, COPY);
            }
        }
    }
    has_changed
}

fn without(values: &[Value], sorted_positions: &[usize]) -> Vec<Value> {
    let kept =
        values.iter().enumerate().filter(|(position, _)| sorted_positions.binary_search(position).is_err());
    kept.map(|(_, &value)| value).collect()
}

/// Adds a parameter for each field, and stores it through the pointer that it comes in place of.
fn receive_fields(out: &mut Builder, promotions: &[Promotion]) -> Signature {
    let mut signature = Signature { own_results: out.function.results.len(), ..Signature::default() };
    out.block = Block::ENTRY;
    let body = std::mem::take(&mut out.function.blocks[Block::ENTRY].insts);
    for &Promotion { position, ref fields } in promotions {
        signature.removed.push(position);
        for (&field, &is_written) in fields {
            let value = out.function.add_param(Block::ENTRY, field.ty.into());
            let address = out.offset(out.function.params()[position], field.offset);
            out.store(address, value, COPY);
            signature.inputs.push((position, field));
            signature.outputs.extend(is_written.then_some((position, field)));
        }
    }
    out.function.blocks[Block::ENTRY].insts.extend(body);
    signature
}

/// Returns the written fields, and puts slots in the place of the pointers.
fn return_fields(out: &mut Builder, signature: &Signature, promotions: &[Promotion]) {
    if promotions.is_empty() {
        return;
    }
    let params = out.function.params().to_vec();
    for block in Cfg::new(&out.function).order {
        let mut results = match out.function.blocks[block].terminator.clone() {
            Terminator::Return(results) => results,
            // What a function wrote before it ran off its end still counts.
            Terminator::Unreachable => {
                out.function.results.clone().into_iter().map(|ty| out.function.undef(ty)).collect()
            }
            Terminator::Jump(_) | Terminator::Branch(..) => continue,
        };
        out.block = block;
        for &(position, field) in &signature.outputs {
            let address = out.offset(params[position], field.offset);
            results.push(out.load(field.ty.into(), address, COPY));
        }
        out.function.blocks[block].terminator = Terminator::Return(results);
    }
    out.function.results.extend(signature.outputs.iter().map(|(_, field)| Type::from(field.ty)));

    out.block = Block::ENTRY;
    let body = std::mem::take(&mut out.function.blocks[Block::ENTRY].insts);
    let mut replacements = Replacements::new();
    for promotion in promotions {
        let extent = survey::extent(&promotion.fields);
        let slot = out.slot((extent.end - extent.start) as u64, 8, "");
        replacements[params[promotion.position]] = Some(out.offset(slot, -extent.start));
    }
    let entry = &mut out.function.blocks[Block::ENTRY];
    entry.insts.extend(body);
    entry.params = without(&params, &signature.removed);
    out.function.map_operands(|value| replacements[value].unwrap_or(value));
}
