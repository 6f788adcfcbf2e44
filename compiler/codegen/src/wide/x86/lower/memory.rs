//! Contiguous loads and stores, and atomics.

use super::super::allocate::general;
use super::super::isa::{Class, Condition, Effect, RAX, table};
use super::super::machine::{Inst, Item, Memory, SCRATCH_BYTES, SCRATCH_ELEMENTS, Sequence};
use super::Lowerer;
use super::scalar::{extension, operand_size};
use crate::Feature;
use crate::wide::target::Shape;
use gantry_ir::{Access, AccessKind, AtomicOp, Scalar, Space, Type, Value};
use regalloc2::{Operand, VReg};

/// The smallest page that x86-64 has.
const PAGE_BYTES: i32 = 4096;

impl<'a> Lowerer<'a> {
    pub(super) fn part_address(&mut self, address: Value, ty: Type, part: usize) -> Memory {
        self.address(address).offset(part * self.shape(ty).lanes() * ty.scalar.bytes() as usize)
    }

    pub(super) fn scratch(&mut self, offset: u32) -> Memory {
        self.out.fixed_frame_bytes = self.out.fixed_frame_bytes.max(SCRATCH_BYTES);
        Memory::frame(offset)
    }

    pub(super) fn save_in_scratch(&mut self, offset: u32, register: VReg, size: u8) {
        let place = self.scratch(offset);
        self.emit(Inst::new(table::VSTORE.of(4), size).reg(register).rm(place));
    }

    fn load_scalar(&mut self, ty: Type, memory: Memory, effect: Effect) -> VReg {
        let size = operand_size(ty);
        match self.class(ty) {
            Class::Vector => self.unary(table::VLOAD_SCALAR.of(size).effect(effect), 16, memory),
            _ => self.unary(extension(ty.scalar, false).effect(effect), size, memory),
        }
    }

    pub(super) fn scalar_load(&mut self, value: Value, address: Value) -> VReg {
        let (memory, effect) =
            (self.address(address), if self.op(value).has_effect() { Effect::Always } else { Effect::None });
        self.load_scalar(self.ty(value), memory, effect)
    }

    pub(super) fn prefetch(&mut self, address: Value, write: bool) {
        let memory = self.address(address);
        self.emit(Inst::new(if write { table::PREFETCHW } else { table::PREFETCH }, 4).rm(memory));
    }

    pub(super) fn vector_load(&mut self, ty: Type, address: Value, mask: Option<Value>, part: usize) -> VReg {
        let (shape, memory) = (self.shape(ty), self.part_address(address, ty, part));
        let mut mask = match self.known_part(mask, shape, part) {
            Some((0, _)) => return self.constant_register(0, shape),
            Some((_, true)) => None,
            _ => mask.map(|mask| self.mask(mask, shape, part)),
        };
        let opcode = match ty.scalar {
            Scalar::I8 => table::VPMOVZXBD,
            Scalar::I16 => table::VPMOVZXWD,
            _ => table::VMOVU.of(shape.element),
        };
        if let Some(mask) = mask.take_if(|_| !self.target.has_masks()) {
            if ty.scalar.bits() >= 32 {
                return self.binary(table::VMASKMOV_LOAD.of(shape.element), shape.size, mask, memory);
            }
            let (place, copy) = self.divert(memory, mask, ty, false);
            copy(self);
            let lanes = self.unary(opcode, shape.size, place);
            return self.binary(table::VPAND.of(4), shape.size, lanes, mask);
        }
        self.define(Inst::new(opcode, shape.size).rm(memory).mask(mask))
    }

    /// AVX2 cannot mask an access to narrow lanes. This gives the place for a whole access, and a function that
    /// copies the lanes that are on between there and memory. That place is the scratch space, unless a store has all
    /// lanes on, or a load has some on and lies within one page, which can then be read.
    fn divert(
        &mut self,
        memory: Memory,
        mask: VReg,
        ty: Type,
        store: bool,
    ) -> (Memory, impl FnOnce(&mut Self) + use<'a>) {
        let (shape, scratch) = (self.shape(ty), self.scratch(SCRATCH_ELEMENTS));
        let [base, scratch] = [memory, scratch].map(|memory| self.unary(table::LEA, 8, memory));
        let (bits, none) = (self.part_bits(mask, shape), self.integer_constant(0, Scalar::I32));
        let bytes = ty.scalar.bytes() as u8;
        let is_direct = if store {
            self.emit(Inst::with_constant(table::CMP, 4, (1 << shape.lanes()) - 1).rm(bits));
            Condition::EQUAL
        } else {
            let (in_page, past_page) = (
                self.update_with_constant(table::AND, 4, base, PAGE_BYTES - 1),
                self.integer_constant(PAGE_BYTES as u64, Scalar::I32),
            );
            self.emit(Inst::new(table::TEST, 4).reg(bits).rm(bits));
            let start = self.update(table::cmov(Condition::EQUAL), 4, in_page, past_page);
            self.emit(
                Inst::with_constant(table::CMP, 4, PAGE_BYTES - i32::from(bytes) * shape.lanes() as i32)
                    .rm(start),
            );
            Condition::BELOW_OR_EQUAL
        };
        let place = self.update(table::cmov(is_direct), 8, scratch, base);
        let bits = self.update(table::cmov(is_direct.inverse()), 4, none, bits);
        let copy = move |this: &mut Self| {
            let [a, b, c] = [(); 3].map(|()| Operand::reg_temp(this.fresh(Class::General)));
            this.special(
                Sequence::LaneLoop { store, bytes },
                &[Operand::reg_use(base), Operand::reg_use(bits), a, b, c],
            );
        };
        (Memory::at(place), copy)
    }

