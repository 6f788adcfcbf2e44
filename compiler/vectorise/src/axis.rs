//! Finds the dimension along which neighbouring work-items use neighbouring memory.
//!
//! That is usually dimension 0, but many kernels take their row from `get_global_id(0)`. This is a guess from the
//! kernel's own unoptimised code, and a wrong one costs only time. Cost: linear.

use gantry_analysis::loop_info::{LoopInfo, edges_between};
use gantry_analysis::shape::linear_stride;
use gantry_ir::{BinOp, CastOp, Function, Op, Query, SecondaryMap, Space, Value};

/// Accesses that are further apart than this take a cache line each.
const CACHE_LINE: u64 = 64;
const GUESSED_TRIPS: u64 = 16;

/// How a value changes from one work-item to the next.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Step {
    By(i64),
    /// By a run-time factor, such as the width of a matrix.
    Far,
    Unknown,
}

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
    let is_used = |&dimension: &u8| super::arena::operations(kernel).any(|op| is_id(op, dimension));
    let costs = (1..3).filter(is_used).map(|dimension| {
        let Accesses { far, unknown } = survey(kernel, &info, dimension);
        (far + unknown, usize::from(dimension))
    });
    let usual = survey(kernel, &info, 0).far;
    costs.min().filter(|&(cost, _)| cost * 2 < usual).map_or(0, |(_, dimension)| dimension)
}

fn is_id(op: &Op, dimension: u8) -> bool {
    matches!(*op, Op::Query(Query::GlobalId(asked) | Query::LocalId(asked)) if asked == dimension)
}

fn survey(function: &Function, info: &LoopInfo, dimension: u8) -> Accesses {
    let (mut steps, mut accesses) = (SecondaryMap::with_default(Step::By(0)), Accesses::default());
    for &block in &info.cfg.order {
        let data = &function.blocks[block];
        // Back edges bring values that have no step yet, and so count for nothing.
        for edge in info.cfg.predecessors[block].iter().flat_map(|&from| edges_between(function, from, block))
        {
            for (&param, &argument) in data.params.iter().zip(&edge.arguments) {
                if steps[param] == Step::By(0) {
                    steps[param] = steps[argument];
                }
            }
        }
        let weight = GUESSED_TRIPS.pow(info.loops.depth(block).min(3));
        for &inst in &data.insts {
            let op = function.op(inst);
            steps[inst] = if is_id(op, dimension) { Step::By(1) } else { step_of(function, inst, &steps) };
            if let Op::Load { address, access, .. } | Op::Store { address, access, .. } = *op
                && access.space != Space::Private
            {
                match steps[address] {
                    Step::By(bytes) if bytes.unsigned_abs() < CACHE_LINE => {}
                    Step::By(_) | Step::Far => accesses.far += weight,
                    Step::Unknown => accesses.unknown += weight,
                }
            }
        }
    }
    accesses
}

fn step_of(function: &Function, inst: Value, steps: &SecondaryMap<Value, Step>) -> Step {
    let (mut moves, mut is_known) = (false, true);
    function.op(inst).for_each_operand(|operand| {
        moves |= steps[operand] != Step::By(0);
        is_known &= steps[operand] != Step::Unknown;
    });
    let stride = |operand: Value| if let Step::By(stride) = steps[operand] { Some(stride) } else { None };
    match *function.op(inst) {
        _ if !moves => Step::By(0),
        _ if let Some(stride) = linear_stride(function, inst, stride) => Step::By(stride),
        Op::Cast(CastOp::SExt | CastOp::ZExt | CastOp::Trunc | CastOp::Bitcast, a) => steps[a],
        Op::Binary(BinOp::Add | BinOp::Sub | BinOp::Mul | BinOp::Shl | BinOp::PtrAdd, ..) if is_known => {
            Step::Far
        }
        _ => Step::Unknown,
    }
}
