//! Folds address arithmetic into base, index, scale and displacement.

use super::super::isa::table;
use super::super::machine::Memory;
use super::Lowerer;
use gantry_ir::{BinOp, Op, Value};
use regalloc2::VReg;

/// Displacements stay below this, which leaves room for the offsets of parts.
const MAX_DISPLACEMENT: u64 = 1 << 30;
const MAX_DEPTH: usize = 6;

impl Lowerer<'_> {
    /// Whether it is computed as often as this block runs, so that folding it saves work and frees a register.
    pub(super) fn is_near(&self, value: Value) -> bool {
        let facts = self.usage.values[value];
        facts.nest == self.node.nest
            && (facts.uses == 1 || facts.node == self.order.positions[self.node.block])
    }

    /// Adds `value * scale` to a displacement, if it is a constant and the sum stays small.
    fn displace(&self, displacement: &mut i32, value: Value, scale: u8) -> bool {
        let Some(bits) = self.constant(value) else { return false };
        let sum = (bits as i64).wrapping_mul(scale.into()).wrapping_add((*displacement).into());
        if sum.unsigned_abs() < MAX_DISPLACEMENT {
            *displacement = sum as i32;
        }
        sum.unsigned_abs() < MAX_DISPLACEMENT
    }

    /// Splits off the part of an index that the hardware can scale or displace.
    pub(super) fn scaled(&self, mut index: Value, displacement: &mut i32) -> (Value, u8) {
        let mut scale = 1;
        for _ in 0..MAX_DEPTH {
            let Op::Binary(op, a, b) = *self.op(index) else { break };
            let factor = match (op, self.constant(b)) {
                (BinOp::Shl, Some(count @ 0..=3)) => 1 << count,
                (BinOp::Mul, Some(factor @ (1 | 2 | 4 | 8))) => factor as u8,
                (BinOp::Add, _)
                    if self.ty(index).scalar.bits() == 64 && self.displace(displacement, b, scale) =>
                {
                    1
                }
                _ => break,
            };
            if scale * factor > 8 {
                break;
            }
            (index, scale) = (a, scale * factor);
        }
        (index, scale)
    }

    pub(super) fn address(&mut self, address: Value) -> Memory {
        self.address_with(address, true)
    }

    pub(super) fn address_with(&mut self, mut base: Value, may_index: bool) -> Memory {
        let (mut displacement, mut index) = (0, None);
        for _ in 0..MAX_DEPTH {
            let Op::Binary(BinOp::PtrAdd, pointer, offset) = *self.op(base) else { break };
            if !self.displace(&mut displacement, offset, 1) {
                if index.is_some() || !may_index || !self.is_near(base) {
                    break;
                }
                index = Some(self.scaled(offset, &mut displacement));
            }
            base = pointer;
        }
        let mut memory = match *self.op(base) {
            Op::SlotAddress(slot) => Memory::frame(self.slots[slot]),
            _ => Memory::at(self.register(base, 0)),
        };
        memory.displacement += displacement;
        match index {
            Some((index, scale)) => memory.indexed(self.register(index, 0), scale),
            None => memory,
        }
    }

    pub(super) fn address_register(&mut self, address: Value) -> VReg {
        let memory = self.address(address);
        self.unary(table::LEA, 8, memory)
    }
}
