//! Asks for memory before a loop needs it, where the CPU would not, or not soon enough.
//!
//! Requires: tidied work-group IR. Cost: linear.

mod far_strides;
mod indirect;
mod rows;
mod streams;

pub use rows::prefetch_rows;

use gantry_analysis::affine::{Affine, Along, Stride};
use gantry_analysis::alias::split_offset;
use gantry_analysis::loop_info::LoopInfo;
use gantry_ir::loops::Loop;
use gantry_ir::{Access, AccessKind, Block, Builder, Function, Op, Space, Type, Value};

const LINE: i64 = 64;
/// About as many as a core can wait for at once.
const LINES_IN_FLIGHT: usize = 24;

/// An address that moves with the loop, and a constant offset from it.
type Place = (Value, i64);

/// An access that goes through the cache to a buffer, and moves by the same amount in each turn.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Touch {
    place: Place,
    bytes: u64,
    /// How far it moves in a turn, unless only the launch knows.
    stride: Option<i64>,
}

/// A copy of the function that is made at the first edit.
struct Edits<'a> {
    function: &'a Function,
    out: Option<Builder>,
}

impl Edits<'_> {
    fn at_end_of(&mut self, block: Block) -> &mut Builder {
        let out = self.out.get_or_insert_with(|| Builder::new(self.function.clone()));
        (out.block, out.loc) = (block, self.function.blocks[block].loc);
        out
    }
}

pub fn prefetch_in_loops(function: &mut Function) {
    let info = LoopInfo::new(function);
    let affine = Affine::new(function, &info);
    let (mut edits, exits) = (Edits { function, out: None }, info.exits(function));
    for (id, blocks) in info.innermost_loops() {
        far_strides::prefetch(&mut edits, &affine, id, &blocks);
        if let [(exit, _)] = exits[id][..]
            && let Some(test) = affine.exit_test(id, exit)
        {
            indirect::prefetch(&mut edits, &affine, id, &blocks, &test);
        }
    }
    let needs_cleaning = edits.out.is_some();
    info.cfg.order.iter().for_each(|&block| streams::prefetch(&mut edits, &affine, block));
    if let Some(out) = edits.out {
        *function = out.function;
    }
    if needs_cleaning {
        crate::clean(function);
    }
}

fn fetch(out: &mut Builder, (base, offset): Place) {
    let address = out.offset(base, offset);
    out.push(Op::Prefetch { address, write: false }, Type::VOID);
}

fn is_cached_buffer(access: Access) -> bool {
    access.kind == AccessKind::Plain && matches!(access.space, Space::Global | Space::Constant)
}

/// Those of a block, in order.
fn touches(affine: &Affine, id: Loop, block: Block) -> Vec<Touch> {
    let function = affine.function;
    let touch = |&inst: &Value| {
        let (address, moved) = match *function.op(inst) {
            Op::Load { address, access, .. } if is_cached_buffer(access) => (address, inst),
            Op::Store { address, value, access, .. } if is_cached_buffer(access) => (address, value),
            _ => return None,
        };
        let stride = affine.stride(address, Along::Loop(id));
        let (place, bytes) = (split_offset(function, address), function.ty(moved).bytes().into());
        let moves = stride != Stride::Unknown && stride.amount() != Some(0);
        moves.then_some(Touch { place, bytes, stride: stride.amount() })
    };
    let mut found: Vec<Touch> = function.blocks[block].insts.iter().filter_map(touch).collect();
    found.sort_unstable();
    found.dedup();
    found
}
