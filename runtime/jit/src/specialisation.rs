//! The code that a kernel has for one set of assumptions, and what running it has shown.

use crate::autotuner::{Autotuner, Earnings, LEAST_TRIAL_NS, Lineup, Verdicts};
use crate::geometry::product;
use crate::kernel::LoadedKernel;
use crate::policy::{SpecialisationKey, Usage};
use crate::queue::Task;
use crate::request::NdRange;
use crate::shape::{LaunchShape, Streaming};
use crate::variant::{Compilation, Recipe, Variant};
use gantry_compiler::native::{Tier, Tuning};
use gantry_os::sync::CacheLock;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64};

/// Provisional code is replaced when it has run this many times as long as it took to compile.
const RUNNING_PER_COMPILING: u64 = 2;
/// A launch waits for better code if this many like it would take as long as its present code took to compile.
const LAUNCHES_WORTH_WAITING: u64 = 8;
/// A launch under way asks for better code if it will take this many times as long as its code took to compile.
const LAUNCH_WORTH_UPGRADING: u64 = 8;
/// A large kernel's provisional code has had every pass, and lacks only constants. Better code saves a fraction, so
/// it must run this many times as long again to be replaced, and a launch must be as much longer to wait.
const THOROUGH_PATIENCE: u64 = 4;
/// A launch that takes this long was hardly just interrupted.
const SURELY_LONG_NS: u64 = 1_000_000;
/// Compiling is taken to cost at least this much.
const LEAST_COMPILE_NS: u64 = 200_000;

pub struct Specialisation {
    pub kernel: Arc<LoadedKernel>,
    pub key: SpecialisationKey,
    pub first: Compilation,
    streaming: Streaming,
    verdicts: Arc<Verdicts>,
    /// Of the autotuner's candidates.
    tuning_compile_ns: AtomicU64,
    busy_ns: AtomicU64,
    /// In the latest launch that was timed, and in the one before it. Zero until there is one.
    item_picoseconds: [AtomicU64; 2],
    /// Until a launch has been long enough to compare, none needs the lock of the autotuner.
    is_tuned: AtomicBool,
    autotuner: CacheLock<Autotuner>,
}

impl Specialisation {
    /// Compiles nothing yet.
    pub fn new(
        kernel: &Arc<LoadedKernel>,
        verdicts: &Arc<Verdicts>,
        key: SpecialisationKey,
        streaming: Streaming,
    ) -> Arc<Self> {
        let first = {
            let (kernel, assumptions) = (kernel.clone(), key.assumptions.clone());
            let verdicts = (!key.provisional && assumptions.may_be_tuned()).then(|| verdicts.clone());
            Task::new(move || {
                let known = verdicts.as_ref().map(|verdicts| verdicts.recipe(&assumptions, streaming));
                let (recipe, follows_verdict) = known.unwrap_or((Recipe::untuned(streaming), false));
                Variant::make(&kernel, &assumptions, recipe, follows_verdict)
            })
        };
        Arc::new(Self {
            kernel: kernel.clone(),
            key,
            first,
            streaming,
            verdicts: verdicts.clone(),
            tuning_compile_ns: AtomicU64::default(),
            busy_ns: AtomicU64::default(),
            item_picoseconds: Default::default(),
            is_tuned: AtomicBool::default(),
            autotuner: CacheLock::default(),
        })
    }

    /// The first variant, if it has been made.
    #[inline]
    pub fn ready(&self) -> Option<&Arc<Variant>> {
        self.first.get()?.as_ref().ok()
    }

