//! The three words that a failed check sends to the host.

use super::Touch;
use super::bounds::{Bounds, UNKNOWN};
use super::global::{PARTY, SITE, SITES};
use super::rewrite::Checker;
use gantry_ir::{BinOp, Loc, Op, Scalar, Service, Type, Value};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fault {
    /// An access that its bounds do not allow. If the object is unknown, the offset is an address, and the
    /// access takes place after all if the host answers 1.
    Access,
    /// For these three, the offset is in the pool.
    Unwritten,
    RaceWithRead,
    RaceWithWrite,
    Barrier,
    /// The rest are those of [`Checks`](crate::Checks).
    GlobalRaceWithRead,
    GlobalRaceWithWrite,
    UnwrittenBuffer,
    UnwrittenPrivate,
    Division,
}

const FAULTS: [Fault; 10] = {
    use Fault::*;
    [
        Access,
        Unwritten,
        RaceWithRead,
        RaceWithWrite,
        Barrier,
        GlobalRaceWithRead,
        GlobalRaceWithWrite,
        UnwrittenBuffer,
        UnwrittenPrivate,
        Division,
    ]
};

impl Fault {
    /// Whether a working program could have it.
    pub fn is_warning(self) -> bool {
        self as u8 > Self::Barrier as u8
    }
}

/// The other access of a race in global memory.
#[derive(Clone, Copy, Debug)]
pub struct Rival {
    /// See [`Parties`](crate::Parties) and [`MEMBER_BITS`](crate::MEMBER_BITS).
    pub party: u64,
    /// An index into [`Sanitized::sites`](crate::Sanitized::sites).
    pub site: usize,
}

// In a race in global memory, the rival's site stands above the offset, and its party above the work-item.
const OFFSET_BITS: i64 = 48;

// The first word has the position in its high half, and these fields in its low half.
const WRITES: u32 = 4;
const SIZE_LOG: u32 = 5;
const ALIGN_LOG: u32 = 7;
const SUBJECT: u32 = 10;

#[derive(Clone, Copy, Debug)]
pub struct Report {
    pub fault: Fault,
    pub loc: Loc,
    pub writes: bool,
    pub size: u64,
    pub align: u64,
    subject: u32,
    pub offset: i64,
    /// The linear global id, without the global offset.
    pub work_item: u64,
    pub global_rival: Option<Rival>,
}

impl Report {
    pub fn decode([head, mut offset, mut work_item]: [u64; 3]) -> Self {
        let fault = FAULTS[(head as usize & 0xf).min(FAULTS.len() - 1)];
        let global_rival =
            matches!(fault, Fault::GlobalRaceWithRead | Fault::GlobalRaceWithWrite).then(|| {
                let rival = Rival { party: work_item >> PARTY, site: (offset >> OFFSET_BITS) as usize };
                (offset, work_item) = (offset & !(u64::MAX << OFFSET_BITS), work_item & !(u64::MAX << PARTY));
                rival
            });
        Self {
            fault,
            global_rival,
            loc: Loc((head >> 32) as u32),
            writes: head >> WRITES & 1 == 1,
            size: 1 << (head >> SIZE_LOG & 3),
            align: 1 << (head >> ALIGN_LOG & 7),
            subject: head as u32 >> SUBJECT,
            offset: offset as i64,
            work_item,
        }
    }

    /// Outside local memory, the index of the object, if it is known.
    pub fn object(&self) -> Option<usize> {
        (u64::from(self.subject) != UNKNOWN).then(|| Bounds::index_of(self.subject.into())).flatten()
    }

    /// For a race in local memory, the other party's linear local id or sub-group, if there is just one and it is known.
    pub fn rival(&self) -> Option<u32> {
        (self.subject != super::local::SEVERAL).then_some(self.subject)
    }
}

impl Checker<'_> {
    /// `cell` is that of the other access.
    pub(super) fn report_race(&mut self, fault: Fault, touch: &Touch, bounds: Bounds, cell: Value) {
        let site = self.binary_imm(BinOp::LShr, cell, SITE);
        let site = self.binary_imm(BinOp::And, site, SITES - 1);
        let site = self.binary_imm(BinOp::Shl, site, OFFSET_BITS);
        let offset = self.binary(BinOp::Or, bounds.offset, site);
        let (party, own) = (self.binary_imm(BinOp::And, cell, -1 << PARTY), self.context.work_item);
        let own = self.binary_imm(BinOp::And, own, !(-1 << PARTY));
        let (both, here) = (self.binary(BinOp::Or, party, own), self.site());
        self.send(fault, Some(touch), here, bounds.object, [offset, both]);
    }

    /// Calls the host, and gives its answer. `site` is a position, and `subject` an object or a rival.
    pub(super) fn report(
        &mut self,
        fault: Fault,
        touch: Option<&Touch>,
        site: Value,
        subject: Value,
        offset: Value,
    ) -> Value {
        self.send(fault, touch, site, subject, [offset, self.context.work_item])
    }

    fn send(
        &mut self,
        fault: Fault,
        touch: Option<&Touch>,
        site: Value,
        subject: Value,
        [offset, work_item]: [Value; 2],
    ) -> Value {
        let describe = |touch: &Touch| {
            u32::from(touch.stored.is_some()) << WRITES
                | touch.ty.bytes().ilog2() << SIZE_LOG
                | touch.align.ilog2() << ALIGN_LOG
        };
        let site = self.binary_imm(BinOp::Shl, site, 32);
        let subject = self.resize(subject, Scalar::I64, false);
        let subject = self.binary_imm(BinOp::Shl, subject, SUBJECT.into());
        let head = self.binary(BinOp::Or, site, subject);
        let head = self.binary_imm(BinOp::Or, head, (fault as u32 | touch.map_or(0, describe)).into());
        self.push(Op::Host(Service::Sanitizer, [head, offset, work_item]), Type::I64)
    }
}
