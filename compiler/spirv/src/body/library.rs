//! Calls of the built-in library, and the `OpenCL.std` instructions, which are its functions under other names.

use super::convert::{rounding_suffix, width_suffix};
use super::{Body, Class, Object, Operation, Parts};
use crate::Result;
use crate::binary::Words;
use crate::types::Type;
use gantry_clc::builtins::{Call, Element, Number, ParamType, Pointer};
use gantry_ir::{self as ir, Access, CastOp, Cond, Scalar, Service, Space, Value};
use smallvec::smallvec;
use spirv::{Op, OpenclStd100Op as Standard};

/// Whether an argument suits a parameter. SPIR-V's integers suit both signs.
fn suits(argument: &ParamType, param: &ParamType) -> bool {
    let unsigned = |element| match element {
        Element::Number(number) | Element::Atomic(number) if number.is_signed() => {
            Element::Number(number.as_integer(false))
        }
        Element::Atomic(number) => Element::Number(number),
        other => other,
    };
    let same = unsigned(argument.element) == unsigned(param.element) && argument.width == param.width;
    match (argument.pointer, param.pointer) {
        (Some(own), Some(wanted)) => {
            same && (own.space == wanted.space
                || wanted.space == Space::Generic && own.space != Space::Constant)
        }
        (own, wanted) => same && own.is_none() && wanted.is_none(),
    }
}

fn is_signed(param: &ParamType) -> bool {
    matches!(param.element, Element::Number(number) | Element::Atomic(number) if number.is_signed())
}

impl Body<'_, '_> {
    fn describe(&self, ty: &Type, signed: bool) -> Result<ParamType> {
        let plain = |ty: &Type| match *ty {
            Type::Number(number, width) if Class::of(number) == Class::Integer => {
                ParamType::number(number.as_integer(signed), width)
            }
            Type::Number(number, width) => ParamType::number(number, width),
            Type::Image(shape, access) => ParamType::of(Element::Image(shape, access)),
            Type::Sampler => ParamType::of(Element::Sampler),
            Type::Event => ParamType::of(Element::Event),
            _ => ParamType::VOID,
        };
        if !matches!(ty, Type::Pointer(..)) {
            return Ok(plain(ty));
        }
        let (space, pointee) = self.unit.pointee(ty)?;
        Ok(plain(&pointee).behind(Pointer { space, is_const: false, is_volatile: false }))
    }

    /// Calls a function, taking the integers among the arguments as signed or as unsigned where it can.
    pub(super) fn builtin(&mut self, name: &str, signed: bool, arguments: &[Object]) -> Result<Parts> {
        let types = arguments
            .iter()
            .map(|argument| self.describe(&argument.ty, signed))
            .collect::<Result<Vec<_>>>()?;
        let values: Vec<Value> = arguments.iter().flat_map(|argument| &argument.parts).copied().collect();
        self.overload(name, &types, &values).ok_or_else(|| {
            let types: Vec<String> = arguments.iter().map(|argument| argument.ty.to_string()).collect();
            problem!("'{name}' does not take ({})", types.join(", "))
        })
    }

    /// Calls the overload that suits the types and agrees with the most of their signs, if any suits them.
    pub(super) fn overload(&mut self, name: &str, types: &[ParamType], arguments: &[Value]) -> Option<Parts> {
        let (builtins, language) = (self.unit.builtins, self.unit.language);
        let overloads = self
            .unit
            .overloads
            .entry(name.to_owned())
            .or_insert_with(|| builtins.overloads(name, language).into());
        let candidates = overloads.iter().filter(|overload| {
            overload.params.len() == types.len()
                && types.iter().zip(&overload.params).all(|(own, param)| suits(own, param))
        });
        let best = candidates.max_by_key(|overload| {
            types
                .iter()
                .zip(&overload.params)
                .filter(|(own, param)| is_signed(own) == is_signed(param))
                .count()
        });
        let mut signature = best?.clone();
        for (param, own) in signature.params.iter_mut().zip(types) {
            param.pointer =
                param.pointer.zip(own.pointer).map(|(pointer, own)| Pointer { space: own.space, ..pointer });
        }
        Some(
            builtins
                .emit(&Call { name, signature: &signature, arguments, language }, &mut self.b, self.unit)
                .into(),
        )
    }

    pub(super) fn objects(&mut self, ids: &[u32]) -> Result<Vec<Object>> {
        ids.iter().map(|&id| self.object(id)).collect()
    }

    /// Turns the library's integer truths into booleans.
    pub(super) fn truths(&mut self, parts: &[Value]) -> Parts {
        self.map(
            parts,
            |b, part| if b.ty(part) == ir::Type::BOOL { part } else { b.compare_imm(Cond::Ne, part, 0) },
        )
    }

