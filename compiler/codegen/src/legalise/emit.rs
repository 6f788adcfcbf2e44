//! The vocabulary of expansions. What it emits is legal, and what is uniform stays evidently so.

use super::{Legaliser, uniform_operand};
use gantry_ir::{BinOp, CastOp, Cond, Op, Scalar, Type, UnOp, Value, eval};

impl Legaliser<'_> {
    pub(super) fn ty(&self, value: Value) -> Type {
        self.b.ty(value)
    }

    pub(super) fn has(&self, op: &Op, ty: Type) -> bool {
        (self.supported)(&self.b.function, op, ty)
    }

    pub(super) fn has_binary(&self, op: BinOp, a: Value, b: Value) -> bool {
        self.has(&Op::Binary(op, a, b), self.ty(a))
    }

    /// Emits an operation as it is, or else its expansion.
    pub(super) fn emit(&mut self, op: Op, ty: Type) -> Value {
        if self.has(&op, ty) { self.b.push(op, ty) } else { self.expand(op, ty) }
    }

    fn simplify(&mut self, op: Op, ty: Type) -> Value {
        self.lift(&op, ty).unwrap_or_else(|| self.emit(op, ty))
    }

    /// Folds an operation on constants, and computes one on uniform vectors once.
    pub(super) fn lift(&mut self, op: &Op, ty: Type) -> Option<Value> {
        if let Some(bits) = self.fold(op, ty) {
            return Some(self.b.constant(ty, bits));
        }
        let mut uniform = ty.is_vector() && ty.scalar.bits() >= 32 && op.is_lane_wise();
        op.for_each_operand(|operand| uniform &= uniform_operand(&self.b.function, operand));
        if !uniform {
            return None;
        }
        let mut scalar_op = op.clone();
        scalar_op.map_operands(|operand| self.uniform_scalar(operand).unwrap_or(operand));
        let scalar = self.emit(scalar_op, ty.with_lanes(1));
        Some(self.emit(Op::Splat(scalar), ty))
    }

    fn fold(&self, op: &Op, ty: Type) -> Option<u64> {
        let bits = |value| self.b.function.as_const(value);
        Some(match *op {
            Op::Unary(op, a) => eval::unary(op, ty.scalar, bits(a)?),
            Op::Binary(op, a, b) => eval::binary(op, ty.scalar, bits(a)?, bits(b)?),
            Op::Compare(cond, a, b) => eval::compare(cond, self.ty(a).scalar, bits(a)?, bits(b)?).into(),
            Op::Cast(op, a) => eval::cast(op, self.ty(a).scalar, ty.scalar, bits(a)?),
            Op::Splat(a) => bits(a)?,
            _ => return None,
        })
    }

    /// The scalar in every lane of a value, if that is evident.
    pub(super) fn uniform_scalar(&mut self, value: Value) -> Option<Value> {
        let ty = self.ty(value);
        match *self.b.function.op(value) {
            _ if !ty.is_vector() => Some(value),
            Op::Const(bits) => Some(self.b.constant(ty.with_lanes(1), bits)),
            Op::Undef => Some(self.b.constant(ty.with_lanes(1), 0)),
            Op::Splat(scalar) => Some(scalar),
            _ => None,
        }
    }

    /// An integer constant of the type of `like`.
    pub(super) fn int(&mut self, like: Value, number: i64) -> Value {
        self.b.int(self.ty(like), number)
    }

    pub(super) fn float(&mut self, like: Value, number: f64) -> Value {
        self.b.float(self.ty(like), number)
    }

    pub(super) fn unary(&mut self, op: UnOp, a: Value) -> Value {
        self.simplify(Op::Unary(op, a), self.ty(a))
    }

    pub(super) fn binary(&mut self, op: BinOp, a: Value, b: Value) -> Value {
        self.simplify(Op::Binary(op, a, b), self.ty(a))
    }

    /// As `binary`, unless an earlier expansion in this block has the result.
    pub(super) fn shared_binary(&mut self, op: BinOp, a: Value, b: Value) -> Value {
        let operands = if op.is_commutative() { [a.min(b), a.max(b)] } else { [a, b] };
        if let Some(&known) = self.emitted.get(&(self.b.block, op, operands)) {
            return known;
        }
        let result = self.binary(op, a, b);
        self.emitted.insert((self.b.block, op, operands), result);
        result
    }

    pub(super) fn binary_imm(&mut self, op: BinOp, a: Value, number: i64) -> Value {
        let b = self.int(a, number);
        self.binary(op, a, b)
    }

    pub(super) fn binary_float(&mut self, op: BinOp, a: Value, number: f64) -> Value {
        let b = self.float(a, number);
        self.binary(op, a, b)
    }

    pub(super) fn compare(&mut self, cond: Cond, a: Value, b: Value) -> Value {
        self.simplify(Op::Compare(cond, a, b), self.ty(a).with_scalar(Scalar::Bool))
    }

    pub(super) fn compare_imm(&mut self, cond: Cond, a: Value, number: i64) -> Value {
        let b = self.int(a, number);
        self.compare(cond, a, b)
    }

    pub(super) fn select(&mut self, condition: Value, if_true: Value, if_false: Value) -> Value {
        match self.b.function.as_const(condition) {
            Some(0) => if_false,
            Some(_) => if_true,
            None => self.emit(Op::Select(condition, if_true, if_false), self.ty(if_true)),
        }
    }

    pub(super) fn select_imm(&mut self, condition: Value, if_true: i64, if_false: Value) -> Value {
        let if_true = self.int(if_false, if_true);
        self.select(condition, if_true, if_false)
    }

    pub(super) fn cast(&mut self, op: CastOp, a: Value, to: Scalar) -> Value {
        let from = self.ty(a);
        if from.scalar == to { a } else { self.simplify(Op::Cast(op, a), from.with_scalar(to)) }
    }

    /// The bits of a value, as an integer.
    pub(super) fn bits_of(&mut self, a: Value) -> Value {
        self.cast(CastOp::Bitcast, a, Scalar::int_of_bytes(self.ty(a).scalar.bytes()))
    }

    /// The low and high `I32` of an `I64`.
    pub(super) fn halves(&mut self, a: Value) -> [Value; 2] {
        [a, self.binary_imm(BinOp::LShr, a, 32)].map(|half| self.cast(CastOp::Trunc, half, Scalar::I32))
    }

    pub(super) fn join_halves(&mut self, low: Value, high: Value) -> Value {
        let [low, high] = [low, high].map(|half| self.cast(CastOp::ZExt, half, Scalar::I64));
        let high = self.binary_imm(BinOp::Shl, high, 32);
        self.binary(BinOp::Or, high, low)
    }
}
