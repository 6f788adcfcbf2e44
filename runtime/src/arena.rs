//! Each thread's scratch memory for the local and private variables of a work-group.

use crate::memory::Storage;
use crate::{Code, Result};
use std::cell::Cell;

const _: () = assert!(gantry_jit::ARENA_ALIGN <= 4096, "an arena is aligned to a page");
const SMALLEST: usize = 64 << 10;
/// A larger arena goes back to the system after each launch.
const LARGEST_KEPT: usize = 16 << 20;

thread_local! {
    static ARENA: Cell<Option<Storage>> = const { Cell::new(None) };
}

/// Lends `body` at least `size` bytes.
pub(crate) fn with_arena<T>(size: usize, body: impl FnOnce(*mut u8) -> T) -> Result<T> {
    // The thread's variables are gone when an exit handler launches a kernel.
    let kept = ARENA.try_with(Cell::take).ok().flatten().filter(|arena| arena.size() >= size);
    let rounded = if size <= LARGEST_KEPT { size.next_power_of_two().max(SMALLEST) } else { size };
    let arena = kept.or_else(|| Storage::in_pages(rounded)).ok_or_else(|| {
        Code::OutOfResources.because(format!("the system refused {size} bytes of local and private memory"))
    })?;
    let result = body(arena.address() as *mut u8);
    if arena.size() <= LARGEST_KEPT {
        let _ = ARENA.try_with(|kept| kept.set(Some(arena)));
    }
    Ok(result)
}
