//! The allocations of shared virtual memory, which a kernel can reach through any pointer.
//!
//! A freed one is kept for a while, so that nothing else gets its addresses and a stale pointer shows.

use super::region::Region;
use parking_lot::RwLock;
use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;

/// Beyond the latest freed allocation, at most this much is kept.
const QUARANTINE_BYTES: u64 = 256 << 20;
const QUARANTINE_LENGTH: usize = 4096;

struct Allocations {
    /// Each with what keeps its memory alive.
    by_address: BTreeMap<u64, (Region, Arc<dyn Send + Sync>)>,
    freed: VecDeque<u64>,
    freed_bytes: u64,
}

static ALL: RwLock<Allocations> =
    RwLock::new(Allocations { by_address: BTreeMap::new(), freed: VecDeque::new(), freed_bytes: 0 });

pub fn note_allocated(address: u64, size: u64, owner: Arc<dyn Send + Sync>) {
    ALL.write().by_address.insert(address, (Region { start: address, size, ..Region::default() }, owner));
}

pub fn note_freed(address: u64) {
    let all = &mut *ALL.write();
    while all.freed_bytes > QUARANTINE_BYTES || all.freed.len() >= QUARANTINE_LENGTH {
        let Some((oldest, _)) = all.freed.pop_front().and_then(|start| all.by_address.remove(&start)) else {
            break;
        };
        all.freed_bytes -= oldest.size;
    }
    if let Some((region, _)) = all.by_address.get_mut(&address) {
        region.is_freed = true;
        all.freed_bytes += region.size;
        all.freed.push_back(address);
    }
}

pub fn unfreed_sizes() -> Vec<u64> {
    ALL.read()
        .by_address
        .values()
        .filter(|(region, _)| !region.is_freed)
        .map(|(region, _)| region.size)
        .collect()
}

pub(super) fn find(address: u64) -> Option<Region> {
    let all = ALL.read();
    let (_, &(region, _)) = all.by_address.range(..=address).next_back()?;
    region.reaches(address).then_some(region)
}
