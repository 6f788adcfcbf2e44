//! The host's half of the sanitizer: it tells an instrumented kernel its bounds, and hears its reports.
//!
//! `gantry_sanitize` makes the other half.

mod bounds;
mod cells;
mod marks;
mod message;
mod region;
mod shared_memory;

pub(crate) use bounds::InstrumentedKernel;
pub use marks::{FreshBuffer, note_written};
pub use shared_memory::{note_allocated, note_freed, unfreed_sizes};

use crate::error::LaunchError;
use crate::kernel::LoadedKernel;
use crate::request::{BufferExtent, Request};
use bounds::Bounds;
use gantry_ir::Loc;
use gantry_sanitize::{Checks, Fault, Report};
use parking_lot::Mutex;
use rustc_hash::FxHashSet;
use std::io::Write;
use std::sync::{Arc, LazyLock};

/// Whether `GANTRY_SANITIZE` is set.
pub fn is_enabled() -> bool {
    static ENABLED: LazyLock<bool> = LazyLock::new(|| gantry_ir::timing::is_switched_on("GANTRY_SANITIZE"));
    *ENABLED
}

/// Those that `GANTRY_SANITIZE_CHECKS` lists, or all.
fn checks() -> Checks {
    static CHECKS: LazyLock<Checks> = LazyLock::new(|| {
        let parse = |list: &str| {
            list.split(',').try_fold(Checks::default(), |checks, name| match name.trim() {
                "races" => Some(Checks { races: true, ..checks }),
                "unwritten" => Some(Checks { unwritten: true, ..checks }),
                "division" => Some(Checks { division: true, ..checks }),
                name => (name == "none").then_some(checks),
            })
        };
        let listed = crate::settings::read(
            "GANTRY_SANITIZE_CHECKS",
            "'none' or a list of 'races', 'unwritten' and 'division'",
            parse,
        );
        listed.unwrap_or(Checks { races: true, unwritten: true, division: true })
    });
    *CHECKS
}

/// Whether warnings fail their commands too.
fn is_strict(request: &Request) -> bool {
    static STRICT: LazyLock<bool> =
        LazyLock::new(|| std::env::var_os("GANTRY_SANITIZE").is_some_and(|value| value == "strict"));
    request.overrides.sanitize.unwrap_or(*STRICT)
}

/// A position, and whether what went wrong there is only a warning.
type Place = (Loc, bool);

/// One launch of an instrumented kernel.
pub(crate) struct SanitizerState {
    bounds: Bounds,
    is_strict: bool,
    /// The places that have been reported, and the first line of each report that fails the command.
    failures: Mutex<(FxHashSet<Place>, Vec<String>)>,
}

impl SanitizerState {
    /// Also gives the instrumented kernel's argument block.
    pub fn new(
        instrumented: Arc<InstrumentedKernel>,
        original: &LoadedKernel,
        request: &Request,
        variables: BufferExtent,
    ) -> (Self, Vec<u8>) {
        let (bounds, block) = Bounds::new(instrumented, original, request, variables);
        (Self { bounds, is_strict: is_strict(request), failures: Mutex::default() }, block)
    }

    /// Serves `Service::Sanitizer`. It gives 1 for an access that is right after all.
    pub fn serve(&self, words: [u64; 3]) -> u64 {
        let report = Report::decode(words);
        if report.fault == Fault::Access && report.object().is_none() && self.bounds.allows_untraced(&report)
        {
            if report.writes {
                note_written(report.offset as usize..(report.offset as u64 + report.size) as usize);
            }
            return 1;
        }
        let (positions, headlines) = &mut *self.failures.lock();
        if positions.insert((report.loc, report.fault.is_warning())) {
            let fails = self.is_strict || !report.fault.is_warning();
            let text = self.bounds.describe(&report, fails);
            print_once(&text, report.fault.is_warning());
            headlines.extend(text.lines().next().filter(|_| fails).map(str::to_owned));
        }
        0
    }

    /// Fails the command if any check failed.
    pub fn verdict(&self) -> Result<(), LaunchError> {
        match self.failures.lock().1.as_slice() {
            [] => Ok(()),
            headlines => Err(LaunchError::Sanitizer(headlines.to_vec())),
        }
    }
}

/// A report is known by its position and source line, so building a program again does not repeat it.
fn print_once(report: &str, is_warning: bool) {
    static PRINTED: LazyLock<Mutex<FxHashSet<String>>> = LazyLock::new(Mutex::default);
    let position = report.split_once(": ").map_or(report, |(position, _)| position);
    if PRINTED.lock().insert(format!("{position}{is_warning}{}", report.lines().nth(1).unwrap_or_default())) {
        let _ = std::io::stderr().write_all(report.as_bytes());
    }
}
