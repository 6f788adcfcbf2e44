//! Starts the driver's threads.

use std::mem::MaybeUninit;

/// Of the driver's threads, which also run native kernels and callbacks.
const STACK_BYTES: usize = 8 << 20;

/// Runs `start` so that the threads it makes never take a signal that is meant for the application.
fn with_signals_blocked<T>(start: impl FnOnce() -> T) -> T {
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
pub fn spawn(name: &str, body: impl FnOnce() + Send + 'static) -> std::io::Result<std::thread::Thread> {
    let builder = std::thread::Builder::new().name(name.to_owned()).stack_size(STACK_BYTES);
    with_signals_blocked(|| builder.spawn(body)).map(|started| started.thread().clone())
}
