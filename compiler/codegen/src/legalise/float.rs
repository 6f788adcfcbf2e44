//! Signs, roundings and choices of floats.

use super::Legaliser;
use gantry_ir::BinOp::*;
use gantry_ir::{BinOp, CastOp, Cond, Scalar, UnOp, Value};

impl Legaliser<'_> {
    pub(super) fn float_unary(&mut self, op: UnOp, a: Value) -> Option<Value> {
        let scalar = self.ty(a).scalar;
        let sign = 1 << (scalar.bits() - 1);
        Some(match op {
            UnOp::FNeg | UnOp::FAbs => {
                let bits = self.bits_of(a);
                let (op, operand) = if op == UnOp::FNeg { (Xor, sign) } else { (And, !sign) };
                let changed = self.binary_imm(op, bits, operand);
                self.cast(CastOp::Bitcast, changed, scalar)
            }
            UnOp::Nearest => {
                // From here up every float is an integer, so an addition that reaches it rounds.
                let integral = self.float(a, 2f64.powi(if scalar == Scalar::F32 { 23 } else { 52 }));
                let size = self.unary(UnOp::FAbs, a);
                let raised = self.binary(FAdd, size, integral);
                let rounded = self.binary(FSub, raised, integral);
                let (signed, small) =
                    (self.with_sign_of(rounded, a), self.compare(Cond::FLt, size, integral));
                self.select(small, signed, a)
            }
            UnOp::Floor => {
                let nearest = self.unary(UnOp::Nearest, a);
                let (above, below) =
                    (self.compare(Cond::FLt, a, nearest), self.binary_float(FSub, nearest, 1.0));
                self.select(above, below, nearest)
            }
            UnOp::Ceil => {
                [UnOp::FNeg, UnOp::Floor, UnOp::FNeg].into_iter().fold(a, |a, op| self.unary(op, a))
            }
            UnOp::RoundToZero => {
                let size = self.unary(UnOp::FAbs, a);
                let rounded = self.unary(UnOp::Floor, size);
                self.with_sign_of(rounded, a)
            }
            _ => return None,
        })
    }

    fn with_sign_of(&mut self, size: Value, signed: Value) -> Value {
        let scalar = self.ty(size).scalar;
        let (size, signed) = (self.bits_of(size), self.bits_of(signed));
        let sign = self.binary_imm(And, signed, 1 << (scalar.bits() - 1));
        let bits = self.binary(Or, size, sign);
        self.cast(CastOp::Bitcast, bits, scalar)
    }

    pub(super) fn float_binary(&mut self, op: BinOp, a: Value, b: Value) -> Option<Value> {
        let first = match op {
            FLesser => self.compare(Cond::FLt, a, b),
            FGreater => self.compare(Cond::FLt, b, a),
            _ => return None,
        };
        Some(self.select(first, a, b))
    }
}
