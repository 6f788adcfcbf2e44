//! The tier that emits hot kernels again, with the widest registers of an x86-64 CPU.

use crate::{Cpu, Object};
use gantry_ir::Module;

/// Why the Cranelift tier's code must stay.
#[derive(Clone, Debug)]
pub struct Declined(pub String);

pub fn compile(_module: &Module, _cpu: &Cpu) -> Result<Object, Declined> {
    Err(Declined("the wide tier is not written yet".into()))
}
