//! Leads an edge past a branch whose outcome it already decides, through copies of the short blocks on the way.
//!
//! What decides it is a constant argument, such as a flag that ends a loop, or a branch on the same condition above.
//! Lanes would gain nothing, as they need paths to meet early, so this is for code of one lane.
//!
//! Cost: near-linear, as the copies of one sweep at most double the function.

use crate::twins::{Twins, defined_in};
use gantry_analysis::constant::evaluate;
use gantry_analysis::loop_info::LoopInfo;
use gantry_ir::loops::Loops;
use gantry_ir::{Block, BlockData, Function, Op, Terminator, Type, Value};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

/// The most blocks, and the most instructions in them, that are copied for one edge.
const LONGEST_PATH: usize = 3;
const MOST_INSTRUCTIONS: usize = 6;
/// How many of the branches on one condition are searched.
const MOST_TESTS: usize = 4;

/// A block, and the index of an edge out of it.
type Exit = (Block, usize);
type Path = SmallVec<[Exit; LONGEST_PATH]>;

/// Says whether anything changed. Afterwards the function needs cleaning.
pub fn thread_jumps(function: &mut Function) -> bool {
    let info = LoopInfo::new(function);
    let tests = Tests::new(function, &info);
    let (mut changed, mut room, mut threads) = (false, function.values.len(), Vec::new());
    for &block in &info.cfg.order {
        for exit in (0..function.blocks[block].terminator.edges().len()).map(|index| (block, index)) {
            changed |= settle_arguments(function, &tests, exit);
            let path = decided_path(function, &tests, exit);
            let size: usize =
                path.iter().map(|&(block, _)| 1 + defined_in(&function.blocks[block]).count()).sum();
            if !path.is_empty() && size <= room {
                room -= size;
                threads.push((exit, path));
            }
        }
    }
    if !threads.is_empty() {
        copy_paths(function, &threads);
    }
    changed || !threads.is_empty()
}

/// Back edges that pass their header make the next block head an inner loop, which would seem hotter than the rest.
/// Where the old header has nothing left to do, the two become one loop again. Says whether any did.
pub fn rejoin_loops(function: &mut Function, before: &Loops) -> bool {
    let (info, mut changed) = (LoopInfo::new(function), false);
    for id in info.loops.loops.keys().filter(|&id| before.headed_by(info.header(id)).is_none()) {
        let (inner, entries) = (info.header(id), info.entries(id).collect::<Vec<_>>());
        let [outer] = entries[..] else { continue };
        let BlockData { params, insts, terminator: Terminator::Jump(edge), .. } = &function.blocks[outer]
        else {
            continue;
        };
        if !insts.is_empty() || before.headed_by(outer).is_none() {
            continue;
        }
        // The outer header takes over the inner one's parameters, and passes its own on unchanged in a short turn.
        let (own, handed) = (params.clone(), edge.arguments.clone());
        let moved = std::mem::take(&mut function.blocks[inner].params);
        function.blocks[outer].params.extend(moved);
        function.blocks[outer].terminator = Terminator::Jump(inner.into());
        let mut sources = [&info.cfg.predecessors[outer][..], &info.cfg.predecessors[inner]].concat();
        sources.sort_unstable();
        sources.dedup();
        for source in sources.into_iter().filter(|&source| source != outer) {
            for edge in function.blocks[source].terminator.edges_mut() {
                if edge.target == outer {
                    let given = |&value: &Value| edge.given(&own, value);
                    edge.arguments.extend(handed.iter().map(given).collect::<Vec<_>>());
                } else if edge.target == inner {
                    (edge.target, edge.arguments) = (outer, [&own[..], &edge.arguments].concat());
                }
            }
        }
        changed = true;
    }
    changed
}

/// What the branches above an edge say of their conditions.
struct Tests<'a> {
    info: &'a LoopInfo,
    /// Blocks that are entered only when a condition has a certain value.
    arms: FxHashMap<Value, SmallVec<[(Block, bool); 2]>>,
}

impl<'a> Tests<'a> {
    fn new(function: &Function, info: &'a LoopInfo) -> Self {
        let mut arms = FxHashMap::<Value, SmallVec<_>>::default();
        for &block in &info.cfg.order {
            let Terminator::Branch(condition, [yes, no]) = &function.blocks[block].terminator else {
                continue;
            };
            let sides = [(yes.target, true), (no.target, false)].into_iter();
            let is_arm =
                |&(arm, _): &(Block, bool)| yes.target != no.target && info.cfg.predecessors[arm].len() == 1;
            arms.entry(*condition).or_default().extend(sides.filter(is_arm));
        }
        Self { info, arms }
    }

