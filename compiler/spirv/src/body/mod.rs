//! The instructions of one function, and the objects that their ids stand for.
//!
//! A vector is its components. An aggregate is the address of memory that only its own instruction writes, which
//! the scalar passes turn back into values.

mod arithmetic;
mod composite;
mod control;
mod convert;
mod evaluate;
mod group;
mod image;
mod import;
mod intel_sub_group;
mod library;
mod memory;
mod work_item;

pub use control::translate;
pub use evaluate::evaluate;
pub use import::define_import;

use crate::binary::Words;
use crate::types::Type;
use crate::unit::{Item, Unit};
use crate::{Id, Result};
use gantry_clc::builtins::Number;
use gantry_ir::{self as ir, Block, Builder, CastOp, Function, Scalar, Space, Value};
use rustc_hash::FxHashMap;
use smallvec::{SmallVec, smallvec};
use spirv::Op;

type Parts = SmallVec<[Value; 4]>;

#[derive(Clone)]
struct Object {
    ty: Type,
    parts: Parts,
    /// The space and the alignment of the memory in which an aggregate lies.
    space: Space,
    align: u32,
}

impl Object {
    fn new(ty: Type, parts: Parts) -> Self {
        Self { align: ty.align(), ty, parts, space: Space::Private }
    }

    fn scalar(number: Number, value: Value) -> Self {
        Self::new(Type::Number(number, 1), smallvec![value])
    }
}

/// The kind of number that an instruction needs.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Class {
    Boolean,
    Integer,
    Float,
}

impl Class {
    /// The element and the width of a scalar or vector of this class.
    fn check(self, ty: &Type) -> Result<(Number, u8)> {
        match *ty {
            Type::Number(number, width) if self == Self::of(number) => Ok((number, width)),
            _ => Err(problem!("it needs a type of the {self:?} kind, not '{ty}'")),
        }
    }

    fn of(number: Number) -> Self {
        match number {
            Number::Bool => Self::Boolean,
            _ if number.is_float() => Self::Float,
            _ => Self::Integer,
        }
    }
}

/// An instruction that has a result.
#[derive(Clone, Copy)]
struct Operation<'a> {
    op: Op,
    ty: &'a Type,
    id: Id,
    /// The operands after the result's type and id.
    x: Words<'a>,
}

struct Body<'u, 'a> {
    unit: &'u mut Unit<'a>,
    b: Builder,
    locals: FxHashMap<Id, (Object, Block)>,
    /// The id, the defining block and the using block of operands whose dominance is yet to be checked.
    distant_uses: Vec<(Id, Block, Block)>,
}

impl<'u, 'a> Body<'u, 'a> {
    fn new(unit: &'u mut Unit<'a>, function: Function) -> Self {
        Self { unit, b: Builder::new(function), locals: FxHashMap::default(), distant_uses: Vec::new() }
    }

    fn define(&mut self, id: Id, object: Object) -> Result<()> {
        let is_new = self.locals.insert(id, (object, self.b.block)).is_none();
        if is_new { Ok(()) } else { Err(problem!("%{id} is defined twice")) }
    }

    fn object(&mut self, id: Id) -> Result<Object> {
        if let Some((object, home)) = self.locals.get(&id) {
            if *home != self.b.block && *home != Block::ENTRY {
                self.distant_uses.push((id, *home, self.b.block));
            }
            return Ok(object.clone());
        }
        match self.unit.item(id)? {
            Item::Constant(_) => self.constant(id),
            Item::BuiltIn(variable, pointer) => self.copy_of_built_in(*variable, pointer.clone()),
            _ => Err(problem!("%{id} is not a value")),
        }
    }

    fn constant(&mut self, id: Id) -> Result<Object> {
        let constant = self.unit.constant(id)?;
        if constant.ty.is_aggregate() {
            let address = self.b.push(ir::Op::GlobalAddress(self.unit.home(id, &constant)?), ir::Type::PTR);
            return Ok(Object {
                space: Space::Constant,
                ..Object::new(constant.ty.clone(), smallvec![address])
            });
        }
        let parts = constant.scalars().map(|(ty, known)| {
            let Some(base) = known.base else { return self.b.constant(ty, known.bits) };
            let start = self.b.push(ir::Op::GlobalAddress(base), ir::Type::PTR);
            let address = self.b.offset(start, known.bits as i64);
            let bits = if ty == ir::Type::PTR {
                address
            } else {
                self.b.cast(CastOp::Bitcast, address, Scalar::I64)
            };
            self.b.cast(CastOp::Bitcast, bits, ty.scalar)
        });
        Ok(Object::new(constant.ty.clone(), parts.collect()))
    }

