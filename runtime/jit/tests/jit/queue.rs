use gantry_jit::Task;
use gantry_os::sync::CacheLock;
use std::sync::atomic::{AtomicU32, Ordering};
use std::sync::{Arc, Barrier};

/// Whether `check` holds in a forked child.
fn holds_in_child(check: impl FnOnce() -> bool) -> bool {
    // SAFETY: the child uses only this crate and the allocator, and leaves without unwinding.
    unsafe {
        let (child, mut outcome) = (libc::fork(), -1);
        if child == 0 {
            libc::alarm(60);
            libc::_exit(i32::from(!check()));
        }
        libc::waitpid(child, &mut outcome, 0);
        outcome == 0
    }
}

#[test]
fn a_task_is_done_once_whoever_asks() {
    let runs = AtomicU32::new(0);
    let task = Task::new(move || runs.fetch_add(1, Ordering::Relaxed));
    assert_eq!(task.get(), None);
    task.start();
    std::thread::scope(|scope| {
        for _ in 0..4 {
            scope.spawn(|| assert_eq!(*task.wait(), 0));
        }
    });
    assert_eq!(task.get(), Some(&0));
}

#[test]
fn a_forked_child_does_the_work_that_was_under_way() {
    let (parent, meeting) = (std::process::id(), Arc::new(Barrier::new(2)));
    let in_task = meeting.clone();
    let task = Task::new(move || {
        if std::process::id() == parent {
            in_task.wait();
            in_task.wait();
        }
        7
    });
    task.start();
    meeting.wait();
    let is_done_in_child = holds_in_child(|| *task.wait() == 7);
    meeting.wait();
    assert!(is_done_in_child && *task.wait() == 7);
}

#[test]
fn a_forked_child_keeps_a_cache_unless_it_was_locked() {
    let cache = CacheLock::<u32>::default();
    *cache.lock() = 7;
    assert!(holds_in_child(|| *cache.lock() == 7));
    let _held = cache.lock();
    assert!(holds_in_child(|| *cache.lock() == 0));
}
