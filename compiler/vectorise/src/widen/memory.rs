//! Loads and stores outside interleaved private memory: emits each batch as the [planner](super::planner) says.

use super::Widener;
use super::batches::{Batch, Member};
use super::planner::{AccessPlan, Dense, DenseMethod, Planner, Spacing};
use super::run_lengths::RunLength;
use crate::arena::{ARENA_SLACK, operations, root_of};
use crate::notes::Finding;
use gantry_analysis::affine::speculation::Speculation;
use gantry_ir::{Access, AccessKind, BinOp, CastOp, Cond, Module, Op, Scalar, Space, Type, Value};

const CACHE_LINE: u32 = 64;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum StoreMode {
    Plain,
    /// Whole and aligned cache lines bypass the cache.
    Streaming,
    /// Inactive lanes write back what they find, so that no mask is needed. Only one thread may use the memory.
    Blended,
}

/// Whether the kernel may tell another thread, before it ends, that its stores are done. Stores that bypass the
/// cache could be overtaken by that news.
pub(super) fn may_publish(module: &Module) -> bool {
    let is_shared = |space: Space| matches!(space, Space::Global | Space::Generic);
    module.functions.values().flat_map(operations).any(|op| match *op {
        Op::Store { access, .. } => access.kind != AccessKind::Plain && is_shared(access.space),
        Op::Atomic { space, .. } | Op::CompareExchange { space, .. } => is_shared(space),
        _ => *op == Op::Fence,
    })
}

/// Whether inactive lanes may make these accesses too, if no two lanes are further apart than `spread` bytes.
pub(super) fn is_within_slack(members: &[Member], spread: i64) -> bool {
    let Access { space, kind, .. } = members[0].access;
    (space, kind) == (Space::Local, AccessKind::Plain) && spread + i64::from(CACHE_LINE) <= ARENA_SLACK as i64
}

