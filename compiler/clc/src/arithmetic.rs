//! What C's operators and conversions mean in IR operations.
//!
//! It is written once for two machines: one emits the operations, and the other evaluates them on constants.
//! So folding can never differ from running.

use crate::builtins::Number;
use crate::syntax::BinaryOp;
use gantry_ir::{BinOp, Builder, CastOp, Cond, Scalar, UnOp, Value, eval};
use smallvec::SmallVec;

/// The components of a scalar or vector.
pub type Components<V> = SmallVec<[V; 4]>;

pub trait Machine {
    type Value: Copy;

    fn scalar(&self, value: Self::Value) -> Scalar;
    fn bits(&mut self, scalar: Scalar, bits: u64) -> Self::Value;
    fn apply_unary(&mut self, op: UnOp, a: Self::Value) -> Self::Value;
    fn apply_binary(&mut self, op: BinOp, a: Self::Value, b: Self::Value) -> Self::Value;
    fn apply_compare(&mut self, cond: Cond, a: Self::Value, b: Self::Value) -> Self::Value;
    fn apply_select(&mut self, condition: Self::Value, a: Self::Value, b: Self::Value) -> Self::Value;
    /// Leaves a value that has the type already.
    fn apply_cast(&mut self, op: CastOp, a: Self::Value, to: Scalar) -> Self::Value;

    /// A half as a float. Other numbers stay as they are.
    fn widen_half(&mut self, a: Self::Value, number: Number) -> Self::Value {
        if number == Number::Half { self.apply_cast(CastOp::FromHalf, a, Scalar::F32) } else { a }
    }

    fn resize_integer(&mut self, a: Self::Value, to: Scalar, is_signed: bool) -> Self::Value {
        let extension = if is_signed { CastOp::SExt } else { CastOp::ZExt };
        self.apply_cast(if to.bits() < self.scalar(a).bits() { CastOp::Trunc } else { extension }, a, to)
    }

    fn convert(&mut self, a: Self::Value, from: Number, to: Number) -> Self::Value {
        let (from, to) = (from.canonical(), to.canonical());
        match (from, to) {
            _ if from == to => a,
            (_, Number::Bool) => {
                let zero = self.bits(self.scalar(a), 0);
                self.relation(BinaryOp::NotEqual, from, a, zero)
            }
            (Number::Half, _) => {
                let wide = self.widen_half(a, from);
                self.convert(wide, Number::Float, to)
            }
            (_, Number::Half) => {
                // An integer that a float cannot hold exactly overflows a half anyway.
                let single = if from == Number::Double {
                    self.round_to_odd(a)
                } else {
                    self.convert(a, from, Number::Float)
                };
                self.apply_cast(CastOp::ToHalf, single, Scalar::I16)
            }
            (Number::Float, Number::Double) => self.apply_cast(CastOp::FExt, a, Scalar::F64),
            (Number::Double, Number::Float) => self.apply_cast(CastOp::FTrunc, a, Scalar::F32),
            _ if from.is_float() => {
                let op = if matches!(to, Number::UInt | Number::ULong) { CastOp::FToU } else { CastOp::FToS };
                let wide = self.apply_cast(op, a, to.max(Number::Int).scalar());
                self.resize_integer(wide, to.scalar(), true)
            }
            _ if to.is_float() => {
                let op =
                    if matches!(from, Number::UInt | Number::ULong) { CastOp::UToF } else { CastOp::SToF };
                let wide = self.resize_integer(a, from.max(Number::Int).scalar(), from.is_signed());
                self.apply_cast(op, wide, to.scalar())
            }
            _ => self.resize_integer(a, to.scalar(), from.is_signed()),
        }
    }

