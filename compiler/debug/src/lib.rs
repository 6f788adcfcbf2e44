//! Describes a kernel's native code to debuggers and profilers, as an ELF file with DWARF.
//!
//! Cost: linear in the lines, times the depth of their scopes and inlined calls.

#![forbid(unsafe_code)]

mod elf;
mod frames;
mod lines;
mod scopes;
mod types;

use gantry_codegen::map::FunctionMap;
use gantry_ir::debug::{Inlining, VariablePlace};
use gantry_ir::{Loc, Position, Sources};
use gimli::write::{AttributeValue, DwarfUnit, EndianVec, Sections};
use serde::{Deserialize, Serialize};
use std::path::PathBuf;

pub use elf::CODE_OFFSET;

const ENCODING: gimli::Encoding =
    gimli::Encoding { format: gimli::Format::Dwarf32, version: 4, address_size: 8 };

/// What the compiler knows of one piece of code, beside its object.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Tables {
    pub inlining: Inlining,
    pub variables: Vec<VariablePlace>,
}

/// Code that has been mapped.
#[derive(Clone, Copy)]
pub struct Subject<'a> {
    pub address: u64,
    pub code: &'a [u8],
    pub functions: &'a [FunctionMap],
    pub tables: &'a Tables,
    pub sources: &'a Sources,
    /// Where each of the sources' files can be read.
    pub paths: &'a [PathBuf],
}

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Dwarf(#[from] gimli::write::Error),
    #[error(transparent)]
    Elf(#[from] object::write::Error),
}

impl Subject<'_> {
    pub fn to_elf(self) -> Result<Vec<u8>, Error> {
        let mut dwarf = DwarfUnit::new(ENCODING);
        let (program, files) = lines::program(self);
        dwarf.unit.line_program = program;
        let root = dwarf.unit.get_mut(dwarf.unit.root());
        root.set(gimli::DW_AT_producer, text("Gantry"));
        root.set(gimli::DW_AT_language, AttributeValue::Language(gimli::DW_LANG_OpenCL));
        root.set(gimli::DW_AT_name, AttributeValue::String(lines::unit_name(self)));
        root.set(gimli::DW_AT_low_pc, AttributeValue::Address(self.at(0)));
        root.set(gimli::DW_AT_high_pc, AttributeValue::Udata(self.code.len() as u64));
        scopes::add(self, &mut dwarf.unit, &files);

        let mut sections = Sections::new(EndianVec::new(gimli::LittleEndian));
        dwarf.write(&mut sections)?;
        frames::table(self).write_debug_frame(&mut sections.debug_frame)?;
        let mut filled = Vec::new();
        sections.for_each_mut(|id, contents| {
            filled.extend(Some((id.name(), contents.take())).filter(|(_, bytes)| !bytes.is_empty()));
            Ok::<(), Error>(())
        })?;
        Ok(elf::write(self, &filled)?)
    }

    fn at(self, offset: u32) -> gimli::write::Address {
        gimli::write::Address::Constant(self.address + u64::from(offset))
    }

    fn position(self, loc: Loc) -> Option<Position> {
        self.sources.position(self.tables.inlining.resolve(loc).0)
    }
}

/// DWARF ends a string with a null, and has no way to hold one.
fn without_nulls(bytes: &[u8]) -> Vec<u8> {
    bytes.iter().map(|&byte| if byte == 0 { b'?' } else { byte }).collect()
}

fn text(text: &str) -> AttributeValue {
    AttributeValue::String(without_nulls(text.as_bytes()))
}

/// An overload's name has its parameters after a dot.
fn source_name(function: &str) -> &str {
    function.split('.').next().unwrap_or(function)
}
