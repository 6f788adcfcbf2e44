//! The tier that emits kernels with the widest registers of an x86-64 CPU: AVX2 with FMA, or AVX-512.
//!
//! Each function goes through these steps, all of near-linear cost:
//!
//! 1. [`legalise`] expands what [`support`] refuses.
//! 2. [`schedule`] orders instructions and [`order`] blocks. [`usage`] estimates register pressure.
//! 3. [`lower`] splits vectors over registers and selects instructions. It emits every value where it stands,
//!    and a user that can absorb an operand simply emits the combined instruction.
//! 4. [`refine`] sweeps away what was absorbed, and picks the instruction forms that need the fewest moves.
//! 5. [`allocate`] runs `regalloc2`, and [`emit`] encodes the result.

mod allocate;
mod emit;
mod lower;
mod machine;
mod order;
mod packing;
mod pool;
mod refine;
mod schedule;
mod support;
mod target;
mod usage;
mod x86;

use crate::{Cpu, Object, demote_long_lives, legalise};
use gantry_ir::Module;
use gantry_ir::timing::time;
use target::Target;

/// Why the Cranelift tier's code must stay.
#[derive(Clone, Debug)]
pub struct Declined(pub String);

/// Compiles a module of work-group IR, whose first function is its entry.
pub fn compile(module: &Module, cpu: &Cpu) -> Result<Object, Declined> {
    let target = match cpu.wide_register_bytes() {
        Some(64) => Target::Avx512,
        Some(_) => Target::Avx2,
        None => return Err(Declined("the CPU lacks AVX2, FMA or BMI2".into())),
    };
    let entry =
        module.functions.keys().next().ok_or_else(|| Declined("the module has no function".into()))?;
    let mut pool = pool::Pool::default();
    let mut emitter = emit::Emitter::new(target);
    for (id, function) in &module.functions {
        let function = &*time("demote", || demote_long_lives(function));
        let packing = packing::Packing::new(function);
        let is_supported = |function: &_, op: &_, ty| {
            support::is_supported(target, function, op, ty) || packing.takes(function, op, ty)
        };
        let mut function = time("legalise", || legalise(function, &is_supported));
        time("schedule", || schedule::schedule(&mut function, target));
        let mut machine = time("select", || lower::lower(&function, target, &mut pool))?;
        time("refine", || refine::refine(&mut machine));
        let allocation = time("allocate", || allocate::allocate(&mut machine, target)).map_err(|error| {
            Declined(format!("register allocation failed in '{}': {error}", function.name))
        })?;
        time("encode", || emitter.add(id, &machine, &allocation));
    }
    Ok(emitter.finish(entry, &pool))
}
