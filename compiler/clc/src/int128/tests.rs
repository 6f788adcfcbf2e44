//! Compares the operations with Rust's own on 128 bits.

use super::*;
use crate::arithmetic::{Folded, Folder};

fn split(a: u128) -> [Folded; 2] {
    [(Scalar::I64, a as u64), (Scalar::I64, (a >> 64) as u64)]
}

fn join(parts: &[Folded]) -> u128 {
    parts.iter().rev().fold(0, |high, part| high << 64 | u128::from(part.1))
}

/// Numbers of every length, many with the runs of ones and zeros that make a division correct its digits.
fn samples() -> Vec<u128> {
    let mut random = fastrand::Rng::with_seed(1);
    let mut sample = |index: u32| {
        let mut digit = || {
            [0, 1, 1 << 31, u32::MAX - 1, u32::MAX]
                .get(random.usize(..8))
                .map_or(random.u32(..), |&edge| edge)
        };
        (0..4).fold(0, |high, _| high << 32 | u128::from(digit()))
            >> if index.is_multiple_of(2) { index % 128 } else { index / 2 % 4 * 32 }
    };
    (0..160).map(&mut sample).chain([0, 1, 1 << 127, u128::MAX, (1 << 100) + (1 << 76) + 1]).collect()
}

#[test]
fn operators_agree_with_rust() {
    use BinaryOp::*;
    let samples = samples();
    for (&a, &b) in samples.iter().flat_map(|a| samples.iter().map(move |b| (a, b))) {
        let (x, y, count) = (a as i128, b as i128, b as u32);
        for (op, unsigned, signed) in [
            (Add, Some(a.wrapping_add(b)), None),
            (Sub, Some(a.wrapping_sub(b)), None),
            (Mul, Some(a.wrapping_mul(b)), None),
            (Div, a.checked_div(b), x.checked_div(y)),
            (Rem, a.checked_rem(b), x.checked_rem(y)),
            (ShiftLeft, Some(a.wrapping_shl(count)), None),
            (ShiftRight, Some(a.wrapping_shr(count)), Some(x.wrapping_shr(count))),
            (LessEqual, Some((a <= b).into()), Some((x <= y).into())),
        ] {
            for (number, right) in
                [(Number::UInt128, unsigned), (Number::Int128, signed.map(|right| right as u128))]
            {
                let found = right.map(|_| join(&Folder.operate_all(op, number, &split(a), &split(b))));
                assert_eq!(found, right, "{a:#x} {op:?} {b:#x} as {number:?}");
            }
        }
    }
}

#[test]
fn conversions_agree_with_rust() {
    use Number::*;
    for a in samples() {
        let to = |from, to| Folder.convert_all(&split(a), from, to)[0].1;
        assert_eq!([to(UInt128, Double), to(Int128, Double)], [a as f64, a as i128 as f64].map(f64::to_bits));
        assert_eq!(
            [to(UInt128, Float), to(Int128, Float)],
            [a as f32, a as i128 as f32].map(|single| u64::from(single.to_bits()))
        );
        let double = a as i128 as f64 / 3.0;
        assert_eq!(
            join(&Folder.convert_all(&[(Scalar::F64, double.to_bits())], Double, Int128)),
            double as i128 as u128
        );
        let count = |op| Folder.apply_to_bits(op, UInt128, &split(a))[0].1 as u32;
        assert_eq!(
            [UnOp::Clz, UnOp::Ctz, UnOp::Popcount].map(count),
            [a.leading_zeros(), a.trailing_zeros(), a.count_ones()]
        );
    }
}
