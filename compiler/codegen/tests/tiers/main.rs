//! Every operation, on every tier and CPU that this machine can run, against `ir::eval`.
//!
//! `GANTRY_TIER=cranelift` or `wide` narrows the run to one tier.

mod arithmetic;
mod control;
mod harness;
mod lanes;
mod loader;
mod memory;
mod programs;
mod selection;
