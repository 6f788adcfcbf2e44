//! The objects of OpenCL and the scheduler that runs their commands.
//!
//! Every object lives in an `Arc`. The application's own count of references is kept apart, in
//! [`handle`]. A command owns all that it touches, and drops it just before its event completes.

mod arena;
mod callbacks;
pub mod command_buffer;
pub mod context;
pub mod device;
pub mod error;
pub mod event;
pub mod handle;
pub mod host;
pub mod image;
pub mod indirect;
pub mod kernel;
mod launch;
mod leaks;
pub mod limits;
pub mod memory;
pub mod program;
pub mod queue;
mod schedule;
mod semaphore;
pub mod work;

pub use context::Context;
pub use device::Device;
pub use error::{Code, Error, Result};
pub use event::Event;
pub use gantry_compiler as compiler;
pub use gantry_jit as jit;
pub use kernel::Kernel;
pub use memory::Memory;
pub use program::Program;
pub use queue::{Queue, Submission};
pub use semaphore::Semaphore;

use gantry_os::{sync, trace};
