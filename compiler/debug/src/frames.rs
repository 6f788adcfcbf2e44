//! The table that unwinds the stack.

use crate::Subject;
use gantry_codegen::map::Unwind;
use gantry_codegen::map::registers::{RETURN_ADDRESS, STACK_POINTER};
use gimli::Register;
use gimli::write::{
    CallFrameInstruction, CommonInformationEntry, Expression, FrameDescriptionEntry, FrameTable,
};

fn instruction(step: Unwind) -> CallFrameInstruction {
    match step {
        Unwind::Above { register, bytes } => CallFrameInstruction::Cfa(Register(register), bytes as i32),
        Unwind::Saved { register, bytes } => {
            CallFrameInstruction::Offset(Register(register), -(bytes as i32))
        }
        Unwind::AboveStored { offset, bytes } => {
            let mut address = Expression::new();
            address.op_breg(Register(STACK_POINTER), offset.into());
            address.op_deref();
            address.op_plus_uconst(bytes.into());
            CallFrameInstruction::CfaExpression(address)
        }
    }
}

pub fn table(subject: Subject<'_>) -> FrameTable {
    let encoding = gimli::Encoding { version: 1, ..crate::ENCODING };
    let mut at_entry = CommonInformationEntry::new(encoding, 1, -8, Register(RETURN_ADDRESS));
    // x86 pushes the return address, and Arm leaves it in a register.
    let bytes = if cfg!(target_arch = "x86_64") { 8 } else { 0 };
    at_entry.add_instruction(instruction(Unwind::Above { register: STACK_POINTER, bytes }));
    if bytes > 0 {
        at_entry.add_instruction(instruction(Unwind::Saved { register: RETURN_ADDRESS, bytes }));
    }
    let mut table = FrameTable::default();
    let at_entry = table.add_cie(at_entry);
    for function in subject.functions {
        let mut entry =
            FrameDescriptionEntry::new(subject.at(function.code.start), function.code.len() as u32);
        for &(offset, step) in &function.unwinding {
            entry.add_instruction(offset - function.code.start, instruction(step));
        }
        table.add_fde(at_entry, entry);
    }
    table
}
