//! The driver's names, and the copy of its library that belongs to this command.

use crate::{Error, Result, cannot};
use gantry_jit::cache;
use std::borrow::Cow;
use std::fs::{self, DirBuilder, Permissions};
use std::io;
use std::os::unix::fs::{DirBuilderExt, PermissionsExt};
use std::path::{Path, PathBuf};

pub const ICD_FILE: &str = "gantry.icd";
pub const SYSTEM_VENDORS: &str = "/etc/OpenCL/vendors";

/// A debug build's library is large, and stays beside the command.
#[cfg(any(debug_assertions, not(feature = "embedded-driver")))]
const EMBEDDED: &[u8] = &[];
#[cfg(all(not(debug_assertions), feature = "embedded-driver"))]
static EMBEDDED: &[u8] = gantry_embed::library!("libgantry.so");

/// A field of `vendor-icd.json`.
pub fn manifest(field: &str) -> String {
    let manifest: serde_json::Value =
        serde_json::from_str(include_str!("../../vendor-icd.json")).unwrap_or_default();
    manifest[field].as_str().unwrap_or_default().to_owned()
}

/// The library that was built or installed with this command.
fn neighbour() -> Option<PathBuf> {
    let command = std::env::current_exe().ok()?;
    let in_folder = |folder| command.with_file_name(folder).join(manifest("library")).canonicalize().ok();
    ["deps", ".", "../lib"].into_iter().find_map(in_folder)
}

fn missing() -> Error {
    Error::Trouble(format!("cannot find {} beside this command: build it with `make`", manifest("library")))
}

pub fn bytes() -> Result<Cow<'static, [u8]>> {
    if !EMBEDDED.is_empty() {
        return Ok(EMBEDDED.into());
    }
    let path = neighbour().ok_or_else(missing)?;
    fs::read(&path).map(Cow::Owned).map_err(cannot("read", &path))
}

/// Where the loader can find the library. If no file has it, it is unpacked into the user's cache.
pub fn path() -> Result<PathBuf> {
    if EMBEDDED.is_empty() {
        return neighbour().ok_or_else(missing);
    }
    let is_same = |path: &PathBuf| fs::read(path).is_ok_and(|found| found == EMBEDDED);
    if let Some(path) = neighbour().filter(is_same) {
        return Ok(path);
    }
    let no_home = || Error::Trouble("cannot unpack the driver: set HOME or XDG_CACHE_HOME".to_owned());
    let folder = cache::user_folder().ok_or_else(no_home)?.join("drivers");
    let path = folder.join(format!("{}-{}", &blake3::hash(EMBEDDED).to_hex()[..16], manifest("library")));
    if !is_same(&path) {
        DirBuilder::new().recursive(true).mode(0o700).create(&folder).map_err(cannot("create", &folder))?;
        replace(&path, EMBEDDED).map_err(cannot("write", &path))?;
    }
    Ok(path)
}

/// Writes by renaming, so that programs which have the old file mapped keep running.
pub fn replace(path: &Path, contents: &[u8]) -> io::Result<()> {
    let draft = path.with_extension(format!("new-{}", std::process::id()));
    fs::write(&draft, contents)
        .and_then(|()| fs::set_permissions(&draft, Permissions::from_mode(0o644)))
        .and_then(|()| fs::rename(&draft, path))
        .inspect_err(|_| drop(fs::remove_file(&draft)))
}
