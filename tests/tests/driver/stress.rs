//! Runs the C programs in `tests/stress`, one process a case.
//!
//! Long loops are shortened and the slowest cases left out, unless `GANTRY_TEST_FULL` is set.

use gantry_tests::vendors_folder;
use std::path::{Path, PathBuf};
use std::process::Command;

const SKIPPED: i32 = 77;
/// These time the driver, or take seconds in an unoptimised build.
const SLOW: &[&str] = &[
    "global-size-above-32-bits",
    "large-private-array",
    "chain-in-order",
    "chain-of-events",
    "chain-of-markers",
    "chain-that-fails",
    "release-behind-running-kernel",
    "release-context-behind-running-kernel",
    "nested-macro-calls",
    "exponential-macro",
    "self-including-header",
    "truncated-binaries",
];

/// qemu-user ignores limits on memory, has a thread of its own, and cannot start one in a forked child.
const NOT_EMULATED: &[&str] = &["address-space-limit", "one-cpu", "fork-when-idle", "fork-when-busy"];

pub fn compile(name: &str, flags: &[&str]) -> PathBuf {
    let source = Path::new(env!("CARGO_MANIFEST_DIR")).join(format!("stress/{name}.c"));
    let program = Path::new(env!("CARGO_TARGET_TMPDIR")).join(name);
    let mut compiler = Command::new(std::env::var_os("CC").unwrap_or("cc".into()));
    compiler.args(["-std=c11", "-pthread", "-o"]).args([&program, &source]).args(flags).arg("-lm");
    let output = compiler.output().expect("no C compiler");
    let errors = String::from_utf8_lossy(&output.stderr);
    assert!(output.status.success(), "cannot compile {name}.c (Debian: ocl-icd-opencl-dev):\n{errors}");
    program
}

fn run_group(group: &str) {
    let program = compile(group, &["-lOpenCL"]);
    let is_full = std::env::var_os("GANTRY_TEST_FULL").is_some();
    let listing = String::from_utf8(Command::new(&program).arg("--list").output().unwrap().stdout).unwrap();
    assert!(listing.lines().count() > 0, "{group} lists no case");
    let left_out = if std::env::var_os("GANTRY_TEST_EMULATED").is_some() { NOT_EMULATED } else { &[] };
    let mut failures = Vec::new();
    for case in listing.lines().filter(|case| (is_full || !SLOW.contains(case)) && !left_out.contains(case)) {
        let mut command = Command::new("timeout");
        command.arg("120").arg(&program).arg(case).env("OCL_ICD_VENDORS", vendors_folder());
        command.env("XDG_CACHE_HOME", program.with_extension("cache"));
        if !is_full {
            command.env("GANTRY_CHECK_CYCLES", "100").env("GANTRY_CHECK_LAUNCHES", "20000");
        }
        let output = command.output().unwrap();
        if !matches!(output.status.code(), Some(0 | SKIPPED)) {
            let printed = String::from_utf8_lossy(&output.stdout);
            failures.push(format!("{case}: {}: {}", output.status, printed.lines().last().unwrap_or("")));
        }
    }
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}

#[test]
fn lifetimes() {
    run_group("lifetimes");
}

#[test]
fn load() {
    compile("load_dlclose", &["-ldl"]);
    run_group("load");
}

#[test]
fn source_forms() {
    run_group("source_forms");
}

#[test]
fn misuse() {
    run_group("misuse");
}
