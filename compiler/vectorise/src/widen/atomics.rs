//! Atomic operations, one lane at a time.
//!
//! A group runs on one thread, so those on local memory need no lock. Lanes that all update one address are
//! combined first, and take the lock once. So are neighbours whose global addresses turn out to be equal.

use super::Widener;
use super::address::Indexed;
use super::lanes::Spilled;
use crate::inputs::Input;
use crate::notes::Finding;
use crate::tally::Tally;
use gantry_analysis::shape::Shape;
use gantry_ir::{Access, AccessKind, AtomicOp, BinOp, Cond, Edge, Op, Scalar, Space, Type, UnOp, Value};

/// Volatile, since bundles must not be taken to read the same value.
const LOCAL: Access = Access { space: Space::Local, kind: AccessKind::Volatile, align: 4 };

/// How the operands of two updates make that of one. Of two exchanges, the later counts.
fn combiner(op: AtomicOp) -> Option<BinOp> {
    if op == AtomicOp::Sub { Some(BinOp::Add) } else { op.arithmetic() }
}

fn identity_of(op: AtomicOp, scalar: Scalar) -> u64 {
    match op {
        AtomicOp::And | AtomicOp::UMin => u64::MAX,
        AtomicOp::SMin => u64::MAX >> (65 - scalar.bits()),
        AtomicOp::SMax => 1 << (scalar.bits() - 1),
        _ => 0,
    }
}

impl<'a> Widener<'a> {
    /// Rewrites an atomic load, store, update or exchange.
    pub(super) fn atomic_access(&mut self, inst: Value, address: Value) {
        if self.lanes == 1 {
            let mut op = self.source.op(inst).clone();
            op.map_operands(|operand| self.scalar(operand));
            let result = self.scalar_atomic(inst, op);
            return self.define_as(inst, result);
        }
        self.note(Finding::LaneByLane);
        let space = match *self.source.op(inst) {
            Op::Atomic { space, .. } | Op::CompareExchange { space, .. } => space,
            Op::Load { access, .. } | Op::Store { access, .. } => access.space,
            _ => unreachable!("{inst} is not atomic"),
        };
        let is_update = matches!(self.source.op(inst), Op::Atomic { .. });
        let result = match self.shape(address) {
            Shape::Uniform if is_update => {
                let address = self.scalar(address);
                self.combined_update(inst, address)
            }
            shape => {
                let places = self.indexed(address, space);
                // A tally makes each addition cheaper than a look for runs, whose branches are hard to predict.
                if is_update
                    && shape == Shape::Varying
                    && space != Space::Local
                    && self.tally_for(inst).is_none()
                {
                    self.update_by_runs(inst, &places)
                } else {
                    self.lane_by_lane(inst, &places)
                }
            }
        };
        if let Some(result) = result {
            self.define_as(inst, result);
        }
    }

    fn place_of_lane(&mut self, places: &Indexed, index: Value) -> Value {
        let index = self.out.resize(index, Scalar::I64, true);
        let offset = self.times(index, places.scale.into());
        self.out.binary(BinOp::PtrAdd, places.base, offset)
    }

    /// A lock waits for its cache line before the next can start. Asking for all of them first overlaps the waits.
    fn claim_lines(&mut self, places: &Indexed, indices: Spilled) {
        self.for_each_lane(|this, lane| {
            let index = this.lane_of(indices, lane);
            let address = this.place_of_lane(places, index);
            this.out.push(Op::Prefetch { address, write: true }, Type::VOID);
        });
    }

    fn update_parts(&self, inst: Value) -> (AtomicOp, Value, Space) {
        match *self.source.op(inst) {
            Op::Atomic { op, value, space, .. } => (op, value, space),
            _ => unreachable!("{inst} is no update"),
        }
    }

    /// Takes the lock once for each run of active lanes with one address, as in a bitmap or in sums by a sorted key.
    fn update_by_runs(&mut self, inst: Value, places: &Indexed) -> Option<Value> {
        let (op, value, space) = self.update_parts(inst);
        let (ty, is_used) = (self.source.ty(inst), self.used.contains(inst));
        let (results, indices, values) =
            (self.cell(0), self.spill_vector(places.index, 1), self.spill(value, 2));
        self.claim_lines(places, indices);
        let (active, identity) = (self.active_bits(), self.out.constant(ty, identity_of(op, ty.scalar)));
        let [run, member, look_ahead, end_of_run, done] = [(); 5].map(|()| self.add_similar_block());
        self.out.jump(run, &[active]);

        self.out.block = run;
        let from_run = self.out.function.add_param(run, Type::I64);
        let first = self.out.unary(UnOp::Ctz, from_run);
        let index = self.lane_of(indices, first);
        self.out.jump(member, &[from_run, first, identity]);

        self.out.block = member;
        let [from_lane, lane, so_far] =
            [Type::I64, Type::I64, ty].map(|ty| self.out.function.add_param(member, ty));
        let own = self.lane_of(values, lane);
        let total = combiner(op).map_or(own, |op| self.out.binary(op, so_far, own));
        let rest = self.without_lowest(from_lane);
        let has_next = self.out.compare_imm(Cond::Ne, rest, 0);
        self.out.branch(has_next, look_ahead, end_of_run);

        self.out.block = look_ahead;
        let next = self.out.unary(UnOp::Ctz, rest);
        let next_index = self.lane_of(indices, next);
        let is_same = self.out.compare(Cond::Eq, next_index, index);
        self.out.branch(is_same, Edge { target: member, arguments: vec![rest, next, total] }, end_of_run);

        self.out.block = end_of_run;
        let address = self.place_of_lane(places, index);
        let old = self.scalar_atomic(inst, Op::Atomic { op, address, value: total, space });
        if is_used {
            let (members, seen) = (self.out.binary(BinOp::Xor, from_run, rest), self.out.variable(ty));
            self.out.assign(seen, old);
            self.for_each_lane_in(Some(members), |this, lane| {
                let (old, own) = (this.out.read(seen), this.lane_of(values, lane));
                this.set_lane(results, lane, old);
                let new = op.arithmetic().map_or(own, |op| this.out.binary(op, old, own));
                this.out.assign(seen, new);
            });
        }
        let more = self.out.compare_imm(Cond::Ne, rest, 0);
        self.out.branch(more, Edge { target: run, arguments: vec![rest] }, done);
        self.out.block = done;
        is_used.then(|| self.take(results, self.vector_type(ty.scalar)))
    }

