//! Reads the signatures of a row, such as `Tn (Tn, out intn); Tn (Tn, int)`.
//!
//! The table is part of the program, and the build script reads all of it. So a mistake there is a panic.

use gantry_clc::builtins::{Element, Number, ParamType, Pointer};
use gantry_ir::{ImageAccess, ImageShape, Space};
use smallvec::SmallVec;

/// What the letters of a signature stand for in one overload.
#[derive(Clone, Copy)]
pub struct Binding {
    /// `T`
    pub element: Number,
    /// `n`
    pub width: u8,
    /// `D`, the type that the function's name spells.
    pub named: Number,
}

#[derive(Clone, Copy)]
enum Base {
    Fixed(Element),
    Own,
    Atomic,
    Integer { signed: bool },
    Truth,
    Named,
}

#[derive(Clone, Copy)]
struct TypePattern {
    base: Base,
    /// None for the row's width.
    width: Option<u8>,
    pointer: Option<Pointer>,
}

/// A signature whose letters are not yet bound.
pub struct Form {
    result: TypePattern,
    params: SmallVec<[TypePattern; 6]>,
}

impl Form {
    pub fn parse_all(text: &str) -> Vec<Self> {
        let mut forms = Vec::new();
        for signature in text.split(';') {
            forms.push(Self::parse(signature, Space::Generic));
            // A generic parameter takes every other space.
            if signature.contains("any ") {
                forms.push(Self::parse(signature, Space::Constant));
            }
        }
        forms
    }

    fn parse(text: &str, any: Space) -> Self {
        let (result, params) = text.split_once('(').expect("a signature has parameters in brackets");
        let params = params.trim_end_matches([')', ' ']).split(',').filter(|param| !param.is_empty());
        Self {
            result: TypePattern::parse(result, any),
            params: params.map(|param| TypePattern::parse(param, any)).collect(),
        }
    }

    pub fn has_width(&self) -> bool {
        self.params.iter().chain([&self.result]).any(|pattern| pattern.width.is_none())
    }

    /// The result and the parameters.
    pub fn bind(&self, binding: Binding) -> (ParamType, SmallVec<[ParamType; 6]>) {
        (self.result.bind(binding), self.params.iter().map(|param| param.bind(binding)).collect())
    }
}

impl TypePattern {
    fn parse(text: &str, any: Space) -> Self {
        let mut words = text.trim_end_matches('*').split_ascii_whitespace();
        let (base, width) = parse_type_name(words.next_back().expect("a parameter has a type"));
        let mut pointer = None;
        for word in words {
            let pointer =
                pointer.get_or_insert(Pointer { space: Space::Generic, is_const: false, is_volatile: false });
            match word {
                "const" => pointer.is_const = true,
                "volatile" => pointer.is_volatile = true,
                "global" => pointer.space = Space::Global,
                "local" => pointer.space = Space::Local,
                "any" => pointer.space = any,
                "writable" | "out" => {}
                _ => panic!("unknown qualifier '{word}' in a signature"),
            }
        }
        Self { base, width, pointer }
    }

    fn bind(self, binding: Binding) -> ParamType {
        let element = match self.base {
            Base::Fixed(element) => element,
            Base::Own => Element::Number(binding.element),
            Base::Atomic => Element::Atomic(binding.element),
            Base::Integer { signed } => Element::Number(binding.element.as_integer(signed)),
            Base::Truth if binding.width == 1 => Element::Number(Number::Int),
            Base::Truth => Element::Number(binding.element.as_integer(true)),
            Base::Named => Element::Number(binding.named),
        };
        ParamType { element, width: self.width.unwrap_or(binding.width), pointer: self.pointer }
    }
}

fn parse_type_name(word: &str) -> (Base, Option<u8>) {
    let (stem, width) = match word.strip_suffix('n') {
        Some(stem) => (stem, None),
        None => {
            let stem = word.trim_end_matches(|c: char| c.is_ascii_digit());
            (stem, Some(word[stem.len()..].parse().unwrap_or(1)))
        }
    };
    let base = match stem {
        "T" => Base::Own,
        "S" => Base::Integer { signed: true },
        "U" => Base::Integer { signed: false },
        "B" => Base::Truth,
        "D" => Base::Named,
        "atomic_T" => Base::Atomic,
        "void" => Base::Fixed(Element::Void),
        "size_t" => Base::Fixed(Element::Number(Number::ULong)),
        "sampler_t" => Base::Fixed(Element::Sampler),
        "event_t" => Base::Fixed(Element::Event),
        _ => {
            let number = Number::ALL.into_iter().find(|number| number.name() == stem);
            let element = number.map(Element::Number).or_else(|| parse_image(stem));
            Base::Fixed(element.unwrap_or_else(|| panic!("unknown type '{word}' in a signature")))
        }
    };
    (base, width)
}

fn parse_image(word: &str) -> Option<Element> {
    let (access, shape) = word.split_once("_image")?;
    let access = match access {
        "ro" => ImageAccess::ReadOnly,
        "wo" => ImageAccess::WriteOnly,
        "rw" => ImageAccess::ReadWrite,
        _ => return None,
    };
    let shape = match shape {
        "1d_t" => ImageShape::Image1d,
        "1d_array_t" => ImageShape::Image1dArray,
        "1d_buffer_t" => ImageShape::Image1dBuffer,
        "2d_t" => ImageShape::Image2d,
        "2d_array_t" => ImageShape::Image2dArray,
        "2d_depth_t" => ImageShape::Image2dDepth,
        "2d_array_depth_t" => ImageShape::Image2dArrayDepth,
        "3d_t" => ImageShape::Image3d,
        _ => return None,
    };
    Some(Element::Image(shape, access))
}
