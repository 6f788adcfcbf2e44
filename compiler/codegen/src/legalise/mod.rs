//! Expands the operations that a back end lacks into those that it has.
//!
//! Each expansion gives the bits that `ir::eval` gives, NaN payloads aside, and uses only operations that are
//! more basic, so repeated expansion ends. What has no formula runs in a loop over the lanes.
//!
//! Cost: linear.

mod convert;
mod emit;
mod float;
mod integer;
mod lanes;
mod narrow;

use gantry_ir::cfg::Cfg;
use gantry_ir::{
    BinOp, Block, BlockData, Builder, EntitySet, Function, Op, Scalar, SecondaryMap, Slot, Type, Value,
};
use rustc_hash::{FxHashMap, FxHashSet};

type Supported<'a> = &'a dyn Fn(&Function, &Op, Type) -> bool;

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
///   also `GatherRows` and `LaneConstants`;
/// - on `I8` and `I16`, scalar or vector: constants, block parameters, unmasked `Load` and `Store`, `Trunc` from
///   `I32`, `ZExt` and `SExt` to `I32`;
/// - on masks: `And`, `Or`, `Xor`, `MaskBits`.
///
/// A refused scalar division of 32 or 64 bits comes back with a divisor that cannot trap, and a refused scalar
/// `FToS` with an operand in range. These two are not checked again: a back end refuses them, and lowers those
/// that it then meets to the bare instruction.
pub fn legalise(function: &Function, supported: Supported<'_>) -> Function {
    let cfg = Cfg::new(function);
    let mut legaliser = Legaliser {
        b: Builder::new(function.clone()),
        supported,
        scratch: None,
        emitted: FxHashMap::default(),
    };
    let mut replacements = SecondaryMap::<Value, Option<Value>>::new();
    for (_, data) in legaliser.b.function.blocks.iter_mut().filter(|(block, _)| !cfg.is_reachable(*block)) {
        *data = BlockData::default();
    }
    for &block in &cfg.order {
        legaliser.b.block = block;
        legaliser.b.function.blocks[block].insts.clear();
        let whole_products = whole_products(function, block, supported);
        for &inst in &function.blocks[block].insts {
            let Builder { function: new, block: current, loc, .. } = &mut legaliser.b;
            new.values[inst].op.map_operands(|operand| replacements[operand].unwrap_or(operand));
            let data = &new.values[inst];
            if let Op::Binary(BinOp::Mul, a, b) = data.op
                && whole_products.contains(&inst)
            {
                *loc = data.loc;
                replacements[inst] = Some(legaliser.long_multiplication(a, b)[0]);
            } else if supported(new, &data.op, data.ty) {
                new.blocks[*current].insts.push(inst);
            } else {
                let (op, ty) = (data.op.clone(), data.ty);
                *loc = data.loc;
                replacements[inst] = Some(legaliser.expand(op, ty));
            }
        }
        let mut terminator = function.blocks[block].terminator.clone();
        terminator.map_operands(|operand| replacements[operand].unwrap_or(operand));
        legaliser.b.loc = function.blocks[block].loc;
        legaliser.b.terminate(terminator);
    }
    let mut legal = legaliser.b.function;
    remove_unused(&mut legal);
    legal
}

/// The products of 64 bits in a block whose high halves it also needs, and must get by long multiplication.
fn whole_products(function: &Function, block: Block, supported: Supported<'_>) -> FxHashSet<Value> {
    let of_longs =
        function.blocks[block].insts.iter().filter(|&&inst| function.ty(inst).scalar == Scalar::I64);
    let high_factors = |&inst: &Value| match *function.op(inst) {
        ref op @ Op::Binary(BinOp::UMulHi | BinOp::SMulHi, a, b)
            if !supported(function, op, function.ty(inst)) =>
        {
            Some([[a, b], [b, a]])
        }
        _ => None,
    };
    let factors: FxHashSet<[Value; 2]> = of_longs.clone().filter_map(high_factors).flatten().collect();
    let is_low_half = |&inst: &Value| matches!(*function.op(inst), Op::Binary(BinOp::Mul, a, b) if factors.contains(&[a, b]));
    of_longs.copied().filter(is_low_half).collect()
}

/// Whether all lanes of a vector are evidently equal: it is a constant or a `Splat`.
pub fn uniform_operand(function: &Function, value: Value) -> bool {
    matches!(function.op(value), Op::Const(_) | Op::Undef | Op::Splat(_))
}

struct Legaliser<'a> {
    b: Builder,
    supported: Supported<'a>,
    /// The stack slot that all lane loops share.
    scratch: Option<Slot>,
    /// What expansions have computed in each block, for others to share.
    emitted: FxHashMap<(Block, BinOp, [Value; 2]), Value>,
}

impl Legaliser<'_> {
    fn expand(&mut self, op: Op, ty: Type) -> Value {
        let formula = self.lift(&op, ty).or_else(|| self.promote(&op, ty)).or_else(|| match op {
            Op::Unary(op, a) if ty.scalar.is_float() => self.float_unary(op, a),
            Op::Binary(op, a, b) if ty.scalar.is_float() => self.float_binary(op, a, b),
            Op::Unary(op, a) => self.integer_unary(op, a),
            Op::Binary(op, a, b) => self.integer_binary(op, a, b),
            Op::Compare(cond, a, b) => self.comparison(cond, a, b),
            Op::Cast(op, a) => self.conversion(op, a, ty.scalar),
            _ => self.mask_operation(&op, ty),
        });
        formula.or_else(|| self.through_memory(&op, ty)).unwrap_or_else(|| self.b.push(op, ty))
    }
}

/// Drops the instructions that expansions have bypassed.
fn remove_unused(function: &mut Function) {
    let mut used = EntitySet::with_capacity(function.values.len());
    let mut pending = Vec::new();
    for block in function.blocks.values() {
        pending.extend(block.insts.iter().filter(|&&inst| function.op(inst).has_effect()));
        block.terminator.for_each_operand(|operand| pending.push(operand));
    }
    while let Some(value) = pending.pop() {
        if used.insert(value) {
            function.op(value).for_each_operand(|operand| pending.push(operand));
        }
    }
    for block in function.blocks.values_mut() {
        block.insts.retain(|&inst| used.contains(inst));
    }
}
