//! Float arithmetic, on vectors and scalars alike.

use super::super::isa::{Opcode, table};
use super::super::machine::Inst;
use super::Lowerer;
use super::compare::float_predicate;
use super::constant::{float_bits, sign_bit};
use super::integer::Logic;
use gantry_ir::{BinOp, Op, UnOp, Value};
use regalloc2::VReg;

/// In the immediate of a rounding: raises no exception for an inexact result.
const QUIETLY: u8 = 8;

impl Lowerer<'_> {
    pub(super) fn float_arithmetic(&mut self, value: Value, part: usize) -> VReg {
        let shape = self.shape_of(value);
        let sized = |opcode: Opcode| opcode.float(shape.element, shape.scalar);
        match *self.op(value) {
            Op::Unary(op @ (UnOp::FNeg | UnOp::FAbs), a) => {
                let sign = sign_bit(shape.element);
                let (logic, bits) =
                    if op == UnOp::FNeg { (Logic::Xor, sign) } else { (Logic::And, sign - 1) };
                let (first, bits) = (self.register(a, part), self.packed_constant(bits, shape));
                self.logic(logic, shape, [(first.into(), self.has_one_use(a)), (bits, false)])
            }
            Op::Unary(op, a) => {
                let inst = match op {
                    UnOp::Nearest => Inst::new(sized(table::VROUND), shape.size).byte(QUIETLY),
                    UnOp::Floor => Inst::new(sized(table::VROUND), shape.size).byte(QUIETLY | 1),
                    UnOp::Ceil => Inst::new(sized(table::VROUND), shape.size).byte(QUIETLY | 2),
                    UnOp::RoundToZero => Inst::new(sized(table::VROUND), shape.size).byte(QUIETLY | 3),
                    _ => Inst::new(sized(table::VSQRT), shape.size),
                };
                // A scalar form copies its upper lanes from `vvvv`: naming the operand adds no dependence.
                let inst = if shape.scalar {
                    let a = self.register(a, 0);
                    inst.vvvv(a).rm(a)
                } else {
                    inst.rm(self.source(a, part))
                };
                self.define(inst)
            }
            // Adders are quicker than multipliers, and less busy.
            Op::Binary(BinOp::FMul, a, b) if self.constant(b) == Some(float_bits(2.0, shape.element)) => {
                let a = self.register(a, part);
                self.binary(sized(table::VADD), shape.size, a, a)
            }
            Op::Binary(op, a, b) => {
                let opcode = match op {
                    BinOp::FAdd => table::VADD,
                    BinOp::FSub => table::VSUB,
                    BinOp::FMul => table::VMUL,
                    BinOp::FLesser => table::VMIN,
                    BinOp::FGreater => table::VMAX,
                    _ => table::VDIV,
                };
                self.lane_wise(sized(opcode), a, b, part)
            }
            Op::Fma(a, b, c) => {
                let [(a, minus_a), (b, minus_b), (c, minus_c)] =
                    [a, b, c].map(|operand| match *self.op(operand) {
                        Op::Unary(UnOp::FNeg, positive) if self.is_near(operand) => (positive, true),
                        _ => (operand, false),
                    });
                let (a, b) = if self.prefers_memory(a) { (b, a) } else { (a, b) };
                let (opcode, [tied, vvvv, rm]) = if self.prefers_memory(c) && !self.prefers_memory(b) {
                    (table::VFMADD213, [a, b, c])
                } else {
                    (table::VFMADD231, [c, a, b])
                };
                let inst = Inst::new(sized(opcode).negating(minus_a != minus_b, minus_c), shape.size);
                let inst = inst
                    .tied(self.register(tied, part))
                    .vvvv(self.register(vvvv, part))
                    .rm(self.source(rm, part));
                self.define(inst)
            }
            _ => self.unexpected(value),
        }
    }

    /// Chooses between scalar floats without a branch, by a mask in the lowest lane.
    pub(super) fn float_select(&mut self, condition: Value, a: Value, b: Value) -> VReg {
        let shape = self.shape_of(a);
        let mask = match *self.op(condition) {
            Op::Compare(cond, x, y) if self.ty(x) == self.ty(a) && self.is_near(condition) => {
                let (x, y) = (self.register(x, 0), self.source(y, 0));
                self.compare_float_lanes(float_predicate(cond, false), shape, x, y)
            }
            _ => {
                let ones = self.extend_scalar(condition, true, shape.element);
                if self.target.has_masks() {
                    self.unary(table::KMOV_IN, 16, ones)
                } else {
                    self.unary(table::VMOVD_IN, shape.element, ones)
                }
            }
        };
        let (a, b) = (self.register(a, 0), self.register(b, 0));
        self.blend(mask, shape, a.into(), b)
    }
}
