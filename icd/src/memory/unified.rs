//! `cl_intel_unified_shared_memory`.

use super::{flags, svm};
use crate::prelude::*;
use gantry_runtime::kernel::Argument;
use gantry_runtime::memory::{Unified, UnifiedKind};
use gantry_runtime::work::Hold;

const PLACEMENTS: cl_mem_alloc_flags_intel =
    CL_MEM_ALLOC_INITIAL_PLACEMENT_DEVICE_INTEL | CL_MEM_ALLOC_INITIAL_PLACEMENT_HOST_INTEL;

/// The entry point with this name.
pub fn function(name: &[u8]) -> Option<*mut c_void> {
    Some(match name {
        b"clHostMemAllocINTEL" => allocate_host as _,
        b"clDeviceMemAllocINTEL" => allocate_device as _,
        b"clSharedMemAllocINTEL" => allocate_shared as _,
        b"clMemFreeINTEL" => free as _,
        b"clMemBlockingFreeINTEL" => free_blocking as _,
        b"clGetMemAllocInfoINTEL" => get_info as _,
        b"clSetKernelArgMemPointerINTEL" => set_argument as _,
        b"clEnqueueMemFillINTEL" => fill as _,
        b"clEnqueueMemsetINTEL" => set_bytes as _,
        b"clEnqueueMemcpyINTEL" => copy as _,
        b"clEnqueueMigrateMemINTEL" => migrate as _,
        b"clEnqueueMemAdviseINTEL" => advise as _,
        _ => return None,
    })
}

/// All memory is the host's, so every kind allows every access.
pub fn device_capability(key: cl_device_info) -> Option<Answer> {
    const ALL: cl_bitfield = CL_UNIFIED_SHARED_MEMORY_ACCESS_INTEL
        | CL_UNIFIED_SHARED_MEMORY_ATOMIC_ACCESS_INTEL
        | CL_UNIFIED_SHARED_MEMORY_CONCURRENT_ACCESS_INTEL
        | CL_UNIFIED_SHARED_MEMORY_CONCURRENT_ATOMIC_ACCESS_INTEL;
    let keys = CL_DEVICE_HOST_MEM_CAPABILITIES_INTEL..=CL_DEVICE_SHARED_SYSTEM_MEM_CAPABILITIES_INTEL;
    keys.contains(&key).then(|| ALL.into())
}

fn allocation_flags(kind: UnifiedKind, properties: &[cl_mem_properties_intel]) -> Result<u64> {
    let mut flags = 0;
    for &[name, value] in property_pairs(properties, Code::InvalidProperty)? {
        require!(
            name == CL_MEM_ALLOC_FLAGS_INTEL,
            InvalidProperty,
            "the property {name:#x} is not supported"
        );
        flags = value;
    }
    let is_known = flags & !(CL_MEM_ALLOC_WRITE_COMBINED_INTEL | PLACEMENTS) == 0;
    require!(is_known, InvalidProperty, "the allocation flags {flags:#x} have unknown bits");
    require!(
        (flags & PLACEMENTS).count_ones() <= u32::from(kind == UnifiedKind::Shared),
        InvalidProperty,
        "only a shared allocation may have an initial placement, and only one"
    );
    Ok(flags)
}

/// # Safety
/// `properties` must be null or a closed list, and `code` null or writable.
unsafe fn allocate(
    kind: UnifiedKind,
    context: cl_context,
    device: cl_device_id,
    properties: *const cl_mem_properties_intel,
    size: usize,
    alignment: cl_uint,
    code: *mut cl_int,
) -> *mut c_void {
    let call = match kind {
        UnifiedKind::Host => "clHostMemAllocINTEL",
        UnifiedKind::Device => "clDeviceMemAllocINTEL",
        UnifiedKind::Shared => "clSharedMemAllocINTEL",
    };
    // SAFETY: the caller promises both.
    let (properties, code) = unsafe { (property_list(properties), Out::new(code)) };
    creating(call, context, code, || {
        let context = find::<Context>(context, "context")?;
        let has_device = kind == UnifiedKind::Device || !device.is_null();
        let device = has_device.then(|| find::<Device>(device, "device")).transpose()?;
        device.iter().try_for_each(|device| context.check_device(device))?;
        let unified = Unified { kind, device, flags: allocation_flags(kind, &properties)? };
        Ok(context.shared_memory.allocate_unified(size, alignment as usize, unified)? as *mut c_void)
    })
}

