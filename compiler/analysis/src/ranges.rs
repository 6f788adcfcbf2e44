//! The bits and the signed range that an integer is known to have, in every lane.

use gantry_ir::{BinOp, CastOp, Scalar};

#[derive(Clone, Copy, Debug)]
pub struct Facts {
    /// The bits that may be one.
    pub possible: u64,
    /// The bits that are certainly one.
    pub ones: u64,
    pub min: i64,
    pub max: i64,
}

impl Facts {
    pub fn unknown(ty: Scalar) -> Self {
        let possible = ty.truncate(u64::MAX);
        let max = (possible >> 1) as i64;
        Self { possible, ones: 0, min: !max, max }
    }

    pub fn exactly(ty: Scalar, bits: u64) -> Self {
        let (bits, signed) = (ty.truncate(bits), ty.signed(bits));
        Self { possible: bits, ones: bits, min: signed, max: signed }
    }

    pub fn of_bits(ty: Scalar, possible: u64, ones: u64) -> Self {
        let (possible, ones) = (ty.truncate(possible), ty.truncate(ones));
        let sign = 1 << (ty.bits() - 1);
        let (min, max) = (ty.signed(ones | possible & sign), ty.signed(possible & !sign | ones & sign));
        Self { possible, ones, min, max }
    }

    /// Adds the knowledge that the exact result lies in a range, which is of use only if nothing wraps.
    pub fn within(self, ty: Scalar, min: impl Into<i128>, max: impl Into<i128>) -> Self {
        let (min, max) = (min.into(), max.into());
        let limits = Self::unknown(ty);
        if min < limits.min.into() || max > limits.max.into() {
            return self;
        }
        let (min, max) = (self.min.max(min as i64), self.max.min(max as i64));
        let differing = u64::MAX.checked_shr((min ^ max).leading_zeros()).unwrap_or(0);
        let possible = self.possible & (min as u64 | differing);
        Self { possible, ones: self.ones | ty.truncate(min as u64 & !differing), min, max }
    }

    /// What holds for a value that is one of the two.
    pub fn either(self, other: Self) -> Self {
        Self {
            possible: self.possible | other.possible,
            ones: self.ones & other.ones,
            min: self.min.min(other.min),
            max: self.max.max(other.max),
        }
    }

    pub fn as_constant(self) -> Option<u64> {
        (self.possible == self.ones).then_some(self.ones)
    }

    pub fn is_natural(self) -> bool {
        self.min >= 0
    }

    /// Whether the value survives truncation to `ty` and the given extension.
    pub fn fits(self, ty: Scalar, extension: CastOp) -> bool {
        let limits = Self::unknown(ty);
        match extension {
            CastOp::SExt => limits.min <= self.min && self.max <= limits.max,
            _ => self.possible <= limits.possible,
        }
    }

    pub fn unsigned_range(self, ty: Scalar) -> (u64, u64) {
        match (self.min < 0) == (self.max < 0) {
            true => (ty.truncate(self.min as u64), ty.truncate(self.max as u64)),
            false => (self.ones, self.possible),
        }
    }

    fn sum_bits(self, other: Self, carry: u64, ty: Scalar) -> Self {
        let most = self.possible.wrapping_add(other.possible).wrapping_add(carry);
        let least = self.ones.wrapping_add(other.ones).wrapping_add(carry);
        // A carry is certain where it is the same in the largest and the smallest sum.
        let doubtful = (self.possible ^ self.ones) | (other.possible ^ other.ones) | (most ^ least);
        Self::of_bits(ty, least | doubtful, least & !doubtful)
    }

    pub fn complement(self, ty: Scalar) -> Self {
        let (possible, ones) = (ty.truncate(!self.ones), ty.truncate(!self.possible));
        Self { possible, ones, min: !self.max, max: !self.min }
    }

    pub fn binary(op: BinOp, ty: Scalar, a: Self, b: Self) -> Self {
        let any = Self::unknown(ty);
        let [a_min, a_max, b_min, b_max] = [a.min, a.max, b.min, b.max].map(i128::from);
        let ((a_least, a_limit), (b_least, b_limit)) = (a.unsigned_range(ty), b.unsigned_range(ty));
        let count = b.as_constant().map(|count| count as u32 % ty.bits());
        let one_of = Self::of_bits(ty, a.possible | b.possible, a.ones & b.ones);
        match (op, count) {
            (BinOp::Add, _) => a.sum_bits(b, 0, ty).within(ty, a_min + b_min, a_max + b_max),
            (BinOp::Sub, _) => a.sum_bits(b.complement(ty), 1, ty).within(ty, a_min - b_max, a_max - b_min),
            (BinOp::Mul, _) => {
                let zeros = a.possible.trailing_zeros() + b.possible.trailing_zeros();
                let [p, q, r, s] = [a_min * b_min, a_min * b_max, a_max * b_min, a_max * b_max];
                let bits = Self::of_bits(ty, u64::MAX.checked_shl(zeros).unwrap_or(0), 0);
                bits.within(ty, p.min(q).min(r).min(s), p.max(q).max(r).max(s))
            }
            (BinOp::UDiv, _) if b_least > 0 => any.within(ty, a_least / b_limit, a_limit / b_least),
            (BinOp::UDiv, _) => any.within(ty, 0, a_limit),
            (BinOp::URem, _) => any.within(ty, 0, a_limit.min(b_limit.saturating_sub(1))),
            (BinOp::SDiv, _) if b.min > 0 => any.within(ty, a.min.min(0) / b.min, a.max.max(0) / b.min),
            (BinOp::SRem, _) => {
                let most = (b_min.abs().max(b_max.abs()) - 1).max(0);
                any.within(ty, a_min.clamp(-most, 0), a_max.clamp(0, most))
            }
            (BinOp::And, _) => Self::of_bits(ty, a.possible & b.possible, a.ones & b.ones).within(
                ty,
                0,
                a_limit.min(b_limit),
            ),
            (BinOp::Or, _) => Self::of_bits(ty, a.possible | b.possible, a.ones | b.ones),
            (BinOp::Xor, _) => {
                let ones = a.ones & !b.possible | b.ones & !a.possible;
                Self::of_bits(ty, (a.possible | b.possible) & !(a.ones & b.ones), ones)
            }
            (BinOp::Shl, Some(by)) => {
                Self::of_bits(ty, a.possible << by, a.ones << by).within(ty, a_min << by, a_max << by)
            }
            (BinOp::LShr, Some(by)) => {
                Self::of_bits(ty, a.possible >> by, a.ones >> by).within(ty, a_least >> by, a_limit >> by)
            }
            (BinOp::LShr, None) => any.within(ty, 0, a_limit),
            (BinOp::AShr, Some(by)) => {
                let [possible, ones] = [a.possible, a.ones].map(|bits| (ty.signed(bits) >> by) as u64);
                Self::of_bits(ty, possible, ones).within(ty, a.min >> by, a.max >> by)
            }
            (BinOp::AShr, None) => any.within(ty, a.min.min(0), a.max.max(0)),
            (BinOp::SMin, _) => one_of.within(ty, a.min.min(b.min), a.max.min(b.max)),
            (BinOp::SMax, _) => one_of.within(ty, a.min.max(b.min), a.max.max(b.max)),
            (BinOp::UMin, _) => one_of.within(ty, 0, a_limit.min(b_limit)),
            (BinOp::UMax, _) => a.either(b),
            _ => any,
        }
    }
}
