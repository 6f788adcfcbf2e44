//! The forest of natural loops. Cycles that have several entries are not loops here.

use crate::cfg::{Cfg, Dominators};
use crate::ssa::follow;
use crate::{Block, PrimaryMap, SecondaryMap};
use cranelift_entity::entity_impl;
use std::ops::Range;

/// A loop's number is greater than those of the loops inside it.
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Loop(u32);
entity_impl!(Loop, "loop");

pub struct LoopData {
    pub header: Block,
    pub parent: Option<Loop>,
    /// 1 for an outermost loop.
    pub depth: u32,
    /// The places of this loop and of those inside it in a preorder of the forest.
    span: Range<u32>,
}

pub struct Loops {
    pub loops: PrimaryMap<Loop, LoopData>,
    /// The innermost loop of each block.
    pub innermost: SecondaryMap<Block, Option<Loop>>,
    /// Whether every cycle is a natural loop.
    pub reducible: bool,
}

impl Loops {
    pub fn new(cfg: &Cfg, dominators: &Dominators) -> Self {
        let mut found = Self { loops: PrimaryMap::new(), innermost: SecondaryMap::new(), reducible: true };
        let mut enclosing = SecondaryMap::new();
        for &header in cfg.order.iter().rev() {
            let mut latches = Vec::new();
            for &source in &cfg.predecessors[header] {
                if dominators.dominates(header, source) {
                    latches.push(source);
                } else if cfg.position(source) >= cfg.position(header) {
                    found.reducible = false;
                }
            }
            if !latches.is_empty() {
                found.collect(cfg, header, latches, &mut enclosing);
            }
        }
        found.number();
        found
    }

    /// Turns each span from a size into places, outer loops first, and sets the depths.
    fn number(&mut self) {
        let (mut next_outermost, mut next_inside) = (0, SecondaryMap::<Loop, u32>::new());
        for id in self.loops.keys().rev() {
            let (parent, size) = (self.loops[id].parent, self.loops[id].span.end);
            let next = parent.map_or(&mut next_outermost, |outer| &mut next_inside[outer]);
            let start = std::mem::replace(next, *next + size);
            next_inside[id] = start + 1;
            self.loops[id].span = start..start + size;
            self.loops[id].depth = 1 + parent.map_or(0, |outer| self.loops[outer].depth);
        }
    }

    /// Walks back from the latches to the header, stepping over inner loops whole. `enclosing` leads from a loop
    /// to some loop around it.
    fn collect(
        &mut self,
        cfg: &Cfg,
        header: Block,
        mut pending: Vec<Block>,
        enclosing: &mut SecondaryMap<Loop, Option<Loop>>,
    ) {
        let id = self.loops.push(LoopData { header, parent: None, depth: 0, span: 0..1 });
        self.innermost[header] = Some(id);
        while let Some(block) = pending.pop() {
            match self.innermost[block].map(|inner| follow(enclosing, inner)) {
                None => {
                    self.innermost[block] = Some(id);
                    pending.extend(&cfg.predecessors[block]);
                }
                Some(inner) if inner != id => {
                    self.loops[inner].parent = Some(id);
                    enclosing[inner] = Some(id);
                    self.loops[id].span.end += self.loops[inner].span.end;
                    pending.extend(&cfg.predecessors[self.loops[inner].header]);
                }
                Some(_) => {}
            }
        }
    }

    /// The loops that hold a block, innermost first.
    pub fn around(&self, block: Block) -> impl Iterator<Item = Loop> + '_ {
        std::iter::successors(self.innermost[block], |&id| self.loops[id].parent)
    }

    pub fn contains(&self, id: Loop, block: Block) -> bool {
        self.innermost[block].is_some_and(|inner| self.loops[id].span.contains(&self.loops[inner].span.start))
    }

    pub fn depth(&self, block: Block) -> u32 {
        self.innermost[block].map_or(0, |id| self.loops[id].depth)
    }

    pub fn headed_by(&self, block: Block) -> Option<Loop> {
        self.innermost[block].filter(|&id| self.loops[id].header == block)
    }
}
