//! Fetches ahead in a loop whose every turn is far from the last, as in `for (i = id; i < n; i += get_global_size(0))`.
//!
//! A GPU takes such turns side by side. Here one bundle takes them all, and the CPU's prefetcher does not cross pages.
//!
//! Precondition: the loop is innermost, has many turns, and walks through no buffer without gaps. One that does, such
//! as a matrix product, mostly finds its data in the cache.

use super::{Edits, LINE, LINES_IN_FLIGHT, Place, Touch, fetch, touches};
use gantry_analysis::affine::{Affine, Turn};
use gantry_ir::Block;
use gantry_ir::loops::Loop;

const LEAST_STRIDE: u64 = 512;
/// With fewer, each turn is a stream that the CPU follows from bundle to bundle.
const LEAST_TURNS: u64 = 32;
const LEAST_AHEAD: usize = 2;
const MOST_AHEAD: usize = 8;

pub(super) fn prefetch(edits: &mut Edits, affine: &Affine, id: Loop, blocks: &[Block]) {
    for (block, lines) in far_lines(affine, id, blocks).unwrap_or_default() {
        let out = edits.at_end_of(block);
        let ahead = (LINES_IN_FLIGHT / lines.len()).clamp(LEAST_AHEAD, MOST_AHEAD);
        let params = &affine.function.blocks[affine.info.header(id)].params;
        let mut turn = Turn::new(affine, out, id, params, ahead as i64);
        for (base, offset) in lines {
            let later = turn.value(out, base);
            fetch(out, (later, offset));
        }
    }
}

fn lines_of(&Touch { place: (base, offset), bytes, .. }: &Touch) -> impl Iterator<Item = Place> + use<> {
    (0..bytes as i64).step_by(LINE as usize).map(move |within| (base, offset.wrapping_add(within) & -LINE))
}

/// The cache lines of each block that has any, if the loop is of the kind.
fn far_lines(affine: &Affine, id: Loop, blocks: &[Block]) -> Option<Vec<(Block, Vec<Place>)>> {
    let function = affine.function;
    let counted = blocks.iter().find_map(|&block| affine.exit_test(id, block));
    let end = counted.and_then(|test| Some(function.as_const(test.end)? / test.stride.unsigned_abs()));
    if end.is_some_and(|turns| turns < LEAST_TURNS) {
        return None;
    }
    let mut found = Vec::new();
    for &block in blocks.iter().filter(|&&block| !function.blocks[block].cold) {
        let mut lines = Vec::new();
        for stream in touches(affine, id, block).chunk_by(|a, b| a.place.0 == b.place.0) {
            let is_far = match stream[0].stride.map(i64::unsigned_abs) {
                Some(distance) if distance <= stream.iter().map(|touch| touch.bytes).sum() => return None,
                Some(distance) => distance >= LEAST_STRIDE,
                // A counter with a small step and no known end may well count a few planes.
                None => counted.is_none(),
            };
            lines.extend(stream.iter().filter(|_| is_far).flat_map(lines_of));
        }
        lines.dedup();
        found.extend((1..=LINES_IN_FLIGHT).contains(&lines.len()).then_some((block, lines)));
    }
    Some(found)
}
