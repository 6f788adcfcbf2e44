//! A dominator tree that grows at its leaves and answers in logarithmic time, by Myers's jump pointers.

use gantry_ir::{Block, PrimaryMap};

#[derive(Clone, Copy)]
struct Node {
    parent: Block,
    /// An ancestor whose depth depends on this node's depth alone.
    jump: Block,
    depth: u32,
}

pub struct GrowingTree {
    nodes: PrimaryMap<Block, Node>,
}

impl GrowingTree {
    pub fn new() -> Self {
        Self { nodes: [Node { parent: Block::ENTRY, jump: Block::ENTRY, depth: 0 }].into_iter().collect() }
    }

    /// Adds the block with the next number.
    pub fn add_below(&mut self, parent: Block) {
        let near = self.nodes[parent];
        let far = self.nodes[near.jump];
        let equal_jumps = near.depth - far.depth == far.depth - self.nodes[far.jump].depth;
        self.nodes.push(Node {
            parent,
            jump: if equal_jumps { far.jump } else { parent },
            depth: near.depth + 1,
        });
    }

    fn ancestor_at(&self, mut block: Block, depth: u32) -> Block {
        while self.nodes[block].depth > depth {
            let node = self.nodes[block];
            block = if self.nodes[node.jump].depth >= depth { node.jump } else { node.parent };
        }
        block
    }

    pub fn is_ancestor(&self, above: Block, below: Block) -> bool {
        above == Block::ENTRY || self.ancestor_at(below, self.nodes[above].depth) == above
    }

    pub fn common_ancestor(&self, a: Block, b: Block) -> Block {
        let depth = self.nodes[a].depth.min(self.nodes[b].depth);
        let (mut a, mut b) = (self.ancestor_at(a, depth), self.ancestor_at(b, depth));
        while a != b {
            let (left, right) = (self.nodes[a], self.nodes[b]);
            (a, b) =
                if left.jump == right.jump { (left.parent, right.parent) } else { (left.jump, right.jump) };
        }
        a
    }
}
