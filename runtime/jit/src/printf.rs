//! Formats the output of a kernel's `printf`, whatever the host's locale.
//!
//! Where the specification leaves a choice, as for `%a`, `%p` and NaN, the output is that of glibc.

use std::ffi::CStr;

/// The largest field width or precision. It is the size of the device's `printf` buffer.
const MAX_FIELD: usize = 1 << 20;
/// No double has more digits after its point.
const EXACT_DIGITS: usize = 1100;

/// Appends the output of one call, whose arguments are as `Service::Printf` describes them.
///
/// Returns false, and appends nothing, if the format is invalid or lacks an argument.
///
/// # Safety
///
/// `format`, and each argument of a `%s`, must be null or point to a string that ends with a zero.
pub(crate) unsafe fn format(format: *const u8, mut arguments: &[u64], out: &mut Vec<u8>) -> bool {
    if format.is_null() {
        return false;
    }
    // SAFETY: the caller promises a string.
    let mut rest = unsafe { CStr::from_ptr(format.cast()) }.to_bytes();
    let start = out.len();
    while let Some(byte) = rest.split_off_first() {
        if *byte != b'%' || take(&mut rest, "%") {
            out.push(*byte);
            continue;
        }
        let Some((specification, argument)) =
            Specification::parse(&mut rest).zip(Argument::take(&mut arguments))
        else {
            out.truncate(start);
            return false;
        };
        // SAFETY: the caller promises that the argument of a `%s` is a string.
        unsafe { specification.write(&argument, out) };
    }
    true
}

fn take(text: &mut &[u8], prefix: &str) -> bool {
    text.strip_prefix(prefix.as_bytes()).map(|rest| *text = rest).is_some()
}

/// No digits count as zero.
fn take_number(text: &mut &[u8]) -> Option<usize> {
    let digits = text.split_off(..text.iter().take_while(|byte| byte.is_ascii_digit()).count())?;
    let append =
        |number, digit: &u8| Some(number * 10 + usize::from(digit - b'0')).filter(|&n| n <= MAX_FIELD);
    digits.iter().try_fold(0, append)
}

struct Argument<'a> {
    bits: u32,
    is_float: bool,
    components: &'a [u64],
}

impl<'a> Argument<'a> {
    fn take(words: &mut &'a [u64]) -> Option<Self> {
        let [bytes, count, is_float, ..] = words.split_off_first()?.to_le_bytes();
        let components = words.split_off(..usize::from(count))?;
        Some(Self { bits: 8 * u32::from(bytes.clamp(1, 8)), is_float: is_float != 0, components })
    }
}

/// What follows a `%`.
struct Specification<'a> {
    flags: &'a [u8],
    width: usize,
    precision: Option<usize>,
    /// How many components to print.
    count: usize,
    /// The most bits of an integer that count.
    bits: u32,
    conversion: u8,
}

/// A converted value. Zeros that fill the field go between its two parts.
struct Field {
    prefix: String,
    body: Vec<u8>,
    may_fill_with_zeros: bool,
}

impl Field {
    fn text(body: &[u8]) -> Self {
        Self { prefix: String::new(), body: body.to_vec(), may_fill_with_zeros: false }
    }
}

impl<'a> Specification<'a> {
    fn parse(text: &mut &'a [u8]) -> Option<Self> {
        let flags = text.split_off(..text.iter().take_while(|byte| b"-+ #0".contains(byte)).count())?;
        let width = take_number(text)?;
        let precision = if take(text, ".") { Some(take_number(text)?) } else { None };
        let count =
            if take(text, "v") { take_number(text).filter(|n| [2, 3, 4, 8, 16].contains(n))? } else { 1 };
        let lengths =
            [("hh", 8), ("hl", 32), ("h", 16), ("ll", 64), ("l", 64), ("z", 64), ("t", 64), ("j", 64)];
        let length = lengths.into_iter().find(|(modifier, _)| take(text, modifier));
        let bits = length.map_or(if count == 1 { 32 } else { 64 }, |(_, bits)| bits);
        let conversion = *text.split_off_first().filter(|byte| b"diouxXfFeEgGaAcsp".contains(byte))?;
        Some(Self { flags, width, precision, count, bits, conversion })
    }

    fn has(&self, flag: u8) -> bool {
        self.flags.contains(&flag)
    }

    /// # Safety
    ///
    /// The argument of a `%s` must be null or a string.
    unsafe fn write(&self, argument: &Argument, out: &mut Vec<u8>) {
        for (index, &word) in argument.components.iter().take(self.count).enumerate() {
            if index > 0 {
                out.push(b',');
            }
            let is_address = word != 0 && argument.bits == 64 && !argument.is_float;
            let mut field = match self.conversion {
                b'c' => Field::text(&[word as u8]),
                // SAFETY: the caller promises a string.
                b's' if is_address => Field::text(unsafe { string_at(word, self.precision) }),
                b's' => Field::text(b"(null)"),
                b'p' => Field::text(format!("{word:#x}").as_bytes()),
                b'd' | b'i' | b'o' | b'u' | b'x' | b'X' => self.integer(word, self.bits.min(argument.bits)),
                _ => self.float(f64::from_bits(word)),
            };
            if self.conversion.is_ascii_uppercase() {
                field.prefix.make_ascii_uppercase();
                field.body.make_ascii_uppercase();
            }
            self.pad(&field, out);
        }
    }