    /// An operand that must have a given type.
    fn typed(&mut self, id: Id, ty: &Type) -> Result<Object> {
        let object = self.object(id)?;
        if object.ty.matches(ty) { Ok(object) } else { Err(problem!("%{id} is '{}', not '{ty}'", object.ty)) }
    }

    /// An operand that must be a scalar or vector of a class and a width.
    fn numbers(&mut self, id: Id, class: Class, width: u8) -> Result<(Number, Parts)> {
        let object = self.object(id)?;
        match class.check(&object.ty)? {
            (number, own) if own == width => Ok((number, object.parts)),
            (_, own) => Err(problem!("%{id} has {own} components, not {width}")),
        }
    }

    /// A scalar integer operand of any size, converted to another.
    fn integer(&mut self, id: Id, to: Number) -> Result<Object> {
        let value = self.numbers(id, Class::Integer, 1)?.1[0];
        Ok(Object::scalar(to, self.b.resize(value, to.scalar(), to.is_signed())))
    }

    /// Whether these are the IR values of an object of a type.
    fn carry(&self, parts: &[Value], ty: &Type) -> bool {
        parts.iter().map(|&part| self.b.ty(part)).eq(ty.carriers())
    }

    fn zip(
        &mut self,
        a: &[Value],
        b: &[Value],
        mut each: impl FnMut(&mut Builder, Value, Value) -> Value,
    ) -> Parts {
        a.iter().zip(b).map(|(&a, &b)| each(&mut self.b, a, b)).collect()
    }

    fn map(&mut self, a: &[Value], mut each: impl FnMut(&mut Builder, Value) -> Value) -> Parts {
        a.iter().map(|&a| each(&mut self.b, a)).collect()
    }

    /// Emits code that runs `side(true)` if a condition holds, and otherwise `side(false)`.
    fn either(
        &mut self,
        condition: Value,
        mut side: impl FnMut(&mut Self, bool) -> Result<()>,
    ) -> Result<()> {
        let [yes, no, join] = [(); 3].map(|()| self.b.add_block());
        self.b.branch(condition, yes, no);
        for block in [yes, no] {
            self.b.block = block;
            side(self, block == yes)?;
            self.b.jump(join, &[]);
        }
        self.b.block = join;
        Ok(())
    }

    /// Any instruction but those that shape the control flow.
    fn instruction(&mut self, op: Op, x: Words) -> Result<()> {
        match op {
            Op::Store => self.store_instruction(x),
            Op::CopyMemory | Op::CopyMemorySized => self.copy_memory(op == Op::CopyMemorySized, x),
            Op::ControlBarrier | Op::MemoryBarrier | Op::GroupWaitEvents => self.synchronise(op, x),
            Op::AtomicStore | Op::AtomicFlagClear => self.atomic_store(op, x),
            Op::ImageWrite => self.write_image(x),
            Op::SubgroupBlockWriteINTEL | Op::SubgroupImageBlockWriteINTEL => self.write_block(x),
            Op::LoopControlINTEL => Ok(()),
            Op::LifetimeStart | Op::LifetimeStop | Op::AssumeTrueKHR | Op::SelectionMerge => Ok(()),
            _ => {
                let (ty, id) = (self.unit.ty(x.at(0)?), x.at(1)?);
                let ty = ty.map_err(|problem| problem!("it is not supported, or {problem}"))?;
                let object = self.operation(Operation { op, ty: &ty, id, x: x.skip(2) })?;
                if object.parts.is_empty() { Ok(()) } else { self.define(id, object) }
            }
        }
    }

    fn operation(&mut self, operation: Operation) -> Result<Object> {
        let Operation { op, ty, x, .. } = operation;
        match op {
            Op::CopyObject | Op::ExpectKHR => {
                return Ok(Object { ty: ty.clone(), ..self.typed(x.at(0)?, ty)? });
            }
            Op::CompositeExtract => return self.extract(ty, x),
            _ => {}
        }
        let families = [
            Self::arithmetic,
            Self::memory,
            Self::conversion,
            Self::composite,
            Self::library,
            Self::group,
            Self::image,
            Self::intel_sub_group,
        ];
        let parts = families.into_iter().find_map(|family| family(self, operation).transpose());
        let parts = parts.unwrap_or_else(|| Err(problem!("it is not supported")))?;
        if !self.carry(&parts, ty) {
            return Err(problem!("its operands do not give a result of type '{ty}'"));
        }
        Ok(Object::new(ty.clone(), parts))
    }
}
