//! Finds which [`Pattern`] the lanes of an index lie in, once for all the accesses that come from it.
//!
//! The two loads and two stores of a butterfly differ only by what is uniform. So their *core*, the index without that,
//! is tested at the first of them, and the others branch on the answer. All lanes are compared, active or not.

use super::Widener;
use super::planner::Pattern;
use gantry_analysis::affine::speculation::{Runs, Speculation};
use gantry_analysis::shape::Shape;
use gantry_ir::{BinOp, Block, CastOp, Cond, Op, Type, Value, Variable};

/// The answer for a core, and the access that works it out.
#[derive(Clone, Copy)]
pub(super) struct Answer {
    length: Variable,
    access: Value,
    block: Block,
}

/// Where an access gets the length of its runs from. Zero stands for none.
#[derive(Clone, Copy)]
pub(super) enum RunLength {
    /// No other access shares its index.
    Own,
    /// It tests this core, whose lanes would be so far apart within a run, and keeps the answer.
    First(Value, i64, Variable),
    Known(Variable),
}

impl Widener<'_> {
    /// Call this where `access` starts, before any branch that may pass its patterns by.
    pub(super) fn plan_run_length(&mut self, access: Value, speculation: &Speculation) -> RunLength {
        let core = self.core(speculation.address().value);
        let Some(runs) = speculation.likely_runs().filter(|_| self.source.ty(core) == Type::I32) else {
            return RunLength::Own;
        };
        let schedule = &self.flow.schedule;
        // A block that is rewritten twice tests twice.
        let comes_before = |answer: &&Answer| {
            answer.access != access
                && (schedule.index[answer.block]..schedule.subtree_end[answer.block])
                    .contains(&schedule.index[self.at])
        };
        if let Some(answer) = self.run_lengths.get(&(core, runs)).filter(comes_before) {
            return RunLength::Known(answer.length);
        }
        let (length, none) = (self.out.variable(Type::I32), self.out.int(Type::I32, 0));
        self.out.assign(length, none);
        self.run_lengths.insert((core, runs), Answer { length, access, block: self.at });
        RunLength::First(core, speculation.stride(core), length)
    }

    /// The innermost value of which the low 32 bits of this one are a multiple, plus something uniform.
    fn core(&self, value: Value) -> Value {
        let is_uniform = |value: Value| self.shape(value) == Shape::Uniform;
        let inner = match *self.definition(value) {
            Op::Binary(BinOp::Add | BinOp::PtrAdd, a, b) if is_uniform(a) => b,
            Op::Binary(BinOp::Add | BinOp::PtrAdd | BinOp::Sub, a, b) if is_uniform(b) => a,
            Op::Binary(BinOp::Mul | BinOp::Shl, a, b) if self.source.as_const(b).is_some() => a,
            Op::Cast(CastOp::SExt | CastOp::ZExt, a) if self.source.ty(a) == Type::I32 => a,
            _ => return value,
        };
        if self.is_direct(inner) { self.core(inner) } else { value }
    }

    /// `index` is that of the access itself, in which neighbours within a run are `step` apart.
    pub(super) fn run_length(
        &mut self,
        source: RunLength,
        patterns: &[Pattern],
        index: Value,
        step: i64,
    ) -> Value {
        match source {
            RunLength::Own => self.measure_runs(patterns, index, step),
            RunLength::Known(answer) => self.out.read(answer),
            RunLength::First(core, step, answer) => {
                let core = self.vector(core);
                let length = self.measure_runs(patterns, core, step);
                self.out.assign(answer, length);
                length
            }
        }
    }

    fn measure_runs(&mut self, patterns: &[Pattern], index: Value, step: i64) -> Value {
        let first = self.out.push(Op::ExtractLane(index, 0), Type::I32);
        let firsts = self.splat(first);
        let distances = self.out.binary(BinOp::Sub, index, firsts);
        self.first_fit(patterns, distances, step)
    }

    fn first_fit(&mut self, patterns: &[Pattern], distances: Value, step: i64) -> Value {
        let Some((&Pattern { runs, length, .. }, others)) = patterns.split_first() else {
            return self.out.int(Type::I32, 0);
        };
        let (lane, run) = (self.steps(1), length as i64);
        let elements = match runs {
            Runs::Spread => {
                let gaps = self.out.binary_imm(BinOp::And, lane, -run);
                self.out.binary(BinOp::Add, lane, gaps)
            }
            Runs::Exchanged => {
                let partner = self.out.binary_imm(BinOp::Xor, lane, run);
                self.out.binary_imm(BinOp::Sub, partner, run)
            }
        };
        let expected = self.times(elements, step);
        let is_equal = self.out.compare(Cond::Eq, distances, expected);
        let fits = self.out.push(Op::All(is_equal), Type::BOOL);
        self.either(fits, |this, fits| match fits {
            true => vec![this.out.int(Type::I32, run)],
            false => vec![this.first_fit(others, distances, step)],
        })[0]
    }
}
