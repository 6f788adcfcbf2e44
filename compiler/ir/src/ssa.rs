//! Turns assignable variables into SSA values.
//!
//! A read gives a placeholder. Once the control flow is complete, parameters are placed on the iterated
//! dominance frontiers of the assignments, but only where a read needs them, and placeholders are replaced.
//! The search keeps below the block that dominates all mentions of a variable, unless a read looks past that block.
//! Otherwise each variable of a deep nest would visit every join around it.
//!
//! Requires: within a block, reads and assignments are recorded in program order.
//! Cost: near-linear in the reads, the assignments and the parameters placed.

use crate::cfg::{Blocks, Cfg, Dominators};
use crate::{Block, BlockData, EntityRef, Function, Loc, Op, PrimaryMap, SecondaryMap, Type, Value};
use cranelift_entity::entity_impl;
use rustc_hash::FxHashMap;

#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Variable(u32);
entity_impl!(Variable, "var");

#[derive(Default)]
pub struct Variables {
    types: PrimaryMap<Variable, Type>,
    /// The value that a variable has at the end of a block, so far.
    current: FxHashMap<(Block, Variable), Value>,
    assignments: Vec<(Variable, Block)>,
    /// Placeholders for the value that a variable has at the start of a block.
    reads: Vec<(Variable, Block, Value)>,
}

impl Variables {
    pub fn declare(&mut self, ty: Type) -> Variable {
        self.types.push(ty)
    }

    pub fn assign(&mut self, block: Block, variable: Variable, value: Value) {
        self.current.insert((block, variable), value);
        self.assignments.push((variable, block));
    }

    /// A variable that nothing has assigned is undefined.
    pub fn read(&mut self, function: &mut Function, block: Block, variable: Variable) -> Value {
        *self.current.entry((block, variable)).or_insert_with(|| {
            let placeholder = function.add_value(Op::Param, self.types[variable], Loc::NONE);
            self.reads.push((variable, block, placeholder));
            placeholder
        })
    }

    /// Replaces every placeholder, and empties the blocks that the entry does not reach.
    pub fn resolve(mut self, function: &mut Function) {
        let cfg = Cfg::new(function);
        for (_, data) in function.blocks.iter_mut().filter(|(block, _)| !cfg.is_reachable(*block)) {
            *data = BlockData::default();
        }
        self.reads.retain(|&(_, block, _)| cfg.is_reachable(block));
        if self.reads.is_empty() {
            return;
        }
        self.assignments.retain(|&(_, block)| cfg.is_reachable(block));
        self.assignments.sort_unstable();
        self.assignments.dedup();
        self.reads.sort_unstable();

        let dominators = Dominators::new(&cfg);
        let frontiers = frontiers(&cfg, &dominators);
        let mut replacements = SecondaryMap::<Value, Option<Value>>::with_capacity(function.values.len());
        let mut search = Search::new(&cfg, &dominators, &frontiers, &self.current);
        for reads in self.reads.chunk_by(|a, b| a.0 == b.0) {
            let variable = reads[0].0;
            let first = self.assignments.partition_point(|&(other, _)| other < variable);
            let own = self.assignments[first..].iter().take_while(|&&(other, _)| other == variable);
            let (assigners, readers) =
                (own.map(|&(_, block)| block), reads.iter().map(|&(_, block, _)| block));
            let scope = dominator_of_all(&dominators, assigners.clone().chain(readers));
            search.begin(variable, self.types[variable], assigners, scope);
            for &(_, block, placeholder) in reads {
                replacements[placeholder] = Some(search.at_start(function, block));
            }
            search.add_arguments(function);
        }
        function.map_operands(|value| follow(&mut replacements, value));
    }
}

/// The end of a chain of replacements. It shortens the chain, so that long ones are walked once.
pub fn follow<K: EntityRef>(replacements: &mut SecondaryMap<K, Option<K>>, value: K) -> K {
    let mut end = value;
    while let Some(next) = replacements[end] {
        end = next;
    }
    let mut link = value;
    while link != end {
        link = replacements[link].replace(end).unwrap_or(end);
    }
    end
}

fn dominator_of_all(dominators: &Dominators, blocks: impl Iterator<Item = Block> + Clone) -> Block {
    let place = |block: &Block| dominators.span(*block).start;
    let ends = blocks.clone().min_by_key(place).zip(blocks.max_by_key(place));
    ends.map_or(Block::ENTRY, |(first, last)| dominators.common(first, last))
}

fn frontiers(cfg: &Cfg, dominators: &Dominators) -> SecondaryMap<Block, Blocks> {
    let mut frontiers = SecondaryMap::<Block, Blocks>::new();
    for &join in cfg.order.iter().filter(|&&block| cfg.predecessors[block].len() > 1) {
        for &source in &cfg.predecessors[join] {
            let mut runner = Some(source);
            while let Some(block) = runner.filter(|_| runner != dominators.parent(join)) {
                if frontiers[block].last() == Some(&join) {
                    break;
                }
                frontiers[block].push(join);
                runner = dominators.parent(block);
            }
        }
    }
    frontiers
}

