//! Where variables live: a program's in one block, and a group's in its thread's arena.
//!
//! An arena holds local variables, scratch cells, a frame for each bundle, and local arguments, in that order.
//! A frame holds the bundle's private memory and what it saves across barriers.
//!
//! Private memory is interleaved: the lanes' copies of each *granule* of a slot lie side by side, so that one
//! offset for all lanes is a contiguous access. A private pointer is then an offset, the same in all lanes,
//! and not an address. Where addresses must be real, each lane has its own run of memory instead.

use gantry_ir::{
    BinOp, EntitySet, FuncId, Function, GlobalId, Module, Op, PrimaryMap, SecondaryMap, Slot, Space, Value,
};
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

/// The offsets of a program's global and constant variables in their block.
#[derive(Clone, Debug, Default)]
pub struct GlobalLayout {
    pub offsets: SecondaryMap<GlobalId, u64>,
    pub size: u64,
    pub align: u64,
}

impl GlobalLayout {
    pub fn new(module: &Module) -> Self {
        let mut layout = Self { align: 128, ..Self::default() };
        for (id, global) in module.globals.iter().filter(|(_, global)| global.space != Space::Local) {
            layout.align = layout.align.max(global.align.into());
            layout.offsets[id] = reserve(&mut layout.size, global.size, global.align.into());
        }
        layout
    }

    /// Gives the variables their initial values, in a zeroed block that lies at `address`.
    pub fn initialise(&self, module: &Module, block: &mut [u8], address: u64) {
        for (id, global) in module.globals.iter().filter(|(_, global)| global.space != Space::Local) {
            let own = &mut block[self.offsets[id] as usize..][..global.size as usize];
            own[..global.initial.len()].copy_from_slice(&global.initial);
            for relocation in &global.relocations {
                let target = address + self.offsets[relocation.target];
                own[relocation.offset as usize..][..8]
                    .copy_from_slice(&target.wrapping_add_signed(relocation.addend).to_ne_bytes());
            }
        }
    }
}

/// The bytes before and after an arena's local memory that hold nothing. Vectors may read them, and write them back.
pub const ARENA_SLACK: u64 = 640;

/// Sizes saturate here, far beyond what a launch may ask for and far below overflow.
const TOO_LARGE: u64 = 1 << 44;

