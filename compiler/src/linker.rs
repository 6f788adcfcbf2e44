//! Joins the modules of separately compiled units, and checks that an executable is whole.
//!
//! Each name keeps its strongest definition, or one import if no unit defines it. Cost: linear.

use crate::log::locate;
use crate::undefined;
use gantry_clc::{Diagnostic, SPELLING_MARK};
use gantry_ir::calls::find_cycle;
use gantry_ir::{
    EntityRef, FuncId, Function, GlobalId, Linkage, Loc, Module, Op, Position, PrimaryMap, SecondaryMap,
};
use rustc_hash::FxHashMap;

type Errors = Vec<Diagnostic>;

pub fn merge(modules: Vec<Module>) -> Result<Module, Errors> {
    let mut all = Module::default();
    modules.into_iter().for_each(|module| append(&mut all, module));

    let mut errors = Vec::new();
    let functions = resolve(&all.functions, |function| (&function.name, function.linkage), &mut errors);
    let globals = resolve(&all.globals, |global| (&global.name, global.linkage), &mut errors);
    let signature = |function: &Function| {
        (
            function.params().iter().map(|&param| function.ty(param)).collect::<Vec<_>>(),
            function.results.clone(),
        )
    };
    for (function, &chosen) in all.functions.values().zip(&functions) {
        if signature(function) != signature(&all.functions[chosen]) {
            let message =
                format!("function '{}' has different parameters or results in two units", function.name);
            errors.push(Diagnostic::error(message));
        }
    }
    for (global, &chosen) in all.globals.values().zip(&globals) {
        if global.space != all.globals[chosen].space {
            let message = format!("variable '{}' is in different address spaces in two units", global.name);
            errors.push(Diagnostic::error(message));
        }
    }
    if !errors.is_empty() {
        errors.dedup();
        return Err(errors);
    }
    all.kernels.retain(|kernel| functions[kernel.function.index()] == kernel.function);
    let (functions, globals) = (keep(&mut all.functions, &functions), keep(&mut all.globals, &globals));
    renumber(&mut all, |id| functions[id.index()], |id| globals[id.index()], |loc| loc);
    Ok(all)
}

fn append(all: &mut Module, mut module: Module) {
    let (files, positions) = (all.sources.files.len() as u32, all.sources.positions.len() as u32);
    let moved = |loc: Loc| if loc == Loc::NONE { loc } else { Loc(loc.0 + positions) };
    renumber(
        &mut module,
        |id| FuncId::new(id.index() + all.functions.len()),
        |id| GlobalId::new(id.index() + all.globals.len()),
        moved,
    );
    all.sources.debug.append(module.sources.debug, moved);
    all.functions.extend(module.functions.into_iter().map(|(_, function)| function));
    all.globals.extend(module.globals.into_iter().map(|(_, global)| global));
    all.kernels.extend(module.kernels);
    all.sources.files.extend(module.sources.files);
    all.sources
        .positions
        .extend(module.sources.positions.iter().map(|&at| Position { file: at.file + files, ..at }));
}

fn renumber(
    module: &mut Module,
    function_id: impl Fn(FuncId) -> FuncId,
    global_id: impl Fn(GlobalId) -> GlobalId,
    loc: impl Fn(Loc) -> Loc,
) {
    for function in module.functions.values_mut() {
        function.blocks.values_mut().for_each(|block| block.loc = loc(block.loc));
        function.slots.values_mut().for_each(|slot| slot.declared = loc(slot.declared));
        for value in function.values.values_mut() {
            value.loc = loc(value.loc);
            match &mut value.op {
                Op::Call(callee, _) => *callee = function_id(*callee),
                Op::GlobalAddress(global) => *global = global_id(*global),
                _ => {}
            }
        }
    }
    module.globals.values_mut().for_each(|global| global.declared = loc(global.declared));
    for relocation in module.globals.values_mut().flat_map(|global| &mut global.relocations) {
        relocation.target = global_id(relocation.target);
    }
    module.kernels.iter_mut().for_each(|kernel| kernel.function = function_id(kernel.function));
}

