//! The order in which analyses visit the functions of a module.
//!
//! Requires: calls form no cycle. Cost: linear.

use gantry_ir::{EntitySet, FuncId, Module, Op};

/// The functions that `entry` reaches, each before those that it calls.
pub fn callers_first(module: &Module, entry: FuncId) -> Vec<FuncId> {
    let callees = |id: FuncId| {
        let function = &module.functions[id];
        function.blocks.values().flat_map(|block| &block.insts).filter_map(|&inst| match function.op(inst) {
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
