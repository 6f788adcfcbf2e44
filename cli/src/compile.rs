//! `gantry compile`, and the reading of programs and build options that `explain` shares.

use crate::{Error, Result, cannot};
use gantry_compiler::{Failure, Header, Input, Outcome, Program};
use gantry_jit::cache::Cache;
use std::ffi::OsString;
use std::path::{Path, PathBuf};

pub const HELP: &str = "\
Build options are those of clBuildProgram, such as -DN=4, -I DIR, -cl-std=CL3.0 and -Werror.
The exit code is 0 on success, 1 if the program has errors, and 2 for a wrong option or file.";

const SPIRV_MAGIC: u32 = 0x0723_0203;

#[derive(clap::Args)]
pub struct Arguments {
    /// OpenCL C source, or a SPIR-V module
    file: PathBuf,
    /// Write a program binary, for clCreateProgramWithBinary
    #[arg(short, long, value_name = "BINARY")]
    output: Option<PathBuf>,
    /// Make an object for clLinkProgram, which may use names that it does not define
    #[arg(short = 'c', long)]
    object: bool,
}

/// Takes the build options out of a command line, as one string. They have one dash, so clap cannot read them.
pub fn split_build_options(words: Vec<OsString>) -> (Vec<OsString>, String) {
    let mut options = "-gantry-full-log".to_owned();
    if words.get(1).is_none_or(|command| command != "compile" && command != "explain") {
        return (words, options);
    }
    let (mut own, mut is_value) = (Vec::new(), false);
    for word in words {
        let text = word.to_string_lossy();
        let is_own = !text.starts_with('-') || text.starts_with("--") || matches!(&*text, "-o" | "-c" | "-h");
        if is_own && !is_value {
            own.push(word);
            continue;
        }
        is_value = !is_value && matches!(&*text, "-D" | "-U" | "-I" | "-include");
        options += " ";
        options += &text.replace('"', "\\\"").replace('\'', "\\'").replace(' ', "\\ ");
    }
    (own, options)
}

/// Reads a file, gives it to `step`, and prints the log.
pub fn translate(file: &Path, step: impl FnOnce(Input<'_>) -> Outcome) -> Result<Program> {
    let (bytes, name) = (std::fs::read(file).map_err(cannot("read", file))?, file.to_string_lossy());
    let is_spirv =
        [SPIRV_MAGIC.to_le_bytes(), SPIRV_MAGIC.to_be_bytes()].iter().any(|magic| bytes.starts_with(magic));
    let outcome = step(match is_spirv {
        true => Input::Spirv { module: &bytes, constants: &[] },
        false => Input::File(Header { name: &name, text: &bytes }),
    });
    if outcome.result.as_ref().err() == Some(&Failure::InvalidOptions) {
        return Err(Error::Trouble(outcome.log.trim_start_matches("error: ").trim_end().to_owned()));
    }
    eprint!("{}", outcome.log);
    outcome.result.map_err(|_| Error::Negative)
}

pub fn compile(arguments: &Arguments, options: &str) -> Result {
    let cache = Cache::of_user();
    let cache = cache.as_ref().map(Cache::for_units);
    let program = translate(&arguments.file, |input| match arguments.object {
        true => gantry_compiler::compile_cached(input, options, &[], cache),
        false => gantry_compiler::build_cached(input, options, cache),
    })?;
    let Some(output) = &arguments.output else { return Ok(()) };
    if output
        .canonicalize()
        .is_ok_and(|output| arguments.file.canonicalize().is_ok_and(|file| file == output))
    {
        return Err(cannot("write", output)("it is the source"));
    }
    std::fs::write(output, program.to_binary()).map_err(cannot("write", output))
}
