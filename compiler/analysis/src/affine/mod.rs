//! How integers and pointers step: from one lane, one work-item or one turn of a loop to the next.
//!
//! [`stride_of`] holds the rules for one operation. [`Affine`] applies them along a loop or a dimension, and
//! [`crate::shape`] along the lanes. [`speculation`] goes on where a stride holds only after a test, and
//! [`offsets`] where the steps are constant but uneven.
//!
//! Cost: constant for each value and direction that is asked about, as answers are kept.

mod counter;
mod expand;
mod loops;
pub mod offsets;
pub mod speculation;

pub use counter::Counter;
pub use expand::{Round, Turn};
pub use loops::{ExitTest, Recurrence};

use crate::loop_info::{LoopInfo, edges_between};
use gantry_ir::loops::Loop;
use gantry_ir::{BinOp, Block, CastOp, Function, Op, Query, Scalar, SecondaryMap, UnOp, Value};
use rustc_hash::FxHashMap;
use std::cell::RefCell;

/// Larger strides gain nothing, and would let the span of a bundle or a round overflow an offset.
pub const MAX_STRIDE: i64 = 1 << 20;
/// How many operations deep a value is followed.
const MAX_DEPTH: u32 = 48;

/// What each step adds to a value, wrapping at its type's width.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stride {
    Constant(i64),
    /// Holds for the low 32 bits of an `I64` or a `Ptr`, which was made from an extended `int` that may have wrapped.
    /// For the address of an access to a small object that is as good as constant, since only those bits can matter.
    Low(i64),
    /// The same amount each time, in the low 32 bits at least, but known only at run time.
    Invariant,
    Unknown,
}

impl Stride {
    pub const STILL: Self = Self::Constant(0);

    /// The stride of the low 32 bits.
    pub fn amount(self) -> Option<i64> {
        match self {
            Self::Constant(amount) | Self::Low(amount) => Some(amount),
            Self::Invariant | Self::Unknown => None,
        }
    }

    /// For a value that is one or the other throughout.
    pub fn join(self, other: Self) -> Self {
        match self.amount() {
            _ if self == other => self,
            Some(amount) if other.amount() == Some(amount) => Self::Low(amount),
            _ => Self::Unknown,
        }
    }

    /// Linear in strides that are known.
    fn combine(self, other: Self, combine: impl Fn(i64, i64) -> Option<i64>) -> Self {
        match (self, other, self.amount().zip(other.amount())) {
            (Self::Unknown, ..) | (_, Self::Unknown, _) => Self::Unknown,
            (Self::Constant(_), Self::Constant(_), Some((a, b))) => {
                combine(a, b).map_or(Self::Unknown, Self::Constant)
            }
            (.., Some((a, b))) => combine(a, b).map_or(Self::Unknown, Self::Low),
            (.., None) => Self::Invariant,
        }
    }

    fn times(self, factor: Option<i64>) -> Self {
        self.combine(factor.map_or(Self::Invariant, Self::Constant), i64::checked_mul)
    }
}

