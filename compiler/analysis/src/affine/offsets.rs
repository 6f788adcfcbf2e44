//! Values whose lanes differ by constants that need not be evenly spaced.
//!
//! A bundle starts at a multiple of its length, so the low bits of a local id are the lane's number. Masking, shifting
//! and recombining those bits leaves constants, and in a group of one bundle so does any arithmetic.
//!
//! Cost: the lane count, for each operation.

use crate::constant::evaluate;
use gantry_ir::{BinOp, CastOp, Function, Op, Scalar, UnOp, Value, eval};
use smallvec::SmallVec;
use std::rc::Rc;

/// Lane `n` of a value is `base + lanes[n]`, for a base that all lanes share.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Offsets {
    lanes: Rc<[i64]>,
    /// The base is a multiple of two to this power, and the first lane's offset is below that.
    zeros: u32,
    /// How many low bits of the value this holds for, and how many it has.
    bits: u32,
    width: u32,
}

/// What an operation makes of its operands' offsets.
pub struct Derived {
    pub offsets: Offsets,
    /// A minimum or maximum gives those of this operand, which hold only while it changes no lane.
    pub clamped: Option<Value>,
}

impl Offsets {
    /// For a base with so many low zero bits. With the type's width or more, the base is zero.
    pub fn new(ty: Scalar, zeros: u32, lanes: impl Iterator<Item = i64>) -> Self {
        Self { lanes: lanes.collect(), zeros, bits: ty.bits(), width: ty.bits() }.normalised()
    }

    /// The same, as far as the low `bits` go.
    pub fn in_low(self, bits: u32) -> Self {
        Self { bits: bits.min(self.bits), ..self }.normalised()
    }

    /// The same after any number of steps that have so many low zero bits.
    pub fn stepped(&self, zeros: u32) -> Self {
        Self { zeros: zeros.min(self.zeros), ..self.clone() }.normalised()
    }

    fn normalised(self) -> Self {
        let (zeros, spare) = (self.zeros.min(self.bits), 64 - self.bits);
        let whole = self.lanes[0] & (-1i64).checked_shl(zeros).unwrap_or(0);
        let lanes = self.lanes.iter().map(|lane| lane.wrapping_sub(whole) << spare >> spare).collect();
        Self { lanes, zeros, ..self }
    }

    fn map(&self, change: impl Fn(i64) -> i64) -> Self {
        Self { lanes: self.lanes.iter().map(|&lane| change(lane)).collect(), ..*self }
    }

    fn zip(&self, other: &Self, combine: impl Fn(i64, i64) -> i64) -> Self {
        let lanes = self.lanes.iter().zip(&*other.lanes).map(|(&a, &b)| combine(a, b)).collect();
        Self { lanes, zeros: self.zeros.min(other.zeros), bits: self.bits.min(other.bits), width: self.width }
    }

    /// The lanes themselves, sign-extended, if the base is zero.
    pub fn constants(&self) -> Option<&[i64]> {
        (self.zeros == self.width).then_some(&self.lanes)
    }

    pub fn is_exact(&self) -> bool {
        self.bits == self.width
    }

    pub fn is_uniform(&self) -> bool {
        self.is_exact() && self.lanes.iter().all(|&lane| lane == self.lanes[0])
    }

    /// From the first lane to each, if that holds for 32 bits at least and none is further than `farthest`.
    pub fn distances(&self, farthest: u64) -> Option<Vec<i64>> {
        let spare = 64 - self.bits;
        let distance = |lane: &i64| lane.wrapping_sub(self.lanes[0]) << spare >> spare;
        let distances: Vec<i64> = self.lanes.iter().map(distance).collect();
        let is_near = distances.iter().all(|distance| distance.unsigned_abs() <= farthest);
        (self.bits >= 32 && is_near).then_some(distances)
    }

    /// The same with a base of only so many zero bits, if every offset then lies in those bits.
    fn confined(&self, zeros: u32) -> Option<Self> {
        let lower = Self { zeros, ..self.clone() }.normalised();
        let fits = self.is_exact() && zeros < self.width && lower.lanes.iter().all(|lane| lane >> zeros == 0);
        fits.then_some(lower)
    }