unsafe extern "C" fn allocate_host(
    context: cl_context,
    properties: *const cl_mem_properties_intel,
    size: usize,
    alignment: cl_uint,
    code: *mut cl_int,
) -> *mut c_void {
    // SAFETY: the application passes a closed list, and a place for the code.
    unsafe { allocate(UnifiedKind::Host, context, null_mut(), properties, size, alignment, code) }
}

unsafe extern "C" fn allocate_device(
    context: cl_context,
    device: cl_device_id,
    properties: *const cl_mem_properties_intel,
    size: usize,
    alignment: cl_uint,
    code: *mut cl_int,
) -> *mut c_void {
    // SAFETY: the application passes a closed list, and a place for the code.
    unsafe { allocate(UnifiedKind::Device, context, device, properties, size, alignment, code) }
}

unsafe extern "C" fn allocate_shared(
    context: cl_context,
    device: cl_device_id,
    properties: *const cl_mem_properties_intel,
    size: usize,
    alignment: cl_uint,
    code: *mut cl_int,
) -> *mut c_void {
    // SAFETY: the application passes a closed list, and a place for the code.
    unsafe { allocate(UnifiedKind::Shared, context, device, properties, size, alignment, code) }
}

fn free_as(call: &str, context: cl_context, pointer: *mut c_void, waits: bool) -> cl_int {
    boundary(call, context, || {
        let context = find::<Context>(context, "context")?;
        if pointer.is_null() { Ok(()) } else { context.shared_memory.free_unified(pointer.addr(), waits) }
    })
}

extern "C" fn free(context: cl_context, pointer: *mut c_void) -> cl_int {
    free_as("clMemFreeINTEL", context, pointer, false)
}

extern "C" fn free_blocking(context: cl_context, pointer: *mut c_void) -> cl_int {
    free_as("clMemBlockingFreeINTEL", context, pointer, true)
}

unsafe extern "C" fn get_info(
    context: cl_context,
    pointer: *const c_void,
    key: cl_mem_info_intel,
    capacity: usize,
    value: *mut c_void,
    size: *mut usize,
) -> cl_int {
    // SAFETY: the application passes places for the reply.
    unsafe { Question::new(capacity, value, size) }.answer("clGetMemAllocInfoINTEL", context, || {
        let context = find::<Context>(context, "context")?;
        let (storage, unified) = context.shared_memory.find_unified(pointer.addr()).unzip();
        Ok(match key {
            CL_MEM_ALLOC_TYPE_INTEL => Answer::from(match unified.map(|unified| unified.kind) {
                Some(UnifiedKind::Host) => CL_MEM_TYPE_HOST_INTEL,
                Some(UnifiedKind::Device) => CL_MEM_TYPE_DEVICE_INTEL,
                Some(UnifiedKind::Shared) => CL_MEM_TYPE_SHARED_INTEL,
                None => CL_MEM_TYPE_UNKNOWN_INTEL,
            }),
            CL_MEM_ALLOC_BASE_PTR_INTEL => storage.map_or(0, |storage| storage.address()).into(),
            CL_MEM_ALLOC_SIZE_INTEL => storage.map_or(0, |storage| storage.size()).into(),
            CL_MEM_ALLOC_DEVICE_INTEL => {
                unified.and_then(|unified| unified.device).as_ref().map_or(null_mut(), handle_of).into()
            }
            _ if cl_mem_properties_intel::from(key) == CL_MEM_ALLOC_FLAGS_INTEL => {
                unified.map_or(0, |unified| unified.flags).into()
            }
            _ => return Err(unknown_key(key)),
        })
    })
}

