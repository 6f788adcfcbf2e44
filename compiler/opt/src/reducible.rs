//! Gives every cycle a single entry.
//!
//! All edges to the entries of a cycle that has several go instead to a new header, which passes control on
//! by a number that each edge sets. No code is duplicated, so barriers keep their identity.
//!
//! Ensures: the function is reducible. Cost: linear for each level of nested cycles.

use crate::ssa_updater::{SsaUpdater, map_block_operands};
use gantry_ir::cfg::Cfg;
use gantry_ir::{Block, Cond, Edge, EntitySet, Function, Loc, Op, SecondaryMap, Terminator, Type, Value};

pub fn make_reducible(function: &mut Function) {
    let cfg = Cfg::new(function);
    let mut updater = SsaUpdater::default();
    let homes = function.defining_blocks();
    for &block in &cfg.order {
        map_block_operands(function, block, |function, value| match homes[value] {
            Some(home) if home != block => updater.read(function, value, home, block),
            _ => value,
        });
    }
    let mut regions = vec![cfg.order.clone()];
    let mut tangles = Vec::new();
    while let Some(region) = regions.pop() {
        for cycle in cycles(function, &cfg, &region) {
            let inside = set_of(&cycle);
            let is_entry =
                |block: &Block| cfg.predecessors[*block].iter().any(|&source| !inside.contains(source));
            let (entries, rest): (Vec<Block>, _) = cycle.into_iter().partition(is_entry);
            regions.push(rest);
            tangles.extend((entries.len() > 1).then_some(entries));
        }
    }
    for entries in tangles {
        dispatch(function, &cfg, &entries);
    }
    updater.variables.resolve(function);
}

fn set_of(blocks: &[Block]) -> EntitySet<Block> {
    let mut set = EntitySet::new();
    set.extend(blocks.iter().copied());
    set
}

/// The strongly connected parts of a region that have several blocks, by Kosaraju's method.
fn cycles(function: &Function, cfg: &Cfg, region: &[Block]) -> Vec<Vec<Block>> {
    let mut unvisited = set_of(region);
    let mut finished = Vec::new();
    for &root in region {
        let mut stack = Vec::from_iter(unvisited.remove(root).then(|| (root, function.successors(root))));
        while let Some((block, successors)) = stack.last_mut() {
            match successors.find(|&next| unvisited.remove(next)) {
                Some(next) => stack.push((next, function.successors(next))),
                None => {
                    finished.push(*block);
                    stack.pop();
                }
            }
        }
    }
    let mut unclaimed = set_of(region);
    let mut found = Vec::new();
    for &root in finished.iter().rev() {
        let mut part = Vec::from_iter(unclaimed.remove(root).then_some(root));
        let mut next = 0;
        while let Some(&block) = part.get(next) {
            part.extend(cfg.predecessors[block].iter().filter(|&&source| unclaimed.remove(source)));
            next += 1;
        }
        found.extend((part.len() > 1).then_some(part));
    }
    found
}

/// Puts a header before the entries. It takes the number of an entry, and then the parameters of them all.
fn dispatch(function: &mut Function, cfg: &Cfg, entries: &[Block]) {
    let header = function.add_block();
    let choice = function.add_param(header, Type::I32);
    let mut onward = SecondaryMap::<Block, Vec<Value>>::new();
    for &entry in entries {
        for param in function.blocks[entry].params.clone() {
            onward[entry].push(function.add_param(header, function.ty(param)));
        }
    }
    let blank: Vec<Value> = function.blocks[header]
        .params
        .clone()
        .into_iter()
        .map(|param| function.undef(function.ty(param)))
        .collect();
    let (mut tester, mut first_argument) = (header, 1);
    for (&entry, number) in entries.iter().zip(0..) {
        let tag = function.constant(Type::I32, number);
        for &source in &cfg.predecessors[entry] {
            for edge in
                function.blocks[source].terminator.edges_mut().iter_mut().filter(|edge| edge.target == entry)
            {
                let own =
                    std::mem::replace(edge, Edge { target: header, arguments: blank.clone() }).arguments;
                edge.arguments[0] = tag;
                edge.arguments[first_argument..][..own.len()].copy_from_slice(&own);
            }
        }
        first_argument += onward[entry].len();
        let edge = Edge { target: entry, arguments: onward[entry].clone() };
        if number + 1 == entries.len() as u64 {
            function.blocks[tester].terminator = Terminator::Jump(edge);
            return;
        }
        let chosen = function.add_value(Op::Compare(Cond::Eq, choice, tag), Type::BOOL, Loc::NONE);
        let next = function.add_block();
        function.blocks[tester].insts.push(chosen);
        function.blocks[tester].terminator = Terminator::Branch(chosen, [edge, next.into()]);
        tester = next;
    }
}
