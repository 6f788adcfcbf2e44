//! Command queues, markers and barriers.

use crate::event::find_events;
use crate::prelude::*;
use gantry_runtime::Submission;
use gantry_runtime::queue::{Hints, Priority, Properties};

pub const SUPPORTED_PROPERTIES: cl_command_queue_properties =
    CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE | CL_QUEUE_PROFILING_ENABLE;

fn decode(bits: cl_command_queue_properties) -> Result<Properties> {
    let on_device = bits & (CL_QUEUE_ON_DEVICE | CL_QUEUE_ON_DEVICE_DEFAULT);
    let is_out_of_order = bits & CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE != 0;
    let is_coherent = on_device == 0 || (is_out_of_order && on_device != CL_QUEUE_ON_DEVICE_DEFAULT);
    let is_valid = is_coherent && bits & !(SUPPORTED_PROPERTIES | on_device) == 0;
    require!(is_valid, InvalidValue, "the queue properties {bits:#x} are not valid");
    require!(on_device == 0, InvalidQueueProperties, "the device has no on-device queues");
    Ok(Properties {
        is_out_of_order,
        is_profiled: bits & CL_QUEUE_PROFILING_ENABLE != 0,
        hints: Hints::default(),
    })
}

fn encode(properties: Properties) -> cl_command_queue_properties {
    (u64::from(properties.is_out_of_order) * CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE)
        | (u64::from(properties.is_profiled) * CL_QUEUE_PROFILING_ENABLE)
}

fn decode_list(list: &[cl_queue_properties]) -> Result<Properties> {
    let pairs = property_pairs(list, Code::InvalidValue)?;
    let (bits, others): (Vec<[u64; 2]>, Vec<_>) =
        pairs.iter().partition(|[name, _]| *name == CL_QUEUE_PROPERTIES.into());
    let mut properties = decode(bits.first().map_or(0, |[_, bits]| *bits))?;
    let hints = &mut properties.hints;
    for [name, value] in others {
        match (name, cl_uint::try_from(value)) {
            (CL_QUEUE_PRIORITY_KHR, Ok(CL_QUEUE_PRIORITY_HIGH_KHR)) => hints.priority = Priority::High,
            (CL_QUEUE_PRIORITY_KHR, Ok(CL_QUEUE_PRIORITY_MED_KHR)) => hints.priority = Priority::Medium,
            (CL_QUEUE_PRIORITY_KHR, Ok(CL_QUEUE_PRIORITY_LOW_KHR)) => hints.priority = Priority::Low,
            (CL_QUEUE_THROTTLE_KHR, Ok(CL_QUEUE_THROTTLE_HIGH_KHR | CL_QUEUE_THROTTLE_MED_KHR)) => {}
            (CL_QUEUE_THROTTLE_KHR, Ok(CL_QUEUE_THROTTLE_LOW_KHR)) => hints.saves_energy = true,
            (CL_QUEUE_PRIORITY_KHR | CL_QUEUE_THROTTLE_KHR, _) => {
                refuse!(InvalidValue, "the hint {name:#x} is {value:#x}, which is not high, medium or low")
            }
            _ => refuse!(InvalidValue, "the property {name:#x} is not one that a host queue has"),
        }
    }
    Ok(properties)
}

pub unsafe extern "C" fn create(
    context: cl_context,
    device: cl_device_id,
    properties: cl_command_queue_properties,
    code: *mut cl_int,
) -> cl_command_queue {
    // SAFETY: the application passes a place for the code.
    creating("clCreateCommandQueue", context, unsafe { Out::new(code) }, || {
        Ok(publish(Queue::new(
            find(context, "context")?,
            find(device, "device")?,
            decode(properties)?,
            Vec::new(),
        )?))
    })
}

pub unsafe extern "C" fn create_with_properties(
    context: cl_context,
    device: cl_device_id,
    properties: *const cl_queue_properties,
    code: *mut cl_int,
) -> cl_command_queue {
    // SAFETY: the application passes a closed list, and a place for the code.
    let (list, code) = unsafe { (property_list(properties), Out::new(code)) };
    creating("clCreateCommandQueueWithProperties", context, code, || {
        Ok(publish(Queue::new(
            find(context, "context")?,
            find(device, "device")?,
            decode_list(&list)?,
            list,
        )?))
    })
}

pub extern "C" fn retain_queue(queue: cl_command_queue) -> cl_int {
    retain::<Queue>("clRetainCommandQueue", queue)
}

pub extern "C" fn release_queue(queue: cl_command_queue) -> cl_int {
    boundary("clReleaseCommandQueue", queue, || {
        let queue = find::<Queue>(queue, "command_queue")?;
        queue.flush();
        gantry_runtime::handle::release(queue)
    })
}

