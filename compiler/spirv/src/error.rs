//! Why a module is refused.

use spirv::Op;
use std::fmt;

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub struct Error {
    /// The instruction at fault, with the offset in bytes that `spirv-dis --offsets` shows.
    pub instruction: Option<(Op, usize)>,
    /// A sentence for the build log.
    pub problem: String,
}

impl fmt::Display for Error {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.instruction {
            Some((op, offset)) => write!(out, "Op{op:?} at byte {offset:#x}: {}", self.problem),
            None => out.write_str(&self.problem),
        }
    }
}

/// An [`Error`] that blames no instruction yet.
macro_rules! problem {
    ($($sentence:tt)*) => {
        $crate::Error { instruction: None, problem: format!($($sentence)*) }
    };
}
