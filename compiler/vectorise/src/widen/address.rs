//! Takes addresses apart: into a root and a constant, or a scalar base and a vector of indices.
//!
//! An index is narrowed to 32 bits only if it counts from an anchor (see [`gantry_analysis::provenance`]) and holds all of the
//! way from there, since a part of that way may be of any size.

use super::Widener;
use gantry_analysis::provenance::SMALL_OBJECT_BYTES;
use gantry_analysis::shape::Shape;
use gantry_ir::{BinOp, CastOp, GlobalId, Op, Scalar, Space, Type, Value};

/// Lane `n` is at `base + index[n] * scale`.
#[derive(Clone, Copy)]
pub(super) struct Indexed {
    pub base: Value,
    pub index: Value,
    pub scale: u8,
}

#[derive(Clone, Copy)]
enum Anchor {
    Variable(GlobalId),
    Param(Value),
    Arena,
}

/// How deep an index is rebuilt in 32 bits before it is simply truncated.
const NARROWING_DEPTH: u32 = 5;
/// A root is closer than this to its accesses, so that it too is within 32 bits of their anchor.
pub(super) const FARTHEST: u64 = 1 << 20;

impl Widener<'_> {
    /// The root of an address, and the small constant that is added to it.
    pub(super) fn without_constant(&self, mut address: Value) -> (Value, i64) {
        let mut sum: i64 = 0;
        while let Op::Binary(BinOp::PtrAdd, base, offset) = *self.definition(address)
            && let Some(bytes) = self.source.as_const(offset)
            && sum.wrapping_add(bytes as i64).unsigned_abs() < FARTHEST
        {
            (address, sum) = (base, sum.wrapping_add(bytes as i64));
        }
        (address, sum)
    }

    /// The value that an address starts from, and the offsets added to it, down to the first that `stop` accepts.
    pub(super) fn terms(&self, mut address: Value, stop: impl Fn(Value) -> bool) -> (Value, Vec<Value>) {
        let mut offsets = Vec::new();
        while let Op::Binary(BinOp::PtrAdd, base, offset) = *self.definition(address)
            && !stop(address)
        {
            offsets.push(offset);
            address = base;
        }
        (address, offsets)
    }

    fn is_uniform_anchor(&self, value: Value) -> bool {
        self.provenances.anchor(value) == Some(value) && self.shape(value) == Shape::Uniform
    }

    /// A scalar address that is within [`SMALL_OBJECT_BYTES`] of every access through `address`.
    fn anchor(&self, address: Value, space: Space) -> Option<Anchor> {
        match self.provenances.anchor(address).map(|anchor| (anchor, self.source.op(anchor))) {
            Some((_, &Op::GlobalAddress(id))) => Some(Anchor::Variable(id)),
            Some((param, Op::Param)) if self.shape(param) == Shape::Uniform => Some(Anchor::Param(param)),
            _ => matches!(space, Space::Private | Space::Local).then_some(Anchor::Arena),
        }
    }

    fn anchor_address(&mut self, anchor: Anchor) -> Value {
        match anchor {
            // The instruction that is the anchor need not dominate this place.
            Anchor::Variable(id) => self.global_address(id),
            Anchor::Param(param) => self.scalar(param),
            // An arena is at most twice as long.
            Anchor::Arena => self.in_arena(SMALL_OBJECT_BYTES),
        }
    }

    /// The `I64` count of bytes between two scalar addresses.
    fn distance(&mut self, from: Value, to: Value) -> Value {
        let [from, to] = [from, to].map(|address| self.as_bits(address));
        self.out.binary(BinOp::Sub, to, from)
    }

    /// Whether the scalar of a strided root is where lane 0 would be, counting back from the active lanes.
    fn is_first_lane_exact(&self, root: Value, space: Space) -> bool {
        !self.shape(root).has_vector() || self.mask.is_none() && self.provenances.is_small(root, space)
    }

    /// The stride of a root, if its active lanes are sure to be evenly spaced.
    pub(super) fn even_stride(&self, root: Value, space: Space) -> Option<i64> {
        let is_even = self.is_first_lane_exact(root, space) || self.anchor(root, space).is_some();
        self.shape(root).stride().filter(|_| is_even)
    }

    /// Lane 0 of a root that has an [`Self::even_stride`].
    pub(super) fn first_lane(&mut self, root: Value, space: Space) -> Value {
        let anchor = self.anchor(root, space).filter(|_| !self.is_first_lane_exact(root, space));
        let Some(anchor) = anchor else { return self.scalar(root) };
        // If lane 0 is inactive, its index may have wrapped where the others' have not.
        let (anchor, index, scale) = match *self.definition(root) {
            Op::Binary(BinOp::PtrAdd, base, offset) if self.is_uniform_anchor(base) => {
                let (index, scale) = self.without_scale(offset);
                (self.scalar(base), self.scalar(index), scale)
            }
            _ => {
                let (anchor, first) = (self.anchor_address(anchor), self.scalar(root));
                (anchor, self.distance(anchor, first), 1)
            }
        };
        self.at_low_index(anchor, index, scale)
    }

    /// The address within reach of a root's anchor that has the low 32 bits of `first`.
    pub(super) fn near_anchor(&mut self, first: Value, root: Value, space: Space) -> Option<Value> {
        let anchor = self.anchor_address(self.anchor(root, space)?);
        let index = self.distance(anchor, first);
        Some(self.at_low_index(anchor, index, 1))
    }

    fn at_low_index(&mut self, anchor: Value, index: Value, scale: i64) -> Value {
        let index = self.out.resize(index, Scalar::I32, true);
        let index = self.out.resize(index, Scalar::I64, true);
        let offset = self.times(index, scale);
        self.out.binary(BinOp::PtrAdd, anchor, offset)
    }

    pub(super) fn strided_index(&mut self, base: Value, stride: i64) -> Indexed {
        Indexed { base, index: self.steps(stride), scale: 1 }
    }

    pub(super) fn indexed(&mut self, address: Value, space: Space) -> Indexed {
        self.narrowly_indexed(address, space).unwrap_or_else(|| {
            let (base, index) = (self.out.constant(Type::PTR, 0), self.vector(address));
            Indexed { base, index: self.as_bits(index), scale: 1 }
        })
    }

    /// With indices of 32 bits, if those are enough.
    fn narrowly_indexed(&mut self, address: Value, space: Space) -> Option<Indexed> {
        let (start, offsets) = self.terms(address, |address| !self.shape(address).has_vector());
        let (stride, is_start_exact) = (self.shape(start).stride()?, !self.shape(start).has_vector());
        let (uniform, varying): (Vec<Value>, Vec<Value>) =
            offsets.into_iter().partition(|&offset| self.shape(offset) == Shape::Uniform);
        // If only the low 32 bits of the start are known, the index cannot spare any for a scale.
        let least_factor = if is_start_exact { 8 | stride } else { 1 };
        let factors = varying.iter().fold(least_factor, |bits, &offset| bits | self.without_scale(offset).1);
        let scale = 1 << factors.trailing_zeros();
        let is_exact = is_start_exact
            && match varying[..] {
                [] => true,
                [offset] => stride == 0 && self.fits_an_index(offset, scale),
                _ => false,
            };
        let needs_no_anchor = is_exact || uniform.is_empty() && self.is_uniform_anchor(start);
        let anchor = if needs_no_anchor { None } else { Some(self.anchor(address, space)?) };

        let mut base = self.scalar(start);
        for offset in uniform {
            let offset = self.scalar(offset);
            base = self.out.binary(BinOp::PtrAdd, base, offset);
        }
        let mut parts = Vec::new();
        for offset in varying {
            let (term, factor) = self.without_scale(offset);
            let term = self.narrow(term);
            parts.push(self.times(term, factor / scale));
        }
        if let Some(anchor) = anchor {
            // The way from the anchor to the base joins the index, apart from what the scale cannot express.
            let anchor = self.anchor_address(anchor);
            let way = self.distance(anchor, base);
            let remainder = self.out.binary_imm(BinOp::And, way, scale - 1);
            base = self.out.binary(BinOp::PtrAdd, anchor, remainder);
            let elements = self.out.binary_imm(BinOp::LShr, way, scale.ilog2().into());
            let elements = self.out.resize(elements, Scalar::I32, false);
            parts.push(self.strided(elements, stride / scale));
        } else if stride != 0 || parts.is_empty() {
            parts.push(self.steps(stride / scale));
        }
        let index = parts.into_iter().reduce(|sum, part| self.out.binary(BinOp::Add, sum, part))?;
        Some(Indexed { base, index, scale: scale as u8 })
    }

    /// Whether an offset divided by `scale` is an `I32`, whatever the values that it is made from.
    fn fits_an_index(&self, offset: Value, scale: i64) -> bool {
        let (term, factor) = self.without_scale(offset);
        let Op::Cast(op @ (CastOp::SExt | CastOp::ZExt), small) = *self.definition(term) else {
            return false;
        };
        let magnitude_bits = self.source.ty(small).scalar.bits() - u32::from(op == CastOp::SExt);
        (factor / scale) << magnitude_bits <= 1 << 31
    }

    /// The low 32 bits of an `I64`, as a vector, computed without 64-bit lanes where that is possible.
    pub(super) fn narrow(&mut self, value: Value) -> Value {
        self.narrow_to_depth(value, NARROWING_DEPTH)
    }

    fn narrow_to_depth(&mut self, value: Value, depth: u32) -> Value {
        if let Some(stride) = self.shape(value).stride() {
            let first = self.scalar(value);
            let first = self.out.resize(first, Scalar::I32, false);
            return self.strided(first, stride);
        }
        match *self.definition(value) {
            Op::Cast(op @ (CastOp::SExt | CastOp::ZExt), small) => {
                let small = self.vector(small);
                self.out.cast(op, small, Scalar::I32)
            }
            Op::Binary(op, a, b) if depth > 0 && self.keeps_low_bits(op, b) => {
                let (a, b) = (self.narrow_to_depth(a, depth - 1), self.narrow_to_depth(b, depth - 1));
                self.out.binary(op, a, b)
            }
            _ => {
                let wide = self.vector(value);
                self.out.resize(wide, Scalar::I32, false)
            }
        }
    }

    /// Whether the low half of the result depends on the low halves of the operands alone.
    fn keeps_low_bits(&self, op: BinOp, second: Value) -> bool {
        match op {
            BinOp::Add | BinOp::Sub | BinOp::Mul | BinOp::And | BinOp::Or | BinOp::Xor => true,
            BinOp::Shl => self.source.as_const(second).is_some_and(|count| count < 32),
            _ => false,
        }
    }

    /// Splits a product with a positive constant.
    fn without_scale(&self, offset: Value) -> (Value, i64) {
        let Op::Binary(op, index, amount) = *self.definition(offset) else { return (offset, 1) };
        match (op, self.source.as_const(amount)) {
            (BinOp::Shl, Some(count @ 0..30)) => (index, 1 << count),
            (BinOp::Mul, Some(factor @ 1..0x4000_0000)) => (index, factor as i64),
            _ => (offset, 1),
        }
    }
}
