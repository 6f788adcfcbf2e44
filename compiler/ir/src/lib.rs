//! Gantry's typed SSA form.
//!
//! The IR has two stages, with one set of data structures:
//!
//! - **Work-item IR** describes one work-item and is wholly scalar: a `float4` is four values, and an
//!   aggregate lives in a [`Slot`]. Front ends produce it and the scalar passes improve it.
//! - **Work-group IR** runs a whole group. Its vectors hold one value for each of several work-items.
//!   Queries, barriers, globals and sub-group operations are gone, and back ends accept only this stage.
//!
//! Every operation has one defined result for all operands, so results never depend on the back end.

#![forbid(unsafe_code)]

pub mod builder;
pub mod calls;
pub mod cfg;
pub mod debug;
pub mod eval;
pub mod function;
pub mod interpret;
pub mod kernel;
pub mod loops;
mod mnemonic;
pub mod module;
pub mod op;
pub mod parse;
pub mod pass;
pub mod print;
pub mod ssa;
pub mod timing;
pub mod types;
pub mod verify;

pub use builder::Builder;
pub use cranelift_entity::{EntityRef, EntitySet, PrimaryMap, SecondaryMap};
pub use function::*;
pub use kernel::*;
pub use module::*;
pub use op::*;
pub use ssa::{Variable, Variables};
pub use types::*;
