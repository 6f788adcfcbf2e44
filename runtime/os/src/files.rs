//! Files that belong to this user alone, and files that processes share.

use std::fs::{DirBuilder, File, Metadata, OpenOptions};
use std::io;
use std::os::fd::AsRawFd;
use std::os::unix::fs::{DirBuilderExt, MetadataExt, OpenOptionsExt};
use std::path::Path;
use std::ptr::NonNull;
use std::sync::atomic::AtomicU64;

/// They follow no link and wait for no pipe, and a new file is private.
pub fn own_options() -> OpenOptions {
    let mut options = File::options();
    options.mode(0o600).custom_flags(libc::O_NOFOLLOW | libc::O_NONBLOCK);
    options
}

/// With its parents. Those that are new are private.
pub fn make_folder(folder: &Path) -> io::Result<()> {
    DirBuilder::new().recursive(true).mode(0o700).create(folder)
}

/// Whether no other user can have written it.
pub fn is_private(metadata: &Metadata) -> bool {
    // SAFETY: `geteuid` has no preconditions.
    metadata.uid() == unsafe { libc::geteuid() } && metadata.mode() & 0o022 == 0
}

/// A write past this limit would raise a signal that ends the host program.
pub fn size_limit() -> u64 {
    let mut limit = libc::rlimit { rlim_cur: 0, rlim_max: 0 };
    // SAFETY: `limit` is valid for writing. If the call fails, the limit stays zero.
    unsafe { libc::getrlimit(libc::RLIMIT_FSIZE, &mut limit) };
    limit.rlim_cur
}

/// The mapped start of a file.
pub struct SharedWords<const COUNT: usize>(NonNull<[AtomicU64; COUNT]>);

// SAFETY: the mapping holds only atomics, and belongs to no thread.
unsafe impl<const COUNT: usize> Send for SharedWords<COUNT> {}
// SAFETY: as above.
unsafe impl<const COUNT: usize> Sync for SharedWords<COUNT> {}

impl<const COUNT: usize> SharedWords<COUNT> {
    const BYTES: usize = size_of::<[AtomicU64; COUNT]>();

    /// The file must have the words already.
    pub fn new(file: &File) -> io::Result<Self> {
        let (access, descriptor) = (libc::PROT_READ | libc::PROT_WRITE, file.as_raw_fd());
        // SAFETY: the system chooses the place, so nothing is overwritten.
        let start =
            unsafe { libc::mmap(std::ptr::null_mut(), Self::BYTES, access, libc::MAP_SHARED, descriptor, 0) };
        NonNull::new(start.cast())
            .filter(|_| start != libc::MAP_FAILED)
            .map(Self)
            .ok_or_else(io::Error::last_os_error)
    }

    pub fn words(&self) -> &[AtomicU64; COUNT] {
        // SAFETY: the mapping is aligned to a page, and lasts as long as `self`.
        unsafe { self.0.as_ref() }
    }
}

impl<const COUNT: usize> Drop for SharedWords<COUNT> {
    fn drop(&mut self) {
        // SAFETY: the mapping is this value's own, and nothing borrows it any longer.
        unsafe { libc::munmap(self.0.as_ptr().cast(), Self::BYTES) };
    }
}