    /// Gives the result, if anything uses it.
    fn lane_by_lane(&mut self, inst: Value, places: &Indexed) -> Option<Value> {
        let (ty, is_used) = (self.source.ty(inst), self.used.contains(inst));
        let (results, index) = (self.cell(0), self.spill_vector(places.index, 1));
        if let Op::CompareExchange { address, space, .. } = *self.source.op(inst)
            && space != Space::Local
            && self.shape(address) == Shape::Varying
        {
            self.claim_lines(places, index);
        }
        let mut operands: Vec<Spilled> = Vec::new();
        self.source.op(inst).for_each_operand(|operand| {
            let spilled = if operands.is_empty() { index } else { self.spill(operand, operands.len() + 1) };
            operands.push(spilled);
        });
        self.for_each_lane(|this, lane| {
            let mut scalars: Vec<Value> =
                operands.iter().map(|&operand| this.lane_of(operand, lane)).collect();
            scalars[0] = this.place_of_lane(places, scalars[0]);
            let (mut op, mut scalars) = (this.source.op(inst).clone(), scalars.into_iter());
            op.map_operands(|operand| scalars.next().unwrap_or(operand));
            let result = this.scalar_atomic(inst, op);
            if is_used {
                this.set_lane(results, lane, result);
            }
        });
        is_used.then(|| self.take(results, self.vector_type(ty.scalar)))
    }

    fn tally_for(&self, inst: Value) -> Option<(&'a Tally, usize)> {
        let Op::Atomic { address, .. } = *self.source.op(inst) else { return None };
        let is_kernel = self.id == self.shared.instances[0].function;
        let tally = self.shared.tally.as_ref().filter(|_| is_kernel)?;
        Some((tally, tally.buffer_of(self.source, address)?))
    }

    /// `op` is `inst` on scalars.
    fn scalar_atomic(&mut self, inst: Value, op: Op) -> Value {
        let ty = self.source.ty(inst);
        match op {
            Op::Atomic { op, address, value, .. } if let Some((tally, buffer)) = self.tally_for(inst) => {
                let amount = if op == AtomicOp::Sub { self.out.unary(UnOp::Neg, value) } else { value };
                let inputs = [Input::Launch, Input::Arena].map(|input| self.input(input));
                tally.add(&mut self.out, inputs, buffer, address, amount);
                self.out.function.undef(ty)
            }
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

    /// Updates one scalar address for all lanes. Each gets the old value as the lanes before it would have left it.
    fn combined_update(&mut self, inst: Value, address: Value) -> Option<Value> {
        let (op, value, space) = self.update_parts(inst);
        let (ty, is_used) = (self.source.ty(inst), self.used.contains(inst));
        let combine = combiner(op);
        let (before, value) = (self.cell(0), self.spill(value, 1));
        let total = match value {
            Spilled::Uniform(each) if combine == Some(BinOp::Add) && !is_used => {
                let bits = self.active_bits();
                let count = self.out.unary(UnOp::Popcount, bits);
                let count = self.out.resize(count, ty.scalar, false);
                self.out.binary(BinOp::Mul, each, count)
            }
            _ => {
                let identity = self.out.constant(ty, identity_of(op, ty.scalar));
                let total = self.out.variable(ty);
                self.out.assign(total, identity);
                self.for_each_lane(|this, lane| {
                    let (so_far, own) = (this.out.read(total), this.lane_of(value, lane));
                    if is_used {
                        this.set_lane(before, lane, so_far);
                    }
                    let sum = combine.map_or(own, |op| this.out.binary(op, so_far, own));
                    this.out.assign(total, sum);
                });
                self.out.read(total)
            }
        };
        let old = self.scalar_atomic(inst, Op::Atomic { op, address, value: total, space });
        is_used.then(|| match op.arithmetic() {
            Some(apply) => {
                let (old, before) = (self.splat(old), self.take(before, self.vector_type(ty.scalar)));
                self.out.binary(apply, old, before)
            }
            None => {
                let active = self.active_bits();
                let first = self.out.unary(UnOp::Ctz, active);
                self.set_lane(before, first, old);
                self.take(before, self.vector_type(ty.scalar))
            }
        })
    }
}
