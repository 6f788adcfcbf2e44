//! Dominators, loops and variables against their definitions, on a sample of all graphs of eight blocks.

use gantry_ir::cfg::{Cfg, Dominators};
use gantry_ir::loops::Loops;
use gantry_ir::{Block, Builder, EntityRef, Function, Linkage, Op, Type, Value};
use std::collections::BTreeSet;

const BLOCKS: usize = 8;

fn graphs() -> impl Iterator<Item = Builder> {
    (0..4000).map(|seed| {
        let mut random = fastrand::Rng::with_seed(seed);
        let mut out = Builder::new(Function::new("f", Linkage::Export, &[Type::BOOL], &[]));
        let targets: Vec<Block> = (1..BLOCKS).map(|_| out.add_block()).collect();
        for block in out.function.blocks.keys() {
            let [yes, no] = [(); 2].map(|()| targets[random.usize(..targets.len())]);
            out.block = block;
            out.branch(out.function.params()[0], yes, no);
        }
        out
    })
}

fn reached_without(function: &Function, avoided: Block) -> BTreeSet<Block> {
    let (mut reached, mut pending) = (BTreeSet::new(), vec![Block::ENTRY]);
    while let Some(block) = pending.pop() {
        if block != avoided && reached.insert(block) {
            pending.extend(function.successors(block));
        }
    }
    reached
}

#[test]
fn dominators_lie_on_every_path_and_loops_hold_their_inner_loops() {
    for Builder { function, .. } in graphs() {
        let cfg = Cfg::new(&function);
        let dominators = Dominators::new(&cfg);
        let loops = Loops::new(&cfg, &dominators);
        for &block in &cfg.order {
            let reached = reached_without(&function, block);
            for &other in &cfg.order {
                assert_eq!(dominators.dominates(block, other), !reached.contains(&other), "{function}");
            }
            for id in loops.loops.keys() {
                assert_eq!(loops.contains(id, block), loops.around(block).any(|own| own == id), "{function}");
            }
        }
    }
}

/// The constants that may flow into a value.
fn constants_behind(function: &Function, start: Value) -> BTreeSet<u64> {
    let (mut seen, mut pending) = (BTreeSet::new(), vec![start]);
    while let Some(value) = pending.pop() {
        if seen.insert(value) {
            for edge in function.blocks.values().flat_map(|data| data.terminator.edges()) {
                let pairs = function.blocks[edge.target].params.iter().zip(&edge.arguments);
                pending.extend(pairs.filter(|&(&param, _)| param == value).map(|(_, &argument)| argument));
            }
        }
    }
    seen.into_iter().filter_map(|value| function.as_const(value)).collect()
}

#[test]
fn a_read_sees_the_assignments_that_reach_it() {
    for (sample, mut out) in graphs().enumerate() {
        let [reader, first, second] = [1, 8, 64].map(|digit| Block::new(sample / digit % BLOCKS));
        let variable = out.variable(Type::I32);
        out.block = reader;
        let read = out.read(variable);
        let user = out.unary(gantry_ir::UnOp::Not, read);
        for block in [first, second] {
            out.block = block;
            let number = out.int(Type::I32, block.index() as i64);
            out.assign(variable, number);
        }
        let function = out.finish();
        let cfg = Cfg::new(&function);
        if !cfg.is_reachable(reader) {
            continue;
        }
        let (mut seen, mut pending) = (BTreeSet::new(), cfg.predecessors[reader].to_vec());
        while let Some(block) = pending.pop() {
            if seen.insert(block) && block != first && block != second {
                pending.extend(&cfg.predecessors[block]);
            }
        }
        let reaching = [first, second].into_iter().filter(|block| seen.contains(block));
        let wanted: BTreeSet<u64> = reaching.map(|block| block.index() as u64).collect();
        let Op::Unary(_, value) = *function.op(user) else { unreachable!() };
        assert_eq!(constants_behind(&function, value), wanted, "{function}");
    }
}
