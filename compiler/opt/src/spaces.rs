//! Sharpens the address space of accesses.
//!
//! A generic access takes the space of the objects that its address may come from. A load from a buffer that
//! no work-item writes becomes a `Constant` one, which later passes may move or repeat freely.
//!
//! Cost: linear.

use crate::clean::Replacements;
use gantry_analysis::alias::{Aliases, GLOBAL};
use gantry_ir::cfg::Cfg;
use gantry_ir::{AccessKind, Function, Op, Space, Type, Value};

fn instructions(function: &Function, cfg: &Cfg) -> Vec<Value> {
    cfg.order.iter().flat_map(|&block| &function.blocks[block].insts).copied().collect()
}

/// Says whether a `SpaceOf` became a constant.
pub fn infer_spaces(function: &mut Function, cfg: &Cfg, aliases: &Aliases) -> bool {
    let mut answers = Replacements::new();
    for inst in instructions(function, cfg) {
        let (Op::Load { address, .. }
        | Op::Store { address, .. }
        | Op::Atomic { address, .. }
        | Op::CompareExchange { address, .. }
        | Op::SpaceOf(address)) = *function.op(inst)
        else {
            continue;
        };
        let Some(inferred) = aliases.origin(address).space() else { continue };
        let space = match &mut function.values[inst].op {
            Op::Load { access, .. } | Op::Store { access, .. } => &mut access.space,
            Op::Atomic { space, .. } | Op::CompareExchange { space, .. } => space,
            _ => {
                answers[inst] = Some(function.constant(Type::I32, inferred as u64));
                continue;
            }
        };
        if *space == Space::Generic {
            *space = inferred;
        }
    }
    let answered = answers.values().next().is_some();
    if answered {
        function.map_operands(|value| answers[value].unwrap_or(value));
    }
    answered
}

/// Requires the function of a kernel. Atomics on global memory rule it out, since they can bring news of
/// what the host wrote.
pub fn mark_read_only(function: &mut Function, cfg: &Cfg, aliases: &Aliases) {
    let insts = instructions(function, cfg);
    let can_write = |inst: &&Value| match *function.op(**inst) {
        Op::Barrier | Op::SubGroup { .. } => false,
        Op::Atomic { space, .. } | Op::CompareExchange { space, .. } => space != Space::Local,
        _ => true,
    };
    let places = insts.iter().filter(can_write).filter_map(|&inst| aliases.writes(function, inst));
    let written = places.fold(0, |all, place| all | place.classes);
    if written & GLOBAL == GLOBAL {
        return;
    }
    for inst in insts {
        if aliases.reads(function, inst).is_some_and(|place| place.classes & written == 0)
            && let Op::Load { access, .. } = &mut function.values[inst].op
            && (access.space, access.kind) == (Space::Global, AccessKind::Plain)
        {
            access.space = Space::Constant;
        }
    }
}
