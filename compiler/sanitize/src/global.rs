//! The check for races in global memory.
//!
//! A buffer that the kernel may write has two *cells* for each word of four bytes: its latest writer, and a reader. From
//! the lowest bit up, a cell holds the bytes that were touched, whether a release may follow, the access's site, the count
//! of barriers before it, the launch's generation, and who made it. Cells of other generations mean nothing, so none is
//! ever cleared.
//!
//! Threads do not lock cells, and an access stamps only its first word. Either can hide a race, but not invent one.

use super::bounds::Bounds;
use super::local::Group;
use super::rewrite::Checker;
use super::{Fault, Touch};
use gantry_ir::{Access, AccessKind, BinOp, CastOp, Cond, Loc, Scalar, Space, Type, UnOp, Value};

const RELEASES: i64 = 1 << 4;
pub(crate) const SITE: i64 = 5;
pub(crate) const SITES: i64 = 1 << 13;
const EPOCH: i64 = 18;
/// From this barrier on, accesses of one group count as ordered.
const LAST_EPOCH: i64 = (1 << 10) - 1;
const GENERATION: i64 = 28;
/// Launches that share cells have generations from 1 to this.
pub const LAST_GENERATION: u64 = (1 << 6) - 1;
pub(crate) const PARTY: i64 = 34;
/// Where groups matter, a party is the linear id of its group above that of its work-item or sub-group.
pub const MEMBER_BITS: u32 = 13;
pub const PARTY_BITS: u32 = 64 - PARTY as u32;
/// The bytes of writers' cells for each byte of a buffer. Readers' take as many again.
pub const CELL_SCALE: u64 = 2;

/// Volatile, since other threads must see a value before they see its writer.
const CELL: Access = Access { space: Space::Global, kind: AccessKind::Volatile, align: 8 };

/// Both are `I64`.
#[derive(Clone, Copy)]
pub struct Party {
    /// A cell with only its generation and party.
    pub stamp: Value,
    /// How far a word's reader lies from its writer.
    pub to_readers: Value,
}

/// One access, between the two halves of its check.
pub struct Visit {
    writer_address: Value,
    /// The cell that it leaves.
    own: Value,
    /// Its bytes within the word.
    bytes: Value,
    may_have_acquired: bool,
}

