//! Removes the transposes around code that treats all components of a vector alike.
//!
//! A `float4` is unzipped when it is loaded and zipped when it is stored. If the same operations act on two
//! components all the way from the loads to the store, they may as well act on the zipped vectors. The search
//! starts at each `Zip` and pairs up what it is made from, through loops too. Wider elements take one round for
//! each level of zipping.
//!
//! Requires: work-group IR without dead code. Cost: the function's size for each `Zip`, up to a limit.

use gantry_ir::cfg::{Cfg, Dominators};
use gantry_ir::loops::Loops;
use gantry_ir::{Block, Function, Loc, Op, SecondaryMap, Value};
use rustc_hash::FxHashMap;

/// Instructions times zips.
const MOST_WORK: usize = 400_000;

type Pair = [Value; 2];

/// Before an instruction, or else before the terminator.
type Place = (Block, Option<Value>);

pub fn untranspose(function: &mut Function) {
    let has = |function: &Function, wanted: fn(&Op) -> bool| super::arena::operations(function).any(wanted);
    if !has(function, |op| matches!(op, Op::Zip { .. }))
        || !has(function, |op| matches!(op, Op::Unzip { .. }))
    {
        return;
    }
    gantry_opt::clean(function);
    let mut map = Map::new(function);
    let insts = map.cfg.order.iter().flat_map(|&block| &function.blocks[block].insts);
    let seeds: Vec<Value> =
        insts.copied().filter(|&inst| matches!(function.op(inst), Op::Zip { high: false, .. })).collect();
    for seed in seeds.into_iter().take(MOST_WORK / function.instruction_count()) {
        let (Op::Zip { a, b, .. }, Some((block, _))) = (function.op(seed).clone(), map.places[seed]) else {
            continue;
        };
        let mut tree = Tree { gain: map.weight(block), ..Tree::new([a, b]) };
        tree.grow(function, &map, block);
        // The search for other uses reads the whole function, and can only lower the gain.
        let may_gain = tree.reaches_loads && tree.gain > 0;
        if may_gain && tree.find_outside_uses(function, &map) && tree.gain > 0 {
            tree.rewrite(function, &map);
            gantry_opt::clean(function);
            map = Map::new(function);
        }
    }
}

struct Map {
    cfg: Cfg,
    loops: Loops,
    /// A block, and 0 for its parameters or else the instruction's number from 1.
    places: SecondaryMap<Value, Option<(Block, usize)>>,
}

impl Map {
    fn new(function: &Function) -> Self {
        let cfg = Cfg::new(function);
        let mut places = SecondaryMap::with_capacity(function.values.len());
        for &block in &cfg.order {
            let data = &function.blocks[block];
            data.params.iter().for_each(|&param| places[param] = Some((block, 0)));
            data.insts.iter().zip(1..).for_each(|(&inst, number)| places[inst] = Some((block, number)));
        }
        Self { loops: Loops::new(&cfg, &Dominators::new(&cfg)), cfg, places }
    }

    /// Roughly how often a block runs.
    fn weight(&self, block: Block) -> i64 {
        1 << (3 * self.loops.depth(block).min(8))
    }

    fn later(&self, [a, b]: Pair) -> Value {
        if self.places[a] > self.places[b] { a } else { b }
    }
}

fn operands(op: &Op) -> Vec<Value> {
    let mut operands = Vec::new();
    op.for_each_operand(|operand| operands.push(operand));
    operands
}

/// The zipped form of a pair, if it takes no work.
fn ready_made(function: &Function, [a, b]: Pair) -> Option<Pair> {
    match (function.op(a), function.op(b)) {
        (&Op::Unzip { odd: false, a: low, b: high }, &Op::Unzip { odd: true, a: x, b: y })
            if [low, high] == [x, y] =>
        {
            Some([low, high])
        }
        (Op::Splat(_) | Op::Const(_) | Op::Undef, other) if function.op(a) == other => Some([a, a]),
        _ => (a == b && !function.ty(a).is_vector()).then_some([a, a]),
    }
}

/// The pairs of values that would be computed in zipped form.
struct Tree {
    root: Pair,
    pairs: Vec<Pair>,
    /// For each of those values, its pair's number.
    members: FxHashMap<Value, usize>,
    /// Pairs of shuffles saved, less those added, weighted by how often they run.
    gain: i64,
    reaches_loads: bool,
    outside_uses: Vec<(Place, Value)>,
}

impl Tree {
    fn new(root: Pair) -> Self {
        Self {
            root,
            pairs: Vec::new(),
            members: FxHashMap::default(),
            gain: 0,
            reaches_loads: false,
            outside_uses: Vec::new(),
        }
    }

