//! Gives a loop with branches one copy of its body for each value of a short counter.
//!
//! Unlike unrolling, this needs no trip count. A walk over a tree's children starts its counter again when it descends,
//! which leads to the first copy, and takes it from a stack when it returns, which leads to the loop as it was. The copies
//! lose the counter's arithmetic and tests, and each has its own branches to predict.
//!
//! Precondition: code of one lane, and a counter that enters as a constant and takes few values from there.
//! Cost: linear, as the loops are small and apart, and each is copied a bounded number of times.

use crate::twins::Twins;
use gantry_analysis::affine::Affine;
use gantry_analysis::constant::evaluate;
use gantry_analysis::loop_info::LoopInfo;
use gantry_ir::loops::Loop;
use gantry_ir::{Block, Function, SecondaryMap, Terminator, Unroll, Value};
use rustc_hash::FxHashMap;
use std::collections::hash_map::Entry;

/// A test at the head of the loop takes a turn of its own to leave.
const TURNS: std::ops::RangeInclusive<usize> = 3..=9;
/// In instructions. A longer turn has too much other work for its counter to matter.
const LONGEST_TURN: usize = 128;
/// All the copies in one function.
const MOST_INSTRUCTIONS: usize = 2_000;
const MOST_PARAMS: usize = 16;

/// Where an edge out of a copy leads.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Onward {
    SameTurn,
    /// To the header, with this value of the counter.
    Turn(u64),
    /// Back to a header of the loop as it was.
    General,
    Outside,
}

/// A block that a turn reaches, and its edges that can be taken.
struct Visit {
    block: Block,
    taken: Option<usize>,
    onward: Vec<Onward>,
}

struct Peeling {
    id: Loop,
    /// The counter's place among the header's parameters.
    position: usize,
    /// For each value of the counter, the first of which enters the loop.
    turns: Vec<(u64, Vec<Visit>)>,
}

/// Says whether anything changed. Afterwards the function needs cleaning and simplifying.
pub fn peel_counted_turns(function: &mut Function) -> bool {
    let mut info = LoopInfo::new(function);
    if bypass_empty_latches(function, &info) {
        crate::clean(function);
        info = LoopInfo::new(function);
    }
    let peelings = choose(&Affine::new(function, &info));
    if peelings.is_empty() {
        return false;
    }
    let (mut peeled, mut twins) = (function.clone(), Twins::default());
    peelings.iter().for_each(|peeling| peeling.apply(&mut peeled, &info, &mut twins));
    // The register allocator would not see a cycle with two entries as a loop.
    let is_reducible = LoopInfo::new(&peeled).loops.reducible;
    if is_reducible {
        twins.restore_ssa(&mut peeled);
        *function = peeled;
    }
    is_reducible
}

/// Where back edges meet in an empty block, the values that each gives the counter would be lost.
fn bypass_empty_latches(function: &mut Function, info: &LoopInfo) -> bool {
    let mut changed = false;
    for latch in info.loops.loops.keys().flat_map(|id| info.latches(id)) {
        let (data, sources) = (&function.blocks[latch], &info.cfg.predecessors[latch]);
        let (Terminator::Jump(back), []) = (&data.terminator, &data.insts[..]) else { continue };
        if sources.len() < 2 || info.loops.headed_by(latch).is_some() {
            continue;
        }
        let (back, params) = (back.clone(), data.params.clone());
        for &source in sources {
            for edge in
                function.blocks[source].terminator.edges_mut().iter_mut().filter(|it| it.target == latch)
            {
                edge.arguments =
                    back.arguments.iter().map(|&argument| edge.given(&params, argument)).collect();
                edge.target = back.target;
            }
        }
        changed = true;
    }
    changed
}

fn choose(affine: &Affine) -> Vec<Peeling> {
    let Affine { function, info, .. } = *affine;
    let (mut bodies, mut sizes) =
        (SecondaryMap::<Loop, Vec<Block>>::new(), SecondaryMap::<Loop, usize>::new());
    for &block in &info.cfg.order {
        for id in info.loops.around(block).take(LONGEST_TURN) {
            sizes[id] += function.blocks[block].insts.len() + 1;
            bodies[id].extend((sizes[id] <= LONGEST_TURN).then_some(block));
        }
    }
    let (mut chosen, mut room) = (Vec::new(), MOST_INSTRUCTIONS);
    for id in info.loops.loops.keys() {
        let header = &function.blocks[info.header(id)];
        let is_branch =
            |&&block: &&Block| matches!(function.blocks[block].terminator, Terminator::Branch(..));
        let is_suitable = sizes[id] <= LONGEST_TURN
            && bodies[id].iter().filter(is_branch).count() > 1
            && header.params.len() <= MOST_PARAMS
            && header.unroll != Unroll::Never
            && !header.cold;
        let plans = (0..header.params.len()).filter(|_| is_suitable);
        let plans = plans.filter_map(|position| Peeling::plan(affine, id, &bodies[id], position));
        if let Some(peeling) = plans.max_by_key(|peeling| peeling.turns.len())
            && let Some(left) = room.checked_sub(peeling.turns.len() * sizes[id])
        {
            room = left;
            chosen.push(peeling);
            info.loops.around(info.header(id)).for_each(|outer| sizes[outer] = usize::MAX);
        }
    }
    chosen
}

