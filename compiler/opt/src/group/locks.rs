//! Finds the loops in which a work-item may wait for another.

use super::divergence::Divergence;
use super::retries;
use gantry_ir::{
    AccessKind, AtomicOp, Block, Edge, EntitySet, Function, Loc, Op, Space, Terminator, Type, Value,
};

/// Whether an operation may be the test of a lock or a flag.
pub fn is_poll(op: &Op) -> bool {
    match *op {
        Op::CompareExchange { .. } | Op::Atomic { .. } => true,
        Op::Load { access, .. } => access.kind != AccessKind::Plain && access.space != Space::Private,
        _ => false,
    }
}

/// In lockstep, the lane that holds a lock would wait for the lanes that spin on it.
pub fn spin_lock(function: &Function, flow: &Divergence) -> Option<Loc> {
    let schedule = &flow.schedule;
    let mut polled = EntitySet::<Value>::new();
    let in_loops = || schedule.order.iter().filter(|&&block| schedule.loops.innermost[block].is_some());
    let mut changed = true;
    while std::mem::take(&mut changed) {
        for (&block, data) in in_loops().map(|block| (block, &function.blocks[*block])) {
            for &inst in &data.insts {
                let mut depends = match *function.op(inst) {
                    // A counter that hands out work waits for nobody.
                    Op::Atomic { op: AtomicOp::Add | AtomicOp::Sub, value, .. } => {
                        function.as_const(value) == Some(0)
                    }
                    ref op => is_poll(op) || matches!(op, Op::Call(..)),
                };
                function.op(inst).for_each_operand(|operand| depends |= polled.contains(operand));
                changed |= depends && polled.insert(inst);
            }
            if let Terminator::Branch(condition, sides) = &data.terminator
                && polled.contains(*condition)
                && retries::recognise(function, block).is_none()
            {
                let Some(meeting) = meeting(function, sides) else { return Some(data.loc) };
                function.blocks[meeting].params.iter().for_each(|&param| changed |= polled.insert(param));
            }
            for edge in data.terminator.edges() {
                for (&param, &argument) in function.blocks[edge.target].params.iter().zip(&edge.arguments) {
                    changed |= polled.contains(argument) && polled.insert(param);
                }
            }
        }
    }
    None
}

/// The block in which both sides of a branch meet at once, if only its parameters can tell which side ran.
fn meeting(function: &Function, sides: &[Edge; 2]) -> Option<Block> {
    let leaves_trace = |&inst: &Value| match function.op(inst) {
        Op::Call(_, arguments) => arguments.iter().any(|&argument| function.ty(argument) == Type::PTR),
        op => matches!(op, Op::Store { .. }),
    };
    let [first, second] = sides.each_ref().map(|side| {
        let data = &function.blocks[side.target];
        let Terminator::Jump(onward) = &data.terminator else { return None };
        (!data.insts.iter().any(leaves_trace)).then_some(onward.target)
    });
    first.filter(|_| first == second)
}
