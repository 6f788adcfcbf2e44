//! The `gantry` command.

mod compile;
mod doctor;
mod driver;
mod explain;
mod install;
mod profile;
mod run;

use clap::Parser;
use std::fmt::Display;
use std::io::Write;
use std::path::Path;
use std::process::ExitCode;

/// An OpenCL driver for CPUs: install it, run programs on it, and check and explain kernels.
#[derive(Parser)]
#[command(name = "gantry", version)]
enum Command {
    /// Register the driver with the OpenCL loader
    Install(install::Destination),
    /// Remove what `install` put in place
    Uninstall(install::Destination),
    /// Say whether the loader finds Gantry, and if not, why
    Doctor,
    /// Run one program on Gantry alone, with nothing installed
    Run(run::Arguments),
    /// Check a program without a host, and write its binary
    #[command(override_usage = "gantry compile [OPTIONS] <FILE> [BUILD OPTIONS]", after_help = compile::HELP)]
    Compile(compile::Arguments),
    /// Show how each kernel is vectorised, line by line
    #[command(override_usage = "gantry explain [OPTIONS] <FILE> [BUILD OPTIONS]", after_help = compile::HELP)]
    Explain(explain::Arguments),
}

enum Error {
    /// The answer is no, and the reasons have been printed.
    Negative,
    /// The command could not do its work.
    Trouble(String),
    /// `run` could not start its program. The code is the one that a shell gives.
    NotStarted(String, u8),
}

type Result<T = ()> = std::result::Result<T, Error>;

/// Says what could not be done to which file.
fn cannot<E: Display>(action: &str, path: &Path) -> impl FnOnce(E) -> Error {
    move |reason| Error::Trouble(format!("cannot {action} {}: {reason}", path.display()))
}

/// Unlike `println!`, this does not panic when a pager has quit.
fn say(line: impl Display) {
    let _ = writeln!(std::io::stdout(), "{line}");
}

fn main() -> ExitCode {
    let (own_words, build_options) = compile::split_build_options(std::env::args_os().collect());
    let result = match Command::parse_from(own_words) {
        Command::Install(destination) => install::install(&destination),
        Command::Uninstall(destination) => install::uninstall(&destination),
        Command::Doctor => doctor::examine(),
        Command::Run(arguments) => run::run(arguments),
        Command::Compile(arguments) => compile::compile(&arguments, &build_options),
        Command::Explain(arguments) => explain::explain(&arguments, &build_options),
    };
    let (message, code) = match result {
        Ok(()) => return ExitCode::SUCCESS,
        Err(Error::Negative) => return ExitCode::FAILURE,
        Err(Error::Trouble(message)) => (message, 2),
        Err(Error::NotStarted(message, code)) => (message, code),
    };
    eprintln!("gantry: {message}");
    ExitCode::from(code)
}
