//! Moves values between lanes, and between lanes and scalars.

use super::super::isa::{Class, table};
use super::super::machine::{Inst, Rm};
use super::Lowerer;
use crate::wide::target::Shape;
use gantry_ir::Value;
use regalloc2::VReg;

impl Lowerer<'_> {
    /// Whether a vector of 64-bit lanes has twice the parts of one of 32-bit lanes, and not as many.
    pub(super) fn is_split(&self) -> bool {
        self.wide.parts > self.narrow.parts
    }

    pub(super) fn half(&mut self, whole: VReg, size: u8, high: bool) -> VReg {
        let extract = Inst::new(table::VEXTRACT_HALF[usize::from(size == 64)], size).reg(whole).byte(1);
        if high { self.define_shared(extract) } else { whole }
    }

    pub(super) fn join(&mut self, low: VReg, high: VReg, size: u8) -> VReg {
        self.define(Inst::new(table::VINSERT[usize::from(size == 64)], size).vvvv(low).rm(high).byte(1))
    }

    /// The 32-bit lanes that match a part of 64-bit lanes, at the bottom of a register.
    pub(super) fn narrow_lanes(
        &mut self,
        wide_part: usize,
        narrow: impl FnOnce(&mut Self, usize) -> VReg,
    ) -> VReg {
        if !self.is_split() {
            return narrow(self, wide_part);
        }
        let whole = narrow(self, wide_part / 2);
        self.half(whole, self.narrow.size, wide_part % 2 == 1)
    }

    /// A part of 32-bit lanes, from the half registers that `half` makes of each part of 64-bit lanes.
    pub(super) fn narrowed(&mut self, part: usize, mut half: impl FnMut(&mut Self, usize) -> VReg) -> VReg {
        if !self.is_split() {
            return half(self, part);
        }
        let [low, high] = [0, 1].map(|index| half(self, 2 * part + index));
        self.join(low, high, self.narrow.size)
    }

    /// Truncates 64-bit lanes.
    pub(super) fn low_dwords(&mut self, part: usize, mut wide: impl FnMut(&mut Self, usize) -> VReg) -> VReg {
        if self.is_split() {
            let [low, high] = [0, 1].map(|index| wide(self, 2 * part + index));
            return self.alternate_lanes(self.narrow, low, high, false);
        }
        let whole = wide(self, part);
        if self.target.has_masks() {
            return self.define(Inst::new(table::VPMOVQD, self.wide.size).reg(whole));
        }
        let high = self.half(whole, 32, true);
        self.alternate_lanes(self.narrow, whole, high, false)
    }

    /// Moves lanes of 16 bits, or with AVX2 of 8, together at the bottom of a register.
    pub(super) fn packed_lanes(&mut self, value: Value, part: usize) -> VReg {
        let (shape, lanes) = (self.shape_of(value), self.register(value, part));
        if self.target.has_masks() {
            return self.define(Inst::new(table::VPMOVDW, shape.size).reg(lanes));
        }
        let bytes = self.ty(value).scalar.bytes() as usize;
        let control = self.lanes_register(1, shape.size, |byte| (byte / bytes % 4 * 4 + byte % bytes) as u64);
        let packed = self.binary(table::VPSHUFB, shape.size, lanes, control);
        if shape.size == 16 {
            return packed;
        }
        let high = self.half(packed, 32, true);
        self.binary(table::VUNPACK_LOW.of(4 * bytes as u8), 16, packed, high)
    }

    pub(super) fn broadcast_general(&mut self, scalar: VReg, element: u8, size: u8) -> VReg {
        if self.target.has_masks() {
            return self.define_transient(Inst::new(table::VBROADCAST_GENERAL.of(element), size).rm(scalar));
        }
        let moved = self.define_transient(Inst::new(table::VMOVD_IN, element).rm(scalar));
        self.define_transient(Inst::new(table::VBROADCAST.of(element), size).rm(moved))
    }

    pub(super) fn splat(&mut self, value: Value, a: Value, shape: Shape) -> VReg {
        let ty = self.ty(a);
        let source: Rm = match (self.constant(a), self.splatted_load(value, a)) {
            (Some(bits), _) => return self.constant_register(bits, shape),
            (_, Some(address)) => self.address(address).into(),
            _ if self.class(ty) == Class::Vector => self.register(a, 0).into(),
            _ => {
                let scalar = self.register(a, 0);
                return self.broadcast_general(scalar, shape.element, shape.size);
            }
        };
        self.define_transient(Inst::new(table::VBROADCAST.of(shape.element), shape.size).rm(source))
    }

    /// Moves the byte at `offset`, and those above it in its half, into the lowest 16. Gives its new offset too.
    pub(super) fn bring_down(&mut self, register: VReg, offset: u8) -> (VReg, u8) {
        [64, 32].into_iter().fold((register, offset), |(register, offset), size| {
            (self.half(register, size, offset >= size / 2), offset % (size / 2))
        })
    }

    pub(super) fn extract_lane(&mut self, a: Value, lane: usize) -> VReg {
        let shape = self.shape_of(a);
        let whole = self.register(a, lane / shape.lanes());
        let (register, offset) = self.bring_down(whole, (lane % shape.lanes()) as u8 * shape.element);
        match (self.ty(a).scalar.is_float(), offset) {
            (true, 0) => register,
            (true, _) => self.define(Inst::new(table::VPSHUFD, 16).rm(register).byte(0xe4 >> (offset / 2))),
            (false, 0) => self.define(Inst::new(table::VMOVD_OUT, shape.element).reg(register)),
            (false, _) => self
                .define(Inst::new(table::VPEXTR, shape.element).reg(register).byte(offset / shape.element)),
        }
    }

    /// With AVX-512: lane `n` is lane `choose(n)` of `a` followed by `b`.
    pub(super) fn permute_two(
        &mut self,
        shape: Shape,
        a: VReg,
        b: VReg,
        choose: impl Fn(usize) -> usize,
    ) -> VReg {
        let index = self.lanes_register(shape.element, shape.size, |lane| choose(lane) as u64);
        self.define(Inst::new(table::VPERMT2.of(shape.element), shape.size).tied(a).vvvv(index).rm(b))
    }

    pub(super) fn permute(&mut self, values: Value, index: Value, part: usize) -> VReg {
        let shape = self.shape_of(values);
        let indices = match shape.element {
            4 => self.register(index, part),
            _ => self.narrow_lanes(part, |this, part| this.register(index, part)),
        };
        if shape.parts * shape.lanes() > 16 {
            return self.permute_long(values, index, part);
        } else if shape.element == 8 && !self.target.has_masks() {
            return self.permute_pairs(values, indices, shape);
        }
        let indices =
            if shape.element == 8 { self.unary(table::VPMOVZXDQ, shape.size, indices) } else { indices };
        let [first, last] = [0, shape.parts - 1].map(|part| self.register(values, part));
        let permute = table::VPERMD.of(shape.element);
        match (shape.parts, self.target.has_masks()) {
            _ if shape.size == 16 => self.binary(table::VPERMILPS, 16, first, indices),
            (1, _) => self.binary(permute, shape.size, indices, first),
            (_, true) => {
                self.define(Inst::new(table::VPERMT2.of(8), shape.size).tied(first).vvvv(indices).rm(last))
            }
            (_, false) => {
                let [low, high] = [first, last].map(|table| self.binary(permute, 32, indices, table));
                let is_high = self.shift_by(table::VPSLL, shape, indices, 28);
                self.blend(is_high, shape, high.into(), low)
            }
        }
    }

    /// AVX2 permutes 64-bit lanes as pairs of 32-bit ones, from one register at a time.
    fn permute_pairs(&mut self, values: Value, indices: VReg, shape: Shape) -> VReg {
        let indices = self.unary(table::VPMOVZXDQ, shape.size, indices);
        let [low, high] = [1, 33].map(|count| self.shift_by(table::VPSLL, shape, indices, count));
        let both = self.binary(table::VPOR.of(8), shape.size, low, high);
        let odd = self.constant_source(1 << 32, shape);
        let pairs = self.binary(table::VPOR.of(8), shape.size, both, odd);
        let permute = |part: usize| {
            let table = self.register(values, part);
            self.binary(table::VPERMD.of(4), shape.size, pairs, table)
        };
        let mut candidates: Vec<VReg> = (0..shape.parts).map(permute).collect();
        // Each further bit of the index halves the candidates.
        for bit in 2..2 + shape.parts.ilog2() as u8 {
            let is_set = self.shift_by(table::VPSLL, shape, indices, 63 - bit);
            candidates =
                candidates.chunks(2).map(|pair| self.blend(is_set, shape, pair[1].into(), pair[0])).collect();
        }
        candidates[0]
    }
}