    pub(super) fn store(&mut self, address: Value, value: Value, mask: Option<Value>, access: Access) {
        let ty = self.ty(value);
        if mask.is_none() && self.packing.is_available(self.function, value) {
            self.store_dense(address, value);
        } else if ty.is_vector() {
            (0..self.shape(ty).parts).for_each(|part| self.vector_store(address, value, mask, access, part));
        } else {
            self.scalar_store(address, value);
        }
        if access.kind == AccessKind::Atomic && is_shared(access.space) {
            self.special(Sequence::Fence, &[]);
        }
    }

    fn scalar_store(&mut self, address: Value, value: Value) {
        let (ty, memory) = (self.ty(value), self.address(address));
        let size = ty.bytes() as u8;
        let store = match (self.immediate(value), self.class(ty)) {
            (Some(constant), _) if size >= 4 => Inst::new(table::STORE_CONSTANT, size).dword(constant),
            (_, Class::Vector) => Inst::new(table::VSTORE_SCALAR.of(size), 16).reg(self.register(value, 0)),
            _ => Inst::new(if size == 1 { table::STORE_BYTE } else { table::STORE }, size)
                .reg(self.register(value, 0)),
        };
        self.emit(store.rm(memory));
    }

    fn vector_store(
        &mut self,
        address: Value,
        value: Value,
        mask: Option<Value>,
        access: Access,
        part: usize,
    ) {
        let ty = self.ty(value);
        let (shape, memory) = (self.shape(ty), self.part_address(address, ty, part));
        let is_masking_slow = !self.target.has_masks() && !self.cpu.has(Feature::FastMaskedStore);
        let mask = match self.known_part(mask, shape, part) {
            Some((0, _)) => return,
            Some((_, true)) => None,
            Some((bits, _)) if is_masking_slow && ty.scalar.bits() >= 32 => {
                let place =
                    |lane: usize| (bits >> lane & 1 == 1).then_some(lane as i32 * i32::from(shape.element));
                let (register, places) = (self.register(value, part), (0..shape.lanes()).map(place));
                return self.store_known(shape, memory, register, &places.collect::<Vec<_>>());
            }
            _ => mask.map(|mask| self.mask(mask, shape, part)),
        };
        if ty.scalar.bits() < 32 && !self.target.has_masks() {
            let packed = self.packed_lanes(value, part);
            let store = match shape.lanes() as u8 * ty.scalar.bytes() as u8 {
                16 => Inst::new(table::VSTORE.of(4), 16),
                bytes => Inst::new(table::VSTORE_SCALAR.of(bytes), 16),
            };
            let Some(mask) = mask else { return self.emit(store.reg(packed).rm(memory)) };
            let (place, copy) = self.divert(memory, mask, ty, true);
            self.emit(store.reg(packed).rm(place));
            return copy(self);
        }
        let lanes = self.register(value, part);
        if let (Some(mask), false) = (mask, self.target.has_masks()) {
            return self.store_under_vector_mask(memory, lanes, mask, shape, access.space);
        }
        let opcode = match ty.scalar {
            Scalar::I8 => table::VPMOVDB_STORE,
            Scalar::I16 => table::VPMOVDW_STORE,
            _ if access.kind == AccessKind::Streaming && mask.is_none() => table::VMOVNT,
            _ => table::VSTORE.of(shape.element),
        };
        self.emit(Inst::new(opcode, shape.size).reg(lanes).rm(memory).mask(mask));
    }

