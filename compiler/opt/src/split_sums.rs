//! Splits a float sum over a row of memory into partial sums, which vectors can then add side by side.
//!
//! This rounds differently from the source, so it is for relaxed maths only. It runs once, on what the front end made,
//! so that no tier, lane count or specialisation can change a result.
//!
//! The partial sums form a ring of header parameters: each turn adds to the first and moves it to the end. Work-items
//! that read the same or neighbouring memory are better served by a lane each, so their loops keep one sum.
//!
//! Cost: linear in the kernel for each sum of one loop, up to a limit.

use crate::ssa_updater::map_block_operands;
use gantry_analysis::affine::{Affine, Along, Stride};
use gantry_analysis::loop_info::{LoopInfo, edges_between};
use gantry_ir::loops::Loop;
use gantry_ir::{AccessKind, BinOp, Block, Function, Op, Query, Space, Type, Value};
use rustc_hash::{FxHashMap, FxHashSet};

/// The partial sums of one total fill so many bytes.
const RING_BYTES: u32 = 32;
/// More would not fit the registers.
const MOST_SUMS: usize = 4;
const MOST_PARAMS: usize = 16;
/// A loop that is known to be no longer is left to be unrolled.
const FEW_TURNS: usize = 16;
/// In bytes. Rows that start closer together than this overlap, or are short.
const SHORTEST_ROW: u64 = 64;

/// A loop that only its header leaves, by this edge, and the positions of its sums among the header's parameters.
struct Summing {
    id: Loop,
    exit: usize,
    sums: Vec<usize>,
}

pub fn split_sums(function: &mut Function) {
    let info = LoopInfo::new(function);
    let affine = Affine::new(function, &info);
    let asks_for_ids = (function.values.values())
        .any(|value| matches!(value.op, Op::Query(Query::GlobalId(_) | Query::LocalId(_))));
    let found: Vec<Summing> = (info.innermost_loops())
        .filter(|(id, blocks)| walks_own_rows(&affine, *id, blocks, asks_for_ids))
        .filter_map(|(id, blocks)| Summing::find(&affine, id, &blocks))
        .collect();
    if found.is_empty() {
        return;
    }

    // Uses after a loop get the total, which a new block on its exit computes.
    let (mut totals, mut rings) = (FxHashMap::<Value, (Loop, Value)>::default(), Vec::new());
    let make_rings = |Summing { id, sums, .. }: &Summing| -> Vec<Vec<Value>> {
        sums.iter().map(|&position| make_ring(function, &info, *id, position)).collect()
    };
    let of_loops: Vec<_> = found.iter().map(make_rings).collect();
    for (Summing { id, exit, .. }, own_rings) in found.into_iter().zip(of_loops) {
        let after = function.split_edge(info.header(id), exit);
        for ring in own_rings {
            let total = function.add_value(Op::Undef, function.ty(ring[0]), function.blocks[after].loc);
            totals.insert(ring[0], (id, total));
            rings.push((after, ring, total));
        }
    }
    for block in function.blocks.keys() {
        map_block_operands(function, block, |_, value| match totals.get(&value) {
            Some(&(id, total)) if !info.loops.contains(id, block) => total,
            _ => value,
        });
    }
    for (after, ring, total) in rings {
        add_up(function, after, ring, total);
    }
}

fn instructions<'a>(function: &'a Function, blocks: &'a [Block]) -> impl Iterator<Item = Value> + 'a {
    blocks.iter().flat_map(|&block| &function.blocks[block].insts).copied()
}

/// Whether each access stays put or goes to the next element, and other work-items have rows of their own.
fn walks_own_rows(affine: &Affine, id: Loop, blocks: &[Block], asks_for_ids: bool) -> bool {
    let function = affine.function;
    let mut has_own_row = false;
    for inst in instructions(function, blocks) {
        let (address, access, element) = match *function.op(inst) {
            Op::Load { address, access, .. } => (address, access, inst),
            Op::Store { address, access, value, .. } => (address, access, value),
            Op::Call(_, ref arguments)
                if arguments.iter().all(|&argument| function.ty(argument) != Type::PTR) =>
            {
                continue;
            }
            ref op if op.has_effect() => return false,
            _ => continue,
        };
        match affine.stride(address, Along::Loop(id)).amount() {
            Some(0) if element == inst => continue,
            Some(bytes)
                if bytes == function.ty(element).bytes().into() && access.kind == AccessKind::Plain => {}
            _ => return false,
        }
        let across = [0, 1, 2].map(|dimension| affine.stride(address, Along::Dimension(dimension)));
        let is_near = |stride: &Stride| {
            stride.amount().is_some_and(|bytes| (1..SHORTEST_ROW).contains(&bytes.unsigned_abs()))
        };
        if across.iter().any(is_near) {
            return false;
        }
        has_own_row |= access.space != Space::Private && (across != [Stride::STILL; 3] || !asks_for_ids);
    }
    has_own_row
}

