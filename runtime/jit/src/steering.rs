//! One thread's part in a launch that may be long.
//!
//! The thread cuts the units that it claims into slices, and between slices looks for better code: a specialisation
//! in place of provisional code, or the autotuner's winner. During a trial it runs pairs of neighbouring slices, one
//! on each variant, in a random order, so that no pattern in the work favours either.
//!
//! Every variant of a launch has the same tiles, and no state passes from one tile to the next. Only `run_slice` runs
//! anything, and it takes each unit from the claims as it does so, so each runs exactly once.

use crate::autotuner::Lineup;
use crate::launch::{Launch, PlacedCode};
use crate::profile::Counter;
use crate::specialisation::Specialisation;
use crate::variant::Variant;
use std::borrow::Cow;
use std::ops::Range;
use std::sync::Arc;

/// How often a thread looks for better code.
const REVIEW_NS: u64 = 500_000;
const ONLOOKER_REVIEW_NS: u64 = 8 * REVIEW_NS;
/// Long enough to hide the change of code, and short enough for many pairs in a launch.
const TRIAL_SLICE_NS: u64 = 150_000;
/// A slice has at most this many times the units of the one before it, whose speed may not be typical.
const SLICE_GROWTH: u64 = 4;
/// For the same reason, a thread's share has at least this many slices: judging by the first, in a trial, and otherwise.
const LEAST_SLICES_AT_FIRST: u64 = 64;
const LEAST_SLICES_IN_TRIAL: u64 = 16;
const LEAST_SLICES: u64 = 4;

#[derive(Clone, Copy)]
pub enum Clock {
    Elapsed,
    /// Dearer to read, but it stands still while another thread has the core.
    ThreadCpu,
}

/// A thread that takes part in a launch.
pub trait Worker {
    /// Units that no other call has given out.
    fn claim(&mut self) -> Option<Range<u64>>;

    /// Whether the arena has, or could be given, this many bytes. It begins with [`Launch::arena_size`].
    fn reserve(&mut self, bytes: usize) -> bool;

    /// Calls [`PlacedCode::run`] with the arena.
    fn run(&mut self, code: &PlacedCode, units: Range<u64>);

    /// On a large machine only some do, since they share the autotuner's lock. The rest seldom look for better code.
    fn takes_part_in_trials(&self) -> bool {
        true
    }

    /// In nanoseconds.
    fn now(&self, clock: Clock) -> u64;
}

impl Launch {
    /// Runs all that `worker` can claim, and gives the time that it took.
    pub fn steer(&self, worker: &mut impl Worker) -> u64 {
        let start = worker.now(Clock::Elapsed);
        let mut steering = Steering {
            launch: self,
            specialisation: Cow::Borrowed(&self.route.specialisation),
            upgrade: self.route.awaited.clone(),
            current: self.code(),
            candidate: None,
            feed: Feed { worker, claimed: 0..0, units_done: 0 },
            random: fastrand::Rng::with_seed(start),
        };
        steering.run(start)
    }
}

/// The units that a thread has claimed.
struct Feed<'a, W> {
    worker: &'a mut W,
    /// Those that have not run yet.
    claimed: Range<u64>,
    units_done: u64,
}

impl<W: Worker> Feed<'_, W> {
    /// Runs up to `count` units, and says whether there were so many.
    fn run_slice(&mut self, code: &PlacedCode, mut count: u64) -> bool {
        while count > 0 {
            if self.claimed.is_empty() {
                let Some(claimed) = self.worker.claim() else { return false };
                self.claimed = claimed;
            }
            let (start, length) = (self.claimed.start, count.min(self.claimed.end - self.claimed.start));
            self.claimed.start += length;
            if start == 0 {
                code.count(Counter::Launches, 1);
            }
            self.worker.run(code, start..start + length);
            self.units_done += length;
            count -= length;
        }
        true
    }
}

struct Steering<'a, W> {
    launch: &'a Launch,
    specialisation: Cow<'a, Arc<Specialisation>>,
    /// Better code that is being made.
    upgrade: Option<Arc<Specialisation>>,
    current: PlacedCode<'a>,
    candidate: Option<PlacedCode<'a>>,
    feed: Feed<'a, W>,
    random: fastrand::Rng,
}

