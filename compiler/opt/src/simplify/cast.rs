//! Rules for conversions.

use super::Simplifier;
use gantry_ir::{BinOp, CastOp, Op, Scalar, Type, Value};

impl Simplifier<'_> {
    pub(super) fn simplify_cast(&mut self, op: CastOp, a: Value, to: Type) -> Option<Value> {
        if let Op::Select(condition, x, y) = *self.op(a)
            && self.bits(x).is_some()
            && self.bits(y).is_some()
        {
            let [x, y] = [x, y].map(|arm| self.cast(op, arm, to.scalar));
            return Some(self.select(condition, x, y));
        }
        match op {
            CastOp::Bitcast if *self.op(a) == Op::Undef => Some(self.undef(to)),
            CastOp::Bitcast => self.cast_operand(a, op).map(|x| self.cast(op, x, to.scalar)),
            CastOp::Trunc => self.truncate(a, to.scalar),
            CastOp::ZExt | CastOp::SExt => self.extend(op, a, to.scalar),
            CastOp::SToF | CastOp::UToF => self.integer_to_float(op, a, to.scalar),
            CastOp::FTrunc => self.round_to_single(a),
            CastOp::FToS | CastOp::FToU => {
                self.cast_operand(a, CastOp::FExt).map(|x| self.cast(op, x, to.scalar))
            }
            _ => None,
        }
    }

    /// Whether truncating a value costs no instruction more than it had.
    pub(super) fn truncates_freely(&self, value: Value, to: Scalar) -> bool {
        self.bits(value).is_some()
            || self.extension(value).is_some_and(|(_, x)| self.ty(x).scalar.bits() <= to.bits())
    }

    fn truncate(&mut self, a: Value, to: Scalar) -> Option<Value> {
        use BinOp::*;
        if let Some(x) = self.source_of_bits(a, to.truncate(u64::MAX)) {
            return Some(self.cast(CastOp::Trunc, x, to));
        }
        if to == Scalar::I32
            && let Some(narrow) = self.narrow_saturation(a)
        {
            return Some(narrow);
        }
        let (op, x, y) = match *self.op(a) {
            Op::Cast(op @ (CastOp::ZExt | CastOp::SExt | CastOp::Trunc), x) => {
                return Some(self.resize(op, x, to));
            }
            Op::Binary(op, x, y) => (op, x, y),
            _ => return None,
        };
        let (x_is_free, y_is_free) = (self.truncates_freely(x, to), self.truncates_freely(y, to));
        let both = self.facts(x).either(self.facts(y));
        let narrows = match op {
            // Vector units are at their best on 32 bits, so going there is worth a truncation.
            Sub if to == Scalar::I32 && self.with_constant(y, Mul).is_some() => true,
            Add | Sub | Mul | And | Or | Xor if to == Scalar::I32 => x_is_free || y_is_free,
            Shl if to == Scalar::I32 => self.bits(y).is_some_and(|count| count < 32),
            LShr if to == Scalar::I32 => {
                self.bits(y).is_some_and(|count| count < 32) && both.fits(to, CastOp::ZExt)
            }
            Add | Sub | And | Or | Xor => x_is_free && y_is_free,
            UMin | UMax => x_is_free && y_is_free && both.fits(to, CastOp::ZExt),
            SMin | SMax => x_is_free && y_is_free && both.fits(to, CastOp::SExt),
            _ => false,
        };
        narrows.then(|| {
            let [x, y] = [x, y].map(|operand| self.cast(CastOp::Trunc, operand, to));
            self.binary(op, x, y)
        })
    }

    fn extend(&mut self, op: CastOp, a: Value, to: Scalar) -> Option<Value> {
        let from = self.ty(a).scalar;
        match *self.op(a) {
            Op::Cast(inner, x) if inner == op || inner == CastOp::ZExt => Some(self.cast(inner, x, to)),
            Op::Cast(CastOp::Trunc, x) if self.facts(x).fits(from, op) => Some(self.resize(op, x, to)),
            Op::Cast(CastOp::Trunc, x) if (op, to, self.ty(x).scalar) == (CastOp::ZExt, Scalar::I32, to) => {
                Some(self.binary_imm(BinOp::And, x, self.full(a)))
            }
            // Gathers take signed indices.
            _ if op == CastOp::ZExt && from == Scalar::I32 && self.facts(a).is_natural() => {
                Some(self.cast(CastOp::SExt, a, to))
            }
            _ => None,
        }
    }

    /// Signed 32-bit integers convert most cheaply.
    fn integer_to_float(&mut self, op: CastOp, a: Value, to: Scalar) -> Option<Value> {
        let facts = self.facts(a);
        if op == CastOp::UToF && facts.is_natural() {
            return Some(self.cast(CastOp::SToF, a, to));
        }
        if op == CastOp::UToF || self.ty(a).scalar != Scalar::I64 {
            return None;
        }
        let ways = [(CastOp::SExt, CastOp::SToF), (CastOp::ZExt, CastOp::UToF)];
        let (_, op) = ways.into_iter().find(|&(extension, _)| facts.fits(Scalar::I32, extension))?;
        let narrow = self.cast(CastOp::Trunc, a, Scalar::I32);
        Some(self.cast(op, narrow, to))
    }
}
