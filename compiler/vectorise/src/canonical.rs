//! Brings control flow into the canonical form that [`gantry_analysis::block_order`] describes.
//!
//! Cost: linear.

use gantry_ir::cfg::Cfg;
use gantry_ir::{Block, Edge, Function, Terminator, Type};

pub fn canonicalise(function: &mut Function) {
    merge_returns(function);
    let cfg = Cfg::new(function);
    for &block in &cfg.order {
        let Terminator::Branch(_, edges) = &function.blocks[block].terminator else { continue };
        let shared = edges
            .each_ref()
            .map(|edge| cfg.predecessors[edge.target].len() > 1 || !edge.arguments.is_empty());
        for index in (0..2).filter(|&index| shared[index]) {
            function.split_edge(block, index);
        }
    }
    let cfg = Cfg::new(function);
    for &header in &cfg.order {
        let (latches, entries): (Vec<Block>, Vec<Block>) = cfg.predecessors[header]
            .iter()
            .partition(|&&source| cfg.position(source) >= cfg.position(header));
        if !latches.is_empty() {
            funnel(function, &latches, header);
            funnel(function, &entries, header);
        }
    }
}

fn merge_returns(function: &mut Function) {
    let order = Cfg::new(function).order;
    let exit = function.add_block();
    let types = function.results.clone();
    let results = types.iter().map(|&ty| function.add_param(exit, ty)).collect();
    function.blocks[exit].terminator = Terminator::Return(results);
    for block in order {
        let arguments = match &function.blocks[block].terminator {
            Terminator::Return(values) => values.clone(),
            Terminator::Unreachable => types.iter().map(|&ty| function.undef(ty)).collect(),
            Terminator::Jump(_) | Terminator::Branch(..) => continue,
        };
        function.blocks[block].terminator = Terminator::Jump(Edge { target: exit, arguments });
    }
}

/// Makes the jumps from `sources` meet in one block before `target`.
fn funnel(function: &mut Function, sources: &[Block], target: Block) {
    if sources.len() < 2 {
        return;
    }
    let meeting = function.add_block();
    let types: Vec<Type> = function.blocks[target].params.iter().map(|&param| function.ty(param)).collect();
    let arguments = types.into_iter().map(|ty| function.add_param(meeting, ty)).collect();
    function.blocks[meeting].terminator = Terminator::Jump(Edge { target, arguments });
    for &source in sources {
        function.blocks[source].terminator.edges_mut()[0].target = meeting;
    }
}
