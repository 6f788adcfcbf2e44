//! Functions and variables that no unit defines. As with clang, they do no harm where constants rule them out.
//!
//! Cost: nothing without imports. A kernel that reaches one is optimised once, with all that fits inlined.

use gantry_ir::cfg::Cfg;
use gantry_ir::{Block, EntitySet, FuncId, Inline, Linkage, Loc, Module, Op, Terminator};
use gantry_opt::{Effort, Specialisation};
use rustc_hash::FxHashSet;

/// What is missing, in words, and where it is used.
type Use = (String, Loc);

/// The first use of each import that a kernel or an initialiser needs. `may_inline` requires calls to form no cycle.
pub fn uses(module: &Module, may_inline: bool) -> Vec<Use> {
    let linkages = module.functions.values().map(|function| function.linkage);
    if !linkages.chain(module.globals.values().map(|global| global.linkage)).any(|own| own == Linkage::Import)
    {
        return Vec::new();
    }
    let mut found = reached(module, module.kernels.iter().map(|kernel| kernel.function));
    if may_inline && !found.is_empty() {
        found = surviving(module);
    }
    let targets = module
        .globals
        .values()
        .flat_map(|global| &global.relocations)
        .map(|relocation| &module.globals[relocation.target]);
    let missing = targets.filter(|global| global.linkage == Linkage::Import);
    found.extend(missing.map(|global| (format!("variable '{}'", global.name), Loc::NONE)));
    let mut seen = FxHashSet::default();
    found.retain(|(what, _)| seen.insert(what.clone()));
    found
}

fn reached(module: &Module, roots: impl IntoIterator<Item = FuncId>) -> Vec<Use> {
    let (mut pending, mut seen, mut found) = (Vec::from_iter(roots), EntitySet::new(), Vec::new());
    while let Some(id) = pending.pop() {
        if !seen.insert(id) {
            continue;
        }
        let function = &module.functions[id];
        for &inst in Cfg::new(function).order.iter().flat_map(|&block| &function.blocks[block].insts) {
            let loc = function.values[inst].loc;
            match *function.op(inst) {
                Op::Call(callee, _) if module.functions[callee].linkage == Linkage::Import => {
                    // The types of an overload follow its name.
                    let name = module.functions[callee].name.split('.').next().unwrap_or_default();
                    found.push((format!("function '{name}'"), loc));
                }
                Op::Call(callee, _) => pending.push(callee),
                Op::GlobalAddress(global) if module.globals[global].linkage == Linkage::Import => {
                    found.push((format!("variable '{}'", module.globals[global].name), loc));
                }
                _ => {}
            }
        }
    }
    found
}

/// The uses that the scalar passes leave when they know nothing of the launch.
fn surviving(module: &Module) -> Vec<Use> {
    let mut inlined = module.clone();
    for function in inlined.functions.values_mut().filter(|function| function.inline == Inline::Unspecified) {
        function.inline = Inline::Always;
    }
    let specialisation = Specialisation { effort: Effort::Full, ..Specialisation::default() };
    let doubtful = module.kernels.iter().filter(|kernel| !reached(module, [kernel.function]).is_empty());
    let optimised = doubtful.map(|kernel| gantry_opt::optimise(&inlined, kernel, &specialisation));
    optimised
        .map(|own| reached(&own, [own.kernels[0].function]))
        .find(|uses| !uses.is_empty())
        .unwrap_or_default()
}

/// Gives each import an empty definition, since a launch may inline less and keep code that never runs.
pub fn fill_in(module: &mut Module) {
    for function in module.functions.values_mut().filter(|function| function.linkage == Linkage::Import) {
        let zeros = function.results.clone().into_iter().map(|ty| function.constant(ty, 0)).collect();
        function.blocks[Block::ENTRY].terminator = Terminator::Return(zeros);
        function.linkage = Linkage::Internal;
    }
    for global in module.globals.values_mut().filter(|global| global.linkage == Linkage::Import) {
        global.linkage = Linkage::Internal;
    }
}
