//! Unrolls the loops in which neighbouring turns use neighbouring memory, while neighbouring lanes do not.
//!
//! Such a loop would gather or scatter in every turn. With the loads of several turns at the start of a round, and the
//! stores at its end, they form batches that are moved as one row for each lane.
//!
//! Requires and ensures: canonical control flow. Cost: linear.

use crate::arena::PrivateLayout;
use crate::canonical::canonicalise;
use crate::{Plan, instances, parameters};
use gantry_analysis::affine::Affine;
use gantry_analysis::alias::{Aliases, PointsTo, Surroundings};
use gantry_analysis::dependence::{Locator, MemoryLocation};
use gantry_analysis::divergence::Divergence;
use gantry_analysis::loop_info::LoopInfo;
use gantry_analysis::provenance::{Argument, Provenances};
use gantry_ir::{
    AccessKind, Block, Builder, EntityRef, Function, Kernel, Module, Op, Space, Unroll, Value, pass,
};
use gantry_opt::partial_unroll::{Bounds, EarlyLoad, Motion, Unrollable};

/// The bytes that a lane should move at once, and the fewest that are worth it.
const ROW_BYTES: i64 = 32;
const SHORTEST_ROW: i64 = 16;
const MOST_TURNS: i64 = 16;
/// In instructions.
const LONGEST_ROUND: i64 = 640;

/// An instruction of the loop that touches memory.
#[derive(Clone, Copy)]
struct Touch {
    inst: Value,
    location: MemoryLocation,
    writes: bool,
    /// Of the address along the loop, for a plain load or store outside private memory.
    stride: Option<i64>,
}

/// `origins` are those of the kernel's parameters. Gives nothing if the module has no such loop.
pub fn unrolled(module: &Module, kernel: &Kernel, origins: &[PointsTo], plan: &Plan) -> Option<Module> {
    if !module.functions.values().any(walks_along_rows) {
        return None;
    }
    let mut result: Option<Module> = None;
    let instances = instances::analyse_within_budget(module, plan, &PrivateLayout::new(module))?;
    for instance in instances.iter().filter(|instance| instance.lanes > 1) {
        let (function, is_kernel) = (&module.functions[instance.function], instance.function.index() == 0);
        let (info, mut out) = (LoopInfo::new(function), Builder::new(function.clone()));
        let (origins, arguments, sizes) = match is_kernel {
            true => (
                origins,
                Argument::of_kernel(kernel, true),
                parameters::add_buffer_sizes(&mut out.function, kernel),
            ),
            false => Default::default(),
        };
        let surroundings =
            Surroundings { params: origins, globals: &module.globals, writes_shared: &|_| true };
        let chooser = Chooser {
            affine: &Affine::new(function, &info),
            flow: &instance.flow,
            aliases: Aliases::new(function, &info.cfg, surroundings),
            provenances: Provenances::new(function, &info.cfg, &module.globals, &arguments),
            sizes,
        };
        let mut has_changed = false;
        for candidate in innermost_loops(chooser.affine) {
            if let Some((turns, motion)) = chooser.choose(&candidate) {
                candidate.unroll(&mut out, turns, &motion);
                has_changed = true;
            }
        }
        if has_changed {
            let copy = &mut result.get_or_insert_with(|| module.clone()).functions[instance.function];
            *copy = out.finish();
            pass::run("clean", copy, gantry_opt::clean);
            pass::run("canonicalise", copy, canonicalise);
        }
    }
    result
}

fn innermost_loops<'a>(affine: &'a Affine<'a>) -> Vec<Unrollable<'a>> {
    let Affine { function, info, .. } = *affine;
    let is_wanted =
        |header: &Block| function.blocks[*header].unroll != Unroll::Never && !function.blocks[*header].cold;
    let wanted = info.innermost_loops().filter(|(_, blocks)| blocks.first().is_some_and(is_wanted));
    wanted.filter_map(|(id, blocks)| Unrollable::new(affine, id, blocks)).collect()
}

fn address_of(function: &Function, inst: Value) -> Option<Value> {
    let (Op::Load { address, access, .. } | Op::Store { address, access, .. }) = *function.op(inst) else {
        return None;
    };
    (access.kind == AccessKind::Plain && access.space != Space::Private).then_some(address)
}

fn is_short(stride: i64) -> bool {
    (1..ROW_BYTES).contains(&stride.abs())
}

/// A quick test that spares most kernels the analysis of their lanes.
fn walks_along_rows(function: &Function) -> bool {
    let info = LoopInfo::new(function);
    let affine = Affine::new(function, &info);
    info.cfg.order.iter().any(|&block| {
        let mut addresses =
            function.blocks[block].insts.iter().filter_map(|&inst| address_of(function, inst));
        info.loops.innermost[block]
            .is_some_and(|id| addresses.any(|address| affine.small_stride(address, id).is_some_and(is_short)))
    })
}

