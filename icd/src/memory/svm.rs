//! Shared virtual memory.

use super::flags::{self, KERNEL_ACCESS};
use super::transfer::fill_pattern;
use crate::enqueue::Command;
use crate::prelude::*;
use gantry_runtime::memory::{Copy, Fill, Layout, Region};
use gantry_runtime::work::{Hold, HostCall};

pub extern "C" fn allocate(
    context: cl_context,
    flags: cl_svm_mem_flags,
    size: usize,
    alignment: cl_uint,
) -> *mut c_void {
    // SAFETY: null is always allowed.
    creating("clSVMAlloc", context, unsafe { Out::new(null_mut()) }, || {
        let context = find::<Context>(context, "context")?;
        let sharing = flags & !KERNEL_ACCESS;
        let kinds = [0, CL_MEM_SVM_FINE_GRAIN_BUFFER, CL_MEM_SVM_FINE_GRAIN_BUFFER | CL_MEM_SVM_ATOMICS];
        require!(kinds.contains(&sharing), InvalidValue, "flags {flags:#x} is not valid for SVM");
        flags::usage(flags & KERNEL_ACCESS, Vec::new())?;
        Ok(context.shared_memory.allocate(size, alignment as usize)? as *mut c_void)
    })
}

pub extern "C" fn free(context: cl_context, pointer: *mut c_void) {
    boundary("clSVMFree", context, || {
        let context = find::<Context>(context, "context")?;
        if pointer.is_null() { Ok(()) } else { context.shared_memory.free(pointer.addr()) }
    });
}

type FreeCallback = unsafe extern "C" fn(cl_command_queue, cl_uint, *mut *mut c_void, *mut c_void);

pub unsafe extern "C" fn enqueue_free(
    queue: cl_command_queue,
    count: cl_uint,
    pointers: *mut *mut c_void,
    callback: Option<FreeCallback>,
    user_data: *mut c_void,
    wait_count: cl_uint,
    wait_list: *const cl_event,
    event: *mut cl_event,
) -> cl_int {
    // SAFETY: the application passes its wait list and a place for the event.
    let enqueue = unsafe { Enqueue::new(queue, wait_count, wait_list, event) };
    enqueue.run("clEnqueueSVMFree", CL_COMMAND_SVM_FREE, |command| {
        // SAFETY: the application passes a list of this length.
        let pointers = unsafe { optional_list(pointers, count as usize, "svm_pointers") }?;
        let pointers: Vec<Opaque> = pointers.iter().copied().map(Opaque::new).collect();
        let (queue, user_data) = (command.queue().clone(), Opaque::new(user_data));
        command.submit(HostCall::new("free SVM", move || {
            let mut pointers: Vec<_> = pointers.into_iter().map(Opaque::get).collect();
            match callback {
                // SAFETY: the application's callback stays valid until it has been called.
                Some(callback) => unsafe {
                    callback(handle_of(&queue), count, pointers.as_mut_ptr(), user_data.get())
                },
                None => pointers.into_iter().for_each(|pointer| free(handle_of(&queue.context), pointer)),
            }
        }))
    })
}

/// # Safety
/// `pointer` must be null, lie in an SVM allocation, or hold `size` bytes until the command is done.
unsafe fn region(command: &Command, pointer: *const c_void, size: usize, name: &str) -> Result<Region> {
    let address = pointer.expose_provenance();
    let storage = command.queue().context.shared_memory.find_range(address, size, name)?;
    // SAFETY: the range lies in an allocation that the region keeps alive, or the caller promises it.
    Ok(unsafe { Region::new(address, Layout::flat(0, size), storage.map(|storage| storage as _)) })
}

/// # Safety
/// As for [`region`], of both pointers.
pub unsafe fn copy_work(
    command: &Command,
    name: &'static str,
    target: *mut c_void,
    source: *const c_void,
    size: usize,
) -> Result<Copy> {
    // SAFETY: the caller promises the same.
    let (source, target) =
        unsafe { (region(command, source, size, "src_ptr")?, region(command, target, size, "dst_ptr")?) };
    Copy::disjoint(name, source, target)
}

