//! Attributes, as `__attribute__((name))` and as `[[prefix::name]]`.

use super::Parser;
use crate::check::{bare_attribute, standard_attribute};
use crate::report::Result;
use crate::syntax::{Attribute, Operand};
use crate::token::{Keyword, Kind, Punct};

impl Parser<'_> {
    pub(super) fn starts_bracketed_attributes(&self, ahead: usize) -> bool {
        self.peek_at(ahead).is(Punct::LeftBracket) && self.peek_at(ahead + 1).is(Punct::LeftBracket)
    }

    pub(super) fn starts_attributes(&self, ahead: usize) -> bool {
        self.peek_at(ahead).kind == Kind::Keyword(Keyword::Attribute)
            || self.starts_bracketed_attributes(ahead)
    }

    /// How many tokens the attributes have that come next. Parsing ahead would take exponential time on nested ones.
    pub(super) fn length_of_attributes(&self) -> usize {
        let mut length = 0;
        while self.starts_attributes(length) {
            length += usize::from(!self.starts_bracketed_attributes(length));
            length += self.length_of_group(length);
        }
        length
    }

    /// Up to the bracket that closes the one so many tokens ahead.
    fn length_of_group(&self, ahead: usize) -> usize {
        let mut depth = 0;
        let inside = self.tokens.iter().skip(self.at + ahead).take_while(|token| {
            depth += match token.kind {
                Kind::Punct(Punct::LeftParen | Punct::LeftBracket) => 1,
                Kind::Punct(Punct::RightParen | Punct::RightBracket) => -1,
                _ => 0,
            };
            depth > 0
        });
        inside.count() + 1
    }

    /// attributes: ( `__attribute__` `((` [ attribute ] % `,` `))` | `[[` [ [ prefix `::` ] attribute ] % `,` `]]` )*
    pub(super) fn attributes(&mut self, attributes: &mut Vec<Attribute>) -> Result<()> {
        while self.starts_attributes(0) {
            let is_gnu = self.eat_keyword(Keyword::Attribute);
            let (open, close) = if is_gnu {
                (Punct::LeftParen, Punct::RightParen)
            } else {
                (Punct::LeftBracket, Punct::RightBracket)
            };
            self.expect(open)?;
            self.expect(open)?;
            let item = if is_gnu { Self::attribute } else { Self::bracketed_attribute };
            attributes.extend(self.list(close, item)?.into_iter().flatten());
            self.expect(close)?;
        }
        Ok(())
    }

    fn starts_word(&self) -> bool {
        matches!(self.peek().kind, Kind::Identifier | Kind::Keyword(_))
    }

    /// attribute: name [ `(` operands `)` ]
    fn attribute(&mut self) -> Result<Option<Attribute>> {
        if !self.starts_word() {
            return Ok(None);
        }
        let name = self.advance();
        let operand = |this: &mut Self| match this.starts_type(0) {
            true => this.type_name().map(Operand::Type),
            false => this.assignment().map(Operand::Expr),
        };
        let operands =
            if self.eat(Punct::LeftParen) { self.list(Punct::RightParen, operand)? } else { Vec::new() };
        Ok(Some(Attribute { name: name.symbol, pos: name.pos, operands, is_foreign: false }))
    }

    /// The operands are skipped, unless they are those of a GNU attribute.
    fn bracketed_attribute(&mut self) -> Result<Option<Attribute>> {
        let has_prefix =
            self.starts_word() && [1, 2].iter().all(|&ahead| self.peek_at(ahead).is(Punct::Colon));
        let first = bare_attribute(self.peek().text(self.symbols));
        self.at += if has_prefix { 3 } else { 0 };
        if !self.starts_word() || has_prefix && matches!(first, "gnu" | "clang" | "_Clang") {
            return self.attribute();
        }
        let name = self.advance();
        if self.peek().is(Punct::LeftParen) {
            self.at = (self.at + self.length_of_group(0)).min(self.tokens.len() - 1);
        }
        let attribute =
            Attribute { name: name.symbol, pos: name.pos, operands: Vec::new(), is_foreign: true };
        Ok((has_prefix || standard_attribute(first).is_none()).then_some(attribute))
    }
}
