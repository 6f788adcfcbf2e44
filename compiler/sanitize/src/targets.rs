//! Which of a function's pointer parameters it may write through. A buffer that nothing writes needs no check for races.
//!
//! Cost: linear.

use super::{Survey, Touch, instructions};
use gantry_ir::{BinOp, EntitySet, Function, Op, SecondaryMap, Type, Value};

/// By parameter. The survey has the answers for the function's callees.
pub fn written_parameters(function: &Function, survey: &Survey) -> Vec<bool> {
    let mut incoming = SecondaryMap::<Value, Vec<Value>>::new();
    for edge in function.blocks.values().flat_map(|block| block.terminator.edges()) {
        let pairs = function.blocks[edge.target].params.iter().zip(&edge.arguments);
        pairs
            .filter(|&(&param, _)| function.ty(param) == Type::PTR)
            .for_each(|(&param, &argument)| incoming[param].push(argument));
    }
    let mut pending = Vec::new();
    for inst in instructions(function) {
        if let Op::Call(callee, arguments) = function.op(inst) {
            let written = arguments
                .iter()
                .zip(&survey.written_parameters[*callee])
                .filter(|&(_, &is_written)| is_written);
            pending.extend(written.map(|(&argument, _)| argument));
        }
        pending.extend(
            Touch::of(function, inst).filter(|touch| touch.stored.is_some()).map(|touch| touch.address),
        );
    }

    // Each address is followed back to where it may have come from.
    let mut written = EntitySet::new();
    while let Some(pointer) = pending.pop() {
        if function.ty(pointer) != Type::PTR || !written.insert(pointer) {
            continue;
        }
        match *function.op(pointer) {
            Op::Binary(BinOp::PtrAdd, base, _) => pending.push(base),
            Op::Select(_, a, b) => pending.extend([a, b]),
            Op::Result(call, _) => function.op(call).for_each_operand(|argument| pending.push(argument)),
            _ => pending.append(&mut incoming[pointer]),
        }
    }
    function.params().iter().map(|&param| written.contains(param)).collect()
}