impl<'a, W: Worker> Steering<'a, W> {
    fn run(&mut self, start: u64) -> u64 {
        let share = self.launch.units() / self.launch.threads();
        let (mut unit_ns, mut most_units) = (self.launch.unit_cost_ns(), share / LEAST_SLICES_AT_FIRST);
        let (mut next_review, between_reviews) = match self.feed.worker.takes_part_in_trials() {
            true if self.launch.route.is_sliced(unit_ns) => (0, REVIEW_NS / 2),
            true => (REVIEW_NS, REVIEW_NS / 2),
            false => (ONLOOKER_REVIEW_NS, ONLOOKER_REVIEW_NS),
        };
        let mut elapsed = 0;
        loop {
            if elapsed >= next_review || self.candidate.is_some() {
                self.review(elapsed);
                next_review = elapsed + between_reviews;
            }
            let is_trial = self.candidate.is_some();
            let (slice_ns, least_slices) =
                if is_trial { (TRIAL_SLICE_NS, LEAST_SLICES_IN_TRIAL) } else { (REVIEW_NS, LEAST_SLICES) };
            let count = (slice_ns / unit_ns).min(most_units).min(share / least_slices).max(1);
            let has_more =
                if is_trial { self.run_pair(count) } else { self.feed.run_slice(&self.current, count) };
            let took = self.feed.worker.now(Clock::Elapsed).saturating_sub(start + elapsed);
            elapsed += took;
            if !is_trial {
                self.current.count_time(took);
            }
            if !has_more {
                return elapsed;
            }
            (unit_ns, most_units) = ((took / (count << u8::from(is_trial))).max(1), count * SLICE_GROWTH);
        }
    }

    /// Runs a slice on each variant, and says whether both were whole.
    fn run_pair(&mut self, count: u64) -> bool {
        let Some(candidate) = &self.candidate else { return true };
        let (mut times, mut before) = ([0; 2], self.feed.worker.now(Clock::ThreadCpu));
        for side in if self.random.bool() { [0, 1] } else { [1, 0] } {
            let code = [&self.current, candidate][side];
            let is_whole = self.feed.run_slice(code, count);
            times[side] = self.feed.worker.now(Clock::ThreadCpu).saturating_sub(before);
            before += times[side];
            code.count_time(times[side]);
            if !is_whole {
                return false;
            }
        }
        self.specialisation.record_slices(&candidate.variant, &self.launch.route.shape.range, times);
        true
    }

    /// Takes up the best code that is ready, and asks for better if the launch looks long enough.
    fn review(&mut self, elapsed: u64) {
        let launch = self.launch;
        let launch_ns = elapsed.checked_div(self.feed.units_done).unwrap_or(0).saturating_mul(launch.units());
        if self.upgrade.is_none() && self.specialisation.is_outgrown_by(launch_ns) {
            self.upgrade = launch.start_upgrade();
        }
        if let Some(variant) = self.upgrade.as_ref().and_then(|better| better.current())
            && let Some(code) = self.place(variant)
            && let Some(better) = self.upgrade.take()
        {
            (self.specialisation, self.current) = (Cow::Owned(better), code);
        }
        let may_tune = self.upgrade.is_none() && launch.route.has_many_units();
        let progress_ns = elapsed.saturating_mul(launch.threads());
        let lineup =
            may_tune.then(|| self.specialisation.review(&launch.route.shape, progress_ns, launch_ns));
        let Some(Lineup { current, candidate }) = lineup.flatten() else {
            self.candidate = None;
            return;
        };
        if !Arc::ptr_eq(&current, &self.current.variant) {
            let Some(code) = self.place(current) else {
                self.candidate = None;
                return;
            };
            self.current = code;
        }
        let candidate = candidate.filter(|_| self.feed.worker.takes_part_in_trials());
        self.candidate = candidate.and_then(|variant| self.place(variant));
    }

    /// `None` if there is not the memory for it, which is no reason to fail a launch that has other code.
    fn place(&mut self, variant: Arc<Variant>) -> Option<PlacedCode<'a>> {
        self.launch.other_code(variant).filter(|code| self.feed.worker.reserve(code.arena_size()))
    }
}
