//! Tests that need a process to themselves.

use crate::driver_path;
use std::process::{Command, Output};

const CHILD_MARK: &str = "GANTRY_TEST_CHILD";

/// Runs the calling test again in a new process with extra environment variables, where `body` runs and
/// must pass. Returns what that process printed, which includes a few lines from the test harness.
///
/// A test can call this once, from its own thread.
pub fn in_own_process(environment: &[(&str, &str)], body: impl FnOnce()) -> Output {
    if std::env::var_os(CHILD_MARK).is_some() {
        body();
        std::process::exit(0);
    }
    let thread = std::thread::current();
    let output = Command::new(std::env::current_exe().expect("the test program has no path"))
        .args([thread.name().expect("not called from a test's thread"), "--exact", "--nocapture", "--quiet"])
        .envs(environment.iter().copied())
        .env(CHILD_MARK, "1")
        .env("GANTRY_TEST_DRIVER", driver_path())
        .output()
        .expect("cannot start the test program");
    assert!(output.status.success(), "{}:\n{}", output.status, String::from_utf8_lossy(&output.stderr));
    assert!(String::from_utf8_lossy(&output.stdout).contains("running 1 test"), "the test did not run again");
    output
}
