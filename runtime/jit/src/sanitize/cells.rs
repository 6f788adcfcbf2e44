//! The memory in which launches note who has read and written each word of their buffers.
//!
//! All launches share one block, and each has a generation of its own in it. So nothing is cleared, and launches that
//! run at once can only hide each other's races.

use super::region::Region;
use gantry_os::memory::ZeroedPages;
use gantry_sanitize::{CELL_SCALE, LAST_GENERATION, UNBOUNDED};
use parking_lot::Mutex;
use std::ops::Range;
use std::sync::Arc;

/// Also keeps the cells of different buffers in different sets of the cache.
const GAP: u64 = 1024;

#[derive(Default)]
pub struct Cells {
    /// Runs of overlapping regions, each with the offset of its writers' cells.
    hulls: Vec<(Range<u64>, u64)>,
    block: Option<Arc<ZeroedPages>>,
    pub generation: u64,
    pub to_readers: u64,
}

impl Cells {
    /// For the regions that may be written, with those that overlap them. Without the memory, there are no cells.
    pub fn new(regions: impl Iterator<Item = (Region, bool)>) -> Self {
        let mut regions: Vec<_> =
            regions.filter(|(region, _)| (1..UNBOUNDED).contains(&region.readable())).collect();
        regions.sort_by_key(|(region, _)| region.start);
        let mut runs: Vec<(Range<u64>, bool)> = Vec::new();
        for (Region { start, size, .. }, is_written) in regions {
            match runs.last_mut().filter(|(run, _)| start < run.end) {
                Some((run, has_writer)) => {
                    (run.end, *has_writer) = (run.end.max(start + size), *has_writer || is_written)
                }
                None => runs.push((start..start + size, is_written)),
            }
        }
        let (mut hulls, mut to_readers) = (Vec::new(), 0);
        for (run, _) in runs.into_iter().filter(|&(_, has_writer)| has_writer) {
            let bytes = (run.end - run.start).next_multiple_of(GAP) * CELL_SCALE + GAP;
            hulls.push((run, to_readers));
            to_readers += bytes;
        }
        match (to_readers > 0).then(|| lease(2 * to_readers as usize)).flatten() {
            Some((block, generation)) => Self { hulls, block: Some(block), generation, to_readers },
            None => Self::default(),
        }
    }

    /// The address of the first cell of a region, or zero.
    pub fn of(&self, region: Region) -> u64 {
        let hull = self
            .hulls
            .iter()
            .find(|(hull, _)| hull.contains(&region.start) && region.size <= hull.end - region.start);
        let offset = hull.filter(|(hull, _)| (region.start - hull.start).is_multiple_of(4));
        let address = |((hull, first), block): (&(Range<u64>, u64), &Arc<ZeroedPages>)| {
            block.address() as u64 + first + (region.start - hull.start) * CELL_SCALE
        };
        offset.zip(self.block.as_ref()).map_or(0, address)
    }
}

/// A block of at least this size, and a generation that it has not had.
fn lease(bytes: usize) -> Option<(Arc<ZeroedPages>, u64)> {
    static LATEST: Mutex<Option<(Arc<ZeroedPages>, u64)>> = Mutex::new(None);
    let mut latest = LATEST.lock();
    *latest = match latest.take() {
        Some((block, generation)) if block.size() >= bytes && generation < LAST_GENERATION => {
            Some((block, generation + 1))
        }
        _ => ZeroedPages::new(bytes).map(|block| (Arc::new(block), 1)),
    };
    latest.clone()
}
