//! `gantry run`.

use crate::{Error, Result, cannot, driver, profile};
use libc::{SIGCHLD, SIGHUP, SIGINT, SIGQUIT, SIGTERM};
use std::ffi::OsString;
use std::fs::Permissions;
use std::io::{self, ErrorKind, Write};
use std::os::unix::fs::PermissionsExt;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::path::PathBuf;
use std::process::{Command, ExitStatus};

#[derive(clap::Args)]
pub struct Arguments {
    /// Check kernels for bad accesses, races, unwritten memory and divergent barriers
    #[arg(long)]
    sanitize: bool,
    /// As --sanitize, and let its warnings fail commands too
    #[arg(long)]
    strict: bool,
    /// Build every program with -g -cl-opt-disable, so that gdb can step through its kernels
    #[arg(long)]
    debug: bool,
    /// At exit, list the kernels by time, with what holds each back
    #[arg(long)]
    profile: bool,
    /// Write builds, commands and waits to FILE as a Chrome trace, which Perfetto opens
    #[arg(long, value_name = "FILE")]
    trace: Option<PathBuf>,
    /// The program and its arguments
    #[arg(required = true, trailing_var_arg = true)]
    command: Vec<OsString>,
}

/// Becomes the program, so that its signals and exit code are its own. For a profile, it stays to report.
pub fn run(arguments: Arguments) -> Result {
    let (library, program) = (driver::path()?, &arguments.command[0]);
    let mut command = Command::new(program);
    // Debian's loader takes a library in the first variable. Khronos's finds no folder there, and reads the second.
    command.args(&arguments.command[1..]).env("OCL_ICD_VENDORS", &library).env("OCL_ICD_FILENAMES", &library);
    if std::env::var_os("GANTRY_REPORT_CRASHES").is_none() {
        command.env("GANTRY_REPORT_CRASHES", "1");
    }
    if arguments.debug {
        command.env("GANTRY_DEBUG", "1");
    }
    if arguments.sanitize || arguments.strict {
        command.env("GANTRY_SANITIZE", if arguments.strict { "strict" } else { "1" });
    }
    if let Some(trace) = &arguments.trace {
        std::fs::File::create(trace).map_err(cannot("write", trace))?;
        command.env("GANTRY_TRACE", std::path::absolute(trace).map_err(cannot("find", trace))?);
    }
    let not_started = |reason: io::Error| {
        let code = if reason.kind() == ErrorKind::NotFound { 127 } else { 126 };
        Error::NotStarted(format!("cannot run {}: {reason}", program.display()), code)
    };
    if !arguments.profile {
        return Err(not_started(command.exec()));
    }
    let temporary = std::env::temp_dir();
    let folder = tempfile::Builder::new()
        .prefix("gantry-profile-")
        .permissions(Permissions::from_mode(0o700))
        .tempdir();
    let folder = folder.map_err(cannot("write to", &temporary))?;
    let status = outlast(command.env("GANTRY_PROFILE", folder.path())).map_err(not_started)?;
    let report = profile::report(folder.path())
        .unwrap_or_else(|reason| format!("gantry: the profile is lost: {reason}\n"));
    let _ = io::stderr().write_all(report.as_bytes());
    drop(folder);
    std::process::exit(status.code().unwrap_or_else(|| 128 + status.signal().unwrap_or(0)))
}

/// Runs the program to its end, whatever asks the two of them to stop.
fn outlast(command: &mut Command) -> io::Result<ExitStatus> {
    // SAFETY: zeros are an empty set, and each call gets pointers to live sets. This process has one thread.
    let (awaited, former) = unsafe {
        let (mut awaited, mut former) = std::mem::zeroed();
        for signal in [SIGCHLD, SIGHUP, SIGINT, SIGQUIT, SIGTERM] {
            libc::sigaddset(&raw mut awaited, signal);
        }
        libc::signal(SIGCHLD, libc::SIG_DFL);
        libc::sigprocmask(libc::SIG_BLOCK, &raw const awaited, &raw mut former);
        (awaited, former)
    };
    // SAFETY: the closure makes one call, which is allowed between `fork` and `exec`.
    unsafe {
        command.pre_exec(move || {
            libc::sigprocmask(libc::SIG_SETMASK, &raw const former, std::ptr::null_mut());
            Ok(())
        })
    };
    let mut child = command.spawn()?;
    loop {
        if let Some(status) = child.try_wait()? {
            return Ok(status);
        }
        let mut signal = 0;
        // SAFETY: both pointers are to live values.
        unsafe { libc::sigwait(&raw const awaited, &raw mut signal) };
        // A terminal sends SIGINT and SIGQUIT to the program as well.
        if matches!(signal, SIGHUP | SIGTERM) {
            // SAFETY: the child has not been reaped, so its id is still its own.
            unsafe { libc::kill(child.id() as libc::pid_t, signal) };
        }
    }
}
