//! The scalar and vector forms of values, and pure operations on them.

use super::{Form, Widener};
use gantry_analysis::shape::Shape;
use gantry_ir::{BinOp, Op, Scalar, Type, UnOp, Value, Variable};

impl<'a> Widener<'a> {
    /// The form of a value here, after any loops that were left on the way from its definition.
    fn form(&mut self, value: Value) -> Form<Value> {
        let ty = self.source.ty(value);
        match *self.source.op(value) {
            Op::Const(bits) => return Form { scalar: Some(self.out.constant(ty, bits)), vector: None },
            Op::Undef => return Form { scalar: Some(self.out.function.undef(ty)), vector: None },
            _ if self.is_direct(value) => return self.forms[value],
            _ => {}
        }
        let escape = self.escapes[&value];
        if self.flow.left_divergently(value, self.at) {
            self.read(Form { scalar: None, vector: escape.by_lane })
        } else {
            self.read(escape.latest)
        }
    }

    pub(super) fn is_direct(&self, value: Value) -> bool {
        self.flow.schedule.loops_left(value, self.at).next().is_none()
    }

    /// The operation behind a value, if its operands still hold here what they held there.
    pub(super) fn definition(&self, value: Value) -> &'a Op {
        if self.is_direct(value) { self.source.op(value) } else { &Op::Param }
    }

    pub(super) fn read(&mut self, variables: Form<Variable>) -> Form<Value> {
        let scalar = variables.scalar.map(|variable| self.out.read(variable));
        Form { scalar, vector: variables.vector.map(|variable| self.out.read(variable)) }
    }

    pub(super) fn variables_for(&mut self, value: Value) -> Form<Variable> {
        let (shape, ty) = (self.flow.shape(value), self.source.ty(value));
        let scalar = shape.has_scalar().then(|| self.out.variable(ty));
        Form { scalar, vector: shape.has_vector().then(|| self.out.variable(ty.with_lanes(self.lanes))) }
    }

    /// Lane 0 of a value that is not varying.
    pub(super) fn scalar(&mut self, value: Value) -> Value {
        self.form(value).scalar.expect("a value that is not varying has a scalar form")
    }

    pub(super) fn vector(&mut self, value: Value) -> Value {
        match self.form(value) {
            Form { vector: Some(vector), .. } => vector,
            Form { scalar: Some(first), .. } => {
                self.strided(first, self.flow.shape(value).stride().unwrap_or(0))
            }
            _ => unreachable!("{value} is used before its definition"),
        }
    }

    pub(super) fn splat(&mut self, scalar: Value) -> Value {
        let ty = self.out.ty(scalar).with_lanes(self.lanes);
        match *self.out.function.op(scalar) {
            _ if self.lanes == 1 => scalar,
            Op::Const(bits) => self.out.constant(ty, bits),
            Op::Undef => self.out.function.undef(ty),
            _ => self.out.push(Op::Splat(scalar), ty),
        }
    }

    /// The `I32` vector of each lane's number times `stride`.
    pub(super) fn steps(&mut self, stride: i64) -> Value {
        let index = self.out.push(Op::LaneIndex, self.vector_type(Scalar::I32));
        self.times(index, stride)
    }

    pub(super) fn times(&mut self, value: Value, factor: i64) -> Value {
        match factor {
            1 => value,
            2.. if factor.count_ones() == 1 => self.out.binary_imm(BinOp::Shl, value, factor.ilog2().into()),
            _ => self.out.binary_imm(BinOp::Mul, value, factor),
        }
    }

    pub(super) fn strided(&mut self, first: Value, stride: i64) -> Value {
        let all = self.splat(first);
        if stride == 0 {
            return all;
        }
        let steps = self.steps(stride);
        let (op, steps) = match self.out.ty(first).scalar {
            Scalar::Ptr => (BinOp::PtrAdd, self.out.resize(steps, Scalar::I64, true)),
            scalar => (BinOp::Add, self.out.resize(steps, scalar, true)),
        };
        self.out.binary(op, all, steps)
    }

    pub(super) fn define(&mut self, value: Value, form: Form<Value>) {
        self.forms[value] = form;
        let Some(&escape) = self.escapes.get(&value) else { return };
        for (variable, part) in [(escape.latest.scalar, form.scalar), (escape.latest.vector, form.vector)] {
            if let Some((variable, part)) = variable.zip(part) {
                self.out.assign(variable, part);
            }
        }
        if let Some(variable) = escape.by_lane {
            let vector = self.vector(value);
            self.assign_active(variable, vector, self.mask);
        }
    }

    /// Defines a value that is either uniform or varying, as the type of `result` says.
    pub(super) fn define_as(&mut self, value: Value, result: Value) {
        let form = self.form_of(value, result);
        self.define(value, form);
    }

    pub(super) fn form_of(&mut self, value: Value, result: Value) -> Form<Value> {
        match self.flow.shape(value) {
            Shape::Varying if self.out.ty(result).is_vector() => Form { scalar: None, vector: Some(result) },
            Shape::Varying => Form { scalar: None, vector: Some(self.splat(result)) },
            _ => Form { scalar: Some(result), vector: None },
        }
    }

    pub(super) fn assign_active(&mut self, variable: Variable, vector: Value, mask: Option<Value>) {
        let old = self.out.read(variable);
        let blend = match mask {
            Some(mask) if *self.out.function.op(old) != Op::Undef => self.out.select(mask, vector, old),
            _ => vector,
        };
        self.out.assign(variable, blend);
    }

    pub(super) fn arithmetic(&mut self, inst: Value) {
        let (shape, ty) = (self.flow.shape(inst), self.source.ty(inst));
        let scalar = shape.has_scalar().then(|| self.rebuild(inst, ty, Self::scalar));
        let vector = shape.has_vector().then(|| match *self.source.op(inst) {
            Op::Select(condition, a, b) if self.shape(condition) == Shape::Uniform => {
                let (condition, a, b) = (self.scalar(condition), self.vector(a), self.vector(b));
                self.out.select(condition, a, b)
            }
            _ => self.rebuild(inst, ty.with_lanes(self.lanes), Self::vector),
        });
        let fixed = self.derive_fixed(inst);
        self.define_fixed(inst, Form { scalar, vector }, fixed);
    }

    /// Repeats an instruction on other operands.
    pub(super) fn rebuild(
        &mut self,
        inst: Value,
        ty: Type,
        mut operand: impl FnMut(&mut Self, Value) -> Value,
    ) -> Value {
        let mut op = self.source.op(inst).clone();
        op.map_operands(|value| operand(self, value));
        self.out.push(op, ty)
    }

    /// The lanes of `mask` in which `condition` holds.
    pub(super) fn and_mask(&mut self, mask: Option<Value>, condition: Value) -> Value {
        mask.map_or(condition, |mask| self.out.binary(BinOp::And, mask, condition))
    }

    pub(super) fn not(&mut self, condition: Value) -> Value {
        self.out.unary(UnOp::Not, condition)
    }

    pub(super) fn mask_value(&mut self, mask: Option<Value>) -> Value {
        mask.unwrap_or_else(|| self.out.constant(Type::new(Scalar::Bool, self.lanes), 1))
    }

    /// An `I64` with a bit for each active lane.
    pub(super) fn active_bits(&mut self) -> Value {
        match self.mask {
            Some(mask) => self.out.push(Op::MaskBits(mask), Type::I64),
            None => self.out.constant(Type::I64, u64::MAX >> (64 - self.lanes)),
        }
    }
}
