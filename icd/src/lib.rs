//! The OpenCL C ABI. An entry point decodes its handles and arguments, calls the runtime and returns a code.
//!
//! Handles are checked, so any value is safe. For every other pointer the application promises what the
//! specification asks: that it is null, or valid for the size that goes with it.

// The signatures are the specification's, as are the names of a few constants.
#![allow(clippy::too_many_arguments)]

mod absent;
mod answer;
mod boundary;
mod command_buffer;
mod context;
mod device;
mod dispatch;
mod enqueue;
mod event;
mod image;
mod kernel;
mod manifest;
mod memory;
mod platform;
mod program;
mod queue;
mod semaphore;

/// What nearly every entry point uses.
mod prelude {
    pub(crate) use crate::answer::{Answer, Question, unknown_key};
    pub(crate) use crate::boundary::*;
    pub(crate) use crate::enqueue::Enqueue;
    pub use gantry_runtime::compiler::features;
    pub use gantry_runtime::handle::Object;
    pub use gantry_runtime::{
        Code, Context, Device, Event, Kernel, Memory, Program, Queue, Result, limits, refuse, require,
    };
    pub use opencl_sys::*;
    pub use std::ffi::{c_char, c_void};
    pub use std::ptr::null_mut;
    pub use std::sync::Arc;
}
