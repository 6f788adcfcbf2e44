//! The target for x86-64 with AVX2 and FMA, or with AVX-512, which is the register file that has masks.
//!
//! 1. [`support`] and [`packing`] say which operations it takes.
//! 2. [`lower`] splits vectors over registers and selects instructions of [`isa`]. It emits every value where it
//!    stands, and a user that can absorb an operand simply emits the combined instruction.
//! 3. [`refine`] sweeps away what was absorbed, and picks the instruction forms that need the fewest moves.
//! 4. [`allocate`] runs `regalloc2`, and [`emit`] encodes the result.

mod allocate;
mod emit;
mod isa;
mod lower;
mod machine;
mod packing;
mod pool;
mod refine;
mod support;

use super::Unsupported;
use super::target::{RegisterFile, Target};
use crate::{Cpu, Object};
use gantry_ir::timing::time;
use gantry_ir::{FuncId, Function, Op, Type};
use machine::MachineFunction;
use regalloc2::{Output, RegAllocError};

const AVX2: RegisterFile = RegisterFile::new(16, 32, false);
const AVX512: RegisterFile = RegisterFile::new(32, 64, true);

pub struct X86 {
    cpu: Cpu,
    registers: RegisterFile,
    pool: pool::Pool,
    emitter: emit::Emitter,
}

impl X86 {
    pub fn new(cpu: &Cpu, is_mapped: bool) -> Option<Self> {
        let registers = if cpu.wide_register_bytes()? == 64 { AVX512 } else { AVX2 };
        let emitter = emit::Emitter::new(registers, is_mapped);
        Some(Self { cpu: *cpu, registers, pool: pool::Pool::default(), emitter })
    }
}

impl Target for X86 {
    type Machine = MachineFunction;

    fn registers(&self) -> RegisterFile {
        self.registers
    }

    fn supported(&self, function: &Function) -> impl Fn(&Function, &Op, Type) -> bool {
        let (registers, packing) = (self.registers, packing::Packing::new(function));
        move |function, op, ty| {
            support::is_supported(registers, function, op, ty) || packing.takes(function, op, ty)
        }
    }

    fn select(&mut self, function: &Function) -> Result<MachineFunction, Unsupported> {
        let mut machine =
            lower::lower(function, self.cpu, self.registers, self.emitter.is_mapped, &mut self.pool)?;
        time("refine", || refine::refine(&mut machine));
        Ok(machine)
    }

    fn allocate(&self, function: &mut MachineFunction) -> Result<Output, RegAllocError> {
        allocate::allocate(function, self.registers)
    }

    fn encode(&mut self, id: FuncId, function: &MachineFunction, allocation: &Output) {
        self.emitter.add(id, function, allocation);
    }

    fn finish(self, entry: FuncId) -> Object {
        self.emitter.finish(entry, &self.pool)
    }
}
