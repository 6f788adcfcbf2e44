//! The types of OpenCL C, their layout and their names.

use crate::builtins::Number;
use crate::symbol::{Symbol, Symbols};
use crate::syntax::RecordKind;
use cranelift_entity::{PrimaryMap, entity_impl};
use gantry_ir::{ImageAccess, ImageShape, Scalar, Space};
use rustc_hash::FxHashMap;

/// The target of a pointer or the element of an array. Equal types have equal ids.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct InnerId(u32);
entity_impl!(InnerId, "inner");

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct RecordId(u32);
entity_impl!(RecordId, "record");

/// An enumeration is its underlying integer type.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Kind {
    Void,
    Number(Number),
    Vector(Number, u8),
    Pointer(InnerId),
    Array(InnerId),
    Record(RecordId),
    Atomic(Number),
    Image(ImageShape, ImageAccess),
    Sampler,
    Event,
}

impl Kind {
    pub const BOOL: Self = Self::Number(Number::Bool);
    pub const INT: Self = Self::Number(Number::Int);
    pub const LONG: Self = Self::Number(Number::Long);
    pub const ULONG: Self = Self::Number(Number::ULong);

    /// A scalar if `width` is 1. A vector of `long long` is one of `long`.
    pub fn numbers(number: Number, width: u8) -> Self {
        if width == 1 { Self::Number(number) } else { Self::Vector(number.canonical(), width) }
    }

    /// The element and width of a scalar or vector.
    pub fn arithmetic(self) -> Option<(Number, u8)> {
        match self {
            Self::Number(number) => Some((number, 1)),
            Self::Vector(number, width) => Some((number, width)),
            _ => None,
        }
    }

    /// The number that each component is. Addresses and handles count as unsigned integers.
    pub fn element(self) -> Number {
        match self {
            Self::Number(number) | Self::Vector(number, _) | Self::Atomic(number) => number,
            Self::Sampler => Number::UInt,
            _ => Number::ULong,
        }
    }

    /// How many components it has.
    pub fn width(self) -> usize {
        match self {
            Self::Void => 0,
            Self::Vector(_, width) => width.into(),
            _ => 1,
        }
    }

    /// How many IR values carry it.
    pub fn parts(self) -> usize {
        if self.is_wide() { 2 } else { self.width() }
    }

    pub fn is_wide(self) -> bool {
        self.element().is_wide()
    }

    /// See [`Number::canonical`].
    pub fn canonical(self) -> Self {
        if let Self::Number(number) = self { Self::Number(number.canonical()) } else { self }
    }

    /// The IR type of each part. An aggregate is known by its address.
    pub fn scalar(self) -> Scalar {
        if self.is_pointer() || self.is_aggregate() { Scalar::Ptr } else { self.element().scalar() }
    }

    pub fn is_integer(self) -> bool {
        matches!(self, Self::Number(number) if !number.is_float())
    }

    pub fn is_pointer(self) -> bool {
        matches!(self, Self::Pointer(_))
    }

    pub fn is_scalar(self) -> bool {
        matches!(self, Self::Number(_) | Self::Pointer(_))
    }

    pub fn is_vector(self) -> bool {
        matches!(self, Self::Vector(..))
    }

    pub fn is_array(self) -> bool {
        matches!(self, Self::Array(_))
    }

    pub fn is_aggregate(self) -> bool {
        matches!(self, Self::Array(_) | Self::Record(_))
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Qualifiers {
    pub is_const: bool,
    pub is_volatile: bool,
    pub is_restrict: bool,
    /// Always present on what a pointer points to, and on an lvalue.
    pub space: Option<Space>,
    /// The logarithm of the alignment that a typedef asks for.
    pub align: Option<u8>,
}

/// An array carries the qualifiers of its elements, which have none but their alignment.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Type {
    pub kind: Kind,
    pub qualifiers: Qualifiers,
}

impl From<Kind> for Type {
    fn from(kind: Kind) -> Self {
        Self { kind, qualifiers: Qualifiers::default() }
    }
}

impl Type {
    pub fn space(self) -> Space {
        self.qualifiers.space.unwrap_or(Space::Private)
    }

    pub fn in_space(self, space: Space) -> Self {
        Self { qualifiers: Qualifiers { space: Some(space), ..self.qualifiers }, ..self }
    }

