//! Proves that a whole group reaches each barrier together, so that the sanitizer need not watch them.
//!
//! Only arguments, constant memory and what a group shares of its launch count as the same for all. So the proof holds
//! even for a kernel with races. Cost: linear.

use crate::canonical::canonicalise;
use gantry_analysis::divergence::Divergence;
use gantry_analysis::shape::Shape;
use gantry_ir::{EntityRef, FuncId, Module, Op, Query, Space};

/// `module` is what [`gantry_opt::optimise`] made, which keeps every barrier that can be reached.
pub fn barriers_converge(mut module: Module) -> bool {
    let function = &mut module.functions[FuncId::new(0)];
    canonicalise(function);
    let params = vec![Shape::Uniform; function.params().len()];
    let flow = Divergence::within_budget(function, &params, |value, shape| {
        let op = function.op(value);
        let mut is_shared = match op {
            Op::Query(query) => !matches!(
                query,
                Query::GlobalId(_) | Query::LocalId(_) | Query::SubGroupId | Query::SubGroupLocalId
            ),
            Op::Load { access, .. } => access.space == Space::Constant,
            Op::SlotAddress(_) => false,
            other => other.is_pure(),
        };
        op.for_each_operand(|operand| is_shared &= shape(operand) == Shape::Uniform);
        if is_shared { Shape::Uniform } else { Shape::Varying }
    });
    flow.is_some_and(|flow| {
        let waits =
            |block| function.blocks[block].insts.iter().any(|&inst| *function.op(inst) == Op::Barrier);
        flow.schedule.order.iter().all(|&block| flow.has_all_lanes(block) || !waits(block))
    })
}
