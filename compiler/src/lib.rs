//! The pipeline from source to machine code. It starts no thread and keeps no state.
//!
//! [`build`], [`compile`] and [`link`] check a program and make its IR. [`native::compile_kernel`] makes one
//! kernel's machine code from that. They work on any thread, however small its stack.

#![forbid(unsafe_code)]

mod binary;
pub mod debug;
pub mod features;
mod linker;
mod log;
pub mod native;
mod pipeline;
mod program;
mod stack;
mod undefined;
mod unit;

pub use gantry_ir::{ImageAccess, ImageShape, Kernel, Param, ParamKind, SUB_GROUP_SIZES, Space, Trigger};
pub use gantry_spirv::specialisation_constants as spirv_constants;
pub use log::locate;
pub use pipeline::{
    accepts_link_options, accepts_options, build, build_cached, compile, compile_cached, link,
};
pub use program::{Failure, Header, Input, InvalidBinary, Outcome, Program, ProgramKind, SpecConstant};
pub use unit::UNNAMED;
pub use unit::{Translation, UnitCache};

use gantry_ir::timing;

/// The most work-items in a group.
pub const MAX_GROUP_SIZE: u64 = gantry_kernel_lib::MAX_GROUP_SIZE as u64;

/// Differs between any two builds whose IR or native code may differ.
pub const BUILD_ID: &str = env!("GANTRY_BUILD_ID");
