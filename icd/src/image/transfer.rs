//! Commands that read, write, copy, fill and map images.

use crate::enqueue::Command;
use crate::memory::host_region;
use crate::memory::transfer::{host_transfer, submit_map};
use crate::prelude::*;
use gantry_runtime::image::{Geometry, Order};
use gantry_runtime::memory::{Access, Copy, Extent, Fill, Layout, Region};

/// A box of pixels, as a command names it.
#[derive(Clone, Copy)]
struct Pixels {
    image: cl_mem,
    /// The image's name in an error.
    name: &'static str,
    origin: *const usize,
    region: *const usize,
}

/// A box of pixels that is known to lie in its image.
struct Window {
    image: Arc<Memory>,
    geometry: Geometry,
    extent: Extent,
    bytes: Region,
}

impl Pixels {
    /// # Safety
    /// `origin` and `region` must each be null or hold three sizes.
    unsafe fn decode(self, command: &Command) -> Result<Window> {
        let image = command.find::<Memory>(self.image, self.name)?;
        let geometry = image.as_image(self.name)?.geometry;
        // SAFETY: the caller promises both.
        let (origin, region) =
            unsafe { (required(self.origin.cast(), "an origin")?, required(self.region.cast(), "region")?) };
        let bytes = image.region(geometry.layout(origin, region)?)?;
        Ok(Window { image, geometry, extent: geometry.extent(region), bytes })
    }

    /// # Safety
    /// As for [`Self::decode`]. `host` must be null, or hold the pixels until the command is done.
    unsafe fn transfer(
        self,
        command: &Command,
        access: Access,
        host: *const c_void,
        pitches: [usize; 2],
    ) -> Result<()> {
        // SAFETY: the caller promises it.
        let window = unsafe { self.decode(command) }?;
        let suits = pitches[1] == 0 || window.geometry.kind.has_slices();
        require!(suits, InvalidValue, "the slice pitch must be zero for a 1D or 2D image");
        // SAFETY: the caller promises it.
        let in_host = unsafe { host_region(host, Layout::new([0; 3], window.extent, pitches, "host")?) }?;
        window.image.check_host_access(access)?;
        host_transfer(command, access, window.bytes, in_host)
    }
}

impl Window {
    /// The part of a buffer that holds these pixels without gaps.
    fn packed_in(&self, buffer: &Arc<Memory>, offset: usize) -> Result<Region> {
        let is_own = self.image.parent().is_some_and(|(parent, _)| Arc::ptr_eq(parent, buffer));
        require!(!is_own, InvalidMemObject, "the image was created from the buffer of this copy");
        buffer.range(offset, self.extent.iter().product())
    }
}

pub unsafe extern "C" fn read(
    queue: cl_command_queue,
    image: cl_mem,
    blocking: cl_bool,
    origin: *const usize,
    region: *const usize,
    row_pitch: usize,
    slice_pitch: usize,
    host: *mut c_void,
    wait_count: cl_uint,
    wait_list: *const cl_event,
    event: *mut cl_event,
) -> cl_int {
    let pixels = Pixels { image, name: "image", origin, region };
    // SAFETY: the application passes its wait list, a place for the event, the sizes and the memory.
    unsafe {
        let enqueue = Enqueue::new(queue, wait_count, wait_list, event).blocking(blocking);
        enqueue.run("clEnqueueReadImage", CL_COMMAND_READ_IMAGE, |command| {
            pixels.transfer(command, Access::READ, host, [row_pitch, slice_pitch])
        })
    }
}

