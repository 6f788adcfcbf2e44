//! `cl_khr_command_buffer`: creating, enqueuing and querying command buffers.

mod mutable;
mod record;

use crate::prelude::*;
use gantry_runtime::command_buffer::{CommandBuffer, State};

const FLAGS: u64 = CL_COMMAND_BUFFER_FLAGS_KHR;
/// `CL_COMMAND_BUFFER_MUTABLE_DISPATCH_ASSERTS_KHR`, for which `opencl-sys` has a wrong number.
const ASSERTS: u64 = 0x12B7;

pub fn extension_function(name: &[u8]) -> Option<(&'static str, *mut c_void)> {
    const MUTABLE_DISPATCH: &str = "cl_khr_command_buffer_mutable_dispatch";
    let function = match name {
        b"clCreateCommandBufferKHR" => create as *mut c_void,
        b"clFinalizeCommandBufferKHR" => finalize as _,
        b"clEnqueueCommandBufferKHR" => enqueue as _,
        b"clGetCommandBufferInfoKHR" => get_info as _,
        b"clRetainCommandBufferKHR" => retain_buffer as _,
        b"clReleaseCommandBufferKHR" => release_buffer as _,
        b"clCommandBarrierWithWaitListKHR" => record::barrier as _,
        b"clCommandCopyBufferKHR" => record::copy as _,
        b"clCommandCopyBufferRectKHR" => record::copy_rect as _,
        b"clCommandCopyBufferToImageKHR" => record::copy_to_image as _,
        b"clCommandCopyImageKHR" => record::copy_image as _,
        b"clCommandCopyImageToBufferKHR" => record::copy_from_image as _,
        b"clCommandFillBufferKHR" => record::fill as _,
        b"clCommandFillImageKHR" => record::fill_image as _,
        b"clCommandNDRangeKernelKHR" => record::launch as _,
        b"clCommandSVMMemcpyKHR" => record::copy_svm as _,
        b"clCommandSVMMemFillKHR" => record::fill_svm as _,
        b"clUpdateMutableCommandsKHR" => return Some((MUTABLE_DISPATCH, mutable::update as _)),
        b"clGetMutableCommandInfoKHR" => return Some((MUTABLE_DISPATCH, mutable::get_info as _)),
        _ => return None,
    };
    Some(("cl_khr_command_buffer", function))
}

pub fn device_info(key: cl_device_info) -> Option<Answer> {
    Some(match key {
        CL_DEVICE_COMMAND_BUFFER_CAPABILITIES_KHR => (CL_COMMAND_BUFFER_CAPABILITY_KERNEL_PRINTF_KHR
            | CL_COMMAND_BUFFER_CAPABILITY_SIMULTANEOUS_USE_KHR)
            .into(),
        CL_DEVICE_COMMAND_BUFFER_SUPPORTED_QUEUE_PROPERTIES_KHR => crate::queue::SUPPORTED_PROPERTIES.into(),
        CL_DEVICE_COMMAND_BUFFER_REQUIRED_QUEUE_PROPERTIES_KHR => 0u64.into(),
        CL_DEVICE_MUTABLE_DISPATCH_CAPABILITIES_KHR => mutable::ALL_FIELDS.into(),
        _ => return None,
    })
}

/// Checks a list of bit fields against the names that it may have, each with its valid bits.
fn check_bit_fields(list: &[u64], valid: &[(u64, u64)]) -> Result<()> {
    for [name, bits] in property_pairs(list, Code::InvalidValue)? {
        let Some((_, allowed)) = valid.iter().find(|(known, _)| known == name) else {
            refuse!(InvalidValue, "the property {name:#x} is not one that this call takes");
        };
        require!(
            bits & !allowed == 0,
            InvalidValue,
            "{bits:#x} is not a valid value for the property {name:#x}"
        );
    }
    Ok(())
}

fn property(list: &[u64], name: u64) -> Option<u64> {
    list.as_chunks().0.iter().find(|[known, _]| *known == name).map(|[_, value]| *value)
}

fn is_mutable(buffer: &CommandBuffer) -> bool {
    property(&buffer.property_list, FLAGS).is_some_and(|flags| flags & CL_COMMAND_BUFFER_MUTABLE_KHR != 0)
}

