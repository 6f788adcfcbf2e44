//! The code that a kernel has for one set of assumptions, and what running it has shown.

use crate::autotuner::Autotuner;
use crate::error::LaunchError;
use crate::geometry::product;
use crate::kernel::LoadedKernel;
use crate::policy::{Key, Usage};
use crate::request::NdRange;
use crate::shape::{LaunchShape, Streaming};
use crate::variant::{self, Compilation, Variant};
use gantry_compiler::native::Tier;
use gantry_os::sync::CacheLock;
use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

/// Provisional code is replaced when it has run this many times as long as it took to compile.
const RUNNING_PER_COMPILING: u64 = 2;
/// A launch waits for better code if this many like it would take as long as its present code took to compile.
const LAUNCHES_WORTH_WAITING: u64 = 8;

pub struct Specialisation {
    pub kernel: Arc<LoadedKernel>,
    pub key: Key,
    pub first: Compilation,
    may_stream: bool,
    /// Of the autotuner's candidates.
    tuning_compile_ns: AtomicU64,
    busy_ns: AtomicU64,
    /// In the latest launch that was timed, and in the one before it. Zero until there is one.
    item_picoseconds: [AtomicU64; 2],
    autotuner: CacheLock<Autotuner>,
}

impl Specialisation {
    /// Compiles nothing yet.
    pub fn new(kernel: &Arc<LoadedKernel>, key: Key, streaming: Streaming) -> Arc<Self> {
        let first = variant::first(kernel, &key.assumptions, streaming == Streaming::Likely);
        let may_stream = streaming != Streaming::Never && key.assumptions.tier == Tier::Wide;
        let (tuning_compile_ns, busy_ns, item_picoseconds, autotuner) = Default::default();
        let kernel = kernel.clone();
        Arc::new(Self {
            kernel,
            key,
            first,
            may_stream,
            tuning_compile_ns,
            busy_ns,
            item_picoseconds,
            autotuner,
        })
    }

    /// The first variant, if it has been made.
    pub fn ready(&self) -> Option<&Arc<Variant>> {
        self.first.get()?.as_ref().ok()
    }

    pub fn usage(&self) -> Usage<'_> {
        let (compile_ns, busy_ns) = (self.compile_ns(), self.busy_ns.load(Relaxed));
        Usage { key: &self.key, compile_ns, busy_ns, is_outgrown: self.is_outgrown() }
    }

    fn compile_ns(&self) -> u64 {
        self.ready().map_or(0, |first| first.compile_ns) + self.tuning_compile_ns.load(Relaxed)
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
    pub fn is_outgrown(&self) -> bool {
        self.key.provisional
            && self.busy_ns.load(Relaxed) > self.compile_ns().max(200_000) * RUNNING_PER_COMPILING
    }

    /// Whether this code is ready, and a launch over `range` is too short to be worth holding up for better.
    pub fn can_stand_in(&self, range: &NdRange) -> bool {
        self.ready().is_some_and(|first| {
            let launch_ns =
                product(range.global).saturating_mul(self.item_picoseconds(first.tuning.lanes)) / 1000;
            launch_ns < first.compile_ns / LAUNCHES_WORTH_WAITING
        })
    }

    /// The code for the next launch. It waits only for the first variant.
    pub fn choose(&self, shape: &LaunchShape) -> Result<Arc<Variant>, LaunchError> {
        let first = self.first.wait().as_ref().map_err(Clone::clone)?;
        if self.key.provisional {
            return Ok(first.clone());
        }
        let mut autotuner = self.autotuner.lock();
        if autotuner.wants_candidate(&shape.range) {
            // The busy time is summed over the threads.
            let earned = self.busy_ns.load(Relaxed) / (self.compile_ns() * shape.threads as u64).max(1);
            if let Some(tuning) = autotuner.next_candidate(first, self.may_stream, earned) {
                autotuner
                    .begin_trial(variant::tuned(&self.kernel, &self.key.assumptions, tuning), &shape.range);
            }
        }
        let (chosen, unmade) = (autotuner.choose(first, &shape.range), autotuner.unmade_candidate());
        drop(autotuner);
        if let Some(candidate) = unmade {
            candidate.start();
        }
        Ok(chosen)
    }

    /// Notes that a launch of `variant` kept its threads busy for so long in all.
    pub fn record(&self, variant: &Arc<Variant>, range: &NdRange, nanoseconds: u64) {
        self.busy_ns.fetch_add(nanoseconds, Relaxed);
        let items = product(range.global).max(1);
        let [latest, previous] = &self.item_picoseconds;
        previous.store(latest.swap((nanoseconds.saturating_mul(1000) / items).max(1), Relaxed), Relaxed);
        if let Some(candidate) = self.autotuner.lock().record(variant, range, nanoseconds) {
            self.tuning_compile_ns.fetch_add(candidate.compile_ns, Relaxed);
        }
    }
}
