//! The OpenCL C front end.
//!
//! | Stage | Module | Gives |
//! |---|---|---|
//! | Preprocessor | `preprocess` | tokens |
//! | Parser | `parse` | the tree of `syntax` |
//! | Type checker | `check` | the tree of `typed` |
//! | Lowering | `lower` | work-item IR |
//!
//! It grows its own stack when a source nests deeply, so a thread with 256 KB is enough.

#![forbid(unsafe_code)]

mod arithmetic;
pub mod builtins;
mod check;
mod constant;
mod dialect;
mod input;
mod int128;
mod lexer;
mod limits;
mod literal;
mod log;
mod lower;
mod options;
mod parse;
mod preprocess;
pub mod relaxed;
mod report;
mod source;
mod symbol;
mod syntax;
mod token;
mod typed;
mod types;

use builtins::{Builtins, Language};
use dialect::Dialect;
use gantry_ir::Module;
pub use input::{Header, Input, Role, Target};
pub use log::{Diagnostic, LOG_BYTES, Location, Severity, render_log};
pub use options::{MacroOption, OptionError, Options};
pub use preprocess::{Preprocessed, preprocess};

/// In the name of an overload that has `long long` among its parameters, this and their spelling follow the name
/// that it would have with `long`. A linker takes either for the other, if no unit defines the very one.
pub const SPELLING_MARK: &str = "..";

pub struct Compiled {
    /// Present unless there is an error.
    pub module: Option<Module>,
    /// The preprocessor's warnings are among them.
    pub diagnostics: Vec<Diagnostic>,
}

pub fn compile(mut unit: Preprocessed, role: Role, builtins: &dyn Builtins) -> Compiled {
    let module = translate(&mut unit, role, builtins).ok();
    Compiled { module, diagnostics: unit.reporter.finish(&unit.sources) }
}

/// Preprocesses and compiles.
pub fn compile_source(input: &Input, role: Role, builtins: &dyn Builtins) -> Compiled {
    match preprocess(input) {
        Ok(unit) => compile(unit, role, builtins),
        Err(diagnostics) => Compiled { module: None, diagnostics },
    }
}

fn translate(unit: &mut Preprocessed, role: Role, builtins: &dyn Builtins) -> report::Result<Module> {
    let Dialect { version, relaxed_math, finite_math, .. } = unit.dialect;
    let language = Language { version, library: role == Role::Library, relaxed_math, finite_math };
    let tree = parse::parse(unit)?;
    unit.tokens = Vec::new();
    let typed = check::check(&tree, unit, language, builtins)?;
    drop(tree);
    lower::lower(&typed, unit, role, language, builtins)
}

/// "1 argument" or "2 arguments".
fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}
