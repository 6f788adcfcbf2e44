//! Solves a forward problem over the values of a function, optimistically.
//!
//! Cost: one sweep, and another whenever a loop has taught its header something new.

use gantry_ir::cfg::Cfg;
use gantry_ir::{Function, SecondaryMap, Type, Value};

/// The default is what holds for a value that is never made.
pub trait Fact: Copy + Default + PartialEq {
    /// What holds for a value that may be either.
    fn join(self, other: Self) -> Self;
}

/// The facts of the values whose type is `tracked`. `of_param` gives those of the function's parameters, by number.
/// `transfer` gives that of an instruction or a constant from those of its operands, and must be monotone.
pub fn solve<T: Fact>(
    function: &Function,
    cfg: &Cfg,
    tracked: impl Fn(Type) -> bool,
    of_param: impl Fn(usize) -> T,
    transfer: impl Fn(Value, &SecondaryMap<Value, T>) -> T,
) -> SecondaryMap<Value, T> {
    let mut facts = SecondaryMap::<Value, T>::with_capacity(function.values.len());
    for (value, data) in &function.values {
        if data.op.is_floating() && tracked(data.ty) {
            facts[value] = transfer(value, &facts);
        }
    }
    function.params().iter().enumerate().for_each(|(index, &param)| facts[param] = of_param(index));
    let mut grew = true;
    while std::mem::take(&mut grew) {
        for &block in &cfg.order {
            let data = &function.blocks[block];
            for &inst in data.insts.iter().filter(|&&inst| tracked(function.ty(inst))) {
                facts[inst] = transfer(inst, &facts);
            }
            for edge in data.terminator.edges() {
                let goes_back = cfg.position(edge.target) <= cfg.position(block);
                let passed = function.blocks[edge.target].params.iter().zip(&edge.arguments);
                for (&param, &argument) in passed.filter(|(param, _)| tracked(function.ty(**param))) {
                    let joined = facts[param].join(facts[argument]);
                    grew |= goes_back && joined != facts[param];
                    facts[param] = joined;
                }
            }
        }
    }
    facts
}
