//! Chooses the loops to unroll completely, and prepares them for [`rewrite`](crate::rewrite).
//!
//! A loop whose trips are constant is unrolled if the result is small, if the source asks, if that makes every index
//! into a private array constant, or if it gives each stage of a group's tree or butterfly constant distances.
//!
//! Requires: the function is reducible. Ensures: values leave the chosen loops only as arguments.
//! Cost: linear, plus a bounded simulation of each loop.

use crate::copy_order::CopyOrder;
use crate::specialisation::Effort;
use crate::sroa::find_usage;
use crate::ssa_updater::{SsaUpdater, map_block_operands};
use gantry_analysis::affine::Affine;
use gantry_analysis::loop_info::LoopInfo;
use gantry_ir::BinOp::{AShr, LShr, Mul, SDiv, Shl, UDiv};
use gantry_ir::loops::Loop;
use gantry_ir::{Block, EntitySet, Function, Op, SecondaryMap, Service, Unroll, Value};
use rustc_hash::FxHashSet;

const MAX_TRIPS: usize = 256;
/// The most values that an exit or an index is traced through.
const MAX_SLICE: usize = 48;
/// Larger arrays would only be spilled again.
const MAX_ARRAY_SIZE: u64 = 1024;
/// Most of a larger one is spilled, so it earns only half as much code.
const SMALL_ARRAY_SIZE: u64 = 256;

/// Sizes after unrolling, in instructions.
struct Limits {
    unasked: usize,
    wanted: usize,
    for_an_array: usize,
    in_stages: usize,
    function: usize,
}

impl Limits {
    fn of(effort: Effort) -> Self {
        match effort {
            Effort::Quick => {
                Self { unasked: 64, wanted: 512, for_an_array: 768, in_stages: 0, function: 12_000 }
            }
            Effort::Full => {
                Self { unasked: 320, wanted: 6_000, for_an_array: 8_000, in_stages: 2_000, function: 50_000 }
            }
        }
    }
}

#[derive(Clone, Copy, Default)]
struct Measures {
    trips: Option<usize>,
    /// Without inner loops.
    own_size: usize,
    synchronises: bool,
    has_variable_shift: bool,
    /// The sanitizer's checks make a loop far larger, and constant indices settle many of them.
    has_checks: bool,
}

struct Planner<'a> {
    function: &'a Function,
    info: &'a LoopInfo,
    affine: Affine<'a>,
    measures: SecondaryMap<Loop, Measures>,
    limits: Limits,
}

/// The order that unrolls the chosen loops, if there are any.
pub fn plan(function: &mut Function, effort: Effort) -> Option<CopyOrder> {
    let info = LoopInfo::new(function);
    if info.loops.loops.is_empty() {
        return None;
    }
    let (affine, measures) = (Affine::new(function, &info), SecondaryMap::new());
    let mut planner = Planner { function, info: &info, affine, measures, limits: Limits::of(effort) };
    planner.measure();
    let headers = planner.choose();
    if headers.is_empty() {
        return None;
    }
    let homes = function.defining_blocks();
    let closed = close_loops(function, &info, &homes, &headers);
    Some(CopyOrder::unrolling(&if closed { LoopInfo::new(function) } else { info }, &headers))
}

