//! Turns the typed tree into work-item IR.
//!
//! Only what the unit's kernels or exports reach is lowered, and statements that nothing reaches are skipped.
//! Scalars and vectors whose address is never taken become SSA variables.

mod aggregate;
mod call;
mod debug;
mod expression;
mod flow;
mod fold;
mod function;
mod place;

pub use fold::evaluate_builtin;

use crate::builtins::{Builtins, Imports, Language};
use crate::report::{Reporter, Result};
use crate::source::{Pos, SourceMap};
use crate::symbol::Symbols;
use crate::typed::{self, FunctionId, Image, Unit};
use crate::types::{Kind, Types};
use crate::{Preprocessed, Role};
use gantry_ir::debug::Visibility;
use gantry_ir::{self as ir, FuncId, Function, Linkage, Module, SecondaryMap, Space, Type};
use rustc_hash::FxHashMap;

/// The module, and the functions in it that the built-in library knows by name.
#[derive(Default)]
struct Output {
    module: Module,
    by_name: FxHashMap<String, FuncId>,
}

impl Imports for Output {
    fn function(&mut self, name: &str, params: &[Type], results: &[Type]) -> FuncId {
        if let Some(&id) = self.by_name.get(name) {
            return id;
        }
        let id = self.module.functions.push(Function::new(name, Linkage::Import, params, results));
        self.by_name.insert(name.to_owned(), id);
        id
    }
}

struct Lowering<'a> {
    unit: &'a Unit,
    symbols: &'a Symbols,
    sources: &'a SourceMap,
    reporter: &'a mut Reporter,
    builtins: &'a dyn Builtins,
    language: Language,
    role: Role,
    output: Output,
    functions: SecondaryMap<FunctionId, Option<FuncId>>,
    globals: SecondaryMap<typed::GlobalId, Option<ir::GlobalId>>,
    /// Declared, but without their code yet.
    pending_functions: Vec<(FunctionId, FuncId)>,
    /// Addresses in initial values that have no relocation yet.
    pending_addresses: Vec<(ir::GlobalId, (u64, typed::GlobalId, i64))>,
    calls: SecondaryMap<FunctionId, Vec<(FunctionId, Pos)>>,
    storage: SecondaryMap<typed::LocalId, Option<place::Storage>>,
    leaves: FxHashMap<Kind, aggregate::Leaves>,
    descriptions: debug::Descriptions,
}

pub fn lower(
    unit: &Unit,
    source: &mut Preprocessed,
    role: Role,
    language: Language,
    builtins: &dyn Builtins,
) -> Result<Module> {
    let mut lowering = Lowering {
        unit,
        symbols: &source.symbols,
        sources: &source.sources,
        reporter: &mut source.reporter,
        builtins,
        language,
        role,
        output: Output::default(),
        functions: SecondaryMap::new(),
        globals: SecondaryMap::new(),
        pending_functions: Vec::new(),
        pending_addresses: Vec::new(),
        calls: SecondaryMap::new(),
        storage: SecondaryMap::new(),
        leaves: FxHashMap::default(),
        descriptions: debug::Descriptions::default(),
    };
    lowering.output.module.sources.debug.level = source.dialect.debugging;
    lowering.declare_roots(source.dialect.uniform_groups);
    while let Some((function, id)) = lowering.pending_functions.pop() {
        lowering.define(function, id);
    }
    while let Some((holder, (offset, target, addend))) = lowering.pending_addresses.pop() {
        let target = lowering.global(target);
        lowering.output.module.globals[holder].relocations.push(ir::Relocation { offset, target, addend });
    }
    lowering.reject_recursion();
    lowering.finish_descriptions();
    let mut module = lowering.output.module;
    let files = source
        .sources
        .files
        .iter()
        .map(|file| ir::SourceFile { name: file.name.to_string(), text: file.text.clone() });
    module.sources.files = files.collect();
    source.reporter.status().map(|()| module)
}

/// The IR types that carry a value of a type.
fn carriers(kind: Kind) -> impl Iterator<Item = Type> {
    std::iter::repeat_n(kind.scalar().into(), kind.parts())
}

