//! Arithmetic, logic and comparisons. Halves are computed as floats and rounded back.

use super::{Body, Class, Object, Operation, Parts};
use crate::Result;
use crate::binary::Words;
use crate::types::Type;
use gantry_clc::builtins::Number;
use gantry_clc::relaxed;
use gantry_ir::{BinOp, Builder, CastOp, Cond, Scalar, UnOp, Value};
use smallvec::smallvec;
use spirv::Op;

fn binary(op: Op) -> Option<(Class, BinOp)> {
    use {BinOp::*, Class::*};
    Some(match op {
        Op::IAdd => (Integer, Add),
        Op::ISub => (Integer, Sub),
        Op::IMul => (Integer, Mul),
        Op::UDiv => (Integer, UDiv),
        Op::SDiv => (Integer, SDiv),
        Op::UMod => (Integer, URem),
        Op::SRem => (Integer, SRem),
        Op::BitwiseAnd => (Integer, And),
        Op::BitwiseOr => (Integer, Or),
        Op::BitwiseXor => (Integer, Xor),
        Op::ShiftLeftLogical => (Integer, Shl),
        Op::ShiftRightLogical => (Integer, LShr),
        Op::ShiftRightArithmetic => (Integer, AShr),
        Op::LogicalAnd => (Boolean, And),
        Op::LogicalOr => (Boolean, Or),
        Op::LogicalNotEqual => (Boolean, Xor),
        Op::FAdd => (Float, FAdd),
        Op::FSub => (Float, FSub),
        Op::FMul => (Float, FMul),
        Op::FDiv => (Float, FDiv),
        _ => return None,
    })
}

/// How a comparison follows from a condition of the IR.
#[derive(Clone, Copy, PartialEq)]
enum Form {
    Plain,
    Swapped,
    Negated,
    SwappedAndNegated,
    /// It holds in either order.
    Either,
    Neither,
}

fn comparison(op: Op) -> Option<(Class, Cond, Form)> {
    use {Class::*, Cond::*, Form::*};
    Some(match op {
        Op::IEqual => (Integer, Eq, Plain),
        Op::INotEqual => (Integer, Ne, Plain),
        Op::ULessThan => (Integer, ULt, Plain),
        Op::SLessThan => (Integer, SLt, Plain),
        Op::ULessThanEqual => (Integer, ULe, Plain),
        Op::SLessThanEqual => (Integer, SLe, Plain),
        Op::UGreaterThan => (Integer, ULt, Swapped),
        Op::SGreaterThan => (Integer, SLt, Swapped),
        Op::UGreaterThanEqual => (Integer, ULe, Swapped),
        Op::SGreaterThanEqual => (Integer, SLe, Swapped),
        Op::FOrdEqual => (Float, FEq, Plain),
        Op::FUnordNotEqual => (Float, FNe, Plain),
        Op::FOrdNotEqual | Op::LessOrGreater => (Float, FLt, Either),
        Op::FUnordEqual => (Float, FLt, Neither),
        Op::FOrdLessThan => (Float, FLt, Plain),
        Op::FOrdLessThanEqual => (Float, FLe, Plain),
        Op::FOrdGreaterThan => (Float, FLt, Swapped),
        Op::FOrdGreaterThanEqual => (Float, FLe, Swapped),
        Op::FUnordLessThan => (Float, FLe, SwappedAndNegated),
        Op::FUnordLessThanEqual => (Float, FLt, SwappedAndNegated),
        Op::FUnordGreaterThan => (Float, FLe, Negated),
        Op::FUnordGreaterThanEqual => (Float, FLt, Negated),
        Op::Unordered => (Float, FUnordered, Plain),
        Op::Ordered => (Float, FUnordered, Negated),
        _ => return None,
    })
}

fn compare(builder: &mut Builder, cond: Cond, form: Form, a: Value, b: Value) -> Value {
    let (a, b) = if matches!(form, Form::Swapped | Form::SwappedAndNegated) { (b, a) } else { (a, b) };
    let mut holds = builder.compare(cond, a, b);
    if matches!(form, Form::Either | Form::Neither) {
        let reversed = builder.compare(cond, b, a);
        holds = builder.binary(BinOp::Or, holds, reversed);
    }
    if matches!(form, Form::Negated | Form::SwappedAndNegated | Form::Neither) {
        builder.unary(UnOp::Not, holds)
    } else {
        holds
    }
}

