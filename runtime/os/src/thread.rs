//! Starts the driver's threads.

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

/// The CPUs that the calling thread may use, and those without the one that it is on, if that leaves any.
fn usual_and_other_cpus() -> Option<[libc::cpu_set_t; 2]> {
    // SAFETY: a set is plain bits, its size is passed with it, and the system has shown that every CPU fits.
    unsafe {
        let mut usual: libc::cpu_set_t = std::mem::zeroed();
        (libc::sched_getaffinity(0, size_of_val(&usual), &mut usual) == 0).then_some(())?;
        let mut others = usual;
        libc::CPU_CLR(libc::sched_getcpu().try_into().ok()?, &mut others);
        (libc::CPU_COUNT(&others) > 0).then_some([usual, others])
    }
}

/// Starts a thread that is never joined.
///
/// It begins on another CPU, and is then free to move. Linux often queues a new thread behind its busy parent, and
/// takes milliseconds to part them.
pub fn spawn(name: &str, body: impl FnOnce() + Send + 'static) -> std::io::Result<std::thread::Thread> {
    let builder = std::thread::Builder::new().name(name.to_owned()).stack_size(STACK_BYTES);
    let (release, released) = mpsc::sync_channel::<libc::cpu_set_t>(1);
    let begin = move || {
        if let Ok(usual) = released.recv() {
            // SAFETY: the set's size is passed with it.
            unsafe { libc::sched_setaffinity(0, size_of_val(&usual), &usual) };
        }
        body();
    };
    let started = with_signals_blocked(|| builder.spawn(begin))?;
    if let Some([usual, others]) = usual_and_other_cpus() {
        // SAFETY: the thread is still waiting to be released, and the set's size is passed with it.
        unsafe { libc::pthread_setaffinity_np(started.as_pthread_t(), size_of_val(&others), &others) };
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
