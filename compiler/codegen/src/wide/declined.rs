//! Why the wide tier made no code, so that Cranelift's must serve.

use std::fmt;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Declined {
    /// No target fits the CPU.
    NoTarget,
    EmptyModule,
    Unsupported {
        function: String,
        what: Unsupported,
    },
    /// With the allocator's own words.
    Allocation {
        function: String,
        error: String,
    },
}

/// What a function has that the target cannot lower.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Unsupported {
    LargeFrame,
    Signature,
    /// An operation that is not work-group IR, as text.
    Operation(String),
}

impl fmt::Display for Declined {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::NoTarget => out.write_str("the CPU lacks AVX2, FMA or BMI2"),
            Self::EmptyModule => out.write_str("the module has no function"),
            Self::Unsupported { function, what } => write!(out, "'{function}' has {what}"),
            Self::Allocation { function, error } => {
                write!(out, "register allocation failed in '{function}': {error}")
            }
        }
    }
}

impl std::error::Error for Declined {}

impl fmt::Display for Unsupported {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::LargeFrame => out.write_str("slots too large for the stack"),
            Self::Signature => out.write_str("a call with other than up to six integer arguments"),
            Self::Operation(op) => write!(out, "an operation that is not work-group IR: {op}"),
        }
    }
}
