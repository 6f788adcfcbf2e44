//! The operations that this tier lowers itself. Legalisation expands the rest.

use crate::{Cpu, Feature, uniform_operand};
use gantry_ir::Scalar::{Bool, F32, F64, I32, I64};
use gantry_ir::{BinOp, CastOp, Cond, Function, Op, Scalar, Type, UnOp};

/// Up to this many lanes in one function, gathers and scatters are unrolled. Beyond it they are loops, which
/// run a little slower and compile much faster.
const UNROLLED_LANES: usize = 256;

pub const IS_X86: bool = cfg!(target_arch = "x86_64");
pub const IS_ARM: bool = cfg!(target_arch = "aarch64");

pub struct Support {
    rounds: bool,
    fuses: bool,
    unrolls_gathers: bool,
}

impl Support {
    pub fn new(function: &Function, cpu: &Cpu) -> Self {
        let insts = function.blocks.values().flat_map(|block| &block.insts);
        let indexed_lanes = insts.map(|&inst| match *function.op(inst) {
            Op::Gather { index, .. } | Op::Scatter { index, .. } => usize::from(function.ty(index).lanes),
            _ => 0,
        });
        Self {
            rounds: !IS_X86 || cpu.has(Feature::Sse41),
            fuses: cpu.has_fma(),
            unrolls_gathers: indexed_lanes.sum::<usize>() <= UNROLLED_LANES,
        }
    }

    pub fn has(&self, function: &Function, op: &Op, ty: Type) -> bool {
        match *op {
            Op::Unary(UnOp::Floor | UnOp::Ceil | UnOp::RoundToZero | UnOp::Nearest, _) => self.rounds,
            Op::Cast(CastOp::FromHalf | CastOp::ToHalf, _)
            | Op::Permute(..)
            | Op::Shuffle(..)
            | Op::ScatterRows { .. } => false,
            Op::Binary(BinOp::UDiv | BinOp::SDiv | BinOp::URem | BinOp::SRem, ..) => false,
            Op::Compare(_, a, _) if function.ty(a).scalar == Bool => false,
            Op::Load { mask, .. } | Op::Store { mask, .. } => mask.is_none(),
            Op::Gather { mask, .. } | Op::Scatter { mask, .. } => mask.is_none() && self.unrolls_gathers,
            _ if ty.is_vector() => self.has_on_vectors(function, op, ty.scalar),
            Op::Unary(UnOp::Clz | UnOp::Ctz | UnOp::Popcount | UnOp::Abs, _)
            | Op::Binary(BinOp::UMulHi | BinOp::SMulHi | BinOp::Rotl, ..) => ty.scalar.bits() >= 32,
            _ => true,
        }
    }

    fn has_on_vectors(&self, function: &Function, op: &Op, scalar: Scalar) -> bool {
        use BinOp::*;
        let whole = scalar.bits() >= 32;
        match *op {
            Op::Unary(UnOp::Popcount, _) if IS_ARM => whole,
            Op::Unary(UnOp::Clz | UnOp::Ctz | UnOp::Popcount, _) | Op::Binary(Rotl, ..) => false,
            Op::Unary(UnOp::Not | UnOp::Neg, _) | Op::Binary(Add | Sub | Mul | And | Or | Xor, ..) => true,
            Op::Binary(Shl | LShr | AShr, _, count) => whole && uniform_operand(function, count),
            Op::Binary(UMin | UMax | SMin | SMax, ..) => scalar == I32,
            Op::Unary(..) | Op::Binary(..) => whole,
            Op::Fma(..) => self.fuses,
            Op::Compare(cond, a, _) => {
                function.ty(a).scalar.bits() >= 32 && (IS_X86 || cond != Cond::FUnordered)
            }
            Op::Select(condition, ..) => function.ty(condition).is_vector(),
            Op::Cast(op, a) => match (op, function.ty(a).scalar, scalar) {
                (CastOp::ZExt | CastOp::SExt, from, to) => {
                    to == I32 || to == I64 && matches!(from, Bool | I32)
                }
                (CastOp::SToF | CastOp::UToF, from, to) => (from, to) != (I64, F32),
                (CastOp::FToS | CastOp::FToU, _, I32 | I64) if IS_ARM => true,
                (CastOp::FToS, _, to) => to == I32,
                (CastOp::FToU, from, to) => from != F64 && to == I32,
                _ => true,
            },
            _ => true,
        }
    }
}