/// Turns a remainder with the sign of the dividend into one with the sign of the divisor.
fn follow_divisor(builder: &mut Builder, remainder: Value, divisor: Value) -> Value {
    let is_float = builder.ty(divisor).scalar.is_float();
    let (less, differs, add) =
        if is_float { (Cond::FLt, Cond::FNe, BinOp::FAdd) } else { (Cond::SLt, Cond::Ne, BinOp::Add) };
    let [own_sign, wanted_sign] = [remainder, divisor].map(|value| builder.compare_imm(less, value, 0));
    let (opposed, nonzero) =
        (builder.binary(BinOp::Xor, own_sign, wanted_sign), builder.compare_imm(differs, remainder, 0));
    let (wrong, moved) =
        (builder.binary(BinOp::And, opposed, nonzero), builder.binary(add, remainder, divisor));
    builder.select(wrong, moved, remainder)
}

impl Body<'_, '_> {
    pub(super) fn arithmetic(&mut self, Operation { op, ty, x, .. }: Operation) -> Result<Option<Parts>> {
        if let Some((class, op)) = binary(op) {
            return self.binary(class, op, ty, x).map(Some);
        }
        if let Some((class, cond, form)) = comparison(op) {
            let (_, a, b) = self.pair(class, x)?;
            return Ok(Some(self.zip(&a, &b, |builder, a, b| compare(builder, cond, form, a, b))));
        }
        Ok(Some(match op {
            Op::SNegate => self.unary(Class::Integer, UnOp::Neg, x)?,
            Op::Not => self.unary(Class::Integer, UnOp::Not, x)?,
            Op::LogicalNot => self.unary(Class::Boolean, UnOp::Not, x)?,
            Op::FNegate => self.unary(Class::Float, UnOp::FNeg, x)?,
            Op::BitCount => {
                let (counts, to) =
                    (self.unary(Class::Integer, UnOp::Popcount, x)?, Class::Integer.check(ty)?.0);
                self.map(&counts, |b, count| b.resize(count, to.scalar(), false))
            }
            Op::LogicalEqual => {
                let differ = self.binary(Class::Boolean, BinOp::Xor, ty, x)?;
                self.map(&differ, |b, differ| b.unary(UnOp::Not, differ))
            }
            Op::Any | Op::All => {
                let (operand, op) =
                    (self.object(x.at(0)?)?, if op == Op::Any { BinOp::Or } else { BinOp::And });
                Class::Boolean.check(&operand.ty)?;
                smallvec![self.combine(op, &operand.parts)]
            }
            Op::SMod => {
                let (_, a, b) = self.pair(Class::Integer, x)?;
                let remainders = self.zip(&a, &b, |builder, a, b| builder.binary(BinOp::SRem, a, b));
                self.zip(&remainders, &b, follow_divisor)
            }
            Op::FMod => self.float_modulo(ty, x)?,
            Op::VectorTimesScalar => {
                let (number, _) = Class::Float.check(ty)?;
                let (vector, factor) =
                    (self.typed(x.at(0)?, ty)?, self.typed(x.at(1)?, &Type::Number(number, 1))?);
                let (vector, factor) =
                    (self.widen(number, &vector.parts), self.widen(number, &factor.parts)[0]);
                let products = self.map(&vector, |b, part| b.binary(BinOp::FMul, part, factor));
                self.round(number, &products)
            }
            Op::Dot => {
                let (number, a, b) = self.pair(Class::Float, x)?;
                let products = self.zip(&a, &b, |builder, a, b| builder.binary(BinOp::FMul, a, b));
                let sum = self.combine(BinOp::FAdd, &products);
                self.round(number, &[sum])
            }
            Op::IAddCarry | Op::ISubBorrow | Op::UMulExtended | Op::SMulExtended => {
                self.extended(op, ty, x)?
            }
            Op::SDot | Op::UDot | Op::SUDot | Op::SDotAccSat | Op::UDotAccSat | Op::SUDotAccSat => {
                self.integer_dot(op, ty, x)?
            }
            _ => return Ok(None),
        }))
    }

    pub(super) fn widen(&mut self, number: Number, parts: &[Value]) -> Parts {
        self.map(parts, |b, part| {
            if number == Number::Half { b.cast(CastOp::FromHalf, part, Scalar::F32) } else { part }
        })
    }

    fn round(&mut self, number: Number, parts: &[Value]) -> Parts {
        self.map(
            parts,
            |b, part| if number == Number::Half { b.cast(CastOp::ToHalf, part, Scalar::I16) } else { part },
        )
    }

    fn combine(&mut self, op: BinOp, parts: &[Value]) -> Value {
        parts[1..].iter().fold(parts[0], |combined, &part| self.apply(op, combined, part))
    }

    fn apply(&mut self, op: BinOp, a: Value, b: Value) -> Value {
        match op {
            BinOp::FAdd | BinOp::FSub if self.unit.contracts => relaxed::contract(&mut self.b, op, a, b),
            _ => self.b.binary(op, a, b),
        }
    }

