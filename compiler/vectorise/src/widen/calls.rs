//! Calls of functions that were not inlined, and of the driver.
//!
//! Nothing is recursive, so each function has one mailbox in the arena for its mask, arguments and results.

use super::lanes::{Spilled, stored_as};
use super::{Form, Widener};
use crate::arena::reserve;
use crate::inputs::Input;
use crate::instances::{Instance, callee_lanes, is_same_pattern};
use crate::notes::Finding;
use gantry_analysis::shape::Shape;
use gantry_ir::{EntityRef, FuncId, LaunchHeader, Module, Op, Scalar, Service, Type, Value};
use std::mem::offset_of;

/// The parameters of every function but the entry.
pub(super) const INPUTS: [Input; 3] = [Input::Launch, Input::Arena, Input::Frame];

/// Offsets in the arena.
pub(super) struct Mailbox {
    mask: u64,
    arguments: Vec<Form<u64>>,
    /// Each with its type, which is a scalar if the result is uniform.
    results: Vec<(u64, Type)>,
}

impl Mailbox {
    pub fn new(module: &Module, callee: &Instance, arena_end: &mut u64) -> Self {
        let function = &module.functions[callee.function];
        let mut place = |ty: Type, lanes: u8| {
            let size = u64::from(stored_as(ty.scalar).bytes()) * u64::from(lanes);
            reserve(arena_end, size, size.min(64))
        };
        let argument = |(&param, shape): (&Value, &Shape)| Form {
            scalar: shape.has_scalar().then(|| place(function.ty(param), 1)),
            vector: shape.has_vector().then(|| place(function.ty(param), callee.lanes)),
        };
        let arguments = function.params().iter().zip(&callee.params).map(argument).collect();
        let results = function.results.iter().zip(callee.uniform_results(module)).map(|(&ty, is_uniform)| {
            let lanes = if is_uniform { 1 } else { callee.lanes };
            (place(ty, lanes), ty.with_lanes(lanes))
        });
        Self { arguments, results: results.collect(), mask: place(Type::I64, 1) }
    }
}

impl<'a> Widener<'a> {
    /// The number, shapes and mailbox of the instance that a call from here reaches.
    fn target(&self, callee: FuncId, shapes: &[Shape]) -> (FuncId, &'a Instance, &'a Mailbox) {
        let (function, instances) = (&self.shared.module.functions[callee], self.shared.instances);
        let lanes = callee_lanes(function, self.lanes);
        let is_copy = |instance: &Instance| instance.function == callee && instance.lanes == lanes;
        let first = instances.iter().position(is_copy).expect("every callee was analysed");
        // Either each pattern has its copy, or one copy serves them all.
        let mut copies = instances[first..].iter().take_while(|instance| is_copy(instance));
        let index =
            first + copies.position(|copy| is_same_pattern(function, &copy.params, shapes)).unwrap_or(0);
        (FuncId::new(index), &self.shared.instances[index], &self.shared.mailboxes[index - 1])
    }

    fn post(&mut self, offset: u64, value: Value) {
        let address = self.in_arena(offset);
        self.put(address, value);
    }

    fn collect(&mut self, offset: u64, ty: Type) -> Value {
        let address = self.in_arena(offset);
        self.take(address, ty)
    }

