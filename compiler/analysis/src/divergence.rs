//! Finds where lanes part ways, and plans one path through the blocks that serves them all.
//!
//! This is partial linearisation (Moll and Hack, 2018). Control always moves to the earliest block in the
//! schedule that has lanes; lanes bound for a later block are *parked* until control gets there. A uniform
//! branch therefore stays a branch, and the plan itself shows the divergence: a parameter is a blend if edges that
//! bring lanes at the same time pass it different values, and a loop that goes on with lanes parked outside it is
//! divergent.
//!
//! Requires: canonical control flow. Cost: one sweep, in which a loop is swept again whenever that taught
//! something new about its header. Each block also pays for the places at which lanes are parked while it runs,
//! which is quadratic in the depth of divergence; [`Divergence::within_budget`] gives up before that matters.

use crate::block_order::BlockOrder;
use crate::shape::Shape;
use gantry_ir::loops::Loop;
use gantry_ir::{Block, Edge, EntitySet, Function, Op, SecondaryMap, Terminator, Value};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

/// Lanes may be parked at this many places at no charge, so that only deep divergence meets the budget.
const FREE_PARKING: usize = 32;
/// The budget for the places beyond those, summed over the blocks swept: so many, and more for each instruction.
const BASE_BUDGET: usize = 1 << 18;
const BUDGET_PER_INSTRUCTION: usize = 32;
/// A loop that has changed its header this often has all its parameters taken as varying.
const MAX_SWEEPS: u32 = 256;

/// Lanes that wait for the block at `target`. The latest came from the block at `source`.
#[derive(Clone, Copy)]
struct Parked {
    target: u32,
    source: u32,
}

/// Sorted by target.
type Parking = SmallVec<[Parked; 4]>;

/// Sets of jumps to one block that may bring lanes at the same time, by union-find on their blocks' places.
#[derive(Default)]
struct Meetings {
    links: FxHashMap<u32, u32>,
}

impl Meetings {
    fn leader(&mut self, mut source: u32) -> u32 {
        while let Some(&link) = self.links.get(&source) {
            let Some(&further) = self.links.get(&link) else { return link };
            self.links.insert(source, further);
            source = further;
        }
        source
    }

    fn unite(&mut self, a: u32, b: u32) {
        let (a, b) = (self.leader(a), self.leader(b));
        if a != b {
            self.links.insert(a.max(b), a.min(b));
        }
    }
}

/// Gives the source of other lanes that wait there already.
fn park(parking: &mut Parking, new: Parked) -> Option<u32> {
    match parking.binary_search_by_key(&new.target, |parked| parked.target) {
        Ok(at) => {
            let other = parking[at].source;
            parking[at].source = other.max(new.source);
            (other != new.source).then_some(other)
        }
        Err(at) => {
            parking.insert(at, new);
            None
        }
    }
}

pub struct Divergence {
    pub schedule: BlockOrder,
    shapes: SecondaryMap<Value, Shape>,
    /// The lanes that may be parked while each block runs.
    parking: SecondaryMap<Block, Parking>,
    /// Blocks that lanes may reach by several edges at once.
    blended: EntitySet<Block>,
    meetings: Meetings,
    divergent_loops: EntitySet<Loop>,
}

impl Divergence {
    /// `transfer` gives the shape of an instruction from the shapes of its operands.
    pub fn new(
        function: &Function,
        params: &[Shape],
        transfer: impl Fn(Value, &dyn Fn(Value) -> Shape) -> Shape,
    ) -> Self {
        Self::sweep(function, params, transfer, usize::MAX).expect("no sweep spends so much")
    }

    /// Gives nothing if lanes are parked at so many places that the plan, and the masks that follow it, would
    /// grow faster than the function.
    pub fn within_budget(
        function: &Function,
        params: &[Shape],
        transfer: impl Fn(Value, &dyn Fn(Value) -> Shape) -> Shape,
    ) -> Option<Self> {
        let budget = BASE_BUDGET + BUDGET_PER_INSTRUCTION * function.instruction_count();
        Self::sweep(function, params, transfer, budget)
    }

