//! The three words that a failed check sends to the host.

use super::Touch;
use super::bounds::{Bounds, UNKNOWN};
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
}

const FAULTS: [Fault; 5] =
    [Fault::Access, Fault::Unwritten, Fault::RaceWithRead, Fault::RaceWithWrite, Fault::Barrier];

// The first word has the position in its high half, and these fields in its low half.
const WRITES: u32 = 3;
const SIZE_LOG: u32 = 4;
const ALIGN_LOG: u32 = 6;
const SUBJECT: u32 = 9;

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
}

impl Report {
    pub fn decode([head, offset, work_item]: [u64; 3]) -> Self {
        Self {
            fault: FAULTS[(head as usize & 7).min(FAULTS.len() - 1)],
            loc: Loc((head >> 32) as u32),
            writes: head >> WRITES & 1 == 1,
            size: 1 << (head >> SIZE_LOG & 3),
            align: 1 << (head >> ALIGN_LOG & 7),
            subject: head as u32 >> SUBJECT,
            offset: offset as i64,
            work_item,
        }
    }

    /// For [`Fault::Access`], the index of the object, if it is known.
    pub fn object(&self) -> Option<usize> {
        (u64::from(self.subject) != UNKNOWN).then(|| Bounds::index_of(self.subject.into())).flatten()
    }

    /// For a race, the other party's linear local id or sub-group, if there is just one and it is known.
    pub fn rival(&self) -> Option<u32> {
        (self.subject != super::local::SEVERAL).then_some(self.subject)
    }
}

impl Checker<'_> {
    /// Calls the host, and gives its answer. `site` is a position, and `subject` an object or a rival.
    pub(super) fn report(
        &mut self,
        fault: Fault,
        touch: Option<&Touch>,
        site: Value,
        subject: Value,
        offset: Value,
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
        let work_item = self.context.work_item;
        self.push(Op::Host(Service::Sanitizer, [head, offset, work_item]), Type::I64)
    }
}