/// # Safety
/// As for [`region`], and `pattern` must be null or hold `pattern_size` bytes.
pub unsafe fn fill_work(
    command: &Command,
    target: *mut c_void,
    target_name: &str,
    pattern: *const c_void,
    pattern_size: usize,
    size: usize,
) -> Result<Fill> {
    // SAFETY: the caller promises the same.
    Ok(unsafe {
        Fill::new(
            region(command, target, size, target_name)?,
            fill_pattern(pattern, pattern_size, target.addr(), size)?,
        )
    })
}

pub unsafe extern "C" fn copy(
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
    enqueue.blocking(blocking).run("clEnqueueSVMMemcpy", CL_COMMAND_SVM_MEMCPY, |command| {
        // SAFETY: the application passes memory of this size.
        command.submit(unsafe { copy_work(command, "copy SVM", target, source, size) }?)
    })
}

pub unsafe extern "C" fn fill(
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
    enqueue.run("clEnqueueSVMMemFill", CL_COMMAND_SVM_MEMFILL, |command| {
        // SAFETY: the application passes memory and a pattern of these sizes.
        command.submit(unsafe { fill_work(command, target, "svm_ptr", pattern, pattern_size, size) }?)
    })
}

pub unsafe extern "C" fn map(
    queue: cl_command_queue,
    blocking: cl_bool,
    flags: cl_map_flags,
    pointer: *mut c_void,
    size: usize,
    wait_count: cl_uint,
    wait_list: *const cl_event,
    event: *mut cl_event,
) -> cl_int {
    // SAFETY: the application passes its wait list and a place for the event.
    let enqueue = unsafe { Enqueue::new(queue, wait_count, wait_list, event) };
    enqueue.blocking(blocking).run("clEnqueueSVMMap", CL_COMMAND_SVM_MAP, |command| {
        require!(size > 0, InvalidValue, "size is zero");
        flags::map_access(flags)?;
        command.submit(Hold(
            "map SVM",
            command.queue().context.shared_memory.find_range(pointer.addr(), size, "svm_ptr")?,
        ))
    })
}

pub unsafe extern "C" fn unmap(
    queue: cl_command_queue,
    pointer: *mut c_void,
    wait_count: cl_uint,
    wait_list: *const cl_event,
    event: *mut cl_event,
) -> cl_int {
    // SAFETY: the application passes its wait list and a place for the event.
    let enqueue = unsafe { Enqueue::new(queue, wait_count, wait_list, event) };
    enqueue.run("clEnqueueSVMUnmap", CL_COMMAND_SVM_UNMAP, |command| {
        require!(!pointer.is_null(), InvalidValue, "svm_ptr is NULL");
        command.submit(Hold("unmap SVM", ()))
    })
}

pub unsafe extern "C" fn migrate(
    queue: cl_command_queue,
    count: cl_uint,
    pointers: *mut *const c_void,
    sizes: *const usize,
    flags: cl_mem_migration_flags,
    wait_count: cl_uint,
    wait_list: *const cl_event,
    event: *mut cl_event,
) -> cl_int {
    // SAFETY: the application passes its wait list and a place for the event.
    let enqueue = unsafe { Enqueue::new(queue, wait_count, wait_list, event) };
    enqueue.run("clEnqueueSVMMigrateMem", CL_COMMAND_SVM_MIGRATE_MEM, |command| {
        // SAFETY: the application passes a list of this length.
        let pointers = unsafe { list(pointers, count as usize, "svm_pointers") }?;
        flags::check_migration(flags)?;
        for (index, pointer) in pointers.iter().enumerate() {
            // SAFETY: if the application passes sizes, it passes one for each pointer.
            let size = if sizes.is_null() { 0 } else { unsafe { *sizes.add(index) } };
            command.queue().context.shared_memory.find_range(pointer.addr(), size, "one of svm_pointers")?;
        }
        command.submit(Hold("migrate SVM", ()))
    })
}
