//! Native code from work-group IR.
//!
//! Each tier [`legalise`]s a module for its instruction set and emits an [`Object`], which
//! [`Executable::load`] maps. The [`cranelift`] tier compiles everything; the [`wide`] tier may decline.

mod cpu;
pub mod cranelift;
mod demote;
mod executable;
mod legalise;
pub mod map;
mod object;
pub mod wide;

pub use cpu::{Cpu, Feature};
pub use demote::demote_long_lives;
pub use executable::{Entry, Executable};
pub use legalise::{legalise, uniform_operand};
pub use object::{Import, Object, Routine};

/// Why there is no native code.
#[derive(Clone, Debug, thiserror::Error)]
pub enum Error {
    /// With Cranelift's own words.
    #[error("Cranelift refuses this CPU: {0}")]
    Cpu(String),
    #[error("cannot compile '{function}': {reason}")]
    Compile { function: String, reason: String },
    #[error("the native code of '{0}' is damaged")]
    Damaged(String),
    #[error("cannot map the code of '{name}': {cause}")]
    System { name: String, cause: std::sync::Arc<std::io::Error> },
}

pub type Result<T> = std::result::Result<T, Error>;
