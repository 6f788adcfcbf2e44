//! The range of a loop's counter, which needs no more than the loop's header and latch.

use super::Affine;
use crate::ranges::Facts;
use gantry_ir::cfg::{Cfg, Dominators};
use gantry_ir::loops::Loop;
use gantry_ir::{BinOp, Block, CastOp, Cond, Function, Op, Query, Terminator, Value};

/// How deep the start of a counter is followed.
const MAX_DEPTH: u32 = 8;

/// A parameter of a header that only grows, in steps that a test keeps from wrapping.
#[derive(Clone, Copy)]
pub struct Counter {
    pub param: Value,
    pub step: i64,
    /// The most that a back edge gives it, if it starts out non-negative.
    pub most: i64,
}

impl Counter {
    /// `latch` is the source of the header's only back edge.
    pub fn find(
        function: &Function,
        cfg: &Cfg,
        dominators: &Dominators,
        [header, latch]: [Block; 2],
    ) -> Option<Self> {
        let data = &function.blocks[header];
        let (Terminator::Branch(test, [inside, _]), Terminator::Jump(back)) =
            (&data.terminator, &function.blocks[latch].terminator)
        else {
            return None;
        };
        let Op::Compare(cond @ (Cond::SLt | Cond::ULt), param, end) = *function.op(*test) else {
            return None;
        };
        let next = back.arguments[data.params.iter().position(|&other| other == param)?];
        let Op::Binary(BinOp::Add, stepped, step) = *function.op(next) else { return None };
        let has_passed =
            cfg.predecessors[inside.target].len() == 1 && dominators.dominates(inside.target, latch);
        let scalar = function.ty(param).scalar;
        let greatest = (scalar.truncate(u64::MAX) >> 1) as i64;
        let end = positive(function, end).or((cond == Cond::SLt).then_some(greatest))?;
        let step = positive(function, step)?;
        let most = end.checked_add(step - 1).filter(|&most| most <= greatest)?;
        (stepped == param && has_passed && !function.ty(param).is_vector()).then_some(Self {
            param,
            step,
            most,
        })
    }

    /// The same for a loop whose latch tests the counter's next value, as the loops over a group's bundles do.
    pub fn tested_last(function: &Function, [header, latch]: [Block; 2]) -> Option<Self> {
        let Terminator::Branch(test, [back, onward]) = &function.blocks[latch].terminator else {
            return None;
        };
        let Op::Compare(Cond::ULt, next, end) = *function.op(*test) else { return None };
        let Op::Binary(BinOp::Add, param, step) = *function.op(next) else { return None };
        let position = function.blocks[header].params.iter().position(|&other| other == param)?;
        let goes_round = back.target == header && onward.target != header && back.arguments[position] == next;
        let (step, end) = (positive(function, step)?, positive(function, end)?);
        goes_round.then_some(Self { param, step, most: end - 1 })
    }
}

fn positive(function: &Function, value: Value) -> Option<i64> {
    Some(function.ty(value).scalar.signed(function.as_const(value)?)).filter(|&number| number > 0)
}

impl Affine<'_> {
    /// The most trips of a loop whose counter starts at a local id, if no work-item makes two fewer.
    /// `queries` are the answers that the launch makes constant.
    pub fn most_shared_trips(&self, id: Loop, queries: &[(Query, u64)]) -> Option<i64> {
        let (function, info) = (self.function, self.info);
        let mut latches = info.latches(id);
        let (Some(latch), None) = (latches.next(), latches.next()) else { return None };
        let Counter { param, step, most } =
            Counter::find(function, &info.cfg, &info.dominators, [info.header(id), latch])?;
        let start = range(function, self.first_argument(id, param)?, queries, MAX_DEPTH);
        (start.is_natural() && (1..step).contains(&(start.max - start.min)))
            .then(|| (most - start.min).max(0) / step)
    }
}

/// The facts of a value that is made from local ids and constants.
fn range(function: &Function, value: Value, queries: &[(Query, u64)], depth: u32) -> Facts {
    let ty = function.ty(value).scalar;
    let (any, of) = (Facts::unknown(ty), |operand| range(function, operand, queries, depth - 1));
    match *function.op(value) {
        _ if depth == 0 => any,
        Op::Const(bits) => Facts::exactly(ty, bits),
        Op::Query(Query::LocalId(axis)) => {
            let size = queries.iter().find(|&&(query, _)| query == Query::EnqueuedLocalSize(axis));
            size.map_or(any, |&(_, size)| any.within(ty, 0, size.max(1) - 1))
        }
        Op::Binary(op, a, b) => Facts::binary(op, ty, of(a), of(b)),
        Op::Cast(CastOp::Trunc | CastOp::SExt, a) => {
            let Facts { min, max, .. } = of(a);
            any.within(ty, min, max)
        }
        _ => any,
    }
}
