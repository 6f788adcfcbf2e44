//! Calls of functions that were not inlined, and of the driver.
//!
//! Nothing is recursive, so each function has one mailbox in the arena for its mask, arguments and results.

use super::lanes::{Spilled, stored_as};
use super::{Form, Widener};
use crate::arena::reserve;
use crate::inputs::Input;
use crate::instances::{Instance, callee_lanes};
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
    results: Vec<u64>,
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
        Self {
            arguments: function.params().iter().zip(&callee.params).map(argument).collect(),
            mask: place(Type::I64, 1),
            results: function.results.iter().map(|&ty| place(ty, callee.lanes)).collect(),
        }
    }
}

impl<'a> Widener<'a> {
    /// The number, shapes and mailbox of the instance that a call from here reaches.
    fn target(&self, callee: FuncId) -> (FuncId, &'a Instance, &'a Mailbox) {
        let lanes = callee_lanes(&self.shared.module.functions[callee], self.lanes);
        let is_target = |instance: &Instance| instance.function == callee && instance.lanes == lanes;
        let index = self.shared.instances.iter().position(is_target).expect("every callee was analysed");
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
        let (id, instance, mailbox) = self.target(callee);
        let types = &self.shared.module.functions[callee].results;
        let inputs = INPUTS.map(|input| self.input(input));
        if instance.lanes == self.lanes {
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
            let results: Vec<Value> = mailbox.results.iter().map(|&offset| self.in_arena(offset)).collect();
            return self.collect_results(inst, &results, types);
        }
        self.note(Finding::LaneByLane);
        let results: Vec<Value> = (0..types.len()).map(|number| self.cell(number)).collect();
        let arguments: Vec<Spilled> =
            arguments.iter().zip(types.len()..).map(|(&value, cell)| self.spill(value, cell)).collect();
        self.for_each_lane(|this, lane| {
            for (&argument, offsets) in arguments.iter().zip(&mailbox.arguments) {
                let value = this.lane_of(argument, lane);
                this.post(offsets.scalar.expect("scalar code takes scalars"), value);
            }
            this.out.call(id, &inputs, &[]);
            for ((&cell, &offset), &ty) in results.iter().zip(&mailbox.results).zip(types) {
                let value = this.collect(offset, ty);
                this.set_lane(cell, lane, value);
            }
        });
        self.collect_results(inst, &results, types);
    }

    /// Reads all results at once, since whatever comes next may use the same memory.
    fn collect_results(&mut self, call: Value, addresses: &[Value], types: &[Type]) {
        let results =
            addresses.iter().zip(types).map(|(&address, ty)| self.take(address, self.vector_type(ty.scalar)));
        let results = results.collect();
        self.results.insert(call, results);
    }

    pub(super) fn enter_callee(&mut self, mailbox: &Mailbox) {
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
        for (&result, &offset) in results.iter().zip(&mailbox.results) {
            let value = self.vector(result);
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
