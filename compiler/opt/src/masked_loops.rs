//! Takes scalar work out of the masks of a loop that lanes leave at different times, as in `while (i < limit && error > e)`.
//!
//! A test that all lanes share becomes a scalar branch. A counter that each lane keeps from its last turn is counted
//! up under the mask. Both would otherwise be broadcast in every turn.
//!
//! Requires: tidied work-group IR. Cost: linear in the innermost loops.

use gantry_analysis::affine::{Affine, Along, Stride, Turn};
use gantry_analysis::loop_info::LoopInfo;
use gantry_ir::loops::Loop;
use gantry_ir::{BinOp, Block, Builder, CastOp, Function, Op, SecondaryMap, Terminator, Type, Value};

const MAX_DEPTH: u32 = 3;
/// A header with more parameters has too much other work for a counter to matter.
const MOST_PARAMS: usize = 32;

pub fn lighten_masked_loops(function: &mut Function) {
    let info = LoopInfo::with_preheaders(function);
    let is_mask =
        |&param: &Value| function.ty(param).is_vector() && function.ty(param).with_lanes(1) == Type::BOOL;
    let loops: Vec<_> = (info.innermost_loops())
        .filter(|&(id, _)| function.blocks[info.header(id)].params.iter().any(is_mask))
        .collect();
    if loops.is_empty() {
        return;
    }
    let (affine, uses) = (Affine::new(function, &info), function.use_counts());
    let mut out = Builder::new(function.clone());
    for (id, blocks) in loops {
        for &inst in blocks.iter().flat_map(|&block| &function.blocks[block].insts) {
            count_under_mask(&mut out, &affine, &uses, id, inst);
        }
        if let Some(exit) = blocks.iter().find_map(|&block| SharedExit::find(&affine, id, block)) {
            exit.separate(&mut out, &info, &blocks);
        }
    }
    *function = out.function;
    crate::clean(function);
}

/// The masks that are joined by `And` to make one.
fn factors(function: &Function, mask: Value, depth: u32) -> Vec<Value> {
    match *function.op(mask) {
        Op::Binary(BinOp::And, a, b) if depth > 0 => {
            [a, b].map(|it| factors(function, it, depth - 1)).concat()
        }
        _ => vec![mask],
    }
}

/// Rewrites `kept = mask ? counter : kept`, if `kept` starts undefined and no lane returns to the mask.
fn count_under_mask(
    out: &mut Builder,
    affine: &Affine,
    uses: &SecondaryMap<Value, u32>,
    id: Loop,
    inst: Value,
) -> Option<()> {
    let Affine { function, info, .. } = *affine;
    let Op::Select(mask, taken, kept) = *function.op(inst) else { return None };
    let (Op::Splat(counter), params) = (function.op(taken), &function.blocks[info.header(id)].params) else {
        return None;
    };
    let position = params.iter().position(|&param| param == kept).filter(|_| params.len() <= MOST_PARAMS)?;
    let is_kept = params.contains(&mask)
        && function.ty(mask).is_vector()
        && uses[kept] == 1
        && affine.next_argument(id, kept) == Some(inst)
        && *function.op(affine.first_argument(id, kept)?) == Op::Undef
        && factors(function, affine.next_argument(id, mask)?, MAX_DEPTH).contains(&mask);
    let ty = function.ty(inst);
    let step = match affine.stride(*counter, Along::Loop(id)) {
        Stride::Constant(step) if is_kept && step != 0 && ty.scalar.is_int() => step,
        _ => return None,
    };

    (out.block, out.loc) = (info.preheader(id), function.values[inst].loc);
    let entering = function.blocks[out.block].terminator.edges()[0].arguments.clone();
    let first = Turn::new(affine, out, id, &entering, 0).value(out, *counter);
    let before = out.binary_imm(BinOp::Sub, first, step);
    let before = out.push(Op::Splat(before), ty);
    out.function.blocks[out.block].terminator.edges_mut()[0].arguments[position] = before;

    // An extended mask is minus one in the lanes that are on.
    let minus = out.function.add_value(Op::Cast(CastOp::SExt, mask), ty, out.loc);
    let (new, update) = if step == 1 {
        (vec![minus], Op::Binary(BinOp::Sub, kept, minus))
    } else {
        let step = out.int(ty, step);
        let added = out.function.add_value(Op::Binary(BinOp::And, minus, step), ty, out.loc);
        (vec![minus, added], Op::Binary(BinOp::Add, kept, added))
    };
    out.function.blocks[info.header(id)].insts.splice(0..0, new);
    out.function.values[inst].op = update;
    Some(())
}

/// A branch that stays in the loop if any lane of `mask` is on, where one factor of the mask is the same in all lanes.
struct SharedExit {
    block: Block,
    mask: Value,
    shared: Value,
    others: Vec<Value>,
}

impl SharedExit {
    fn find(affine: &Affine, id: Loop, block: Block) -> Option<Self> {
        let Affine { function, info, .. } = *affine;
        let Terminator::Branch(condition, [_, leaving]) = &function.blocks[block].terminator else {
            return None;
        };
        let Op::Any(mask) = *function.op(*condition) else { return None };
        let mut others = factors(function, mask, MAX_DEPTH);
        let (position, shared) =
            others.iter().enumerate().find_map(|(position, &it)| match *function.op(it) {
                Op::Splat(shared) if affine.is_inside(id, it) => Some((position, shared)),
                _ => None,
            })?;
        others.remove(position);
        (!others.is_empty() && !info.loops.contains(id, leaving.target)).then_some(Self {
            block,
            mask,
            shared,
            others,
        })
    }

    /// Branches on the scalar and the rest of the mask. Where the loop goes on, that rest equals the whole.
    fn separate(&self, out: &mut Builder, info: &LoopInfo, blocks: &[Block]) {
        (out.block, out.loc) = (self.block, out.function.blocks[self.block].loc);
        let rest = self.others[1..].iter().fold(self.others[0], |a, &b| out.binary(BinOp::And, a, b));
        let any = out.push(Op::Any(rest), Type::BOOL);
        let both = out.binary(BinOp::And, self.shared, any);
        let swap = |value: Value| if value == self.mask { rest } else { value };
        let Function { blocks: data, values, .. } = &mut out.function;
        let Terminator::Branch(condition, [staying, _]) = &mut data[self.block].terminator else { return };
        *condition = both;
        staying.arguments.iter_mut().for_each(|argument| *argument = swap(*argument));
        let inside = Some(staying.target).filter(|&next| info.cfg.predecessors[next].len() == 1);
        for &block in
            blocks.iter().filter(|&&it| inside.is_some_and(|top| info.dominators.dominates(top, it)))
        {
            data[block].insts.iter().for_each(|&inst| values[inst].op.map_operands(swap));
            data[block].terminator.map_operands(swap);
        }
    }
}