    pub(super) fn library(&mut self, Operation { op, ty, x, .. }: Operation) -> Result<Option<Parts>> {
        let (name, counts) = match op {
            Op::ExtInst if self.unit.is_descriptive(x.at(0)?)? => return Ok(Some(Parts::new())),
            Op::ExtInst => {
                let op = x.choice(1, Standard::from_u32)?;
                return self
                    .standard(op, ty, x.skip(2))
                    .map(Some)
                    .map_err(|problem| problem!("{op:?}: {problem}"));
            }
            Op::FRem => ("fmod", 0),
            Op::IsNan => ("isnan", 0),
            Op::IsInf => ("isinf", 0),
            Op::IsFinite => ("isfinite", 0),
            Op::IsNormal => ("isnormal", 0),
            Op::SignBitSet => ("signbit", 0),
            Op::BitReverse => ("bit_reverse", 0),
            Op::BitFieldInsert => ("bitfield_insert", 2),
            Op::BitFieldSExtract => ("bitfield_extract_signed", 2),
            Op::BitFieldUExtract => ("bitfield_extract_unsigned", 2),
            _ => return Ok(None),
        };
        let (plain, counts) = x.0.split_at(x.0.len().saturating_sub(counts));
        let mut arguments = self.objects(plain)?;
        for &count in counts {
            arguments.push(self.integer(count, Number::UInt)?);
        }
        let results = self.builtin(name, false, &arguments)?;
        Ok(Some(if name.starts_with("is") || op == Op::SignBitSet { self.truths(&results) } else { results }))
    }

    fn standard(&mut self, op: Standard, ty: &Type, x: Words) -> Result<Parts> {
        use Standard::*;
        let spelt = format!("{op:?}");
        let (name, ids) = match op {
            printf => return self.printf(x),
            prefetch => return Ok(Parts::new()),
            fclamp => ("clamp".to_owned(), x.0),
            fmax_common | fmin_common => (spelt[1..4].to_owned(), x.0),
            vloadn | vload_halfn | vloada_halfn => (
                spelt.trim_end_matches('n').to_owned() + &width_suffix(ty.carriers().len()),
                &x.0[..x.0.len().min(2)],
            ),
            vstoren | vstore_half_r | vstore_halfn | vstore_halfn_r | vstorea_halfn | vstorea_halfn_r => {
                let (stem, width) =
                    (spelt.trim_end_matches("_r").trim_end_matches('n'), self.object(x.at(0)?)?.parts.len());
                let rounding = if spelt.ends_with("_r") { rounding_suffix(x.at(3)?)? } else { "" };
                (format!("{stem}{}{rounding}", width_suffix(width)), &x.0[..x.0.len().min(3)])
            }
            _ => (spelt.trim_start_matches("s_").trim_start_matches("u_").to_owned(), x.0),
        };
        let arguments = self.objects(ids)?;
        self.builtin(&name, spelt.starts_with("s_"), &arguments)
    }

    /// Lays out the arguments as `Service::Printf` describes them.
    fn printf(&mut self, x: Words) -> Result<Parts> {
        let (format, mut words) = (self.address(x.at(0)?)?, Vec::new());
        for argument in self.objects(x.skip(1).0)? {
            let (number, width) = match argument.ty {
                Type::Number(number, width) => (number, width),
                Type::Pointer(..) => (Number::ULong, 1),
                ty => return Err(problem!("it cannot print '{ty}'")),
            };
            let header =
                u64::from(number.bytes()) | u64::from(width) << 8 | u64::from(number.is_float()) << 16;
            words.push(self.b.constant(ir::Type::I64, header));
            for part in self.widen(number, &argument.parts) {
                let wide = match Class::of(number) {
                    Class::Float => self.b.cast(CastOp::FExt, part, Scalar::F64),
                    _ if number.bytes() < 8 => self.b.resize(part, Scalar::I64, false),
                    _ => part,
                };
                words.push(self.b.cast(CastOp::Bitcast, wide, Scalar::I64));
            }
        }
        let block = self.b.slot(8 * words.len().max(1) as u64, 8, "");
        for (&word, index) in words.iter().zip(0..) {
            let address = self.b.offset(block, 8 * index);
            self.b.store(address, word, Access::plain(Space::Private, 8));
        }
        let [format, block] =
            [format, block].map(|address| self.b.cast(CastOp::Bitcast, address, Scalar::I64));
        let count = self.b.constant(ir::Type::I64, words.len() as u64);
        let status = self.b.push(ir::Op::Host(Service::Printf, [format, block, count]), ir::Type::I64);
        Ok(smallvec![self.b.resize(status, Scalar::I32, true)])
    }
}