    /// A double as a float whose last bit shows any loss, so that a second rounding is still correct.
    fn round_to_odd(&mut self, double: Self::Value) -> Self::Value {
        let single = self.apply_cast(CastOp::FTrunc, double, Scalar::F32);
        let rounded = self.apply_cast(CastOp::FExt, single, Scalar::F64);
        let [exact, rounded] = [double, rounded].map(|value| self.apply_unary(UnOp::FAbs, value));
        let [grew, is_inexact] = [Cond::FLt, Cond::FNe].map(|cond| {
            let holds = self.apply_compare(cond, exact, rounded);
            self.apply_cast(CastOp::ZExt, holds, Scalar::I32)
        });
        let bits = self.apply_cast(CastOp::Bitcast, single, Scalar::I32);
        let truncated = self.apply_binary(BinOp::Sub, bits, grew);
        let odd = self.apply_binary(BinOp::Or, truncated, is_inexact);
        self.apply_cast(CastOp::Bitcast, odd, Scalar::F32)
    }

    fn negate(&mut self, number: Number, a: Self::Value) -> Self::Value {
        if number == Number::Half {
            let sign = self.bits(Scalar::I16, 0x8000);
            return self.apply_binary(BinOp::Xor, a, sign);
        }
        self.apply_unary(if number.is_float() { UnOp::FNeg } else { UnOp::Neg }, a)
    }

    /// A comparison, as a `Bool`.
    fn relation(&mut self, op: BinaryOp, number: Number, a: Self::Value, b: Self::Value) -> Self::Value {
        let (a, b) = (self.widen_half(a, number), self.widen_half(b, number));
        let cond = match op {
            BinaryOp::Equal => by_class(number, Cond::FEq, Cond::Eq, Cond::Eq),
            BinaryOp::NotEqual => by_class(number, Cond::FNe, Cond::Ne, Cond::Ne),
            BinaryOp::Less | BinaryOp::Greater => by_class(number, Cond::FLt, Cond::SLt, Cond::ULt),
            _ => by_class(number, Cond::FLe, Cond::SLe, Cond::ULe),
        };
        let is_swapped = matches!(op, BinaryOp::Greater | BinaryOp::GreaterEqual);
        if is_swapped { self.apply_compare(cond, b, a) } else { self.apply_compare(cond, a, b) }
    }

    /// One component of a binary operator. A comparison gives 1 in a scalar and -1 in a vector.
    fn operate(
        &mut self,
        op: BinaryOp,
        number: Number,
        a: Self::Value,
        b: Self::Value,
        is_vector: bool,
    ) -> Self::Value {
        let ir_op = match op {
            BinaryOp::Add => by_class(number, BinOp::FAdd, BinOp::Add, BinOp::Add),
            BinaryOp::Sub => by_class(number, BinOp::FSub, BinOp::Sub, BinOp::Sub),
            BinaryOp::Mul => by_class(number, BinOp::FMul, BinOp::Mul, BinOp::Mul),
            BinaryOp::Div => by_class(number, BinOp::FDiv, BinOp::SDiv, BinOp::UDiv),
            BinaryOp::Rem => by_class(number, BinOp::SRem, BinOp::SRem, BinOp::URem),
            BinaryOp::ShiftLeft => BinOp::Shl,
            BinaryOp::ShiftRight => by_class(number, BinOp::AShr, BinOp::AShr, BinOp::LShr),
            BinaryOp::Xor => BinOp::Xor,
            BinaryOp::And | BinaryOp::LogicalAnd => BinOp::And,
            BinaryOp::Or | BinaryOp::LogicalOr => BinOp::Or,
            _ => {
                let holds = self.relation(op, number, a, b);
                let to = if is_vector { number.as_integer(true) } else { Number::Int };
                return self.resize_integer(holds, to.scalar(), is_vector);
            }
        };
        // A float has more than twice the digits of a half, so rounding twice gives the same result as once.
        let (a, b) = (self.widen_half(a, number), self.widen_half(b, number));
        let result = self.apply_binary(ir_op, a, b);
        if number == Number::Half { self.apply_cast(CastOp::ToHalf, result, Scalar::I16) } else { result }
    }

