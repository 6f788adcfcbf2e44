//! Locks and shared state that survive a panic and a `fork`.

use std::marker::PhantomData;
use std::ptr;
use std::sync::atomic::{AtomicBool, AtomicI32, AtomicPtr, AtomicU32, Ordering};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

/// A mutex without poisoning. The standard one is a bare futex: unlike `parking_lot`'s, it has no
/// process-wide table of waiters that a `fork` could leave locked.
#[derive(Default)]
pub(crate) struct Lock<T>(Mutex<T>);

impl<T> Lock<T> {
    pub const fn new(value: T) -> Self {
        Self(Mutex::new(value))
    }

    pub fn lock(&self) -> MutexGuard<'_, T> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn get_mut(&mut self) -> &mut T {
        self.0.get_mut().unwrap_or_else(PoisonError::into_inner)
    }
}

static FORKS: AtomicU32 = AtomicU32::new(0);

/// How many forks lie between this process and the one that first used the driver.
pub(crate) fn generation() -> u32 {
    FORKS.load(Ordering::Relaxed)
}

fn count_forks() {
    static COUNTING: AtomicBool = AtomicBool::new(false);
    extern "C" fn in_child() {
        FORKS.fetch_add(1, Ordering::Relaxed);
    }
    if !COUNTING.swap(true, Ordering::Relaxed) {
        // SAFETY: the handler touches one atomic, and the library is never unloaded.
        unsafe { libc::pthread_atfork(None, None, Some(in_child)) };
    }
}

/// A lazy static that a forked child makes anew, since the parent's may be locked or name threads that
/// the child does not have. No value that was handed out is ever dropped.
pub(crate) struct PerProcess<T>(AtomicPtr<(u32, T)>, PhantomData<T>);

impl<T: Sync> PerProcess<T> {
    pub const fn new() -> Self {
        Self(AtomicPtr::new(ptr::null_mut()), PhantomData)
    }

    /// Threads that race may each call `make`. All then use one of the results.
    pub fn get_or_init(&'static self, make: impl Fn() -> T) -> &'static T {
        loop {
            let current = self.0.load(Ordering::Acquire);
            // SAFETY: the pointer is null or from a box that is never freed.
            match unsafe { current.as_ref() } {
                Some((made_in, value)) if *made_in == generation() => return value,
                _ => self.replace(current, make()),
            }
        }
    }

    #[cold]
    fn replace(&self, stale: *mut (u32, T), value: T) {
        count_forks();
        let fresh = Box::into_raw(Box::new((generation(), value)));
        if self.0.compare_exchange(stale, fresh, Ordering::Release, Ordering::Relaxed).is_err() {
            // SAFETY: no other thread has seen this box.
            drop(unsafe { Box::from_raw(fresh) });
        }
    }
}

/// Sleeps while `word` holds `seen`. It may return early.
pub(crate) fn sleep_on(word: &AtomicI32, seen: i32) {
    let (operation, forever) = (libc::FUTEX_WAIT | libc::FUTEX_PRIVATE_FLAG, ptr::null::<libc::timespec>());
    // SAFETY: the word outlives the call.
    unsafe { libc::syscall(libc::SYS_futex, word.as_ptr(), operation, seen, forever) };
}

pub(crate) fn wake_all(word: &AtomicI32) {
    let operation = libc::FUTEX_WAKE | libc::FUTEX_PRIVATE_FLAG;
    // SAFETY: the word outlives the call.
    unsafe { libc::syscall(libc::SYS_futex, word.as_ptr(), operation, i32::MAX) };
}

/// Polls for at most `limit`, and says whether `happened` came true.
pub(crate) fn spin_until(limit: Duration, happened: impl Fn() -> bool) -> bool {
    // The thread being waited for may need this very core.
    const BEFORE_YIELDING: Duration = Duration::from_micros(10);
    let start = Instant::now();
    loop {
        for _ in 0..16 {
            if happened() {
                return true;
            }
            std::hint::spin_loop();
        }
        match start.elapsed() {
            spent if spent >= limit => return false,
            spent if spent >= BEFORE_YIELDING => std::thread::yield_now(),
            _ => {}
        }
    }
}
