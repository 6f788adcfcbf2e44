//! Gathers and scatters: the choice of a method, and the instructions made for them.

use super::super::isa::{Base, Class, table};
use super::super::machine::{Inst, Memory, SCRATCH_INDICES, Sequence};
use super::Lowerer;
use super::memory::is_shared;
use crate::Feature;
use gantry_ir::{Access, AccessKind, Type, Value};
use regalloc2::{Operand, VReg};

#[derive(Clone, Copy)]
pub struct Indexed {
    pub base: Value,
    pub index: Value,
    pub scale: u8,
    pub mask: Option<Value>,
    /// Of the elements in memory.
    pub ty: Type,
}

impl Lowerer<'_> {
    pub(super) fn gather(
        &mut self,
        access: Indexed,
        Access { space, kind, .. }: Access,
        part: usize,
    ) -> VReg {
        if let Some(places) = self.known_places(access).filter(|_| kind == AccessKind::Plain) {
            return self.gather_known(access, &places, part);
        }
        let (shape, index_element) = (self.shape(access.ty), self.shape_of(access.index).element);
        let is_quick = self.cpu.has(Feature::FastGather);
        match access.ty.scalar.bits() {
            // In a cold block, the shortest code is the best.
            32.. if is_quick || self.node.cold => match (shape.element, index_element) {
                (4, 8) => self.narrowed(part, |this, part| this.indexed(access, None, part)),
                _ => self.indexed(access, None, part),
            },
            // A word cannot be forwarded from a store of one byte, and a group's own memory is often fresh.
            8 if is_quick && (access.scale, index_element) == (1, 4) && is_shared(space) => {
                self.gather_bytes(access, part)
            }
            _ => self.gather_each_lane(access, part),
        }
    }

    pub(super) fn scatter(&mut self, access: Indexed, value: Value) {
        let shape = self.shape(access.ty);
        if let Some(places) = self.known_places(access).filter(|_| access.ty.scalar.bits() >= 32) {
            for (part, places) in places.chunks(shape.lanes()).enumerate() {
                let (base, register) = (self.address(access.base), self.register(value, part));
                self.store_known(shape, base, register, places);
            }
            return;
        } else if self.target.has_masks() && access.ty.scalar.bits() >= 32 {
            let parts = shape.parts.max(self.shape_of(access.index).parts);
            return (0..parts).for_each(|part| _ = self.indexed(access, Some(value), part));
        }
        (0..shape.parts).for_each(|part| self.scatter_each_lane(access, value, part));
    }

    /// Gathers the aligned word round each byte, which lies in the same page, and shifts the byte down.
    fn gather_bytes(&mut self, access: Indexed, part: usize) -> VReg {
        let (shape, size) = (self.narrow, self.narrow.size);
        let with_constant = |this: &mut Self, opcodes: table::Pair, lanes: VReg, bits: u64| {
            let constant = this.constant_source(bits, shape);
            this.binary(opcodes.of(4), size, lanes, constant)
        };
        let (base, index) = (self.register(access.base, 0), self.register(access.index, part));
        let [aligned, skew] =
            [-4, 3].map(|kept| self.define_shared(Inst::with_constant(table::AND, 8, kept).tied(base)));
        let skew = self.broadcast_general(skew, 4, size);
        // The skew is added to the low bits alone, since the whole index could wrap.
        let low = with_constant(self, table::VPAND, index, 3);
        let low = self.binary(table::VPADD.of(4), size, low, skew);
        let (whole, carry) =
            (self.shift_by(table::VPSRA, shape, index, 2), self.shift_by(table::VPSRL, shape, low, 2));
        let words = self.binary(table::VPADD.of(4), size, whole, carry);
        let mask = access.mask.map(|mask| self.mask(mask, shape, part));
        let sequence = Sequence::Indexed { opcode: table::VGATHER[0].of(4), size, scale: 4, displacement: 0 };
        let words = self.emit_indexed(sequence, aligned, words, None, mask);
        let counts = self.shift_by(table::VPSLL, shape, low, 3);
        let counts = with_constant(self, table::VPAND, counts, 24);
        let bytes = self.binary(table::VPSRLV.of(4), size, words, counts);
        with_constant(self, table::VPAND, bytes, 0xff)
    }

    /// A base as a register and a displacement.
    pub(super) fn displaced(&mut self, base: Value) -> (VReg, i32) {
        match self.address_with(base, false) {
            Memory { base: Base::Register(register), displacement, .. } => (register, displacement),
            _ => (self.register(base, 0), 0),
        }
    }

    /// One gather or scatter instruction. `part` counts in the wider of the elements and the indices.
    fn indexed(&mut self, access: Indexed, stored: Option<Value>, part: usize) -> VReg {
        let (element, index_element) = (self.shape(access.ty).element, self.shape_of(access.index).element);
        let shape = if element.max(index_element) == 8 { self.wide } else { self.narrow };
        let lanes_of = |this: &mut Self, value: Value| {
            if this.shape_of(value).element == shape.element {
                this.register(value, part)
            } else {
                this.narrow_lanes(part, |this, part| this.register(value, part))
            }
        };
        let (index, stored) = (lanes_of(self, access.index), stored.map(|value| lanes_of(self, value)));
        let mask = access.mask.map(|mask| {
            if self.target.has_masks() || element == shape.element {
                self.mask(mask, shape, part)
            } else {
                self.narrow_lanes(part, |this, part| this.mask(mask, this.narrow, part))
            }
        });
        let (base, displacement) = self.displaced(access.base);
        let opcodes = if stored.is_some() { table::VSCATTER } else { table::VGATHER };
        let opcode = opcodes[usize::from(index_element == 8)].of(element);
        self.out.vector_bytes = self.out.vector_bytes.max(shape.size);
        let sequence = Sequence::Indexed { opcode, size: shape.size, scale: access.scale, displacement };
        self.emit_indexed(sequence, base, index, stored, mask)
    }

    fn emit_indexed(
        &mut self,
        sequence: Sequence,
        base: VReg,
        index: VReg,
        stored: Option<VReg>,
        mask: Option<VReg>,
    ) -> VReg {
        let working = self.fresh(if self.target.has_masks() { Class::Mask } else { Class::Vector });
        let data = stored.unwrap_or_else(|| self.fresh(Class::Vector));
        let data_operand =
            if stored.is_some() { Operand::reg_use(data) } else { Operand::reg_def_at_start(data) };
        let mut operands =
            vec![Operand::reg_use(base), Operand::reg_use(index), Operand::reg_temp(working), data_operand];
        operands.extend(mask.map(Operand::reg_use));
        self.special(sequence, &operands);
        data
    }

    /// Where element number `element` of all the rows is.
    pub(super) fn in_rows(&mut self, access: Indexed, run: usize, element: usize) -> Memory {
        let (row, index_shape) = (element / run, self.shape_of(access.index));
        let column = element % run * access.ty.scalar.bytes() as usize;
        if let Some(place) = self.known_place(access, row) {
            return self.address(access.base).displaced(place).offset(column);
        }
        let indices = self.register(access.index, row / index_shape.lanes());
        if self.saved_indices != Some((indices, self.last_effect)) || self.last_effect < self.block_start {
            self.save_in_scratch(SCRATCH_INDICES, indices, index_shape.size);
            self.saved_indices = Some((indices, self.last_effect));
        }
        let base = self.address_with(access.base, false).offset(column);
        base.indexed(self.saved_index(row % index_shape.lanes(), index_shape.element), access.scale)
    }

    /// Fills one register with the elements of rows, from element number `first` of them all.
    pub(super) fn gather_rows(&mut self, access: Indexed, run: usize, first: usize) -> VReg {
        let shape = self.shape(access.ty);
        let piece_bytes = shape.size.min(run as u8 * shape.element);
        self.load_pieces(shape, piece_bytes, |this, lane| this.in_rows(access, run, first + lane))
    }

    pub(super) fn scatter_rows(&mut self, access: Indexed, run: usize, number: usize, value: Value) {
        let shape = self.shape(access.ty);
        let piece_bytes = shape.size.min(run as u8 * shape.element);
        for part in 0..shape.parts {
            let (register, first) =
                (self.register(value, part), (number * shape.parts + part) * shape.lanes());
            for piece in 0..shape.size / piece_bytes {
                let row = self.in_rows(access, run, first + usize::from(piece) * run);
                let saved = self.saved_indices.map(|(indices, _)| indices);
                self.store_piece(register, piece * piece_bytes, piece_bytes, row);
                // That store left the frame alone.
                self.saved_indices = saved.map(|indices| (indices, self.last_effect));
            }
        }
    }
}
