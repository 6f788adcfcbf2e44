//! Scalar passes, the work-item vectoriser and barrier regions.
//!
//! [`optimise`] prepares one kernel for [`group`], and [`tidy`] improves what that makes of it.

#![forbid(unsafe_code)]

mod alias;
mod branches;
mod carry;
mod clean;
mod cost;
mod dataflow;
mod forward;
pub mod group;
mod hoist;
mod inline;
mod linear;
mod nest;
mod pack;
mod pipeline;
mod prefetch;
mod promote;
mod provenance;
mod queries;
mod rebase;
mod reducible;
mod regroup;
mod rewrite;
pub mod sanitize;
mod schedule;
mod simplify;
mod sink;
mod spaces;
mod specialisation;
mod unroll;

pub use clean::clean;
pub use inline::{MAX_FORCED_INLINING, oversized_kernel};
pub use pack::pack;
pub use pipeline::{optimise, tidy, tidy_module};
pub use prefetch::prefetch;
pub use provenance::SMALL_OBJECT_BYTES;
pub use specialisation::{Effort, Known, Specialisation};
