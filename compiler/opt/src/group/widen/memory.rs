//! Loads and stores outside interleaved private memory.
//!
//! Neighbouring accesses at constant offsets from one root, such as the components of a `float4`, are rewritten
//! together as a *batch*: loads at the first of them, and stores at the last.

use super::Widener;
use super::address::Indexed;
use crate::group::arena::root_of;
use crate::group::notes::Finding;
use crate::group::shape::Shape;
use gantry_ir::{Access, AccessKind, BinOp, CastOp, Cond, Op, Scalar, Space, Type, Value};
use rustc_hash::FxHashMap;

#[derive(Clone, Copy)]
pub(super) struct Member {
    pub inst: Value,
    pub offset: i64,
    pub scalar: Scalar,
    pub access: Access,
    /// What a store writes, in the source function.
    pub stored: Option<Value>,
}

impl Member {
    pub fn end(&self) -> i64 {
        self.offset.wrapping_add(self.scalar.bytes().into())
    }
}

struct Batch {
    root: Value,
    members: Vec<Member>,
}

/// Keeps the search for overlapping stores cheap, and the values of a batch in registers.
const LARGEST_BATCH: usize = 32;
const CACHE_LINE: u32 = 64;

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

    fn is_interleaved(&self, access: Access) -> bool {
        access.space == Space::Private && self.shared.private.interleaved && self.lanes > 1
    }

    fn as_member(&self, inst: Value) -> Option<(Value, Member)> {
        let (address, stored, access) = match *self.source.op(inst) {
            Op::Load { address, access, .. } => (address, None, access),
            Op::Store { address, value, access, .. } => (address, Some(value), access),
            _ => return None,
        };
        let (root, offset) = self.without_constant(address);
        let scalar = self.source.ty(stored.unwrap_or(inst)).scalar;
        let is_atomic = access.kind == AccessKind::Atomic && access.space != Space::Private;
        (!is_atomic).then_some((root, Member { inst, offset, scalar, access, stored }))
    }

    /// The batches of a block, each under the instruction at which it is emitted.
    fn batches(&self, insts: &[Value]) -> FxHashMap<Value, Batch> {
        let mut batches = FxHashMap::<Value, Batch>::default();
        let mut open_loads = FxHashMap::<Value, Value>::default();
        let mut open_store = None;
        for &inst in insts.iter().filter(|&&inst| !self.source.op(inst).is_pure()) {
            if self.source.op(inst).has_effect() && !open_loads.is_empty() {
                open_loads = FxHashMap::default();
            }
            let previous_store = open_store.take();
            let Some((root, member)) = self.as_member(inst) else { continue };
            let may_join = member.access.kind == AccessKind::Plain && self.shape(root) != Shape::Uniform;
            let accepts = |key: &Value| {
                let Batch { root: other, members } = &batches[key];
                let overlaps = |old: &Member| old.offset < member.end() && member.offset < old.end();
                may_join
                    && *other == root
                    && members.len() < LARGEST_BATCH
                    && members[0].access.space == member.access.space
                    && !members.iter().any(overlaps)
            };
            let open = if member.stored.is_some() { previous_store } else { open_loads.get(&root).copied() };
            let open = open.filter(accepts);
            let mut batch =
                open.and_then(|key| batches.remove(&key)).unwrap_or(Batch { root, members: Vec::new() });
            batch.members.push(member);
            let key = if member.stored.is_some() { inst } else { batch.members[0].inst };
            batches.insert(key, batch);
            match member.stored {
                Some(_) => open_store = may_join.then_some(key),
                None if may_join => drop(open_loads.insert(root, key)),
                None => {}
            }
        }
        batches
    }

    fn batch(&mut self, &Batch { root, ref members }: &Batch) {
        let space = members[0].access.space;
        let streams = self.streams.contains(root_of(self.source, root));
        let results = if let Some(stride) = self.shape(root).stride() {
            let base = self.scalar(root);
            self.strided_batch(base, stride, members, streams)
        } else if let Some((guess, test)) =
            self.guess(root).filter(|(guess, _)| self.is_dense(guess.stride, members))
        {
            let notes = self.notes.len();
            let results = self.either(test, |this, confirmed| match confirmed {
                true => {
                    let results = this.strided_batch(guess.first, guess.stride, members, streams);
                    results.into_iter().map(|result| this.as_vector(result)).collect()
                }
                false => this.scattered_batch(root, space, members),
            });
            self.notes.truncate(notes);
            self.note(Finding::TestedAccess);
            results
        } else {
            self.scattered_batch(root, space, members)
        };
        members.iter().zip(results).for_each(|(member, result)| self.define_as(member.inst, result));
    }

    fn as_vector(&mut self, value: Value) -> Value {
        if self.out.ty(value).is_vector() { value } else { self.splat(value) }
    }

    /// Whether this stride is served without gathers.
    fn is_dense(&self, stride: i64, members: &[Member]) -> bool {
        stride == 0
            || members.iter().all(|member| i64::from(member.scalar.bytes()) == stride)
            || Self::is_transposable(stride, members)
    }

    fn scattered_batch(&mut self, root: Value, space: Space, members: &[Member]) -> Vec<Value> {
        let place = self.indexed(root, space);
        members.iter().filter_map(|member| self.indexed_access(place, member)).collect()
    }

    /// Gives the result of each load.
    fn strided_batch(&mut self, base: Value, stride: i64, members: &[Member], streams: bool) -> Vec<Value> {
        let is_contiguous = |member: &Member| i64::from(member.scalar.bytes()) == stride;
        if !members.iter().all(is_contiguous) && Self::is_transposable(stride, members) {
            self.note(Finding::TransposedAccess);
            return self.transposed_batch(base, stride, members, streams);
        }
        let access = |this: &mut Self, member: &Member| {
            if stride != 0 && !is_contiguous(member) {
                let place = this.strided_index(base, stride);
                return this.indexed_access(place, member);
            }
            this.note(if stride == 0 { Finding::UniformAccess } else { Finding::ContiguousAccess });
            let address = this.out.offset(base, member.offset);
            match (member.stored, stride) {
                (None, 0) => return Some(this.out.load(member.scalar.into(), address, member.access)),
                (None, _) => return Some(this.load_vector(member.scalar, address, this.mask, member.access)),
                (Some(value), 0) => {
                    let value = this.last_active_lane(value);
                    this.out.store(address, value, member.access);
                }
                (Some(value), _) => {
                    let value = this.vector(value);
                    this.store_vector(address, value, this.mask, member.access, streams);
                }
            }
            None
        };
        members.iter().filter_map(|member| access(self, member)).collect()
    }

    pub(super) fn indexed_access(&mut self, place: Indexed, member: &Member) -> Option<Value> {
        let (base, Indexed { index, scale, .. }) = (self.out.offset(place.base, member.offset), place);
        let (mask, access) = (self.mask, member.access);
        let Some(value) = member.stored else {
            self.note(Finding::Gather);
            return Some(
                self.out
                    .push(Op::Gather { base, index, scale, mask, access }, self.vector_type(member.scalar)),
            );
        };
        self.note(Finding::Scatter);
        let value = self.vector(value);
        self.out.push(Op::Scatter { base, index, scale, value, mask, access }, Type::VOID);
        None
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

    /// With `streams`, whole and aligned cache lines bypass the cache.
    pub(super) fn store_vector(
        &mut self,
        address: Value,
        value: Value,
        mask: Option<Value>,
        access: Access,
        streams: bool,
    ) {
        let ty = self.out.ty(value);
        if !streams || ty.bytes() < CACHE_LINE || ty.scalar.bytes() < 4 || access.kind != AccessKind::Plain {
            self.out.push(Op::Store { address, value, mask, access }, Type::VOID);
            return;
        }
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
                false => this.store_vector(address, value, mask, access, false),
            }
            Vec::new()
        });
    }
}
