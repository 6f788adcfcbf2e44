//! The OpenCL C front end.
//!
//! It grows its own stack when a source nests deeply, so a thread with 256 KB is enough.

#![forbid(unsafe_code)]

pub mod builtins;
mod input;
mod log;
mod options;

pub use input::{Header, Input, Role, Target};
pub use log::{Diagnostic, LOG_BYTES, Location, Severity, render_log};
pub use options::{MacroOption, OptionError, Options};

pub struct Preprocessed(());

impl Preprocessed {
    /// Self-contained source that compiles to the same program, with the same options, without any header.
    pub fn text(&self) -> String {
        String::new()
    }

    /// The files that were read from disk.
    pub fn files(&self) -> &[std::path::PathBuf] {
        &[]
    }
}

pub struct Compiled {
    /// Present unless there is an error.
    pub module: Option<gantry_ir::Module>,
    /// The preprocessor's warnings are among them.
    pub diagnostics: Vec<Diagnostic>,
}

pub fn preprocess(_input: &Input) -> Result<Preprocessed, Vec<Diagnostic>> {
    Err(vec![Diagnostic::error("the preprocessor is not written yet")])
}

pub fn compile(_unit: Preprocessed, _role: Role, _builtins: &dyn builtins::Builtins) -> Compiled {
    Compiled { module: None, diagnostics: vec![Diagnostic::error("the front end is not written yet")] }
}

/// Preprocesses and compiles.
pub fn compile_source(input: &Input, role: Role, builtins: &dyn builtins::Builtins) -> Compiled {
    match preprocess(input) {
        Ok(unit) => compile(unit, role, builtins),
        Err(diagnostics) => Compiled { module: None, diagnostics },
    }
}
