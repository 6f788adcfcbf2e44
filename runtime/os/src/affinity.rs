//! Reads and sets the CPUs on which a thread may run, however many the machine has.

use std::ffi::c_ulong;

const WORD_BITS: usize = c_ulong::BITS as usize;
/// Linux refuses a mask with fewer bits than it has possible CPUs. These are 1,024 and 1,048,576.
const MASK_WORDS: std::ops::RangeInclusive<usize> = 1024 / WORD_BITS..=(1 << 20) / WORD_BITS;

/// Zero stands for the calling thread. Gives nothing if the system does not tell.
pub fn of_thread(thread: libc::pid_t) -> Vec<usize> {
    let read = |words: usize| {
        let mut mask: Vec<c_ulong> = vec![0; words];
        // SAFETY: the mask is plain bits, and its size is passed with it.
        let status =
            unsafe { libc::sched_getaffinity(thread, size_of_val(&mask[..]), mask.as_mut_ptr().cast()) };
        (status == 0).then_some(mask)
    };
    let sizes = std::iter::successors(Some(*MASK_WORDS.start()), |words| Some(2 * words));
    let mask = sizes.take_while(|words| MASK_WORDS.contains(words)).find_map(read).unwrap_or_default();
    (0..mask.len() * WORD_BITS).filter(|id| mask[id / WORD_BITS] >> (id % WORD_BITS) & 1 == 1).collect()
}

/// Keeps the calling thread on these CPUs.
pub fn bind(ids: &[usize]) {
    // SAFETY: the calling thread is running.
    unsafe { bind_thread(libc::pthread_self(), ids) }
}

/// # Safety
/// The thread has not ended.
pub(crate) unsafe fn bind_thread(thread: libc::pthread_t, ids: &[usize]) {
    let mut mask: Vec<c_ulong> = vec![0; ids.iter().max().map_or(1, |last| last / WORD_BITS + 1)];
    ids.iter().for_each(|id| mask[id / WORD_BITS] |= 1 << (id % WORD_BITS));
    // SAFETY: the caller vouches for the thread. The mask is plain bits, and its size is passed with it.
    unsafe { libc::pthread_setaffinity_np(thread, size_of_val(&mask[..]), mask.as_ptr().cast()) };
}

/// Where the calling thread is now.
pub fn current_cpu() -> usize {
    // SAFETY: the call takes no pointer.
    unsafe { libc::sched_getcpu() }.max(0) as usize
}

pub fn online_cpus() -> usize {
    // SAFETY: the call takes no pointer.
    unsafe { libc::sysconf(libc::_SC_NPROCESSORS_ONLN) }.max(1) as usize
}
