//! clang's built-ins for C's maths functions and for whole vectors, made from those of OpenCL C.

use super::Checker;
use super::float_class::{self, FloatClass, SUFFIXES};
use super::operator::common_number;
use crate::builtins::Number;
use crate::report::Result;
use crate::source::Pos;
use crate::syntax::BinaryOp;
use crate::typed::ExprId;
use crate::types::Kind;

#[derive(Clone, Copy)]
pub enum Maths {
    Class(FloatClass),
    SineAndCosine(Number),
    Canonical(Option<Number>),
    /// A function of OpenCL C, the type that its operands take, and the result's type.
    Typed(&'static str, Number, Number),
    Test(&'static str),

    Elementwise(&'static str),
    /// Folds a vector with an operator.
    Reduce(BinaryOp),
    /// Folds a vector with an elementwise function.
    ReduceBy(&'static str),
}

const COMMON: &str = "acos acosh asin asinh atan atan2 atanh cbrt ceil copysign cos cosh erf erfc exp exp2 exp10 expm1 \
    fabs fdim floor fma fmax fmin fmod frexp modf hypot ldexp lgamma log log10 log1p log2 logb nextafter pow remainder \
    remquo rint round sin sinh sqrt tan tanh tgamma trunc";

const TESTS: &str = "isnan isinf isfinite isnormal signbit isgreater isgreaterequal isless islessequal islessgreater \
    isunordered";

fn among(names: &'static str, name: &str) -> Option<&'static str> {
    names.split(' ').find(|&known| known == name)
}

/// `name` follows `__builtin_`.
pub fn find(name: &str) -> Option<Maths> {
    if let Some(class) = float_class::find(name) {
        return Some(Maths::Class(class));
    }
    if let Some(name) = name.strip_prefix("elementwise_") {
        return Some(Maths::Elementwise(match name {
            "canonicalize" => return Some(Maths::Canonical(None)),
            "roundeven" | "nearbyint" => "rint",
            "maxnum" => "fmax",
            "minnum" => "fmin",
            "bitreverse" => "bit_reverse",
            "frexp" | "modf" | "remquo" => return None,
            _ => among("abs max min maximum minimum add_sat sub_sat popcount", name)
                .or_else(|| among(COMMON, name))?,
        }));
    }
    Some(match name {
        "reduce_add" => Maths::Reduce(BinaryOp::Add),
        "reduce_mul" => Maths::Reduce(BinaryOp::Mul),
        "reduce_and" => Maths::Reduce(BinaryOp::And),
        "reduce_or" => Maths::Reduce(BinaryOp::Or),
        "reduce_xor" => Maths::Reduce(BinaryOp::Xor),
        "abs" => Maths::Typed("abs", Number::Int, Number::Int),
        "labs" => Maths::Typed("abs", Number::Long, Number::Long),
        "llabs" => Maths::Typed("abs", Number::Long, Number::LongLong),

        _ => None
            .or_else(|| among("max min maximum minimum", name.strip_prefix("reduce_")?).map(Maths::ReduceBy))
            .or_else(|| among(TESTS, name).map(Maths::Test))
            .or_else(|| {
                SUFFIXES
                    .into_iter()
                    .find_map(|(suffix, number)| find_typed(name.strip_suffix(suffix)?, number))
            })?,
    })
}

fn find_typed(stem: &str, number: Number) -> Option<Maths> {
    let (name, result) = match stem {
        "sincos" => return Some(Maths::SineAndCosine(number)),
        "canonicalize" => return Some(Maths::Canonical(Some(number))),
        "nearbyint" | "roundeven" => ("rint", number),
        "scalbn" => ("ldexp", number),
        "powi" => ("pown", number),
        "ilogb" => ("ilogb", Number::Int),
        "signbit" => ("signbit", Number::Int),
        "finite" => ("isfinite", Number::Int),
        "lrint" => ("rint", Number::Long),
        "llrint" => ("rint", Number::LongLong),
        "lround" => ("round", Number::Long),
        "llround" => ("round", Number::LongLong),
        _ => (among(COMMON, stem)?, number),
    };
    Some(Maths::Typed(name, number, result))
}

impl Checker<'_> {
    pub(super) fn maths(
        &mut self,
        function: Maths,
        arguments: &[ExprId],
        pos: Pos,
    ) -> Option<Result<ExprId>> {
        Some(match (function, arguments) {
            (Maths::Class(class), _) => self.float_class(class, arguments, pos)?,
            (Maths::Canonical(number), &[value]) => self
                .convert_implicitly(value, number.map_or(self.kind(value), Kind::Number))
                .and_then(|value| self.operate_with(BinaryOp::Mul, value, 1)),
            (Maths::SineAndCosine(number), &[angle, sine, cosine]) => {
                self.typed("sincos", number, &[angle, cosine], pos).and_then(|value| {
                    let place = self.dereference(sine, pos)?;
                    self.assign(place, value, pos).map(|stored| self.convert(stored, Kind::Void))
                })
            }
            (Maths::Typed(name, number, result), _) => self
                .typed(name, number, arguments, pos)
                .map(|value| self.convert(value, Kind::Number(result))),
            (Maths::Test(name), _) => {
                let operands = self.balanced(arguments);
                self.call_builtin(name, &operands, pos)
            }
            (Maths::Elementwise(name), [_, ..]) => self.elementwise(name, arguments, pos),
            (Maths::Reduce(op), &[vector]) if self.kind(vector).is_vector() => {
                self.reduce(vector, |this, a, b| this.operate(op, a, b))
            }
            (Maths::ReduceBy(name), &[vector]) if self.kind(vector).is_vector() => {
                self.reduce(vector, |this, a, b| this.elementwise(name, &[a, b], pos))
            }
            _ => return None,
        })
    }

    fn typed(&mut self, name: &str, number: Number, arguments: &[ExprId], pos: Pos) -> Result<ExprId> {
        let count = match name {
            "ldexp" | "frexp" | "modf" | "pown" | "sincos" => 1,
            "remquo" => 2,
            _ => 3,
        };
        let mut converted = arguments.to_vec();
        for argument in converted.iter_mut().take(count) {
            *argument = self.convert_implicitly(*argument, Kind::Number(number))?;
        }
        self.call_builtin(name, &converted, pos)
    }

    /// Scalars of different types go through the usual arithmetic conversions.
    fn balanced(&mut self, operands: &[ExprId]) -> Vec<ExprId> {
        let numbers = operands
            .iter()
            .map(|&id| if let Kind::Number(number) = self.kind(id) { Some(number) } else { None });
        match numbers.reduce(|a, b| if a == b { a } else { Some(common_number(a?, b?)) }).flatten() {
            Some(common) => operands.iter().map(|&id| self.convert(id, Kind::Number(common))).collect(),
            None => operands.to_vec(),
        }
    }

    fn elementwise(&mut self, name: &str, arguments: &[ExprId], pos: Pos) -> Result<ExprId> {
        let operands = if name == "ldexp" { arguments.to_vec() } else { self.balanced(arguments) };
        let kind = self.kind(operands[0]);
        match (name, &operands[..]) {
            ("abs" | "max" | "min", _) if kind.element().is_float() => {
                self.call_builtin(&format!("f{name}"), &operands, pos)
            }
            ("abs", _) => {
                self.call_builtin(name, &operands, pos).map(|magnitude| self.convert(magnitude, kind))
            }
            ("maximum" | "minimum", &[a, b]) => {
                self.with_temporaries([a, b], |this, operands| this.extreme(name == "maximum", operands, pos))
            }
            _ => self.call_builtin(name, &operands, pos),
        }
    }

    /// IEEE 754's `maximum` or `minimum`: NaN wins, and the negative zero is the lesser.
    fn extreme(&mut self, is_maximum: bool, [a, b]: [ExprId; 2], pos: Pos) -> Result<ExprId> {
        let (beats, ties) = (
            self.operate(if is_maximum { BinaryOp::Greater } else { BinaryOp::Less }, a, b)?,
            self.operate(BinaryOp::Equal, a, b)?,
        );
        let (is_nan, is_lesser) = (
            self.call_builtin("isnan", &[a], pos)?,
            self.call_builtin("signbit", &[if is_maximum { b } else { a }], pos)?,
        );
        let wins_tie = self.operate(BinaryOp::And, ties, is_lesser)?;
        let wins = self.operate(BinaryOp::Or, beats, wins_tie)?;
        let wins = self.operate(BinaryOp::Or, wins, is_nan)?;
        self.choose(wins, a, b, pos)
    }

    fn reduce(
        &mut self,
        vector: ExprId,
        combine: impl Fn(&mut Self, ExprId, ExprId) -> Result<ExprId>,
    ) -> Result<ExprId> {
        let (kind, pos) = (self.kind(vector), self.pos(vector));
        self.with_temporary(vector, |this, vector| {
            let first = this.select_lanes(vector, &[0], pos);
            (1..kind.width()).try_fold(first, |so_far, lane| {
                let next = this.select_lanes(vector, &[lane], pos);
                combine(this, so_far, next)
                    .map(|combined| this.convert(combined, Kind::Number(kind.element())))
            })
        })
    }
}
