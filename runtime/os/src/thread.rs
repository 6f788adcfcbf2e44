//! Starts the driver's threads.

use crate::affinity;
use std::mem::MaybeUninit;
use std::os::unix::thread::JoinHandleExt;
use std::sync::mpsc;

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
///
/// It begins on another CPU, and is then free to move. Linux often queues a new thread behind its busy parent, and
/// takes milliseconds to part them.
pub fn spawn(name: &str, body: impl FnOnce() + Send + 'static) -> std::io::Result<std::thread::Thread> {
    let builder = std::thread::Builder::new().name(name.to_owned()).stack_size(STACK_BYTES);
    let (release, released) = mpsc::sync_channel::<Vec<usize>>(1);
    let begin = move || {
        if let Ok(usual) = released.recv() {
            affinity::bind(&usual);
        }
        body();
    };
    let started = with_signals_blocked(|| builder.spawn(begin))?;
    let (usual, here) = (affinity::of_thread(0), affinity::current_cpu());
    let others: Vec<usize> = usual.iter().copied().filter(|&id| id != here).collect();
    if !others.is_empty() {
        // SAFETY: the thread is still waiting to be released.
        unsafe { affinity::bind_thread(started.as_pthread_t(), &others) };
        release.send(usual).ok();
    }
    Ok(started.thread().clone())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_new_thread_may_use_all_of_its_parents_cpus() {
        let allowed = || {
            let status = std::fs::read_to_string("/proc/thread-self/status").unwrap();
            status.lines().find(|line| line.starts_with("Cpus_allowed:")).unwrap().to_owned()
        };
        let (sender, receiver) = mpsc::channel();
        spawn("test", move || sender.send(allowed()).unwrap()).unwrap();
        assert_eq!(receiver.recv().unwrap(), allowed());
    }
}
