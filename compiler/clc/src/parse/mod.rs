//! A recursive-descent parser. Of meaning it knows only which names are types, and which of those vectors.
//!
//! After an error it resumes at the next statement or declaration.

mod attribute;
mod declaration;
mod expression;
mod old_style;
mod specifiers;
mod statement;

pub use specifiers::ALIGNAS;

use crate::report::{Reported, Reporter, Result};
use crate::source::Pos;
use crate::symbol::{Scopes, Symbol, Symbols};
use crate::syntax::Tree;
use crate::token::{Keyword, Kind, Pragma, Punct, Token};
use crate::{Preprocessed, limits, types};
use gantry_ir::Unroll;

#[derive(Clone, Copy, PartialEq, Eq)]
enum NameClass {
    Ordinary,
    Type,
    VectorType,
}

struct Parser<'a> {
    tokens: &'a [Token],
    at: usize,
    symbols: &'a Symbols,
    reporter: &'a mut Reporter,
    names: Scopes<NameClass>,
    /// Those that the parser has not passed yet.
    pragmas: &'a [(usize, Pragma)],
    contracts: bool,
    pack: Option<u32>,
    /// What a pragma or attribute asks of the next statement.
    unroll: Unroll,
    depth: u32,
    nesting: u32,
    string_bytes: u64,
    /// A limit was passed, so that resuming would only repeat the error.
    is_stopped: bool,
    tree: Tree,
}

pub fn parse(unit: &mut Preprocessed) -> Result<Tree> {
    let mut parser = Parser {
        tokens: &unit.tokens,
        at: 0,
        symbols: &unit.symbols,
        reporter: &mut unit.reporter,
        names: Scopes::default(),
        pragmas: &unit.pragmas,
        contracts: unit.dialect.contracts,
        pack: None,
        unroll: Unroll::Unspecified,
        depth: 0,
        nesting: 0,
        string_bytes: 0,
        is_stopped: false,
        tree: Tree::default(),
    };
    parser.tree.exprs.reserve(unit.tokens.len() * 2 / 3);
    while parser.peek().kind != Kind::End {
        parser.apply_pragmas();
        if parser.starts_bracketed_attributes(0)
            && parser.peek_at(parser.length_of_attributes()).is(Punct::Semicolon)
        {
            parser.recovering(|this| this.attributes(&mut Vec::new()))?;
        } else if !parser.eat(Punct::Semicolon) {
            let item = parser.recovering(Parser::declaration_statement)?;
            parser.tree.items.extend(item);
        }
    }
    parser.reporter.status().map(|()| parser.tree)
}

