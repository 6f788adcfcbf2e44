//! Scalar tests that show a block to have all lanes or none.
//!
//! Most divergent branches compare an id with a bound, and all but a few bundles lie wholly on one side of it. The
//! first and last lanes settle that, so those bundles need no mask. A test that fails shows nothing.

use super::Widener;
use gantry_analysis::shape::Shape;
use gantry_ir::{BinOp, Block, Cond, Op, Terminator, Type, UnOp, Value};

/// How many levels of logic a condition is followed through.
const MAX_DEPTH: u32 = 4;

/// A condition of the source, and the value that it has in the lanes that enter a block.
#[derive(Clone, Copy)]
pub(super) struct Guard(pub Value, pub bool);

impl Widener<'_> {
    /// What picks a block's lanes from those of its parent, if one branch in the same turn of any loop does.
    pub(super) fn guard_of(&self, block: Block) -> Option<Guard> {
        let schedule = &self.flow.schedule;
        let [parent] = schedule.cfg.predecessors[block][..] else { return None };
        let Terminator::Branch(condition, [yes, _]) = &self.source.blocks[parent].terminator else {
            return None;
        };
        let is_in_same_loop = schedule.loops.innermost[block] == schedule.loops.innermost[parent];
        (self.shared.plan.thorough && is_in_same_loop).then_some(Guard(*condition, yes.target == block))
    }

    /// A test that holds only if every lane passes the guard.
    pub(super) fn surely_all_pass(&mut self, Guard(condition, value): Guard) -> Option<Value> {
        self.surely_all(condition, value, MAX_DEPTH)
    }

    pub(super) fn surely_none_pass(&mut self, Guard(condition, value): Guard) -> Option<Value> {
        self.surely_all(condition, !value, MAX_DEPTH)
    }

    fn surely_all(&mut self, condition: Value, value: bool, depth: u32) -> Option<Value> {
        if self.shape(condition) == Shape::Uniform {
            let scalar = self.scalar(condition);
            return Some(if value { scalar } else { self.not(scalar) });
        }
        let depth = depth.checked_sub(1)?;
        match *self.definition(condition) {
            Op::Unary(UnOp::Not, opposite) => self.surely_all(opposite, !value, depth),
            Op::Binary(op @ (BinOp::And | BinOp::Or), a, b) => {
                let (a, b) = (self.surely_all(a, value, depth)?, self.surely_all(b, value, depth)?);
                let needs_both = value == (op == BinOp::And);
                Some(self.out.binary(if needs_both { BinOp::And } else { BinOp::Or }, a, b))
            }
            Op::Compare(cond, a, b) if value => self.surely_all_compare(cond, a, b),
            Op::Compare(cond, a, b) => self.surely_all_compare(cond.opposite()?, b, a),
            _ => None,
        }
    }

    fn surely_all_compare(&mut self, cond: Cond, a: Value, b: Value) -> Option<Value> {
        let (moving, bound, stride) = match (self.shape(a), self.shape(b)) {
            (Shape::Strided(stride), Shape::Uniform) => (a, b, stride),
            (Shape::Uniform, Shape::Strided(stride)) => (b, a, stride),
            _ => return None,
        };
        if !self.source.ty(moving).scalar.is_int() {
            return None;
        }
        let (span, first, bound) = (self.span(stride), self.scalar(moving), self.scalar(bound));
        let last = self.out.binary_imm(BinOp::Add, first, span);
        let [low, high] = if stride > 0 { [first, last] } else { [last, first] };
        let in_order = match cond {
            Cond::Eq => return Some(self.out.constant(Type::BOOL, 0)),
            Cond::Ne => {
                let (distance, span) =
                    (self.out.binary(BinOp::Sub, bound, low), self.out.int(self.out.ty(low), span.abs()));
                return Some(self.out.compare(Cond::ULt, span, distance));
            }
            Cond::SLt | Cond::SLe => Cond::SLe,
            _ => Cond::ULe,
        };
        let has_not_wrapped = self.out.compare(in_order, low, high);
        let holds = match moving == a {
            true => self.out.compare(cond, high, bound),
            false => self.out.compare(cond, bound, low),
        };
        Some(self.out.binary(BinOp::And, holds, has_not_wrapped))
    }
}
