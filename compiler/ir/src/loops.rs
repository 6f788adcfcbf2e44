//! The forest of natural loops. Cycles that have several entries are not loops here.

use crate::cfg::{Cfg, Dominators};
use crate::{Block, PrimaryMap, SecondaryMap};
use cranelift_entity::entity_impl;

/// A loop's number is greater than those of the loops inside it.
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Loop(u32);
entity_impl!(Loop, "loop");

pub struct LoopData {
    pub header: Block,
    pub parent: Option<Loop>,
    /// 1 for an outermost loop.
    pub depth: u32,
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
                found.collect(cfg, header, latches);
            }
        }
        for id in found.loops.keys().rev() {
            found.loops[id].depth = 1 + found.loops[id].parent.map_or(0, |outer| found.loops[outer].depth);
        }
        found
    }

    /// Walks back from the latches to the header, stepping over inner loops whole.
    fn collect(&mut self, cfg: &Cfg, header: Block, mut pending: Vec<Block>) {
        let id = self.loops.push(LoopData { header, parent: None, depth: 0 });
        self.innermost[header] = Some(id);
        while let Some(block) = pending.pop() {
            match self.around(block).last() {
                None => {
                    self.innermost[block] = Some(id);
                    pending.extend(&cfg.predecessors[block]);
                }
                Some(inner) if inner != id => {
                    self.loops[inner].parent = Some(id);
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
        self.around(block).find(|&other| other >= id) == Some(id)
    }

    pub fn depth(&self, block: Block) -> u32 {
        self.innermost[block].map_or(0, |id| self.loops[id].depth)
    }

    pub fn headed_by(&self, block: Block) -> Option<Loop> {
        self.innermost[block].filter(|&id| self.loops[id].header == block)
    }
}
