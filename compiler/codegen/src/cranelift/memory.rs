//! Loads, stores and atomics. Streaming stores are plain ones here.

use super::lower::{Lowering, Parts, Register, part_count, part_type};
use cranelift_codegen::ir::{
    self as clif, AtomicRmwOp, InstBuilder, MemFlagsData, StackSlotData, StackSlotKind, types,
};
use gantry_ir::{Access, AccessKind, AtomicOp, Scalar, Slot, Type, Value};
use smallvec::smallvec;

const PLAIN: MemFlagsData = MemFlagsData::new().with_notrap();

/// Cranelift keeps an unused load only if it may trap.
fn load_flags(access: Access) -> MemFlagsData {
    if access.kind == AccessKind::Plain { PLAIN } else { MemFlagsData::new() }
}

impl Lowering<'_> {
    pub fn slot_address(&mut self, slot: Slot) -> Register {
        let data = StackSlotData::new(StackSlotKind::ExplicitSlot, self.source.slots[slot].size as u32, 4);
        let slot = *self.slots[slot].get_or_insert_with(|| self.out.func.create_sized_stack_slot(data));
        self.out.ins().stack_addr(types::I64, slot, 0)
    }

    fn load_register(
        &mut self,
        ty: clif::Type,
        flags: MemFlagsData,
        address: Register,
        offset: i32,
    ) -> Register {
        // Cranelift folds unaligned loads into some instructions that need alignment, but never through a cast.
        let loaded = if ty.is_vector() && self.aligns_operands { types::I8X16 } else { ty };
        let register = self.out.ins().load(loaded, flags, address, offset);
        self.bitcast(register, ty)
    }

    pub fn load(&mut self, address: Value, ty: Type, access: Access) -> Parts {
        let (address, flags, part) = (self.scalar(address), load_flags(access), part_type(ty));
        if access.kind == AccessKind::Atomic && !ty.is_vector() {
            let bits = self.out.ins().atomic_load(part.as_int(), flags, address);
            return smallvec![self.bitcast(bits, part)];
        }
        let step = ty.bytes() as usize / part_count(ty);
        let offsets = (0..ty.bytes() as i32).step_by(step);
        let load = |offset| match ty.scalar {
            Scalar::I8 if ty.is_vector() => {
                let word = self.out.ins().load(types::I32, flags, address, offset);
                let word = self.out.ins().scalar_to_vector(types::I32X4, word);
                let bytes = self.bitcast(word, types::I8X16);
                let shorts = self.out.ins().uwiden_low(bytes);
                self.out.ins().uwiden_low(shorts)
            }
            Scalar::I16 if ty.is_vector() => self.out.ins().uload16x4(flags, address, offset),
            _ => self.load_register(part, flags, address, offset),
        };
        offsets.map(load).collect()
    }

    pub fn store(&mut self, address: Value, value: Value, access: Access) -> Parts {
        let (address, ty) = (self.scalar(address), self.source.ty(value));
        let parts =
            if ty.is_vector() && ty.scalar.bits() < 32 { self.packed(value) } else { self.parts(value) };
        if access.kind == AccessKind::Atomic && !ty.is_vector() {
            let bits = self.bitcast(parts[0], part_type(ty).as_int());
            self.out.ins().atomic_store(PLAIN, bits, address);
            return Parts::new();
        }
        for (part, index) in parts.into_iter().zip(0..) {
            self.out.ins().store(PLAIN, part, address, 16 * index);
        }
        if access.kind == AccessKind::Atomic {
            self.out.ins().fence();
        }
        Parts::new()
    }

    /// A narrow vector as it lies in memory: whole registers, or one scalar if it is shorter.
    fn packed(&mut self, value: Value) -> Parts {
        let (ty, mut parts) = (self.source.ty(value), self.zero_extended(value));
        if ty.scalar == Scalar::I8 {
            parts = self.narrow_pairs(&parts, true);
        }
        parts = self.narrow_pairs(&parts, false);
        if ty.bytes() < 16 {
            let words = self.bitcast(parts[0], if ty.bytes() == 4 { types::I32X4 } else { types::I64X2 });
            parts[0] = self.out.ins().extractlane(words, 0);
        }
        parts
    }

    fn lane_address(&mut self, base: Register, indices: &[Register], scale: u8, lane: u8) -> Register {
        let mut offset = self.lane(indices, lane, Type::I64);
        if self.type_of(offset) == types::I32 {
            offset = self.out.ins().sextend(types::I64, offset);
        }
        if scale > 1 {
            offset = self.out.ins().ishl_imm_u(offset, i64::from(scale.ilog2()));
        }
        self.out.ins().iadd(base, offset)
    }

    pub fn gather(&mut self, base: Value, index: Value, scale: u8, ty: Type, access: Access) -> Parts {
        let (base, indices, flags, part) =
            (self.scalar(base), self.parts(index), load_flags(access), part_type(ty));
        let count = part.lane_count() as u8;
        let load = |this: &mut Self, lane| {
            let address = this.lane_address(base, &indices, scale, lane);
            match ty.scalar {
                Scalar::I8 => this.out.ins().uload8(types::I32, flags, address, 0),
                Scalar::I16 => this.out.ins().uload16(types::I32, flags, address, 0),
                _ => this.out.ins().load(part.lane_type(), flags, address, 0),
            }
        };
        // Each lane is inserted as soon as it is loaded, so that the two can become one instruction.
        let fill = |first| {
            let element = load(self, first);
            (1..count).fold(self.assemble(part, &[element]), |filled, lane| {
                let element = load(self, first + lane);
                self.out.ins().insertlane(filled, element, lane)
            })
        };
        (0..ty.lanes).step_by(count.into()).map(fill).collect()
    }

    pub fn gather_rows(
        &mut self,
        (base, index, scale): (Value, Value, u8),
        run: u8,
        part: u8,
        ty: Type,
        access: Access,
    ) -> Parts {
        let (base, indices, register) = (self.scalar(base), self.parts(index), part_type(ty));
        let load = |lane: u8| {
            let address = self.lane_address(base, &indices, scale, ty.lanes / run * part + lane / run);
            let offset = u32::from(lane % run) * ty.scalar.bytes();
            self.load_register(register, load_flags(access), address, offset as i32)
        };
        (0..ty.lanes).step_by(register.lane_count() as usize).map(load).collect()
    }

    pub fn scatter(&mut self, base: Value, index: Value, scale: u8, value: Value) -> Parts {
        let (base, indices, values, ty) =
            (self.scalar(base), self.parts(index), self.parts(value), self.source.ty(value));
        for lane in 0..ty.lanes {
            let address = self.lane_address(base, &indices, scale, lane);
            let element = self.lane(&values, lane, ty.with_lanes(1));
            self.out.ins().store(PLAIN, element, address, 0);
        }
        Parts::new()
    }

    pub fn atomic(&mut self, op: AtomicOp, address: Value, value: Value) -> Parts {
        let op = match op {
            AtomicOp::Exchange => AtomicRmwOp::Xchg,
            AtomicOp::Add => AtomicRmwOp::Add,
            AtomicOp::Sub => AtomicRmwOp::Sub,
            AtomicOp::And => AtomicRmwOp::And,
            AtomicOp::Or => AtomicRmwOp::Or,
            AtomicOp::Xor => AtomicRmwOp::Xor,
            AtomicOp::UMin => AtomicRmwOp::Umin,
            AtomicOp::UMax => AtomicRmwOp::Umax,
            AtomicOp::SMin => AtomicRmwOp::Smin,
            AtomicOp::SMax => AtomicRmwOp::Smax,
        };
        let ty = part_type(self.source.ty(value));
        self.zip(address, value, |this, address, value| {
            this.out.ins().atomic_rmw(ty, PLAIN, op, address, value)
        })
    }

    pub fn compare_exchange(&mut self, address: Value, expected: Value, value: Value) -> Parts {
        let address = self.scalar(address);
        self.zip(expected, value, |this, expected, value| {
            this.out.ins().atomic_cas(PLAIN, address, expected, value)
        })
    }
}
