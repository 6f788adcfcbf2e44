//! Creating images.

use super::{TYPES, decode};
use crate::memory::{flags, host_region};
use crate::prelude::*;
use gantry_runtime::image::{Format, Geometry, ImageType};
use gantry_runtime::memory::{Backing, Copy};

/// The arguments that all the creating calls share.
struct Request {
    context: cl_context,
    properties: Vec<cl_mem_properties>,
    flags: cl_mem_flags,
    format: *const cl_image_format,
    host: *mut c_void,
}

/// # Safety
/// `format` must be null or readable.
unsafe fn decode_format(format: *const cl_image_format) -> Result<Format> {
    require!(!format.is_null(), InvalidImageFormatDescriptor, "image_format is NULL");
    // SAFETY: the caller promises it.
    let format = unsafe { format.read_unaligned() };
    Format::from_codes([format.image_channel_order, format.image_channel_data_type])
}

fn decode_geometry(format: Format, description: &cl_image_desc) -> Result<Geometry> {
    let Some(kind) = decode(&TYPES, description.image_type.into()) else {
        refuse!(InvalidImageDescriptor, "image_type {:#x} is not a type of image", description.image_type);
    };
    let is_plain = description.num_mip_levels == 0 && description.num_samples == 0;
    require!(is_plain, InvalidImageDescriptor, "num_mip_levels and num_samples must be zero");
    let slices =
        if kind == ImageType::Volume { description.image_depth } else { description.image_array_size };
    let size = [description.image_width, description.image_height, slices];
    Geometry::new(kind, format, size, [description.image_row_pitch, description.image_slice_pitch])
}

impl Request {
    /// # Safety
    /// `format` must be null or readable. `host` must be null or hold the image, for as long as `flags` says.
    unsafe fn create(self, description: Option<cl_image_desc>) -> Result<cl_mem> {
        let context = find::<Context>(self.context, "context")?;
        let usage = flags::usage(self.flags, self.properties.clone())?;
        // SAFETY: the caller promises it.
        let format = unsafe { decode_format(self.format) }?;
        let Some(description) = description else { refuse!(InvalidImageDescriptor, "image_desc is NULL") };
        let geometry = decode_geometry(format, &description)?;
        if !description.buffer.is_null() {
            return self.share(&context, description.buffer, geometry, description.image_row_pitch);
        }
        require!(
            geometry.kind != ImageType::Buffer,
            InvalidImageDescriptor,
            "a 1D image buffer needs mem_object"
        );
        flags::check_host_pointer(self.flags, self.host)?;
        let has_pitch = description.image_row_pitch != 0 || description.image_slice_pitch != 0;
        require!(
            !has_pitch || !self.host.is_null(),
            InvalidImageDescriptor,
            "pitches must be zero without host_ptr"
        );

        let (size, pixels) = (geometry.bytes(), geometry.whole()?);
        if !self.host.is_null() {
            // A copy does not read the padding after the last row.
            let needed = if self.flags & CL_MEM_COPY_HOST_PTR != 0 { pixels.end() } else { size };
            context.shared_memory.find_host_range(self.host.addr(), needed, Code::InvalidImageSize)?;
        }
        // SAFETY: each backing holds `size` bytes, and the caller promises those of `host`.
        unsafe {
            let backing = match self.flags & CL_MEM_USE_HOST_PTR {
                0 => Backing::allocate(size),
                _ => Backing::borrow(&context, self.host.expose_provenance(), size),
            };
            let backing = backing
                .map_err(|error| Code::MemObjectAllocationFailure.because(error.reason().to_owned()))?;
            let image = Arc::new(Memory::new(context, usage, backing, size).into_image(geometry)?);
            if self.flags & CL_MEM_COPY_HOST_PTR != 0 {
                Copy::new("initialise", host_region(self.host, pixels)?, image.region(pixels)?)
                    .run_now(&image.context)?;
            }
            Ok(publish(image))
        }
    }

