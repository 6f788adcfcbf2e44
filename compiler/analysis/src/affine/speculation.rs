//! Finds the stride that a varying address usually has along the lanes, and the tests that would confirm it.
//!
//! Clamping, wrapping and dividing an id leave most bundles contiguous or uniform. Each test looks at the first and
//! last lanes, in scalar code, and proves from those two what lies between.
//!
//! Cost: bounded for each address.

use super::{MAX_STRIDE, Stride, stride_of};
use crate::divergence::Divergence;
use crate::shape::Shape;
use gantry_ir::{BinOp, Block, CastOp, Function, Op, UnOp, Value};

/// The operations that one address may be traced through.
const BUDGET: u32 = 32;

/// Why a term has its stride.
#[derive(Clone, Copy)]
pub enum Proof {
    /// Its shape says so.
    Shape,
    /// It follows from the strides of its operands.
    Linear,
    /// It extends this index, which must be non-negative in all lanes.
    Extension(Value),
    /// No step of `op(index, other)` exceeds the index's, so its ends show whether all steps are equal.
    Monotone { op: BinOp, index: Value, other: Value },
    /// The bits that `op` changes must all be above those in which the lanes of `index` differ.
    Bitwise { op: BinOp, index: Value, other: Value },
    /// All lanes must choose alike, and that side if one is named.
    Select { condition: Value, sides: [Value; 2], side: Option<bool> },
    /// Every lane must be compared.
    EveryLane,
}

#[derive(Clone, Copy)]
pub struct Term {
    pub value: Value,
    pub stride: i64,
    pub proof: Proof,
    /// Roughly how far apart the lanes lie even if the tests fail, where constants settle that.
    pub spread: Option<u64>,
}

pub struct Speculation {
    /// Operands come before their users, and the address last.
    pub terms: Vec<Term>,
    /// False if a constant period is so short that the tests would fail in most bundles.
    pub may_hold: bool,
    /// The shortest such period, in work-items.
    pub period: Option<u64>,
    /// Whether two parts of an index are put together again.
    recombines: bool,
}

/// How the lanes of a periodic index may lie, in runs of adjacent elements whose length is a power of two.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Runs {
    /// Each is followed by a gap as long, as in a butterfly.
    Spread,
    /// Neighbours change places, as under an exclusive or.
    Exchanged,
}

struct Search<'a> {
    function: &'a Function,
    flow: &'a Divergence,
    likely: &'a dyn Fn(Value) -> Option<i64>,
    at: Block,
    lanes: u8,
    budget: u32,
    found: Speculation,
}

impl Speculation {
    /// For an address as it is in the block `at`. `likely` may guess the stride of a varying value.
    pub fn new(
        function: &Function,
        flow: &Divergence,
        at: Block,
        lanes: u8,
        address: Value,
        likely: &dyn Fn(Value) -> Option<i64>,
    ) -> Option<Self> {
        let found = Self { terms: Vec::new(), may_hold: true, period: None, recombines: false };
        let mut search = Search { function, flow, likely, at, lanes, budget: BUDGET, found };
        search.trace(address).map(|_| search.found)
    }

    pub fn address(&self) -> Term {
        self.terms[self.terms.len() - 1]
    }

    pub fn stride(&self, value: Value) -> i64 {
        self.terms.iter().find(|term| term.value == value).map_or(0, |term| term.stride)
    }

    /// Whether the index repeats a pattern, as in a butterfly, so that the tests may fail in every bundle.
    pub fn is_periodic(&self) -> bool {
        let repeats = |term: &Term| {
            matches!(
                term.proof,
                Proof::Bitwise { .. } | Proof::Monotone { op: BinOp::URem | BinOp::SRem, .. }
            )
        };
        self.terms.iter().any(repeats)
    }

    /// Whether a minimum or maximum may bring all lanes to one address.
    pub fn is_clamped(&self) -> bool {
        use BinOp::{SMax, SMin, UMax, UMin};
        self.terms
            .iter()
            .any(|term| matches!(term.proof, Proof::Monotone { op: SMin | SMax | UMin | UMax, .. }))
    }

    /// A guess, for the bundles in which the tests fail.
    pub fn likely_runs(&self) -> Option<Runs> {
        if self.terms.iter().any(|term| matches!(term.proof, Proof::Bitwise { op: BinOp::Xor, .. })) {
            return Some(Runs::Exchanged);
        }
        (self.recombines && self.is_periodic()).then_some(Runs::Spread)
    }
}

