//! The two instruction sets, and how a vector is split over their registers.

use gantry_ir::{Scalar, Type};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Target {
    Avx2,
    Avx512,
}

/// How a value lies in vector registers, or which lanes the parts of a mask cover.
///
/// Lanes of 8 and 16 bits are held in 32, with anything in the upper bits, unless they are packed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Shape {
    /// 4 or 8 bytes.
    pub element: u8,
    /// The bytes in use of each register.
    pub size: u8,
    pub parts: usize,
    /// Whether it is one float, in the lowest lane.
    pub scalar: bool,
}

impl Shape {
    /// The lanes in each part.
    pub const fn lanes(self) -> usize {
        (self.size / self.element) as usize
    }
}

impl Target {
    pub const fn has_masks(self) -> bool {
        matches!(self, Self::Avx512)
    }

    pub const fn vector_registers(self) -> u32 {
        if self.has_masks() { 32 } else { 16 }
    }

    pub fn shape(self, ty: Type) -> Shape {
        let element = if ty.scalar.bits() == 64 { 8 } else { 4 };
        let bytes = usize::from(element) * usize::from(ty.lanes);
        let size = bytes.clamp(16, if self.has_masks() { 64 } else { 32 });
        Shape { element, size: size as u8, parts: bytes.div_ceil(size), scalar: !ty.is_vector() }
    }

    pub fn shape_of_lanes(self, element: u8, lanes: u8) -> Shape {
        self.shape(Type::new(Scalar::int_of_bytes(element.into()), lanes))
    }
}
