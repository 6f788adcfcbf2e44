//! The buffers whose addresses the application may ask for, and give to kernels as pointers.

use super::Memory;
use crate::sync::Lock;
use std::collections::BTreeMap;
use std::sync::{Arc, Weak};

/// By address, and then by identity, as buffers over the application's memory may overlap.
#[derive(Default)]
pub struct AddressedBuffers(Lock<BTreeMap<(usize, usize), Entry>>);

struct Entry {
    end: usize,
    buffer: Weak<Memory>,
}

fn key(buffer: &Memory) -> (usize, usize) {
    (buffer.address(), std::ptr::from_ref(buffer).addr())
}

impl AddressedBuffers {
    pub fn add(&self, buffer: &Arc<Memory>) {
        let entry = Entry { end: buffer.address() + buffer.size(), buffer: Arc::downgrade(buffer) };
        self.0.lock().insert(key(buffer), entry);
    }

    pub(super) fn remove(&self, buffer: &Memory) {
        self.0.lock().remove(&key(buffer));
    }

    /// A buffer that holds `address`.
    pub(crate) fn find(&self, address: usize) -> Option<Weak<Memory>> {
        let buffers = self.0.lock();
        let mut below = buffers.range(..=(address, usize::MAX)).rev().map(|(_, entry)| entry);
        below.find(|entry| address < entry.end).map(|entry| entry.buffer.clone())
    }
}
