//! Keeps chains of sums with their sign flipped, where vectors of 64 bits can only be compared as signed.
//!
//! The test for a carry, `a + b < a`, would flip the sign of both sides. But `(a + b) ^ sign` is `(a ^ sign) + b`, so
//! one flip at each end of a chain of such sums serves all its tests.
//!
//! Three terms carry as often in any order. So if only the count of their carries is used, as in long
//! multiplication, the sum starts from a term that is flipped already.
//!
//! Leaves dead code. Cost: linear.

use gantry_ir::{BinOp, Builder, CastOp, Cond, Function, Op, Scalar, SecondaryMap, Value};
use rustc_hash::{FxHashMap, FxHashSet};
use std::borrow::Cow;

/// The sum whose carry an instruction tests.
fn tested_sum(function: &Function, inst: Value) -> Option<Value> {
    let Op::Compare(Cond::ULt, sum, addend) = *function.op(inst) else { return None };
    let (&Op::Binary(BinOp::Add, a, b), ty) = (function.op(sum), function.ty(sum)) else { return None };
    (ty.is_vector() && ty.scalar == Scalar::I64 && [a, b].contains(&addend)).then_some(sum)
}

/// What follows a sum of two terms whose own value and carry nothing else sees.
struct ThirdTerm {
    term: Value,
    total: Value,
}

struct Sums<'a> {
    function: &'a Function,
    uses: SecondaryMap<Value, u32>,
    test_counts: FxHashMap<Value, u32>,
}

impl Sums<'_> {
    /// An addition's operands, both ways round.
    fn addends(&self, inst: Value) -> impl Iterator<Item = [Value; 2]> + use<> {
        let orders = match *self.function.op(inst) {
            Op::Binary(BinOp::Add, a, b) => Some([[a, b], [b, a]]),
            _ => None,
        };
        orders.into_iter().flatten()
    }

    /// The sum and its only test, if `carry` is the only use of that test and has one use itself.
    fn counted_carry(&self, carry: Value) -> Option<[Value; 2]> {
        let Op::Cast(CastOp::ZExt, test) = *self.function.op(carry) else { return None };
        let sum = tested_sum(self.function, test)?;
        ([self.uses[carry], self.uses[test], self.test_counts[&sum]] == [1; 3]).then_some([sum, test])
    }

    /// For `count = (_ + carry of first) + carry of total`, where `total = first + term`.
    fn third_term(&self, count: Value, block: &FxHashSet<Value>) -> Option<(Value, ThirdTerm)> {
        self.addends(count).filter(|&[earlier, _]| self.uses[earlier] == 1).find_map(|[earlier, carry]| {
            let [total, total_test] = self.counted_carry(carry)?;
            self.addends(earlier).find_map(|[_, carry]| {
                let [first, first_test] = self.counted_carry(carry)?;
                let [_, term] = self.addends(total).find(|&[addend, _]| addend == first)?;
                let is_compared = *self.function.op(total_test) == Op::Compare(Cond::ULt, total, first);
                let is_hidden = self.uses[first] == 2 + u32::from(is_compared);
                let is_local = [first, first_test, total, total_test].iter().all(|inst| block.contains(inst));
                (is_hidden && is_local).then_some((first, ThirdTerm { term, total }))
            })
        })
    }

    fn third_terms(&self, insts: &[Value]) -> FxHashMap<Value, ThirdTerm> {
        let block = insts.iter().copied().collect();
        insts.iter().filter_map(|&inst| self.third_term(inst, &block)).collect()
    }
}

pub fn flip_carry_chains(function: &Function) -> Cow<'_, Function> {
    let insts = function.blocks.values().flat_map(|block| &block.insts);
    let mut test_counts = FxHashMap::<Value, u32>::default();
    for sum in insts.filter_map(|&inst| tested_sum(function, inst)) {
        *test_counts.entry(sum).or_default() += 1;
    }
    if test_counts.is_empty() {
        return Cow::Borrowed(function);
    }
    let sums = Sums { function, uses: function.use_counts(), test_counts };
    let mut out = Builder::new(function.clone());
    // For each sum, the flipped forms of itself and of one addend.
    let mut tests = FxHashMap::<Value, [Value; 2]>::default();
    for (block, data) in &function.blocks {
        out.block = block;
        out.function.blocks[block].insts.clear();
        let third_terms = sums.third_terms(&data.insts);
        let mut flipped = FxHashMap::<Value, Value>::default();
        let mut reordered = FxHashMap::<Value, [Value; 2]>::default();
        for &inst in &data.insts {
            out.loc = function.values[inst].loc;
            if let (true, &Op::Binary(_, a, b)) = (sums.test_counts.contains_key(&inst), function.op(inst)) {
                let third = third_terms.get(&inst).filter(|third| flipped.contains_key(&third.term));
                let [base, other] = match (reordered.get(&inst), third) {
                    (Some(&addends), _) => addends,
                    (None, Some(third)) => {
                        // A term that is itself a sum is likely the previous carry, and ready last.
                        let [early, late] = if sums.addends(a).next().is_some() { [b, a] } else { [a, b] };
                        reordered.insert(third.total, [inst, late]);
                        [third.term, early]
                    }
                    (None, None) => {
                        // The chain goes on from its latest sum, or starts where most sums can share the flip.
                        let rank =
                            |addend: Value| (tests.get(&addend).map(|test| test[0]), sums.uses[addend]);
                        if rank(a) >= rank(b) { [a, b] } else { [b, a] }
                    }
                };
                let sign = out.int(function.ty(inst), i64::MIN);
                let base = *flipped.entry(base).or_insert_with(|| out.binary(BinOp::Xor, base, sign));
                let sum = out.binary(BinOp::Add, base, other);
                out.function.values[inst].op = Op::Binary(BinOp::Xor, sum, sign);
                flipped.insert(inst, sum);
                tests.insert(inst, [sum, base]);
            } else if let Some(&[sum, base]) = tested_sum(function, inst).and_then(|sum| tests.get(&sum)) {
                out.function.values[inst].op = Op::Compare(Cond::SLt, sum, base);
            }
            out.function.blocks[block].insts.push(inst);
        }
    }
    Cow::Owned(out.function)
}