impl Planner<'_> {
    fn measure(&mut self) {
        for &block in &self.info.cfg.order {
            let Some(id) = self.info.loops.innermost[block] else { continue };
            let insts = &self.function.blocks[block].insts;
            self.measures[id].own_size += insts.len() + 1;
            self.measures[id].synchronises |=
                insts.iter().any(|&inst| matches!(self.function.op(inst), Op::Barrier));
            self.measures[id].has_variable_shift |= insts.iter().any(|&inst| match *self.function.op(inst) {
                Op::Binary(Shl | LShr | AShr, _, count) => self.function.as_const(count).is_none(),
                _ => false,
            });
            self.measures[id].has_checks |=
                insts.iter().any(|&inst| matches!(self.function.op(inst), Op::Host(Service::Sanitizer, _)));
            if self.measures[id].trips.is_none() {
                // Unless the header leaves before the body, the trip that leaves runs the body too.
                let tests_first = block == self.info.header(id)
                    && !self.function.successors(block).any(|next| next == block);
                self.measures[id].trips = self
                    .affine
                    .constant_trips(id, block, MAX_TRIPS)
                    .map(|rounds| rounds + usize::from(!tests_first));
            }
        }
    }

    /// Adds the loops whose counters decide an offset. Fails if anything else has a say.
    fn trace_offset(&self, offset: Value, loops: &mut Vec<Loop>) -> Option<()> {
        let mut seen = FxHashSet::default();
        let mut pending = vec![offset];
        while let Some(value) = pending.pop() {
            match self.function.op(value) {
                _ if !seen.insert(value) => {}
                _ if seen.len() > MAX_SLICE => return None,
                Op::Const(_) | Op::GlobalAddress(_) => {}
                op @ (Op::Unary(..) | Op::Binary(..) | Op::Cast(..) | Op::Compare(..) | Op::Select(..)) => {
                    op.for_each_operand(|operand| pending.push(operand));
                }
                &Op::Load { address, access, .. } if access.space == gantry_ir::Space::Constant => {
                    pending.push(address)
                }
                Op::Param => {
                    let header = self.affine.home(value)?;
                    let id = self.info.loops.headed_by(header)?;
                    pending.push(self.affine.first_argument(id, value)?);
                    pending.push(self.affine.next_argument(id, value)?);
                    // The trips of an inner loop may become known once an outer one is unrolled.
                    let counted =
                        self.info.loops.around(header).find(|&id| self.measures[id].trips.is_some())?;
                    if counted != id && !self.exit_follows_counters(id) {
                        return None;
                    }
                    loops.push(counted);
                }
                _ => return None,
            }
        }
        Some(())
    }

    /// Whether the header's test reads nothing but constants and the parameters of headers.
    fn exit_follows_counters(&self, id: Loop) -> bool {
        let mut pending = self.function.blocks[self.info.header(id)].terminator.own_operands().to_vec();
        for _ in 0..MAX_SLICE {
            let Some(value) = pending.pop() else { return true };
            match self.function.op(value) {
                Op::Param
                    if self
                        .affine
                        .home(value)
                        .is_some_and(|home| self.info.loops.headed_by(home).is_some()) => {}
                op if op.is_pure() && !matches!(op, Op::Query(_)) => {
                    op.for_each_operand(|operand| pending.push(operand))
                }
                _ => return false,
            }
        }
        false
    }

    /// The size of each loop's body and of the whole loop, if those that `decide` picks are unrolled.
    fn sizes(&self, mut decide: impl FnMut(Loop, usize, usize) -> bool) -> SecondaryMap<Loop, usize> {
        let mut sizes = SecondaryMap::<Loop, usize>::new();
        for (id, data) in &self.info.loops.loops {
            let body = sizes[id].saturating_add(self.measures[id].own_size);
            let unrolled = self.measures[id].trips.map(|trips| body.saturating_mul(trips.max(1)));
            sizes[id] = unrolled.filter(|&unrolled| decide(id, body, unrolled)).unwrap_or(body);
            if let Some(parent) = data.parent {
                sizes[parent] = sizes[parent].saturating_add(sizes[id]);
            }
        }
        sizes
    }

    /// The loops that stand between some private array and its promotion.
    fn loops_over_arrays(&self) -> EntitySet<Loop> {
        let mut needed = EntitySet::new();
        if self.function.slots.is_empty() {
            return needed;
        }
        let sizes = self.sizes(|_, _, _| true);
        for (slot, usage) in find_usage(self.function, &self.info.cfg).0.iter() {
            let mut loops = Vec::new();
            if usage.escapes
                || self.function.slots[slot].size > MAX_ARRAY_SIZE
                || usage
                    .variable_offsets
                    .iter()
                    .any(|&offset| self.trace_offset(offset, &mut loops).is_none())
            {
                continue;
            }
            let share = if self.function.slots[slot].size > SMALL_ARRAY_SIZE { 2 } else { 1 };
            if loops.iter().all(|&id| sizes[id] <= self.limits.for_an_array / share) {
                needed.extend(loops);
            }
        }
        needed
    }

    /// The loops with a barrier whose turns work at distances that double or halve, and the loops round those.
    fn loops_over_stages(&self) -> EntitySet<Loop> {
        let mut staged = EntitySet::new();
        for (id, _) in self.measures.iter().filter(|(_, measures)| measures.synchronises) {
            let header = self.info.header(id);
            let is_scaled = |&param: &Value| {
                let next = self.affine.next_argument(id, param).map(|next| self.function.op(next));
                matches!(next, Some(&Op::Binary(Shl | LShr | AShr | Mul | UDiv | SDiv, a, _)) if a == param)
            };
            if self.measures[id].has_variable_shift
                || self.function.blocks[header].params.iter().any(is_scaled)
            {
                staged.extend(self.info.loops.around(header));
            }
        }
        staged
    }

    fn choose(&self) -> EntitySet<Block> {
        let mut headers = EntitySet::new();
        if self.measures.values().all(|measures| measures.trips.is_none()) {
            return headers;
        }
        let (over_arrays, staged) = (self.loops_over_arrays(), self.loops_over_stages());
        let mut total = self.function.instruction_count();
        let mut has_inner_loop = EntitySet::new();
        self.info.loops.loops.iter().for_each(|(_, data)| has_inner_loop.extend(data.parent));
        self.sizes(|id, body, unrolled| {
            let header = self.info.header(id);
            let limit = match self.function.blocks[header].unroll {
                Unroll::Never => 0,
                _ if over_arrays.contains(id) => self.limits.for_an_array,
                Unroll::Wanted => self.limits.wanted,
                _ if self.function.blocks[header].cold => 0,
                _ if staged.contains(id) && self.limits.in_stages > 0 => self.limits.in_stages,
                _ if self.measures[id].synchronises => 0,
                _ if has_inner_loop.contains(id) => self.limits.unasked.min(4 * body),
                _ if self.measures[id].has_checks => self.limits.wanted / 3,
                _ => self.limits.unasked,
            };
            let chosen = unrolled == body || (unrolled <= limit && total + unrolled <= self.limits.function);
            if chosen {
                total += unrolled - body;
                headers.insert(header);
            }
            chosen
        });
        headers
    }
}

