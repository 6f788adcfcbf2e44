//! Blocks of memory that the driver allocates.

use crate::host::page_bytes;
use crate::limits::BUFFER_ALIGNMENT;
use std::sync::atomic::{AtomicUsize, Ordering};

const HUGE_PAGE: usize = 2 << 20;
/// From this size the C library's blocks tend to start at one offset in a page.
const STAGGER_FROM: usize = 64 << 10;

/// Bytes with no particular contents, known by address, since kernels and the application share them.
pub struct Storage {
    address: usize,
    size: usize,
    origin: Origin,
}

enum Origin {
    Heap { start: usize },
    Mapping { start: usize, length: usize },
}

/// An offset that differs from one block to the next. Without it, equal indices in different buffers
/// would fall in one set of the cache, and loads from one would wait for stores to the other.
fn stagger() -> usize {
    static BLOCKS: AtomicUsize = AtomicUsize::new(0);
    BLOCKS.fetch_add(1, Ordering::Relaxed) * 3 % 8 * 512
}

impl Storage {
    pub fn for_buffer(size: usize) -> Option<Self> {
        Self::aligned(size, BUFFER_ALIGNMENT)
    }

    /// `alignment` is a power of two.
    pub fn aligned(size: usize, alignment: usize) -> Option<Self> {
        let offset = if size >= STAGGER_FROM { stagger() & !(alignment - 1) } else { 0 };
        if size >= HUGE_PAGE {
            return Self::map(size, alignment.max(HUGE_PAGE), offset);
        }
        // Aligning by hand keeps blocks of one size interchangeable, which `memalign` does not.
        // SAFETY: any size may be asked for.
        let start = unsafe { libc::malloc(size.checked_add(offset + alignment)?) }.expose_provenance();
        let address = (start + offset).next_multiple_of(alignment);
        (start != 0).then(|| Self { address, size, origin: Origin::Heap { start } })
    }

    /// Pages that go back to the system when they are dropped.
    pub(crate) fn map(size: usize, alignment: usize, offset: usize) -> Option<Self> {
        let length =
            size.checked_add(offset)?.checked_next_multiple_of(page_bytes())?.checked_add(alignment)?;
        let (access, kind) = (libc::PROT_READ | libc::PROT_WRITE, libc::MAP_PRIVATE | libc::MAP_ANONYMOUS);
        // SAFETY: the system chooses the place, so nothing is overwritten.
        let mapped = unsafe { libc::mmap(std::ptr::null_mut(), length, access, kind, -1, 0) };
        if mapped == libc::MAP_FAILED {
            return None;
        }
        let start = mapped.expose_provenance();
        let aligned = start.next_multiple_of(alignment);
        if alignment >= HUGE_PAGE {
            // The tail keeps small pages, unless it would fill most of a huge one.
            let huge = (size + HUGE_PAGE / 4) / HUGE_PAGE * HUGE_PAGE;
            // SAFETY: the range lies in the new mapping, and advice changes no contents.
            unsafe {
                libc::madvise(
                    mapped.with_addr(aligned),
                    huge.min(start + length - aligned),
                    libc::MADV_HUGEPAGE,
                )
            };
        }
        Some(Self { address: aligned + offset, size, origin: Origin::Mapping { start, length } })
    }

    pub fn address(&self) -> usize {
        self.address
    }

    pub fn size(&self) -> usize {
        self.size
    }
}

impl Drop for Storage {
    fn drop(&mut self) {
        // SAFETY: this value alone owns the block, and every command that uses it keeps the value alive.
        unsafe {
            match self.origin {
                Origin::Heap { start } => libc::free(start as *mut _),
                Origin::Mapping { start, length } => _ = libc::munmap(start as *mut _, length),
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn blocks_are_aligned_and_writable_to_the_end() {
        for (size, alignment) in [(1, 128), (STAGGER_FROM, 128), (STAGGER_FROM, 4096), (HUGE_PAGE + 1, 128)] {
            let block = Storage::aligned(size, alignment).unwrap();
            assert!(block.address().is_multiple_of(alignment));
            // SAFETY: the block has this size.
            unsafe { std::ptr::write_bytes(block.address() as *mut u8, 1, size) };
        }
    }

    #[test]
    fn impossible_sizes_are_refused() {
        assert!(Storage::for_buffer(usize::MAX).is_none());
        assert!(Storage::for_buffer(1 << 60).is_none());
    }
}
