//! Maps native code. Pages are filled while writable and then made executable, never both.
//!
//! Each object has pages of its own, since a page that another thread may be running cannot be made writable
//! again. The kernel merges neighbouring ones into one mapping.

use crate::{Error, Object, Result};
use gantry_ir::LaunchHeader;
use std::io::Write;
use std::sync::OnceLock;

/// Runs the work-group with the given ids: `(launch, arena, x, y, z)`.
pub type Entry = unsafe extern "C" fn(*const LaunchHeader, *mut u8, u64, u64, u64);

/// Mapped code, which is unmapped on drop.
#[derive(Debug)]
pub struct Executable {
    start: usize,
    length: usize,
    entry: usize,
}

impl Executable {
    /// `name` is what profilers show.
    pub fn load(object: &Object, name: &str) -> Result<Self> {
        let length = object.code.len();
        let fits = |offset: u32, size: usize| offset as usize + size <= length;
        if !fits(object.entry, 1) || !object.imports.iter().all(|import| fits(import.offset, 8)) {
            return Err(Error::Damaged(name.into()));
        }
        let refused = |action| {
            let cause = std::io::Error::last_os_error().into();
            Error::System { action, name: name.into(), cause }
        };
        let protection = libc::PROT_READ | libc::PROT_WRITE;
        let flags = libc::MAP_PRIVATE | libc::MAP_ANONYMOUS | libc::MAP_POPULATE;
        // SAFETY: a new anonymous mapping overlaps nothing.
        let pages = unsafe { libc::mmap(std::ptr::null_mut(), length, protection, flags, -1, 0) };
        if pages == libc::MAP_FAILED {
            return Err(refused("map"));
        }
        let start = pages.expose_provenance();
        let executable = Self { start, length, entry: start + object.entry as usize };

        // SAFETY: the mapping is writable, this long, and known to nobody else.
        let bytes = unsafe { std::slice::from_raw_parts_mut(pages.cast::<u8>(), length) };
        bytes.copy_from_slice(&object.code);
        for import in &object.imports {
            let address = import.routine.address() as u64;
            bytes[import.offset as usize..][..8].copy_from_slice(&address.to_ne_bytes());
        }
        // Where the instruction cache needs it, Linux synchronises it as a page becomes executable.
        // SAFETY: the range is the mapping above, and `bytes` is not used again.
        if unsafe { libc::mprotect(pages, length, libc::PROT_READ | libc::PROT_EXEC) } != 0 {
            return Err(refused("protect"));
        }
        executable.name_for_perf(name);
        Ok(executable)
    }

    /// It may be called only while `self` lives.
    pub fn entry(&self) -> Entry {
        // SAFETY: the address is not null, and calling an `Entry` is itself unsafe.
        unsafe { std::mem::transmute::<*const u8, Entry>(std::ptr::with_exposed_provenance(self.entry)) }
    }

    /// Under `GANTRY_PERF=1`, appends to the file in which Linux perf looks up generated code.
    fn name_for_perf(&self, name: &str) {
        use std::os::unix::fs::OpenOptionsExt;
        static WANTED: OnceLock<bool> = OnceLock::new();
        if !*WANTED.get_or_init(|| std::env::var_os("GANTRY_PERF").is_some_and(|value| value == "1")) {
            return;
        }
        let line = format!("{:x} {:x} {}\n", self.start, self.length, name.escape_debug());
        let mut options = std::fs::File::options();
        options.append(true).create(true).mode(0o600).custom_flags(libc::O_NOFOLLOW);
        // A profile without names is no reason to fail a launch.
        let path = format!("/tmp/perf-{}.map", std::process::id());
        let _ = options.open(path).and_then(|mut map| map.write_all(line.as_bytes()));
    }
}

impl Drop for Executable {
    fn drop(&mut self) {
        // SAFETY: `load` made this mapping, and no call of `entry` outlives `self`.
        unsafe { libc::munmap(std::ptr::with_exposed_provenance_mut(self.start), self.length) };
    }
}