    pub(super) fn call(&mut self, inst: Value, callee: FuncId, arguments: &[Value]) {
        let shapes: Vec<Shape> = arguments.iter().map(|&argument| self.shape(argument)).collect();
        let (id, instance, mailbox) = self.target(callee, &shapes);
        let inputs = INPUTS.map(|input| self.input(input));
        let is_alike = shapes.iter().all(|&shape| shape == Shape::Uniform);
        if instance.lanes == self.lanes || instance.is_pure && is_alike {
            let bits = self.active_bits();
            self.post(mailbox.mask, bits);
            for (&argument, offsets) in arguments.iter().zip(&mailbox.arguments) {
                if let Some(offset) = offsets.scalar {
                    let scalar = self.scalar(argument);
                    self.post(offset, scalar);
                }
                if let Some(offset) = offsets.vector {
                    let vector = self.vector(argument);
                    self.post(offset, vector);
                }
            }
            self.out.call(id, &inputs, &[]);
            // All results are read at once, since whatever comes next may use the same memory.
            let results = mailbox.results.iter().map(|&(offset, ty)| self.collect(offset, ty)).collect();
            self.results.insert(inst, results);
            return;
        }
        self.note(Finding::LaneByLane);
        let results: Vec<Value> = (0..mailbox.results.len()).map(|number| self.cell(number)).collect();
        let arguments: Vec<Spilled> =
            arguments.iter().zip(results.len()..).map(|(&value, cell)| self.spill(value, cell)).collect();
        self.for_each_lane(|this, lane| {
            for (&argument, offsets) in arguments.iter().zip(&mailbox.arguments) {
                let value = this.lane_of(argument, lane);
                this.post(offsets.scalar.expect("scalar code takes scalars"), value);
            }
            this.out.call(id, &inputs, &[]);
            for (&cell, &(offset, ty)) in results.iter().zip(&mailbox.results) {
                let value = this.collect(offset, ty);
                this.set_lane(cell, lane, value);
            }
        });
        let results = results.iter().zip(&mailbox.results);
        let results = results.map(|(&cell, (_, ty))| self.take(cell, self.vector_type(ty.scalar))).collect();
        self.results.insert(inst, results);
    }

    pub(super) fn call_result(&mut self, inst: Value, call: Value, index: u32) {
        let mut result = self.results[&call][index as usize];
        // A copy that also serves other calls returns a vector, in which the active lanes are equal.
        if self.flow.shape(inst) == Shape::Uniform && self.out.ty(result).is_vector() {
            result = self.first_active_lane(result);
        }
        self.define_as(inst, result);
    }

    pub(super) fn enter_callee(&mut self, mailbox: &Mailbox) {
        if self.shared.plan.keeps_variables {
            let inputs = INPUTS.map(|input| self.input(input));
            crate::debug::set_anchor(&mut self.out, inputs);
        }
        if self.lanes > 1 {
            let bits = self.collect(mailbox.mask, Type::I64);
            self.mask = Some(self.out.push(Op::MaskFromBits(bits), self.vector_type(Scalar::Bool)));
        }
        for (&param, offsets) in self.source.params().iter().zip(&mailbox.arguments) {
            let ty = self.source.ty(param);
            self.forms[param] = Form {
                scalar: offsets.scalar.map(|offset| self.collect(offset, ty)),
                vector: offsets.vector.map(|offset| self.collect(offset, ty.with_lanes(self.lanes))),
            };
        }
    }

    pub(super) fn leave_callee(&mut self, results: &[Value], mailbox: &Mailbox) {
        for (&result, &(offset, ty)) in results.iter().zip(&mailbox.results) {
            let value = if ty.is_vector() { self.vector(result) } else { self.scalar(result) };
            self.post(offset, value);
        }
    }

    pub(super) fn host_call(&mut self, inst: Value, service: Service, words: [Value; 3]) {
        let function = self.header(offset_of!(LaunchHeader, host_function), Type::PTR);
        let context = self.header(offset_of!(LaunchHeader, host_context), Type::PTR);
        let service = self.out.constant(Type::I64, service as u64);
        let results = self.cell(3);
        let words = [0, 1, 2].map(|index| self.spill(words[index], index));
        self.for_each_lane(|this, lane| {
            let [a, b, c] = words.map(|word| this.lane_of(word, lane));
            let result =
                this.out.push(Op::CallNative(function, [context, service, a, b, c].into()), Type::I64);
            this.set_lane(results, lane, result);
        });
        let result = self.take(results, self.vector_type(Scalar::I64));
        self.define_as(inst, result);
    }
}
