//! The part of a replay that threads share at one time: from each strand of a stage, its next command or all of them.
//!
//! A tiled strand is cut into *bands* across its outermost dimension, each of whole tiles of every launch. The units
//! that the scheduler sees are seats. A thread takes one, begins at the strand that goes with it, and then helps
//! with the others.

use super::replay::Commands;
use super::stages::Stage;
use crate::launch::RepeatedLaunch;
use crate::schedule::Stripes;
use crate::work::{Claims, Plan};
use crate::{Result, trace};
use smallvec::SmallVec;

/// A band of this many work-items hides the calls, and its data stays within a first-level cache.
const BAND_ITEMS: u64 = 512;
/// With fewer, threads would wait long for each other at the end.
const BANDS_PER_THREAD: u64 = 4;

struct Part {
    /// What is left of a strand.
    steps: SmallVec<[usize; 1]>,
    /// If all the steps run now, the units that each has in a band.
    band_units: Option<Vec<u64>>,
    plan: Plan,
    stripes: Stripes,
}

impl Part {
    fn new(steps: &[usize], is_tiled: bool, commands: &Commands, threads: usize) -> Self {
        let plan_of = |step: &usize| commands.work(*step).plan();
        let (plan, band_units) = match is_tiled.then(|| bands(steps, commands, threads as u64)).flatten() {
            Some((units, band_units)) => {
                let nanoseconds =
                    steps.iter().map(|step| plan_of(step).nanoseconds).fold(0, u64::saturating_add);
                (Plan { units, nanoseconds, is_bounded: true }, Some(band_units))
            }
            None => (plan_of(&steps[0]), None),
        };
        Self { steps: steps.into(), band_units, plan, stripes: Stripes::new(plan, threads) }
    }

    /// The steps of this phase, and those of later ones.
    fn split(&self) -> (&[usize], &[usize]) {
        self.steps.split_at(self.band_units.as_ref().map_or(1, Vec::len))
    }

    fn run(&self, commands: &Commands, seat: usize) -> Result<()> {
        let mut claims = self.stripes.claims(seat).peekable();
        if claims.peek().is_none() {
            return Ok(());
        }
        let first = commands.work(self.steps[0]);
        let Some(band_units) = &self.band_units else {
            let _span = trace::span("work", first.name());
            return first.run(&mut claims);
        };
        let _span = trace::span("tiles", first.name());
        let launches = self.steps.iter().filter_map(|&step| commands.launch(step));
        RepeatedLaunch::run_bands(
            &launches.zip(band_units.iter().copied()).collect::<Vec<_>>(),
            claims.flatten(),
        )
    }
}

fn least_common_multiple(a: u64, b: u64) -> Option<u64> {
    (1..=b).map_while(|times| a.checked_mul(times)).find(|multiple| multiple.is_multiple_of(b))
}

/// The number of bands, and the units of each launch in one. `None` if their tiles fit together in too few.
fn bands(steps: &[usize], commands: &Commands, threads: u64) -> Option<(u64, Vec<u64>)> {
    let global = commands.global_size(steps[0])?;
    let tiles: Vec<[u64; 3]> =
        steps.iter().map(|&step| Some(commands.launch(step)?.tile())).collect::<Option<_>>()?;
    let across = global.iter().rposition(|&size| size > 1)?;
    let least = tiles.iter().try_fold(1, |common, tile| {
        least_common_multiple(tile[across].max(common), tile[across].min(common))
    })?;
    let layer_items: u64 = global[..across].iter().product();
    let wanted = (BAND_ITEMS / layer_items).min(global[across] / (BANDS_PER_THREAD * threads));
    let thickness = least * (wanted / least).max(1);
    let count = global[across].div_ceil(thickness);
    let fewest_units = steps.iter().map(|&step| commands.work(step).plan().units).min()?;
    let units = |tile: &[u64; 3]| {
        (0..across)
            .map(|axis| global[axis].div_ceil(tile[axis]))
            .fold(thickness / tile[across], u64::saturating_mul)
    };
    (count >= fewest_units.min(BANDS_PER_THREAD * threads))
        .then(|| (count, tiles.iter().map(units).collect()))
}

pub(super) struct Phase {
    parts: Vec<Part>,
    seats: usize,
}

impl Phase {
    fn of(parts: Vec<Part>, threads: usize) -> Self {
        let units = parts.iter().map(|part| part.plan.units).fold(0, u64::saturating_add);
        Self { parts, seats: units.min(threads as u64) as usize }
    }

    /// The stage must have been readied.
    pub fn first(stage: &Stage, commands: &Commands, threads: usize) -> Self {
        let parts =
            stage.strands.iter().map(|strand| Part::new(&strand.steps, strand.is_tiled, commands, threads));
        Self::of(parts.collect(), threads)
    }

    /// `None` at the end of the stage.
    pub fn next(&self, commands: &Commands, threads: usize) -> Option<Self> {
        let rests = self.parts.iter().map(|part| part.split().1).filter(|rest| !rest.is_empty());
        let parts: Vec<Part> = rests.map(|rest| Part::new(rest, false, commands, threads)).collect();
        (!parts.is_empty()).then(|| Self::of(parts, threads))
    }

    pub fn steps(&self) -> impl Iterator<Item = usize> {
        self.parts.iter().flat_map(|part| part.split().0).copied()
    }

    pub fn plan(&self) -> Plan {
        let nanoseconds = self.parts.iter().map(|part| part.plan.nanoseconds).fold(0, u64::saturating_add);
        Plan { units: self.seats as u64, nanoseconds, is_bounded: false }
    }

    pub fn run(&self, commands: &Commands, seats: Claims<'_>) -> Result<()> {
        let Some(seat) = seats.next().map(|seats| seats.start as usize) else { return Ok(()) };
        let (before, from_home) = self.parts.split_at(seat * self.parts.len() / self.seats);
        from_home.iter().chain(before).try_for_each(|part| part.run(commands, seat))?;
        seats.for_each(drop);
        Ok(())
    }
}
