//! The tier that compiles every module, with 128-bit registers.

use crate::{Cpu, Error, Object, Result};
use gantry_ir::Module;

pub fn compile(_module: &Module, _cpu: &Cpu) -> Result<Object> {
    Err(Error("the Cranelift tier is not written yet".into()))
}
