//! What a loop's parameters do from turn to turn, and when the loop ends.

use super::{Affine, Along, MAX_STRIDE, Stride};
use crate::constant::evaluate;
use gantry_ir::loops::Loop;
use gantry_ir::{BinOp, Block, Cond, Op, Scalar, Terminator, Value};
use rustc_hash::{FxHashMap, FxHashSet};

/// The most values that an exit's condition is traced through.
const MAX_SLICE: usize = 48;

#[derive(Clone, Copy)]
pub enum Recurrence {
    /// Each turn adds this constant.
    Induction(i64),
    /// Nothing but this operation, and selects, ever meet the running value.
    Reduction(BinOp),
}

/// A branch in every turn, which stays in the loop until a value with a constant stride has reached or passed `end`.
#[derive(Clone, Copy)]
pub struct ExitTest {
    pub block: Block,
    pub condition: Value,
    pub holds_inside: bool,
    pub moving: Value,
    pub stride: i64,
    pub end: Value,
}

fn sole<T: Copy + Eq>(mut values: impl Iterator<Item = T>) -> Option<T> {
    let first = values.next()?;
    values.all(|value| value == first).then_some(first)
}

impl Affine<'_> {
    /// The value of a header's parameter in the first turn.
    pub fn first_argument(&self, id: Loop, param: Value) -> Option<Value> {
        sole(self.arguments_from(self.info.entries(id), self.info.header(id), param))
    }

    /// The value of a header's parameter in the next turn.
    pub fn next_argument(&self, id: Loop, param: Value) -> Option<Value> {
        sole(self.arguments_from(self.info.latches(id), self.info.header(id), param))
    }

    /// The invariant that each turn adds to a parameter. Narrow counters are left out, as a few steps may wrap them.
    pub(super) fn increment(&self, id: Loop, param: Value) -> Option<Value> {
        let added_in = |next: Value| match *self.function.op(next) {
            Op::Binary(BinOp::Add | BinOp::PtrAdd, a, b) if a == param => Some(b),
            Op::Binary(BinOp::Add, a, b) if b == param => Some(a),
            _ => None,
        };
        let added =
            sole(self.arguments_from(self.info.latches(id), self.info.header(id), param).map(added_in))??;
        (self.function.ty(param).bytes() >= 4 && !self.is_inside(id, added)).then_some(added)
    }

    pub(super) fn induction_stride(&self, id: Loop, param: Value) -> Stride {
        let Some(added) = self.increment(id, param) else { return Stride::Unknown };
        let scalar = self.function.ty(added).scalar;
        self.function.as_const(added).map_or(Stride::Invariant, |bits| Stride::Constant(scalar.signed(bits)))
    }

    /// The stride along a loop, if it is a constant of at most [`MAX_STRIDE`].
    pub fn small_stride(&self, value: Value, id: Loop) -> Option<i64> {
        self.stride(value, Along::Loop(id))
            .amount()
            .filter(|amount| amount.unsigned_abs() <= MAX_STRIDE as u64)
    }

    /// For a parameter of a loop that is one straight run of `insts`.
    pub fn recurrence(&self, id: Loop, insts: &[Value], param: Value) -> Option<Recurrence> {
        if let Some(stride) = self.small_stride(param, id) {
            return Some(Recurrence::Induction(stride));
        }
        let (mut running, mut combine) = (FxHashSet::from_iter([param]), None);
        for &inst in insts {
            let mut count = 0;
            self.function
                .op(inst)
                .for_each_operand(|operand| count += usize::from(running.contains(&operand)));
            let op = match *self.function.op(inst) {
                _ if count == 0 => continue,
                Op::Select(condition, ..) if count == 2 && !running.contains(&condition) => None,
                Op::Binary(BinOp::Sub, a, _) if count == 1 && running.contains(&a) => Some(BinOp::Add),
                Op::Binary(op, ..) if count == 1 => Some(op),
                _ => return None,
            };
            if op.is_some_and(|op| *combine.get_or_insert(op) != op) {
                return None;
            }
            running.insert(inst);
        }
        // The running value must reach no other parameter.
        let keeps_to_itself = self.function.blocks[self.info.header(id)].params.iter().all(|&other| {
            self.next_argument(id, other).is_some_and(|next| running.contains(&next) == (other == param))
        });
        let is_whole = matches!(self.function.ty(param).scalar, Scalar::I32 | Scalar::I64);
        combine.filter(|_| keeps_to_itself && is_whole).map(Recurrence::Reduction)
    }

    /// The condition of a block that may leave the loop in every turn, and the value of it that stays.
    fn exit_condition(&self, id: Loop, block: Block) -> Option<(Value, bool)> {
        let Terminator::Branch(condition, edges) = &self.function.blocks[block].terminator else {
            return None;
        };
        let [yes, no] = edges.each_ref().map(|edge| self.info.loops.contains(id, edge.target));
        (yes != no && self.info.runs_each_iteration(id, block)).then_some((*condition, yes))
    }

    pub fn exit_test(&self, id: Loop, block: Block) -> Option<ExitTest> {
        let (condition, holds_inside) = self.exit_condition(id, block)?;
        let Op::Compare(cond, left, right) = *self.function.op(condition) else { return None };
        let is_left = self.stride(right, Along::Loop(id)) == Stride::STILL;
        let (moving, end) = if is_left { (left, right) } else { (right, left) };
        let stride = self.small_stride(moving, id).filter(|&stride| stride != 0)?;
        let approaches = match cond {
            Cond::Eq | Cond::Ne => (cond == Cond::Ne) == holds_inside,
            _ => (is_left == holds_inside) == (stride > 0),
        };
        let test = ExitTest { block, condition, holds_inside, moving, stride, end };
        (approaches && self.stride(end, Along::Loop(id)) == Stride::STILL).then_some(test)
    }

    /// How often the loop goes round before the block's branch is certain to leave it, if that is at most `limit`.
    /// This runs the instructions that the branch depends on, so counters may also double, halve or wrap.
    pub fn constant_trips(&self, id: Loop, block: Block, limit: usize) -> Option<usize> {
        let (function, header) = (self.function, self.info.header(id));
        let (condition, holds_inside) = self.exit_condition(id, block)?;
        let mut known = FxHashMap::<Value, Option<u64>>::default();
        let (mut counters, mut steps) = (Vec::new(), Vec::new());
        let mut pending = vec![(condition, false)];
        let mut updates = Vec::new();
        // Collect the slice, with operands before their users in `steps`.
        while let Some((value, operands_done)) = pending.pop().or_else(|| updates.pop()) {
            if operands_done {
                steps.push(value);
            } else if known.len() > MAX_SLICE || known.insert(value, function.as_const(value)).is_some() {
                continue;
            } else if function.op(value).is_pure() && self.is_inside(id, value) {
                pending.push((value, true));
                function.op(value).for_each_operand(|operand| pending.push((operand, false)));
            } else if self.home(value) == Some(header)
                && let Some(first) = self.first_argument(id, value).and_then(|first| function.as_const(first))
                && let Some(next) = self.next_argument(id, value)
            {
                counters.push((value, next, Some(first)));
                updates.push((next, false));
            }
        }
        // Run it. One known side may yet decide an `and` or an `or`.
        for trips in 0..=if counters.is_empty() { 0 } else { limit } {
            known.extend(counters.iter().map(|&(param, _, bits)| (param, bits)));
            for &step in &steps {
                let bits = evaluate(function, function.op(step), function.ty(step).scalar, |value| {
                    *known.get(&value)?
                });
                known.insert(step, bits);
            }
            match known[&condition] {
                Some(bits) if (bits != 0) != holds_inside => return Some(trips),
                None if !matches!(function.op(condition), Op::Binary(..)) => return None,
                _ => {
                    counters.iter_mut().for_each(|(_, next, bits)| *bits = known.get(next).copied().flatten())
                }
            }
        }
        None
    }
}
