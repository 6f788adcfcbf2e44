//! Integer arithmetic and bitwise logic in vector registers.

use super::super::isa::table::{self, Pair};
use super::super::isa::{Immediate, TABLE_INPUTS, apply_table};
use super::super::machine::{Inst, Rm};
use super::Lowerer;
use crate::wide::target::Shape;
use gantry_ir::{BinOp, CastOp, Op, Scalar, UnOp, Value};
use regalloc2::VReg;
use smallvec::SmallVec;

/// The immediate of `vpshufd` that copies each odd lane into the even one below it.
pub const ODD_LANES: u8 = 0xf5;
/// The immediate of `vpblendd` that takes the odd lanes from its second source.
const ODD_DWORDS: u8 = 0xaa;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Logic {
    And,
    Or,
    Xor,
    /// The first operand is inverted.
    AndNot,
}

impl Logic {
    pub const fn of(op: BinOp) -> Self {
        match op {
            BinOp::And => Self::And,
            BinOp::Or => Self::Or,
            _ => Self::Xor,
        }
    }

    pub const fn opcodes(self) -> Pair {
        match self {
            Self::And => table::VPAND,
            Self::Or => table::VPOR,
            Self::Xor => table::VPXOR,
            Self::AndNot => table::VPANDN,
        }
    }

    const fn apply(self, a: u8, b: u8) -> u8 {
        match self {
            Self::And => a & b,
            Self::Or => a | b,
            Self::Xor => a ^ b,
            Self::AndNot => !a & b,
        }
    }
}

/// The inputs of one `vpternlog`, of which at most one is in memory.
#[derive(Default)]
struct Inputs(SmallVec<[Rm; 3]>);

impl Inputs {
    /// The truth table of an operand, which becomes an input if there is room.
    fn add(&mut self, operand: Rm) -> Option<u8> {
        let is_memory = |operand: &Rm| matches!(operand, Rm::Memory(_));
        if !self.0.contains(&operand) {
            if self.0.len() == 3 || (is_memory(&operand) && self.0.iter().any(is_memory)) {
                return None;
            }
            self.0.push(operand);
        }
        self.0.iter().position(|&input| input == operand).map(|position| TABLE_INPUTS[position])
    }

    /// The truth table of what a logic instruction computes.
    fn absorb(&mut self, inst: Inst, shape: Shape) -> Option<u8> {
        if inst.mask.is_some() || inst.size != shape.size {
            return None;
        }
        let (vvvv, rm) = (self.add(inst.vvvv?.into())?, self.add(inst.rm)?);
        if let (true, Immediate::Byte(table)) =
            (inst.opcode == table::VPTERNLOG.of(shape.element), inst.immediate)
        {
            return Some(apply_table(table, [self.add(inst.tied?.into())?, vvvv, rm]));
        }
        let known = [Logic::And, Logic::Or, Logic::Xor, Logic::AndNot];
        known
            .into_iter()
            .find(|logic| logic.opcodes().of(shape.element) == inst.opcode)
            .map(|logic| logic.apply(vvvv, rm))
    }

    fn into_instruction(self, mut table: u8, shape: Shape) -> Option<Inst> {
        // An input that is missing repeats another, and the table ignores it.
        let first = *self.0.iter().find(|input| matches!(input, Rm::Register(_)))?;
        let mut inputs = [0, 1, 2].map(|position| self.0.get(position).copied().unwrap_or(first));
        if let Some(position) = inputs.iter().position(|input| matches!(input, Rm::Memory(_))) {
            let mut moved = TABLE_INPUTS;
            moved.swap(position, 2);
            inputs.swap(position, 2);
            table = apply_table(table, moved);
        }
        let [Rm::Register(tied), Rm::Register(vvvv), rm] = inputs else { return None };
        Some(
            Inst::new(table::VPTERNLOG.of(shape.element), shape.size)
                .tied(tied)
                .vvvv(vvvv)
                .rm(rm)
                .byte(table),
        )
    }
}

