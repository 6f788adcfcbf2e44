//! Turns selects that nearly always choose one side into branches, and moves the other side's work out of line.
//!
//! The passes before this one want straight code, so the maths library handles denormals, infinities and NaN by selects.
//! Here the common path sheds that work. Which side is rare is a guess from the comparison, and changes no result.
//!
//! Cost: linear, as each select looks a bounded way back.

use gantry_ir::{
    BinOp, Block, Builder, Cond, Edge, Function, Op, Scalar, SecondaryMap, Type, UnOp, Value, eval,
};
use rustc_hash::FxHashMap;
use std::borrow::Cow;

/// The instructions that must leave the common path to pay for a test and a branch.
const LEAST_SAVING: usize = 6;
/// The search for a group ends after this many instructions that do not belong to it.
const LONGEST_GAP: usize = 48;
const LONGEST_GROUP: usize = 256;
const MAX_DEPTH: u32 = 5;

/// Selects on one condition, which become one branch where the last of them stood.
struct Group {
    condition: Value,
    usually: bool,
    /// Positions in the block, last first: of the selects, and of all that moves with them.
    selects: Vec<usize>,
    moved: Vec<usize>,
}

pub fn branch_on_rare_selects(function: &Function) -> Cow<'_, Function> {
    let uses = function.use_counts();
    let warm = function.blocks.iter().filter(|(_, block)| !block.cold);
    let mut found: Vec<_> =
        warm.map(|(id, block)| (id, find_groups(function, &uses, &block.insts))).collect();
    found.retain(|(_, groups)| !groups.is_empty());
    if found.is_empty() {
        return Cow::Borrowed(function);
    }
    let mut out = Builder::new(function.clone());
    found.into_iter().for_each(|(block, groups)| split(&mut out, block, &groups));
    Cow::Owned(out.function)
}

/// What a condition nearly always is, supposing that floats are seldom NaN, extreme, or equal to a given number.
fn usual_truth(function: &Function, condition: Value, depth: u32) -> Option<bool> {
    let of = |value| usual_truth(function, value, depth.checked_sub(1)?);
    // Whether a constant lies above nearly all floats, or below nearly all positive ones.
    let is_above = |value: Value| {
        let scalar = function.ty(value).scalar;
        let number = eval::to_double(scalar, function.as_const(value)?);
        let extreme = 2f64.powi(if scalar == Scalar::F32 { 100 } else { 900 });
        (number >= extreme || (number > 0.0 && number <= extreme.recip())).then_some(number > 1.0)
    };
    match *function.op(condition) {
        Op::Compare(Cond::FUnordered, ..) => Some(false),
        Op::Compare(cond @ (Cond::FEq | Cond::FNe), a, b) if a == b => Some(cond == Cond::FEq),
        Op::Compare(cond @ (Cond::FEq | Cond::FNe), _, b) => function.as_const(b).map(|_| cond == Cond::FNe),
        Op::Compare(Cond::FLt | Cond::FLe, a, b) => is_above(b).or(is_above(a).map(|above| !above)),
        Op::Splat(a) => of(a),
        Op::Unary(UnOp::Not, a) => of(a).map(|truth| !truth),
        Op::Binary(op @ (BinOp::And | BinOp::Or), a, b) => {
            let (deciding, both) = (Some(op == BinOp::Or), [of(a), of(b)]);
            if both.contains(&deciding) { deciding } else { both[0].and(both[1]) }
        }
        _ => None,
    }
}

/// The groups that pay, last first.
fn find_groups(function: &Function, uses: &SecondaryMap<Value, u32>, insts: &[Value]) -> Vec<Group> {
    let (mut groups, mut end) = (Vec::new(), insts.len());
    while end > 0 {
        end -= 1;
        if let Op::Select(condition, ..) = *function.op(insts[end])
            && let Some(usually) = usual_truth(function, condition, MAX_DEPTH)
        {
            let mut group = Group { condition, usually, selects: Vec::new(), moved: Vec::new() };
            group.collect(function, uses, &insts[..=end]);
            // For one float, a branch that is predicted costs no more than a blend, and nothing waits for it.
            let ty = function.ty(insts[end]);
            if group.moved.len() >= LEAST_SAVING || ty.scalar.is_float() && !ty.is_vector() {
                end = group.moved[group.moved.len() - 1];
                groups.push(group);
            }
        }
    }
    groups
}