impl Parser<'_> {
    fn peek(&self) -> Token {
        self.tokens[self.at]
    }

    fn peek_at(&self, ahead: usize) -> Token {
        self.tokens[(self.at + ahead).min(self.tokens.len() - 1)]
    }

    fn advance(&mut self) -> Token {
        let token = self.peek();
        self.at += usize::from(token.kind != Kind::End);
        token
    }

    fn eat(&mut self, punct: Punct) -> bool {
        let found = self.peek().is(punct);
        self.at += usize::from(found);
        found
    }

    fn eat_keyword(&mut self, keyword: Keyword) -> bool {
        let found = self.peek().kind == Kind::Keyword(keyword);
        self.at += usize::from(found);
        found
    }

    fn expect(&mut self, punct: Punct) -> Result<()> {
        if self.eat(punct) { Ok(()) } else { Err(self.expected(&format!("'{}'", punct.text()))) }
    }

    fn identifier(&mut self) -> Result<Symbol> {
        if self.peek().kind == Kind::Identifier {
            Ok(self.advance().symbol)
        } else {
            Err(self.expected("a name"))
        }
    }

    fn expected(&mut self, what: &str) -> Reported {
        let found = self.peek();
        let previous = self.tokens[self.at.saturating_sub(1)];
        let text = found.text(self.symbols);
        match found.kind {
            Kind::End => {
                self.reporter.error(previous.pos, format!("expected {what} before the end of the source"))
            }
            Kind::Stray if text.ends_with(['"', '\'']) || text.starts_with(['"', '\'']) => {
                self.reporter.error(found.pos, "this quote is not closed on its line")
            }
            Kind::Stray => {
                let character = text.chars().next().unwrap_or_default();
                let name = match crate::source::raw_byte(character) {
                    Some(byte) => format!("byte 0x{byte:02X}"),
                    None => format!("character '{}' (U+{:04X})", character.escape_debug(), character as u32),
                };
                self.reporter.error(found.pos, format!("stray {name} in the source"))
            }
            _ if what == "';'" => self
                .reporter
                .error(previous.pos, format!("expected ';' after '{}'", previous.text(self.symbols))),
            _ => self.reporter.error(found.pos, format!("expected {what} before '{text}'")),
        }
    }

    /// Items between commas, up to and including `close`.
    fn list<T>(&mut self, close: Punct, mut item: impl FnMut(&mut Self) -> Result<T>) -> Result<Vec<T>> {
        let mut items = Vec::new();
        let mut needs_item = false;
        while needs_item || !self.eat(close) {
            items.push(item(self)?);
            if !self.eat(Punct::Comma) {
                self.expect(close)?;
                break;
            }
            needs_item = close != Punct::RightBrace;
        }
        Ok(items)
    }

    fn parenthesised<T>(&mut self, inside: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        self.expect(Punct::LeftParen)?;
        let parsed = inside(self)?;
        self.expect(Punct::RightParen)?;
        Ok(parsed)
    }

    fn scoped<T>(&mut self, inside: impl FnOnce(&mut Self) -> T) -> T {
        self.names.enter();
        let parsed = inside(self);
        self.names.leave();
        parsed
    }

    fn class(&mut self, name: Symbol) -> NameClass {
        self.names.get(name).unwrap_or_else(|| match types::predefined(self.symbols.text(name)) {
            Some(types::Kind::Vector(..)) => NameClass::VectorType,
            Some(_) => NameClass::Type,
            None => NameClass::Ordinary,
        })
    }

    fn apply_pragmas(&mut self) {
        while let [(index, pragma), rest @ ..] = self.pragmas
            && *index <= self.at
        {
            match *pragma {
                Pragma::Contract(is_on) => self.contracts = is_on,
                Pragma::Pack(pack) => self.pack = pack,
                Pragma::Unroll(unroll) => {
                    self.unroll = if *index == self.at { unroll } else { Unroll::Unspecified }
                }
            }
            self.pragmas = rest;
        }
    }

    fn too_deep(&mut self, pos: Pos, limit: u32) -> Reported {
        self.is_stopped = true;
        self.reporter.error(pos, format!("the source nests deeper than the limit of {limit}"))
    }

    /// One more level of an expression.
    fn deeper<T>(&mut self, inside: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        if self.depth >= limits::EXPRESSION_DEPTH {
            return Err(self.too_deep(self.peek().pos, limits::EXPRESSION_DEPTH));
        }
        self.depth += 1;
        let parsed = limits::with_stack(self.depth, || inside(self));
        self.depth -= 1;
        parsed
    }

    /// One more level of a statement, a type or an initialiser.
    fn nested<T>(&mut self, inside: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        if self.nesting >= limits::NESTING {
            return Err(self.too_deep(self.peek().pos, limits::NESTING));
        }
        self.nesting += 1;
        let parsed = self.deeper(inside);
        self.nesting -= 1;
        parsed
    }

    /// Parses a statement or declaration. If it is faulty, skips it and gives `None`.
    fn recovering<T>(&mut self, item: impl FnOnce(&mut Self) -> Result<T>) -> Result<Option<T>> {
        let start = self.at;
        let reported = match item(self) {
            Ok(parsed) => return Ok(Some(parsed)),
            Err(reported) => reported,
        };
        if self.is_stopped || self.reporter.is_flooded() || self.peek().kind == Kind::End {
            return Err(reported);
        }
        let failed_at = std::mem::replace(&mut self.at, start);
        let (mut braces, mut parens) = (0, 0);
        let is_loop = self.peek().kind == Kind::Keyword(Keyword::For);
        loop {
            let token = self.peek();
            if token.kind == Kind::End {
                return Err(reported);
            }
            if token.is(Punct::RightBrace) && braces == 0 && self.at > start && self.at >= failed_at {
                return Ok(None);
            }
            self.at += 1;
            braces += i32::from(token.is(Punct::LeftBrace)) - i32::from(token.is(Punct::RightBrace));
            parens += i32::from(token.is(Punct::LeftParen)) - i32::from(token.is(Punct::RightParen));
            let ends = token.is(Punct::RightBrace) || token.is(Punct::Semicolon) && !(is_loop && parens > 0);
            if ends && braces <= 0 && self.at > failed_at && self.peek().kind != Kind::Keyword(Keyword::Else)
            {
                return Ok(None);
            }
        }
    }
}