    fn number_of(&self, pair: Pair) -> Option<usize> {
        self.members.get(&pair[0]).copied().filter(|&number| self.pairs[number] == pair)
    }

    fn grow(&mut self, function: &Function, map: &Map, start: Block) {
        let mut pending = vec![(self.root, start)];
        while let Some((pair, user)) = pending.pop() {
            if ready_made(function, pair).is_some() {
                if let (Op::Unzip { .. }, Some((block, _))) = (function.op(pair[0]), map.places[pair[0]]) {
                    self.gain += map.weight(block);
                    self.reaches_loads = true;
                }
            } else if self.number_of(pair).is_none() {
                match self.sources(function, map, pair) {
                    Some(sources) => {
                        self.members.extend(pair.map(|value| (value, self.pairs.len())));
                        self.pairs.push(pair);
                        pending.extend(sources);
                    }
                    None => {
                        let homes = pair.iter().filter_map(|&value| map.places[value]);
                        self.gain -= homes
                            .map(|(block, _)| map.weight(block).min(map.weight(user)))
                            .max()
                            .unwrap_or(0);
                    }
                }
            }
        }
    }

    /// The pairs that a pair is made from, and where, if its two values are made in the same way.
    fn sources(&self, function: &Function, map: &Map, [a, b]: Pair) -> Option<Vec<(Pair, Block)>> {
        let (block, other) = (map.places[a]?.0, map.places[b]?.0);
        if block != other || a == b || self.members.contains_key(&a) || self.members.contains_key(&b) {
            return None;
        }
        let (first, second) = (function.op(a), function.op(b));
        if (first, second) == (&Op::Param, &Op::Param) {
            let [a, b] = param_positions(function, block, [a, b]);
            let edges = |&source: &Block| {
                let edges =
                    function.blocks[source].terminator.edges().iter().filter(|edge| edge.target == block);
                edges.map(move |edge| ([edge.arguments[a], edge.arguments[b]], source))
            };
            return Some(map.cfg.predecessors[block].iter().flat_map(edges).collect());
        }
        let is_alike = match (first, second) {
            (Op::Unary(x, _), Op::Unary(y, _)) => x == y,
            (Op::Binary(x, ..), Op::Binary(y, ..)) => x == y,
            (Op::Cast(x, _), Op::Cast(y, _)) => x == y,
            (Op::Select(x, ..), Op::Select(y, ..)) => x == y && !function.ty(*x).is_vector(),
            (Op::Fma(..), Op::Fma(..)) => true,
            _ => false,
        };
        let pairs: Vec<(Pair, Block)> =
            operands(first).into_iter().zip(operands(second)).map(|pair| (pair.into(), block)).collect();
        let can_zip = |&([x, y], _): &(Pair, Block)| {
            function.ty(x) == function.ty(y)
                && (function.ty(x).scalar.bytes() >= 4 || !function.ty(x).is_vector())
        };
        (is_alike && pairs.iter().all(can_zip)).then_some(pairs)
    }

    /// Other code gets the old values by unzipping. Whether the new ones are there in time for that.
    fn find_outside_uses(&mut self, function: &Function, map: &Map) -> bool {
        for &block in &map.cfg.order {
            let data = &function.blocks[block];
            let mut uses = Vec::new();
            for &inst in data
                .insts
                .iter()
                .filter(|&&inst| !self.members.contains_key(&inst) && !self.is_root_zip(function.op(inst)))
            {
                function.op(inst).for_each_operand(|value| {
                    uses.extend(self.members.contains_key(&value).then_some((Some(inst), value)))
                });
            }
            for edge in data.terminator.edges() {
                let passed = function.blocks[edge.target].params.iter().zip(&edge.arguments);
                let outside = passed.filter(|(param, value)| {
                    !self.members.contains_key(param) && self.members.contains_key(value)
                });
                uses.extend(outside.map(|(_, &value)| (None, value)));
            }
            for (user, value) in uses {
                let ready = map.places[map.later(self.pairs[self.members[&value]])];
                if user.is_some_and(|user| {
                    ready.is_some_and(|(home, _)| home == block) && map.places[user] <= ready
                }) {
                    return false;
                }
                self.gain -= map.weight(block);
                self.outside_uses.push(((block, user), value));
            }
        }
        // A value that is zipped as it stands must keep its old form, which a member does not.
        let is_whole = |(pair, _): (Pair, Block)| {
            self.number_of(pair).is_some() || pair.iter().all(|value| !self.members.contains_key(value))
        };
        let unclaimed = Self::new(self.root);
        self.pairs.iter().all(|&pair| {
            unclaimed.sources(function, map, pair).is_some_and(|sources| sources.into_iter().all(is_whole))
        })
    }

