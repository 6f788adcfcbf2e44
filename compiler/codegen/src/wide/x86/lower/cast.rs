//! Conversions.

use super::super::isa::{Class, Condition, Opcode, table};
use super::super::machine::{Inst, Rm};
use super::Lowerer;
use super::compare::{ORDERED, float_predicate};
use super::constant::{float_bits, sign_bit};
use super::scalar::operand_size;
use crate::wide::target::Shape;
use gantry_ir::{CastOp, Cond, Op, Scalar, Type, UnOp, Value};
use regalloc2::VReg;

/// The immediate of `vcvtps2ph`.
const TO_NEAREST: u8 = 0;

impl Lowerer<'_> {
    pub(super) fn scalar_cast(&mut self, op: CastOp, a: Value, to: Type) -> VReg {
        let from = self.ty(a);
        let (from_size, to_size) = (operand_size(from), operand_size(to));
        match op {
            // Extending with zeros is mostly free, and the same for a masked or shifted index.
            CastOp::ZExt | CastOp::SExt => {
                let may_be_negative = self.significant_bits(a) >= from.scalar.bits();
                self.extend_scalar(a, op == CastOp::SExt && may_be_negative, to_size)
            }
            CastOp::Trunc | CastOp::Bitcast => match (self.class(from), self.class(to)) {
                (Class::General, Class::Vector) => self.bits_as_float(a),
                (Class::Vector, Class::General) => {
                    let a = self.register(a, 0);
                    self.define(Inst::new(table::VMOVD_OUT, to_size).reg(a))
                }
                _ => self.register(a, 0),
            },
            CastOp::SToF | CastOp::UToF => {
                let (opcodes, size, source) = match (op, from_size) {
                    (CastOp::SToF, _) => (table::VCVTSI2, from_size, self.source(a, 0)),
                    (_, 8) => (table::VCVTUSI2, 8, self.source(a, 0)),
                    _ => (table::VCVTSI2, 8, self.extend_scalar(a, false, 8).into()),
                };
                let zero = self.constant_register(0, self.shape(to));
                self.binary(opcodes.of(to_size), size, zero, source)
            }
            CastOp::FToS | CastOp::FToU => self.scalar_to_integer(a, op == CastOp::FToS, to.scalar),
            CastOp::FExt | CastOp::FTrunc => {
                let a = self.register(a, 0);
                self.binary(table::VCVT_SCALAR.of(from_size), 16, a, a)
            }
            CastOp::FromHalf => {
                let bits = self.extend_scalar(a, false, 4);
                let half = self.unary(table::VMOVD_IN, 4, bits);
                self.unary(table::VCVTPH2PS, 16, half)
            }
            CastOp::ToHalf => {
                let a = self.register(a, 0);
                let half = self.define(Inst::new(table::VCVTPS2PH, 16).reg(a).byte(TO_NEAREST));
                self.define(Inst::new(table::VMOVD_OUT, 4).reg(half))
            }
        }
    }

    /// Turns negative numbers and NaN into zero.
    fn at_least_zero(&mut self, a: VReg, shape: Shape) -> VReg {
        let zero = self.constant_source(0, shape);
        self.binary(table::VMAX.float(shape.element, shape.scalar), shape.size, a, zero)
    }

    fn scalar_to_integer(&mut self, value: Value, signed: bool, to: Scalar) -> VReg {
        let (shape, size) = (self.shape_of(value), to.bytes() as u8);
        let mut a = self.register(value, 0);
        if !signed {
            a = self.at_least_zero(a, shape);
            if self.target.has_masks() {
                return self.unary(table::VCVTT2USI.of(shape.element), size, a);
            }
        }
        let converted = self.unary(table::VCVTT2SI.of(shape.element), if signed { size } else { 8 }, a);
        let bits = to.bits() - u32::from(signed);
        let limit = 2f64.powi(bits as i32);
        let bounds = self.float_bounds(value);
        if bounds.high < limit && !bounds.may_be_nan {
            return converted;
        }
        let limit = self.constant_source(float_bits(limit, shape.element), shape);
        let [most, zero] = [u64::MAX >> (64 - bits), 0].map(|bits| self.pool.add(&bits.to_le_bytes()));
        self.emit(Inst::new(table::VUCOMIS.of(shape.element), 16).reg(a).rm(limit));
        let saturated = self.update(table::cmov(Condition::ABOVE_OR_EQUAL), size, converted, most);
        if signed { self.update(table::cmov(Condition::PARITY), size, saturated, zero) } else { saturated }
    }

    pub(super) fn vector_cast(&mut self, op: CastOp, a: Value, to: Type, part: usize) -> VReg {
        use CastOp::*;
        let (from, shape) = (self.shape_of(a), self.shape(to));
        let signed = matches!(op, SExt | SToF | FToS);
        match (op, from.element, shape.element) {
            (ZExt | SExt, ..) if self.ty(a).scalar == Scalar::Bool => {
                self.extend_mask(a, signed, shape, part)
            }
            (ZExt | SExt, _, 4) => self.extend_lanes(a, signed, part),
            (ZExt | SExt, ..) => {
                self.widen(if signed { table::VPMOVSXDQ } else { table::VPMOVZXDQ }, a, signed, part)
            }
            (Trunc, 8, _) => self.low_dwords(part, |this, part| this.register(a, part)),
            (Trunc | Bitcast, ..) => self.register(a, part),
            (SToF | UToF, ..) => {
                let opcodes = match (signed, from.element) {
                    (true, 4) => table::VCVT_FROM_I32,
                    (true, _) => table::VCVT_FROM_I64,
                    (false, 4) => table::VCVT_FROM_U32,
                    (false, _) => table::VCVT_FROM_U64,
                };
                self.convert(opcodes.of(shape.element), a, shape, part)
            }
            (FExt, ..) => self.convert(table::VCVTPS2PD, a, shape, part),
            (FTrunc, ..) => self.convert(table::VCVTPD2PS, a, shape, part),
            (FToS | FToU, 8, 4) => self.narrowed(part, |this, part| this.double_to_int(a, signed, part)),
            (FToS | FToU, ..) => self.float_to_integer(a, signed, shape, part),
            (FromHalf, ..) => {
                let halves = match self.foldable_load(a) {
                    Some(address) => self.part_address(address, self.ty(a), part).into(),
                    None => Rm::from(self.packed_lanes(a, part)),
                };
                self.unary(table::VCVTPH2PS, shape.size, halves)
            }
            (ToHalf, ..) => {
                let floats = self.register(a, part);
                let halves =
                    self.define(Inst::new(table::VCVTPS2PH, shape.size).reg(floats).byte(TO_NEAREST));
                self.unary(table::VPMOVZXWD, shape.size, halves)
            }
        }
    }

    /// Applies an instruction whose two sides may differ in size.
    fn convert(&mut self, opcode: Opcode, a: Value, to: Shape, part: usize) -> VReg {
        let from = self.shape_of(a);
        let apply = |this: &mut Self, part: usize| {
            let source = this.source(a, part);
            this.unary(opcode, from.size, source)
        };
        match (from.element, to.element) {
            (4, 8) => self.widen(opcode, a, false, part),
            (8, 4) => self.narrowed(part, apply),
            _ => apply(self, part),
        }
    }

    /// Applies an instruction that reads half a register of 32-bit lanes.
    pub(super) fn widen(&mut self, opcode: Opcode, a: Value, signed: bool, part: usize) -> VReg {
        let source = match self.foldable_load(a).filter(|_| self.ty(a).scalar.bits() == 32) {
            Some(address) => self.address(address).offset(part * usize::from(self.wide.size / 2)).into(),
            None => Rm::from(self.narrow_lanes(part, |this, part| this.extend_lanes(a, signed, part))),
        };
        self.unary(opcode, self.wide.size, source)
    }

    /// Out of range, the signed instructions give the most negative number and the unsigned ones all ones.
    fn float_to_integer(&mut self, value: Value, signed: bool, shape: Shape, part: usize) -> VReg {
        let doubles = shape.element == 8;
        let mut a = if self.shape_of(value) == shape {
            self.register(value, part)
        } else {
            self.convert(table::VCVTPS2PD, value, shape, part)
        };
        if !signed {
            let a = self.at_least_zero(a, shape);
            return self.unary(
                if doubles { table::VCVTTPD2UQQ } else { table::VCVTT_TO_U32.of(4) },
                shape.size,
                a,
            );
        }
        let convert = match *self.op(value) {
            _ if doubles => Inst::new(table::VCVTTPD2QQ, shape.size).rm(a),
            Op::Unary(UnOp::Nearest, unrounded) if self.is_near(value) => {
                a = self.register(unrounded, part);
                Inst::new(table::VCVTPS2DQ, shape.size).rm(a)
            }
            _ => Inst::new(table::VCVTT_TO_I32.of(4), shape.size).rm(a),
        };
        let (sign, bounds, has_masks) =
            (sign_bit(shape.element), self.float_bounds(value), self.target.has_masks());
        let ordered = bounds.may_be_nan.then(|| self.compare_float_lanes(ORDERED, shape, a, a.into()));
        let mut converted = self.define(convert.mask(ordered.filter(|_| has_masks)));
        if bounds.high >= sign as f64 {
            let limit = self.constant_source(float_bits(sign as f64, shape.element), shape);
            let too_large = self.compare_float_lanes(float_predicate(Cond::FLe, true), shape, a, limit);
            converted = if has_masks {
                let most = self.constant_source(sign - 1, shape);
                self.blend(too_large, shape, most, converted)
            } else {
                self.binary(table::VPXOR.of(4), shape.size, converted, too_large)
            };
        }
        ordered
            .filter(|_| !has_masks)
            .map_or(converted, |ordered| self.keep(ordered, shape, converted.into()))
    }

    /// Gives half a register. A double holds the largest `I32` exactly, so clamping saturates.
    fn double_to_int(&mut self, value: Value, signed: bool, part: usize) -> VReg {
        let (shape, a) = (self.wide, self.register(value, part));
        if !signed {
            let a = self.at_least_zero(a, shape);
            return self.unary(table::VCVTT_TO_U32.of(8), shape.size, a);
        }
        let (ordered, most) =
            (self.compare_float_lanes(ORDERED, shape, a, a.into()), f64::from(i32::MAX).to_bits());
        let most = self.constant_source(most, shape);
        let clamped = self.binary(table::VMIN.float(8, false), shape.size, a, most);
        let defined = self.keep(ordered, shape, clamped.into());
        self.unary(table::VCVTT_TO_I32.of(8), shape.size, defined)
    }
}
