//! The scheduler's own code on shuttle's threads, which are interleaved at every lock, atomic and count of holds.

mod cost;
mod hand_off;
mod machine;
mod placement;
mod stripes;
pub mod sync;
