//! The checks on local memory: races and unwritten bytes.
//!
//! After its objects, the pool has two arrays with a cell for each granule: its last writer, and its reader.
//! A cell holds a *stamp*, which is a work-item's id below the count of the barriers that it has passed. Two
//! stamps conflict if they differ in the id alone. A writer cell of zero marks an unwritten granule.

use super::bounds::Bounds;
use super::rewrite::Checker;
use super::{Fault, POOL_ALIGN, Touch};
use gantry_ir::{Access, AccessKind, BinOp, CastOp, Cond, Op, Scalar, Space, Type, Value};

const ID_BITS: u32 = 14;
/// The id that stands for more than one reader.
pub const SEVERAL: u32 = (1 << ID_BITS) - 1;
/// Stamps cannot count further, so races are no longer reported from here on.
const LAST_EPOCH: i64 = (1 << (32 - ID_BITS)) - 1;

const CELL: Access = Access::plain(Space::Local, 4);

#[derive(Clone, Copy)]
pub struct Group {
    pub pool: Value,
    pub objects_end: Value,
    /// The linear local id, or the sub-group's id.
    pub id: Value,
    /// The address of this work-item's count of arrivals.
    pub arrivals: Value,
}

impl Group {
    pub const TYPES: [Type; 4] = [Type::PTR, Type::I64, Type::I32, Type::PTR];

    pub fn words(self) -> [Value; 4] {
        [self.pool, self.objects_end, self.id, self.arrivals]
    }

    pub fn from_words([pool, objects_end, id, arrivals]: [Value; 4]) -> Self {
        Self { pool, objects_end, id, arrivals }
    }
}

/// A work-item's stamp, and the number below which a [distance](Checker::distance) means a conflict.
#[derive(Clone, Copy)]
struct Stamp {
    own: Value,
    window: Value,
}

