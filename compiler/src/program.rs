//! What goes into the compiler and what comes out.

use crate::unit::Unit;
use crate::{binary, stack};
use gantry_ir::{Kernel, Module, Space};
use std::sync::{Arc, OnceLock};

#[derive(Clone, Copy)]
pub enum Input<'a> {
    /// OpenCL C in any ASCII-compatible encoding.
    Source(&'a [u8]),
    /// OpenCL C whose file name diagnostics show. Quoted includes are also looked for beside it.
    File(Header<'a>),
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
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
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

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ProgramKind {
    Object,
    Library,
    Executable,
}

/// Cheap to clone.
#[derive(Clone)]
pub struct Program(Arc<Parts>);

struct Parts {
    kind: ProgramKind,
    units: Vec<Arc<Unit>>,
    code: Code,
    binary: OnceLock<Arc<[u8]>>,
}

enum Code {
    /// Only the binary that it was read from. If `has_module`, this build can use the IR in it.
    Saved {
        has_module: bool,
    },
    Unlinked(Box<Module>),
    Executable {
        module: Arc<Module>,
        variables_size: u64,
    },
}

impl Program {
    fn new(kind: ProgramKind, units: Vec<Arc<Unit>>, code: Code) -> Self {
        Self(Arc::new(Parts { kind, units, code, binary: OnceLock::new() }))
    }

    pub(crate) fn unlinked(kind: ProgramKind, units: Vec<Arc<Unit>>, module: Module) -> Self {
        Self::new(kind, units, Code::Unlinked(Box::new(module)))
    }

    pub(crate) fn executable(units: Vec<Arc<Unit>>, module: Module) -> Self {
        let (variables_size, module) = (Self::size_of_variables(&module), Arc::new(module));
        Self::new(ProgramKind::Executable, units, Code::Executable { module, variables_size })
    }

    pub fn kind(&self) -> ProgramKind {
        self.0.kind
    }

    /// In the order of the source. Only a built executable has any.
    pub fn kernels(&self) -> &[Kernel] {
        self.linked_module().map_or(&[], |module| &module.kernels)
    }

    /// The IR of a built executable.
    pub fn linked_module(&self) -> Option<&Arc<Module>> {
        match &self.0.code {
            Code::Executable { module, .. } => Some(module),
            Code::Saved { .. } | Code::Unlinked(_) => None,
        }
    }

    /// As `CL_PROGRAM_BUILD_GLOBAL_VARIABLE_TOTAL_SIZE` reports it.
    pub fn global_variables_size(&self) -> u64 {
        match &self.0.code {
            Code::Saved { .. } => 0,
            Code::Unlinked(module) => Self::size_of_variables(module),
            Code::Executable { variables_size, .. } => *variables_size,
        }
    }

    fn size_of_variables(module: &Module) -> u64 {
        let variables = module.globals.values().filter(|global| global.space == Space::Global);
        variables.fold(0, |total, global| total.saturating_add(global.size))
    }

    pub(crate) fn units(&self) -> &[Arc<Unit>] {
        &self.0.units
    }

    fn module(&self) -> Option<&Module> {
        match &self.0.code {
            Code::Unlinked(module) => Some(module),
            _ => self.linked_module().map(|module| &**module),
        }
    }

    pub(crate) fn copy_module(&self) -> Option<Module> {
        match self.0.code {
            Code::Saved { .. } => postcard::from_bytes(binary::read(self.to_binary()).ok()?.fast_part?).ok(),
            _ => self.module().cloned(),
        }
    }

    /// The same bytes at every call. They are made at the first.
    pub fn to_binary(&self) -> &[u8] {
        let write = || binary::write(self.kind(), self.units(), self.module()).into();
        self.0.binary.get_or_init(|| stack::with_room(write))
    }

    /// Checks a binary and reads it. The result has no kernels until it has been through `build`.
    pub fn from_binary(bytes: &[u8]) -> Result<Self, InvalidBinary> {
        let contents = binary::read(bytes)?;
        let code = Code::Saved { has_module: contents.fast_part.is_some() };
        let program = Self::new(contents.kind, contents.units, code);
        program.0.binary.get_or_init(|| bytes.into());
        Ok(program)
    }

    /// Keeps the bytes that this program was built from, unless fresh ones would load faster.
    pub(crate) fn inherit_binary(&self, original: &Self) {
        if let (Code::Saved { has_module: true }, Some(bytes)) = (&original.0.code, original.0.binary.get())
            && original.kind() == self.kind()
        {
            self.0.binary.get_or_init(|| bytes.clone());
        }
    }
}
