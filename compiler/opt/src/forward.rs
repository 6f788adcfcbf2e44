//! Reuses what an earlier load or store left, and drops stores that a later one in the block overwrites.
//!
//! Writes form a chain that follows the dominator tree. Where paths meet, one link stands for all that they
//! may write. A load takes the value last seen at its place if no link since then may overlap it.
//!
//! Cost: linear, since each search along the chain is bounded.

use crate::clean::Replacements;
use gantry_analysis::alias::{Aliases, Classes, EVERYTHING};
use gantry_analysis::dependence::MemoryLocation;
use gantry_analysis::loop_info::LoopInfo;
use gantry_ir::loops::Loop;
use gantry_ir::{AccessKind, Block, CastOp, EntitySet, Function, Op, SecondaryMap, Value};
use rustc_hash::FxHashMap;

const MAX_SEARCH: usize = 96;
const MAX_UNREAD_STORES: usize = 24;

/// A write, and the index of the link before it.
type Link = (MemoryLocation, usize);

#[derive(Clone, Copy)]
struct Seen {
    value: Value,
    block: Block,
    link: usize,
}

#[derive(Clone, Copy, Default)]
struct BlockSummary {
    last_link: usize,
    /// From the end of the dominator to the end of this block.
    written: Classes,
    /// The last join that took this block into account.
    counted_for: Option<Block>,
}

struct Forwarder<'a> {
    info: &'a LoopInfo,
    aliases: &'a Aliases<'a>,
    written_in_loops: SecondaryMap<Loop, Classes>,
    links: Vec<Link>,
    summaries: SecondaryMap<Block, BlockSummary>,
    /// By place and mask.
    seen: FxHashMap<(MemoryLocation, Option<Value>), Seen>,
    replacements: Replacements,
    removed: EntitySet<Value>,
}

/// Says whether anything changed.
pub fn forward(function: &mut Function, info: &LoopInfo, aliases: &Aliases) -> bool {
    let mut forwarder = Forwarder {
        info,
        aliases,
        written_in_loops: aliases.written_in_loops(function, info),
        links: vec![(MemoryLocation::anywhere_in(EVERYTHING), 0)],
        summaries: SecondaryMap::with_capacity(function.blocks.len()),
        seen: FxHashMap::default(),
        replacements: Replacements::new(),
        removed: EntitySet::new(),
    };
    info.cfg.order.iter().for_each(|&block| forwarder.visit(function, block));
    let Forwarder { removed, replacements, .. } = forwarder;
    if !removed.is_empty() {
        function.blocks.values_mut().for_each(|block| block.insts.retain(|&inst| !removed.contains(inst)));
        function.map_operands(|value| replacements[value].unwrap_or(value));
    }
    !removed.is_empty()
}

impl Forwarder<'_> {
    /// What may be written between the end of a block's dominator and its start.
    fn written_before(&mut self, block: Block) -> Classes {
        let LoopInfo { cfg, dominators, loops } = self.info;
        let mut written = loops.headed_by(block).map_or(0, |id| self.written_in_loops[id]);
        for &source in cfg.predecessors[block].iter().filter(|&&source| !dominators.dominates(block, source))
        {
            if cfg.position(source) > cfg.position(block) {
                return EVERYTHING;
            }
            let mut runner = Some(source);
            while let Some(at) = runner.filter(|_| runner != dominators.parent(block))
                && self.summaries[at].counted_for.replace(block) != Some(block)
            {
                written |= self.summaries[at].written;
                runner = dominators.parent(at);
            }
        }
        written
    }

    fn add_link(&mut self, block: Block, place: MemoryLocation) {
        let summary = &mut self.summaries[block];
        self.links.push((place, summary.last_link));
        summary.last_link = self.links.len() - 1;
        summary.written |= place.classes;
    }

    fn recall(&self, block: Block, place: MemoryLocation, mask: Option<Value>) -> Option<Value> {
        let seen =
            self.seen.get(&(place, mask)).filter(|seen| self.info.dominators.dominates(seen.block, block))?;
        let mut link = self.summaries[block].last_link;
        for _ in 0..MAX_SEARCH {
            if link == seen.link || place.classes == 0 {
                return Some(seen.value);
            }
            if self.links[link].0.may_overlap(place) {
                break;
            }
            link = self.links[link].1;
        }
        None
    }

    fn note(&mut self, block: Block, place: MemoryLocation, mask: Option<Value>, value: Value) {
        self.seen.insert((place, mask), Seen { value, block, link: self.summaries[block].last_link });
    }

    fn visit(&mut self, function: &mut Function, block: Block) {
        self.summaries[block].last_link =
            self.info.dominators.parent(block).map_or(0, |above| self.summaries[above].last_link);
        let written = self.written_before(block);
        if written != 0 {
            self.add_link(block, MemoryLocation::anywhere_in(written));
        }
        let mut unread_stores: Vec<(MemoryLocation, Value)> = Vec::new();
        for index in 0..function.blocks[block].insts.len() {
            let inst = function.blocks[block].insts[index];
            function.values[inst].op.map_operands(|value| self.replacements[value].unwrap_or(value));
            if function.op(inst).is_pure() {
                continue;
            }
            if let Some(place) = self.aliases.reads(function, inst)
                && !self.reuse(function, block, inst, place)
            {
                unread_stores.retain(|(stored, _)| !stored.may_overlap(place));
            }
            let Some(place) = self.aliases.writes(function, inst) else { continue };
            self.add_link(block, place);
            if let Op::Store { value, mask: None, access, .. } = *function.op(inst)
                && access.kind == AccessKind::Plain
            {
                self.note(block, place, None, value);
                if let Some(earlier) = unread_stores.iter().position(|(stored, _)| *stored == place) {
                    self.removed.insert(unread_stores.remove(earlier).1);
                } else if unread_stores.len() == MAX_UNREAD_STORES {
                    unread_stores.remove(0);
                }
                unread_stores.push((place, inst));
            }
        }
    }

    /// Replaces a load by a value already at hand, or else remembers it. Says whether it was replaced.
    fn reuse(&mut self, function: &mut Function, block: Block, inst: Value, place: MemoryLocation) -> bool {
        let Op::Load { mask, access, .. } = *function.op(inst) else { return false };
        if access.kind != AccessKind::Plain {
            return false;
        }
        match self.recall(block, place, mask) {
            Some(value) if function.ty(value) == function.ty(inst) => {
                self.replacements[inst] = Some(value);
                self.removed.insert(inst);
            }
            Some(value) if function.ty(value).lanes == function.ty(inst).lanes => {
                function.values[inst].op = Op::Cast(CastOp::Bitcast, value);
            }
            _ => {
                self.note(block, place, mask, inst);
                return false;
            }
        }
        true
    }
}
