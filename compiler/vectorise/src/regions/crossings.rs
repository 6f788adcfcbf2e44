//! Finds the values that are live across each barrier, and decides how each gets across.

use super::copy::blocks_of;
use crate::Plan;
use crate::arena::{operations, reserve};
use crate::canonical::canonicalise;
use crate::inputs::Bundle;
use crate::notes::{Finding, Note};
use crate::progress::is_yield;
use gantry_analysis::block_order::BlockOrder;
use gantry_analysis::divergence::Divergence;
use gantry_analysis::shape::Shape;
use gantry_ir::{
    AccessKind, BinOp, Block, BlockData, Function, Loc, Op, Scalar, SecondaryMap, Space, Terminator, Value,
};
use rustc_hash::FxHashMap;

/// The most operations that are repeated to avoid saving a value.
const CHEAP: u32 = 10;
/// The instructions that a loop for each region may take in all: so many, and so many copies of the kernel.
const BASE_BUDGET: usize = 4096;
const BUDGET_IN_COPIES: usize = 4;
/// The instructions that one case adds to the choice of the next region.
const CASE_COST: usize = 4;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Carriage {
    /// The same in every bundle.
    Shared,
    /// At this offset in the frame. A mask is saved as its bits.
    Saved(i64),
}

#[derive(Default)]
pub struct Crossings {
    /// The block at which each region starts: the entry, the one after each barrier, and then after each yield.
    pub starts: Vec<Block>,
    /// The regions that follow yields.
    pub resumptions: std::ops::Range<usize>,
    /// For a block that ends in a barrier, the region that follows.
    pub stops: FxHashMap<Block, usize>,
    /// The shared and saved values that are live at the start of each region.
    pub live: Vec<Vec<Value>>,
    pub carriages: FxHashMap<Value, Carriage>,
    /// The operations that it takes to compute a value from the bundle's inputs, if they are few.
    costs: SecondaryMap<Value, Option<u32>>,
    /// Whether all bundles are sure to stop at the same barriers.
    pub in_step: bool,
    /// Whether one loop serves all regions. Bundles then count as out of step.
    pub has_one_loop: bool,
}

impl Crossings {
    pub fn new(bundle: &mut Bundle, frame_size: &mut u64, plan: &Plan, notes: &mut Vec<Note>) -> Self {
        let mut found =
            Self { starts: vec![Block::ENTRY], live: vec![Vec::new()], in_step: true, ..Self::default() };
        if !operations(&bundle.function).any(|op| *op == Op::Barrier || is_yield(op)) {
            return found;
        }
        gantry_opt::clean(&mut bundle.function);
        canonicalise(&mut bundle.function);
        let places = found.split_at(&mut bundle.function, |op| *op == Op::Barrier);
        let yields = found.split_at(&mut bundle.function, is_yield).len();
        found.resumptions = found.starts.len() - yields..found.starts.len();
        let function = &bundle.function;
        let inputs: Vec<Shape> = bundle
            .inputs
            .iter()
            .map(|input| if input.is_per_bundle() { Shape::Varying } else { Shape::Uniform })
            .collect();
        let flow = Divergence::within_budget(function, &inputs, |value, shape| {
            across_bundles(function.op(value), shape)
        });
        found.in_step =
            flow.as_ref().is_some_and(|flow| found.stops.keys().all(|&block| flow.has_all_lanes(block)));
        found.in_step &= yields == 0;
        found.has_one_loop = plan.keeps_variables || !found.can_afford_copies(function);
        found.in_step &= !found.has_one_loop;
        let schedule = match &flow {
            Some(flow) => &flow.schedule,
            None => &BlockOrder::new(function),
        };
        found.find_costs(function, schedule);
        found.find_live(function, schedule);
        for (index, live) in found.live.iter().skip(1).enumerate() {
            let (mut saved_bytes, mut shared_values) = (0, 0);
            for &value in live {
                let ty = function.ty(value);
                let size = if ty.scalar == Scalar::Bool { 8 } else { ty.bytes() };
                let agreed = flow.as_ref().is_some_and(|flow| {
                    flow.shape(value) == Shape::Uniform && !flow.left_divergently(value, Block::ENTRY)
                });
                let choose = || match agreed && found.in_step {
                    true => Carriage::Shared,
                    false => Carriage::Saved(reserve(frame_size, size.into(), size.min(64).into()) as i64),
                };
                match found.carriages.entry(value).or_insert_with(choose) {
                    Carriage::Shared => shared_values += 1,
                    Carriage::Saved(_) => saved_bytes += size.div_ceil(plan.lanes.into()),
                }
            }
            let finding = Finding::Barrier { saved_bytes, shared_values };
            notes.extend(places.get(index).map(|&loc| Note { loc, finding }));
        }
        found
    }

