//! The tier that emits kernels with a CPU's widest registers. Its one [`Target`] is [`x86`].
//!
//! Each function goes through these steps:
//!
//! 1. [`rare_selects`] moves the work for special floats out of line, and [`carries`] shortens long arithmetic.
//! 2. [`demote_long_lives`] bounds the allocator's work, and [`legalise`] expands what the target lacks.
//! 3. [`schedule`] orders instructions.
//! 4. The target selects instructions. For that, [`order`] orders blocks and [`usage`] estimates register pressure.
//! 5. The target runs `regalloc2`, drops the needless [`spills`], and encodes the result.

mod carries;
mod declined;
mod order;
mod rare_selects;
mod schedule;
mod spills;
mod target;
mod usage;
mod x86;

pub use declined::{Declined, Unsupported};

use crate::{Cpu, Object, demote_long_lives, legalise};
use gantry_ir::Module;
use gantry_ir::debug::Debugging;
use gantry_ir::timing::time;
use std::borrow::Cow;
use target::Target;

/// Compiles a module of work-group IR, whose first function is its entry.
pub fn compile(module: &Module, cpu: &Cpu) -> Result<Object, Declined> {
    compile_for(
        module,
        x86::X86::new(cpu, module.sources.debug.level > Debugging::Off).ok_or(Declined::NoTarget)?,
    )
}

fn compile_for(module: &Module, mut target: impl Target) -> Result<Object, Declined> {
    let entry = module.functions.keys().next().ok_or(Declined::EmptyModule)?;
    for (id, function) in &module.functions {
        let function = time("rare selects", || rare_selects::branch_on_rare_selects(function));
        let function = match target.registers().has_masks() {
            true => Cow::Borrowed(&*function),
            false => time("carries", || carries::flip_carry_chains(&function)),
        };
        let function = time("demote", || demote_long_lives(&function));
        let mut function = time("legalise", || legalise(&function, &target.supported(&function)));
        time("schedule", || schedule::schedule(&mut function, target.registers()));
        let mut machine = time("select", || target.select(&function))
            .map_err(|what| Declined::Unsupported { function: function.name.clone(), what })?;
        let allocation = time("allocate", || target.allocate(&mut machine)).map_err(|error| {
            Declined::Allocation { function: function.name.clone(), error: error.to_string() }
        })?;
        time("encode", || target.encode(id, &machine, &allocation));
    }
    Ok(target.finish(entry))
}
