//! Improves a specialisation's lane count and store policy by timing real launches.
//!
//! One candidate at a time is compiled in the background, and must then beat the current variant clearly. A long
//! launch compares the two on slices of itself. Short launches take turns whole, and so do store policies, which pay
//! or cost only once the cache has filled. No variant gives another result, so a wrong verdict costs only time.
//!
//! A round ends when the current variant has no untried neighbour. What a round saw need not be typical of the
//! kernel, so there is another each time that the kernel has run several times as long.

mod score;
mod search;
mod verdicts;

pub use verdicts::Verdicts;

use crate::request::NdRange;
use crate::variant::{Compilation, Recipe, Variant};
use gantry_compiler::native::Tuning;
use score::{LaunchScore, SliceScore};
use search::Search;
use std::sync::Arc;

/// Launches shorter than this are too noisy to compare.
pub const LEAST_TRIAL_NS: u64 = 20_000;
/// A round begins when the kernel has run this many times as long as it had when the last one ended.
const ROUND_SPACING: u64 = 8;
/// A launch pays for candidates by itself if it takes this many times as long as all compilations so far.
/// Without gathers the first choice is seldom far out, so less is to be gained.
const LAUNCH_PER_COMPILING: u64 = 50;
const GATHERING_LAUNCH_PER_COMPILING: u64 = 20;
/// Compiling beyond this takes a core from the launches for long enough to notice, and a trial mostly gains a fraction.
/// So the kernel must have run this many times as long as that part.
const UNNOTICED_COMPILING_NS: u64 = 20_000_000;
const NOTICED_PRICE: u64 = 4;
/// A kernel that has run for less is not worth a visit to the disk.
const WORTH_SAVING_NS: u64 = 20_000_000;

/// What a specialisation's code has run. Times are summed over the threads.
#[derive(Clone, Copy)]
pub struct Earnings {
    pub busy_ns: u64,
    /// The part of that in launches that have ended. Only they show that the kernel is launched again.
    pub finished_ns: u64,
    /// What the launch under way is expected to take, or zero.
    pub launch_ns: u64,
    pub threads: u64,
}

/// The variants that a long launch should run next.
pub struct Lineup {
    pub current: Arc<Variant>,
    pub candidate: Option<Arc<Variant>>,
}

#[derive(Default)]
pub struct Autotuner {
    /// The latest candidate that beat the specialisation's first variant or a later winner.
    winner: Option<Arc<Variant>>,
    /// Every candidate that has been made, for later rounds.
    made: Vec<Arc<Variant>>,
    /// In this round.
    tried: Vec<Tuning>,
    /// The busy time at which the next round may begin, once a round has ended.
    next_round_ns: Option<u64>,
    trial: Option<Trial>,
    /// The range of the latest launch, if that was long enough to compare.
    timed_range: Option<NdRange>,
    saved: Option<Recipe>,
}

struct Trial {
    candidate: Compilation,
    allows_slices: bool,
    slices: SliceScore,
    /// Whole launches are compared only if they have this range.
    range: NdRange,
    launches: LaunchScore,
    /// Whether the candidate has a whole launch under way. It gets one at a time, in case it is slow.
    is_running: bool,
}

impl Trial {
    fn new(candidate: Compilation, allows_slices: bool, range: &NdRange) -> Self {
        let (slices, launches) = (SliceScore::default(), LaunchScore::new(!allows_slices));
        Self { candidate, allows_slices, slices, range: *range, launches, is_running: false }
    }

    fn ready(&self) -> Option<&Arc<Variant>> {
        self.candidate.get()?.as_ref().ok()
    }
}

impl Autotuner {
    pub fn current<'a>(&'a self, first: &'a Arc<Variant>) -> &'a Arc<Variant> {
        self.winner.as_ref().unwrap_or(first)
    }

    /// What the candidates have cost.
    pub fn compile_ns(&self) -> u64 {
        self.made.iter().map(|variant| variant.ready_after_ns).sum()
    }

    /// Whether the latest launch had this range, so that whole launches are likely to be comparable.
    pub fn repeats(&self, range: &NdRange) -> bool {
        self.timed_range.as_ref() == Some(range)
    }

    /// Begins a trial if none is under way, and the kernel can afford one. `compile` describes the work.
    pub fn advance(
        &mut self,
        first: &Arc<Variant>,
        may_stream: bool,
        range: &NdRange,
        earnings: Earnings,
        compile: impl FnOnce(Tuning) -> Compilation,
    ) {
        // A candidate that failed is dropped, and so is one that needs a range to be repeated, if it is not.
        self.trial.take_if(|trial| {
            matches!(trial.candidate.get(), Some(Err(_))) || !trial.allows_slices && trial.range != *range
        });
        let compiling = (first.compile_ns + self.compile_ns()).max(1);
        let after_verdict =
            if first.follows_verdict { ROUND_SPACING * compiling * earnings.threads } else { 0 };
        if self.trial.is_some() || earnings.busy_ns < self.next_round_ns.unwrap_or(after_verdict) {
            return;
        }
        let current = self.current(first).tuning;
        if self.tried.is_empty() {
            self.tried.push(current);
        }
        let search = Search { lanes: first.alternatives, is_irregular: first.is_irregular, may_stream };
        let candidates = search.candidates(current, &self.tried);
        let made = |tuning| self.made.iter().chain([first]).find(|variant| variant.tuning == tuning);
        let price = if search.lanes.gathers { GATHERING_LAUNCH_PER_COMPILING } else { LAUNCH_PER_COMPILING };
        let felt = compiling + compiling.saturating_sub(UNNOTICED_COMPILING_NS) * (NOTICED_PRICE - 1);
        let earned =
            (earnings.finished_ns / earnings.threads / felt).max(earnings.launch_ns / price / compiling);
        let affordable =
            candidates.iter().find(|&&(tuning, patience)| earned >= patience || made(tuning).is_some());
        if let Some(&(tuning, _)) = affordable {
            let candidate = made(tuning).map_or_else(|| compile(tuning), Variant::as_compilation);
            self.trial = Some(Trial::new(candidate, tuning.streaming == current.streaming, range));
            self.tried.push(tuning);
        } else if candidates.is_empty() {
            self.tried.clear();
            self.next_round_ns = Some(earnings.busy_ns.saturating_mul(ROUND_SPACING));
        }
    }

