//! The values of numbers, character constants and strings. An error is a message.

use crate::builtins::Number;
use crate::source::raw_byte;

/// The bits of a number in its own type.
pub struct Literal {
    pub number: Number,
    pub bits: u64,
}

#[derive(Debug, thiserror::Error)]
pub enum LiteralError {
    #[error("the number '{0}' {1}")]
    Number(String, NumberFault),
    #[error("a character constant cannot be empty")]
    EmptyCharacter,
    #[error("the escape sequence '\\{0}' is out of range")]
    Escape(String),
}

#[derive(Debug, thiserror::Error)]
pub enum NumberFault {
    #[error("has the invalid suffix '{0}'")]
    Suffix(String),
    #[error("exceeds 64 bits; join its halves in an 'unsigned __int128'")]
    TooLarge,
    #[error("is not valid in base {0}")]
    Digits(u32),
    #[error("is malformed")]
    Malformed,
}

/// `default_float` is the type of a floating constant without a suffix.
pub fn number(text: &str, default_float: Number) -> Result<Literal, LiteralError> {
    let (radix, digits) = match text.as_bytes() {
        [b'0', b'x' | b'X', ..] => (16, &text[2..]),
        [b'0', b'b' | b'B', ..] => (2, &text[2..]),
        _ => (10, text),
    };
    let length = digits.find(|c: char| !c.is_digit(radix.max(10))).unwrap_or(digits.len());
    match (radix, digits.as_bytes().get(length)) {
        (10, Some(b'.' | b'e' | b'E')) | (16, Some(b'.' | b'p' | b'P')) => {
            float(digits, radix, default_float)
        }
        (10, _) if digits.starts_with('0') => integer(&digits[..length], 8, &digits[length..]),
        _ => integer(&digits[..length], radix, &digits[length..]),
    }
    .map_err(|fault| LiteralError::Number(text.into(), fault))
}

fn integer(digits: &str, radix: u32, suffix: &str) -> Result<Literal, NumberFault> {
    let (unsigned, size) = match suffix.strip_prefix(['u', 'U']).or_else(|| suffix.strip_suffix(['u', 'U'])) {
        Some(size) => (true, size),
        None => (false, suffix),
    };
    if !matches!(size, "" | "l" | "L" | "ll" | "LL") {
        return Err(NumberFault::Suffix(suffix.into()));
    }
    let bits = u64::from_str_radix(digits, radix).map_err(|error| match error.kind() {
        std::num::IntErrorKind::PosOverflow => NumberFault::TooLarge,
        _ => NumberFault::Digits(radix),
    })?;
    let number = match () {
        _ if size.is_empty() && !unsigned && bits <= i32::MAX as u64 => Number::Int,
        _ if size.is_empty() && (unsigned || radix != 10) && bits <= u32::MAX.into() => Number::UInt,
        _ if !unsigned && bits <= i64::MAX as u64 => Number::Long,
        _ => Number::ULong,
    };
    let number = if size.len() == 2 { Number::LongLong.as_integer(number.is_signed()) } else { number };
    Ok(Literal { number, bits })
}

fn float(text: &str, radix: u32, default: Number) -> Result<Literal, NumberFault> {
    let mantissa_end = text.find(|c: char| !c.is_digit(radix) && c != '.').unwrap_or(text.len());
    let (mantissa, rest) = text.split_at(mantissa_end);
    let (exponent, suffix) = match rest.strip_prefix(if radix == 16 { ['p', 'P'] } else { ['e', 'E'] }) {
        Some(rest) => rest.split_at(rest.find(|c: char| c.is_alphabetic()).unwrap_or(rest.len())),
        None => ("", rest),
    };
    let number = match suffix {
        "" => default,
        "f" | "F" => Number::Float,
        "h" | "H" | "f16" | "F16" => Number::Half,
        "l" | "L" => Number::Double,
        _ => return Err(NumberFault::Suffix(suffix.into())),
    };
    let unsuffixed = &text[..text.len() - suffix.len()];
    let bits = match (radix, number) {
        (16, _) => {
            hexadecimal(mantissa, exponent).map(|(significand, power)| round(significand, power, number))
        }
        (_, Number::Float) => unsuffixed.parse().ok().map(|value: f32| value.to_bits().into()),
        (_, Number::Double) => unsuffixed.parse().ok().map(f64::to_bits),
        _ => unsuffixed.parse().ok().map(half_of),
    };
    bits.map(|bits| Literal { number, bits }).ok_or(NumberFault::Malformed)
}

fn half_of(value: f64) -> u64 {
    let (exponent, fraction) = ((value.to_bits() >> 52) as i64, value.to_bits() & ((1 << 52) - 1));
    round(fraction | 1 << 52, exponent - 1075, Number::Half)
}

