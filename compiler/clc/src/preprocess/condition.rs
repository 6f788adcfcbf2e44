//! The expressions of `#if` and `#elif`.

use super::Preprocessor;
use crate::builtins::Number;
use crate::report::{Reported, Reporter, Result};
use crate::source::Pos;
use crate::symbol::Symbols;
use crate::syntax::BinaryOp;
use crate::token::{Kind, Punct, Token};
use crate::{limits, literal};

impl Preprocessor<'_> {
    pub(super) fn condition(&mut self, pos: Pos) -> Result<bool> {
        let tokens = self.rest_of_line();
        self.in_condition = true;
        let tokens = self.expand_alone(tokens, pos)?;
        self.in_condition = false;
        let end = self.file.lexer.pos();
        let mut evaluator = Evaluator {
            tokens: &tokens,
            end,
            symbols: &self.symbols,
            reporter: &mut self.reporter,
            depth: 0,
        };
        let value = evaluator.conditional(true)?;
        if !evaluator.tokens.is_empty() {
            return Err(evaluator.expected("an operator"));
        }
        Ok(value.bits != 0)
    }

    pub(super) fn defined_operator(&mut self, operator: Token) -> Result<Token> {
        let first = self.next_unexpanded()?;
        let is_parenthesised = first.is(Punct::LeftParen);
        let name = if is_parenthesised { self.next_unexpanded()? } else { first };
        if name.kind != Kind::Identifier || is_parenthesised && !self.next_unexpanded()?.is(Punct::RightParen)
        {
            return Err(self.reporter.error(operator.pos, "'defined' takes one macro name"));
        }
        let answer = if self.is_defined(name.symbol) { "1" } else { "0" };
        Ok(Token::new(Kind::Number, self.symbols.intern(answer), operator.pos))
    }
}

#[derive(Clone, Copy)]
struct Integer {
    bits: u64,
    is_unsigned: bool,
}

impl Integer {
    fn signed(value: impl Into<i64>) -> Self {
        Self { bits: value.into() as u64, is_unsigned: false }
    }
}

/// A part that is not `live` is skipped by `&&`, `||` or `?:`, and may divide by zero.
struct Evaluator<'a> {
    tokens: &'a [Token],
    end: Pos,
    symbols: &'a Symbols,
    reporter: &'a mut Reporter,
    depth: u32,
}