pub unsafe extern "C" fn get_info(
    queue: cl_command_queue,
    key: cl_command_queue_info,
    capacity: usize,
    value: *mut c_void,
    size: *mut usize,
) -> cl_int {
    // SAFETY: the application passes places for the reply.
    unsafe { Question::new(capacity, value, size) }.answer("clGetCommandQueueInfo", queue, || {
        let queue = find::<Queue>(queue, "command_queue")?;
        Ok(match key {
            CL_QUEUE_CONTEXT => handle_of(&queue.context).into(),
            CL_QUEUE_DEVICE => handle_of(&queue.device).into(),
            CL_QUEUE_REFERENCE_COUNT => queue.handle().references().into(),
            CL_QUEUE_PROPERTIES => encode(queue.properties()).into(),
            CL_QUEUE_PROPERTIES_ARRAY => Answer::list(queue.property_list.iter().copied()),
            CL_QUEUE_DEVICE_DEFAULT => 0usize.into(),
            CL_QUEUE_SIZE => refuse!(InvalidCommandQueue, "only an on-device queue has a CL_QUEUE_SIZE"),
            _ => return Err(unknown_key(key)),
        })
    })
}

pub unsafe extern "C" fn set_property(
    queue: cl_command_queue,
    changed: cl_command_queue_properties,
    enable: cl_bool,
    old: *mut cl_command_queue_properties,
) -> cl_int {
    boundary("clSetCommandQueueProperty", queue, || {
        let queue = find::<Queue>(queue, "command_queue")?;
        decode(changed)?;
        let bits = encode(queue.properties());
        // SAFETY: the application passes a place for the result.
        unsafe { Out::new(old) }.put(bits);
        queue.set_properties(decode(if enable == CL_FALSE { bits & !changed } else { bits | changed })?);
        Ok(())
    })
}

pub extern "C" fn flush(queue: cl_command_queue) -> cl_int {
    boundary("clFlush", queue, || find::<Queue>(queue, "command_queue").map(|queue| queue.flush()))
}

pub extern "C" fn finish(queue: cl_command_queue) -> cl_int {
    boundary("clFinish", queue, || {
        let queue = find::<Queue>(queue, "command_queue")?;
        queue.finish();
        queue.take_unseen_failure()
    })
}

pub unsafe extern "C" fn marker_with_wait_list(
    queue: cl_command_queue,
    wait_count: cl_uint,
    wait_list: *const cl_event,
    event: *mut cl_event,
) -> cl_int {
    // SAFETY: the application passes its wait list and a place for the event.
    let enqueue = unsafe { Enqueue::new(queue, wait_count, wait_list, event) };
    enqueue.run("clEnqueueMarkerWithWaitList", CL_COMMAND_MARKER, |command| command.submit_marker(false))
}

pub unsafe extern "C" fn barrier_with_wait_list(
    queue: cl_command_queue,
    wait_count: cl_uint,
    wait_list: *const cl_event,
    event: *mut cl_event,
) -> cl_int {
    // SAFETY: the application passes its wait list and a place for the event.
    let enqueue = unsafe { Enqueue::new(queue, wait_count, wait_list, event) };
    enqueue.run("clEnqueueBarrierWithWaitList", CL_COMMAND_BARRIER, |command| command.submit_marker(true))
}

pub unsafe extern "C" fn marker(queue: cl_command_queue, event: *mut cl_event) -> cl_int {
    // SAFETY: the application passes a place for the event.
    unsafe { Enqueue::new(queue, 0, std::ptr::null(), event) }.run(
        "clEnqueueMarker",
        CL_COMMAND_MARKER,
        |command| {
            require!(!event.is_null(), InvalidValue, "event is NULL");
            command.submit_marker(false)
        },
    )
}

pub extern "C" fn barrier(queue: cl_command_queue) -> cl_int {
    // SAFETY: null is always allowed.
    let enqueue = unsafe { Enqueue::new(queue, 0, std::ptr::null(), null_mut()) };
    enqueue.run("clEnqueueBarrier", CL_COMMAND_BARRIER, |command| command.submit_marker(true))
}

pub unsafe extern "C" fn wait_for_events(
    queue: cl_command_queue,
    count: cl_uint,
    events: *const cl_event,
) -> cl_int {
    boundary("clEnqueueWaitForEvents", queue, || {
        let queue = find::<Queue>(queue, "command_queue")?;
        // SAFETY: the application passes a list of this length.
        let events = find_events(unsafe { list(events, count as usize, "event_list") }?)?;
        queue.context.check_owns(&*events[0], "an event in event_list")?;
        Submission::new(queue, CL_COMMAND_BARRIER, events, false).submit_marker(true).map(drop)
    })
}