/// Passes each value that is used after an unrolled loop along that loop's exits. Says whether there was any.
fn close_loops(
    function: &mut Function,
    info: &LoopInfo,
    homes: &SecondaryMap<Value, Option<Block>>,
    headers: &EntitySet<Block>,
) -> bool {
    let exits = info.exits(function);
    let mut updater = SsaUpdater::default();
    let mut leaving = Vec::new();
    for &block in &info.cfg.order {
        map_block_operands(function, block, |function, value| {
            let Some(home) = homes[value].filter(|&home| home != block) else { return value };
            let before = leaving.len();
            let left = info.loops.around(home).take_while(|&id| !info.loops.contains(id, block));
            for id in left.filter(|&id| headers.contains(info.header(id))) {
                leaving.push((id, value, home));
            }
            if leaving.len() == before { value } else { updater.read(function, value, home, block) }
        });
    }
    leaving.sort_unstable();
    leaving.dedup();
    let mut passed: Vec<_> = leaving
        .iter()
        .flat_map(|&(id, value, home)| exits[id].iter().map(move |&exit| (exit, value, home)))
        .collect();
    passed.sort_unstable();
    passed.dedup();
    for on_edge in passed.chunk_by(|a, b| a.0 == b.0) {
        let (source, index) = on_edge[0].0;
        let landing = add_landing(function, source, index);
        for &(_, value, home) in on_edge {
            let argument = updater.read(function, value, home, source);
            function.blocks[source].terminator.edges_mut()[index].arguments.push(argument);
            let param = function.add_param(landing, function.ty(value));
            let variable = updater.variable(function, value, home);
            updater.variables.assign(landing, variable, param);
        }
    }
    if !leaving.is_empty() {
        updater.variables.resolve(function);
    }
    !leaving.is_empty()
}

/// Puts a block on an edge. The arguments stay on the first half, and so inside the loop that it leaves.
fn add_landing(function: &mut Function, source: Block, index: usize) -> Block {
    let landing = function.split_edge(source, index);
    let arguments = function.blocks[landing].terminator.edges()[0].arguments.clone();
    let params =
        arguments.iter().map(|&argument| function.add_param(landing, function.ty(argument))).collect();
    function.blocks[landing].terminator.edges_mut()[0].arguments = params;
    function.blocks[source].terminator.edges_mut()[index].arguments = arguments;
    landing
}
