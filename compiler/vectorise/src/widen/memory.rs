//! Loads and stores outside interleaved private memory.

use super::Widener;
use super::address::Indexed;
use super::batches::{Batch, Member};
use crate::arena::{operations, root_of};
use crate::notes::Finding;
use gantry_ir::{Access, AccessKind, BinOp, CastOp, Cond, Module, Op, Scalar, Space, Type, Value};

const CACHE_LINE: u32 = 64;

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

    fn batch(&mut self, &Batch { root, ref members }: &Batch) {
        let space = members[0].access.space;
        let streams = self.streams.contains(root_of(self.source, root));
        let results = if let Some((base, stride)) = self.evenly_spaced(root, space) {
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
                false if this.suits_window(guess.stride, members) => this.windowed_batch(root, members),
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
            || self.is_transposable(stride, members)
    }

    fn scattered_batch(&mut self, root: Value, space: Space, members: &[Member]) -> Vec<Value> {
        let place = self.indexed(root, space);
        self.gathered_batch(place, members)
    }

    /// Gives the result of each load.
    fn strided_batch(&mut self, base: Value, stride: i64, members: &[Member], streams: bool) -> Vec<Value> {
        let is_contiguous = |member: &Member| i64::from(member.scalar.bytes()) == stride;
        if !members.iter().all(is_contiguous) && self.is_transposable(stride, members) {
            self.note(Finding::TransposedAccess);
            return self.transposed_batch(base, stride, members, streams);
        }
        if stride != 0 && !members.iter().any(is_contiguous) && members[0].stored.is_none() {
            let place = self.strided_index(base, stride);
            return self.gathered_batch(place, members);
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
