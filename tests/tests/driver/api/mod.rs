//! Each area of the API.

mod buffers;
mod build_callbacks;
mod command_buffers;
mod device_addresses;
mod device_builds;
mod devices;
mod events;
mod hosts;
mod kernels;
mod large_counts;
mod loader;
mod process;
mod programs;
mod queue_hints;
mod semaphores;
mod spirv;
mod sub_groups;
mod svm;
mod unified_memory;

use gantry_tests::*;
use std::ptr::{null, null_mut};
use std::time::{Duration, Instant};

const ADD: &str = "kernel void add(global int *p, int n) { p[get_global_id(0)] += n; }";

/// Runs until the host sets `flags[0]`, and then sets `flags[1]`.
const AWAIT_HOST: &str =
    "kernel void await(volatile global int *flags) { while (!flags[0]) {} flags[1] = 1; }";

fn status(event: &Owned) -> cl_int {
    info!(cl_int, clGetEventInfo(event.raw, CL_EVENT_COMMAND_EXECUTION_STATUS)).unwrap()[0]
}

/// Calls `enqueue` with the count and list of `waits`, and a place for the event.
fn after(waits: &[&Owned], enqueue: impl FnOnce(cl_uint, *const cl_event, *mut cl_event) -> cl_int) -> Owned {
    let handles: Vec<cl_event> = waits.iter().map(|event| event.raw).collect();
    let mut event = null_mut();
    let list = if handles.is_empty() { null() } else { handles.as_ptr() };
    assert_eq!(enqueue(handles.len() as cl_uint, list, &mut event), CL_SUCCESS);
    Owned::new(event, api().clReleaseEvent)
}

fn launch(queue: &Owned, kernel: &Kernel<'_>, items: usize, waits: &[&Owned]) -> Owned {
    after(waits, |count, list, event| {
        cl!(clEnqueueNDRangeKernel(
            queue.raw,
            kernel.handle.raw,
            1,
            null(),
            &items,
            null(),
            count,
            list,
            event
        ))
    })
}

/// Waits for another thread, with a deadline that only a hang would reach.
fn eventually(what: &str, happened: impl Fn() -> bool) {
    let start = Instant::now();
    while !happened() {
        assert!(start.elapsed() < Duration::from_secs(60), "never happened: {what}");
        std::thread::sleep(Duration::from_millis(1));
    }
}