impl Summing {
    fn find(affine: &Affine, id: Loop, blocks: &[Block]) -> Option<Self> {
        let (Affine { function, info, .. }, header) = (affine, affine.info.header(id));
        let way_out =
            |block: Block| function.successors(block).position(|next| !info.loops.contains(id, next));
        let params = &function.blocks[header].params;
        let is_suitable = params.len() <= MOST_PARAMS
            && info.latches(id).count() == 1
            && blocks[1..].iter().all(|&block| way_out(block).is_none())
            && affine.exit_test(id, header).is_some()
            && affine.constant_trips(id, header, FEW_TURNS).is_none();
        if !is_suitable {
            return None;
        }
        let sums: Vec<usize> =
            (0..params.len()).filter(|&at| is_sum(affine, id, blocks, params[at])).collect();
        (1..=MOST_SUMS).contains(&sums.len()).then_some(Self { id, exit: way_out(header)?, sums })
    }
}

/// Whether the loop only adds to a parameter, on any of its paths, and never looks at the running value.
fn is_sum(affine: &Affine, id: Loop, blocks: &[Block], param: Value) -> bool {
    let (Affine { function, info, .. }, header) = (affine, blocks[0]);
    let mut running = FxHashSet::from_iter([param]);
    for &block in blocks {
        let data = &function.blocks[block];
        for (position, &joined) in data.params.iter().enumerate().filter(|_| block != header) {
            let edges = info.cfg.predecessors[block]
                .iter()
                .flat_map(|&source| edges_between(function, source, block));
            let brought: Vec<bool> = edges.map(|edge| running.contains(&edge.arguments[position])).collect();
            match (brought.contains(&true), brought.contains(&false)) {
                (true, true) => return false,
                (true, false) => _ = running.insert(joined),
                (false, _) => {}
            }
        }
        for &inst in &data.insts {
            let mut count = 0;
            function.op(inst).for_each_operand(|operand| count += usize::from(running.contains(&operand)));
            let is_addition = match *function.op(inst) {
                _ if count == 0 => continue,
                Op::Binary(BinOp::FAdd, ..) => count == 1,
                Op::Binary(BinOp::FSub, sum, _) | Op::MulAdd(.., sum) => count == 1 && running.contains(&sum),
                Op::Select(..) => count == 2,
                _ => false,
            };
            if !is_addition || block == header {
                return false;
            }
            running.insert(inst);
        }
    }
    let keeps_to_itself = function.blocks[header].params.iter().all(|&other| {
        affine.next_argument(id, other).is_some_and(|next| running.contains(&next) == (other == param))
    });
    function.ty(param).scalar.is_float() && keeps_to_itself
}

/// Gives the partial sums, of which the first is the parameter that was there.
fn make_ring(function: &mut Function, info: &LoopInfo, id: Loop, position: usize) -> Vec<Value> {
    let header = info.header(id);
    let first = function.blocks[header].params[position];
    let ty = function.ty(first);
    let others: Vec<Value> = (1..RING_BYTES / ty.bytes()).map(|_| function.add_param(header, ty)).collect();
    let negative_zero = function.constant(ty, 1 << (ty.scalar.bits() - 1));
    let mut sources: Vec<Block> = info.cfg.predecessors[header].to_vec();
    sources.dedup();
    for source in sources {
        let is_latch = info.loops.contains(id, source);
        for edge in
            function.blocks[source].terminator.edges_mut().iter_mut().filter(|edge| edge.target == header)
        {
            if is_latch {
                let updated = std::mem::replace(&mut edge.arguments[position], others[0]);
                edge.arguments.extend(others[1..].iter().chain([&updated]));
            } else {
                edge.arguments.extend(others.iter().map(|_| negative_zero));
            }
        }
    }
    std::iter::once(first).chain(others).collect()
}

/// Makes `total` the sum of the ring, added in pairs.
fn add_up(function: &mut Function, block: Block, mut terms: Vec<Value>, total: Value) {
    let (ty, loc) = (function.ty(total), function.blocks[block].loc);
    while terms.len() > 2 {
        let add = |pair: &[Value]| function.add_value(Op::Binary(BinOp::FAdd, pair[0], pair[1]), ty, loc);
        terms = terms.chunks(2).map(add).collect();
        function.blocks[block].insts.extend(&terms);
    }
    function.values[total].op = Op::Binary(BinOp::FAdd, terms[0], terms[1]);
    function.blocks[block].insts.push(total);
}