pub unsafe extern "C" fn write(
    queue: cl_command_queue,
    image: cl_mem,
    blocking: cl_bool,
    origin: *const usize,
    region: *const usize,
    row_pitch: usize,
    slice_pitch: usize,
    host: *const c_void,
    wait_count: cl_uint,
    wait_list: *const cl_event,
    event: *mut cl_event,
) -> cl_int {
    let pixels = Pixels { image, name: "image", origin, region };
    // SAFETY: the application passes its wait list, a place for the event, the sizes and the memory.
    unsafe {
        let enqueue = Enqueue::new(queue, wait_count, wait_list, event).blocking(blocking);
        enqueue.run("clEnqueueWriteImage", CL_COMMAND_WRITE_IMAGE, |command| {
            pixels.transfer(command, Access::WRITE, host, [row_pitch, slice_pitch])
        })
    }
}

/// # Safety
/// Each pointer must be null or hold three sizes.
pub unsafe fn copy_work(
    command: &Command,
    source: cl_mem,
    target: cl_mem,
    source_origin: *const usize,
    target_origin: *const usize,
    region: *const usize,
) -> Result<Copy> {
    // SAFETY: the caller promises it.
    unsafe {
        let source =
            Pixels { image: source, name: "src_image", origin: source_origin, region }.decode(command)?;
        let target =
            Pixels { image: target, name: "dst_image", origin: target_origin, region }.decode(command)?;
        let formats_match = source.geometry.format == target.geometry.format;
        require!(formats_match, ImageFormatMismatch, "src_image and dst_image have different formats");
        Copy::disjoint("copy", source.bytes, target.bytes)
    }
}

pub unsafe extern "C" fn copy(
    queue: cl_command_queue,
    source: cl_mem,
    target: cl_mem,
    source_origin: *const usize,
    target_origin: *const usize,
    region: *const usize,
    wait_count: cl_uint,
    wait_list: *const cl_event,
    event: *mut cl_event,
) -> cl_int {
    // SAFETY: the application passes its wait list, a place for the event, and the sizes.
    unsafe {
        Enqueue::new(queue, wait_count, wait_list, event).run(
            "clEnqueueCopyImage",
            CL_COMMAND_COPY_IMAGE,
            |command| {
                command.submit(copy_work(command, source, target, source_origin, target_origin, region)?)
            },
        )
    }
}

/// # Safety
/// Each pointer must be null or hold three sizes.
pub unsafe fn copy_to_buffer_work(
    command: &Command,
    image: cl_mem,
    buffer: cl_mem,
    origin: *const usize,
    region: *const usize,
    offset: usize,
) -> Result<Copy> {
    // SAFETY: the caller promises the sizes.
    let source = unsafe { Pixels { image, name: "src_image", origin, region }.decode(command) }?;
    let target = source.packed_in(&command.buffer(buffer, "dst_buffer")?, offset)?;
    Ok(Copy::new("copy", source.bytes, target))
}

pub unsafe extern "C" fn copy_to_buffer(
    queue: cl_command_queue,
    image: cl_mem,
    buffer: cl_mem,
    origin: *const usize,
    region: *const usize,
    offset: usize,
    wait_count: cl_uint,
    wait_list: *const cl_event,
    event: *mut cl_event,
) -> cl_int {
    // SAFETY: the application passes its wait list and a place for the event.
    let enqueue = unsafe { Enqueue::new(queue, wait_count, wait_list, event) };
    enqueue.run("clEnqueueCopyImageToBuffer", CL_COMMAND_COPY_IMAGE_TO_BUFFER, |command| {
        // SAFETY: the application passes what the specification asks.
        command.submit(unsafe { copy_to_buffer_work(command, image, buffer, origin, region, offset) }?)
    })
}

/// # Safety
/// Each pointer must be null or hold three sizes.
pub unsafe fn copy_from_buffer_work(
    command: &Command,
    buffer: cl_mem,
    image: cl_mem,
    offset: usize,
    origin: *const usize,
    region: *const usize,
) -> Result<Copy> {
    // SAFETY: the caller promises the sizes.
    let target = unsafe { Pixels { image, name: "dst_image", origin, region }.decode(command) }?;
    let source = target.packed_in(&command.buffer(buffer, "src_buffer")?, offset)?;
    Ok(Copy::new("copy", source, target.bytes))
}