/// The stride of a pure operation, given those of its operands.
pub fn stride_of(function: &Function, value: Value, stride: impl Fn(Value) -> Stride) -> Stride {
    let (op, scalar) = (function.op(value), function.ty(value).scalar);
    let mut is_still = true;
    op.for_each_operand(|operand| is_still &= stride(operand) == Stride::STILL);
    if is_still {
        return Stride::STILL;
    } else if !matches!(scalar, Scalar::I32 | Scalar::I64 | Scalar::Ptr) {
        return Stride::Unknown;
    }
    let constant = |operand: Value| function.as_const(operand).map(|bits| scalar.signed(bits));
    let extended = |a: Value| stride(a).amount().map_or(stride(a), Stride::Low);
    match *op {
        Op::Binary(BinOp::Add | BinOp::PtrAdd, a, b) => stride(a).combine(stride(b), i64::checked_add),
        Op::Binary(BinOp::Sub, a, b) => stride(a).combine(stride(b), i64::checked_sub),
        Op::Binary(BinOp::Mul, a, b) if stride(b) == Stride::STILL => stride(a).times(constant(b)),
        Op::Binary(BinOp::Mul, a, b) if stride(a) == Stride::STILL => stride(b).times(constant(a)),
        Op::Binary(BinOp::Shl, a, b) if stride(b) == Stride::STILL => match constant(b) {
            None => stride(a).times(None),
            Some(count @ 0..31) => stride(a).times(Some(1 << count)),
            Some(_) => Stride::Unknown,
        },
        // Bits below the stride's lowest never change.
        Op::Binary(BinOp::Or | BinOp::Xor, a, b)
            if let (Some(step), Some(bits)) = (stride(a).amount(), constant(b))
                && (0..step & step.wrapping_neg()).contains(&bits) =>
        {
            stride(a)
        }
        Op::Binary(BinOp::And, a, b) if constant(b) == Some(0xffff_ffff) => extended(a),
        Op::Unary(UnOp::Neg | UnOp::Not, a) => stride(a).times(Some(-1)),
        Op::Cast(CastOp::SExt | CastOp::ZExt, a) if scalar == Scalar::I64 => extended(a),
        Op::Cast(CastOp::Trunc, a) => stride(a).amount().map_or(stride(a), Stride::Constant),
        // The low bits of an integer say nothing of the address that is made from it.
        Op::Cast(CastOp::Bitcast, a) if !matches!(stride(a), Stride::Low(_)) => stride(a),
        Op::Select(condition, a, b) if stride(condition) == Stride::STILL => stride(a).join(stride(b)),
        _ => Stride::Unknown,
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Along {
    /// From one turn to the next, with any loops inside it at their first turn.
    Loop(Loop),
    /// From one work-item to the next. This is an estimate: it takes all work-items to go the same way.
    Dimension(u8),
}

pub struct Affine<'a> {
    pub function: &'a Function,
    pub info: &'a LoopInfo,
    homes: SecondaryMap<Value, Option<Block>>,
    known: RefCell<FxHashMap<(Value, Along), Stride>>,
}

impl<'a> Affine<'a> {
    pub fn new(function: &'a Function, info: &'a LoopInfo) -> Self {
        Self { function, info, homes: function.defining_blocks(), known: RefCell::default() }
    }

    pub fn home(&self, value: Value) -> Option<Block> {
        self.homes[value]
    }

    pub fn is_inside(&self, id: Loop, value: Value) -> bool {
        self.homes[value].is_some_and(|home| self.info.loops.contains(id, home))
    }

    pub fn stride(&self, value: Value, along: Along) -> Stride {
        self.follow(value, along, MAX_DEPTH)
    }

    fn follow(&self, value: Value, along: Along, depth: u32) -> Stride {
        let Some(home) = self.homes[value] else { return Stride::STILL };
        if matches!(along, Along::Loop(id) if !self.info.loops.contains(id, home)) {
            return Stride::STILL;
        } else if let Some(&known) = self.known.borrow().get(&(value, along)) {
            return known;
        }
        // This stands for a value that is met again on the way to its own stride, or lies too deep.
        self.known.borrow_mut().insert((value, along), Stride::Unknown);
        let Some(depth) = depth.checked_sub(1) else { return Stride::Unknown };
        let operand = |operand: Value| self.follow(operand, along, depth);
        let stride = match (self.function.op(value), along) {
            (Op::Param, Along::Loop(id)) if home == self.info.header(id) => self.induction_stride(id, value),
            (Op::Param, _) if let Some(inner) = self.info.loops.headed_by(home) => {
                self.first_argument(inner, value).map_or(Stride::Unknown, operand)
            }
            (Op::Param, Along::Dimension(_)) => self
                .arguments(home, value)
                .map(operand)
                .find(|&stride| stride != Stride::STILL)
                .unwrap_or(Stride::STILL),
            (&Op::Query(Query::GlobalId(asked) | Query::LocalId(asked)), Along::Dimension(dimension)) => {
                Stride::Constant((asked == dimension).into())
            }
            (op, Along::Loop(_)) if !op.is_pure() => Stride::Unknown,
            _ => stride_of(self.function, value, operand),
        };
        self.known.borrow_mut().insert((value, along), stride);
        stride
    }

    /// What each edge from `sources` gives a parameter of `block`.
    fn arguments_from(
        &self,
        sources: impl Iterator<Item = Block>,
        block: Block,
        param: Value,
    ) -> impl Iterator<Item = Value> {
        let index = self.function.blocks[block].params.iter().position(|&other| other == param);
        let edges = sources.flat_map(move |source| edges_between(self.function, source, block));
        edges.filter_map(move |edge| Some(edge.arguments[index?]))
    }

    fn arguments(&self, block: Block, param: Value) -> impl Iterator<Item = Value> {
        self.arguments_from(self.info.cfg.predecessors[block].iter().copied(), block, param)
    }
}
