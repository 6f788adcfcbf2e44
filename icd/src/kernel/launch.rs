//! Commands that run kernels.

use crate::enqueue::Command;
use crate::prelude::*;
use gantry_runtime::jit::NdRange;
use gantry_runtime::work::HostCall;

/// # Safety
/// Each pointer must be null or hold `dimensions` sizes.
pub unsafe fn decode_range(
    dimensions: cl_uint,
    offset: *const usize,
    global: *const usize,
    local: *const usize,
) -> Result<NdRange> {
    require!(
        (1..=3).contains(&dimensions),
        InvalidWorkDimension,
        "work_dim is {dimensions}, and must be 1, 2 or 3"
    );
    let read = |sizes: *const usize, unused: u64| {
        let size = |axis: usize| {
            // SAFETY: the caller promises each size that is read.
            if axis < dimensions as usize { unsafe { *sizes.add(axis) as u64 } } else { unused }
        };
        (!sizes.is_null()).then(|| std::array::from_fn(size))
    };
    Ok(NdRange {
        dimensions,
        offset: read(offset, 0).unwrap_or_default(),
        global: read(global, 1).unwrap_or_default(),
        local: read(local, 1),
    })
}

fn launch(command: &Command, kernel: cl_kernel, range: Result<NdRange>) -> Result<()> {
    command.submit_launch(&*command.find::<Kernel>(kernel, "kernel")?, range?)
}

pub unsafe extern "C" fn range(
    queue: cl_command_queue,
    kernel: cl_kernel,
    dimensions: cl_uint,
    offset: *const usize,
    global: *const usize,
    local: *const usize,
    wait_count: cl_uint,
    wait_list: *const cl_event,
    event: *mut cl_event,
) -> cl_int {
    // SAFETY: the application passes its wait list and a place for the event.
    let enqueue = unsafe { Enqueue::new(queue, wait_count, wait_list, event) };
    enqueue.run("clEnqueueNDRangeKernel", CL_COMMAND_NDRANGE_KERNEL, |command| {
        // SAFETY: the application passes a size for each dimension.
        launch(command, kernel, unsafe { decode_range(dimensions, offset, global, local) })
    })
}

pub unsafe extern "C" fn task(
    queue: cl_command_queue,
    kernel: cl_kernel,
    wait_count: cl_uint,
    wait_list: *const cl_event,
    event: *mut cl_event,
) -> cl_int {
    const ONE_ITEM: NdRange = NdRange { dimensions: 1, offset: [0; 3], global: [1; 3], local: Some([1; 3]) };
    // SAFETY: the application passes its wait list and a place for the event.
    let enqueue = unsafe { Enqueue::new(queue, wait_count, wait_list, event) };
    enqueue.run("clEnqueueTask", CL_COMMAND_TASK, |command| launch(command, kernel, Ok(ONE_ITEM)))
}

pub unsafe extern "C" fn suggest_group_size(
    queue: cl_command_queue,
    kernel: cl_kernel,
    dimensions: cl_uint,
    offset: *const usize,
    global: *const usize,
    suggestion: *mut usize,
) -> cl_int {
    boundary("clGetKernelSuggestedLocalWorkSize", queue, || {
        let (queue, kernel) = (find::<Queue>(queue, "command_queue")?, find::<Kernel>(kernel, "kernel")?);
        queue.context.check_owns(&*kernel, "kernel")?;
        // SAFETY: the application passes a size for each dimension.
        let range = unsafe { decode_range(dimensions, offset, global, std::ptr::null()) }?;
        require!(!range.global.contains(&0), InvalidGlobalWorkSize, "global_work_size is NULL or has a zero");
        require!(!suggestion.is_null(), InvalidValue, "suggested_local_work_size is NULL");
        let size = kernel.suggest_group_size(range, &queue.device)?;
        for (axis, &length) in size.iter().enumerate().take(dimensions as usize) {
            // SAFETY: the application passes a place for each dimension.
            unsafe { *suggestion.add(axis) = length as usize };
        }
        Ok(())
    })
}

pub unsafe extern "C" fn native(
    queue: cl_command_queue,
    function: Option<unsafe extern "C" fn(*mut c_void)>,
    arguments: *mut c_void,
    size: usize,
    buffer_count: cl_uint,
    buffers: *const cl_mem,
    places: *mut *const c_void,
    wait_count: cl_uint,
    wait_list: *const cl_event,
    event: *mut cl_event,
) -> cl_int {
    // SAFETY: the application passes its wait list and a place for the event.
    let enqueue = unsafe { Enqueue::new(queue, wait_count, wait_list, event) };
    enqueue.run("clEnqueueNativeKernel", CL_COMMAND_NATIVE_KERNEL, |command| {
        let function = required_callback(function)?;
        // SAFETY: the application passes lists of these lengths.
        let (bytes, buffers, places) = unsafe {
            (
                optional_list(arguments.cast::<u8>(), size, "args")?,
                optional_list(buffers, buffer_count as usize, "mem_list")?,
                optional_list(places, buffer_count as usize, "args_mem_loc")?,
            )
        };
        let mut block = bytes.to_vec();
        let mut kept = Vec::new();
        for (&buffer, place) in buffers.iter().zip(places) {
            let buffer =
                if buffer.is_null() { None } else { Some(command.buffer(buffer, "each of mem_list")?) };
            let offset = place.addr().wrapping_sub(arguments.addr());
            let Some(slot) = block.get_mut(offset..).and_then(|rest| rest.first_chunk_mut()) else {
                refuse!(InvalidValue, "one of args_mem_loc does not point into args");
            };
            *slot = buffer.as_ref().map_or(0, |buffer| buffer.address()).to_ne_bytes();
            buffer.iter().for_each(|buffer| buffer.note_exposed());
            kept.push(buffer);
        }
        command.submit(HostCall::new("native kernel", move || {
            let copy = if block.is_empty() { null_mut() } else { block.as_mut_ptr().cast() };
            // SAFETY: the application's function stays valid until it has been called. The copy comes from
            // `malloc`, so it is aligned for any C type.
            unsafe { function(copy) };
            drop(kept);
        }))
    })
}
