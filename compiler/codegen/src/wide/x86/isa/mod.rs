//! x86-64 instructions, over virtual or physical registers, and their encoding.

mod encode;
mod opcode;
pub mod table;
#[cfg(test)]
mod tests;

pub use encode::Assembler;
pub use opcode::{Class, Effect, Field, Opcode, Symmetry};

pub const RAX: u8 = 0;
pub const RCX: u8 = 1;
pub const RDX: u8 = 2;
pub const RSP: u8 = 4;
pub const RSI: u8 = 6;
pub const RDI: u8 = 7;
pub const R11: u8 = 11;

/// The System V convention.
pub const ARGUMENT_REGISTERS: [u8; 6] = [RDI, RSI, RDX, RCX, 8, 9];
pub const CALLER_SAVED: [u8; 9] = [RAX, RCX, RDX, RSI, RDI, 8, 9, 10, R11];
pub const CALLEE_SAVED: [u8; 6] = [3, 5, 12, 13, 14, 15];

/// A condition on the flags, as the low four bits of `jcc`, `setcc` and `cmovcc`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Condition(pub u8);

impl Condition {
    pub const BELOW: Self = Self(2);
    pub const ABOVE_OR_EQUAL: Self = Self(3);
    pub const EQUAL: Self = Self(4);
    pub const NOT_EQUAL: Self = Self(5);
    pub const BELOW_OR_EQUAL: Self = Self(6);
    pub const ABOVE: Self = Self(7);
    pub const PARITY: Self = Self(10);
    pub const LESS: Self = Self(12);
    pub const LESS_OR_EQUAL: Self = Self(14);
    pub const GREATER: Self = Self(15);

    pub const fn inverse(self) -> Self {
        Self(self.0 ^ 1)
    }

