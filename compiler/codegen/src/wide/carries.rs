//! Keeps chains of sums with their sign flipped, where vectors of 64 bits can only be compared as signed.
//!
//! The test for a carry, `a + b < a`, would flip the sign of both sides. But `(a + b) ^ sign` is `(a ^ sign) + b`, so
//! one flip at each end of a chain of such sums serves all its tests.
//!
//! Leaves dead code. Cost: linear.

use gantry_ir::{BinOp, Builder, Cond, Function, Op, Scalar, Value};
use rustc_hash::{FxHashMap, FxHashSet};
use std::borrow::Cow;

/// The sum whose carry an instruction tests.
fn tested_sum(function: &Function, inst: Value) -> Option<Value> {
    let Op::Compare(Cond::ULt, sum, addend) = *function.op(inst) else { return None };
    let (&Op::Binary(BinOp::Add, a, b), ty) = (function.op(sum), function.ty(sum)) else { return None };
    (ty.is_vector() && ty.scalar == Scalar::I64 && [a, b].contains(&addend)).then_some(sum)
}

pub fn flip_carry_chains(function: &Function) -> Cow<'_, Function> {
    let insts = function.blocks.values().flat_map(|block| &block.insts);
    let sums: FxHashSet<Value> = insts.filter_map(|&inst| tested_sum(function, inst)).collect();
    if sums.is_empty() {
        return Cow::Borrowed(function);
    }
    let (mut out, uses) = (Builder::new(function.clone()), function.use_counts());
    // For each sum, the flipped forms of itself and of one addend.
    let mut tests = FxHashMap::<Value, [Value; 2]>::default();
    for (block, data) in &function.blocks {
        out.block = block;
        out.function.blocks[block].insts.clear();
        let mut flipped = FxHashMap::<Value, Value>::default();
        for &inst in &data.insts {
            out.loc = function.values[inst].loc;
            if let (true, &Op::Binary(_, a, b)) = (sums.contains(&inst), function.op(inst)) {
                // The chain goes on from its latest sum, or starts where most sums can share the flip.
                let rank = |addend: Value| (tests.get(&addend).map(|test| test[0]), uses[addend]);
                let [base, other] = if rank(a) >= rank(b) { [a, b] } else { [b, a] };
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
