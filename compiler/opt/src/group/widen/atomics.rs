//! Atomic operations, one lane at a time.
//!
//! A group runs on one thread, so those on local memory need no lock. Lanes that all update one global address
//! are combined first, and take the lock once.

use super::Widener;
use super::address::Indexed;
use super::lanes::Spilled;
use crate::group::notes::Finding;
use crate::group::shape::Shape;
use gantry_ir::{Access, AccessKind, AtomicOp, BinOp, Cond, Op, Scalar, Space, Type, UnOp, Value};

/// Volatile, since bundles must not be taken to read the same value.
const LOCAL: Access = Access { space: Space::Local, kind: AccessKind::Volatile, align: 4 };

fn identity_of(op: BinOp, scalar: Scalar) -> u64 {
    match op {
        BinOp::And | BinOp::UMin => u64::MAX,
        BinOp::SMin => u64::MAX >> (65 - scalar.bits()),
        BinOp::SMax => 1 << (scalar.bits() - 1),
        _ => 0,
    }
}

impl Widener<'_> {
    /// Rewrites an atomic load, store, update or exchange.
    pub(super) fn atomic_access(&mut self, inst: Value, address: Value) {
        let ty = self.source.ty(inst);
        if self.lanes == 1 {
            let mut op = self.source.op(inst).clone();
            op.map_operands(|operand| self.scalar(operand));
            let result = self.scalar_atomic(op, ty);
            return self.define_as(inst, result);
        }
        self.note(Finding::LaneByLane);
        let space = match *self.source.op(inst) {
            Op::Atomic { op, value, space, .. }
                if self.shape(address) == Shape::Uniform && op != AtomicOp::Exchange =>
            {
                return self.combined_update(inst, op, address, value, space);
            }
            Op::Atomic { space, .. } | Op::CompareExchange { space, .. } => space,
            Op::Load { access, .. } | Op::Store { access, .. } => access.space,
            _ => unreachable!("{inst} is not atomic"),
        };
        let Indexed { base, index, scale } = self.indexed(address, space);
        let (results, index) = (self.cell(0), self.spill_vector(index, 1));
        let mut operands: Vec<Spilled> = Vec::new();
        self.source.op(inst).for_each_operand(|operand| {
            let spilled = if operands.is_empty() { index } else { self.spill(operand, operands.len() + 1) };
            operands.push(spilled);
        });
        let is_used = self.used.contains(inst);
        self.for_each_lane(|this, lane| {
            let mut scalars: Vec<Value> =
                operands.iter().map(|&operand| this.lane_of(operand, lane)).collect();
            let index = this.out.resize(scalars[0], Scalar::I64, true);
            let offset = this.times(index, scale.into());
            scalars[0] = this.out.binary(BinOp::PtrAdd, base, offset);
            let (mut op, mut scalars) = (this.source.op(inst).clone(), scalars.into_iter());
            op.map_operands(|operand| scalars.next().unwrap_or(operand));
            let result = this.scalar_atomic(op, ty);
            if is_used {
                this.set_lane(results, lane, result);
            }
        });
        if is_used {
            let result = self.take(results, self.vector_type(ty.scalar));
            self.define_as(inst, result);
        }
    }

    fn scalar_atomic(&mut self, op: Op, ty: Type) -> Value {
        match op {
            Op::Atomic { op, address, value, space: Space::Local } => {
                let old = self.out.load(ty, address, LOCAL);
                let new = op.arithmetic().map_or(value, |op| self.out.binary(op, old, value));
                self.out.store(address, new, LOCAL);
                old
            }
            Op::CompareExchange { address, expected, value, space: Space::Local } => {
                let old = self.out.load(ty, address, LOCAL);
                let matches = self.out.compare(Cond::Eq, old, expected);
                let new = self.out.select(matches, value, old);
                self.out.store(address, new, LOCAL);
                old
            }
            other => self.out.push(other, ty),
        }
    }

    /// Each lane gets the old value as the lanes before it would have left it.
    fn combined_update(&mut self, inst: Value, op: AtomicOp, address: Value, value: Value, space: Space) {
        let (ty, is_used) = (self.source.ty(inst), self.used.contains(inst));
        let apply = op.arithmetic().expect("an exchange is never combined");
        let combine = if apply == BinOp::Sub { BinOp::Add } else { apply };
        let (before, value) = (self.cell(0), self.spill(value, 1));
        let total = match value {
            Spilled::Uniform(each) if combine == BinOp::Add && !is_used => {
                let bits = self.active_bits();
                let count = self.out.unary(UnOp::Popcount, bits);
                let count = self.out.resize(count, ty.scalar, false);
                self.out.binary(BinOp::Mul, each, count)
            }
            _ => {
                let (total, identity) =
                    (self.out.variable(ty), self.out.constant(ty, identity_of(combine, ty.scalar)));
                self.out.assign(total, identity);
                self.for_each_lane(|this, lane| {
                    let (so_far, own) = (this.out.read(total), this.lane_of(value, lane));
                    if is_used {
                        this.set_lane(before, lane, so_far);
                    }
                    let sum = this.out.binary(combine, so_far, own);
                    this.out.assign(total, sum);
                });
                self.out.read(total)
            }
        };
        let address = self.scalar(address);
        let old = self.scalar_atomic(Op::Atomic { op, address, value: total, space }, ty);
        if is_used {
            let (old, before) = (self.splat(old), self.take(before, self.vector_type(ty.scalar)));
            let result = self.out.binary(apply, old, before);
            self.define_as(inst, result);
        }
    }
}
