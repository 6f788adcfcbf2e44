//! The formats of pixels: which exist, which are supported, and how a colour is stored in each.

use crate::{Code, Result, require};
use gantry_compiler::ImageAccess;
use half::f16;
use std::sync::LazyLock;

const FIRST_ORDER: u32 = 0x10b0;
const FIRST_CHANNEL: u32 = 0x10d0;

/// Each variant's number is its distance from `CL_R`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Order {
    R = 0,
    A = 1,
    Rg = 2,
    Rgba = 5,
    Bgra = 6,
    Argb = 7,
    Intensity = 8,
    Luminance = 9,
    Depth = 13,
    Srgba = 17,
    Sbgra = 18,
}

/// Each variant's number is its distance from `CL_SNORM_INT8`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Channel {
    Snorm8 = 0,
    Snorm16 = 1,
    Unorm8 = 2,
    Unorm16 = 3,
    Signed8 = 7,
    Signed16 = 8,
    Signed32 = 9,
    Unsigned8 = 10,
    Unsigned16 = 11,
    Unsigned32 = 12,
    Half = 13,
    Float = 14,
}

impl Order {
    const ALL: [Self; 11] = {
        use Order::*;
        [R, A, Rg, Rgba, Bgra, Argb, Intensity, Luminance, Depth, Srgba, Sbgra]
    };

    /// The component of a colour that each stored channel holds.
    fn components(self) -> &'static [usize] {
        match self {
            Self::R | Self::Intensity | Self::Luminance | Self::Depth => &[0],
            Self::A => &[3],
            Self::Rg => &[0, 1],
            Self::Rgba | Self::Srgba => &[0, 1, 2, 3],
            Self::Bgra | Self::Sbgra => &[2, 1, 0, 3],
            Self::Argb => &[3, 0, 1, 2],
        }
    }

    fn channels(self) -> &'static [Channel] {
        use Channel::*;
        match self {
            Self::R | Self::A | Self::Rg | Self::Rgba => &[
                Snorm8, Snorm16, Unorm8, Unorm16, Signed8, Signed16, Signed32, Unsigned8, Unsigned16,
                Unsigned32, Half, Float,
            ],
            Self::Bgra | Self::Argb => &[Snorm8, Unorm8, Signed8, Unsigned8],
            Self::Intensity | Self::Luminance => &[Snorm8, Snorm16, Unorm8, Unorm16, Half, Float],
            Self::Depth => &[Unorm16, Float],
            Self::Srgba | Self::Sbgra => &[Unorm8],
        }
    }

    fn is_srgb(self) -> bool {
        matches!(self, Self::Srgba | Self::Sbgra)
    }

    /// Whether an image may be made from one of the other order, to see the same pixels differently.
    fn is_view_of(self, other: Self) -> bool {
        let plain = |order| match order {
            Self::Srgba => Self::Rgba,
            Self::Sbgra => Self::Bgra,
            Self::Depth => Self::R,
            _ => order,
        };
        plain(self) == plain(other)
    }
}

impl Channel {
    fn bytes(self) -> usize {
        match self {
            Self::Snorm8 | Self::Unorm8 | Self::Signed8 | Self::Unsigned8 => 1,
            Self::Snorm16 | Self::Unorm16 | Self::Signed16 | Self::Unsigned16 | Self::Half => 2,
            Self::Signed32 | Self::Unsigned32 | Self::Float => 4,
        }
    }

    /// Converts the bits of a float, int or uint, as a kernel's write does. Only the low bytes count.
    fn encode(self, bits: u32) -> u32 {
        let (number, unused) = (f32::from_bits(bits), 32 - 8 * self.bytes());
        let (unsigned_max, signed_max) = (u32::MAX >> unused, i32::MAX >> unused);
        let normalise = |low: f32, unit: f32| (number.clamp(low, 1.0) * unit).round_ties_even() as i32 as u32;
        match self {
            Self::Snorm8 | Self::Snorm16 => normalise(-1.0, signed_max as f32),
            Self::Unorm8 | Self::Unorm16 => normalise(0.0, unsigned_max as f32),
            Self::Signed8 | Self::Signed16 | Self::Signed32 => {
                (bits as i32).clamp(!signed_max, signed_max) as u32
            }
            Self::Unsigned8 | Self::Unsigned16 | Self::Unsigned32 => bits.min(unsigned_max),
            Self::Half => f16::from_f32(number).to_bits().into(),
            Self::Float => bits,
        }
    }
}

