//! Reads a function's lines and frame from Cranelift's output.

use super::support::IS_X86;
use crate::map::registers::{self, FRAME_POINTER, RETURN_ADDRESS, STACK_POINTER};
use crate::map::{FunctionMap, Unwind};
use cranelift_codegen::ir::StackSlot;
use cranelift_codegen::isa::unwind::UnwindInst;
use cranelift_codegen::{Final, MachBufferFinalized};
use gantry_ir::Loc;
use regalloc2::{PReg, RegClass};

pub fn of_function(
    name: &str,
    buffer: &MachBufferFinalized<Final>,
    start: u32,
    anchor: Option<StackSlot>,
) -> FunctionMap {
    let located = buffer.get_srclocs_sorted().iter().filter(|run| !run.loc.is_default());
    let from_frame_pointer = |slot: StackSlot| {
        let frame = buffer.frame_layout()?;
        Some(i64::from(frame.stackslots[slot].offset) - i64::from(frame.frame_to_fp_offset))
    };
    let map = FunctionMap {
        name: name.to_owned(),
        code: start..start + buffer.total_size(),
        lines: located.map(|run| (start + run.start, Loc(run.loc.bits()))).collect(),
        unwinding: unwinding(&buffer.unwind_info, start),
        anchor: anchor.and_then(from_frame_pointer),
    };
    map.tidy()
}

fn unwinding(steps: &[(u32, UnwindInst)], start: u32) -> Vec<(u32, Unwind)> {
    let (mut rows, mut saves_bytes) = (Vec::new(), 0);
    for (offset, step) in steps {
        let mut add = |row: Unwind| rows.push((start + offset, row));
        match *step {
            UnwindInst::PushFrameRegs { offset_upward_to_caller_sp: bytes } => {
                add(Unwind::Above { register: STACK_POINTER, bytes });
                add(Unwind::Saved { register: FRAME_POINTER, bytes });
                if !IS_X86 {
                    add(Unwind::Saved { register: RETURN_ADDRESS, bytes: bytes - 8 });
                }
            }
            UnwindInst::DefineNewFrame { offset_upward_to_caller_sp: bytes, offset_downward_to_clobbers } => {
                add(Unwind::Above { register: FRAME_POINTER, bytes });
                saves_bytes = bytes + offset_downward_to_clobbers;
            }
            UnwindInst::SaveReg { clobber_offset, reg } => {
                let number = if PReg::from(reg).class() == RegClass::Int {
                    registers::general
                } else {
                    registers::vector
                };
                add(Unwind::Saved { register: number(reg.hw_enc()), bytes: saves_bytes - clobber_offset });
            }
            _ => {}
        }
    }
    rows
}
