//! Creating buffers, and what all memory objects have in common.

pub mod device_address;
pub mod flags;
pub mod svm;
pub mod transfer;
pub mod unified;

use crate::prelude::*;
use gantry_runtime::memory::{Backing, Copy, Layout, Region};

/// A memory object that is a buffer or a sub-buffer.
pub fn find_buffer(handle: cl_mem, name: &str) -> Result<Arc<Memory>> {
    let memory = find::<Memory>(handle, name)?;
    require!(memory.image.is_none(), InvalidMemObject, "{name} is an image, not a buffer");
    Ok(memory)
}

/// A box in the application's memory.
///
/// # Safety
/// `pointer` must be null, or the box must stay valid until the command that uses it is done.
pub unsafe fn host_region(pointer: *const c_void, layout: Layout) -> Result<Region> {
    require!(!pointer.is_null(), InvalidValue, "ptr is NULL");
    // SAFETY: the caller promises it.
    Ok(unsafe { Region::new(pointer.expose_provenance(), layout, None) })
}

/// # Safety
/// `host` must be null or hold `size` bytes, for as long as `flags` requires.
unsafe fn new_buffer(
    context: cl_context,
    properties: Vec<cl_mem_properties>,
    flags: cl_mem_flags,
    size: usize,
    host: *mut c_void,
) -> Result<cl_mem> {
    let context = find::<Context>(context, "context")?;
    let usage = device_address::buffer_usage(flags, properties)?;
    gantry_runtime::memory::check_size(size)?;
    flags::check_host_pointer(flags, host)?;
    if flags & CL_MEM_COPY_HOST_PTR != 0 {
        context.shared_memory.find_host_range(host.addr(), size, Code::InvalidBufferSize)?;
    }
    // SAFETY: each backing holds `size` bytes, and the caller promises those of `host`.
    unsafe {
        let backing = match flags & CL_MEM_USE_HOST_PTR {
            0 => Backing::allocate(size)?,
            _ => Backing::borrow(&context, host.expose_provenance(), size)?,
        };
        let buffer = Arc::new(Memory::new(context, usage, backing, size));
        if flags & CL_MEM_COPY_HOST_PTR != 0 {
            Copy::new("initialise", host_region(host, Layout::flat(0, size))?, buffer.range(0, size)?)
                .run_now(&buffer.context)?;
        }
        if buffer.usage.is_addressed {
            buffer.context.addressed_buffers.add(&buffer);
        }
        Ok(publish(buffer))
    }
}

pub unsafe extern "C" fn create_buffer(
    context: cl_context,
    flags: cl_mem_flags,
    size: usize,
    host: *mut c_void,
    code: *mut cl_int,
) -> cl_mem {
    // SAFETY: the application passes memory of this size, and a place for the code.
    unsafe {
        creating("clCreateBuffer", context, Out::new(code), || {
            new_buffer(context, Vec::new(), flags, size, host)
        })
    }
}

pub unsafe extern "C" fn create_buffer_with_properties(
    context: cl_context,
    properties: *const cl_mem_properties,
    flags: cl_mem_flags,
    size: usize,
    host: *mut c_void,
    code: *mut cl_int,
) -> cl_mem {
    // SAFETY: the application passes a closed list, memory of this size, and a place for the code.
    unsafe {
        creating("clCreateBufferWithProperties", context, Out::new(code), || {
            new_buffer(context, property_list(properties), flags, size, host)
        })
    }
}

pub unsafe extern "C" fn create_sub_buffer(
    buffer: cl_mem,
    flags: cl_mem_flags,
    kind: cl_buffer_create_type,
    info: *const c_void,
    code: *mut cl_int,
) -> cl_mem {
    // SAFETY: the application passes a place for the code.
    creating("clCreateSubBuffer", buffer, unsafe { Out::new(code) }, || {
        let parent = find_buffer(buffer, "buffer")?;
        require!(
            kind == CL_BUFFER_CREATE_TYPE_REGION,
            InvalidValue,
            "buffer_create_type {kind:#x} is not valid"
        );
        // SAFETY: for this type the application passes a region.
        let region = unsafe { required(info.cast::<cl_buffer_region>(), "buffer_create_info") }?;
        let usage = flags::inherited_usage(flags, Vec::new(), &parent.usage)?;
        Ok(publish(Arc::new(parent.sub_buffer(usage, region.origin, region.size)?)))
    })
}

pub extern "C" fn retain_memory(memory: cl_mem) -> cl_int {
    retain::<Memory>("clRetainMemObject", memory)
}

pub extern "C" fn release_memory(memory: cl_mem) -> cl_int {
    release::<Memory>("clReleaseMemObject", memory)
}

pub unsafe extern "C" fn set_destructor(
    memory: cl_mem,
    callback: Option<HandleCallback>,
    user_data: *mut c_void,
) -> cl_int {
    boundary("clSetMemObjectDestructorCallback", memory, || {
        // SAFETY: the application's callback stays valid until it has been called.
        find::<Memory>(memory, "memobj")?.on_destruction(unsafe { destructor(callback, memory, user_data) }?);
        Ok(())
    })
}

pub unsafe extern "C" fn get_info(
    memory: cl_mem,
    key: cl_mem_info,
    capacity: usize,
    value: *mut c_void,
    size: *mut usize,
) -> cl_int {
    // SAFETY: the application passes places for the reply.
    unsafe { Question::new(capacity, value, size) }.answer("clGetMemObjectInfo", memory, || {
        let memory = find::<Memory>(memory, "memobj")?;
        let backing = memory.root_backing();
        Ok(match key {
            CL_MEM_TYPE => crate::image::memory_type(&memory).into(),
            CL_MEM_FLAGS => memory.usage.flags.into(),
            CL_MEM_PROPERTIES => Answer::list(memory.usage.properties.iter().copied()),
            CL_MEM_SIZE => memory.size().into(),
            CL_MEM_HOST_PTR => {
                if matches!(backing, Backing::Host { .. }) { memory.address() } else { 0 }.into()
            }
            CL_MEM_USES_SVM_POINTER => memory.is_in_shared_memory().into(),
            CL_MEM_MAP_COUNT => (memory.map_count() as cl_uint).into(),
            CL_MEM_REFERENCE_COUNT => memory.handle().references().into(),
            CL_MEM_CONTEXT => handle_of(&memory.context).into(),
            CL_MEM_ASSOCIATED_MEMOBJECT => {
                memory.parent().map_or(null_mut(), |(parent, _)| handle_of(parent)).into()
            }
            CL_MEM_OFFSET => memory.parent().map_or(0, |(_, offset)| offset).into(),
            CL_MEM_DEVICE_ADDRESS_EXT => device_address::addresses(&memory)?,
            _ => return Err(unknown_key(key)),
        })
    })
}
