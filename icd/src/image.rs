//! Images and samplers, as a device without them answers.

use crate::prelude::*;
use gantry_runtime::compiler::{ImageAccess, ImageShape};

pub fn device_limit(key: cl_device_info) -> Option<Answer> {
    Some(match key {
        CL_DEVICE_IMAGE_SUPPORT
        | CL_DEVICE_MAX_READ_IMAGE_ARGS
        | CL_DEVICE_MAX_WRITE_IMAGE_ARGS
        | CL_DEVICE_MAX_READ_WRITE_IMAGE_ARGS
        | CL_DEVICE_MAX_SAMPLERS
        | CL_DEVICE_IMAGE_PITCH_ALIGNMENT
        | CL_DEVICE_IMAGE_BASE_ADDRESS_ALIGNMENT => 0u32.into(),
        CL_DEVICE_IMAGE2D_MAX_WIDTH..=CL_DEVICE_IMAGE3D_MAX_DEPTH
        | CL_DEVICE_IMAGE_MAX_BUFFER_SIZE
        | CL_DEVICE_IMAGE_MAX_ARRAY_SIZE => 0usize.into(),
        _ => return None,
    })
}

pub fn set_image_argument(_: &Kernel, _: usize, _: cl_mem, _: ImageShape, _: ImageAccess) -> Result<()> {
    refuse!(InvalidMemObject, "the device has no images");
}

pub fn set_sampler_argument(_: &Kernel, _: usize, _: cl_sampler) -> Result<()> {
    refuse!(InvalidSampler, "the device has no samplers");
}

pub unsafe extern "C" fn get_supported_formats(
    context: cl_context,
    _: cl_mem_flags,
    _: cl_mem_object_type,
    _: cl_uint,
    _: *mut cl_image_format,
    count: *mut cl_uint,
) -> cl_int {
    // SAFETY: the application passes a place for the count.
    let count = unsafe { Out::new(count) };
    boundary("clGetSupportedImageFormats", context, || {
        find::<Context>(context, "context").map(|_| count.put(0))
    })
}
