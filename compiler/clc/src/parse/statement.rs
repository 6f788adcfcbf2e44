//! Statements.

use super::Parser;
use crate::report::Result;
use crate::source::Pos;
use crate::symbol::Symbol;
use crate::syntax::*;
use crate::token::{Keyword, Kind, Punct};
use gantry_ir::Unroll;

impl Parser<'_> {
    fn stmt(&mut self, kind: StmtKind, pos: Pos) -> StmtId {
        self.tree.stmts.push(Stmt { kind, pos })
    }

    /// block: `{` ( declaration | statement )* `}`. Its position is that of the closing brace.
    pub(super) fn block(&mut self) -> Result<StmtId> {
        self.expect(Punct::LeftBrace)?;
        let outer_contracts = self.contracts;
        let mut items = Vec::new();
        self.nested(|this| {
            this.scoped(|this| {
                while !this.peek().is(Punct::RightBrace) {
                    if this.peek().kind == Kind::End {
                        return Err(this.expected("'}'"));
                    }
                    items.extend(this.recovering(Self::statement)?);
                }
                Ok(())
            })
        })?;
        self.apply_pragmas();
        self.contracts = outer_contracts;
        let pos = self.advance().pos;
        Ok(self.stmt(StmtKind::Block(items), pos))
    }

    /// statement: label* ( declaration | block | selection | iteration | jump | [ expression ] `;` )
    fn statement(&mut self) -> Result<StmtId> {
        let pos = self.peek().pos;
        let mut labels = Vec::new();
        while let Some(label) = self.label()? {
            labels.push(label);
        }
        if labels.is_empty() {
            return self.unlabelled();
        }
        let labelled = if self.peek().is(Punct::RightBrace) {
            self.stmt(StmtKind::Empty, pos)
        } else {
            self.unlabelled()?
        };
        Ok(self.stmt(StmtKind::Labelled(labels, labelled), pos))
    }

    fn label(&mut self) -> Result<Option<(Label, Pos)>> {
        if self.starts_bracketed_attributes(0) {
            let length = self.length_of_attributes();
            if self.peek_at(length + 1).is(Punct::Colon)
                || self.peek_at(length).kind == Kind::Keyword(Keyword::Case)
            {
                self.attributes(&mut Vec::new())?;
            }
        }
        let token = self.peek();
        let label = if self.eat_keyword(Keyword::Case) {
            let (first, last) = self.range()?;
            Label::Case(first, last)
        } else if self.eat_keyword(Keyword::Default) {
            Label::Default
        } else if token.kind == Kind::Identifier && self.peek_at(1).is(Punct::Colon) {
            Label::Named(self.advance().symbol)
        } else {
            return Ok(None);
        };
        self.expect(Punct::Colon)?;
        Ok(Some((label, token.pos)))
    }

    /// The body of a selection or a loop.
    fn substatement(&mut self) -> Result<StmtId> {
        if self.peek().is(Punct::LeftBrace) { self.block() } else { self.nested(Self::statement) }
    }

    fn unlabelled(&mut self) -> Result<StmtId> {
        use Keyword::{Asm, Break, Continue, Do, For, Goto, If, Label, Return, Switch, While};
        self.apply_pragmas();
        self.statement_attributes()?;
        let (token, unroll) = (self.peek(), std::mem::take(&mut self.unroll));
        let keyword = match token.kind {
            Kind::Punct(Punct::LeftBrace) => return self.block(),
            Kind::Keyword(
                keyword @ (If | Switch | While | Do | For | Goto | Continue | Break | Return | Asm | Label),
            ) => keyword,
            _ => return self.simple_statement(),
        };
        self.at += 1;
        let kind = match keyword {
            If => self.conditional_statement()?,
            Switch => StmtKind::Switch(self.parenthesised(Self::expression)?, self.substatement()?),
            While | Do | For => StmtKind::Loop(self.scoped(|this| this.iteration(keyword, unroll))?),
            Goto => StmtKind::Goto(self.identifier()?),
            Label => StmtKind::LocalLabels(self.label_names()?),
            Continue => StmtKind::Continue,
            Break => StmtKind::Break,
            Return => StmtKind::Return(self.expression_before(Punct::Semicolon)?),
            _ => self.empty_assembly(token.pos)?,
        };
        if matches!(keyword, Do | Goto | Continue | Break | Return | Asm | Label) {
            self.expect(Punct::Semicolon)?;
        }
        Ok(self.stmt(kind, token.pos))
    }

    fn label_names(&mut self) -> Result<Vec<Symbol>> {
        let mut names = vec![self.identifier()?];
        while self.eat(Punct::Comma) {
            names.push(self.identifier()?);
        }
        Ok(names)
    }

    /// Assembly without instructions, outputs or side effects only hinders an optimiser, so it is dropped.
    fn empty_assembly(&mut self, pos: Pos) -> Result<StmtKind> {
        self.eat_keyword(Keyword::Volatile);
        self.expect(Punct::LeftParen)?;
        let mut is_empty = self.string()?.is_empty();
        while is_empty && !self.eat(Punct::RightParen) {
            if !self.eat(Punct::Colon) && !self.eat(Punct::Comma) {
                is_empty = !self.string()?.starts_with(b"=");
                if self.peek().is(Punct::LeftParen) {
                    self.parenthesised(Self::identifier)?;
                }
            }
        }
        if is_empty {
            Ok(StmtKind::Empty)
        } else {
            Err(self.reporter.error(pos, "Gantry does not support inline assembly"))
        }
    }

    /// Consumes attributes, unless they start a declaration.
    fn statement_attributes(&mut self) -> Result<()> {
        if !self.starts_attributes(0) || self.starts_type(self.length_of_attributes()) {
            return Ok(());
        }
        let mut attributes = Vec::new();
        self.attributes(&mut attributes)?;
        for hint in
            attributes.iter().filter(|hint| self.symbols.text(hint.name).contains("opencl_unroll_hint"))
        {
            let is_one = |count| matches!(self.tree.without_parens(count).kind, ExprKind::Number(n) if self.symbols.text(n) == "1");
            let forbids = matches!(hint.operands[..], [Operand::Expr(count)] if is_one(count));
            self.unroll = if forbids { Unroll::Never } else { Unroll::Wanted };
        }
        Ok(())
    }

    /// A declaration, an expression or nothing, with its `;`.
    fn simple_statement(&mut self) -> Result<StmtId> {
        while self.eat_keyword(Keyword::Extension) {}
        let token = self.peek();
        let has_unknown_type = token.kind == Kind::Identifier && self.peek_at(1).kind == Kind::Identifier;
        if has_unknown_type || self.starts_type(0) || token.kind == Kind::Keyword(Keyword::StaticAssert) {
            return self.declaration_statement();
        }
        let kind = self.expression_before(Punct::Semicolon)?.map_or(StmtKind::Empty, StmtKind::Expr);
        self.expect(Punct::Semicolon)?;
        Ok(self.stmt(kind, token.pos))
    }

    fn expression_before(&mut self, end: Punct) -> Result<Option<ExprId>> {
        (!self.peek().is(end)).then(|| self.expression()).transpose()
    }

    fn conditional_statement(&mut self) -> Result<StmtKind> {
        let (condition, then) = (self.parenthesised(Self::expression)?, self.substatement()?);
        let otherwise = match self.eat_keyword(Keyword::Else) {
            false => None,
            true if self.peek().kind == Kind::Keyword(Keyword::If) => Some(self.deeper(Self::statement)?),
            true => Some(self.substatement()?),
        };
        Ok(StmtKind::If(condition, then, otherwise))
    }

    fn iteration(&mut self, keyword: Keyword, unroll: Unroll) -> Result<Loop> {
        let (mut init, mut condition, mut step) = (None, None, None);
        if keyword == Keyword::For {
            self.expect(Punct::LeftParen)?;
            init = Some(self.nested(Self::simple_statement)?);
            condition = self.expression_before(Punct::Semicolon)?;
            self.expect(Punct::Semicolon)?;
            step = self.expression_before(Punct::RightParen)?;
            self.expect(Punct::RightParen)?;
        } else if keyword == Keyword::While {
            condition = Some(self.parenthesised(Self::expression)?);
        }
        let body = self.substatement()?;
        if keyword == Keyword::Do {
            if !self.eat_keyword(Keyword::While) {
                return Err(self.expected("'while'"));
            }
            condition = Some(self.parenthesised(Self::expression)?);
        }
        Ok(Loop { init, condition, step, body, tests_first: keyword != Keyword::Do, unroll })
    }
}
