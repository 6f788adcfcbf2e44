//! Shared virtual memory. The device is the host, so every kind of it is plain memory.

use super::users::Users;
use super::{Storage, Unified, allocate};
use crate::limits::BUFFER_ALIGNMENT;
use crate::sync::Lock;
use crate::{Code, Result, refuse, require};
use gantry_jit::sanitize;
use std::collections::BTreeMap;
use std::sync::Arc;

/// A context's allocations, by address. Commands and buffers share their ownership, so one that is freed
/// too early lasts until they are done.
#[derive(Default)]
pub struct SharedMemory {
    allocations: Lock<BTreeMap<usize, Allocation>>,
    pub(crate) users: Users,
}

#[derive(Clone)]
pub(super) struct Allocation {
    pub storage: Arc<Storage>,
    /// None for one of `clSVMAlloc`.
    pub unified: Option<Unified>,
}

impl SharedMemory {
    /// An alignment of zero asks for the default.
    pub fn allocate(&self, size: usize, alignment: usize) -> Result<usize> {
        self.insert(size, alignment, None)
    }

    pub(super) fn insert(&self, size: usize, alignment: usize, unified: Option<Unified>) -> Result<usize> {
        require!(
            alignment == 0 || alignment.is_power_of_two(),
            InvalidValue,
            "alignment is not a power of two"
        );
        let storage = Arc::new(allocate(size, alignment.max(BUFFER_ALIGNMENT))?);
        // The application uses it without a word to the driver.
        storage.expect_heavy_use();
        let address = storage.address();
        if sanitize::is_enabled() {
            sanitize::note_allocated(address as u64, size as u64, storage.clone());
        }
        self.allocations.lock().insert(address, Allocation { storage, unified });
        Ok(address)
    }

    pub fn free(&self, address: usize) -> Result<()> {
        require!(
            self.find_unified(address).is_none(),
            InvalidValue,
            "{address:#x} is unified shared memory, which clMemFreeINTEL frees"
        );
        self.remove(address)
    }

    pub(super) fn remove(&self, address: usize) -> Result<()> {
        let Some(_freed) = self.allocations.lock().remove(&address) else {
            refuse!(InvalidValue, "{address:#x} is not the start of a live SVM allocation of this context");
        };
        if sanitize::is_enabled() {
            sanitize::note_freed(address as u64);
        }
        Ok(())
    }

    /// The allocation that holds `address`.
    pub fn find(&self, address: usize) -> Option<Arc<Storage>> {
        self.find_with_end(address).filter(|storage| address < storage.address() + storage.size())
    }

    /// As `find`, but also for the address just past an allocation. That is padding, and nobody else's.
    fn find_with_end(&self, address: usize) -> Option<Arc<Storage>> {
        let storage = self.at_or_below(address)?.storage;
        (address <= storage.addresses().end).then_some(storage)
    }

    pub(super) fn at_or_below(&self, address: usize) -> Option<Allocation> {
        self.allocations.lock().range(..=address).next_back().map(|(_, allocation)| allocation.clone())
    }

    /// As `find_range`, for the `host_ptr` of a new memory object. A range that does not fit earns `too_large`.
    pub fn find_host_range(
        &self,
        address: usize,
        size: usize,
        too_large: Code,
    ) -> Result<Option<Arc<Storage>>> {
        self.find_range(address, size, "host_ptr")
            .map_err(|error| too_large.because(error.reason().to_owned()))
    }

    /// The allocation that holds a range, or `None` for the application's own memory.
    pub fn find_range(&self, address: usize, size: usize, argument: &str) -> Result<Option<Arc<Storage>>> {
        require!(address != 0, InvalidValue, "{argument} is NULL");
        let storage = self.find_with_end(address);
        let end = storage.as_ref().map_or(isize::MAX as usize, |storage| storage.address() + storage.size());
        let room = end.saturating_sub(address);
        require!(size <= room, InvalidValue, "size is {size}, but only {room} bytes follow {argument}");
        Ok(storage)
    }
}
