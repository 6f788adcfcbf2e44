//! Shares jobs among threads.
//!
//! Threads form teams of near neighbours, each with its own lock and list of jobs. A job that needs more than one team
//! spreads down a tree of invitations. The crate starts no thread and reads no file: its [`Host`] does, so that tests can
//! run the same code under a model checker and on machines of any shape.

#![forbid(unsafe_code)]

mod crew;
mod job;
mod layout;
mod scheduler;
mod slots;
mod stripes;
#[cfg(test)]
mod tests;

pub use crew::Crew;
pub use job::{Task, Terms};
pub use layout::{Cpu, Layout, Place};
pub use scheduler::{Awaited, Host, Scheduler};
pub use slots::Urgency;
pub use stripes::{Claims, HAND_OFF_NS, Plan, Stripes};

#[cfg(not(test))]
mod sync {
    pub use gantry_os::sync::{Lock, spin_until};
    pub use std::sync::atomic::AtomicU64;
    pub use std::sync::{Arc, MutexGuard, Weak};
}
#[cfg(test)]
use tests::sync;
