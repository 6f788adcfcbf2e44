//! Expands one call of a built-in: component by component, with halves widened to floats.

use crate::row::{Body, Row, library_name};
use gantry_clc::builtins::{Element, Imports, Number, ParamType, Signature};
use gantry_ir::{Access, BinOp, Builder, CastOp, Cond, Op, Scalar, Space, Type, Value};
use smallvec::SmallVec;
use std::ops::{Deref, DerefMut};

pub struct Emitter<'a> {
    pub builder: &'a mut Builder,
    pub imports: &'a mut dyn Imports,
    pub name: &'a str,
    /// Each pointer parameter has the space of its argument.
    pub signature: &'a Signature,
    /// What `T` stands for, or `Float` where halves are widened.
    pub element: Number,
    /// What `n` stands for.
    pub width: u8,
}

impl Deref for Emitter<'_> {
    type Target = Builder;

    fn deref(&self) -> &Builder {
        self.builder
    }
}

impl DerefMut for Emitter<'_> {
    fn deref_mut(&mut self) -> &mut Builder {
        self.builder
    }
}

/// The arithmetic type of a parameter or result, or of what it points to.
pub fn number_of(ty: ParamType) -> Number {
    match ty.element {
        Element::Number(number) | Element::Atomic(number) => number,
        Element::Sampler => Number::UInt,
        Element::Image(..) | Element::Event | Element::Void => Number::ULong,
    }
}

