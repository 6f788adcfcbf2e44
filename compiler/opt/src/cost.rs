//! A rough price of pure operations, in simple instructions.

use gantry_ir::{BinOp, Op, UnOp};

pub const EXPENSIVE: u32 = 10;

pub fn cost(op: &Op) -> u32 {
    match op {
        Op::Binary(BinOp::UDiv | BinOp::SDiv | BinOp::URem | BinOp::SRem, ..) => 2 * EXPENSIVE,
        Op::Binary(BinOp::FDiv, ..) | Op::Unary(UnOp::Sqrt, _) => EXPENSIVE,
        Op::Binary(BinOp::UMulHi | BinOp::SMulHi, ..)
        | Op::Unary(UnOp::Clz | UnOp::Ctz | UnOp::Popcount, _) => 4,
        Op::Cast(gantry_ir::CastOp::Bitcast, _) | Op::SlotAddress(_) | Op::GlobalAddress(_) => 0,
        _ => 1,
    }
}
