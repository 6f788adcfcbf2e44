//! The scalar passes.
//!
//! [`optimise`] prepares one kernel for the vectoriser, and [`tidy`] improves what that makes of it.

#![forbid(unsafe_code)]

mod alone;
mod argument_promotion;
mod chosen_loads;
mod clean;
mod copy_order;
mod cost;
mod forward;
mod guarded_loads;
mod idle_turns;
mod if_conversion;
mod inline;
mod interprocedural;
mod jump_threading;
mod licm;
mod linearise;
mod masked_loops;
pub mod partial_unroll;
mod peeling;
mod pipeline;
mod prefetch;
mod queries;
mod reassociate;
mod rebase;
mod reducible;
mod rematerialise;
mod rewrite;
mod scalar_promotion;
mod shared_loops;
mod short_circuit;
mod simplify;
mod sink;
mod spaces;
mod specialisation;
mod split_sums;
mod sroa;
mod ssa_updater;
mod twins;
mod unroll;

pub use alone::run_alone;
pub use clean::clean;
pub use gantry_analysis::provenance::SMALL_OBJECT_BYTES;
pub use inline::{MAX_FORCED_INLINING, oversized_kernel};
pub use masked_loops::lighten_masked_loops;
pub use pipeline::{optimise, restore_branches, tidy, tidy_in_place, tidy_module};
pub use prefetch::{prefetch_in_loops, prefetch_rows};
pub use specialisation::{Effort, Known, Specialisation};
pub use split_sums::split_sums;
