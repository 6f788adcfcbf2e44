//! Private addresses that vary in principle, but on which the lanes often agree, as when a length decides them.
//!
//! If they all come from one varying value, their *origin*, that value is tested once in a block. Where the active
//! lanes agree, each address is worked out again in scalar code, and its access is contiguous.

use super::Widener;
use gantry_analysis::shape::Shape;
use gantry_ir::{Cond, Op, Type, UnOp, Value};
use rustc_hash::FxHashMap;

/// The operations that one address may be traced through.
const BUDGET: u32 = 16;
/// An origin that changes as often as its block runs is worth a test if it serves so many accesses.
const LEAST_ACCESSES: u32 = 4;

#[derive(Clone, Copy)]
struct Test {
    agrees: Value,
    /// The origin in the first active lane.
    first: Value,
}

/// For the current block.
#[derive(Default)]
pub(super) struct Agreements {
    accesses: FxHashMap<Value, u32>,
    tests: FxHashMap<Value, Test>,
}

impl Widener<'_> {
    pub(super) fn count_origins(&mut self, insts: &[Value]) {
        self.agreements = Agreements::default();
        for &inst in insts.iter().filter(|_| self.shared.plan.thorough) {
            if let Op::Load { address, access, .. } | Op::Store { address, access, .. } =
                *self.source.op(inst)
                && self.is_interleaved(access)
                && let Some(origin) = self.origin(address)
            {
                *self.agreements.accesses.entry(origin).or_default() += 1;
            }
        }
    }

    /// The one varying integer from which arithmetic makes an address.
    fn origin(&self, address: Value) -> Option<Value> {
        let (mut origin, mut budget) = (None, BUDGET);
        self.trace_origin(address, &mut origin, &mut budget)?;
        origin
    }

    fn trace_origin(&self, value: Value, origin: &mut Option<Value>, budget: &mut u32) -> Option<()> {
        match (self.shape(value), self.definition(value)) {
            (Shape::Uniform, _) => Some(()),
            (Shape::Varying, op @ (Op::Unary(..) | Op::Binary(..) | Op::Cast(..))) => {
                *budget = budget.checked_sub(1)?;
                let mut outcome = Some(());
                op.for_each_operand(|operand| {
                    outcome = outcome.and_then(|()| self.trace_origin(operand, origin, budget))
                });
                outcome
            }
            (Shape::Varying, _) if self.source.ty(value).scalar.is_int() => {
                (*origin.get_or_insert(value) == value).then_some(())
            }
            _ => None,
        }
    }

    /// A `Bool` that says whether the active lanes agree on an address, and the scalar address if they do.
    pub(super) fn agreed_address(&mut self, address: Value) -> Option<(Value, Value)> {
        let (origin, schedule) = (self.origin(address)?, &self.flow.schedule);
        let is_invariant = schedule.loops.innermost[self.at]
            .is_some_and(|id| schedule.home[origin].is_some_and(|home| !schedule.loops.contains(id, home)));
        if *self.agreements.accesses.get(&origin)? < LEAST_ACCESSES && !is_invariant {
            return None;
        }
        let test = self.agreements.tests.get(&origin).copied().unwrap_or_else(|| self.test_agreement(origin));
        self.agreements.tests.insert(origin, test);
        Some((test.agrees, self.with_origin(address, origin, test.first)))
    }

    fn test_agreement(&mut self, origin: Value) -> Test {
        let vector = self.vector(origin);
        let (differ, first) = self.compare_with_first(vector);
        Test { agrees: self.out.unary(UnOp::Not, differ), first }
    }

    /// Whether any active lane differs from the first of them, and that lane.
    pub(super) fn compare_with_first(&mut self, vector: Value) -> (Value, Value) {
        let first = self.first_active_lane(vector);
        let all = self.splat(first);
        let differs = self.out.compare(Cond::Ne, vector, all);
        let differs = self.and_mask(self.mask, differs);
        (self.out.push(Op::Any(differs), Type::BOOL), first)
    }

    fn with_origin(&mut self, value: Value, origin: Value, scalar: Value) -> Value {
        match self.shape(value) {
            _ if value == origin => scalar,
            Shape::Uniform => self.scalar(value),
            _ => self.rebuild(value, self.source.ty(value), |this, operand| {
                this.with_origin(operand, origin, scalar)
            }),
        }
    }
}