    fn store_under_vector_mask(
        &mut self,
        memory: Memory,
        lanes: VReg,
        mask: VReg,
        shape: Shape,
        space: Space,
    ) {
        let store =
            Inst::new(table::VMASKMOV_STORE.of(shape.element), shape.size).reg(lanes).vvvv(mask).rm(memory);
        if self.cpu.has(Feature::FastMaskedStore) {
            return self.emit(store);
        }
        let bits = self.part_bits(mask, shape);
        if is_shared(space) {
            self.emit(Inst::with_constant(table::CMP, 4, (1 << shape.lanes()) - 1).rm(bits));
            self.last_effect = self.out.items.len();
            return self.out.items.push(Item::GuardedStore(store));
        }
        // The bytes round a lane that is on lie in this thread's arena, which has room at both ends, so
        // they may be written back as they are.
        // With no lane on the address may be anything, and the scratch space takes its place.
        let scratch = self.scratch(SCRATCH_ELEMENTS);
        let [address, scratch] = [memory, scratch].map(|memory| self.unary(table::LEA, 8, memory));
        self.emit(Inst::new(table::TEST, 4).reg(bits).rm(bits));
        let place = Memory::at(self.update(table::cmov(Condition::EQUAL), 8, address, scratch));
        let old = self.unary(table::VMOVU.of(4), shape.size, place);
        let merged = self.blend(mask, shape, lanes.into(), old);
        self.emit(Inst::new(table::VSTORE.of(4), shape.size).reg(merged).rm(place));
    }

    pub(super) fn atomic(
        &mut self,
        value: Value,
        op: AtomicOp,
        address: Value,
        operand: Value,
        space: Space,
    ) -> VReg {
        let (ty, lock) = (self.ty(value), is_shared(space));
        let size = operand_size(ty);
        let in_place = match op {
            AtomicOp::Add => Some(table::ADD),
            AtomicOp::Sub => Some(table::SUB),
            AtomicOp::And => Some(table::AND),
            AtomicOp::Or => Some(table::OR),
            AtomicOp::Xor => Some(table::XOR),
            _ => None,
        };
        let (memory, mut operand) = (self.address(address), self.register(operand, 0));
        if let (Some(opcode), 0) = (in_place, self.usage.values[value].uses) {
            self.emit(Inst::new(opcode.in_memory().locked(lock), size).reg(operand).rm(memory));
            return operand;
        }
        if !lock {
            let old = self.load_scalar(ty, memory, Effect::None);
            let new = match in_place {
                Some(opcode) => self.update(opcode, size, old, operand),
                None if op == AtomicOp::Exchange => operand,
                None => {
                    self.emit(Inst::new(table::CMP, size).reg(old).rm(operand));
                    self.update(table::cmov(Condition::choosing(op)), size, operand, old)
                }
            };
            self.emit(Inst::new(table::STORE, size).reg(new).rm(memory));
            return old;
        }
        if op == AtomicOp::Sub {
            operand = self.define(Inst::new(table::NEG, size).tied(operand));
        }
        match op {
            AtomicOp::Exchange => self.update(table::XCHG, size, operand, memory),
            AtomicOp::Add | AtomicOp::Sub => self.update(table::XADD.locked(true), size, operand, memory),
            _ => {
                let address = self.register(address, 0);
                let [new, old] = [(); 2].map(|()| self.fresh(Class::General));
                let operands = [
                    Operand::reg_use_at_end(address),
                    Operand::reg_use_at_end(operand),
                    Operand::reg_temp(new),
                    Operand::reg_fixed_def_at_start(old, general(RAX)),
                ];
                let combine = in_place.unwrap_or_else(|| table::cmov(Condition::choosing(op)));
                self.special(Sequence::AtomicLoop { combine, size }, &operands);
                old
            }
        }
    }

    pub(super) fn compare_exchange(
        &mut self,
        address: Value,
        expected: Value,
        value: Value,
        space: Space,
    ) -> VReg {
        let sequence =
            Sequence::CompareExchange { size: operand_size(self.ty(value)), lock: is_shared(space) };
        let [address, expected, value] = [address, expected, value].map(|operand| self.register(operand, 0));
        let old = self.fresh(Class::General);
        let operands = [
            Operand::reg_use(address),
            Operand::reg_use(value),
            Operand::reg_fixed_use(expected, general(RAX)),
            Operand::reg_fixed_def(old, general(RAX)),
        ];
        self.special(sequence, &operands);
        old
    }
}

impl Condition {
    /// After comparing the old value with the operand: that a minimum or maximum keeps the old one.
    const fn choosing(op: AtomicOp) -> Self {
        match op {
            AtomicOp::UMin => Self::BELOW,
            AtomicOp::UMax => Self::ABOVE,
            AtomicOp::SMin => Self::LESS,
            _ => Self::GREATER,
        }
    }
}

/// Whether other threads may see it. A work-group runs on one thread.
pub fn is_shared(space: Space) -> bool {
    !matches!(space, Space::Local | Space::Private)
}
