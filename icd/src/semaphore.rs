//! `cl_khr_semaphore`.

use crate::prelude::*;
use gantry_runtime::{Semaphore, Submission};

const TYPE: u64 = CL_SEMAPHORE_TYPE_KHR as u64;
const DEVICES: u64 = CL_SEMAPHORE_DEVICE_HANDLE_LIST_KHR as u64;

pub fn extension_function(name: &[u8]) -> Option<(&'static str, *mut c_void)> {
    let function = match name {
        b"clCreateSemaphoreWithPropertiesKHR" => create as *mut c_void,
        b"clEnqueueSignalSemaphoresKHR" => signal as _,
        b"clEnqueueWaitSemaphoresKHR" => wait as _,
        b"clGetSemaphoreInfoKHR" => get_info as _,
        b"clGetSemaphoreHandleForTypeKHR" => export as _,
        b"clRetainSemaphoreKHR" => retain_semaphore as _,
        b"clReleaseSemaphoreKHR" => release_semaphore as _,
        _ => return None,
    };
    Some(("cl_khr_semaphore", function))
}

/// The list with its closing zero, and the device that it names. It is no list of pairs, as devices end in a zero too.
///
/// # Safety
/// `properties` must be a closed list.
unsafe fn decode(properties: *const u64) -> Result<(Vec<u64>, Option<Arc<Device>>)> {
    let (mut list, mut has_type, mut device) = (Vec::new(), false, None);
    let mut next = || {
        // SAFETY: the caller promises every word up to the closing zero, and nothing is read after that.
        list.push(unsafe { *properties.add(list.len()) });
        list[list.len() - 1]
    };
    loop {
        match next() {
            0 => break,
            TYPE if !has_type => {
                has_type = next() == u64::from(CL_SEMAPHORE_TYPE_BINARY_KHR);
                require!(has_type, InvalidProperty, "the type must be CL_SEMAPHORE_TYPE_BINARY_KHR");
            }
            DEVICES if device.is_none() => {
                device = Some(find::<Device>(next() as RawHandle, "the device in sema_props")?);
                require!(next() == 0, InvalidDevice, "sema_props lists more than one device");
            }
            TYPE | DEVICES => refuse!(InvalidProperty, "sema_props has the same name twice"),
            name => refuse!(InvalidProperty, "the property {name:#x} is not one that a semaphore has"),
        }
    }
    require!(has_type, InvalidValue, "sema_props lacks CL_SEMAPHORE_TYPE_KHR");
    Ok((list, device))
}

unsafe extern "C" fn create(context: cl_context, properties: *const u64, code: *mut cl_int) -> RawHandle {
    // SAFETY: the application passes a place for the code.
    creating("clCreateSemaphoreWithPropertiesKHR", context, unsafe { Out::new(code) }, || {
        let context = find::<Context>(context, "context")?;
        require!(!properties.is_null(), InvalidValue, "sema_props is NULL");
        // SAFETY: the application passes a closed list.
        let (list, device) = unsafe { decode(properties) }?;
        require!(
            device.is_some() || context.devices.len() == 1,
            InvalidProperty,
            "context has several devices, so sema_props must name one"
        );
        let device = device.unwrap_or_else(|| context.devices[0].clone());
        Ok(publish(Semaphore::new(context, device, list)?))
    })
}

/// Signals and waits differ only in what is submitted. A binary semaphore has no payload.
macro_rules! command_entry_point {
    ($name:ident, $call:literal, $kind:expr) => {
        unsafe extern "C" fn $name(
            queue: cl_command_queue,
            count: cl_uint,
            semaphores: *const RawHandle,
            _payloads: *const u64,
            wait_count: cl_uint,
            wait_list: *const cl_event,
            event: *mut cl_event,
        ) -> cl_int {
            // SAFETY: the application passes its wait list and a place for the event.
            unsafe { Enqueue::new(queue, wait_count, wait_list, event) }.run($call, $kind, |command| {
                // SAFETY: the application passes a list of this length.
                let handles = unsafe { list(semaphores, count as usize, "sema_objects") }?;
                let semaphores =
                    handles.iter().map(|&handle| find::<Semaphore>(handle, "each of sema_objects"));
                let semaphores = semaphores.collect::<Result<Vec<_>>>()?;
                command.submit_with(|submission: &Submission| Semaphore::$name(&semaphores, submission))
            })
        }
    };
}
command_entry_point!(signal, "clEnqueueSignalSemaphoresKHR", CL_COMMAND_SEMAPHORE_SIGNAL_KHR);
command_entry_point!(wait, "clEnqueueWaitSemaphoresKHR", CL_COMMAND_SEMAPHORE_WAIT_KHR);

unsafe extern "C" fn get_info(
    semaphore: RawHandle,
    key: cl_uint,
    capacity: usize,
    value: *mut c_void,
    size: *mut usize,
) -> cl_int {
    // SAFETY: the application passes places for the reply.
    unsafe { Question::new(capacity, value, size) }.answer("clGetSemaphoreInfoKHR", semaphore, || {
        let semaphore = find::<Semaphore>(semaphore, "sema_object")?;
        Ok(match key {
            CL_SEMAPHORE_CONTEXT_KHR => handle_of(&semaphore.context).into(),
            CL_SEMAPHORE_REFERENCE_COUNT_KHR => semaphore.handle().references().into(),
            CL_SEMAPHORE_PROPERTIES_KHR => Answer::list(semaphore.property_list.iter().copied()),
            CL_SEMAPHORE_TYPE_KHR => CL_SEMAPHORE_TYPE_BINARY_KHR.into(),
            CL_SEMAPHORE_PAYLOAD_KHR => u64::from(semaphore.is_signalled()).into(),
            CL_SEMAPHORE_DEVICE_HANDLE_LIST_KHR => handle_of(&semaphore.device).into(),
            _ => return Err(unknown_key(key)),
        })
    })
}

/// It belongs to `cl_khr_external_semaphore`, which Gantry lacks, but programs look it up with the others.
extern "C" fn export(
    semaphore: RawHandle,
    device: cl_device_id,
    handle_type: cl_uint,
    _capacity: usize,
    _handle: *mut c_void,
    _size: *mut usize,
) -> cl_int {
    boundary("clGetSemaphoreHandleForTypeKHR", semaphore, || {
        find::<Semaphore>(semaphore, "sema_object")?
            .context
            .check_device(&*find::<Device>(device, "device")?)?;
        refuse!(
            InvalidValue,
            "sema_object was not created for export as type {handle_type:#x}, and none can be"
        )
    })
}

extern "C" fn retain_semaphore(semaphore: RawHandle) -> cl_int {
    retain::<Semaphore>("clRetainSemaphoreKHR", semaphore)
}

extern "C" fn release_semaphore(semaphore: RawHandle) -> cl_int {
    release::<Semaphore>("clReleaseSemaphoreKHR", semaphore)
}
