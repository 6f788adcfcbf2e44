//! Reads the names that clang gives to overloaded functions of OpenCL C (the Itanium C++ ABI's scheme).

use gantry_clc::builtins::{Element, Number, ParamType, Pointer};
use gantry_ir::{ImageAccess, ImageShape, Space};

/// No built-in function comes near this, and it bounds the nesting of types.
const LONGEST_SYMBOL: usize = 256;

const NUMBERS: [(&str, Number); 13] = [
    ("b", Number::Bool),
    ("a", Number::Char),
    ("c", Number::Char),
    ("h", Number::UChar),
    ("s", Number::Short),
    ("t", Number::UShort),
    ("i", Number::Int),
    ("j", Number::UInt),
    ("l", Number::Long),
    ("m", Number::ULong),
    ("Dh", Number::Half),
    ("f", Number::Float),
    ("d", Number::Double),
];

/// In the order of their numbers in SPIR.
const SPACES: [Space; 5] = [Space::Private, Space::Global, Space::Constant, Space::Local, Space::Generic];

/// The name and parameters of a function, if a built-in function could have those parameters.
pub fn demangle(symbol: &str) -> Option<(&str, Vec<ParamType>)> {
    let rest = symbol.strip_prefix("_Z").filter(|rest| rest.len() <= LONGEST_SYMBOL)?;
    let mut reader = Reader { rest, seen: Vec::new() };
    let (name, mut params) = (reader.name()?, Vec::new());
    while !reader.rest.is_empty() {
        params.push(reader.ty()?.0);
    }
    params.retain(|&param| param != ParamType::VOID);
    Some((name, params))
}

/// A type, and the space that qualifies it.
type Qualified = (ParamType, Space);

struct Reader<'a> {
    rest: &'a str,
    /// The compound types so far. A symbol spells each once, and then gives its position here.
    seen: Vec<Qualified>,
}

impl<'a> Reader<'a> {
    fn accept(&mut self, prefix: &str) -> bool {
        self.rest.strip_prefix(prefix).map(|rest| self.rest = rest).is_some()
    }

    fn take(&mut self, length: usize) -> Option<&'a str> {
        let (taken, rest) = self.rest.split_at_checked(length)?;
        self.rest = rest;
        Some(taken)
    }

    fn until_underscore(&mut self) -> Option<&'a str> {
        let (taken, rest) = self.rest.split_once('_')?;
        self.rest = rest;
        Some(taken)
    }

    fn name(&mut self) -> Option<&'a str> {
        let length = self.take(self.rest.find(|letter: char| !letter.is_ascii_digit())?)?;
        self.take(length.parse().ok()?)
    }

    fn ty(&mut self) -> Option<Qualified> {
        if let Some(&(_, number)) = NUMBERS.iter().find(|(code, _)| self.accept(code)) {
            return Some((ParamType::number(number, 1), Space::Private));
        }
        if self.accept("v") {
            return Some((ParamType::VOID, Space::Private));
        }
        if self.accept("S") {
            return match self.until_underscore()? {
                "" => self.seen.first().copied(),
                position => self.seen.get(1..)?.get(usize::from_str_radix(position, 36).ok()?).copied(),
            };
        }
        let compound = match self.qualifiers() {
            Some(space) => (self.ty()?.0, space),
            None => (self.compound()?, Space::Private),
        };
        self.seen.push(compound);
        Some(compound)
    }

    /// The space of the type that follows, if that has any qualifier.
    fn qualifiers(&mut self) -> Option<Space> {
        let space = SPACES.into_iter().zip(0..).find(|(_, number)| self.accept(&format!("U3AS{number}")));
        let is_qualified = ["V", "K"].map(|code| self.accept(code)).contains(&true);
        space.map(|(space, _)| space).or(is_qualified.then_some(Space::Private))
    }

    fn compound(&mut self) -> Option<ParamType> {
        if self.accept("P") {
            let (pointee, space) = self.ty().filter(|(pointee, _)| pointee.pointer.is_none())?;
            Some(pointee.behind(Pointer { space, is_const: false, is_volatile: false }))
        } else if self.accept("Dv") {
            let width = self.until_underscore()?.parse().ok()?;
            Some(ParamType::number(self.number()?, width))
        } else if self.accept("U7_Atomic") {
            Some(ParamType::of(Element::Atomic(self.number()?)))
        } else {
            named_type(self.name()?).map(ParamType::of)
        }
    }

    fn number(&mut self) -> Option<Number> {
        match self.ty()?.0 {
            ParamType { element: Element::Number(number), width: 1, pointer: None } => Some(number),
            _ => None,
        }
    }
}

