//! Gives the values of the IR as operands: registers, or memory where a load or constant can be folded in.

use super::super::isa::{Class, Opcode, Symmetry, table};
use super::super::machine::{Inst, Memory, Rm};
use super::Lowerer;
use crate::wide::target::Shape;
use gantry_ir::{AccessKind, CastOp, Op, Scalar, Space, Value};
use regalloc2::VReg;

impl Lowerer<'_> {
    /// The bits of a constant. An undefined value counts as zero.
    pub(super) fn constant(&self, value: Value) -> Option<u64> {
        match *self.op(value) {
            Op::Const(bits) => Some(bits),
            Op::Undef => Some(0),
            _ => None,
        }
    }

    pub(super) fn has_one_use(&self, value: Value) -> bool {
        let is_alone = self.usage.values[value].uses == 1;
        match *self.op(value) {
            Op::Cast(CastOp::Bitcast, a) => is_alone && self.usage.values[a].uses == 1,
            _ => is_alone,
        }
    }

    /// The address of a load whose one user may do it here instead.
    pub(super) fn foldable_load(&self, value: Value) -> Option<Value> {
        let is_current = self.load_epochs[value] == self.epoch && self.usage.values[value].uses == 1;
        match *self.op(value) {
            Op::Load { address, mask: None, access } if is_current && access.kind == AccessKind::Plain => {
                Some(address)
            }
            _ => None,
        }
    }

    /// Like `foldable_load`, for elements that fill their lanes.
    fn whole_load(&self, value: Value) -> Option<Value> {
        self.foldable_load(value).filter(|_| self.ty(value).scalar.bits() >= 32)
    }

    /// The address from which a `Splat` in this block can read its scalar. Constant memory may be read again at any
    /// time, which is cheaper than a broadcast from a register that has probably been spilled.
    pub(super) fn splatted_load(&self, splat: Value, scalar: Value) -> Option<Value> {
        let is_here = self.usage.values[splat].node == self.order.positions[self.node.block];
        match *self.op(scalar) {
            Op::Load { address, access, .. }
                if is_here && (access.space, access.kind) == (Space::Constant, AccessKind::Plain) =>
            {
                let is_indexed =
                    matches!(*self.op(address), Op::Binary(_, _, offset) if self.constant(offset).is_none());
                let is_cheap = !is_indexed || self.usage.values[scalar].node == self.usage.values[splat].node;
                (is_cheap && self.ty(scalar).scalar.bits() >= 32).then_some(address)
            }
            _ => self.whole_load(scalar),
        }
    }

    /// The address of a scalar load that is only broadcast, for one user.
    fn broadcast_load(&self, value: Value) -> Option<Value> {
        match *self.op(value) {
            Op::Splat(scalar) if self.usage.values[value].uses == 1 => self.splatted_load(value, scalar),
            _ => None,
        }
    }

    /// Whether `source` may give memory for it.
    pub(super) fn prefers_memory(&self, value: Value) -> bool {
        self.constant(value).is_some()
            || self.whole_load(value).is_some()
            || self.broadcast_load(value).is_some()
    }

    /// Whether one load into a register would serve several parts.
    pub(super) fn has_siblings(&self, shape: Shape) -> bool {
        shape.parts > self.passes
    }

    pub(super) fn register(&mut self, value: Value, part: usize) -> VReg {
        let (ty, shape) = (self.ty(value), self.shape_of(value));
        match (self.constant(value), self.class(ty)) {
            (Some(bits), _) if ty.is_vector() && ty.scalar == Scalar::Bool => {
                self.constant_mask(bits != 0, shape)
            }
            (Some(bits), Class::General) => self.integer_constant(bits, ty.scalar),
            (Some(bits), _) => self.constant_register(bits, shape),
            (None, _) if self.packing.is_packed(value) => self.unpacked(value, part),
            (None, _) => match self.broadcast_load(value) {
                Some(address) => {
                    let memory = self.address(address);
                    self.define_transient(
                        Inst::new(table::VBROADCAST.of(shape.element), shape.size).rm(memory),
                    )
                }
                None => self.registers[self.first_parts[value] as usize + part],
            },
        }
    }

    /// For an instruction with the value's own shape. Of a scalar, it may read no more than the scalar.
    pub(super) fn source(&mut self, value: Value, part: usize) -> Rm {
        let shape = self.shape_of(value);
        if let Some(bits) = self.constant(value) {
            return match self.class(self.ty(value)) {
                Class::General if self.ty(value).scalar.bits() == 64 => {
                    self.pool.add(&bits.to_le_bytes()).into()
                }
                Class::General => self.register(value, 0).into(),
                _ => self.constant_source(bits, shape),
            };
        }
        if let Some(address) = self.whole_load(value) {
            return self.address(address).offset(part * usize::from(shape.size)).into();
        }
        match self.broadcast_load(value) {
            Some(address) if self.target.has_masks() && !self.has_siblings(shape) => {
                self.address(address).broadcast().into()
            }
            _ => self.register(value, part).into(),
        }
    }

    /// The operands of a two-source instruction, with the one that can be in memory last if they commute.
    pub(super) fn pair(&mut self, opcode: Opcode, a: Value, b: Value, part: usize) -> (VReg, Rm) {
        let swap =
            opcode.symmetry == Symmetry::Commutative && self.prefers_memory(a) && !self.prefers_memory(b);
        let (a, b) = if swap { (b, a) } else { (a, b) };
        (self.register(a, part), self.source(b, part))
    }

    pub(super) fn lane_wise(&mut self, opcode: Opcode, a: Value, b: Value, part: usize) -> VReg {
        let (first, second) = self.pair(opcode, a, b, part);
        self.binary(opcode, self.shape_of(a).size, first, second)
    }

    /// Loads an operand of vector size, if it is in memory.
    pub(super) fn loaded(&mut self, source: Rm, shape: Shape) -> VReg {
        match source {
            Rm::Register(register) => register,
            Rm::Memory(memory) if memory.broadcast => self.unary(
                table::VBROADCAST.of(shape.element),
                shape.size,
                Memory { broadcast: false, ..memory },
            ),
            _ => self.unary(table::VMOVU.of(shape.element), shape.size, source),
        }
    }
}
