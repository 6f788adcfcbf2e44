//! Operations on `I8`, `I16` and masks, through `I32`.

use super::Legaliser;
use gantry_ir::BinOp::*;
use gantry_ir::{BinOp, CastOp, Cond, Op, Scalar, Type, UnOp, Value};

/// What an operation needs in the bits above a narrow operand.
#[derive(Clone, Copy, PartialEq)]
enum Upper {
    Anything,
    Zeros,
    Sign,
}

fn is_narrow(ty: Type) -> bool {
    matches!(ty.scalar, Scalar::I8 | Scalar::I16)
}

impl Legaliser<'_> {
    pub(super) fn promote(&mut self, op: &Op, ty: Type) -> Option<Value> {
        let wide = match *op {
            Op::Compare(cond, a, b) if self.ty(a).scalar.bits() < 32 => {
                let upper = if matches!(cond, Cond::SLt | Cond::SLe) { Upper::Sign } else { Upper::Zeros };
                let (a, b) = (self.widen(a, upper), self.widen(b, upper));
                // Both fit 31 bits, and signed comparisons are the cheaper ones.
                let cond = match cond {
                    Cond::ULt => Cond::SLt,
                    Cond::ULe => Cond::SLe,
                    other => other,
                };
                return Some(self.compare(cond, a, b));
            }
            Op::Cast(op @ (CastOp::ZExt | CastOp::SExt), a) if ty.scalar != Scalar::I32 => {
                if !is_narrow(ty) && !is_narrow(self.ty(a)) {
                    return None;
                }
                let wide = self.widen(a, if op == CastOp::ZExt { Upper::Zeros } else { Upper::Sign });
                if ty.scalar == Scalar::I64 {
                    return Some(self.cast(op, wide, Scalar::I64));
                }
                wide
            }
            _ if !is_narrow(ty) => return None,
            Op::Cast(CastOp::Trunc, a) => match self.ty(a).scalar {
                Scalar::I64 => self.cast(CastOp::Trunc, a, Scalar::I32),
                _ => self.widen(a, Upper::Anything),
            },
            Op::Unary(op, a) => self.promote_unary(op, a),
            Op::Binary(op, a, b) => self.promote_binary(op, a, b),
            Op::Select(condition, a, b) => {
                let (a, b) = (self.widen(a, Upper::Anything), self.widen(b, Upper::Anything));
                self.select(condition, a, b)
            }
            Op::Splat(a) => {
                let a = self.widen(a, Upper::Anything);
                self.emit(Op::Splat(a), ty.with_scalar(Scalar::I32))
            }
            Op::ExtractLane(a, lane) => {
                let a = self.widen(a, Upper::Anything);
                self.emit(Op::ExtractLane(a, lane), Type::I32)
            }
            _ => return None,
        };
        Some(self.b.cast(CastOp::Trunc, wide, ty.scalar))
    }

    fn widen(&mut self, a: Value, upper: Upper) -> Value {
        let bits = i64::from(self.ty(a).scalar.bits());
        match (self.b.function.op(a), upper) {
            (&Op::Cast(CastOp::Trunc, wide), _) if bits < 32 && self.ty(wide).scalar == Scalar::I32 => {
                match upper {
                    Upper::Anything => wide,
                    Upper::Zeros => self.binary_imm(And, wide, (1 << bits) - 1),
                    Upper::Sign => {
                        let raised = self.binary_imm(Shl, wide, 32 - bits);
                        self.binary_imm(AShr, raised, 32 - bits)
                    }
                }
            }
            (_, Upper::Sign) => self.cast(CastOp::SExt, a, Scalar::I32),
            _ => self.cast(CastOp::ZExt, a, Scalar::I32),
        }
    }

    fn promote_unary(&mut self, op: UnOp, a: Value) -> Value {
        let bits = i64::from(self.ty(a).scalar.bits());
        let upper = match op {
            UnOp::Abs => Upper::Sign,
            UnOp::Clz | UnOp::Popcount => Upper::Zeros,
            _ => Upper::Anything,
        };
        let mut a = self.widen(a, upper);
        if op == UnOp::Ctz {
            a = self.binary_imm(Or, a, 1 << bits);
        }
        let result = self.unary(op, a);
        if op == UnOp::Clz { self.binary_imm(Sub, result, 32 - bits) } else { result }
    }

    fn promote_binary(&mut self, op: BinOp, a: Value, b: Value) -> Value {
        let ty = self.ty(a);
        let bits = i64::from(ty.scalar.bits());
        let upper = match op {
            Add | Sub | Mul | And | Or | Xor | Shl => Upper::Anything,
            SMulHi | SDiv | SRem | AShr | SMin | SMax => Upper::Sign,
            _ => Upper::Zeros,
        };
        let a = self.widen(a, upper);
        let b = if matches!(op, Shl | LShr | AShr | Rotl) {
            let count = self.widen(b, Upper::Anything);
            self.binary_imm(And, count, bits - 1)
        } else {
            self.widen(b, upper)
        };
        match op {
            UMulHi | SMulHi => {
                let product = self.binary(Mul, a, b);
                self.binary_imm(LShr, product, bits)
            }
            Rotl => {
                let raised = self.binary(Shl, a, b);
                let wrapped = self.binary_imm(LShr, raised, bits);
                self.binary(Or, raised, wrapped)
            }
            UDiv | SDiv | URem | SRem if ty.is_vector() => {
                let quotient = self.float_quotient(true, a, b, Scalar::F32);
                if matches!(op, UDiv | SDiv) { quotient } else { self.remainder(a, b, quotient) }
            }
            _ => self.binary(op, a, b),
        }
    }

    pub(super) fn mask_operation(&mut self, op: &Op, ty: Type) -> Option<Value> {
        let numbers = ty.with_scalar(Scalar::I32);
        Some(match *op {
            Op::Select(condition, a, b) if ty.is_vector() && !self.ty(condition).is_vector() => {
                let mask = self.emit(Op::Splat(condition), ty.with_scalar(Scalar::Bool));
                self.select(mask, a, b)
            }
            Op::Select(condition, a, b) if ty.scalar == Scalar::Bool => {
                let difference = self.binary(Xor, a, b);
                let change = self.binary(And, difference, condition);
                self.binary(Xor, b, change)
            }
            Op::Splat(a) if ty.scalar == Scalar::Bool => {
                let number = self.cast(CastOp::SExt, a, Scalar::I32);
                let all = self.emit(Op::Splat(number), numbers);
                self.compare_imm(Cond::SLt, all, 0)
            }
            Op::Any(mask) => {
                let bits = self.emit(Op::MaskBits(mask), Type::I64);
                self.compare_imm(Cond::Ne, bits, 0)
            }
            Op::All(mask) => {
                let bits = self.emit(Op::MaskBits(mask), Type::I64);
                self.compare_imm(Cond::Eq, bits, (u64::MAX >> (64 - self.ty(mask).lanes)) as i64)
            }
            Op::MaskFromBits(bits) => {
                let lane = self.emit(Op::LaneIndex, numbers);
                let [mut word, high] = self.halves(bits).map(|half| self.emit(Op::Splat(half), numbers));
                if ty.lanes > 32 {
                    let is_low = self.compare_imm(Cond::SLt, lane, 32);
                    word = self.select(is_low, word, high);
                }
                let above = self.binary_imm(Xor, lane, 31);
                let raised = self.binary(Shl, word, above);
                self.compare_imm(Cond::SLt, raised, 0)
            }
            _ => return None,
        })
    }
}
