//! Improves a specialisation's lane count and store policy by timing real launches.
//!
//! One candidate at a time is compiled in the background. It then takes turns with the current variant on launches
//! of the same range, and must win clearly. No variant gives another result, so a wrong verdict costs only time.

use crate::request::NdRange;
use crate::variant::{Compilation, Variant};
use gantry_compiler::native::{LaneChoice, Tuning};
use std::sync::Arc;

/// Launches shorter than this are too noisy to compare.
const LEAST_TRIAL_NS: u64 = 20_000;
/// After each round, in percent of the current variant's quickest time: a candidate wins below the first and loses from the second.
const VERDICTS: [(u64, u64); 3] = [(0, 150), (70, 105), (95, 95)];
/// A candidate that can gain only a little waits until the kernel has run this many times as long as it has compiled.
const LONG_SHOT_PATIENCE: u64 = 10;

#[derive(Default)]
pub struct Autotuner {
    /// The latest candidate that beat the specialisation's first variant or a later winner.
    winner: Option<Arc<Variant>>,
    search: Option<Search>,
    trial: Option<Trial>,
    is_finished: bool,
    /// The range of the latest launch, if that was long enough to compare.
    timed_range: Option<NdRange>,
}

struct Trial {
    candidate: Compilation,
    range: NdRange,
    score: Score,
    /// Whether the candidate has a launch under way. It gets one at a time, in case it is slow.
    is_running: bool,
}

impl Autotuner {
    pub fn wants_candidate(&self, range: &NdRange) -> bool {
        !self.is_finished && self.trial.is_none() && self.timed_range.as_ref() == Some(range)
    }

    /// What to try next, if code that has run `earned` times as long as it has compiled can afford it.
    pub fn next_candidate(&mut self, first: &Arc<Variant>, may_stream: bool, earned: u64) -> Option<Tuning> {
        if self.search.is_none() {
            self.search = first.alternatives.map(|lanes| Search::new(first.tuning, lanes, may_stream));
        }
        let current = self.winner.as_ref().unwrap_or(first).tuning;
        let next = self.search.as_ref().and_then(|search| search.next_candidate(current));
        self.is_finished = next.is_none();
        let (tuning, _) = next.filter(|&(_, patience)| earned >= patience)?;
        self.search.as_mut()?.mark_tried(tuning);
        Some(tuning)
    }

    pub fn begin_trial(&mut self, candidate: Compilation, range: &NdRange) {
        self.trial = Some(Trial { candidate, range: *range, score: Score::default(), is_running: false });
    }

    pub fn unmade_candidate(&self) -> Option<Compilation> {
        self.trial
            .as_ref()
            .map(|trial| &trial.candidate)
            .filter(|candidate| candidate.get().is_none())
            .cloned()
    }

    /// The variant whose turn it is.
    pub fn choose(&mut self, first: &Arc<Variant>, range: &NdRange) -> Arc<Variant> {
        if let Some(trial) = self.trial.as_mut().filter(|_| self.timed_range.as_ref() == Some(range)) {
            match trial.candidate.get() {
                Some(Err(_)) => self.trial = None,
                _ if trial.range != *range => {
                    (trial.range, trial.score, trial.is_running) = (*range, Score::default(), false);
                }
                Some(Ok(candidate)) if trial.score.is_candidates_turn() && !trial.is_running => {
                    trial.is_running = true;
                    return candidate.clone();
                }
                _ => {}
            }
        }
        self.winner.as_ref().unwrap_or(first).clone()
    }

    /// Gives the candidate whose trial this launch has ended.
    pub fn record(
        &mut self,
        variant: &Arc<Variant>,
        range: &NdRange,
        nanoseconds: u64,
    ) -> Option<Arc<Variant>> {
        self.timed_range = Some(*range).filter(|_| nanoseconds >= LEAST_TRIAL_NS);
        let trial = self.trial.as_mut().filter(|trial| trial.range == *range)?;
        // Launches that share their cores with the compiler would flatter the candidate, so they do not count.
        let candidate = trial.candidate.get()?.as_ref().ok()?.clone();
        let by_candidate = Arc::ptr_eq(variant, &candidate);
        trial.is_running &= !by_candidate;
        if trial.score.record(by_candidate, nanoseconds)? {
            self.winner = Some(candidate.clone());
        }
        self.trial = None;
        Some(candidate)
    }
}

