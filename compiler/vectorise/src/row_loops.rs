//! Unrolls the loops in which each work-item walks along a row of its own.
//!
//! Such a loop gathers one element for each lane in every turn. Several turns together read neighbouring
//! elements, which the vectoriser fetches with one load for each lane. The unrolled copy runs first, and the
//! original loop takes the turns that are left.
//!
//! Requires: canonical control flow. Cost: linear.

use super::arena::PrivateLayout;
use super::{Plan, instances};
use crate::canonical::canonicalise;
use gantry_analysis::divergence::Divergence;
use gantry_analysis::shape::linear_stride;
use gantry_ir::{
    AccessKind, BinOp, Block, Builder, CastOp, Cond, Edge, Function, Module, Op, Scalar, Space, Terminator,
    Type, UnOp, Value,
};
use rustc_hash::FxHashMap;

/// The bytes that a lane should read at once.
const ROW_BYTES: i64 = 32;
const MOST_TURNS: i64 = 16;
const LONGEST_COPY: i64 = 400;
/// All the turns together then move a counter by far less than its range.
const LONGEST_STEP: u64 = 1 << 20;

/// A loop of two blocks without effects, whose header decides whether it goes on.
struct RowLoop {
    preheader: Block,
    header: Block,
    body: Block,
    /// What each turn adds to each parameter of the header, if that is a constant.
    steps: Vec<Option<i64>>,
    test: Test,
    turns: i64,
}

/// The loop goes on until a parameter that moves towards `end` has reached or passed it.
struct Test {
    condition: Value,
    holds_inside: bool,
    counter: usize,
    step: i64,
    /// What the condition adds to the parameter. A loop that tests last sees the next turn's value.
    lead: i64,
    end: Value,
}

/// Gives nothing if the module has no such loop.
pub fn unrolled(module: &Module, plan: &Plan) -> Option<Module> {
    let mut result: Option<Module> = None;
    for instance in instances::analyse_within_budget(module, plan, &PrivateLayout::new(module))?
        .iter()
        .filter(|instance| instance.lanes > 1)
    {
        let (function, flow) = (&module.functions[instance.function], &instance.flow);
        let rows: Vec<RowLoop> = flow
            .schedule
            .loops
            .loops
            .values()
            .filter_map(|data| recognise(function, flow, data.header))
            .collect();
        if !rows.is_empty() {
            let mut out = Builder::new(function.clone());
            rows.iter().for_each(|row| unroll(&mut out, row));
            let copy = &mut result.get_or_insert_with(|| module.clone()).functions[instance.function];
            *copy = out.finish();
            canonicalise(copy);
        }
    }
    result
}

fn recognise(function: &Function, flow: &Divergence, header: Block) -> Option<RowLoop> {
    let head = &function.blocks[header];
    let Terminator::Branch(condition, edges) = &head.terminator else { return None };
    let (side, body, back) = edges.iter().enumerate().find_map(|(side, &Edge { target: body, .. })| {
        let Terminator::Jump(back) = &function.blocks[body].terminator else { return None };
        (back.target == header).then_some((side, body, back))
    })?;
    let insts = || head.insts.iter().chain(&function.blocks[body].insts).copied();
    if insts().any(|inst| function.op(inst).has_effect()) {
        return None;
    }
    let is_inside =
        |value: Value| flow.schedule.home[value].is_some_and(|home| home == header || home == body);
    let steps: Vec<Option<i64>> = (head.params.iter().zip(&back.arguments))
        .map(|(&param, &next)| {
            distance(function, param, next).filter(|step| step.unsigned_abs() <= LONGEST_STEP)
        })
        .collect();
    let test = find_test(function, *condition, side == 0, &head.params, &steps)
        .filter(|test| !is_inside(test.end))?;

    let mut moves: FxHashMap<Value, i64> =
        head.params.iter().zip(&steps).filter_map(|(&param, &step)| Some((param, step?))).collect();
    let mut turns = 0;
    for inst in insts() {
        let step = |value: Value| if is_inside(value) { moves.get(&value).copied() } else { Some(0) };
        let own = match *function.op(inst) {
            Op::Load { address, access, .. }
                if access.kind == AccessKind::Plain && access.space != Space::Private =>
            {
                let size = i64::from(function.ty(inst).bytes());
                let is_scattered =
                    flow.shape_at(address, body).stride().is_none_or(|stride| stride.abs() >= ROW_BYTES);
                if is_scattered && step(address) == Some(size) {
                    turns = turns.max(ROW_BYTES / size);
                }
                None
            }
            Op::Cast(CastOp::SExt | CastOp::ZExt, narrow) => step(narrow),
            _ => linear_stride(function, inst, step),
        };
        moves.extend(own.map(|own| (inst, own)));
    }
    let turns = turns.min(MOST_TURNS);
    let preheader = flow.schedule.parent[header]?;
    (turns > 1 && turns * insts().count() as i64 <= LONGEST_COPY).then_some(RowLoop {
        preheader,
        header,
        body,
        steps,
        test,
        turns,
    })
}

