//! Adds to a module the library functions and tables that it uses. Nothing else is decoded.

use crate::archive::Archive;
use crate::stored::{StoredFunction, renumber};
use crate::table::work_group::{SCRATCH_FUNCTION, scratch_bytes};
use gantry_ir::{EntityRef, FuncId, Function, GlobalId, Kernel, Linkage, Module, Op};
use rustc_hash::FxHashMap;
use serde::de::DeserializeOwned;

const FUNCTIONS: Archive = Archive(include_bytes!(concat!(env!("OUT_DIR"), "/functions")));
const GLOBALS: Archive = Archive(include_bytes!(concat!(env!("OUT_DIR"), "/globals")));

/// Defines each imported function that the library has, with internal linkage.
///
/// Other imports stay, for the caller to report. So does one that was declared with other types.
pub fn link(module: &mut Module) {
    let mut linker = Linker { module, functions: FxHashMap::default(), globals: FxHashMap::default() };
    let mut wanted = Vec::new();
    for (id, declared) in &linker.module.functions {
        if declared.linkage == Linkage::Import
            && let Some(stored) = decode::<StoredFunction>(FUNCTIONS, &declared.name)
            && have_one_type(declared, &stored.function)
        {
            linker.functions.insert(declared.name.clone(), id);
            wanted.push((id, stored));
        }
    }
    for (id, stored) in wanted {
        linker.module.functions[id] = linker.resolve(stored);
    }
    if let Some(&scratch) = linker.functions.get(SCRATCH_FUNCTION) {
        fit_scratch(module, scratch);
    }
}

/// Smaller sub-groups are more numerous, and so need more of the collective functions' memory.
fn fit_scratch(module: &mut Module, scratch: FuncId) {
    let needed = module.kernels.iter().map(Kernel::sub_group_size).min().map_or(0, scratch_bytes);
    for value in module.functions[scratch].values.values() {
        if let Op::GlobalAddress(cells) = value.op {
            module.globals[cells].size = module.globals[cells].size.max(needed.into());
        }
    }
}

fn decode<T: DeserializeOwned>(archive: Archive, name: &str) -> Option<T> {
    archive.get(name).map(|bytes| postcard::from_bytes(bytes).expect("the build script wrote the archive"))
}

fn have_one_type(a: &Function, b: &Function) -> bool {
    a.results == b.results && a.params().iter().map(|&p| a.ty(p)).eq(b.params().iter().map(|&p| b.ty(p)))
}

struct Linker<'a> {
    module: &'a mut Module,
    functions: FxHashMap<String, FuncId>,
    globals: FxHashMap<String, GlobalId>,
}

impl Linker<'_> {
    fn resolve(&mut self, stored: StoredFunction) -> Function {
        let StoredFunction { mut function, callees, globals } = stored;
        let callees: Vec<_> = callees.into_iter().map(|name| self.function(name).index()).collect();
        let globals: Vec<_> = globals.into_iter().map(|name| self.global(name).index()).collect();
        renumber(&mut function, |own| callees[own], |own| globals[own]);
        function
    }

    fn function(&mut self, name: String) -> FuncId {
        if let Some(&id) = self.functions.get(&name) {
            return id;
        }
        let function = self.resolve(decode(FUNCTIONS, &name).expect("the build script checked each callee"));
        let id = self.module.functions.push(function);
        self.functions.insert(name, id);
        id
    }

    fn global(&mut self, name: String) -> GlobalId {
        *self.globals.entry(name).or_insert_with_key(|name| {
            self.module.globals.push(decode(GLOBALS, name).expect("the build script checked each global"))
        })
    }
}
