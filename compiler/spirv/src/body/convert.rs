//! Conversions of numbers and of pointers, and reinterpretation of bits.

use super::{Body, Class, Operation, Parts};
use crate::Result;
use crate::types::{Type, space_of};
use gantry_clc::builtins::Number;
use gantry_ir::{self as ir, BinOp, CastOp, Cond, Scalar, Space, Value};
use smallvec::smallvec;
use spirv::{Decoration, MemorySemantics, Op, StorageClass};

/// The end of a function's name for each `FPRoundingMode`.
pub fn rounding_suffix(mode: u32) -> Result<&'static str> {
    let suffix = ["_rte", "_rtz", "_rtp", "_rtn"].get(mode as usize);
    suffix.copied().ok_or_else(|| problem!("{mode} is no known FPRoundingMode"))
}

/// The end of a function's name for a width.
pub fn width_suffix(width: usize) -> String {
    if width > 1 { width.to_string() } else { String::new() }
}

impl Body<'_, '_> {
    pub(super) fn conversion(&mut self, operation: Operation) -> Result<Option<Parts>> {
        use Class::{Float, Integer};
        let Operation { op, ty, x, .. } = operation;
        Ok(Some(match op {
            Op::UConvert => self.convert(operation, (Integer, false), (Integer, false))?,
            Op::SConvert => self.convert(operation, (Integer, true), (Integer, true))?,
            Op::SatConvertSToU => self.convert(operation, (Integer, true), (Integer, false))?,
            Op::SatConvertUToS => self.convert(operation, (Integer, false), (Integer, true))?,
            Op::ConvertFToU => self.convert(operation, (Float, false), (Integer, false))?,
            Op::ConvertFToS => self.convert(operation, (Float, false), (Integer, true))?,
            Op::ConvertUToF => self.convert(operation, (Integer, false), (Float, false))?,
            Op::ConvertSToF => self.convert(operation, (Integer, true), (Float, false))?,
            Op::FConvert => self.convert(operation, (Float, false), (Float, false))?,
            Op::Bitcast => self.bitcast(ty, x.at(0)?)?,
            Op::ConvertPtrToU => {
                let address = self.address(x.at(0)?)?;
                let bits = self.b.cast(CastOp::Bitcast, address, Scalar::I64);
                smallvec![self.b.resize(bits, Integer.check(ty)?.0.scalar(), false)]
            }
            Op::ConvertUToPtr => {
                let bits = self.integer(x.at(0)?, Number::ULong)?.parts[0];
                smallvec![self.b.cast(CastOp::Bitcast, bits, Scalar::Ptr)]
            }
            Op::PtrCastToGeneric | Op::GenericCastToPtr => smallvec![self.address(x.at(0)?)?],
            Op::GenericCastToPtrExplicit => {
                let address = self.address(x.at(0)?)?;
                self.null_unless_in(address, space_of(x.choice(1, StorageClass::from_u32)?)?)
            }
            Op::GenericPtrMemSemantics => {
                let address = self.address(x.at(0)?)?;
                let semantics = [MemorySemantics::WORKGROUP_MEMORY, MemorySemantics::CROSS_WORKGROUP_MEMORY];
                self.local_or_global(address, semantics.map(|flag| flag.bits()))
            }
            _ => return Ok(None),
        }))
    }

    pub(super) fn address(&mut self, id: u32) -> Result<Value> {
        let pointer = self.object(id)?;
        self.unit.pointee(&pointer.ty).map(|_| pointer.parts[0])
    }

    fn is_in(&mut self, address: Value, space: Space) -> Value {
        let own = self.b.push(ir::Op::SpaceOf(address), ir::Type::I32);
        self.b.compare_imm(Cond::Eq, own, space as i64)
    }

    pub(super) fn null_unless_in(&mut self, address: Value, space: Space) -> Parts {
        let (is_there, null) = (self.is_in(address, space), self.b.constant(ir::Type::PTR, 0));
        smallvec![self.b.select(is_there, address, null)]
    }

