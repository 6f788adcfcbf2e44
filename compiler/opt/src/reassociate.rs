//! Brings together the invariant terms of a sum in a loop, so that they are added once, before the loop.
//!
//! In `((x + a) + y) + b`, the term `b` joins `a` if nothing else uses the partial sums. The same goes for the
//! other integer operations that associate and commute. The order of the remaining terms is kept.
//!
//! Requires: loops have preheaders, and invariant values are hoisted. Cost: linear.

use crate::clean::Replacements;
use gantry_analysis::loop_info::LoopInfo;
use gantry_ir::{BinOp, Function, Op, SecondaryMap, Value};

pub fn reassociate(function: &mut Function, info: &LoopInfo) {
    if info.loops.loops.is_empty() {
        return;
    }
    let (mut uses, mut homes) = (function.use_counts(), function.defining_blocks());
    // For a partial sum, the instruction within it whose second operand is invariant.
    let mut holders = SecondaryMap::<Value, Option<Value>>::new();
    let mut replacements = Replacements::new();
    for &block in &info.cfg.order {
        let Some(id) = info.loops.innermost[block] else { continue };
        for index in 0..function.blocks[block].insts.len() {
            let inst = function.blocks[block].insts[index];
            let Op::Binary(op @ (BinOp::Add | BinOp::Mul | BinOp::And | BinOp::Or | BinOp::Xor), a, b) =
                *function.op(inst)
            else {
                continue;
            };
            let is_invariant = |value: Value| homes[value].is_none_or(|home| !info.loops.contains(id, home));
            let [a, b] = [a, b].map(|operand| replacements[operand].unwrap_or(operand));
            let (a, b) = if is_invariant(a) { (b, a) } else { (a, b) };
            let holder_in = |part: Value| {
                let is_own = uses[part] == 1 && homes[part] == Some(block);
                holders[part]
                    .filter(|_| is_own && matches!(*function.op(part), Op::Binary(other, ..) if other == op))
            };
            match (holder_in(a), is_invariant(b)) {
                (holder, false) => holders[inst] = holder.or(holder_in(b)),
                (None, true) => {
                    function.values[inst].op = Op::Binary(op, a, b);
                    holders[inst] = Some(inst);
                }
                (Some(holder), true) => {
                    let Op::Binary(_, varying, term) = *function.op(holder) else { continue };
                    let terms = function.add_value(
                        Op::Binary(op, term, b),
                        function.ty(inst),
                        function.values[inst].loc,
                    );
                    function.blocks[info.preheader(id)].insts.push(terms);
                    homes[terms] = Some(info.preheader(id));
                    function.values[holder].op = Op::Binary(op, varying, terms);
                    (replacements[inst], uses[a]) = (Some(a), uses[inst]);
                }
            }
        }
    }
    if replacements.values().next().is_some() {
        function.map_operands(|value| replacements[value].unwrap_or(value));
    }
}