impl Checker<'_> {
    pub(super) fn party(&mut self, id: Value, generation: Value, to_readers: Value) -> Party {
        let (id, generation) =
            (self.binary_imm(BinOp::Shl, id, PARTY), self.binary_imm(BinOp::Shl, generation, GENERATION));
        Party { stamp: self.binary(BinOp::Or, id, generation), to_readers }
    }

    /// Places an access that is within its bounds, with the checks for races if its object has cells.
    pub(super) fn place_watched(&mut self, inst: Value, original: Value, touch: &Touch, bounds: Bounds) {
        let may_be_global = matches!(touch.space, Space::Global | Space::Constant | Space::Generic);
        let party =
            self.context.party.filter(|_| may_be_global && self.function.as_const(bounds.cells) != Some(0));
        let Some(party) = party else { return self.place(inst) };
        let has_cells = self.compare_imm(Cond::Ne, bounds.cells, 0);
        let Some(stored) = touch.stored.filter(|_| !touch.synchronises()) else {
            self.when(has_cells, false, |this| this.check_read(party, original, touch, bounds));
            return self.place(inst);
        };
        let (watched, plain, done) = (self.add_block(), self.add_block(), self.add_block());
        self.branch(has_cells, watched, plain);
        self.block = watched;
        self.check_write(party, original, stored, touch, bounds);
        self.jump(done, &[]);
        self.block = plain;
        self.place(inst);
        self.jump(done, &[]);
        self.block = done;
    }

    fn visit(&mut self, party: Party, original: Value, touch: &Touch, bounds: Bounds) -> Visit {
        let word = self.start_of_word(bounds.offset, touch);
        let (cells, distance) = (
            self.cast(CastOp::Bitcast, bounds.cells, Scalar::Ptr),
            self.binary_imm(BinOp::Mul, word, CELL_SCALE as i64),
        );
        let (all, first) = (
            self.int(Type::I64, (1 << touch.ty.bytes().min(4)) - 1),
            self.binary(BinOp::Sub, bounds.offset, word),
        );
        let bytes = if touch.align >= 4 { all } else { self.binary(BinOp::Shl, all, first) };
        let bytes = self.binary_imm(BinOp::And, bytes, 0xf);

        let exchanges = self.exchanges_around(original);
        let fixed = self.number_site() << SITE | if exchanges.releases { RELEASES } else { 0 };
        let mut own = self.binary_imm(BinOp::Or, party.stamp, fixed);
        if let Some(epoch) = self.context.group.map(|group| self.epoch(group)) {
            own = self.binary(BinOp::Or, own, epoch);
        }
        Visit {
            writer_address: self.binary(BinOp::PtrAdd, cells, distance),
            own: self.binary(BinOp::Or, own, bytes),
            bytes,
            may_have_acquired: exchanges.acquires,
        }
    }

    /// The index of the current position among the survey's sites. The first stands for any that has none.
    fn number_site(&mut self) -> i64 {
        let (loc, sites) = (self.builder.loc, &mut self.survey.sites);
        if sites.last() != Some(&loc) && loc != Loc::NONE && (sites.len() as i64) < SITES {
            sites.push(loc);
        }
        if sites.last() == Some(&loc) { sites.len() as i64 - 1 } else { 0 }
    }

    fn epoch(&mut self, group: Group) -> Value {
        let barriers = self.barriers_passed(group);
        let barriers = self.binary_imm(BinOp::UMin, barriers, LAST_EPOCH);
        self.binary_imm(BinOp::Shl, barriers, EPOCH)
    }

    fn has_bits(&mut self, value: Value, bits: i64, wanted: bool) -> Value {
        let kept = self.binary_imm(BinOp::And, value, bits);
        self.compare_imm(if wanted { Cond::Ne } else { Cond::Eq }, kept, 0)
    }

    /// Whether nothing orders the access of a cell before this one.
    fn is_unordered(&mut self, cell: Value, visit: &Visit) -> Value {
        let difference = self.binary(BinOp::Xor, cell, visit.own);
        let must_agree = (LAST_GENERATION as i64) << GENERATION;
        let shared_bytes = self.binary(BinOp::And, cell, visit.bytes);
        let mut tests =
            vec![self.has_bits(difference, must_agree, false), self.compare_imm(Cond::Ne, shared_bytes, 0)];
        let mut is_other = self.has_bits(difference, -1 << PARTY, true);
        if self.context.group.is_some() {
            let own_epoch = self.binary_imm(BinOp::And, visit.own, LAST_EPOCH << EPOCH);
            let is_counting = self.compare_imm(Cond::Ne, own_epoch, LAST_EPOCH << EPOCH);
            let is_same_epoch = self.has_bits(difference, LAST_EPOCH << EPOCH, false);
            let is_other_group = self.has_bits(difference, -1 << (PARTY + i64::from(MEMBER_BITS)), true);
            let is_other_member = [is_counting, is_same_epoch]
                .into_iter()
                .fold(is_other, |all, test| self.binary(BinOp::And, all, test));
            is_other = self.binary(BinOp::Or, is_other_group, is_other_member);
        }
        tests.extend(visit.may_have_acquired.then(|| self.has_bits(cell, RELEASES, false)));
        tests.into_iter().fold(is_other, |all, test| self.binary(BinOp::And, all, test))
    }

    /// Atomics count as readers, since they conflict with plain writes but not with each other.
    fn check_read(&mut self, party: Party, original: Value, touch: &Touch, bounds: Bounds) {
        let visit = self.visit(party, original, touch, bounds);
        let reader_address = self.binary(BinOp::PtrAdd, visit.writer_address, party.to_readers);
        let [writer, reader] =
            [visit.writer_address, reader_address].map(|address| self.load(Type::I64, address, CELL));
        // A reader that is kept is one with which this work-item's own write would race.
        let keeps = self.is_unordered(reader, &visit);
        let reader = self.select(keeps, reader, visit.own);
        self.store(reader_address, reader, CELL);
        let races = self.is_unordered(writer, &visit);
        self.when(races, true, |this| this.report_race(Fault::GlobalRaceWithWrite, touch, bounds, writer));
    }

    /// Also makes the write. One that changes nothing does no harm.
    fn check_write(&mut self, party: Party, original: Value, stored: Value, touch: &Touch, bounds: Bounds) {
        let visit = self.visit(party, original, touch, bounds);
        let reader_address = self.binary(BinOp::PtrAdd, visit.writer_address, party.to_readers);
        let cells = [visit.writer_address, reader_address].map(|address| self.load(Type::I64, address, CELL));
        let matters = self.differs_from_memory(touch, stored, AccessKind::Volatile);
        self.store(
            touch.address,
            stored,
            Access { kind: AccessKind::Volatile, ..Access::plain(touch.space, touch.align) },
        );
        self.store(visit.writer_address, visit.own, CELL);
        // Lanes that write at once see no cell of each other, but only one value stays.
        let is_lost = self.differs_from_memory(touch, stored, AccessKind::Volatile);

        let [with_write, with_read] = cells.map(|cell| self.is_unordered(cell, &visit));
        let either = self.binary(BinOp::Or, with_write, with_read);
        let races = self.binary(BinOp::And, either, matters);
        let is_faulty = self.binary(BinOp::Or, races, is_lost);
        self.when(is_faulty, true, |this| {
            let latest = this.load(Type::I64, visit.writer_address, CELL);
            let (rival, is_kept) = (this.select(with_read, cells[1], cells[0]), this.unary(UnOp::Not, races));
            let rival = this.select(is_kept, latest, rival);
            let is_reader = this.binary(BinOp::And, races, with_read);
            let is_writer = this.unary(UnOp::Not, is_reader);
            for (holds, fault) in
                [(is_reader, Fault::GlobalRaceWithRead), (is_writer, Fault::GlobalRaceWithWrite)]
            {
                this.when(holds, true, |this| this.report_race(fault, touch, bounds, rival));
            }
        });
    }
}
