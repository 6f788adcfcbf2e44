//! What the front end needs from the library of built-in functions.
//!
//! The library describes overloads and emits their IR. The front end chooses an overload and converts the
//! arguments. It also owns `printf`, `as_type`, `vec_step`, `to_global` and its kin, and all predefined
//! macros, type names and enumerations.

use gantry_ir::{Builder, FuncId, ImageAccess, ImageShape, Module, Scalar, Space, Type, Value};
use smallvec::SmallVec;

/// An arithmetic type. `size_t` is `ULong`, and enumerations such as `memory_order` are `Int`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Number {
    Bool,
    Char,
    UChar,
    Short,
    UShort,
    Int,
    UInt,
    Long,
    ULong,
    /// `long long` has 64 bits. It and the three types that follow it never reach the library.
    LongLong,
    ULongLong,
    Int128,
    UInt128,
    Half,
    Float,
    Double,
}

impl Number {
    /// The types that OpenCL C names in one word, and that built-in functions take.
    pub const ALL: [Self; 12] = {
        use Number::*;
        [Bool, Char, UChar, Short, UShort, Int, UInt, Long, ULong, Half, Float, Double]
    };

    /// The index in [`Self::ALL`] of this type, or else of the 64-bit integer with its sign.
    pub const fn position(self) -> usize {
        match self {
            Self::LongLong | Self::Int128 => Self::Long as usize,
            Self::ULongLong | Self::UInt128 => Self::ULong as usize,
            Self::Half | Self::Float | Self::Double => self as usize - 4,
            _ => self as usize,
        }
    }

    pub const fn name(self) -> &'static str {
        match self {
            Self::LongLong => "long long",
            Self::ULongLong => "unsigned long long",
            Self::Int128 => "__int128",
            Self::UInt128 => "unsigned __int128",
            _ => [
                "bool", "char", "uchar", "short", "ushort", "int", "uint", "long", "ulong", "half", "float",
                "double",
            ][self.position()],
        }
    }

    /// `long` for `long long`, which differs from it only where overloads and `_Generic` offer both.
    pub const fn canonical(self) -> Self {
        match self {
            Self::LongLong => Self::Long,
            Self::ULongLong => Self::ULong,
            _ => self,
        }
    }

    /// Whether it has 128 bits, which two `I64` values carry, the low one first.
    pub const fn is_wide(self) -> bool {
        matches!(self, Self::Int128 | Self::UInt128)
    }

    /// The type of a value in the IR. In memory a `bool` is one byte.
    pub const fn scalar(self) -> Scalar {
        match self {
            Self::Bool => Scalar::Bool,
            Self::Float => Scalar::F32,
            Self::Double => Scalar::F64,
            Self::Int128 | Self::UInt128 => Scalar::I64,
            _ => Scalar::int_of_bytes(self.bytes()),
        }
    }

    pub const fn bytes(self) -> u32 {
        match self {
            Self::Bool | Self::Char | Self::UChar => 1,
            Self::Short | Self::UShort | Self::Half => 2,
            Self::Int | Self::UInt | Self::Float => 4,
            Self::Long | Self::ULong | Self::LongLong | Self::ULongLong | Self::Double => 8,
            Self::Int128 | Self::UInt128 => 16,
        }
    }

    pub const fn is_float(self) -> bool {
        matches!(self, Self::Half | Self::Float | Self::Double)
    }

    /// Whether it is a signed integer.
    pub const fn is_signed(self) -> bool {
        matches!(self, Self::Char | Self::Short | Self::Int | Self::Long | Self::LongLong | Self::Int128)
    }

    /// The integer type of the same size.
    pub const fn as_integer(self, signed: bool) -> Self {
        match (self, signed) {
            (Self::LongLong | Self::ULongLong, true) => Self::LongLong,
            (Self::LongLong | Self::ULongLong, false) => Self::ULongLong,
            (Self::Int128 | Self::UInt128, true) => Self::Int128,
            (Self::Int128 | Self::UInt128, false) => Self::UInt128,
            _ => Self::ALL[1 + 2 * self.bytes().trailing_zeros() as usize + !signed as usize],
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Element {
    Void,
    Number(Number),
    /// `atomic_int` and its kin, only behind a pointer. `atomic_flag` is `Atomic(Int)`.
    Atomic(Number),
    /// An `I64`.
    Image(ImageShape, ImageAccess),
    /// An `I32`.
    Sampler,
    /// An `I64`.
    Event,
}

/// The space and qualifiers of what a pointer points to.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Pointer {
    /// In every language version, a `Generic` parameter accepts all spaces but `Constant`.
    pub space: Space,
    pub is_const: bool,
    pub is_volatile: bool,
}

/// The type of a parameter or result: `width` elements, or a pointer to them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct ParamType {
    pub element: Element,
    /// 1 for all but vectors.
    pub width: u8,
    pub pointer: Option<Pointer>,
}

impl ParamType {
    pub const VOID: Self = Self::of(Element::Void);

    pub const fn of(element: Element) -> Self {
        Self { element, width: 1, pointer: None }
    }

    pub const fn number(number: Number, width: u8) -> Self {
        Self { element: Element::Number(number), width, pointer: None }
    }

    pub const fn behind(self, pointer: Pointer) -> Self {
        Self { pointer: Some(pointer), ..self }
    }

    /// How many IR values carry it.
    pub const fn value_count(self) -> usize {
        match (self.pointer, self.element) {
            (Some(_), _) => 1,
            (None, Element::Void) => 0,
            (None, _) => self.width as usize,
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Signature {
    /// Whatever helps the library to recognise the overload in [`Builtins::emit`].
    pub id: u32,
    pub result: ParamType,
    pub params: SmallVec<[ParamType; 6]>,
}

/// The language of a translation unit.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Language {
    /// As `__OPENCL_C_VERSION__`: 100, 110, 120, 200, 300 or 310.
    pub version: u32,
    /// The unit is part of the built-in library, and sees its internal functions.
    pub library: bool,
    /// `-cl-fast-relaxed-math` or `-cl-unsafe-math-optimizations` is given.
    pub relaxed_math: bool,
    /// `-cl-fast-relaxed-math` or `-cl-finite-math-only` is given.
    pub finite_math: bool,
}

/// Declares what the library's `link` step must define.
pub trait Imports {
    /// The function of this name, which is declared as `Linkage::Import` unless the module has it.
    fn function(&mut self, name: &str, params: &[Type], results: &[Type]) -> FuncId;
}

/// One call of a built-in function.
pub struct Call<'a> {
    pub name: &'a str,
    /// The chosen overload, in which each pointer parameter has the space of its argument.
    pub signature: &'a Signature,
    /// The converted arguments, a value for each component.
    pub arguments: &'a [Value],
    pub language: Language,
}

pub trait Builtins: Sync {
    /// Every overload of a name, or none if it is no built-in. Asked once for each name that a unit uses.
    fn overloads(&self, name: &str, language: Language) -> Vec<Signature>;

    /// Appends the call's code and gives the components of its result. It may add blocks and variables.
    fn emit(&self, call: &Call, builder: &mut Builder, imports: &mut dyn Imports) -> Vec<Value>;

    /// Defines what `emit` has imported, so that a call can be evaluated at build time.
    fn link(&self, _: &mut Module) {}
}
