//! Commands that read, write, copy, fill, map and migrate buffers.

use super::{flags, host_region};
use crate::enqueue::Command;
use crate::prelude::*;
use gantry_runtime::memory::{Access, Copy, Fill, Layout, Region};
use gantry_runtime::work::Hold;

/// Copies between a memory object and the application's memory, in the direction that `access` gives.
pub fn host_transfer(command: &Command, access: Access, in_object: Region, in_host: Region) -> Result<()> {
    command.submit(match access {
        Access::READ => Copy::new("read", in_object, in_host),
        _ => Copy::new("write", in_host, in_object),
    })
}

/// # Safety
/// `host` must be null, or hold `size` bytes until the command is done.
unsafe fn flat_transfer(
    command: &Command,
    access: Access,
    buffer: cl_mem,
    offset: usize,
    size: usize,
    host: *const c_void,
) -> Result<()> {
    let buffer = command.buffer(buffer, "buffer")?;
    let in_buffer = buffer.range(offset, size)?;
    // SAFETY: the caller promises it.
    let in_host = unsafe { host_region(host, Layout::flat(0, size)) }?;
    buffer.check_host_access(access)?;
    host_transfer(command, access, in_buffer, in_host)
}

pub unsafe extern "C" fn read(
    queue: cl_command_queue,
    buffer: cl_mem,
    blocking: cl_bool,
    offset: usize,
    size: usize,
    host: *mut c_void,
    wait_count: cl_uint,
    wait_list: *const cl_event,
    event: *mut cl_event,
) -> cl_int {
    // SAFETY: the application passes its wait list, a place for the event, and memory of this size.
    unsafe {
        let enqueue = Enqueue::new(queue, wait_count, wait_list, event).blocking(blocking);
        enqueue.run("clEnqueueReadBuffer", CL_COMMAND_READ_BUFFER, |command| {
            flat_transfer(command, Access::READ, buffer, offset, size, host)
        })
    }
}

pub unsafe extern "C" fn write(
    queue: cl_command_queue,
    buffer: cl_mem,
    blocking: cl_bool,
    offset: usize,
    size: usize,
    host: *const c_void,
    wait_count: cl_uint,
    wait_list: *const cl_event,
    event: *mut cl_event,
) -> cl_int {
    // SAFETY: the application passes its wait list, a place for the event, and memory of this size.
    unsafe {
        let enqueue = Enqueue::new(queue, wait_count, wait_list, event).blocking(blocking);
        enqueue.run("clEnqueueWriteBuffer", CL_COMMAND_WRITE_BUFFER, |command| {
            flat_transfer(command, Access::WRITE, buffer, offset, size, host)
        })
    }
}

/// The layouts of the two sides of a rectangular transfer.
///
/// # Safety
/// Each pointer must be null or hold three sizes.
unsafe fn rectangles(
    sides: [(&str, *const usize, [usize; 2]); 2],
    extent: *const usize,
) -> Result<[Layout; 2]> {
    let [first, second] = sides.map(|(side, origin, pitches)| {
        // SAFETY: the caller promises both.
        let (origin, extent) =
            unsafe { (required(origin.cast(), "an origin")?, required(extent.cast(), "region")?) };
        let layout = Layout::new(origin, extent, pitches, side)?;
        let [row, slice] = layout.pitches();
        require!(
            slice.is_multiple_of(row),
            InvalidValue,
            "the {side} slice pitch is not a multiple of the row pitch"
        );
        Ok(layout)
    });
    Ok([first?, second?])
}

/// # Safety
/// `host` must be null, or hold its layout until the command is done.
unsafe fn rectangular_transfer(
    command: &Command,
    access: Access,
    buffer: cl_mem,
    host: *const c_void,
    layouts: Result<[Layout; 2]>,
) -> Result<()> {
    let buffer = command.buffer(buffer, "buffer")?;
    let [in_buffer, in_host] = layouts?;
    // SAFETY: the caller promises it.
    let (in_buffer, in_host) = (buffer.region(in_buffer)?, unsafe { host_region(host, in_host) }?);
    buffer.check_host_access(access)?;
    host_transfer(command, access, in_buffer, in_host)
}

