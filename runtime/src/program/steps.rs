//! Building, compiling and linking. Devices whose inputs are the same share one run of the compiler.

use super::{Binary, Build, BuildStatus, Origin, Program};
use crate::host::DefaultFloatState;
use crate::{Code, Device, Result, refuse, require, trace};
use gantry_compiler::{self as compiler, Failure, Header, Input, Outcome, SpecConstant};
use std::sync::Arc;

/// How one kind of step is named, and how it fails.
struct Step {
    name: &'static str,
    bad_options: Code,
    failure: Code,
}

const BUILD: Step =
    Step { name: "build", bad_options: Code::InvalidBuildOptions, failure: Code::BuildProgramFailure };
const COMPILE: Step =
    Step { name: "compile", bad_options: Code::InvalidCompilerOptions, failure: Code::CompileProgramFailure };
const LINK: Step =
    Step { name: "link", bad_options: Code::InvalidLinkerOptions, failure: Code::LinkProgramFailure };

/// One run of the compiler.
struct Job<'a> {
    /// Empty for source or SPIR-V.
    inputs: Vec<Arc<Binary>>,
    devices: Vec<&'a Arc<Device>>,
}

#[derive(Default)]
struct Plan<'a> {
    jobs: Vec<Job<'a>>,
    is_for_all_devices: bool,
}

impl<'a> Plan<'a> {
    fn add(&mut self, device: &'a Arc<Device>, inputs: Vec<Arc<Binary>>) {
        let is_same = |job: &&mut Job| job.inputs.iter().map(Arc::as_ptr).eq(inputs.iter().map(Arc::as_ptr));
        match self.jobs.iter_mut().find(is_same) {
            Some(job) => job.devices.push(device),
            None => self.jobs.push(Job { inputs, devices: vec![device] }),
        }
    }

    fn devices(&self) -> impl Iterator<Item = &'a Arc<Device>> {
        self.jobs.iter().flat_map(|job| job.devices.iter().copied())
    }
}

impl Program {
    /// An empty list means all of the program's devices.
    pub fn build(&self, devices: &[Arc<Device>], options: &[u8]) -> Result<()> {
        let plan = self.plan(devices)?;
        require!(
            !matches!(self.origin, Origin::Link),
            InvalidOperation,
            "program came from clLinkProgram, so it has no source or binary"
        );
        let constants = self.state.lock().constants.clone();
        self.run(&BUILD, &plan, options, |loaded, options| {
            let input = self.source(&constants).unwrap_or_else(|| Input::Binary(&loaded[0].program));
            compiler::build(input, options)
        })
    }

    /// Each header is a name and a program that holds its text.
    pub fn compile(
        &self,
        devices: &[Arc<Device>],
        options: &[u8],
        headers: &[(String, Arc<Self>)],
    ) -> Result<()> {
        let plan = self.plan(devices)?;
        let constants = self.state.lock().constants.clone();
        let Some(input) = self.source(&constants) else {
            refuse!(InvalidOperation, "program has neither source nor IL");
        };
        let mut texts = Vec::new();
        for (name, header) in headers {
            let Origin::Source(text) = &header.origin else {
                refuse!(InvalidOperation, "the header '{name}' was not created from source");
            };
            texts.push(Header { name, text });
        }
        self.run(&COMPILE, &plan, options, |_, options| compiler::compile(input, options, &texts))
    }

    /// Links for each device for which the inputs have been compiled.
    pub fn link(&self, inputs: &[Arc<Self>], options: &[u8]) -> Result<()> {
        let mut plan = Plan::default();
        for device in &self.devices {
            let is_busy =
                inputs.iter().any(|input| input.latest_build(device).status == BuildStatus::InProgress);
            require!(!is_busy, InvalidOperation, "one of input_programs is still being built");
            let linkable = |input: &Arc<Self>| input.binary(device).filter(|part| !part.is_executable());
            let parts: Vec<_> = inputs.iter().map(linkable).collect();
            match parts.iter().position(Option::is_none) {
                None => plan.add(device, parts.into_iter().flatten().collect()),
                Some(_) if parts.iter().all(Option::is_none) => {}
                Some(index) => refuse!(
                    InvalidOperation,
                    "input program {index} is neither a compiled object nor a library for one of the devices"
                ),
            }
        }
        require!(
            !plan.jobs.is_empty(),
            InvalidOperation,
            "no input program is a compiled object or a library"
        );
        self.run(&LINK, &plan, options, |parts, options| {
            compiler::link(&parts.iter().map(|part| part.program.clone()).collect::<Vec<_>>(), options)
        })
    }

    fn source<'a>(&'a self, constants: &'a [SpecConstant]) -> Option<Input<'a>> {
        match &self.origin {
            Origin::Source(text) => Some(Input::Source(text)),
            Origin::Spirv(module, _) => Some(Input::Spirv { module, constants }),
            Origin::Binaries(_) | Origin::Link => None,
        }
    }

    fn plan<'a>(&'a self, devices: &'a [Arc<Device>]) -> Result<Plan<'a>> {
        let mut plan = Plan { jobs: Vec::new(), is_for_all_devices: devices.is_empty() };
        for device in if devices.is_empty() { &self.devices } else { devices } {
            self.check_device(device)?;
            let loaded = device.lineage().find_map(|above| self.loaded_binary(above));
            plan.add(device, loaded.into_iter().cloned().collect());
        }
        Ok(plan)
    }

    /// Runs every job, even after one has failed. The first failure is the result.
    fn run(
        &self,
        step: &Step,
        plan: &Plan<'_>,
        options: &[u8],
        work: impl Fn(&[Arc<Binary>], &str) -> Outcome,
    ) -> Result<()> {
        self.begin(plan, options)?;
        let mut first_verdict = Ok(());
        for job in &plan.jobs {
            let (build, verdict) = step.run(options, |options| work(&job.inputs, options));
            let (build, builds) = (Arc::new(build), &mut self.state.lock().builds);
            job.devices.iter().for_each(|device| builds.record(device, &self.devices, &build));
            first_verdict = first_verdict.and(verdict);
        }
        first_verdict
    }

    fn begin(&self, plan: &Plan<'_>, options: &[u8]) -> Result<()> {
        let mut state = self.state.lock();
        require!(state.attached_kernels == 0, InvalidOperation, "program still has kernel objects");
        let mut earlier = plan.devices().filter_map(|device| state.builds.own(device));
        let is_busy = earlier.any(|build| build.status == BuildStatus::InProgress);
        drop(earlier);
        require!(!is_busy, InvalidOperation, "program is being built already for one of the devices");
        if plan.is_for_all_devices {
            state.builds.forget_unlisted();
        }
        let build = Build { status: BuildStatus::InProgress, options: options.to_vec(), ..Build::default() };
        let build = Arc::new(build);
        plan.devices().for_each(|device| state.builds.record(device, &self.devices, &build));
        Ok(())
    }
}

impl Step {
    fn run(&self, options: &[u8], work: impl FnOnce(&str) -> Outcome) -> (Build, Result<()>) {
        let Outcome { log, result } = {
            let (_span, _float_state) = (trace::span("build", self.name), DefaultFloatState::enter());
            crate::error::contain_panic(|| Ok(work(&String::from_utf8_lossy(options)))).unwrap_or_else(
                |error| Outcome { log: format!("{}\n", error.reason()), result: Err(Failure::Rejected) },
            )
        };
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
        (Build { status, options: options.to_vec(), log, output: result.ok().map(Binary::new) }, verdict)
    }
}