impl Lowerer<'_> {
    /// Each operand comes with whether its own logic may be merged in, which pays if all its users do that.
    pub(super) fn logic(&mut self, logic: Logic, shape: Shape, operands: [(Rm, bool); 2]) -> VReg {
        let inner = operands.map(|operand| match operand {
            (Rm::Register(register), true) if self.target.has_masks() => self.repeatable(register),
            _ => None,
        });
        let merged = |chosen: [bool; 2]| {
            let mut inputs = Inputs::default();
            let mut table = |side: usize| {
                if chosen[side] { inputs.absorb(inner[side]?, shape) } else { inputs.add(operands[side].0) }
            };
            let table = logic.apply(table(0)?, table(1)?);
            inputs.into_instruction(table, shape)
        };
        if let Some(ternary) = [[true, true], [true, false], [false, true]].into_iter().find_map(merged) {
            return self.define(ternary);
        }
        let first = self.loaded(operands[0].0, shape);
        self.binary(logic.opcodes().of(shape.element), shape.size, first, operands[1].0)
    }

    pub(super) fn vector_unary(&mut self, op: UnOp, a: Value, part: usize) -> VReg {
        let shape = self.shape_of(a);
        if op == UnOp::Not && !self.target.has_masks() {
            let (a, ones) = (self.register(a, part), self.constant_source(u64::MAX, shape));
            return self.binary(table::VPXOR.of(shape.element), shape.size, a, ones);
        }
        let source = self.source(a, part);
        match op {
            UnOp::Not => {
                let a = (self.loaded(source, shape), self.has_one_use(a));
                self.complement(a, shape)
            }
            UnOp::Neg => {
                let zero = self.constant_register(0, shape);
                self.binary(table::VPSUB.of(shape.element), shape.size, zero, source)
            }
            UnOp::Abs => self.unary(table::VPABS.of(shape.element), shape.size, source),
            _ => self.unary(table::VPLZCNT.of(shape.element), shape.size, source),
        }
    }

    fn complement(&mut self, (a, is_only_use): (VReg, bool), shape: Shape) -> VReg {
        let mut inputs = Inputs::default();
        let inner = self.repeatable(a).filter(|_| is_only_use).and_then(|inst| inputs.absorb(inst, shape));
        let plain = Inst::new(table::VPTERNLOG.of(shape.element), shape.size)
            .tied(a)
            .vvvv(a)
            .rm(a)
            .byte(!TABLE_INPUTS[0]);
        self.define(inner.and_then(|table| inputs.into_instruction(!table, shape)).unwrap_or(plain))
    }

    pub(super) fn vector_binary(&mut self, op: BinOp, a: Value, b: Value, part: usize) -> VReg {
        use BinOp::*;
        let shape = self.shape_of(a);
        if let Some(result) = self.counted(op, a, b, part) {
            return result;
        }
        let opcodes = match op {
            And | Or | Xor => return self.vector_logic(op, a, b, part),
            Shl | LShr | AShr | Rotl => return self.vector_shift(op, a, b, part),
            UMulHi | SMulHi => return self.high_product(op == SMulHi, a, b, part),
            Mul if shape.element == 8 => return self.long_product(a, b, part),
            Mul => match self.shifted_product(a, b, part) {
                Some(product) => return product,
                None => table::VPMULL,
            },
            Sub => table::VPSUB,
            UMin => table::VPMINU,
            UMax => table::VPMAXU,
            SMin => table::VPMINS,
            SMax => table::VPMAXS,
            _ => table::VPADD,
        };
        self.lane_wise(opcodes.of(shape.element), a, b, part)
    }

    fn vector_logic(&mut self, op: BinOp, a: Value, b: Value, part: usize) -> VReg {
        if op == BinOp::And
            && self.constant(b).is_some_and(|kept| kept.trailing_ones() >= self.significant_bits(a))
            && self.ty(a).scalar.bits() >= 32
        {
            return self.register(a, part);
        }
        if op == BinOp::Or
            && !self.target.has_masks()
            && let Some(joined) = self.joined_dwords(a, b, part).or_else(|| self.joined_dwords(b, a, part))
        {
            return joined;
        }
        let inverted = |value: Value| match *self.op(value) {
            Op::Unary(UnOp::Not, inner) if op == BinOp::And && self.is_near(value) => Some(inner),
            _ => None,
        };
        let usage = self.usage;
        let has_few_uses = |value: Value| usage.values[value].uses <= 2;
        let (logic, a, b) = match (inverted(a), inverted(b)) {
            (Some(inner), _) => (Logic::AndNot, inner, b),
            (_, Some(inner)) => (Logic::AndNot, inner, a),
            _ if self.prefers_memory(a) => (Logic::of(op), b, a),
            _ => (Logic::of(op), a, b),
        };
        let operands =
            [(self.register(a, part).into(), has_few_uses(a)), (self.source(b, part), has_few_uses(b))];
        self.logic(logic, self.shape_of(a), operands)
    }

    /// A blend, if `high` has nothing in the low half of its lanes, and `low` only clears its high half.
    fn joined_dwords(&mut self, high: Value, low: Value, part: usize) -> Option<VReg> {
        let (Op::Binary(BinOp::Shl, _, count), whole) = (self.op(high), self.low_dword_of(low)) else {
            return None;
        };
        (self.ty(high).scalar == Scalar::I64 && self.constant(*count) == Some(32) && whole != low).then(
            || {
                let [even, odd] = [whole, high].map(|value| self.register(value, part));
                self.define(
                    Inst::new(table::VPBLENDD, self.shape_of(high).size).vvvv(even).rm(odd).byte(ODD_DWORDS),
                )
            },
        )
    }

    pub(super) fn shift_by(&mut self, opcodes: Pair, shape: Shape, a: VReg, count: u8) -> VReg {
        let opcode = opcodes.of(shape.element);
        let opcode = if self.target.has_masks() { opcode.reading_memory() } else { opcode };
        self.define(Inst::new(opcode, shape.size).rm(a).byte(count))
    }

    fn vector_shift(&mut self, op: BinOp, a: Value, count: Value, part: usize) -> VReg {
        let shape = self.shape_of(a);
        let bits = 8 * shape.element;
        let (fixed, variable) = match op {
            BinOp::Shl => (table::VPSLL, table::VPSLLV),
            BinOp::LShr => (table::VPSRL, table::VPSRLV),
            BinOp::AShr => (table::VPSRA, table::VPSRAV),
            _ => (table::VPROL, table::VPROLV),
        };
        let is_half_up = op == BinOp::Shl && bits == 64 && self.constant(count) == Some(32);
        let shifted = self.register(if is_half_up { self.low_dword_of(a) } else { a }, part);
        let counts = match self.constant(count).map(|count| count as u8 % bits) {
            // More ports add than shift.
            Some(1) if op == BinOp::Shl => {
                return self.binary(table::VPADD.of(shape.element), shape.size, shifted, shifted);
            }
            Some(count) if op == BinOp::Rotl && !self.target.has_masks() => {
                let (element, step) = (usize::from(shape.element), usize::from(shape.element - count / 8));
                let control = self.lanes_register(1, shape.size, |byte| {
                    (byte % 16 / element * element + (byte + step) % element) as u64
                });
                return self.binary(table::VPSHUFB, shape.size, shifted, control);
            }
            Some(count) => return self.shift_by(fixed, shape, shifted, count),
            None if op == BinOp::Rotl || self.significant_bits(count) <= bits.ilog2() => {
                self.source(count, part)
            }
            None => {
                let (counts, limit) =
                    (self.register(count, part), self.constant_source(u64::from(bits) - 1, shape));
                self.define_shared(
                    Inst::new(table::VPAND.of(shape.element), shape.size).vvvv(counts).rm(limit),
                )
                .into()
            }
        };
        self.binary(variable.of(shape.element), shape.size, shifted, counts)
    }

    fn odd_lanes(&mut self, value: Value, part: usize) -> VReg {
        let (register, shape) = (self.register(value, part), self.shape_of(value));
        if shape.element == 4 && crate::uniform_operand(self.function, value) {
            return register;
        }
        self.define_transient(Inst::new(table::VPSHUFD, shape.size).rm(register).byte(ODD_LANES))
    }

    /// A product by one more or less than a power of two, in a fifth of the time that a multiplication takes.
    fn shifted_product(&mut self, a: Value, b: Value, part: usize) -> Option<VReg> {
        let (shape, factor) =
            (self.shape_of(a), self.constant(b).filter(|factor| (3..1 << 31).contains(factor))?);
        let (opcodes, power) = [(table::VPADD, factor - 1), (table::VPSUB, factor + 1)]
            .into_iter()
            .find(|(_, power)| power.is_power_of_two())?;
        let a = self.register(a, part);
        let raised = self.shift_by(table::VPSLL, shape, a, power.ilog2() as u8);
        Some(self.binary(opcodes.of(shape.element), shape.size, raised, a))
    }

    /// A value with the same low 32 bits, for an instruction that ignores the rest.
    fn low_dword_of(&self, value: Value) -> Value {
        match *self.op(value) {
            Op::Binary(BinOp::And, whole, kept)
                if self.constant(kept) == Some(0xffff_ffff) && self.is_near(value) =>
            {
                whole
            }
            _ => value,
        }
    }

    fn long_product(&mut self, a: Value, b: Value, part: usize) -> VReg {
        let shape = self.shape_of(a);
        let is_short = [a, b].map(|factor| self.significant_bits(factor) <= 32);
        if is_short == [true, true] {
            return self.lane_wise(table::VPMULUDQ, self.low_dword_of(a), self.low_dword_of(b), part);
        } else if self.is_sign_extended(a) && self.is_sign_extended(b) {
            return self.lane_wise(table::VPMULDQ, a, b, part);
        } else if self.target.has_masks() {
            return self.lane_wise(table::VPMULL.of(8), a, b, part);
        } else if let Some(product) = self.shifted_product(a, b, part) {
            return product;
        } else if let Some(factor) = self.constant(b).filter(|_| is_short[1]) {
            // A product of 32-bit lanes leaves the high half's share where it belongs.
            let (a, [low, high]) =
                (self.register(a, part), [0, 32].map(|count| self.constant_source(factor << count, shape)));
            let low = self.binary(table::VPMULUDQ, shape.size, a, low);
            let high = self.binary(table::VPMULL.of(4), shape.size, a, high);
            return self.binary(table::VPADD.of(8), shape.size, low, high);
        }
        let crossed = [(a, b, is_short[0]), (b, a, is_short[1])].map(|(upper, lower, is_short)| {
            (!is_short).then(|| {
                let (upper, lower) = (self.odd_lanes(upper, part), self.register(lower, part));
                self.binary(table::VPMULUDQ, shape.size, upper, lower)
            })
        });
        let [a, b] = [a, b].map(|factor| self.register(factor, part));
        let low = self.binary(table::VPMULUDQ, shape.size, a, b);
        let crossed =
            crossed.into_iter().flatten().reduce(|x, y| self.binary(table::VPADD.of(8), shape.size, x, y));
        crossed.map_or(low, |crossed| {
            let high = self.shift_by(table::VPSLL, shape, crossed, 32);
            self.binary(table::VPADD.of(8), shape.size, low, high)
        })
    }

    fn high_product(&mut self, signed: bool, a: Value, b: Value, part: usize) -> VReg {
        let shape = self.shape_of(a);
        let opcode = if signed { table::VPMULDQ } else { table::VPMULUDQ };
        let [even_a, even_b] = [a, b].map(|factor| self.register(factor, part));
        let [odd_a, odd_b] = [a, b].map(|factor| self.odd_lanes(factor, part));
        let (even, odd) =
            (self.binary(opcode, shape.size, even_a, even_b), self.binary(opcode, shape.size, odd_a, odd_b));
        if self.target.has_masks() {
            return self.permute_two(shape, even, odd, |lane| (lane | 1) + lane % 2 * shape.lanes());
        }
        let even = self.define(Inst::new(table::VPSHUFD, shape.size).rm(even).byte(ODD_LANES));
        self.define(Inst::new(table::VPBLENDD, shape.size).vvvv(even).rm(odd).byte(ODD_DWORDS))
    }

    /// Extends lanes of 8 or 16 bits over their 32.
    pub(super) fn extend_lanes(&mut self, a: Value, signed: bool, part: usize) -> VReg {
        let (scalar, shape) = (self.ty(a).scalar, self.shape_of(a));
        if scalar.bits() >= 32 {
            return self.register(a, part);
        }
        if let (Some(address), true) = (self.foldable_load(a), signed) {
            let memory = self.part_address(address, self.ty(a), part);
            return self.unary(
                if scalar == Scalar::I8 { table::VPMOVSXBD } else { table::VPMOVSXWD },
                shape.size,
                memory,
            );
        }
        let register = self.register(a, part);
        let spare = 32 - scalar.bits() as u8;
        match *self.op(a) {
            _ if signed => {
                let raised = self.shift_by(table::VPSLL, shape, register, spare);
                self.shift_by(table::VPSRA, shape, raised, spare)
            }
            _ if self.packing.is_packed(a) => register,
            Op::Load { .. } | Op::Gather { .. } | Op::Cast(CastOp::ToHalf, _) => register,
            Op::Cast(CastOp::Trunc, whole) if self.significant_bits(whole) <= scalar.bits() => register,
            _ => {
                let kept = self.constant_source((u32::MAX >> spare).into(), shape);
                self.logic(Logic::And, shape, [(register.into(), self.has_one_use(a)), (kept, false)])
            }
        }
    }
}
