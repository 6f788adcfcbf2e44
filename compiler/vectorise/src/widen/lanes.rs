//! Runs scalar code once for each active lane. Vectors pass through scratch cells in the arena.

use super::Widener;
use crate::arena::reserve;
use gantry_analysis::shape::Shape;
use gantry_ir::{Access, BinOp, Block, Cond, Edge, Op, Scalar, Space, Type, UnOp, Value};

/// Scratch differs from bundle to bundle, as private memory does.
pub(super) const SCRATCH: Access = Access::plain(Space::Private, 1);

/// A value that can be read one lane at a time.
#[derive(Clone, Copy)]
pub(super) enum Spilled {
    Uniform(Value),
    Cell(Value, Scalar),
}

/// The scalar that stands for `scalar` in memory.
pub(super) fn stored_as(scalar: Scalar) -> Scalar {
    if scalar == Scalar::Bool { Scalar::I32 } else { scalar }
}

impl Widener<'_> {
    /// The address of a cell that holds any vector. Each operation numbers its cells from zero.
    pub(super) fn cell(&mut self, number: usize) -> Value {
        while self.cells.len() <= number {
            self.cells.push(reserve(self.arena_end, 8 * u64::from(self.lanes), 64));
        }
        self.in_arena(self.cells[number])
    }

    /// Stores a scalar or vector of any type.
    pub(super) fn put(&mut self, address: Value, value: Value) {
        let stored = self.out.cast(gantry_ir::CastOp::ZExt, value, stored_as(self.out.ty(value).scalar));
        self.out.store(address, stored, SCRATCH);
    }

    pub(super) fn take(&mut self, address: Value, ty: Type) -> Value {
        let stored = self.out.load(ty.with_scalar(stored_as(ty.scalar)), address, SCRATCH);
        if ty.scalar == Scalar::Bool { self.out.compare_imm(Cond::Ne, stored, 0) } else { stored }
    }

    pub(super) fn spill_vector(&mut self, vector: Value, cell: usize) -> Spilled {
        let address = self.cell(cell);
        self.put(address, vector);
        Spilled::Cell(address, self.out.ty(vector).scalar)
    }

    pub(super) fn spill(&mut self, value: Value, cell: usize) -> Spilled {
        if self.shape(value) == Shape::Uniform {
            return Spilled::Uniform(self.scalar(value));
        }
        let vector = self.vector(value);
        self.spill_vector(vector, cell)
    }

    fn lane_address(&mut self, cell: Value, scalar: Scalar, lane: Value) -> Value {
        let offset = self.times(lane, stored_as(scalar).bytes().into());
        self.out.binary(BinOp::PtrAdd, cell, offset)
    }

    pub(super) fn lane_of(&mut self, spilled: Spilled, lane: Value) -> Value {
        match spilled {
            Spilled::Uniform(value) => value,
            Spilled::Cell(cell, scalar) => {
                let address = self.lane_address(cell, scalar, lane);
                self.take(address, scalar.into())
            }
        }
    }

    pub(super) fn set_lane(&mut self, cell: Value, lane: Value, value: Value) {
        let address = self.lane_address(cell, self.out.ty(value).scalar, lane);
        self.put(address, value);
    }

    /// A new block, which is cold if the current one is.
    pub(super) fn add_similar_block(&mut self) -> Block {
        let block = self.out.add_block();
        self.out.function.blocks[block].cold = self.out.function.blocks[self.out.block].cold;
        block
    }

    pub(super) fn without_lowest(&mut self, bits: Value) -> Value {
        let below = self.out.binary_imm(BinOp::Sub, bits, 1);
        self.out.binary(BinOp::And, bits, below)
    }

    /// Runs `body` with the `I64` number of each active lane, in rising order.
    pub(super) fn for_each_lane(&mut self, mut body: impl FnMut(&mut Self, Value)) {
        if self.lanes == 1 {
            let zero = self.out.int(Type::I64, 0);
            return body(self, zero);
        }
        let active = self.mask.is_some().then(|| self.active_bits());
        self.for_each_lane_in(active, body);
    }

    /// The lanes are those with a bit in `bits`, which is not zero, or else all of them.
    pub(super) fn for_each_lane_in(&mut self, bits: Option<Value>, mut body: impl FnMut(&mut Self, Value)) {
        let (turn, done) = (self.add_similar_block(), self.add_similar_block());
        let state = self.out.function.add_param(turn, Type::I64);
        let start = bits.unwrap_or_else(|| self.out.int(Type::I64, 0));
        self.out.jump(turn, &[start]);
        self.out.block = turn;
        let (next, end) = if bits.is_some() {
            let lane = self.out.unary(UnOp::Ctz, state);
            body(self, lane);
            (self.without_lowest(state), 0)
        } else {
            body(self, state);
            (self.out.binary_imm(BinOp::Add, state, 1), self.lanes.into())
        };
        let more = self.out.compare_imm(Cond::Ne, next, end);
        self.out.branch(more, Edge { target: turn, arguments: vec![next] }, done);
        self.out.block = done;
    }

    pub(super) fn first_active_lane(&mut self, vector: Value) -> Value {
        let scalar = self.out.ty(vector).scalar;
        if self.mask.is_none() && scalar != Scalar::Bool {
            return self.out.push(Op::ExtractLane(vector, 0), scalar.into());
        }
        let (lanes, active) = (self.spill_vector(vector, 0), self.active_bits());
        let first = self.out.unary(UnOp::Ctz, active);
        self.lane_of(lanes, first)
    }

    /// What is left in memory when all active lanes store a value at one address.
    pub(super) fn last_active_lane(&mut self, value: Value) -> Value {
        if self.mask.is_none() && self.shape(value) != Shape::Uniform {
            let vector = self.vector(value);
            return self.out.push(Op::ExtractLane(vector, self.lanes - 1), self.source.ty(value));
        }
        let spilled = self.spill(value, 0);
        if let Spilled::Uniform(scalar) = spilled {
            return scalar;
        }
        let bits = self.active_bits();
        let above = self.out.unary(UnOp::Clz, bits);
        let lane = self.out.binary_imm(BinOp::Xor, above, 63);
        self.lane_of(spilled, lane)
    }
}
