//! Parses expressions.

use super::parser::Parser;
use super::tree::{Expr, Kind};
use super::{Checked, builtins, require};
use crate::number::Scalar;
use crate::prelude::SAMPLERS;
use crate::types::Type;

const PRECEDENCE: [&[&str]; 10] = [
    &["||"],
    &["&&"],
    &["|"],
    &["^"],
    &["&"],
    &["==", "!="],
    &["<", "<=", ">", ">="],
    &["<<", ">>"],
    &["+", "-"],
    &["*", "/", "%"],
];

fn literal(token: &str) -> Option<Expr> {
    if token.contains('.') {
        return Some(match token.strip_suffix('f') {
            Some(digits) => Expr::constant(Scalar::Float, digits.parse::<f32>().ok()?.to_bits().into()),
            None => Expr::constant(Scalar::Double, token.parse::<f64>().ok()?.to_bits()),
        });
    }
    let digits = token.trim_end_matches(['u', 'L']);
    let (suffix, hexadecimal) = (&token[digits.len()..], digits.strip_prefix("0x"));
    let value =
        u64::from_str_radix(hexadecimal.unwrap_or(digits), if hexadecimal.is_some() { 16 } else { 10 })
            .ok()?;
    let fits = |scalar: &Scalar| {
        let sign_fits = if scalar.is_signed() {
            !suffix.contains('u')
        } else {
            suffix.contains('u') || hexadecimal.is_some()
        };
        let size_fits = scalar.size() == 8 || !suffix.contains('L');
        sign_fits && size_fits && scalar.integer(scalar.wrap(value.into())) == value.into()
    };
    let scalar = [Scalar::Int, Scalar::Uint, Scalar::Long, Scalar::Ulong].into_iter().find(fits)?;
    Some(Expr::constant(scalar, value))
}

impl<'a> Parser<'a> {
    /// `a += b` evaluates the address of `a` twice, so that must have no side effect.
    pub fn expression(&mut self) -> Checked<Expr> {
        let left = self.conditional()?;
        let operator = self.peek();
        if !["=", "+=", "-=", "*=", "^=", "<<=", ">>="].contains(&operator) {
            return Ok(left);
        }
        self.take()?;
        let right = self.expression()?;
        let value = if operator == "=" {
            right
        } else {
            left.clone().binary(operator.trim_end_matches('='), right)?
        };
        left.assign(value, false)
    }

    fn conditional(&mut self) -> Checked<Expr> {
        let (start, condition) = (self.position, self.binary(0)?);
        if !self.accept("?") {
            return Ok(condition);
        }
        let (then, then_text) = self.with_text(Self::expression)?;
        self.expect(":")?;
        let (otherwise, otherwise_text) = self.with_text(Self::conditional)?;
        self.could_be(start, &[then_text, otherwise_text]);
        condition.choose(then, otherwise)
    }

    fn binary(&mut self, lowest: usize) -> Checked<Expr> {
        let (start, mut left) = (self.position, self.unary()?);
        while let Some(level) = PRECEDENCE.iter().position(|level| level.contains(&self.peek()))
            && level >= lowest
        {
            let (left_text, operator) = (self.text_since(start), self.take()?);
            let (right, right_text) = self.with_text(|parser| parser.binary(level + 1))?;
            self.could_be(start, &["0", "1", left_text, right_text]);
            left = left.binary(operator, right)?;
        }
        Ok(left)
    }

    fn unary(&mut self) -> Checked<Expr> {
        let start = self.position;
        let value = match self.peek() {
            "(" if self.starts_type(self.ahead(1)) => self.cast()?,
            operator @ ("-" | "~" | "!" | "*" | "&" | "++" | "--") => {
                self.take()?;
                let (operand, text) = self.with_text(Self::unary)?;
                self.could_be(start, &[text]);
                operand.unary(operator)?
            }
            _ => self.postfix()?,
        };
        if value.ty.number().is_some() {
            self.could_be(start, &["0", "1", "gid"]);
        }
        Ok(value)
    }

    fn cast(&mut self) -> Checked<Expr> {
        let start = self.position;
        self.expect("(")?;
        let ty = self.type_name()?;
        self.expect(")")?;
        if let Some(vector) = ty.number().filter(|number| number.width > 1) {
            let (mut parts, texts) = self.arguments()?;
            self.could_be(start, &texts);
            if parts.len() == 1 {
                return parts.remove(0).convert(&ty);
            }
            require(parts.len() == vector.width, "the number of components is wrong")?;
            let parts = parts.into_iter().map(|part| part.convert(&vector.component().into()));
            return Ok(Expr { kind: Kind::Concatenate(parts.collect::<Checked<_>>()?), ty });
        }
        let (operand, text) = self.with_text(Self::unary)?;
        self.could_be(start, &[text]);
        match (&ty, operand.decay()?) {
            (Type::Pointer(_), pointer @ Expr { ty: Type::Pointer(_), .. }) => {
                Ok(Expr { kind: Kind::CastPointer(pointer.into()), ty })
            }
            (_, operand) => operand.convert(&ty),
        }
    }

    pub fn arguments(&mut self) -> Checked<(Vec<Expr>, Vec<&'a str>)> {
        self.expect("(")?;
        let mut arguments = Vec::new();
        while !self.accept(")") {
            if !arguments.is_empty() {
                self.expect(",")?;
            }
            arguments.push(self.with_text(|parser| parser.expression()?.decay())?);
        }
        Ok(arguments.into_iter().unzip())
    }

    fn postfix(&mut self) -> Checked<Expr> {
        let mut value = self.primary()?;
        loop {
            value = if self.accept("[") {
                let index = self.expression()?;
                self.expect("]")?;
                value.index(index)?
            } else if self.accept(".") {
                value.member(self.name()?)?
            } else if self.accept("->") {
                value.unary("*")?.member(self.name()?)?
            } else if ["++", "--"].contains(&self.peek()) {
                value.clone().assign(value.binary(&self.take()?[1..], Expr::int(1))?, true)?
            } else {
                return Ok(value);
            };
        }
    }

    fn primary(&mut self) -> Checked<Expr> {
        let (start, token) = (self.position, self.take()?);
        if token == "(" {
            let (value, text) = self.with_text(Self::expression)?;
            self.expect(")")?;
            self.could_be(start, &[text]);
            return Ok(value);
        }
        if token == "COARSE" {
            self.expect("(")?;
            let name = self.name()?;
            self.expect(",")?;
            let operand = self.expression()?;
            self.expect(")")?;
            return builtins::coarse(name, operand);
        }
        if self.peek() == "(" {
            let (arguments, texts) = self.arguments()?;
            self.could_be(start, &texts);
            self.program.has_atomics |= token.starts_with("atom");
            return builtins::call(token, arguments);
        }
        if let Some((_, addressing, _)) = SAMPLERS.into_iter().find(|(name, ..)| *name == token) {
            return Ok(Expr { kind: Kind::Constant(addressing as u64), ty: Type::Handle });
        }
        let variable = self.scope.iter().rfind(|(name, _)| *name == token).map(|(_, place)| place.clone());
        variable.or_else(|| literal(token)).ok_or_else(|| format!("`{token}` is unknown"))
    }
}
