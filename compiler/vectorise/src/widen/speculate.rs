//! Emits the tests of a [`Speculation`].

use super::Widener;
use gantry_analysis::affine::speculation::{Proof, Speculation, Term};
use gantry_ir::{BinOp, Cond, Op, Type, UnOp, Value};
use rustc_hash::FxHashMap;

/// The first and last lanes of an index.
type Ends = [Value; 2];

impl Widener<'_> {
    /// Lane 0 of the address, and a `Bool` that says whether the other lanes follow at the speculated stride.
    pub(super) fn confirm(&mut self, speculation: &Speculation) -> (Value, Value) {
        let (mut firsts, mut tests) = (FxHashMap::<Value, Value>::default(), Vec::new());
        for &Term { value, stride, proof, .. } in &speculation.terms {
            let first = match proof {
                Proof::EveryLane if !self.shape(value).has_scalar() => {
                    let lanes = self.vector(value);
                    self.out.push(Op::ExtractLane(lanes, 0), self.source.ty(value))
                }
                Proof::Shape | Proof::EveryLane => self.scalar(value),
                Proof::Select { condition, sides, side } => {
                    self.chosen_by_all(condition, sides.map(|side| firsts[&side]), side, &mut tests)
                }
                _ => self.rebuild(value, self.source.ty(value), |_, operand| firsts[&operand]),
            };
            firsts.insert(value, first);
            let mut ends = |this: &mut Self, index: Value| {
                this.non_negative_ends(firsts[&index], speculation.stride(index), &mut tests)
            };
            let test = match proof {
                Proof::Shape | Proof::Linear | Proof::Select { .. } => continue,
                Proof::Extension(index) => {
                    ends(self, index);
                    continue;
                }
                Proof::Monotone { op, index, other } => {
                    let [_, last] = ends(self, index);
                    let end = self.out.binary(op, last, firsts[&other]);
                    let distance = self.out.binary(BinOp::Sub, end, first);
                    self.out.compare_imm(Cond::Eq, distance, self.span(stride))
                }
                Proof::Bitwise { op, index, other } => {
                    let (ends, other) = (ends(self, index), firsts[&other]);
                    let changed = if op == BinOp::And && stride != 0 { self.not(other) } else { other };
                    self.differ_only_below(ends, changed)
                }
                Proof::EveryLane => {
                    let (actual, expected) = (self.vector(value), self.strided(first, stride));
                    let equal = self.out.compare(Cond::Eq, actual, expected);
                    self.out.push(Op::All(equal), Type::BOOL)
                }
            };
            tests.push(test);
        }
        let all = tests.into_iter().reduce(|a, b| self.out.binary(BinOp::And, a, b));
        (firsts[&speculation.address().value], all.unwrap_or_else(|| self.out.constant(Type::BOOL, 1)))
    }

    pub(super) fn span(&self, stride: i64) -> i64 {
        stride * (i64::from(self.lanes) - 1)
    }

    /// If both are non-negative then no lane wraps, and signed and unsigned operations agree.
    fn non_negative_ends(&mut self, first: Value, stride: i64, tests: &mut Vec<Value>) -> Ends {
        let last = self.out.binary_imm(BinOp::Add, first, self.span(stride));
        let (both, zero) = (self.out.binary(BinOp::Or, first, last), self.out.int(self.out.ty(first), 0));
        tests.push(self.out.compare(Cond::SLe, zero, both));
        [first, last]
    }

    /// Lanes differ in the highest bit in which the ends differ, and at most in those below it.
    fn differ_only_below(&mut self, [first, last]: Ends, bits: Value) -> Value {
        let differing = self.out.binary(BinOp::Xor, first, last);
        let negated = self.out.unary(UnOp::Neg, bits);
        let lowest = self.out.binary(BinOp::And, bits, negated);
        let allowed = self.out.binary_imm(BinOp::Sub, lowest, 1);
        self.out.compare(Cond::ULe, differing, allowed)
    }

    fn chosen_by_all(
        &mut self,
        condition: Value,
        [a, b]: [Value; 2],
        side: Option<bool>,
        tests: &mut Vec<Value>,
    ) -> Value {
        let condition = self.vector(condition);
        let [all, any] = [Op::All(condition), Op::Any(condition)].map(|op| self.out.push(op, Type::BOOL));
        let none = self.not(any);
        let (first, test) = match side {
            Some(true) => (a, all),
            Some(false) => (b, none),
            None => (self.out.select(all, a, b), self.out.binary(BinOp::Or, all, none)),
        };
        tests.push(test);
        first
    }
}
