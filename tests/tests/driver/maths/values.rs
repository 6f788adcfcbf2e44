//! The floating-point types, and arguments that exercise their functions.

use fastrand::Rng;
use gantry_tests::Plain;
use half::f16;
use std::f64::consts::{FRAC_PI_2, LN_2};

pub trait Real: Plain {
    const NAME: &str;
    /// Of the significand.
    const BITS: i32;
    const MAX_EXPONENT: i32;

    fn narrow(value: f64) -> Self;
    fn widen(self) -> f64;
    fn from_low_bits(bits: u64) -> Self;
}

macro_rules! real {
    ($type:ty, $name:literal, $narrow:expr) => {
        impl Real for $type {
            const NAME: &str = $name;
            const BITS: i32 = <$type>::MANTISSA_DIGITS as i32;
            const MAX_EXPONENT: i32 = <$type>::MAX_EXP;

            fn narrow(value: f64) -> Self {
                $narrow(value)
            }

            fn widen(self) -> f64 {
                self.into()
            }

            fn from_low_bits(bits: u64) -> Self {
                Self::from_bits(bits as _)
            }
        }
    };
}
real!(f16, "half", f16::from_f64);
real!(f32, "float", |value| value as f32);
real!(f64, "double", |value| value);

pub trait Draw {
    fn signed_unit(&mut self) -> f64;
    fn real<T: Real>(&mut self) -> T;
    fn exponent_for<T: Real>(&mut self, base: f64) -> f64;
}

impl Draw for Rng {
    /// Between -1 and 1.
    fn signed_unit(&mut self) -> f64 {
        self.u64(..) as i64 as f64 / i64::MAX as f64
    }

    /// From a mixture that covers the whole type and the places where reductions are delicate.
    fn real<T: Real>(&mut self) -> T {
        let (choice, unit) = (self.u64(..), self.signed_unit());
        let exponent = (choice >> 8) as i32 & 63;
        T::narrow(match choice % 8 {
            0 | 1 => return T::from_low_bits(self.u64(..)),
            2 => unit,
            3 => 6.0 * unit,
            4 => unit * f64::from(T::MAX_EXPONENT + T::BITS) / f64::from(1 + exponent % 4),
            5 => libm::ldexp(unit, exponent - 24),
            6 => 1.0 + libm::ldexp(unit, -exponent % T::BITS),
            _ => libm::ldexp(unit, exponent * 2 / 3).round() * FRAC_PI_2,
        })
    }

    /// An exponent that takes `base` anywhere in the type's range.
    fn exponent_for<T: Real>(&mut self, base: f64) -> f64 {
        self.signed_unit() * f64::from(T::MAX_EXPONENT + T::BITS) * LN_2 / base.abs().ln()
    }
}

pub fn edges<T: Real>() -> Vec<T> {
    let power = |exponent| libm::ldexp(1.0, exponent);
    let largest = (2.0 - power(1 - T::BITS)) * power(T::MAX_EXPONENT - 1);
    let of_type = [largest, power(2 - T::MAX_EXPONENT), power(3 - T::MAX_EXPONENT - T::BITS)];
    let near_steps = [power(T::BITS), power(T::BITS) - 1.0, 1.0 - power(-T::BITS), 0.5 - power(-1 - T::BITS)];
    // The float and the double that lie closest to a multiple of a quarter turn.
    let hard_angles = [16367173.0 * power(72), 6381956970095103.0 * power(797)];
    let plain = [0.0, 0.25, 0.5, 1.0, 1.5, 2.0, 2.5, 3.0, 10.0, FRAC_PI_2, f64::INFINITY, f64::NAN];
    let magnitudes = [&of_type[..], &near_steps, &hard_angles, &plain].concat();
    magnitudes.into_iter().flat_map(|magnitude| [magnitude, -magnitude]).map(T::narrow).collect()
}

/// Every pair of edges, and then `count` seeded pairs.
pub fn pairs<T: Real>(count: usize) -> (Vec<T>, Vec<T>) {
    let (edges, mut random) = (edges::<T>(), Rng::with_seed(1));
    let crossed = edges.iter().flat_map(|&x| edges.iter().map(move |&y| (x, y)));
    let seeded = (0..count).map(|index| {
        let x = random.real::<T>();
        (x, if index % 4 == 0 { T::narrow(random.exponent_for::<T>(x.widen())) } else { random.real() })
    });
    crossed.chain(seeded).unzip()
}