/// Takes `size` bytes at `end`, and gives their offset.
pub fn reserve(end: &mut u64, size: u64, align: u64) -> u64 {
    let offset = end.next_multiple_of(align.max(1));
    *end = offset.saturating_add(size).min(TOO_LARGE);
    offset
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct ArenaLayout {
    /// The offset of the first frame.
    pub frames: u64,
    pub frame_size: u64,
    /// Whether each bundle of a group has its own frame. Otherwise all use the first.
    pub frame_per_bundle: bool,
    /// The alignment that a frame needs.
    pub frame_align: u64,
}

/// The local variables that a module uses.
pub struct LocalLayout {
    pub offsets: FxHashMap<GlobalId, u64>,
    pub end: u64,
}

impl LocalLayout {
    pub fn new(module: &Module) -> Self {
        // Some kernels read a little before an array, and ignore what they find.
        let mut layout = Self { offsets: FxHashMap::default(), end: ARENA_SLACK };
        for op in module.functions.values().flat_map(operations) {
            if let Op::GlobalAddress(id) = *op
                && let global = &module.globals[id]
                && global.space == Space::Local
            {
                let place = || reserve(&mut layout.end, global.size, u64::from(global.align).max(64));
                layout.offsets.entry(id).or_insert_with(place);
            }
        }
        reserve(&mut layout.end, ARENA_SLACK, 64);
        layout
    }
}

pub fn operations(function: &Function) -> impl Iterator<Item = &Op> {
    function.blocks.values().flat_map(|block| &block.insts).map(|&inst| function.op(inst))
}

/// The value that an address is an offset from.
pub fn root_of(function: &Function, mut address: Value) -> Value {
    while let Op::Binary(BinOp::PtrAdd, base, _) = *function.op(address) {
        address = base;
    }
    address
}

#[derive(Clone, Copy, Default)]
pub struct SlotPlace {
    /// In one work-item's private memory.
    pub offset: u64,
    pub granule: u32,
}

pub struct PrivateLayout {
    pub interleaved: bool,
    pub slots: PrimaryMap<FuncId, SecondaryMap<Slot, SlotPlace>>,
    /// The granule of the slots that are reached through pointers of unknown origin.
    pub shared_granule: u32,
    /// For one work-item.
    pub size: u64,
    pub align: u64,
}

impl PrivateLayout {
    pub fn new(module: &Module) -> Self {
        let mut layout =
            Self { interleaved: true, slots: PrimaryMap::new(), shared_granule: 0, size: 0, align: 8 };
        let mut escaped = Vec::new();
        for (id, function) in &module.functions {
            let mut places = SecondaryMap::<Slot, SlotPlace>::new();
            let (used, escapes) = layout.survey(function, &mut places);
            for (slot, data) in function.slots.iter().filter(|&(slot, _)| used.contains(slot)) {
                let align = u64::from(data.align).max(8);
                layout.align = layout.align.max(align);
                places[slot].offset = reserve(&mut layout.size, data.size, align);
                if escapes.contains(slot) {
                    layout.shared_granule = common_granule(layout.shared_granule, places[slot].granule);
                    escaped.push((id, slot));
                }
            }
            layout.slots.push(places);
        }
        for (id, slot) in escaped {
            layout.slots[id][slot].granule = layout.shared_granule;
        }
        layout.size = layout.size.next_multiple_of(layout.align);
        layout
    }

    /// Chooses granules from a function's accesses, and gives the slots that are used and that escape.
    fn survey(
        &mut self,
        function: &Function,
        places: &mut SecondaryMap<Slot, SlotPlace>,
    ) -> (EntitySet<Slot>, EntitySet<Slot>) {
        let (mut used, mut escapes) = (EntitySet::new(), EntitySet::new());
        let slot_of = |address: Value| match *function.op(root_of(function, address)) {
            Op::SlotAddress(slot) => Some(slot),
            _ => None,
        };
        let mut escape = |value: Value| escapes.extend(slot_of(value));
        for block in function.blocks.values() {
            block.terminator.for_each_operand(&mut escape);
            for &inst in &block.insts {
                let (address, ty, access) = match *function.op(inst) {
                    Op::Load { address, access, .. } => (address, function.ty(inst), access),
                    Op::Store { address, value, access, .. } => {
                        escape(value);
                        (address, function.ty(value), access)
                    }
                    Op::SlotAddress(slot) => {
                        used.insert(slot);
                        continue;
                    }
                    Op::Binary(BinOp::PtrAdd, ..) => continue,
                    ref other => {
                        self.interleaved &= !needs_real_addresses(other);
                        other.for_each_operand(&mut escape);
                        continue;
                    }
                };
                let size = if u32::from(access.align) >= ty.bytes() { ty.bytes() } else { 1 };
                match (access.space, slot_of(address)) {
                    (Space::Private, Some(slot)) => {
                        places[slot].granule = common_granule(places[slot].granule, size)
                    }
                    (Space::Private, None) => self.shared_granule = common_granule(self.shared_granule, size),
                    (Space::Generic, _) | (_, Some(_)) => self.interleaved = false,
                    _ => {}
                }
            }
        }
        (used, escapes)
    }
}

fn needs_real_addresses(op: &Op) -> bool {
    match op {
        Op::Atomic { space, .. } | Op::CompareExchange { space, .. } => {
            matches!(space, Space::Private | Space::Generic)
        }
        Op::Host(gantry_ir::Service::Clock, _) => false,
        other => matches!(other, Op::SpaceOf(_) | Op::Host(..)),
    }
}

/// Zero stands for no access yet. Bytes share a word, since words can be gathered and bytes cannot.
fn common_granule(known: u32, size: u32) -> u32 {
    match (known, size) {
        (known, 0) => known,
        (0 | 8, 8) => 8,
        _ => 4,
    }
}
