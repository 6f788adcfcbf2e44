//! The form in which the archive holds a function.

use gantry_ir::{EntityRef, FuncId, Function, GlobalId, Op};
use serde::{Deserialize, Serialize};

/// A function whose `FuncId`s and `GlobalId`s index its own lists of names.
#[derive(Serialize, Deserialize)]
pub struct StoredFunction {
    pub function: Function,
    pub callees: Vec<String>,
    pub globals: Vec<String>,
}

/// Replaces each function and global that `function` refers to.
pub fn renumber(
    function: &mut Function,
    mut callee: impl FnMut(usize) -> usize,
    mut global: impl FnMut(usize) -> usize,
) {
    for data in function.values.values_mut() {
        match &mut data.op {
            Op::Call(id, _) => *id = FuncId::new(callee(id.index())),
            Op::GlobalAddress(id) => *id = GlobalId::new(global(id.index())),
            _ => {}
        }
    }
}