    /// Whether a value is computed again in each block that uses it.
    pub fn is_recomputed(&self, value: Value) -> bool {
        self.costs[value].is_some()
    }

    /// Whether each region can have a loop of its own, with a copy of every block that it reaches.
    fn can_afford_copies(&self, function: &Function) -> bool {
        let budget = BASE_BUDGET + BUDGET_IN_COPIES * function.instruction_count();
        // Out of step, any region may follow any other.
        let choice = if self.in_step { 0 } else { CASE_COST * self.starts.len() };
        let mut spent = 0;
        self.starts.iter().all(|&start| {
            let blocks = blocks_of(function, start, |block| self.stops.contains_key(&block));
            spent +=
                choice + blocks.iter().map(|&block| function.blocks[block].insts.len() + 1).sum::<usize>();
            spent <= budget
        })
    }

    /// Replaces each cut with a jump, and gives their positions in the source.
    fn split_at(&mut self, function: &mut Function, is_cut: impl Fn(&Op) -> bool) -> Vec<Loc> {
        let mut places = Vec::new();
        for mut block in gantry_ir::cfg::Cfg::new(function).order {
            for inst in std::mem::take(&mut function.blocks[block].insts) {
                if !is_cut(function.op(inst)) {
                    function.blocks[block].insts.push(inst);
                    continue;
                }
                let rest = function.add_block();
                let terminator =
                    std::mem::replace(&mut function.blocks[block].terminator, Terminator::Jump(rest.into()));
                let loc = std::mem::replace(&mut function.blocks[block].loc, function.values[inst].loc);
                function.blocks[rest] = BlockData { terminator, loc, ..BlockData::default() };
                // If the block already ended in a barrier, the rest of it now does.
                if let Some(earlier) = self.stops.insert(block, self.starts.len()) {
                    self.stops.insert(rest, earlier);
                }
                self.starts.push(rest);
                self.live.push(Vec::new());
                places.push(function.values[inst].loc);
                block = rest;
            }
        }
        places
    }

    fn find_costs(&mut self, function: &Function, schedule: &BlockOrder) {
        function.params().iter().for_each(|&input| self.costs[input] = Some(0));
        for &inst in schedule.order.iter().flat_map(|&block| &function.blocks[block].insts) {
            let op = function.op(inst);
            let is_slow = match *op {
                Op::Binary(BinOp::UDiv | BinOp::SDiv | BinOp::URem | BinOp::SRem, _, divisor) => {
                    function.as_const(divisor).is_none()
                }
                _ => matches!(op, Op::Binary(BinOp::FDiv, ..)),
            };
            let mut cost = (op.is_pure() && !is_slow).then_some(1);
            op.for_each_operand(|operand| {
                let own = if function.op(operand).is_floating() { Some(0) } else { self.costs[operand] };
                cost = cost.zip(own).map(|(sum, own)| sum + own);
            });
            self.costs[inst] = cost.filter(|&cost| cost <= CHEAP);
        }
    }

    /// Walks back from each use to its definition, noting the barriers on the way.
    fn find_live(&mut self, function: &Function, schedule: &BlockOrder) {
        let mut uses: Vec<(Value, Block)> = Vec::new();
        for &block in &schedule.order {
            let mut note = |value: Value| {
                if schedule.home[value].is_some_and(|home| home != block) && !self.is_recomputed(value) {
                    uses.push((value, block));
                }
            };
            let data = &function.blocks[block];
            data.insts.iter().for_each(|&inst| function.op(inst).for_each_operand(&mut note));
            data.terminator.for_each_operand(&mut note);
        }
        uses.sort_unstable();
        let mut region_at = SecondaryMap::<Block, usize>::new();
        self.starts.iter().enumerate().for_each(|(number, &start)| region_at[start] = number);
        let mut visited = SecondaryMap::<Block, Option<Value>>::new();
        let mut pending = Vec::new();
        for (value, user) in uses {
            pending.push(user);
            while let Some(block) = pending.pop() {
                if Some(block) != schedule.home[value] && visited[block].replace(value) != Some(value) {
                    if region_at[block] > 0 {
                        self.live[region_at[block]].push(value);
                    }
                    pending.extend(&schedule.cfg.predecessors[block]);
                }
            }
        }
    }
}

/// Whether an instruction may give different results in different bundles. Without a race, nothing changes the
/// memory that they all read between two barriers.
fn across_bundles(op: &Op, shape: &dyn Fn(Value) -> Shape) -> Shape {
    let mut agreed = match op {
        Op::Load { access, .. } | Op::Gather { access, .. } | Op::GatherRows { access, .. } => {
            access.kind == AccessKind::Plain && access.space != Space::Private
        }
        other => other.is_pure(),
    };
    op.for_each_operand(|operand| agreed &= shape(operand) == Shape::Uniform);
    if agreed { Shape::Uniform } else { Shape::Varying }
}