    fn is_root_zip(&self, op: &Op) -> bool {
        matches!(*op, Op::Zip { a, b, .. } if [a, b] == self.root)
    }

    fn rewrite(&self, function: &mut Function, map: &Map) {
        let mut edit = Edit { tree: self, function, zipped: Vec::new(), insertions: FxHashMap::default() };
        for &[a, _] in &self.pairs {
            let ty = edit.function.ty(a);
            edit.zipped.push([(); 2].map(|()| edit.function.add_value(Op::Param, ty, Loc::NONE)));
        }
        (0..self.pairs.len()).for_each(|number| edit.define(number, map));
        for &((block, user), old) in &self.outside_uses {
            let number = self.members[&old];
            let [a, b] = edit.zipped[number];
            let new = edit.insert((block, user), Op::Unzip { odd: old == self.pairs[number][1], a, b }, old);
            let swap = |value: Value| if value == old { new } else { value };
            match user {
                Some(user) => edit.function.values[user].op.map_operands(swap),
                None => edit.function.blocks[block].terminator.map_operands(swap),
            }
        }
        let halves = edit.known(self.root).expect("a tree that reaches a load holds its root");
        let is_root = |inst: &Value| self.is_root_zip(edit.function.op(*inst));
        let zips: Vec<Value> =
            edit.function.blocks.values().flat_map(|block| &block.insts).copied().filter(is_root).collect();
        let half_of = |zip: Value| {
            (zip, halves[usize::from(matches!(edit.function.op(zip), Op::Zip { high: true, .. }))])
        };
        let replacements: FxHashMap<Value, Value> = zips.into_iter().map(half_of).collect();
        edit.finish();
        function.map_operands(|value| *replacements.get(&value).unwrap_or(&value));
    }
}

fn param_positions(function: &Function, block: Block, pair: Pair) -> [usize; 2] {
    pair.map(|value| function.blocks[block].params.iter().position(|&param| param == value).unwrap_or(0))
}

struct Edit<'a> {
    tree: &'a Tree,
    function: &'a mut Function,
    /// The low and high half of each pair of the tree.
    zipped: Vec<Pair>,
    insertions: FxHashMap<Place, Vec<Value>>,
}

impl Edit<'_> {
    fn insert(&mut self, place: Place, op: Op, like: Value) -> Value {
        let value = self.function.add_value(op, self.function.ty(like), self.function.values[like].loc);
        self.insertions.entry(place).or_default().push(value);
        value
    }

    fn known(&self, pair: Pair) -> Option<Pair> {
        ready_made(self.function, pair)
            .or_else(|| self.tree.number_of(pair).map(|number| self.zipped[number]))
    }

    fn zip(&mut self, [a, b]: Pair, place: Place) -> Pair {
        self.known([a, b])
            .unwrap_or_else(|| [false, true].map(|high| self.insert(place, Op::Zip { high, a, b }, a)))
    }

    fn define(&mut self, number: usize, map: &Map) {
        let (pair, halves) = (self.tree.pairs[number], self.zipped[number]);
        let (block, _) = map.places[pair[0]].expect("a member stands in a block");
        if *self.function.op(pair[0]) == Op::Param {
            let positions = param_positions(self.function, block, pair);
            self.function.blocks[block].params.extend(halves);
            for sources in map.cfg.predecessors[block].chunk_by(|a, b| a == b) {
                for index in 0..self.function.blocks[sources[0]].terminator.edges().len() {
                    let edge = &self.function.blocks[sources[0]].terminator.edges()[index];
                    if edge.target == block {
                        let arguments =
                            self.zip(positions.map(|position| edge.arguments[position]), (sources[0], None));
                        self.function.blocks[sources[0]].terminator.edges_mut()[index]
                            .arguments
                            .extend(arguments);
                    }
                }
            }
            return;
        }
        let place = (block, Some(map.later(pair)));
        let [first, second] = pair.map(|value| operands(self.function.op(value)));
        let sources: Vec<Pair> =
            first.into_iter().zip(second).map(|pair| self.zip(pair.into(), place)).collect();
        for (half, value) in halves.into_iter().enumerate() {
            let (mut data, mut sources) = (self.function.values[pair[0]].clone(), sources.iter());
            data.op.map_operands(|old| sources.next().map_or(old, |source| source[half]));
            self.function.values[value] = data;
            self.insertions.entry(place).or_default().push(value);
        }
    }

    fn finish(mut self) {
        for (block, data) in self.function.blocks.iter_mut() {
            for inst in std::mem::take(&mut data.insts).into_iter().map(Some).chain([None]) {
                data.insts.extend(self.insertions.remove(&(block, inst)).into_iter().flatten().chain(inst));
            }
        }
    }
}
