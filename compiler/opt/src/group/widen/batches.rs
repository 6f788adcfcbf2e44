//! Groups the loads and stores of a block that lie at constant distances from each other.
//!
//! Such a *batch*, the components of a `float4` for one, is rewritten as a whole: loads at the first of them, and
//! stores at the last. No access moves past another that might touch the same bytes of the same work-item.

use super::Widener;
use crate::group::shape::Shape;
use gantry_ir::{Access, AccessKind, BinOp, CastOp, Op, Scalar, Space, Value};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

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

    fn overlaps(&self, other: &Self) -> bool {
        self.offset < other.end() && other.offset < self.end()
    }
}

pub(super) struct Batch {
    pub root: Value,
    pub members: Vec<Member>,
}

/// An address as a sum of values times factors, without its constant part.
type Anchor = SmallVec<[(Value, i64); 4]>;

/// A batch that may still grow.
struct Open {
    /// The instruction at which it is emitted.
    key: Value,
    /// The root's distance from the anchor.
    bias: i64,
    /// The stores at the same anchor since a batch of loads began.
    passed: Vec<Member>,
}

/// Keeps the search for overlaps cheap, and the values of a batch in registers.
const LARGEST_BATCH: usize = 32;
const ANCHOR_DEPTH: u32 = 8;
/// Further apart, the low 32 bits of two offsets no longer settle their distance.
const FARTHEST: u64 = 1 << 20;

impl Widener<'_> {
    /// A load or store that is not atomic, and the root of its address.
    pub(super) fn as_member(&self, inst: Value) -> Option<(Value, Member)> {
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

    /// Adds `value * factor` to a sum, and gives its constant part.
    fn expand(&self, value: Value, factor: i64, depth: u32, anchor: &mut Anchor) -> i64 {
        let constant =
            |value: Value| self.source.as_const(value).map(|bits| self.source.ty(value).scalar.signed(bits));
        let mut expand =
            |part: Value, times: i64| self.expand(part, factor.wrapping_mul(times), depth - 1, anchor);
        let (index, scale) = self.without_scale(value);
        match (constant(value), self.definition(value)) {
            (Some(number), _) => return number.wrapping_mul(factor),
            _ if depth == 0 => {}
            _ if index != value => return expand(index, scale),
            (_, &Op::Binary(BinOp::Add | BinOp::PtrAdd, a, b)) => {
                return expand(a, 1).wrapping_add(expand(b, 1));
            }
            (_, &Op::Binary(BinOp::Sub, a, b)) => return expand(a, 1).wrapping_add(expand(b, -1)),
            (_, &Op::Cast(CastOp::SExt | CastOp::ZExt, a))
                if self.shared.plan.near && self.source.ty(a).scalar == Scalar::I32 =>
            {
                return expand(a, 1);
            }
            _ => {}
        }
        anchor.push((value, factor));
        0
    }

    /// The batches of a block, each under the instruction at which it is emitted.
    pub(super) fn batches(&self, insts: &[Value]) -> FxHashMap<Value, Batch> {
        let mut batches = FxHashMap::<Value, Batch>::default();
        let mut loads = FxHashMap::<(Anchor, Space), Open>::default();
        let mut stores: Option<((Anchor, Space), Open)> = None;
        for &inst in insts.iter().filter(|&&inst| !self.source.op(inst).is_pure()) {
            let access = self.as_member(inst);
            let may_join = |&(root, member): &(Value, Member)| {
                member.access.kind == AccessKind::Plain
                    && self.shape(root) != Shape::Uniform
                    && !self.is_interleaved(member.access)
            };
            let Some((root, member)) = access.filter(may_join) else {
                batches.extend(access.map(|(root, member)| (inst, Batch { root, members: vec![member] })));
                let is_unchanging = access.is_some_and(|(_, member)| member.access.space == Space::Constant);
                stores = stores.filter(|_| is_unchanging);
                if self.source.op(inst).has_effect() && !loads.is_empty() {
                    loads = FxHashMap::default();
                }
                continue;
            };
            let mut anchor = Anchor::new();
            let bias = self.expand(root, 1, ANCHOR_DEPTH, &mut anchor);
            anchor.sort_unstable();
            let place = (anchor, member.access.space);
            let seen_from = |open: &Open| Member {
                offset: member.offset.wrapping_add(bias.wrapping_sub(open.bias)),
                ..member
            };
            let is_clear = |open: &Open, members: &[Member]| {
                bias.abs_diff(open.bias) < FARTHEST
                    && !members.iter().any(|other| other.overlaps(&seen_from(open)))
            };
            let stays_open = |(at, open): &((Anchor, Space), Open)| {
                member.access.space == Space::Constant
                    || *at == place && is_clear(open, &batches[&open.key].members)
            };
            stores = stores.filter(stays_open);
            let open = if member.stored.is_some() {
                let kept = loads
                    .remove(&place)
                    .filter(|open| is_clear(open, &[]) && open.passed.len() < LARGEST_BATCH);
                loads = FxHashMap::from_iter(kept.map(|mut open| {
                    open.passed.push(seen_from(&open));
                    (place.clone(), open)
                }));
                stores.take().map(|(_, open)| open)
            } else {
                loads.remove(&place).filter(|open| {
                    is_clear(open, &open.passed) && is_clear(open, &batches[&open.key].members)
                })
            };
            let (mut open, mut batch) = match open
                .filter(|open| batches[&open.key].members.len() < LARGEST_BATCH)
            {
                Some(open) => {
                    (batches.remove(&open.key).map(|batch| (open, batch))).expect("an open batch is recorded")
                }
                None => (Open { key: inst, bias, passed: Vec::new() }, Batch { root, members: Vec::new() }),
            };
            batch.members.push(seen_from(&open));
            open.key = if member.stored.is_some() { inst } else { open.key };
            batches.insert(open.key, batch);
            match member.stored {
                Some(_) => stores = Some((place, open)),
                None => drop(loads.insert(place, open)),
            }
        }
        batches
    }
}
