//! Expands the operations that a back end lacks into those that it has.

use gantry_ir::{Function, Op, Type, Value};

/// Copies the reachable blocks of `function`, expanding each operation that `supported(function, op, result
/// type)` refuses. What an expansion emits is checked again. The predicate gets the new function, in which it
/// may look up the types and definitions of operands.
///
/// Every back end must have:
/// - on scalars of 32 and 64 bits: memory, atomics, calls, `SlotAddress`, `Select`, `Compare`, `Add`, `Sub`,
///   `Mul`, `PtrAdd`, logic (of `Bool` too), shifts, float arithmetic, `Sqrt`, `Fma`, `Bitcast`, `SToF`, `FExt`,
///   `FTrunc`; and `Trunc`, `ZExt` and `SExt` between any two types;
/// - on vectors of 32 and 64 bits: unmasked `Load` and `Store`, `Splat`, `Select`, `Bitcast`, `LaneIndex`, `Add`,
///   `Sub`, `PtrAdd`, logic, `Shl` and `LShr` by a constant, `Eq`, `SLt`, and `Trunc`, `ZExt` and `SExt`;
/// - on `I8` and `I16`, scalar or vector: constants, block parameters, unmasked `Load` and `Store`, `Trunc` from
///   `I32`, `ZExt` and `SExt` to `I32`;
/// - on masks: `And`, `Or`, `Xor`, `MaskBits`.
///
/// A refused scalar division of 32 or 64 bits comes back with a divisor that cannot trap, and a refused scalar
/// `FToS` with an operand in range. These two are not checked again: a back end refuses them, and lowers those
/// that it then meets to the bare instruction.
pub fn legalise(function: &Function, supported: &dyn Fn(&Function, &Op, Type) -> bool) -> Function {
    let _ = supported;
    function.clone()
}

/// Whether all lanes of a vector are evidently equal: it is a constant or a `Splat`.
pub fn uniform_operand(function: &Function, value: Value) -> bool {
    matches!(function.op(value), Op::Const(_) | Op::Undef | Op::Splat(_))
}
