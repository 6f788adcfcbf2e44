//! When a trial is settled. In each pair of figures the current variant comes first, and the candidate second.

/// After each round, in percent of the current variant's time: a candidate wins below the first and loses from the second.
const LAUNCH_VERDICTS: [(u64, u64); 3] = [(0, 150), (70, 105), (95, 95)];
/// A candidate must take less than this part of the current variant's time.
const WINNING_RATIO: f64 = 0.96;
/// The most by which wide vectors lower the clock.
const CLOSE_RATIO: f64 = 1.3;
/// Fewer pairs than this say little of how much they vary.
const LEAST_PAIRS: u32 = 4;
/// A candidate that has not won by then is no better, or not by enough to tell.
const MOST_PAIRS: u32 = 256;
/// A candidate that has cost this much, at under half the speed, is not worth measuring further.
const PAINFUL_LOSS_NS: f64 = 5e6;

/// The times of whole launches. Their medians are compared, since a launch can be lucky as well as unlucky: one that
/// a thread runs alone has all the memory's bandwidth.
pub struct LaunchScore {
    turn: usize,
    launches: [usize; 2],
    latest: [Vec<u64>; 2],
}

impl LaunchScore {
    /// A variant whose effect `lingers`, on the cache or the clock, runs twice in a row. Only the second launch shows
    /// what it would do by itself.
    pub fn new(lingers: bool) -> Self {
        Self { turn: if lingers { 2 } else { 1 }, launches: [0; 2], latest: Default::default() }
    }

    pub fn is_candidates_turn(&self) -> bool {
        self.launches[1] / self.turn < self.launches[0] / self.turn
    }

    /// Whether the candidate has won, once that is settled.
    pub fn record(&mut self, by_candidate: bool, nanoseconds: u64) -> Option<bool> {
        let side = usize::from(by_candidate);
        self.launches[side] += 1;
        self.latest[side].insert(0, nanoseconds);
        self.latest[side].truncate(self.turn * LAUNCH_VERDICTS.len());
        let rounds = (self.launches[0].min(self.launches[1]) / self.turn).min(LAUNCH_VERDICTS.len());
        let (winning, losing) = LAUNCH_VERDICTS[rounds.checked_sub(1)?];
        let [current, candidate] = self.latest.clone().map(lower_median);
        let percent = candidate.saturating_mul(100) / current.max(1);
        (!(winning..losing).contains(&percent)).then_some(percent < winning)
    }
}

fn lower_median(mut times: Vec<u64>) -> u64 {
    times.sort_unstable();
    times[(times.len() - 1) / 2]
}

/// A sequential test on pairs of slices.
///
/// Slices differ in work, and the heavy ones decide how long a launch takes. So it compares total times, and waits
/// until their difference is large beside its standard error.
#[derive(Default)]
pub struct SliceScore {
    pairs: u32,
    totals: [f64; 2],
    /// Of each pair's excess: what the candidate took beyond a winning time.
    squared_excess: f64,
}

impl SliceScore {
    pub fn is_close(&self) -> bool {
        self.totals[0].max(self.totals[1]) < CLOSE_RATIO * self.totals[0].min(self.totals[1])
    }

    /// Whether the candidate has won, once that is settled.
    pub fn record(&mut self, nanoseconds: [u64; 2]) -> Option<bool> {
        let excess_of = |[current, candidate]: [f64; 2]| candidate - WINNING_RATIO * current;
        let pair = nanoseconds.map(|time| time as f64);
        self.pairs += 1;
        self.totals = [self.totals[0] + pair[0], self.totals[1] + pair[1]];
        self.squared_excess += excess_of(pair).powi(2);

        let (pairs, excess) = (f64::from(self.pairs), excess_of(self.totals));
        let variance = (self.squared_excess - excess * excess / pairs).max(0.0) / (pairs - 1.0).max(1.0);
        let error = (variance * pairs).sqrt();
        // Student's t has wide tails at first, and the test is made after every pair.
        let is_clear = excess.abs() > error * (2.5 + 8.0 / pairs);
        let is_painful = excess > self.totals[0].max(PAINFUL_LOSS_NS) && excess > 2.0 * error;
        match self.pairs {
            2.. if is_painful => Some(false),
            LEAST_PAIRS.. if is_clear => Some(excess < 0.0),
            MOST_PAIRS.. => Some(excess < -error),
            _ => None,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_candidate_must_win_whole_launches_clearly() {
        let play = |candidate| {
            let mut score = LaunchScore::new(false);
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

    /// The verdict, and the pairs that it took.
    fn play_slices(mut pair: impl FnMut() -> [u64; 2]) -> (bool, u32) {
        let mut score = SliceScore::default();
        (std::iter::repeat_with(|| score.record(pair())).flatten().next().unwrap(), score.pairs)
    }

    #[test]
    fn even_slices_settle_a_trial_at_once() {
        let play = |candidate| play_slices(|| [1_000_000, candidate]);
        let verdicts = [(true, 4), (true, 4), (false, 4), (false, 2)];
        assert_eq!([300_000, 900_000, 990_000, 9_000_000].map(play), verdicts);
    }

    #[test]
    fn uneven_slices_seldom_mislead() {
        let wins = |percent: u64| {
            let mut random = fastrand::Rng::with_seed(percent);
            let mut work = || if random.u8(..8) == 0 { random.u64(..20_000) } else { random.u64(500..1500) };
            (0..200).filter(|_| play_slices(|| [work() * 100, work() * percent]).0).count()
        };
        assert!(wins(30) >= 198 && wins(60) >= 190, "{} {}", wins(30), wins(60));
        assert!(wins(130) <= 4 && wins(300) == 0, "{} {}", wins(130), wins(300));
    }

    #[test]
    fn a_variant_that_is_slow_only_after_the_other_wins() {
        let (mut score, mut was_candidate) = (LaunchScore::new(true), false);
        let launch = || {
            let is_candidate = score.is_candidates_turn();
            let is_settled = std::mem::replace(&mut was_candidate, is_candidate) == is_candidate;
            Some(score.record(is_candidate, if is_candidate && is_settled { 500 } else { 1000 }))
        };
        assert_eq!(std::iter::from_fn(launch).take(20).flatten().next(), Some(true));
    }

    #[test]
    fn one_lucky_launch_decides_nothing() {
        let (mut score, mut current) = (LaunchScore::new(true), [700].into_iter().chain([1000; 9]));
        let launch = || {
            let is_candidate = score.is_candidates_turn();
            Some(score.record(is_candidate, if is_candidate { 800 } else { current.next()? }))
        };
        assert_eq!(std::iter::from_fn(launch).flatten().next(), Some(true));
    }
}
