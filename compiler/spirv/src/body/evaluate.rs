//! Computes `OpSpecConstantOp`: the operation becomes IR as in any function, and the IR is run.

use super::{Body, Operation};
use crate::binary::Words;
use crate::constants::Known;
use crate::types::Type;
use crate::unit::Unit;
use crate::{Id, Result};
use gantry_ir::{BinOp, Block, CastOp, Function, Linkage, Op, SecondaryMap, Value, eval};

pub fn evaluate(unit: &mut Unit, op: spirv::Op, ty: &Type, id: Id, x: Words) -> Result<Vec<Known>> {
    let not_constant = || problem!("Op{op:?} does not give a constant here");
    if op == spirv::Op::FunctionCall {
        return Err(not_constant());
    }
    let mut body = Body::new(unit, Function::new("", Linkage::Internal, &[], &[]));
    let result = body.operation(Operation { op, ty, id, x })?;
    let (function, mut values) = (&body.b.function, SecondaryMap::new());
    for &inst in &function.blocks[Block::ENTRY].insts {
        values[inst] = step(function, inst, |operand| known(function, &values, operand));
    }
    result.parts.iter().map(|&part| known(function, &values, part).ok_or_else(not_constant)).collect()
}

fn known(function: &Function, values: &SecondaryMap<Value, Option<Known>>, value: Value) -> Option<Known> {
    function.as_const(value).map(|bits| Known { base: None, bits }).or(values[value])
}

fn step(function: &Function, inst: Value, known: impl Fn(Value) -> Option<Known>) -> Option<Known> {
    let (scalar, number) =
        (|value| function.ty(value).scalar, |value| known(value).filter(|known| known.base.is_none()));
    let bits = match *function.op(inst) {
        Op::GlobalAddress(global) => return Some(Known { base: Some(global), bits: 0 }),
        Op::Cast(CastOp::Bitcast, a) => return known(a),
        Op::Select(condition, a, b) => return known(if number(condition)?.bits == 1 { a } else { b }),
        Op::Binary(op @ (BinOp::PtrAdd | BinOp::Add | BinOp::Sub), a, b) => {
            let a = known(a)?;
            return Some(Known { bits: eval::binary(op, scalar(inst), a.bits, number(b)?.bits), ..a });
        }
        Op::Unary(op, a) => eval::unary(op, scalar(a), number(a)?.bits),
        Op::Binary(op, a, b) => eval::binary(op, scalar(a), number(a)?.bits, number(b)?.bits),
        Op::Compare(cond, a, b) => eval::compare(cond, scalar(a), number(a)?.bits, number(b)?.bits).into(),
        Op::Cast(op, a) => eval::cast(op, scalar(a), scalar(inst), number(a)?.bits),
        _ => return None,
    };
    Some(Known { base: None, bits })
}
