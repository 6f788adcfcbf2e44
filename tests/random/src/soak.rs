//! Tries one seed after another, on several threads, and reports what fails.

use crate::dice::Dice;
use crate::finding::Finding;
use crate::setting::{Route, Setting};
use crate::shrink::shrink;
use crate::trial::{Driver, Fault};
use crate::{generate, oracle};
use std::ops::Range;
use std::path::Path;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::{Duration, Instant};
use std::{fmt, fs, io, thread};

pub struct Soak<'a> {
    pub driver: &'a Driver,
    pub seeds: Range<u64>,
    pub deadline: Option<Instant>,
    pub spirv_percent: u64,
    /// How long each finding may shrink.
    pub patience: Duration,
    pub folder: &'a Path,
    pub is_verbose: bool,
}

#[derive(Default)]
pub struct Counts {
    seeds: AtomicU64,
    discarded: AtomicU64,
    runs: AtomicU64,
    spirv_runs: AtomicU64,
    untestable: AtomicU64,
    pub findings: AtomicU64,
}

impl fmt::Display for Counts {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        let Self { seeds, discarded, runs, spirv_runs, untestable, findings } = self;
        write!(
            formatter,
            "{seeds:?} programs, {discarded:?} discarded, {runs:?} runs, {spirv_runs:?} through SPIR-V, "
        )?;
        write!(formatter, "{untestable:?} untestable, {findings:?} findings")
    }
}

impl Soak<'_> {
    pub fn run(&self, jobs: usize) -> io::Result<Counts> {
        let (counts, next) = (Counts::default(), AtomicU64::new(self.seeds.start));
        let work = || -> io::Result<()> {
            while self.deadline.is_none_or(|deadline| Instant::now() < deadline) {
                let seed = next.fetch_add(1, Relaxed);
                if seed >= self.seeds.end {
                    break;
                }
                self.try_seed(seed, &counts)?;
                if (counts.seeds.fetch_add(1, Relaxed) + 1).is_multiple_of(2000) {
                    println!("so far: {counts}");
                }
            }
            Ok(())
        };
        thread::scope(|scope| {
            let workers = Vec::from_iter((0..jobs).map(|_| scope.spawn(work)));
            workers.into_iter().try_for_each(|worker| worker.join().expect("a job panicked"))
        })?;
        Ok(counts)
    }

    fn note(&self, seed: u64, counter: &AtomicU64, reason: &str) {
        counter.fetch_add(1, Relaxed);
        if self.is_verbose {
            println!("seed {seed}: {reason}");
        }
    }

    fn try_seed(&self, seed: u64, counts: &Counts) -> io::Result<()> {
        let case = generate::case(seed);
        let expectation = match oracle::expect(&case) {
            Ok(expectation) => expectation,
            Err(reason) => {
                self.note(seed, &counts.discarded, &reason);
                return Ok(());
            }
        };
        for setting in Setting::several(&Dice::new(!seed), &case, self.spirv_percent) {
            let failure = self.driver.trial(&case, &expectation, &setting)?;
            if let Some(failure) = failure.as_ref().filter(|failure| failure.fault == Fault::Untestable) {
                self.note(seed, &counts.untestable, &failure.detail);
                continue;
            }
            counts.runs.fetch_add(1, Relaxed);
            counts.spirv_runs.fetch_add((setting.route != Route::Source).into(), Relaxed);
            if let Some(failure) = failure {
                counts.findings.fetch_add(1, Relaxed);
                return self.report(seed, Finding { case, setting, failure });
            }
        }
        Ok(())
    }

    fn report(&self, seed: u64, finding: Finding) -> io::Result<()> {
        println!("seed {seed}: {}", finding.failure);
        let path = self.folder.join(format!("random-{seed}.cl"));
        fs::write(&path, finding.to_string())?;
        if !self.patience.is_zero() {
            let finding = shrink(self.driver, finding, self.patience)?;
            fs::write(&path, finding.to_string())?;
            println!("{finding}To run it again: GANTRY_REPLAY={} make soak\n", path.display());
        }
        Ok(())
    }
}