    fn pad(&self, field: &Field, out: &mut Vec<u8>) {
        let room = self.width.saturating_sub(field.prefix.len() + field.body.len());
        let (before, zeros, after) = match (self.has(b'-'), self.has(b'0') && field.may_fill_with_zeros) {
            (true, _) => (0, 0, room),
            (false, true) => (0, room, 0),
            (false, false) => (room, 0, 0),
        };
        out.resize(out.len() + before, b' ');
        out.extend_from_slice(field.prefix.as_bytes());
        out.resize(out.len() + zeros, b'0');
        out.extend_from_slice(&field.body);
        out.resize(out.len() + after, b' ');
    }

    fn sign(&self, is_negative: bool) -> &'static str {
        match () {
            () if is_negative => "-",
            () if self.has(b'+') => "+",
            () if self.has(b' ') => " ",
            () => "",
        }
    }

    fn integer(&self, word: u64, bits: u32) -> Field {
        let at_top = word << (64 - bits);
        let (unsigned, signed) = (at_top >> (64 - bits), at_top as i64 >> (64 - bits));
        let (prefix, digits) = match self.conversion {
            b'd' | b'i' => (self.sign(signed < 0), signed.unsigned_abs().to_string()),
            b'u' => ("", unsigned.to_string()),
            b'o' => ("", format!("{unsigned:o}")),
            _ => (if self.has(b'#') && unsigned != 0 { "0x" } else { "" }, format!("{unsigned:x}")),
        };
        let digits = digits.trim_start_matches('0');
        let octal_mark = usize::from(self.conversion == b'o' && self.has(b'#'));
        let zeros = self.precision.unwrap_or(1).saturating_sub(digits.len()).max(octal_mark);
        let body = ("0".repeat(zeros) + digits).into_bytes();
        Field { prefix: prefix.to_owned(), body, may_fill_with_zeros: self.precision.is_none() }
    }

    fn float(&self, value: f64) -> Field {
        let mut prefix = self.sign(value.is_sign_negative()).to_owned();
        if !value.is_finite() {
            return Field { prefix, ..Field::text(if value.is_nan() { b"nan" } else { b"inf" }) };
        }
        let (magnitude, precision) = (value.abs(), self.precision.unwrap_or(6));
        let (mut digits, exponent) = match self.conversion.to_ascii_lowercase() {
            b'f' => (fixed(magnitude, precision), String::new()),
            b'e' => with_decimal_exponent(scientific(magnitude, precision)),
            b'g' => self.shortest_style(magnitude, precision.max(1)),
            _ => {
                prefix += "0x";
                hexadecimal(magnitude, self.precision)
            }
        };
        if self.has(b'#') && !digits.contains('.') {
            digits.push('.');
        }
        Field { prefix, body: (digits + &exponent).into_bytes(), may_fill_with_zeros: true }
    }

    /// The digits and the exponent of `%g`.
    fn shortest_style(&self, magnitude: f64, significant: usize) -> (String, String) {
        let (digits, exponent) = scientific(magnitude, significant - 1);
        let (digits, exponent) = match (significant - 1).checked_add_signed(-exponent) {
            Some(precision) if exponent >= -4 => (fixed(magnitude, precision), String::new()),
            _ => with_decimal_exponent((digits, exponent)),
        };
        if self.has(b'#') || !digits.contains('.') {
            return (digits, exponent);
        }
        (digits.trim_end_matches('0').trim_end_matches('.').to_owned(), exponent)
    }
}

/// # Safety
///
/// `address` must point to a string that has a zero, or at least `limit` bytes.
unsafe fn string_at<'a>(address: u64, limit: Option<usize>) -> &'a [u8] {
    let start = std::ptr::with_exposed_provenance::<u8>(address as usize);
    // SAFETY: `strnlen` reads no further than the zero or the limit, and the slice ends before either.
    unsafe { std::slice::from_raw_parts(start, libc::strnlen(start.cast(), limit.unwrap_or(MAX_FIELD))) }
}

fn fixed(magnitude: f64, precision: usize) -> String {
    let exact = precision.min(EXACT_DIGITS);
    format!("{magnitude:.exact$}") + &"0".repeat(precision - exact)
}

fn scientific(magnitude: f64, precision: usize) -> (String, isize) {
    let exact = precision.min(EXACT_DIGITS);
    let text = format!("{magnitude:.exact$e}");
    let (digits, exponent) = text.split_once('e').unwrap_or_default();
    (digits.to_owned() + &"0".repeat(precision - exact), exponent.parse().unwrap_or_default())
}

fn with_decimal_exponent((digits, exponent): (String, isize)) -> (String, String) {
    (digits, format!("e{exponent:+03}"))
}

/// The digits and the exponent of `%a`.
fn hexadecimal(magnitude: f64, precision: Option<usize>) -> (String, String) {
    const FRACTION_DIGITS: usize = 13;
    let (biased, fraction) = (magnitude.to_bits() >> 52, magnitude.to_bits() & ((1 << 52) - 1));
    let significand = fraction | u64::from(biased != 0) << 52;
    let exponent = if significand == 0 { 0 } else { biased.max(1) as i64 - 1023 };

    let needed = FRACTION_DIGITS.saturating_sub(fraction.trailing_zeros() as usize / 4);
    let precision = precision.unwrap_or(needed);
    let kept = precision.min(FRACTION_DIGITS);
    let unit = 1 << (4 * (FRACTION_DIGITS - kept));
    let (quotient, remainder) = (significand / unit, significand % unit);
    let rounded = quotient + u64::from(2 * remainder + quotient % 2 > unit);

    let mut digits = format!("{rounded:0width$x}", width = kept + 1) + &"0".repeat(precision - kept);
    if precision > 0 {
        digits.insert(1, '.');
    }
    (digits, format!("p{exponent:+}"))
}

#[cfg(test)]
mod tests;
