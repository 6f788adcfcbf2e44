//! A preprocessed unit, and its form as text.

use crate::report::Reporter;
use crate::source::SourceMap;
use crate::symbol::Symbols;
use crate::token::{Pragma, Token};
use crate::{Dialect, literal};
use gantry_ir::Unroll;
use std::path::PathBuf;

/// The first line of text whose macros are expanded. Program binaries hold such text.
pub const MARKER: &str = "#pragma gantry preprocessed\n";

pub struct Preprocessed {
    pub(crate) dialect: Dialect,
    pub(crate) symbols: Symbols,
    pub(crate) sources: SourceMap,
    pub(crate) reporter: Reporter,
    /// The last is `End`.
    pub(crate) tokens: Vec<Token>,
    /// Each with the index of the token that follows it.
    pub(crate) pragmas: Vec<(usize, Pragma)>,
    pub(super) files: Vec<PathBuf>,
}

impl Preprocessed {
    /// Self-contained source that compiles to the same program, with the same options, without any header.
    pub fn text(&self) -> String {
        const LONGEST_GAP: u32 = 8;
        let mut text = String::with_capacity(self.tokens.len() * 4 + 128) + MARKER;
        // The first build has given its warnings, and has seen which of them the source turns off.
        text.push_str("#pragma clang diagnostic ignored \"-Weverything\"\n");
        let mut pragmas = self.pragmas.iter().peekable();
        let mut current = None;
        let mut line_extent = 0..0;
        for (index, token) in self.tokens[..self.tokens.len() - 1].iter().enumerate() {
            while let Some((_, pragma)) = pragmas.next_if(|(at, _)| *at == index) {
                text.push_str(&format!("\n#pragma {}", spell(*pragma)));
                (current, line_extent) = (None, 0..0);
            }
            if !line_extent.contains(&token.pos.0) {
                let (name, line) = self.sources.presumed(token.pos);
                line_extent = self.sources.line_extent(token.pos);
                match current {
                    Some((last_name, last))
                        if last_name == name && line.wrapping_sub(last) <= LONGEST_GAP =>
                    {
                        text.extend(std::iter::repeat_n('\n', line.wrapping_sub(last) as usize));
                    }
                    Some((last_name, _)) if last_name == name => text.push_str(&format!("\n#line {line}\n")),
                    _ => text.push_str(&format!("\n#line {line} {}\n", literal::quote(name))),
                }
                current = Some((name, line));
            }
            text.push_str(token.text(&self.symbols));
            text.push(' ');
        }
        text + "\n"
    }

    /// The files that were read from disk.
    pub fn files(&self) -> &[PathBuf] {
        &self.files
    }
}

fn spell(pragma: Pragma) -> String {
    match pragma {
        Pragma::Contract(is_on) => format!("OPENCL FP_CONTRACT {}", if is_on { "ON" } else { "OFF" }),
        Pragma::Pack(alignment) => format!("pack({})", alignment.unwrap_or(0)),
        Pragma::Unroll(Unroll::Never) => "nounroll".to_owned(),
        Pragma::Unroll(_) => "unroll".to_owned(),
    }
}
