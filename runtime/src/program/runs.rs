//! The runs of the compiler that one step needs. Devices whose inputs are the same share one.

use super::binary::Binary;
use super::builds::{Build, BuildStatus, Builds};
use crate::error::contain_panic;
use crate::host::DefaultFloatState;
use crate::{Code, Device, Result, trace};
use gantry_compiler::{self as compiler, Failure, Outcome};
use std::sync::Arc;

/// Building, compiling or linking: how it is named, and how it fails.
pub(super) struct BuildKind {
    name: &'static str,
    pub accepts_options: fn(&str) -> bool,
    bad_options: Code,
    failure: Code,
}

pub(super) const BUILD: BuildKind = BuildKind {
    name: "build",
    accepts_options: compiler::accepts_options,
    bad_options: Code::InvalidBuildOptions,
    failure: Code::BuildProgramFailure,
};
pub(super) const COMPILE: BuildKind = BuildKind {
    name: "compile",
    accepts_options: compiler::accepts_options,
    bad_options: Code::InvalidCompilerOptions,
    failure: Code::CompileProgramFailure,
};
pub(super) const LINK: BuildKind = BuildKind {
    name: "link",
    accepts_options: compiler::accepts_link_options,
    bad_options: Code::InvalidLinkerOptions,
    failure: Code::LinkProgramFailure,
};

struct Run {
    /// Empty for source or SPIR-V.
    inputs: Vec<Arc<Binary>>,
    devices: Vec<Arc<Device>>,
}

#[derive(Default)]
pub(super) struct Runs {
    runs: Vec<Run>,
    pub is_for_all_devices: bool,
}

/// What the runs of one step made.
pub(super) struct Results {
    builds: Vec<(Arc<Device>, Arc<Build>)>,
    /// The first failure, if there is one.
    pub verdict: Result<()>,
}

impl Runs {
    pub fn add(&mut self, device: &Arc<Device>, inputs: Vec<Arc<Binary>>) {
        let is_same = |run: &&mut Run| run.inputs.iter().map(Arc::as_ptr).eq(inputs.iter().map(Arc::as_ptr));
        match self.runs.iter_mut().find(is_same) {
            Some(run) => run.devices.push(device.clone()),
            None => self.runs.push(Run { inputs, devices: vec![device.clone()] }),
        }
    }

    pub fn devices(&self) -> impl Iterator<Item = &Arc<Device>> {
        self.runs.iter().flat_map(|run| &run.devices)
    }

    /// Makes every run, even after one has failed.
    pub fn execute(
        &self,
        kind: &BuildKind,
        options: &[u8],
        work: impl Fn(&[Arc<Binary>], &str) -> Outcome,
    ) -> Results {
        let mut results = Results { builds: Vec::new(), verdict: Ok(()) };
        for run in &self.runs {
            let (build, verdict) = kind.run(options, |options| work(&run.inputs, options));
            let build = Arc::new(build);
            results.builds.extend(run.devices.iter().map(|device| (device.clone(), build.clone())));
            results.verdict = results.verdict.and(verdict);
        }
        results
    }
}

impl Results {
    /// `listed` holds the program's devices.
    pub fn record(&self, builds: &mut Builds, listed: &[Arc<Device>]) {
        self.builds.iter().for_each(|(device, build)| builds.record(device, listed, build));
    }
}

impl BuildKind {
    fn run(&self, options: &[u8], work: impl FnOnce(&str) -> Outcome) -> (Build, Result<()>) {
        let (_span, _float_state) = (trace::span("build", self.name), DefaultFloatState::enter());
        let rejected = |log: String| (log, Err(Failure::Rejected));
        let compile_and_load = || {
            let Outcome { log, result } = work(&String::from_utf8_lossy(options));
            Ok(match result.map(Binary::new) {
                Ok(Ok(binary)) => (log, Ok(binary)),
                Ok(Err(error)) => rejected(format!("{log}error: {error}\n")),
                Err(failure) => (log, Err(failure)),
            })
        };
        let (log, result) =
            contain_panic(compile_and_load).unwrap_or_else(|error| rejected(format!("{}\n", error.reason())));
        let verdict = result.as_ref().map(drop).map_err(|failure| {
            let code = match failure {
                Failure::InvalidOptions => self.bad_options,
                Failure::InvalidBinary => Code::InvalidBinary,
                Failure::Rejected => self.failure,
            };
            let first_error = log.lines().find(|line| line.contains("error")).or(log.lines().next());
            code.because(format!("see the build log, whose first error is: {}", first_error.unwrap_or("")))
        });
        let status = if verdict.is_ok() { BuildStatus::Succeeded } else { BuildStatus::Failed };
        (Build { status, options: options.to_vec(), log, output: result.ok() }, verdict)
    }
}