    pub fn usage(&self) -> Usage<'_> {
        let (compile_ns, busy_ns) = (self.compile_ns(), self.busy_ns.load(Relaxed));
        Usage { key: &self.key, compile_ns, busy_ns, is_outgrown: self.is_outgrown() }
    }

    fn compile_ns(&self) -> u64 {
        self.ready().map_or(0, |first| first.ready_after_ns) + self.tuning_compile_ns.load(Relaxed)
    }

    /// Measured on earlier launches, or else estimated for code with these `lanes`.
    pub fn item_picoseconds(&self, lanes: u8) -> u64 {
        let traits = self.kernel.traits();
        // Without loops the cost is steady, so one slow timing only means cold code or an interrupted thread.
        let timings = &self.item_picoseconds[..if traits.has_loops { 1 } else { 2 }];
        let measured = timings.iter().map(|time| time.load(Relaxed)).min().filter(|&time| time > 0);
        measured.unwrap_or_else(|| traits.work * 400 / u64::from(lanes))
    }

    /// Whether provisional code has run for long enough to deserve better.
    #[inline]
    pub fn is_outgrown(&self) -> bool {
        let price = || self.compile_ns().max(LEAST_COMPILE_NS) * RUNNING_PER_COMPILING * self.patience();
        self.key.provisional && self.busy_ns.load(Relaxed) > price()
    }

    fn patience(&self) -> u64 {
        if self.key.provisional && self.key.assumptions.plan.thorough { THOROUGH_PATIENCE } else { 1 }
    }

    /// Whether one launch that takes so long, summed over its threads, deserves better than this code.
    pub fn is_outgrown_by(&self, launch_ns: u64) -> bool {
        let compile_ns = self.ready().map_or(0, |first| first.compile_ns);
        self.key.provisional && launch_ns > compile_ns.max(LEAST_COMPILE_NS) * LAUNCH_WORTH_UPGRADING
    }

    /// Whether this code is ready, and a launch over `range` is too short to be worth holding up for better.
    pub fn can_stand_in(&self, range: &NdRange) -> bool {
        self.ready().is_some_and(|first| {
            let launch_ns =
                product(range.global).saturating_mul(self.item_picoseconds(first.tuning.lanes)) / 1000;
            launch_ns < first.ready_after_ns * self.patience() / LAUNCHES_WORTH_WAITING
        })
    }

    /// Whether launches may begin with other code than the first.
    #[inline]
    pub fn is_tuned(&self) -> bool {
        self.is_tuned.load(Relaxed)
    }

    /// The best variant so far, if any has been made.
    pub fn current(&self) -> Option<Arc<Variant>> {
        self.ready().map(|first| self.autotuner.lock().current(first).clone())
    }

    /// The code with which the next launch begins, where that may be other than `first`.
    #[inline]
    pub fn choose(
        &self,
        first: &Arc<Variant>,
        shape: &LaunchShape,
        is_sliced: impl FnOnce() -> bool,
    ) -> Option<Arc<Variant>> {
        self.is_tuned.load(Relaxed).then(|| {
            let earnings = self.earnings(shape, 0, 0);
            self.with_autotuner(first, earnings.busy_ns, |autotuner| {
                if autotuner.repeats(&shape.range) {
                    let may_stream =
                        self.streaming != Streaming::Never && self.key.assumptions.tier == Tier::Wide;
                    autotuner.advance(first, may_stream, &shape.range, earnings, |tuning| {
                        self.candidate(first, tuning)
                    });
                }
                autotuner.choose(first, &shape.range, is_sliced())
            })
        })
    }

    /// What a launch should run next, if it is free to change. It has run for `progress_ns` of `launch_ns`.
    pub fn review(&self, shape: &LaunchShape, progress_ns: u64, launch_ns: u64) -> Option<Lineup> {
        let first = self.ready().filter(|_| !self.key.provisional)?;
        let earnings = self.earnings(shape, progress_ns, launch_ns);
        self.is_tuned.store(true, Relaxed);
        self.with_autotuner(first, earnings.busy_ns, |autotuner| {
            autotuner.advance(first, false, &shape.range, earnings, |tuning| self.candidate(first, tuning));
            autotuner.lineup(first)
        })
    }

    pub fn record_slices(&self, candidate: &Arc<Variant>, range: &NdRange, nanoseconds: [u64; 2]) {
        if let Some(first) = self.ready() {
            self.autotuner.lock().record_slices(first, candidate, range, nanoseconds);
        }
    }

    /// Notes that a launch that began with `variant` kept its threads busy for so long in all.
    pub fn record(&self, variant: &Arc<Variant>, range: &NdRange, nanoseconds: u64, is_mixed: bool) {
        let busy_ns = self.busy_ns.fetch_add(nanoseconds, Relaxed) + nanoseconds;
        let items = product(range.global).max(1);
        let [latest, previous] = &self.item_picoseconds;
        previous.store(latest.swap((nanoseconds.saturating_mul(1000) / items).max(1), Relaxed), Relaxed);
        let steady_ns = nanoseconds.min(previous.load(Relaxed).saturating_mul(items) / 1000);
        let is_tuned =
            self.is_tuned.load(Relaxed) || steady_ns >= LEAST_TRIAL_NS || nanoseconds >= SURELY_LONG_NS;
        if let Some(first) = self.ready().filter(|_| is_tuned && !self.key.provisional) {
            self.is_tuned.store(true, Relaxed);
            self.with_autotuner(first, busy_ns, |autotuner| {
                autotuner.record_launch(variant, range, nanoseconds, is_mixed);
            });
        }
    }

    fn earnings(&self, shape: &LaunchShape, progress_ns: u64, launch_ns: u64) -> Earnings {
        let finished_ns = self.busy_ns.load(Relaxed);
        let busy_ns = finished_ns.saturating_add(progress_ns);
        Earnings { busy_ns, finished_ns, launch_ns, threads: shape.threads.max(1) as u64 }
    }

    fn candidate(&self, first: &Variant, tuning: Tuning) -> Compilation {
        let (kernel, assumptions) = (self.kernel.clone(), self.key.assumptions.clone());
        let lanes = Some(tuning.lanes).filter(|&lanes| lanes != first.alternatives.first);
        let recipe = Recipe { lanes, streaming: tuning.streaming };
        Task::new(move || Variant::make(&kernel, &assumptions, recipe, false))
    }

    /// Runs `step` under the lock, and then does the slow work that it has called for.
    fn with_autotuner<T>(
        &self,
        first: &Arc<Variant>,
        busy_ns: u64,
        step: impl FnOnce(&mut Autotuner) -> T,
    ) -> T {
        let mut autotuner = self.autotuner.lock();
        let result = step(&mut autotuner);
        let (unmade, verdict) = (autotuner.unmade_candidate(), autotuner.unsaved_verdict(first, busy_ns));
        self.tuning_compile_ns.store(autotuner.compile_ns(), Relaxed);
        drop(autotuner);
        if let Some(candidate) = unmade {
            candidate.start();
        }
        if let Some(recipe) = verdict.filter(|_| self.key.assumptions.may_be_tuned()) {
            self.verdicts.save(&self.key.assumptions, self.streaming, recipe);
        }
        result
    }
}