extern "C" fn set_argument(kernel: cl_kernel, index: cl_uint, pointer: *const c_void) -> cl_int {
    boundary("clSetKernelArgMemPointerINTEL", kernel, || {
        find::<Kernel>(kernel, "kernel")?
            .set_argument(index as usize, Argument::Pointer(pointer.expose_provenance()))
    })
}

unsafe extern "C" fn fill(
    queue: cl_command_queue,
    target: *mut c_void,
    pattern: *const c_void,
    pattern_size: usize,
    size: usize,
    wait_count: cl_uint,
    wait_list: *const cl_event,
    event: *mut cl_event,
) -> cl_int {
    // SAFETY: the application passes its wait list and a place for the event.
    let enqueue = unsafe { Enqueue::new(queue, wait_count, wait_list, event) };
    enqueue.run("clEnqueueMemFillINTEL", CL_COMMAND_MEMFILL_INTEL, |command| {
        // SAFETY: the application passes memory and a pattern of these sizes.
        command.submit(unsafe { svm::fill_work(command, target, "dst_ptr", pattern, pattern_size, size) }?)
    })
}

/// The extension has dropped this call, but its header still declares it.
unsafe extern "C" fn set_bytes(
    queue: cl_command_queue,
    target: *mut c_void,
    value: cl_int,
    size: usize,
    wait_count: cl_uint,
    wait_list: *const cl_event,
    event: *mut cl_event,
) -> cl_int {
    let byte = value as u8;
    // SAFETY: the pattern has one byte, and the application promises the rest.
    unsafe { fill(queue, target, (&raw const byte).cast(), 1, size, wait_count, wait_list, event) }
}

unsafe extern "C" fn copy(
    queue: cl_command_queue,
    blocking: cl_bool,
    target: *mut c_void,
    source: *const c_void,
    size: usize,
    wait_count: cl_uint,
    wait_list: *const cl_event,
    event: *mut cl_event,
) -> cl_int {
    // SAFETY: the application passes its wait list and a place for the event.
    let enqueue = unsafe { Enqueue::new(queue, wait_count, wait_list, event) };
    enqueue.blocking(blocking).run("clEnqueueMemcpyINTEL", CL_COMMAND_MEMCPY_INTEL, |command| {
        // SAFETY: the application passes memory of this size.
        command.submit(unsafe { svm::copy_work(command, "copy USM", target, source, size) }?)
    })
}

unsafe extern "C" fn migrate(
    queue: cl_command_queue,
    pointer: *const c_void,
    size: usize,
    flags: cl_mem_migration_flags,
    wait_count: cl_uint,
    wait_list: *const cl_event,
    event: *mut cl_event,
) -> cl_int {
    // SAFETY: the application passes its wait list and a place for the event.
    let enqueue = unsafe { Enqueue::new(queue, wait_count, wait_list, event) };
    enqueue.run("clEnqueueMigrateMemINTEL", CL_COMMAND_MIGRATEMEM_INTEL, |command| {
        flags::check_migration(flags)?;
        command.queue().context.shared_memory.find_range(pointer.addr(), size, "ptr")?;
        command.submit(Hold("migrate USM", ()))
    })
}

unsafe extern "C" fn advise(
    queue: cl_command_queue,
    pointer: *const c_void,
    size: usize,
    advice: cl_mem_advice_intel,
    wait_count: cl_uint,
    wait_list: *const cl_event,
    event: *mut cl_event,
) -> cl_int {
    // SAFETY: the application passes its wait list and a place for the event.
    let enqueue = unsafe { Enqueue::new(queue, wait_count, wait_list, event) };
    enqueue.run("clEnqueueMemAdviseINTEL", CL_COMMAND_MEMADVISE_INTEL, |command| {
        require!(advice == 0, InvalidValue, "advice is {advice:#x}, and the extension defines none but zero");
        command.queue().context.shared_memory.find_range(pointer.addr(), size, "ptr")?;
        command.submit(Hold("advise on USM", ()))
    })
}
