//! Definitions that list their parameters' names first and declare them afterwards.

use super::Parser;
use crate::report::Result;
use crate::syntax::{Derivation, StmtKind};
use crate::token::{Kind, Punct};

impl Parser<'_> {
    /// Consumes `name % , )`, if that and then a declaration or a body come next.
    pub(super) fn parameter_names(&mut self) -> Option<Derivation> {
        let mut names = Vec::new();
        loop {
            let ahead = 2 * names.len();
            let (name, next) = (self.peek_at(ahead), self.peek_at(ahead + 1));
            if name.kind != Kind::Identifier || self.starts_type(ahead) {
                return None;
            }
            names.push((name.symbol, name.pos));
            if next.is(Punct::RightParen)
                && (self.starts_type(ahead + 2) || self.peek_at(ahead + 2).is(Punct::LeftBrace))
            {
                self.at += ahead + 2;
                return Some(Derivation::OldStyle { names, declarations: Vec::new() });
            }
            if !next.is(Punct::Comma) {
                return None;
            }
        }
    }

    /// Reads the declarations between the list of names and the body.
    pub(super) fn parameter_declarations(&mut self, function: &mut Derivation) -> Result<()> {
        let Derivation::OldStyle { declarations, .. } = function else { return Ok(()) };
        while !self.peek().is(Punct::LeftBrace) {
            let statement = self.nested(Self::member_declaration)?;
            if let StmtKind::Declaration(declaration) = self.tree.stmts[statement].kind {
                declarations.push(declaration);
            }
        }
        Ok(())
    }
}
