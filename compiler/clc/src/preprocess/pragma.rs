//! `#pragma` and `_Pragma`. Unknown pragmas are ignored.

use super::Preprocessor;
use crate::builtins::Number;
use crate::literal;
use crate::report::Result;
use crate::source::Pos;
use crate::token::{Kind, Pragma, Punct, Token};
use gantry_ir::Unroll;

impl Preprocessor<'_> {
    pub(super) fn is_pragma_operator(&self, token: Token) -> bool {
        self.text(token) == "_Pragma"
    }

    pub(super) fn pragma_operator(&mut self, pos: Pos) -> Result<()> {
        let [open, string, close] = [self.next_expanded()?, self.next_expanded()?, self.next_expanded()?];
        if !open.is(Punct::LeftParen) || string.kind != Kind::String || !close.is(Punct::RightParen) {
            return Err(self.reporter.error(pos, "'_Pragma' takes a string in parentheses"));
        }
        let text = unquoted(self.text(string)).replace("\\\"", "\"").replace("\\\\", "\\");
        self.spend(text.len(), pos)?;
        let tokens = self.tokenise(&text, pos);
        self.pragma(&tokens, pos)
    }

    pub(super) fn pragma(&mut self, tokens: &[Token], pos: Pos) -> Result<()> {
        let words = self.words(tokens);
        let words: Vec<&str> = words.iter().map(String::as_str).collect();
        let pragma = match words[..] {
            ["OPENCL" | "STDC", "FP_CONTRACT", state] | ["clang", "fp", "contract", state] => {
                Pragma::Contract(
                    !state.eq_ignore_ascii_case("off") && (state != "DEFAULT" || self.dialect.contracts),
                )
            }
            ["nounroll", ..] | ["clang", "loop", "unroll", "disable", ..] => Pragma::Unroll(Unroll::Never),
            ["clang", "loop", "unroll" | "unroll_count", ..] => Pragma::Unroll(Unroll::Wanted),
            ["unroll", ..] => match &self.expanded_words(&tokens[1..], pos)?[..] {
                [count] if count == "1" => Pragma::Unroll(Unroll::Never),
                _ => Pragma::Unroll(Unroll::Wanted),
            },
            ["pack", ..] => {
                let operands = self.expanded_words(&tokens[1..], pos)?;
                self.pack(&operands, pos);
                Pragma::Pack(self.pack)
            }
            _ => {
                self.preprocessor_pragma(&words, pos);
                return Ok(());
            }
        };
        self.pragmas.push((self.tokens.len(), pragma));
        Ok(())
    }

    /// Carries out a pragma that the later stages need not see.
    fn preprocessor_pragma(&mut self, words: &[&str], pos: Pos) {
        match *words {
            ["once"] => _ = self.headers.once.insert(self.file.index),
            ["OPENCL", "EXTENSION", "cl_clang_storage_class_specifiers", _] => {}
            ["OPENCL", "EXTENSION", name, "enable"] if !self.input.target.extensions.contains(&name) => {
                self.reporter.warn(
                    "ignored-pragmas",
                    pos,
                    format!("the extension '{name}' is not supported"),
                );
            }
            ["message", text, ..] | ["GCC", "warning", text, ..] => {
                self.reporter.warn("#pragma-messages", pos, unquoted(text));
            }
            ["GCC", "error", text, ..] => _ = self.reporter.error(pos, unquoted(text)),
            ["clang" | "GCC", "diagnostic", "ignored", option] => {
                self.reporter.silence(unquoted(option).trim_start_matches("-W"), pos);
            }
            ["push_macro", name] => {
                let name = self.symbols.intern(unquoted(name));
                self.pushed_macros.entry(name).or_default().push(self.macros.entry(name).clone());
            }
            ["pop_macro", name] => {
                let name = self.symbols.intern(unquoted(name));
                if let Some(pushed) = self.pushed_macros.get_mut(&name).and_then(Vec::pop) {
                    self.macros.entry(name).definition = pushed.definition;
                }
            }
            _ => {}
        }
    }

    fn pack(&mut self, operands: &[String], pos: Pos) {
        if operands.is_empty() {
            self.pack = None;
        }
        for operand in operands {
            match (operand.as_str(), literal::number(operand, Number::Double)) {
                ("push", _) => self.pushed_packs.push(self.pack),
                ("pop", _) => self.pack = self.pushed_packs.pop().unwrap_or(self.pack),
                (_, Ok(literal)) if matches!(literal.bits, 0 | 1 | 2 | 4 | 8 | 16) => {
                    self.pack = (literal.bits > 0).then_some(literal.bits as u32);
                }
                (_, Ok(_)) => {
                    self.reporter.warn("ignored-pragmas", pos, "'#pragma pack' takes 1, 2, 4, 8 or 16")
                }
                _ => {}
            }
        }
    }

    /// The spellings of all but the separators.
    fn words(&self, tokens: &[Token]) -> Vec<String> {
        let separators = [Punct::LeftParen, Punct::RightParen, Punct::Comma, Punct::Colon, Punct::Semicolon];
        let words = tokens.iter().filter(|token| !separators.iter().any(|&separator| token.is(separator)));
        words.map(|&token| self.text(token).to_owned()).collect()
    }

    fn expanded_words(&mut self, tokens: &[Token], pos: Pos) -> Result<Vec<String>> {
        let tokens = self.expand_alone(tokens.to_vec(), pos)?;
        Ok(self.words(&tokens[..tokens.len().min(16)]))
    }
}

fn unquoted(text: &str) -> &str {
    text.trim_start_matches('L').strip_prefix('"').and_then(|text| text.strip_suffix('"')).unwrap_or(text)
}
