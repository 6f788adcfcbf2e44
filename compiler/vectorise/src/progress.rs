//! Gives the bundles of a group independent forward progress, although they share a thread.
//!
//! In a kernel that may wait, each loop that polls counts its turns, and now and then *yields*. [`regions`] cuts
//! the kernel there as at a barrier, and comes back to the bundle when the others have had a turn. A wait that is
//! soon over never yields.
//!
//! Requires: canonical control flow, which it keeps. Only the kernel's own function can yield. Cost: linear.
//!
//! [`regions`]: crate::regions

use crate::arena::operations;
use crate::canonical::canonicalise;
use crate::locks::{is_poll, polling_functions};
use gantry_analysis::call_order::callers_first;
use gantry_ir::cfg::{Cfg, Dominators};
use gantry_ir::loops::Loops;
use gantry_ir::{
    BinOp, Block, Builder, Cond, EntityRef, EntitySet, FuncId, Function, Inline, Kernel, Module, Op,
    SubGroupOp, Type,
};

/// A power of two. So many turns cost far more than the change of bundle.
const TURNS_PER_YIELD: i64 = 256;

pub fn emit_yield(out: &mut Builder) {
    let ignored = out.int(Type::I32, 0);
    out.push(Op::SubGroup { op: SubGroupOp::Yield, value: ignored, operand: ignored }, Type::VOID);
}

pub fn is_yield(op: &Op) -> bool {
    matches!(op, Op::SubGroup { op: SubGroupOp::Yield, .. })
}

/// The header of each loop that polls, with its one latch and the block before it.
fn polling_loops(function: &Function, polling: &EntitySet<FuncId>) -> Vec<[Block; 3]> {
    let cfg = Cfg::new(function);
    let (loops, mut seen, mut found) =
        (Loops::new(&cfg, &Dominators::new(&cfg)), EntitySet::new(), Vec::new());
    let polls = |block: &&Block| {
        function.blocks[**block].insts.iter().any(|&inst| is_poll(function.op(inst), polling))
    };
    for &block in cfg.order.iter().filter(polls) {
        for id in loops.around(block).take_while(|&id| seen.insert(id)) {
            let header = loops.loops[id].header;
            let from =
                |inside| cfg.predecessors[header].iter().find(|&&from| loops.contains(id, from) == inside);
            found.extend(from(true).zip(from(false)).map(|(&latch, &before)| [header, latch, before]));
        }
    }
    found
}

pub fn with_yields(module: &Module) -> Module {
    let (mut module, polling) = (module.clone(), polling_functions(module));
    let kernel = &mut module.functions[FuncId::new(0)];
    let (loops, mut out) = (polling_loops(kernel, &polling), Builder::new(kernel.clone()));
    for [header, latch, before] in loops {
        let (turns, zero) = (out.function.add_param(header, Type::I32), out.int(Type::I32, 0));
        out.function.blocks[before].terminator.edges_mut()[0].arguments.push(zero);
        let mut back = std::mem::take(&mut out.function.blocks[latch].terminator);
        let [pause, resume] = [(); 2].map(|()| out.add_block());
        (out.block, out.loc) = (latch, out.function.blocks[latch].loc);
        let next = out.binary_imm(BinOp::Add, turns, 1);
        let since_yield = out.binary_imm(BinOp::And, next, TURNS_PER_YIELD - 1);
        let is_due = out.compare_imm(Cond::Eq, since_yield, 0);
        out.branch(is_due, pause, resume);
        (out.block, out.function.blocks[pause].cold) = (pause, true);
        emit_yield(&mut out);
        out.jump(resume, &[]);
        back.edges_mut()[0].arguments.push(next);
        out.block = resume;
        out.terminate(back);
    }
    *kernel = out.finish();
    canonicalise(kernel);
    module
}

/// Whether a function that stays a call has a loop that polls, and so could not yield.
pub fn polls_in_callee(module: &Module) -> bool {
    let polling = polling_functions(module);
    let mut callees = module.functions.iter().skip(1).filter(|&(id, _)| polling.contains(id));
    callees.any(|(_, function)| !polling_loops(function, &polling).is_empty())
}

/// A copy of a linked module that asks for every function that polls to be inlined.
pub fn with_polls_inlined(module: &Module, kernel: &Kernel) -> Module {
    let (mut module, mut polling) = (module.clone(), EntitySet::new());
    for id in callers_first(&module, kernel.function).into_iter().rev() {
        if operations(&module.functions[id]).any(|op| is_poll(op, &polling)) {
            polling.insert(id);
            module.functions[id].inline = Inline::Always;
        }
    }
    module
}

/// Whether a function uses what it polls. One that only counts or accumulates waits for nobody.
pub fn reads_polls(function: &Function) -> bool {
    let (no_callees, mut is_read) = (EntitySet::new(), false);
    let mut note = |value| is_read |= is_poll(function.op(value), &no_callees);
    operations(function).for_each(|op| op.for_each_operand(&mut note));
    function.blocks.values().for_each(|block| block.terminator.for_each_operand(&mut note));
    is_read
}
