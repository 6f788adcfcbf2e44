//! Lets a debugger find the variables of scalar code, and step through it line by line.

use crate::arena::{GlobalLayout, LocalLayout, PrivateLayout, operations};
use crate::instances::Instance;
use gantry_ir::debug::{ANCHOR, Base, VariablePlace};
use gantry_ir::{
    Access, AccessKind, Builder, EntitySet, Function, Loc, Module, Op, Space, Terminator, Value,
};
use std::collections::BTreeSet;

/// Stores the launch header, the arena and the frame in the function's anchor. It is called once for a function.
pub fn set_anchor(out: &mut Builder, words: [Value; 3]) {
    let anchor = out.slot(8 * words.len() as u64, 8, ANCHOR);
    for (word, offset) in words.into_iter().zip((0..).step_by(8)) {
        let address = out.offset(anchor, offset);
        out.store(address, word, Access { kind: AccessKind::Volatile, ..Access::plain(Space::Private, 8) });
    }
}

/// Requires: one lane.
pub fn places(
    module: &Module,
    instances: &[Instance],
    private: &PrivateLayout,
    locals: &LocalLayout,
    globals: &GlobalLayout,
) -> Vec<VariablePlace> {
    let (mut places, mut used_globals) = (Vec::new(), BTreeSet::new());
    for (index, instance) in instances.iter().enumerate() {
        let (function, mut seen) = (&module.functions[instance.function], EntitySet::new());
        for op in operations(function) {
            match *op {
                Op::SlotAddress(slot) if seen.insert(slot) => places.push(VariablePlace {
                    declared: function.slots[slot].declared,
                    function: Some(index),
                    base: Base::Frame,
                    offset: private.slots[instance.function][slot].offset,
                }),
                Op::GlobalAddress(id) => _ = used_globals.insert(id),
                _ => {}
            }
        }
    }
    places.extend(used_globals.into_iter().map(|id| {
        let in_arena = locals.offsets.get(&id).map(|&offset| (Base::Arena, offset));
        let (base, offset) = in_arena.unwrap_or((Base::ProgramVariables, globals.offsets[id]));
        VariablePlace { declared: module.globals[id].declared, function: None, base, offset }
    }));
    places.retain(|place| place.declared != Loc::NONE);
    places
}

/// Gives whatever only computes the position of the next access, call or branch.
///
/// Such an instruction may be shared by several lines or repeated after a barrier, and would make a debugger jump about.
pub fn straighten_lines(function: &mut Function) {
    for block in function.blocks.values_mut() {
        // A jump has the position of whatever was before it.
        if matches!(block.terminator, Terminator::Jump(_)) {
            block.loc = Loc::NONE;
        }
        let mut next = block.loc;
        for &inst in block.insts.iter().rev() {
            let data = &mut function.values[inst];
            let is_input = matches!(data.op, Op::Load { access, .. } if access.space == Space::Constant);
            if data.op.is_pure() || is_input {
                data.loc = next;
            }
            next = data.loc;
        }
    }
}