/// The constant that `to` adds to `from`. Narrow counters are left out, since several steps may wrap them.
fn distance(function: &Function, from: Value, to: Value) -> Option<i64> {
    match *function.op(to) {
        _ if !matches!(function.ty(from), Type::I32 | Type::I64 | Type::PTR) => None,
        _ if from == to => Some(0),
        Op::Binary(BinOp::Add | BinOp::PtrAdd, start, added) if start == from => {
            Some(function.ty(added).scalar.signed(function.as_const(added)?))
        }
        _ => None,
    }
}

fn find_test(
    function: &Function,
    condition: Value,
    holds_inside: bool,
    params: &[Value],
    steps: &[Option<i64>],
) -> Option<Test> {
    let Op::Compare(cond, left, right) = *function.op(condition) else { return None };
    let mut counters = params.iter().zip(steps).enumerate();
    counters.find_map(|(counter, (&param, &step))| {
        let step = step.filter(|&step| step != 0)?;
        let (lead, end, is_left) = match [left, right].map(|operand| distance(function, param, operand)) {
            [Some(lead), None] => (lead, right, true),
            [None, Some(lead)] => (lead, left, false),
            _ => return None,
        };
        let approaches = match cond {
            Cond::Eq | Cond::Ne => (cond == Cond::Ne) == holds_inside,
            _ => (is_left == holds_inside) == (step > 0),
        };
        approaches.then_some(Test { condition, holds_inside, counter, step, lead, end })
    })
}

fn advance(out: &mut Builder, value: Value, by: i64) -> Value {
    if out.ty(value) == Type::PTR { out.offset(value, by) } else { out.binary_imm(BinOp::Add, value, by) }
}

/// Whether the loop's test would let it go on in each of the next `turns` turns.
fn lasts(out: &mut Builder, test: &Test, counter: Value, turns: i64) -> Value {
    let counted = advance(out, counter, test.lead);
    let mut first = out.function.op(test.condition).clone();
    first.map_operands(|operand| if operand == test.end { operand } else { counted });
    let first = out.push(first, Type::BOOL);
    let goes_on = if test.holds_inside { first } else { out.unary(UnOp::Not, first) };
    let integer = Scalar::int_of_bytes(out.ty(counted).bytes());
    let [counted, end] = [counted, test.end].map(|value| out.cast(CastOp::Bitcast, value, integer));
    let (low, high) = if test.step > 0 { (counted, end) } else { (end, counted) };
    let (left, span) =
        (out.binary(BinOp::Sub, high, low), out.int(integer.into(), (turns - 1) * test.step.abs()));
    let is_enough = out.compare(Cond::ULt, span, left);
    out.binary(BinOp::And, goes_on, is_enough)
}

fn unroll(out: &mut Builder, row: &RowLoop) {
    let (head, body) = (out.function.blocks[row.header].clone(), out.function.blocks[row.body].clone());
    let [header, unrolled] = [out.add_block(), out.add_block()];
    out.function.blocks[row.preheader].terminator.edges_mut()[0].target = header;
    let params: Vec<Value> =
        head.params.iter().map(|&param| out.function.add_param(header, out.ty(param))).collect();

    out.block = header;
    let whole = lasts(out, &row.test, params[row.test.counter], row.turns);
    out.branch(whole, unrolled, Edge { target: row.header, arguments: params.clone() });

    out.block = unrolled;
    let mut current = params.clone();
    for turn in 1..=row.turns {
        let mut copies: FxHashMap<Value, Value> = head.params.iter().copied().zip(current).collect();
        for &inst in head.insts.iter().chain(&body.insts) {
            let mut data = out.function.values[inst].clone();
            data.op.map_operands(|operand| copies.get(&operand).copied().unwrap_or(operand));
            out.loc = data.loc;
            copies.insert(inst, out.push(data.op, data.ty));
        }
        current = (body.terminator.edges()[0].arguments.iter().zip(&params).zip(&row.steps))
            .map(|((next, &param), step)| match step {
                Some(step) => advance(out, param, turn * step),
                None => *copies.get(next).unwrap_or(next),
            })
            .collect();
    }
    out.jump(header, &current);
}