/// A significand whose lowest bit also stands for any digits that did not fit, and its power of two.
fn hexadecimal(mantissa: &str, exponent: &str) -> Option<(u64, i64)> {
    let (whole, fraction) = mantissa.split_once('.').unwrap_or((mantissa, ""));
    let mut power = exponent.parse::<i64>().ok()?.clamp(-1 << 40, 1 << 40) - 4 * fraction.len() as i64;
    let mut significand = 0;
    for character in whole.chars().chain(fraction.chars()) {
        let digit = u64::from(character.to_digit(16)?);
        if significand >> 60 == 0 {
            significand = significand << 4 | digit;
        } else {
            significand |= u64::from(digit != 0);
            power += 4;
        }
    }
    (whole.len() + fraction.len() > 0).then_some((significand, power))
}

/// The bits of the float nearest to `significand * 2^power`, ties to even.
fn round(significand: u64, power: i64, number: Number) -> u64 {
    let (fraction_bits, bias) = match number {
        Number::Half => (10, 15),
        Number::Float => (23, 127),
        _ => (52, 1023),
    };
    let Some(top) = significand.checked_ilog2() else { return 0 };
    let exponent = (power + i64::from(top)).max(1 - bias);
    if exponent > bias {
        return ((2 * bias + 1) as u64) << fraction_bits;
    }
    let dropped = (exponent - fraction_bits - power).min(100);
    let wide = u128::from(significand);
    let rounded = match dropped {
        ..=0 => wide << -dropped,
        _ => (wide + (1 << (dropped - 1)) - 1 + (wide >> dropped & 1)) >> dropped,
    };
    // The leading bit adds the last one to the exponent, and so does a carry out of the fraction.
    (((exponent + bias - 1) as u64) << fraction_bits) + rounded as u64
}

/// The value of a character constant, which is an `int`.
pub fn character(text: &str) -> Result<i32, LiteralError> {
    let (mut bytes, mut wide) = (Vec::new(), Vec::new());
    if text.starts_with('L') {
        append_wide_string(text, &mut wide)?
    } else {
        append_string(text, &mut bytes)?
    }
    match (wide.first(), &bytes[..]) {
        (None, []) => Err(LiteralError::EmptyCharacter),
        (Some(&first), _) => Ok(first as i32),
        (None, &[byte]) => Ok((byte as i8).into()),
        (None, _) => Ok(bytes.iter().fold(0, |value, &byte| value << 8 | i32::from(byte))),
    }
}

/// What a literal is made of.
enum Unit {
    Character(char),
    /// An octal or hexadecimal escape.
    Number(u32),
}

/// Appends the bytes that a quoted token denotes.
pub fn append_string(text: &str, bytes: &mut Vec<u8>) -> Result<(), LiteralError> {
    read_units(text, u8::MAX.into(), |unit| match unit {
        Unit::Character(character) => match raw_byte(character) {
            Some(byte) => bytes.push(byte),
            None => bytes.extend(character.encode_utf8(&mut [0; 4]).as_bytes()),
        },
        Unit::Number(number) => bytes.push(number as u8),
    })
}

pub fn append_wide_string(text: &str, codes: &mut Vec<u32>) -> Result<(), LiteralError> {
    read_units(text, u32::MAX, |unit| {
        codes.push(match unit {
            Unit::Character(character) => raw_byte(character).map_or(character.into(), u32::from),
            Unit::Number(number) => number,
        })
    })
}

fn read_units(text: &str, greatest: u32, mut push: impl FnMut(Unit)) -> Result<(), LiteralError> {
    let text = text.strip_prefix('L').unwrap_or(text);
    let mut characters = text[1..text.len() - 1].chars();
    while let Some(character) = characters.next() {
        if character != '\\' {
            push(Unit::Character(character));
            continue;
        }
        let escape = characters.as_str();
        let (radix, digits, most) = match characters.next().unwrap_or('\\') {
            '0'..='7' => (8, escape, 3),
            'x' => (16, &escape[1..], usize::MAX),
            'u' => (16, &escape[1..], 4),
            'U' => (16, &escape[1..], 8),
            letter => {
                let control =
                    "abefnrtv".find(letter).map(|index| char::from(b"\x07\x08\x1b\x0c\n\r\t\x0b"[index]));
                push(Unit::Character(control.unwrap_or(letter)));
                continue;
            }
        };
        let length = digits.chars().take(most).take_while(|c| c.is_digit(radix)).count();
        let value = u32::from_str_radix(&digits[..length], radix).ok();
        let invalid = || LiteralError::Escape(escape[..escape.len() - digits.len() + length].into());
        if escape.starts_with(['u', 'U']) {
            push(Unit::Character(value.and_then(char::from_u32).ok_or_else(invalid)?));
        } else {
            push(Unit::Number(value.filter(|&value| value <= greatest).ok_or_else(invalid)?));
        }
        characters = digits[length..].chars();
    }
    Ok(())
}

/// A string literal that denotes `text`.
pub fn quote(text: &str) -> String {
    format!(
        "\"{}\"",
        text.replace('\\', "\\\\").replace('"', "\\\"").replace('\n', "\\n").replace('\r', "\\r")
    )
}
