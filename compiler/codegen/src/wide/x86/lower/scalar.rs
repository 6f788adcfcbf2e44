//! Integer arithmetic in general registers. The bits above a value's own are undefined.

use super::super::allocate::general;
use super::super::isa::{Class, Opcode, RAX, RDX, Symmetry, table};
use super::super::machine::{Inst, Memory, Rm, Sequence};
use super::Lowerer;
use gantry_ir::{BinOp, Op, Scalar, Type, UnOp, Value};
use regalloc2::{Operand, VReg};

pub fn operand_size(ty: Type) -> u8 {
    if ty.scalar.bits() == 64 { 8 } else { 4 }
}

impl Lowerer<'_> {
    pub(super) fn immediate(&self, value: Value) -> Option<i32> {
        let (bits, scalar) = (self.constant(value)?, self.ty(value).scalar);
        i32::try_from(if scalar == Scalar::Bool { bits as i64 } else { scalar.signed(bits) }).ok()
    }

    pub(super) fn update(&mut self, opcode: Opcode, size: u8, a: VReg, b: impl Into<Rm>) -> VReg {
        self.define(Inst::new(opcode, size).tied(a).rm(b))
    }

    pub(super) fn update_with_constant(&mut self, opcode: Opcode, size: u8, a: VReg, constant: i32) -> VReg {
        self.define(Inst::with_constant(opcode, size, constant).tied(a))
    }

    pub(super) fn scalar_unary(&mut self, op: UnOp, a: Value) -> VReg {
        let size = operand_size(self.ty(a));
        let opcode = match op {
            UnOp::Not if self.ty(a) == Type::BOOL => {
                let a = self.register(a, 0);
                return self.update_with_constant(table::XOR, 4, a, 1);
            }
            UnOp::Not | UnOp::Neg => {
                let a = self.register(a, 0);
                return self.update(if op == UnOp::Not { table::NOT } else { table::NEG }, size, a, Rm::None);
            }
            UnOp::Clz => table::LZCNT,
            UnOp::Ctz => table::TZCNT,
            _ => table::POPCNT,
        };
        let a = self.source(a, 0);
        self.unary(opcode, size, a)
    }

    pub(super) fn scalar_binary(&mut self, value: Value, op: BinOp, a: Value, b: Value) -> VReg {
        use BinOp::*;
        let size = operand_size(self.ty(a));
        match op {
            Add | PtrAdd => self.add(a, b),
            Sub => match self.immediate(b).and_then(i32::checked_neg) {
                Some(negated) => {
                    let a = self.register(a, 0);
                    self.update_with_constant(table::ADD, size, a, negated)
                }
                None => self.arithmetic(table::SUB, a, b),
            },
            And => self.and(a, b),
            Or => self.arithmetic(table::OR, a, b),
            Xor => self.arithmetic(table::XOR, a, b),
            Mul => self.multiply(a, b),
            Shl | LShr | AShr | Rotl => self.scalar_shift(op, a, b),
            UMulHi => self.accumulate(table::MUL_WIDE, a, b)[1],
            SMulHi => self.accumulate(table::IMUL_WIDE, a, b)[1],
            UDiv | URem => self.accumulate(table::DIV, a, b)[usize::from(op == URem)],
            SDiv | SRem => self.accumulate(table::IDIV, a, b)[usize::from(op == SRem)],
            _ => self.unexpected(value),
        }
    }

    fn arithmetic(&mut self, opcode: Opcode, a: Value, b: Value) -> VReg {
        let size = operand_size(self.ty(a));
        let swap = opcode.symmetry == Symmetry::Commutative && self.constant(a).is_some();
        let (a, b) = if swap { (b, a) } else { (a, b) };
        if let Some(constant) = self.immediate(b) {
            let a = self.register(a, 0);
            return self.update_with_constant(opcode, size, a, constant);
        }
        let (a, b) = self.pair(opcode, a, b, 0);
        self.update(opcode, size, a, b)
    }

    fn add(&mut self, a: Value, b: Value) -> VReg {
        for (base, offset) in [(a, b), (b, a)] {
            let mut displacement = 0;
            let (index, scale) = self.scaled(offset, &mut displacement);
            if scale > 1 && self.is_near(offset) && self.constant(base).is_none() {
                let memory = Memory::at(self.register(base, 0)).indexed(self.register(index, 0), scale);
                return self.unary(table::LEA, operand_size(self.ty(a)), Memory { displacement, ..memory });
            }
        }
        self.arithmetic(table::ADD, a, b)
    }

    fn and(&mut self, a: Value, b: Value) -> VReg {
        for (kept, other) in [(a, b), (b, a)] {
            if let (&Op::Unary(UnOp::Not, cleared), None) = (self.op(other), self.constant(kept))
                && self.is_near(other)
            {
                return self.lane_wise_general(table::ANDN, cleared, kept);
            }
        }
        let (opcode, source) = match self.constant(b) {
            Some(0xff) => (table::MOVZX_BYTE, a),
            Some(0xffff) => (table::MOVZX_WORD, a),
            Some(0xffff_ffff) => (table::MOV, a),
            _ => return self.arithmetic(table::AND, a, b),
        };
        let source = self.field_at_bottom(source, self.constant(b).map_or(0, u64::count_ones));
        self.unary(opcode, 4, source)
    }

    /// An operand with the low `bits` of a value. A rotation will do for a shift, and leaves its source alone.
    fn field_at_bottom(&mut self, value: Value, bits: u32) -> Rm {
        let size = operand_size(self.ty(value));
        match *self.op(value) {
            Op::Binary(BinOp::LShr | BinOp::AShr, whole, count)
                if let Some(count) = self.constant(count)
                    && count.saturating_add(bits.into()) <= 8 * u64::from(size)
                    && self.has_one_use(value)
                    && self.is_near(value) =>
            {
                let whole = self.register(whole, 0);
                self.define(Inst::new(table::RORX, size).rm(whole).byte(count as u8)).into()
            }
            _ => self.source(value, 0),
        }
    }

    /// An instruction of BMI, which overwrites neither source.
    fn lane_wise_general(&mut self, opcode: Opcode, vvvv: Value, rm: Value) -> VReg {
        let (first, second) = (self.register(vvvv, 0), self.source(rm, 0));
        self.binary(opcode, operand_size(self.ty(rm)), first, second)
    }

    fn multiply(&mut self, a: Value, b: Value) -> VReg {
        let size = operand_size(self.ty(a));
        let (a, b) = if self.constant(a).is_some() { (b, a) } else { (a, b) };
        match self.immediate(b) {
            Some(factor @ (2 | 3 | 5 | 9)) => {
                let a = self.register(a, 0);
                self.unary(table::LEA, size, Memory::at(a).indexed(a, factor as u8 - 1))
            }
            Some(factor) => {
                let a = self.source(a, 0);
                self.define(Inst::with_constant(table::IMUL, size, factor).rm(a))
            }
            None => {
                let (a, b) = self.pair(table::IMUL, a, b, 0);
                self.update(table::IMUL, size, a, b)
            }
        }
    }

    fn scalar_shift(&mut self, op: BinOp, a: Value, count: Value) -> VReg {
        let size = operand_size(self.ty(a));
        let (fixed, variable) = match op {
            BinOp::Shl => (table::SHL, table::SHLX),
            BinOp::LShr => (table::SHR, table::SHRX),
            _ => (table::SAR, table::SARX),
        };
        let Some(count) = self.constant(count).map(|count| count as u8 % (8 * size)) else {
            return self.lane_wise_general(variable, count, a);
        };
        let inst = match op {
            BinOp::Rotl => {
                Inst::new(table::RORX, size).rm(self.source(a, 0)).byte(count.wrapping_neg() % (8 * size))
            }
            _ => Inst::new(fixed, size).tied(self.register(a, 0)).byte(count),
        };
        self.define(inst)
    }

    /// Gives `rax` and `rdx`. Legalisation has seen to it that a division cannot trap.
    fn accumulate(&mut self, opcode: Opcode, a: Value, b: Value) -> [VReg; 2] {
        let size = operand_size(self.ty(a));
        let (a, b) = (self.register(a, 0), self.register(b, 0));
        let results = [RAX, RDX].map(|_| self.fresh(Class::General));
        let operands = [
            Operand::reg_use_at_end(b),
            Operand::reg_fixed_use(a, general(RAX)),
            Operand::reg_fixed_def(results[0], general(RAX)),
            Operand::reg_fixed_def(results[1], general(RDX)),
        ];
        self.special(Sequence::Accumulator { opcode, size }, &operands);
        results
    }

    pub(super) fn scalar_select(&mut self, condition: Value, a: Value, b: Value) -> VReg {
        let size = operand_size(self.ty(a));
        // The tied operand is overwritten, which suits a constant.
        let swap = self.constant(a).is_some();
        let (moved, kept) = if swap { (b, a) } else { (a, b) };
        let (moved, kept) = (self.source(moved, 0), self.register(kept, 0));
        let condition = self.condition(condition);
        self.update(table::cmov(if swap { condition.inverse() } else { condition }), size, kept, moved)
    }

    /// Extends an integer or `Bool` to `size` bytes.
    pub(super) fn extend_scalar(&mut self, a: Value, signed: bool, size: u8) -> VReg {
        let scalar = self.ty(a).scalar;
        let opcode = extension(scalar, signed && scalar != Scalar::Bool);
        let source = match self.foldable_load(a) {
            Some(address) => self.address(address).into(),
            None => {
                let register = self.register(a, 0);
                let is_clean =
                    |inst: Inst| inst.size == 4 && (scalar == Scalar::I32 || inst.opcode == opcode);
                if scalar.bytes() >= size.into()
                    || (!signed && self.definition(register).is_some_and(is_clean))
                {
                    return register;
                }
                Rm::from(register)
            }
        };
        if scalar.bytes() >= size.into() {
            return self.unary(table::MOV, size, source);
        }
        let extended = self.unary(opcode, if signed { size } else { 4 }, source);
        if signed && scalar == Scalar::Bool {
            self.update(table::NEG, size, extended, Rm::None)
        } else {
            extended
        }
    }
}

/// The move that reads a scalar of this type and extends it.
pub fn extension(scalar: Scalar, signed: bool) -> Opcode {
    match (scalar.bits(), signed) {
        (..=8, false) => table::MOVZX_BYTE,
        (..=8, true) => table::MOVSX_BYTE,
        (16, false) => table::MOVZX_WORD,
        (16, true) => table::MOVSX_WORD,
        (32, true) => table::MOVSXD,
        _ => table::MOV,
    }
}
