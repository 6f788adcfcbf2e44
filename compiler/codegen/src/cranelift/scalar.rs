//! Arithmetic on one register, which is a scalar or a part of a vector.

use super::lower::{Lowering, Register, part_type};
use cranelift_codegen::ir::InstBuilder;
use cranelift_codegen::ir::condcodes::{FloatCC, IntCC};
use gantry_ir::{BinOp, CastOp, Cond, Type, UnOp, Value};

impl Lowering<'_> {
    pub fn unary(&mut self, op: UnOp, ty: Type, a: Register) -> Register {
        let ins = self.out.ins();
        match op {
            UnOp::Not if ty == Type::BOOL => ins.bxor_imm_u(a, 1),
            UnOp::Not => ins.bnot(a),
            UnOp::Neg => ins.ineg(a),
            UnOp::Abs => ins.iabs(a),
            UnOp::Clz => ins.clz(a),
            UnOp::Ctz => ins.ctz(a),
            UnOp::Popcount => ins.popcnt(a),
            UnOp::FNeg => ins.fneg(a),
            UnOp::FAbs => ins.fabs(a),
            UnOp::Sqrt => ins.sqrt(a),
            UnOp::Floor => ins.floor(a),
            UnOp::Ceil => ins.ceil(a),
            UnOp::RoundToZero => ins.trunc(a),
            UnOp::Nearest => ins.nearest(a),
        }
    }

    /// Legalisation has guarded the divisions.
    pub fn binary(&mut self, op: BinOp, a: Register, b: Register) -> Register {
        let ins = self.out.ins();
        match op {
            BinOp::Add | BinOp::PtrAdd => ins.iadd(a, b),
            BinOp::Sub => ins.isub(a, b),
            BinOp::Mul => ins.imul(a, b),
            BinOp::UMulHi => ins.umulhi(a, b),
            BinOp::SMulHi => ins.smulhi(a, b),
            BinOp::UDiv => ins.udiv(a, b),
            BinOp::SDiv => ins.sdiv(a, b),
            BinOp::URem => ins.urem(a, b),
            BinOp::SRem => ins.srem(a, b),
            BinOp::And => ins.band(a, b),
            BinOp::Or => ins.bor(a, b),
            BinOp::Xor => ins.bxor(a, b),
            BinOp::Shl => ins.ishl(a, b),
            BinOp::LShr => ins.ushr(a, b),
            BinOp::AShr => ins.sshr(a, b),
            BinOp::Rotl => ins.rotl(a, b),
            BinOp::UMin => ins.umin(a, b),
            BinOp::UMax => ins.umax(a, b),
            BinOp::SMin => ins.smin(a, b),
            BinOp::SMax => ins.smax(a, b),
            BinOp::FAdd => ins.fadd(a, b),
            BinOp::FSub => ins.fsub(a, b),
            BinOp::FMul => ins.fmul(a, b),
            BinOp::FDiv => ins.fdiv(a, b),
            BinOp::FLesser => self.choose_float([a, b], a, b),
            BinOp::FGreater => self.choose_float([b, a], a, b),
        }
    }

    /// `low < high ? a : b`, in the shape that Cranelift turns into one x86 instruction.
    fn choose_float(&mut self, [low, high]: [Register; 2], a: Register, b: Register) -> Register {
        let (first, ty) = (self.compare(Cond::FLt, low, high), self.type_of(a));
        if !ty.is_vector() {
            return self.out.ins().select(first, a, b);
        }
        let first = self.bitcast(first, ty);
        self.out.ins().bitselect(first, a, b)
    }

    pub fn compare(&mut self, cond: Cond, a: Register, b: Register) -> Register {
        let ins = self.out.ins();
        match cond {
            Cond::Eq => ins.icmp(IntCC::Equal, a, b),
            Cond::Ne => ins.icmp(IntCC::NotEqual, a, b),
            Cond::ULt => ins.icmp(IntCC::UnsignedLessThan, a, b),
            Cond::ULe => ins.icmp(IntCC::UnsignedLessThanOrEqual, a, b),
            Cond::SLt => ins.icmp(IntCC::SignedLessThan, a, b),
            Cond::SLe => ins.icmp(IntCC::SignedLessThanOrEqual, a, b),
            Cond::FEq => ins.fcmp(FloatCC::Equal, a, b),
            Cond::FNe => ins.fcmp(FloatCC::NotEqual, a, b),
            Cond::FLt => ins.fcmp(FloatCC::LessThan, a, b),
            Cond::FLe => ins.fcmp(FloatCC::LessThanOrEqual, a, b),
            Cond::FUnordered => ins.fcmp(FloatCC::Unordered, a, b),
        }
    }

    pub fn cast(&mut self, op: CastOp, a: Value, to: Type) -> Option<Register> {
        let (from, mut a) = (self.source.ty(a), self.scalar(a));
        if from == Type::BOOL && op == CastOp::SExt {
            a = self.out.ins().ineg(a);
        }
        self.convert(op, a, to)
    }

    /// A cast that keeps the number of lanes in a register.
    pub fn convert(&mut self, op: CastOp, a: Register, to: Type) -> Option<Register> {
        let to = part_type(to);
        if self.type_of(a) == to {
            return Some(a);
        }
        Some(match op {
            CastOp::Trunc => self.out.ins().ireduce(to, a),
            CastOp::ZExt => self.out.ins().uextend(to, a),
            CastOp::SExt => self.out.ins().sextend(to, a),
            CastOp::Bitcast => self.bitcast(a, to),
            CastOp::SToF => self.out.ins().fcvt_from_sint(to, a),
            CastOp::UToF => self.out.ins().fcvt_from_uint(to, a),
            CastOp::FToS => self.out.ins().fcvt_to_sint_sat(to, a),
            CastOp::FToU => self.out.ins().fcvt_to_uint_sat(to, a),
            CastOp::FExt => self.out.ins().fpromote(to, a),
            CastOp::FTrunc => self.out.ins().fdemote(to, a),
            CastOp::FromHalf | CastOp::ToHalf => return None,
        })
    }
}
