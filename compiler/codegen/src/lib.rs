//! Native code from work-group IR.
//!
//! Each tier [`legalise`]s a module for its instruction set and emits an [`Object`], which
//! [`Executable::load`] maps. The [`cranelift`] tier compiles everything; the [`wide`] tier may decline.

mod cpu;
pub mod cranelift;
mod demote;
mod executable;
mod legalise;
mod object;
pub mod wide;

pub use cpu::{Cpu, Feature};
pub use demote::demote_long_lives;
pub use executable::{Entry, Executable};
pub use legalise::{legalise, uniform_operand};
pub use object::{Import, Object, Routine};

/// Why there is no native code, as a sentence.
#[derive(Clone, Debug)]
pub struct Error(pub String);

impl std::fmt::Display for Error {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.write_str(&self.0)
    }
}

impl std::error::Error for Error {}

pub type Result<T> = std::result::Result<T, Error>;
