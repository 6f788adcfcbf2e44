//! Finished diagnostics, and the build log that shows them.

use std::fmt;

/// Many programs read the log into a buffer of this size, terminator included.
pub const LOG_BYTES: usize = 4096;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Severity {
    Warning,
    Error,
}

/// Lines and columns count from 1.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Location {
    pub file: String,
    pub line: u32,
    pub column: u32,
    /// The source line, or the part of a long one that holds the column.
    pub excerpt: String,
    /// How many characters of the excerpt precede the column.
    pub caret: usize,
}

impl Location {
    /// `column` counts the bytes of `text`, the whole line.
    pub fn new(file: &str, line: u32, column: u32, text: &str) -> Self {
        const BEFORE: usize = 100;
        const AFTER: usize = 60;
        let at = text.floor_char_boundary(column.saturating_sub(1) as usize);
        let start = text.floor_char_boundary(at.saturating_sub(BEFORE));
        let end = text.floor_char_boundary(at + AFTER + BEFORE - (at - start).min(BEFORE));
        let show = |part: &str| part.replace(char::is_control, " ");
        let head = format!("{}{}", if start > 0 { "..." } else { "" }, show(&text[start..at]));
        let excerpt = format!("{head}{}{}", show(&text[at..end]), if end < text.len() { "..." } else { "" });
        Self { file: file.to_owned(), line, column, excerpt, caret: head.chars().count() }
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Diagnostic {
    pub severity: Severity,
    pub location: Option<Location>,
    pub message: String,
    pub help: Option<String>,
}

impl Diagnostic {
    /// An error that belongs to no place in the source.
    pub fn error(message: impl Into<String>) -> Self {
        Self { severity: Severity::Error, location: None, message: message.into(), help: None }
    }
}

impl fmt::Display for Diagnostic {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let severity = if self.severity == Severity::Error { "error" } else { "warning" };
        match &self.location {
            None => writeln!(f, "{severity}: {}", self.message)?,
            Some(Location { file, line, column, excerpt, caret }) => {
                writeln!(f, "{file}:{line}:{column}: {severity}: {}", self.message)?;
                writeln!(f, "{line:>5} | {}", excerpt.trim_end())?;
                writeln!(f, "{:width$} | {:caret$}^", "", "", width = line.to_string().len().max(5))?;
            }
        }
        self.help.iter().try_for_each(|help| writeln!(f, "      = help: {help}"))
    }
}

/// Unless `full` is set, the log fits [`LOG_BYTES`]. Errors then take precedence over warnings, and the
/// last line counts what was left out.
pub fn render_log(diagnostics: &[Diagnostic], full: bool) -> String {
    const BUDGET: usize = LOG_BYTES - 128;
    let texts: Vec<String> = diagnostics.iter().map(Diagnostic::to_string).collect();
    if full || texts.iter().map(String::len).sum::<usize>() < LOG_BYTES {
        return texts.concat();
    }
    let mut by_urgency: Vec<usize> = (0..texts.len()).collect();
    by_urgency.sort_by_key(|&index| diagnostics[index].severity != Severity::Error);
    let mut used = 0;
    let fitting = by_urgency.iter().take_while(|&&index| {
        used += texts[index].len();
        used <= BUDGET
    });
    let shown = fitting.count().max(1);
    by_urgency[..shown].sort_unstable();
    let mut log: String = by_urgency[..shown].iter().map(|&index| texts[index].as_str()).collect();
    if log.len() > BUDGET {
        log.truncate(log.floor_char_boundary(BUDGET));
        log.push_str("...\n");
    }
    let left_out = texts.len() - shown;
    let noun = if left_out == 1 { "message" } else { "messages" };
    log + &format!("note: {left_out} more {noun} left out; build with -gantry-full-log to see everything\n")
}
