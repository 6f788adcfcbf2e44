//! gdb's interface for generated code: a list of ELF files in memory, and a function on which it keeps a breakpoint.

use gantry_os::sync::{Lock, PerProcess};
use std::ptr::null_mut;
use std::sync::atomic::{AtomicPtr, AtomicU32, Ordering::Relaxed};

const ADDED: u32 = 1;
const REMOVED: u32 = 2;

#[repr(C)]
struct Entry {
    next: AtomicPtr<Entry>,
    previous: AtomicPtr<Entry>,
    address: usize,
    size: u64,
}

#[repr(C)]
pub struct Descriptor {
    version: u32,
    action: AtomicU32,
    changed: AtomicPtr<Entry>,
    first: AtomicPtr<Entry>,
}

#[unsafe(export_name = "__jit_debug_descriptor")]
pub static DESCRIPTOR: Descriptor = Descriptor {
    version: 1,
    action: AtomicU32::new(0),
    changed: AtomicPtr::new(null_mut()),
    first: AtomicPtr::new(null_mut()),
};

#[unsafe(export_name = "__jit_debug_register_code")]
#[inline(never)]
pub extern "C" fn tell_debugger() {
    // Keeps the function from being merged with another, and the stores before it from being dropped.
    std::hint::black_box(&DESCRIPTOR);
}

/// Makes a change to the list, and tells of it. Only the list's owners change links, and only in here.
fn change(entry: *mut Entry, action: u32, relink: impl FnOnce()) {
    static LOCK: PerProcess<Lock<()>> = PerProcess::new();
    let _guard = LOCK.get_or_init(Lock::default).lock();
    relink();
    DESCRIPTOR.changed.store(entry, Relaxed);
    DESCRIPTOR.action.store(action, Relaxed);
    tell_debugger();
}

pub struct Registration {
    entry: Box<Entry>,
    _elf: Vec<u8>,
}

impl Registration {
    pub fn new(elf: Vec<u8>) -> Self {
        let [next, previous] = [null_mut(); 2].map(AtomicPtr::new);
        let entry = Box::new(Entry {
            next,
            previous,
            address: elf.as_ptr().expose_provenance(),
            size: elf.len() as u64,
        });
        let registration = Self { entry, _elf: elf };
        let own = registration.pointer();
        change(own, ADDED, || {
            let first = DESCRIPTOR.first.load(Relaxed);
            registration.entry.next.store(first, Relaxed);
            // SAFETY: an entry leaves the list, under the lock, before it is freed.
            unsafe { first.as_ref() }.inspect(|first| first.previous.store(own, Relaxed));
            DESCRIPTOR.first.store(own, Relaxed);
        });
        registration
    }

    fn pointer(&self) -> *mut Entry {
        (&raw const *self.entry).cast_mut()
    }
}

impl Drop for Registration {
    fn drop(&mut self) {
        change(self.pointer(), REMOVED, || {
            let [next, previous] = [&self.entry.next, &self.entry.previous].map(|link| link.load(Relaxed));
            // SAFETY: an entry leaves the list, under the lock, before it is freed.
            let (after, before) = unsafe { (next.as_ref(), previous.as_ref()) };
            after.inspect(|after| after.previous.store(previous, Relaxed));
            before.map_or(&DESCRIPTOR.first, |before| &before.next).store(next, Relaxed);
        });
    }
}
