//! The SPIR-V front end: from a module for the OpenCL environment to work-item IR.
//!
//! It keeps the conventions of the OpenCL C front end, so units of both kinds link, and it reaches the same
//! built-in library by name. It trusts nothing in a module: what it accepts becomes well-formed IR.

#![forbid(unsafe_code)]

#[macro_use]
mod error;

mod annotations;
mod binary;
mod body;
mod constants;
mod kernels;
mod mangling;
mod support;
mod types;
mod unit;

pub use binary::NEWEST_MINOR_VERSION;
pub use error::Error;
pub use support::{Support, support};

use annotations::Annotations;
use binary::Binary;
use gantry_clc::builtins::Builtins;
use gantry_clc::{Options, Role};
use gantry_ir::Module;
use rustc_hash::FxHashMap;
use spirv::{Decoration, Op};

type Result<T> = std::result::Result<T, Error>;

type Id = u32;

#[derive(Clone, Copy)]
pub struct Input<'a> {
    /// In either byte order.
    pub module: &'a [u8],
    /// The id and the bits of specialisation constants. Of two with one id, the later counts.
    pub constants: &'a [(u32, u64)],
    pub options: &'a Options,
    pub role: Role,
}

pub fn translate(input: Input<'_>, builtins: &dyn Builtins) -> Result<Module> {
    let binary = Binary::new(input.module)?;
    unit::translate(&binary.instructions()?, input, builtins)
}

/// Checks the form of a module, and lists the id and size in bytes of each specialisation constant.
pub fn specialisation_constants(module: &[u8]) -> Result<Vec<(u32, usize)>> {
    let binary = Binary::new(module)?;
    let instructions = binary.instructions()?;
    let annotations = Annotations::collect(&instructions)?;
    let (mut sizes, mut constants) = (FxHashMap::default(), Vec::new());
    for instruction in instructions {
        instruction.read(|x| {
            match instruction.op {
                Op::TypeInt | Op::TypeFloat => drop(sizes.insert(x.at(0)?, x.at(1)? as usize / 8)),
                Op::SpecConstant | Op::SpecConstantTrue | Op::SpecConstantFalse => {
                    let size = sizes.get(&x.at(0)?).copied().unwrap_or(1);
                    constants.extend(annotations.number(x.at(1)?, Decoration::SpecId).map(|id| (id, size)));
                }
                _ => {}
            }
            Ok(())
        })?;
    }
    Ok(constants)
}
