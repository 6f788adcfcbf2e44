//! Sparse memory between pages that cannot be touched.

use crate::setting::Guard;
use std::ptr::null_mut;

/// An offset that loses its high bits lands in here. Arm is tested under an emulator, which spends time on each page.
const MARGIN: usize = if cfg!(target_arch = "x86_64") { 1 << 33 } else { 1 << 24 };

/// It stays mapped until the process ends.
pub struct Mapping {
    pub start: *mut u8,
    /// The rest of the first and last pages, which must stay zero.
    slack: [(*const u8, usize); 2],
}

impl Mapping {
    pub fn new(size: usize, guard: Guard) -> Self {
        // SAFETY: the call takes no pointer.
        let page = unsafe { libc::sysconf(libc::_SC_PAGESIZE) } as usize;
        let unguarded = if guard == Guard::Neither { page } else { 0 };
        let length = size.next_multiple_of(page) + 2 * unguarded;
        let before = if guard == Guard::After { length - size } else { unguarded };
        // SAFETY: the calls change only the new mapping, and every pointer stays within it.
        unsafe {
            let flags = libc::MAP_PRIVATE | libc::MAP_ANONYMOUS | libc::MAP_NORESERVE;
            let whole = libc::mmap(null_mut(), length + 2 * MARGIN, libc::PROT_NONE, flags, -1, 0);
            assert!(whole != libc::MAP_FAILED, "cannot reserve {size} bytes");
            let usable = whole.byte_add(MARGIN);
            assert!(
                libc::mprotect(usable, length, libc::PROT_READ | libc::PROT_WRITE) == 0,
                "cannot map {size} bytes"
            );
            libc::madvise(usable, length, libc::MADV_NOHUGEPAGE);
            let start = usable.cast::<u8>().add(before);
            Self { start, slack: [(usable.cast(), before), (start.add(size), length - before - size)] }
        }
    }

    pub fn has_stray_stores(&self) -> bool {
        self.slack.iter().any(|&(start, length)| {
            // SAFETY: the slack is mapped, and no kernel is running.
            let bytes = unsafe { std::slice::from_raw_parts(start, length) };
            bytes.iter().any(|&byte| byte != 0)
        })
    }
}