    /// The condition that says the same once the operands of an integer comparison have changed places.
    pub const fn swapped(self) -> Self {
        match self.0 {
            2 | 3 | 6 | 7 => Self(9 - self.0),
            12..=15 => Self(27 - self.0),
            _ => self,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Base<R> {
    Register(R),
    /// The stack pointer.
    Frame,
    /// The module's constants, reached from the instruction pointer.
    Pool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Memory<R> {
    pub base: Base<R>,
    pub index: Option<R>,
    pub scale: u8,
    pub displacement: i32,
    /// Whether one element goes to all lanes.
    pub broadcast: bool,
}

impl<R> Memory<R> {
    pub const fn new(base: Base<R>, displacement: i32) -> Self {
        Self { base, index: None, scale: 1, displacement, broadcast: false }
    }

    pub const fn at(register: R) -> Self {
        Self::new(Base::Register(register), 0)
    }

    pub const fn frame(offset: u32) -> Self {
        Self::new(Base::Frame, offset as i32)
    }

    pub fn indexed(self, index: R, scale: u8) -> Self {
        Self { index: Some(index), scale, ..self }
    }

    pub fn offset(self, bytes: usize) -> Self {
        Self { displacement: self.displacement + bytes as i32, ..self }
    }

    pub fn displaced(self, bytes: i32) -> Self {
        Self { displacement: self.displacement + bytes, ..self }
    }

    pub fn broadcast(self) -> Self {
        Self { broadcast: true, ..self }
    }
}

/// The operand that may lie in memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Rm<R> {
    None,
    Register(R),
    Memory(Memory<R>),
}

impl<R> From<R> for Rm<R> {
    fn from(register: R) -> Self {
        Self::Register(register)
    }
}

impl<R> From<Memory<R>> for Rm<R> {
    fn from(memory: Memory<R>) -> Self {
        Self::Memory(memory)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Immediate {
    None,
    Byte(u8),
    Dword(i32),
}

/// One instruction. Sources are named after the field that encodes them; the opcode says where the result goes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Inst<R> {
    pub opcode: Opcode,
    /// In bytes: up to 8 for general registers, and 16, 32 or 64 for vectors.
    pub size: u8,
    pub result: Option<R>,
    /// A source that must be in the result's register.
    pub tied: Option<R>,
    pub reg: Option<R>,
    pub vvvv: Option<R>,
    pub rm: Rm<R>,
    /// A write mask, or the selector of a VEX blend. Lanes that are off keep `tied`, or else become zero.
    pub mask: Option<R>,
    pub immediate: Immediate,
}

impl<R: Copy> Inst<R> {
    pub const fn new(opcode: Opcode, size: u8) -> Self {
        let (rm, immediate) = (Rm::None, Immediate::None);
        Self { opcode, size, result: None, tied: None, reg: None, vvvv: None, rm, mask: None, immediate }
    }

    pub fn result(self, result: R) -> Self {
        Self { result: Some(result), ..self }
    }

    pub fn tied(self, tied: R) -> Self {
        Self { tied: Some(tied), ..self }
    }

    pub fn reg(self, reg: R) -> Self {
        Self { reg: Some(reg), ..self }
    }

    pub fn vvvv(self, vvvv: R) -> Self {
        Self { vvvv: Some(vvvv), ..self }
    }

    pub fn rm(self, rm: impl Into<Rm<R>>) -> Self {
        Self { rm: rm.into(), ..self }
    }

    pub fn mask(self, mask: impl Into<Option<R>>) -> Self {
        Self { mask: mask.into(), ..self }
    }

    pub fn byte(self, byte: u8) -> Self {
        Self { immediate: Immediate::Byte(byte), ..self }
    }

    pub fn dword(self, dword: i32) -> Self {
        Self { immediate: Immediate::Dword(dword), ..self }
    }

    /// Integer arithmetic or multiplication with a constant, in the shortest form.
    pub fn with_constant(opcode: Opcode, size: u8, constant: i32) -> Self {
        let long = if opcode == table::IMUL { table::IMUL_CONSTANT } else { opcode.with_immediate() };
        match i8::try_from(constant) {
            Ok(byte) => Self::new(long.plus(2), size).byte(byte as u8),
            Err(_) => Self::new(long, size).dword(constant),
        }
    }

    /// Visits the sources in a fixed order, `tied` first, saying of each whether it could be in memory.
    pub fn map_sources<S>(&self, result: Option<S>, mut map: impl FnMut(R, bool) -> Rm<S>) -> Inst<S> {
        let mut register = |source: R| match map(source, false) {
            Rm::Register(register) => Some(register),
            _ => None,
        };
        let [tied, reg, vvvv, mask] =
            [self.tied, self.reg, self.vvvv, self.mask].map(|source| source.and_then(&mut register));
        let rm = match self.rm {
            Rm::None => Rm::None,
            Rm::Register(source) => map(source, self.opcode.takes_memory()),
            Rm::Memory(Memory { base, index, scale, displacement, broadcast }) => {
                let base = match base {
                    Base::Register(base) => register(base).map_or(Base::Frame, Base::Register),
                    Base::Frame => Base::Frame,
                    Base::Pool => Base::Pool,
                };
                Rm::Memory(Memory { base, index: index.and_then(register), scale, displacement, broadcast })
            }
        };
        Inst {
            opcode: self.opcode,
            size: self.size,
            result,
            tied,
            reg,
            vvvv,
            rm,
            mask,
            immediate: self.immediate,
        }
    }

    pub fn for_each_source(&self, mut visit: impl FnMut(R, bool)) {
        self.map_sources::<()>(None, |source, memory| {
            visit(source, memory);
            Rm::None
        });
    }

    /// Exchanges the tied source with `vvvv`, or in a two-address instruction with `rm`, keeping the meaning.
    pub fn swap_tied(&mut self) {
        match self.opcode.symmetry {
            // Forms 132 and 231 are each other's mirror; in form 213 both are factors.
            Symmetry::Fused if self.opcode.byte & 0xf0 != 0xa0 => self.opcode.byte ^= 0x20,
            Symmetry::Ternary => self.permute_table(|[a, b, c]| [b, a, c]),
            Symmetry::Commutative => {
                if let (Some(tied), Rm::Register(other)) = (&mut self.tied, &mut self.rm) {
                    std::mem::swap(tied, other);
                }
                return;
            }
            _ => {}
        }
        std::mem::swap(&mut self.tied, &mut self.vvvv);
    }

    /// Exchanges `vvvv` with the register in `rm`, keeping the meaning.
    pub fn swap_untied(&mut self) {
        let (Some(vvvv), Rm::Register(rm)) = (&mut self.vvvv, &mut self.rm) else { return };
        std::mem::swap(vvvv, rm);
        match self.opcode.symmetry {
            // Forms 132 and 213 are each other's mirror; in form 231 both are factors.
            Symmetry::Fused if self.opcode.byte & 0xf0 != 0xb0 => self.opcode.byte ^= 0x30,
            Symmetry::Ternary => self.permute_table(|[a, b, c]| [a, c, b]),
            _ => {}
        }
    }

    fn permute_table(&mut self, permute: impl Fn([u8; 3]) -> [u8; 3]) {
        if let Immediate::Byte(table) = &mut self.immediate {
            *table = apply_table(*table, permute(TABLE_INPUTS));
        }
    }
}

/// The truth tables of the three inputs of `vpternlog` themselves.
pub const TABLE_INPUTS: [u8; 3] = [0xf0, 0xcc, 0xaa];

/// What `vpternlog` computes, on eight bits.
pub fn apply_table(table: u8, [a, b, c]: [u8; 3]) -> u8 {
    let row = |bit: u8| (a >> bit & 1) << 2 | (b >> bit & 1) << 1 | (c >> bit & 1);
    (0..8).map(|bit| (table >> row(bit) & 1) << bit).sum()
}
