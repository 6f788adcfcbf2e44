//! Fetches ahead of a loop that passes once through a buffer.
//!
//! The CPU's own prefetcher starts afresh in each page, and a long turn hides the next one's loads from it.
//!
//! Precondition: the accesses leave no gap, and move with every loop around them, or else the same bytes are read again
//! and are likely to be in the cache. What lies ahead is likely to be wanted too. That holds if no address is looked
//! up, and for compressed rows, whose starts and ends are read from a list in order.

use super::{Edits, LINE, LINES_IN_FLIGHT, Place, Touch, fetch, touches};
use gantry_analysis::affine::{Affine, Along, Stride};
use gantry_analysis::alias::split_offset;
use gantry_ir::loops::Loop;
use gantry_ir::{Block, Function, Op, Value};
use smallvec::SmallVec;

const BYTES_AHEAD: i64 = 4096;
/// A shorter step would ask for each line more than twice. Only short, uneven rows repay that.
const LEAST_STRIDE: i64 = LINE / 2;
/// Accesses further apart than this, such as the rows of a stencil, are separate streams.
const WIDEST_GAP: u64 = 1024;
/// How many loops are looked at round an access, and how many values behind its address.
const MOST_LOOPS: usize = 8;
const MOST_VALUES: usize = 48;

pub(super) fn prefetch(edits: &mut Edits, affine: &Affine, block: Block) {
    let Some(id) = affine.info.loops.innermost[block].filter(|_| !affine.function.blocks[block].cold) else {
        return;
    };
    let is_near =
        |a: &Touch, b: &Touch| a.place.0 == b.place.0 && a.place.1.abs_diff(b.place.1) <= WIDEST_GAP;
    let mut lines = Vec::<Place>::new();
    for stream in touches(affine, id, block).chunk_by(is_near) {
        let Touch { place: (base, offset), bytes, stride } = stream[stream.len() - 1];
        let covered = stream.iter().map(|touch| touch.bytes as i64).sum();
        let Some(stride) = stride.filter(|stride| (1..=covered).contains(stride)) else { continue };
        if goes_on(affine, id, base, stride).unwrap_or(false) {
            let first = offset.wrapping_add(bytes as i64 - stride + BYTES_AHEAD);
            lines.extend((0..stride).step_by(LINE as usize).map(|within| (base, first.wrapping_add(within))));
        }
    }
    if lines.len() <= LINES_IN_FLIGHT {
        lines.into_iter().for_each(|line| fetch(edits.at_end_of(block), line));
    }
}

/// Whether what lies ahead of an address is worth asking for.
fn goes_on(affine: &Affine, id: Loop, address: Value, stride: i64) -> Option<bool> {
    let (header, looked_up) = (affine.info.header(id), lookups(affine, address)?);
    let mut outer_loops = affine.info.loops.around(header).skip(1).take(MOST_LOOPS);
    if looked_up.is_empty() {
        let moves = |outer| affine.stride(address, Along::Loop(outer)) != Stride::STILL;
        return Some(stride >= LEAST_STRIDE && outer_loops.all(moves));
    }
    let outer = outer_loops.next()?;
    let end = affine.info.latches(id).chain([header]).find_map(|block| affine.exit_test(id, block))?.end;
    let is_in_order = |&place: &Value| affine.small_stride(place, outer).is_some_and(|step| step > 0);
    Some(affine.stride(end, Along::Loop(outer)) == Stride::Unknown && looked_up.iter().all(is_in_order))
}

/// The addresses of the loads that a value comes from, apart from those that are the same throughout a launch.
fn lookups(affine: &Affine, value: Value) -> Option<Vec<Value>> {
    let (function, mut found) = (affine.function, Vec::new());
    let (mut values, mut next) = (SmallVec::<[Value; MOST_VALUES]>::from_elem(value, 1), 0);
    while let Some(&value) = values.get(next) {
        let mut add = |operand: Value| {
            values.extend(
                (function.as_const(operand).is_none() && !values.contains(&operand)).then_some(operand),
            )
        };
        match *function.op(value) {
            Op::Load { address, .. } => found.extend((!is_fixed(function, address)).then_some(address)),
            Op::Param => {
                let counted = affine.home(value).and_then(|home| affine.info.loops.headed_by(home));
                counted.and_then(|id| affine.first_argument(id, value)).into_iter().for_each(add);
            }
            ref op => op.for_each_operand(&mut add),
        }
        next = (values.len() <= MOST_VALUES).then_some(next + 1)?;
    }
    Some(found)
}

/// Whether constant offsets alone lead to an address from a parameter, as to the kernel's arguments.
fn is_fixed(function: &Function, address: Value) -> bool {
    let base_of = |address: Value| split_offset(function, address).0;
    let source = |&base: &Value| match *function.op(base) {
        Op::Load { address, .. } => Some(base_of(address)),
        _ => None,
    };
    let mut bases = std::iter::successors(Some(base_of(address)), source).take(MOST_VALUES);
    bases.any(|base| function.params().contains(&base))
}