/// # Safety
/// `queues` must be null or hold `count` handles.
unsafe fn only_queue(count: cl_uint, queues: *const cl_command_queue) -> Result<cl_command_queue> {
    require!(count == 1, InvalidValue, "num_queues is {count}, and a command buffer has one queue");
    // SAFETY: the caller promises it.
    unsafe { required(queues, "queues") }
}

unsafe extern "C" fn create(
    count: cl_uint,
    queues: *const cl_command_queue,
    properties: *const u64,
    code: *mut cl_int,
) -> RawHandle {
    // SAFETY: the application passes its queues, a closed list, and a place for the code.
    let (queue, list, code) =
        unsafe { (only_queue(count, queues), property_list(properties), Out::new(code)) };
    creating("clCreateCommandBufferKHR", queue.clone().unwrap_or_default(), code, || {
        let queue = find::<Queue>(queue?, "each of queues")?;
        let flags = CL_COMMAND_BUFFER_SIMULTANEOUS_USE_KHR | CL_COMMAND_BUFFER_MUTABLE_KHR;
        check_bit_fields(
            &list,
            &[(FLAGS, flags), (ASSERTS, CL_MUTABLE_DISPATCH_ASSERT_NO_ADDITIONAL_WORK_GROUPS_KHR)],
        )?;
        Ok(publish(CommandBuffer::new(queue, list)))
    })
}

extern "C" fn finalize(buffer: RawHandle) -> cl_int {
    boundary("clFinalizeCommandBufferKHR", buffer, || {
        find::<CommandBuffer>(buffer, "command_buffer")?.finalize()
    })
}

unsafe extern "C" fn enqueue(
    count: cl_uint,
    queues: *const cl_command_queue,
    buffer: RawHandle,
    wait_count: cl_uint,
    wait_list: *const cl_event,
    event: *mut cl_event,
) -> cl_int {
    boundary("clEnqueueCommandBufferKHR", buffer, || {
        let buffer = find::<CommandBuffer>(buffer, "command_buffer")?;
        // SAFETY: the application passes its queues, its wait list and a place for the event.
        let enqueue = unsafe {
            let queue = if count == 0 && queues.is_null() {
                handle_of(&buffer.queue)
            } else {
                only_queue(count, queues)?
            };
            Enqueue::new(queue, wait_count, wait_list, event)
        };
        enqueue.decode(CL_COMMAND_COMMAND_BUFFER_KHR)?.submit_with(|submission| buffer.enqueue(submission))
    })
}

unsafe extern "C" fn get_info(
    buffer: RawHandle,
    key: cl_uint,
    capacity: usize,
    value: *mut c_void,
    size: *mut usize,
) -> cl_int {
    // SAFETY: the application passes places for the reply.
    unsafe { Question::new(capacity, value, size) }.answer("clGetCommandBufferInfoKHR", buffer, || {
        let buffer = find::<CommandBuffer>(buffer, "command_buffer")?;
        Ok(match key {
            CL_COMMAND_BUFFER_NUM_QUEUES_KHR => 1u32.into(),
            CL_COMMAND_BUFFER_QUEUES_KHR => handle_of(&buffer.queue).into(),
            CL_COMMAND_BUFFER_REFERENCE_COUNT_KHR => buffer.handle().references().into(),
            CL_COMMAND_BUFFER_STATE_KHR => match buffer.state() {
                State::Recording => CL_COMMAND_BUFFER_STATE_RECORDING_KHR.into(),
                State::Finalized => CL_COMMAND_BUFFER_STATE_FINALIZED_KHR.into(),
                State::Executable => CL_COMMAND_BUFFER_STATE_EXECUTABLE_KHR.into(),
            },
            CL_COMMAND_BUFFER_PROPERTIES_ARRAY_KHR => Answer::list(buffer.property_list.iter().copied()),
            CL_COMMAND_BUFFER_CONTEXT_KHR => handle_of(&buffer.queue.context).into(),
            _ => return Err(unknown_key(key)),
        })
    })
}

extern "C" fn retain_buffer(buffer: RawHandle) -> cl_int {
    retain::<CommandBuffer>("clRetainCommandBufferKHR", buffer)
}

extern "C" fn release_buffer(buffer: RawHandle) -> cl_int {
    release::<CommandBuffer>("clReleaseCommandBufferKHR", buffer)
}
