//! Programs. All of a context's devices are the same processor, so one build serves them all.

use crate::handle::{Handle, Kind, Object};
use crate::host::DefaultFloatState;
use crate::sync::Lock;
use crate::{Code, Context, Device, Result, refuse, require, trace};
use gantry_compiler::launch::KernelCode;
use gantry_compiler::{self as compiler, Failure, Header, Input, Outcome, ProgramKind, SpecConstant};
use std::sync::Arc;

pub enum Origin {
    Source(Vec<u8>),
    /// A module, with the id and size of each of its specialisation constants.
    Spirv(Vec<u8>, Vec<(u32, usize)>),
    Binary(compiler::Program),
    Link,
}

impl Origin {
    pub fn spirv(module: &[u8]) -> Result<Self> {
        let constants =
            compiler::spirv_constants(module).map_err(|reason| Code::InvalidValue.because(reason))?;
        Ok(Self::Spirv(module.to_vec(), constants))
    }

    pub fn binary(bytes: &[u8]) -> Result<Self> {
        match compiler::Program::from_binary(bytes) {
            Ok(program) => Ok(Self::Binary(program)),
            Err(fault) => refuse!(InvalidBinary, "the binary cannot be used: {}", fault.0),
        }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum BuildStatus {
    #[default]
    None,
    InProgress,
    Failed,
    Succeeded,
}

/// The latest build, compilation or link.
#[derive(Clone, Default)]
pub struct Build {
    pub status: BuildStatus,
    pub options: Vec<u8>,
    pub log: String,
    output: Option<compiler::Program>,
}

#[derive(Default)]
struct State {
    build: Build,
    constants: Vec<SpecConstant>,
    attached_kernels: usize,
}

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

pub struct Program {
    handle: Handle,
    pub context: Arc<Context>,
    pub devices: Vec<Arc<Device>>,
    pub origin: Origin,
    state: Lock<State>,
}

impl Program {
    pub fn new(context: Arc<Context>, devices: Vec<Arc<Device>>, origin: Origin) -> Arc<Self> {
        Arc::new(Self { handle: Handle::default(), context, devices, origin, state: Lock::default() })
    }

    pub fn check_device(&self, device: &Device) -> Result<()> {
        let known = self.devices.iter().any(|own| device.is_within(own));
        require!(known, InvalidDevice, "the device is not one of the program's devices");
        Ok(())
    }

    pub fn latest_build(&self) -> Build {
        self.state.lock().build.clone()
    }

    /// What the latest step made, or else the binary from which the program was created.
    pub fn binary(&self) -> Option<compiler::Program> {
        let loaded = if let Origin::Binary(loaded) = &self.origin { Some(loaded) } else { None };
        self.state.lock().build.output.as_ref().or(loaded).cloned()
    }

    pub fn executable(&self) -> Result<compiler::Program> {
        executable(&self.state.lock()).cloned()
    }

    pub fn set_constant(&self, id: u32, value: &[u8]) -> Result<()> {
        let Origin::Spirv(_, declared) = &self.origin else {
            refuse!(InvalidProgram, "program was not created from an intermediate language");
        };
        let Some(&(_, size)) = declared.iter().find(|(declared, _)| *declared == id) else {
            refuse!(InvalidSpecId, "the module has no specialisation constant with the id {id}");
        };
        require!(
            value.len() == size,
            InvalidValue,
            "spec_size is {}, and the constant has {size} bytes",
            value.len()
        );
        let bits = value.iter().rev().fold(0, |bits, &byte| bits << 8 | u64::from(byte));
        let constants = &mut self.state.lock().constants;
        constants.retain(|constant| constant.id != id);
        constants.push(SpecConstant { id, bits });
        Ok(())
    }

    fn input<'a>(&'a self, constants: &'a [SpecConstant]) -> Result<Input<'a>> {
        Ok(match &self.origin {
            Origin::Source(text) => Input::Source(text),
            Origin::Spirv(module, _) => Input::Spirv { module, constants },
            Origin::Binary(program) => Input::Binary(program),
            Origin::Link => {
                refuse!(InvalidOperation, "program came from clLinkProgram, so it has no source or binary")
            }
        })
    }

    pub fn build(&self, options: &[u8]) -> Result<()> {
        let constants = self.state.lock().constants.clone();
        let input = self.input(&constants)?;
        self.run(&BUILD, options, |options| compiler::build(input, options))
    }

    /// Each header is a name and a program that holds its text.
    pub fn compile(&self, options: &[u8], headers: &[(String, Arc<Self>)]) -> Result<()> {
        let constants = self.state.lock().constants.clone();
        let input = self.input(&constants)?;
        require!(!matches!(input, Input::Binary(_)), InvalidOperation, "program has neither source nor IL");
        let mut texts = Vec::new();
        for (name, header) in headers {
            let Origin::Source(text) = &header.origin else {
                refuse!(InvalidOperation, "the header '{name}' was not created from source");
            };
            texts.push(Header { name, text });
        }
        self.run(&COMPILE, options, |options| compiler::compile(input, options, &texts))
    }

    pub fn link(&self, inputs: &[Arc<Self>], options: &[u8]) -> Result<()> {
        let mut parts = Vec::new();
        for (index, input) in inputs.iter().enumerate() {
            let Some(part) = input.binary().filter(|part| part.kind() != ProgramKind::Executable) else {
                refuse!(InvalidOperation, "input program {index} is neither a compiled object nor a library");
            };
            parts.push(part);
        }
        self.run(&LINK, options, |options| compiler::link(&parts, options))
    }

    fn run(&self, step: &Step, options: &[u8], work: impl FnOnce(&str) -> Outcome) -> Result<()> {
        let mut state = self.state.lock();
        require!(state.attached_kernels == 0, InvalidOperation, "program still has kernel objects");
        require!(
            state.build.status != BuildStatus::InProgress,
            InvalidOperation,
            "program is being built already"
        );
        state.build =
            Build { status: BuildStatus::InProgress, options: options.to_vec(), ..Build::default() };
        drop(state);

        let Outcome { log, result } = {
            let (_span, _float_state) = (trace::span("build", step.name), DefaultFloatState::enter());
            crate::error::contain_panic(|| Ok(work(&String::from_utf8_lossy(options)))).unwrap_or_else(
                |error| Outcome { log: format!("{}\n", error.reason()), result: Err(Failure::Rejected) },
            )
        };
        let verdict = result.as_ref().map(drop).map_err(|failure| {
            let code = match failure {
                Failure::InvalidOptions => step.bad_options,
                Failure::InvalidBinary => Code::InvalidBinary,
                Failure::Rejected => step.failure,
            };
            let first_error = log.lines().find(|line| line.contains("error")).or(log.lines().next());
            code.because(format!("see the build log, whose first error is: {}", first_error.unwrap_or("")))
        });
        let status = if verdict.is_ok() { BuildStatus::Succeeded } else { BuildStatus::Failed };
        self.state.lock().build = Build { status, options: options.to_vec(), log, output: result.ok() };
        verdict
    }

    /// Finds a kernel's code. The program cannot be built again until a matching `detach_kernel`.
    pub(crate) fn attach_kernel(&self, name: &str) -> Result<Arc<KernelCode>> {
        let mut state = self.state.lock();
        let Some(code) = executable(&state)?.kernels().iter().find(|code| code.info().name == name).cloned()
        else {
            refuse!(InvalidKernelName, "program has no kernel named '{name}'");
        };
        state.attached_kernels += 1;
        Ok(code)
    }

    pub(crate) fn detach_kernel(&self) {
        self.state.lock().attached_kernels -= 1;
    }
}

fn executable(state: &State) -> Result<&compiler::Program> {
    let built = state.build.output.as_ref().filter(|output| output.kind() == ProgramKind::Executable);
    built.ok_or_else(|| {
        Code::InvalidProgramExecutable.because("program has not been built into an executable")
    })
}

impl Object for Program {
    fn handle(&self) -> &Handle {
        &self.handle
    }

    fn owner(&self) -> Option<&Context> {
        Some(&self.context)
    }

    fn describe(&self) -> String {
        Self::NOUN.to_owned()
    }
}

impl Kind for Program {
    const NOUN: &'static str = "program";
    const INVALID: Code = Code::InvalidProgram;
}
