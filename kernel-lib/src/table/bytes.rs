//! C's functions on bytes and strings, for the front end's `__builtin_memmove` and its kin.

use super::prelude::*;
use gantry_ir::Edge;

const SEARCH: &str = "long (const any uchar*, uchar, size_t)";

pub const ROWS: &[Row] = &[
    row("__move_bytes", "void (writable uchar*, const any uchar*, size_t)", FIXED, Emit(move_bytes)),
    row("__compare_{bytes,strings}", "int (const any uchar*, const any uchar*, size_t)", FIXED, Map(compare)),
    row("__find_in_{bytes,string}", SEARCH, FIXED, Map(find)),
];

fn byte(e: &mut Emitter, x: &[Value], argument: usize, index: Value) -> Value {
    let (address, access) =
        (e.binary(BinOp::PtrAdd, x[argument], index), Access::plain(e.space(argument), 1));
    e.load(Scalar::I8.into(), address, access)
}

/// Goes backwards if the source lies lower.
fn move_bytes(e: &mut Emitter, x: &[&[Value]]) -> Vec<Value> {
    let x = x.concat();
    let (is_backward, last, one) =
        (e.compare(Cond::ULt, x[1], x[0]), e.binary_imm(BinOp::Sub, x[2], 1), e.int(Type::I64, 1));
    e.count_up(x[2], one, |e, step| {
        let mirrored = e.binary(BinOp::Sub, last, step);
        let index = e.select(is_backward, mirrored, step);
        let (value, address, access) =
            (byte(e, &x, 1, index), e.binary(BinOp::PtrAdd, x[0], index), Access::plain(e.space(0), 1));
        e.store(address, value, access);
    });
    Vec::new()
}

/// `step` gives, for each index below `count`, whether to stop there and with what result.
fn search(
    e: &mut Emitter,
    count: Value,
    otherwise: Value,
    step: impl FnOnce(&mut Emitter, Value) -> (Value, Value),
) -> Value {
    let (end, one, ty) = (e.add_block(), e.int(Type::I64, 1), e.ty(otherwise));
    e.count_up(count, one, |e, index| {
        let ((stops, result), onward) = (step(e, index), e.add_block());
        e.branch(stops, Edge { target: end, arguments: vec![result] }, onward);
        e.block = onward;
    });
    e.jump(end, &[otherwise]);
    e.block = end;
    e.function.add_param(end, ty)
}

/// A string also stops at its terminator.
fn or_at_end(e: &mut Emitter, stops: Value, byte: Value) -> Value {
    if e.name.ends_with("bytes") {
        return stops;
    }
    let ends = e.compare_imm(Cond::Eq, byte, 0);
    e.binary(BinOp::Or, stops, ends)
}

fn compare(e: &mut Emitter, x: &[Value]) -> Value {
    let equal = e.int(Type::I32, 0);
    search(e, x[2], equal, |e, index| {
        let [a, b] = [0, 1].map(|argument| {
            let byte = byte(e, x, argument, index);
            e.resize(byte, Scalar::I32, false)
        });
        let differs = e.compare(Cond::Ne, a, b);
        (or_at_end(e, differs, a), e.binary(BinOp::Sub, a, b))
    })
}

/// Gives the index, or -1.
fn find(e: &mut Emitter, x: &[Value]) -> Value {
    let absent = e.int(Type::I64, -1);
    search(e, x[2], absent, |e, index| {
        let byte = byte(e, x, 0, index);
        let is_wanted = e.compare(Cond::Eq, byte, x[1]);
        (or_at_end(e, is_wanted, byte), e.select(is_wanted, index, absent))
    })
}
