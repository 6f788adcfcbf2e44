//! Blocks of memory that the driver allocates.

use super::pages::{HUGE_PAGE, Pages};
use crate::limits::BUFFER_ALIGNMENT;
use std::sync::atomic::{AtomicUsize, Ordering};

const STAGGER_SPAN: usize = 4096;
/// From this size the C library's blocks tend to start at one offset in a page.
const STAGGER_FROM: usize = 64 << 10;

/// Bytes with no particular contents, known by address, since kernels and the application share them.
pub struct Storage {
    address: usize,
    size: usize,
    allocation: Allocation,
}

enum Allocation {
    Heap { start: usize },
    Pages(Pages),
}

/// An offset that differs from one block to the next. Without it, equal indices in different buffers
/// would fall in one set of the cache, and loads from one would wait for stores to the other.
fn stagger() -> usize {
    static BLOCKS: AtomicUsize = AtomicUsize::new(0);
    BLOCKS.fetch_add(1, Ordering::Relaxed) * 3 % 8 * (STAGGER_SPAN / 8)
}

impl Storage {
    pub fn for_buffer(size: usize) -> Option<Self> {
        Self::aligned(size, BUFFER_ALIGNMENT)
    }

    /// `alignment` is a power of two.
    pub fn aligned(size: usize, alignment: usize) -> Option<Self> {
        let offset = if size >= STAGGER_FROM { stagger() & !(alignment - 1) } else { 0 };
        if size >= HUGE_PAGE {
            let pages = Pages::large(size.checked_add(alignment.max(STAGGER_SPAN))?)?;
            let address = (pages.start() + offset).next_multiple_of(alignment);
            return Some(Self { address, size, allocation: Allocation::Pages(pages) });
        }
        // Aligning by hand keeps blocks of one size interchangeable, which `memalign` does not.
        // SAFETY: any size may be asked for.
        let start = unsafe { libc::malloc(size.checked_add(offset + alignment)?) }.expose_provenance();
        let address = (start + offset).next_multiple_of(alignment);
        (start != 0).then(|| Self { address, size, allocation: Allocation::Heap { start } })
    }

    /// Fresh pages, which go back to the system when they are dropped.
    pub(crate) fn in_pages(size: usize) -> Option<Self> {
        let pages = Pages::map(size)?;
        Some(Self { address: pages.start(), size, allocation: Allocation::Pages(pages) })
    }

    /// Notes that much of the block is about to be used. Until then, it costs only the small pages that are touched.
    pub(crate) fn expect_heavy_use(&self) {
        if let Allocation::Pages(pages) = &self.allocation {
            pages.prefer_huge();
        }
    }

    pub fn address(&self) -> usize {
        self.address
    }

    pub fn size(&self) -> usize {
        self.size
    }

    pub fn addresses(&self) -> std::ops::Range<usize> {
        self.address..self.address + self.size
    }
}

impl Drop for Allocation {
    fn drop(&mut self) {
        match self {
            // SAFETY: this value alone owns the block, and every command that uses it keeps the value alive.
            Self::Heap { start } => unsafe { libc::free(*start as *mut _) },
            Self::Pages(pages) => std::mem::take(pages).retire(),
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