pub unsafe extern "C" fn copy_from_buffer(
    queue: cl_command_queue,
    buffer: cl_mem,
    image: cl_mem,
    offset: usize,
    origin: *const usize,
    region: *const usize,
    wait_count: cl_uint,
    wait_list: *const cl_event,
    event: *mut cl_event,
) -> cl_int {
    // SAFETY: the application passes its wait list and a place for the event.
    let enqueue = unsafe { Enqueue::new(queue, wait_count, wait_list, event) };
    enqueue.run("clEnqueueCopyBufferToImage", CL_COMMAND_COPY_BUFFER_TO_IMAGE, |command| {
        // SAFETY: the application passes what the specification asks.
        command.submit(unsafe { copy_from_buffer_work(command, buffer, image, offset, origin, region) }?)
    })
}

/// # Safety
/// Each pointer must be null, or hold three sizes or a colour. That of a depth image is one float.
pub unsafe fn fill_work(
    command: &Command,
    image: cl_mem,
    colour: *const c_void,
    origin: *const usize,
    region: *const usize,
) -> Result<Fill> {
    // SAFETY: the caller promises it.
    unsafe {
        let target = Pixels { image, name: "image", origin, region }.decode(command)?;
        let format = target.geometry.format;
        let colour = match format.order {
            Order::Depth => [required(colour.cast(), "fill_color")?; 4],
            _ => required(colour.cast(), "fill_color")?,
        };
        Ok(Fill::new(target.bytes, &format.encode(colour)))
    }
}

pub unsafe extern "C" fn fill(
    queue: cl_command_queue,
    image: cl_mem,
    colour: *const c_void,
    origin: *const usize,
    region: *const usize,
    wait_count: cl_uint,
    wait_list: *const cl_event,
    event: *mut cl_event,
) -> cl_int {
    // SAFETY: the application passes its wait list, a place for the event, the sizes, and a colour, which for
    // a depth image is one float.
    unsafe {
        Enqueue::new(queue, wait_count, wait_list, event).run(
            "clEnqueueFillImage",
            CL_COMMAND_FILL_IMAGE,
            |command| command.submit(fill_work(command, image, colour, origin, region)?),
        )
    }
}

pub unsafe extern "C" fn map(
    queue: cl_command_queue,
    image: cl_mem,
    blocking: cl_bool,
    flags: cl_map_flags,
    origin: *const usize,
    region: *const usize,
    row_pitch: *mut usize,
    slice_pitch: *mut usize,
    wait_count: cl_uint,
    wait_list: *const cl_event,
    event: *mut cl_event,
    code: *mut cl_int,
) -> *mut c_void {
    // SAFETY: the application passes its wait list, and places for the event, the pitches and the code.
    let (enqueue, row_pitch, slice_pitch, code) = unsafe {
        (
            Enqueue::new(queue, wait_count, wait_list, event),
            Out::new(row_pitch),
            Out::new(slice_pitch),
            Out::new(code),
        )
    };
    creating("clEnqueueMapImage", queue, code, || {
        let command = enqueue.blocking(blocking).decode(CL_COMMAND_MAP_IMAGE)?;
        // SAFETY: the application passes the sizes.
        let window = unsafe { Pixels { image, name: "image", origin, region }.decode(&command) }?;
        let has_slices = window.geometry.kind.has_slices();
        require!(row_pitch.is_wanted(), InvalidValue, "image_row_pitch is NULL");
        require!(
            slice_pitch.is_wanted() || !has_slices,
            InvalidValue,
            "image_slice_pitch is NULL, and the image has slices"
        );
        let mapped = submit_map(&command, &window.image, flags, window.bytes.address())?;
        row_pitch.put(window.geometry.row_pitch);
        slice_pitch.put(if has_slices { window.geometry.slice_pitch } else { 0 });
        Ok(mapped)
    })
}
