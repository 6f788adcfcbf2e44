//! Recognises the quotient and the remainder of one number by one constant, as division or as shift and mask.
//!
//! Cost: constant for each question.

use crate::linear::LinearAddress;
use gantry_ir::{BinOp, Function, Op, Type, Value};

/// How many divisions in a row are taken as one.
const MAX_DIVISIONS: usize = 4;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Rounding {
    Unsigned,
    TowardsZero,
    Down,
}

/// `number` modulo a positive constant.
#[derive(Clone, Copy)]
pub struct Remainder {
    pub number: Value,
    pub radix: i64,
    roundings: &'static [Rounding],
}

/// An operation whose second operand is a positive constant.
fn with_constant(function: &Function, value: Value) -> Option<(BinOp, Value, i64)> {
    let Op::Binary(op, number, constant) = *function.op(value) else { return None };
    let constant = function.ty(value).scalar.signed(function.as_const(constant)?);
    (constant > 0).then_some((op, number, constant))
}

/// The number that a value is a quotient of, and the divisor. Any value is itself divided by one.
fn as_quotient(function: &Function, mut value: Value, rounding: Rounding) -> (Value, i64) {
    let mut total: i64 = 1;
    for _ in 0..MAX_DIVISIONS {
        let (number, divisor) = match (with_constant(function, value), rounding) {
            (Some((BinOp::UDiv, number, divisor)), Rounding::Unsigned)
            | (Some((BinOp::SDiv, number, divisor)), Rounding::TowardsZero) => (number, divisor),
            (Some((BinOp::LShr, number, count @ ..32)), Rounding::Unsigned)
            | (Some((BinOp::AShr, number, count @ ..32)), Rounding::Down) => (number, 1 << count),
            _ => break,
        };
        let Some(product) = total.checked_mul(divisor) else { break };
        (value, total) = (number, product);
    }
    (value, total)
}

impl Remainder {
    pub fn of(function: &Function, value: Value) -> Option<Self> {
        let (op, number, constant) = with_constant(function, value)?;
        let (radix, roundings): (i64, &[Rounding]) = match op {
            BinOp::URem => (constant, &[Rounding::Unsigned]),
            BinOp::SRem => (constant, &[Rounding::TowardsZero]),
            BinOp::And => {
                let radix = constant.checked_add(1).filter(|radix| radix.count_ones() == 1)?;
                (radix, &[Rounding::Unsigned, Rounding::Down])
            }
            _ => return None,
        };
        Some(Self { number, radix, roundings })
    }

    /// Whether `quotient` times the radix, plus this remainder, is the number, in its low 32 bits at least.
    pub fn completes(self, function: &Function, quotient: Value) -> bool {
        // A mask takes the same bits from a number as from its low half.
        if let Some((BinOp::LShr | BinOp::AShr, half, count @ ..32)) = with_constant(function, quotient)
            && [half, self.number].map(|value| function.ty(value)) == [Type::I32, Type::I64]
        {
            let [a, b] = [half, self.number].map(|value| LinearAddress::new(function, value, true));
            let is_mask = self.roundings.contains(&Rounding::Down) && self.radix == 1 << count;
            return is_mask && a.terms == b.terms && a.terms.distance(a.constant, b.constant) == 0;
        }
        self.roundings.iter().any(|&rounding| {
            let (root, divisor) = as_quotient(function, self.number, rounding);
            divisor
                .checked_mul(self.radix)
                .is_some_and(|all| as_quotient(function, quotient, rounding) == (root, all))
        })
    }
}
