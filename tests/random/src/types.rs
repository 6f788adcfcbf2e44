//! The types of objects, and their layout.

use crate::number::Number;
use std::rc::Rc;

#[derive(Clone, Debug, PartialEq)]
pub enum Type {
    Void,
    Number(Number),
    /// Without its address space, which the object that it points into knows.
    Pointer(Rc<Type>),
    Array(Rc<Type>, u64),
    Record(Rc<Record>),
    /// An image or a sampler.
    Handle,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum RecordKind {
    Struct,
    Packed,
    Union,
}

#[derive(Debug, PartialEq)]
pub struct Field {
    pub name: String,
    pub ty: Type,
    pub offset: u64,
}

#[derive(Debug, PartialEq)]
pub struct Record {
    pub name: String,
    pub kind: RecordKind,
    pub fields: Vec<Field>,
    size: u64,
    alignment: u64,
}

impl Record {
    /// The fields that an initialiser sets.
    pub fn initialised_fields(&self) -> &[Field] {
        &self.fields[..if self.kind == RecordKind::Union { 1 } else { self.fields.len() }]
    }
}

impl From<Number> for Type {
    fn from(number: Number) -> Self {
        Self::Number(number)
    }
}

impl Type {
    pub fn record(name: String, kind: RecordKind, members: Vec<(String, Type)>) -> Self {
        let (mut size, mut alignment, mut fields) = (0u64, 1, Vec::new());
        for (name, ty) in members {
            let needed = if kind == RecordKind::Packed { 1 } else { ty.alignment() };
            let offset = if kind == RecordKind::Union { 0 } else { size.next_multiple_of(needed) };
            (size, alignment) = (size.max(offset + ty.size()), alignment.max(needed));
            fields.push(Field { name, ty, offset });
        }
        Self::Record(Rc::new(Record {
            name,
            kind,
            fields,
            size: size.next_multiple_of(alignment),
            alignment,
        }))
    }

    pub fn pointer(&self) -> Self {
        Self::Pointer(Rc::new(self.clone()))
    }

    pub fn array(&self, length: u64) -> Self {
        Self::Array(Rc::new(self.clone()), length)
    }

    pub fn number(&self) -> Option<Number> {
        if let Self::Number(number) = self { Some(*number) } else { None }
    }

    pub fn size(&self) -> u64 {
        match self {
            Self::Void => 1,
            Self::Number(number) => number.size(),
            Self::Pointer(_) | Self::Handle => 8,
            Self::Array(element, length) => element.size() * length,
            Self::Record(record) => record.size,
        }
    }

    pub fn alignment(&self) -> u64 {
        match self {
            Self::Array(element, _) => element.alignment(),
            Self::Record(record) => record.alignment,
            _ => self.size(),
        }
    }

    /// Whether the byte at this offset belongs to no member.
    pub fn is_padding(&self, offset: u64) -> bool {
        match self {
            Self::Number(number) => offset >= number.scalar.size() * number.width as u64,
            Self::Array(element, _) => element.is_padding(offset % element.size()),
            Self::Record(record) => record.fields.iter().all(|field| {
                !(field.offset..field.offset + field.ty.size()).contains(&offset)
                    || field.ty.is_padding(offset - field.offset)
            }),
            _ => false,
        }
    }

    /// The source text that declares `name`, or with an empty name the type's own.
    pub fn declare(&self, name: &str) -> String {
        let text = match self {
            Self::Number(number) => format!("{number} {name}"),
            Self::Array(element, length) => element.declare(&format!("{name}[{length}]")),
            Self::Record(record) => format!("{} {name}", record.name),
            Self::Void | Self::Pointer(_) | Self::Handle => unreachable!("{self:?} lacks its qualifiers"),
        };
        text.trim_end().into()
    }
}
