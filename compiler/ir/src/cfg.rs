//! The order, predecessors and dominators of the blocks that the entry reaches.

use crate::{Block, EntitySet, Function, SecondaryMap};
use smallvec::SmallVec;

pub type Blocks = SmallVec<[Block; 4]>;

pub struct Cfg {
    /// Reverse postorder, in which a branch's first edge comes before its second.
    pub order: Vec<Block>,
    /// One entry for each edge, in the order of `order`.
    pub predecessors: SecondaryMap<Block, Blocks>,
    positions: SecondaryMap<Block, Option<u32>>,
}

impl Cfg {
    pub fn new(function: &Function) -> Self {
        let mut order = Vec::with_capacity(function.blocks.len());
        let mut seen = EntitySet::with_capacity(function.blocks.len());
        let mut stack = vec![(Block::ENTRY, function.successors(Block::ENTRY))];
        seen.insert(Block::ENTRY);
        while let Some((block, successors)) = stack.last_mut() {
            match successors.next_back() {
                Some(next) if seen.insert(next) => stack.push((next, function.successors(next))),
                Some(_) => {}
                None => {
                    order.push(*block);
                    stack.pop();
                }
            }
        }
        order.reverse();
        let mut predecessors = SecondaryMap::<Block, Blocks>::with_capacity(function.blocks.len());
        let mut positions = SecondaryMap::with_capacity(function.blocks.len());
        for (&block, position) in order.iter().zip(0..) {
            positions[block] = Some(position);
            function.successors(block).for_each(|next| predecessors[next].push(block));
        }
        Self { order, predecessors, positions }
    }

    pub fn is_reachable(&self, block: Block) -> bool {
        self.positions[block].is_some()
    }

    /// The block's index in `order`. Unreachable blocks come last.
    pub fn position(&self, block: Block) -> u32 {
        self.positions[block].unwrap_or(u32::MAX)
    }
}

/// The dominator tree, by the iterative method of Cooper, Harvey and Kennedy.
pub struct Dominators {
    parents: SecondaryMap<Block, Option<Block>>,
    /// In reverse postorder.
    pub children: SecondaryMap<Block, Blocks>,
    /// Each block comes right before the blocks that it dominates.
    pub preorder: Vec<Block>,
    /// The part of `preorder` that each block dominates.
    spans: SecondaryMap<Block, (u32, u32)>,
}

impl Dominators {
    pub fn new(cfg: &Cfg) -> Self {
        let mut parents = SecondaryMap::with_capacity(cfg.order.len());
        for (&block, &parent) in cfg.order.iter().zip(&parent_positions(cfg)).skip(1) {
            parents[block] = Some(cfg.order[parent as usize]);
        }
        let mut children = SecondaryMap::<Block, Blocks>::with_capacity(cfg.order.len());
        for &block in &cfg.order {
            if let Some(parent) = parents[block] {
                children[parent].push(block);
            }
        }
        let mut preorder = Vec::with_capacity(cfg.order.len());
        let mut spans = SecondaryMap::<Block, (u32, u32)>::with_capacity(cfg.order.len());
        let mut stack = vec![Block::ENTRY];
        while let Some(block) = stack.pop() {
            spans[block] = (preorder.len() as u32, preorder.len() as u32 + 1);
            preorder.push(block);
            stack.extend(children[block].iter().rev());
        }
        for &block in preorder.iter().rev() {
            if let Some(parent) = parents[block] {
                spans[parent].1 = spans[parent].1.max(spans[block].1);
            }
        }
        Self { parents, children, preorder, spans }
    }

    /// The immediate dominator.
    pub fn parent(&self, block: Block) -> Option<Block> {
        self.parents[block]
    }

    /// The positions in `preorder` of the blocks that this one dominates.
    pub fn span(&self, block: Block) -> std::ops::Range<u32> {
        self.spans[block].0..self.spans[block].1
    }

    /// For reachable blocks. A block dominates itself.
    pub fn dominates(&self, above: Block, below: Block) -> bool {
        self.span(above).contains(&self.spans[below].0)
    }
}

fn parent_positions(cfg: &Cfg) -> Vec<u32> {
    const UNKNOWN: u32 = u32::MAX;
    let mut parents = vec![UNKNOWN; cfg.order.len()];
    parents[0] = 0;
    let mut changed = true;
    while std::mem::take(&mut changed) {
        for (position, &block) in cfg.order.iter().enumerate().skip(1) {
            // Latest first: a join of many exits from one chain then costs a single walk up that chain.
            let sources = cfg.predecessors[block].iter().rev().map(|&source| cfg.position(source));
            let known = sources.filter(|&source| parents[source as usize] != UNKNOWN);
            let common = known.reduce(|mut a, mut b| {
                while a != b {
                    let later = if a > b { &mut a } else { &mut b };
                    *later = parents[*later as usize];
                }
                a
            });
            let common = common.unwrap_or(UNKNOWN);
            changed |= std::mem::replace(&mut parents[position], common) != common;
        }
    }
    parents
}
