//! Which operations lowering takes. Legalisation expands the others.

use crate::wide::target::RegisterFile;
use gantry_ir::{BinOp, CastOp, Function, Op, Scalar, Type, UnOp};

pub fn is_supported(target: RegisterFile, function: &Function, op: &Op, ty: Type) -> bool {
    let (avx512, vector, bits) = (target.has_masks(), ty.is_vector(), ty.scalar.bits());
    match *op {
        Op::Unary(..) | Op::Binary(..) if ty.scalar.is_float() => true,
        Op::Unary(UnOp::Not | UnOp::Neg, _) => true,
        Op::Binary(BinOp::Add | BinOp::Sub | BinOp::Mul | BinOp::PtrAdd, ..) => true,
        Op::Binary(BinOp::And | BinOp::Or | BinOp::Xor, ..) => true,
        // These depend on the bits above a narrow value.
        Op::Unary(..) | Op::Binary(..) if bits < 32 => false,
        Op::Compare(_, a, _) => function.ty(a).scalar.bits() >= 32,
        Op::Unary(op, _) => match op {
            UnOp::Abs => vector && (avx512 || bits == 32),
            UnOp::Clz => !vector || avx512,
            _ => !vector,
        },
        Op::Binary(op, _, b) => match op {
            BinOp::Shl | BinOp::LShr => true,
            BinOp::AShr => !vector || avx512 || bits == 32,
            BinOp::Rotl if vector => avx512 || function.as_const(b).is_some_and(|count| count % 8 == 0),
            BinOp::Rotl => function.as_const(b).is_some(),
            BinOp::UMulHi | BinOp::SMulHi => vector == (bits == 32),
            BinOp::UMin | BinOp::UMax | BinOp::SMin | BinOp::SMax => vector && (avx512 || bits == 32),
            _ => false,
        },
        Op::Select(condition, ..) => {
            !vector || (function.ty(condition).is_vector() && ty.scalar != Scalar::Bool)
        }
        Op::Cast(op, a) => {
            let from = function.ty(a).scalar.bits();
            match op {
                CastOp::SToF => avx512 || !vector || from == 32,
                CastOp::UToF => avx512 || (!vector && from == 32),
                CastOp::FToS => avx512 || !vector || bits == 32,
                CastOp::FToU => avx512 || (!vector && bits == 32),
                _ => true,
            }
        }
        _ => true,
    }
}
