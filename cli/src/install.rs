//! `gantry install` and `gantry uninstall`.

use crate::driver::{self, ICD_FILE, SYSTEM_VENDORS};
use crate::{Error, Result, cannot, say};
use std::fs;
use std::io::{self, ErrorKind};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

#[derive(clap::Args)]
pub struct Destination {
    /// Use DIR/lib and DIR/etc/OpenCL/vendors, not /usr/local/lib and /etc/OpenCL/vendors
    #[arg(long, value_name = "DIR")]
    prefix: Option<PathBuf>,
}

impl Destination {
    /// The library and the loader's folder.
    fn paths(&self) -> Result<(PathBuf, PathBuf)> {
        let (prefix, root) = match &self.prefix {
            None => ("/usr/local".into(), "/".into()),
            Some(prefix) => {
                let prefix = std::path::absolute(prefix).map_err(cannot("find", prefix))?;
                (prefix.clone(), prefix)
            }
        };
        let library = prefix.join("lib").join(driver::manifest("library"));
        Ok((library, root.join(SYSTEM_VENDORS.trim_start_matches('/'))))
    }
}

fn refusal(action: &str, path: &Path, reason: io::Error) -> Error {
    let cure = match reason.kind() {
        ErrorKind::PermissionDenied => "; run this as root, or choose a folder of your own with --prefix",
        _ => "",
    };
    cannot(action, path)(format!("{reason}{cure}"))
}

pub fn install(destination: &Destination) -> Result {
    let (library, vendors) = destination.paths()?;
    let line = [library.as_os_str().as_bytes(), b"\n"].concat();
    // SAFETY: `umask` has no preconditions. Every user must be able to enter the new folders.
    unsafe { libc::umask(0o022) };
    for (path, contents) in [(&library, &*driver::bytes()?), (&vendors.join(ICD_FILE), &line)] {
        let folder = path.parent().map_or(Ok(()), fs::create_dir_all);
        folder
            .and_then(|()| driver::replace(path, contents))
            .map_err(|reason| refusal("write", path, reason))?;
        say(format!("wrote {}", path.display()));
    }
    if vendors != Path::new(SYSTEM_VENDORS) {
        say(format!("A system's loader looks there once you set OCL_ICD_VENDORS={}", vendors.display()));
    }
    Ok(())
}

pub fn uninstall(destination: &Destination) -> Result {
    let (library, vendors) = destination.paths()?;
    let icd = vendors.join(ICD_FILE);
    if let Ok(named) = fs::read(&icd)
        && named.trim_ascii() != library.as_os_str().as_bytes()
    {
        let named = String::from_utf8_lossy(named.trim_ascii());
        return Err(cannot("remove", &icd)(format!(
            "it names {named}; remove that copy the way it was installed"
        )));
    }
    for path in [icd, library] {
        match fs::remove_file(&path) {
            Ok(()) => say(format!("removed {}", path.display())),
            Err(reason) if reason.kind() == ErrorKind::NotFound => {
                say(format!("{} is not there", path.display()))
            }
            Err(reason) => return Err(refusal("remove", &path, reason)),
        }
    }
    Ok(())
}
