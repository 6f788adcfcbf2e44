//! Compiles the files in `cl/`, and takes their modules apart into functions and tables.

use crate::row::{Body, library_name};
use crate::stored::{StoredFunction, renumber};
use crate::table::FAMILIES;
use crate::table::work_group::{SCRATCH_FUNCTION, scratch_bytes};
use crate::{Result, names};
use gantry_clc::builtins::{Builtins, Number};
use gantry_clc::{Header, Input, Options, Role, Target, render_log};
use gantry_ir::{
    Builder, EntityRef, Function, Global, Inline, Linkage, Loc, Module, Op, Space, Terminator, Type,
};
use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

#[derive(Default)]
pub struct Library {
    pub functions: BTreeMap<String, StoredFunction>,
    pub globals: BTreeMap<String, Global>,
}

pub fn compile(builtins: &dyn Builtins) -> Result<Library> {
    let mut files = BTreeMap::new();
    read_folder(Path::new("cl"), &mut files)?;
    let headers: Vec<_> = files.iter().map(|(name, source)| Header { name, source }).collect();
    let options = Options { version: Some(300), contraction_disabled: true, ..Options::default() };

    let mut library = Library::default();
    library.add("scratch", group_scratch())?;
    for (name, source) in files.iter().filter(|(name, _)| name.ends_with(".cl")) {
        let input = Input { name, source, options: &options, headers: &headers, target: Target::COMPLETE };
        let compiled = gantry_clc::compile_source(&input, Role::Library, builtins);
        library.add(name, compiled.module.ok_or_else(|| render_log(&compiled.diagnostics, true))?)?;
    }
    library.check_complete()?;
    Ok(library)
}

fn read_folder(folder: &Path, files: &mut BTreeMap<String, Vec<u8>>) -> Result<()> {
    for entry in std::fs::read_dir(folder)? {
        let path = entry?.path();
        if path.is_dir() {
            read_folder(&path, files)?;
        } else {
            files.insert(path.strip_prefix("cl")?.to_string_lossy().into_owned(), std::fs::read(&path)?);
        }
    }
    Ok(())
}

/// The local memory of the collective functions, behind a function because built-ins import nothing else.
fn group_scratch() -> Module {
    let mut module = Module::default();
    let cells = module.globals.push(Global {
        declared: gantry_ir::Loc::NONE,
        name: "cells".into(),
        linkage: Linkage::Internal,
        space: Space::Local,
        size: scratch_bytes(gantry_ir::SUB_GROUP_SIZE).into(),
        align: 8,
        initial: [].into(),
        relocations: Vec::new(),
    });
    let mut builder = Builder::new(Function::new(SCRATCH_FUNCTION, Linkage::Export, &[], &[Type::PTR]));
    let address = builder.push(Op::GlobalAddress(cells), Type::PTR);
    builder.terminate(Terminator::Return(vec![address]));
    module.functions.push(builder.finish());
    module
}

impl Library {
    fn add(&mut self, unit: &str, module: Module) -> Result<()> {
        let unit = unit.trim_end_matches(".cl").replace('/', ".");
        // Static variables of two functions may share a name, so an internal name includes its number.
        let qualified = |name: &str, linkage, number: usize| match linkage {
            Linkage::Internal => format!("__{unit}.{name}.{number}"),
            _ => name.to_owned(),
        };
        let functions: Vec<_> =
            module.functions.iter().map(|(id, own)| qualified(&own.name, own.linkage, id.index())).collect();
        let globals: Vec<_> =
            module.globals.iter().map(|(id, own)| qualified(&own.name, own.linkage, id.index())).collect();

        for (id, function) in module.functions.into_iter().filter(|(_, own)| own.linkage != Linkage::Import) {
            let name = &functions[id.index()];
            if self.functions.insert(name.clone(), detach(function, name, &functions, &globals)).is_some() {
                return Err(format!("the library defines '{name}' twice").into());
            }
        }
        for (id, global) in module.globals.into_iter().filter(|(_, own)| own.linkage != Linkage::Import) {
            let name = globals[id.index()].clone();
            if !global.relocations.is_empty() {
                return Err(format!("the library's table '{name}' holds an address").into());
            }
            self.globals.insert(name.clone(), Global { name, linkage: Linkage::Internal, ..global });
        }
        Ok(())
    }

    fn check_complete(&self) -> Result<()> {
        let mut wanted = Vec::new();
        for row in FAMILIES.iter().copied().flatten() {
            if let Some(Body::Each(template)) = row.relaxed {
                wanted.extend(
                    names::of(row)
                        .into_iter()
                        .map(|name| library_name(template, &name.text, Number::Float, 1)),
                );
            }
            let (Body::Each(template) | Body::Whole(template)) = row.body else { continue };
            let widths = if matches!(row.body, Body::Whole(_)) { row.widths } else { &[1] };
            for name in names::of(row) {
                for element in row.elements.iter().map(|&element| row.working_element(element)) {
                    wanted.extend(
                        widths.iter().map(|&width| library_name(template, &name.text, element, width)),
                    );
                }
            }
        }
        let callees = self.functions.values().flat_map(|stored| &stored.callees);
        let functions = wanted.iter().chain(callees).filter(|&name| !self.functions.contains_key(name));
        let globals = self.functions.values().flat_map(|stored| &stored.globals);
        let missing: BTreeSet<_> =
            functions.chain(globals.filter(|&name| !self.globals.contains_key(name))).collect();
        if missing.is_empty() { Ok(()) } else { Err(format!("no file in cl/ defines {missing:?}").into()) }
    }
}

/// Makes a function independent of its module, whose functions and globals have the given names.
fn detach(mut function: Function, name: &str, functions: &[String], globals: &[String]) -> StoredFunction {
    fn intern(names: &mut Vec<String>, name: &String) -> usize {
        names.iter().position(|other| other == name).unwrap_or_else(|| {
            names.push(name.clone());
            names.len() - 1
        })
    }
    let (mut callees, mut used_globals) = (Vec::new(), Vec::new());
    renumber(
        &mut function,
        |id| intern(&mut callees, &functions[id]),
        |id| intern(&mut used_globals, &globals[id]),
    );

    let is_cold = function.inline == Inline::Cold || function.name.contains("_cold");
    function.inline = if is_cold { Inline::Cold } else { Inline::Always };
    (function.name, function.linkage) = (name.to_owned(), Linkage::Internal);
    function.values.values_mut().for_each(|value| value.loc = Loc::NONE);
    function.blocks.values_mut().for_each(|block| block.loc = Loc::NONE);
    StoredFunction { function, callees, globals: used_globals }
}
