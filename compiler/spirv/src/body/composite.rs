//! Building composites, taking them apart, and choosing between values.

use super::memory::{MemoryLocation, UNROLLED_SCALARS};
use super::{Body, Class, Object, Operation, Parts};
use crate::Result;
use crate::binary::Words;
use crate::types::{BOOL, Type};
use gantry_clc::builtins::Number;
use gantry_ir::{Cond, Value};
use smallvec::smallvec;
use spirv::Op;

/// In a shuffle, a component that may be anything.
const UNDEFINED_COMPONENT: u32 = u32::MAX;

impl Body<'_, '_> {
    pub(super) fn composite(&mut self, Operation { op, ty, x, .. }: Operation) -> Result<Option<Parts>> {
        Ok(Some(match op {
            Op::Undef if ty.is_aggregate() => smallvec![self.temporary(ty).address],
            Op::Undef => ty.carriers().into_iter().map(|ty| self.b.function.undef(ty)).collect(),
            Op::CompositeConstruct => {
                let members = x.0.iter().map(|&id| self.object(id)).collect::<Result<Vec<_>>>()?;
                self.construct(ty, &members)?
            }
            Op::CompositeInsert => self.insert(ty, x)?,
            Op::CopyLogical => self.copy_logical(ty, x)?,
            Op::Select => self.select(ty, x)?,
            Op::VectorShuffle => {
                let both = [self.vector(x.at(0)?)?.parts, self.vector(x.at(1)?)?.parts].concat();
                let pick = |&index: &u32| match index {
                    UNDEFINED_COMPONENT => Ok(both[0]),
                    _ => both
                        .get(index as usize)
                        .copied()
                        .ok_or_else(|| problem!("the vectors have no component {index}")),
                };
                x.skip(2).0.iter().map(pick).collect::<Result<_>>()?
            }
            Op::VectorExtractDynamic => {
                let (vector, index) =
                    (self.vector(x.at(0)?)?.parts, self.integer(x.at(1)?, Number::UInt)?.parts[0]);
                let choose = |chosen, (&part, position)| self.select_at(index, position, part, chosen);
                smallvec![vector.iter().zip(0..).skip(1).fold(vector[0], choose)]
            }
            Op::VectorInsertDynamic => {
                let (vector, index) =
                    (self.vector(x.at(0)?)?, self.integer(x.at(2)?, Number::UInt)?.parts[0]);
                let new = self.typed(x.at(1)?, &vector.ty.member(0)?.0)?.parts[0];
                vector
                    .parts
                    .into_iter()
                    .zip(0..)
                    .map(|(old, position)| self.select_at(index, position, new, old))
                    .collect()
            }
            _ => return Ok(None),
        }))
    }

    fn vector(&mut self, id: u32) -> Result<Object> {
        let object = self.object(id)?;
        if matches!(object.ty, Type::Number(_, 2..)) {
            Ok(object)
        } else {
            Err(problem!("%{id} is not a vector"))
        }
    }

    fn select_at(&mut self, index: Value, position: i64, there: Value, elsewhere: Value) -> Value {
        let is_there = self.b.compare_imm(Cond::Eq, index, position);
        self.b.select(is_there, there, elsewhere)
    }

    pub(super) fn construct(&mut self, ty: &Type, members: &[Object]) -> Result<Parts> {
        if !ty.is_aggregate() {
            return Ok(members.iter().flat_map(|member| &member.parts).copied().collect());
        }
        if members.len() as u64 != ty.member_count() {
            return Err(problem!("'{ty}' has {} members, not {}", ty.member_count(), members.len()));
        }
        let whole = self.temporary(ty);
        for (member, index) in members.iter().zip(0..) {
            let (expected, offset) = ty.member(index)?;
            if !member.ty.matches(&expected) {
                return Err(problem!("member {index} is '{}', not '{expected}'", member.ty));
            }
            let place = self.inside(whole, offset);
            self.store(place, member);
        }
        Ok(smallvec![whole.address])
    }

    pub(super) fn extract(&mut self, ty: &Type, x: Words) -> Result<Object> {
        let whole = self.object(x.at(0)?)?;
        let (member, offset) = whole.ty.nested_member(x.skip(1))?;
        if !member.matches(ty) {
            return Err(problem!("the member is '{member}', not '{ty}'"));
        }
        if !whole.ty.is_aggregate() {
            return Ok(Object::new(member, smallvec![whole.parts[x.at(1)? as usize]]));
        }
        let place = self.inside(MemoryLocation::of(&whole), offset);
        Ok(if member.is_aggregate() {
            place.holding(member)
        } else {
            Object::new(member, self.load(place, ty))
        })
    }

    fn insert(&mut self, ty: &Type, x: Words) -> Result<Parts> {
        let (mut whole, (member, offset)) = (self.typed(x.at(1)?, ty)?, ty.nested_member(x.skip(2))?);
        let (member, first_index) = (self.typed(x.at(0)?, &member)?, x.at(2)?);
        if !ty.is_aggregate() {
            whole.parts[first_index as usize] = member.parts[0];
            return Ok(whole.parts);
        }
        let copy = self.duplicate(MemoryLocation::of(&whole), ty);
        let place = self.inside(copy, offset);
        self.store(place, &member);
        Ok(smallvec![copy.address])
    }

    /// The two types hold the same scalars, but one of them may be packed.
    fn copy_logical(&mut self, ty: &Type, x: Words) -> Result<Parts> {
        let source = self.object(x.at(0)?)?;
        if !ty.is_aggregate() || !source.ty.is_aggregate() || ty.scalar_count() != source.ty.scalar_count() {
            return Err(problem!("'{}' and '{ty}' do not match logically", source.ty));
        }
        if ty.scalar_count() > UNROLLED_SCALARS && ty.matches(&source.ty) && ty.align() == source.ty.align() {
            return Ok(self.load(MemoryLocation::of(&source), ty));
        }
        if ty.scalar_count() > UNROLLED_SCALARS.pow(2) {
            return Err(problem!("the types are too large to be laid out differently"));
        }
        let copy = self.temporary(ty);
        for ((scalar, from), (_, to)) in source.ty.scalars().into_iter().zip(ty.scalars()) {
            let value = self.load_scalar(MemoryLocation::of(&source), from, scalar);
            self.store_scalar(copy, to, value);
        }
        Ok(smallvec![copy.address])
    }

    fn select(&mut self, ty: &Type, x: Words) -> Result<Parts> {
        let (if_true, if_false) = (self.typed(x.at(1)?, ty)?, self.typed(x.at(2)?, ty)?);
        if ty.is_aggregate() {
            let (condition, chosen) = (self.typed(x.at(0)?, &BOOL)?.parts[0], self.temporary(ty));
            self.either(condition, |body, holds| {
                body.store(chosen, if holds { &if_true } else { &if_false });
                Ok(())
            })?;
            return Ok(smallvec![chosen.address]);
        }
        let conditions = self.object(x.at(0)?)?;
        let (_, width) = Class::Boolean.check(&conditions.ty)?;
        if width > 1 && usize::from(width) != if_true.parts.len() {
            return Err(problem!("{width} conditions cannot choose a '{ty}'"));
        }
        let choices = conditions.parts.iter().cycle().zip(if_true.parts.into_iter().zip(if_false.parts));
        Ok(choices.map(|(&condition, (a, b))| self.b.select(condition, a, b)).collect())
    }
}
