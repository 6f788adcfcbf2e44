//! Says which object and space an address points into, and what each instruction may read and write.
//!
//! Memory is divided into at most 64 classes. Each object belongs to one, and an address of unknown origin
//! may be in any class of its space.
//!
//! Cost: linear for each level of nested loops.

use crate::dataflow::{Fact, solve};
use crate::dependence::{Extent, MemoryLocation};
use crate::loop_info::LoopInfo;
use gantry_ir::cfg::Cfg;
use gantry_ir::loops::Loop;
use gantry_ir::{
    AccessKind, BinOp, EntityRef, FuncId, Function, Global, GlobalId, Op, PrimaryMap, SecondaryMap, Space,
    SubGroupOp, Type, Value,
};

/// A set of classes of memory.
pub type Classes = u64;

const PRIVATE: Classes = (1 << 24) - 1;
const LOCAL: Classes = ((1 << 12) - 1) << 24;
/// Buffers that may overlap each other.
const OVERLAPPING: Classes = 1 << 36;
pub const GLOBAL: Classes = !(PRIVATE | LOCAL);
pub const EVERYTHING: Classes = u64::MAX;

pub(crate) fn classes_of(space: Space) -> Classes {
    match space {
        Space::Private => PRIVATE,
        Space::Local => LOCAL,
        Space::Global => GLOBAL,
        Space::Constant => 0,
        Space::Generic => EVERYTHING,
    }
}

/// The classes that an address may be in. A null or undefined address is in none.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct PointsTo(Classes);

impl PointsTo {
    pub const UNKNOWN: Self = Self(EVERYTHING);
    pub const OVERLAPPING_BUFFER: Self = Self(OVERLAPPING);
    pub const ANY_GLOBAL: Self = Self(GLOBAL);

    /// An object that overlaps no other. Objects of one space share a class when the numbers run out.
    pub fn distinct(space: Space, number: usize) -> Self {
        let range = match space {
            Space::Private | Space::Local => classes_of(space),
            _ => GLOBAL & !OVERLAPPING,
        };
        Self(1 << (range.trailing_zeros() + number as u32 % range.count_ones()))
    }

    pub fn space(self) -> Option<Space> {
        [Space::Global, Space::Private, Space::Local]
            .into_iter()
            .find(|&space| self.0 & !classes_of(space) == 0)
    }

    /// Forgets the object and keeps the space.
    pub fn blurred(self) -> Self {
        self.space().map_or(Self::UNKNOWN, |space| Self(classes_of(space)))
    }
}

impl Fact for PointsTo {
    fn join(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }
}

/// An address as a base and a constant.
pub fn split_offset(function: &Function, address: Value) -> (Value, i64) {
    match *function.op(address) {
        Op::Binary(BinOp::PtrAdd, base, offset) => {
            function.as_const(offset).map_or((address, 0), |bytes| (base, bytes as i64))
        }
        _ => (address, 0),
    }
}

/// What is known of memory beyond the function itself.
#[derive(Clone, Copy)]
pub struct Surroundings<'a> {
    pub params: &'a [PointsTo],
    pub globals: &'a PrimaryMap<GlobalId, Global>,
    /// Whether a callee may write anything but private memory.
    pub writes_shared: &'a dyn Fn(FuncId) -> bool,
}

/// The default knows nothing but the space of each access, as suits work-group IR.
#[derive(Default)]
pub struct Aliases<'a> {
    origins: SecondaryMap<Value, PointsTo>,
    surroundings: Option<Surroundings<'a>>,
}

