//! Why a kernel cannot run, or has failed.

use gantry_compiler::native::CompileError;
use std::fmt;

#[derive(Clone, Debug)]
pub enum LaunchError {
    Compile(CompileError),
    /// The system would not map the code.
    Load(gantry_codegen::Error),
    VariablesTooLarge {
        bytes: u64,
    },
    GroupTooLarge {
        kernel: String,
        limit_bytes: u64,
    },
    /// The first line of each of the sanitizer's reports.
    Sanitizer(Vec<String>),
}

impl fmt::Display for LaunchError {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Compile(error) => error.fmt(out),
            Self::Load(error) => error.fmt(out),
            Self::VariablesTooLarge { bytes } => {
                write!(out, "cannot allocate {bytes} bytes for the program's variables")
            }
            Self::GroupTooLarge { kernel, limit_bytes } => {
                let limit = limit_bytes >> 20;
                write!(out, "a group of kernel '{kernel}' needs over {limit} MiB of private and local memory")
            }
            Self::Sanitizer(headlines) => write!(out, "the sanitizer found {}", headlines.join("; and ")),
        }
    }
}

impl std::error::Error for LaunchError {}
