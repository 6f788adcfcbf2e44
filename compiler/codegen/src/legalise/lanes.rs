//! The last resort: vectors go to a stack slot, and a loop works on one lane at a time.
//!
//! The code is short whatever the lane count. Masked accesses keep a fast path for when all lanes are on.

use super::Legaliser;
use gantry_ir::BinOp::*;
use gantry_ir::{
    Access, AccessKind, Block, CastOp, Cond, Edge, Op, Scalar, SlotData, Space, Type, UnOp, Value,
};

const SCRATCH: Access = Access::plain(Space::Private, 1);
/// The scratch slot has room for three operands, side by side, and then the result.
const RESULT: u8 = 3;

/// A vector in memory.
#[derive(Clone, Copy)]
struct Array {
    address: Value,
    /// Of the vector. In memory, each lane of a mask is an `I32`.
    ty: Type,
    access: Access,
}

fn stored(scalar: Scalar) -> Scalar {
    if scalar == Scalar::Bool { Scalar::I32 } else { scalar }
}

/// The access of one lane of a vector access.
fn of_lane(access: Access) -> Access {
    if access.kind == AccessKind::Streaming { Access { kind: AccessKind::Plain, ..access } } else { access }
}

impl Legaliser<'_> {
    pub(super) fn through_memory(&mut self, op: &Op, ty: Type) -> Option<Value> {
        Some(match *op {
            Op::Load { address, mask: Some(mask), access } => {
                self.masked_load(Array { address, ty, access }, mask)
            }
            Op::Store { address, value, mask: Some(mask), access } => {
                let target = Array { address, ty: self.ty(value), access };
                let fast = Op::Store { address, value, mask: None, access };
                self.unless_all(mask, fast, ty, |this| {
                    let source = this.spill(value, 0);
                    this.copy_lanes(source, target, mask);
                    value
                })
            }
            Op::Gather { mask, .. } | Op::Scatter { mask, .. } => {
                let mut unmasked = op.clone();
                if let Op::Gather { mask, .. } | Op::Scatter { mask, .. } = &mut unmasked {
                    *mask = None;
                }
                match mask.filter(|_| !self.is_cold() && self.has(&unmasked, ty)) {
                    Some(mask) => self.unless_all(mask, unmasked, ty, |this| this.indexed_access(op, ty)),
                    None => self.indexed_access(op, ty),
                }
            }
            Op::ScatterRows { base, index, scale, run, part, value, access } => {
                let (indices, values) = (self.spill(index, 0), self.spill(value, 1));
                self.for_lanes(values.ty.lanes, None, |this, lane| {
                    let position = this.binary_imm(Add, lane, i64::from(part) * i64::from(values.ty.lanes));
                    let row = this.binary_imm(LShr, position, run.ilog2().into());
                    let index = this.read(indices, Some(row));
                    let index = this.cast(CastOp::SExt, index, Scalar::I64);
                    let address = this.indexed(base, index, scale.into());
                    let column = this.binary_imm(And, position, i64::from(run) - 1);
                    let address = this.indexed(address, column, values.ty.scalar.bytes());
                    let element = this.read(values, Some(lane));
                    this.b.store(address, element, access);
                });
                value
            }
            Op::ExtractLane(a, lane) => {
                let (source, lane) = (self.spill(a, 0), self.b.constant(Type::I64, lane.into()));
                self.read(source, Some(lane))
            }
            Op::Permute(a, indices) => {
                let (source, indices) = (self.spill(a, 0), self.spill(indices, 1));
                self.build_vector(ty, None, |this, lane| {
                    let index = this.read(indices, Some(lane));
                    let index = this.binary_imm(And, index, i64::from(ty.lanes) - 1);
                    let index = this.cast(CastOp::ZExt, index, Scalar::I64);
                    this.read(source, Some(index))
                })
            }
            Op::Shuffle(a, order) => self.rearrange(a, a, |this, lane| {
                let (order, place) = (this.b.constant(Type::I64, order.0), this.binary_imm(Shl, lane, 2));
                let source = this.binary(LShr, order, place);
                this.binary_imm(And, source, 15)
            }),
            Op::Zip { high, a, b } => self.rearrange(a, b, |this, lane| {
                let (pair, side) = (this.binary_imm(LShr, lane, 1), this.binary_imm(And, lane, 1));
                let start = this.binary_imm(Shl, side, ty.lanes.ilog2().into());
                let index = this.binary(Add, start, pair);
                this.binary_imm(Add, index, (u8::from(high) * ty.lanes / 2).into())
            }),
            Op::Unzip { odd, a, b } => self.rearrange(a, b, |this, lane| {
                let even = this.binary(Add, lane, lane);
                this.binary_imm(Add, even, odd.into())
            }),
            _ if ty.is_vector() && op.is_lane_wise() => self.lane_by_lane(op, ty),
            _ => return None,
        })
    }

    pub(super) fn is_cold(&self) -> bool {
        self.b.function.blocks[self.b.block].cold
    }

    fn add_block(&mut self, cold: bool) -> Block {
        let block = self.b.add_block();
        self.b.function.blocks[block].cold = cold || self.is_cold();
        block
    }

    fn scratch(&mut self, ty: Type, position: u8) -> Array {
        let room = i64::from(ty.lanes) * 8;
        let data = || SlotData::unnamed(room as u64 * u64::from(RESULT + 1), 16);
        let slot = *self.scratch.get_or_insert_with(|| self.b.function.slots.push(data()));
        let start = self.b.push(Op::SlotAddress(slot), Type::PTR);
        Array { address: self.b.offset(start, room * i64::from(position)), ty, access: SCRATCH }
    }

    fn spill(&mut self, value: Value, position: u8) -> Array {
        let array = self.scratch(self.ty(value), position);
        self.write(array, None, value);
        array
    }

    fn indexed(&mut self, base: Value, index: Value, scale: u32) -> Value {
        let offset = if scale == 1 { index } else { self.binary_imm(Shl, index, scale.ilog2().into()) };
        self.b.binary(PtrAdd, base, offset)
    }

    /// The address, type and access of one lane, or of the whole vector.
    fn place(&mut self, array: Array, lane: Option<Value>) -> (Value, Type, Access) {
        let scalar = stored(array.ty.scalar);
        match lane {
            Some(lane) => {
                (self.indexed(array.address, lane, scalar.bytes()), scalar.into(), of_lane(array.access))
            }
            None => (array.address, array.ty.with_scalar(scalar), array.access),
        }
    }

    fn read(&mut self, array: Array, lane: Option<Value>) -> Value {
        let (address, ty, access) = self.place(array, lane);
        let value = self.b.load(ty, address, access);
        if array.ty.scalar == Scalar::Bool { self.compare_imm(Cond::SLt, value, 0) } else { value }
    }

    fn write(&mut self, array: Array, lane: Option<Value>, value: Value) {
        let (address, ty, access) = self.place(array, lane);
        let value = self.cast(CastOp::SExt, value, ty.scalar);
        self.b.store(address, value, access);
    }

    /// Runs `body` on the `I64` number of each lane that is on, from the lowest up.
    fn for_lanes(&mut self, lanes: u8, mask: Option<Value>, body: impl FnOnce(&mut Self, Value)) {
        let (repeat, done) = (self.add_block(false), self.add_block(false));
        let state = self.b.function.add_param(repeat, Type::I64);
        let again = |next| Edge { target: repeat, arguments: vec![next] };
        if let Some(mask) = mask {
            let bits = self.emit(Op::MaskBits(mask), Type::I64);
            let any = self.compare_imm(Cond::Ne, bits, 0);
            self.b.branch(any, again(bits), done);
        } else {
            let first = self.b.constant(Type::I64, 0);
            self.b.jump(repeat, &[first]);
        }
        self.b.block = repeat;
        let lane = if mask.is_some() { self.unary(UnOp::Ctz, state) } else { state };
        body(self, lane);
        let (next, end) = if mask.is_some() {
            let below = self.binary_imm(Sub, state, 1);
            (self.binary(And, state, below), 0)
        } else {
            (self.binary_imm(Add, state, 1), lanes.into())
        };
        let more = self.compare_imm(Cond::Ne, next, end);
        self.b.branch(more, again(next), done);
        self.b.block = done;
    }

    /// A vector of what `element` gives for each lane that is on, and zero in the others.
    fn build_vector(
        &mut self,
        ty: Type,
        mask: Option<Value>,
        element: impl FnOnce(&mut Self, Value) -> Value,
    ) -> Value {
        let result = self.result_array(ty, mask.is_some());
        self.for_lanes(ty.lanes, mask, |this, lane| {
            let value = element(this, lane);
            this.write(result, Some(lane), value);
        });
        self.read(result, None)
    }

    fn result_array(&mut self, ty: Type, cleared: bool) -> Array {
        if !cleared {
            return self.scratch(ty, RESULT);
        }
        let zero = self.b.constant(ty, 0);
        self.spill(zero, RESULT)
    }

    fn copy_lanes(&mut self, source: Array, target: Array, mask: Value) {
        self.for_lanes(source.ty.lanes, Some(mask), |this, lane| {
            let value = this.read(source, Some(lane));
            this.write(target, Some(lane), value);
        });
    }

    /// Runs `fast` if all lanes are on, and otherwise `slow`, out of line.
    pub(super) fn unless_all(
        &mut self,
        mask: Value,
        fast: Op,
        ty: Type,
        slow: impl FnOnce(&mut Self) -> Value,
    ) -> Value {
        let [fast_block, slow_block, join] = [false, true, false].map(|cold| self.add_block(cold));
        let all = self.emit(Op::All(mask), Type::BOOL);
        self.b.branch(all, fast_block, slow_block);
        let results = usize::from(ty != Type::VOID);
        self.b.block = fast_block;
        let whole = self.emit(fast, ty);
        self.b.jump(join, &[whole][..results]);
        self.b.block = slow_block;
        let partial = slow(self);
        self.b.jump(join, &[partial][..results]);
        self.b.block = join;
        if results == 0 { whole } else { self.b.function.add_param(join, ty) }
    }

    /// The paths join on an address, which is one register however long the vector is.
    fn masked_load(&mut self, source: Array, mask: Value) -> Value {
        let [slow, join] = [true, false].map(|cold| self.add_block(cold));
        let all = self.emit(Op::All(mask), Type::BOOL);
        self.b.branch(all, Edge { target: join, arguments: vec![source.address] }, slow);
        self.b.block = slow;
        let copy = self.result_array(source.ty, true);
        self.copy_lanes(source, copy, mask);
        self.b.jump(join, &[copy.address]);
        self.b.block = join;
        let address = self.b.function.add_param(join, Type::PTR);
        self.b.load(source.ty, address, Access { space: Space::Generic, align: 1, ..source.access })
    }

    /// A gather, which gives its result, or a scatter, which gives a value that nothing uses.
    fn indexed_access(&mut self, op: &Op, ty: Type) -> Value {
        let (Op::Gather { base, index, scale, mask, access }
        | Op::Scatter { base, index, scale, mask, access, .. }) = *op
        else {
            unreachable!("the caller matched the operation");
        };
        let indices = self.spill(index, 0);
        let address = |this: &mut Self, lane| {
            let index = this.read(indices, Some(lane));
            let index = this.cast(CastOp::SExt, index, Scalar::I64);
            this.indexed(base, index, scale.into())
        };
        let Op::Scatter { value, .. } = *op else {
            return self.build_vector(ty, mask, |this, lane| {
                let address = address(this, lane);
                this.b.load(ty.with_lanes(1), address, of_lane(access))
            });
        };
        let values = self.spill(value, 1);
        self.for_lanes(values.ty.lanes, mask, |this, lane| {
            let (address, value) = (address(this, lane), this.read(values, Some(lane)));
            this.b.store(address, value, of_lane(access));
        });
        value
    }

    /// Each lane is the element of `a0 a1 ... b0 b1 ...` that `index` names.
    fn rearrange(&mut self, a: Value, b: Value, index: impl FnOnce(&mut Self, Value) -> Value) -> Value {
        let both = self.spill(a, 0);
        let second = self.b.offset(both.address, both.ty.bytes().into());
        self.write(Array { address: second, ..both }, None, b);
        self.build_vector(both.ty, None, |this, lane| {
            let index = index(this, lane);
            this.read(both, Some(index))
        })
    }

    fn lane_by_lane(&mut self, op: &Op, ty: Type) -> Value {
        let mut operands = Vec::new();
        op.for_each_operand(|operand| {
            let position = operands.len() as u8;
            operands.push(self.uniform_scalar(operand).ok_or_else(|| self.spill(operand, position)));
        });
        self.build_vector(ty, None, |this, lane| {
            let scalars =
                operands.iter().map(|operand| operand.unwrap_or_else(|array| this.read(array, Some(lane))));
            let mut scalars = scalars.collect::<Vec<_>>().into_iter();
            let mut scalar_op = op.clone();
            scalar_op.map_operands(|operand| scalars.next().unwrap_or(operand));
            this.emit(scalar_op, ty.with_lanes(1))
        })
    }
}
