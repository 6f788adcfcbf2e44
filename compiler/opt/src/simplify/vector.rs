//! Rules for the vectors and masks of work-group IR.

use super::Simplifier;
use gantry_ir::{BinOp, Op, Scalar, Type, UnOp, Value, eval};

impl Simplifier<'_> {
    fn splat_operand(&self, value: Value) -> Option<Value> {
        match *self.op(value) {
            Op::Splat(scalar) => Some(scalar),
            _ => None,
        }
    }

    /// Whether all lanes are plainly the same.
    fn is_uniform(&self, value: Value) -> bool {
        !self.ty(value).is_vector() || matches!(self.op(value), Op::Splat(_) | Op::Const(_))
    }

    fn any_lane(&mut self, uniform: Value) -> Value {
        match self.bits(uniform) {
            Some(bits) => self.constant(self.ty(uniform).with_lanes(1), bits),
            None => self.splat_operand(uniform).unwrap_or(uniform),
        }
    }

    /// Does a lane-wise operation on uniform operands once, and spreads the result.
    pub(super) fn compute_once(&mut self, op: &Op, ty: Type) -> Option<Value> {
        let mut uniform = matches!(
            op,
            Op::Unary(..) | Op::Binary(..) | Op::Fma(..) | Op::Compare(..) | Op::Select(..) | Op::Cast(..)
        );
        op.for_each_operand(|operand| uniform = uniform && self.is_uniform(operand));
        uniform.then(|| {
            let mut scalar = op.clone();
            scalar.map_operands(|operand| self.any_lane(operand));
            let result = self.emit(scalar, ty.with_lanes(1));
            self.emit(Op::Splat(result), ty)
        })
    }

    fn mask_bits(&self, mask: Value) -> Option<u64> {
        let Op::MaskFromBits(bits) = *self.op(mask) else { return None };
        let (bits, lanes) = (self.bits(bits)?, u64::MAX >> (64 - self.ty(mask).lanes));
        Some(bits).filter(|bits| bits & lanes != 0 && !bits & lanes != 0)
    }

    /// Does logic on constant masks.
    pub(super) fn combine_masks(&mut self, op: &Op, ty: Type) -> Option<Value> {
        let bits = match *op {
            Op::Unary(UnOp::Not, a) => !self.mask_bits(a)?,
            Op::Binary(op @ (BinOp::And | BinOp::Or | BinOp::Xor), a, b) => {
                eval::binary(op, Scalar::I64, self.mask_bits(a)?, self.mask_bits(b)?)
            }
            _ => return None,
        };
        let bits = self.constant(Type::I64, bits);
        Some(self.emit(Op::MaskFromBits(bits), ty))
    }

    pub(super) fn across_lanes(&mut self, op: &Op, ty: Type) -> Option<Value> {
        let all_lanes = |lanes: u8| u64::MAX >> (64 - lanes);
        match *op {
            Op::Splat(a) => (*self.op(a) == Op::Undef).then(|| self.undef(ty)),
            Op::ExtractLane(a, lane) if *self.op(a) == Op::LaneIndex => Some(self.constant(ty, lane.into())),
            Op::ExtractLane(a, _) => self.splat_operand(a),
            // A constant mask that is all on or all off is a `Const`.
            Op::Any(a) | Op::All(a) if self.mask_bits(a).is_some() => {
                Some(self.constant(ty, (*op == Op::Any(a)).into()))
            }
            Op::Any(a) | Op::All(a) => self.splat_operand(a).or_else(|| {
                let opposite = self.unary_operand(a, UnOp::Not)?;
                let dual =
                    self.emit(if *op == Op::Any(a) { Op::All(opposite) } else { Op::Any(opposite) }, ty);
                Some(self.unary(UnOp::Not, dual))
            }),
            Op::MaskBits(a) => match *self.op(a) {
                Op::Const(on) => Some(self.constant(ty, on * all_lanes(self.ty(a).lanes))),
                Op::MaskFromBits(bits) => {
                    Some(self.binary_imm(BinOp::And, bits, all_lanes(self.ty(a).lanes)))
                }
                _ => None,
            },
            Op::MaskFromBits(a) => match *self.op(a) {
                Op::MaskBits(mask) => Some(mask),
                Op::Const(bits) if bits & all_lanes(ty.lanes) == 0 => Some(self.constant(ty, 0)),
                Op::Const(bits) if !bits & all_lanes(ty.lanes) == 0 => Some(self.constant(ty, 1)),
                _ => None,
            },
            Op::Permute(a, order) => (self.is_uniform(a) || *self.op(order) == Op::LaneIndex).then_some(a),
            Op::Shuffle(a, order) => (self.is_uniform(a)
                || (0..ty.lanes.into()).all(|lane| order.source(lane) == lane))
            .then_some(a),
            Op::Zip { a, b, .. } | Op::Unzip { a, b, .. } if a == b && self.is_uniform(a) => Some(a),
            Op::Zip { high, a, b } => match *self.op(a) {
                Op::Unzip { odd: false, a: x, b: y }
                    if *self.op(b) == (Op::Unzip { odd: true, a: x, b: y }) =>
                {
                    Some(if high { y } else { x })
                }
                _ => None,
            },
            Op::Unzip { odd, a, b } => match *self.op(a) {
                Op::Zip { high: false, a: x, b: y }
                    if *self.op(b) == (Op::Zip { high: true, a: x, b: y }) =>
                {
                    Some(if odd { y } else { x })
                }
                _ => None,
            },
            _ => None,
        }
    }

    /// Drops a mask that is all on. If it is all off, gives the result of the access that is then not needed.
    pub(super) fn resolve_mask(&mut self, op: &mut Op, ty: Type) -> Option<Value> {
        let (Op::Load { mask, .. }
        | Op::Store { mask, .. }
        | Op::Gather { mask, .. }
        | Op::Scatter { mask, .. }) = op
        else {
            return None;
        };
        if self.truth((*mask)?)? {
            *mask = None;
            return None;
        }
        Some(if ty == Type::VOID { self.undef(ty) } else { self.constant(ty, 0) })
    }
}