    fn sweep(
        function: &Function,
        params: &[Shape],
        transfer: impl Fn(Value, &dyn Fn(Value) -> Shape) -> Shape,
        mut budget: usize,
    ) -> Option<Self> {
        let mut flow = Self {
            schedule: BlockOrder::new(function),
            shapes: SecondaryMap::with_capacity(function.values.len()),
            parking: SecondaryMap::with_capacity(function.blocks.len()),
            blended: EntitySet::new(),
            meetings: Meetings::default(),
            divergent_loops: EntitySet::new(),
        };
        function.params().iter().zip(params).for_each(|(&param, &shape)| flow.shapes[param] = shape);
        let mut joined = SecondaryMap::<Value, Option<Shape>>::with_capacity(function.values.len());
        let mut swept_divergent = EntitySet::<Loop>::new();
        let mut sweeps = SecondaryMap::<Loop, u32>::new();
        let mut index = 0;
        while let Some(&block) = flow.schedule.order.get(index) {
            index += 1;
            let data = &function.blocks[block];
            let headed = flow.schedule.loops.headed_by(block);
            if let Some(id) = headed.filter(|&id| flow.is_divergent(id)) {
                swept_divergent.insert(id);
                flow.park_exits(id);
            }
            budget = budget.checked_sub(flow.parking[block].len().saturating_sub(FREE_PARKING))?;
            if block != Block::ENTRY {
                data.params.iter().for_each(|&param| flow.shapes[param] = joined[param].unwrap_or_default());
                if !data.params.is_empty() && flow.is_blended(block) {
                    flow.mark_blends(function, block);
                }
            }
            for &inst in &data.insts {
                flow.shapes[inst] = transfer(inst, &|operand| flow.shape_at(operand, block));
            }
            if !flow.has_parent_mask(block) && headed.is_none() {
                flow.hop(block, &[]);
            }
            match &data.terminator {
                Terminator::Jump(edge) => {
                    let changed = flow.join_arguments(function, block, edge, &mut joined);
                    match flow.schedule.loops.headed_by(edge.target) {
                        Some(id) if flow.schedule.is_back_edge(block, edge.target) => {
                            sweeps[id] += u32::from(changed);
                            if changed && sweeps[id] >= MAX_SWEEPS {
                                let params = &function.blocks[edge.target].params;
                                params.iter().for_each(|&param| joined[param] = Some(Shape::Varying));
                            }
                            if changed || flow.is_divergent(id) != swept_divergent.contains(id) {
                                index = flow.schedule.index[edge.target] as usize;
                            }
                        }
                        _ => flow.hop(block, &[edge.target]),
                    }
                }
                Terminator::Branch(condition, [yes, no])
                    if flow.shape_at(*condition, block) == Shape::Uniform =>
                {
                    flow.hop(block, &[yes.target]);
                    flow.hop(block, &[no.target]);
                }
                Terminator::Branch(_, [yes, no]) => flow.hop(block, &[yes.target, no.target]),
                Terminator::Return(_) | Terminator::Unreachable => {}
            }
        }
        Some(flow)
    }

    /// Makes varying each parameter for which lanes that arrive together bring different values.
    fn mark_blends(&mut self, function: &Function, block: Block) {
        let arguments = |source: Block| &function.blocks[source].terminator.edges()[0].arguments;
        for &source in &self.schedule.cfg.predecessors[block] {
            let leader = self.schedule.order[self.meetings.leader(self.schedule.index[source]) as usize];
            let pairs = arguments(source).iter().zip(arguments(leader));
            for (&param, _) in function.blocks[block].params.iter().zip(pairs).filter(|(_, (a, b))| a != b) {
                self.shapes[param] = Shape::Varying;
            }
        }
    }

    fn meet(&mut self, new: Parked, other: Option<u32>) {
        let is_join = self.schedule.cfg.predecessors[self.schedule.order[new.target as usize]].len() > 1;
        if let Some(other) = other.filter(|_| is_join) {
            self.meetings.unite(new.source, other);
        }
    }

