//! OpenCL C's scalar and vector types. A scalar's value is its bits, zero-extended to a `u64`.

use half::f16;
use serde::{Deserialize, Serialize};
use std::fmt;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Scalar {
    Bool,
    Char,
    Uchar,
    Short,
    Ushort,
    Int,
    Uint,
    Long,
    Ulong,
    Half,
    Float,
    Double,
}

use Scalar::*;

pub const INTEGERS: [Scalar; 8] = [Char, Uchar, Short, Ushort, Int, Uint, Long, Ulong];
const NAMES: [&str; 12] =
    ["bool", "char", "uchar", "short", "ushort", "int", "uint", "long", "ulong", "half", "float", "double"];

impl Scalar {
    pub fn size(self) -> u64 {
        match self {
            Bool | Char | Uchar => 1,
            Short | Ushort | Half => 2,
            Int | Uint | Float => 4,
            Long | Ulong | Double => 8,
        }
    }

    pub fn bits(self) -> u64 {
        self.size() * 8
    }

    pub fn is_float(self) -> bool {
        self >= Half
    }

    pub fn is_signed(self) -> bool {
        matches!(self, Char | Short | Int | Long)
    }

    pub fn signed(self) -> Self {
        INTEGERS[2 * self.size().ilog2() as usize]
    }

    pub fn unsigned(self) -> Self {
        INTEGERS[2 * self.size().ilog2() as usize + 1]
    }

    pub fn wrap(self, value: i128) -> u64 {
        value as u64 & u64::MAX >> (64 - self.bits())
    }

    pub fn saturate(self, value: i128) -> u64 {
        let lowest = if self.is_signed() { -1 << (self.bits() - 1) } else { 0 };
        self.wrap(value.clamp(lowest, lowest + (1 << self.bits()) - 1))
    }

    pub fn integer(self, bits: u64) -> i128 {
        let unused = 64 - self.bits();
        if self.is_signed() { ((bits << unused) as i64 >> unused).into() } else { bits.into() }
    }

    pub fn real(self, bits: u64) -> f64 {
        match self {
            Half => f16::from_bits(bits as u16).into(),
            Float => f32::from_bits(bits as u32).into(),
            _ => f64::from_bits(bits),
        }
    }

    /// A `half` is rounded twice, which is harmless for the result of one basic operation on halves.
    pub fn round(self, value: f64) -> u64 {
        match self {
            Half => f16::from_f32(value as f32).to_bits().into(),
            Float => (value as f32).to_bits().into(),
            _ => value.to_bits(),
        }
    }

    pub fn is_nan(self, bits: u64) -> bool {
        self.is_float() && self.real(bits).is_nan()
    }

    pub const fn times(self, width: usize) -> Number {
        Number { scalar: self, width }
    }
}

impl fmt::Display for Scalar {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(NAMES[*self as usize])
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Number {
    pub scalar: Scalar,
    pub width: usize,
}

pub const INT: Number = Int.times(1);
pub const UINT: Number = Uint.times(1);
pub const ULONG: Number = Ulong.times(1);

impl Number {
    pub fn named(name: &str) -> Option<Self> {
        if name == "size_t" {
            return Some(ULONG);
        }
        let (stem, width) = split_width(name)?;
        let position = NAMES.iter().position(|known| *known == stem)?;
        Some([Bool].into_iter().chain(INTEGERS).chain([Half, Float, Double]).nth(position)?.times(width))
    }

    pub fn size(self) -> u64 {
        self.scalar.size() * self.width.next_power_of_two() as u64
    }

    pub fn component(self) -> Self {
        self.scalar.times(1)
    }

    pub fn of(self, scalar: Scalar) -> Self {
        scalar.times(self.width)
    }

    pub fn is_float(self) -> bool {
        self.scalar.is_float()
    }
}

/// Splits a name such as `float4` or `vload8`.
pub fn split_width(name: &str) -> Option<(&str, usize)> {
    let stem = name.trim_end_matches(|letter: char| letter.is_ascii_digit());
    match &name[stem.len()..] {
        "" => Some((stem, 1)),
        digits @ ("2" | "3" | "4" | "8" | "16") => Some((stem, digits.parse().ok()?)),
        _ => None,
    }
}

/// What follows the stem in a name such as `float4` or `vload8`.
pub fn width_suffix(width: usize) -> String {
    if width > 1 { width.to_string() } else { String::new() }
}

impl fmt::Display for Number {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "{}{}", self.scalar, width_suffix(self.width))
    }
}
