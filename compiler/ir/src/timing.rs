//! The time of each pass, printed to stderr under `GANTRY_TIME=1`.

use std::cell::RefCell;
use std::io::Write;
use std::sync::LazyLock;
use std::time::{Duration, Instant};

static ENABLED: LazyLock<bool> = LazyLock::new(|| is_switched_on("GANTRY_TIME"));

/// Whether an environment variable is set to something other than nothing or 0.
pub fn is_switched_on(variable: &str) -> bool {
    std::env::var_os(variable).is_some_and(|value| !value.is_empty() && value != "0")
}

thread_local! {
    /// The steps that are running, outermost first.
    static RUNNING: RefCell<Vec<TimedPhase>> = const { RefCell::new(Vec::new()) };
}

struct TimedPhase {
    name: String,
    spent: Duration,
    parts: Vec<TimedPhase>,
}

impl TimedPhase {
    /// A part that runs several times is listed once.
    fn add(&mut self, part: TimedPhase) {
        match self.parts.iter_mut().find(|known| known.name == part.name) {
            Some(known) => {
                known.spent += part.spent;
                part.parts.into_iter().for_each(|inner| known.add(inner));
            }
            None => self.parts.push(part),
        }
    }

    fn report(&self, indent: usize) -> String {
        let line =
            format!("gantry: {:9.3} ms  {:indent$}{}\n", self.spent.as_secs_f64() * 1e3, "", self.name);
        self.parts.iter().fold(line, |text, part| text + &part.report(indent + 2))
    }
}

/// Ends the innermost step, even if it panics.
struct Stopwatch(Instant);

impl Drop for Stopwatch {
    fn drop(&mut self) {
        let _ = RUNNING.try_with(|running| {
            let mut running = running.borrow_mut();
            let Some(step) = running.pop() else { return };
            let step = TimedPhase { spent: self.0.elapsed(), ..step };
            match running.last_mut() {
                Some(outer) => outer.add(step),
                None => drop(std::io::stderr().write_all(step.report(0).as_bytes())),
            }
        });
    }
}

/// Runs one step. Steps nest, and are printed as a tree when the outermost ends.
pub fn time<T>(name: &str, step: impl FnOnce() -> T) -> T {
    let _stopwatch = ENABLED.then(|| start(name));
    step()
}

fn start(name: &str) -> Stopwatch {
    let step = TimedPhase { name: name.to_owned(), spent: Duration::ZERO, parts: Vec::new() };
    let _ = RUNNING.try_with(|running| running.borrow_mut().push(step));
    Stopwatch(Instant::now())
}