impl Search<'_> {
    fn trace(&mut self, value: Value) -> Option<Term> {
        if let Some(&known) = self.found.terms.iter().find(|term| term.value == value) {
            return Some(known);
        }
        let term = self.trace_anew(value).filter(|term| term.stride.unsigned_abs() <= MAX_STRIDE as u64)?;
        self.found.terms.push(term);
        Some(term)
    }

    fn span(&self, stride: i64) -> u64 {
        stride.unsigned_abs() * (u64::from(self.lanes) - 1)
    }

    fn trace_anew(&mut self, value: Value) -> Option<Term> {
        let shape = self.flow.shape_at(value, self.at);
        let leaf = |this: &Self, proof: Proof| {
            let guess = || (this.likely)(value).filter(|_| this.flow.shape(value) == Shape::Varying);
            let spread = shape.stride().map(|stride| this.span(stride));
            shape.stride().or_else(guess).map(|stride| Term { value, stride, proof, spread })
        };
        if matches!(shape, Shape::Uniform | Shape::Strided(_)) {
            return leaf(self, Proof::Shape);
        }
        self.budget = self.budget.checked_sub(1)?;
        // Once a loop is left, the operands of its instructions may have moved on.
        let has_operands = self.flow.schedule.loops_left(value, self.at).next().is_none();
        let op = self.function.op(value);
        let (a, b) = match *op {
            Op::Select(condition, a, b) if has_operands => {
                return self.trace_select(value, condition, [a, b]);
            }
            Op::Unary(_, a) | Op::Cast(_, a) if has_operands => (self.trace(a)?, None),
            Op::Binary(_, a, b) if has_operands => (self.trace(a)?, Some(self.trace(b)?)),
            _ => return leaf(self, Proof::EveryLane),
        };
        let varies = |term: Term| self.flow.shape_at(term.value, self.at) != Shape::Uniform;
        self.found.recombines |= varies(a) && b.is_some_and(varies);
        let linear = stride_of(self.function, value, |operand| Stride::Constant(self.found.stride(operand)));
        let (stride, proof) = match (linear, op, b) {
            (Stride::Constant(stride), ..) => (stride, Proof::Linear),
            (Stride::Low(stride), Op::Cast(CastOp::SExt | CastOp::ZExt, _), _) => {
                (stride, Proof::Extension(a.value))
            }
            (_, &Op::Binary(op, ..), Some(b)) if b.stride == 0 => self.bend(op, a, b.value)?,
            (_, &Op::Binary(op, ..), Some(b)) if a.stride == 0 && op.is_commutative() => {
                self.bend(op, b, a.value)?
            }
            _ => return None,
        };
        Some(Term { value, stride, proof, spread: self.spread(op, a, b) })
    }

    /// An operation that mostly either keeps the stride of `index`, or gives all lanes one value.
    fn bend(&mut self, op: BinOp, index: Term, other: Value) -> Option<(i64, Proof)> {
        use BinOp::*;
        let lowest_bit = |bits: u64| bits & bits.wrapping_neg();
        let constant = self.function.as_const(other);
        // After how much of the index the pattern breaks, if a constant says.
        let (keeps_stride, period) = match (op, constant) {
            (SMin | SMax | UMin | UMax, _) => (true, None),
            (URem | SRem, _) => (true, constant),
            (UDiv | SDiv, _) => (false, constant),
            (LShr | AShr, _) => (false, constant.map(|count| 1 << (count & 63))),
            (And, Some(bits)) if bits & 1 == 0 => (false, Some(lowest_bit(bits))),
            (And, Some(bits)) => (true, Some((bits & !bits.wrapping_add(1)).saturating_add(1))),
            (And, None) => (!matches!(self.function.op(other), Op::Unary(UnOp::Not | UnOp::Neg, _)), None),
            (Or | Xor, _) => (true, constant.map(lowest_bit)),
            _ => return None,
        };
        // Bundles tend to start at multiples of a power of two. Any other period cuts through some of them.
        let span = self.span(index.stride);
        self.found.may_hold &=
            period.is_none_or(|period| period > span * if period.is_power_of_two() { 1 } else { 2 });
        let in_items = period.and_then(|period| period.checked_div(index.stride.unsigned_abs()));
        self.found.period = self.found.period.into_iter().chain(in_items).min();
        let proof = match op {
            And | Or | Xor => Proof::Bitwise { op, index: index.value, other },
            _ => Proof::Monotone { op, index: index.value, other },
        };
        Some((if keeps_stride { index.stride } else { 0 }, proof))
    }

    fn spread(&self, op: &Op, a: Term, b: Option<Term>) -> Option<u64> {
        use BinOp::*;
        let (&Op::Binary(op, ..), Some(b)) = (op, b) else { return a.spread };
        let (left, right) = a.spread.zip(b.spread)?;
        match (op, self.function.as_const(b.value)) {
            (Xor, Some(bits)) => left.checked_add(bits),
            (Add | Sub | PtrAdd | Or | Xor, _) => left.checked_add(right),
            (Mul, Some(factor)) => left.checked_mul(factor),
            (Shl, Some(count @ 0..32)) => left.checked_mul(1 << count),
            (UDiv | SDiv, Some(divisor)) => left.checked_div(divisor),
            (LShr | AShr, Some(count @ 0..32)) => Some(left >> count),
            (URem | SRem | And, Some(limit)) => Some(left.min(limit)),
            _ => None,
        }
    }

    /// If the sides have different strides, takes the one that moves, such as the index in `i < n ? i : 0`.
    fn trace_select(&mut self, value: Value, condition: Value, sides: [Value; 2]) -> Option<Term> {
        let (stride, side) = match (self.trace(sides[0])?.stride, self.trace(sides[1])?.stride) {
            (a, b) if a == b => (a, None),
            (a @ 1, _) | (a, 0) => (a, Some(true)),
            (_, b) => (b, Some(false)),
        };
        Some(Term { value, stride, proof: Proof::Select { condition, sides, side }, spread: None })
    }
}
