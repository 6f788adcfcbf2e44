//! How a value differs from one lane to the next: its [`Stride`], as far as the vectoriser can use it.

pub use crate::affine::MAX_STRIDE;

use crate::affine::{Stride, stride_of};
use gantry_ir::{Function, Value};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Shape {
    #[default]
    Uniform,
    /// Lane `n` is lane 0 plus `n` times the stride, wrapping at the type's width.
    Strided(i64),
    /// As [`Stride::Low`].
    LowStrided(i64),
    Varying,
}

impl Shape {
    pub fn stride(self) -> Option<i64> {
        match self {
            Self::Uniform => Some(0),
            Self::Strided(stride) | Self::LowStrided(stride) => Some(stride),
            Self::Varying => None,
        }
    }

    /// Whether lane 0 is kept as a scalar.
    pub fn has_scalar(self) -> bool {
        self != Self::Varying
    }

    /// Whether the lanes cannot be rebuilt from that scalar.
    pub fn has_vector(self) -> bool {
        matches!(self, Self::LowStrided(_) | Self::Varying)
    }

    pub fn join(self, other: Self) -> Self {
        Stride::from(self).join(other.into()).into()
    }
}

impl From<Shape> for Stride {
    fn from(shape: Shape) -> Self {
        match shape {
            Shape::Uniform => Self::STILL,
            Shape::Strided(stride) => Self::Constant(stride),
            Shape::LowStrided(stride) => Self::Low(stride),
            Shape::Varying => Self::Unknown,
        }
    }
}

impl From<Stride> for Shape {
    fn from(stride: Stride) -> Self {
        match stride {
            _ if stride.amount().is_some_and(|amount| amount.unsigned_abs() > MAX_STRIDE as u64) => {
                Self::Varying
            }
            Stride::STILL => Self::Uniform,
            Stride::Constant(stride) => Self::Strided(stride),
            Stride::Low(stride) => Self::LowStrided(stride),
            Stride::Invariant | Stride::Unknown => Self::Varying,
        }
    }
}

/// The shape of a pure operation.
pub fn of_arithmetic(function: &Function, value: Value, shape: impl Fn(Value) -> Shape) -> Shape {
    stride_of(function, value, |operand| shape(operand).into()).into()
}
