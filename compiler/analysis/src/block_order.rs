//! The order in which a bundle visits blocks.
//!
//! In canonical form there is one `Return`; a branch's targets have no other predecessor and no parameters;
//! and a loop's header is entered by one jump from its preheader and one from its latch.
//!
//! The order is a preorder of the dominator tree in which the blocks after a loop hang from its preheader.
//! So a loop is one run of blocks, from header to latch, and so is every other subtree.
//!
//! Requires: canonical, reducible control flow. Cost: linear in blocks times loop depth.

use gantry_ir::cfg::{Blocks, Cfg, Dominators};
use gantry_ir::loops::{Loop, Loops};
use gantry_ir::{Block, Function, SecondaryMap, Value};

pub struct BlockOrder {
    pub cfg: Cfg,
    pub loops: Loops,
    pub order: Vec<Block>,
    /// Each block's place in `order`.
    pub index: SecondaryMap<Block, u32>,
    /// Where in `order` each block's subtree ends.
    pub subtree_end: SecondaryMap<Block, u32>,
    pub parent: SecondaryMap<Block, Option<Block>>,
    pub children: SecondaryMap<Block, Blocks>,
    /// The blocks outside each loop that it branches to.
    pub exits: SecondaryMap<Loop, Blocks>,
    /// The block that defines each value.
    pub home: SecondaryMap<Value, Option<Block>>,
}

impl BlockOrder {
    pub fn new(function: &Function) -> Self {
        let cfg = Cfg::new(function);
        let dominators = Dominators::new(&cfg);
        let loops = Loops::new(&cfg, &dominators);
        assert!(loops.reducible, "control flow is irreducible");
        let mut parent = SecondaryMap::new();
        let mut children = SecondaryMap::<Block, Blocks>::new();
        let mut exits = SecondaryMap::<Loop, Blocks>::new();
        for &block in &cfg.order {
            let Some(dominator) = dominators.parent(block) else { continue };
            let left = loops.around(dominator).take_while(|&id| !loops.contains(id, block));
            let is_exit = cfg.predecessors[block].len() == 1;
            let outermost = left.inspect(|&id| exits[id].extend(is_exit.then_some(block))).last();
            let above =
                outermost.and_then(|id| dominators.parent(loops.loops[id].header)).unwrap_or(dominator);
            parent[block] = Some(above);
            children[above].push(block);
        }
        let mut order = Vec::with_capacity(cfg.order.len());
        let mut index = SecondaryMap::new();
        let mut stack = vec![Block::ENTRY];
        while let Some(block) = stack.pop() {
            index[block] = order.len() as u32;
            order.push(block);
            stack.extend(children[block].iter().rev());
        }
        let mut subtree_end = SecondaryMap::<Block, u32>::new();
        for &block in order.iter().rev() {
            subtree_end[block] = children[block].last().map_or(index[block] + 1, |&last| subtree_end[last]);
        }
        Self {
            cfg,
            loops,
            order,
            index,
            subtree_end,
            parent,
            children,
            exits,
            home: function.defining_blocks(),
        }
    }

    /// The loops that hold the definition of `value` but not `user`, innermost first.
    pub fn loops_left(&self, value: Value, user: Block) -> impl Iterator<Item = Loop> + '_ {
        let innermost = self.home[value].and_then(|home| self.loops.innermost[home]);
        std::iter::successors(innermost, |&id| self.loops.loops[id].parent)
            .take_while(move |&id| !self.loops.contains(id, user))
    }

    pub fn is_back_edge(&self, from: Block, to: Block) -> bool {
        self.index[to] <= self.index[from]
    }
}
