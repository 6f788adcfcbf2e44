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
    /// The blocks in the order in which the depth-first search met them, each with its parent's index.
    search: Vec<(Block, u32)>,
}

impl Cfg {
    pub fn new(function: &Function) -> Self {
        let mut order = Vec::with_capacity(function.blocks.len());
        let mut seen = EntitySet::with_capacity(function.blocks.len());
        let mut stack = vec![(Block::ENTRY, 0, function.successors(Block::ENTRY))];
        let mut search = Vec::with_capacity(function.blocks.len());
        search.push((Block::ENTRY, 0));
        seen.insert(Block::ENTRY);
        while let Some((block, number, successors)) = stack.last_mut() {
            match successors.next_back() {
                Some(next) if seen.insert(next) => {
                    search.push((next, *number));
                    stack.push((next, search.len() as u32 - 1, function.successors(next)));
                }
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
        Self { order, predecessors, positions, search }
    }

    pub fn is_reachable(&self, block: Block) -> bool {
        self.positions[block].is_some()
    }

    /// The block's index in `order`. Unreachable blocks come last.
    pub fn position(&self, block: Block) -> u32 {
        self.positions[block].unwrap_or(u32::MAX)
    }
}

/// The dominator tree, by the method of Lengauer and Tarjan, which is near-linear for any graph.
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
        for (block, parent) in immediate_dominators(cfg) {
            parents[block] = Some(parent);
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

    /// The latest block that dominates both. It climbs from each in turn, so the shorter way decides the cost.
    pub fn common(&self, mut a: Block, mut b: Block) -> Block {
        while !self.dominates(a, b) {
            (a, b) = (b, self.parent(a).unwrap_or(Block::ENTRY));
        }
        a
    }

    /// For reachable blocks. A block dominates itself.
    pub fn dominates(&self, above: Block, below: Block) -> bool {
        self.span(above).contains(&self.spans[below].0)
    }
}

/// Each block but the entry with its immediate dominator. Blocks go by their place in `cfg.search` here.
fn immediate_dominators(cfg: &Cfg) -> impl Iterator<Item = (Block, Block)> + '_ {
    const NONE: u32 = u32::MAX;
    let count = cfg.search.len();
    let mut numbers = SecondaryMap::<Block, u32>::with_capacity(count);
    cfg.search.iter().zip(0..).for_each(|(&(block, _), number)| numbers[block] = number);
    let mut forest = Forest {
        nodes: (cfg.search.iter().zip(0..))
            .map(|(&(_, ancestor), number)| ForestNode { ancestor, semidominator: number, best: number })
            .collect(),
        path: Vec::new(),
    };
    // For each block, a linked list of those that it semidominates and that are not yet settled.
    let (mut first, mut next) = (vec![NONE; count], vec![NONE; count]);
    let mut dominators = vec![0; count];
    for number in (0..count).rev() {
        let mut waiting = first[number];
        while waiting != NONE {
            // Either this block dominates it, or it has the same dominator as `best`.
            let best = forest.best_above(waiting, number as u32);
            let is_own = forest.semidominator(best) == number as u32;
            dominators[waiting as usize] = if is_own { number as u32 } else { best };
            waiting = next[waiting as usize];
        }
        let (block, mut least) = cfg.search[number];
        for &source in &cfg.predecessors[block] {
            let best = forest.best_above(numbers[source], number as u32);
            least = least.min(forest.semidominator(best));
        }
        forest.nodes[number].semidominator = least;
        next[number] = std::mem::replace(&mut first[least as usize], number as u32);
    }
    (1..count).map(move |number| {
        if dominators[number] != forest.nodes[number].semidominator {
            dominators[number] = dominators[dominators[number] as usize];
        }
        (cfg.search[number].0, cfg.search[dominators[number] as usize].0)
    })
}

#[derive(Clone, Copy)]
struct ForestNode {
    ancestor: u32,
    semidominator: u32,
    /// The block with the least semidominator from this one up to, but without, `ancestor`.
    best: u32,
}

/// The tree of the depth-first search, whose paths are compressed as they are walked.
struct Forest {
    nodes: Vec<ForestNode>,
    path: Vec<u32>,
}

impl Forest {
    fn semidominator(&self, number: u32) -> u32 {
        self.nodes[number as usize].semidominator
    }

    /// The block with the least semidominator among `start` and its ancestors with numbers above `floor`.
    fn best_above(&mut self, start: u32, floor: u32) -> u32 {
        let mut top = start;
        while self.nodes[top as usize].ancestor > floor {
            self.path.push(top);
            top = self.nodes[top as usize].ancestor;
        }
        while let Some(below) = self.path.pop() {
            let above = self.nodes[top as usize];
            if self.semidominator(above.best) < self.semidominator(self.nodes[below as usize].best) {
                self.nodes[below as usize].best = above.best;
            }
            self.nodes[below as usize].ancestor = above.ancestor;
            top = below;
        }
        self.nodes[start as usize].best
    }
}
