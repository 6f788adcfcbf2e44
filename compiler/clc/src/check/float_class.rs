//! clang's built-ins that make infinities and NaNs, and that tell a float's class from its bits.

use super::Checker;
use crate::builtins::Number;
use crate::constant::Evaluator;
use crate::literal;
use crate::report::Result;
use crate::source::Pos;
use crate::syntax::BinaryOp;
use crate::typed::ExprId;
use crate::types::Kind;

/// What ends the name of a function for each type.
pub const SUFFIXES: [(&str, Number); 4] =
    [("", Number::Double), ("f", Number::Float), ("f16", Number::Half), ("l", Number::Double)];

#[derive(Clone, Copy)]
pub enum FloatClass {
    Infinity(Number),
    Nan {
        number: Number,
        is_quiet: bool,
    },
    Classify,
    SignOfInfinity,
    /// Tests for the classes in a mask, which is an operand unless the name gives it.
    Test(Option<i32>),
}

/// `name` follows `__builtin_`.
pub fn find(name: &str) -> Option<FloatClass> {
    Some(match name {
        "fpclassify" => FloatClass::Classify,
        "isinf_sign" => FloatClass::SignOfInfinity,
        "isfpclass" => FloatClass::Test(None),
        "issignaling" => FloatClass::Test(Some(0x01)),
        "iszero" => FloatClass::Test(Some(0x60)),
        "issubnormal" => FloatClass::Test(Some(0x90)),
        _ => SUFFIXES.into_iter().find_map(|(suffix, number)| match name.strip_suffix(suffix)? {
            "inf" | "huge_val" => Some(FloatClass::Infinity(number)),
            stem @ ("nan" | "nans") => Some(FloatClass::Nan { number, is_quiet: stem == "nan" }),
            _ => None,
        })?,
    })
}

/// The bits of infinity, and of the least normal number.
fn landmarks(number: Number) -> (u64, u64) {
    let least = match number {
        Number::Half => 1 << 10,
        Number::Float => 1 << 23,
        _ => 1 << 52,
    };
    ((1 << (8 * number.bytes() - 1)) - least, least)
}

impl Checker<'_> {
    pub(super) fn float_class(
        &mut self,
        function: FloatClass,
        arguments: &[ExprId],
        pos: Pos,
    ) -> Option<Result<ExprId>> {
        let mut ints = |numbers: [i32; 6]| numbers.map(|number| self.constant(Kind::INT, number as u64, pos));
        let (positive, negative, mask, value) = match (function, arguments) {
            (FloatClass::Infinity(number), [] | [_]) => {
                return Some(Ok(self.constant(Kind::Number(number), landmarks(number).0, pos)));
            }
            (FloatClass::Nan { number, is_quiet }, [] | [_]) => {
                return Some(Ok(self.nan(number, is_quiet, arguments.first().copied(), pos)));
            }
            (FloatClass::Classify, &[nan, infinite, normal, subnormal, zero, value]) => {
                ([zero, subnormal, normal, infinite, nan, nan], None, None, value)
            }
            (FloatClass::SignOfInfinity, &[value]) => {
                (ints([0, 0, 0, 1, 0, 0]), Some(ints([0, 0, 0, -1, 0, 0])), None, value)
            }
            (FloatClass::Test(mask), &[value, ref rest @ ..])
                if rest.len() == usize::from(mask.is_none()) =>
            {
                let (positive, negative) =
                    (ints([0x40, 0x80, 0x100, 0x200, 1, 2]), ints([0x20, 0x10, 8, 4, 1, 2]));
                (
                    positive,
                    Some(negative),
                    Some(mask.or_else(|| Some(self.integer_value(rest[0])? as i32))?),
                    value,
                )
            }
            _ => return None,
        };
        if !matches!(self.kind(value), Kind::Number(number) if number.is_float()) {
            return None;
        }
        let class = self.by_class(value, positive, negative);
        let Some(mask) = mask else { return Some(class) };
        Some(
            class
                .and_then(|class| self.operate_with(BinaryOp::And, class, mask))
                .and_then(|common| self.operate_with(BinaryOp::NotEqual, common, 0)),
        )
    }

    /// A string spells the payload.
    fn nan(&mut self, number: Number, is_quiet: bool, text: Option<ExprId>, pos: Pos) -> ExprId {
        let bytes = text.and_then(|text| Evaluator::new(&self.unit).bytes_at(text)).into_iter().flatten();
        let digits: String = bytes.take_while(|&byte| byte != 0).map(char::from).collect();
        let (infinity, least) = landmarks(number);
        let payload = literal::number(&digits, number).map_or(0, |literal| literal.bits) % (least / 2);
        let fraction = match payload {
            _ if is_quiet => payload + least / 2,
            0 => least / 4,
            _ => payload,
        };
        self.constant(Kind::Number(number), infinity | fraction, pos)
    }

    /// Picks the answer for zero, a subnormal or normal number, infinity, or a signalling or quiet NaN.
    fn by_class(
        &mut self,
        value: ExprId,
        positive: [ExprId; 6],
        negative: Option<[ExprId; 6]>,
    ) -> Result<ExprId> {
        let (number, pos) = (self.kind(value).element(), self.pos(value));
        let (infinity, least) = landmarks(number);
        let bits = self.reinterpret(value, Kind::Number(number.as_integer(true)), pos)?;
        self.with_temporary(bits, |this, bits| {
            let all_but_sign = this.constant(this.kind(bits), infinity + least - 1, pos);
            let magnitude = this.operate(BinaryOp::And, bits, all_but_sign)?;
            let pick = |this: &mut Self, answers: [ExprId; 6]| {
                let starts = [1, least, infinity, infinity + 1, infinity + least / 2];
                starts.into_iter().zip(&answers[1..]).try_fold(answers[0], |below, (start, &answer)| {
                    let start = this.constant(this.kind(magnitude), start, pos);
                    let reaches = this.operate(BinaryOp::GreaterEqual, magnitude, start)?;
                    this.choose(reaches, answer, below, pos)
                })
            };
            let if_positive = pick(this, positive)?;
            let Some(negative) = negative else { return Ok(if_positive) };
            let (is_negative, if_negative) =
                (this.operate_with(BinaryOp::Less, bits, 0)?, pick(this, negative)?);
            this.choose(is_negative, if_negative, if_positive, pos)
        })
    }
}
