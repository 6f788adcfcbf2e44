//! Rules for logic, on integers and masks, and for shifts.

use super::Simplifier;
use gantry_ir::{BinOp, CastOp, Op, Scalar, UnOp, Value};

impl Simplifier<'_> {
    pub(super) fn logic(&mut self, op: BinOp, a: Value, b: Value) -> Option<Value> {
        if a == b {
            return Some(if op == BinOp::Xor { self.constant_like(a, 0) } else { a });
        }
        for (a, b) in [(a, b), (b, a)] {
            if let Some(simpler) = self.one_sided_logic(op, a, b) {
                return Some(simpler);
            }
        }
        if let Some(bits) = self.bits(b) {
            return self.logic_with_constant(op, a, bits);
        }
        if let (Some((left, x)), Some((right, y))) = (self.extended_flag(a), self.extended_flag(b))
            && left == right
        {
            let combined = self.binary(op, x, y);
            return Some(self.cast(left, combined, self.ty(a).scalar));
        }
        match op {
            BinOp::And => None,
            BinOp::Or if let Some(joined) = self.join_runs(a, b).or_else(|| self.join_runs(b, a)) => {
                Some(joined)
            }
            _ => self.rotation(op, a, b).or_else(|| self.reunite(a, b)).or_else(|| self.factored(op, a, b)),
        }
    }

    fn one_sided_logic(&mut self, op: BinOp, a: Value, b: Value) -> Option<Value> {
        let (left, right) = (self.facts(a), self.facts(b));
        let b_is_idle = match op {
            BinOp::And => left.possible & !right.ones == 0,
            BinOp::Or => right.possible & !left.ones == 0,
            _ => right.possible == 0,
        };
        if b_is_idle {
            return Some(a);
        }
        if self.unary_operand(a, UnOp::Not) == Some(b) {
            return Some(self.constant_like(a, if op == BinOp::And { 0 } else { u64::MAX }));
        }
        if op == BinOp::Xor {
            return self.other_operand(a, op, b);
        }
        let dual = if op == BinOp::And { BinOp::Or } else { BinOp::And };
        self.other_operand(a, op, b).map(|_| a).or_else(|| self.other_operand(a, dual, b).map(|_| b))
    }

    /// `(x & y) | (x & !y)` is `x`: the mask where two sides of a branch meet again.
    fn reunite(&self, a: Value, b: Value) -> Option<Value> {
        let (p, q) = self.operands(a, BinOp::And)?;
        let rejoins = |&(x, y): &(Value, Value)| {
            self.other_operand(b, BinOp::And, x).is_some_and(|other| self.are_opposite(y, other))
        };
        [(p, q), (q, p)].into_iter().find(rejoins).map(|(x, _)| x)
    }

    /// `(x & y) | (x & z)` is `x & (y | z)`, in which `x` has less far to go, and the same holds for `^`.
    fn factored(&mut self, op: BinOp, a: Value, b: Value) -> Option<Value> {
        let (p, q) = self.operands(a, BinOp::And).filter(|_| self.ty(a).scalar != Scalar::Bool)?;
        let (x, y, z) = [(p, q), (q, p)]
            .into_iter()
            .find_map(|(x, y)| Some((x, y, self.other_operand(b, BinOp::And, x)?)))?;
        let others = self.binary(op, y, z);
        Some(self.binary(BinOp::And, x, others))
    }

    fn logic_with_constant(&mut self, op: BinOp, a: Value, bits: u64) -> Option<Value> {
        match (op, self.extended_flag(a)) {
            (BinOp::Xor, _) if bits == self.full(a) => Some(self.unary(UnOp::Not, a)),
            (BinOp::Xor, Some((CastOp::ZExt, flag))) if bits == 1 => {
                let opposite = self.unary(UnOp::Not, flag);
                Some(self.cast(CastOp::ZExt, opposite, self.ty(a).scalar))
            }
            (BinOp::And, Some((_, flag))) if bits == 1 => {
                Some(self.cast(CastOp::ZExt, flag, self.ty(a).scalar))
            }
            // The constant of a sum takes the place of the mask.
            (BinOp::And, _)
                if let period = bits.wrapping_add(1)
                    && period.is_power_of_two()
                    && self.with_constant(a, BinOp::Add).is_some()
                    && let Some(quotient) = self.sole_quotient(a, period) =>
            {
                Some(self.binary_imm(BinOp::Sub, a, quotient * period))
            }
            (BinOp::And, _)
                if bits == 1
                    && let Some((x, count)) = self.constant_shift(a, BinOp::AShr)
                    && self.full(a) >> count == 1 =>
            {
                Some(self.binary_imm(BinOp::LShr, x, count))
            }
            (BinOp::And, _) => self.source_of_bits(a, bits).map(|x| self.binary_imm(op, x, bits)),
            _ => None,
        }
    }

    /// An earlier value that agrees with this one on the wanted bits.
    pub(super) fn source_of_bits(&self, value: Value, wanted: u64) -> Option<Value> {
        let step = |&value: &Value| {
            let Op::Binary(op, a, b) = *self.op(value) else { return None };
            let is_idle = |x: Value| match op {
                BinOp::And => wanted & !self.facts(x).ones == 0,
                BinOp::Or | BinOp::Xor => wanted & self.facts(x).possible == 0,
                _ => false,
            };
            if is_idle(b) { Some(a) } else { is_idle(a).then_some(b) }
        };
        std::iter::successors(step(&value), step).take(16).last()
    }

    /// The operand and the count, which is less than the width.
    pub(super) fn constant_shift(&self, value: Value, op: BinOp) -> Option<(Value, u64)> {
        self.with_constant(value, op).filter(|&(_, count)| count < self.ty(value).scalar.bits().into())
    }

    /// Recognises two opposite shifts that `op` joins.
    pub(super) fn rotation(&mut self, op: BinOp, a: Value, b: Value) -> Option<Value> {
        let shifts = |a, b| self.operands(a, BinOp::Shl).zip(self.operands(b, BinOp::LShr));
        let ((x, left), (y, right)) = shifts(a, b).or_else(|| shifts(b, a))?;
        let width = u64::from(self.ty(a).scalar.bits());
        let is_negation = |count: Value, of: Value| match *self.op(count) {
            Op::Unary(UnOp::Neg, x) => x == of,
            Op::Binary(BinOp::Sub, whole, x) => x == of && self.bits(whole) == Some(width),
            _ => false,
        };
        let complementary = match self.bits(left).zip(self.bits(right)) {
            Some((left, right)) => (1..width).contains(&left) && right == width - left,
            // A count of zero gives both sides all the bits, which only `Or` tolerates.
            None => op == BinOp::Or && (is_negation(left, right) || is_negation(right, left)),
        };
        (x == y && complementary).then(|| self.binary(BinOp::Rotl, x, left))
    }

    pub(super) fn shift(&mut self, op: BinOp, a: Value, b: Value) -> Option<Value> {
        let (facts, last) = (self.facts(a), u64::from(self.ty(a).scalar.bits()) - 1);
        if facts.possible == 0 || (op == BinOp::AShr && facts.min >= -1 && facts.max <= 0) {
            return Some(a);
        }
        if op == BinOp::AShr && facts.is_natural() {
            return Some(self.binary(BinOp::LShr, a, b));
        }
        match self.bits(b) {
            None => self.source_of_bits(b, last).map(|count| self.binary(op, a, count)),
            Some(0) => Some(a),
            Some(count) if count > last => Some(self.binary_imm(op, a, count & last)),
            Some(count) => self.shift_by_constant(op, a, count, last),
        }
    }

    /// The upper 32 bits of an `I64`, if it is plain from a few operations that the lower ones are zero.
    fn upper_half(&mut self, a: Value, depth: u32) -> Option<Value> {
        if self.facts(a).possible as u32 != 0 {
            return None;
        }
        let (op, x, operand) = match *self.op(a) {
            Op::Const(bits) => return Some(self.constant(self.ty(a).with_scalar(Scalar::I32), bits >> 32)),
            Op::Binary(op @ (BinOp::Add | BinOp::Sub), x, y) if depth > 0 => {
                let (x, y) = (self.upper_half(x, depth - 1)?, self.upper_half(y, depth - 1)?);
                return Some(self.binary(op, x, y));
            }
            Op::Binary(BinOp::Shl, x, y) => {
                (BinOp::Shl, x, self.bits(y).filter(|n| (32..64).contains(n))? - 32)
            }
            Op::Binary(BinOp::Mul, x, y) => {
                (BinOp::Mul, x, self.bits(y).filter(|&bits| bits as u32 == 0)? >> 32)
            }
            _ => return None,
        };
        let narrow = self.cast(CastOp::Trunc, x, Scalar::I32);
        Some(self.binary_imm(op, narrow, operand))
    }

    fn shift_by_constant(&mut self, op: BinOp, a: Value, count: u64, last: u64) -> Option<Value> {
        if let Some((x, first)) = self.constant_shift(a, op) {
            let total = if op == BinOp::Rotl { first + count } else { (first + count).min(last) };
            return Some(self.binary_imm(op, x, total));
        }
        let full = self.full(a);
        let surviving = match op {
            BinOp::Shl => full >> count,
            BinOp::Rotl => return None,
            _ => full & full << count,
        };
        if let Some(x) = self.source_of_bits(a, surviving) {
            return Some(self.binary_imm(op, x, count));
        }
        if op == BinOp::Shl {
            if let Some((x, factor)) = self.with_constant(a, BinOp::Mul) {
                return Some(self.binary_imm(BinOp::Mul, x, factor << count));
            }
            let (x, _) = self.constant_shift(a, BinOp::LShr).filter(|&(_, first)| first == count)?;
            return Some(self.binary_imm(BinOp::And, x, full << count));
        }
        if op == BinOp::LShr
            && let Some((CastOp::SExt, flag)) = self.extended_flag(a).filter(|_| count == last)
        {
            return Some(self.cast(CastOp::ZExt, flag, self.ty(a).scalar));
        }
        // LLVM writes `(long)(int)x * 4` as `x << 32 >> 30`, which would hide an index from the vectoriser.
        if (op, last) == (BinOp::AShr, 63)
            && count <= 32
            && let Some(half) = self.upper_half(a, 3)
        {
            let extended = self.cast(CastOp::SExt, half, Scalar::I64);
            return Some(self.binary_imm(BinOp::Shl, extended, 32 - count));
        }
        let (x, first) = self.constant_shift(a, BinOp::Shl)?;
        let (facts, room) = (self.facts(x), full >> first);
        let nothing_lost = match op {
            BinOp::LShr => facts.possible <= room,
            _ => facts.min >= !(room >> 1) as i64 && facts.max <= (room >> 1) as i64,
        };
        match nothing_lost {
            true if first >= count => Some(self.binary_imm(BinOp::Shl, x, first - count)),
            true => Some(self.binary_imm(op, x, count - first)),
            false => (op == BinOp::LShr && first == count).then(|| self.binary_imm(BinOp::And, x, room)),
        }
    }
}
