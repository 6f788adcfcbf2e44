//! Collects errors and warnings while a unit is compiled.

use crate::source::{Pos, SourceMap};
use crate::{Diagnostic, Options, Severity, limits};

/// Proof that an error has been recorded.
#[derive(Clone, Copy, Debug)]
pub struct Reported(());

pub type Result<T> = std::result::Result<T, Reported>;

struct Message {
    severity: Severity,
    pos: Pos,
    text: String,
    help: Option<String>,
}

pub struct Reporter {
    messages: Vec<Message>,
    failure: Option<Reported>,
    /// Whether the last message was kept, so that help may be added to it.
    kept_last: bool,
    warning_severity: Option<Severity>,
    /// Warnings that `-Wno-` or a pragma turns off, each from a position on.
    silenced: Vec<(String, Pos)>,
}

impl Reporter {
    pub fn new(options: &Options) -> Self {
        let severity = if options.warnings_are_errors { Severity::Error } else { Severity::Warning };
        Self {
            messages: Vec::new(),
            failure: None,
            kept_last: false,
            warning_severity: (!options.no_warnings).then_some(severity),
            silenced: options.silenced_warnings.iter().map(|name| (name.clone(), Pos(0))).collect(),
        }
    }

    pub fn status(&self) -> Result<()> {
        self.failure.map_or(Ok(()), Err)
    }

    /// Whether there are so many errors that further work is pointless.
    pub fn is_flooded(&self) -> bool {
        self.failure.is_some() && self.messages.len() >= limits::DIAGNOSTICS
    }

    pub fn error(&mut self, pos: Pos, text: impl Into<String>) -> Reported {
        self.record(Severity::Error, pos, text.into());
        Reported(())
    }

    pub fn error_with_help(
        &mut self,
        pos: Pos,
        text: impl Into<String>,
        help: impl Into<String>,
    ) -> Reported {
        let reported = self.error(pos, text);
        if let Some(message) = self.messages.last_mut().filter(|_| self.kept_last) {
            message.help = Some(help.into());
        }
        reported
    }

    /// `name` is the one that clang's `-Wno-` option takes.
    pub fn warn(&mut self, name: &str, pos: Pos, text: impl Into<String>) {
        let covers = |(other, from): &(String, Pos)| *from <= pos && (other == name || other == "everything");
        if let Some(severity) = self.warning_severity.filter(|_| !self.silenced.iter().any(covers)) {
            self.record(severity, pos, format!("{} [-W{name}]", text.into()));
        }
    }

    pub fn silence(&mut self, name: &str, from: Pos) {
        if self.silenced.len() < limits::NESTING as usize {
            self.silenced.push((name.to_owned(), from));
        }
    }

    fn record(&mut self, severity: Severity, pos: Pos, mut text: String) {
        const MESSAGE_BYTES: usize = 1000;
        let is_first_error = severity == Severity::Error && self.failure.replace(Reported(())).is_none();
        self.kept_last = is_first_error || self.messages.len() < limits::DIAGNOSTICS;
        if text.len() > MESSAGE_BYTES {
            text = format!("{}...", &text[..text.floor_char_boundary(MESSAGE_BYTES)]);
        }
        if self.kept_last {
            self.messages.push(Message { severity, pos, text, help: None });
        }
    }

    pub fn finish(self, sources: &SourceMap) -> Vec<Diagnostic> {
        let locate = |Message { severity, pos, text, help }| Diagnostic {
            severity,
            location: Some(sources.location(pos)),
            message: text,
            help,
        };
        self.messages.into_iter().map(locate).collect()
    }
}
