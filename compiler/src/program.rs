//! What goes into the compiler and what comes out.

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy)]
pub enum Input<'a> {
    /// OpenCL C in any ASCII-compatible encoding.
    Source(&'a [u8]),
    /// Of two constants with one id, the later counts.
    Spirv { module: &'a [u8], constants: &'a [SpecConstant] },
    /// A program from [`Program::from_binary`], or any earlier result.
    Binary(&'a Program),
}

/// A file that `#include` finds before it looks on the disk.
#[derive(Clone, Copy)]
pub struct Header<'a> {
    pub name: &'a str,
    pub text: &'a [u8],
}

/// The value of one specialisation constant of a SPIR-V module, zero-extended.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct SpecConstant {
    pub id: u32,
    pub bits: u64,
}

pub struct Outcome {
    /// Errors and warnings. It is empty after a clean build, and never after a failure.
    pub log: String,
    pub result: Result<Program, Failure>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Failure {
    InvalidOptions,
    /// A binary is of a kind that this step does not take.
    InvalidBinary,
    /// The program has errors, or passes a limit.
    Rejected,
}

/// Why bytes are not a program binary, as a sentence.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct InvalidBinary(pub &'static str);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum ProgramKind {
    Object,
    Library,
    Executable,
}

/// Cheap to clone.
#[derive(Clone)]
pub struct Program {
    kind: ProgramKind,
}

impl Program {
    pub fn kind(&self) -> ProgramKind {
        self.kind
    }

    /// As `CL_PROGRAM_BUILD_GLOBAL_VARIABLE_TOTAL_SIZE` reports it.
    pub fn global_variables_size(&self) -> u64 {
        0
    }

    /// The same bytes at every call. They are made at the first.
    pub fn to_binary(&self) -> &[u8] {
        &[]
    }

    /// Checks a binary and reads it. The result has no kernels until it has been through `build`.
    pub fn from_binary(_bytes: &[u8]) -> Result<Self, InvalidBinary> {
        Err(InvalidBinary("it is not a Gantry program binary"))
    }
}
