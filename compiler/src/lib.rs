//! The pipeline from source to running kernels.
//!
//! [`build`], [`compile`] and [`link`] check a program and make its IR. They work on any thread, however
//! small its stack. Native code is made for each kernel at its first launch.

pub mod features;
pub mod launch;
mod pipeline;
mod printf;
mod program;

pub use gantry_ir::{ImageAccess, ImageShape, Kernel, Param, ParamKind, Space};
pub use pipeline::{build, compile, link, spirv_constants};
pub use program::{Failure, Header, Input, InvalidBinary, Outcome, Program, ProgramKind, SpecConstant};
