//! Runs the files in `tests/kernels`, whose README describes their comments.

use crate::execute::{Buffers, Run, assignments, decode, element, encode};
use gantry_compiler::{Header, Input, build};
use gantry_ir::verify::{self, Stage};
use gantry_ir::{EntityRef, FuncId, Kernel};
use gantry_jit::{KernelCode, Overrides, Tier};
use std::path::Path;
use std::sync::Arc;

/// The lane count, tier and specialisation of each native run.
const VARIANTS: [(Option<u8>, Tier, bool); 9] = [
    (Some(1), Tier::Cranelift, false),
    (Some(4), Tier::Cranelift, true),
    (Some(16), Tier::Cranelift, false),
    (None, Tier::Cranelift, false),
    (Some(1), Tier::Wide, true),
    (Some(8), Tier::Wide, false),
    (Some(32), Tier::Wide, true),
    (Some(64), Tier::Wide, false),
    (None, Tier::Wide, true),
];

#[test]
fn kernel_files_keep_their_claims() {
    let wanted = std::env::var("KERNEL_FILES").unwrap_or_default();
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("../tests/kernels");
    let names = folder.read_dir().unwrap().map(|entry| entry.unwrap().file_name().into_string().unwrap());
    let mut names: Vec<_> = names.filter(|name| name.ends_with(".cl") && name.contains(&wanted)).collect();
    assert!(!names.is_empty(), "no kernel file's name contains {wanted:?}");
    names.sort();
    names.retain(|name| {
        let (text, own_name) = (std::fs::read_to_string(folder.join(name)).unwrap(), name.clone());
        let thread = std::thread::Builder::new().name(name.clone());
        thread.spawn(move || check_file(&own_name, &text)).unwrap().join().is_err()
    });
    assert!(names.is_empty(), "failed: {names:?}");
}

fn check_file(name: &str, text: &str) {
    let directives: Vec<_> =
        text.lines().filter_map(|line| line.strip_prefix("// ")?.split_once(": ")).collect();
    let all = |wanted: &'static str| {
        directives.iter().filter(move |(key, _)| *key == wanted).map(|&(_, value)| value)
    };
    assert!(all("run").chain(all("log")).next().is_some(), "the file neither runs nor checks its log");

    let outcome =
        build(Input::File(Header { name, text: text.as_bytes() }), all("options").next().unwrap_or(""));
    let log = &outcome.log;
    all("log").for_each(|expected| assert!(log.contains(expected), "no {expected:?} in the log:\n{log}"));
    assert!(log.is_empty() || all("log").next().is_some(), "the log is not empty:\n{log}");
    assert_eq!(
        outcome.result.is_ok(),
        all("run").next().is_some(),
        "a file runs unless it has errors:\n{log}"
    );
    let Ok(program) = outcome.result else { return };

    let kernels = gantry_jit::load(&program).unwrap();
    let code = kernels.last().unwrap();
    let faults: Vec<_> = all("fault").collect();
    if !faults.is_empty() {
        return all("run").for_each(|launch| check_faults(code, launch, &faults));
    }
    let is_strict = all("sanitizer").all(|mode| mode != "may warn");
    all("run").for_each(|launch| check_run(code, launch, is_strict));
    let first_run = Run::new(code, all("run").next().unwrap());
    let mut listing = String::new();
    for &(key, value) in &directives {
        match key {
            "test" => listing = list_stage(code, &first_run, value),
            "check" => assert!(listing.contains(value), "no {value:?} in:\n{listing}"),
            "check-not" => {
                assert!(!listing.is_empty() && !listing.contains(value), "{value:?} in:\n{listing}")
            }
            _ => {}
        }
    }
}

fn list_stage(code: &KernelCode, run: &Run, directive: &str) -> String {
    let (stage, settings) = directive.split_once(' ').unwrap_or((directive, ""));
    let lanes =
        assignments(settings).iter().find(|(key, _)| *key == "lanes").map(|(_, n)| n.parse().unwrap());
    let overrides = Overrides {
        lanes,
        specialise: Some(settings.contains("specialised")),
        tier: Some(Tier::Wide),
        ..Overrides::default()
    };
    let stages = run.with_request(overrides, |request| code.stages(request).unwrap()).0;
    let module = match stage {
        "lower" => code.module(),
        "optimise" => &stages.compiled.optimised,
        "vectorise" => &stages.compiled.group,
        _ => panic!("no stage is called {stage}"),
    };
    module.functions.values().map(ToString::to_string).collect()
}

fn check_run(code: &Arc<KernelCode>, directive: &str, is_strict: bool) {
    let (launch, expected) = directive.split_once("=>").unwrap_or((directive, ""));
    let mut run = Run::new(code, launch);
    let reference = run.interpreted(code.module(), code.info());
    check_buffers(code, &reference, expected);
    for (lanes, tier, specialise) in VARIANTS {
        let overrides =
            Overrides { lanes, tier: Some(tier), specialise: Some(specialise), ..Overrides::default() };
        if lanes.is_none() {
            let stages = run.with_request(overrides, |request| code.stages(request).unwrap()).0;
            verify::module_at(&stages.compiled.optimised, Stage::WorkItem).unwrap();
            let kernel = Kernel { function: FuncId::new(0), ..code.info().clone() };
            assert_eq!(
                run.interpreted(&stages.compiled.optimised, &kernel),
                reference,
                "optimised under {overrides:?}"
            );
        }
        assert_eq!(
            run.interpreted_in_groups(overrides).as_ref(),
            Ok(&reference),
            "vectorised under {overrides:?}"
        );
        assert_eq!(run.natively(overrides), reference, "native under {overrides:?}, after {launch}");
    }
    let sanitized = Overrides { sanitize: Some(is_strict), lanes: Some(8), ..Overrides::default() };
    assert_eq!(run.natively(sanitized), reference, "under the sanitizer, after {launch}");
    run.is_shared = true;
    let overrides = Overrides { lanes: Some(8), specialise: Some(true), ..Overrides::default() };
    assert_eq!(
        run.interpreted_in_groups(overrides),
        Ok(reference),
        "in shared virtual memory, after {launch}"
    );
}

fn check_faults(code: &Arc<KernelCode>, directive: &str, faults: &[&str]) {
    let (launch, expected) = directive.split_once("=>").unwrap_or((directive, ""));
    for (lanes, tier, specialise) in
        [(1, Tier::Cranelift, false), (4, Tier::Cranelift, false), (16, Tier::Wide, true)]
    {
        let (lanes, tier, specialise) = (Some(lanes), Some(tier), Some(specialise));
        let overrides = Overrides { lanes, tier, specialise, sanitize: Some(true), ..Overrides::default() };
        let (verdict, buffers) = Run::new(code, launch).try_natively(overrides);
        let found = verdict.expect_err(&format!("no fault under {overrides:?}")).to_string();
        for (line, words) in faults.iter().map(|fault| fault.split_once(' ').unwrap()) {
            let matches = |report: &str| report.contains(&format!(".cl:{line}:")) && report.contains(words);
            assert!(
                found.split("; and ").any(matches),
                "no {words:?} on line {line} under {overrides:?}: {found}"
            );
        }
        check_buffers(code, &buffers, expected);
    }
}

fn check_buffers(code: &KernelCode, buffers: &Buffers, expected: &str) {
    for (name, value) in assignments(expected) {
        let scalar = element(code.info().params.iter().find(|param| param.name == name).unwrap());
        let found = &buffers.iter().find(|(other, _)| other == name).unwrap().1;
        assert_eq!(*found, decode(scalar, &encode(scalar, value)), "the contents of {name}");
    }
}
