//! Ids, sizes and the addresses of variables, in terms of a bundle's inputs.

use super::Widener;
use super::offsets::Fixed;
use crate::Layout;
use crate::inputs::{Input, header_word};
use gantry_analysis::affine::offsets::Offsets;
use gantry_analysis::shape::Shape;
use gantry_ir::{BinOp, CastOp, Cond, GlobalId, LaunchHeader, Op, Query, Scalar, Space, Type, Value};
use std::mem::offset_of;

impl Widener<'_> {
    fn extent(&mut self, dimension: u8) -> Value {
        match self.shared.plan.extents[usize::from(dimension)] {
            Some(extent) => self.out.constant(Type::I64, extent.into()),
            None => self.input(Input::Extent(dimension)),
        }
    }

    /// The lanes of this bundle that hold a work-item.
    pub(super) fn tail_mask(&mut self) -> Option<Value> {
        if self.shared.plan.whole_bundles || self.lanes == 1 {
            return None;
        }
        if let [Some(x), Some(y), Some(z)] = self.shared.plan.extents
            && self.shared.plan.is_one_bundle()
        {
            return Some(self.lanes_where(|lane| lane < (x * y * z) as usize));
        }
        let (end, position) = match self.shared.plan.layout {
            Layout::Rows(axis) => (self.extent(axis), self.input(Input::Position(axis))),
            Layout::Linear => {
                let [x, y, z] = [0, 1, 2].map(|dimension| self.extent(dimension));
                let area = self.out.binary(BinOp::Mul, x, y);
                (self.out.binary(BinOp::Mul, area, z), self.input(Input::Position(0)))
            }
        };
        let left = self.out.binary(BinOp::Sub, end, position);
        let left = self.out.resize(left, Scalar::I32, false);
        let (index, left) = (self.steps(1), self.splat(left));
        Some(self.out.compare(Cond::SLt, index, left))
    }

    /// Where the work-items are in their tile: a scalar for lane 0, or in the linear layout a vector.
    fn position(&mut self, dimension: u8) -> Value {
        if self.shared.plan.extents[usize::from(dimension)] == Some(1) {
            return self.out.int(Type::I64, 0);
        }
        if self.shared.plan.layout != Layout::Linear {
            return self.input(Input::Position(dimension));
        }
        let first = self.first_linear_id();
        let index = if self.lanes == 1 { first } else { self.strided(first, 1) };
        self.digit(index, dimension)
    }

    fn first_linear_id(&mut self) -> Value {
        let first = self.input(Input::Position(0));
        self.out.resize(first, Scalar::I32, false)
    }

    /// The position in one dimension of a linear id, or of a vector of them.
    fn digit(&mut self, mut index: Value, dimension: u8) -> Value {
        for lower in 0..=dimension {
            let extent = self.extent(lower);
            let extent = self.out.resize(extent, Scalar::I32, false);
            let extent = if self.out.ty(index).is_vector() { self.splat(extent) } else { extent };
            index =
                self.out.binary(if lower == dimension { BinOp::URem } else { BinOp::UDiv }, index, extent);
        }
        self.out.resize(index, Scalar::I64, false)
    }

    /// Adds a scalar to a scalar or a vector.
    fn plus(&mut self, value: Value, scalar: Value) -> Value {
        let addend = if self.out.ty(value).is_vector() { self.splat(scalar) } else { scalar };
        self.out.binary(BinOp::Add, value, addend)
    }

    /// Divides the distance from the start of the range by the group size.
    fn merged_id(&mut self, op: BinOp, dimension: u8) -> Value {
        let (position, start) = (self.position(dimension), self.input(Input::TileStart(dimension)));
        let distance = self.plus(position, start);
        let size = match self.shared.plan.layout == Layout::Rows(dimension) {
            true if op == BinOp::UDiv => return distance,
            true => return self.out.int(Type::I64, 0),
            false => self.answer(Query::EnqueuedLocalSize(dimension)),
        };
        self.out.binary(op, distance, size)
    }

    fn answer(&mut self, query: Query) -> Value {
        let merged = self.shared.plan.merged;
        let mut header = |array: usize, dimension: u8| self.input(Input::header(array, dimension));
        match query {
            Query::WorkDim => header(offset_of!(LaunchHeader, work_dim), 0),
            Query::GlobalSize(dimension) => header(offset_of!(LaunchHeader, global_size), dimension),
            Query::GlobalOffset(dimension) => header(offset_of!(LaunchHeader, global_offset), dimension),
            Query::EnqueuedLocalSize(dimension) => {
                header(offset_of!(LaunchHeader, enqueued_local_size), dimension)
            }
            Query::NumGroups(dimension) => header(offset_of!(LaunchHeader, num_groups), dimension),
            Query::GlobalId(dimension) => {
                let position = self.position(dimension);
                self.global_id(position, dimension)
            }
            Query::LocalId(dimension) if merged => self.merged_id(BinOp::URem, dimension),
            Query::LocalId(dimension) => self.position(dimension),
            Query::GroupId(dimension) if merged => self.merged_id(BinOp::UDiv, dimension),
            Query::GroupId(dimension) => self.input(Input::Tile(dimension)),
            Query::LocalSize(dimension) if merged => {
                let (size, end) = (
                    self.answer(Query::EnqueuedLocalSize(dimension)),
                    self.answer(Query::GlobalSize(dimension)),
                );
                let group = self.merged_id(BinOp::UDiv, dimension);
                let start = self.out.binary(BinOp::Mul, group, size);
                let left = self.out.binary(BinOp::Sub, end, start);
                self.out.binary(BinOp::UMin, size, left)
            }
            Query::LocalSize(dimension) => self.extent(dimension),
            Query::MaxSubGroupSize => self.out.constant(Type::I64, self.lanes.into()),
            Query::SubGroupLocalId => self.out.int(Type::I64, 0),
            Query::SubGroupId => {
                let mut linear = self.input(Input::Position(0));
                if self.shared.plan.layout != Layout::Linear {
                    linear = self.position(2);
                    for dimension in [1, 0] {
                        let (extent, position) = (self.extent(dimension), self.position(dimension));
                        let rows = self.out.binary(BinOp::Mul, linear, extent);
                        linear = self.plus(rows, position);
                    }
                }
                self.out.binary_imm(BinOp::LShr, linear, self.lanes.ilog2().into())
            }
        }
    }

    pub(super) fn query(&mut self, inst: Value, query: Query) {
        let (answer, plan) = (self.answer(query), self.shared.plan);
        let is_followed = plan.thorough && !plan.merged && self.flow.shape(inst) != Shape::Uniform;
        let (offsets, first) = match (query, plan.layout) {
            _ if !is_followed => return self.define_as(inst, answer),
            (Query::LocalId(dimension), Layout::Rows(_)) => {
                let is_whole_row =
                    plan.extents[usize::from(dimension)].is_some_and(|row| row <= self.lanes.into());
                let zeros = if is_whole_row { 64 } else { self.lanes.ilog2() };
                (Offsets::new(Scalar::I64, zeros, 0..self.lanes.into()), answer)
            }
            (Query::LocalId(dimension) | Query::GlobalId(dimension), Layout::Linear)
                if let Some((zeros, lanes)) = self.linear_offsets(dimension) =>
            {
                let first = self.first_linear_id();
                let first = self.digit(first, dimension);
                match query {
                    Query::LocalId(_) => (Offsets::new(Scalar::I64, zeros, lanes.into_iter()), first),
                    _ => (Offsets::new(Scalar::I64, 0, lanes.into_iter()), self.global_id(first, dimension)),
                }
            }
            _ => return self.define_as(inst, answer),
        };
        let form = self.form_of(inst, answer);
        self.define_fixed(inst, form, Some(Fixed { offsets, first, holds: None }));
    }

    /// In the linear layout: the low zero bits of lane 0's position, and what each lane adds to that.
    fn linear_offsets(&self, dimension: u8) -> Option<(u32, Vec<i64>)> {
        let (extents, lanes) = (self.shared.plan.extents, u32::from(self.lanes));
        let below: u32 = extents[..dimension.into()].iter().copied().product::<Option<_>>()?;
        let extent = extents[usize::from(dimension)]?;
        let zeros = match lanes / below {
            _ if self.shared.plan.is_one_bundle() || lanes.is_multiple_of(below * extent) => 64,
            _ if below.is_multiple_of(lanes) => 0,
            span if below.is_power_of_two() && extent.is_multiple_of(span) => span.ilog2(),
            _ => return None,
        };
        Some((zeros, (0..lanes).map(|lane| (lane / below % extent).into()).collect()))
    }

    fn global_id(&mut self, position: Value, dimension: u8) -> Value {
        let (offset, start) =
            (self.answer(Query::GlobalOffset(dimension)), self.input(Input::TileStart(dimension)));
        let origin = self.plus(offset, start);
        self.plus(position, origin)
    }

    /// A word of the launch header, read where it is needed so that callees can have it too.
    pub(super) fn header(&mut self, offset: usize, ty: Type) -> Value {
        let launch = self.input(Input::Launch);
        header_word(&mut self.out, launch, offset, ty)
    }

    pub(super) fn in_arena(&mut self, offset: u64) -> Value {
        let arena = self.input(Input::Arena);
        self.out.offset(arena, offset as i64)
    }

    pub(super) fn global_address(&mut self, id: GlobalId) -> Value {
        match self.shared.locals.offsets.get(&id) {
            Some(&offset) => self.in_arena(offset),
            None => {
                let block = self.header(offset_of!(LaunchHeader, globals), Type::PTR);
                self.out.offset(block, self.shared.globals.offsets[id] as i64)
            }
        }
    }

    pub(super) fn space_of(&mut self, inst: Value, address: Value) {
        let uniform = self.flow.shape(inst) == Shape::Uniform;
        let address = if uniform { self.scalar(address) } else { self.vector(address) };
        let arena = self.input(Input::Arena);
        let bounds = [
            self.out.push(Op::Cast(CastOp::Bitcast, arena), Type::I64),
            self.header(offset_of!(LaunchHeader, arena_size), Type::I64),
            self.header(offset_of!(LaunchHeader, local_arguments), Type::I64),
            self.out.constant(Type::I64, self.shared.locals.end),
        ];
        let [arena, arena_end, private_end, locals_end] =
            bounds.map(|bound| if uniform { bound } else { self.splat(bound) });
        let address = self.out.cast(CastOp::Bitcast, address, Scalar::I64);
        let offset = self.out.binary(BinOp::Sub, address, arena);
        let ty = self.out.ty(offset).with_scalar(Scalar::I32);
        let mut space = self.out.constant(ty, Space::Global as u64);
        for (end, below) in
            [(arena_end, Space::Local), (private_end, Space::Private), (locals_end, Space::Local)]
        {
            let (is_below, below) =
                (self.out.compare(Cond::ULt, offset, end), self.out.constant(ty, below as u64));
            space = self.out.select(is_below, below, space);
        }
        self.define_as(inst, space);
    }
}
