//! Threads, locks, the clock and the trace, for a library that is a guest in its process.
//!
//! Nothing here is joined or flushed at exit, and all of it works in a forked child.

pub mod affinity;
pub mod clock;
pub mod faults;
pub mod files;
mod float_state;
pub mod memory;
pub mod sync;
pub mod thread;
pub mod trace;

pub use float_state::DefaultFloatState;