    /// An image over the bytes of another memory object.
    fn share(
        self,
        context: &Context,
        parent: cl_mem,
        mut geometry: Geometry,
        given_row_pitch: usize,
    ) -> Result<cl_mem> {
        let parent = find::<Memory>(parent, "mem_object");
        let parent =
            parent.map_err(|error| Code::InvalidImageDescriptor.because(error.reason().to_owned()))?;
        context.check_owns(&*parent, "mem_object")?;
        let usage = flags::inherited_usage(self.flags, self.properties, &parent.usage)?;
        flags::check_host_pointer(self.flags, self.host)?;
        if let (Some(original), 0) = (&parent.image, given_row_pitch) {
            geometry = Geometry::new(
                geometry.kind,
                geometry.format,
                geometry.size,
                [original.geometry.row_pitch, 0],
            )?;
        }
        Ok(publish(Arc::new(parent.image_view(usage, geometry)?)))
    }

    /// For the calls of OpenCL 1.0, which have another code for bad pitches.
    ///
    /// # Safety
    /// As for [`Self::create`].
    unsafe fn create_from_sizes(
        self,
        kind: cl_mem_object_type,
        size: [usize; 3],
        pitches: [usize; 2],
    ) -> Result<cl_mem> {
        let description = cl_image_desc {
            image_type: kind,
            image_width: size[0],
            image_height: size[1],
            image_depth: size[2],
            image_array_size: 0,
            image_row_pitch: pitches[0],
            image_slice_pitch: pitches[1],
            num_mip_levels: 0,
            num_samples: 0,
            buffer: null_mut(),
        };
        // SAFETY: the caller promises the same.
        unsafe { self.create(Some(description)) }.map_err(|error| match error.code() {
            Code::InvalidImageDescriptor => Code::InvalidImageSize.because(error.reason().to_owned()),
            _ => error,
        })
    }
}

pub unsafe extern "C" fn create(
    context: cl_context,
    flags: cl_mem_flags,
    format: *const cl_image_format,
    description: *const cl_image_desc,
    host: *mut c_void,
    code: *mut cl_int,
) -> cl_mem {
    let request = Request { context, properties: Vec::new(), flags, format, host };
    // SAFETY: the application passes the two structures, the image's pixels, and a place for the code.
    unsafe {
        creating("clCreateImage", context, Out::new(code), || request.create(description.as_ref().copied()))
    }
}

pub unsafe extern "C" fn create_with_properties(
    context: cl_context,
    properties: *const cl_mem_properties,
    flags: cl_mem_flags,
    format: *const cl_image_format,
    description: *const cl_image_desc,
    host: *mut c_void,
    code: *mut cl_int,
) -> cl_mem {
    // SAFETY: the application passes a closed list, the two structures, the pixels, and a place for the code.
    unsafe {
        creating("clCreateImageWithProperties", context, Out::new(code), || {
            let request = Request { context, properties: property_list(properties), flags, format, host };
            request.create(description.as_ref().copied())
        })
    }
}

pub unsafe extern "C" fn create_2d(
    context: cl_context,
    flags: cl_mem_flags,
    format: *const cl_image_format,
    width: usize,
    height: usize,
    row_pitch: usize,
    host: *mut c_void,
    code: *mut cl_int,
) -> cl_mem {
    let request = Request { context, properties: Vec::new(), flags, format, host };
    // SAFETY: the application passes the format, the image's pixels, and a place for the code.
    unsafe {
        creating("clCreateImage2D", context, Out::new(code), || {
            request.create_from_sizes(CL_MEM_OBJECT_IMAGE2D, [width, height, 1], [row_pitch, 0])
        })
    }
}

pub unsafe extern "C" fn create_3d(
    context: cl_context,
    flags: cl_mem_flags,
    format: *const cl_image_format,
    width: usize,
    height: usize,
    depth: usize,
    row_pitch: usize,
    slice_pitch: usize,
    host: *mut c_void,
    code: *mut cl_int,
) -> cl_mem {
    let request = Request { context, properties: Vec::new(), flags, format, host };
    // SAFETY: the application passes the format, the image's pixels, and a place for the code.
    unsafe {
        creating("clCreateImage3D", context, Out::new(code), || {
            require!(depth > 1, InvalidImageSize, "image_depth is {depth}, and must be more than one");
            request.create_from_sizes(CL_MEM_OBJECT_IMAGE3D, [width, height, depth], [row_pitch, slice_pitch])
        })
    }
}