    /// With the space, `const` and `volatile` of `outer` added.
    pub fn within(self, outer: Qualifiers) -> Self {
        let own = self.qualifiers;
        let (is_const, is_volatile) = (own.is_const || outer.is_const, own.is_volatile || outer.is_volatile);
        Self {
            qualifiers: Qualifiers { is_const, is_volatile, space: outer.space.or(own.space), ..own },
            ..self
        }
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Inner {
    ty: Type,
    length: Option<u64>,
}

#[derive(Clone, Copy, Debug)]
pub struct Layout {
    pub size: u64,
    pub align: u32,
}

#[derive(Clone, Copy)]
pub struct Member {
    /// `None` for an anonymous struct or union.
    pub name: Option<Symbol>,
    pub ty: Type,
    pub offset: u64,
}

pub struct Record {
    pub kind: RecordKind,
    /// Its tag, or else the first typedef that names it.
    pub name: Option<Symbol>,
    pub has_tag: bool,
    pub members: Vec<Member>,
    /// For each name, the index of the member that has it or holds it.
    pub indices: FxHashMap<Symbol, usize>,
    /// `None` until its definition ends.
    pub layout: Option<Layout>,
    /// How many levels of aggregates it has.
    pub depth: u32,
}

#[derive(Default)]
pub struct Types {
    /// With the layout of each array, and the depth of each type.
    inners: PrimaryMap<InnerId, (Inner, Option<Layout>, u32)>,
    ids: FxHashMap<Inner, InnerId>,
    pub records: PrimaryMap<RecordId, Record>,
}

impl Types {
    fn intern(&mut self, inner: Inner) -> InnerId {
        if let Some(&id) = self.ids.get(&inner) {
            return id;
        }
        let repeat = |(length, element): (u64, Layout)| Layout {
            size: length.saturating_mul(element.size),
            ..element
        };
        let layout = inner.length.zip(self.layout(inner.ty)).map(repeat);
        let id = self.inners.push((inner, layout, self.depth(inner.ty.kind) + 1));
        self.ids.insert(inner, id);
        id
    }

    pub fn pointer_to(&mut self, ty: Type) -> Kind {
        Kind::Pointer(self.intern(Inner { ty, length: None }))
    }

    pub fn array_of(&mut self, element: Type, length: Option<u64>) -> Type {
        let ty = Type {
            qualifiers: Qualifiers { align: element.qualifiers.align, ..Qualifiers::default() },
            ..element
        };
        let kind = Kind::Array(self.intern(Inner { ty, length }));
        Type { kind, qualifiers: Qualifiers { align: None, ..element.qualifiers } }
    }

    pub fn pointee(&self, kind: Kind) -> Option<Type> {
        if let Kind::Pointer(id) = kind { Some(self.inners[id].0.ty) } else { None }
    }

    /// The qualified element and the length of an array.
    pub fn array(&self, ty: Type) -> Option<(Type, Option<u64>)> {
        let Kind::Array(id) = ty.kind else { return None };
        let Inner { ty: element, length } = self.inners[id].0;
        Some((element.within(ty.qualifiers), length))
    }

    /// Whether two types are equal once `long long` is read as `long`.
    pub fn are_alike(&self, mut a: Kind, mut b: Kind) -> bool {
        while let (Kind::Pointer(x), Kind::Pointer(y)) | (Kind::Array(x), Kind::Array(y)) = (a, b)
            && x != y
        {
            let (x, y) = (self.inners[x].0, self.inners[y].0);
            if x.length != y.length || x.ty.qualifiers != y.ty.qualifiers {
                return false;
            }
            (a, b) = (x.ty.kind, y.ty.kind);
        }
        a.canonical() == b.canonical()
    }

    /// What lies behind all pointers and arrays.
    pub fn innermost(&self, mut kind: Kind) -> Kind {
        while let Kind::Pointer(id) | Kind::Array(id) = kind {
            kind = self.inners[id].0.ty.kind;
        }
        kind
    }

    pub fn are_all_alike(&self, a: &[Kind], b: &[Kind]) -> bool {
        a.len() == b.len() && a.iter().zip(b).all(|(&a, &b)| self.are_alike(a, b))
    }

    /// Like `name`, with `long long` as `long`.
    pub fn canonical_name(&self, ty: Type, symbols: &Symbols) -> String {
        self.name(ty, symbols).replace("unsigned long long", "ulong").replace("long long", "long")
    }

    pub fn depth(&self, kind: Kind) -> u32 {
        match kind {
            Kind::Pointer(id) | Kind::Array(id) => self.inners[id].2,
            Kind::Record(id) => self.records[id].depth,
            _ => 0,
        }
    }

    /// `None` for an incomplete type.
    pub fn layout(&self, ty: Type) -> Option<Layout> {
        let natural = |bytes: u32| Layout { size: bytes.into(), align: bytes };
        let layout = match ty.kind {
            Kind::Void => return None,
            Kind::Array(id) => self.inners[id].1?,
            Kind::Record(id) => self.records[id].layout?,
            kind => natural(kind.element().bytes() * kind.width().next_power_of_two() as u32),
        };
        Some(Layout { align: ty.qualifiers.align.map_or(layout.align, |log| 1 << log), ..layout })
    }

    /// Zero for an incomplete type.
    pub fn size(&self, kind: Kind) -> u64 {
        self.layout(kind.into()).map_or(0, |layout| layout.size)
    }

    pub fn align(&self, ty: Type) -> u32 {
        match (self.layout(ty), self.array(ty)) {
            (Some(layout), _) => layout.align,
            (None, array) => {
                array.and_then(|(element, _)| self.layout(element)).map_or(1, |layout| layout.align)
            }
        }
    }

    /// The type as the source would write it. `private` is left out, and so is `generic`.
    pub fn name(&self, mut ty: Type, symbols: &Symbols) -> String {
        let mut declarator = String::new();
        loop {
            let mut words = Vec::new();
            words.extend(ty.qualifiers.is_const.then_some("const"));
            words.extend(ty.qualifiers.is_volatile.then_some("volatile"));
            words.extend(
                ty.qualifiers
                    .space
                    .filter(|space| !matches!(space, Space::Private | Space::Generic))
                    .map(space_name),
            );
            if let Some(pointee) = self.pointee(ty.kind) {
                let gap = if words.is_empty() || declarator.is_empty() { "" } else { " " };
                declarator = format!("*{}{gap}{declarator}", words.join(" "));
                ty = pointee;
            } else if let Some((element, length)) = self.array(ty) {
                if declarator.starts_with('*') {
                    declarator = format!("({declarator})");
                }
                declarator += &format!("[{}]", length.map_or(String::new(), |length| length.to_string()));
                ty = element;
            } else {
                let base = self.base_name(ty.kind, symbols);
                words.push(&base);
                let gap = if declarator.starts_with(['*', '(']) { " " } else { "" };
                return format!("{}{gap}{declarator}", words.join(" "));
            }
        }
    }

    fn base_name(&self, kind: Kind, symbols: &Symbols) -> String {
        match kind {
            Kind::Number(number) => number.name().to_owned(),
            Kind::Vector(number, width) => format!("{}{width}", number.name()),
            Kind::Atomic(number) => format!("atomic_{}", number.name()),
            Kind::Record(id) => {
                let record = &self.records[id];
                let keyword = if record.kind == RecordKind::Struct { "struct" } else { "union" };
                match record.name.map(|name| symbols.text(name)) {
                    Some(name) if !record.has_tag => name.to_owned(),
                    name => format!("{keyword} {}", name.unwrap_or("(anonymous)")),
                }
            }
            Kind::Image(shape, access) => {
                let access = ["read_only", "write_only", "read_write"][access as usize];
                format!("{access} {}", image_name(shape))
            }
            Kind::Sampler => "sampler_t".to_owned(),
            Kind::Event => "event_t".to_owned(),
            Kind::Void | Kind::Pointer(_) | Kind::Array(_) => "void".to_owned(),
        }
    }
}

pub fn space_name(space: Space) -> &'static str {
    match space {
        Space::Private => "private",
        Space::Global => "global",
        Space::Constant => "constant",
        Space::Local => "local",
        Space::Generic => "generic",
    }
}

const IMAGES: [(&str, ImageShape); 8] = [
    ("image1d_t", ImageShape::Image1d),
    ("image1d_array_t", ImageShape::Image1dArray),
    ("image1d_buffer_t", ImageShape::Image1dBuffer),
    ("image2d_t", ImageShape::Image2d),
    ("image2d_array_t", ImageShape::Image2dArray),
    ("image2d_depth_t", ImageShape::Image2dDepth),
    ("image2d_array_depth_t", ImageShape::Image2dArrayDepth),
    ("image3d_t", ImageShape::Image3d),
];

fn image_name(shape: ImageShape) -> &'static str {
    IMAGES.iter().find(|image| image.1 == shape).map_or("", |image| image.0)
}

/// The type that a name has unless the source declares the name itself.
pub fn predefined(name: &str) -> Option<Kind> {
    if let Some(element) = name.strip_prefix("atomic_") {
        let number = if element == "flag" { Some(Kind::INT) } else { predefined_number(element) };
        return number
            .filter(|kind| !kind.is_vector() && kind.element() >= Number::Int)
            .map(|kind| Kind::Atomic(kind.element()));
    }
    match name {
        "sampler_t" => Some(Kind::Sampler),
        "event_t" => Some(Kind::Event),
        "__int128_t" => Some(Kind::Number(Number::Int128)),
        "__uint128_t" => Some(Kind::Number(Number::UInt128)),
        "cl_mem_fence_flags" => Some(Kind::Number(Number::UInt)),
        "memory_order" | "memory_scope" => Some(Kind::INT),
        _ if name.starts_with("image") => IMAGES
            .iter()
            .find(|image| image.0 == name)
            .map(|image| Kind::Image(image.1, ImageAccess::ReadOnly)),
        _ => predefined_number(name),
    }
}

/// A scalar or vector type by its one-word name.
pub fn predefined_number(name: &str) -> Option<Kind> {
    let stem = name.trim_end_matches(|c: char| c.is_ascii_digit());
    let width = match &name[stem.len()..] {
        "" => 1,
        "2" => 2,
        "3" => 3,
        "4" => 4,
        "8" => 8,
        "16" => 16,
        _ => return None,
    };
    match stem {
        "size_t" | "uintptr_t" if width == 1 => Some(Kind::ULONG),
        "ptrdiff_t" | "intptr_t" if width == 1 => Some(Kind::LONG),
        _ => Number::ALL[1..]
            .iter()
            .find(|number| number.name() == stem)
            .map(|&number| Kind::numbers(number, width)),
    }
}
