//! Events, their callbacks and their times.

use crate::prelude::*;
use gantry_runtime::queue::Events;

/// Events that must all belong to one context.
pub fn find_events(handles: &[cl_event]) -> Result<Events> {
    let events = handles
        .iter()
        .map(|&handle| find::<Event>(handle, "each of event_list"))
        .collect::<Result<Events>>()?;
    events.iter().try_for_each(|event| events[0].context().check_owns(&**event, "an event in event_list"))?;
    Ok(events)
}

pub unsafe extern "C" fn wait(count: cl_uint, events: *const cl_event) -> cl_int {
    // SAFETY: the application passes a list of this length.
    let handles = unsafe { list(events, count as usize, "event_list") };
    let first = handles.as_ref().map_or(null_mut(), |handles| handles[0]);
    boundary("clWaitForEvents", first, || Event::wait_for_all(&find_events(handles?)?))
}

pub unsafe extern "C" fn create_user(context: cl_context, code: *mut cl_int) -> cl_event {
    // SAFETY: the application passes a place for the code.
    let code = unsafe { Out::new(code) };
    creating("clCreateUserEvent", context, code, || Ok(publish(Event::user(find(context, "context")?))))
}

pub extern "C" fn set_user_status(event: cl_event, status: cl_int) -> cl_int {
    boundary("clSetUserEventStatus", event, || find::<Event>(event, "event")?.resolve(status))
}

pub extern "C" fn retain_event(event: cl_event) -> cl_int {
    retain::<Event>("clRetainEvent", event)
}

pub extern "C" fn release_event(event: cl_event) -> cl_int {
    release::<Event>("clReleaseEvent", event)
}

pub unsafe extern "C" fn set_callback(
    event: cl_event,
    status: cl_int,
    callback: Option<unsafe extern "C" fn(cl_event, cl_int, *mut c_void)>,
    user_data: *mut c_void,
) -> cl_int {
    boundary("clSetEventCallback", event, || {
        let event = find::<Event>(event, "event")?;
        let (callback, user_data) = (required_callback(callback)?, Opaque::new(user_data));
        require!(
            matches!(status, CL_SUBMITTED | CL_RUNNING | CL_COMPLETE),
            InvalidValue,
            "command_exec_callback_type {status} is not CL_SUBMITTED, CL_RUNNING or CL_COMPLETE"
        );
        // The callback keeps its event alive, even if the application has let go of it.
        let kept = event.clone();
        // SAFETY: the application's callback stays valid until it has been called.
        event.on_status(status, move |status| unsafe { callback(handle_of(&kept), status, user_data.get()) });
        Ok(())
    })
}

pub unsafe extern "C" fn get_info(
    event: cl_event,
    key: cl_event_info,
    capacity: usize,
    value: *mut c_void,
    size: *mut usize,
) -> cl_int {
    // SAFETY: the application passes places for the reply.
    unsafe { Question::new(capacity, value, size) }.answer("clGetEventInfo", event, || {
        let event = find::<Event>(event, "event")?;
        Ok(match key {
            CL_EVENT_COMMAND_QUEUE => {
                event.command().map_or(null_mut(), |command| handle_of(&command.queue)).into()
            }
            CL_EVENT_COMMAND_TYPE => event.command().map_or(CL_COMMAND_USER, |command| command.kind).into(),
            CL_EVENT_COMMAND_EXECUTION_STATUS => event.poll().into(),
            CL_EVENT_CONTEXT => handle_of(event.context()).into(),
            CL_EVENT_REFERENCE_COUNT => event.handle().references().into(),
            _ => return Err(unknown_key(key)),
        })
    })
}

pub unsafe extern "C" fn get_profiling_info(
    event: cl_event,
    key: cl_profiling_info,
    capacity: usize,
    value: *mut c_void,
    size: *mut usize,
) -> cl_int {
    // SAFETY: the application passes places for the reply.
    unsafe { Question::new(capacity, value, size) }.answer("clGetEventProfilingInfo", event, || {
        let event = find::<Event>(event, "event")?;
        let status = match key {
            CL_PROFILING_COMMAND_QUEUED => CL_QUEUED,
            CL_PROFILING_COMMAND_SUBMIT => CL_SUBMITTED,
            CL_PROFILING_COMMAND_START => CL_RUNNING,
            CL_PROFILING_COMMAND_END | CL_PROFILING_COMMAND_COMPLETE => CL_COMPLETE,
            _ => return Err(unknown_key(key)),
        };
        event.time_of(status).map(Answer::from)
    })
}
