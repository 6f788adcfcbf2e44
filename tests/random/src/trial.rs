//! Runs a case on the driver in a child process, so that a crash or a hang is a result like any other.

use crate::case::Case;
use crate::host::{self, Job};
use crate::oracle::Expectation;
use crate::process::pipe;
use crate::setting::{Route, Setting};
use crate::{prelude, spirv};
use serde::{Deserialize, Serialize};
use std::io::{self, Read, Write};
use std::os::unix::process::ExitStatusExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fmt, fs};

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Fault {
    Wrong,
    Crashed,
    Hung,
    Refused,
    /// No fault: this machine or the SPIR-V producer cannot take the case.
    Untestable,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Failure {
    pub fault: Fault,
    pub detail: String,
}

impl fmt::Display for Failure {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "{:?}: {}", self.fault, self.detail)
    }
}

pub struct Driver {
    /// A value for `OCL_ICD_VENDORS` that lists this driver alone.
    vendors: PathBuf,
}

impl Driver {
    pub fn new(library: &Path, folder: &Path) -> io::Result<Self> {
        let missing = |error| io::Error::other(format!("no driver at {}: {error}", library.display()));
        let (library, vendors) = (
            library.canonicalize().map_err(missing)?,
            folder.join(format!("vendors-{}", std::process::id())),
        );
        fs::create_dir_all(&vendors)?;
        fs::write(vendors.join("driver.icd"), format!("{}\n", library.display()))?;
        Ok(Self { vendors })
    }

    pub fn trial(
        &self,
        case: &Case,
        expectation: &Expectation,
        setting: &Setting,
    ) -> io::Result<Option<Failure>> {
        let source = prelude::complete(&case.source, setting);
        let program = match setting.route {
            Route::Source => Ok(source.into_bytes()),
            _ if expectation.is_misaligned => Err("clang does not define misaligned words".into()),
            route => spirv::compile(&source, case.modern, route == Route::OptimisedSpirv)?,
        };
        let program = match program {
            Ok(program) => program,
            Err(detail) => return Ok(Some(Failure { fault: Fault::Untestable, detail })),
        };
        let job =
            Job { case: case.clone(), setting: setting.clone(), expectation: expectation.clone(), program };
        // This name still leads to the running program after a build has replaced its file. Under an emulator, it leads to that.
        let own = if cfg!(target_arch = "x86_64") { "/proc/self/exe".into() } else { env::current_exe()? };
        let mut child = Command::new(own);
        for (name, _) in env::vars_os().filter(|(name, _)| name.as_encoded_bytes().starts_with(b"GANTRY_")) {
            child.env_remove(name);
        }
        child
            .arg("--child")
            .env("OCL_ICD_VENDORS", &self.vendors)
            .env("GANTRY_CACHE_MB", "0")
            .envs(&setting.environment);
        let output = pipe(&mut child, &postcard::to_stdvec(&job).map_err(io::Error::other)?)?;
        let errors = String::from_utf8_lossy(&output.stderr);
        let errors = Vec::from_iter(errors.trim().lines().take(2)).join(" ");
        let (fault, detail) =
            match (output.status.signal(), postcard::from_bytes::<Option<Failure>>(&output.stdout)) {
                (Some(libc::SIGXCPU | libc::SIGALRM), _) => (Fault::Hung, output.status.to_string()),
                (None, Ok(None)) => return Ok(None),
                (None, Ok(Some(failure))) => (failure.fault, failure.detail),
                _ => (Fault::Crashed, output.status.to_string()),
            };
        Ok(Some(Failure { fault, detail: format!("{detail} {errors}").trim_end().into() }))
    }
}

impl Drop for Driver {
    fn drop(&mut self) {
        fs::remove_dir_all(&self.vendors).ok();
    }
}

/// The other end of [`Driver::trial`].
pub fn serve() -> io::Result<()> {
    let mut input = Vec::new();
    io::stdin().read_to_end(&mut input)?;
    let failure = host::run(&postcard::from_bytes(&input).map_err(io::Error::other)?).err();
    io::stdout().write_all(&postcard::to_stdvec(&failure).map_err(io::Error::other)?)
}
