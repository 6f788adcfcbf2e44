//! Gives a constant bound to the loops that a group shares out, as in `for (i = id; i < 256; i += 64)`.
//!
//! Their counter starts at a local id, so no constant decides their trips, although all work-items make as many, give or
//! take one. A second counter that stops at the most they can make changes nothing, but lets them be unrolled. The ranges
//! of the ids then settle the original test in all trips but perhaps the last.
//!
//! Cost: linear.

use gantry_analysis::affine::Affine;
use gantry_analysis::loop_info::LoopInfo;
use gantry_ir::loops::Loop;
use gantry_ir::{BinOp, Block, Builder, Cond, Function, Op, Query, Terminator, Type, Unroll};

/// After unrolling. It is more than other loops get, since much of the work on their indices then folds.
const MOST_INSTRUCTIONS: usize = 512;

/// `queries` are the answers that the launch makes constant.
pub fn bound_shared_loops(function: &mut Function, queries: &[(Query, u64)]) {
    let info = LoopInfo::new(function);
    let affine = Affine::new(function, &info);
    let bound = |(id, blocks): (Loop, Vec<Block>)| {
        let insts = || blocks.iter().flat_map(|&block| &function.blocks[block].insts);
        let trips = affine.most_shared_trips(id, queries)?;
        let is_unrollable = function.blocks[blocks[0]].unroll != Unroll::Never
            && (insts().count() + blocks.len() + 3).saturating_mul(trips as usize) <= MOST_INSTRUCTIONS
            && insts().all(|&inst| *function.op(inst) != Op::Barrier);
        is_unrollable.then_some((id, trips))
    };
    let bounds: Vec<(Loop, i64)> = info.innermost_loops().filter_map(bound).collect();
    if !bounds.is_empty() {
        let mut out = Builder::new(function.clone());
        bounds.into_iter().for_each(|(id, trips)| add_counter(&mut out, &info, id, trips));
        *function = out.function;
    }
}

fn add_counter(out: &mut Builder, info: &LoopInfo, id: Loop, trips: i64) {
    let header = info.header(id);
    (out.block, out.loc) = (header, out.function.blocks[header].loc);
    out.function.blocks[header].unroll = Unroll::Wanted;
    let (done, zero) = (out.function.add_param(header, Type::I32), out.int(Type::I32, 0));
    let (has_more, next) = (out.compare_imm(Cond::SLt, done, trips), out.binary_imm(BinOp::Add, done, 1));
    if let Terminator::Branch(test, edges) = out.function.blocks[header].terminator.clone() {
        let both = out.binary(BinOp::And, test, has_more);
        out.function.blocks[header].terminator = Terminator::Branch(both, edges);
    }
    for sources in info.cfg.predecessors[header].chunk_by(|a, b| a == b) {
        let count = if info.loops.contains(id, sources[0]) { next } else { zero };
        let edges = out.function.blocks[sources[0]].terminator.edges_mut().iter_mut();
        edges.filter(|edge| edge.target == header).for_each(|edge| edge.arguments.push(count));
    }
}
