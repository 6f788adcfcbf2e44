//! Makes the local variables of a group of one work-item private, and drops its barriers.
//!
//! Such a work-item has nobody to share with, so several groups can then fill the lanes of one bundle.
//!
//! Requires: [`Traits::can_privatise`](crate::Traits::can_privatise). Cost: linear.

use gantry_ir::{Access, Function, Global, Module, Op, SlotData, Space};
use rustc_hash::FxHashMap;

pub fn privatise(module: &mut Module) {
    let Module { functions, globals, .. } = module;
    for Function { blocks, values, slots, .. } in functions.values_mut() {
        let mut own = FxHashMap::default();
        for block in blocks.values_mut() {
            block.insts.retain(|&inst| values[inst].op != Op::Barrier);
            for &inst in &block.insts {
                match &mut values[inst].op {
                    &mut Op::GlobalAddress(id) if globals[id].space == Space::Local => {
                        let Global { size, align, ref name, declared, .. } = globals[id];
                        let add = || slots.push(SlotData { size, align, name: name.clone(), declared });
                        values[inst].op = Op::SlotAddress(*own.entry(id).or_insert_with(add));
                    }
                    Op::Load { access, .. } | Op::Store { access, .. } if access.space == Space::Local => {
                        *access = Access::plain(Space::Private, access.align.into());
                    }
                    Op::Atomic { space, .. } | Op::CompareExchange { space, .. }
                        if *space == Space::Local =>
                    {
                        *space = Space::Private;
                    }
                    _ => {}
                }
            }
        }
    }
}
