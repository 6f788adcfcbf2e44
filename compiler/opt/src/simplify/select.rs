//! Rules for `Select`.

use super::Simplifier;
use gantry_ir::{BinOp, CastOp, Cond, Op, Scalar, UnOp, Value};

impl Simplifier<'_> {
    pub(super) fn simplify_select(&mut self, condition: Value, a: Value, b: Value) -> Option<Value> {
        if let Some(holds) = self.truth(condition) {
            return Some(if holds { a } else { b });
        }
        if a == b || *self.op(b) == Op::Undef {
            return Some(a);
        }
        if *self.op(a) == Op::Undef || *self.op(condition) == Op::Undef {
            return Some(b);
        }
        if let Some(opposite) = self.unary_operand(condition, UnOp::Not) {
            return Some(self.select(opposite, b, a));
        }
        match (self.op(a), self.op(b)) {
            (&Op::Select(inner, x, _), _) if inner == condition => return Some(self.select(condition, x, b)),
            (_, &Op::Select(inner, _, y)) if inner == condition => return Some(self.select(condition, a, y)),
            _ => {}
        }
        let ty = self.ty(a);
        if ty.lanes != self.ty(condition).lanes {
            return None;
        }
        if let Op::Select(inner, x, y) = *self.op(a)
            && y == b
            && self.ty(inner) == self.ty(condition)
        {
            let both = self.binary(BinOp::And, condition, inner);
            return Some(self.select(both, x, y));
        }
        if ty.scalar == Scalar::Bool {
            return self.select_flags(condition, a, b);
        }
        if ty.is_vector()
            && let Some(single) = self.merge_selects(condition, a, b)
        {
            return Some(single);
        }
        match (self.bits(a), self.bits(b)) {
            (Some(1), Some(0)) if ty.scalar.is_int() => Some(self.cast(CastOp::ZExt, condition, ty.scalar)),
            (Some(bits), Some(0)) if ty.scalar.is_int() && bits == self.full(a) => {
                Some(self.cast(CastOp::SExt, condition, ty.scalar))
            }
            _ => {
                self.extreme_of_numbers(condition, a, b).or_else(|| self.select_of_compared(condition, a, b))
            }
        }
    }

    /// Nested conditions that share an alternative become one mask, which other variables can share too.
    fn merge_selects(&mut self, condition: Value, a: Value, b: Value) -> Option<Value> {
        [(a, b, false), (b, a, true)].into_iter().find_map(|(nested, shared, in_else)| {
            let Op::Select(inner, x, y) = *self.op(nested) else { return None };
            if self.ty(inner) != self.ty(condition) || (x != shared && y != shared) {
                return None;
            }
            let outer = if in_else { self.unary(UnOp::Not, condition) } else { condition };
            let (inner, other) = if y == shared { (inner, x) } else { (self.unary(UnOp::Not, inner), y) };
            let both = self.binary(BinOp::And, outer, inner);
            Some(self.select(both, other, shared))
        })
    }

    fn select_flags(&mut self, condition: Value, a: Value, b: Value) -> Option<Value> {
        let if_true = if a == condition { Some(1) } else { self.bits(a) };
        let if_false = if b == condition { Some(0) } else { self.bits(b) };
        let (op, negated, other) = match (if_true, if_false) {
            (_, Some(0)) => (BinOp::And, false, a),
            (Some(1), _) => (BinOp::Or, false, b),
            (Some(_), _) => (BinOp::And, true, b),
            (_, Some(_)) => (BinOp::Or, true, a),
            (None, None) => return None,
        };
        let condition = if negated { self.unary(UnOp::Not, condition) } else { condition };
        Some(self.binary(op, condition, other))
    }

    fn select_of_compared(&mut self, condition: Value, a: Value, b: Value) -> Option<Value> {
        let Op::Compare(cond, x, y) = *self.op(condition) else { return None };
        if self.ty(x) != self.ty(a) || self.ty(a).scalar == Scalar::Ptr {
            return None;
        }
        let (lesser, greater) = match cond {
            Cond::Eq | Cond::Ne if (a, b) == (x, y) || (a, b) == (y, x) => {
                return Some(if cond == Cond::Eq { b } else { a });
            }
            Cond::FLt if (a, b) == (x, y) => return Some(self.binary(BinOp::FLesser, a, b)),
            Cond::FLt if (a, b) == (y, x) => return Some(self.binary(BinOp::FGreater, a, b)),
            Cond::SLt | Cond::SLe => (BinOp::SMin, BinOp::SMax),
            Cond::ULt | Cond::ULe => (BinOp::UMin, BinOp::UMax),
            _ => return None,
        };
        // `x < 8` is also `x <= 7`, and `7 < y` is also `8 <= y`.
        let is_step = |from: Value, to: Value| {
            let pair = self.bits(from).zip(self.bits(to)).filter(|_| matches!(cond, Cond::SLt | Cond::ULt));
            pair.is_some_and(|(from, to)| from.wrapping_add(1) & self.full(a) == to)
        };
        let is_compared =
            |p: Value, q: Value| (p == x && (q == y || is_step(q, y))) || (q == y && is_step(x, p));
        if is_compared(a, b) {
            return Some(self.binary(lesser, a, b));
        }
        if is_compared(b, a) {
            return Some(self.binary(greater, a, b));
        }
        let negates = |negative: Value, of: Value| self.unary_operand(negative, UnOp::Neg) == Some(of);
        let is_abs = (b == x && negates(a, b) && matches!(self.bits(y), Some(0 | 1)))
            || (a == y
                && negates(b, a)
                && self.bits(x).is_some_and(|bits| bits == 0 || bits == self.full(a)));
        (is_abs && cond == Cond::SLt).then(|| self.unary(UnOp::Abs, if b == x { b } else { a }))
    }
}