    fn constant(&self) -> Option<i64> {
        self.constants().filter(|_| self.is_uniform()).map(|lanes| lanes[0])
    }

    fn times(&self, factor: i64) -> Self {
        Self { zeros: self.zeros + factor.trailing_zeros(), ..self.map(|lane| lane.wrapping_mul(factor)) }
    }

    fn bitwise(&self, op: BinOp, other: &Self) -> Option<Self> {
        let apply = |a: i64, b: i64| eval::binary(op, Scalar::I64, a as u64, b as u64) as i64;
        let above = other.constant().and_then(|bits| bits.checked_shr(self.zeros));
        match (op, above) {
            (BinOp::And, Some(0)) => {
                Some(Self { zeros: self.width, bits: self.width, ..self.zip(other, apply) })
            }
            (BinOp::And, Some(-1)) | (BinOp::Or | BinOp::Xor, Some(0)) => Some(self.zip(other, apply)),
            _ => {
                let zeros = self.zeros.min(other.zeros);
                Some(self.confined(zeros)?.zip(&other.confined(zeros)?, apply))
            }
        }
    }

    fn binary(&self, op: BinOp, other: &Self) -> Option<Self> {
        let count = || Some(other.constant()? as u32 % self.width);
        Some(match op {
            BinOp::Add | BinOp::PtrAdd => self.zip(other, i64::wrapping_add),
            BinOp::Sub => self.zip(other, i64::wrapping_sub),
            BinOp::Mul => self.times(other.constant()?),
            BinOp::Shl => self.times(1 << count()?),
            BinOp::LShr | BinOp::AShr => {
                let count = count()?;
                let shifted = self.confined(self.zeros)?.map(|lane| lane >> count);
                Self { zeros: self.zeros.saturating_sub(count), ..shifted }
            }
            BinOp::And | BinOp::Or | BinOp::Xor => self.bitwise(op, other)?,
            _ => return None,
        })
    }

    fn cast(&self, op: CastOp, width: u32) -> Option<Self> {
        let bits = match op {
            // No lane of a confined value has wrapped, or has another sign than the base.
            CastOp::SExt | CastOp::ZExt if self.confined(self.zeros).is_some() => width,
            CastOp::SExt | CastOp::ZExt | CastOp::Trunc => self.bits.min(width),
            CastOp::Bitcast if self.is_exact() => width,
            _ => return None,
        };
        Some(Self { bits, width, ..self.clone() })
    }
}

/// The offsets of a pure operation on integers, pointers or conditions, given those of its operands.
pub fn offsets_of(
    function: &Function,
    value: Value,
    offsets: impl Fn(Value) -> Option<Offsets>,
) -> Option<Derived> {
    let (op, ty) = (function.op(value), function.ty(value).scalar);
    let mut operands = SmallVec::<[Option<(Value, Offsets)>; 3]>::new();
    op.for_each_operand(|operand| operands.push(offsets(operand).map(|known| (operand, known))));
    let operands: SmallVec<[(Value, Offsets); 3]> = operands.into_iter().collect::<Option<_>>()?;
    let lanes = 0..operands.first().filter(|_| !ty.is_float())?.1.lanes.len();
    let of =
        |wanted: Value| &operands.iter().find(|(operand, _)| *operand == wanted).unwrap_or(&operands[0]).1;
    let in_lane = |lane: usize| {
        let bits = |operand: Value| {
            Some(function.ty(operand).scalar.truncate(of(operand).constants()?[lane] as u64))
        };
        evaluate(function, op, ty, bits).map(|bits| bits as i64)
    };
    let (offsets, clamped) = match *op {
        _ if let Some(constants) = lanes.clone().map(in_lane).collect::<Option<Vec<i64>>>() => {
            (Offsets::new(ty, 64, constants.into_iter()), None)
        }
        _ if ty != Scalar::Bool
            && let Some(offsets) = with_base(op, ty, of) =>
        {
            (offsets.normalised(), None)
        }
        _ if operands.iter().all(|(_, operand)| operand.is_uniform()) => {
            (Offsets::new(ty, 0, lanes.map(|_| 0)), None)
        }
        Op::Binary(BinOp::SMin | BinOp::SMax | BinOp::UMin | BinOp::UMax, a, b) => {
            let [index, bound] = if of(b).is_uniform() { [a, b] } else { [b, a] };
            (of(index).clone(), Some(Some(index).filter(|_| of(index).is_exact() && of(bound).is_uniform())?))
        }
        _ => return None,
    };
    Some(Derived { offsets, clamped })
}

