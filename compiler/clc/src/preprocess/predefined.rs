//! Predefined macros. Each is looked up when a source first uses its name.

use super::{Preprocessor, clang_macros};
use crate::report::Result;
use crate::token::{Keyword, Kind, Punct, Token};
use crate::{check, literal};
use std::borrow::Cow;

/// A macro whose value depends on where it stands.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Dynamic {
    Line,
    File,
    Counter,
    HasInclude,
    HasBuiltin,
    HasAttribute,
    HasBracketedAttribute,
    HasFeature,
    IsIdentifier,
    /// A question that Gantry answers with no, whatever its operand.
    Unsupported,
}

pub enum Predefined {
    Text(Cow<'static, str>),
    /// A parameter list and a body.
    Function(&'static str),
    Dynamic(Dynamic),
}

impl Preprocessor<'_> {
    pub(super) fn predefined(&self, name: &str) -> Option<Predefined> {
        if !name.starts_with(|first: char| first == '_' || first.is_ascii_uppercase())
            && !name.starts_with("cl_")
            && name != "kernel_exec"
        {
            return None;
        }
        let (options, target, version) = (self.input.options, &self.input.target, self.dialect.version);
        let dynamic = |dynamic| Some(Predefined::Dynamic(dynamic));
        let flag = |is_set: bool| is_set.then_some(Cow::Borrowed("1"));
        let text = match name {
            "__LINE__" => return dynamic(Dynamic::Line),
            "__FILE__" => return dynamic(Dynamic::File),
            "__COUNTER__" => return dynamic(Dynamic::Counter),
            "__has_include" => return dynamic(Dynamic::HasInclude),
            "__has_builtin" => return dynamic(Dynamic::HasBuiltin),
            "__has_attribute" => return dynamic(Dynamic::HasAttribute),
            "__has_feature" | "__has_extension" => return dynamic(Dynamic::HasFeature),
            "__is_identifier" => return dynamic(Dynamic::IsIdentifier),
            "__has_c_attribute" => return dynamic(Dynamic::HasBracketedAttribute),
            "__has_declspec_attribute" | "__has_warning" => {
                return dynamic(Dynamic::Unsupported);
            }
            "__kernel_exec" | "kernel_exec" => {
                return Some(Predefined::Function(
                    "(X, T) __kernel __attribute__((work_group_size_hint(X, 1, 1))) __attribute__((vec_type_hint(T)))",
                ));
            }
            "ATOMIC_VAR_INIT" if version >= 200 => return Some(Predefined::Function("(value) (value)")),
            "__OPENCL_VERSION__" => target.version.to_string().into(),
            "__OPENCL_C_VERSION__" => version.to_string().into(),
            "__DATE__" => date_and_time().0.into(),
            "__TIME__" => date_and_time().1.into(),
            "__FAST_RELAXED_MATH__" => flag(options.fast_relaxed_math)?,
            "__FINITE_MATH_ONLY__" => flag(options.finite_math).unwrap_or("0".into()),
            "__IMAGE_SUPPORT__" => flag(target.features.contains(&"__opencl_c_images"))?,
            "__opencl_c_int64" => "1".into(),
            _ if name.starts_with("cl_") => flag(target.extensions.contains(&name))?,
            _ if name.starts_with("__opencl_c_") => flag(version >= 200 && target.features.contains(&name))?,
            _ => match name.strip_prefix("CLK_") {
                Some(rest) => enumerant(rest)?.into(),
                None => fixed(name)
                    .map(Cow::from)
                    .or_else(|| mathematical(name).or_else(|| clang_macros::find(name)).map(Cow::from))?,
            },
        };
        Some(Predefined::Text(text))
    }

    pub(super) fn dynamic_macro(&mut self, dynamic: Dynamic, name: Token) -> Result<Token> {
        let (kind, text) = match dynamic {
            Dynamic::Line => (Kind::Number, self.sources.presumed(name.pos).1.to_string()),
            Dynamic::File => (Kind::String, literal::quote(self.sources.presumed(name.pos).0)),
            Dynamic::Counter => {
                self.counter += 1;
                (Kind::Number, (self.counter - 1).to_string())
            }
            _ => (Kind::Number, self.answer(dynamic, name)?.to_string()),
        };
        Ok(Token { kind, symbol: self.symbols.intern(&text), ..name })
    }

    fn answer(&mut self, question: Dynamic, name: Token) -> Result<u32> {
        let mut operand = Vec::new();
        let mut depth = 0;
        while operand.is_empty() || depth > 0 {
            let token = self.next_unexpanded()?;
            depth += i32::from(token.is(Punct::LeftParen)) - i32::from(token.is(Punct::RightParen));
            if token.kind == Kind::End || operand.is_empty() && depth != 1 {
                return Err(self
                    .reporter
                    .error(name.pos, format!("'{}' takes an operand in parentheses", self.text(name))));
            }
            operand.push(token);
        }
        let operand = &operand[1..operand.len() - 1];
        let text = self.spell(operand, false)?;
        let holds = match question {
            Dynamic::HasBracketedAttribute => match text.split_once("::") {
                Some((prefix, name)) => {
                    matches!(check::bare_attribute(prefix), "gnu" | "clang")
                        && check::is_known_attribute(name)
                }
                None => return Ok(check::standard_attribute(&text).unwrap_or(0)),
            },
            Dynamic::HasInclude => {
                let is_literal = text.starts_with('<') && text.ends_with('>');
                let header =
                    if is_literal { text } else { self.computed_header_name(operand.to_vec(), name.pos)? };
                self.spend(1000, name.pos)?;
                self.find_header(&header, false).is_some()
            }
            Dynamic::HasBuiltin => {
                check::is_intrinsic(&text) || text.starts_with("__builtin_") && Keyword::of(&text).is_some()
            }
            Dynamic::HasAttribute => check::is_known_attribute(&text),
            Dynamic::HasFeature => matches!(
                text.trim_matches('_'),
                "c_alignas"
                    | "c_alignof"
                    | "c_generic_selections"
                    | "c_static_assert"
                    | "attribute_ext_vector_type"
                    | "attribute_overloadable"
            ),
            Dynamic::IsIdentifier => Keyword::of(&text).is_none(),
            _ => false,
        };
        Ok(holds.into())
    }
}

pub(super) fn fixed(name: &str) -> Option<&'static str> {
    Some(match name {
        "__STDC__" | "__ENDIAN_LITTLE__" | "__LITTLE_ENDIAN__" | "__LP64__" | "__GANTRY__" => "1",
        "__STDC_VERSION__" => "199901L",
        "__STDC_HOSTED__" | "ATOMIC_FLAG_INIT" => "0",
        "__ORDER_LITTLE_ENDIAN__" | "__BYTE_ORDER__" => "1234",
        "__ORDER_BIG_ENDIAN__" => "4321",
        "CHAR_BIT" | "__CHAR_BIT__" => "8",
        "CL_VERSION_1_0" => "100",
        "CL_VERSION_1_1" => "110",
        "CL_VERSION_1_2" => "120",
        "CL_VERSION_2_0" => "200",
        "CL_VERSION_3_0" => "300",
        "CL_VERSION_3_1" => "310",
        "NULL" => "((void*)0)",
        "SCHAR_MAX" | "CHAR_MAX" => "127",
        "SCHAR_MIN" | "CHAR_MIN" => "(-128)",
        "UCHAR_MAX" => "255",
        "SHRT_MAX" => "32767",
        "SHRT_MIN" => "(-32768)",
        "USHRT_MAX" => "65535",
        "INT_MAX" | "FP_ILOGBNAN" => "2147483647",
        "INT_MIN" | "FP_ILOGB0" => "(-2147483647-1)",
        "UINT_MAX" => "0xffffffffU",
        "LONG_MAX" => "0x7fffffffffffffffL",
        "LONG_MIN" => "(-0x7fffffffffffffffL-1)",
        "ULONG_MAX" => "0xffffffffffffffffUL",
        "INFINITY" | "HUGE_VALF" => "(__builtin_inff())",
        "HUGE_VAL" => "(__builtin_inf())",
        "NAN" => "(__builtin_nanf(\"\"))",
        "FLT_RADIX" | "DBL_RADIX" | "HALF_RADIX" => "2",
        "FLT_DIG" => "6",
        "FLT_MANT_DIG" => "24",
        "FLT_MAX_10_EXP" => "38",
        "FLT_MAX_EXP" => "128",
        "FLT_MIN_10_EXP" => "(-37)",
        "FLT_MIN_EXP" => "(-125)",
        "FLT_MAX" | "MAXFLOAT" => "0x1.fffffep127f",
        "FLT_MIN" => "0x1.0p-126f",
        "FLT_EPSILON" => "0x1.0p-23f",
        "DBL_DIG" => "15",
        "DBL_MANT_DIG" => "53",
        "DBL_MAX_10_EXP" => "308",
        "DBL_MAX_EXP" => "1024",
        "DBL_MIN_10_EXP" => "(-307)",
        "DBL_MIN_EXP" => "(-1021)",
        "DBL_MAX" => "0x1.fffffffffffffp1023L",
        "DBL_MIN" => "0x1.0p-1022L",
        "DBL_EPSILON" => "0x1.0p-52L",
        "HALF_DIG" => "3",
        "HALF_MANT_DIG" => "11",
        "HALF_MAX_10_EXP" => "4",
        "HALF_MAX_EXP" => "16",
        "HALF_MIN_10_EXP" => "(-4)",
        "HALF_MIN_EXP" => "(-13)",
        "HALF_MAX" => "0x1.ffcp15h",
        "HALF_MIN" => "0x1.0p-14h",
        "HALF_EPSILON" => "0x1.0p-10h",
        _ => return None,
    })
}

