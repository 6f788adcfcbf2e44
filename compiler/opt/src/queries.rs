//! Hands the answers to queries down to the functions that stay calls.
//!
//! Only the kernel's own function can ask about its launch. A callee gets an extra parameter for each query
//! that it or its own callees make, so that asking for an id does not force a large helper to be inlined.
//!
//! Ensures: only the kernel's function has queries. Cost: linear.

use crate::clean::Replacements;
use gantry_ir::{Block, FuncId, Function, Op, Query, Type, Value};
use rustc_hash::FxHashMap;

/// Adds to each call the answers that `asked_by` lists for its callee.
pub fn pass_answers<'a>(function: &mut Function, asked_by: impl Fn(FuncId) -> &'a [Query]) {
    for block in function.blocks.keys() {
        for inst in std::mem::take(&mut function.blocks[block].insts) {
            if let Op::Call(callee, ref arguments) = *function.op(inst) {
                let (mut arguments, loc) = (arguments.to_vec(), function.values[inst].loc);
                for &query in asked_by(callee) {
                    let answer = function.add_value(Op::Query(query), Type::I64, loc);
                    function.blocks[block].insts.push(answer);
                    arguments.push(answer);
                }
                function.values[inst].op = Op::Call(callee, arguments.into());
            }
            function.blocks[block].insts.push(inst);
        }
    }
}

/// Makes a callee take the answers to its queries as parameters.
pub fn receive_answers(function: &mut Function, asked: &[Query]) {
    let params: FxHashMap<Query, Value> =
        asked.iter().map(|&query| (query, function.add_param(Block::ENTRY, Type::I64))).collect();
    let mut answers = Replacements::new();
    for (value, data) in &function.values {
        if let Op::Query(query) = data.op {
            answers[value] = params.get(&query).copied();
        }
    }
    function.blocks.values_mut().for_each(|block| block.insts.retain(|&inst| answers[inst].is_none()));
    function.map_operands(|value| answers[value].unwrap_or(value));
}
