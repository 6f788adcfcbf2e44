//! Barriers and fences.

use super::prelude::*;
use gantry_ir::SubGroupOp;

const ORDER_RELAXED: u64 = 0;
/// The work-item, the work-group and the sub-group. Each of them runs on one thread.
const SCOPES_WITHIN_GROUP: [u64; 3] = [0, 1, 4];

pub const ROWS: &[Row] = &[
    row("barrier", "void (uint)", FIXED, Emit(barrier)),
    row("work_group_barrier", "void (uint); void (uint, int)", FIXED, Emit(barrier)).since(200),
    row("sub_group_barrier", "void (uint); void (uint, int)", FIXED, Emit(sub_group_barrier)),
    row("{,read_,write_}mem_fence", "void (uint)", FIXED, Emit(|e, _| effect(e, Op::Fence))),
    row("atomic_work_item_fence", "void (uint, int, int)", FIXED, Emit(atomic_fence)).since(200),
];

pub fn effect(e: &mut Emitter, op: Op) -> Vec<Value> {
    e.push(op, Type::VOID);
    Vec::new()
}

/// A barrier orders memory within its group. A wider scope needs a fence on either side as well.
fn scoped(e: &mut Emitter, x: &[&[Value]], op: Op, ty: Type) -> Vec<Value> {
    let is_narrow = |scope: &&[Value]| {
        e.function.as_const(scope[0]).is_some_and(|scope| SCOPES_WITHIN_GROUP.contains(&scope))
    };
    let needs_fences = !x.get(1).is_none_or(is_narrow);
    if needs_fences {
        effect(e, Op::Fence);
    }
    e.push(op, ty);
    if needs_fences { effect(e, Op::Fence) } else { Vec::new() }
}

fn barrier(e: &mut Emitter, x: &[&[Value]]) -> Vec<Value> {
    scoped(e, x, Op::Barrier, Type::VOID)
}

fn sub_group_barrier(e: &mut Emitter, x: &[&[Value]]) -> Vec<Value> {
    let ignored = e.int(Type::I32, 0);
    scoped(e, x, Op::SubGroup { op: SubGroupOp::Barrier, value: ignored, operand: ignored }, Type::VOID)
}

pub fn is_relaxed(e: &Emitter, order: Value) -> bool {
    e.function.as_const(order) == Some(ORDER_RELAXED)
}

fn atomic_fence(e: &mut Emitter, x: &[&[Value]]) -> Vec<Value> {
    if is_relaxed(e, x[1][0]) { Vec::new() } else { effect(e, Op::Fence) }
}