    /// The same bytes as `count` values of another type. Missing bytes are zero.
    fn reinterpret(&mut self, values: &[Self::Value], to: Scalar, count: usize) -> Components<Self::Value> {
        let from = self.scalar(values[0]);
        let (from_int, to_int) = (Scalar::int_of_bytes(from.bytes()), Scalar::int_of_bytes(to.bytes()));
        let component = |index: usize| {
            let start = index * to.bits() as usize;
            let first = start / from.bits() as usize;
            let parts = values.iter().skip(first).take(to.bits().div_ceil(from.bits()) as usize);
            let mut joined = None;
            for (&part, place) in parts.zip(0..) {
                let part = self.apply_cast(CastOp::Bitcast, part, from_int);
                let part = self.shift(BinOp::LShr, part, (start % from.bits() as usize) as u32);
                let part = self.resize_integer(part, to_int, false);
                let part = self.shift(BinOp::Shl, part, place * from.bits());
                joined = Some(joined.map_or(part, |low| self.apply_binary(BinOp::Or, low, part)));
            }
            let joined = joined.unwrap_or_else(|| self.bits(to_int, 0));
            self.apply_cast(CastOp::Bitcast, joined, to)
        };
        (0..count).map(component).collect()
    }

    fn shift(&mut self, op: BinOp, a: Self::Value, count: u32) -> Self::Value {
        if count == 0 {
            return a;
        }
        let count = self.bits(self.scalar(a), count.into());
        self.apply_binary(op, a, count)
    }
}

fn by_class<T>(number: Number, float: T, signed: T, unsigned: T) -> T {
    match number {
        _ if number.is_float() => float,
        _ if number.is_signed() => signed,
        _ => unsigned,
    }
}

impl Machine for Builder {
    type Value = Value;

    fn scalar(&self, value: Value) -> Scalar {
        self.ty(value).scalar
    }

    fn bits(&mut self, scalar: Scalar, bits: u64) -> Value {
        self.constant(scalar.into(), bits)
    }

    fn apply_unary(&mut self, op: UnOp, a: Value) -> Value {
        self.unary(op, a)
    }

    fn apply_binary(&mut self, op: BinOp, a: Value, b: Value) -> Value {
        self.binary(op, a, b)
    }

    fn apply_compare(&mut self, cond: Cond, a: Value, b: Value) -> Value {
        self.compare(cond, a, b)
    }

    fn apply_select(&mut self, condition: Value, a: Value, b: Value) -> Value {
        self.select(condition, a, b)
    }

    fn apply_cast(&mut self, op: CastOp, a: Value, to: Scalar) -> Value {
        self.cast(op, a, to)
    }
}

/// Evaluates operations on a type and its zero-extended bits.
pub struct Folder;

pub type Folded = (Scalar, u64);

impl Machine for Folder {
    type Value = Folded;

    fn scalar(&self, value: Folded) -> Scalar {
        value.0
    }

    fn bits(&mut self, scalar: Scalar, bits: u64) -> Folded {
        (scalar, scalar.truncate(bits))
    }

    fn apply_unary(&mut self, op: UnOp, (scalar, a): Folded) -> Folded {
        (scalar, eval::unary(op, scalar, a))
    }

    fn apply_binary(&mut self, op: BinOp, (scalar, a): Folded, (_, b): Folded) -> Folded {
        (scalar, eval::binary(op, scalar, a, b))
    }

    fn apply_compare(&mut self, cond: Cond, (scalar, a): Folded, (_, b): Folded) -> Folded {
        (Scalar::Bool, eval::compare(cond, scalar, a, b).into())
    }

    fn apply_select(&mut self, (_, holds): Folded, a: Folded, b: Folded) -> Folded {
        if holds != 0 { a } else { b }
    }

    fn apply_cast(&mut self, op: CastOp, (from, a): Folded, to: Scalar) -> Folded {
        (to, if from == to { a } else { eval::cast(op, from, to, a) })
    }
}