/// `M_PI` and its kin, as double, as float (`_F`) and as half (`_H`).
fn mathematical(name: &str) -> Option<String> {
    use std::f64::consts::*;
    let name = name.strip_prefix("M_")?;
    let typed = [("_F", "f"), ("_H", "h")]
        .into_iter()
        .find_map(|(end, suffix)| Some((name.strip_suffix(end)?, suffix)));
    let (stem, suffix) = typed.unwrap_or((name, ""));
    let value = match stem {
        "E" => E,
        "LOG2E" => LOG2_E,
        "LOG10E" => LOG10_E,
        "LN2" => LN_2,
        "LN10" => LN_10,
        "PI" => PI,
        "PI_2" => FRAC_PI_2,
        "PI_4" => FRAC_PI_4,
        "1_PI" => FRAC_1_PI,
        "2_PI" => FRAC_2_PI,
        "2_SQRTPI" => FRAC_2_SQRT_PI,
        "SQRT2" => SQRT_2,
        "SQRT1_2" => FRAC_1_SQRT_2,
        _ => return None,
    };
    Some(format!("{value}{suffix}"))
}

/// The value of a `CLK_` name. Channel orders and types equal those of the host API.
fn enumerant(name: &str) -> Option<String> {
    const ORDERS: &str = "R A RG RA RGB RGBA BGRA ARGB INTENSITY LUMINANCE Rx RGx RGBx DEPTH DEPTH_STENCIL \
        sRGB sRGBx sRGBA sBGRA ABGR";
    const TYPES: &str = "SNORM_INT8 SNORM_INT16 UNORM_INT8 UNORM_INT16 UNORM_SHORT_565 UNORM_SHORT_555 \
        UNORM_INT_101010 SIGNED_INT8 SIGNED_INT16 SIGNED_INT32 UNSIGNED_INT8 UNSIGNED_INT16 UNSIGNED_INT32 \
        HALF_FLOAT FLOAT UNORM_INT24 UNORM_INT_101010_2";
    let find = |names: &str, first: usize| Some(first + names.split(' ').position(|other| other == name)?);
    let value = match name {
        "ADDRESS_NONE" | "NORMALIZED_COORDS_FALSE" => 0,
        "LOCAL_MEM_FENCE" | "NORMALIZED_COORDS_TRUE" => 1,
        "GLOBAL_MEM_FENCE" | "ADDRESS_CLAMP_TO_EDGE" => 2,
        "IMAGE_MEM_FENCE" | "ADDRESS_CLAMP" => 4,
        "ADDRESS_REPEAT" => 6,
        "ADDRESS_MIRRORED_REPEAT" => 8,
        "FILTER_NEAREST" => 0x10,
        "FILTER_LINEAR" => 0x20,
        _ => find(ORDERS, 0x10B0).or_else(|| find(TYPES, 0x10D0))?,
    };
    Some(value.to_string())
}

/// The string literals of `__DATE__` and `__TIME__`, in UTC.
fn date_and_time() -> (String, String) {
    const MONTHS: [&str; 12] =
        ["Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec"];
    let seconds = std::time::UNIX_EPOCH.elapsed().map_or(0, |elapsed| elapsed.as_secs());
    let (mut day, mut month, mut year) = (seconds / 86_400, 0, 1970u64);
    loop {
        let is_leap = year.is_multiple_of(4) && (!year.is_multiple_of(100) || year.is_multiple_of(400));
        let length = [31, 28 + u64::from(is_leap), 31, 30, 31, 30, 31, 31, 30, 31, 30, 31][month];
        if day < length {
            break;
        }
        (day, month, year) = (day - length, (month + 1) % 12, year + u64::from(month == 11));
    }
    let time = format!("\"{:02}:{:02}:{:02}\"", seconds / 3600 % 24, seconds / 60 % 60, seconds % 60);
    (format!("\"{} {:2} {year}\"", MONTHS[month], day + 1), time)
}
