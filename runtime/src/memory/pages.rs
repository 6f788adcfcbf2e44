//! Memory straight from the system.
//!
//! Array libraries make and release a temporary for every operation, and the system would clear its pages
//! each time. So when a size comes back after a release, its pages are kept for a moment.

use crate::host::page_bytes;
use crate::schedule;
use crate::sync::{Lock, PerProcess};
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

pub(super) const HUGE_PAGE: usize = 2 << 20;
const MOST_SPARE_BYTES: usize = 128 << 20;
const SPARE_LIFETIME: Duration = Duration::from_millis(50);

#[derive(Default)]
pub(super) struct Pages {
    mapping: usize,
    mapping_length: usize,
    start: usize,
    size: usize,
    is_recurring: bool,
    is_huge: AtomicBool,
}

#[derive(Default)]
struct Spares {
    /// Oldest first.
    kept: Vec<(Pages, Instant)>,
    /// The latest first.
    released_sizes: [usize; 4],
}

fn spares() -> &'static Lock<Spares> {
    static SPARES: PerProcess<Lock<Spares>> = PerProcess::new();
    SPARES.get_or_init(Lock::default)
}

/// Frees the pages that have gone unused for too long, and says whether any are left.
pub(crate) fn expire_spares() -> bool {
    let mut spares = spares().lock();
    let expired: Vec<_> = spares.kept.extract_if(.., |(_, since)| since.elapsed() > SPARE_LIFETIME).collect();
    let any_left = !spares.kept.is_empty();
    drop((spares, expired));
    any_left
}

impl Pages {
    pub fn map(size: usize) -> Option<Self> {
        let mapping_length = size.checked_next_multiple_of(page_bytes())?;
        let (access, kind) = (libc::PROT_READ | libc::PROT_WRITE, libc::MAP_PRIVATE | libc::MAP_ANONYMOUS);
        // SAFETY: the system chooses the place, so nothing is overwritten.
        let mapped = unsafe { libc::mmap(std::ptr::null_mut(), mapping_length, access, kind, -1, 0) };
        let mapping = mapped.expose_provenance();
        (mapped != libc::MAP_FAILED).then(|| Self {
            mapping,
            mapping_length,
            start: mapping,
            size,
            is_recurring: false,
            is_huge: AtomicBool::new(false),
        })
    }

    /// Pages with any contents, which start on a huge page.
    pub fn large(size: usize) -> Option<Self> {
        let is_recurring = {
            let mut spares = spares().lock();
            if let Some(index) = spares.kept.iter().rposition(|(pages, _)| pages.size == size) {
                return Some(spares.kept.remove(index).0);
            }
            spares.released_sizes.contains(&size)
        };
        let padded = size.checked_add(2 * HUGE_PAGE)?;
        let mut pages = Self::map(padded).or_else(|| {
            spares().lock().kept.clear();
            Self::map(padded)
        })?;
        (pages.start, pages.size, pages.is_recurring) =
            (pages.mapping.next_multiple_of(HUGE_PAGE), size, is_recurring);
        Some(pages)
    }

    /// For pages from `large`, asks for huge ones. They are quicker to use, but dear for a few bytes.
    pub fn prefer_huge(&self) {
        if self.size < HUGE_PAGE || self.is_huge.load(Ordering::Relaxed) {
            return;
        }
        self.is_huge.store(true, Ordering::Relaxed);
        // The tail keeps small pages, unless it would fill most of a huge one.
        let huge_bytes = (self.size + HUGE_PAGE / 4) / HUGE_PAGE * HUGE_PAGE;
        // SAFETY: the range lies in the padded mapping that `large` made, and advice changes no contents.
        unsafe { libc::madvise(self.start as *mut _, huge_bytes, libc::MADV_HUGEPAGE) };
    }

    pub fn start(&self) -> usize {
        self.start
    }

    /// Frees the pages, now or soon.
    pub fn retire(self) {
        if self.size < HUGE_PAGE {
            return;
        }
        let mut spares = spares().lock();
        spares.released_sizes.rotate_right(1);
        spares.released_sizes[0] = self.size;
        let kept_bytes: usize = spares.kept.iter().map(|(pages, _)| pages.size).sum();
        if self.is_recurring && kept_bytes + self.size <= MOST_SPARE_BYTES {
            spares.kept.push((self, Instant::now()));
            drop(spares);
            schedule::watch();
        }
    }
}

impl Drop for Pages {
    fn drop(&mut self) {
        if self.mapping_length > 0 {
            // SAFETY: this value alone owns the mapping.
            unsafe { libc::munmap(self.mapping as *mut _, self.mapping_length) };
        }
    }
}