/// Reading and writing a rectangle differ only in direction.
macro_rules! rectangular_entry_point {
    ($name:ident, $host:ty, $call:literal, $kind:expr, $access:expr) => {
        pub unsafe extern "C" fn $name(
            queue: cl_command_queue,
            buffer: cl_mem,
            blocking: cl_bool,
            buffer_origin: *const usize,
            host_origin: *const usize,
            extent: *const usize,
            buffer_row_pitch: usize,
            buffer_slice_pitch: usize,
            host_row_pitch: usize,
            host_slice_pitch: usize,
            host: $host,
            wait_count: cl_uint,
            wait_list: *const cl_event,
            event: *mut cl_event,
        ) -> cl_int {
            let sides = [
                ("buffer", buffer_origin, [buffer_row_pitch, buffer_slice_pitch]),
                ("host", host_origin, [host_row_pitch, host_slice_pitch]),
            ];
            // SAFETY: the application passes its wait list, a place for the event, the sizes and the memory.
            unsafe {
                let enqueue = Enqueue::new(queue, wait_count, wait_list, event).blocking(blocking);
                enqueue.run($call, $kind, |command| {
                    rectangular_transfer(command, $access, buffer, host, rectangles(sides, extent))
                })
            }
        }
    };
}
rectangular_entry_point!(
    read_rect,
    *mut c_void,
    "clEnqueueReadBufferRect",
    CL_COMMAND_READ_BUFFER_RECT,
    Access::READ
);
rectangular_entry_point!(
    write_rect,
    *const c_void,
    "clEnqueueWriteBufferRect",
    CL_COMMAND_WRITE_BUFFER_RECT,
    Access::WRITE
);

pub fn copy_work(
    command: &Command,
    source: cl_mem,
    target: cl_mem,
    source_offset: usize,
    target_offset: usize,
    size: usize,
) -> Result<Copy> {
    let (source, target) = (command.buffer(source, "src_buffer")?, command.buffer(target, "dst_buffer")?);
    Copy::disjoint("copy", source.range(source_offset, size)?, target.range(target_offset, size)?)
}

pub unsafe extern "C" fn copy(
    queue: cl_command_queue,
    source: cl_mem,
    target: cl_mem,
    source_offset: usize,
    target_offset: usize,
    size: usize,
    wait_count: cl_uint,
    wait_list: *const cl_event,
    event: *mut cl_event,
) -> cl_int {
    // SAFETY: the application passes its wait list and a place for the event.
    let enqueue = unsafe { Enqueue::new(queue, wait_count, wait_list, event) };
    enqueue.run("clEnqueueCopyBuffer", CL_COMMAND_COPY_BUFFER, |command| {
        command.submit(copy_work(command, source, target, source_offset, target_offset, size)?)
    })
}

/// # Safety
/// Each pointer must be null or hold three sizes.
pub unsafe fn copy_rect_work(
    command: &Command,
    source: cl_mem,
    target: cl_mem,
    source_origin: *const usize,
    target_origin: *const usize,
    extent: *const usize,
    source_row_pitch: usize,
    source_slice_pitch: usize,
    target_row_pitch: usize,
    target_slice_pitch: usize,
) -> Result<Copy> {
    let (source, target) = (command.buffer(source, "src_buffer")?, command.buffer(target, "dst_buffer")?);
    let sides = [
        ("source", source_origin, [source_row_pitch, source_slice_pitch]),
        ("destination", target_origin, [target_row_pitch, target_slice_pitch]),
    ];
    // SAFETY: the caller promises three sizes for each.
    let [from, to] = unsafe { rectangles(sides, extent) }?;
    let pitches_suit = !Arc::ptr_eq(&source, &target) || from.pitches() == to.pitches();
    require!(pitches_suit, InvalidValue, "a copy within one buffer needs the same pitches on both sides");
    Copy::disjoint("copy", source.region(from)?, target.region(to)?)
}

pub unsafe extern "C" fn copy_rect(
    queue: cl_command_queue,
    source: cl_mem,
    target: cl_mem,
    source_origin: *const usize,
    target_origin: *const usize,
    extent: *const usize,
    source_row_pitch: usize,
    source_slice_pitch: usize,
    target_row_pitch: usize,
    target_slice_pitch: usize,
    wait_count: cl_uint,
    wait_list: *const cl_event,
    event: *mut cl_event,
) -> cl_int {
    // SAFETY: the application passes its wait list and a place for the event.
    let enqueue = unsafe { Enqueue::new(queue, wait_count, wait_list, event) };
    enqueue.run("clEnqueueCopyBufferRect", CL_COMMAND_COPY_BUFFER_RECT, |command| {
        // SAFETY: the application passes what the specification asks.
        command.submit(unsafe {
            copy_rect_work(
                command,
                source,
                target,
                source_origin,
                target_origin,
                extent,
                source_row_pitch,
                source_slice_pitch,
                target_row_pitch,
                target_slice_pitch,
            )
        }?)
    })
}

/// Checks a pattern, and that it repeats a whole number of times from `start` over `size` bytes.
///
/// # Safety
/// `pattern` must be null or hold `pattern_size` bytes.
pub unsafe fn fill_pattern<'a>(
    pattern: *const c_void,
    pattern_size: usize,
    start: usize,
    size: usize,
) -> Result<&'a [u8]> {
    let is_a_type = pattern_size.is_power_of_two() && pattern_size <= size_of::<[cl_long; 16]>();
    require!(
        is_a_type,
        InvalidValue,
        "pattern_size is {pattern_size}, which is not a power of two up to 128"
    );
    let is_whole = start.is_multiple_of(pattern_size) && size.is_multiple_of(pattern_size);
    require!(is_whole, InvalidValue, "the start and size of the fill must be multiples of pattern_size");
    // SAFETY: the caller promises it.
    unsafe { list(pattern.cast(), pattern_size, "pattern") }
}