    pub fn unmade_candidate(&self) -> Option<Compilation> {
        self.trial
            .as_ref()
            .map(|trial| &trial.candidate)
            .filter(|candidate| candidate.get().is_none())
            .cloned()
    }

    /// The current variant's recipe, once, if trials have chosen it and the disk does not have it yet.
    pub fn unsaved_verdict(&mut self, first: &Arc<Variant>, busy_ns: u64) -> Option<Recipe> {
        let recipe = self.current(first).recipe;
        let saved = self.saved.or(first.follows_verdict.then_some(first.recipe));
        let is_news = !self.made.is_empty() && busy_ns >= WORTH_SAVING_NS && saved != Some(recipe);
        is_news.then(|| *self.saved.insert(recipe))
    }

    /// The variant with which a launch begins.
    pub fn choose(&mut self, first: &Arc<Variant>, range: &NdRange, is_sliced: bool) -> Arc<Variant> {
        let repeats = self.repeats(range);
        if let Some(trial) =
            self.trial.as_mut().filter(|trial| repeats && !(is_sliced && trial.allows_slices))
        {
            if trial.range != *range {
                (trial.range, trial.is_running) = (*range, false);
                trial.launches = LaunchScore::new(!trial.allows_slices);
            } else if trial.launches.is_candidates_turn()
                && !trial.is_running
                && let Some(candidate) = trial.ready().cloned()
            {
                trial.is_running = true;
                return candidate;
            }
        }
        self.current(first).clone()
    }

    /// `None` while whole launches are being compared, which must each keep to one variant.
    pub fn lineup(&self, first: &Arc<Variant>) -> Option<Lineup> {
        let candidate = match &self.trial {
            Some(trial) if !trial.allows_slices => return None,
            trial => trial.as_ref().and_then(Trial::ready).cloned(),
        };
        Some(Lineup { current: self.current(first).clone(), candidate })
    }

    /// Notes the times of two neighbouring slices: that of the current variant, and that of `candidate`.
    pub fn record_slices(
        &mut self,
        first: &Arc<Variant>,
        candidate: &Arc<Variant>,
        range: &NdRange,
        nanoseconds: [u64; 2],
    ) {
        let has_scalar_side = candidate.tuning.lanes == 1 || self.current(first).tuning.lanes == 1;
        let repeats = self.repeats(range);
        let is_its = |trial: &&mut Trial| {
            trial.allows_slices && trial.ready().is_some_and(|own| Arc::ptr_eq(own, candidate))
        };
        let Some(trial) = self.trial.as_mut().filter(is_its) else { return };
        let Some(has_won) = trial.slices.record(nanoseconds) else { return };
        // Vectors lower the clock of some CPUs for longer than a slice, so scalar code may be faster by itself.
        let is_for_scalar = has_won == (candidate.tuning.lanes == 1);
        if has_scalar_side && !is_for_scalar && repeats && trial.slices.is_close() {
            *trial = Trial::new(trial.candidate.clone(), false, range);
        } else {
            self.end_trial(candidate.clone(), has_won);
        }
    }

    /// Notes a launch that began with `variant`. One that also ran other code is no measure of it.
    pub fn record_launch(
        &mut self,
        variant: &Arc<Variant>,
        range: &NdRange,
        nanoseconds: u64,
        is_mixed: bool,
    ) {
        self.timed_range = Some(*range).filter(|_| nanoseconds >= LEAST_TRIAL_NS);
        let Some(trial) = self.trial.as_mut().filter(|trial| trial.range == *range) else { return };
        // Launches that share their cores with the compiler would flatter the candidate, so they do not count.
        let Some(candidate) = trial.ready().cloned() else { return };
        let by_candidate = Arc::ptr_eq(variant, &candidate);
        trial.is_running &= !by_candidate;
        if !is_mixed && let Some(has_won) = trial.launches.record(by_candidate, nanoseconds) {
            self.end_trial(candidate, has_won);
        }
    }

    fn end_trial(&mut self, candidate: Arc<Variant>, has_won: bool) {
        if !self.made.iter().any(|known| Arc::ptr_eq(known, &candidate)) {
            self.made.push(candidate.clone());
        }
        if has_won {
            self.winner = Some(candidate);
        }
        self.trial = None;
    }
}
