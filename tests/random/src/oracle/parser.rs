//! Tokens, names in scope, and the record of what the shrinker could cut.

use super::tree::{Expr, Function, Instruction, Program};
use super::{Checked, require};
use crate::types::Type;
use std::ops::Range;

/// A way to make the source shorter, which may or may not leave it valid.
pub struct Edit<'a> {
    pub span: Range<usize>,
    pub replacement: &'a str,
}

pub struct Switch {
    /// A label for each value, and with `None` for the default.
    pub cases: Vec<(Option<Expr>, usize)>,
}

#[derive(Default)]
pub struct Parser<'a> {
    source: &'a str,
    tokens: Vec<Range<usize>>,
    pub position: usize,
    edits: Vec<Edit<'a>>,
    pub program: Program,
    pub function: Function,
    pub records: Vec<(&'a str, Type)>,
    /// Lvalues by name, the innermost last.
    pub scope: Vec<(&'a str, Expr)>,
    pub named_labels: Vec<(&'a str, usize)>,
    pub breaks: Vec<usize>,
    pub continues: Vec<usize>,
    pub switches: Vec<Switch>,
}

const LONG_SYMBOLS: [&str; 17] =
    ["<<=", ">>=", "<<", ">>", "<=", ">=", "==", "!=", "&&", "||", "++", "--", "+=", "-=", "^=", "*=", "->"];

fn token_length(rest: &str) -> usize {
    let is_number = rest.starts_with(|letter: char| letter.is_ascii_digit());
    let ends_word =
        |letter: char| !(letter.is_ascii_alphanumeric() || letter == '_' || is_number && letter == '.');
    if rest.starts_with("__attribute__") {
        let end = rest.find(")) ").map(|at| at + 2);
        return end.unwrap_or(rest.len());
    }
    match rest.find(ends_word).unwrap_or(rest.len()) {
        0 => LONG_SYMBOLS.iter().find(|symbol| rest.starts_with(**symbol)).map_or(1, |symbol| symbol.len()),
        length => length,
    }
}

pub fn parse(source: &str) -> Checked<(Program, Vec<Edit<'_>>)> {
    require(source.is_ascii(), "the source is not ASCII")?;
    let (mut parser, mut rest) = (Parser { source, ..Parser::default() }, source.trim_start());
    while !rest.is_empty() {
        let (start, length) = (source.len() - rest.len(), token_length(rest));
        parser.tokens.push(start..start + length);
        rest = rest[length..].trim_start();
    }
    while !parser.peek().is_empty() {
        parser.definition().map_err(|error| {
            let line = source[..parser.span(0).end].lines().count();
            format!("cannot parse line {line}, before `{}`: {error}", parser.peek())
        })?;
    }
    Ok((parser.program, parser.edits))
}

impl<'a> Parser<'a> {
    /// The empty string stands for the end.
    pub fn ahead(&self, distance: usize) -> &'a str {
        self.tokens.get(self.position + distance).map_or("", |span| &self.source[span.clone()])
    }

    pub fn peek(&self) -> &'a str {
        self.ahead(0)
    }

    pub fn take(&mut self) -> Checked<&'a str> {
        let token = self.peek();
        require(!token.is_empty(), "the source ends early")?;
        self.position += 1;
        Ok(token)
    }

    pub fn accept(&mut self, token: &str) -> bool {
        let is_there = self.peek() == token;
        self.position += usize::from(is_there);
        is_there
    }

    pub fn expect(&mut self, token: &str) -> Checked<()> {
        if self.accept(token) { Ok(()) } else { Err(format!("expected `{token}`")) }
    }

    pub fn name(&mut self) -> Checked<&'a str> {
        require(self.peek().starts_with(|letter: char| letter.is_ascii_alphabetic()), "expected a name")?;
        self.take()
    }

    /// The bytes from the token at `start` to the last one taken.
    fn span(&self, start: usize) -> Range<usize> {
        self.tokens[start].start..self.tokens[self.position.max(1) - 1].end
    }

    pub fn text_since(&self, start: usize) -> &'a str {
        &self.source[self.span(start)]
    }

    /// Notes that each of these might stand for the tokens from `start` to here.
    pub fn could_be(&mut self, start: usize, replacements: &[&'a str]) {
        let span = self.span(start);
        let shorter = replacements.iter().filter(|replacement| replacement.len() < span.len());
        self.edits.extend(shorter.map(|replacement| Edit { span: span.clone(), replacement }));
    }

    /// Parses something, and also gives its text.
    pub fn with_text<T>(&mut self, parse: impl FnOnce(&mut Self) -> Checked<T>) -> Checked<(T, &'a str)> {
        let start = self.position;
        Ok((parse(self)?, self.text_since(start)))
    }

    pub fn emit(&mut self, instruction: Instruction) {
        self.function.code.push(instruction);
    }

    pub fn new_label(&mut self) -> usize {
        self.function.labels.push(None);
        self.function.labels.len() - 1
    }

    pub fn place_label(&mut self, label: usize) {
        self.function.labels[label] = Some(self.function.code.len());
    }
}
