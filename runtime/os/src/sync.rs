//! Locks and shared state that survive a panic and a `fork`.

use std::marker::PhantomData;
use std::ptr;
use std::sync::atomic::{AtomicBool, AtomicI32, AtomicPtr, AtomicU32, Ordering};
use std::sync::{Mutex, MutexGuard, OnceLock, PoisonError};
use std::time::{Duration, Instant};

/// A mutex without poisoning. The standard one is a bare futex: unlike `parking_lot`'s, it has no
/// process-wide table of waiters that a `fork` could leave locked.
#[derive(Default)]
pub struct Lock<T>(Mutex<T>);

impl<T> Lock<T> {
    pub const fn new(value: T) -> Self {
        Self(Mutex::new(value))
    }

    pub fn lock(&self) -> MutexGuard<'_, T> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// For a signal's handler, whose own thread may be the holder.
    pub fn lock_briefly(&self) -> Option<MutexGuard<'_, T>> {
        (0..1000).find_map(|_| self.0.try_lock().inspect_err(|_| std::thread::yield_now()).ok())
    }

    pub fn get_mut(&mut self) -> &mut T {
        self.0.get_mut().unwrap_or_else(PoisonError::into_inner)
    }
}

/// A lock round a cache. A forked child keeps the contents, unless the lock was held at the fork: the holder
/// does not exist in the child, which then starts with an empty cache.
pub struct CacheLock<T> {
    generation: u32,
    contents: Lock<T>,
    in_child: OnceLock<Box<Self>>,
}

impl<T: Default> CacheLock<T> {
    fn new(contents: T) -> Self {
        Self { generation: tracked_generation(), contents: Lock::new(contents), in_child: OnceLock::new() }
    }

    pub fn lock(&self) -> MutexGuard<'_, T> {
        let mut own = self;
        while own.generation != generation() {
            let inherit = || own.contents.0.try_lock().map(|mut contents| std::mem::take(&mut *contents));
            own = own.in_child.get_or_init(|| Box::new(Self::new(inherit().unwrap_or_default())));
        }
        own.contents.lock()
    }
}

impl<T: Default> Default for CacheLock<T> {
    fn default() -> Self {
        Self::new(T::default())
    }
}

static FORKS: AtomicU32 = AtomicU32::new(0);

/// How many forks lie between this process and the one that first used the driver.
#[inline]
pub fn generation() -> u32 {
    FORKS.load(Ordering::Relaxed)
}

/// As [`generation`], and makes sure that every later fork changes it.
pub fn tracked_generation() -> u32 {
    static COUNTING: AtomicBool = AtomicBool::new(false);
    extern "C" fn in_child() {
        FORKS.fetch_add(1, Ordering::Relaxed);
    }
    if !COUNTING.swap(true, Ordering::Relaxed) {
        // SAFETY: the handler touches one atomic, and the library is never unloaded.
        unsafe { libc::pthread_atfork(None, None, Some(in_child)) };
    }
    generation()
}

/// A lazy static that a forked child makes anew, since the parent's may be locked or name threads that
/// the child does not have. No value that was handed out is ever dropped.
pub struct PerProcess<T>(AtomicPtr<(u32, T)>, PhantomData<T>);

impl<T: Sync> PerProcess<T> {
    #[expect(clippy::new_without_default, reason = "only statics have this type")]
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
        let fresh = Box::into_raw(Box::new((tracked_generation(), value)));
        if self.0.compare_exchange(stale, fresh, Ordering::Release, Ordering::Relaxed).is_err() {
            // SAFETY: no other thread has seen this box.
            drop(unsafe { Box::from_raw(fresh) });
        }
    }
}

/// Sleeps while `word` holds `seen`. It may return early.
pub fn sleep_on(word: &AtomicI32, seen: i32) {
    let (operation, forever) = (libc::FUTEX_WAIT | libc::FUTEX_PRIVATE_FLAG, ptr::null::<libc::timespec>());
    // SAFETY: the word outlives the call.
    unsafe { libc::syscall(libc::SYS_futex, word.as_ptr(), operation, seen, forever) };
}

pub fn wake_all(word: &AtomicI32) {
    let operation = libc::FUTEX_WAKE | libc::FUTEX_PRIVATE_FLAG;
    // SAFETY: the word outlives the call.
    unsafe { libc::syscall(libc::SYS_futex, word.as_ptr(), operation, i32::MAX) };
}

/// Polls for at most `limit`, and says whether `happened` came true.
pub fn spin_until(limit: Duration, happened: impl Fn() -> bool) -> bool {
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
