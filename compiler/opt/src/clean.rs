//! Removes what plainly has no use: unreachable and empty blocks, parameters that have one value or none
//! that matters, and instructions that nothing needs. It works in place, on both stages.
//!
//! Ensures: no jump leads to a block that has no other predecessor. Cost: linear, for a few sweeps.

use gantry_analysis::loop_info::edges_between;
use gantry_ir::cfg::Cfg;
use gantry_ir::ssa::follow;
use gantry_ir::{Block, BlockData, EntityRef, Function, Op, SecondaryMap, Terminator, Value};

/// Each sweep sees through one more level of nested loops or empty branches.
const MAX_SWEEPS: usize = 6;

pub type Replacements = SecondaryMap<Value, Option<Value>>;

/// Removes unreachable blocks, needless parameters and dead code, and merges blocks.
pub fn clean(function: &mut Function) {
    clean_and_report(function);
}

/// Also says whether a parameter gave way to another value, after which more may fold.
pub fn clean_and_report(function: &mut Function) -> bool {
    let mut replaced = false;
    for sweep in 1..=MAX_SWEEPS {
        let cfg = Cfg::new(function);
        for (_, data) in function.blocks.iter_mut().filter(|(block, _)| !cfg.is_reachable(*block)) {
            *data = BlockData::default();
        }
        replaced |= replace_trivial_params(function, &cfg);
        remove_dead_values(function, &cfg);
        merge_blocks(function, &cfg);
        if sweep == MAX_SWEEPS || !shorten_edges(function, &cfg) {
            break;
        }
    }
    replaced
}

fn replace_trivial_params(function: &mut Function, cfg: &Cfg) -> bool {
    let mut replacements = Replacements::new();
    let mut any = false;
    for _ in 0..MAX_SWEEPS {
        let mut changed = false;
        for &block in &cfg.order[1..] {
            for (index, &param) in function.blocks[block].params.iter().enumerate() {
                if replacements[param].is_some() {
                    continue;
                }
                let edges =
                    cfg.predecessors[block].iter().flat_map(|&source| edges_between(function, source, block));
                let choices = edges.map(|edge| follow(&mut replacements, edge.arguments[index]));
                let mut others = choices.filter(|&choice| choice != param);
                if let Some(first) = others.next()
                    && others.all(|choice| choice == first)
                {
                    replacements[param] = Some(first);
                    changed = true;
                }
            }
        }
        any |= changed;
        if !changed {
            break;
        }
    }
    if any {
        function.map_operands(|value| follow(&mut replacements, value));
    }
    any
}

fn remove_dead_values(function: &mut Function, cfg: &Cfg) {
    let live = find_live_values(function, cfg);
    let mut kept = Vec::new();
    for &block in &cfg.order {
        let data = &mut function.blocks[block];
        data.insts.retain(|inst| live[inst.index()]);
        if block == Block::ENTRY || data.params.iter().all(|param| live[param.index()]) {
            continue;
        }
        kept.clear();
        kept.extend(data.params.iter().map(|param| live[param.index()]));
        data.params.retain(|param| live[param.index()]);
        for sources in cfg.predecessors[block].chunk_by(|a, b| a == b) {
            for edge in function.blocks[sources[0]]
                .terminator
                .edges_mut()
                .iter_mut()
                .filter(|edge| edge.target == block)
            {
                let mut kept = kept.iter();
                edge.arguments.retain(|_| kept.next() == Some(&true));
            }
        }
    }
}

fn find_live_values(function: &Function, cfg: &Cfg) -> Vec<bool> {
    let mut live = vec![false; function.values.len()];
    let mut positions = vec![(Block::ENTRY, 0u32); function.values.len()];
    let mut pending = Vec::with_capacity(function.values.len());
    let mut mark = |value: Value, pending: &mut Vec<Value>| {
        if !std::mem::replace(&mut live[value.index()], true) {
            pending.push(value);
        }
    };
    for &block in &cfg.order {
        let data = &function.blocks[block];
        data.params.iter().zip(0..).for_each(|(param, index)| positions[param.index()] = (block, index));
        let effects = data.insts.iter().filter(|&&inst| function.op(inst).has_effect());
        effects.chain(data.terminator.own_operands()).for_each(|&value| mark(value, &mut pending));
    }
    while let Some(value) = pending.pop() {
        if !matches!(function.op(value), Op::Param) {
            function.op(value).for_each_operand(|operand| mark(operand, &mut pending));
            continue;
        }
        let (block, index) = positions[value.index()];
        for &source in &cfg.predecessors[block] {
            edges_between(function, source, block)
                .for_each(|edge| mark(edge.arguments[index as usize], &mut pending));
        }
    }
    live
}

fn merge_blocks(function: &mut Function, cfg: &Cfg) {
    for &block in &cfg.order {
        while let Terminator::Jump(edge) = &function.blocks[block].terminator
            && cfg.predecessors[edge.target].len() == 1
            && edge.arguments.is_empty()
        {
            let target = edge.target;
            let next = std::mem::take(&mut function.blocks[target]);
            let data = &mut function.blocks[block];
            data.insts.extend(next.insts);
            data.cold |= next.cold && block != Block::ENTRY;
            (data.terminator, data.loc) = (next.terminator, next.loc);
        }
    }
}

/// Leads edges past empty blocks, and turns branches that choose nothing into jumps. Says whether that may
/// have left more to clean.
fn shorten_edges(function: &mut Function, cfg: &Cfg) -> bool {
    let mut again = false;
    for &block in cfg.order.iter().rev() {
        for index in 0..function.blocks[block].terminator.edges().len() {
            let middle = function.blocks[block].terminator.edges()[index].target;
            let data = &function.blocks[middle];
            // A header stays, or nested loops would become one.
            let is_header = cfg.predecessors[middle]
                .last()
                .is_some_and(|&last| cfg.position(last) >= cfg.position(middle));
            if let Terminator::Jump(onward) = &data.terminator
                && data.insts.is_empty()
                && data.params.is_empty()
                && !is_header
                && (!data.cold || function.blocks[onward.target].cold)
            {
                let onward = onward.clone();
                function.blocks[block].terminator.edges_mut()[index] = onward;
                if cfg.predecessors[middle].len() == 1 {
                    function.blocks[middle] = BlockData::default();
                } else {
                    again = true;
                }
            }
        }
        if let Terminator::Branch(condition, [first, second]) = &function.blocks[block].terminator
            && let Some(holds) = function.as_const(*condition).or((first == second).then_some(1))
        {
            function.blocks[block].terminator =
                Terminator::Jump(if holds != 0 { first } else { second }.clone());
            again = true;
        }
    }
    again
}
