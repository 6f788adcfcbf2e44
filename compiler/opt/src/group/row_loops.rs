//! Unrolls the loops in which each work-item walks along a row of its own.
//!
//! Such a loop gathers one element for each lane in every turn. Several turns together read neighbouring
//! elements, which the vectoriser fetches with one load for each lane. The unrolled copy runs first, and the
//! original loop takes the turns that are left.
//!
//! Requires: canonical control flow. Cost: linear.

use super::arena::PrivateLayout;
use super::divergence::Divergence;
use super::schedule::canonicalise;
use super::shape::linear_stride;
use super::{Plan, instances};
use gantry_ir::{
    AccessKind, BinOp, Block, Builder, CastOp, Cond, Edge, Function, Module, Op, Space, Terminator, Value,
};
use rustc_hash::FxHashMap;

/// The bytes that a lane should read at once.
const ROW_BYTES: i64 = 32;
const MOST_TURNS: i64 = 16;
const LONGEST_COPY: i64 = 400;

/// `for (; counter < end; counter++)` with a body of one block.
struct RowLoop {
    preheader: Block,
    header: Block,
    body: Block,
    counter: usize,
    end: Value,
    turns: i64,
}

/// Gives nothing if the module has no such loop.
pub fn unrolled(module: &Module, plan: &Plan) -> Option<Module> {
    let mut result: Option<Module> = None;
    for instance in instances::analyse(module, plan, &PrivateLayout::new(module))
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
    let Terminator::Branch(condition, [Edge { target: body, .. }, _]) = head.terminator else { return None };
    let Terminator::Jump(back) = &function.blocks[body].terminator else { return None };
    let Op::Compare(Cond::SLt | Cond::ULt, counted, end) = *function.op(condition) else { return None };
    let counter = head.params.iter().position(|&param| param == counted).filter(|_| back.target == header)?;
    let is_inside =
        |value: Value| flow.schedule.home[value].is_some_and(|home| home == header || home == body);
    let counts_up = matches!(*function.op(back.arguments[counter]), Op::Binary(BinOp::Add, from, step) if from == counted && function.as_const(step) == Some(1));
    let insts = || head.insts.iter().chain(&function.blocks[body].insts).copied();
    if !counts_up
        || is_inside(end)
        || head.insts != [condition]
        || insts().any(|inst| function.op(inst).has_effect())
    {
        return None;
    }
    let mut steps = FxHashMap::from_iter([(counted, 1)]);
    let mut turns = 0;
    for inst in insts() {
        let step = |value: Value| if is_inside(value) { steps.get(&value).copied() } else { Some(0) };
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
        steps.extend(own.map(|own| (inst, own)));
    }
    let turns = turns.min(MOST_TURNS);
    let preheader = flow.schedule.parent[header]?;
    (turns > 1 && turns * insts().count() as i64 <= LONGEST_COPY).then_some(RowLoop {
        preheader,
        header,
        body,
        counter,
        end,
        turns,
    })
}

fn unroll(out: &mut Builder, row: &RowLoop) {
    let (head, body) = (out.function.blocks[row.header].clone(), out.function.blocks[row.body].clone());
    let [header, unrolled] = [out.add_block(), out.add_block()];
    out.function.blocks[row.preheader].terminator.edges_mut()[0].target = header;
    let params: Vec<Value> =
        head.params.iter().map(|&param| out.function.add_param(header, out.ty(param))).collect();
    let counter = params[row.counter];

    out.block = header;
    let mut test = out.function.op(head.insts[0]).clone();
    test.map_operands(|operand| if operand == row.end { operand } else { counter });
    let (goes_on, left) = (out.push(test, out.ty(head.insts[0])), out.binary(BinOp::Sub, row.end, counter));
    let turns = out.int(out.ty(counter), row.turns);
    let is_enough = out.compare(Cond::ULe, turns, left);
    let whole = out.binary(BinOp::And, goes_on, is_enough);
    out.branch(whole, unrolled, Edge { target: row.header, arguments: params.clone() });

    out.block = unrolled;
    let mut current = params;
    for turn in 1..=row.turns {
        let mut copies: FxHashMap<Value, Value> = head.params.iter().copied().zip(current).collect();
        for &inst in head.insts.iter().chain(&body.insts) {
            let mut data = out.function.values[inst].clone();
            data.op.map_operands(|operand| copies.get(&operand).copied().unwrap_or(operand));
            out.loc = data.loc;
            copies.insert(inst, out.push(data.op, data.ty));
        }
        current = body.terminator.edges()[0]
            .arguments
            .iter()
            .map(|value| *copies.get(value).unwrap_or(value))
            .collect();
        current[row.counter] = out.binary_imm(BinOp::Add, counter, turn);
    }
    out.jump(header, &current);
}
