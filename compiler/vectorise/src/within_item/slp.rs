//! Packs parallel chains of scalar operations into vectors (superword-level parallelism).
//!
//! A *pack* is one value for each lane. Packs grow from seeds, which are adjacent stores and groups of loop
//! parameters, toward their operands for as long as all lanes do the same. A pack's vector stands where its last
//! member stood, after the vectors of all its operands. Each lane count is tried, and the cheapest result kept.
//!
//! The components of one operation of the source are packed in their own order, and permuted for a user that wants
//! another. So a swizzle costs one shuffle, where the source has it.

use super::{Transfer, slp_rewrite};
use gantry_analysis::alias::split_offset;
use gantry_analysis::loop_info::{LoopInfo, edges_between};
use gantry_ir::{Block, Function, Op, SecondaryMap, Space, Value};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use std::mem::discriminant;

const LANE_COUNTS: [u8; 3] = [16, 8, 4];
const MAX_INSTRUCTIONS: usize = 20_000;
/// How far to look into operands when deciding which way round those of a commutative operation go.
const LOOKAHEAD: u32 = 2;

pub type Members = SmallVec<[Value; 16]>;

pub enum Kind {
    /// All lanes do the same. For parameters, the operands are the arguments of each edge in turn.
    Parallel { operands: Vec<usize> },
    /// The members of a parallel pack, in another order.
    Permuted { source: usize },
    /// Made from scalars where it is used.
    Assembled,
}

pub struct Pack {
    pub members: Members,
    pub kind: Kind,
}

#[derive(Clone, Copy, Default)]
pub struct Position {
    pub block: Option<Block>,
    /// Counts through all blocks, in reverse postorder.
    pub position: u32,
    /// The effects, and the loads, up to and including it.
    effects: u32,
    loads: u32,
}

pub struct Survey<'a> {
    pub function: &'a Function,
    pub info: LoopInfo,
    pub places: SecondaryMap<Value, Position>,
}

/// Says whether it changed anything.
pub fn pack(function: &mut Function, may_permute: bool) -> bool {
    if function.instruction_count() > MAX_INSTRUCTIONS {
        return false;
    }
    let survey = Survey::new(function);
    let packed = LANE_COUNTS.into_iter().filter_map(|lanes| {
        let mut graph = Graph {
            survey: &survey,
            may_permute,
            packs: Vec::new(),
            known: FxHashMap::default(),
            owners: SecondaryMap::new(),
        };
        survey.seeds(lanes.into()).into_iter().for_each(|seed| graph.try_seed(seed));
        let mut packed =
            (!graph.packs.is_empty()).then(|| slp_rewrite::apply(&survey, &graph.packs, lanes))?;
        gantry_opt::clean(&mut packed);
        Some((cost(&packed, &LoopInfo::new(&packed)), packed))
    });
    let before = cost(function, &survey.info);
    let best = packed.min_by_key(|&(cost, _)| cost).filter(|&(cost, _)| cost < before - before / 8);
    best.map(|(_, packed)| *function = packed).is_some()
}

fn weight(function: &Function, info: &LoopInfo, block: Block) -> i64 {
    if function.blocks[block].cold { 1 } else { 8 << (3 * info.loops.depth(block).min(8)) }
}

fn cost(function: &Function, info: &LoopInfo) -> i64 {
    info.cfg
        .order
        .iter()
        .map(|&block| weight(function, info, block) * function.blocks[block].insts.len() as i64)
        .sum()
}

impl<'a> Survey<'a> {
    fn new(function: &'a Function) -> Self {
        let (info, mut places, mut place) =
            (LoopInfo::new(function), SecondaryMap::new(), Position::default());
        for &block in &info.cfg.order {
            for &value in function.blocks[block].params.iter().chain(&function.blocks[block].insts) {
                let op = function.op(value);
                (place.block, place.position) = (Some(block), place.position + 1);
                place.effects += u32::from(op.has_effect());
                place.loads +=
                    u32::from(matches!(op, Op::Load { access, .. } if access.space != Space::Constant));
                places[value] = place;
            }
        }
        Self { function, info, places }
    }

