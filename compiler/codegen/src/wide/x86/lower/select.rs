//! Selects between vectors, folded where possible into the instruction that makes one side.

use super::super::isa::{Field, Opcode, Symmetry, table};
use super::super::machine::{Inst, Memory, Rm};
use super::Lowerer;
use crate::wide::target::Shape;
use gantry_ir::{BinOp, CastOp, Cond, Op, Scalar, Value};
use regalloc2::VReg;

impl Lowerer<'_> {
    pub(super) fn blend(&mut self, mask: VReg, shape: Shape, on: Rm, off: VReg) -> VReg {
        let opcodes = if self.target.has_masks() { table::VPBLENDM } else { table::VBLENDV };
        self.define(Inst::new(opcodes.of(shape.element), shape.size).vvvv(off).rm(on).mask(mask))
    }

    /// Zeroes the lanes of `on` whose mask is off.
    pub(super) fn keep(&mut self, mask: VReg, shape: Shape, on: Rm) -> VReg {
        match on {
            _ if !self.target.has_masks() => self.binary(table::VPAND.of(4), shape.size, mask, on),
            Rm::Memory(memory) if memory.broadcast => {
                let opcode = table::VBROADCAST.of(shape.element);
                self.define(
                    Inst::new(opcode, shape.size).rm(Memory { broadcast: false, ..memory }).mask(mask),
                )
            }
            _ => self.define(Inst::new(table::VMOVU.of(shape.element), shape.size).rm(on).mask(mask)),
        }
    }

    pub(super) fn extend_mask(&mut self, value: Value, signed: bool, shape: Shape, part: usize) -> VReg {
        let mask = self.mask(value, shape, part);
        match (self.target.has_masks(), signed) {
            (true, true) => self.unary(table::VPMOVM2.of(shape.element), shape.size, mask),
            (false, true) => mask,
            (true, false) => {
                let one = self.constant_source(1, shape);
                self.keep(mask, shape, one)
            }
            (false, false) => match self.uninverted(mask) {
                Some(opposite) => {
                    let one = self.constant_source(1, shape);
                    self.binary(table::VPADD.of(shape.element), shape.size, opposite, one)
                }
                None => self.shift_by(table::VPSRL, shape, mask, 8 * shape.element - 1),
            },
        }
    }

    /// Adds or subtracts a truth value without first making it 0 or 1.
    pub(super) fn counted(&mut self, op: BinOp, a: Value, b: Value, part: usize) -> Option<VReg> {
        let truth = |value: Value| match *self.op(value) {
            Op::Cast(CastOp::ZExt, truth) if self.ty(truth).scalar == Scalar::Bool => {
                (self.has_one_use(value) && self.is_near(value)).then_some(truth)
            }
            _ => None,
        };
        let (count, truth, [same, opposite]) = match (op, truth(a), truth(b)) {
            (BinOp::Add, _, Some(truth)) => (a, truth, [table::VPADD, table::VPSUB]),
            (BinOp::Add, Some(truth), _) => (b, truth, [table::VPADD, table::VPSUB]),
            (BinOp::Sub, _, Some(truth)) => (a, truth, [table::VPSUB, table::VPADD]),
            _ => return None,
        };
        let shape = self.shape_of(a);
        let mask = self.mask(truth, shape, part);
        if !self.target.has_masks() && self.uninverted(mask).is_some() {
            return None;
        }
        let count = self.register(count, part);
        if !self.target.has_masks() {
            return Some(self.binary(opposite.of(shape.element), shape.size, count, mask));
        }
        let step = Inst::new(same.of(shape.element), shape.size).rm(self.constant_source(1, shape));
        Some(self.define(step.tied(count).vvvv(count).mask(mask)))
    }

    /// For AVX2's blend, which reads only sign bits: lanes whose sign is a condition that tests one bit, or its opposite.
    fn sign_selector(&mut self, condition: Value, shape: Shape, part: usize) -> Option<(VReg, bool)> {
        let Op::Compare(cond, tested, zero) = *self.op(condition) else { return None };
        let fits =
            self.ty(tested).scalar.bits() == 8 * u32::from(shape.element) && self.constant(zero) == Some(0);
        match (cond, self.op(tested)) {
            _ if !fits || self.target.has_masks() || !self.is_near(condition) => None,
            (Cond::SLt, _) => Some((self.register(tested, part), true)),
            (Cond::Eq | Cond::Ne, &Op::Binary(BinOp::And, lanes, bit)) if self.has_one_use(condition) => {
                let bit = self.constant(bit).filter(|bit| bit.is_power_of_two())?;
                let (lanes, count) = (self.register(lanes, part), 8 * shape.element - 1 - bit.ilog2() as u8);
                Some((self.shift_by(table::VPSLL, shape, lanes, count), cond == Cond::Ne))
            }
            _ => None,
        }
    }

    pub(super) fn vector_select(&mut self, condition: Value, a: Value, b: Value, part: usize) -> VReg {
        let shape = self.shape_of(a);
        let mask = self.mask(condition, shape, part);
        let (mask, on, off) = self.uninverted(mask).map_or((mask, a, b), |original| (original, b, a));
        let merged = if self.target.has_masks() {
            self.merged(mask, on, off, part)
        } else {
            self.stepped(mask, on, off, part)
        };
        if let Some(merged) = merged {
            return merged;
        }
        let (off_is_zero, on_is_zero) = (self.constant(off) == Some(0), self.constant(on) == Some(0));
        if off_is_zero {
            let on = self.source(on, part);
            self.keep(mask, shape, on)
        } else if on_is_zero && !self.target.has_masks() {
            let off = self.source(off, part);
            self.binary(table::VPANDN.of(4), shape.size, mask, off)
        } else {
            let (mask, on, off) = match self.sign_selector(condition, shape, part) {
                Some((signs, true)) => (signs, a, b),
                Some((signs, false)) => (signs, b, a),
                None => (mask, on, off),
            };
            let (on, off) = (self.source(on, part), self.register(off, part));
            self.blend(mask, shape, on, off)
        }
    }

    /// Does the instruction that made `on` again, under the mask.
    fn merged(&mut self, mask: VReg, on: Value, off: Value, part: usize) -> Option<VReg> {
        if crate::uniform_operand(self.function, on) || !self.has_one_use(on) {
            return None;
        }
        let (shape, made) = (self.shape_of(on), self.register(on, part));
        let mut inst = self.repeatable(made)?;
        let Opcode { element, writes, symmetry, .. } = inst.opcode;
        let is_zeroing =
            inst.mask == Some(mask) && inst.tied.is_none() && inst.opcode != table::VPBLENDM.of(element);
        let fits =
            element == shape.element && inst.size == shape.size && matches!(writes, Field::Reg | Field::Vvvv);
        if !fits || !(inst.mask.is_none() || is_zeroing) {
            return None;
        } else if inst.tied.is_none() && self.constant(off) == Some(0) {
            return Some(self.define(inst.mask(mask)));
        }
        let off = self.register(off, part);
        if inst.tied.is_some_and(|tied| tied != off) {
            if !matches!(symmetry, Symmetry::Fused | Symmetry::Ternary) {
                return None;
            } else if inst.rm == off.into() {
                inst.swap_untied();
            }
            inst.swap_tied();
        }
        inst.tied.is_none_or(|tied| tied == off).then(|| self.define(inst.tied(off).mask(mask)))
    }

    /// With AVX2, a conditional integer step is the addition of a masked step, or for 1 of the mask itself.
    fn stepped(&mut self, mask: VReg, on: Value, off: Value, part: usize) -> Option<VReg> {
        let shape = self.shape_of(on);
        let (opcodes, step) = match *self.op(on) {
            _ if !self.has_one_use(on) || !self.is_near(on) => return None,
            Op::Binary(BinOp::Add, x, step) | Op::Binary(BinOp::Add, step, x) if x == off => {
                (table::VPADD, step)
            }
            Op::Binary(BinOp::Sub, x, step) if x == off => (table::VPSUB, step),
            _ => return None,
        };
        let off = self.register(off, part);
        if self.constant(step) == Some(1)
            && self.ty(on).scalar != Scalar::Ptr
            && matches!(self.op(on), Op::Binary(BinOp::Add, ..))
        {
            return Some(self.binary(table::VPSUB.of(shape.element), shape.size, off, mask));
        }
        let step = self.source(step, part);
        let step = self.keep(mask, shape, step);
        Some(self.binary(opcodes.of(shape.element), shape.size, off, step))
    }
}