fn with_base<'a>(op: &Op, ty: Scalar, of: impl Fn(Value) -> &'a Offsets) -> Option<Offsets> {
    match *op {
        Op::Binary(op, a, b) => {
            of(a).binary(op, of(b)).or_else(|| of(b).binary(op, of(a)).filter(|_| op.is_commutative()))
        }
        Op::Unary(UnOp::Neg, a) => Some(of(a).times(-1)),
        Op::Unary(UnOp::Not, a) => Some(of(a).map(|lane| !lane)),
        Op::Cast(op, a) if of(a).width > 1 => of(a).cast(op, ty.bits()),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use gantry_ir::{Builder, Linkage, Type};

    const LANES: usize = 8;

    /// Whatever the rules claim of random expressions must hold of their values, for any base that fits.
    #[test]
    fn derived_offsets_agree_with_evaluation() {
        use BinOp::*;
        let (mut random, mut claims) = (fastrand::Rng::with_seed(1), 0);
        for _ in 0..3000 {
            let mut out = Builder::new(Function::new("f", Linkage::Internal, &[Type::I32], &[]));
            let zeros = random.u32(..6);
            let base = [random.u32(..), 0x7fff_ffe0, 0xffff_ffe0, 64][random.usize(..4)] >> zeros << zeros;
            let id: Vec<u64> = (0..LANES as u32).map(|lane| base.wrapping_add(lane).into()).collect();
            let mut known =
                vec![(out.function.params()[0], Offsets::new(Scalar::I32, zeros, 0..LANES as i64), id)];
            for _ in 0..8 {
                let a = known[random.usize(..known.len())].0;
                let (ty, number) = (out.ty(a), [1, 2, 3, 4, 7, 16, 31, -1, -4, -16][random.usize(..10)]);
                let constant = out.int(ty, number);
                let lanes = vec![ty.scalar.truncate(number as u64); LANES];
                known.push((constant, Offsets::new(ty.scalar, 64, [number; LANES].into_iter()), lanes));
                let other = known[random.usize(..known.len())].0;
                let b = if out.ty(other) == ty && random.bool() { other } else { constant };
                let value = match random.usize(..16) {
                    0 => out.unary([UnOp::Neg, UnOp::Not][random.usize(..2)], a),
                    1..4 => out.resize(
                        a,
                        [Scalar::I8, Scalar::I32, Scalar::I64][random.usize(..3)],
                        random.bool(),
                    ),
                    _ => out.binary(
                        [Add, Sub, Mul, Shl, LShr, AShr, And, And, Or, Xor, URem][random.usize(..11)],
                        a,
                        b,
                    ),
                };
                let find = |wanted: Value| known.iter().find(|entry| entry.0 == wanted);
                let derived = offsets_of(&out.function, value, |operand| Some(find(operand)?.1.clone()));
                let Some(Derived { offsets, .. }) = derived else { continue };
                let (op, scalar) = (out.function.op(value), out.ty(value).scalar);
                let in_lane =
                    |lane| evaluate(&out.function, op, scalar, |operand| Some(find(operand)?.2[lane]));
                let lanes: Vec<u64> = (0..LANES).filter_map(in_lane).collect();
                let base_of =
                    |lane: usize| lanes[lane].wrapping_sub(offsets.lanes[lane] as u64) << (64 - offsets.bits);
                assert!((0..LANES).all(|lane| base_of(lane) == base_of(0)), "{}", out.function.name);
                assert!(
                    base_of(0).trailing_zeros() >= 64 - offsets.bits + offsets.zeros,
                    "{op:?} {offsets:?}"
                );
                claims += 1;
                known.push((value, offsets, lanes));
            }
        }
        assert!(claims > 15_000, "{claims}");
    }
}
