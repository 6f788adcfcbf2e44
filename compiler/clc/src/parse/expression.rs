//! Expressions, from the loosest operator to the tightest.

use super::Parser;
use crate::literal;
use crate::report::Result;
use crate::source::Pos;
use crate::syntax::*;
use crate::token::{Keyword, Kind, Punct};

impl Parser<'_> {
    pub(super) fn expr(&mut self, kind: ExprKind, pos: Pos) -> ExprId {
        self.tree.exprs.push(Expr { kind, pos })
    }

    /// expression: assignment % `,`
    pub(super) fn expression(&mut self) -> Result<ExprId> {
        let (first, pos) = (self.assignment()?, self.peek().pos);
        if !self.peek().is(Punct::Comma) {
            return Ok(first);
        }
        let mut parts = vec![first];
        while self.eat(Punct::Comma) {
            parts.push(self.assignment()?);
        }
        Ok(self.expr(ExprKind::Comma(parts.into()), pos))
    }

    /// assignment: conditional [ assignment-operator assignment ]
    pub(super) fn assignment(&mut self) -> Result<ExprId> {
        let target = self.conditional()?;
        let Kind::Punct(punct) = self.peek().kind else { return Ok(target) };
        let op = match punct {
            Punct::Assign => None,
            Punct::StarAssign => Some(BinaryOp::Mul),
            Punct::SlashAssign => Some(BinaryOp::Div),
            Punct::PercentAssign => Some(BinaryOp::Rem),
            Punct::PlusAssign => Some(BinaryOp::Add),
            Punct::MinusAssign => Some(BinaryOp::Sub),
            Punct::ShiftLeftAssign => Some(BinaryOp::ShiftLeft),
            Punct::ShiftRightAssign => Some(BinaryOp::ShiftRight),
            Punct::AmpAssign => Some(BinaryOp::And),
            Punct::CaretAssign => Some(BinaryOp::Xor),
            Punct::PipeAssign => Some(BinaryOp::Or),
            _ => return Ok(target),
        };
        let (pos, value) = (self.advance().pos, self.deeper(Self::assignment)?);
        let operator = op.map(|op| Operator { op, contracts: self.contracts });
        Ok(self.expr(ExprKind::Assign(operator, target, value), pos))
    }

    /// conditional: binary [ `?` [ expression ] `:` conditional ]
    pub(super) fn conditional(&mut self) -> Result<ExprId> {
        let (condition, pos) = (self.binary(0)?, self.peek().pos);
        if !self.eat(Punct::Question) {
            return Ok(condition);
        }
        let first = (!self.peek().is(Punct::Colon)).then(|| self.deeper(Self::expression)).transpose()?;
        self.expect(Punct::Colon)?;
        let second = self.deeper(Self::conditional)?;
        Ok(self.expr(ExprKind::Conditional(condition, first, second), pos))
    }

    fn binary(&mut self, weakest: u8) -> Result<ExprId> {
        let mut left = self.unary()?;
        while let Some((op, precedence)) =
            BinaryOp::of(self.peek().kind).filter(|&(_, found)| found >= weakest)
        {
            let (pos, right) = (self.advance().pos, self.binary(precedence + 1)?);
            left = self.expr(ExprKind::Binary(Operator { op, contracts: self.contracts }, left, right), pos);
        }
        Ok(left)
    }

    /// unary: postfix | prefix-operator unary | `(` type `)` unary | `sizeof` ( unary | `(` type `)` )
    fn unary(&mut self) -> Result<ExprId> {
        let token = self.peek();
        let kind = match token.kind {
            Kind::Punct(Punct::Plus) => ExprKind::Unary(UnaryOp::Plus, self.prefixed()?),
            Kind::Punct(Punct::Minus) => ExprKind::Unary(UnaryOp::Minus, self.prefixed()?),
            Kind::Punct(Punct::Tilde) => ExprKind::Unary(UnaryOp::Complement, self.prefixed()?),
            Kind::Punct(Punct::Bang) => ExprKind::Unary(UnaryOp::Not, self.prefixed()?),
            Kind::Punct(Punct::Star) => ExprKind::Unary(UnaryOp::Dereference, self.prefixed()?),
            Kind::Punct(Punct::Amp) => ExprKind::Unary(UnaryOp::AddressOf, self.prefixed()?),
            Kind::Punct(punct @ (Punct::PlusPlus | Punct::MinusMinus)) => {
                step(punct, self.prefixed()?, false)
            }
            Kind::Keyword(Keyword::Extension) => return self.prefixed(),
            Kind::Keyword(Keyword::Sizeof) => self.measure(Measure::Size)?,
            Kind::Keyword(Keyword::Alignof) => self.measure(Measure::Alignment)?,
            Kind::Keyword(Keyword::VectorElements) => self.measure(Measure::Components)?,
            Kind::Keyword(Keyword::VecStep) => self.measure(Measure::VecStep)?,
            Kind::Punct(Punct::LeftParen) if self.starts_type(1) => {
                let ty = self.parenthesised(Self::type_name)?;
                return self.deeper(|this| this.cast(ty, token.pos));
            }
            _ => {
                let primary = self.primary()?;
                return self.postfix(primary);
            }
        };
        Ok(self.expr(kind, token.pos))
    }

    /// The operand of the prefix operator that comes next.
    fn prefixed(&mut self) -> Result<ExprId> {
        self.at += 1;
        self.deeper(Self::unary)
    }

    fn measure(&mut self, measure: Measure) -> Result<ExprKind> {
        if !self.peek_at(1).is(Punct::LeftParen) || !self.starts_type(2) {
            return Ok(ExprKind::Measure(measure, Operand::Expr(self.prefixed()?)));
        }
        let pos = self.advance().pos;
        let ty = self.parenthesised(Self::type_name)?;
        let operand = if self.peek().is(Punct::LeftBrace) {
            Operand::Expr(self.cast(ty, pos)?)
        } else {
            Operand::Type(ty)
        };
        Ok(ExprKind::Measure(measure, operand))
    }

    /// What follows a type in parentheses. Postfix operators apply to a whole compound or vector literal.
    fn cast(&mut self, ty: DeclId, pos: Pos) -> Result<ExprId> {
        let kind = if self.peek().is(Punct::LeftBrace) {
            ExprKind::CompoundLiteral(ty, self.initialiser()?)
        } else if self.peek().is(Punct::LeftParen) && !self.starts_type(1) && self.names_vector(ty) {
            ExprKind::Cast(ty, self.primary()?)
        } else {
            let operand = self.unary()?;
            return Ok(self.expr(ExprKind::Cast(ty, operand), pos));
        };
        let literal = self.expr(kind, pos);
        self.postfix(literal)
    }

    fn names_vector(&mut self, ty: DeclId) -> bool {
        let declarations = std::mem::take(&mut self.tree.decls);
        let is_vector = self.is_vector(&declarations[ty].specifiers, &declarations[ty].declarators[0]);
        self.tree.decls = declarations;
        is_vector
    }

    /// postfix: primary ( `[` expression `]` | `(` arguments `)` | `.` name | `->` name | `++` | `--` )*
    fn postfix(&mut self, mut base: ExprId) -> Result<ExprId> {
        use Punct::*;
        while let Kind::Punct(punct @ (LeftBracket | LeftParen | Dot | Arrow | PlusPlus | MinusMinus)) =
            self.peek().kind
        {
            let mut pos = self.advance().pos;
            let kind = match punct {
                LeftBracket => {
                    let index = self.deeper(Self::expression)?;
                    self.expect(RightBracket)?;
                    ExprKind::Index(base, index)
                }
                LeftParen => {
                    pos = self.tree.exprs[base].pos;
                    ExprKind::Call(base, self.deeper(|this| this.list(RightParen, Self::assignment))?.into())
                }
                Dot | Arrow => {
                    pos = self.peek().pos;
                    ExprKind::Member { base, name: self.identifier()?, through_pointer: punct == Arrow }
                }
                _ => step(punct, base, true),
            };
            base = self.expr(kind, pos);
        }
        Ok(base)
    }

    fn primary(&mut self) -> Result<ExprId> {
        use Keyword::{AsType, BitCast, ConvertVector, Generic, Offsetof, TypesCompatible};
        let token = self.peek();
        let kind = match token.kind {
            Kind::Identifier => ExprKind::Name(self.advance().symbol),
            Kind::Number => ExprKind::Number(self.advance().symbol),
            Kind::Character => ExprKind::Character(self.advance().symbol),
            Kind::String if self.is_wide_string() => {
                ExprKind::WideString(self.joined(literal::append_wide_string)?)
            }
            Kind::String => ExprKind::String(self.string()?),
            Kind::Punct(Punct::LeftParen) if self.peek_at(1).is(Punct::LeftBrace) => {
                ExprKind::Statement(self.parenthesised(Self::block)?)
            }
            Kind::Punct(Punct::LeftParen) => {
                ExprKind::Paren(self.deeper(|this| this.parenthesised(Self::expression))?)
            }
            Kind::Keyword(
                keyword @ (Generic | Offsetof | TypesCompatible | AsType | BitCast | ConvertVector),
            ) => {
                self.at += 1;
                self.deeper(|this| this.parenthesised(|this| this.special_form(keyword)))?
            }
            Kind::Punct(Punct::Caret) => {
                return Err(self
                    .reporter
                    .error(token.pos, "blocks need device-side enqueue, which Gantry lacks"));
            }
            _ => return Err(self.expected("an expression")),
        };
        Ok(self.expr(kind, token.pos))
    }

    /// The operands of a keyword that looks like a function but takes a type.
    fn special_form(&mut self, keyword: Keyword) -> Result<ExprKind> {
        if matches!(keyword, Keyword::Offsetof | Keyword::TypesCompatible | Keyword::BitCast) {
            let ty = self.type_name()?;
            self.expect(Punct::Comma)?;
            if keyword == Keyword::BitCast {
                return Ok(ExprKind::BitCast(ty, self.assignment()?));
            }
            if keyword == Keyword::TypesCompatible {
                return Ok(ExprKind::TypesCompatible(ty, self.type_name()?));
            }
            let pos = self.peek().pos;
            let mut path = vec![Designator::Member(self.identifier()?, pos)];
            self.designators(&mut path)?;
            return Ok(ExprKind::Offsetof(ty, path.into()));
        }
        let operand = self.assignment()?;
        self.expect(Punct::Comma)?;
        match keyword {
            Keyword::AsType => return Ok(ExprKind::AsType(operand, self.type_name()?)),
            Keyword::ConvertVector => return Ok(ExprKind::ConvertVector(operand, self.type_name()?)),
            _ => {}
        }
        let mut associations = Vec::new();
        while associations.is_empty() || self.eat(Punct::Comma) {
            let ty = (!self.eat_keyword(Keyword::Default)).then(|| self.type_name()).transpose()?;
            self.expect(Punct::Colon)?;
            associations.push((ty, self.assignment()?));
        }
        Ok(ExprKind::Generic(operand, associations.into()))
    }

    /// Whether any of the adjacent string literals that come next has the prefix `L`.
    fn is_wide_string(&self) -> bool {
        self.tokens[self.at..]
            .iter()
            .take_while(|token| token.kind == Kind::String)
            .any(|token| token.text(self.symbols).starts_with('L'))
    }

    pub(super) fn string(&mut self) -> Result<Box<[u8]>> {
        self.joined(literal::append_string)
    }

    /// The contents of one or more adjacent string literals.
    fn joined<T>(
        &mut self,
        append: fn(&str, &mut Vec<T>) -> std::result::Result<(), literal::LiteralError>,
    ) -> Result<Box<[T]>> {
        if self.peek().kind != Kind::String {
            return Err(self.expected("a string"));
        }
        let mut units = Vec::new();
        while self.peek().kind == Kind::String {
            let token = self.advance();
            append(token.text(self.symbols), &mut units)
                .map_err(|error| self.reporter.error(token.pos, error.to_string()))?;
            self.string_bytes += (token.text(self.symbols).len() * size_of::<T>()) as u64;
            if self.string_bytes > crate::limits::INITIAL_BYTES {
                self.is_stopped = true;
                return Err(self
                    .reporter
                    .error(token.pos, "the strings exceed the limit on the size of initial values"));
            }
        }
        Ok(units.into())
    }
}

fn step(punct: Punct, target: ExprId, is_postfix: bool) -> ExprKind {
    ExprKind::Step {
        op: if punct == Punct::PlusPlus { BinaryOp::Add } else { BinaryOp::Sub },
        target,
        is_postfix,
    }
}
