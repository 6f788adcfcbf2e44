//! Asks the OpenMP runtime of the process, if it has one, where it puts its threads.

use std::ffi::{CStr, c_int};

/// The CPUs over which OpenMP has been asked to spread its threads. It takes them from those that the process started
/// with, and may then bind the main thread to just one.
pub(super) fn cpus() -> Option<Vec<usize>> {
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