/// # Safety
/// `pattern` must be null or hold `pattern_size` bytes.
pub unsafe fn fill_work(
    command: &Command,
    buffer: cl_mem,
    pattern: *const c_void,
    pattern_size: usize,
    offset: usize,
    size: usize,
) -> Result<Fill> {
    let target = command.buffer(buffer, "buffer")?.range(offset, size)?;
    // SAFETY: the caller promises a pattern of this size.
    Ok(Fill::new(target, unsafe { fill_pattern(pattern, pattern_size, offset, size) }?))
}

pub unsafe extern "C" fn fill(
    queue: cl_command_queue,
    buffer: cl_mem,
    pattern: *const c_void,
    pattern_size: usize,
    offset: usize,
    size: usize,
    wait_count: cl_uint,
    wait_list: *const cl_event,
    event: *mut cl_event,
) -> cl_int {
    // SAFETY: the application passes its wait list and a place for the event.
    let enqueue = unsafe { Enqueue::new(queue, wait_count, wait_list, event) };
    enqueue.run("clEnqueueFillBuffer", CL_COMMAND_FILL_BUFFER, |command| {
        // SAFETY: the application passes what the specification asks.
        command.submit(unsafe { fill_work(command, buffer, pattern, pattern_size, offset, size) }?)
    })
}

/// Maps the part of a memory object that starts at `address`.
pub fn submit_map(
    command: &Command,
    memory: &Arc<Memory>,
    flags: cl_map_flags,
    address: usize,
) -> Result<*mut c_void> {
    let access = flags::map_access(flags)?;
    memory.check_host_access(access)?;
    command.submit(Hold("map", memory.clone()))?;
    if access.writes {
        memory.note_exposed();
    }
    memory.note_map(address);
    Ok(address as *mut c_void)
}

pub unsafe extern "C" fn map(
    queue: cl_command_queue,
    buffer: cl_mem,
    blocking: cl_bool,
    flags: cl_map_flags,
    offset: usize,
    size: usize,
    wait_count: cl_uint,
    wait_list: *const cl_event,
    event: *mut cl_event,
    code: *mut cl_int,
) -> *mut c_void {
    // SAFETY: the application passes its wait list, and places for the event and the code.
    let (enqueue, code) = unsafe { (Enqueue::new(queue, wait_count, wait_list, event), Out::new(code)) };
    creating("clEnqueueMapBuffer", queue, code, || {
        let command = enqueue.blocking(blocking).decode(CL_COMMAND_MAP_BUFFER)?;
        let buffer = command.buffer(buffer, "buffer")?;
        require!(size > 0, InvalidValue, "size is zero");
        submit_map(&command, &buffer, flags, buffer.range(offset, size)?.address())
    })
}

pub unsafe extern "C" fn unmap(
    queue: cl_command_queue,
    memory: cl_mem,
    mapped: *mut c_void,
    wait_count: cl_uint,
    wait_list: *const cl_event,
    event: *mut cl_event,
) -> cl_int {
    // SAFETY: the application passes its wait list and a place for the event.
    let enqueue = unsafe { Enqueue::new(queue, wait_count, wait_list, event) };
    enqueue.run("clEnqueueUnmapMemObject", CL_COMMAND_UNMAP_MEM_OBJECT, |command| {
        let memory = command.find::<Memory>(memory, "memobj")?;
        memory.note_unmap(mapped.addr())?;
        command.submit(Hold("unmap", memory))
    })
}

pub unsafe extern "C" fn migrate(
    queue: cl_command_queue,
    count: cl_uint,
    objects: *const cl_mem,
    flags: cl_mem_migration_flags,
    wait_count: cl_uint,
    wait_list: *const cl_event,
    event: *mut cl_event,
) -> cl_int {
    // SAFETY: the application passes its wait list and a place for the event.
    let enqueue = unsafe { Enqueue::new(queue, wait_count, wait_list, event) };
    enqueue.run("clEnqueueMigrateMemObjects", CL_COMMAND_MIGRATE_MEM_OBJECTS, |command| {
        // SAFETY: the application passes a list of this length.
        let handles = unsafe { list(objects, count as usize, "mem_objects") }?;
        flags::check_migration(flags)?;
        let objects = handles.iter().map(|&handle| command.find::<Memory>(handle, "each of mem_objects"));
        command.submit(Hold("migrate", objects.collect::<Result<Vec<_>>>()?))
    })
}
