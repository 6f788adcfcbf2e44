//! Fetches ahead for gathers such as `x[order[i]]`, by reading the indices of a later turn.
//!
//! Precondition: the loop is innermost and counted, and every turn loads the indices, so that the early load reads only
//! what the loop will. A turn is long, so the CPU cannot see the next one's gathers, and the extra work is small beside it.

use super::{Edits, fetch, is_cached_buffer};
use gantry_analysis::affine::{Affine, ExitTest, Round, Turn};
use gantry_ir::loops::Loop;
use gantry_ir::{BinOp, Block, CastOp, Op, Scalar, Value};

const TURNS_AHEAD: i64 = 2;
/// In instructions.
const SHORTEST_TURN: usize = 96;

/// A gather from `base + indices * factor`.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Lookup {
    /// A load.
    indices: Value,
    base: Value,
    factor: i64,
}

/// `test` is the loop's only way out.
pub(super) fn prefetch(edits: &mut Edits, affine: &Affine, id: Loop, blocks: &[Block], test: &ExitTest) {
    let function = affine.function;
    let warm = blocks.iter().map(|&block| &function.blocks[block]).filter(|data| !data.cold);
    let insts: Vec<Value> = warm.flat_map(|data| &data.insts).copied().collect();
    let mut lookups: Vec<Lookup> = insts.iter().filter_map(|&inst| lookup(affine, id, inst)).collect();
    lookups.sort_unstable();
    lookups.dedup();
    let fetches: usize = lookups.iter().map(|lookup| usize::from(function.ty(lookup.indices).lanes)).sum();
    if insts.len() < SHORTEST_TURN.max(2 * fetches) {
        return;
    }
    let params = &function.blocks[affine.info.header(id)].params;
    for shared in lookups.chunk_by(|a, b| a.indices == b.indices) {
        let indices = shared[0].indices;
        let (&Op::Load { address, access, .. }, Some(block)) = (function.op(indices), affine.home(indices))
        else {
            continue;
        };
        let out = edits.at_end_of(block);
        let mut round = Round::new(affine, out, id, params, TURNS_AHEAD + 1);
        round.require(out, test);
        let goes_on = round.guard(out);
        let later = Turn::new(affine, out, id, params, TURNS_AHEAD).value(out, address);
        let (source, ty) = (out.select(goes_on, later, address), function.ty(indices));
        for lane in 0..i64::from(ty.lanes) {
            let address = out.offset(source, lane * i64::from(ty.scalar.bytes()));
            let index = out.load(ty.scalar.into(), address, access);
            let index = out.cast(CastOp::SExt, index, Scalar::I64);
            for &Lookup { base, factor, .. } in shared {
                let offset = out.binary_imm(BinOp::Mul, index, factor);
                let address = out.binary(BinOp::PtrAdd, base, offset);
                fetch(out, (address, 0));
            }
        }
    }
}

fn lookup(affine: &Affine, id: Loop, inst: Value) -> Option<Lookup> {
    let function = affine.function;
    let (Op::Gather { base, index, scale, access, .. } | Op::GatherRows { base, index, scale, access, .. }) =
        *function.op(inst)
    else {
        return None;
    };
    let (indices, factor) = match *function.op(index) {
        Op::Binary(BinOp::Mul, a, b) => (a, function.as_const(b)? as i64),
        Op::Binary(BinOp::Shl, a, b) => (a, 1i64.wrapping_shl(function.as_const(b)? as u32)),
        _ => (index, 1),
    };
    let Op::Load { address, mask: None, access: of_indices } = *function.op(indices) else { return None };
    let is_foreseen = affine.is_inside(id, indices)
        && affine.info.runs_each_iteration(id, affine.home(indices)?)
        && affine.small_stride(address, id).is_some_and(|stride| stride != 0);
    (is_foreseen && !affine.is_inside(id, base) && is_cached_buffer(access) && is_cached_buffer(of_indices))
        .then_some(Lookup { indices, base, factor: factor.wrapping_mul(scale.into()) })
}
