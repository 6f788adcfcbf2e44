//! Types, and how they lie in memory.

use crate::binary::Words;
use crate::unit::{Item, Unit};
use crate::{Id, Result};
use gantry_clc::builtins::Number;
use gantry_ir::{self as ir, ImageAccess, ImageShape, Space};
use smallvec::{SmallVec, smallvec};
use spirv::{AccessQualifier, Decoration, Dim, Op, StorageClass};
use std::rc::Rc;

const LARGEST_TYPE: u64 = 1 << 40;
const DEEPEST_TYPE: u32 = 255;

#[derive(Clone, Debug)]
pub enum Type {
    Void,
    /// A scalar or a vector. Integers are unsigned: instructions give them a sign.
    Number(Number, u8),
    /// With the id of the pointer type itself, since what it points to may be declared later.
    Pointer(Space, Id),
    Aggregate(Rc<Aggregate>),
    Image(ImageShape, ImageAccess),
    Sampler,
    SampledImage(ImageShape, ImageAccess),
    Event,
    Opaque,
}

#[derive(Debug)]
pub struct Aggregate {
    members: Members,
    size: u64,
    align: u32,
    depth: u32,
    /// How many scalars it holds, at any depth.
    scalars: u64,
}

#[derive(Debug)]
enum Members {
    Array(Type, u64),
    Struct(Vec<(Type, u64)>),
}

#[derive(Debug)]
pub struct Signature {
    pub result: Type,
    pub params: Vec<Type>,
}

pub const BOOL: Type = Type::Number(Number::Bool, 1);

impl Type {
    /// The IR values that carry it. For an aggregate that is its address.
    pub fn carriers(&self) -> SmallVec<[ir::Type; 4]> {
        match *self {
            Self::Void | Self::Opaque => smallvec![],
            Self::Number(number, width) => smallvec![number.scalar().into(); width.into()],
            Self::Pointer(..) | Self::Aggregate(_) => smallvec![ir::Type::PTR],
            Self::Image(..) | Self::Event => smallvec![ir::Type::I64],
            Self::Sampler => smallvec![ir::Type::I32],
            Self::SampledImage(..) => smallvec![ir::Type::I64, ir::Type::I32],
        }
    }

    pub fn is_aggregate(&self) -> bool {
        matches!(self, Self::Aggregate(_))
    }

    pub fn size(&self) -> u64 {
        match self {
            Self::Aggregate(aggregate) => aggregate.size,
            Self::Number(number, width) => u64::from(number.bytes()) * u64::from(width.next_power_of_two()),
            _ => self.carriers().iter().map(|ty| u64::from(ty.bytes())).sum::<u64>().next_power_of_two(),
        }
    }

    pub fn align(&self) -> u32 {
        match self {
            Self::Aggregate(aggregate) => aggregate.align,
            _ => self.size() as u32,
        }
    }

    /// Whether a value of one type can stand for one of the other. Types may be declared more than once.
    pub fn matches(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Number(a, n), Self::Number(b, m)) => (a, n) == (b, m),
            (Self::Pointer(a, _), Self::Pointer(b, _)) => a == b,
            (Self::Aggregate(a), Self::Aggregate(b)) => a.size == b.size,
            _ => std::mem::discriminant(self) == std::mem::discriminant(other),
        }
    }

    pub fn member_count(&self) -> u64 {
        match self {
            Self::Number(_, width @ 2..) => (*width).into(),
            Self::Aggregate(aggregate) => match &aggregate.members {
                Members::Array(_, length) => *length,
                Members::Struct(members) => members.len() as u64,
            },
            _ => 0,
        }
    }

    /// The type of all members of an array or a vector.
    pub fn element(&self) -> Option<Self> {
        match self {
            Self::Number(number, 2..) => Some(Self::Number(*number, 1)),
            Self::Aggregate(aggregate) => match &aggregate.members {
                Members::Array(element, _) => Some(element.clone()),
                Members::Struct(_) => None,
            },
            _ => None,
        }
    }

    /// The type and offset of a member.
    pub fn member(&self, index: u64) -> Result<(Self, u64)> {
        if index >= self.member_count() {
            return Err(problem!("'{self}' has no member {index}"));
        }
        if let Self::Aggregate(aggregate) = self
            && let Members::Struct(members) = &aggregate.members
        {
            return Ok(members[index as usize].clone());
        }
        let element = self.element().unwrap_or(Self::Void);
        let offset = index * element.size();
        Ok((element, offset))
    }

    /// The type and offset of the member that a path of indices leads to.
    pub fn nested_member(&self, path: Words) -> Result<(Self, u64)> {
        path.0.iter().try_fold((self.clone(), 0), |(ty, start), &index| {
            ty.member(index.into()).map(|(member, offset)| (member, start + offset))
        })
    }

    pub fn scalar_count(&self) -> u64 {
        match self {
            Self::Aggregate(aggregate) => aggregate.scalars,
            _ => self.carriers().len() as u64,
        }
    }

    /// The type and offset of each scalar. The caller has checked that they are few.
    pub fn scalars(&self) -> Vec<(ir::Type, u64)> {
        if self.scalar_count() == 0 {
            return Vec::new();
        }
        if !self.is_aggregate() {
            let carriers = self.carriers();
            let stride = u64::from(carriers[0].bytes().max(1));
            return carriers.into_iter().zip(0..).map(|(ty, index)| (ty, index * stride)).collect();
        }
        let members = (0..self.member_count()).filter_map(|index| self.member(index).ok());
        members
            .flat_map(|(member, start)| {
                member.scalars().into_iter().map(move |(ty, offset)| (ty, start + offset))
            })
            .collect()
    }

    fn depth(&self) -> u32 {
        if let Self::Aggregate(aggregate) = self { aggregate.depth } else { 0 }
    }
}

