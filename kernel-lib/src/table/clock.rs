//! `cl_khr_kernel_clock`. One clock serves every scope.

use super::prelude::*;
use gantry_ir::Service;

pub const ROWS: &[Row] = &[
    row("clock_read_{device,work_group,sub_group}", "ulong ()", FIXED, Map(|e, _| now(e))),
    row("clock_read_hilo_{device,work_group,sub_group}", "uint2 ()", FIXED, Emit(in_halves)),
];

fn now(e: &mut Emitter) -> Value {
    let ignored = e.int(Type::I64, 0);
    e.push(Op::Host(Service::Clock, [ignored; 3]), Type::I64)
}

fn in_halves(e: &mut Emitter, _: &[&[Value]]) -> Vec<Value> {
    let time = now(e);
    [time, e.binary_imm(BinOp::LShr, time, 32)].map(|half| e.resize(half, Scalar::I32, false)).to_vec()
}
