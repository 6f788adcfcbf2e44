//! clang's checked arithmetic: `__builtin_add_overflow`, `__builtin_addc` and their kin.

use super::Checker;
use crate::builtins::Number;
use crate::report::Result;
use crate::source::Pos;
use crate::syntax::BinaryOp::{self, *};
use crate::typed::{ExprId, ExprKind};
use crate::types::Kind;

#[derive(Clone, Copy)]
pub enum Overflow {
    /// With whether the name fixes the type, as in `uadd_overflow`, so that the operands convert to it.
    Check(BinaryOp, bool),
    Carry(BinaryOp, Number),
}

/// `name` follows `__builtin_`.
pub fn find(name: &str) -> Option<Overflow> {
    [("add", Add), ("sub", Sub), ("mul", Mul)].into_iter().find_map(|(word, op)| {
        Some(match name.split_once(word)? {
            ("", "_overflow") => Overflow::Check(op, false),
            ("s" | "u", "_overflow" | "l_overflow" | "ll_overflow") => Overflow::Check(op, true),
            _ if op == Mul => return None,
            ("", "cb") => Overflow::Carry(op, Number::UChar),
            ("", "cs") => Overflow::Carry(op, Number::UShort),
            ("", "c") => Overflow::Carry(op, Number::UInt),
            ("", "cl") => Overflow::Carry(op, Number::ULong),
            ("", "cll") => Overflow::Carry(op, Number::ULongLong),
            _ => return None,
        })
    })
}

const WIDEST: Kind = Kind::Number(Number::UInt128);

impl Checker<'_> {
    pub(super) fn overflow(
        &mut self,
        function: Overflow,
        arguments: &[ExprId],
        pos: Pos,
    ) -> Option<Result<ExprId>> {
        let (&pointer, operands) = arguments.split_last()?;
        let kind = self.unit.types.pointee(self.kind(pointer))?.kind;
        if !self.are_integers(operands) || !kind.is_integer() || kind == Kind::BOOL {
            return None;
        }
        let target = self.dereference(pointer, pos).ok()?;
        Some(match (function, operands) {
            (Overflow::Check(op, is_typed), &[a, b]) => {
                let operands =
                    [a, b].map(|operand| if is_typed { self.convert(operand, kind) } else { operand });
                self.with_temporaries(operands, |this, operands| this.check_overflow(op, operands, target))
            }
            (Overflow::Carry(op, number), &[a, b, carry]) => {
                let [a, b, carry] = [a, b, carry].map(|operand| self.convert(operand, Kind::Number(number)));
                self.carry(op, [a, b, carry], target)
            }
            _ => return None,
        })
    }

    /// Gives the wrapped result, and stores whether the exact one lies outside the type.
    fn carry(&mut self, op: BinaryOp, operands: [ExprId; 3], target: ExprId) -> Result<ExprId> {
        let (kind, pos) = (self.kind(operands[0]), self.pos(target));
        let [a, b, carry] = operands.map(|operand| {
            self.convert(operand, if kind.element().bytes() < 8 { Kind::ULONG } else { WIDEST })
        });
        let partial = self.operate(op, a, b)?;
        let exact = self.operate(op, partial, carry)?;
        self.with_temporary(exact, |this, exact| {
            let wrapped = this.convert(exact, kind);
            let carries = this.operate(NotEqual, exact, wrapped)?;
            let stored = this.assign(target, carries, pos)?;
            Ok(this.sequence(&[stored, wrapped], pos))
        })
    }

    /// Stores the wrapped result, and tells whether it differs from the exact one.
    fn check_overflow(&mut self, op: BinaryOp, operands: [ExprId; 2], target: ExprId) -> Result<ExprId> {
        let (kind, pos) = (self.kind(target), self.pos(target));
        let bytes = operands
            .iter()
            .fold(kind.element().bytes(), |most, &operand| most.max(self.kind(operand).element().bytes()));
        // Twice the bits hold all but the greatest unsigned products, and those wrap to what no narrower type holds.
        let working = if bytes <= 4 { Kind::LONG } else { Kind::Number(Number::Int128) };
        let [a, b] = operands.map(|operand| self.convert(operand, working));
        let result = self.operate(op, a, b)?;
        self.with_temporary(result, |this, result| {
            let wrapped = this.convert(result, kind);
            let overflows = if bytes < 16 {
                this.operate(NotEqual, result, wrapped)?
            } else {
                this.wide_overflows(op, operands, wrapped)?
            };
            let (stored, overflows) = (this.assign(target, wrapped, pos)?, this.truth(overflows)?);
            Ok(this.sequence(&[stored, overflows], pos))
        })
    }

    /// No type holds the exact result, so this asks whether it is `wrapped` by other means.
    fn wide_overflows(&mut self, op: BinaryOp, [a, b]: [ExprId; 2], wrapped: ExprId) -> Result<ExprId> {
        let [a_sign, b_sign, own_sign] = [
            self.operate_with(Less, a, 0)?,
            self.operate_with(Less, b, 0)?,
            self.operate_with(Less, wrapped, 0)?,
        ];
        let [a, b, own] = [a, b, wrapped].map(|operand| self.convert(operand, WIDEST));
        let low = self.operate(op, a, b)?;
        let is_cut = self.operate(NotEqual, low, own)?;
        let is_wrong = if op == Mul {
            let ([a, b], sign) = (
                [self.magnitude(a, a_sign)?, self.magnitude(b, b_sign)?],
                self.operate(Xor, a_sign, b_sign)?,
            );
            let product = self.operate(Mul, a, b)?;
            let one = self.constant(WIDEST, 1, self.pos(b));
            let divisor = self.choose(b, b, one, self.pos(b))?;
            let quotient = self.operate(Div, product, divisor)?;
            let (loses_bits, flips) =
                (self.operate(NotEqual, quotient, a)?, self.operate(NotEqual, sign, own_sign)?);
            let (is_wrong, has_no_zero) =
                (self.operate(Or, loses_bits, flips)?, self.operate(LogicalAnd, a, b)?);
            self.operate(And, is_wrong, has_no_zero)?
        } else {
            // Each number is its 128 bits less 2^128 if it is negative. Those multiples must add up too.
            let carry = if op == Add { self.operate(Less, low, a)? } else { self.operate(Less, a, b)? };
            let rest = self.operate(Sub, b_sign, carry)?;
            let sign = self.operate(op, a_sign, rest)?;
            self.operate(NotEqual, sign, own_sign)?
        };
        self.operate(Or, is_cut, is_wrong)
    }

    fn magnitude(&mut self, bits: ExprId, is_negative: ExprId) -> Result<ExprId> {
        let pos = self.pos(bits);
        let negated = self.add_folded(ExprKind::Negate(bits), WIDEST, pos);
        self.choose(is_negative, negated, bits, pos)
    }
}
