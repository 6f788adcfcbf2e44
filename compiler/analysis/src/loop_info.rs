//! A function's control flow, dominators and loops together.

use gantry_ir::cfg::{Cfg, Dominators};
use gantry_ir::loops::{Loop, Loops};
use gantry_ir::{Block, Edge, Function, SecondaryMap, Terminator};

pub struct LoopInfo {
    pub cfg: Cfg,
    pub dominators: Dominators,
    pub loops: Loops,
}

impl LoopInfo {
    pub fn new(function: &Function) -> Self {
        Self::of(Cfg::new(function))
    }

    pub fn of(cfg: Cfg) -> Self {
        let dominators = Dominators::new(&cfg);
        let loops = Loops::new(&cfg, &dominators);
        Self { cfg, dominators, loops }
    }

    /// Analyses a function after giving each loop a block that only jumps to its header and is its only way in.
    pub fn with_preheaders(function: &mut Function) -> Self {
        let info = Self::new(function);
        let blocks_before = function.blocks.len();
        for (id, data) in &info.loops.loops {
            let mut entries = info.entries(id);
            if let (Some(only), None) = (entries.next(), entries.next()) {
                // The arguments stay as they are, so that the first values of counters can be seen.
                if let Terminator::Branch(_, [first, _]) = &function.blocks[only].terminator {
                    let preheader = function.split_edge(only, usize::from(first.target != data.header));
                    function.blocks[preheader].cold = function.blocks[data.header].cold;
                }
                continue;
            }
            let preheader = function.add_block();
            let header = function.blocks[data.header].clone();
            let arguments = header
                .params
                .iter()
                .map(|&param| function.add_param(preheader, function.ty(param)))
                .collect();
            let block = &mut function.blocks[preheader];
            block.terminator = Terminator::Jump(Edge { target: data.header, arguments });
            (block.loc, block.cold) = (header.loc, header.cold);
            for source in info.entries(id) {
                let edges = function.blocks[source].terminator.edges_mut().iter_mut();
                edges.filter(|edge| edge.target == data.header).for_each(|edge| edge.target = preheader);
            }
        }
        if function.blocks.len() == blocks_before { info } else { Self::new(function) }
    }

    pub fn header(&self, id: Loop) -> Block {
        self.loops.loops[id].header
    }

    /// The blocks outside a loop that lead to its header, once for each edge.
    pub fn entries(&self, id: Loop) -> impl Iterator<Item = Block> + '_ {
        let header = self.header(id);
        self.cfg.predecessors[header]
            .iter()
            .copied()
            .filter(move |&source| !self.dominators.dominates(header, source))
    }

    pub fn latches(&self, id: Loop) -> impl Iterator<Item = Block> + '_ {
        let header = self.header(id);
        self.cfg.predecessors[header]
            .iter()
            .copied()
            .filter(move |&source| self.dominators.dominates(header, source))
    }

    /// Requires [`Self::with_preheaders`].
    pub fn preheader(&self, id: Loop) -> Block {
        self.dominators.parent(self.header(id)).unwrap_or(Block::ENTRY)
    }

    /// Whether every iteration that goes round again runs the block.
    pub fn runs_each_iteration(&self, id: Loop, block: Block) -> bool {
        self.latches(id).all(|latch| self.dominators.dominates(block, latch))
    }

    /// The loops that hold no other, each with its blocks in order.
    pub fn innermost_loops(&self) -> impl Iterator<Item = (Loop, Vec<Block>)> {
        let mut blocks = SecondaryMap::<Loop, Vec<Block>>::new();
        for &block in &self.cfg.order {
            self.loops.innermost[block].into_iter().for_each(|id| blocks[id].push(block));
        }
        self.loops.loops.values().filter_map(|data| data.parent).for_each(|outer| blocks[outer].clear());
        let all = self.loops.loops.keys().map(move |id| (id, std::mem::take(&mut blocks[id])));
        all.filter(|(_, blocks)| !blocks.is_empty())
    }

    /// The edges that leave each loop, as a block and an index.
    pub fn exits(&self, function: &Function) -> SecondaryMap<Loop, Vec<(Block, usize)>> {
        let mut exits = SecondaryMap::<Loop, Vec<_>>::new();
        for &block in &self.cfg.order {
            for (index, target) in function.successors(block).enumerate() {
                for id in self.loops.around(block).take_while(|&id| !self.loops.contains(id, target)) {
                    exits[id].push((block, index));
                }
            }
        }
        exits
    }
}

/// The edges from `source` to `target`.
pub fn edges_between(function: &Function, source: Block, target: Block) -> impl Iterator<Item = &Edge> {
    function.blocks[source].terminator.edges().iter().filter(move |edge| edge.target == target)
}
