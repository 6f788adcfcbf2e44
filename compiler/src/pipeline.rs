//! The steps of a build, in order.

use crate::log::Log;
use crate::timing::time;
use crate::unit::{UNNAMED, Unit, UnitCache};
use crate::{Failure, Header, Input, Outcome, Program, ProgramKind, linker, stack};
use gantry_clc::{Diagnostic, Options, Role};
use gantry_ir::{Module, verify};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;

type Units = Vec<Arc<Unit>>;

/// Compiles and links one input into an executable.
pub fn build(input: Input<'_>, options: &str) -> Outcome {
    build_cached(input, options, None)
}

/// As [`build`], with a place to keep the IR of long sources.
pub fn build_cached(input: Input<'_>, options: &str, cache: Option<&dyn UnitCache>) -> Outcome {
    run("build", |log| {
        let (units, module) = translate(input, options, &[], Role::Program, cache, log)?;
        let program = make_executable(units, module, log)?;
        if let Input::Binary(original) = input {
            program.inherit_binary(original);
        }
        Ok(program)
    })
}

/// Compiles one input into an object. Of two headers with one name, the first counts.
pub fn compile(input: Input<'_>, options: &str, headers: &[Header<'_>]) -> Outcome {
    compile_cached(input, options, headers, None)
}

/// As [`compile`], with a place to keep the IR of long sources.
pub fn compile_cached(
    input: Input<'_>,
    options: &str,
    headers: &[Header<'_>],
    cache: Option<&dyn UnitCache>,
) -> Outcome {
    run("compile an object", |log| {
        if let Input::Binary(program) = input {
            require_linkable(program, log)?;
        }
        let (units, module) = translate(input, options, headers, Role::Object, cache, log)?;
        Ok(Program::unlinked(ProgramKind::Object, units, module))
    })
}

/// Links objects and libraries into an executable, or under `-create-library` into a library.
pub fn link(programs: &[Program], options: &str) -> Outcome {
    run("link", |log| {
        let options = log.options(Options::parse_link(options))?;
        programs.iter().try_for_each(|program| require_linkable(program, log))?;
        let units = programs.iter().flat_map(|program| program.units()).cloned().collect();
        let modules = programs.iter().map(|program| restore(program, log)).collect::<Result<_, _>>()?;
        let module = merge(modules, log)?;
        match options.create_library {
            true => Ok(Program::unlinked(ProgramKind::Library, units, module)),
            false => make_executable(units, module, log),
        }
    })
}

/// Whether [`build`] and [`compile`] take these options.
pub fn accepts_options(options: &str) -> bool {
    Options::parse(options).is_ok()
}

pub fn accepts_link_options(options: &str) -> bool {
    Options::parse_link(options).is_ok()
}

fn translate(
    input: Input<'_>,
    options: &str,
    headers: &[Header<'_>],
    role: Role,
    cache: Option<&dyn UnitCache>,
    log: &mut Log,
) -> Result<(Units, Module), Failure> {
    let (unit, module) = match input {
        Input::Source(text) => {
            Unit::from_source(Header { name: UNNAMED, text }, options, headers, role, cache, log)?
        }
        Input::File(file) => Unit::from_source(file, options, headers, role, cache, log)?,
        Input::Spirv { module, constants } => Unit::from_spirv(module, constants, options, role, log)?,
        Input::Binary(program) => {
            log.options(Options::parse(options))?;
            return Ok((program.units().to_vec(), restore(program, log)?));
        }
    };
    Ok((vec![Arc::new(unit)], module))
}

/// A copy of a program's IR. That of another build's binary is made again from its units.
fn restore(program: &Program, log: &mut Log) -> Result<Module, Failure> {
    if let Some(module) = time("copy the IR", || program.copy_module()) {
        return Ok(module);
    }
    if let (ProgramKind::Executable, [unit]) = (program.kind(), program.units()) {
        return unit.translate(Role::Program, log);
    }
    let modules = program.units().iter().map(|unit| unit.translate(Role::Object, log));
    merge(modules.collect::<Result<_, _>>()?, log)
}

fn merge(modules: Vec<Module>, log: &mut Log) -> Result<Module, Failure> {
    time("join the units", || linker::merge(modules)).map_err(|errors| log.reject(errors))
}

fn make_executable(units: Units, mut module: Module, log: &mut Log) -> Result<Program, Failure> {
    time("link built-ins", || gantry_kernel_lib::link(&mut module));
    time("check the calls", || linker::check_whole(&mut module)).map_err(|errors| log.reject(errors))?;
    if cfg!(debug_assertions) {
        let verdict = time("verify", || verify::module_at(&module, verify::Stage::WorkItem));
        verdict.map_err(|problem| log.reject([internal_error(&problem.to_string())]))?;
    }
    Ok(Program::executable(units, module))
}

fn require_linkable(program: &Program, log: &mut Log) -> Result<(), Failure> {
    if program.kind() != ProgramKind::Executable {
        return Ok(());
    }
    log.reject([Diagnostic::error("an executable cannot be compiled or linked again")]);
    Err(Failure::InvalidBinary)
}

/// Gives the steps a log and enough stack, and turns a panic into a failed build.
fn run(name: &str, steps: impl FnOnce(&mut Log) -> Result<Program, Failure>) -> Outcome {
    let mut log = Log::default();
    let result = catch_unwind(AssertUnwindSafe(|| stack::with_room(|| time(name, || steps(&mut log)))));
    let result = result.unwrap_or_else(|panic| {
        let message = panic.downcast_ref::<String>().map(String::as_str).or(panic.downcast_ref().copied());
        Err(log.reject([internal_error(message.unwrap_or("a panic"))]))
    });
    Outcome { log: log.finish(), result }
}

fn internal_error(problem: &str) -> Diagnostic {
    Diagnostic {
        help: Some("this is a fault in Gantry, not in the program".to_owned()),
        ..Diagnostic::error(format!("internal error: {problem}"))
    }
}