    /// The arguments that each edge into its block gives a parameter.
    fn arguments(&self, param: Value, block: Block) -> impl Iterator<Item = Value> + '_ {
        let index = (self.places[param].position
            - self.places[self.function.blocks[block].params[0]].position) as usize;
        self.sources(block)
            .flat_map(move |source| edges_between(self.function, source, block))
            .map(move |edge| edge.arguments[index])
    }

    pub fn sources(&self, block: Block) -> impl Iterator<Item = Block> + '_ {
        self.info.cfg.predecessors[block].chunk_by(|a, b| a == b).map(|same| same[0])
    }

    /// Inner loops first, so that they have the first choice of the order of lanes.
    fn seeds(&self, lanes: usize) -> Vec<Members> {
        let function = self.function;
        let mut blocks = self.info.cfg.order.clone();
        blocks.sort_by_key(|&block| -weight(function, &self.info, block));
        let mut seeds = Vec::new();
        for block in blocks {
            let stores = function.blocks[block].insts.iter().filter_map(|&inst| {
                let store = Transfer::of(function, inst).filter(|transfer| transfer.stored.is_some())?;
                Some((split_offset(function, store.address), store, inst))
            });
            let mut stores: Vec<_> = stores.collect();
            stores.sort_by_key(|&(place, ..)| place);
            let runs = stores.chunk_by(|&((base, offset), a, _), &(next, b, _)| {
                (base, offset.wrapping_add(a.bytes())) == next && a.scalar == b.scalar
            });
            seeds.extend(
                runs.flat_map(|run| run.chunks_exact(lanes))
                    .map(|run| run.iter().map(|&(.., inst)| inst).collect()),
            );
            if self.info.loops.headed_by(block).is_some() {
                // The components of a vector are updated one after another, at one place in the source.
                let updates = function.blocks[block].params.iter().filter_map(|&param| {
                    let data = &function.values[self.arguments(param, block).last()?];
                    Some((
                        (data.ty, data.loc),
                        self.places[self.arguments(param, block).last()?].position,
                        param,
                    ))
                });
                let mut updates: Vec<_> = updates.collect();
                updates.sort();
                let runs = updates.chunk_by(|a, b| a.0 == b.0).flat_map(|run| run.chunks_exact(lanes));
                seeds.extend(runs.map(|run| run.iter().map(|&(.., param)| param).collect()));
            }
        }
        seeds
    }

    fn is_isomorphic(&self, a: Value, b: Value) -> bool {
        let function = self.function;
        let same_operation = match (function.op(a), function.op(b)) {
            (Op::Unary(x, _), Op::Unary(y, _)) => x == y,
            (Op::Binary(x, ..), Op::Binary(y, ..)) => x == y,
            (&Op::Compare(x, p, _), &Op::Compare(y, q, _)) => x == y && function.ty(p) == function.ty(q),
            (&Op::Cast(x, p), &Op::Cast(y, q)) => x == y && function.ty(p) == function.ty(q),
            (x, y) => discriminant(x) == discriminant(y),
        };
        same_operation && function.ty(a) == function.ty(b) && self.places[a].block == self.places[b].block
    }

    /// Whether the accesses cover one run of memory in order, and may all happen where the last one does.
    fn is_contiguous(&self, members: &[Value]) -> bool {
        let function = self.function;
        let Some(first) = Transfer::of(function, members[0]) else { return false };
        let (base, start) = split_offset(function, first.address);
        let in_order = members.iter().zip(0..).all(|(&member, lane)| {
            Transfer::of(function, member).is_some_and(|transfer| {
                (transfer.scalar, transfer.access.space) == (first.scalar, first.access.space)
                    && split_offset(function, transfer.address)
                        == (base, start.wrapping_add(lane * first.bytes()))
            })
        });
        let spread = |count: fn(Position) -> u32| {
            let counts = members.iter().map(|&member| count(self.places[member]));
            (counts.clone().max().unwrap_or(0) - counts.min().unwrap_or(0)) as usize
        };
        in_order
            && match first.stored {
                Some(_) => {
                    spread(|place| place.effects) == members.len() - 1 && spread(|place| place.loads) == 0
                }
                None => first.access.space == Space::Constant || spread(|place| place.effects) == 0,
            }
    }

    /// How well two values would do as neighbouring lanes.
    fn likeness(&self, a: Value, b: Value, depth: u32) -> u32 {
        let base = |value| {
            Transfer::of(self.function, value).map(|load| split_offset(self.function, load.address).0)
        };
        if a == b {
            4 << depth
        } else if !self.is_isomorphic(a, b) {
            0
        } else if depth == 0 || !self.function.op(a).is_lane_wise() {
            1 + u32::from(base(a) == base(b))
        } else {
            1 + self
                .operands(a)
                .into_iter()
                .zip(self.operands(b))
                .map(|(x, y)| self.likeness(x, y, depth - 1))
                .sum::<u32>()
        }
    }

    fn operands(&self, value: Value) -> SmallVec<[Value; 3]> {
        let mut operands = SmallVec::new();
        match (self.function.op(value), self.places[value].block) {
            (Op::Param, Some(block)) => operands.extend(self.arguments(value, block)),
            (Op::Load { .. }, _) => {}
            (&Op::Store { value, .. }, _) => operands.push(value),
            (op, _) => op.for_each_operand(|operand| operands.push(operand)),
        }
        operands
    }

    /// For each operand position, that operand of each lane.
    fn operand_packs(&self, members: &[Value]) -> Vec<Members> {
        let commutes = match self.function.op(members[0]) {
            Op::Binary(op, ..) => op.is_commutative(),
            op => matches!(op, Op::Fma(..)),
        };
        let first = self.operands(members[0]);
        let mut packs = vec![Members::new(); first.len()];
        for &member in members {
            let mut own = self.operands(member);
            let fit = |x: usize, y: usize| {
                self.likeness(first[0], own[x], LOOKAHEAD) + self.likeness(first[1], own[y], LOOKAHEAD)
            };
            if commutes && fit(1, 0) > fit(0, 1) {
                own.swap(0, 1);
            }
            packs.iter_mut().zip(own).for_each(|(pack, operand)| pack.push(operand));
        }
        packs
    }
}

