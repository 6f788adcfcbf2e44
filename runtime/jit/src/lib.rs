//! The just-in-time layer: which native code a launch gets, and the host's side of running it.
//!
//! [`load`] gives a [`KernelCode`] for each kernel of a program, which turns a [`Request`] into a [`Launch`].
//! A module imports only those below it in this table, but a launch may ask its kernel for better code.
//!
//! | Module | Job |
//! |---|---|
//! | `steering` | A thread's part in a long launch: its slices, and changes of code between them |
//! | `code` | A kernel's specialisations, and the one that a launch takes |
//! | `launch`, `route`, `placement`, `totals` | One launch: its arena, its arguments, its sums and the calls of its code |
//! | `specialisation` | The code for one set of assumptions, and its timings |
//! | `autotuner` | Compares lane counts and store policies on real launches, and keeps the verdicts |
//! | `variant` | Compiles and maps one piece of code, or takes it from the disk |
//! | `profile`, `summary` | What each piece of code has cost, and what the compiler says of it |
//! | `policy` | What the code for a launch may assume |
//! | `geometry`, `shape` | The tiles of a launch, and what else in it bears on its code |
//! | `sanitize`, `printf` | What kernels ask of the host |
//! | `kernel`, `globals` | A kernel's IR and its program's variables |
//! | `queue`, `cache`, `settings`, `request`, `error` | The compile queue, the disk cache, and plain types |

mod autotuner;
pub mod cache;
mod code;
mod debug;
mod error;
mod geometry;
mod globals;
mod kernel;
mod launch;
mod placement;
mod policy;
mod printf;
pub mod profile;
mod queue;
mod request;
mod route;
pub mod sanitize;
mod settings;
mod shape;
mod specialisation;
mod steering;
mod summary;
mod totals;
mod variant;

pub use code::{KernelCode, Stages, load, load_with};
pub use error::LaunchError;
pub use gantry_compiler::MAX_GROUP_SIZE;
pub use gantry_compiler::native::{BufferUse, Elements, Tier};
pub use globals::Globals;
pub use launch::{ARENA_ALIGN, Launch, PlacedCode};
pub use queue::{Task, wait_for_compile_queue};
pub use request::{BufferExtent, NdRange, Overrides, Request};
pub use steering::{Clock, Worker};
pub use summary::CodeSummary;
