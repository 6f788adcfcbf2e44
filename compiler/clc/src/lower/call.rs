//! Calls of functions, of built-ins and of the host.

use super::function::{Emitter, Values};
use super::place::Memory;
use crate::arithmetic::Machine;
use crate::builtins::{Call, Number};
use crate::source::Pos;
use crate::typed::{BuiltinId, ExprId, FunctionId, List};
use crate::types::Kind;
use gantry_ir::{Access, CastOp, Op, Scalar, Service, Space, Type, Value};

impl Emitter<'_, '_> {
    fn arguments(&mut self, arguments: List) -> Vec<Value> {
        let mut values = Vec::new();
        for &argument in self.unit.list(arguments) {
            match self.unit.kind(argument).is_aggregate() {
                true => values.push(self.deeper(|this| this.private_copy(argument)).address),
                false => values.extend(self.values(argument)),
            }
        }
        values
    }

    /// An aggregate result goes to `result`.
    pub fn call(&mut self, id: FunctionId, arguments: List, result: Option<Memory>, pos: Pos) -> Values {
        let is_defined = |id: &FunctionId| self.unit.functions[*id].body.is_some();
        let id = [id].into_iter().chain(self.unit.twins(id)).find(is_defined).unwrap_or(id);
        let function = &self.unit.functions[id];
        if let Some(builtin) = function.builtin.filter(|_| function.body.is_none()) {
            return self.call_builtin(builtin, arguments, pos);
        }
        let mut values = self.arguments(arguments);
        values.splice(..0, result.map(|memory| memory.address));
        let callee = self.outer.function(id, pos);
        self.outer.calls[self.function].push((id, pos));
        let results: Vec<_> = super::carriers(function.result).filter(|_| result.is_none()).collect();
        self.at(pos);
        self.builder.call(callee, &values, &results).into()
    }

    pub fn call_builtin(&mut self, id: BuiltinId, arguments: List, pos: Pos) -> Values {
        let (name, signature) = &self.unit.builtins[id];
        let arguments = &self.arguments(arguments);
        self.at(pos);
        let call = Call {
            name: self.outer.symbols.text(*name),
            signature,
            arguments,
            language: self.outer.language,
        };
        self.outer.builtins.emit(&call, &mut self.builder, &mut self.outer.output).into()
    }

    /// Lays the arguments out as [`Service::Printf`] wants them.
    pub fn printf(&mut self, arguments: List, pos: Pos) -> Value {
        let arguments = self.unit.list(arguments);
        let format = self.scalar(arguments[0]);
        let mut words = Vec::new();
        for &argument in &arguments[1..] {
            let kind = self.unit.kind(argument);
            let number = kind.element();
            let header =
                u64::from(number.bytes()) | (kind.width() as u64) << 8 | u64::from(number.is_float()) << 16;
            words.push(self.builder.constant(Type::I64, header));
            for value in self.values(argument) {
                let wide = match kind {
                    Kind::Pointer(_) => value,
                    _ if number.is_float() => self.builder.convert(value, number, Number::Double),
                    _ => self.builder.resize(value, Scalar::I64, false),
                };
                words.push(self.builder.cast(CastOp::Bitcast, wide, Scalar::I64));
            }
        }
        self.at(pos);
        let buffer = self.builder.slot(8 * words.len().max(1) as u64, 8, "");
        for (&word, index) in words.iter().zip(0..) {
            let address = self.builder.offset(buffer, 8 * index);
            self.builder.store(address, word, Access::plain(Space::Private, 8));
        }
        let [format, buffer] =
            [format, buffer].map(|address| self.builder.cast(CastOp::Bitcast, address, Scalar::I64));
        let count = self.builder.constant(Type::I64, words.len() as u64);
        let status = self.builder.push(Op::Host(Service::Printf, [format, buffer, count]), Type::I64);
        self.builder.resize(status, Scalar::I32, false)
    }

    /// The bytes that a pointer points to, if it is one.
    fn bytes_at(&mut self, pointer: ExprId, address: Value) -> Option<Memory> {
        let pointee = self.unit.types.pointee(self.unit.kind(pointer))?;
        Some(Memory { address, access: Access::plain(pointee.space(), 1) })
    }

    /// `memcpy` or `memset`.
    pub fn copy_bytes(&mut self, operands: List, pos: Pos) -> Value {
        let (ids, values) = (self.unit.list(operands), self.arguments(operands));
        self.at(pos);
        if let (Some(to), from) = (self.bytes_at(ids[0], values[0]), self.bytes_at(ids[1], values[1])) {
            self.count_up(values[2], |this, index| {
                let to = this.indexed(to, index, 1);
                match from.map(|from| this.indexed(from, index, 1)) {
                    Some(from) => this.transfer_leaves(to, Some(from), &[(0, Scalar::I8)]),
                    None => this.builder.store(to.address, values[1], to.access),
                }
            });
        }
        values[0]
    }
}
