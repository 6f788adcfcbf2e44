//! Gathers and scatters: by their instructions, by a load for each lane, or in a loop over the lanes that are on.

use super::super::isa::{Base, Class, Opcode, table};
use super::super::machine::{Inst, Memory, SCRATCH_ELEMENTS, SCRATCH_INDICES, Sequence};
use super::Lowerer;
use gantry_ir::{Scalar, Type, Value};
use regalloc2::{Operand, VReg};
use smallvec::SmallVec;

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
    pub(super) fn gather(&mut self, access: Indexed, part: usize) -> VReg {
        let (shape, index_shape) = (self.shape(access.ty), self.shape_of(access.index));
        if access.ty.scalar.bits() >= 32 {
            return match (shape.element, index_shape.element) {
                (4, 8) => self.narrowed(part, |this, part| this.indexed(access, None, part)),
                _ => self.indexed(access, None, part),
            };
        }
        if access.mask.is_none() {
            let (base, indices) = (self.address_with(access.base, false), self.indices(access, part));
            return self.gather_by_lane(base, access.scale, &indices, index_shape.element, access.ty.scalar);
        }
        let zero = self.constant_register(0, shape);
        self.save_in_scratch(SCRATCH_ELEMENTS, zero, shape.size);
        self.copy_active_lanes(access, false, part);
        self.unary(table::VMOVU.of(4), shape.size, Memory::frame(SCRATCH_ELEMENTS))
    }

    pub(super) fn scatter(&mut self, access: Indexed, value: Value) {
        let shape = self.shape(access.ty);
        if self.target.has_masks() && access.ty.scalar.bits() >= 32 {
            let parts = shape.parts.max(self.shape_of(access.index).parts);
            return (0..parts).for_each(|part| _ = self.indexed(access, Some(value), part));
        }
        for part in 0..shape.parts {
            let lanes = self.register(value, part);
            self.save_in_scratch(SCRATCH_ELEMENTS, lanes, shape.size);
            self.copy_active_lanes(access, true, part);
        }
    }

    /// The registers that hold the indices for a part of the elements.
    fn indices(&mut self, access: Indexed, part: usize) -> SmallVec<[VReg; 2]> {
        match (self.shape(access.ty).element, self.shape_of(access.index).element) {
            (8, 4) => [self.narrow_lanes(part, |this, part| this.register(access.index, part))]
                .into_iter()
                .collect(),
            (4, 8) if self.is_split() => {
                (0..2).map(|half| self.register(access.index, 2 * part + half)).collect()
            }
            _ => [self.register(access.index, part)].into_iter().collect(),
        }
    }

    fn save_indices(&mut self, indices: &[VReg], bytes: usize) {
        let size = bytes / indices.len();
        for (position, &register) in indices.iter().enumerate() {
            self.save_in_scratch(SCRATCH_INDICES + (position * size) as u32, register, size as u8);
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
        let (base, displacement) = match self.address_with(access.base, false) {
            Memory { base: Base::Register(base), displacement, .. } => (base, displacement),
            _ => (self.register(access.base, 0), 0),
        };
        let working = self.fresh(if self.target.has_masks() { Class::Mask } else { Class::Vector });
        let data = stored.unwrap_or_else(|| self.fresh(Class::Vector));
        let data_operand =
            if stored.is_some() { Operand::reg_use(data) } else { Operand::reg_def_at_start(data) };
        let mut operands =
            vec![Operand::reg_use(base), Operand::reg_use(index), Operand::reg_temp(working), data_operand];
        operands.extend(mask.map(Operand::reg_use));
        let opcode: Opcode = if stored.is_some() { table::VSCATTER } else { table::VGATHER }
            [usize::from(index_element == 8)]
        .of(element);
        self.out.vector_bytes = self.out.vector_bytes.max(shape.size);
        self.special(
            Sequence::Indexed { opcode, size: shape.size, scale: access.scale, displacement },
            &operands,
        );
        data
    }

    fn copy_active_lanes(&mut self, access: Indexed, store: bool, part: usize) {
        let (shape, index_bytes) = (self.shape(access.ty), self.shape_of(access.index).element);
        let indices = self.indices(access, part);
        self.save_indices(&indices, shape.lanes() * usize::from(index_bytes));
        let bits = match access.mask {
            Some(mask) => {
                let mask = self.mask(mask, shape, part);
                self.part_bits(mask, shape)
            }
            None => self.integer_constant((1 << shape.lanes()) - 1, Scalar::I32),
        };
        let (base, bytes) = (self.register(access.base, 0), access.ty.scalar.bytes() as u8);
        self.lane_loop(
            Sequence::LaneLoop { store, bytes, stride: shape.element, index_bytes, scale: access.scale },
            base,
            bits,
        );
    }

    /// Where element number `element` of all the rows is.
    fn in_rows(&mut self, access: Indexed, run: usize, element: usize) -> Memory {
        let (row, index_shape) = (element / run, self.shape_of(access.index));
        let indices = self.register(access.index, row / index_shape.lanes());
        if self.saved_indices != Some((indices, self.last_effect)) || self.last_effect < self.block_start {
            self.save_in_scratch(SCRATCH_INDICES, indices, index_shape.size);
            self.saved_indices = Some((indices, self.last_effect));
        }
        let column = element % run * access.ty.scalar.bytes() as usize;
        let base = self.address_with(access.base, false).offset(column);
        base.indexed(self.saved_index(row % index_shape.lanes(), index_shape.element), access.scale)
    }

    /// Fills one register with the elements of rows, from element number `first` of them all.
    pub(super) fn gather_rows(&mut self, access: Indexed, run: usize, first: usize) -> VReg {
        let shape = self.shape(access.ty);
        let piece_bytes = shape.size.min(run as u8 * shape.element);
        let lowest = self.in_rows(access, run, first);
        let lowest = self.unary(table::VMOVU.of(4), piece_bytes, lowest);
        (1..shape.size / piece_bytes).fold(lowest, |filled, piece| {
            let row = self.in_rows(access, run, first + usize::from(piece) * run);
            let insert = Inst::new(table::VINSERT[usize::from(piece_bytes == 32)], shape.size).rm(row);
            self.define(insert.vvvv(filled).byte(piece))
        })
    }

    pub(super) fn scatter_rows(&mut self, access: Indexed, run: usize, number: usize, value: Value) {
        let shape = self.shape(access.ty);
        let piece_bytes = shape.size.min(run as u8 * shape.element);
        for part in 0..shape.parts {
            let (register, first) =
                (self.register(value, part), (number * shape.parts + part) * shape.lanes());
            for piece in 0..shape.size / piece_bytes {
                let row = self.in_rows(access, run, first + usize::from(piece) * run);
                let lanes = match piece_bytes {
                    16 => self.bring_down(register, 16 * piece).0,
                    _ => self.half(register, 64, piece == 1),
                };
                let saved = self.saved_indices.map(|(indices, _)| indices);
                self.emit(Inst::new(table::VSTORE.of(4), piece_bytes).reg(lanes).rm(row));
                // That store left the frame alone.
                self.saved_indices = saved.map(|indices| (indices, self.last_effect));
            }
        }
    }

    fn saved_index(&mut self, lane: usize, bytes: u8) -> VReg {
        let place = Memory::frame(SCRATCH_INDICES).offset(lane * usize::from(bytes));
        self.unary(if bytes == 4 { table::MOVSXD } else { table::MOV }, 8, place)
    }

    /// Fills one register with a load for each lane, 16 bytes at a time.
    pub(super) fn gather_by_lane(
        &mut self,
        base: Memory,
        scale: u8,
        indices: &[VReg],
        index_bytes: u8,
        scalar: Scalar,
    ) -> VReg {
        let shape = if scalar.bits() == 64 { self.wide } else { self.narrow };
        self.save_indices(indices, shape.lanes() * usize::from(index_bytes));
        let per_piece = usize::from(16 / shape.element);
        let mut pieces = SmallVec::<[VReg; 4]>::new();
        for first in (0..shape.lanes()).step_by(per_piece) {
            let zero = self.constant_register(0, shape);
            pieces.push((0..per_piece).fold(zero, |piece, position| {
                let index = self.saved_index(first + position, index_bytes);
                let (element, position) = (base.indexed(index, scale), position as u8);
                self.define(match scalar.bits() {
                    8 => Inst::new(table::VPINSRB, 4).vvvv(piece).rm(element).byte(4 * position),
                    16 => Inst::new(table::VPINSRW, 4).vvvv(piece).rm(element).byte(2 * position),
                    _ if position == 0 => Inst::new(table::VMOVD_IN, shape.element).rm(element),
                    _ => Inst::new(table::VPINSR, shape.element).vvvv(piece).rm(element).byte(position),
                })
            }));
        }
        let mut size = 16;
        while pieces.len() > 1 {
            size *= 2;
            pieces = pieces.chunks(2).map(|pair| self.join(pair[0], pair[1], size)).collect();
        }
        pieces[0]
    }
}
