//! Sub-group operations. A sub-group is exactly one bundle.

use super::Widener;
use gantry_analysis::shape::Shape;
use gantry_ir::{BinOp, CastOp, Cond, Op, Scalar, SubGroupOp, Type, Value};

impl Widener<'_> {
    pub(super) fn sub_group(&mut self, inst: Value, op: SubGroupOp, value: Value, operand: Value) {
        let result = match op {
            // The lanes of a bundle never run ahead of each other.
            SubGroupOp::Barrier => return,
            SubGroupOp::Yield if self.shared.plan.is_one_bundle() => return,
            SubGroupOp::Yield => return crate::progress::emit_yield(&mut self.out),
            SubGroupOp::Ballot => {
                let votes = self.vector(value);
                let votes = self.and_mask(self.mask, votes);
                self.out.push(Op::MaskBits(votes), Type::I64)
            }
            SubGroupOp::Shuffle if self.shape(value) == Shape::Uniform => self.scalar(value),
            SubGroupOp::Shuffle => {
                let (values, sources) = (self.vector(value), self.vector(operand));
                self.permute(values, sources)
            }
            SubGroupOp::Reduce { op, cluster } => {
                let (mut sums, _) = self.contributions(value, operand);
                for distance in (0..cluster.min(self.lanes).ilog2()).map(|step| 1 << step) {
                    let lane = self.steps(1);
                    let partner = self.out.binary_imm(BinOp::Xor, lane, distance);
                    let theirs = self.permute(sums, partner);
                    sums = self.out.binary(op, sums, theirs);
                }
                sums
            }
            SubGroupOp::Scan { op, inclusive } => {
                let (mut sums, identity) = self.contributions(value, operand);
                for distance in (0..self.lanes.ilog2()).map(|step| 1 << step) {
                    let earlier = self.shift_up(sums, distance, identity);
                    sums = self.out.binary(op, earlier, sums);
                }
                if inclusive { sums } else { self.shift_up(sums, 1, identity) }
            }
        };
        let ty = self.out.ty(result);
        let is_surplus = ty.is_vector() && self.flow.shape(inst) == Shape::Uniform;
        let result =
            if is_surplus { self.out.push(Op::ExtractLane(result, 0), ty.with_lanes(1)) } else { result };
        self.define_as(inst, result);
    }

    /// The values with the identity in inactive lanes, and the identity.
    fn contributions(&mut self, value: Value, identity: Value) -> (Value, Value) {
        let (values, identity) = (self.vector(value), self.vector(identity));
        (self.mask.map_or(values, |mask| self.out.select(mask, values, identity)), identity)
    }

    pub(super) fn permute(&mut self, values: Value, sources: Value) -> Value {
        let ty = self.out.ty(values);
        if ty.scalar.bits() == 32 || ty.lanes <= 16 {
            return self.out.push(Op::Permute(values, sources), ty);
        }
        // So many lanes can be permuted only a word at a time.
        let bits = self.out.cast(CastOp::Bitcast, values, Scalar::I64);
        let [low, high] = [bits, self.out.binary_imm(BinOp::LShr, bits, 32)].map(|half| {
            let words = self.out.resize(half, Scalar::I32, false);
            let moved = self.permute(words, sources);
            self.out.resize(moved, Scalar::I64, false)
        });
        let high = self.out.binary_imm(BinOp::Shl, high, 32);
        let joined = self.out.binary(BinOp::Or, low, high);
        self.out.cast(CastOp::Bitcast, joined, ty.scalar)
    }

    fn shift_up(&mut self, values: Value, distance: i64, filler: Value) -> Value {
        let lane = self.steps(1);
        let sources = self.out.binary_imm(BinOp::Sub, lane, distance);
        let (shifted, is_missing) =
            (self.permute(values, sources), self.out.compare_imm(Cond::SLt, lane, distance));
        self.out.select(is_missing, filler, shifted)
    }
}
