//! Groups the loads and stores of a block that lie at constant distances from each other.
//!
//! Such a *batch*, the components of a `float4` for one, is rewritten as a whole: loads at the first of them, and
//! stores at the last. No access moves past another that might touch the same bytes of the same work-item, wherever
//! that other one is moving itself.

use super::Widener;
use super::address::FARTHEST;
use gantry_analysis::alias::Aliases;
use gantry_analysis::dependence::{Locator, MemoryLocation};
use gantry_analysis::shape::Shape;
use gantry_ir::{Access, AccessKind, Op, Scalar, Space, Value};
use rustc_hash::FxHashMap;

#[derive(Clone, Copy)]
pub(super) struct Member {
    pub inst: Value,
    /// From the root, and less than [`FARTHEST`].
    pub offset: i64,
    pub scalar: Scalar,
    pub access: Access,
    /// What a store writes, in the source function.
    pub stored: Option<Value>,
}

impl Member {
    pub fn size(&self) -> i64 {
        self.scalar.bytes().into()
    }

    pub fn end(&self) -> i64 {
        self.offset + self.size()
    }
}

pub(super) struct Batch {
    pub root: Value,
    pub members: Vec<Member>,
}

/// A batch that may still grow.
struct Open {
    batch: Batch,
    /// Where the first member is.
    first: MemoryLocation,
    /// What a new member must not overlap: the members, and for loads every store that is emitted after the batch.
    taken: Vec<MemoryLocation>,
}

/// Keeps the search for overlaps cheap, and the values of a batch in registers.
const LARGEST_BATCH: usize = 32;
const MOST_PASSED_STORES: usize = 4 * LARGEST_BATCH;

impl Open {
    fn is_clear_of(&self, location: MemoryLocation) -> bool {
        !self.taken.iter().any(|other| other.may_overlap(location))
    }

    /// The offset from the root that an access would have, if it may join.
    fn admit(&self, member: &Member, location: MemoryLocation) -> Option<i64> {
        let Batch { members, .. } = &self.batch;
        let offset = members[0].offset.wrapping_add(self.first.distance(location)?);
        let has_room = members.len() < LARGEST_BATCH && offset.unsigned_abs() < FARTHEST;
        let is_new =
            members.iter().all(|other| other.end() <= offset || offset + member.size() <= other.offset);
        (has_room && is_new && member.access.space == members[0].access.space && self.is_clear_of(location))
            .then_some(offset)
    }
}

#[derive(Default)]
struct Batcher {
    /// Each under the instruction at which it is emitted.
    closed: FxHashMap<Value, Batch>,
    /// By the base of their locations.
    loads: FxHashMap<Option<Value>, Open>,
    stores: Option<Open>,
}

impl Batcher {
    fn close(&mut self, batch: Batch) {
        let (first, last) = (batch.members[0], batch.members[batch.members.len() - 1]);
        self.closed.insert(if first.stored.is_some() { last.inst } else { first.inst }, batch);
    }

    fn close_loads(&mut self) {
        std::mem::take(&mut self.loads).into_values().for_each(|open| self.close(open.batch));
    }

    fn close_stores(&mut self) {
        self.stores.take().into_iter().for_each(|open| self.close(open.batch));
    }

    /// Adds an access to `open` if it may join, and otherwise starts a batch at `root`.
    fn join(&mut self, open: Option<Open>, root: Value, member: Member, location: MemoryLocation) -> Open {
        match open {
            Some(mut open) if let Some(offset) = open.admit(&member, location) => {
                open.batch.members.push(Member { offset, ..member });
                open.taken.push(location);
                open
            }
            refusing => {
                refusing.into_iter().for_each(|open| self.close(open.batch));
                Open { batch: Batch { root, members: vec![member] }, first: location, taken: vec![location] }
            }
        }
    }

    fn add_load(&mut self, root: Value, member: Member, location: MemoryLocation) {
        if self.stores.as_ref().is_some_and(|stores| !stores.is_clear_of(location)) {
            self.close_stores();
        }
        let base = location.extent.map(|extent| extent.base);
        let open = self.loads.remove(&base);
        let open = self.join(open, root, member, location);
        self.loads.insert(base, open);
    }

    fn add_store(&mut self, root: Value, member: Member, location: MemoryLocation) {
        let open = self.stores.take();
        let stores = self.join(open, root, member, location);
        // The whole batch of stores now stands here, also its members from before the first of the loads.
        let base = location.extent.map(|extent| extent.base);
        let same_base = self.loads.remove(&base);
        self.close_loads();
        if let Some(mut loads) = same_base {
            let passed = stores.taken.iter().filter(|store| !loads.taken.contains(store));
            loads.taken.extend(passed.copied().collect::<Vec<_>>());
            match loads.taken.len() < MOST_PASSED_STORES {
                true => drop(self.loads.insert(base, loads)),
                false => self.close(loads.batch),
            }
        }
        self.stores = Some(stores);
    }
}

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

    /// The batches of a block, each under the instruction at which it is emitted.
    pub(super) fn batches(&self, insts: &[Value]) -> FxHashMap<Value, Batch> {
        let (mut batcher, aliases) = (Batcher::default(), Aliases::default());
        let mut locator = Locator::new(self.source, &aliases, self.provenances);
        for &inst in insts.iter().filter(|&&inst| !self.source.op(inst).is_pure()) {
            let access = self.as_member(inst);
            let may_join = |&(root, member): &(Value, Member)| {
                member.access.kind == AccessKind::Plain
                    && self.shape(root) != Shape::Uniform
                    && !self.is_interleaved(member.access)
            };
            let Some((root, member)) = access.filter(may_join) else {
                access
                    .into_iter()
                    .for_each(|(root, member)| batcher.close(Batch { root, members: vec![member] }));
                if access.is_none_or(|(_, member)| member.access.space != Space::Constant) {
                    batcher.close_stores();
                }
                if self.source.op(inst).has_effect() {
                    batcher.close_loads();
                }
                continue;
            };
            let location = locator.locate(inst).expect("a load or a store touches memory");
            match member.stored {
                Some(_) => batcher.add_store(root, member, location),
                None => batcher.add_load(root, member, location),
            }
        }
        batcher.close_loads();
        batcher.close_stores();
        batcher.closed
    }
}