/// In the words of OpenCL C.
impl std::fmt::Display for Type {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match *self {
            Self::Number(number, width) => {
                write!(out, "{}", number.name().trim_start_matches('u'))?;
                if width > 1 { write!(out, "{width}") } else { Ok(()) }
            }
            Self::Pointer(space, _) => write!(out, "{} pointer", format!("{space:?}").to_lowercase()),
            Self::Image(shape, _) => {
                let name = format!("{shape:?}").replace("Array", "_array").replace("Depth", "_depth");
                write!(out, "{}_t", name.replace("Buffer", "_buffer").to_lowercase())
            }
            Self::Aggregate(_) if self.element().is_some() => out.write_str("array"),
            Self::Aggregate(_) | Self::Opaque => out.write_str("struct"),
            Self::Void => out.write_str("void"),
            Self::Sampler => out.write_str("sampler_t"),
            Self::SampledImage(..) => out.write_str("sampled image"),
            Self::Event => out.write_str("event_t"),
        }
    }
}

/// Built-in variables are read through private copies.
pub fn space_of(class: StorageClass) -> Result<Space> {
    match class {
        StorageClass::Function | StorageClass::Input => Ok(Space::Private),
        StorageClass::CrossWorkgroup => Ok(Space::Global),
        StorageClass::UniformConstant => Ok(Space::Constant),
        StorageClass::Workgroup => Ok(Space::Local),
        StorageClass::Generic => Ok(Space::Generic),
        _ => Err(problem!("the storage class {class:?} is not supported")),
    }
}

fn image(x: Words) -> Result<Type> {
    let (dim, is_depth, is_array) = (x.choice(2, Dim::from_u32)?, x.at(3)? == 1, x.at(4)? != 0);
    let shape = match (dim, is_depth, is_array) {
        _ if x.at(5)? != 0 => return Err(problem!("multi-sampled images are not supported")),
        (Dim::Dim1D, false, false) => ImageShape::Image1d,
        (Dim::Dim1D, false, true) => ImageShape::Image1dArray,
        (Dim::DimBuffer, false, false) => ImageShape::Image1dBuffer,
        (Dim::Dim2D, false, false) => ImageShape::Image2d,
        (Dim::Dim2D, false, true) => ImageShape::Image2dArray,
        (Dim::Dim2D, true, false) => ImageShape::Image2dDepth,
        (Dim::Dim2D, true, true) => ImageShape::Image2dArrayDepth,
        (Dim::Dim3D, false, false) => ImageShape::Image3d,
        _ => return Err(problem!("OpenCL has no image of this shape")),
    };
    let access = match x.get(8).and_then(AccessQualifier::from_u32) {
        Some(AccessQualifier::WriteOnly) => ImageAccess::WriteOnly,
        Some(AccessQualifier::ReadWrite) => ImageAccess::ReadWrite,
        _ => ImageAccess::ReadOnly,
    };
    Ok(Type::Image(shape, access))
}

fn aggregate(members: Members, end: u64, align: u32, depth: u32, scalars: u64) -> Result<Type> {
    if end > LARGEST_TYPE {
        return Err(problem!("the type is larger than {LARGEST_TYPE} bytes"));
    }
    if depth >= DEEPEST_TYPE {
        return Err(problem!("types nest more than {DEEPEST_TYPE} deep"));
    }
    let size = end.next_multiple_of(align.into());
    Ok(Type::Aggregate(Rc::new(Aggregate { members, size, align, depth: depth + 1, scalars })))
}

