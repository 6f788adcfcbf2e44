//! Where an object's functions and lines lie, and how to unwind them.

use gantry_ir::Loc;
use serde::{Deserialize, Serialize};
use std::ops::Range;

/// Offsets count from the start of the object, and rise.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct FunctionMap {
    pub name: String,
    pub code: Range<u32>,
    /// Each holds up to the next.
    pub lines: Vec<(u32, Loc)>,
    /// What changes at each offset.
    pub unwinding: Vec<(u32, Unwind)>,
    /// How far [`gantry_ir::debug::ANCHOR`] is from the frame pointer, if there is one.
    pub anchor: Option<i64>,
}

/// The *canonical frame address* is the stack pointer before the call. Registers have their numbers in DWARF.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Unwind {
    /// The address is this far above a register's value.
    Above { register: u16, bytes: u32 },
    /// It is this far above the word that is stored `offset` above the stack pointer.
    AboveStored { offset: u32, bytes: u32 },
    /// The caller's value of a register is this far below it.
    Saved { register: u16, bytes: u32 },
}

/// The host's registers, by their numbers in DWARF.
pub mod registers {
    const IS_X86: bool = cfg!(target_arch = "x86_64");
    pub const STACK_POINTER: u16 = if IS_X86 { 7 } else { 31 };
    pub const FRAME_POINTER: u16 = if IS_X86 { 6 } else { 29 };
    pub const RETURN_ADDRESS: u16 = if IS_X86 { 16 } else { 30 };

    /// From the number that instructions use.
    pub(crate) fn general(encoding: u8) -> u16 {
        const FIRST_OF_X86: [u16; 8] = [0, 2, 1, 3, 7, 6, 4, 5];
        FIRST_OF_X86.get(usize::from(encoding)).copied().filter(|_| IS_X86).unwrap_or(encoding.into())
    }

    pub(crate) fn vector(encoding: u8) -> u16 {
        u16::from(encoding) + if IS_X86 { 17 } else { 64 }
    }
}

impl FunctionMap {
    /// Sorts the lines, and leaves one entry where the position changes. Code without a position continues the line before it.
    pub(crate) fn tidy(mut self) -> Self {
        self.unwinding.sort_by_key(|&(offset, _)| offset);
        self.lines.retain(|&(offset, loc)| loc != Loc::NONE && offset < self.code.end);
        self.lines.sort_by_key(|&(offset, _)| offset);
        self.lines.reverse();
        self.lines.dedup_by_key(|&mut (offset, _)| offset);
        self.lines.reverse();
        self.lines.dedup_by_key(|&mut (_, loc)| loc);
        self
    }

    pub fn loc_at(&self, offset: u32) -> Option<Loc> {
        self.lines[..self.lines.partition_point(|&(start, _)| start <= offset)].last().map(|&(_, loc)| loc)
    }
}