impl<'a> Aliases<'a> {
    pub fn new(function: &Function, cfg: &Cfg, surroundings: Surroundings<'a>) -> Self {
        let Surroundings { params, globals, .. } = surroundings;
        let of_param = |index: usize| params.get(index).copied().unwrap_or(PointsTo::UNKNOWN);
        let origins = solve(
            function,
            cfg,
            |ty| ty == Type::PTR,
            of_param,
            |value, known| match *function.op(value) {
                Op::Const(0) | Op::Undef => PointsTo::default(),
                Op::SlotAddress(slot) => PointsTo::distinct(Space::Private, params.len() + slot.index()),
                Op::GlobalAddress(id) => PointsTo::distinct(globals[id].space, params.len() + id.index()),
                // An offset from null is an integer made into an address.
                Op::Binary(BinOp::PtrAdd, base, _) if function.as_const(base).is_none() => known[base],
                Op::Select(_, a, b) => known[a].join(known[b]),
                _ => PointsTo::UNKNOWN,
            },
        );
        Self { origins, surroundings: Some(surroundings) }
    }

    pub fn origin(&self, address: Value) -> PointsTo {
        self.origins[address]
    }

    fn place(&self, function: &Function, address: Value, space: Space, ty: Type) -> MemoryLocation {
        let known = classes_of(space) & self.origin(address).0;
        let (base, offset) = split_offset(function, address);
        MemoryLocation {
            classes: if known == 0 { classes_of(space) } else { known },
            extent: Some(Extent { base, offset, size: ty.bytes(), is_modular: false }),
        }
    }

    /// What an instruction may read.
    pub fn reads(&self, function: &Function, inst: Value) -> Option<MemoryLocation> {
        match *function.op(inst) {
            Op::Load { address, access, .. } if access.kind != AccessKind::Atomic => {
                Some(self.place(function, address, access.space, function.ty(inst)))
            }
            Op::Gather { access, .. } | Op::GatherRows { access, .. }
                if access.kind != AccessKind::Atomic =>
            {
                Some(MemoryLocation::anywhere_in(classes_of(access.space)))
            }
            Op::Store { access, .. } | Op::Scatter { access, .. } | Op::ScatterRows { access, .. }
                if access.kind != AccessKind::Atomic =>
            {
                None
            }
            Op::Call(..) => Some(MemoryLocation::anywhere_in(EVERYTHING)),
            _ => self.writes(function, inst),
        }
    }

    /// What may change when an instruction runs, by its own doing or by that of other work-items.
    pub fn writes(&self, function: &Function, inst: Value) -> Option<MemoryLocation> {
        let synchronised = |space| LOCAL | GLOBAL | classes_of(space);
        Some(MemoryLocation::anywhere_in(match *function.op(inst) {
            Op::Load { access, .. }
            | Op::Store { access, .. }
            | Op::Gather { access, .. }
            | Op::Scatter { access, .. }
                if access.kind == AccessKind::Atomic =>
            {
                synchronised(access.space)
            }
            Op::Store { address, value, access, .. } => {
                return Some(self.place(function, address, access.space, function.ty(value)));
            }
            Op::Scatter { access, .. } | Op::ScatterRows { access, .. } => classes_of(access.space),
            Op::Atomic { space, .. } | Op::CompareExchange { space, .. } => synchronised(space),
            Op::Fence | Op::Barrier | Op::SubGroup { op: SubGroupOp::Barrier, .. } => LOCAL | GLOBAL,
            Op::Call(callee, _) if self.surroundings.is_some_and(|known| !(known.writes_shared)(callee)) => {
                PRIVATE
            }
            Op::Call(..) | Op::CallNative(..) | Op::Host(..) => EVERYTHING,
            _ => return None,
        }))
    }

    /// The classes that each loop may write, with its inner loops.
    pub fn written_in_loops(&self, function: &Function, info: &LoopInfo) -> SecondaryMap<Loop, Classes> {
        let mut written = SecondaryMap::<Loop, Classes>::new();
        for &block in &info.cfg.order {
            let Some(id) = info.loops.innermost[block] else { continue };
            let places = function.blocks[block].insts.iter().filter_map(|&inst| self.writes(function, inst));
            written[id] |= places.fold(0, |all, place| all | place.classes);
        }
        for (id, data) in &info.loops.loops {
            if let Some(parent) = data.parent {
                written[parent] |= written[id];
            }
        }
        written
    }
}
