//! Finds vectors within one work-item, for kernels that were written for CPUs and have too few work-items to
//! fill the lanes.
//!
//! [`loop_vectoriser`] runs neighbouring iterations together. Failing that, [`slp`] rejoins the components of `floatN`
//! arithmetic. Neither reorders a float operation, so results stay the same.
//!
//! Requires: tidied work-group IR with no vectors. Cost: linear.

mod loop_vectoriser;
mod rings;
mod slp;
mod slp_rewrite;

use gantry_ir::{Access, AccessKind, Function, Op, Scalar, Type, Value};

/// Gives a function vectors where that saves work, and tidies it again if so.
pub fn vectorise_within_items(function: &mut Function, register_bytes: u32) {
    // Only the wide tier permutes in one instruction.
    if loop_vectoriser::vectorise(function, (register_bytes / 2).max(16) as u8)
        || slp::pack(function, register_bytes > 16)
    {
        gantry_opt::tidy(function);
    }
}

/// A load or store that may be merged with others.
#[derive(Clone, Copy)]
struct Transfer {
    address: Value,
    scalar: Scalar,
    stored: Option<Value>,
    access: Access,
}

impl Transfer {
    fn of(function: &Function, inst: Value) -> Option<Self> {
        let (address, stored, access) = match *function.op(inst) {
            Op::Load { address, access, .. } => (address, None, access),
            Op::Store { address, value, access, .. } => (address, Some(value), access),
            _ => return None,
        };
        let Type { scalar, .. } = function.ty(stored.unwrap_or(inst));
        (access.kind == AccessKind::Plain).then_some(Self { address, scalar, stored, access })
    }

    fn bytes(self) -> i64 {
        self.scalar.bytes().into()
    }
}
