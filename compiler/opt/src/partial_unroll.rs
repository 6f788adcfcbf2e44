//! Unrolls an innermost loop by some factor, whatever branches it has and however it ends.
//!
//! A *round* of several turns goes in front of the loop, which stays to take the turns that are left. A round starts
//! only if the loop's counted test would pass in all of them. At any other exit it hands the current turn to the
//! loop, which takes it again from its start.
//!
//! Requires: the loop has a preheader and one latch. Ensures: its header has further entries. Cost: that of the copy.

use gantry_analysis::affine::{Affine, ExitTest, Round, Turn};
use gantry_ir::loops::Loop;
use gantry_ir::{BinOp, Block, Builder, CastOp, Cond, Edge, Op, Scalar, Terminator, Value};
use rustc_hash::FxHashMap;

/// A loop that can be unrolled.
pub struct Unrollable<'a> {
    affine: &'a Affine<'a>,
    pub id: Loop,
    /// Each before its successors.
    pub blocks: Vec<Block>,
    test: Option<ExitTest>,
    has_other_exits: bool,
}

/// The start of a buffer, and an `I32` count of the bytes from there that are sure to be readable.
#[derive(Clone, Copy)]
pub struct Bounds {
    pub start: Value,
    pub size: Value,
}

/// A load whose address has this stride along the loop. It needs bounds unless it runs in every turn.
pub struct EarlyLoad {
    pub load: Value,
    pub stride: i64,
    pub bounds: Option<Bounds>,
}

/// The accesses that all turns of a round make together. They must not depend on any that they pass.
#[derive(Default)]
pub struct Motion {
    /// To the start of the round.
    pub loads: Vec<EarlyLoad>,
    /// To its end, in this order. They must run in every turn.
    pub stores: Vec<Value>,
}

impl<'a> Unrollable<'a> {
    /// Gives nothing if a turn could be left after an effect, other than by the counted test.
    pub fn new(affine: &'a Affine<'a>, id: Loop, blocks: Vec<Block>) -> Option<Self> {
        let Affine { function, info, .. } = *affine;
        let test = blocks.iter().find_map(|&block| affine.exit_test(id, block));
        let last_other_exit = blocks.iter().rposition(|&block| {
            test.is_none_or(|test| test.block != block)
                && function.successors(block).any(|next| !info.loops.contains(id, next))
        });
        let mut repeated = blocks[..last_other_exit.map_or(0, |last| last + 1)].iter();
        let has_effect =
            |&block: &Block| function.blocks[block].insts.iter().any(|&inst| function.op(inst).has_effect());
        let has_other_exits = last_other_exit.is_some();
        (!repeated.any(has_effect)).then_some(Self { affine, id, blocks, test, has_other_exits })
    }