/// A supported format.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Format {
    pub order: Order,
    pub channel: Channel,
}

impl Format {
    pub fn all() -> impl Iterator<Item = Self> {
        let with_order = |order: Order| order.channels().iter().map(move |&channel| Self { order, channel });
        Order::ALL.into_iter().flat_map(with_order)
    }

    /// From the API's `[image_channel_order, image_channel_data_type]`.
    pub fn from_codes(codes: [u32; 2]) -> Result<Self> {
        let [order, channel] = codes;
        require!(
            exists(order.wrapping_sub(FIRST_ORDER), channel.wrapping_sub(FIRST_CHANNEL)),
            InvalidImageFormatDescriptor,
            "image_format's order {order:#x} and data type {channel:#x} do not make a format"
        );
        Self::all().find(|format| format.codes() == codes).ok_or_else(|| {
            Code::ImageFormatNotSupported.because(format!(
                "clGetSupportedImageFormats lists no order {order:#x} with data type {channel:#x}"
            ))
        })
    }

    pub fn codes(self) -> [u32; 2] {
        [FIRST_ORDER + self.order as u32, FIRST_CHANNEL + self.channel as u32]
    }

    pub fn pixel_bytes(self) -> usize {
        self.order.components().len() * self.channel.bytes()
    }

    pub fn allows(self, access: ImageAccess) -> bool {
        access == ImageAccess::ReadOnly || !self.order.is_srgb()
    }

    pub(super) fn is_view_of(self, other: Self) -> bool {
        self.channel == other.channel && self.order.is_view_of(other.order)
    }

    /// The top of an image's handle, as `kernel-lib/cl/image/descriptor.h` reads it.
    pub(super) fn kernel_code(self) -> u16 {
        let sizes = self.channel.bytes().ilog2() | self.pixel_bytes().ilog2() << 2;
        self.channel as u16 | (self.order as u16) << 5 | (sizes as u16) << 10
    }

    /// The pixel that stores a colour, given as the bits of its four floats or integers.
    pub fn encode(self, mut colour: [u32; 4]) -> Vec<u8> {
        if self.order.is_srgb() {
            for bits in &mut colour[..3] {
                *bits = srgb_from_linear(f32::from_bits(*bits)).to_bits();
            }
        }
        let stored = self.order.components().iter().map(|&component| self.channel.encode(colour[component]));
        stored.flat_map(|bits| bits.to_le_bytes().into_iter().take(self.channel.bytes())).collect()
    }
}

/// Whether OpenCL defines a format, given the distances of its codes from the first ones.
fn exists(order: u32, channel: u32) -> bool {
    const RGB: u32 = 4;
    const RGBX: u32 = 12;
    const ABGR: u32 = 19;
    const DEPTH_STENCIL: u32 = 14;
    const PACKED_RGB: std::ops::RangeInclusive<u32> = 4..=6;
    const UNORM_24: u32 = 15;
    const PACKED_RGBA: u32 = 16;
    match (order, channel) {
        (RGB | RGBX, _) => PACKED_RGB.contains(&channel),
        (DEPTH_STENCIL, _) => channel == UNORM_24 || channel == Channel::Float as u32,
        (_, PACKED_RGBA) => order == Order::Rgba as u32,
        _ => order <= ABGR && channel < UNORM_24 && !PACKED_RGB.contains(&channel),
    }
}

fn srgb_from_linear(linear: f32) -> f32 {
    let linear = f64::from(linear);
    (if linear < 0.0031308 { 12.92 * linear } else { 1.055 * linear.powf(1.0 / 2.4) - 0.055 }) as f32
}

/// The linear value of each stored sRGB byte.
pub(super) static LINEAR_FROM_SRGB: LazyLock<[f32; 256]> = LazyLock::new(|| {
    std::array::from_fn(|byte| {
        let stored = byte as f64 / 255.0;
        (if stored <= 0.04045 { stored / 12.92 } else { ((stored + 0.055) / 1.055).powf(2.4) }) as f32
    })
});

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_supported_format_is_found_by_its_codes() {
        assert!(Format::all().all(|format| Format::from_codes(format.codes()).unwrap() == format));
    }

    #[test]
    fn srgb_bytes_survive_a_round_trip() {
        let format = Format { order: Order::Srgba, channel: Channel::Unorm8 };
        for (byte, linear) in (0..=255).zip(*LINEAR_FROM_SRGB) {
            assert_eq!(format.encode([linear.to_bits(), 0, 0, 1f32.to_bits()]), [byte, 0, 0, 255]);
        }
    }
}
