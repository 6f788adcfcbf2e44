//! Finds the stride that a varying address usually has, and a cheap test of whether it has it now.
//!
//! Clamping, wrapping and dividing an id leave most bundles contiguous or uniform. Each rule evaluates the
//! operation for the first and last lanes, in scalar code, and proves from those two what lies between.

use super::Widener;
use gantry_analysis::shape::{MAX_STRIDE, Shape, linear_stride};
use gantry_ir::{BinOp, CastOp, Cond, Op, Type, UnOp, Value};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

/// If every test of the search holds, lane `n` is `first + n * stride`.
#[derive(Clone, Copy)]
pub(super) struct Guess {
    pub first: Value,
    pub stride: i64,
}

/// The operations that one address may be traced through.
const BUDGET: u32 = 32;

struct Search {
    budget: u32,
    tests: Vec<Value>,
    traced: FxHashMap<Value, Guess>,
}

impl Widener<'_> {
    /// The guess, and the `Bool` that confirms it.
    pub(super) fn guess(&mut self, address: Value) -> Option<(Guess, Value)> {
        let mut search = Search { budget: BUDGET, tests: Vec::new(), traced: FxHashMap::default() };
        let guess = self.trace(address, &mut search)?;
        let always = self.out.constant(Type::BOOL, 1);
        Some((
            guess,
            search.tests.into_iter().reduce(|a, b| self.out.binary(BinOp::And, a, b)).unwrap_or(always),
        ))
    }

    fn trace(&mut self, value: Value, search: &mut Search) -> Option<Guess> {
        if let Some(&known) = search.traced.get(&value) {
            return Some(known);
        }
        let guess = self.trace_anew(value, search)?;
        search.traced.insert(value, guess);
        Some(guess)
    }

    fn trace_anew(&mut self, value: Value, search: &mut Search) -> Option<Guess> {
        match self.shape(value) {
            Shape::Uniform => return Some(Guess { first: self.scalar(value), stride: 0 }),
            Shape::Strided(stride) => return Some(Guess { first: self.scalar(value), stride }),
            Shape::LowStrided(_) | Shape::Varying => search.budget = search.budget.checked_sub(1)?,
        }
        let op = self.definition(value);
        match *op {
            Op::Select(condition, a, b) => return self.trace_select(condition, [a, b], search),
            Op::Binary(BinOp::UMulHi | BinOp::SMulHi, ..) => return self.trace_quotient(value, None, search),
            Op::Binary(BinOp::LShr | BinOp::AShr, a, _) if self.is_high_half(a) => {
                return self.trace_quotient(a, Some(value), search);
            }
            Op::Binary(BinOp::LShr | BinOp::AShr, a, _) if self.is_quotient(a, 3) => {
                return Some(self.test_uniform(value, search));
            }
            Op::Unary(..) | Op::Binary(..) | Op::Cast(..) => {}
            _ => {
                let guess = Guess { stride: self.shape(value).stride()?, first: self.scalar(value) };
                return Some(self.test_all_lanes(value, guess, search));
            }
        }
        let mut sources = SmallVec::<[Value; 2]>::new();
        op.for_each_operand(|operand| sources.push(operand));
        let operands: SmallVec<[Guess; 2]> =
            sources.iter().map(|&source| self.trace(source, search)).collect::<Option<_>>()?;
        let of = |source: Value| operands[usize::from(source != sources[0])];
        let first = self.rebuild(value, self.source.ty(value), |_, source| of(source).first);
        let stride = match linear_stride(self.source, value, |source| Some(of(source).stride)) {
            _ if operands.iter().all(|operand| operand.stride == 0) => 0,
            Some(stride) => stride,
            None => match (op, operands.as_slice()) {
                (Op::Cast(CastOp::SExt | CastOp::ZExt, _), &[index]) => {
                    self.test_non_negative(index, search);
                    index.stride
                }
                (&Op::Binary(op, ..), &[index, other]) if other.stride == 0 => {
                    self.trace_binary(op, index, other.first, first, search)?
                }
                (&Op::Binary(op, ..), &[other, index]) if other.stride == 0 && op.is_commutative() => {
                    self.trace_binary(op, index, other.first, first, search)?
                }
                _ => return None,
            },
        };
        (stride.unsigned_abs() <= MAX_STRIDE as u64).then_some(Guess { first, stride })
    }

    fn span(&self, guess: Guess) -> i64 {
        guess.stride * (i64::from(self.lanes) - 1)
    }

    fn last(&mut self, guess: Guess) -> Value {
        self.out.binary_imm(BinOp::Add, guess.first, self.span(guess))
    }

    /// Then no lane wraps, and signed and unsigned operations agree.
    fn test_non_negative(&mut self, guess: Guess, search: &mut Search) {
        let (last, zero) = (self.last(guess), self.out.int(self.out.ty(guess.first), 0));
        let ends = self.out.binary(BinOp::Or, guess.first, last);
        search.tests.push(self.out.compare(Cond::SLe, zero, ends));
    }

    /// The stride of `op(index, other)`, whose lane 0 is `first`.
    fn trace_binary(
        &mut self,
        op: BinOp,
        index: Guess,
        other: Value,
        first: Value,
        search: &mut Search,
    ) -> Option<i64> {
        use BinOp::*;
        let span = self.span(index);
        let constant = self.out.function.as_const(other);
        let exceeds_span = |period: u64| period > span.unsigned_abs();
        let stride = match (op, constant) {
            (SMin | SMax | UMin | UMax, _) => index.stride,
            (URem | SRem, _) if constant.is_none_or(exceeds_span) => index.stride,
            (UDiv | SDiv, _) if constant.is_none_or(exceeds_span) => 0,
            (LShr | AShr, _) if constant.is_none_or(|count| exceeds_span(1 << (count & 63))) => 0,
            (And, Some(bits)) if exceeds_span(bits & bits.wrapping_neg()) => 0,
            (And, Some(bits)) if exceeds_span((bits & !bits.wrapping_add(1)).saturating_add(1)) => {
                index.stride
            }
            (And, None) if matches!(self.out.function.op(other), Op::Unary(UnOp::Not | UnOp::Neg, _)) => 0,
            (And, None) => index.stride,
            (Or | Xor, _) if constant.is_none_or(|bits| exceeds_span(bits & bits.wrapping_neg())) => {
                index.stride
            }
            _ => return None,
        };
        self.test_non_negative(index, search);
        let last = self.last(index);
        if matches!(op, And | Or | Xor) {
            // Lanes differ in the highest bit in which the ends differ, and at most in those below it.
            let differing = self.out.binary(Xor, index.first, last);
            let untouched = if op == And && stride != 0 { self.not(other) } else { other };
            let negated = self.out.unary(UnOp::Neg, untouched);
            let lowest = self.out.binary(And, untouched, negated);
            let allowed = self.out.binary_imm(Sub, lowest, 1);
            search.tests.push(self.out.compare(Cond::ULe, differing, allowed));
        } else {
            // No step exceeds the index's, so if the ends are as far apart as they can be, all steps are equal.
            let end = self.out.binary(op, last, other);
            let distance = self.out.binary(Sub, end, first);
            search.tests.push(self.out.compare_imm(Cond::Eq, distance, if stride == 0 { 0 } else { span }));
        }
        Some(stride)
    }

    /// If the sides have different strides, bets on the one that moves, such as the index in `i < n ? i : 0`.
    fn trace_select(&mut self, condition: Value, [a, b]: [Value; 2], search: &mut Search) -> Option<Guess> {
        let (a, b, condition) = (self.trace(a, search)?, self.trace(b, search)?, self.vector(condition));
        let (all, any) =
            (self.out.push(Op::All(condition), Type::BOOL), self.out.push(Op::Any(condition), Type::BOOL));
        let none = self.not(any);
        let (guess, test) = match (a.stride, b.stride) {
            (stride, other) if stride == other => (
                Guess { first: self.out.select(all, a.first, b.first), stride },
                self.out.binary(BinOp::Or, all, none),
            ),
            (1, _) | (_, 0) => (a, all),
            _ => (b, none),
        };
        search.tests.push(test);
        Some(guess)
    }

    /// Traces a division by a constant that was turned into a product's high half and perhaps a shift.
    fn trace_quotient(&mut self, product: Value, shift: Option<Value>, search: &mut Search) -> Option<Guess> {
        let Op::Binary(op, dividend, factor) = *self.definition(product) else { return None };
        let count = match shift.map(|shift| self.source.op(shift)) {
            Some(&Op::Binary(_, _, count)) => self.source.as_const(count)? as u32,
            _ => 0,
        };
        let (scalar, bits) = (self.source.ty(product).scalar, self.source.as_const(factor)?);
        let index = self.trace(dividend, search)?;
        let divisor = 1u128.checked_shl(scalar.bits().checked_add(count)?)? / u128::from(bits.max(1));
        if op == BinOp::SMulHi && scalar.signed(bits) < 0 || divisor <= self.span(index).unsigned_abs().into()
        {
            return None;
        }
        self.test_non_negative(index, search);
        let [first, last] = [index.first, self.last(index)].map(|end| {
            let high = self.out.binary_imm(op, end, bits as i64);
            let operand =
                |this: &mut Self, source: Value| if source == product { high } else { this.scalar(source) };
            shift.map_or(high, |shift| self.rebuild(shift, scalar.into(), operand))
        });
        search.tests.push(self.out.compare(Cond::Eq, first, last));
        Some(Guess { first, stride: 0 })
    }

    fn is_high_half(&self, value: Value) -> bool {
        let Op::Binary(op, _, factor) = *self.definition(value) else { return false };
        let is_positive = |bits: u64| self.source.ty(value).scalar.signed(bits) > 0;
        op == BinOp::UMulHi || op == BinOp::SMulHi && self.source.as_const(factor).is_some_and(is_positive)
    }

    /// Whether a value is part of a division by a constant, done by multiplying.
    fn is_quotient(&self, value: Value, depth: u32) -> bool {
        match *self.definition(value) {
            Op::Binary(BinOp::UMulHi | BinOp::SMulHi, index, _) => self.shape(index).stride().is_some(),
            Op::Binary(BinOp::Add | BinOp::Sub | BinOp::LShr, a, b) if depth > 0 => {
                self.is_quotient(a, depth - 1) || self.is_quotient(b, depth - 1)
            }
            _ => false,
        }
    }

    fn test_uniform(&mut self, value: Value, search: &mut Search) -> Guess {
        let vector = self.vector(value);
        let first = self.out.push(Op::ExtractLane(vector, 0), self.source.ty(value));
        self.test_all_lanes(value, Guess { first, stride: 0 }, search)
    }

    fn test_all_lanes(&mut self, value: Value, guess: Guess, search: &mut Search) -> Guess {
        let (vector, guessed) = (self.vector(value), self.strided(guess.first, guess.stride));
        let equal = self.out.compare(Cond::Eq, vector, guessed);
        search.tests.push(self.out.push(Op::All(equal), Type::BOOL));
        guess
    }
}
