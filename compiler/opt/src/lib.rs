//! Scalar passes, the work-item vectoriser and barrier regions.

#![forbid(unsafe_code)]

pub mod group;
mod specialisation;

pub use specialisation::{Effort, Known, Specialisation};

use gantry_ir::{Function, Kernel, Module};

/// Gives a module with only what the kernel reaches, the kernel's function first.
pub fn optimise(_module: &Module, _kernel: &Kernel, _specialisation: &Specialisation) -> Module {
    unimplemented!("the scalar passes")
}

/// Improves a function of work-group IR.
pub fn tidy(_function: &mut Function) {}

/// Removes unreachable blocks, needless parameters and dead code, and merges blocks.
pub fn clean(_function: &mut Function) {}
