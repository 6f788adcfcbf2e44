//! Queries of images, of their formats, and of the device's limits on them.

use super::{TYPES, decode};
use crate::memory::flags;
use crate::prelude::*;
use gantry_runtime::compiler::ImageAccess;
use gantry_runtime::image::{self, Format, Geometry, ImageType};

pub fn device_limit(key: cl_device_info) -> Option<Answer> {
    Some(match key {
        CL_DEVICE_IMAGE_SUPPORT => true.into(),
        CL_DEVICE_MAX_READ_IMAGE_ARGS
        | CL_DEVICE_MAX_WRITE_IMAGE_ARGS
        | CL_DEVICE_MAX_READ_WRITE_IMAGE_ARGS
        | CL_DEVICE_MAX_SAMPLERS => 128u32.into(),
        CL_DEVICE_IMAGE_PITCH_ALIGNMENT | CL_DEVICE_IMAGE_BASE_ADDRESS_ALIGNMENT => 1u32.into(),
        CL_DEVICE_IMAGE2D_MAX_WIDTH | CL_DEVICE_IMAGE2D_MAX_HEIGHT => image::MAX_2D_SIZE.into(),
        CL_DEVICE_IMAGE3D_MAX_WIDTH..=CL_DEVICE_IMAGE3D_MAX_DEPTH => image::MAX_3D_SIZE.into(),
        CL_DEVICE_IMAGE_MAX_BUFFER_SIZE => image::MAX_BUFFER_PIXELS.into(),
        CL_DEVICE_IMAGE_MAX_ARRAY_SIZE => image::MAX_ARRAY_SIZE.into(),
        _ => return None,
    })
}

pub unsafe extern "C" fn get_supported_formats(
    context: cl_context,
    flags: cl_mem_flags,
    kind: cl_mem_object_type,
    capacity: cl_uint,
    formats: *mut cl_image_format,
    count: *mut cl_uint,
) -> cl_int {
    // SAFETY: the application passes places for the results.
    let out = unsafe { OutList::new(capacity, formats, count) };
    boundary("clGetSupportedImageFormats", context, || {
        find::<Context>(context, "context")?;
        let is_written = flags::usage(flags & !CL_MEM_KERNEL_READ_AND_WRITE, Vec::new())?.by_kernels.writes;
        let access = if is_written { ImageAccess::WriteOnly } else { ImageAccess::ReadOnly };
        let Some(kind) = decode(&TYPES, kind.into()) else {
            refuse!(InvalidValue, "image_type {kind:#x} is not a type of image");
        };
        require!(
            formats.is_null() || capacity > 0,
            InvalidValue,
            "num_entries is zero, and image_formats is not NULL"
        );
        let supported = Format::all().filter(|&format| format.allows(access) && kind.shape(format).is_some());
        let as_c = |[image_channel_order, image_channel_data_type]: [u32; 2]| cl_image_format {
            image_channel_order,
            image_channel_data_type,
        };
        let supported: Vec<_> = supported.map(Format::codes).map(as_c).collect();
        let total = supported.len();
        out.put(total.min(capacity as usize), || Ok(supported))?;
        out.put_count(total);
        Ok(())
    })
}

pub unsafe extern "C" fn get_info(
    image: cl_mem,
    key: cl_image_info,
    capacity: usize,
    value: *mut c_void,
    size: *mut usize,
) -> cl_int {
    // SAFETY: the application passes places for the reply.
    unsafe { Question::new(capacity, value, size) }.answer("clGetImageInfo", image, || {
        let memory = find::<Memory>(image, "image")?;
        let Geometry { kind, format, size, row_pitch, slice_pitch } = memory.as_image("image")?.geometry;
        let or_zero = |applies: bool, value: usize| Answer::from(if applies { value } else { 0 });
        Ok(match key {
            CL_IMAGE_FORMAT => Answer::list(format.codes()),
            CL_IMAGE_ELEMENT_SIZE => format.pixel_bytes().into(),
            CL_IMAGE_ROW_PITCH => row_pitch.into(),
            CL_IMAGE_SLICE_PITCH => or_zero(kind.has_slices(), slice_pitch),
            CL_IMAGE_WIDTH => size[0].into(),
            CL_IMAGE_HEIGHT => or_zero(kind.has_rows(), size[1]),
            CL_IMAGE_DEPTH => or_zero(kind == ImageType::Volume, size[2]),
            CL_IMAGE_ARRAY_SIZE => or_zero(kind.has_slices() && kind != ImageType::Volume, size[2]),
            CL_IMAGE_BUFFER => memory.parent().map_or(null_mut(), |(parent, _)| handle_of(parent)).into(),
            CL_IMAGE_NUM_MIP_LEVELS | CL_IMAGE_NUM_SAMPLES => 0u32.into(),
            _ => return Err(unknown_key(key)),
        })
    })
}
