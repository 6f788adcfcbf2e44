//! Fetches ahead in a loop whose every turn is far from the last, as in `for (i = id; i < n; i += get_global_size(0))`.
//!
//! A GPU takes such turns side by side. Here one bundle takes them all, and the CPU's prefetcher does not cross pages.
//!
//! Precondition: the loop is innermost, has many turns, and walks through no buffer without gaps. One that does, such
//! as a matrix product, mostly finds its data in the cache. Requires: tidied work-group IR. Cost: linear.

use gantry_analysis::affine::{Affine, Along, Stride, Turn};
use gantry_analysis::alias::split_offset;
use gantry_analysis::loop_info::LoopInfo;
use gantry_ir::loops::Loop;
use gantry_ir::{AccessKind, Block, Builder, Function, Op, Space, Type, Value};

const LINE: i64 = 64;
const LEAST_STRIDE: u64 = 512;
/// With fewer, each turn is a stream that the CPU follows from bundle to bundle.
const LEAST_TURNS: u64 = 32;
/// About as many as a core can wait for at once.
const LINES_IN_FLIGHT: usize = 24;
const LEAST_AHEAD: usize = 2;
const MOST_AHEAD: usize = 8;

/// An address that moves with the loop, and a constant offset from it.
type Place = (Value, i64);

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Touch {
    place: Place,
    bytes: u64,
    /// How far it moves in a turn, unless only the launch knows.
    distance: Option<u64>,
}

impl Touch {
    fn lines(&self) -> impl Iterator<Item = Place> {
        let (base, offset) = self.place;
        (0..self.bytes as i64)
            .step_by(LINE as usize)
            .map(move |within| (base, offset.wrapping_add(within) & -LINE))
    }
}

pub fn prefetch_far_strides(function: &mut Function) {
    let info = LoopInfo::new(function);
    let affine = Affine::new(function, &info);
    let mut edited: Option<Builder> = None;
    for (id, blocks) in info.innermost_loops() {
        for (block, lines) in far_lines(&affine, id, &blocks).unwrap_or_default() {
            let out = edited.get_or_insert_with(|| Builder::new(function.clone()));
            (out.block, out.loc) = (block, function.blocks[block].loc);
            let ahead = (LINES_IN_FLIGHT / lines.len()).clamp(LEAST_AHEAD, MOST_AHEAD);
            let mut turn =
                Turn::new(&affine, out, id, &function.blocks[info.header(id)].params, ahead as i64);
            for (base, offset) in lines {
                let later = turn.value(out, base);
                let address = out.offset(later, offset);
                out.push(Op::Prefetch { address, write: false }, Type::VOID);
            }
        }
    }
    if let Some(out) = edited {
        *function = out.function;
        crate::clean(function);
    }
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
        let mut touches: Vec<Touch> =
            function.blocks[block].insts.iter().filter_map(|&inst| touch(affine, id, inst)).collect();
        touches.sort_unstable();
        touches.dedup();
        let mut lines = Vec::new();
        for stream in touches.chunk_by(|a, b| a.place.0 == b.place.0) {
            let is_far = match stream[0].distance {
                Some(distance) if distance <= stream.iter().map(|touch| touch.bytes).sum() => return None,
                Some(distance) => distance >= LEAST_STRIDE,
                // A counter with a small step and no known end may well count a few planes.
                None => counted.is_none(),
            };
            lines.extend(stream.iter().filter(|_| is_far).flat_map(Touch::lines));
        }
        lines.dedup();
        found.extend((1..=LINES_IN_FLIGHT).contains(&lines.len()).then_some((block, lines)));
    }
    Some(found)
}

/// Describes an access that goes through the cache to a buffer, if it moves by the same amount in each turn.
fn touch(affine: &Affine, id: Loop, inst: Value) -> Option<Touch> {
    let function = affine.function;
    let (address, moved, access) = match *function.op(inst) {
        Op::Load { address, access, .. } => (address, inst, access),
        Op::Store { address, value, access, .. } => (address, value, access),
        _ => return None,
    };
    if access.kind != AccessKind::Plain || !matches!(access.space, Space::Global | Space::Constant) {
        return None;
    }
    let stride = affine.stride(address, Along::Loop(id));
    let (place, bytes) = (split_offset(function, address), function.ty(moved).bytes().into());
    let distance = stride.amount().map(i64::unsigned_abs);
    (stride != Stride::Unknown && distance != Some(0)).then_some(Touch { place, bytes, distance })
}
