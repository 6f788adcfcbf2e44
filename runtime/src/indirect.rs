//! The memory that a kernel reaches through pointers in its data, as `clSetKernelExecInfo` declares it.

use crate::Context;
use crate::memory::UnifiedKind;
use std::ops::Range;
use std::sync::{Arc, Weak};

/// Each list replaces only the earlier one of its own kind.
#[derive(Clone, Copy)]
pub enum PointerList {
    Svm,
    Unified,
    DeviceAddresses,
}

/// A whole class of memory.
#[derive(Clone, Copy)]
pub enum MemoryClass {
    /// All that the process has.
    System,
    Unified(UnifiedKind),
}

/// What a listed pointer leads to.
#[derive(Clone)]
enum Target {
    Object(Weak<dyn Send + Sync>, Range<usize>),
    HostMemory,
}

#[derive(Clone, Default)]
pub(crate) struct IndirectAccess {
    lists: [Vec<Target>; 3],
    /// A bit for each class that the kernel may use.
    classes: u8,
}

impl IndirectAccess {
    pub fn set_list(&mut self, list: PointerList, context: &Context, addresses: &[usize]) {
        let in_buffer = |address| {
            let buffer = context.addressed_buffers.find(address)?;
            Some(Target::Object(buffer, address..address + 1))
        };
        let in_allocation = |address| {
            let storage = context.shared_memory.find(address)?;
            Some(Target::Object(Arc::downgrade(&storage) as _, storage.addresses()))
        };
        let target = |&address: &usize| match list {
            PointerList::DeviceAddresses => in_buffer(address).or_else(|| in_allocation(address)),
            PointerList::Svm | PointerList::Unified => in_allocation(address),
        };
        let targets = addresses.iter().filter(|&&address| address != 0).map(target);
        self.lists[list as usize] = targets.map(|target| target.unwrap_or(Target::HostMemory)).collect();
    }

    pub fn set_class(&mut self, class: MemoryClass, is_used: bool) {
        let bit = match class {
            MemoryClass::System => 1,
            MemoryClass::Unified(kind) => 2 << kind as u8,
        };
        self.classes = if is_used { self.classes | bit } else { self.classes & !bit };
    }

    #[inline]
    pub fn is_declared(&self) -> bool {
        self.has_class() || self.lists.iter().any(|list| !list.is_empty())
    }

    pub fn has_class(&self) -> bool {
        self.classes != 0
    }

    /// The listed objects that still exist, each with addresses that lie in it.
    pub fn objects(&self) -> impl Iterator<Item = (Arc<dyn Send + Sync>, Range<usize>)> {
        self.lists.iter().flatten().filter_map(|target| match target {
            Target::Object(owner, addresses) => Some((owner.upgrade()?, addresses.clone())),
            Target::HostMemory => None,
        })
    }
}