/// The candidates still to try.
struct Search {
    lanes: LaneChoice,
    tried: Vec<Tuning>,
    may_stream: bool,
}

impl Search {
    fn new(first: Tuning, lanes: LaneChoice, may_stream: bool) -> Self {
        Self { lanes, tried: vec![first], may_stream }
    }

    /// An untried neighbour of the current variant, and how many times its compile time the kernel should have run first.
    fn next_candidate(&self, current: Tuning) -> Option<(Tuning, u64)> {
        let neighbours = [current.lanes.saturating_mul(2), current.lanes / 2];
        let in_range =
            neighbours.into_iter().filter(|lanes| (self.lanes.least..=self.lanes.most).contains(lanes));
        let lanes = self.lanes.gathers.then_some(1).into_iter().chain(in_range);
        let is_new = |&lanes: &u8| self.tried.iter().all(|tried| tried.lanes != lanes);
        let flipped = Tuning { streaming: !current.streaming, ..current };
        let stream =
            Some(flipped).filter(|_| self.tried.iter().all(|tried| tried.streaming == current.streaming));
        let candidate = stream
            .filter(|_| self.may_stream)
            .or(lanes.filter(is_new).map(|lanes| Tuning { lanes, ..current }).next())?;
        let is_long_shot = candidate.lanes < current.lanes && !self.lanes.gathers;
        Some((candidate, if is_long_shot { LONG_SHOT_PATIENCE } else { 1 }))
    }

    fn mark_tried(&mut self, candidate: Tuning) {
        self.tried.push(candidate);
    }
}

/// The quickest times of the current variant and the candidate so far.
#[derive(Default)]
struct Score {
    launches: [u32; 2],
    quickest: [u64; 2],
}

impl Score {
    fn is_candidates_turn(&self) -> bool {
        self.launches[1] < self.launches[0]
    }

    /// Whether the candidate has won, once that is settled.
    fn record(&mut self, by_candidate: bool, nanoseconds: u64) -> Option<bool> {
        let side = usize::from(by_candidate);
        self.quickest[side] =
            if self.launches[side] == 0 { nanoseconds } else { nanoseconds.min(self.quickest[side]) };
        self.launches[side] += 1;
        let percent = self.quickest[1].saturating_mul(100) / self.quickest[0].max(1);
        let rounds = (self.launches[0].min(self.launches[1]) as usize).min(VERDICTS.len());
        let (winning, losing) = VERDICTS[rounds.checked_sub(1)?];
        (!(winning..losing).contains(&percent)).then_some(percent < winning)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_search_climbs_from_each_winner() {
        let at = |lanes| Tuning { lanes, streaming: false };
        let mut search =
            Search::new(at(16), LaneChoice { first: 16, least: 8, most: 64, gathers: false }, false);
        assert_eq!(search.next_candidate(at(16)), Some((at(32), 1)));
        search.mark_tried(at(32));
        assert_eq!(search.next_candidate(at(16)), Some((at(8), LONG_SHOT_PATIENCE)));
        assert_eq!(search.next_candidate(at(32)), Some((at(64), 1)));
        search.mark_tried(at(64));
        assert_eq!(search.next_candidate(at(32)), None);
    }

    #[test]
    fn a_candidate_must_win_clearly() {
        let play = |candidate| {
            let mut score = Score::default();
            std::iter::repeat_with(|| {
                let by_candidate = score.is_candidates_turn();
                score.record(by_candidate, if by_candidate { candidate } else { 1000 })
            })
            .enumerate()
            .find_map(|(launches, verdict)| verdict.map(|won| (won, launches + 1)))
        };
        let verdicts = [(true, 4), (true, 6), (false, 6), (false, 4), (false, 2)];
        assert_eq!([500, 800, 980, 1200, 2000].map(play), verdicts.map(Some));
    }
}