fn named_type(name: &str) -> Option<Element> {
    Some(match name {
        "memory_order" | "memory_scope" => Element::Number(Number::Int),
        "ocl_sampler" => Element::Sampler,
        "ocl_event" => Element::Event,
        _ => {
            let (shape, access) = name.strip_prefix("ocl_image")?.rsplit_once('_')?;
            let shape = match shape {
                "1d" => ImageShape::Image1d,
                "1d_array" => ImageShape::Image1dArray,
                "1d_buffer" => ImageShape::Image1dBuffer,
                "2d" => ImageShape::Image2d,
                "2d_array" => ImageShape::Image2dArray,
                "2d_depth" => ImageShape::Image2dDepth,
                "2d_array_depth" => ImageShape::Image2dArrayDepth,
                "3d" => ImageShape::Image3d,
                _ => return None,
            };
            let access = match access {
                "ro" => ImageAccess::ReadOnly,
                "wo" => ImageAccess::WriteOnly,
                "rw" => ImageAccess::ReadWrite,
                _ => return None,
            };
            Element::Image(shape, access)
        }
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn pointer(pointee: ParamType, space: Space) -> ParamType {
        pointee.behind(Pointer { space, is_const: false, is_volatile: false })
    }

    #[test]
    fn symbols_of_clang_give_their_parameters() {
        let [int, long] = [Number::Int, Number::ULong].map(|number| ParamType::number(number, 1));
        let (float4, half2) = (ParamType::number(Number::Float, 4), ParamType::number(Number::Half, 2));
        let atomic = pointer(ParamType::of(Element::Atomic(Number::Int)), Space::Generic);
        let image = ParamType::of(Element::Image(ImageShape::Image2dArrayDepth, ImageAccess::ReadWrite));
        let copy = [pointer(float4, Space::Local), pointer(float4, Space::Global), long];
        let cases: [(&str, &str, &[ParamType]); 7] = [
            ("_Z12get_work_dimv", "get_work_dim", &[]),
            ("_Z5fractDv2_DhPS_", "fract", &[half2, pointer(half2, Space::Private)]),
            ("_Z9get_fencePU3AS4Kv", "get_fence", &[pointer(ParamType::VOID, Space::Generic)]),
            ("_Z15get_image_width26ocl_image2d_array_depth_rw", "get_image_width", &[image]),
            ("_Z4copyPU3AS3Dv4_fPU3AS1KS_m", "copy", &copy),
            ("_Z4swapPU3AS4VU7_Atomicii12memory_orderS2_", "swap", &[atomic, int, int, int]),
            ("_Z4pairPU3AS4VU7_AtomiciS1_", "pair", &[atomic, atomic]),
        ];
        for (symbol, name, params) in cases {
            assert_eq!(demangle(symbol), Some((name, params.to_vec())), "{symbol}");
        }
    }

    #[test]
    fn other_symbols_give_nothing() {
        let deep = format!("_Z1f{}i", "P".repeat(100_000));
        for symbol in ["sin", "_Z", "_Z9sinf", "_Z1é", "_Z1fS_", "_Z1fPPi", "_Z1f4Node", "_Z1fDv4", &deep] {
            assert_eq!(demangle(symbol), None, "{symbol}");
        }
    }
}