impl Checker<'_> {
    /// Clears the pool's cells and words. Each work-item takes a share, starting at its linear local id.
    pub(super) fn clear_pool(&mut self, group: Group, granule: u32, linear_id: Value, group_size: Value) {
        let zero = self.int(Type::I64, 0);
        self.clear_arrivals(group);
        let cells = self.binary(BinOp::PtrAdd, group.pool, group.objects_end);
        let pairs = self.binary_imm(BinOp::LShr, group.objects_end, granule.ilog2().into());
        self.for_each_step(pairs, group_size, |this, first| {
            let index = this.binary(BinOp::Add, first, linear_id);
            let is_inside = this.compare(Cond::ULt, index, pairs);
            this.when(is_inside, false, |this| {
                let offset = this.binary_imm(BinOp::Shl, index, 3);
                let address = this.binary(BinOp::PtrAdd, cells, offset);
                this.store(address, zero, Access::plain(Space::Local, 8));
            });
        });
        self.push(Op::Barrier, Type::VOID);
    }

    pub(super) fn is_in_pool(&mut self, bounds: Bounds) -> Value {
        let Some(group) = self.context.group else { return self.constant(Type::BOOL, 0) };
        let place = self.binary(BinOp::Add, bounds.offset, bounds.to_pool);
        let place = self.binary_imm(BinOp::Sub, place, POOL_ALIGN as i64);
        let size = self.binary_imm(BinOp::Sub, group.objects_end, POOL_ALIGN as i64);
        self.compare(Cond::ULt, place, size)
    }

    /// Places an access that is within its bounds, with the checks for races. It is a copy of `original`, or that itself.
    pub(super) fn place_access(&mut self, inst: Value, original: Value, touch: &Touch, bounds: Bounds) {
        let is_foreign = self.function.as_const(bounds.object).is_some_and(|code| code & 1 == 0);
        let Some(group) = self.context.group.filter(|_| touch.may_be_local() && !is_foreign) else {
            return self.place_watched(inst, original, touch, bounds);
        };
        let mut is_local = self.constant(Type::BOOL, 1);
        if touch.space == Space::Generic {
            let flag = self.binary_imm(BinOp::And, bounds.object, 1);
            let (may_be_local, is_in_pool) = (self.compare_imm(Cond::Ne, flag, 0), self.is_in_pool(bounds));
            is_local = self.binary(BinOp::And, may_be_local, is_in_pool);
        }
        let place = self.binary(BinOp::Add, bounds.offset, bounds.to_pool);
        self.when(is_local, false, |this| this.stamp_cells(group, touch, place));
        self.place_watched(inst, original, touch, bounds);
        if let Some(stored) = touch.stored.filter(|_| !touch.is_atomic) {
            // Lanes that write at once see no stamp of each other, but only one value stays.
            self.when(is_local, false, |this| {
                let is_lost = this.differs_from_memory(touch, stored, AccessKind::Volatile);
                let rival = this.constant(Type::I32, SEVERAL.into());
                this.report_if(is_lost, Fault::RaceWithWrite, touch, rival, place);
            });
        }
    }

    fn stamp(&mut self, group: Group) -> Stamp {
        let arrivals = self.barriers_passed(group);
        let epoch = self.binary_imm(BinOp::Add, arrivals, 1);
        let epoch = self.binary_imm(BinOp::UMin, epoch, LAST_EPOCH);
        let is_counting = self.compare_imm(Cond::Ne, epoch, LAST_EPOCH);
        let all_or_none = self.cast(CastOp::SExt, is_counting, Scalar::I32);
        let epoch = self.cast(CastOp::Trunc, epoch, Scalar::I32);
        let high = self.binary_imm(BinOp::Shl, epoch, ID_BITS.into());
        let window = self.binary_imm(BinOp::And, all_or_none, SEVERAL.into());
        Stamp {
            own: self.binary(BinOp::Add, high, group.id),
            window: self.binary_imm(BinOp::Add, window, i32::MIN.into()),
        }
    }

    /// Least for stamps that differ in the id alone. It is signed, since vector units compare those more cheaply.
    fn distance(&mut self, cell: Value, stamp: Stamp) -> Value {
        let difference = self.binary(BinOp::Xor, cell, stamp.own);
        self.binary_imm(BinOp::Add, difference, i32::MAX.into())
    }

    fn any_conflicts(&mut self, cells: &[Value], stamp: Stamp) -> Value {
        let distances: Vec<Value> = cells.iter().map(|&cell| self.distance(cell, stamp)).collect();
        let least = distances.into_iter().reduce(|least, distance| self.binary(BinOp::SMin, least, distance));
        self.compare(Cond::SLt, least.unwrap_or(stamp.window), stamp.window)
    }

    pub(super) fn differs_from_memory(&mut self, touch: &Touch, value: Value, kind: AccessKind) -> Value {
        let bits = Scalar::int_of_bytes(touch.ty.bytes());
        let found =
            self.load(bits.into(), touch.address, Access { kind, ..Access::plain(touch.space, touch.align) });
        let value = self.cast(CastOp::Bitcast, value, bits);
        self.compare(Cond::Ne, found, value)
    }

    /// Atomics count as readers, since they conflict with plain writes but not with each other.
    fn stamp_cells(&mut self, group: Group, touch: &Touch, place: Value) {
        let granule = self.survey.pool.map_or(1, |pool| pool.granule);
        let stamp = self.stamp(group);
        let [first, array] = [place, group.objects_end]
            .map(|bytes| self.binary_imm(BinOp::Shl, bytes, (4 / granule).ilog2().into()));
        let writers = self.binary(BinOp::PtrAdd, group.pool, group.objects_end);
        let readers = self.binary(BinOp::PtrAdd, writers, array);
        let [writers, readers] = [writers, readers].map(|cells| self.binary(BinOp::PtrAdd, cells, first));

        let plain_store = touch.stored.filter(|_| !touch.is_atomic);
        let none = self.int(Type::I32, 0);
        let (mut earlier_writers, mut earlier_readers, mut written) = (Vec::new(), Vec::new(), none);
        for cell in 0..i64::from(touch.ty.bytes() / granule) {
            let cells = [writers, readers].map(|cells| self.offset(cells, 4 * cell));
            let [writer, reader] = cells.map(|address| self.load(Type::I32, address, CELL));
            earlier_writers.push(writer);
            written = self.binary(BinOp::Or, written, writer);
            if plain_store.is_some() {
                earlier_readers.push(reader);
                self.store(cells[0], stamp.own, CELL);
                continue;
            }
            let has_other_reader = self.any_conflicts(&[reader], stamp);
            let several = self.binary_imm(BinOp::Or, stamp.own, SEVERAL.into());
            let reader = self.select(has_other_reader, several, stamp.own);
            self.store(cells[1], reader, CELL);
            if !touch.reads {
                let initialised = self.binary_imm(BinOp::UMax, writer, 1);
                self.store(cells[0], initialised, CELL);
            }
        }

        let is_unwritten =
            if touch.reads { self.compare(Cond::Eq, written, none) } else { self.constant(Type::BOOL, 0) };
        let conflicts = self.any_conflicts(&[&earlier_writers[..], &earlier_readers].concat(), stamp);
        let is_suspect = self.binary(BinOp::Or, conflicts, is_unwritten);
        self.when(is_suspect, true, |this| {
            this.report_if(is_unwritten, Fault::Unwritten, touch, none, place);
            // Work-items that all write one value, such as a flag, do no harm.
            let matters = match plain_store {
                Some(stored) => this.differs_from_memory(touch, stored, AccessKind::Plain),
                None => this.constant(Type::BOOL, 1),
            };
            this.when(matters, true, |this| {
                this.report_rival(Fault::RaceWithWrite, &earlier_writers, stamp, touch, place)
            });
            this.report_rival(Fault::RaceWithRead, &earlier_readers, stamp, touch, place);
        });
    }

    /// Reports the last of these cells that conflicts, if any does.
    fn report_rival(&mut self, fault: Fault, cells: &[Value], stamp: Stamp, touch: &Touch, place: Value) {
        let Some((&first, rest)) = cells.split_first() else { return };
        let rival = rest.iter().fold(first, |rival, &cell| {
            let conflicts = self.any_conflicts(&[cell], stamp);
            self.select(conflicts, cell, rival)
        });
        let (races, id) =
            (self.any_conflicts(cells, stamp), self.binary_imm(BinOp::And, rival, SEVERAL.into()));
        self.report_if(races, fault, touch, id, place);
    }

    fn report_if(&mut self, condition: Value, fault: Fault, touch: &Touch, rival: Value, place: Value) {
        self.when(condition, true, |this| {
            let site = this.site();
            this.report(fault, Some(touch), site, rival, place);
        });
    }
}
