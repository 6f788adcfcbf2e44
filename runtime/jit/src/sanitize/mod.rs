//! The host's half of the sanitizer: it tells an instrumented kernel its bounds, and hears its reports.
//!
//! `gantry_sanitize` makes the other half.

mod bounds;
mod message;
mod region;
mod shared_memory;

pub(crate) use bounds::InstrumentedKernel;
pub use shared_memory::{note_allocated, note_freed, unfreed_sizes};

use crate::error::LaunchError;
use crate::kernel::LoadedKernel;
use crate::request::{BufferExtent, Request};
use bounds::Bounds;
use gantry_ir::Loc;
use gantry_sanitize::{Fault, Report};
use parking_lot::Mutex;
use rustc_hash::FxHashSet;
use std::io::Write;
use std::sync::{Arc, LazyLock};

/// Whether `GANTRY_SANITIZE` is set.
pub fn is_enabled() -> bool {
    static ENABLED: LazyLock<bool> = LazyLock::new(|| gantry_ir::timing::is_switched_on("GANTRY_SANITIZE"));
    *ENABLED
}

/// One launch of an instrumented kernel.
pub(crate) struct SanitizerState {
    bounds: Bounds,
    /// The positions that failed, and the first line of each one's report.
    failures: Mutex<(FxHashSet<Loc>, Vec<String>)>,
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
        (Self { bounds, failures: Mutex::default() }, block)
    }

    /// Serves `Service::Sanitizer`. It gives 1 for an access that is right after all.
    pub fn serve(&self, words: [u64; 3]) -> u64 {
        let report = Report::decode(words);
        if report.fault == Fault::Access && report.object().is_none() && self.bounds.allows_untraced(&report)
        {
            return 1;
        }
        let (positions, headlines) = &mut *self.failures.lock();
        if positions.insert(report.loc) {
            let text = self.bounds.describe(&report);
            print_once(&text);
            headlines.extend(text.lines().next().map(str::to_owned));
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
fn print_once(report: &str) {
    static PRINTED: LazyLock<Mutex<FxHashSet<String>>> = LazyLock::new(Mutex::default);
    let position = report.split_once(": ").map_or(report, |(position, _)| position);
    if PRINTED.lock().insert(format!("{position}{}", report.lines().nth(1).unwrap_or_default())) {
        let _ = std::io::stderr().write_all(report.as_bytes());
    }
}