    /// The first two operands, which have one type.
    fn pair(&mut self, class: Class, x: Words) -> Result<(Number, Parts, Parts)> {
        let a = self.object(x.at(0)?)?;
        let ((number, _), b) = (class.check(&a.ty)?, self.typed(x.at(1)?, &a.ty)?);
        Ok((number, self.widen(number, &a.parts), self.widen(number, &b.parts)))
    }

    fn unary(&mut self, class: Class, op: UnOp, x: Words) -> Result<Parts> {
        let a = self.object(x.at(0)?)?;
        let is_half = class.check(&a.ty)?.0 == Number::Half;
        Ok(self.map(&a.parts, |b, part| {
            if is_half { b.binary_imm(BinOp::Xor, part, 0x8000) } else { b.unary(op, part) }
        }))
    }

    fn binary(&mut self, class: Class, op: BinOp, ty: &Type, x: Words) -> Result<Parts> {
        if matches!(op, BinOp::Shl | BinOp::LShr | BinOp::AShr) {
            let ((number, width), a) = (class.check(ty)?, self.typed(x.at(0)?, ty)?);
            let counts = self.numbers(x.at(1)?, class, width)?.1;
            return Ok(self.zip(&a.parts, &counts, |b, part, count| {
                let count = b.resize(count, number.scalar(), false);
                b.binary(op, part, count)
            }));
        }
        let (number, a, b) = self.pair(class, x)?;
        if op == BinOp::FDiv && number == Number::Float && self.unit.language.relaxed_math {
            return Ok(self.zip(&a, &b, relaxed::divide));
        }
        let results: Parts = a.into_iter().zip(b).map(|(a, b)| self.apply(op, a, b)).collect();
        Ok(self.round(number, &results))
    }

    fn float_modulo(&mut self, ty: &Type, x: Words) -> Result<Parts> {
        let ((number, _), a, b) =
            (Class::Float.check(ty)?, self.typed(x.at(0)?, ty)?, self.typed(x.at(1)?, ty)?);
        let remainders = self.builtin("fmod", false, &[a, b.clone()])?;
        let (remainders, divisors) = (self.widen(number, &remainders), self.widen(number, &b.parts));
        let moved = self.zip(&remainders, &divisors, follow_divisor);
        let moved = Object::new(ty.clone(), self.round(number, &moved));
        self.builtin("copysign", false, &[moved, b])
    }

    /// Gives a struct of a low and a high half.
    fn extended(&mut self, op: Op, ty: &Type, x: Words) -> Result<Parts> {
        let (number, a, b) = self.pair(Class::Integer, x)?;
        let low_op = match op {
            Op::IAddCarry => BinOp::Add,
            Op::ISubBorrow => BinOp::Sub,
            _ => BinOp::Mul,
        };
        let low = self.zip(&a, &b, |builder, a, b| builder.binary(low_op, a, b));
        let high = self.zip(if op == Op::IAddCarry { &low } else { &a }, &b, |builder, a, b| match op {
            Op::UMulExtended => builder.binary(BinOp::UMulHi, a, b),
            Op::SMulExtended => builder.binary(BinOp::SMulHi, a, b),
            _ => {
                let wrapped = builder.compare(Cond::ULt, a, b);
                builder.resize(wrapped, number.scalar(), false)
            }
        });
        let half = Type::Number(number, a.len() as u8);
        self.construct(ty, &[low, high].map(|parts| Object::new(half.clone(), parts)))
    }

    fn integer_dot(&mut self, op: Op, ty: &Type, x: Words) -> Result<Parts> {
        let ((number, mut a, mut b), to) = (self.pair(Class::Integer, x)?, Class::Integer.check(ty)?.0);
        if a.len() == 1 && number == Number::UInt {
            [a, b] = [a[0], b[0]].map(|packed| self.split(packed, Scalar::I8));
        }
        let (first_signed, second_signed) =
            (!matches!(op, Op::UDot | Op::UDotAccSat), matches!(op, Op::SDot | Op::SDotAccSat));
        let products = self.zip(&a, &b, |builder, a, b| {
            let (a, b) =
                (builder.resize(a, to.scalar(), first_signed), builder.resize(b, to.scalar(), second_signed));
            builder.binary(BinOp::Mul, a, b)
        });
        let sum = Object::scalar(to, self.combine(BinOp::Add, &products));
        if matches!(op, Op::SDot | Op::UDot | Op::SUDot) {
            return Ok(sum.parts);
        }
        let accumulator = self.object(x.at(2)?)?;
        self.builtin("add_sat", first_signed, &[sum, accumulator])
    }
}
