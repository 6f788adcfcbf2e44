//! The code that a kernel has for one set of assumptions, and what running it has shown.

use super::policy::{Circumstances, Key, Streaming};
use super::tuning::{Match, Search};
use super::variant::{Optimised, Tuning, Variant};
use super::{KernelCode, LaunchError, NdRange, Tier};
use parking_lot::Mutex;
use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Instant;

/// Launches shorter than this are too noisy to compare.
const LEAST_TRIAL_NS: u64 = 20_000;
/// Provisional code is replaced when it has run this many times as long as it took to compile.
const RUNNING_PER_COMPILING: u64 = 2;

pub struct Site {
    pub key: Key,
    compile_ns: AtomicU64,
    busy_ns: AtomicU64,
    /// In the latest launch that was timed, and in the one before it. Zero until there is one.
    item_picoseconds: [AtomicU64; 2],
    contest: Mutex<Contest>,
}

struct Contest {
    champion: Arc<Variant>,
    /// Gone once no rival is left.
    search: Option<(Search, Optimised)>,
    trial: Option<Trial>,
    /// The range of the latest launch that was long enough to compare.
    timed_range: Option<NdRange>,
}

struct Trial {
    rival: Arc<Variant>,
    range: NdRange,
    score: Match,
    /// Whether the rival has a launch under way. It gets one at a time, in case it is slow.
    is_out: bool,
}

impl Site {
    pub fn new(kernel: &KernelCode, key: Key, streaming: Streaming) -> Result<Self, LaunchError> {
        let start = Instant::now();
        let (variant, optimised) = Variant::first(kernel, &key, streaming)?;
        let may_stream = streaming != Streaming::Never && key.tier == Tier::Wide;
        let search = optimised
            .filter(|_| !key.provisional)
            .map(|code| (Search::new(variant.tuning, code.lanes, may_stream), code));
        Ok(Self {
            key,
            compile_ns: AtomicU64::new(start.elapsed().as_nanos() as u64),
            busy_ns: AtomicU64::new(0),
            item_picoseconds: Default::default(),
            contest: Mutex::new(Contest {
                champion: Arc::new(variant),
                search,
                trial: None,
                timed_range: None,
            }),
        })
    }

    pub fn suits(&self, arguments: &[u8]) -> bool {
        self.key.pinned.iter().all(|pinned| pinned.holds_for(arguments))
    }

    pub fn compile_ns(&self) -> u64 {
        self.compile_ns.load(Relaxed)
    }

    pub fn busy_ns(&self) -> u64 {
        self.busy_ns.load(Relaxed)
    }

    /// If the cost `is_steady`, one slow timing only means cold code or an interrupted thread.
    pub fn item_picoseconds(&self, is_steady: bool) -> Option<u64> {
        let timings = &self.item_picoseconds[..if is_steady { 2 } else { 1 }];
        timings.iter().map(|time| time.load(Relaxed)).min().filter(|&time| time > 0)
    }

    /// Whether provisional code has run for long enough to deserve better.
    pub fn is_outgrown(&self) -> bool {
        self.key.provisional && self.busy_ns() > self.compile_ns().max(200_000) * RUNNING_PER_COMPILING
    }

    /// The code for the next launch.
    pub fn choose(
        &self,
        kernel: &KernelCode,
        Circumstances { range, threads, .. }: &Circumstances,
    ) -> Arc<Variant> {
        let contest = &mut *self.contest.lock();
        if contest.timed_range.as_ref() != Some(range) {
            return contest.champion.clone();
        }
        // Compiling holds up every thread.
        let earned = self.busy_ns() / (self.compile_ns() * *threads as u64).max(1);
        if contest.trial.is_none()
            && let Some(tuning) = contest.due_rival(earned)
        {
            let start = Instant::now();
            contest.trial = contest.compile_rival(kernel, &self.key, tuning).map(|rival| Trial {
                rival,
                range: *range,
                score: Match::default(),
                is_out: false,
            });
            self.compile_ns.fetch_add(start.elapsed().as_nanos() as u64, Relaxed);
        }
        match &mut contest.trial {
            Some(trial) if trial.range != *range => {
                (trial.range, trial.score, trial.is_out) = (*range, Match::default(), false)
            }
            Some(trial) if trial.score.is_rivals_turn() && !trial.is_out => {
                trial.is_out = true;
                return trial.rival.clone();
            }
            _ => {}
        }
        contest.champion.clone()
    }

    pub fn record(&self, variant: &Arc<Variant>, range: &NdRange, nanoseconds: u64) {
        self.busy_ns.fetch_add(nanoseconds, Relaxed);
        let items = super::geometry::product(range.global).max(1);
        let [latest, previous] = &self.item_picoseconds;
        previous.store(latest.swap((nanoseconds.saturating_mul(1000) / items).max(1), Relaxed), Relaxed);
        // Whoever holds the lock may be compiling, and one timing is not worth the wait.
        let Some(mut guard) = self.contest.try_lock() else { return };
        let contest = &mut *guard;
        contest.timed_range =
            Some(*range).filter(|_| nanoseconds >= LEAST_TRIAL_NS && contest.search.is_some());
        let Some(trial) = contest.trial.as_mut().filter(|trial| trial.range == *range) else { return };
        let by_rival = Arc::ptr_eq(variant, &trial.rival);
        trial.is_out &= !by_rival;
        if let Some(won) = trial.score.record(by_rival, nanoseconds) {
            if won {
                contest.champion = trial.rival.clone();
            }
            contest.trial = None;
        }
    }
}

impl Contest {
    /// The next rival, if a kernel that has run `earned` times as long as it has compiled can afford it.
    fn due_rival(&mut self, earned: u64) -> Option<Tuning> {
        let next = self.search.as_ref()?.0.next_rival(self.champion.tuning);
        if next.is_none() {
            (self.search, self.timed_range) = (None, None);
        }
        next.filter(|&(_, patience)| earned >= patience).map(|(tuning, _)| tuning)
    }

    fn compile_rival(&mut self, kernel: &KernelCode, key: &Key, tuning: Tuning) -> Option<Arc<Variant>> {
        let (search, optimised) = self.search.as_mut()?;
        search.mark_tried(tuning);
        optimised.compile(kernel, key, tuning).ok().map(Arc::new)
    }
}
