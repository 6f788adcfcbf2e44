//! Comparisons of vectors.

use super::super::isa::table;
use super::super::machine::{Inst, Rm};
use super::Lowerer;
use super::constant::sign_bit;
use crate::wide::target::Shape;
use gantry_ir::{BinOp, Cond, Op, Value};
use regalloc2::VReg;

/// In the predicate of a comparison, integer or float: the bit that asks the opposite.
pub const NEGATED: u8 = 4;

pub const fn float_predicate(cond: Cond, swapped: bool) -> u8 {
    match (cond, swapped) {
        (Cond::FEq, _) => 0,
        (Cond::FNe, _) => NEGATED,
        (Cond::FLt, false) => 0x11,
        (Cond::FLe, false) => 0x12,
        (Cond::FLt, true) => 0x1e,
        (Cond::FLe, true) => 0x1d,
        _ => 3,
    }
}

pub const ORDERED: u8 = float_predicate(Cond::FUnordered, false) ^ NEGATED;

impl Lowerer<'_> {
    pub(super) fn compare_float_lanes(&mut self, predicate: u8, shape: Shape, a: VReg, b: Rm) -> VReg {
        let opcode = if self.target.has_masks() { table::VCMP_TO_MASK } else { table::VCMP };
        self.define(
            Inst::new(opcode.float(shape.element, shape.scalar), shape.size).vvvv(a).rm(b).byte(predicate),
        )
    }

    pub(super) fn compare(&mut self, cond: Cond, a: Value, b: Value, part: usize) -> VReg {
        let shape = self.shape_of(a);
        if !self.ty(a).scalar.is_float() && !self.target.has_masks() {
            return self.compare_without_predicates(cond, a, b, part);
        }
        let swap = self.prefers_memory(a) && !self.prefers_memory(b);
        let (a, b) = if swap { (b, a) } else { (a, b) };
        if let (Cond::Eq | Cond::Ne, Some(0)) = (cond, self.constant(b)) {
            let (x, y) = match *self.op(a) {
                Op::Binary(BinOp::And, x, y) if self.has_one_use(a) && self.is_near(a) => {
                    (self.register(x, part), self.source(y, part))
                }
                _ => (self.register(a, part), self.register(a, part).into()),
            };
            let opcodes = if cond == Cond::Eq { table::VPTESTNM } else { table::VPTESTM };
            return self.binary(opcodes.of(shape.element), shape.size, x, y);
        }
        let (first, second) = (self.register(a, part), self.source(b, part));
        let predicate = match (cond, swap) {
            (Cond::Eq, _) => 0,
            (Cond::Ne, _) => NEGATED,
            (Cond::SLt | Cond::ULt, false) => 1,
            (Cond::SLe | Cond::ULe, false) => 2,
            (Cond::SLt | Cond::ULt, true) => 2 | NEGATED,
            (Cond::SLe | Cond::ULe, true) => 1 | NEGATED,
            _ => return self.compare_float_lanes(float_predicate(cond, swap), shape, first, second),
        };
        let opcodes = if matches!(cond, Cond::ULt | Cond::ULe) { table::VPCMPU } else { table::VPCMP };
        self.define(Inst::new(opcodes.of(shape.element), shape.size).vvvv(first).rm(second).byte(predicate))
    }

    /// AVX2 has only "equal" and a signed "greater".
    fn compare_without_predicates(&mut self, cond: Cond, a: Value, b: Value, part: usize) -> VReg {
        let shape = self.shape_of(a);
        let (equal, greater) = (table::VPCMPEQ.of(shape.element), table::VPCMPGT.of(shape.element));
        let is_signed =
            [a, b].iter().all(|&operand| self.significant_bits(operand) < 8 * u32::from(shape.element));
        let (mask, inverted) = match cond {
            Cond::Eq | Cond::Ne => (self.lane_wise(equal, a, b, part), cond == Cond::Ne),
            Cond::SLt => (self.lane_wise(greater, b, a, part), false),
            Cond::SLe => (self.lane_wise(greater, a, b, part), true),
            Cond::ULe if shape.element == 4 => {
                let (a, b) = (self.register(a, part), self.source(b, part));
                let least = self.binary(table::VPMINU.of(4), shape.size, a, b);
                (self.binary(equal, shape.size, least, a), false)
            }
            // The inversion is usually absorbed by the mask's user.
            Cond::ULt
                if shape.element == 4 && !is_signed && self.constant(a).or(self.constant(b)).is_none() =>
            {
                let (b, a) = (self.register(b, part), self.source(a, part));
                let least = self.binary(table::VPMINU.of(4), shape.size, b, a);
                (self.binary(equal, shape.size, least, b), true)
            }
            _ => {
                let bias = if is_signed { 0 } else { sign_bit(shape.element) };
                let [a, b] = [a, b].map(|operand| match self.constant(operand) {
                    Some(bits) => self.constant_register(bits ^ bias, shape),
                    None if is_signed => self.register(operand, part),
                    None => {
                        let (operand, bias) =
                            (self.register(operand, part), self.constant_source(bias, shape));
                        self.define_shared(
                            Inst::new(table::VPXOR.of(shape.element), shape.size).vvvv(operand).rm(bias),
                        )
                    }
                });
                let (larger, smaller) = if cond == Cond::ULt { (b, a) } else { (a, b) };
                (self.binary(greater, shape.size, larger, smaller), cond == Cond::ULe)
            }
        };
        if inverted { self.invert(mask, shape) } else { mask }
    }
}
