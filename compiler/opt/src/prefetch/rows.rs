//! Fetches ahead for an inner loop that reads part of a row, where an outer loop steps from row to row at any stride.
//!
//! Padded rows of uneven length, as in sparse matrices and neighbour lists, leave gaps that throw the CPU's own
//! prefetcher off. So before the inner loop starts, the first lines of a later row are asked for.
//!
//! Requires: code that runs one work-item at a time.

use super::{Edits, LINE, fetch};
use gantry_analysis::affine::{Affine, Along, Stride, Turn};
use gantry_analysis::loop_info::LoopInfo;
use gantry_ir::loops::Loop;
use gantry_ir::{Function, Op, SecondaryMap, Space, Value};

/// Further along a row, the CPU's prefetcher has caught up.
const MOST_LINES: i64 = 4;
const LINES_AHEAD: i64 = 32;
const MOST_STREAMS: usize = 4;

pub fn prefetch_rows(function: &mut Function) {
    let info = LoopInfo::with_preheaders(function);
    let affine = Affine::new(function, &info);
    let (mut streams, mut is_even) =
        (SecondaryMap::<Loop, Vec<(Value, i64)>>::new(), SecondaryMap::<Loop, bool>::new());
    for &block in info.cfg.order.iter().filter(|&&block| !function.blocks[block].cold) {
        let mut around = info.loops.around(block);
        let (Some(inner), Some(outer)) = (around.next(), around.next()) else { continue };
        streams[inner].extend(
            function.blocks[block].insts.iter().filter_map(|&inst| stream(&affine, inst, inner, outer)),
        );
        let test = affine.exit_test(inner, block);
        is_even[inner] |=
            test.is_some_and(|test| affine.stride(test.end, Along::Loop(outer)) != Stride::Unknown);
    }
    let mut edits = Edits { function, out: None };
    for (inner, data) in
        info.loops.loops.iter().filter(|&(id, _)| !is_even[id] && streams[id].len() <= MOST_STREAMS)
    {
        let Some(outer) = data.parent else { continue };
        for &(address, lines) in &streams[inner] {
            let out = edits.at_end_of(info.preheader(inner));
            let params = &function.blocks[info.header(outer)].params;
            let start = Turn::new(&affine, out, outer, params, LINES_AHEAD / lines).value(out, address);
            (0..lines).for_each(|line| fetch(out, (start, line * LINE)));
        }
    }
    if let Some(out) = edits.out {
        *function = out.function;
        crate::tidy(function);
    }
}

/// The address, and the lines of each row to fetch, if the instruction loads along a row.
fn stream(affine: &Affine, inst: Value, inner: Loop, outer: Loop) -> Option<(Value, i64)> {
    let Op::Load { address, access, .. } = *affine.function.op(inst) else { return None };
    let step = affine.small_stride(address, inner)?;
    let lines = match affine.stride(address, Along::Loop(outer)) {
        Stride::Invariant => MOST_LINES,
        stride => (stride.amount()? / LINE).abs().min(MOST_LINES),
    };
    // Shorter rows leave no line out.
    let is_wanted =
        lines > 1 && (1..=LINE).contains(&step) && matches!(access.space, Space::Global | Space::Constant);
    is_wanted.then_some((address, lines))
}