fn structure(types: Vec<Type>, packed: bool) -> Result<Type> {
    let (mut members, mut end, mut align, mut depth, mut scalars) = (Vec::new(), 0u64, 1, 0, 0);
    for ty in types {
        let own_align = if packed { 1 } else { ty.align() };
        let offset = end.next_multiple_of(own_align.into());
        (end, align, depth) = (offset + ty.size(), align.max(own_align), depth.max(ty.depth()));
        scalars += ty.scalar_count();
        members.push((ty, offset));
    }
    aggregate(Members::Struct(members), end, align, depth, scalars)
}

impl Unit<'_> {
    pub fn declare_type(&mut self, op: Op, x: Words) -> Result<()> {
        let id = x.at(0)?;
        let ty = match op {
            Op::TypeVoid => Type::Void,
            Op::TypeBool => BOOL,
            Op::TypeInt | Op::TypeFloat => {
                let (is_float, bits) = (op == Op::TypeFloat, x.at(1)?);
                let fits = |number: &Number| {
                    number.is_float() == is_float && !number.is_signed() && number.scalar().bits() == bits
                };
                let number =
                    Number::ALL[1..].iter().copied().find(fits).filter(|_| !is_float || x.get(2).is_none());
                Type::Number(number.ok_or_else(|| problem!("OpenCL has no such type of {bits} bits"))?, 1)
            }
            Op::TypeVector => match (self.ty(x.at(1)?)?, x.at(2)?) {
                (Type::Number(number, 1), width @ (2 | 3 | 4 | 8 | 16)) => Type::Number(number, width as u8),
                (element, width) => return Err(problem!("OpenCL has no vector of {width} '{element}'")),
            },
            Op::TypeArray => {
                let (element, length) = (self.sized_type(x.at(1)?)?, self.integer_constant(x.at(2)?)?);
                let (size, scalars) =
                    (element.size().saturating_mul(length), element.scalar_count().saturating_mul(length));
                let (align, depth) = (element.align(), element.depth());
                aggregate(Members::Array(element, length), size, align, depth, scalars)?
            }
            Op::TypeStruct => {
                let members =
                    x.skip(1).0.iter().map(|&member| self.sized_type(member)).collect::<Result<_>>()?;
                structure(members, self.annotations.has(id, Decoration::CPacked))?
            }
            Op::TypePointer | Op::TypeForwardPointer => {
                let pointer = Type::Pointer(space_of(x.choice(1, StorageClass::from_u32)?)?, id);
                let is_first = op == Op::TypeForwardPointer || self.pointees.insert(id, x.at(2)?).is_none();
                if is_first && self.ty(id).is_ok_and(|declared| declared.matches(&pointer)) {
                    return Ok(());
                }
                pointer
            }
            Op::TypeFunction => {
                let params =
                    x.skip(2).0.iter().map(|&param| self.sized_type(param)).collect::<Result<_>>()?;
                return self
                    .define(id, Item::Signature(Rc::new(Signature { result: self.ty(x.at(1)?)?, params })));
            }
            Op::TypeImage => image(x)?,
            Op::TypeSampledImage => match self.ty(x.at(1)?)? {
                Type::Image(shape, access) => Type::SampledImage(shape, access),
                other => return Err(problem!("'{other}' is not an image")),
            },
            Op::TypeSampler => Type::Sampler,
            Op::TypeEvent => Type::Event,
            Op::TypeOpaque => Type::Opaque,
            _ => return Err(problem!("this type is not supported")),
        };
        self.define(id, Item::Type(ty))
    }

    pub fn ty(&self, id: Id) -> Result<Type> {
        match self.item(id)? {
            Item::Type(ty) => Ok(ty.clone()),
            _ => Err(problem!("%{id} is not a type")),
        }
    }

    /// A type that has values.
    pub fn sized_type(&self, id: Id) -> Result<Type> {
        match self.ty(id)? {
            Type::Void | Type::Opaque => Err(problem!("type %{id} has no values")),
            ty => Ok(ty),
        }
    }

    pub fn pointee(&self, pointer: &Type) -> Result<(Space, Type)> {
        let &Type::Pointer(space, id) = pointer else { return Err(problem!("'{pointer}' is not a pointer")) };
        let pointee =
            self.pointees.get(&id).ok_or_else(|| problem!("pointer type %{id} is never completed"))?;
        Ok((space, self.ty(*pointee)?))
    }
}
