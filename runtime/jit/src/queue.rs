//! The compile queue: work that is done once, by a background thread or by whoever needs it first.
//!
//! A thread that waits for a task that has not begun does the work itself, so it never waits behind other tasks.
//! The queue's threads touch nothing but their task. They are never joined, and a forked child starts its own.

use gantry_os::sync::{self, Lock, PerProcess};
use gantry_os::{DefaultFloatState, thread};
use std::collections::VecDeque;
use std::num::NonZero;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock};

/// More would take memory and cores from the kernels that are running.
const MOST_THREADS: usize = 8;

type Job = Box<dyn FnOnce() + Send>;

struct Queue {
    jobs: VecDeque<Job>,
    /// How many more threads may be started.
    spare_threads: usize,
    threads: usize,
}

static QUEUE: PerProcess<Lock<Queue>> = PerProcess::new();

fn queue() -> &'static Lock<Queue> {
    QUEUE.get_or_init(|| {
        let spare_threads = std::thread::available_parallelism().map_or(1, NonZero::get).min(MOST_THREADS);
        Lock::new(Queue { jobs: VecDeque::new(), spare_threads, threads: spare_threads })
    })
}

/// Returns when nothing is left to compile. It lets a test decide what is ready when.
pub fn wait_for_compile_queue() {
    let is_busy = |state: &Queue| state.spare_threads < state.threads;
    while is_busy(&queue().lock()) {
        std::thread::sleep(std::time::Duration::from_millis(1));
    }
}

fn submit(job: Job) {
    let queue = queue();
    let mut state = queue.lock();
    state.jobs.push_back(job);
    if state.spare_threads > 0 {
        state.spare_threads -= 1;
        drop(state);
        if thread::spawn("gantry-compile", || drain(queue)).is_err() {
            drain(queue);
        }
    }
}

/// A thread ends when the queue is empty, since starting another costs little beside a compilation.
fn drain(queue: &Lock<Queue>) {
    let _float_state = DefaultFloatState::enter();
    let next = || {
        let mut state = queue.lock();
        state.spare_threads += usize::from(state.jobs.is_empty());
        state.jobs.pop_front()
    };
    while let Some(job) = next() {
        // The task stays undone, so a thread that waits for it meets the same panic, and reports it.
        let _ = catch_unwind(AssertUnwindSafe(job));
    }
}

/// Work, and its result once it has been done.
pub struct Task<T> {
    work: Arc<dyn Fn() -> T + Send + Sync>,
    result: OnceLock<T>,
    is_queued: AtomicBool,
    generation: u32,
    /// The thread that was doing the work does not exist in a forked child, which begins it again.
    in_child: OnceLock<Arc<Self>>,
}

impl<T: Send + Sync + 'static> Task<T> {
    pub fn new(work: impl Fn() -> T + Send + Sync + 'static) -> Arc<Self> {
        Self::sharing(Arc::new(work))
    }

    /// A task that needs no thread, as `work` takes no time.
    pub fn done(work: impl Fn() -> T + Send + Sync + 'static) -> Arc<Self> {
        let task = Self::new(work);
        task.wait();
        task
    }

    fn sharing(work: Arc<dyn Fn() -> T + Send + Sync>) -> Arc<Self> {
        let (result, is_queued, in_child) = Default::default();
        Arc::new(Self { work, result, is_queued, generation: sync::tracked_generation(), in_child })
    }

    fn in_this_process(self: &Arc<Self>) -> &Arc<Self> {
        let mut task = self;
        while task.result.get().is_none() && task.generation != sync::generation() {
            task = task.in_child.get_or_init(|| Self::sharing(task.work.clone()));
        }
        task
    }

    /// The result, if it is ready.
    pub fn get(self: &Arc<Self>) -> Option<&T> {
        self.in_this_process().result.get()
    }

    /// The result. The work is done on this thread unless another has begun it.
    pub fn wait(self: &Arc<Self>) -> &T {
        let task = self.in_this_process();
        task.result.get_or_init(|| (task.work)())
    }

    /// Queues the work, unless it has been already. It is skipped if the task is dropped before its turn.
    pub fn start(self: &Arc<Self>) {
        let task = self.in_this_process();
        if task.result.get().is_none() && !task.is_queued.swap(true, Ordering::Relaxed) {
            let task = Arc::downgrade(task);
            submit(Box::new(move || {
                if let Some(task) = task.upgrade() {
                    task.wait();
                }
            }));
        }
    }

    /// Queues the work, and calls `then` with the result on the queue's thread.
    pub fn start_then(self: Arc<Self>, then: impl FnOnce(&T) + Send + 'static) {
        submit(Box::new(move || then(self.wait())));
    }
}
