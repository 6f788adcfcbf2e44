//! The log of one build, and source locations for messages about IR.

use crate::Failure;
use gantry_clc::{Diagnostic, LOG_BYTES, Location, OptionError, Options, render_log};
use gantry_ir::{Loc, Sources};

#[derive(Default)]
pub struct Log {
    /// What the front end said of a source that it accepted.
    pub warnings: String,
    errors: Vec<Diagnostic>,
    is_uncapped: bool,
}

impl Log {
    pub fn options(&mut self, parsed: Result<Options, OptionError>) -> Result<Options, Failure> {
        let options = parsed.map_err(|error| {
            self.errors.push(Diagnostic::error(error.to_string()));
            Failure::InvalidOptions
        })?;
        self.is_uncapped |= options.full_log;
        Ok(options)
    }

    pub fn reject(&mut self, diagnostics: impl IntoIterator<Item = Diagnostic>) -> Failure {
        self.errors.extend(diagnostics);
        Failure::Rejected
    }

    /// Warnings give way to later errors if both do not fit.
    pub fn finish(self) -> String {
        let errors = render_log(&self.errors, self.is_uncapped);
        let fits = self.is_uncapped || self.warnings.len() + errors.len() < LOG_BYTES;
        if fits { self.warnings + &errors } else { errors }
    }
}

/// The file, line, column and source line of a position in IR.
pub fn locate(sources: &Sources, loc: Loc) -> Option<Location> {
    let position = sources.position(loc)?;
    let file = sources.files.get(position.file as usize)?;
    let text = file.text.lines().nth(position.line.saturating_sub(1) as usize).unwrap_or_default();
    Some(Location::new(&file.name, position.line, position.column, text))
}
