//! Keeps a place in memory in a value throughout an innermost loop, as for `c[i] += ...`.
//!
//! The place's address must be invariant, and nothing else in the loop may write it. It is loaded once before
//! the loop. Its stores move to the exits if nothing else may read it, and otherwise stay. Since that load must
//! not happen for a loop that makes no trip, the header's first test is copied in front of it.
//!
//! A place that moves is carried in the same way, if each turn loads what the one before it stored.
//!
//! Requires: loops have preheaders, and invariant addresses are hoisted. Cost: linear.

mod recurrences;

use crate::ssa_updater::{SsaUpdater, map_block_operands};
use gantry_analysis::alias::Aliases;
use gantry_analysis::dependence::{Extent, MemoryLocation};
use gantry_analysis::loop_info::LoopInfo;
use gantry_analysis::provenance::Provenances;
use gantry_ir::loops::Loop;
use gantry_ir::{
    Access, AccessKind, BinOp, Block, EntitySet, Function, Op, SecondaryMap, Type, Value, Variable,
};
use recurrences::Recurrence;
use rustc_hash::FxHashMap;

const MAX_ACCESSES: usize = 256;
const MAX_CARRIED: usize = 32;
const MAX_HEADER_SIZE: usize = 24;

#[derive(Clone, Copy)]
struct Touch {
    inst: Value,
    block: Block,
    place: MemoryLocation,
    writes: bool,
    /// For a plain load or store.
    shape: Option<(Type, Access)>,
}

#[derive(Clone)]
struct Carried {
    touches: Vec<Touch>,
    base: Value,
    offset: i64,
    ty: Type,
    access: Access,
    stores_move: bool,
    needs_guard: bool,
}

struct Carrier<'a> {
    function: &'a mut Function,
    info: &'a LoopInfo,
    homes: SecondaryMap<Value, Option<Block>>,
    exits: SecondaryMap<Loop, Vec<(Block, usize)>>,
    updater: SsaUpdater,
    guarded: EntitySet<Loop>,
}

/// Says whether anything changed.
pub fn promote_scalars(
    function: &mut Function,
    info: &LoopInfo,
    aliases: &Aliases,
    provenances: impl FnOnce(&Function) -> Provenances,
) -> bool {
    let touches = find_touches(function, info, aliases);
    if touches.values().all(Vec::is_empty) {
        return false;
    }
    let recurrences = recurrences::find(function, info, aliases, &touches, provenances);
    let (homes, exits) = (function.defining_blocks(), info.exits(function));
    let mut carrier =
        Carrier { function, info, homes, exits, updater: SsaUpdater::default(), guarded: EntitySet::new() };
    let mut plans = SecondaryMap::<Loop, Vec<Carried>>::new();
    touches.iter().for_each(|(id, touches)| plans[id] = carrier.choose(id, touches));
    for recurrence in recurrences {
        plans[recurrence.id].extend(carrier.carried_over(recurrence));
    }
    let mut changed = false;
    for (id, places) in plans.iter().filter(|(_, places)| !places.is_empty()) {
        carrier.apply(id, places);
        changed = true;
    }
    if changed {
        carrier.finish();
    }
    changed
}

/// The memory accesses of each innermost loop, in order.
fn find_touches(function: &Function, info: &LoopInfo, aliases: &Aliases) -> SecondaryMap<Loop, Vec<Touch>> {
    let mut touches = SecondaryMap::<Loop, Vec<Touch>>::new();
    for &block in &info.cfg.order {
        let Some(id) = info.loops.innermost[block] else { continue };
        for &inst in &function.blocks[block].insts {
            let shape = match *function.op(inst) {
                Op::Load { access, .. } => Some((function.ty(inst), access)),
                Op::Store { value, access, .. } => Some((function.ty(value), access)),
                _ => None,
            };
            let shape = shape.filter(|(_, access)| access.kind == AccessKind::Plain);
            let places = [(aliases.reads(function, inst), false), (aliases.writes(function, inst), true)];
            let found = places
                .into_iter()
                .filter_map(|(place, writes)| Some(Touch { inst, block, place: place?, writes, shape }));
            touches[id].extend(found);
        }
    }
    for (id, data) in &info.loops.loops {
        let too_many = (touches[id].len() > MAX_ACCESSES).then_some(id);
        data.parent.into_iter().chain(too_many).for_each(|id| touches[id].clear());
    }
    touches
}

