//! Maps native code. Pages are filled while writable and then made executable, never both.
//!
//! Each object has pages of its own, since a page that another thread may be running cannot be made writable
//! again. The kernel merges neighbouring ones into one mapping. A hardened service may not make memory executable
//! that was once writable, so there the code is mapped from a file in memory instead.

use crate::{Error, Object, Result};
use gantry_ir::LaunchHeader;
use std::io::{self, Write};
use std::os::fd::{AsRawFd, FromRawFd};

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
    /// `name` is for errors.
    pub fn load(object: &Object, name: &str) -> Result<Self> {
        let length = object.code.len();
        let fits = |offset: u32, size: usize| offset as usize + size <= length;
        if !fits(object.entry, 1) || !object.imports.iter().all(|import| fits(import.offset, 8)) {
            return Err(Error::Damaged(name.into()));
        }
        let mut code = object.code.clone();
        for import in &object.imports {
            let address = import.routine.address() as u64;
            code[import.offset as usize..][..8].copy_from_slice(&address.to_ne_bytes());
        }
        let mut executable = Self::in_memory(&code)
            .or_else(|_| Self::in_file(&code))
            .map_err(|cause| Error::System { name: name.into(), cause: cause.into() })?;
        instruction_cache::publish(executable.start, length);
        executable.entry += object.entry as usize;
        Ok(executable)
    }

    fn map(
        length: usize,
        protection: libc::c_int,
        flags: libc::c_int,
        file: libc::c_int,
    ) -> io::Result<Self> {
        let flags = flags | libc::MAP_PRIVATE | libc::MAP_POPULATE;
        // SAFETY: the system chooses the place, so the mapping overlaps nothing.
        let pages = unsafe { libc::mmap(std::ptr::null_mut(), length, protection, flags, file, 0) };
        if pages == libc::MAP_FAILED {
            return Err(io::Error::last_os_error());
        }
        let start = pages.expose_provenance();
        Ok(Self { start, length, entry: start })
    }

    fn in_memory(code: &[u8]) -> io::Result<Self> {
        let mapped = Self::map(code.len(), libc::PROT_READ | libc::PROT_WRITE, libc::MAP_ANONYMOUS, -1)?;
        let pages = std::ptr::with_exposed_provenance_mut::<u8>(mapped.start);
        // SAFETY: the mapping is writable, this long, and known to nobody else.
        let status = unsafe {
            pages.copy_from_nonoverlapping(code.as_ptr(), code.len());
            libc::mprotect(pages.cast(), code.len(), libc::PROT_READ | libc::PROT_EXEC)
        };
        if status == 0 { Ok(mapped) } else { Err(io::Error::last_os_error()) }
    }

    fn in_file(code: &[u8]) -> io::Result<Self> {
        // SAFETY: the name ends with a null.
        let descriptor = unsafe { libc::memfd_create(c"gantry".as_ptr(), libc::MFD_CLOEXEC) };
        if descriptor < 0 {
            return Err(io::Error::last_os_error());
        }
        // SAFETY: the descriptor is open, and known to nobody else.
        let mut file = unsafe { std::fs::File::from_raw_fd(descriptor) };
        file.write_all(code)?;
        Self::map(code.len(), libc::PROT_READ | libc::PROT_EXEC, 0, file.as_raw_fd())
    }

    /// It may be called only while `self` lives, and on the thread that asked for it.
    #[inline]
    pub fn entry(&self) -> Entry {
        instruction_cache::refetch();
        // SAFETY: the address is not null, and calling an `Entry` is itself unsafe.
        unsafe { std::mem::transmute::<*const u8, Entry>(std::ptr::with_exposed_provenance(self.entry)) }
    }

    pub fn bytes(&self) -> &[u8] {
        // SAFETY: the mapping is readable, and its contents stay the same while `self` lives.
        unsafe { std::slice::from_raw_parts(std::ptr::with_exposed_provenance(self.start), self.length) }
    }

    /// Has the code mapped from a file, at the same address. If the system refuses, nothing changes.
    ///
    /// # Safety
    /// The file has the same bytes at `offset`, and keeps them.
    pub unsafe fn map_from(&self, file: &std::fs::File, offset: usize) -> io::Result<()> {
        let (start, access) =
            (std::ptr::with_exposed_provenance_mut(self.start), libc::PROT_READ | libc::PROT_EXEC);
        let flags = libc::MAP_PRIVATE | libc::MAP_FIXED;
        // SAFETY: it replaces only this value's own pages, with what the caller vouches is the same.
        let mapped =
            unsafe { libc::mmap(start, self.length, access, flags, file.as_raw_fd(), offset as libc::off_t) };
        if mapped == libc::MAP_FAILED { Err(io::Error::last_os_error()) } else { Ok(()) }
    }
}

impl Drop for Executable {
    fn drop(&mut self) {
        // SAFETY: `map` made this mapping, and no call of `entry` outlives `self`.
        unsafe { libc::munmap(std::ptr::with_exposed_provenance_mut(self.start), self.length) };
    }
}

/// x86 keeps instructions coherent with data by itself.
#[cfg(target_arch = "x86_64")]
mod instruction_cache {
    pub fn publish(_start: usize, _length: usize) {}

    #[inline]
    pub fn refetch() {}
}

#[cfg(target_arch = "aarch64")]
mod instruction_cache {
    /// Writes new code out of the data caches, and drops what any core's instruction cache has for these addresses.
    pub fn publish(start: usize, length: usize) {
        unsafe extern "C" {
            fn __clear_cache(start: usize, end: usize);
        }
        // SAFETY: the range is mapped and readable, and its contents do not change.
        unsafe { __clear_cache(start, start + length) };
    }

    /// This core may have fetched older code from the same addresses. Unlike `membarrier`, the instruction
    /// interrupts no other core, and no sandbox can refuse it.
    #[inline]
    pub fn refetch() {
        // SAFETY: it only empties the pipeline.
        unsafe { std::arch::asm!("isb", options(nostack, preserves_flags)) };
    }
}
