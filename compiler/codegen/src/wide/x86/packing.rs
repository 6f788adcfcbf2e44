//! Finds the arithmetic on 8-bit and 16-bit lanes that can stay as dense as it is in memory.
//!
//! Such lanes are usually held in 32 bits. An operation is *packed* if it has a dense form and its operands are
//! loads, splats, constants or packed themselves, so nothing ever needs narrowing. Other users widen its result.

use gantry_ir::cfg::Cfg;
use gantry_ir::{AccessKind, BinOp, EntitySet, Function, Op, Scalar, Type, Value};

#[derive(Default)]
pub struct Packing {
    packed: EntitySet<Value>,
}

impl Packing {
    pub fn new(function: &Function) -> Self {
        let mut packing = Self::default();
        if function.values.values().any(|data| is_dense_type(data.ty)) {
            for &inst in Cfg::new(function).order.iter().flat_map(|&block| &function.blocks[block].insts) {
                if packing.takes(function, function.op(inst), function.ty(inst)) {
                    packing.packed.insert(inst);
                }
            }
        }
        packing
    }

    pub fn takes(&self, function: &Function, op: &Op, ty: Type) -> bool {
        use BinOp::*;
        let Op::Binary(op, a, b) = *op else { return false };
        let has_form = matches!(op, Add | Sub | And | Or | Xor | UMin | UMax | SMin | SMax)
            || (op, ty.scalar) == (Mul, Scalar::I16);
        has_form && self.is_available(function, a) && self.is_available(function, b)
    }

    pub fn is_packed(&self, value: Value) -> bool {
        self.packed.contains(value)
    }

    /// Whether the value can be had in dense form at no extra cost.
    pub fn is_available(&self, function: &Function, value: Value) -> bool {
        is_dense_type(function.ty(value))
            && match function.op(value) {
                Op::Load { mask, access, .. } => mask.is_none() && access.kind == AccessKind::Plain,
                Op::Const(_) | Op::Undef | Op::Splat(_) => true,
                _ => self.is_packed(value),
            }
    }
}

fn is_dense_type(ty: Type) -> bool {
    matches!(ty.scalar, Scalar::I8 | Scalar::I16) && ty.bytes() >= 16
}
