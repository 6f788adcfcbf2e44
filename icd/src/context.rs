//! Contexts.

use crate::device::{device_of_type, find_devices};
use crate::platform::check_platform;
use crate::prelude::*;
use gantry_runtime::context::ErrorListener;
use std::ffi::CString;

type Notify = Option<unsafe extern "C" fn(*const c_char, *const c_void, usize, *mut c_void)>;

fn check_properties(properties: &[cl_context_properties]) -> Result<()> {
    for &[name, value] in property_pairs(properties, Code::InvalidProperty)? {
        match name {
            CL_CONTEXT_PLATFORM => check_platform(value as cl_platform_id)?,
            CL_CONTEXT_INTEROP_USER_SYNC => {
                require!(
                    matches!(value, 0 | 1),
                    InvalidProperty,
                    "CL_CONTEXT_INTEROP_USER_SYNC is not a cl_bool"
                );
            }
            _ => refuse!(InvalidProperty, "the context property {name:#x} is not supported"),
        }
    }
    Ok(())
}

/// # Safety
/// The arguments must be as `clCreateContext` requires.
unsafe fn create_with(
    properties: *const cl_context_properties,
    notify: Notify,
    user_data: *mut c_void,
    devices: impl FnOnce() -> Result<Vec<Arc<Device>>>,
) -> Result<cl_context> {
    // SAFETY: the caller promises the list.
    let properties = unsafe { property_list(properties) };
    check_properties(&properties)?;
    check_callback(&notify, user_data)?;
    let user_data = Opaque::new(user_data);
    let listener = notify.map(|notify| -> ErrorListener {
        Box::new(move |message| {
            let message = CString::new(message.replace('\0', " ")).unwrap_or_default();
            // SAFETY: the application's callback stays valid for as long as the context.
            unsafe { notify(message.as_ptr(), std::ptr::null(), 0, user_data.get()) };
        })
    });
    Ok(publish(Context::new(devices()?, properties, listener)))
}

pub unsafe extern "C" fn create(
    properties: *const cl_context_properties,
    device_count: cl_uint,
    devices: *const cl_device_id,
    notify: Notify,
    user_data: *mut c_void,
    code: *mut cl_int,
) -> cl_context {
    // SAFETY: the application passes lists of the stated lengths, and a place for the code.
    unsafe {
        creating("clCreateContext", null_mut(), Out::new(code), || {
            create_with(properties, notify, user_data, || {
                find_devices(list(devices, device_count as usize, "devices")?)
            })
        })
    }
}

pub unsafe extern "C" fn create_from_type(
    properties: *const cl_context_properties,
    kind: cl_device_type,
    notify: Notify,
    user_data: *mut c_void,
    code: *mut cl_int,
) -> cl_context {
    // SAFETY: the application passes a closed list, and a place for the code.
    unsafe {
        creating("clCreateContextFromType", null_mut(), Out::new(code), || {
            create_with(properties, notify, user_data, || Ok(vec![device_of_type(kind)?]))
        })
    }
}

pub extern "C" fn retain_context(context: cl_context) -> cl_int {
    retain::<Context>("clRetainContext", context)
}

pub extern "C" fn release_context(context: cl_context) -> cl_int {
    release::<Context>("clReleaseContext", context)
}

pub unsafe extern "C" fn get_info(
    context: cl_context,
    key: cl_context_info,
    capacity: usize,
    value: *mut c_void,
    size: *mut usize,
) -> cl_int {
    // SAFETY: the application passes places for the reply.
    unsafe { Question::new(capacity, value, size) }.answer("clGetContextInfo", context, || {
        let context = find::<Context>(context, "context")?;
        Ok(match key {
            CL_CONTEXT_REFERENCE_COUNT => context.handle().references().into(),
            CL_CONTEXT_NUM_DEVICES => (context.devices.len() as cl_uint).into(),
            CL_CONTEXT_DEVICES => Answer::list(context.devices.iter().map(handle_of)),
            CL_CONTEXT_PROPERTIES => Answer::list(context.properties.iter().copied()),
            _ => return Err(unknown_key(key)),
        })
    })
}

pub unsafe extern "C" fn set_destructor(
    context: cl_context,
    callback: Option<HandleCallback>,
    user_data: *mut c_void,
) -> cl_int {
    boundary("clSetContextDestructorCallback", context, || {
        // SAFETY: the application's callback stays valid until it has been called.
        find::<Context>(context, "context")?
            .on_destruction(unsafe { destructor(callback, context, user_data) }?);
        Ok(())
    })
}
