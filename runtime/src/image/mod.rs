//! Images and samplers. An image is a memory object whose pixels lie row by row, as the host sees them.

mod format;
mod geometry;
mod sampler;

pub use format::{Channel, Format, Order};
pub use geometry::{Geometry, ImageType, MAX_2D_SIZE, MAX_3D_SIZE, MAX_ARRAY_SIZE, MAX_BUFFER_PIXELS};
pub use sampler::{Addressing, Filter, Sampler};

use crate::memory::{Access, Backing, Usage};
use crate::{Code, Memory, Result, require};
use gantry_compiler::{ImageAccess, ImageShape};
use std::sync::Arc;

/// What kernels read, as `kernel-lib/cl/image/descriptor.h` declares it.
#[repr(C)]
struct Descriptor {
    pixels: usize,
    linear_from_srgb: &'static [f32; 256],
    size: [u32; 3],
    /// In pixels.
    pitches: [u32; 2],
}

/// What makes a memory object an image.
pub struct Image {
    pub geometry: Geometry,
    descriptor: Descriptor,
}

impl Memory {
    /// An image over the bytes of this buffer or image.
    pub fn image_view(self: &Arc<Self>, usage: Usage, geometry: Geometry) -> Result<Self> {
        let may_share = matches!(geometry.kind, ImageType::Buffer | ImageType::Plane);
        require!(
            may_share,
            InvalidImageDescriptor,
            "only a 1D image buffer or a 2D image can have a mem_object"
        );
        if let Some(Image { geometry: original, .. }) = self.image.as_deref() {
            require!(
                geometry.format.is_view_of(original.format),
                InvalidImageFormatDescriptor,
                "image_format is not compatible with the format of mem_object"
            );
            require!(
                geometry.kind == ImageType::Plane
                    && Geometry { format: original.format, ..geometry } == *original,
                InvalidImageDescriptor,
                "image_desc must describe the 2D image that mem_object is"
            );
        }
        let (backing, size) =
            (Backing::View { parent: self.clone(), offset: 0 }, geometry.bytes().min(self.size()));
        // SAFETY: this object holds at least that many bytes.
        unsafe { Self::new(self.context.clone(), usage, backing, size) }.into_image(geometry)
    }

    /// Makes this new object an image.
    pub fn into_image(mut self, geometry: Geometry) -> Result<Self> {
        let (bytes, available) = (geometry.bytes(), self.size());
        require!(bytes <= available, InvalidImageSize, "the image needs {bytes} bytes, and has {available}");
        let descriptor = Descriptor {
            pixels: self.address(),
            linear_from_srgb: &format::LINEAR_FROM_SRGB,
            size: geometry.size.map(|size| size as u32),
            pitches: [geometry.row_pitch, geometry.slice_pitch]
                .map(|pitch| (pitch / geometry.format.pixel_bytes()) as u32),
        };
        self.image = Some(Box::new(Image { geometry, descriptor }));
        Ok(self)
    }

    /// `argument` is the object's name in an error.
    pub fn as_image(&self, argument: &str) -> Result<&Image> {
        let not_an_image = || Code::InvalidMemObject.because(format!("{argument} is a buffer, not an image"));
        self.image.as_deref().ok_or_else(not_an_image)
    }

    /// The value of a kernel's image parameter. It is valid for as long as this object lives.
    pub fn image_argument(&self, shape: ImageShape, access: ImageAccess) -> Result<u64> {
        let image = self.as_image("arg_value")?;
        let Geometry { kind, format, .. } = image.geometry;
        let actual = kind.shape(format);
        // Kernels from before depth images had types of their own read them as plain ones.
        let plain = kind.shape(Format { order: Order::R, ..format });
        require!(
            actual == Some(shape) || plain == Some(shape),
            InvalidMemObject,
            "arg_value is not an image of the parameter's type, {shape:?}"
        );
        let wanted =
            Access { reads: access != ImageAccess::WriteOnly, writes: access != ImageAccess::ReadOnly };
        require!(
            self.usage.by_kernels.allows(wanted),
            InvalidArgValue,
            "the image's flags forbid the parameter's access, {access:?}"
        );
        require!(format.allows(access), InvalidMemObject, "kernels cannot write an image of this format");
        let address = std::ptr::from_ref(&image.descriptor).expose_provenance();
        Ok(u64::from(format.kernel_code()) << 48 | address as u64)
    }
}