    /// The first flag for an address in local memory, and otherwise the second.
    pub(super) fn local_or_global(&mut self, address: Value, flags: [u32; 2]) -> Parts {
        let [local, global] = flags.map(|flag| self.b.constant(ir::Type::I32, flag.into()));
        let is_local = self.is_in(address, Space::Local);
        smallvec![self.b.select(is_local, local, global)]
    }

    /// Each side is a class, and whether it is a signed integer.
    fn convert(&mut self, operation: Operation, from: (Class, bool), to: (Class, bool)) -> Result<Parts> {
        let (operand, (number, width)) = (self.object(operation.x.at(0)?)?, to.0.check(operation.ty)?);
        from.0.check(&operand.ty)?;
        let is_integral = from.0 == Class::Integer && to.0 == Class::Integer;
        let notes = &self.unit.annotations;
        let saturates =
            is_integral && from.1 != to.1 || notes.has(operation.id, Decoration::SaturatedConversion);
        if is_integral && !saturates {
            return Ok(self.map(&operand.parts, |b, part| b.resize(part, number.scalar(), from.1)));
        }
        let rounding =
            notes.number(operation.id, Decoration::FPRoundingMode).map_or(Ok(""), rounding_suffix)?;
        let (target, saturation) = match to.0 {
            Class::Integer => (number.as_integer(to.1), if saturates { "_sat" } else { "" }),
            _ => (number, ""),
        };
        let name = format!("convert_{}{}{saturation}{rounding}", target.name(), width_suffix(width.into()));
        self.builtin(&name, from.1, &[operand])
    }

    fn bitcast(&mut self, ty: &Type, operand: u32) -> Result<Parts> {
        let operand = self.object(operand)?;
        let bits = |ty: &Type| match *ty {
            Type::Number(Number::Bool, _) | Type::Aggregate(_) | Type::SampledImage(..) => 0,
            _ => ty.carriers().iter().map(|carrier| carrier.scalar.bits()).sum(),
        };
        if bits(ty) == 0 || bits(ty) != bits(&operand.ty) {
            return Err(problem!("'{}' cannot be reinterpreted as '{ty}'", operand.ty));
        }
        let (from, to) = (self.b.ty(operand.parts[0]).scalar, ty.carriers()[0].scalar);
        if from == to {
            return Ok(operand.parts);
        }
        let [from_int, to_int] = [from, to].map(|scalar| Scalar::int_of_bytes(scalar.bytes()));
        let integers = self.map(&operand.parts, |b, part| b.cast(CastOp::Bitcast, part, from_int));
        let regrouped: Parts = match (to.bits() / from.bits()) as usize {
            0 => integers.into_iter().flat_map(|part| self.split(part, to_int)).collect(),
            count => integers.chunks(count).map(|pieces| self.join(pieces, to_int)).collect(),
        };
        Ok(self.map(&regrouped, |b, part| b.cast(CastOp::Bitcast, part, to)))
    }

    /// The pieces of an integer, lowest first.
    pub(super) fn split(&mut self, whole: Value, piece: Scalar) -> Parts {
        let shifts = (0..self.b.ty(whole).scalar.bits()).step_by(piece.bits() as usize);
        let take = |shift: u32| {
            let lowered = self.b.binary_imm(BinOp::LShr, whole, shift.into());
            self.b.resize(lowered, piece, false)
        };
        shifts.map(take).collect()
    }

    fn join(&mut self, pieces: &[Value], whole: Scalar) -> Value {
        let (step, lowest) =
            (i64::from(self.b.ty(pieces[0]).scalar.bits()), self.b.resize(pieces[0], whole, false));
        pieces.iter().zip(0..).skip(1).fold(lowest, |joined, (&piece, index)| {
            let wide = self.b.resize(piece, whole, false);
            let raised = self.b.binary_imm(BinOp::Shl, wide, index * step);
            self.b.binary(BinOp::Or, joined, raised)
        })
    }
}
