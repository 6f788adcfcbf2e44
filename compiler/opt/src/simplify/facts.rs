//! Derives the [`Facts`] of each new value from those of its operands.

use super::{Facts, Simplifier};
use gantry_ir::{BinOp, CastOp, MAX_SUB_GROUP_SIZE, Op, Query, Scalar, UnOp, Value, eval};

/// No work-group is longer than this in any dimension.
const MAX_GROUP_SIZE: u64 = 1 << 16;

fn infinity(ty: Scalar) -> i64 {
    eval::from_double(ty, f64::INFINITY) as i64
}

impl Simplifier<'_> {
    pub(super) fn derive_facts(&self, op: &Op, ty: Scalar) -> Facts {
        let any = Facts::unknown(ty);
        match *op {
            _ if ty.is_float() => self.float_facts(op, ty),
            _ if !ty.is_int() => any,
            Op::Binary(op, a, b) => Facts::binary(op, ty, self.facts(a), self.facts(b)),
            Op::Unary(UnOp::Not, a) => self.facts(a).complement(ty),
            Op::Unary(UnOp::Neg, a) => Facts::binary(BinOp::Sub, ty, Facts::exactly(ty, 0), self.facts(a)),
            Op::Unary(UnOp::Abs, a) => {
                any.within(ty, 0, self.facts(a).min.unsigned_abs().max(self.facts(a).max.unsigned_abs()))
            }
            Op::Unary(UnOp::Clz | UnOp::Ctz | UnOp::Popcount, _) => any.within(ty, 0, ty.bits()),
            Op::Select(_, a, b) => self.facts(a).either(self.facts(b)),
            Op::Splat(a) | Op::ExtractLane(a, _) | Op::Permute(a, _) => self.facts(a),
            Op::Cast(CastOp::Trunc | CastOp::SExt, a) => {
                let (from, a) = (self.ty(a).scalar, self.facts(a));
                let [possible, ones] = [a.possible, a.ones].map(|bits| from.signed(bits) as u64);
                Facts::of_bits(ty, possible, ones).within(ty, a.min, a.max)
            }
            Op::Cast(CastOp::ZExt, a) => {
                let (min, max) = self.facts(a).unsigned_range(self.ty(a).scalar);
                Facts::of_bits(ty, self.facts(a).possible, self.facts(a).ones).within(ty, min, max)
            }
            Op::LaneIndex => any.within(ty, 0, 63),
            Op::LaneConstants(ref lanes) => {
                let each = lanes.iter().map(|&lane| Facts::exactly(ty, (lane as u32).into()));
                each.reduce(Facts::either).unwrap_or(any)
            }
            Op::Query(query) => self.query_range(query).map_or(any, |(min, max)| any.within(ty, min, max)),
            _ => any,
        }
    }

    /// The facts of a float are those of its bits, which order as the numbers do while the sign is clear.
    fn float_facts(&self, op: &Op, ty: Scalar) -> Facts {
        let (any, infinity) = (Facts::unknown(ty), infinity(ty));
        match *op {
            Op::Unary(UnOp::FAbs, a) if self.facts(a).is_natural() => self.facts(a),
            Op::Unary(UnOp::FAbs, _) => any.within(ty, 0, any.max),
            // Both give `b` if either is NaN.
            Op::Binary(BinOp::FGreater, _, b) if self.is_magnitude(b) => any.within(ty, 0, infinity),
            Op::Binary(BinOp::FLesser, a, b) if self.facts(a).is_natural() && self.is_magnitude(b) => {
                any.within(ty, 0, infinity)
            }
            Op::Binary(BinOp::FLesser | BinOp::FGreater, a, b) | Op::Select(_, a, b) => {
                self.facts(a).either(self.facts(b))
            }
            Op::Cast(CastOp::UToF, _) => any.within(ty, 0, infinity),
            Op::Cast(CastOp::SToF, a) if self.facts(a).is_natural() => any.within(ty, 0, infinity),
            _ => any,
        }
    }

    /// Whether a float is no NaN, and has a clear sign.
    pub(super) fn is_magnitude(&self, value: Value) -> bool {
        let facts = self.facts(value);
        facts.is_natural() && facts.max <= infinity(self.ty(value).scalar)
    }

    fn query_range(&self, query: Query) -> Option<(u64, u64)> {
        let group_size = |axis| {
            let known = self.answer(Query::LocalSize(axis)).or(self.answer(Query::EnqueuedLocalSize(axis)));
            known.unwrap_or(MAX_GROUP_SIZE).max(1)
        };
        Some(match query {
            Query::WorkDim => (1, 3),
            Query::LocalId(axis) => (0, group_size(axis) - 1),
            Query::LocalSize(axis) => (1, group_size(axis)),
            Query::EnqueuedLocalSize(_) => (1, MAX_GROUP_SIZE),
            Query::GroupId(axis) => (0, self.answer(Query::NumGroups(axis))?.checked_sub(1)?),
            Query::GlobalId(axis) => {
                let first = self.answer(Query::GlobalOffset(axis))?;
                (first, first.checked_add(self.answer(Query::GlobalSize(axis))?.checked_sub(1)?)?)
            }
            Query::MaxSubGroupSize => (1, MAX_SUB_GROUP_SIZE.into()),
            Query::SubGroupLocalId => (0, self.answer(Query::MaxSubGroupSize)? - 1),
            Query::SubGroupId => (0, MAX_GROUP_SIZE),
            Query::GlobalSize(_) | Query::GlobalOffset(_) | Query::NumGroups(_) => return None,
        })
    }
}
