//! Finds the dimension along which neighbouring work-items use neighbouring memory.
//!
//! That is usually dimension 0, but many kernels take their row from `get_global_id(0)`. This is a guess from the
//! kernel's own unoptimised code, and a wrong one costs only time. Cost: linear.

use gantry_analysis::affine::{Affine, Along, Stride};
use gantry_analysis::loop_info::LoopInfo;
use gantry_ir::{Function, Op, Query, Space};

/// Accesses that are further apart than this take a cache line each.
const CACHE_LINE: u64 = 64;
const GUESSED_TRIPS: u64 = 16;

/// The accesses of a work-item, weighted by their loops.
#[derive(Default)]
struct Accesses {
    far: u64,
    unknown: u64,
}

pub fn preferred(kernel: &Function) -> usize {
    let beyond_first = |op: &Op| matches!(op, Op::Query(Query::GlobalId(1..) | Query::LocalId(1..)));
    if !super::arena::operations(kernel).any(beyond_first) {
        return 0;
    }
    let info = LoopInfo::new(kernel);
    let affine = Affine::new(kernel, &info);
    let is_used = |&dimension: &u8| super::arena::operations(kernel).any(|op| is_id(op, dimension));
    let costs = (1..3).filter(is_used).map(|dimension| {
        let Accesses { far, unknown } = survey(&affine, dimension);
        (far + unknown, usize::from(dimension))
    });
    let usual = survey(&affine, 0).far;
    costs.min().filter(|&(cost, _)| cost * 2 < usual).map_or(0, |(_, dimension)| dimension)
}

fn is_id(op: &Op, dimension: u8) -> bool {
    matches!(*op, Op::Query(Query::GlobalId(asked) | Query::LocalId(asked)) if asked == dimension)
}

fn survey(affine: &Affine, dimension: u8) -> Accesses {
    let (Affine { function, info, .. }, mut accesses) = (affine, Accesses::default());
    for &block in &info.cfg.order {
        let weight = GUESSED_TRIPS.pow(info.loops.depth(block).min(3));
        for &inst in &function.blocks[block].insts {
            if let Op::Load { address, access, .. } | Op::Store { address, access, .. } = *function.op(inst)
                && access.space != Space::Private
            {
                match affine.stride(address, Along::Dimension(dimension)) {
                    Stride::Unknown => accesses.unknown += weight,
                    stride if stride.amount().is_some_and(|bytes| bytes.unsigned_abs() < CACHE_LINE) => {}
                    _ => accesses.far += weight,
                }
            }
        }
    }
    accesses
}
