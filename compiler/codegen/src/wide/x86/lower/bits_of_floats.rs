//! Integer arithmetic on the bits of a scalar float. It stays in vector registers, as a move each way takes three cycles.

use super::super::isa::table;
use super::super::machine::Inst;
use super::Lowerer;
use super::integer::Logic;
use super::scalar::operand_size;
use gantry_ir::{BinOp, CastOp, Op, Value};
use regalloc2::VReg;

const MAX_DEPTH: u32 = 5;

impl Lowerer<'_> {
    /// Gives a vector register with an integer's bits in its lowest lane.
    pub(super) fn bits_as_float(&mut self, bits: Value) -> VReg {
        if self.comes_from_floats(bits, MAX_DEPTH) {
            return self.recompute_in_vector(bits);
        }
        let source = self.source(bits, 0);
        self.unary(table::VMOVD_IN, operand_size(self.ty(bits)), source)
    }

    fn comes_from_floats(&self, bits: Value, depth: u32) -> bool {
        use BinOp::*;
        let from = |operand| depth > 0 && self.comes_from_floats(operand, depth - 1);
        match *self.op(bits) {
            Op::Const(_) => true,
            _ if self.usage.values[bits].nest != self.node.nest => false,
            Op::Cast(CastOp::Bitcast, a) => self.ty(a).scalar.is_float(),
            Op::Binary(Add | Sub | And | Or | Xor, a, b) => from(a) && from(b),
            Op::Binary(Shl | LShr, a, count) => self.constant(count).is_some() && from(a),
            _ => false,
        }
    }

    fn recompute_in_vector(&mut self, bits: Value) -> VReg {
        let shape = self.shape_of(bits);
        let (op, a, b) = match *self.op(bits) {
            Op::Binary(op, a, b) => (op, self.recompute_in_vector(a), b),
            Op::Cast(_, float) => return self.register(float, 0),
            _ => return self.constant_register(self.constant(bits).unwrap_or(0), shape),
        };
        let (opcodes, b) = match (op, self.constant(b)) {
            (BinOp::Shl | BinOp::LShr, Some(count)) => {
                let opcodes = if op == BinOp::Shl { table::VPSLL } else { table::VPSRL };
                let shift = Inst::new(opcodes.of(shape.element), 16).rm(a);
                return self.define_shared(shift.byte(count as u8 % (8 * shape.element)));
            }
            (BinOp::Add, _) => (table::VPADD, b),
            (BinOp::Sub, _) => (table::VPSUB, b),
            _ => (Logic::of(op).opcodes(), b),
        };
        let b = match self.constant(b) {
            Some(constant) => self.packed_constant(constant, shape),
            None => self.recompute_in_vector(b).into(),
        };
        self.define_shared(Inst::new(opcodes.of(shape.element), 16).vvvv(a).rm(b))
    }
}