struct Chooser<'a> {
    affine: &'a Affine<'a>,
    flow: &'a Divergence,
    aliases: Aliases<'a>,
    provenances: Provenances,
    /// The kernel's buffers, each with its size.
    sizes: Vec<(Value, Value)>,
}

impl Chooser<'_> {
    /// The turns of a round, and the accesses that move within it.
    fn choose(&self, candidate: &Unrollable) -> Option<(i64, Motion)> {
        let most_turns = MOST_TURNS.min(LONGEST_ROUND / candidate.insts().count().max(1) as i64);
        let touches = self.touches(candidate).filter(|_| most_turns > 1)?;
        let (mut turns, mut motion, mut stores) = (0, Motion::default(), Vec::new());
        for (position, touch) in touches.iter().enumerate() {
            let Some((stride, wanted)) = self.turns_for_a_row(touch, &touches) else { continue };
            let wanted = wanted.min(1 << most_turns.ilog2());
            if wanted * stride.abs() < SHORTEST_ROW || !may_move(position, &touches) {
                continue;
            }
            match (touch.writes, candidate.always_runs(touch.inst)) {
                (true, true) => stores.push(touch),
                (false, true) => motion.loads.push(EarlyLoad { load: touch.inst, stride, bounds: None }),
                (false, false) if let bounds @ Some(_) = self.bounds(touch.inst) => {
                    motion.loads.push(EarlyLoad { load: touch.inst, stride, bounds });
                }
                _ => continue,
            }
            turns = turns.max(wanted);
        }
        // Stores form a batch only while they follow each other.
        stores.sort_by_key(|store| store.location.extent.map(|extent| extent.base));
        motion.stores = stores.iter().map(|store| store.inst).collect();
        (turns > 1).then_some((turns, motion))
    }

    /// Gives nothing if the loop synchronises with other work-items.
    fn touches(&self, candidate: &Unrollable) -> Option<Vec<Touch>> {
        let function = self.affine.function;
        let (mut locator, mut touches) =
            (Locator::new(function, &self.aliases, &self.provenances), Vec::new());
        for inst in candidate.insts().filter(|&inst| !function.op(inst).is_pure()) {
            match *function.op(inst) {
                Op::Load { access, .. } | Op::Store { access, .. } if access.kind == AccessKind::Plain => {}
                Op::Call(..) | Op::Result(..) => {}
                _ => return None,
            }
            let stride = address_of(function, inst)
                .and_then(|address| self.affine.small_stride(address, candidate.id));
            let writes = self.aliases.writes(function, inst).is_some();
            touches.extend(locator.locate(inst).map(|location| Touch { inst, location, writes, stride }));
        }
        Some(touches)
    }

    /// The stride of an access that would be scattered, and how many turns make a row of it and its neighbours.
    fn turns_for_a_row(&self, touch: &Touch, touches: &[Touch]) -> Option<(i64, i64)> {
        let stride = touch.stride.filter(|&stride| is_short(stride))?;
        let address = address_of(self.affine.function, touch.inst)?;
        let across_lanes = self.flow.shape_at(address, self.affine.home(touch.inst)?).stride();
        let is_neighbour = |other: &&Touch| {
            other.writes == touch.writes && touch.location.distance(other.location).is_some()
        };
        let used: i64 = touches
            .iter()
            .filter(is_neighbour)
            .filter_map(|other| other.location.extent)
            .map(|extent| i64::from(extent.size))
            .sum();
        // A row must be whole to be stored, and half wanted to be loaded.
        let is_dense = used * if touch.writes { 1 } else { 2 } >= stride.abs();
        let turns = (ROW_BYTES / used.min(stride.abs())).unsigned_abs().next_power_of_two() as i64;
        (is_dense && across_lanes.is_none_or(|bytes| bytes.abs() >= ROW_BYTES)).then_some((stride, turns))
    }

    fn bounds(&self, load: Value) -> Option<Bounds> {
        let start = self.provenances.anchor(address_of(self.affine.function, load)?)?;
        self.sizes.iter().find(|&&(buffer, _)| buffer == start).map(|&(_, size)| Bounds { start, size })
    }
}

/// Whether a load may move to the start of a round, or a store to its end. Loads then come before stores, so it
/// may not overlap an access of the other kind that had come in the other order, nor may a store overlap a store.
fn may_move(position: usize, touches: &[Touch]) -> bool {
    let own = touches[position];
    touches.iter().enumerate().filter(|(_, other)| own.writes || other.writes).all(
        |(other_position, other)| {
            let Some(stride) = own.stride.filter(|_| own.stride == other.stride) else {
                return own.location.classes & other.location.classes == 0;
            };
            (1 - MOST_TURNS..MOST_TURNS).all(|later| {
                let order = (later, other_position).cmp(&(0, position));
                let keeps_order =
                    order.is_eq() || own.writes != other.writes && order.is_gt() == other.writes;
                keeps_order || !own.location.may_overlap(other.location.moved(later * stride))
            })
        },
    )
}
