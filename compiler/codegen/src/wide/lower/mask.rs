//! Comparisons, masks and selects.
//!
//! With AVX-512 a part of a mask is a `k` register, with anything in the bits above its lanes. With AVX2 it is a
//! vector whose lanes are all ones or all zeros. A function keeps all its masks in one shape, and converts them
//! for lanes of the other size.

use super::super::machine::{Inst, Memory, Rm};
use super::super::target::Shape;
use super::super::x86::{Class, Condition, Field, Immediate, Opcode, Symmetry, table};
use super::Lowerer;
use super::constant::sign_bit;
use super::integer::Logic;
use gantry_ir::{BinOp, Cond, Op, Scalar, UnOp, Value};
use regalloc2::VReg;

/// In the predicate of a comparison, integer or float: the bit that asks the opposite.
const NEGATED: u8 = 4;

pub const fn float_predicate(cond: Cond, swapped: bool) -> u8 {
    match (cond, swapped) {
        (Cond::FEq, _) => 0,
        (Cond::FNe, _) => NEGATED,
        (Cond::FLt, false) => 0x11,
        (Cond::FLe, false) => 0x12,
        (Cond::FLt, true) => 0x1e,
        (Cond::FLe, true) => 0x1d,
        _ => 3,
    }
}

pub const ORDERED: u8 = float_predicate(Cond::FUnordered, false) ^ NEGATED;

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
            Op::MaskFromBits(bits) => self.mask_from_bits(bits, part),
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
        }
        self.reshaped.get(&(value, part)).copied().unwrap_or_else(|| {
            let register = self.reshape(shape, part, |this, part| this.register(value, part));
            self.reshaped.insert((value, part), register);
            register
        })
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

    pub(super) fn constant_mask(&mut self, on: bool, shape: Shape) -> VReg {
        if self.target.has_masks() {
            self.define_transient(Inst::new(if on { table::KONES } else { table::KZERO }, 32))
        } else {
            self.constant_register(if on { u64::MAX } else { 0 }, shape)
        }
    }

    pub(super) fn compare_float_lanes(&mut self, predicate: u8, shape: Shape, a: VReg, b: Rm) -> VReg {
        let opcode = if self.target.has_masks() { table::VCMP_TO_MASK } else { table::VCMP };
        self.define(
            Inst::new(opcode.float(shape.element, shape.scalar), shape.size).vvvv(a).rm(b).byte(predicate),
        )
    }

    fn compare(&mut self, cond: Cond, a: Value, b: Value, part: usize) -> VReg {
        let shape = self.shape_of(a);
        if !self.ty(a).scalar.is_float() && !self.target.has_masks() {
            return self.compare_without_predicates(cond, a, b, part);
        }
        let swap = self.prefers_memory(a) && !self.prefers_memory(b);
        let (a, b) = if swap { (b, a) } else { (a, b) };
        if let (Cond::Eq | Cond::Ne, Some(0)) = (cond, self.constant(b)) {
            let (x, y) = match *self.op(a) {
                Op::Binary(BinOp::And, x, y) if self.has_one_use(a) && self.is_near(a) => {
                    (self.register(x, part), self.source(y, part))
                }
                _ => (self.register(a, part), self.register(a, part).into()),
            };
            let opcodes = if cond == Cond::Eq { table::VPTESTNM } else { table::VPTESTM };
            return self.binary(opcodes.of(shape.element), shape.size, x, y);
        }
        let (first, second) = (self.register(a, part), self.source(b, part));
        let predicate = match (cond, swap) {
            (Cond::Eq, _) => 0,
            (Cond::Ne, _) => NEGATED,
            (Cond::SLt | Cond::ULt, false) => 1,
            (Cond::SLe | Cond::ULe, false) => 2,
            (Cond::SLt | Cond::ULt, true) => 2 | NEGATED,
            (Cond::SLe | Cond::ULe, true) => 1 | NEGATED,
            _ => return self.compare_float_lanes(float_predicate(cond, swap), shape, first, second),
        };
        let opcodes = if matches!(cond, Cond::ULt | Cond::ULe) { table::VPCMPU } else { table::VPCMP };
        self.define(Inst::new(opcodes.of(shape.element), shape.size).vvvv(first).rm(second).byte(predicate))
    }

    /// AVX2 has only "equal" and a signed "greater".
    fn compare_without_predicates(&mut self, cond: Cond, a: Value, b: Value, part: usize) -> VReg {
        let shape = self.shape_of(a);
        let (equal, greater) = (table::VPCMPEQ.of(shape.element), table::VPCMPGT.of(shape.element));
        let is_signed =
            [a, b].iter().all(|&operand| self.significant_bits(operand) < 8 * u32::from(shape.element));
        let (mask, inverted) = match cond {
            Cond::Eq | Cond::Ne => (self.lane_wise(equal, a, b, part), cond == Cond::Ne),
            Cond::SLt => (self.lane_wise(greater, b, a, part), false),
            Cond::SLe => (self.lane_wise(greater, a, b, part), true),
            Cond::ULe if shape.element == 4 => {
                let (a, b) = (self.register(a, part), self.source(b, part));
                let least = self.binary(table::VPMINU.of(4), shape.size, a, b);
                (self.binary(equal, shape.size, least, a), false)
            }
            _ => {
                let bias = if is_signed { 0 } else { sign_bit(shape.element) };
                let [a, b] = [a, b].map(|operand| match self.constant(operand) {
                    Some(bits) => self.constant_register(bits ^ bias, shape),
                    None if is_signed => self.register(operand, part),
                    None => {
                        let (operand, bias) =
                            (self.register(operand, part), self.constant_source(bias, shape));
                        self.define_transient(
                            Inst::new(table::VPXOR.of(shape.element), shape.size).vvvv(operand).rm(bias),
                        )
                    }
                });
                let (larger, smaller) = if cond == Cond::ULt { (b, a) } else { (a, b) };
                (self.binary(greater, shape.size, larger, smaller), cond == Cond::ULe)
            }
        };
        if inverted { self.invert(mask, shape) } else { mask }
    }

    fn invert(&mut self, mask: VReg, shape: Shape) -> VReg {
        if self.target.has_masks() {
            return self.unary(table::KNOT, 16, mask);
        }
        let ones = self.constant_source(u64::MAX, shape);
        self.binary(table::VINVERT, shape.size, mask, ones)
    }

    /// The mask that `invert` made this one from in this block.
    fn uninverted(&self, mask: VReg) -> Option<VReg> {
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
        let mut parts: Vec<VReg> = (0..self.masks.parts).map(|part| self.register(value, part)).collect();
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

    fn mask_from_bits(&mut self, bits: Value, part: usize) -> VReg {
        let (shape, mut bits) = (self.masks, self.register(bits, 0));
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
            (false, false) => self.shift_by(table::VPSRL, shape, mask, 8 * shape.element - 1),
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
