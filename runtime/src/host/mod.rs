//! The machine and the process in which the driver is a guest.

mod cpus;
mod float_state;
mod topology;

pub use cpus::Cpus;
pub(crate) use float_state::DefaultFloatState;
pub use topology::{Domain, Processor, cache_bytes, memory_bytes};

use std::mem::MaybeUninit;

/// Of the driver's threads, which also run native kernels and callbacks.
pub(crate) const STACK_BYTES: usize = 8 << 20;

/// The one clock of the host and the device, in nanoseconds.
pub fn now() -> u64 {
    let mut time = libc::timespec { tv_sec: 0, tv_nsec: 0 };
    // SAFETY: `time` is writable.
    unsafe { libc::clock_gettime(libc::CLOCK_MONOTONIC, &mut time) };
    time.tv_sec as u64 * 1_000_000_000 + time.tv_nsec as u64
}

pub(crate) fn page_bytes() -> usize {
    // SAFETY: the call takes no pointer.
    unsafe { libc::sysconf(libc::_SC_PAGESIZE) as usize }
}

/// Runs `start` so that the threads it makes never take a signal that is meant for the application.
pub(crate) fn with_signals_blocked<T>(start: impl FnOnce() -> T) -> T {
    let (mut blocked, mut usual) = (MaybeUninit::uninit(), MaybeUninit::uninit());
    // SAFETY: each set is filled before it is read.
    unsafe {
        libc::sigfillset(blocked.as_mut_ptr());
        // A blocked fault would kill the process without running the application's handler.
        for fault in [libc::SIGSEGV, libc::SIGBUS, libc::SIGFPE, libc::SIGILL, libc::SIGTRAP, libc::SIGPROF] {
            libc::sigdelset(blocked.as_mut_ptr(), fault);
        }
        libc::pthread_sigmask(libc::SIG_SETMASK, blocked.as_ptr(), usual.as_mut_ptr());
    }
    let result = start();
    // SAFETY: the call above filled `usual`.
    unsafe { libc::pthread_sigmask(libc::SIG_SETMASK, usual.as_ptr(), std::ptr::null_mut()) };
    result
}

/// Starts a thread that is never joined.
pub(crate) fn spawn(
    name: &str,
    body: impl FnOnce() + Send + 'static,
) -> std::io::Result<std::thread::Thread> {
    let builder = std::thread::Builder::new().name(name.to_owned()).stack_size(STACK_BYTES);
    with_signals_blocked(|| builder.spawn(body)).map(|started| started.thread().clone())
}

fn read_text(path: impl AsRef<std::path::Path>) -> Option<String> {
    std::fs::read_to_string(path).ok()
}

fn number_in_environment(name: &str) -> Option<usize> {
    std::env::var(name).ok()?.trim().parse().ok()
}
