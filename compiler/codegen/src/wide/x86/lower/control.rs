//! Parameters, jumps, calls, and scalar conditions as flags.

use super::super::allocate::general;
use super::super::isa::{ARGUMENT_REGISTERS, Class, Condition, R11, RAX, table};
use super::super::machine::{Callee, Inst, Item, MachineBlock, Sequence};
use super::Lowerer;
use super::scalar::operand_size;
use crate::wide::Unsupported;
use gantry_ir::{BinOp, Block, Cond, Edge, FuncId, Op, Scalar, Terminator, UnOp, Value};
use regalloc2::{Operand, VReg};

impl Lowerer<'_> {
    pub(super) fn parameters(&mut self, params: &[Value]) -> Vec<VReg> {
        let mut registers = Vec::new();
        for &param in params {
            self.reserve(param);
            let (class, shape) = (self.class(self.ty(param)), self.shape_of(param));
            if class == Class::Vector {
                self.out.vector_bytes = self.out.vector_bytes.max(shape.size);
            }
            for part in 0..shape.parts {
                registers.push(self.fresh(class));
                self.assign(param, part, registers[registers.len() - 1]);
            }
        }
        if self.node.block != Block::ENTRY {
            return registers;
        }
        self.check_signature(params);
        let fixed = registers.iter().zip(ARGUMENT_REGISTERS);
        let operands: Vec<_> =
            fixed.map(|(&param, place)| Operand::reg_fixed_def(param, general(place))).collect();
        self.special(Sequence::Arguments, &operands);
        Vec::new()
    }

    fn check_signature(&mut self, values: &[Value]) {
        if values.len() > ARGUMENT_REGISTERS.len()
            || values.iter().any(|&value| self.class(self.ty(value)) != Class::General)
        {
            self.refuse(Unsupported::Signature);
        }
    }

    pub(super) fn terminator(&mut self, terminator: &Terminator, block: &mut MachineBlock) {
        self.transient.clear();
        let successors = self.order.successors[self.node.block];
        match terminator {
            Terminator::Jump(edge) => self.jump(edge, successors[0], block),
            Terminator::Branch(condition, _) => {
                let condition = self.condition(*condition);
                self.out.items.push(Item::Branch(condition));
                block.successors = successors.map(regalloc2::Block).into();
            }
            Terminator::Return(_) | Terminator::Unreachable => self.out.items.push(Item::Return),
        }
    }

    pub(super) fn jump(&mut self, edge: &Edge, node: u32, block: &mut MachineBlock) {
        for &argument in &edge.arguments {
            let shape = self.shape_of(argument);
            let is_data =
                self.class(self.ty(argument)) == Class::Vector && self.ty(argument).scalar != Scalar::Bool;
            for part in 0..shape.parts {
                // Each parameter gets a constant of its own, made in the register that the parameter will have.
                self.transient.clear();
                block.arguments.push(match self.constant(argument) {
                    Some(bits) if is_data => {
                        let load = self.constant_load(bits, shape);
                        self.define(load)
                    }
                    _ => self.register(argument, part),
                });
            }
        }
        block.successors.push(regalloc2::Block(node));
        self.out.items.push(Item::Jump);
    }

    pub(super) fn call(&mut self, callee: FuncId, arguments: &[Value]) {
        self.call_with(Callee::Function(callee), arguments, Vec::new());
    }

    pub(super) fn call_native(&mut self, address: Value, arguments: &[Value]) -> VReg {
        let (address, result) = (self.register(address, 0), self.fresh(Class::General));
        let fixed =
            vec![Operand::reg_fixed_use(address, general(R11)), Operand::reg_fixed_def(result, general(RAX))];
        self.call_with(Callee::Native, arguments, fixed);
        result
    }

    fn call_with(&mut self, callee: Callee, arguments: &[Value], mut operands: Vec<Operand>) {
        self.check_signature(arguments);
        for (&argument, place) in arguments.iter().zip(ARGUMENT_REGISTERS) {
            operands.push(Operand::reg_fixed_use(self.register(argument, 0), general(place)));
        }
        self.special(Sequence::Call { callee, preserves: self.node.cold && self.node.nest != 0 }, &operands);
        self.start_pass();
    }

    /// Sets the flags from a scalar `Bool`. Until they are read, only moves may be emitted.
    pub(super) fn condition(&mut self, value: Value) -> Condition {
        let (value, inverted) = match *self.op(value) {
            Op::Unary(UnOp::Not, a) => (a, true),
            Op::Binary(BinOp::Xor, a, b) if self.constant(b) == Some(1) => (a, true),
            _ => (value, false),
        };
        let condition = match *self.op(value) {
            Op::Compare(..) | Op::Any(_) | Op::All(_) if self.is_near(value) => self.evaluate(value),
            Op::Binary(BinOp::And, a, b) if self.is_near(value) => self.test_booleans(a, b),
            _ => self.test_booleans(value, value),
        };
        if inverted { condition.inverse() } else { condition }
    }

    fn test_booleans(&mut self, a: Value, b: Value) -> Condition {
        let (a, b) = (self.register(a, 0), self.register(b, 0));
        self.emit(Inst::new(table::TEST_BYTE, 1).reg(a).rm(b));
        Condition::NOT_EQUAL
    }

    /// A scalar `Bool` is 0 or 1 in the lowest byte of its register.
    pub(super) fn boolean(&mut self, value: Value) -> VReg {
        let condition = self.evaluate(value);
        self.define(Inst::new(table::set(condition), 1))
    }

    fn evaluate(&mut self, value: Value) -> Condition {
        match *self.op(value) {
            Op::Compare(cond, a, b) if self.ty(a).scalar.is_float() => self.compare_floats(cond, a, b),
            Op::Compare(cond, a, b) => self.compare_integers(cond, a, b),
            Op::Any(mask) => self.test_mask(mask, false),
            Op::All(mask) => self.test_mask(mask, true),
            _ => self.test_booleans(value, value),
        }
    }

    fn compare_integers(&mut self, cond: Cond, a: Value, b: Value) -> Condition {
        let size = operand_size(self.ty(a));
        let condition = match cond {
            Cond::Eq => Condition::EQUAL,
            Cond::Ne => Condition::NOT_EQUAL,
            Cond::ULt => Condition::BELOW,
            Cond::ULe => Condition::BELOW_OR_EQUAL,
            Cond::SLt => Condition::LESS,
            _ => Condition::LESS_OR_EQUAL,
        };
        let swap = self.constant(a).is_some() || (self.prefers_memory(a) && !self.prefers_memory(b));
        let (a, b, condition) = if swap { (b, a, condition.swapped()) } else { (a, b, condition) };
        let compare = match (self.immediate(b), self.op(a)) {
            (Some(0), &Op::Binary(BinOp::And, x, y)) if self.has_one_use(a) && self.is_near(a) => {
                match self.immediate(y) {
                    Some(bits) => Inst::new(table::TEST_CONSTANT, size).rm(self.source(x, 0)).dword(bits),
                    None => Inst::new(table::TEST, size).reg(self.register(x, 0)).rm(self.source(y, 0)),
                }
            }
            (Some(number), _) => Inst::with_constant(table::CMP, size, number).rm(self.source(a, 0)),
            (None, _) => Inst::new(table::CMP, size).reg(self.register(a, 0)).rm(self.source(b, 0)),
        };
        self.emit(compare);
        condition
    }

    /// NaN sets the zero, parity and carry flags, so "less" is asked as "above" with the operands exchanged.
    fn compare_floats(&mut self, cond: Cond, a: Value, b: Value) -> Condition {
        let opcode = table::VUCOMIS.of(self.shape_of(a).element);
        let compare = Inst::new(opcode, 16).reg(self.register(b, 0)).rm(self.source(a, 0));
        self.emit(compare);
        match cond {
            Cond::FLt => Condition::ABOVE,
            Cond::FLe => Condition::ABOVE_OR_EQUAL,
            Cond::FUnordered => Condition::PARITY,
            Cond::FNe if a == b => Condition::PARITY,
            Cond::FEq if a == b => Condition::PARITY.inverse(),
            _ => {
                let [equal, ordered] = [Condition::EQUAL, Condition::PARITY.inverse()]
                    .map(|condition| self.define(Inst::new(table::set(condition), 1)));
                self.emit(Inst::new(table::TEST_BYTE, 1).reg(equal).rm(ordered));
                if cond == Cond::FEq { Condition::NOT_EQUAL } else { Condition::EQUAL }
            }
        }
    }
}