impl Group {
    /// Walks back from the last instruction. Whatever only the rare sides use moves with them.
    fn collect(&mut self, function: &Function, uses: &SecondaryMap<Value, u32>, insts: &[Value]) {
        // For each value that the walk has seen used, how many of those uses move.
        let mut rare_uses = FxHashMap::<Value, u32>::default();
        for (position, &inst) in insts.iter().enumerate().rev().take(LONGEST_GROUP) {
            if self.moved.last().is_some_and(|&last| last - position > LONGEST_GAP) {
                break;
            }
            match (function.op(inst), rare_uses.get(&inst)) {
                // A select is put off until the last one, so nothing between them may use it.
                (&Op::Select(condition, a, b), None) if condition == self.condition => {
                    let (common, rare) = if self.usually { (a, b) } else { (b, a) };
                    *rare_uses.entry(rare).or_default() += 1;
                    [common, condition].into_iter().for_each(|kept| _ = rare_uses.entry(kept).or_default());
                    self.selects.push(position);
                    self.moved.push(position);
                }
                (op, count) => {
                    let moves = op.is_pure() && count == Some(&uses[inst]);
                    op.for_each_operand(|operand| *rare_uses.entry(operand).or_default() += u32::from(moves));
                    self.moved.extend(moves.then_some(position));
                }
            }
        }
    }
}

fn split(out: &mut Builder, block: Block, groups: &[Group]) {
    let data = &mut out.function.blocks[block];
    let (insts, terminator) = (std::mem::take(&mut data.insts), std::mem::take(&mut data.terminator));
    let (loc, mut start) = (data.loc, 0);
    out.block = block;
    for group in groups.iter().rev() {
        let [cold, join] = [(); 2].map(|()| out.add_block());
        out.function.blocks[cold].cold = true;
        let is_vector = out.ty(group.condition).is_vector();
        let (mut moved, mut common, mut rare) = (group.moved.iter().rev().peekable(), Vec::new(), Vec::new());
        for (position, &inst) in insts.iter().enumerate().take(group.moved[0] + 1).skip(start) {
            let home = if moved.next_if_eq(&&position).is_some() { cold } else { out.block };
            let data = out.function.values[inst].clone();
            let (true, Op::Select(_, a, b)) = (group.selects.contains(&position), &data.op) else {
                out.function.blocks[home].insts.push(inst);
                continue;
            };
            // The select's value becomes a parameter of the join, so its users need no change.
            common.push(if group.usually { *a } else { *b });
            if is_vector {
                let blend = out.function.add_value(data.op, data.ty, data.loc);
                out.function.blocks[cold].insts.push(blend);
                rare.push(blend);
            } else {
                rare.push(if group.usually { *b } else { *a });
            }
            out.function.values[inst].op = Op::Param;
            out.function.blocks[join].params.push(inst);
            out.loc = data.loc;
        }
        let test = if group.usually { Op::All(group.condition) } else { Op::Any(group.condition) };
        let test = if is_vector { out.push(test, Type::BOOL) } else { group.condition };
        let (common, slow) = (Edge { target: join, arguments: common }, Edge::from(cold));
        let [yes, no] = if group.usually { [common, slow] } else { [slow, common] };
        out.branch(test, yes, no);
        out.block = cold;
        out.jump(join, &rare);
        (out.block, start) = (join, group.moved[0] + 1);
    }
    out.function.blocks[out.block].insts.extend(&insts[start..]);
    out.loc = loc;
    out.terminate(terminator);
}
