//! Says what a case must leave in its buffers, or why it is no valid test.
//!
//! This is an interpreter for the part of OpenCL C that the generator writes. It shares no code with the driver.
//! It refuses undefined behaviour, races and results that the specification leaves open, so neither a slip of the
//! generator nor a step of the shrinker can raise a false alarm through them.

mod arithmetic;
mod builtins;
mod declarations;
mod evaluate;
mod expressions;
mod groups;
mod images;
mod machine;
mod memory;
mod object;
mod parser;
mod races;
mod statements;
#[cfg(test)]
mod tests;
mod tree;
mod typing;

pub use parser::{Edit, parse};

use crate::case::Case;
use machine::Machine;
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;

/// The error says why the case is no valid test.
pub type Checked<T> = Result<T, String>;

fn require(holds: bool, otherwise: &str) -> Checked<()> {
    if holds { Ok(()) } else { Err(otherwise.into()) }
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Page {
    pub offset: u64,
    pub before: Vec<u8>,
    /// Padding, pointers and NaNs may be anything.
    pub after: Vec<Option<u8>>,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Footprint {
    pub size: u64,
    pub pages: Vec<Page>,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Expectation {
    /// The name and size of each of the kernel's parameters.
    pub parameters: Vec<(String, u64)>,
    pub buffers: BTreeMap<String, Footprint>,
    /// Whether it needs Gantry's promise about misaligned words in private memory, which clang does not make.
    pub is_misaligned: bool,
}

pub fn expect(case: &Case) -> Checked<Expectation> {
    let program = parse(&case.source)?.0;
    let forwards = Machine::new(&program, case, false)?.run()?;
    if program.has_atomics {
        let backwards = Machine::new(&program, case, true)?.run()?;
        require(forwards.buffers == backwards.buffers, "the order of atomics matters")?;
    }
    Ok(forwards)
}