impl Emitter<'_> {
    pub fn call(&mut self, row: &Row, body: Body, mut flattened: &[Value]) -> Vec<Value> {
        let mut arguments = SmallVec::<[SmallVec<[Value; 4]>; 4]>::new();
        for &param in &self.signature.params {
            let own;
            (own, flattened) = flattened.split_at(param.value_count());
            let widen = param.pointer.is_none() && is_widened(row, param);
            let prepare =
                |&value| if widen { self.cast(CastOp::FromHalf, value, Scalar::F32) } else { value };
            arguments.push(own.iter().map(prepare).collect());
        }
        let arguments: SmallVec<[&[Value]; 4]> = arguments.iter().map(|values| &values[..]).collect();
        let results = self.expand(row, body, &arguments);
        results.into_iter().map(|value| self.narrow(row, self.signature.result, value)).collect()
    }

    fn expand(&mut self, row: &Row, body: Body, arguments: &[&[Value]]) -> Vec<Value> {
        let result = working_type(row, self.signature.result);
        match body {
            Body::Unary(op) => self.map(arguments, |e, x| e.unary(op, x[0])),
            Body::Binary(op) => self.map(arguments, |e, x| e.binary(op, x[0], x[1])),
            Body::Map(body) => self.map(arguments, body),
            Body::Emit(body) => body(self, arguments),
            Body::Each(template) => {
                let name = library_name(template, self.name, self.element, 1);
                let components = 0..usize::from(self.signature.result.width);
                components
                    .map(|component| self.call_for_component(row, &name, arguments, component))
                    .collect()
            }
            Body::Whole(template) => {
                let name = library_name(template, self.name, self.element, self.width);
                self.library(&name, &arguments.concat(), &vec![result; self.signature.result.value_count()])
            }
        }
    }

    /// Runs `body` for each component of the result.
    pub fn map(
        &mut self,
        arguments: &[&[Value]],
        mut body: impl FnMut(&mut Self, &[Value]) -> Value,
    ) -> Vec<Value> {
        let components = 0..usize::from(self.signature.result.width);
        components.map(|component| body(self, &component_of(arguments, component))).collect()
    }

    /// A pointer argument becomes a private temporary, so that one body serves every space.
    fn call_for_component(
        &mut self,
        row: &Row,
        name: &str,
        arguments: &[&[Value]],
        component: usize,
    ) -> Value {
        let mut operands = component_of(arguments, component);
        let result = [working_type(row, self.signature.result)];
        let Some(out) = self.signature.params.iter().position(|param| param.pointer.is_some()) else {
            return self.library(name, &operands, &result)[0];
        };
        let param = self.signature.params[out];
        let ty = working_type(row, param);
        operands[out] = self.slot(ty.bytes().into(), ty.bytes(), "");
        let first = self.library(name, &operands, &result)[0];
        let second = self.load(ty, operands[out], Access::plain(Space::Private, ty.bytes()));
        let second = self.narrow(row, param, second);

        let bytes = number_of(param).bytes();
        let offset = u64::from(bytes) * component as u64;
        let access = Access::plain(self.space(out), bytes * u32::from(param.width).next_power_of_two());
        let address = self.offset(arguments[out][0], offset as i64);
        self.store(address, second, access.at_offset(offset));
        first
    }

    fn narrow(&mut self, row: &Row, ty: ParamType, value: Value) -> Value {
        if is_widened(row, ty) { self.cast(CastOp::ToHalf, value, Scalar::I16) } else { value }
    }

    /// Calls a function of the library.
    pub fn library(&mut self, name: &str, arguments: &[Value], results: &[Type]) -> Vec<Value> {
        let params: SmallVec<[Type; 8]> = arguments.iter().map(|&value| self.ty(value)).collect();
        let callee = self.imports.function(name, &params, results);
        self.builder.call(callee, arguments, results)
    }

    /// The space that a pointer argument points into.
    pub fn space(&self, argument: usize) -> Space {
        self.signature.params[argument].pointer.map_or(Space::Generic, |pointer| pointer.space)
    }

    /// An integer constant of the type of `like`.
    pub fn int_like(&mut self, like: Value, number: i64) -> Value {
        let ty = self.ty(like);
        self.int(ty, number)
    }

    /// A float constant of the type of `like`.
    pub fn float_like(&mut self, like: Value, number: f64) -> Value {
        let ty = self.ty(like);
        self.float(ty, number)
    }

    /// A value as an integer of its size.
    pub fn bits(&mut self, value: Value) -> Value {
        let integer = Scalar::int_of_bytes(self.ty(value).bytes());
        self.cast(CastOp::Bitcast, value, integer)
    }

    pub fn mul_add(&mut self, a: Value, b: Value, c: Value) -> Value {
        let ty = self.ty(a);
        self.push(Op::MulAdd(a, b, c), ty)
    }

    pub fn fma(&mut self, a: Value, b: Value, c: Value) -> Value {
        let ty = self.ty(a);
        self.push(Op::Fma(a, b, c), ty)
    }

    /// Runs `body` where `condition` holds.
    pub fn when(&mut self, condition: Value, body: impl FnOnce(&mut Self)) {
        let (inside, after) = (self.add_block(), self.add_block());
        self.branch(condition, inside, after);
        self.block = inside;
        body(self);
        self.jump(after, &[]);
        self.block = after;
    }

    /// Runs `body` for the `I64` values 0, `step`, `2 * step` and so on below `end`.
    pub fn count_up(&mut self, end: Value, step: Value, body: impl FnOnce(&mut Self, Value)) {
        let (head, inside, after) = (self.add_block(), self.add_block(), self.add_block());
        let zero = self.int(Type::I64, 0);
        self.jump(head, &[zero]);
        self.block = head;
        let counter = self.function.add_param(head, Type::I64);
        let more = self.compare(Cond::ULt, counter, end);
        self.branch(more, inside, after);
        self.block = inside;
        body(self, counter);
        let next = self.binary(BinOp::Add, counter, step);
        self.jump(head, &[next]);
        self.block = after;
    }

    /// The address of element `index`, an `I64`, of an array whose elements have `bytes` bytes.
    pub fn element_address(&mut self, base: Value, index: Value, bytes: u32) -> Value {
        let offset = self.binary_imm(BinOp::Mul, index, bytes.into());
        self.binary(BinOp::PtrAdd, base, offset)
    }
}

fn is_widened(row: &Row, ty: ParamType) -> bool {
    !row.raw_half && ty.element == Element::Number(Number::Half)
}

fn working_type(row: &Row, ty: ParamType) -> Type {
    row.working_element(number_of(ty)).scalar().into()
}

/// One component of each argument. A scalar stands for all components.
fn component_of(arguments: &[&[Value]], component: usize) -> SmallVec<[Value; 4]> {
    arguments.iter().map(|values| *values.get(component).unwrap_or(&values[0])).collect()
}
