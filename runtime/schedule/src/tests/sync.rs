//! Stand-ins that let shuttle change threads before each operation, and record who made it.

use std::cell::{Cell, RefCell};
use std::ops::Deref;
use std::sync::atomic::Ordering;
use std::time::Duration;

pub use shuttle::sync::MutexGuard;

#[derive(Clone, Copy)]
pub struct Operation {
    /// Unlike an address, it is never reused.
    pub word: usize,
    pub thread: usize,
    pub writes: bool,
}

// Shuttle runs all its threads on the test's own.
thread_local! {
    pub static OPERATIONS: RefCell<Vec<Operation>> = const { RefCell::new(Vec::new()) };
    static WORDS: Cell<usize> = const { Cell::new(0) };
}

pub fn me() -> usize {
    shuttle::current::me().into()
}

fn new_word() -> usize {
    WORDS.replace(WORDS.get() + 1)
}

fn record(word: usize, writes: bool) {
    OPERATIONS.with_borrow_mut(|operations| operations.push(Operation { word, thread: me(), writes }));
}

fn step(word: usize, writes: bool) {
    if !std::thread::panicking() {
        shuttle::thread::sleep(Duration::ZERO);
        record(word, writes);
    }
}

pub struct Lock<T>(shuttle::sync::Mutex<T>, usize);

impl<T> Lock<T> {
    pub fn new(value: T) -> Self {
        Self(shuttle::sync::Mutex::new(value), new_word())
    }

    pub fn lock(&self) -> MutexGuard<'_, T> {
        record(self.1, true);
        self.0.lock().unwrap()
    }
}

pub struct AtomicU64(std::sync::atomic::AtomicU64, usize);

impl AtomicU64 {
    pub fn new(value: u64) -> Self {
        Self(value.into(), new_word())
    }

    pub fn load(&self, order: Ordering) -> u64 {
        step(self.1, false);
        self.0.load(order)
    }

    pub fn store(&self, value: u64, order: Ordering) {
        step(self.1, true);
        self.0.store(value, order);
    }

    pub fn fetch_add(&self, value: u64, order: Ordering) -> u64 {
        step(self.1, true);
        self.0.fetch_add(value, order)
    }

    pub fn fetch_update(
        &self,
        set: Ordering,
        get: Ordering,
        change: impl FnMut(u64) -> Option<u64>,
    ) -> Result<u64, u64> {
        shuttle::thread::sleep(Duration::ZERO);
        self.0
            .fetch_update(set, get, change)
            .inspect(|_| record(self.1, true))
            .inspect_err(|_| record(self.1, false))
    }
}

pub struct Arc<T>(std::sync::Arc<T>, Count);
pub struct Weak<T>(std::sync::Weak<T>, Count);

/// The word that counts references.
struct Count(usize);

impl Clone for Count {
    fn clone(&self) -> Self {
        step(self.0, true);
        Self(self.0)
    }
}

impl Drop for Count {
    fn drop(&mut self) {
        step(self.0, true);
    }
}

impl<T> Arc<T> {
    pub fn new(value: T) -> Self {
        Self(value.into(), Count(new_word()))
    }

    pub fn downgrade(this: &Self) -> Weak<T> {
        Weak(std::sync::Arc::downgrade(&this.0), this.1.clone())
    }

    pub fn ptr_eq(this: &Self, other: &Self) -> bool {
        std::sync::Arc::ptr_eq(&this.0, &other.0)
    }

    pub fn into_inner(Self(value, count): Self) -> Option<T> {
        drop(count);
        std::sync::Arc::into_inner(value)
    }
}

impl<T> Clone for Arc<T> {
    fn clone(&self) -> Self {
        Self(self.0.clone(), self.1.clone())
    }
}

impl<T> Deref for Arc<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.0
    }
}

impl<T> Weak<T> {
    pub fn upgrade(&self) -> Option<Arc<T>> {
        let count = self.1.clone();
        Some(Arc(self.0.upgrade()?, count))
    }

    pub fn strong_count(&self) -> usize {
        step(self.1.0, false);
        self.0.strong_count()
    }
}

impl<T> Clone for Weak<T> {
    fn clone(&self) -> Self {
        Self(self.0.clone(), self.1.clone())
    }
}

/// Gives up after one look, which shuttle may put off for any time.
pub fn spin_until(_: Duration, happened: impl Fn() -> bool) -> bool {
    shuttle::thread::yield_now();
    happened()
}
