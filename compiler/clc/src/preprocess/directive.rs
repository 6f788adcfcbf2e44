//! Directives: their dispatch, conditional groups, macro definitions and line control.

use super::Preprocessor;
use super::expand::{Definition, Macro};
use crate::literal;
use crate::report::Result;
use crate::source::Pos;
use crate::symbol::Symbol;
use crate::token::{Kind, Punct, Token};
use rustc_hash::FxHashMap;
use std::rc::Rc;

pub struct Conditional {
    pub pos: Pos,
    has_else: bool,
}

impl Preprocessor<'_> {
    /// Carries out the directive whose `#` was just read, and stops at the end of a line.
    pub(super) fn directive(&mut self) -> Result<()> {
        let name = self.file.lexer.token(&mut self.symbols);
        self.spend(1, name.pos)?;
        match self.text(name) {
            "" => {}
            "define" => self.define(name.pos)?,
            "undef" => {
                let undefined = self.macro_name(name.pos)?;
                self.macros.entry(undefined).definition = Definition::None;
                self.end_directive(name);
            }
            "include" => self.include(name.pos, false)?,
            "include_next" => self.include(name.pos, true)?,
            "if" | "ifdef" | "ifndef" => {
                let holds = self.test(name)?;
                self.conditionals.push(Conditional { pos: name.pos, has_else: false });
                if !holds {
                    self.skip_groups(true)?;
                }
            }
            "elif" | "elifdef" | "elifndef" | "else" | "endif" => {
                if self.continue_conditional(name)? {
                    self.skip_groups(false)?;
                }
            }
            "line" => {
                let tokens = self.rest_of_line();
                let tokens = self.expand_alone(tokens, name.pos)?;
                self.line(&tokens, name.pos)?;
            }
            "error" => {
                let message = format!("#error {}", self.file.lexer.skip_line().trim());
                self.reporter.error(name.pos, message);
            }
            "warning" => self.reporter.warn("#warnings", name.pos, self.file.lexer.skip_line().trim()),
            "pragma" => {
                let tokens = self.rest_of_line();
                self.pragma(&tokens, name.pos)?;
            }
            "ident" | "sccs" => _ = self.file.lexer.skip_line(),
            _ if name.kind == Kind::Number => {
                let tokens = [vec![name], self.rest_of_line()].concat();
                self.line(&tokens, name.pos)?;
            }
            unknown => {
                let message = format!("unknown directive '#{unknown}'");
                return Err(self.reporter.error(name.pos, message));
            }
        }
        Ok(())
    }

    pub(super) fn end_directive(&mut self, name: Token) {
        if let Some(extra) = self.rest_of_line().first() {
            self.reporter.warn(
                "extra-tokens",
                extra.pos,
                format!("extra tokens after '#{}'", self.text(name)),
            );
        }
    }

    fn macro_name(&mut self, pos: Pos) -> Result<Symbol> {
        let name = self.file.lexer.token(&mut self.symbols);
        match name.kind {
            Kind::Identifier => Ok(name.symbol),
            Kind::End => Err(self.reporter.error(pos, "expected a macro name")),
            _ => Err(self.reporter.error(name.pos, "a macro name must be an identifier")),
        }
    }

    /// Evaluates the rest of an `#if`, `#ifdef`, `#ifndef`, or one of their `el` forms.
    fn test(&mut self, name: Token) -> Result<bool> {
        if !self.text(name).ends_with("def") {
            return self.condition(name.pos);
        }
        let tested = self.macro_name(name.pos)?;
        self.end_directive(name);
        Ok(self.is_defined(tested) != self.text(name).ends_with("ndef"))
    }

    /// Records an `#elif`, `#else` or `#endif`. Gives whether the conditional is still open.
    fn continue_conditional(&mut self, name: Token) -> Result<bool> {
        let text = name.text(&self.symbols);
        let Some(open) = self.conditionals[self.file.outer_conditionals..].last_mut() else {
            return Err(self.reporter.error(name.pos, format!("'#{text}' without '#if'")));
        };
        let is_end = text == "endif";
        if open.has_else && !is_end {
            return Err(self.reporter.error(name.pos, format!("'#{text}' after '#else'")));
        }
        open.has_else = text == "else";
        if open.has_else || is_end {
            self.end_directive(name);
        }
        self.conditionals.pop_if(|_| is_end);
        Ok(!is_end)
    }

    /// Skips to the innermost conditional's `#endif`, or if `may_resume`, to its next group that holds.
    fn skip_groups(&mut self, may_resume: bool) -> Result<()> {
        let mut depth = 0usize;
        loop {
            self.file.lexer.skip_line();
            if !self.file.lexer.next_line() {
                return self.check_file_end();
            }
            if !self.file.lexer.take_hash() {
                continue;
            }
            let name = self.file.lexer.token(&mut self.symbols);
            match self.text(name) {
                "if" | "ifdef" | "ifndef" => depth += 1,
                "endif" if depth > 0 => depth -= 1,
                "elif" | "elifdef" | "elifndef" | "else" | "endif" if depth == 0 => {
                    let has_ended = !self.continue_conditional(name)?;
                    if has_ended || may_resume && (self.text(name) == "else" || self.test(name)?) {
                        return Ok(());
                    }
                }
                _ => {}
            }
        }
    }

    fn define(&mut self, pos: Pos) -> Result<()> {
        let name = self.macro_name(pos)?;
        if self.symbols.text(name) == "defined" {
            return Err(self.reporter.error(pos, "'defined' cannot be the name of a macro"));
        }
        let tokens = self.rest_of_line();
        let new = self.parse_macro(&tokens, pos)?;
        // The spelling of a predefined macro differs between drivers, so programs cannot repeat it exactly.
        if matches!(self.definition(name), Definition::Macro(old) if !old.is_predefined && !old.is_same(&new))
        {
            self.reporter.warn(
                "macro-redefined",
                pos,
                format!("macro '{}' is redefined", self.symbols.text(name)),
            );
        }
        self.macros.entry(name).definition = Definition::Macro(Rc::new(new));
        Ok(())
    }

    /// `tokens` are those that follow the macro's name.
    pub(super) fn parse_macro(&mut self, tokens: &[Token], pos: Pos) -> Result<Macro> {
        let mut parsed = Macro { params: None, is_variadic: false, body: Vec::new(), is_predefined: false };
        let body = match tokens {
            [open, rest @ ..] if open.is(Punct::LeftParen) && !open.follows_space => {
                self.parse_macro_params(rest, &mut parsed, open.pos)?
            }
            _ => tokens,
        };
        parsed.body = body.to_vec();
        if let Some(params) = &parsed.params {
            let indices: FxHashMap<Symbol, u32> = params.iter().copied().zip(0..).collect();
            if indices.len() < params.len() {
                return Err(self.reporter.error(pos, "two parameters of this macro have the same name"));
            }
            for token in parsed.body.iter_mut().filter(|token| token.kind == Kind::Identifier) {
                if let Some(&index) = indices.get(&token.symbol) {
                    (token.kind, token.symbol) = (Kind::Parameter, Symbol(index));
                }
            }
        }
        for (index, token) in parsed.body.iter().enumerate() {
            let next = parsed.body.get(index + 1);
            if token.is(Punct::Paste) && (index == 0 || next.is_none_or(|next| next.is(Punct::Paste))) {
                return Err(self.reporter.error(token.pos, "'##' needs a token on each side"));
            }
            if token.is(Punct::Hash)
                && parsed.params.is_some()
                && next.is_none_or(|next| next.kind != Kind::Parameter)
            {
                return Err(self
                    .reporter
                    .error(token.pos, "'#' must be followed by a parameter of the macro"));
            }
        }
        if let Some(first) = parsed.body.first_mut() {
            first.follows_space = false;
        }
        Ok(parsed)
    }

    /// Gives the tokens after the closing parenthesis.
    fn parse_macro_params<'t>(
        &mut self,
        mut tokens: &'t [Token],
        parsed: &mut Macro,
        pos: Pos,
    ) -> Result<&'t [Token]> {
        let params = parsed.params.insert(Vec::new());
        loop {
            tokens = match tokens {
                [close, rest @ ..] if close.is(Punct::RightParen) && params.is_empty() => return Ok(rest),
                [dots, ..] if dots.is(Punct::Ellipsis) => {
                    params.push(self.symbols.intern("__VA_ARGS__"));
                    tokens
                }
                [name, rest @ ..] if name.kind == Kind::Identifier => {
                    params.push(name.symbol);
                    rest
                }
                _ => break,
            };
            parsed.is_variadic = tokens.first().is_some_and(|dots| dots.is(Punct::Ellipsis));
            tokens = match &tokens[usize::from(parsed.is_variadic)..] {
                [close, rest @ ..] if close.is(Punct::RightParen) => return Ok(rest),
                [comma, rest @ ..] if comma.is(Punct::Comma) && !parsed.is_variadic => rest,
                _ => break,
            };
        }
        Err(self
            .reporter
            .error(tokens.first().map_or(pos, |token| token.pos), "malformed list of macro parameters"))
    }

    fn line(&mut self, tokens: &[Token], pos: Pos) -> Result<()> {
        let Some(line) = tokens.first().and_then(|&number| self.text(number).parse().ok()) else {
            return Err(self.reporter.error(pos, "'#line' needs a decimal line number"));
        };
        let mut name = Vec::new();
        if let Some(&string) = tokens.get(1)
            && (string.kind != Kind::String || literal::append_string(self.text(string), &mut name).is_err())
        {
            return Err(self.reporter.error(string.pos, "'#line' takes a file name in double quotes"));
        }
        let name = tokens.get(1).map(|_| String::from_utf8_lossy(&name));
        self.sources.mark_line(self.file.lexer.pos(), line, name.as_deref());
        Ok(())
    }
}

impl Macro {
    fn is_same(&self, other: &Self) -> bool {
        let key = |token: &Token| (token.kind, token.symbol, token.follows_space);
        self.params == other.params && self.body.iter().map(key).eq(other.body.iter().map(key))
    }
}