    /// The bits of a value whenever control takes an edge.
    fn bits(&self, function: &Function, value: Value, (block, index): Exit) -> Option<u64> {
        if matches!(function.blocks[block].terminator, Terminator::Branch(own, _) if own == value) {
            return Some((index == 0).into());
        }
        function.as_const(value).or_else(|| {
            let mut arms = self.arms.get(&value)?.iter().take(2 * MOST_TESTS);
            arms.find(|&&(arm, _)| self.info.dominators.dominates(arm, block)).map(|&(_, holds)| holds.into())
        })
    }
}

/// Replaces the arguments of an edge that are known conditions, or are chosen by them.
fn settle_arguments(function: &mut Function, tests: &Tests, exit @ (block, index): Exit) -> bool {
    let mut changed = false;
    for position in 0..function.blocks[block].terminator.edges()[index].arguments.len() {
        let argument = function.blocks[block].terminator.edges()[index].arguments[position];
        let mut settled = argument;
        if let Op::Select(condition, a, b) = *function.op(argument)
            && let Some(holds) = tests.bits(function, condition, exit)
        {
            settled = if holds != 0 { a } else { b };
        }
        if function.ty(settled) == Type::BOOL
            && let Some(holds) = tests.bits(function, settled, exit)
        {
            settled = function.constant(Type::BOOL, holds);
        }
        function.blocks[block].terminator.edges_mut()[index].arguments[position] = settled;
        changed |= settled != argument;
    }
    changed
}

/// The way that control must go after an edge, up to the last branch that is decided.
fn decided_path(function: &Function, tests: &Tests, start: Exit) -> Path {
    let (mut path, mut decided, mut instructions) = (Path::new(), 0, 0);
    // Values of the path itself, which hide what was known of them in an earlier turn of a loop.
    let mut own = FxHashMap::<Value, Option<u64>>::default();
    let bits = |own: &FxHashMap<Value, Option<u64>>, value: Value| {
        own.get(&value).copied().unwrap_or_else(|| tests.bits(function, value, start))
    };
    while path.len() < LONGEST_PATH {
        let (source, index) = path.last().copied().unwrap_or(start);
        let edge = &function.blocks[source].terminator.edges()[index];
        let (block, data) = (edge.target, &function.blocks[edge.target]);
        instructions += data.insts.len();
        let is_scalar = |&inst: &Value| function.op(inst).is_pure() && !function.ty(inst).is_vector();
        if instructions > MOST_INSTRUCTIONS
            || data.cold
            || block == start.0
            || !data.insts.iter().all(is_scalar)
            || !may_bypass(function, tests.info, source, block)
        {
            break;
        }
        let arguments: SmallVec<[_; 8]> =
            edge.arguments.iter().map(|&argument| bits(&own, argument)).collect();
        own.extend(data.params.iter().copied().zip(arguments));
        for &inst in &data.insts {
            let result =
                evaluate(function, function.op(inst), function.ty(inst).scalar, |value| bits(&own, value));
            own.insert(inst, result);
        }
        match data.terminator {
            Terminator::Jump(_) if tests.info.loops.headed_by(block).is_none() => path.push((block, 0)),
            Terminator::Branch(condition, _) if let Some(holds) = bits(&own, condition) => {
                path.push((block, usize::from(holds == 0)));
                decided = path.len();
            }
            _ => break,
        }
    }
    path.truncate(decided);
    path
}

/// A header may be bypassed only by a back edge, and only if it has one way into its loop. Otherwise the loop
/// would get a second entry, and the register allocator would no longer see it as one.
fn may_bypass(function: &Function, info: &LoopInfo, source: Block, block: Block) -> bool {
    info.loops.headed_by(block).is_none_or(|id| {
        info.loops.contains(id, source)
            && function.successors(block).any(|next| !info.loops.contains(id, next))
    })
}

fn copy_paths(function: &mut Function, threads: &[(Exit, Path)]) {
    // All copies are made before any edge moves, since one path may pass the start of another.
    let mut twins = Twins::default();
    let mut copy_path = |path: &Path| {
        path.iter().rev().fold(None, |next: Option<Block>, &(original, index)| {
            let block = twins.copy(function, original, Some(index));
            let edge = &mut function.blocks[block].terminator.edges_mut()[0];
            edge.target = next.unwrap_or(edge.target);
            Some(block)
        })
    };
    let firsts: Vec<_> = threads.iter().filter_map(|(exit, path)| Some((*exit, copy_path(path)?))).collect();
    for ((block, index), first) in firsts {
        function.blocks[block].terminator.edges_mut()[index].target = first;
    }
    twins.restore_ssa(function);
}
