//! Each thread's scratch memory for the local and private variables of a work-group.

use crate::memory::Storage;
use crate::{Result, require};
use std::cell::Cell;

const _: () = assert!(gantry_jit::ARENA_ALIGN <= 4096, "an arena is aligned to a page");
const SMALLEST: usize = 64 << 10;
/// A larger arena goes back to the system after each launch.
const LARGEST_KEPT: usize = 16 << 20;

thread_local! {
    static ARENA: Cell<Option<Storage>> = const { Cell::new(None) };
}

/// The calling thread's arena, which it has back when this is dropped.
pub(crate) struct Arena(Option<Storage>);

impl Arena {
    #[inline]
    pub fn with_size(size: usize) -> Result<Self> {
        // The thread's variables are gone when an exit handler launches a kernel.
        let mut arena = Self(ARENA.try_with(Cell::take).ok().flatten());
        require!(
            arena.reserve(size),
            OutOfResources,
            "the system refused {size} bytes of local and private memory"
        );
        Ok(arena)
    }

    /// Whether there are now at least `size` bytes. Growing loses the contents, and failing changes nothing.
    #[inline]
    pub fn reserve(&mut self, size: usize) -> bool {
        if self.0.as_ref().is_some_and(|storage| storage.size() >= size) {
            return true;
        }
        let rounded = if size <= LARGEST_KEPT { size.next_power_of_two().max(SMALLEST) } else { size };
        Storage::in_pages(rounded).map(|larger| self.0 = Some(larger)).is_some()
    }

    pub fn start(&self) -> *mut u8 {
        self.0.as_ref().map_or(0, Storage::address) as *mut u8
    }
}

impl Drop for Arena {
    #[inline]
    fn drop(&mut self) {
        let _ =
            ARENA.try_with(|kept| kept.set(self.0.take().filter(|storage| storage.size() <= LARGEST_KEPT)));
    }
}
