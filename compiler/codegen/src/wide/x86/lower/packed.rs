//! Lanes of 8 and 16 bits in dense form: see [`packing`](super::super::packing).

use super::super::isa::{Opcode, table};
use super::super::machine::Inst;
use super::Lowerer;
use super::integer::Logic;
use crate::wide::target::Shape;
use gantry_ir::{BinOp, Op, Scalar, Type, Value};
use regalloc2::VReg;

/// The immediate of `vpshufd` that moves the upper 8 of 16 bytes down.
const UPPER_QWORD: u8 = 0xee;

impl Lowerer<'_> {
    /// That of a vector of 32-bit lanes with the same bytes.
    fn dense_shape(&self, ty: Type) -> Shape {
        self.target.shape_of_lanes(4, (ty.bytes() / 4) as u8)
    }

    pub(super) fn lower_dense(&mut self, value: Value) {
        let ty = self.ty(value);
        let (shape, width) = (self.dense_shape(ty), usize::from(ty.scalar == Scalar::I16));
        for part in 0..shape.parts {
            let register = match *self.op(value) {
                Op::Load { address, .. } => {
                    let memory = self.address(address).offset(part * usize::from(shape.size));
                    self.unary(table::VMOVU.of(4), shape.size, memory)
                }
                Op::Splat(a) => {
                    let scalar = self.register(a, 0);
                    let moved = self.define_transient(Inst::new(table::VMOVD_IN, 4).rm(scalar));
                    self.define_transient(Inst::new(table::DENSE_BROADCAST[width], shape.size).rm(moved))
                }
                Op::Binary(op, a, b) => {
                    let (a, b) = (self.dense(a, part), self.dense(b, part));
                    self.binary(dense_opcodes(op)[width], shape.size, a, b)
                }
                _ => self.unexpected(value),
            };
            self.dense_parts.insert((value, part), register);
        }
    }

    fn dense(&mut self, value: Value, part: usize) -> VReg {
        let ty = self.ty(value);
        match self.constant(value) {
            Some(bits) => {
                let repeated = bits * (u64::from(u32::MAX) / ty.scalar.truncate(u64::MAX));
                self.constant_register(repeated, self.dense_shape(ty))
            }
            None => self.dense_parts[&(value, part)],
        }
    }

    pub(super) fn store_dense(&mut self, address: Value, value: Value) {
        let shape = self.dense_shape(self.ty(value));
        for part in 0..shape.parts {
            let (memory, lanes) = (self.address(address), self.dense(value, part));
            self.emit(
                Inst::new(table::VSTORE.of(4), shape.size)
                    .reg(lanes)
                    .rm(memory.offset(part * usize::from(shape.size))),
            );
        }
    }

    /// A part of a packed value in the usual form, with zeros above each lane.
    pub(super) fn unpacked(&mut self, value: Value, part: usize) -> VReg {
        let (ty, shape) = (self.ty(value), self.shape_of(value));
        let (bytes, dense_size) =
            (shape.lanes() * ty.scalar.bytes() as usize, usize::from(self.dense_shape(ty).size));
        let whole = self.dense(value, part * bytes / dense_size);
        let (mut piece, offset) = self.bring_down(whole, (part * bytes % dense_size) as u8);
        if offset != 0 {
            piece = self.define_shared(Inst::new(table::VPSHUFD, 16).rm(piece).byte(UPPER_QWORD));
        }
        let opcode = if ty.scalar == Scalar::I8 { table::VPMOVZXBD } else { table::VPMOVZXWD };
        self.define_shared(Inst::new(opcode, shape.size).rm(piece))
    }
}

fn dense_opcodes(op: BinOp) -> [Opcode; 2] {
    match op {
        BinOp::Add => table::DENSE_ADD,
        BinOp::Sub => table::DENSE_SUB,
        BinOp::Mul => [table::VPMULLW; 2],
        BinOp::UMin => table::DENSE_MINU,
        BinOp::UMax => table::DENSE_MAXU,
        BinOp::SMin => table::DENSE_MINS,
        BinOp::SMax => table::DENSE_MAXS,
        _ => [Logic::of(op).opcodes().of(4); 2],
    }
}
