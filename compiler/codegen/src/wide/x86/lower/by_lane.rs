//! Gathers and scatters by a scalar access for each lane, with the indices passed through the frame.
//!
//! Lanes that are off are pointed at harmless memory, so no branch depends on the mask.

use super::super::isa::{Class, table};
use super::super::machine::{Inst, Memory, SCRATCH_ELEMENTS, SCRATCH_INDICES, SCRATCH_SINK, Sequence};
use super::Lowerer;
use super::gather::Indexed;
use gantry_ir::{Scalar, Value};
use regalloc2::{Operand, VReg};
use smallvec::SmallVec;

/// The registers that hold the indices for a part of the elements, and the size of an index.
type Indices = (SmallVec<[VReg; 2]>, u8);

impl Lowerer<'_> {
    pub(super) fn gather_each_lane(&mut self, access: Indexed, part: usize) -> VReg {
        let (indices, bytes) = match access.mask {
            Some(mask) => {
                let zeros = self.pool.add(&[0; 16]);
                self.diverted_indices(access, mask, zeros, part)
            }
            None => self.indices(access, part),
        };
        let base = self.address_with(access.base, false);
        self.save_indices(&indices, self.shape(access.ty).lanes() * usize::from(bytes));
        self.gather_by_lane(access.ty.scalar, |this, lane| {
            base.indexed(this.saved_index(lane, bytes), access.scale)
        })
    }

    pub(super) fn scatter_each_lane(&mut self, access: Indexed, value: Value, part: usize) {
        let (shape, elements) = (self.shape(access.ty), self.register(value, part));
        let (indices, index_bytes) = match access.mask {
            Some(mask) => self.diverted_indices(access, mask, Memory::frame(SCRATCH_SINK), part),
            None => self.indices(access, part),
        };
        self.save_in_scratch(SCRATCH_ELEMENTS, elements, shape.size);
        self.save_indices(&indices, shape.lanes() * usize::from(index_bytes));
        let (base, displacement) = self.displaced(access.base);
        let [index, element] = [(); 2].map(|()| Operand::reg_temp(self.fresh(Class::General)));
        let (bytes, scale) = (access.ty.scalar.bytes() as u8, access.scale);
        let sequence =
            Sequence::ScatterLanes { lanes: shape.lanes() as u8, bytes, index_bytes, scale, displacement };
        self.special(sequence, &[Operand::reg_use(base), index, element]);
    }

    fn indices(&mut self, access: Indexed, part: usize) -> Indices {
        let bytes = self.shape_of(access.index).element;
        let registers = match (self.shape(access.ty).element, bytes) {
            (8, 4) => SmallVec::from_elem(
                self.narrow_lanes(part, |this, part| this.register(access.index, part)),
                1,
            ),
            (4, 8) if self.is_split() => {
                (0..2).map(|half| self.register(access.index, 2 * part + half)).collect()
            }
            _ => SmallVec::from_elem(self.register(access.index, part), 1),
        };
        (registers, bytes)
    }

    /// Indices of 64 bits, by which each lane that is off reaches into the 16 bytes of `harmless`.
    fn diverted_indices(&mut self, access: Indexed, mask: Value, harmless: Memory, part: usize) -> Indices {
        let (wide, base) = (self.wide, self.register(access.base, 0));
        // Dividing the distance by the scale rounds it down by less than 8.
        let middle = self.define_shared(Inst::new(table::LEA, 8).rm(harmless.offset(8)));
        let distance = self.define_shared(Inst::new(table::SUB, 8).tied(middle).rm(base));
        let index =
            self.define_shared(Inst::new(table::SAR, 8).tied(distance).byte(access.scale.ilog2() as u8));
        let diverted = self.broadcast_general(index, 8, wide.size);
        let count = wide.parts / self.shape(access.ty).parts;
        let blended = (part * count..(part + 1) * count).map(|part| {
            let own = match self.shape_of(access.index).element {
                8 => self.register(access.index, part),
                _ => self.widen(table::VPMOVSXDQ, access.index, true, part),
            };
            let mask = self.mask(mask, wide, part);
            self.blend(mask, wide, own.into(), diverted)
        });
        (blended.collect(), 8)
    }

    fn save_indices(&mut self, indices: &[VReg], bytes: usize) {
        let size = bytes / indices.len();
        for (position, &register) in indices.iter().enumerate() {
            self.save_in_scratch(SCRATCH_INDICES + (position * size) as u32, register, size as u8);
        }
    }

    pub(super) fn saved_index(&mut self, lane: usize, bytes: u8) -> VReg {
        let place = Memory::frame(SCRATCH_INDICES).offset(lane * usize::from(bytes));
        self.unary(if bytes == 4 { table::MOVSXD } else { table::MOV }, 8, place)
    }

    /// Fills one register with a load for each lane, 16 bytes at a time.
    pub(super) fn gather_by_lane(
        &mut self,
        scalar: Scalar,
        mut place: impl FnMut(&mut Self, usize) -> Memory,
    ) -> VReg {
        let shape = if scalar.bits() == 64 { self.wide } else { self.narrow };
        let per_piece = usize::from(16 / shape.element);
        let mut pieces = SmallVec::<[VReg; 4]>::new();
        for first in (0..shape.lanes()).step_by(per_piece) {
            let zero = self.constant_register(0, shape);
            pieces.push((0..per_piece).fold(zero, |piece, position| {
                let (element, position) = (place(self, first + position), position as u8);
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