impl Widener<'_> {
    pub(super) fn body(&mut self, insts: &[Value]) {
        let mut batches = self.batches(insts);
        for &inst in insts {
            self.out.loc = self.source.values[inst].loc;
            match self.as_member(inst) {
                Some((root, member)) if self.is_interleaved(member.access) => {
                    self.private_access(root, member)
                }
                Some(_) => batches.remove(&inst).into_iter().for_each(|batch| self.batch(&batch)),
                None => self.instruction(inst),
            }
        }
    }

    pub(super) fn is_interleaved(&self, access: Access) -> bool {
        access.space == Space::Private && self.shared.private.interleaved && self.lanes > 1
    }

    fn spacing(&self, root: Value, space: Space) -> Spacing {
        match self.even_stride(root, space) {
            Some(stride) => Spacing::Even(stride),
            None => Speculation::new(self.source, self.flow, self.at, self.lanes, root, &|value| {
                self.likely[value].known()
            })
            .map_or(Spacing::Unknown, Spacing::Speculated),
        }
    }

    fn batch(&mut self, &Batch { root, ref members }: &Batch) {
        let (space, plan) = (members[0].access.space, self.shared.plan);
        let (lanes, target) = (self.lanes, self.shared.target);
        let planner = Planner { members, lanes, target, thorough: plan.thorough, in_groups: !plan.merged };
        let streams = self.streams.contains(root_of(self.source, root));
        let mode = if streams { StoreMode::Streaming } else { StoreMode::Plain };
        let fixed = self.even_stride(root, space).is_none().then(|| self.fixed_place(root, space)).flatten();
        let is_certain = fixed.as_ref().is_some_and(|place| place.holds.is_none());
        let spacing = if is_certain { Spacing::Unknown } else { self.spacing(root, space) };
        // Where a clamp does change lanes, a speculation still has its window.
        let is_likely = matches!(&spacing, Spacing::Speculated(found) if found.may_hold);
        let results = match fixed.filter(|_| !is_likely) {
            Some(place) => self.fixed_batch(root, &place, &planner, mode),
            None => self.planned_batch(root, planner.plan(spacing), members, mode),
        };
        members.iter().zip(results).for_each(|(member, result)| self.define_as(member.inst, result));
    }

    /// Gives the result of each load.
    fn planned_batch(
        &mut self,
        root: Value,
        plan: AccessPlan,
        members: &[Member],
        mode: StoreMode,
    ) -> Vec<Value> {
        let space = members[0].access.space;
        match plan {
            AccessPlan::Dense(dense) => {
                self.note(dense.finding());
                let first = self.first_lane(root, space);
                self.dense_batch(first, dense, members, mode)
            }
            AccessPlan::Sparse(stride, pieces) => {
                self.note_pieces(&pieces, members);
                let first = self.first_lane(root, space);
                let place = self.strided_index(first, stride);
                self.indexed_batch(place, &pieces, members)
            }
            AccessPlan::Tested(speculation, dense, scattered) => {
                self.note(if scattered.is_permuted() {
                    Finding::PermutedAccess
                } else {
                    Finding::TestedAccess
                });
                let run_length = match scattered.patterns.is_empty() {
                    true => RunLength::Own,
                    false => self.plan_run_length(members[0].inst, &speculation),
                };
                let (first, holds) = self.confirm(&speculation);
                self.either(holds, |this, holds| match holds {
                    true => {
                        let results = this.dense_batch(first, dense, members, mode);
                        results.into_iter().map(|result| this.as_vector(result)).collect()
                    }
                    false => this.scattered_batch(root, &scattered, run_length, members),
                })
            }
            AccessPlan::Scattered(scattered) => {
                match scattered.is_permuted() {
                    true => self.note(Finding::PermutedAccess),
                    false => self.note_pieces(&scattered.pieces, members),
                }
                self.scattered_batch(root, &scattered, RunLength::Own, members)
            }
        }
    }

    pub(super) fn as_vector(&mut self, value: Value) -> Value {
        if self.out.ty(value).is_vector() { value } else { self.splat(value) }
    }

    /// What each member stores. A batch of loads gives nothing.
    pub(super) fn stored_vectors(&mut self, members: &[Member]) -> Vec<Value> {
        members.iter().filter_map(|member| Some(self.vector(member.stored?))).collect()
    }

    /// Gives the result of each load.
    pub(super) fn dense_batch(
        &mut self,
        first: Value,
        dense: Dense,
        members: &[Member],
        mode: StoreMode,
    ) -> Vec<Value> {
        if members[0].stored.is_none() {
            return self.dense_load(first, dense, members, self.mask);
        }
        let mut values = match dense.method {
            DenseMethod::Broadcast => {
                members.iter().filter_map(|member| Some(self.last_active_lane(member.stored?))).collect()
            }
            _ => self.stored_vectors(members),
        };
        let is_blended = dense.stride > 0
            && is_within_slack(members, dense.stride * i64::from(self.lanes))
            && self.constant_bits(self.mask).is_none();
        // Where a batch spans elements, one member's inactive lanes may lie on another's, so each store blends by itself.
        let is_one_element =
            members.iter().all(|a| members.iter().all(|b| a.end() - b.offset <= dense.stride));
        let mut mask = self.mask;
        if is_blended && is_one_element {
            mask = None;
            let old = self.dense_load(first, dense, members, None);
            self.keep_inactive(&mut values, old);
        }
        let mode = if is_blended { StoreMode::Blended } else { mode };
        self.dense_store(first, dense, members, &values, mask, mode);
        Vec::new()
    }

    /// Has inactive lanes write back what they find. That has mostly been loaded already, and so costs less than a mask.
    pub(super) fn keep_inactive(&mut self, values: &mut [Value], found: Vec<Value>) {
        let mask = self.mask_value(self.mask);
        for (value, old) in values.iter_mut().zip(found) {
            *value = self.out.select(mask, *value, old);
        }
    }

    pub(super) fn dense_load(
        &mut self,
        first: Value,
        dense: Dense,
        members: &[Member],
        mask: Option<Value>,
    ) -> Vec<Value> {
        if let DenseMethod::Transposed { word, origin } = dense.method {
            return self.transposed_load(first, dense.stride, word, origin, members, mask);
        }
        let load = |member: &Member| {
            let address = self.out.offset(first, member.offset);
            match dense.method {
                DenseMethod::Broadcast => self.out.load(member.scalar.into(), address, member.access),
                _ => self.load_vector(member.scalar, address, mask, member.access),
            }
        };
        members.iter().map(load).collect()
    }

    pub(super) fn dense_store(
        &mut self,
        first: Value,
        dense: Dense,
        members: &[Member],
        values: &[Value],
        mask: Option<Value>,
        mode: StoreMode,
    ) {
        if let DenseMethod::Transposed { word, origin } = dense.method {
            for element in super::fields::elements(dense.stride, word, origin, members) {
                self.store_element(first, &element, values, mask, mode);
            }
            return;
        }
        for (member, &value) in members.iter().zip(values) {
            let address = self.out.offset(first, member.offset);
            match dense.method {
                DenseMethod::Broadcast => self.out.store(address, value, member.access),
                _ => self.store_vector(address, value, mask, member.access, mode),
            }
        }
    }

    pub(super) fn load_vector(
        &mut self,
        scalar: Scalar,
        address: Value,
        mask: Option<Value>,
        access: Access,
    ) -> Value {
        self.out.push(Op::Load { address, mask, access }, self.vector_type(scalar))
    }

    pub(super) fn store_vector(
        &mut self,
        address: Value,
        value: Value,
        mask: Option<Value>,
        access: Access,
        mode: StoreMode,
    ) {
        let ty = self.out.ty(value);
        let fills_lines =
            ty.bytes() >= CACHE_LINE && ty.scalar.bytes() >= 4 && access.kind == AccessKind::Plain;
        match (mode, mask) {
            (StoreMode::Blended, Some(mask)) => {
                let old = self.out.load(ty, address, access);
                let blend = self.out.select(mask, value, old);
                self.out.store(address, blend, access);
            }
            (StoreMode::Streaming, _) if fills_lines => self.stream(address, value, mask, access),
            _ => drop(self.out.push(Op::Store { address, value, mask, access }, Type::VOID)),
        }
    }

    fn stream(&mut self, address: Value, value: Value, mask: Option<Value>, access: Access) {
        let bits = self.out.cast(CastOp::Bitcast, address, Scalar::I64);
        let misalignment = self.out.binary_imm(BinOp::And, bits, i64::from(CACHE_LINE) - 1);
        let mut whole = self.out.compare_imm(Cond::Eq, misalignment, 0);
        if let Some(mask) = mask {
            let all = self.out.push(Op::All(mask), Type::BOOL);
            whole = self.out.binary(BinOp::And, whole, all);
        }
        self.either(whole, |this, whole| {
            match whole {
                true => this.out.store(address, value, Access { kind: AccessKind::Streaming, ..access }),
                false => this.store_vector(address, value, mask, access, StoreMode::Plain),
            }
            Vec::new()
        });
    }
}