struct Graph<'a> {
    survey: &'a Survey<'a>,
    packs: Vec<Pack>,
    known: FxHashMap<Members, usize>,
    /// The parallel pack of which a value is a member.
    owners: SecondaryMap<Value, Option<usize>>,
    may_permute: bool,
}

impl Graph<'_> {
    /// Grows the packs under a seed, and takes them back if they save nothing.
    fn try_seed(&mut self, seed: Members) {
        let Survey { function, info, places } = self.survey;
        let (start, mut gain) = (self.packs.len(), 0);
        self.intern(seed);
        let mut next = start;
        while let Some(Pack { members, kind }) = self.packs.get(next) {
            if let (Kind::Parallel { .. }, Some(block)) = (kind, places[members[0]].block) {
                let is_param = *function.op(members[0]) == Op::Param;
                gain += if is_param { 0 } else { weight(function, info, block) * (members.len() as i64 - 1) };
                let operands: Vec<_> =
                    self.survey.operand_packs(members).into_iter().map(|pack| self.intern(pack)).collect();
                self.packs[next].kind = Kind::Parallel { operands };
            } else if let (Kind::Permuted { .. }, Some(block)) = (kind, places[members[0]].block) {
                gain -= weight(function, info, block);
            } else if members.iter().any(|&member| member != members[0]) {
                // What is assembled from invariants will be hoisted to where they are.
                let homes = members.iter().filter_map(|&member| places[member].block);
                gain -= homes.map(|block| weight(function, info, block)).max().unwrap_or(0)
                    * 2
                    * members.len() as i64;
            }
            next += 1;
        }
        if gain <= 0 {
            for Pack { members, kind } in self.packs.drain(start..) {
                if matches!(kind, Kind::Parallel { .. }) {
                    members.iter().for_each(|&member| self.owners[member] = None);
                }
                self.known.remove(&members);
            }
        }
    }

    /// The parallel pack that has these members in another order, if there is or can be one.
    fn in_own_order(&mut self, members: &Members) -> Option<usize> {
        let Survey { function, places, .. } = self.survey;
        let (first, ty) = (members[0], function.ty(members[0]));
        if !self.may_permute || ty.scalar.bits() != 32 || members.iter().all(|&member| member == first) {
            return None;
        } else if let Some(owner) = self.owners[first] {
            return members.iter().all(|&member| self.owners[member] == Some(owner)).then_some(owner);
        }
        let mut sorted = members.clone();
        sorted.sort_by_key(|&member| places[member].position);
        let is_one_operation = *function.op(first) != Op::Param
            && members.iter().all(|&member| function.values[member].loc == function.values[first].loc);
        let is_better = sorted != *members
            && is_one_operation
            && self.is_parallel(&sorted)
            && !self.survey.is_contiguous(members);
        is_better.then(|| self.intern(sorted)).filter(|&index| self.owners[first] == Some(index))
    }

    fn is_parallel(&self, members: &[Value]) -> bool {
        let (survey, first) = (self.survey, members[0]);
        let is_free = |(lane, &member): (usize, &Value)| {
            self.owners[member].is_none()
                && !members[..lane].contains(&member)
                && survey.is_isomorphic(first, member)
        };
        members.iter().enumerate().all(is_free)
            && match survey.function.op(first) {
                Op::Param => survey.places[first].block != Some(Block::ENTRY),
                Op::Load { .. } | Op::Store { .. } => survey.is_contiguous(members),
                op => op.is_lane_wise(),
            }
    }

    fn intern(&mut self, members: Members) -> usize {
        if let Some(&index) = self.known.get(&members) {
            return index;
        }
        let kind = if let Some(source) = self.in_own_order(&members) {
            Kind::Permuted { source }
        } else if self.is_parallel(&members) {
            members.iter().for_each(|&member| self.owners[member] = Some(self.packs.len()));
            Kind::Parallel { operands: Vec::new() }
        } else {
            Kind::Assembled
        };
        self.known.insert(members.clone(), self.packs.len());
        self.packs.push(Pack { members, kind });
        self.packs.len() - 1
    }
}
