//! The types of values.

use serde::{Deserialize, Serialize};

/// Integers carry no sign: operations do. A `half` is an `I16` that holds its bits.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Scalar {
    /// No value: the type of a store or a call.
    Void,
    /// Never loaded or stored. As a vector, a mask.
    Bool,
    I8,
    I16,
    I32,
    I64,
    F32,
    F64,
    /// A 64-bit address, kept apart from `I64` so that passes can follow where it came from.
    Ptr,
}

impl Scalar {
    pub const fn bits(self) -> u32 {
        match self {
            Self::Void => 0,
            Self::Bool => 1,
            Self::I8 => 8,
            Self::I16 => 16,
            Self::I32 | Self::F32 => 32,
            Self::I64 | Self::F64 | Self::Ptr => 64,
        }
    }

    pub const fn bytes(self) -> u32 {
        self.bits() / 8
    }

    pub const fn is_int(self) -> bool {
        matches!(self, Self::I8 | Self::I16 | Self::I32 | Self::I64)
    }

    pub const fn is_float(self) -> bool {
        matches!(self, Self::F32 | Self::F64)
    }

    /// The integer type of 1, 2, 4 or 8 bytes.
    pub const fn int_of_bytes(bytes: u32) -> Self {
        match bytes {
            1 => Self::I8,
            2 => Self::I16,
            4 => Self::I32,
            _ => Self::I64,
        }
    }

    /// Keeps the low bits that a constant of this type has.
    pub const fn truncate(self, bits: u64) -> u64 {
        if self.bits() == 64 { bits } else { bits & ((1 << self.bits()) - 1) }
    }

    /// Reads a constant of this type as a signed number.
    pub const fn signed(self, bits: u64) -> i64 {
        let unused = (64 - self.bits()) % 64;
        (bits << unused) as i64 >> unused
    }
}

/// A scalar, or in work-group IR a vector of 4, 8, 16, 32 or 64 lanes.
///
/// All vectors of one function have the same lane count. Back ends split them into registers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Type {
    pub scalar: Scalar,
    pub lanes: u8,
}

impl Type {
    pub const VOID: Self = Self::new(Scalar::Void, 1);
    pub const BOOL: Self = Self::new(Scalar::Bool, 1);
    pub const I8: Self = Self::new(Scalar::I8, 1);
    pub const I16: Self = Self::new(Scalar::I16, 1);
    pub const I32: Self = Self::new(Scalar::I32, 1);
    pub const I64: Self = Self::new(Scalar::I64, 1);
    pub const F32: Self = Self::new(Scalar::F32, 1);
    pub const F64: Self = Self::new(Scalar::F64, 1);
    pub const PTR: Self = Self::new(Scalar::Ptr, 1);

    pub const fn new(scalar: Scalar, lanes: u8) -> Self {
        Self { scalar, lanes }
    }

    pub const fn is_vector(self) -> bool {
        self.lanes > 1
    }

    pub const fn with_lanes(self, lanes: u8) -> Self {
        Self::new(self.scalar, lanes)
    }

    pub const fn with_scalar(self, scalar: Scalar) -> Self {
        Self::new(scalar, self.lanes)
    }

    /// The size in memory of all lanes.
    pub const fn bytes(self) -> u32 {
        self.scalar.bytes() * self.lanes as u32
    }
}

impl From<Scalar> for Type {
    fn from(scalar: Scalar) -> Self {
        Self::new(scalar, 1)
    }
}