/// The item that each item stands for.
fn resolve<'a, K: EntityRef, T>(
    items: &'a PrimaryMap<K, T>,
    symbol: impl Fn(&T) -> (&String, Linkage),
    errors: &mut Errors,
) -> Vec<K> {
    let mut chosen = FxHashMap::<&String, (K, Linkage)>::default();
    for (id, item) in items {
        let (name, linkage) = symbol(item);
        match (chosen.get(name).map(|&(_, known)| known), linkage) {
            (_, Linkage::Internal) => {}
            (Some(Linkage::Export), Linkage::Export) => errors.push(Diagnostic {
                help: Some("keep one definition, or declare each of them 'static'".to_owned()),
                ..Diagnostic::error(format!("'{name}' is defined in more than one unit"))
            }),
            (None, _) | (Some(_), Linkage::Export) | (Some(Linkage::Import), Linkage::Weak) => {
                chosen.insert(name, (id, linkage));
            }
            (Some(_), Linkage::Weak | Linkage::Import) => {}
        }
    }
    // An overload that is declared with `long` may be defined with `long long`, or the other way round.
    let stem = |name: &'a String| name.split(SPELLING_MARK).next().unwrap_or_default();
    let mut defined = FxHashMap::default();
    for (name, linkage) in items.values().map(&symbol) {
        if matches!(linkage, Linkage::Export | Linkage::Weak) {
            defined.entry(stem(name)).or_insert(chosen[name].0);
        }
    }
    let choice = |(id, item)| match symbol(item) {
        (_, Linkage::Internal) => id,
        (name, _) => match chosen[name] {
            (import, Linkage::Import) => defined.get(stem(name)).copied().unwrap_or(import),
            (definition, _) => definition,
        },
    };
    items.iter().map(choice).collect()
}

/// Drops the items that stand for others, and gives the new id for each old one.
fn keep<K: EntityRef, T>(items: &mut PrimaryMap<K, T>, chosen: &[K]) -> Vec<K> {
    let mut moved = SecondaryMap::new();
    for (id, item) in std::mem::take(items).into_iter().filter(|(id, _)| chosen[id.index()] == *id) {
        moved[id] = items.push(item).index();
    }
    chosen.iter().map(|&id| K::new(moved[id])).collect()
}

/// Refuses recursion, and names without a definition that a kernel or an initialiser needs.
pub fn check_whole(module: &mut Module) -> Result<(), Errors> {
    let error =
        |loc, message| Diagnostic { location: locate(&module.sources, loc), ..Diagnostic::error(message) };
    let mut errors = Vec::new();

    if let Some(cycle) = find_cycle(module) {
        let names =
            cycle.iter().chain(&cycle[..1]).map(|&(id, _)| format!("'{}'", module.functions[id].name));
        let chain = names.collect::<Vec<_>>().join(" calls ");
        errors.push(error(cycle[0].1, format!("OpenCL does not allow recursion: {chain}")));
    } else if let Some(kernel) = gantry_opt::oversized_kernel(module) {
        let (name, limit) = (&kernel.name, gantry_opt::MAX_FORCED_INLINING);
        let message = format!(
            "kernel '{name}' grows by over {limit} instructions when its calls that reach a barrier or a \
             sub-group function are inlined"
        );
        errors.push(error(module.functions[kernel.function].blocks[gantry_ir::Block::ENTRY].loc, message));
    }
    let uses = undefined::uses(module, errors.is_empty());
    errors.extend(
        uses.into_iter().map(|(what, loc)| error(loc, format!("{what} is declared but never defined"))),
    );
    if !errors.is_empty() {
        return Err(errors);
    }
    undefined::fill_in(module);
    Ok(())
}