impl Lowering<'_> {
    fn declare_roots(&mut self, uniform_groups: bool) {
        let is_linked_later = self.role != Role::Program;
        for (id, function) in self.unit.functions.iter().filter(|(_, function)| function.body.is_some()) {
            if function.kernel.is_some() || is_linked_later && function.linkage != Linkage::Internal {
                let declared = self.function(id, function.pos);
                self.output.module.kernels.extend(function.kernel.as_ref().map(|info| ir::Kernel {
                    name: self.symbols.text(function.name).to_owned(),
                    trigger: ir::Trigger::Application,
                    function: declared,
                    params: info.params.clone(),
                    required_group_size: info.required_group_size,
                    required_sub_group_size: info.required_sub_group_size,
                    uniform_groups,
                    attributes: info.attributes.join(" "),
                }));
            }
        }
        // The host can ask for the total size of the variables in global memory, whether they are used or not.
        for (id, global) in self.unit.globals.iter().filter(|(_, global)| global.linkage != Linkage::Import) {
            if global.ty.space() == Space::Global || is_linked_later && global.linkage != Linkage::Internal {
                self.global(id);
            }
        }
    }

    /// The function's id in the module. `pos` is where it is needed.
    fn function(&mut self, id: FunctionId, pos: Pos) -> FuncId {
        if let Some(declared) = self.functions[id] {
            return declared;
        }
        let function = &self.unit.functions[id];
        let mut name = self.symbols.text(function.name).to_owned();
        // The linker decides whether other missing functions can run, but it would give this one another unit's body.
        if function.body.is_none() && self.role != Role::Program && function.linkage == Linkage::Internal {
            self.reporter.error(pos, format!("the function '{name}' is declared but never defined"));
        }
        if function.is_overloadable && function.kernel.is_none() {
            let [canonical, exact] = [Types::canonical_name, Types::name].map(|spell| {
                function.params.iter().map(|&param| self.mangled(param, spell)).collect::<String>()
            });
            name += &canonical;
            if exact != canonical {
                name = format!("{name}{}{}", crate::SPELLING_MARK, &exact[1..]);
            }
        }
        let returned = function.result.is_aggregate().then_some(function.result);
        let params: Vec<_> =
            returned.iter().chain(&function.params).flat_map(|&kind| carriers(kind)).collect();
        let results: Vec<_> = carriers(function.result).filter(|_| returned.is_none()).collect();
        let declared = match self.role == Role::Library && function.linkage != Linkage::Internal {
            true => self.output.function(&name, &params, &results),
            false => {
                self.output.module.functions.push(Function::new(name, Linkage::Import, &params, &results))
            }
        };
        self.functions[id] = Some(declared);
        self.pending_functions.extend(function.body.is_some().then_some((id, declared)));
        declared
    }

    fn mangled(&self, kind: Kind, spell: fn(&Types, crate::types::Type, &Symbols) -> String) -> String {
        let name = spell(&self.unit.types, kind.into(), self.symbols).replace('*', "ptr");
        let is_generic =
            self.unit.types.pointee(kind).is_some_and(|pointee| pointee.space() == Space::Generic);
        let name = name.replace(|c: char| !c.is_alphanumeric(), "_");
        format!(".{name}{}", if is_generic { "_generic" } else { "" })
    }

    /// The variable's id in the module.
    fn global(&mut self, id: typed::GlobalId) -> ir::GlobalId {
        if let Some(declared) = self.globals[id] {
            return declared;
        }
        let global = &self.unit.globals[id];
        let name = self.symbols.text(global.name);

        let declared =
            self.add_global(name, global.linkage, global.ty, global.image.clone().unwrap_or_default());
        self.output.module.globals[declared].size = global.size(&self.unit.types);
        if self.keeps_variables() && global.linkage != Linkage::Import {
            let position = self.position(global.pos);
            self.output.module.globals[declared].declared =
                self.describe_variable(name, global.ty.kind, Visibility::Everywhere, position);
        }
        *self.globals[id].insert(declared)
    }

    fn add_global(
        &mut self,
        name: &str,
        linkage: Linkage,
        ty: crate::types::Type,
        image: Image,
    ) -> ir::GlobalId {
        let id = self.output.module.globals.push(ir::Global {
            name: name.to_owned(),
            linkage,
            space: ty.space(),
            size: self.unit.types.size(ty.kind),
            align: self.unit.types.align(ty),
            initial: image.bytes.into(),
            relocations: Vec::new(),
            declared: ir::Loc::NONE,
        });
        self.pending_addresses.extend(image.addresses.into_iter().rev().map(|address| (id, address)));
        id
    }

    fn reject_recursion(&mut self) {
        #[derive(Clone, Copy, Default, PartialEq)]
        enum Visit {
            #[default]
            NotYet,
            Open,
            Done,
        }
        let mut visits = SecondaryMap::<FunctionId, Visit>::new();
        for root in self.calls.keys() {
            let mut path =
                Vec::from_iter((visits[root] == Visit::NotYet).then(|| (root, self.calls[root].iter())));
            while let Some((caller, calls)) = path.last_mut() {
                visits[*caller] = Visit::Open;
                match calls.next().map(|&(callee, pos)| (callee, pos, visits[callee])) {
                    Some((callee, _, Visit::NotYet)) => path.push((callee, self.calls[callee].iter())),
                    Some((callee, pos, Visit::Open)) => {
                        let name = self.symbols.text(self.unit.functions[callee].name);
                        self.reporter.error(
                            pos,
                            format!("this call of '{name}' is recursive, which OpenCL C does not allow"),
                        );
                        return;
                    }
                    Some(_) => {}
                    None => {
                        visits[*caller] = Visit::Done;
                        path.pop();
                    }
                }
            }
        }
    }
}
