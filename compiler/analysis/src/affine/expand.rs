//! Emits what a value that has a stride along a loop will be in some turn, and the conditions for that stride.
//!
//! The builder's function must be a copy of the one that was analysed, perhaps with additions.

use super::{Affine, Along, ExitTest, Stride};
use gantry_ir::loops::Loop;
use gantry_ir::{BinOp, Builder, CastOp, Cond, Op, Scalar, Type, UnOp, Value};
use rustc_hash::{FxHashMap, FxHashSet};

/// One turn of a loop.
pub struct Turn<'a> {
    affine: &'a Affine<'a>,
    id: Loop,
    copies: FxHashMap<Value, Value>,
}

impl<'a> Turn<'a> {
    /// The turn that comes `later` turns after the one in which the header's parameters are `params`.
    pub fn new(affine: &'a Affine<'a>, out: &mut Builder, id: Loop, params: &[Value], later: i64) -> Self {
        let mut copies = FxHashMap::default();
        for (&param, &now) in affine.function.blocks[affine.info.header(id)].params.iter().zip(params) {
            let Some(added) = affine.increment(id, param) else { continue };
            let mut advance = || {
                let total = match out.function.as_const(added) {
                    Some(bits) => out.constant(out.ty(added), bits.wrapping_mul(later as u64)),
                    None => out.binary_imm(BinOp::Mul, added, later),
                };
                out.binary(if out.ty(now) == Type::PTR { BinOp::PtrAdd } else { BinOp::Add }, now, total)
            };
            copies.insert(param, if later == 0 { now } else { advance() });
        }
        Self { affine, id, copies }
    }

    /// A parameter of the header, if it has a stride.
    pub fn counter(&self, param: Value) -> Option<Value> {
        self.copies.get(&param).copied()
    }

    /// Requires that the value's stride is not unknown.
    pub fn value(&mut self, out: &mut Builder, value: Value) -> Value {
        let Affine { function, info, .. } = *self.affine;
        let Some(home) = self.affine.home(value).filter(|&home| info.loops.contains(self.id, home)) else {
            return value;
        };
        if let Some(&copy) = self.copies.get(&value) {
            return copy;
        }
        let mut op = function.op(value).clone();
        let copy = if op == Op::Param {
            let first = info.loops.headed_by(home).and_then(|inner| self.affine.first_argument(inner, value));
            self.value(out, first.expect("any other parameter has no stride"))
        } else {
            op.map_operands(|operand| self.value(out, operand));
            out.push(op, function.ty(value))
        };
        self.copies.insert(value, copy);
        copy
    }
}

/// Consecutive turns of an innermost loop, which may run as one if some conditions hold.
pub struct Round<'a> {
    ends: [Turn<'a>; 2],
    turns: i64,
    checked: FxHashSet<Value>,
    pub conditions: Vec<Value>,
}

impl<'a> Round<'a> {
    /// `params` are those of the header in the first turn.
    pub fn new(affine: &'a Affine<'a>, out: &mut Builder, id: Loop, params: &[Value], turns: i64) -> Self {
        let ends = [0, turns - 1].map(|later| Turn::new(affine, out, id, params, later));
        Self { ends, turns, checked: FxHashSet::default(), conditions: Vec::new() }
    }

    /// A value in the first turn. Under the conditions, its [`Affine::small_stride`] holds in all its bits.
    pub fn first(&mut self, out: &mut Builder, value: Value) -> Value {
        self.forbid_wrapping(out, value);
        self.ends[0].value(out, value)
    }

    fn forbid_wrapping(&mut self, out: &mut Builder, value: Value) {
        let (affine, along) = (self.ends[0].affine, Along::Loop(self.ends[0].id));
        let Stride::Low(stride) = affine.stride(value, along) else { return };
        if !self.checked.insert(value) {
            return;
        }
        let op = affine.function.op(value);
        op.for_each_operand(|operand| self.forbid_wrapping(out, operand));
        // Only an extension can bend a stride. An `int` must leave room for the round, and otherwise the ends, which
        // are less than 2^32 apart, show whether it did.
        let span = stride.saturating_mul(self.turns - 1);
        if let Op::Cast(extension @ (CastOp::SExt | CastOp::ZExt), narrow) = *op
            && affine.function.ty(narrow) == Type::I32
            && (0..=i32::MAX.into()).contains(&span)
        {
            let first = self.ends[0].value(out, narrow);
            let (cond, most) = if extension == CastOp::SExt {
                (Cond::SLe, i32::MAX.into())
            } else {
                (Cond::ULe, i64::from(u32::MAX))
            };
            self.conditions.push(out.compare_imm(cond, first, most - span));
        } else if matches!(op, Op::Cast(..) | Op::Binary(BinOp::And, ..)) {
            let [first, last] = self.ends.each_mut().map(|turn| turn.value(out, value));
            let distance = out.binary(BinOp::Sub, last, first);
            self.conditions.push(out.compare_imm(Cond::Eq, distance, span));
        }
    }

    /// Adds the condition that a test stays in the loop in all the turns: it does in the first, and the end is
    /// further away than the last.
    pub fn require(&mut self, out: &mut Builder, test: &ExitTest) {
        let first = self.ends[0].value(out, test.condition);
        self.conditions.push(if test.holds_inside { first } else { out.unary(UnOp::Not, first) });
        let integer = Scalar::int_of_bytes(out.ty(test.end).bytes());
        let [moving, end] = [test.moving, test.end].map(|value| {
            let first = self.first(out, value);
            out.cast(CastOp::Bitcast, first, integer)
        });
        let (low, high) = if test.stride > 0 { (moving, end) } else { (end, moving) };
        let left = out.binary(BinOp::Sub, high, low);
        let span = out.int(integer.into(), (self.turns - 1) * test.stride.abs());
        self.conditions.push(out.compare(Cond::ULt, span, left));
    }

    /// Whether all the conditions hold.
    pub fn guard(self, out: &mut Builder) -> Value {
        let all = self.conditions.into_iter().reduce(|a, b| out.binary(BinOp::And, a, b));
        all.unwrap_or_else(|| out.constant(Type::BOOL, 1))
    }
}
