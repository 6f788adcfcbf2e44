//! Finds how many low bits of each integer and private pointer are sure to be zero.
//!
//! An access's own alignment only repeats its type, and programs do read words from odd places in byte arrays.
//!
//! Cost: linear for each level of nested loops.

use crate::dataflow::{Fact, solve};
use gantry_ir::cfg::Cfg;
use gantry_ir::{BinOp, CastOp, Function, Op, SecondaryMap, Type, UnOp, Value};

/// No granule of private memory has more than 8 bytes, and every slot starts on a multiple of that.
const MOST_ZEROS: u32 = 3;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Alignment {
    zeros: u32,
}

impl Alignment {
    pub const UNKNOWN: Self = Self { zeros: 0 };

    pub fn of_number(number: i64) -> Self {
        Self::with_zeros(number.trailing_zeros())
    }

    fn with_zeros(zeros: u32) -> Self {
        Self { zeros: zeros.min(MOST_ZEROS) }
    }

    pub fn bytes(self) -> u32 {
        1 << self.zeros
    }
}

impl Default for Alignment {
    fn default() -> Self {
        Self { zeros: MOST_ZEROS }
    }
}

impl Fact for Alignment {
    fn join(self, other: Self) -> Self {
        Self { zeros: self.zeros.min(other.zeros) }
    }
}

pub fn alignments(function: &Function, cfg: &Cfg, params: &[Alignment]) -> SecondaryMap<Value, Alignment> {
    let tracked = |ty: Type| ty == Type::PTR || ty.scalar.is_int();
    solve(
        function,
        cfg,
        tracked,
        |index| params.get(index).copied().unwrap_or(Alignment::UNKNOWN),
        |value, known| {
            let zeros = |operand: Value| known[operand].zeros;
            match *function.op(value) {
                Op::Const(bits) => Alignment::of_number(bits as i64),
                Op::Undef | Op::SlotAddress(_) => Alignment::default(),
                Op::Binary(BinOp::Add | BinOp::Sub | BinOp::PtrAdd | BinOp::Or | BinOp::Xor, a, b)
                | Op::Select(_, a, b) => known[a].join(known[b]),
                Op::Binary(BinOp::And, a, b) => Alignment::with_zeros(zeros(a).max(zeros(b))),
                Op::Binary(BinOp::Mul, a, b) => Alignment::with_zeros(zeros(a) + zeros(b)),
                Op::Binary(BinOp::Shl, a, count) => {
                    let width = function.ty(a).scalar.bits();
                    Alignment::with_zeros(
                        zeros(a) + function.as_const(count).map_or(0, |by| by as u32 % width),
                    )
                }
                Op::Unary(UnOp::Neg, a) | Op::Cast(CastOp::SExt | CastOp::ZExt | CastOp::Trunc, a)
                    if tracked(function.ty(a)) =>
                {
                    known[a]
                }
                _ => Alignment::UNKNOWN,
            }
        },
    )
}
