//! Images and samplers.

mod arguments;
mod commands;
mod formats;
mod sampling;

use gantry_tests::*;
use std::ptr::{null, null_mut};

const RGBA8: [cl_uint; 2] = [CL_RGBA, CL_UNSIGNED_INT8];
const GREY: [cl_uint; 2] = [CL_R, CL_FLOAT];

/// The third size is both the depth and the number of layers.
fn describe(image_type: cl_mem_object_type, [width, height, slices]: [usize; 3]) -> cl_image_desc {
    cl_image_desc {
        image_type,
        image_width: width,
        image_height: height,
        image_depth: slices,
        image_array_size: slices,
        image_row_pitch: 0,
        image_slice_pitch: 0,
        num_mip_levels: 0,
        num_samples: 0,
        buffer: null_mut(),
    }
}

/// Copies `pixels`, unless there are none.
fn try_image<T>(
    rig: &Rig,
    flags: cl_mem_flags,
    [image_channel_order, image_channel_data_type]: [cl_uint; 2],
    description: cl_image_desc,
    pixels: &[T],
) -> Result<Owned, cl_int> {
    let format = cl_image_format { image_channel_order, image_channel_data_type };
    let (flags, host) = match pixels {
        [] => (flags, null_mut()),
        _ => (flags | CL_MEM_COPY_HOST_PTR, pixels.as_ptr().cast_mut().cast()),
    };
    let image = create!(clCreateImage(rig.context.raw, flags, &format, &description, host))?;
    Ok(Owned::new(image, api().clReleaseMemObject))
}

fn image<T>(rig: &Rig, format: [cl_uint; 2], description: cl_image_desc, pixels: &[T]) -> Owned {
    try_image(rig, 0, format, description, pixels).expect("no image")
}

fn try_read<T: Plain>(
    rig: &Rig,
    image: &Owned,
    origin: [usize; 3],
    region: [usize; 3],
) -> Result<Vec<T>, cl_int> {
    let pixel_bytes = info!(usize, clGetImageInfo(image.raw, CL_IMAGE_ELEMENT_SIZE))?[0];
    let mut contents = vec![T::zeroed(); region.iter().product::<usize>() * pixel_bytes / size_of::<T>()];
    let (queue, origin, region, host) =
        (rig.queue.raw, origin.as_ptr(), region.as_ptr(), contents.as_mut_ptr());
    match cl!(clEnqueueReadImage(
        queue,
        image.raw,
        CL_TRUE,
        origin,
        region,
        0,
        0,
        host.cast(),
        0,
        null(),
        null_mut()
    )) {
        CL_SUCCESS => Ok(contents),
        code => Err(code),
    }
}

fn read<T: Plain>(rig: &Rig, image: &Owned, region: [usize; 3]) -> Vec<T> {
    try_read(rig, image, [0; 3], region).expect("the read failed")
}

fn fill(rig: &Rig, image: &Owned, colour: [u32; 4], origin: [usize; 3], region: [usize; 3]) {
    let (colour, origin, region) = (colour.as_ptr().cast(), origin.as_ptr(), region.as_ptr());
    ok!(clEnqueueFillImage(rig.queue.raw, image.raw, colour, origin, region, 0, null(), null_mut()));
}
