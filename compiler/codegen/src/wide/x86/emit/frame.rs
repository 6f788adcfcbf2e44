//! Stack frames. From the bottom: scratch space, slots, spills, and the caller's stack pointer.

use super::super::isa::{
    Assembler, CALLEE_SAVED, CALLER_SAVED, Condition, Inst, Memory, R11, RAX, RSP, table,
};
use super::super::machine::{Item, MachineFunction, Sequence};
use crate::map::{Unwind, registers};
use crate::wide::target::RegisterFile;
use regalloc2::{Edit, Output, RegClass, SpillSlot};

const ALIGNMENT: u32 = 64;
const PAGE: u32 = 4096;

/// By position in the code.
pub type Unwinding = Vec<(usize, Unwind)>;

pub struct Frame {
    saved: Vec<u8>,
    spills: u32,
    /// Up to where the caller's stack pointer is kept, or `None` if the function needs no frame.
    bytes: Option<u32>,
}

impl Frame {
    pub fn new(function: &MachineFunction, allocation: &Output) -> Self {
        let moved_into = allocation.edits.iter().map(|(_, Edit::Move { to, .. })| to);
        let registers = allocation.allocs.iter().chain(moved_into).filter_map(|place| place.as_reg());
        let used = registers
            .filter(|register| register.class() == RegClass::Int)
            .fold(0, |set, register| set | 1 << register.hw_enc());
        let spills = function.fixed_frame_bytes.next_multiple_of(ALIGNMENT);
        let bytes = spills + 8 * allocation.num_spillslots as u32;
        let is_call = |item: &Item| matches!(item, Item::Special(special) if matches!(special.sequence, Sequence::Call { .. }));
        Self {
            saved: CALLEE_SAVED.into_iter().filter(|register| used >> register & 1 == 1_u32).collect(),
            spills,
            bytes: (bytes > 0 || function.items.iter().any(is_call)).then_some(bytes),
        }
    }

    pub fn total_bytes(&self) -> u32 {
        self.pushed_bytes() + self.bytes.map_or(0, |bytes| bytes + 8 + ALIGNMENT)
    }

    pub fn spill(&self, slot: SpillSlot) -> Memory<u8> {
        Memory::frame(self.spills + 8 * slot.index() as u32)
    }

    /// What lies above the frame: the saved registers and the return address.
    fn pushed_bytes(&self) -> u32 {
        8 + 8 * self.saved.len() as u32
    }

    pub fn enter(&self, out: &mut Assembler) -> Unwinding {
        let mut rows = Unwinding::new();
        for (&register, bytes) in self.saved.iter().zip((16..).step_by(8)) {
            out.push_or_pop(register, true);
            rows.push((out.position(), above(RSP, bytes)));
            rows.push((out.position(), Unwind::Saved { register: registers::general(register), bytes }));
        }
        if let Some(bytes) = self.bytes {
            open(out, bytes, self.pushed_bytes(), &mut rows);
        }
        rows
    }

    pub fn leave(&self, out: &mut Assembler) -> Unwinding {
        let (mut rows, pushed) = (Unwinding::new(), self.pushed_bytes());
        if let Some(bytes) = self.bytes {
            close(out, bytes);
        }
        rows.push((out.position(), above(RSP, pushed)));
        for (&register, popped) in self.saved.iter().rev().zip((8..).step_by(8)) {
            out.push_or_pop(register, false);
            rows.push((out.position(), above(RSP, pushed - popped)));
        }
        out.ret();
        // Whatever block comes next has the frame still.
        let within =
            self.bytes.map_or(above(RSP, pushed), |offset| Unwind::AboveStored { offset, bytes: pushed });
        rows.push((out.position(), within));
        rows
    }
}

fn above(register: u8, bytes: u32) -> Unwind {
    Unwind::Above { register: registers::general(register), bytes }
}

/// Makes an aligned frame below `pushed` bytes, overwriting `rax`, and `r11` if the frame is large.
fn open(out: &mut Assembler, bytes: u32, pushed: u32, rows: &mut Unwinding) {
    let adjust = |opcode, amount: i32| Inst::with_constant(opcode, 8, amount).result(RSP);
    out.put(Inst::new(table::MOV, 8).result(RAX).rm(RSP));
    rows.push((out.position(), above(RAX, pushed)));
    // Touching each page in turn makes an overflow meet the guard page instead of leaping over it.
    let pages = (bytes + 8 + ALIGNMENT) / PAGE;
    if pages > 0 {
        out.put(Inst::new(table::MOV_CONSTANT, 4).result(R11).dword(pages as i32));
        out.repeat(Condition::NOT_EQUAL, |out| {
            out.put(adjust(table::SUB, PAGE as i32));
            out.put(Inst::new(table::STORE, 4).reg(R11).rm(Memory::frame(0)));
            out.put(Inst::with_constant(table::SUB, 4, 1).result(R11));
        });
    }
    out.put(adjust(table::SUB, (bytes + 8) as i32 - (pages * PAGE) as i32));
    out.put(adjust(table::AND, -(ALIGNMENT as i32)));
    out.put(Inst::new(table::STORE, 8).reg(RAX).rm(Memory::frame(bytes)));
    rows.push((out.position(), Unwind::AboveStored { offset: bytes, bytes: pushed }));
}

fn close(out: &mut Assembler, bytes: u32) {
    out.put(Inst::new(table::MOV, 8).result(RSP).rm(Memory::frame(bytes)));
}

/// Writes a function that calls `r11` and keeps all other registers but `rax`. Gives the stack that it needs.
///
/// Calls in cold blocks go through it, so that the hot code around them keeps its values in registers.
pub fn write_preserving_stub(out: &mut Assembler, target: RegisterFile, rows: &mut Unwinding) -> u32 {
    let (vector_bytes, masks) = if target.has_masks() { (64, 1..8) } else { (32, 0..0) };
    let vectors = (0..target.vector_registers() as u8)
        .map(|n| (n, table::VSTORE.of(4), table::VMOVU.of(4), vector_bytes));
    let generals = CALLER_SAVED
        .into_iter()
        .filter(|n| ![RAX, R11].contains(n))
        .map(|n| (n, table::STORE, table::MOV, 8));
    let mut bytes = 0;
    let (saves, restores): (Vec<_>, Vec<_>) = vectors
        .chain(masks.map(|n| (n, table::KSTORE, table::KMOV, 16)))
        .chain(generals)
        .map(|(register, store, load, size)| {
            let place = Memory::frame(bytes);
            bytes += u32::from(size);
            (Inst::new(store, size).reg(register).rm(place), Inst::new(load, size).result(register).rm(place))
        })
        .unzip();
    open(out, bytes, 8, rows);
    saves.into_iter().for_each(|save| out.put(save));
    out.vzeroupper();
    out.put(Inst::new(table::CALL, 4).rm(R11));
    restores.into_iter().for_each(|restore| out.put(restore));
    close(out, bytes);
    rows.push((out.position(), above(RSP, 8)));
    out.ret();
    bytes + 16 + ALIGNMENT
}
