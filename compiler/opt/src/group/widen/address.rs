//! Takes addresses apart: into a root and a constant, or a scalar base and a vector of indices.

use super::Widener;
use crate::group::shape::Shape;
use gantry_ir::{BinOp, CastOp, Op, Scalar, Space, Type, Value};

/// Lane `n` is at `base + index[n] * scale`.
#[derive(Clone, Copy)]
pub(super) struct Indexed {
    pub base: Value,
    pub index: Value,
    pub scale: u8,
}

/// How deep an index is rebuilt in 32 bits before it is simply truncated.
const NARROWING_DEPTH: u32 = 5;

impl Widener<'_> {
    /// The address without the constants added to it, and their sum.
    pub(super) fn without_constant(&self, mut address: Value) -> (Value, i64) {
        let mut sum: i64 = 0;
        while let Op::Binary(BinOp::PtrAdd, base, offset) = *self.definition(address)
            && let Some(bytes) = self.source.as_const(offset)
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

    pub(super) fn strided_index(&mut self, base: Value, stride: i64) -> Indexed {
        Indexed { base, index: self.steps(stride), scale: 1 }
    }

    pub(super) fn indexed(&mut self, address: Value, space: Space) -> Indexed {
        let (root, offsets) = self.terms(address, |address| self.shape(address) != Shape::Varying);
        let near = self.shared.plan.near || matches!(space, Space::Local | Space::Private);
        let Some(stride) = self.shape(root).stride().filter(|_| near && self.source.as_const(root).is_none())
        else {
            let (base, index) = (self.out.constant(Type::PTR, 0), self.vector(address));
            return Indexed { base, index: self.out.cast(CastOp::Bitcast, index, Scalar::I64), scale: 1 };
        };
        let mut base = self.scalar(root);
        let (uniform, varying): (Vec<Value>, Vec<Value>) =
            offsets.into_iter().partition(|&offset| self.shape(offset) == Shape::Uniform);
        for offset in uniform {
            let offset = self.scalar(offset);
            base = self.out.binary(BinOp::PtrAdd, base, offset);
        }
        let factors = varying.iter().fold(8 | stride, |bits, &offset| bits | self.without_scale(offset).1);
        let scale = 1 << factors.trailing_zeros();
        let mut index = (stride != 0 || varying.is_empty()).then(|| self.steps(stride / scale));
        for offset in varying {
            let (term, factor) = self.without_scale(offset);
            let term = self.narrow(term);
            let term = self.times(term, factor / scale);
            index = Some(index.map_or(term, |sum| self.out.binary(BinOp::Add, sum, term)));
        }
        Indexed { base, index: index.expect("an index has a term"), scale: scale as u8 }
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
}
