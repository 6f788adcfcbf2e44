//! Masks.
//!
//! With AVX-512 a part of a mask is a `k` register, with anything in the bits above its lanes. With AVX2 it is a
//! vector whose lanes are all ones or all zeros. A function keeps all its masks in one shape, and converts them
//! for lanes of the other size.

use super::super::isa::{Class, Condition, Immediate, table};
use super::super::machine::{Inst, Rm};
use super::Lowerer;
use super::compare::NEGATED;
use super::integer::Logic;
use crate::wide::target::Shape;
use gantry_ir::{BinOp, Op, UnOp, Value};
use regalloc2::VReg;

impl Lowerer<'_> {
    pub(super) fn mask_value(&mut self, value: Value, part: usize) -> VReg {
        let shape = self.masks;
        match *self.op(value) {
            Op::Compare(cond, a, b) if self.is_usual(self.shape_of(a)) => self.compare(cond, a, b, part),
            Op::Compare(cond, a, b) => self.reshape(shape, part, |this, part| {
                let known = this.reshaped.get(&(value, part)).copied();
                let register = known.unwrap_or_else(|| this.compare(cond, a, b, part));
                this.reshaped.insert((value, part), register);
                register
            }),
            Op::Unary(_, a) => self.inverted_mask(a, part),
            Op::Binary(BinOp::Xor, a, b) if self.constant(b) == Some(1) => self.inverted_mask(a, part),
            Op::Binary(op, a, b) => self.mask_logic(Logic::of(op), a, b, part),
            Op::Splat(_) if part > 0 => self.register(value, 0),
            Op::Splat(a) => {
                let ones = self.extend_scalar(a, true, 4);
                if self.target.has_masks() {
                    self.unary(table::KMOV_IN, 16, ones)
                } else {
                    self.broadcast_general(ones, 4, shape.size)
                }
            }
            Op::MaskFromBits(bits) => self.mask_from_bits(value, bits, part),
            _ => self.unexpected(value),
        }
    }

    /// Whether lanes of this shape take masks as they are kept.
    fn is_usual(&self, shape: Shape) -> bool {
        shape.element == self.masks.element || (self.target.has_masks() && !self.is_split())
    }

    /// The part of a mask that governs this part of a vector of this shape.
    pub(super) fn mask(&mut self, value: Value, shape: Shape, part: usize) -> VReg {
        if let Some(bits) = self.constant(value) {
            return self.constant_mask(bits != 0, shape);
        } else if self.is_usual(shape) {
            return self.register(value, part);
        } else if let Some(bits) = self.fixed_lanes(value, shape, part) {
            return self.fixed_mask(bits, shape);
        }
        self.reshaped.get(&(value, part)).copied().unwrap_or_else(|| {
            let register = self.reshape(shape, part, |this, part| this.register(value, part));
            self.reshaped.insert((value, part), register);
            register
        })
    }

    /// With AVX2, the bits from this part on of a mask that is known.
    fn fixed_lanes(&self, mask: Value, shape: Shape, part: usize) -> Option<u64> {
        Some(self.known_mask(mask).filter(|_| !self.target.has_masks())? >> (part * shape.lanes()))
    }

    pub(super) fn known_mask(&self, mask: Value) -> Option<u64> {
        let Op::MaskFromBits(bits) = *self.op(mask) else { return None };
        self.constant(bits)
    }

    /// A bit for each lane of one part of a mask that is known, and whether all are on.
    pub(super) fn known_part(&self, mask: Option<Value>, shape: Shape, part: usize) -> Option<(u64, bool)> {
        let all = (1 << shape.lanes()) - 1;
        let bits = self.known_mask(mask?)? >> (part * shape.lanes()) & all;
        Some((bits, bits == all))
    }

    /// Makes a part in shape `to` from the parts of the other shape.
    fn reshape(&mut self, to: Shape, part: usize, mut other: impl FnMut(&mut Self, usize) -> VReg) -> VReg {
        match (self.target.has_masks(), to.element) {
            (true, 8) => {
                let whole = other(self, part / 2);
                if part.is_multiple_of(2) {
                    whole
                } else {
                    self.define(Inst::new(table::KSHIFTRW, 16).rm(whole).byte(8))
                }
            }
            (true, _) => {
                let [low, high] = [0, 1].map(|half| other(self, 2 * part + half));
                self.binary(table::KUNPCKBW, 32, high, low)
            }
            (false, 8) => {
                let lanes = self.narrow_lanes(part, other);
                self.unary(table::VPMOVSXDQ, to.size, lanes)
            }
            (false, _) => self.low_dwords(part, other),
        }
    }

    fn fixed_mask(&mut self, bits: u64, shape: Shape) -> VReg {
        self.lanes_register(shape.element, shape.size, |lane| (bits >> lane & 1).wrapping_neg())
    }

    pub(super) fn constant_mask(&mut self, on: bool, shape: Shape) -> VReg {
        if self.target.has_masks() {
            self.define_transient(Inst::new(if on { table::KONES } else { table::KZERO }, 32))
        } else {
            self.constant_register(if on { u64::MAX } else { 0 }, shape)
        }
    }

    pub(super) fn invert(&mut self, mask: VReg, shape: Shape) -> VReg {
        if self.target.has_masks() {
            return self.unary(table::KNOT, 16, mask);
        }
        let ones = self.constant_source(u64::MAX, shape);
        self.binary(table::VINVERT, shape.size, mask, ones)
    }

    /// The mask that `invert` made this one from in this block.
    pub(super) fn uninverted(&self, mask: VReg) -> Option<VReg> {
        let inst = self.definition(mask).filter(|_| self.is_in_block(mask))?;
        match (inst.opcode, inst.vvvv, inst.rm) {
            (table::KNOT, _, Rm::Register(original)) | (table::VINVERT, Some(original), _) => Some(original),
            _ => None,
        }
    }

    /// The comparison that made a mask for one user, which may do it again in another way.
    fn sole_comparison(&self, value: Value, mask: VReg) -> Option<Inst> {
        let inst = self.repeatable(mask).filter(|inst| self.has_one_use(value) && inst.mask.is_none())?;
        let compares_floats = [4, 8].map(|element| table::VCMP.float(element, false)).contains(&inst.opcode);
        (compares_floats || (inst.opcode.class == Class::Mask && inst.opcode.element != 0)).then_some(inst)
    }

    fn inverted_mask(&mut self, a: Value, part: usize) -> VReg {
        let mask = self.register(a, part);
        match self.sole_comparison(a, mask) {
            Some(inst @ Inst { immediate: Immediate::Byte(predicate), .. }) => {
                self.define(inst.byte(predicate ^ NEGATED))
            }
            _ => self.uninverted(mask).unwrap_or_else(|| self.invert(mask, self.masks)),
        }
    }

    fn combine_masks(&mut self, logic: Logic, a: VReg, b: VReg) -> VReg {
        if !self.target.has_masks() {
            return self.binary(logic.opcodes().of(4), self.masks.size, a, b);
        }
        let opcode = match logic {
            Logic::And => table::KAND,
            Logic::Or => table::KOR,
            Logic::Xor => table::KXOR,
            Logic::AndNot => table::KANDN,
        };
        self.binary(opcode, 32, a, b)
    }

    fn mask_logic(&mut self, logic: Logic, a: Value, b: Value, part: usize) -> VReg {
        let (first, second) = (self.register(a, part), self.register(b, part));
        if logic == Logic::And {
            for (value, mask, other) in [(b, second, first), (a, first, second)] {
                if let (true, Some(comparison)) = (self.target.has_masks(), self.sole_comparison(value, mask))
                {
                    return self.define(comparison.mask(other));
                } else if let Some(cleared) = self.uninverted(mask) {
                    return self.combine_masks(Logic::AndNot, cleared, other);
                }
            }
        }
        self.combine_masks(logic, first, second)
    }

    /// Sets the flags, and gives the condition that says that any lane, or all of them, are on.
    pub(super) fn test_mask(&mut self, value: Value, all: bool) -> Condition {
        if let Op::Unary(UnOp::Not, inverse) = *self.op(value)
            && !matches!(self.op(inverse), Op::Unary(..))
        {
            return self.test_mask(inverse, !all).inverse();
        }
        let parts: Vec<VReg> = (0..self.masks.parts).map(|part| self.register(value, part)).collect();
        if let Some(opposites) = parts.iter().map(|&part| self.uninverted(part)).collect() {
            return self.test_parts(opposites, !all).inverse();
        }
        self.test_parts(parts, all)
    }

    fn test_parts(&mut self, mut parts: Vec<VReg>, all: bool) -> Condition {
        let (lanes, has_masks) = (self.masks.lanes(), self.target.has_masks());
        // `kortest` does the last "or" itself.
        while parts.len() > 1 + usize::from(has_masks && !all) {
            let logic = if all { Logic::And } else { Logic::Or };
            parts = parts.chunks(2).map(|pair| self.combine_masks(logic, pair[0], pair[1])).collect();
        }
        let (first, last) = (parts[0], parts[parts.len() - 1]);
        if has_masks && lanes >= 8 {
            let opcode = if lanes == 8 { table::on_bytes(table::KORTEST) } else { table::KORTEST };
            self.emit(Inst::new(opcode, 16).reg(first).rm(last));
            return if all { Condition::BELOW } else { Condition::NOT_EQUAL };
        }
        let bits = self.part_bits(first, self.masks);
        self.emit(Inst::with_constant(table::CMP, 4, if all { (1 << lanes) - 1 } else { 0 }).rm(bits));
        if all { Condition::EQUAL } else { Condition::NOT_EQUAL }
    }

    /// A bit for each lane of one part, and zeros above.
    pub(super) fn part_bits(&mut self, mask: VReg, shape: Shape) -> VReg {
        if !self.target.has_masks() {
            return self.unary(table::VMOVMSK.of(shape.element), shape.size, mask);
        }
        let bits = self.unary(
            if shape.lanes() == 8 { table::on_bytes(table::KMOV_OUT) } else { table::KMOV_OUT },
            16,
            mask,
        );
        if shape.lanes() == 4 { self.update_with_constant(table::AND, 4, bits, 15) } else { bits }
    }

    pub(super) fn mask_bits(&mut self, value: Value) -> VReg {
        let first = self.register(value, 0);
        let first = self.part_bits(first, self.masks);
        (1..self.masks.parts).fold(first, |lower, part| {
            let mask = self.register(value, part);
            let bits = self.part_bits(mask, self.masks);
            let raised =
                self.define(Inst::new(table::SHL, 8).tied(bits).byte((part * self.masks.lanes()) as u8));
            self.update(table::OR, 8, lower, raised)
        })
    }

    fn mask_from_bits(&mut self, value: Value, bits: Value, part: usize) -> VReg {
        let shape = self.masks;
        if let Some(bits) = self.fixed_lanes(value, shape, part) {
            return self.fixed_mask(bits, shape);
        }
        let mut bits = self.register(bits, 0);
        if part > 0 {
            bits = self.define(Inst::new(table::RORX, 8).rm(bits).byte((part * shape.lanes()) as u8));
        }
        if self.target.has_masks() {
            return self.unary(table::KMOV_IN, 16, bits);
        }
        let everywhere = self.broadcast_general(bits, shape.element, shape.size);
        let own_bit = self.lanes_register(shape.element, shape.size, |lane| 1 << lane);
        let kept = self.binary(table::VPAND.of(4), shape.size, everywhere, own_bit);
        self.binary(table::VPCMPEQ.of(shape.element), shape.size, kept, own_bit)
    }
}
