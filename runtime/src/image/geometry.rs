//! The sizes and pitches of an image.

use super::{Format, Order};
use crate::memory::Layout;
use crate::{Result, require};
use gantry_compiler::ImageShape;

/// The device's limits, in pixels.
pub const MAX_2D_SIZE: usize = 16384;
pub const MAX_3D_SIZE: usize = 2048;
pub const MAX_ARRAY_SIZE: usize = 2048;
pub const MAX_BUFFER_PIXELS: usize = 1 << 27;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ImageType {
    Line,
    LineArray,
    Buffer,
    Plane,
    PlaneArray,
    Volume,
}

impl ImageType {
    /// The largest width, height, and depth or number of layers.
    fn limits(self) -> [usize; 3] {
        match self {
            Self::Line => [MAX_2D_SIZE, 1, 1],
            Self::LineArray => [MAX_2D_SIZE, 1, MAX_ARRAY_SIZE],
            Self::Buffer => [MAX_BUFFER_PIXELS, 1, 1],
            Self::Plane => [MAX_2D_SIZE, MAX_2D_SIZE, 1],
            Self::PlaneArray => [MAX_2D_SIZE, MAX_2D_SIZE, MAX_ARRAY_SIZE],
            Self::Volume => [MAX_3D_SIZE; 3],
        }
    }

    pub fn has_rows(self) -> bool {
        self.limits()[1] > 1
    }

    pub fn has_slices(self) -> bool {
        self.limits()[2] > 1
    }

    /// The type of kernel parameter that takes such an image, if the format suits it.
    pub fn shape(self, format: Format) -> Option<ImageShape> {
        Some(match (self, format.order == Order::Depth) {
            (Self::Line, false) => ImageShape::Image1d,
            (Self::LineArray, false) => ImageShape::Image1dArray,
            (Self::Buffer, false) => ImageShape::Image1dBuffer,
            (Self::Plane, false) => ImageShape::Image2d,
            (Self::PlaneArray, false) => ImageShape::Image2dArray,
            (Self::Volume, false) => ImageShape::Image3d,
            (Self::Plane, true) => ImageShape::Image2dDepth,
            (Self::PlaneArray, true) => ImageShape::Image2dArrayDepth,
            (_, true) => return None,
        })
    }

    /// Commands count the layers of a 1D array second. Here layers always come last.
    fn with_layers_last(self, [x, y, z]: [usize; 3]) -> [usize; 3] {
        if self == Self::LineArray { [x, z, y] } else { [x, y, z] }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Geometry {
    pub kind: ImageType,
    pub format: Format,
    /// The width, the height, and the depth or number of layers. Those that the type lacks are one.
    pub size: [usize; 3],
    /// In bytes, and whole numbers of pixels.
    pub row_pitch: usize,
    pub slice_pitch: usize,
}

impl Geometry {
    /// Ignores the sizes and the pitch that the type lacks. A pitch of zero means tightly packed.
    pub fn new(kind: ImageType, format: Format, size: [usize; 3], pitches: [usize; 2]) -> Result<Self> {
        require!(
            kind.shape(format).is_some(),
            ImageFormatNotSupported,
            "only 2D images and arrays hold depths"
        );
        let limits = kind.limits();
        let size = [0, 1, 2].map(|axis| if limits[axis] == 1 { 1 } else { size[axis] });
        require!(
            size.iter().zip(limits).all(|(size, limit)| (1..=limit).contains(size)),
            InvalidImageSize,
            "the image's sizes are {size:?}, and must be from 1 to {limits:?}"
        );
        let pitch = |given: usize, name: &str, unit: usize, count: usize| {
            let least = unit.saturating_mul(count);
            require!(
                given == 0 || (given >= least && given.is_multiple_of(format.pixel_bytes())),
                InvalidImageDescriptor,
                "{name} is {given}, and must be a whole number of pixels and at least {least}"
            );
            Ok(given.max(least))
        };
        let row_pitch = pitch(pitches[0], "image_row_pitch", format.pixel_bytes(), size[0])?;
        let slice_pitch = if kind.has_slices() { pitches[1] } else { 0 };
        let slice_pitch = pitch(slice_pitch, "image_slice_pitch", row_pitch, size[1])?;

        // Kernels index pixels and their 32-bit words with an int, which suits the gathers of vector units.
        let most = format.pixel_bytes().min(4) << 31;
        require!(
            slice_pitch.saturating_mul(size[2]) <= most,
            MemObjectAllocationFailure,
            "an image of this format holds at most {most} bytes"
        );
        Ok(Self { kind, format, size, row_pitch, slice_pitch })
    }

    pub fn bytes(&self) -> usize {
        self.slice_pitch * self.size[2]
    }

    /// The bytes, rows and slices of a command's `region`, which [`Self::layout`] has accepted.
    pub fn extent(&self, region: [usize; 3]) -> [usize; 3] {
        self.in_bytes(self.kind.with_layers_last(region))
    }

    fn in_bytes(&self, [x, y, z]: [usize; 3]) -> [usize; 3] {
        [x * self.format.pixel_bytes(), y, z]
    }

    /// Where the pixels of a command's `origin` and `region` lie.
    pub fn layout(&self, origin: [usize; 3], region: [usize; 3]) -> Result<Layout> {
        let size = self.kind.with_layers_last(self.size);
        require!(
            (0..3).all(|axis| origin[axis].saturating_add(region[axis]) <= size[axis]),
            InvalidValue,
            "region {region:?} at origin {origin:?} does not fit in an image of size {size:?}"
        );
        Layout::new(self.extent(origin), self.extent(region), [self.row_pitch, self.slice_pitch], "image")
    }

    pub fn whole(&self) -> Result<Layout> {
        self.layout([0; 3], self.kind.with_layers_last(self.size))
    }
}
