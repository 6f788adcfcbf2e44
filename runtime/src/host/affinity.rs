//! Reads and sets the CPUs on which a thread may run, however many the machine has.

use std::ffi::{CStr, c_int, c_ulong};

const WORD_BITS: usize = c_ulong::BITS as usize;
/// Linux refuses a mask with fewer bits than it has possible CPUs. These are 1,024 and 1,048,576.
const MASK_WORDS: std::ops::RangeInclusive<usize> = 1024 / WORD_BITS..=(1 << 20) / WORD_BITS;

/// Zero stands for the calling thread. Gives nothing if the system does not tell.
pub(super) fn of_thread(thread: libc::pid_t) -> Vec<usize> {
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
pub(crate) fn bind(ids: &[usize]) {
    let mut mask: Vec<c_ulong> = vec![0; ids.iter().max().map_or(1, |last| last / WORD_BITS + 1)];
    ids.iter().for_each(|id| mask[id / WORD_BITS] |= 1 << (id % WORD_BITS));
    // SAFETY: the mask is plain bits, and its size is passed with it.
    unsafe { libc::sched_setaffinity(0, size_of_val(&mask[..]), mask.as_ptr().cast()) };
}

/// The CPUs over which OpenMP has been asked to spread its threads. It takes them from those that the process started
/// with, and may then bind the main thread to just one.
pub(super) fn of_openmp() -> Option<Vec<usize>> {
    let variables = ["OMP_PROC_BIND", "OMP_PLACES", "GOMP_CPU_AFFINITY", "KMP_AFFINITY"];
    // Asking starts OpenMP's runtime, which is not done to a program that binds nothing.
    variables.into_iter().find_map(std::env::var_os)?;
    // SAFETY: each function has the signature that OpenMP 4.5 gives it, and `ids` has the room that it asks for.
    unsafe {
        let places: unsafe extern "C" fn() -> c_int = function(c"omp_get_num_places")?;
        let size_of_place: unsafe extern "C" fn(c_int) -> c_int = function(c"omp_get_place_num_procs")?;
        let list_place: unsafe extern "C" fn(c_int, *mut c_int) = function(c"omp_get_place_proc_ids")?;
        let list = |place: c_int| {
            let mut ids = vec![0; size_of_place(place).max(0) as usize];
            list_place(place, ids.as_mut_ptr());
            ids
        };
        Some((0..places()).flat_map(list).filter_map(|id| id.try_into().ok()).collect())
    }
}

/// # Safety
/// `F` is the type of a pointer to the function, if the process has it.
unsafe fn function<F>(name: &CStr) -> Option<F> {
    // SAFETY: the name ends with a null, and the caller vouches for the type.
    unsafe {
        let address = libc::dlsym(libc::RTLD_DEFAULT, name.as_ptr());
        (!address.is_null()).then(|| std::mem::transmute_copy(&address))
    }
}

/// Where the calling thread is now.
pub(super) fn current_cpu() -> usize {
    // SAFETY: the call takes no pointer.
    unsafe { libc::sched_getcpu() }.max(0) as usize
}

pub(super) fn online_cpus() -> usize {
    // SAFETY: the call takes no pointer.
    unsafe { libc::sysconf(libc::_SC_NPROCESSORS_ONLN) }.max(1) as usize
}