impl Evaluator<'_> {
    fn pos(&self) -> Pos {
        self.tokens.first().map_or(self.end, |token| token.pos)
    }

    fn expected(&mut self, what: &str) -> Reported {
        self.reporter.error(self.pos(), format!("expected {what} in this condition"))
    }

    fn eat(&mut self, punct: Punct) -> bool {
        let found = self.tokens.first().is_some_and(|token| token.is(punct));
        self.tokens = &self.tokens[usize::from(found)..];
        found
    }

    fn nested(&mut self, run: impl FnOnce(&mut Self) -> Result<Integer>) -> Result<Integer> {
        if self.depth >= limits::NESTING {
            let message = format!("this condition nests deeper than the limit of {}", limits::NESTING);
            return Err(self.reporter.error(self.pos(), message));
        }
        self.depth += 1;
        let value = limits::with_stack(self.depth, || run(self));
        self.depth -= 1;
        value
    }

    fn conditional(&mut self, live: bool) -> Result<Integer> {
        let condition = self.binary(0, live)?;
        if !self.eat(Punct::Question) {
            return Ok(condition);
        }
        let holds = condition.bits != 0;
        let first = self.nested(|this| this.conditional(live && holds))?;
        if !self.eat(Punct::Colon) {
            return Err(self.expected("':'"));
        }
        let second = self.nested(|this| this.conditional(live && !holds))?;
        Ok(Integer {
            is_unsigned: first.is_unsigned || second.is_unsigned,
            ..if holds { first } else { second }
        })
    }

    fn binary(&mut self, weakest: u8, live: bool) -> Result<Integer> {
        let mut left = self.unary(live)?;
        while let [token, rest @ ..] = self.tokens
            && let Some((op, precedence)) =
                BinaryOp::of(token.kind).filter(|&(_, precedence)| precedence >= weakest)
        {
            self.tokens = rest;
            let is_decided =
                op == BinaryOp::LogicalAnd && left.bits == 0 || op == BinaryOp::LogicalOr && left.bits != 0;
            let right = self.binary(precedence + 1, live && !is_decided)?;
            if live && right.bits == 0 && matches!(op, BinaryOp::Div | BinaryOp::Rem) {
                return Err(self.reporter.error(token.pos, "this condition divides by zero"));
            }
            left = apply(op, left, right);
        }
        Ok(left)
    }

    fn unary(&mut self, live: bool) -> Result<Integer> {
        let [token, rest @ ..] = self.tokens else { return Err(self.expected("a value")) };
        let text = token.text(self.symbols);
        let value = match token.kind {
            Kind::Punct(op @ (Punct::Plus | Punct::Minus | Punct::Tilde | Punct::Bang)) => {
                self.tokens = rest;
                let operand = self.nested(|this| this.unary(live))?;
                return Ok(match op {
                    Punct::Minus => Integer { bits: operand.bits.wrapping_neg(), ..operand },
                    Punct::Tilde => Integer { bits: !operand.bits, ..operand },
                    Punct::Bang => Integer::signed(operand.bits == 0),
                    _ => operand,
                });
            }
            Kind::Punct(Punct::LeftParen) => {
                self.tokens = rest;
                let mut value = self.nested(|this| this.conditional(live))?;
                while self.eat(Punct::Comma) {
                    value = self.nested(|this| this.conditional(live))?;
                }
                return if self.eat(Punct::RightParen) { Ok(value) } else { Err(self.expected("')'")) };
            }
            Kind::Identifier => Ok(Integer::signed(text == "true")),
            Kind::Character => literal::character(text).map(Integer::signed),
            Kind::Number => match literal::number(text, Number::Double) {
                Ok(literal) if literal.number.is_float() => {
                    return Err(self
                        .reporter
                        .error(token.pos, "a condition of the preprocessor takes only integers"));
                }
                literal => literal.map(|literal| {
                    let is_unsigned = text.contains(['u', 'U']) || literal.bits > i64::MAX as u64;
                    Integer { bits: literal.bits, is_unsigned }
                }),
            },
            _ => return Err(self.expected("a value")),
        };
        self.tokens = rest;
        value.map_err(|error| self.reporter.error(token.pos, error.to_string()))
    }
}

fn apply(op: BinaryOp, left: Integer, right: Integer) -> Integer {
    let is_shift = matches!(op, BinaryOp::ShiftLeft | BinaryOp::ShiftRight);
    let is_unsigned = left.is_unsigned || right.is_unsigned && !is_shift;
    let widen = |bits: u64| if is_unsigned { i128::from(bits) } else { i128::from(bits as i64) };
    let (a, b) = (widen(left.bits), widen(right.bits));
    let value = match op {
        BinaryOp::Add => a + b,
        BinaryOp::Sub => a - b,
        BinaryOp::Mul => a.wrapping_mul(b),
        BinaryOp::Div => a.checked_div(b).unwrap_or(0),
        BinaryOp::Rem => a.checked_rem(b).unwrap_or(0),
        BinaryOp::And => a & b,
        BinaryOp::Or => a | b,
        BinaryOp::Xor => a ^ b,
        BinaryOp::ShiftLeft => a << right.bits.min(64),
        BinaryOp::ShiftRight => a >> right.bits.min(64),
        BinaryOp::Less => return Integer::signed(a < b),
        BinaryOp::Greater => return Integer::signed(a > b),
        BinaryOp::LessEqual => return Integer::signed(a <= b),
        BinaryOp::GreaterEqual => return Integer::signed(a >= b),
        BinaryOp::Equal => return Integer::signed(a == b),
        BinaryOp::NotEqual => return Integer::signed(a != b),
        BinaryOp::LogicalAnd => return Integer::signed(a != 0 && b != 0),
        BinaryOp::LogicalOr => return Integer::signed(a != 0 || b != 0),
    };
    Integer { bits: value as u64, is_unsigned }
}
