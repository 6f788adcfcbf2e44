//! Pages of the address space.

use std::sync::atomic::AtomicU32;

pub fn page_bytes() -> usize {
    // SAFETY: the call takes no pointer.
    unsafe { libc::sysconf(libc::_SC_PAGESIZE) as usize }
}

pub fn is_mapped(address: usize) -> bool {
    let page = std::ptr::without_provenance_mut(address - address % page_bytes());
    // SAFETY: with this flag the call changes nothing, and only fails if there is no such page.
    unsafe { libc::msync(page, 1, libc::MS_ASYNC) == 0 }
}

/// Zeroed memory that costs nothing until it is touched. It is known by its address, since kernels share it.
pub struct ZeroedPages {
    address: usize,
    size: usize,
}

impl ZeroedPages {
    pub fn new(size: usize) -> Option<Self> {
        let (access, kind) = (
            libc::PROT_READ | libc::PROT_WRITE,
            libc::MAP_PRIVATE | libc::MAP_ANONYMOUS | libc::MAP_NORESERVE,
        );
        // SAFETY: the system chooses the place, so nothing is overwritten.
        let mapped = Some(unsafe { libc::mmap(std::ptr::null_mut(), size, access, kind, -1, 0) })
            .filter(|&at| at != libc::MAP_FAILED)?;
        // SAFETY: advice changes no contents.
        unsafe { libc::madvise(mapped, size, libc::MADV_HUGEPAGE) };
        Some(Self { address: mapped.expose_provenance(), size })
    }

    pub fn address(&self) -> usize {
        self.address
    }

    pub fn size(&self) -> usize {
        self.size
    }

    pub fn words(&self) -> &[AtomicU32] {
        // SAFETY: the pages are mapped while `self` lives, and any bits are a word.
        unsafe { std::slice::from_raw_parts(std::ptr::with_exposed_provenance(self.address), self.size / 4) }
    }
}

impl Drop for ZeroedPages {
    fn drop(&mut self) {
        // SAFETY: this value alone owns the mapping.
        unsafe { libc::munmap(std::ptr::with_exposed_provenance_mut(self.address), self.size) };
    }
}
