//! Cuts a buffer's commands into stages, which run one after another.
//!
//! A stage is a set of strands that may run side by side, as none writes what another touches, or as the application
//! has left their order open. A strand is one command, or launches over one range in which a work-item shares bytes
//! only with the work-items at its own position in the others. Any part of that range can then go through the whole
//! strand on its own, with the same result as one launch after another.
//!
//! Cost: linear, as a command is compared with a bounded number of uses.

use super::{Step, SyncPoint};
use crate::launch::CapturedLaunch;
use crate::memory::Transfer;
use gantry_jit::Elements;
use smallvec::{SmallVec, smallvec};
use std::ops::Range;

/// A stage is closed when it has this many strands and different uses in all.
const LARGEST_STAGE: usize = 128;
/// Launches with less data than this leave it in the cache anyway.
const CACHED_BYTES: u64 = 16 << 20;

#[derive(Clone, PartialEq, Eq)]
struct MemoryUse {
    span: Range<usize>,
    reads: bool,
    writes: bool,
    own: Option<Elements>,
}

impl MemoryUse {
    fn conflicts_with(&self, other: &Self) -> bool {
        (self.writes || other.writes) && self.span.start < other.span.end && other.span.start < self.span.end
    }

    /// The bytes of a work-item. Memory that all of them share counts for nothing.
    fn bytes(&self) -> u64 {
        self.own.map_or(0, |own| own.bytes)
    }
}

/// What a command touches.
#[derive(Clone, Default)]
pub(super) struct Effects {
    uses: SmallVec<[MemoryUse; 3]>,
    /// Its range, if it may share a strand.
    global: Option<[u64; 3]>,
}

impl Effects {
    pub fn of_transfer(transfer: &dyn Transfer) -> Self {
        let used = |span, writes: bool| MemoryUse { span, reads: !writes, writes, own: None };
        Self { uses: smallvec![used(transfer.source(), false), used(transfer.target(), true)], global: None }
    }

    pub fn of_launch(launch: &CapturedLaunch) -> Self {
        let Some(uses) = launch.buffer_uses() else {
            let anything = MemoryUse { span: 0..usize::MAX, reads: true, writes: true, own: None };
            return Self { uses: smallvec![anything], global: None };
        };
        let uses = uses.map(|(span, used)| MemoryUse {
            span,
            reads: used.reads,
            writes: used.writes,
            own: used.own,
        });
        // A kernel with loops is seldom bound by memory, and the autotuner needs it to itself.
        Self { uses: uses.collect(), global: (!launch.has_loops()).then(|| launch.global_size()) }
    }

    fn conflicts<'a>(&'a self, other: &'a Self) -> impl Iterator<Item = (&'a MemoryUse, &'a MemoryUse)> {
        let pairs = self.uses.iter().flat_map(|a| other.uses.iter().map(move |b| (a, b)));
        pairs.filter(|(a, b)| a.conflicts_with(b))
    }

    fn may_share_strand(&self, other: &Self) -> bool {
        let Some(global) = self.global.filter(|_| self.global == other.global) else { return false };
        self.conflicts(other).all(|(a, b)| a.own.zip(b.own).is_some_and(|(a, b)| a.join(b, global).is_some()))
    }
}

#[derive(Default)]
pub(super) struct Strand {
    /// Their positions in the buffer.
    pub steps: SmallVec<[usize; 1]>,
    effects: Effects,
    /// What a work-item moves to and from memory if the launches run one after another.
    separate_bytes: u64,
    /// Whether it is better run tile by tile.
    pub is_tiled: bool,
}

impl Strand {
    fn add(&mut self, index: usize, effects: Effects) {
        self.steps.push(index);
        self.effects.global = effects.global;
        for used in effects.uses {
            self.separate_bytes += used.bytes() * (u64::from(used.reads) + u64::from(used.writes));
            if !self.effects.uses.contains(&used) {
                self.effects.uses.push(used);
            }
        }
    }

    /// Tiles keep their stores in the cache, which must first read each line. Separate launches can store round it,
    /// and so win if few of them use the same buffer.
    fn gains_from_tiles(&self) -> bool {
        let Some(global) = self.effects.global.filter(|_| self.steps.len() > 1) else { return false };
        let mut uses: Vec<_> = self.effects.uses.iter().collect();
        uses.sort_by_key(|used| (used.span.start, !used.writes));
        uses.dedup_by_key(|used| used.span.start);
        let tiled_bytes: u64 = uses.iter().map(|used| used.bytes() << u8::from(used.writes)).sum();
        tiled_bytes < self.separate_bytes
            || global.into_iter().fold(tiled_bytes, u64::saturating_mul) < CACHED_BYTES
    }
}

pub(super) struct Stage {
    first: SyncPoint,
    pub strands: Vec<Strand>,
}

impl Stage {
    /// The strand that a command can join, which may be a new one at the end.
    fn place_for(&self, step: &Step, effects: &Effects) -> Option<usize> {
        if self.strands.iter().map(|strand| 1 + strand.effects.uses.len()).sum::<usize>() >= LARGEST_STAGE {
            return None;
        }
        let is_ordered = step.follows >= self.first;
        let is_in_the_way =
            |(_, strand): &(usize, &Strand)| is_ordered && strand.effects.conflicts(effects).next().is_some();
        let mut in_the_way = self.strands.iter().enumerate().filter(is_in_the_way);
        match (in_the_way.next(), in_the_way.next()) {
            (None, _) => Some(self.strands.len()),
            (Some((index, strand)), None) if strand.effects.may_share_strand(effects) => Some(index),
            _ => None,
        }
    }
}

pub(super) fn stages(steps: &[Step]) -> Vec<Stage> {
    let mut stages: Vec<Stage> = Vec::new();
    for (index, step) in steps.iter().enumerate() {
        let Some(effects) = step.effects() else { continue };
        let place = stages.last().and_then(|stage| stage.place_for(step, &effects));
        if place.is_none() {
            stages.push(Stage { first: index as SyncPoint + 1, strands: Vec::new() });
        }
        let (last, place) = (stages.len() - 1, place.unwrap_or(0));
        let strands = &mut stages[last].strands;
        strands.resize_with(strands.len().max(place + 1), Strand::default);
        strands[place].add(index, effects);
    }
    let strands = stages.iter_mut().flat_map(|stage| &mut stage.strands);
    strands.for_each(|strand| strand.is_tiled = strand.gains_from_tiles());
    stages
}
