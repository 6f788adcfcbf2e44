//! Finds the loads that read what the turn before has stored, as in `x[i] = x[i - 1] + a[i]`.

use super::Touch;
use gantry_analysis::affine::{Affine, Along, Stride, Turn};
use gantry_analysis::alias::Aliases;
use gantry_analysis::dependence::{Locator, MemoryLocation};
use gantry_analysis::loop_info::LoopInfo;
use gantry_analysis::provenance::Provenances;
use gantry_ir::loops::Loop;
use gantry_ir::{Builder, Function, Op, SecondaryMap, Value};

/// The search compares each pair of accesses.
const MOST_TOUCHES: usize = 64;

/// Both accesses run in every turn, the load first.
pub(super) struct Recurrence {
    pub id: Loop,
    pub load: Touch,
    pub store: Touch,
    /// The load's address in the first turn.
    pub first: Value,
}

/// An access, where it is among those of its base, and how far it moves in each turn.
struct Moving {
    touch: Touch,
    location: MemoryLocation,
    stride: Option<i64>,
}

/// Adds the first addresses to the preheaders.
pub(super) fn find(
    function: &mut Function,
    info: &LoopInfo,
    aliases: &Aliases,
    touches: &SecondaryMap<Loop, Vec<Touch>>,
    provenances: impl FnOnce(&Function) -> Provenances,
) -> Vec<Recurrence> {
    let is_promising = |all: &[Touch]| {
        let reads_stored = |(at, load): (usize, &Touch)| {
            !load.writes
                && all[at..].iter().any(|store| store.writes && store.place.classes & load.place.classes != 0)
        };
        all.len() <= MOST_TOUCHES && all.iter().enumerate().any(reads_stored)
    };
    let loops: Vec<Loop> = touches.keys().filter(|&id| is_promising(&touches[id])).collect();
    if loops.is_empty() {
        return Vec::new();
    }
    let (affine, provenances) = (Affine::new(function, info), provenances(function));
    let (mut edited, mut found) = (None, Vec::new());
    for id in loops {
        let mut locator = Locator::new(function, aliases, &provenances);
        let all: Vec<Moving> =
            touches[id].iter().map(|&touch| Moving::new(&affine, &mut locator, id, touch)).collect();
        for (at, load) in all.iter().enumerate() {
            let Some(store) = all[at..].iter().find(|store| load.reads_previous(store, &all)) else {
                continue;
            };
            let Op::Load { address, .. } = *function.op(load.touch.inst) else { continue };
            let out = edited.get_or_insert_with(|| Builder::new(function.clone()));
            out.block = info.preheader(id);
            let starts = function.blocks[out.block].terminator.edges()[0].arguments.clone();
            let first = Turn::new(&affine, out, id, &starts, 0).value(out, address);
            found.push(Recurrence { id, load: load.touch, store: store.touch, first });
        }
    }
    if let Some(out) = edited {
        *function = out.function;
    }
    found
}

impl Moving {
    fn new(affine: &Affine, locator: &mut Locator, id: Loop, touch: Touch) -> Self {
        let (Op::Load { address, .. } | Op::Store { address, .. }, Some(_)) =
            (affine.function.op(touch.inst), touch.shape)
        else {
            return Self { touch, location: MemoryLocation::anywhere_in(touch.place.classes), stride: None };
        };
        let location = locator.locate(touch.inst).unwrap_or(touch.place);
        let is_exact = matches!(affine.stride(*address, Along::Loop(id)), Stride::Constant(_))
            || location.extent.is_some_and(|extent| extent.is_modular);
        let is_regular = is_exact && affine.info.runs_each_iteration(id, touch.block);
        Self {
            touch,
            location,
            stride: affine.small_stride(*address, id).filter(|&stride| stride != 0 && is_regular),
        }
    }

    /// Whether this loads just what `store` wrote in the turn before, and no other access of the loop has changed it.
    fn reads_previous(&self, store: &Self, all: &[Self]) -> bool {
        let Some(stride) = self.stride.filter(|_| !self.touch.writes && store.touch.writes) else {
            return false;
        };
        let keeps_clear = |other: &Self| match other.stride == self.stride {
            true => [0, -stride].iter().all(|&back| !other.location.moved(back).may_overlap(self.location)),
            false => other.location.classes & self.location.classes == 0,
        };
        store.stride == self.stride
            && store.touch.shape.map(|shape| shape.0) == self.touch.shape.map(|shape| shape.0)
            && self.location.distance(store.location) == Some(stride)
            && all
                .iter()
                .filter(|other| other.touch.writes && other.touch.inst != store.touch.inst)
                .all(keeps_clear)
    }
}