    /// Whether any parameter now has another shape than its block was swept with.
    fn join_arguments(
        &self,
        function: &Function,
        from: Block,
        edge: &Edge,
        joined: &mut SecondaryMap<Value, Option<Shape>>,
    ) -> bool {
        let mut changed = false;
        for (&param, &argument) in function.blocks[edge.target].params.iter().zip(&edge.arguments) {
            if *function.op(argument) != Op::Undef {
                let incoming = self.shape_at(argument, from);
                let shape = joined[param].map_or(incoming, |known| known.join(incoming));
                joined[param] = Some(shape);
                changed |= shape != self.shapes[param];
            }
        }
        changed
    }

    /// Lanes that left in earlier turns wait at the exits throughout a divergent loop.
    fn park_exits(&mut self, id: Loop) {
        let header = self.schedule.loops.loops[id].header;
        let source = self.schedule.parent[header].map_or(0, |preheader| self.schedule.index[preheader]);
        for exit in self.schedule.exits[id].clone() {
            park(&mut self.parking[header], Parked { target: self.schedule.index[exit], source });
            self.mark_parked(header, exit, header);
        }
    }

    /// Moves on from a block whose lanes go to `targets`.
    fn hop(&mut self, from: Block, targets: &[Block]) {
        let mut parking = self.parking[from].clone();
        let source = self.schedule.index[from];
        for &target in targets {
            let new = Parked { target: self.schedule.index[target], source };
            self.meet(new, park(&mut parking, new));
        }
        let Some((first, rest)) = parking.split_first() else { return };
        let next = self.schedule.order[first.target as usize];
        for &parked in rest {
            let other = park(&mut self.parking[next], parked);
            self.meet(parked, other);
        }
        for &target in targets.iter().filter(|&&target| target != next) {
            self.mark_parked(from, target, next);
        }
    }

    fn mark_parked(&mut self, from: Block, target: Block, next: Block) {
        self.blended.insert(target);
        let loops = &self.schedule.loops;
        for id in loops.around(from).take_while(|&id| !loops.contains(id, target)) {
            if loops.contains(id, next) {
                self.divergent_loops.insert(id);
            }
        }
    }

    /// Where control goes from a block whose lanes go to `targets`, or which has no lanes.
    pub fn next(&self, from: Block, targets: &[Block]) -> Block {
        let parked = self.parking[from].first().map(|parked| parked.target);
        let first = targets.iter().map(|&target| self.schedule.index[target]).chain(parked).min();
        self.schedule.order[first.expect("lanes are somewhere") as usize]
    }

    /// Whether a block has exactly the lanes that its parent in the schedule had.
    pub fn has_parent_mask(&self, block: Block) -> bool {
        let Some(parent) = self.schedule.parent[block] else { return true };
        self.parking[block].iter().all(|parked| parked.source < self.schedule.index[parent])
    }

    /// Whether a block has all the lanes that entered the function.
    pub fn has_all_lanes(&self, block: Block) -> bool {
        self.parking[block].is_empty()
    }

    pub fn is_blended(&self, block: Block) -> bool {
        self.blended.contains(block)
            && self.schedule.cfg.predecessors[block].len() > 1
            && self.schedule.loops.headed_by(block).is_none()
    }

    pub fn is_divergent(&self, id: Loop) -> bool {
        self.divergent_loops.contains(id)
    }

    /// The shape where the value is defined.
    pub fn shape(&self, value: Value) -> Shape {
        self.shapes[value]
    }

    /// Lanes that left a loop in different turns saw different values, whatever the shape inside.
    pub fn left_divergently(&self, value: Value, user: Block) -> bool {
        self.schedule.loops_left(value, user).any(|id| self.is_divergent(id))
    }

    pub fn shape_at(&self, value: Value, user: Block) -> Shape {
        match self.shapes[value] {
            shape if shape != Shape::Varying && !self.left_divergently(value, user) => shape,
            _ => Shape::Varying,
        }
    }
}
