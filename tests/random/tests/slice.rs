//! A few random programs. `GANTRY_SEEDS=FIRST..END` runs others, and `GANTRY_REPLAY=FILE` a saved one.

use std::process::Command;

#[test]
fn random_programs_give_the_expected_results() {
    let output = Command::new(env!("CARGO_BIN_EXE_gantry-random"))
        .args([
            "--seeds",
            "40..100",
            "--shrink-seconds",
            "20",
            "--folder",
            env!("CARGO_TARGET_TMPDIR"),
            "--driver",
        ])
        .arg(gantry_tests::driver_path())
        .output()
        .expect("cannot start the generator");
    let (report, errors) = (String::from_utf8_lossy(&output.stdout), String::from_utf8_lossy(&output.stderr));
    assert!(output.status.success(), "{report}{errors}");
    if ["GANTRY_SEEDS", "GANTRY_REPLAY"].iter().all(|name| std::env::var_os(name).is_none()) {
        let tested_little = !report.contains(" 0 discarded") || report.contains(" 0 through SPIR-V");
        assert!(!tested_little, "{report}");
    }
}
