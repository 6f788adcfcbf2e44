//! The pipeline from source to running kernels.
//!
//! [`build`], [`compile`] and [`link`] check a program and make its IR. They work on any thread, however
//! small its stack. Native code is made for each kernel at its first launch.

mod binary;
pub mod cache;
pub mod features;
pub mod launch;
mod linker;
mod log;
mod pipeline;
mod printf;
mod program;
pub mod sanitize;
mod stack;
mod undefined;
mod unit;

pub use gantry_ir::{ImageAccess, ImageShape, Kernel, Param, ParamKind, SUB_GROUP_SIZE, Space};
pub use gantry_spirv::specialisation_constants as spirv_constants;
pub use log::locate;
pub use pipeline::{build, compile, link};
pub use program::{Failure, Header, Input, InvalidBinary, Outcome, Program, ProgramKind, SpecConstant};

use gantry_ir::timing;

/// Differs between any two builds whose IR or native code may differ.
pub const BUILD_ID: &str = env!("GANTRY_BUILD_ID");
