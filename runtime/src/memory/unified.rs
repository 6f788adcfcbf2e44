//! Intel's unified shared memory. It is shared virtual memory that remembers how it was asked for, and that may be
//! freed while kernels still follow pointers to it.

use super::{SharedMemory, Storage};
use crate::event::COMPLETE;
use crate::limits::BUFFER_ALIGNMENT;
use crate::{Device, Event, Result, refuse, require};
use std::sync::Arc;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum UnifiedKind {
    Host,
    Device,
    Shared,
}

/// What the application asked for. None of it changes where the bytes are.
#[derive(Clone)]
pub struct Unified {
    pub kind: UnifiedKind,
    pub device: Option<Arc<Device>>,
    pub flags: u64,
}

impl SharedMemory {
    /// An alignment of zero asks for the default.
    pub fn allocate_unified(&self, size: usize, alignment: usize, unified: Unified) -> Result<usize> {
        require!(
            alignment <= BUFFER_ALIGNMENT,
            InvalidValue,
            "alignment is {alignment}, and the largest data type has {BUFFER_ALIGNMENT} bytes"
        );
        self.users.start_listing();
        self.insert(size, alignment, Some(unified))
    }

    /// The unified allocation that holds `address`.
    pub fn find_unified(&self, address: usize) -> Option<(Arc<Storage>, Unified)> {
        let allocation = self.at_or_below(address)?;
        let holds = allocation.storage.addresses().contains(&address);
        allocation.unified.filter(|_| holds).map(|unified| (allocation.storage, unified))
    }

    /// The bytes last until the commands that may use them are done. With `waits`, so does this call.
    pub fn free_unified(&self, address: usize, waits: bool) -> Result<()> {
        let found = self.find_unified(address).filter(|(storage, _)| storage.address() == address);
        let Some((storage, _)) = found else {
            refuse!(InvalidValue, "{address:#x} is not the start of a live USM allocation of this context");
        };
        let keep_until_done = |event: &Event| {
            let storage = storage.clone();
            event.on_status(COMPLETE, move |_| drop(storage));
        };
        for event in self.users.last_of(storage.addresses()) {
            if waits { event.wait() } else { keep_until_done(&event) }
        }
        self.remove(address)
    }
}
