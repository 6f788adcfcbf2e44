//! `gantry run`.

use crate::{Error, Result, cannot, driver};
use std::ffi::OsString;
use std::io::ErrorKind;
use std::os::unix::process::CommandExt;
use std::path::PathBuf;

#[derive(clap::Args)]
pub struct Arguments {
    /// Check kernels for bad accesses, races and divergent barriers
    #[arg(long)]
    sanitize: bool,
    /// Write builds, commands and waits to FILE as a Chrome trace, which Perfetto opens
    #[arg(long, value_name = "FILE")]
    trace: Option<PathBuf>,
    /// The program and its arguments
    #[arg(required = true, trailing_var_arg = true)]
    command: Vec<OsString>,
}

/// Becomes the program, so that its signals and exit code are its own.
pub fn run(arguments: Arguments) -> Result {
    let (library, program) = (driver::path()?, &arguments.command[0]);
    let mut command = std::process::Command::new(program);
    // Debian's loader takes a library in the first variable. Khronos's finds no folder there, and reads the second.
    command.args(&arguments.command[1..]).env("OCL_ICD_VENDORS", &library).env("OCL_ICD_FILENAMES", &library);
    if arguments.sanitize {
        command.env("GANTRY_SANITIZE", "1");
    }
    if let Some(trace) = &arguments.trace {
        std::fs::File::create(trace).map_err(cannot("write", trace))?;
        command.env("GANTRY_TRACE", std::path::absolute(trace).map_err(cannot("find", trace))?);
    }
    let reason = command.exec();
    let code = if reason.kind() == ErrorKind::NotFound { 127 } else { 126 };
    Err(Error::NotStarted(format!("cannot run {}: {reason}", program.display()), code))
}