impl Carrier<'_> {
    fn choose(&self, id: Loop, all: &[Touch]) -> Vec<Carried> {
        let firsts = all
            .iter()
            .enumerate()
            .filter(|(index, touch)| all[..*index].iter().all(|other| other.place != touch.place));
        firsts.filter_map(|(_, touch)| self.examine(id, touch, all)).take(MAX_CARRIED).collect()
    }

    fn examine(&self, id: Loop, first: &Touch, all: &[Touch]) -> Option<Carried> {
        let (Extent { base, offset, .. }, (ty, access)) = (first.place.extent?, first.shape?);
        if self.homes[base].is_some_and(|home| self.info.loops.contains(id, home)) {
            return None;
        }
        let is_same =
            |touch: &Touch| touch.place == first.place && touch.shape.is_some_and(|shape| shape.0 == ty);
        let mut rivals = all.iter().filter(|touch| !is_same(touch) && touch.place.may_overlap(first.place));
        let is_alone = rivals.clone().next().is_none();
        if rivals.any(|touch| touch.writes) {
            return None;
        }
        let touches: Vec<Touch> = all.iter().copied().filter(is_same).collect();
        let stores = touches.iter().filter(|touch| touch.writes && is_alone);
        let sure_store = stores.filter_map(|touch| self.needs_guard(id, touch.block)).min();
        let sure_access = touches.iter().filter_map(|touch| self.needs_guard(id, touch.block)).min();
        let needs_guard = sure_store.or(sure_access.filter(|_| touches.iter().any(|touch| !touch.writes)))?;
        Some(Carried { touches, base, offset, ty, access, stores_move: sure_store.is_some(), needs_guard })
    }

    fn carried_over(&self, Recurrence { id, load, store, first }: Recurrence) -> Option<Carried> {
        let ((ty, access), needs_guard) = (load.shape?, self.needs_guard(id, load.block)?);
        Some(Carried {
            touches: vec![load, store],
            base: first,
            offset: 0,
            ty,
            access,
            stores_move: false,
            needs_guard,
        })
    }

    /// For a block that is sure to run in the first trip, whether the header's test comes before it.
    fn needs_guard(&self, id: Loop, block: Block) -> Option<bool> {
        let header = self.info.header(id);
        let mut earlier_exits =
            self.exits[id].iter().filter(|&&(source, _)| !self.info.dominators.dominates(block, source));
        let insts = &self.function.blocks[header].insts;
        let can_copy =
            insts.len() <= MAX_HEADER_SIZE && insts.iter().all(|&inst| self.function.op(inst).is_pure());
        match (earlier_exits.next(), earlier_exits.next()) {
            _ if !self.info.runs_each_iteration(id, block) => None,
            (None, _) => Some(false),
            (Some(&(source, _)), None) if source == header && can_copy => Some(true),
            _ => None,
        }
    }

    fn push(&mut self, block: Block, op: Op, ty: Type, like: Value) -> Value {
        let value = self.function.add_value(op, ty, self.function.values[like].loc);
        self.function.blocks[block].insts.push(value);
        value
    }

    fn address(&mut self, block: Block, place: &Carried) -> Value {
        let offset = self.function.constant(Type::I64, place.offset as u64);
        self.push(block, Op::Binary(BinOp::PtrAdd, place.base, offset), Type::PTR, place.touches[0].inst)
    }

    /// Runs the header's test at the end of the preheader, and gives the block that then enters the loop.
    fn guard(&mut self, id: Loop) -> Block {
        let (preheader, header) = (self.info.preheader(id), self.info.header(id));
        let model = self.function.blocks[header].clone();
        let entry = std::mem::take(&mut self.function.blocks[preheader].terminator);
        let arguments = entry.edges().iter().flat_map(|edge| edge.arguments.iter().copied());
        let mut copies: FxHashMap<Value, Value> = model.params.iter().copied().zip(arguments).collect();
        for &inst in &model.insts {
            let mut op = self.function.op(inst).clone();
            op.map_operands(|operand| copies.get(&operand).copied().unwrap_or(operand));
            copies.insert(inst, self.push(preheader, op, self.function.ty(inst), inst));
        }
        // An argument may itself need repair, so it passes through an instruction.
        for &param in &model.params {
            let copy = self.copy_of(copies[&param]);
            copies.insert(param, self.push(preheader, copy, self.function.ty(param), param));
        }
        for &value in model.params.iter().chain(&model.insts) {
            let variable = self.updater.variable(self.function, value, header);
            self.updater.variables.assign(preheader, variable, copies[&value]);
        }
        let inside = self.function.add_block();
        self.function.blocks[inside].terminator = entry;
        let mut test = model.terminator;
        test.map_operands(|operand| copies.get(&operand).copied().unwrap_or(operand));
        for (index, edge) in test.edges_mut().iter_mut().enumerate() {
            if !self.exits[id].contains(&(header, index)) {
                *edge = inside.into();
            }
        }
        (self.function.blocks[preheader].terminator, self.function.blocks[preheader].loc) = (test, model.loc);
        self.guarded.insert(id);
        inside
    }

    /// An operation that only passes a value on, until it is folded.
    fn copy_of(&mut self, value: Value) -> Op {
        Op::Select(self.function.constant(Type::BOOL, 1), value, value)
    }

    fn apply(&mut self, id: Loop, places: &[Carried]) {
        let before = if places.iter().any(|place| place.needs_guard) {
            self.guard(id)
        } else {
            self.info.preheader(id)
        };
        let variables: Vec<Variable> = places.iter().map(|place| self.carry(before, place)).collect();
        if places.iter().all(|place| !place.stores_move) {
            return;
        }
        for (source, index) in self.exits[id].clone() {
            let landing = self.function.split_edge(source, index);
            for (place, &variable) in places.iter().zip(&variables).filter(|(place, _)| place.stores_move) {
                let address = self.address(landing, place);
                let value = self.updater.variables.read(self.function, landing, variable);
                let store = Op::Store { address, value, mask: None, access: place.access };
                self.push(landing, store, Type::VOID, place.touches[0].inst);
            }
        }
    }

    fn carry(&mut self, before: Block, place: &Carried) -> Variable {
        let variable = self.updater.variables.declare(place.ty);
        let load = Op::Load { address: self.address(before, place), mask: None, access: place.access };
        let first = self.push(before, load, place.ty, place.touches[0].inst);
        self.updater.variables.assign(before, variable, first);
        for &Touch { inst, block, .. } in &place.touches {
            let Op::Store { value, .. } = *self.function.op(inst) else {
                let held = self.updater.variables.read(self.function, block, variable);
                self.function.values[inst].op = self.copy_of(held);
                continue;
            };
            let copy = self.copy_of(value);
            let copy = self.function.add_value(copy, place.ty, self.function.values[inst].loc);
            let insts = &mut self.function.blocks[block].insts;
            let at = insts.iter().position(|&other| other == inst).unwrap_or(insts.len());
            insts.splice(at..at + usize::from(place.stores_move), [copy]);
            self.updater.variables.assign(block, variable, copy);
        }
        variable
    }

    /// After a guarded loop, its header's values may also come from the guard.
    fn finish(self) {
        let Self { function, info, homes, mut updater, guarded, .. } = self;
        for block in function.blocks.keys().filter(|_| !guarded.is_empty()) {
            map_block_operands(function, block, |function, value| {
                match homes[value].and_then(|home| info.loops.headed_by(home)) {
                    Some(id) if guarded.contains(id) && !info.loops.contains(id, block) => {
                        updater.read(function, value, info.header(id), block)
                    }
                    _ => value,
                }
            });
        }
        updater.variables.resolve(function);
    }
}