/// What is known of one block for the variable that `variable` names.
#[derive(Clone, Copy, Default)]
struct Marks {
    variable: Option<Variable>,
    assigned: bool,
    join: bool,
    param: Option<Value>,
}

/// Finds the values of one variable at a time.
struct Search<'a> {
    cfg: &'a Cfg,
    dominators: &'a Dominators,
    frontiers: &'a SecondaryMap<Block, Blocks>,
    at_end: &'a FxHashMap<(Block, Variable), Value>,
    /// Only the joins strictly below this block are known. Those elsewhere cannot add to them.
    scope: Block,
    variable: Variable,
    ty: Type,
    marks: SecondaryMap<Block, Marks>,
    /// The blocks that assign the variable or may need a parameter for it.
    definers: Vec<Block>,
    /// The nearest of those that dominates the blocks from each position in the dominator tree's preorder on.
    reaches: Vec<(u32, Option<Block>)>,
    /// Blocks whose new parameter has no arguments yet.
    unfilled: Vec<Block>,
}

impl<'a> Search<'a> {
    fn new(
        cfg: &'a Cfg,
        dominators: &'a Dominators,
        frontiers: &'a SecondaryMap<Block, Blocks>,
        at_end: &'a FxHashMap<(Block, Variable), Value>,
    ) -> Self {
        let (variable, ty, marks) = (Variable(0), Type::VOID, SecondaryMap::with_capacity(cfg.order.len()));
        let (definers, reaches, unfilled) = Default::default();
        Self {
            cfg,
            dominators,
            frontiers,
            at_end,
            scope: Block::ENTRY,
            variable,
            ty,
            marks,
            definers,
            reaches,
            unfilled,
        }
    }

    fn marks(&mut self, block: Block) -> &mut Marks {
        let (marks, variable) = (&mut self.marks[block], Some(self.variable));
        if marks.variable != variable {
            *marks = Marks { variable, ..Marks::default() };
        }
        marks
    }

    fn begin(
        &mut self,
        variable: Variable,
        ty: Type,
        assignments: impl Iterator<Item = Block>,
        scope: Block,
    ) {
        (self.variable, self.ty) = (variable, ty);
        let mut definers = std::mem::take(&mut self.definers);
        definers.clear();
        definers.extend(assignments);
        definers.iter().for_each(|&block| self.marks(block).assigned = true);
        self.definers = definers;
        self.find_joins(scope);
    }

    fn is_in_scope(&self, block: Block) -> bool {
        block != self.scope && self.dominators.dominates(self.scope, block)
    }

    fn find_joins(&mut self, scope: Block) {
        self.scope = scope;
        let mut definers = std::mem::take(&mut self.definers);
        let mut next = 0;
        while let Some(&block) = definers.get(next) {
            for &join in &self.frontiers[block] {
                if !self.is_in_scope(join) {
                    continue;
                }
                let marks = self.marks(join);
                if !std::mem::replace(&mut marks.join, true) && !marks.assigned {
                    definers.push(join);
                }
            }
            next += 1;
        }
        definers.sort_unstable_by_key(|&block| self.dominators.span(block).start);
        self.definers = definers;
        self.find_reaches();
    }

    fn find_reaches(&mut self) {
        self.reaches.clear();
        let mut open = Blocks::new();
        for next in self.definers.iter().copied().map(Some).chain([None]) {
            let start = next.map_or(u32::MAX, |block| self.dominators.span(block).start);
            while let Some(end) = open.last().map(|&block| self.dominators.span(block).end)
                && end <= start
            {
                open.pop();
                self.reaches.push((end, open.last().copied()));
            }
            open.extend(next);
            self.reaches.push((start, next));
        }
    }

    fn at_start(&mut self, function: &mut Function, block: Block) -> Value {
        if self.marks(block).join {
            return self.param_of(function, block);
        }
        let nearest = self.dominators.parent(block).and_then(|parent| {
            let position = self.dominators.span(parent).start;
            self.reaches[..self.reaches.partition_point(|&(start, _)| start <= position)].last()?.1
        });
        match nearest {
            None if self.scope != Block::ENTRY => {
                self.find_joins(Block::ENTRY);
                self.at_start(function, block)
            }
            None => function.undef(self.ty),
            Some(above) if self.marks(above).assigned => self.at_end[&(above, self.variable)],
            Some(join) => self.param_of(function, join),
        }
    }

    fn param_of(&mut self, function: &mut Function, join: Block) -> Value {
        self.marks(join).param.unwrap_or_else(|| {
            self.unfilled.push(join);
            let param = function.add_param(join, self.ty);
            *self.marks(join).param.insert(param)
        })
    }

    fn add_arguments(&mut self, function: &mut Function) {
        while let Some(join) = self.unfilled.pop() {
            for sources in self.cfg.predecessors[join].chunk_by(|a, b| a == b) {
                let source = sources[0];
                let value = match self.marks(source).assigned {
                    true => self.at_end[&(source, self.variable)],
                    false => self.at_start(function, source),
                };
                let edges = function.blocks[source].terminator.edges_mut().iter_mut();
                edges.filter(|edge| edge.target == join).for_each(|edge| edge.arguments.push(value));
            }
        }
    }
}