impl Peeling {
    fn plan(affine: &Affine, id: Loop, body: &[Block], position: usize) -> Option<Self> {
        let Affine { function, info, .. } = *affine;
        let counter = function.blocks[info.header(id)].params[position];
        let mut values = vec![function.as_const(affine.first_argument(id, counter)?)?];
        let (mut turns, mut resumption) = (Vec::new(), None);
        while let Some(&bits) = values.get(turns.len()) {
            let visits = follow_turn(affine, id, body, position, bits);
            for visit in &visits {
                let edges = &function.blocks[visit.block].terminator.edges()[visit.taken.unwrap_or(0)..];
                for (edge, &onward) in edges.iter().zip(&visit.onward) {
                    match onward {
                        Onward::Turn(next) if !values.contains(&next) => values.push(next),
                        Onward::General if *resumption.get_or_insert(edge.target) != edge.target => {
                            return None;
                        }
                        _ => {}
                    }
                }
            }
            if values.len() > *TURNS.end() || visits.iter().all(|visit| visit.taken.is_none()) {
                return None;
            }
            turns.push((bits, visits));
        }
        TURNS.contains(&turns.len()).then_some(Self { id, position, turns })
    }

    fn apply(&self, function: &mut Function, info: &LoopInfo, twins: &mut Twins) {
        let (header, first) = (info.header(self.id), self.turns[0].0);
        let mut copies = FxHashMap::<(u64, Block), Block>::default();
        let visits = || self.turns.iter().flat_map(|(bits, visits)| visits.iter().map(move |it| (*bits, it)));
        for (bits, visit) in visits() {
            copies.insert((bits, visit.block), twins.copy(function, visit.block, visit.taken));
        }
        for (bits, visit) in visits() {
            let edges = function.blocks[copies[&(bits, visit.block)]].terminator.edges_mut();
            for (edge, &onward) in edges.iter_mut().zip(&visit.onward) {
                edge.target = match onward {
                    Onward::SameTurn => copies[&(bits, edge.target)],
                    Onward::Turn(next) => copies[&(next, header)],
                    Onward::General | Onward::Outside => edge.target,
                };
            }
        }
        for &source in &info.cfg.predecessors[header] {
            let mut terminator = std::mem::take(&mut function.blocks[source].terminator);
            for edge in terminator.edges_mut().iter_mut().filter(|edge| edge.target == header) {
                if function.as_const(edge.arguments[self.position]) == Some(first) {
                    edge.target = copies[&(first, header)];
                }
            }
            function.blocks[source].terminator = terminator;
        }
    }
}

/// The blocks that can run from the header up to any back edge, if the counter has these bits. `body` is in order.
fn follow_turn(affine: &Affine, id: Loop, body: &[Block], position: usize, bits: u64) -> Vec<Visit> {
    let Affine { function, info, .. } = *affine;
    let header = info.header(id);
    let mut known = FxHashMap::<Value, u64>::from_iter([(function.blocks[header].params[position], bits)]);
    let bits_of =
        |known: &FxHashMap<Value, u64>, value| function.as_const(value).or(known.get(&value).copied());
    // For each block that is reached, the arguments that all edges so far agree on.
    let mut arrivals = FxHashMap::<Block, Vec<Option<u64>>>::from_iter([(header, Vec::new())]);
    let mut visits = Vec::new();
    for &block in body {
        let (Some(arguments), data) = (arrivals.remove(&block), &function.blocks[block]) else { continue };
        known.extend(data.params.iter().zip(arguments).filter_map(|(&param, bits)| Some((param, bits?))));
        for &inst in data.insts.iter().filter(|&&inst| !function.ty(inst).is_vector()) {
            let result =
                evaluate(function, function.op(inst), function.ty(inst).scalar, |it| bits_of(&known, it));
            known.extend(result.map(|bits| (inst, bits)));
        }
        let taken = match data.terminator {
            Terminator::Branch(condition, _) => {
                bits_of(&known, condition).map(|holds| usize::from(holds == 0))
            }
            _ => None,
        };
        let edges = data.terminator.edges();
        let onward = taken.map_or(edges, |index| &edges[index..=index]).iter().map(|edge| {
            let given = edge.arguments.iter().map(|&argument| bits_of(&known, argument));
            if edge.target == header {
                return bits_of(&known, edge.arguments[position]).map_or(Onward::General, Onward::Turn);
            } else if !info.loops.contains(id, edge.target) {
                return Onward::Outside;
            } else if info.cfg.position(edge.target) <= info.cfg.position(block) {
                return Onward::General;
            }
            match arrivals.entry(edge.target) {
                Entry::Vacant(first) => drop(first.insert(given.collect())),
                Entry::Occupied(agreed) => {
                    let pairs = agreed.into_mut().iter_mut().zip(given);
                    pairs.for_each(|(agreed, own)| *agreed = agreed.filter(|_| *agreed == own));
                }
            }
            Onward::SameTurn
        });
        visits.push(Visit { block, taken, onward: onward.collect() });
    }
    visits
}
