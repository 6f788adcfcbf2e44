//! Groups the loads and stores of a block that lie at constant distances from each other.
//!
//! Such a *batch*, the components of a `float4` for one, is rewritten as a whole: loads at the first of them, and
//! stores at the last. No access moves past another that might touch the same bytes of the same work-item, wherever
//! that other one is moving itself.

use super::Widener;
use super::address::FARTHEST;
use gantry_analysis::linear::{LinearAddress, Terms};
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
    pub fn end(&self) -> i64 {
        self.offset + i64::from(self.scalar.bytes())
    }
}

pub(super) struct Batch {
    pub root: Value,
    pub members: Vec<Member>,
}

/// Accesses of one family are at known distances. Any others may overlap.
type Family = (Terms, Space);

/// The bytes of an access: the constant of its linear address, and its size.
#[derive(Clone, Copy)]
struct Extent {
    start: i64,
    size: i64,
}

/// A batch that may still grow.
struct Open {
    batch: Batch,
    /// The constant of the root's linear address.
    origin: i64,
    /// What a new member must not overlap: the members, and for loads every store that is emitted after the batch.
    taken: Vec<Extent>,
}

/// Keeps the search for overlaps cheap, and the values of a batch in registers.
const LARGEST_BATCH: usize = 32;
const MOST_PASSED_STORES: usize = 4 * LARGEST_BATCH;

impl Open {
    fn is_clear_of(&self, terms: &Terms, extent: Extent) -> bool {
        let overlaps = |other: &Extent| {
            (1 - extent.size..other.size).contains(&terms.distance(other.start, extent.start))
        };
        !self.taken.iter().any(overlaps)
    }

    fn accepts(&self, terms: &Terms, extent: Extent) -> bool {
        self.batch.members.len() < LARGEST_BATCH
            && terms.distance(self.origin, extent.start).unsigned_abs() < FARTHEST
            && self.is_clear_of(terms, extent)
    }

    fn add(&mut self, terms: &Terms, member: Member, extent: Extent) {
        self.batch.members.push(Member { offset: terms.distance(self.origin, extent.start), ..member });
        self.taken.push(extent);
    }
}

#[derive(Default)]
struct Batcher {
    /// Each under the instruction at which it is emitted.
    closed: FxHashMap<Value, Batch>,
    loads: FxHashMap<Family, Open>,
    stores: Option<(Family, Open)>,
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
        self.stores.take().into_iter().for_each(|(_, open)| self.close(open.batch));
    }

    /// Adds an access to `open` if it may join, and otherwise starts a batch at `root`.
    fn join(
        &mut self,
        open: Option<Open>,
        terms: &Terms,
        root: Value,
        member: Member,
        extent: Extent,
    ) -> Open {
        let mut open = match open {
            Some(open) if open.accepts(terms, extent) => open,
            refusing => {
                refusing.into_iter().for_each(|open| self.close(open.batch));
                let origin = extent.start.wrapping_sub(member.offset);
                Open { batch: Batch { root, members: Vec::new() }, origin, taken: Vec::new() }
            }
        };
        open.add(terms, member, extent);
        open
    }

    fn add_load(&mut self, family: Family, root: Value, member: Member, extent: Extent) {
        let may_be_passed =
            |(other, open): &(Family, Open)| *other == family && open.is_clear_of(&family.0, extent);
        if member.access.space != Space::Constant && !self.stores.as_ref().is_some_and(may_be_passed) {
            self.close_stores();
        }
        let open = self.loads.remove(&family);
        let open = self.join(open, &family.0, root, member, extent);
        self.loads.insert(family, open);
    }

    fn add_store(&mut self, family: Family, root: Value, member: Member, extent: Extent) {
        let open = self.stores.take_if(|(other, _)| *other == family).map(|(_, open)| open);
        self.close_stores();
        let stores = self.join(open, &family.0, root, member, extent);
        let loads = self.loads.remove(&family);
        self.close_loads();
        if let Some(mut loads) = loads {
            // The whole batch of stores now stands here, also its members from before the first of the loads.
            let is_new = |store: &&Extent| {
                !loads.taken.iter().any(|known| (known.start, known.size) == (store.start, store.size))
            };
            let passed: Vec<Extent> = stores.taken.iter().filter(is_new).copied().collect();
            loads.taken.extend(passed);
            match loads.taken.len() < MOST_PASSED_STORES {
                true => drop(self.loads.insert(family.clone(), loads)),
                false => self.close(loads.batch),
            }
        }
        self.stores = Some((family, stores));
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
        let mut batcher = Batcher::default();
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
            let space = member.access.space;
            let LinearAddress { terms, constant } =
                LinearAddress::new(self.source, root, self.provenances.is_small(root, space));
            let extent =
                Extent { start: constant.wrapping_add(member.offset), size: member.scalar.bytes().into() };
            match member.stored {
                Some(_) => batcher.add_store((terms, space), root, member, extent),
                None => batcher.add_load((terms, space), root, member, extent),
            }
        }
        batcher.close_loads();
        batcher.close_stores();
        batcher.closed
    }
}
