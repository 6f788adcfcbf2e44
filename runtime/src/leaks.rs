//! Under the sanitizer, lists at exit what the application never released.

use crate::handle;
use gantry_jit::sanitize;
use std::collections::BTreeMap;
use std::io::Write;
use std::sync::atomic::{AtomicU32, Ordering};

/// A forked child that makes no context of its own has only its parent's objects, and says nothing.
static WATCHED_PROCESS: AtomicU32 = AtomicU32::new(0);

/// Unlike an `atexit` handler, this runs after the application's static destructors, which may release things.
#[used]
#[unsafe(link_section = ".fini_array")]
static AT_EXIT: extern "C" fn() = report;

pub fn watch() {
    if sanitize::is_enabled() {
        WATCHED_PROCESS.store(std::process::id(), Ordering::Relaxed);
    }
}

extern "C" fn report() {
    if WATCHED_PROCESS.load(Ordering::Relaxed) == std::process::id() {
        let _ = std::panic::catch_unwind(|| std::io::stderr().write_all(listing().as_bytes()));
    }
}

fn listing() -> String {
    let objects = handle::retained().into_iter().filter(|object| object.owner().is_some());
    let allocations =
        sanitize::unfreed_sizes().into_iter().map(|size| format!("SVM allocation of {size} bytes"));
    let mut counts = BTreeMap::<String, u64>::new();
    for description in objects.map(|object| object.describe()).chain(allocations) {
        *counts.entry(description).or_default() += 1;
    }
    let lines: String =
        counts.iter().map(|(description, count)| format!("{count:>7} x {description}\n")).collect();
    if lines.is_empty() { lines } else { format!("gantry: never released:\n{lines}") }
}
