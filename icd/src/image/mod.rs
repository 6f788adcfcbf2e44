//! Images and samplers.

pub mod create;
pub mod info;
pub mod sampler;
pub mod transfer;

use crate::prelude::*;
use gantry_runtime::compiler::{ImageAccess, ImageShape};
use gantry_runtime::image::ImageType;
use gantry_runtime::kernel::Argument;

const TYPES: [(cl_mem_object_type, ImageType); 6] = [
    (CL_MEM_OBJECT_IMAGE1D, ImageType::Line),
    (CL_MEM_OBJECT_IMAGE1D_ARRAY, ImageType::LineArray),
    (CL_MEM_OBJECT_IMAGE1D_BUFFER, ImageType::Buffer),
    (CL_MEM_OBJECT_IMAGE2D, ImageType::Plane),
    (CL_MEM_OBJECT_IMAGE2D_ARRAY, ImageType::PlaneArray),
    (CL_MEM_OBJECT_IMAGE3D, ImageType::Volume),
];

/// The value that one of the API's numbers stands for.
fn decode<T: Copy>(table: &[(cl_uint, T)], number: u64) -> Option<T> {
    table.iter().find(|entry| u64::from(entry.0) == number).map(|entry| entry.1)
}

/// The inverse of [`decode`], for a table that lists every value.
fn encode<T: PartialEq>(table: &[(cl_uint, T)], value: T) -> cl_uint {
    table.iter().find(|entry| entry.1 == value).map_or(0, |entry| entry.0)
}

/// As `CL_MEM_TYPE` reports it.
pub fn memory_type(memory: &Memory) -> cl_mem_object_type {
    memory.image.as_ref().map_or(CL_MEM_OBJECT_BUFFER, |image| encode(&TYPES, image.geometry.kind))
}

pub fn set_image_argument(
    kernel: &Kernel,
    index: usize,
    image: cl_mem,
    shape: ImageShape,
    access: ImageAccess,
) -> Result<()> {
    let image = find::<Memory>(image, "the object at arg_value")?;
    kernel.set_argument(index, Argument::Memory(&image, image.image_argument(shape, access)?))
}