    pub fn insts(&self) -> impl Iterator<Item = Value> + '_ {
        self.blocks.iter().flat_map(|&block| &self.affine.function.blocks[block].insts).copied()
    }

    /// Whether every turn of a round is sure to run an instruction.
    pub fn always_runs(&self, inst: Value) -> bool {
        let is_on_every_path = |home: Block| self.affine.info.runs_each_iteration(self.id, home);
        !self.has_other_exits && self.affine.home(inst).is_some_and(is_on_every_path)
    }

    /// `out` holds a copy of the function that was analysed.
    pub fn unroll(&self, out: &mut Builder, turns: i64, motion: &Motion) {
        let Affine { function, info, .. } = *self.affine;
        let (header, [head, start]) = (info.header(self.id), [out.add_block(), out.add_block()]);
        let originals = &function.blocks[header].params;
        let params: Vec<Value> =
            originals.iter().map(|&param| out.function.add_param(head, out.ty(param))).collect();
        out.function.blocks[info.preheader(self.id)].terminator.edges_mut()[0].target = head;

        // Decide whether a whole round may run.
        (out.block, out.loc) = (head, function.blocks[header].loc);
        let mut round = Round::new(self.affine, out, self.id, &params, turns);
        self.test.inspect(|test| round.require(out, test));
        let mut first_turn = Turn::new(self.affine, out, self.id, &params, 0);
        for early in &motion.loads {
            let in_bounds = early.bounds.map(|bounds| {
                let first = first_turn.value(out, self.address(early.load));
                let bytes = function.ty(early.load).bytes().into();
                stays_within(out, bounds, first, early.stride * (turns - 1), bytes)
            });
            round.conditions.extend(in_bounds);
        }
        let guard = round.guard(out);
        out.branch(guard, start, Edge { target: header, arguments: params.clone() });

        // The early loads, with which each turn's copy starts out.
        out.block = start;
        let mut all_turns: Vec<Turn> =
            (0..=turns).map(|later| Turn::new(self.affine, out, self.id, &params, later)).collect();
        let mut loaded = vec![FxHashMap::default(); turns as usize];
        for &EarlyLoad { load, stride, bounds } in &motion.loads {
            for (later, (turn, copies)) in (0..).zip(all_turns.iter_mut().zip(&mut loaded)) {
                // Within a small buffer, the low 32 bits of a stride are all of it.
                let address = match bounds.map(|_| first_turn.value(out, self.address(load))) {
                    Some(first) => out.offset(first, later * stride),
                    None => turn.value(out, self.address(load)),
                };
                let mut data = function.values[load].clone();
                data.op.map_operands(|_| address);
                out.loc = data.loc;
                copies.insert(load, out.push(data.op, data.ty));
            }
        }

        // The turns. Each counter starts from the round's own, so that constant distances stay plain.
        let (mut current, mut late) = (params, Vec::new());
        for (mut copies, next_turn) in loaded.into_iter().zip(&mut all_turns[1..]) {
            copies.extend(originals.iter().copied().zip(current.iter().copied()));
            current = self.copy_turn(out, copies, &current, &motion.stores, &mut late);
            for (&param, next) in originals.iter().zip(&mut current) {
                *next = next_turn.counter(param).unwrap_or(*next);
            }
        }
        late.sort_by_key(|&(position, _)| position);
        out.function.blocks[out.block].insts.extend(late.into_iter().map(|(_, store)| store));
        out.jump(head, &current);
    }

    fn address(&self, load: Value) -> Value {
        let Op::Load { address, .. } = *self.affine.function.op(load) else {
            unreachable!("{load} is no load")
        };
        address
    }

    /// Continues the current block with one turn, and gives the next one's parameters. The copies of `stores` go
    /// to `late` with their positions, and not into a block.
    fn copy_turn(
        &self,
        out: &mut Builder,
        mut copies: FxHashMap<Value, Value>,
        params: &[Value],
        stores: &[Value],
        late: &mut Vec<(usize, Value)>,
    ) -> Vec<Value> {
        let (function, header) = (self.affine.function, self.blocks[0]);
        let mut blocks = FxHashMap::from_iter([(header, out.block)]);
        blocks.extend(self.blocks[1..].iter().map(|&block| (block, out.add_block())));
        for &block in &self.blocks {
            let data = &function.blocks[block];
            out.block = blocks[&block];
            out.function.blocks[out.block].cold = data.cold;
            for &param in data.params.iter().filter(|_| block != header) {
                copies.insert(param, out.function.add_param(out.block, function.ty(param)));
            }
            for &inst in &data.insts {
                if copies.contains_key(&inst) {
                    continue;
                }
                let mut data = function.values[inst].clone();
                data.op.map_operands(|operand| *copies.get(&operand).unwrap_or(&operand));
                let copy = out.function.values.push(data);
                copies.insert(inst, copy);
                match stores.iter().position(|&store| store == inst) {
                    Some(position) => late.push((position, copy)),
                    None => out.function.blocks[out.block].insts.push(copy),
                }
            }
            let mut terminator = match self.test.filter(|test| test.block == block) {
                Some(test) => {
                    Terminator::Jump(data.terminator.edges()[usize::from(!test.holds_inside)].clone())
                }
                None => data.terminator.clone(),
            };
            terminator.map_operands(|operand| *copies.get(&operand).unwrap_or(&operand));
            if let Terminator::Jump(back) = &terminator
                && back.target == header
            {
                return back.arguments.clone();
            }
            for edge in terminator.edges_mut() {
                match blocks.get(&edge.target) {
                    Some(&copy) => edge.target = copy,
                    None => *edge = Edge { target: header, arguments: params.to_vec() },
                }
            }
            out.loc = data.loc;
            out.terminate(terminator);
        }
        unreachable!("the last block is the latch")
    }
}

/// Whether accesses of so many `bytes`, from `first` to `span` bytes further on, all lie in a buffer.
fn stays_within(out: &mut Builder, bounds: Bounds, first: Value, span: i64, bytes: i64) -> Value {
    let lowest = out.offset(first, span.min(0));
    let [start, lowest] =
        [bounds.start, lowest].map(|address| out.cast(CastOp::Bitcast, address, Scalar::I64));
    let (offset, size) = (out.binary(BinOp::Sub, lowest, start), out.resize(bounds.size, Scalar::I64, false));
    let starts = out.binary_imm(BinOp::Sub, size, span.abs() + bytes - 1);
    let zero = out.int(Scalar::I64.into(), 0);
    let starts = out.binary(BinOp::SMax, starts, zero);
    out.compare(Cond::ULt, offset, starts)
}
