//! clang's built-ins that count, move and align bits.

use super::Checker;
use crate::builtins::Number;
use crate::report::Result;
use crate::source::Pos;
use crate::syntax::BinaryOp;
use crate::typed::{ExprId, ExprKind};
use crate::types::Kind;
use gantry_ir::UnOp;

#[derive(Clone, Copy)]
pub enum Bits {
    /// Without a type it takes any integer, and perhaps the result for zero.
    Count(UnOp, Option<Number>),
    Parity(Number),
    LeadingSigns(Number),
    FindFirstSet(Number),
    SwapBytes(Number),
    Reverse(Number),
    Rotate {
        number: Number,
        is_left: bool,
    },
    Align {
        is_up: bool,
    },
    IsAligned,
}

/// `name` follows `__builtin_`.
pub fn find(name: &str) -> Option<Bits> {
    let typed = |stem: &str| match name.strip_prefix(stem)? {
        "" | "32" => Some(Number::UInt),
        "l" | "ll" | "64" => Some(Number::ULong),
        "s" | "16" => Some(Number::UShort),
        "8" => Some(Number::UChar),
        _ => None,
    };
    let count = |(stem, op): (&str, UnOp)| match name.strip_prefix(stem)? {
        "g" => Some(Bits::Count(op, None)),
        _ => typed(stem).map(|number| Bits::Count(op, Some(number))),
    };
    match name {
        "align_up" | "align_down" => Some(Bits::Align { is_up: name == "align_up" }),
        "is_aligned" => Some(Bits::IsAligned),
        _ => [("clz", UnOp::Clz), ("ctz", UnOp::Ctz), ("popcount", UnOp::Popcount)]
            .into_iter()
            .find_map(count)
            .or_else(|| typed("parity").map(Bits::Parity))
            .or_else(|| typed("clrsb").map(Bits::LeadingSigns))
            .or_else(|| typed("ffs").map(Bits::FindFirstSet))
            .or_else(|| typed("bswap").filter(|number| number.bytes() > 1).map(Bits::SwapBytes))
            .or_else(|| typed("bitreverse").map(Bits::Reverse))
            .or_else(|| typed("rotateleft").map(|number| Bits::Rotate { number, is_left: true }))
            .or_else(|| typed("rotateright").map(|number| Bits::Rotate { number, is_left: false })),
    }
}

impl Checker<'_> {
    pub(super) fn bits(&mut self, function: Bits, arguments: &[ExprId], pos: Pos) -> Option<Result<ExprId>> {
        Some(match (function, arguments) {
            (Bits::Align { .. } | Bits::IsAligned, &[value, alignment])
                if (self.kind(value).is_pointer() || self.kind(value).is_integer())
                    && self.are_integers(&[alignment]) =>
            {
                self.with_temporaries([value, alignment], |this, operands| this.align(function, operands))
            }
            (Bits::Reverse(number), &[value]) => self
                .convert_implicitly(value, Kind::Number(number))
                .and_then(|value| self.call_builtin("bit_reverse", &[value], pos)),
            _ if !self.are_integers(arguments) => return None,
            (Bits::Count(op, number), &[value]) => {
                Ok(self.count_bits(op, value, number.unwrap_or(self.kind(value).element().max(Number::Char))))
            }
            (Bits::Count(op, None), &[value, for_zero]) => {
                self.with_temporaries([value, for_zero], |this, [value, for_zero]| {
                    let count = this.count_bits(op, value, this.kind(value).element().max(Number::Char));
                    this.choose(value, count, for_zero, pos)
                })
            }
            (Bits::Parity(number), &[value]) => {
                let ones = self.count_bits(UnOp::Popcount, value, number);
                self.operate_with(BinaryOp::And, ones, 1)
            }
            (Bits::LeadingSigns(number), &[value]) => self.count_sign_bits(value, number.as_integer(true)),
            (Bits::FindFirstSet(number), &[value]) => self.find_first_set(value, number, pos),
            (Bits::SwapBytes(number), &[value]) => self.swap_bytes(value, number, pos),
            (Bits::Rotate { number, is_left }, &[value, count]) => {
                let [value, count] =
                    [value, count].map(|operand| self.convert(operand, Kind::Number(number)));
                let count = if is_left {
                    count
                } else {
                    self.add_folded(ExprKind::Negate(count), Kind::Number(number), pos)
                };
                self.call_builtin("rotate", &[value, count], pos)
            }
            _ => return None,
        })
    }

    fn count_bits(&mut self, op: UnOp, value: ExprId, number: Number) -> ExprId {
        let value = self.convert(value, Kind::Number(number));
        let count = self.add_folded(ExprKind::Bits(op, value), Kind::Number(number), self.pos(value));
        self.convert(count, Kind::INT)
    }

    /// How many bits after the sign repeat it.
    fn count_sign_bits(&mut self, value: ExprId, number: Number) -> Result<ExprId> {
        let value = self.convert(value, Kind::Number(number));
        self.with_temporary(value, |this, value| {
            let signs = this.operate_with(BinaryOp::ShiftRight, value, 8 * number.bytes() as i32 - 1)?;
            let differing = this.operate(BinaryOp::Xor, value, signs)?;
            let zeros = this.count_bits(UnOp::Clz, differing, number);
            this.operate_with(BinaryOp::Sub, zeros, 1)
        })
    }

    fn find_first_set(&mut self, value: ExprId, number: Number, pos: Pos) -> Result<ExprId> {
        let value = self.convert(value, Kind::Number(number));
        self.with_temporary(value, |this, value| {
            let (zero, zeros) = (this.constant(Kind::INT, 0, pos), this.count_bits(UnOp::Ctz, value, number));
            let place = this.operate_with(BinaryOp::Add, zeros, 1)?;
            this.choose(value, place, zero, pos)
        })
    }

    fn swap_bytes(&mut self, value: ExprId, number: Number, pos: Pos) -> Result<ExprId> {
        let value = self.convert(value, Kind::Number(number));
        let bytes = self.reinterpret(value, Kind::Vector(Number::UChar, number.bytes() as u8), pos)?;
        let reversed = self.select_lanes(bytes, &(0..number.bytes() as usize).rev().collect::<Vec<_>>(), pos);
        self.reinterpret(reversed, Kind::Number(number), pos)
    }

    /// A pointer moves by an offset, so that it stays within its object.
    fn align(&mut self, function: Bits, [value, alignment]: [ExprId; 2]) -> Result<ExprId> {
        let (kind, pos) = (self.kind(value), self.pos(value));
        let working = if kind.is_wide() { kind } else { Kind::ULONG };
        let [mut bits, alignment] = [value, alignment].map(|operand| self.convert(operand, working));
        let is_up = matches!(function, Bits::Align { is_up: true });
        if is_up {
            bits = self.add_folded(ExprKind::Negate(bits), working, pos);
        }
        let mask = self.operate_with(BinaryOp::Sub, alignment, 1)?;
        let distance = self.operate(BinaryOp::And, bits, mask)?;
        if matches!(function, Bits::IsAligned) {
            return self.operate_with(BinaryOp::Equal, distance, 0).and_then(|holds| self.truth(holds));
        }
        let start = self.retyped(value, Kind::Void);
        let moved = self.operate(if is_up { BinaryOp::Add } else { BinaryOp::Sub }, start, distance)?;
        Ok(self.convert(moved, kind))
    }
}
