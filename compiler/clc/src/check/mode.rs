//! The attribute `mode`, which gives a type the size of one of GCC's machine modes.

use super::Checker;
use crate::builtins::Number;
use crate::source::Pos;
use crate::types::Kind;

#[derive(Clone, Copy)]
pub struct Mode {
    number: Number,
    /// Of a vector mode, such as `V4SI`.
    width: Option<u8>,
}

impl Mode {
    pub fn named(name: &str) -> Option<Self> {
        let (width, element) = match name.strip_prefix('V') {
            Some(rest) => {
                let (digits, element) = rest.split_at(rest.find(|c: char| !c.is_ascii_digit())?);
                (Some(digits.parse().ok().filter(|width| (1..=16).contains(width))?), element)
            }
            None => (None, name),
        };
        let number = match element {
            "QI" | "byte" => Number::Char,
            "HI" => Number::Short,
            "SI" => Number::Int,
            "DI" | "word" | "pointer" | "unwind_word" => Number::Long,
            "TI" if width.is_none() => Number::Int128,
            "HF" => Number::Half,
            "SF" => Number::Float,
            "DF" => Number::Double,
            _ => return None,
        };
        Some(Self { number, width })
    }

    /// Whether it is a scalar of up to 64 bits.
    pub fn is_word(self) -> bool {
        self.width.is_none() && !self.number.is_wide()
    }

    /// An integer keeps its sign, and a vector its size in bytes.
    fn apply(self, kind: Kind) -> Option<Kind> {
        let (own, own_width) =
            kind.arithmetic().filter(|(own, _)| own.is_float() == self.number.is_float())?;
        let number = if own.is_float() { self.number } else { self.number.as_integer(own.is_signed()) };
        let width = match self.width {
            _ if kind.is_vector() => own.bytes() * u32::from(own_width) / number.bytes(),
            width => width.unwrap_or(1).into(),
        };
        (width == 1 || (2..=16).contains(&width) && !number.is_wide())
            .then(|| Kind::numbers(number, width as u8))
    }
}

impl Checker<'_> {
    /// Warns, and leaves the type, if the mode does not suit it or does not apply there.
    pub(super) fn with_mode(&mut self, kind: Kind, mode: Mode, applies: bool, pos: Pos) -> Kind {
        mode.apply(kind).filter(|_| applies).unwrap_or_else(|| {
            self.warn_of_ignored("mode", pos);
            kind
        })
    }
}
