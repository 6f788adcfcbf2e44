//! Expressions without side effects. Each has exactly the type asked for, and is a valid operand as it stands.

use super::Feature::*;
use super::{Generator, join};
use crate::number::{Number, Scalar, UINT};

const RELATIONS: [&str; 6] = ["<", "<=", "==", "!=", ">", ">="];

/// The name and the number of operands.
#[rustfmt::skip]
const INTEGER_FUNCTIONS: [(&str, usize); 14] = [
    ("abs", 1), ("clz", 1), ("popcount", 1), ("abs_diff", 2), ("add_sat", 2), ("sub_sat", 2), ("hadd", 2), ("rhadd", 2),
    ("min", 2), ("max", 2), ("mul_hi", 2), ("rotate", 2), ("bitselect", 3), ("ctz", 1),
];

pub fn reinterpret(value: &str, from: Number, to: Number) -> String {
    if from == to { value.into() } else { format!("as_{to}({value})") }
}

/// Arithmetic that cannot overflow.
pub fn wrapping(ty: Number, a: &str, operator: &str, b: &str) -> String {
    let unsigned = ty.of(ty.scalar.unsigned());
    if ty.is_float() || ty == unsigned && (ty.width > 1 || ty.scalar >= Scalar::Uint) {
        return format!("({a} {operator} {b})");
    }
    if ty.width == 1 {
        let wide = unsigned.scalar.max(Scalar::Uint);
        return format!("({ty})(({wide}){a} {operator} ({wide}){b})");
    }
    format!("as_{ty}(as_{unsigned}({a}) {operator} as_{unsigned}({b}))")
}

pub fn splat(ty: Number, value: impl ToString) -> String {
    let component = format!("({})({})", ty.scalar, value.to_string());
    if ty.width == 1 { component } else { format!("(({ty})({component}))") }
}

pub fn vector(ty: Number, component: impl Fn(usize) -> String) -> String {
    if ty.width == 1 {
        component(0)
    } else {
        format!("(({ty})({}))", join((0..ty.width).map(component), ", "))
    }
}

/// Statements that mix every bit of a value into `h`, apart from the bits of a NaN.
pub fn digest(value: &str, ty: Number) -> String {
    if ty.width > 1 {
        let parts = (0..ty.width).map(|index| digest(&format!("whole.s{index:x}"), ty.component()));
        return format!("{{\n{ty} whole = {value};\n{}}}\n", join(parts, ""));
    }
    let unsigned = ty.scalar.unsigned();
    let bits = if ty.is_float() {
        format!("({value} != {value} ? 1 : as_{unsigned}({value}))")
    } else {
        value.into()
    };
    match unsigned {
        Scalar::Ulong => {
            format!("h = h * 31 + (uint)((ulong){bits} * 0x100000003uL >> 32) + (uint){bits};\n")
        }
        _ => format!("h = h * 31 + {bits};\n"),
    }
}

impl Generator {
    /// Mostly near zero or near a power of two.
    pub fn literal(&self, ty: Number) -> String {
        let scalar = ty.scalar;
        vector(ty, |_| {
            if scalar.is_float() {
                let value = self
                    .dice
                    .pick(&["0.0", "-0.0", "1.0", "-1.0", "0.5", "3.0", "0.1", "-7.25", "1.0e9", "256.0"]);
                return if scalar == Scalar::Double {
                    format!("({value})")
                } else {
                    format!("({scalar}){value}f")
                };
            }
            let (power, top) = (1 << self.dice.below(scalar.bits()), 1 << (scalar.bits() - 1));
            let (small, any) = (self.dice.below(40).into(), self.dice.bits().into());
            let options =
                [0, 1, 2, 3, 7, -1, -2, 255, power, power - 1, power + 1, -power, top, top - 1, small, any];
            format!("({scalar}){:#x}", scalar.wrap(self.dice.pick(&options)))
        })
    }

    pub fn convert(&self, value: &str, from: Number, to: Number) -> String {
        if from.width != to.width {
            if from.width == 1 {
                let first = self.convert(value, from, to.component());
                return vector(
                    to,
                    |index| if index == 0 { first.clone() } else { self.literal(to.component()) },
                );
            }
            let order = join((0..to.width).map(|_| format!("{:x}", self.dice.below(from.width as u64))), "");
            return self.convert(&format!("({value}).s{order}"), to.of(from.scalar), to);
        }
        match (from.scalar, to.scalar) {
            _ if from == to => value.into(),
            (Scalar::Double, Scalar::Half) => {
                format!("convert_{to}(convert_{}({value}))", to.of(Scalar::Float))
            }
            _ if !to.is_float() && (from.is_float() || self.dice.percent(10)) => {
                format!("convert_{to}_sat({value})")
            }
            _ if to.width == 1 => format!("({to}){value}"),
            _ => format!("convert_{to}({value})"),
        }
    }

    pub fn leaf(&self, ty: Number, depth: i32) -> String {
        let (value, from) = match self.dice.below(10) {
            _ if depth < -1 => return self.literal(ty),
            0 => return self.literal(ty),
            1 => return splat(ty, self.stepping()),
            2 => return splat(ty, any_of!(self; "gid", "n", "m", "d", "h", "h", "get_global_id(0)")),
            3..6 if depth >= 0 => {
                let array = self.array(|_| true).unwrap_or_else(|| self.input());
                self.number_within(self.readable(&array, depth - 1), &array.element, -1)
            }
            _ => [self.place(depth), self.place(depth)]
                .into_iter()
                .max_by_key(|place| place.1 == ty)
                .expect("two places"),
        };
        self.convert(&value, from, ty)
    }

    pub fn expression(&self, ty: Number, depth: i32) -> String {
        if depth <= 0 || self.dice.percent(12) {
            return self.leaf(ty, depth);
        }
        let (a, b) = (self.expression(ty, depth - 1), self.expression(ty, self.dice.pick(&[0, depth - 1])));
        match self.dice.below(10) {
            0 => {
                let from = self.number();
                let value = self.expression(from, depth - 1);
                let puns = !from.is_float()
                    && !ty.is_float()
                    && from.size() == ty.size()
                    && (from.width == 3) == (ty.width == 3);
                if puns { reinterpret(&value, from, ty) } else { self.convert(&value, from, ty) }
            }
            1 => format!("(({ty})({} ? {a} : {b}))", self.condition(depth - 1)),
            2 => {
                let (test, other) = (format!("({a} {} {b})", self.dice.pick(&RELATIONS)), self.literal(ty));
                match ty.width > 1 && self.dice.percent(50) {
                    true => self.convert(&test, ty.of(ty.scalar.signed()), ty),
                    false => {
                        any_of!(self; "(({ty})({test} ? {a} : {b}))", "(({ty})({test} ? {b} : {other}))")
                    }
                }
            }
            _ if ty.is_float() => self.float_operation(ty, &a, &b),
            _ => self.integer_operation(ty, &a, &b),
        }
    }

    fn float_operation(&self, ty: Number, a: &str, b: &str) -> String {
        let (zero, c, is_half) = (splat(ty, 0), self.leaf(ty, 0), ty.scalar == Scalar::Half);
        match self.dice.below(12) {
            0 | 1 => format!(
                "{}({a})",
                self.dice.pick(&["-", "fabs", "floor", "ceil", "trunc", "rint", "round", "sqrt"])
            ),
            // Adding zero leaves no negative zero and no signalling NaN, whose results are open.
            2 => format!("{}({a} + {zero}, {b} + {zero})", self.dice.pick(&["fmin", "fmax"])),
            3 if !is_half => format!("fma({a}, {b}, {c})"),
            5 if ty == Scalar::Float.times(1) => {
                format!("contracted(convert_char_sat({a}) * 0.5f, (float)convert_short_sat({b}), {c})")
            }
            4 if !is_half && ty.width <= 2 => any_of!(self;
                "COARSE(sin, {a})", "COARSE(cos, {a})", "COARSE(atan, {a})", "COARSE(exp, -fabs({a}))", "COARSE(log, {a})",
                "fmod({a}, {b})"),
            _ => format!("({a} {} {b})", self.dice.pick(&["+", "+", "-", "-", "*", "*", "/"])),
        }
    }

    fn integer_operation(&self, ty: Number, a: &str, b: &str) -> String {
        let operation = match self.dice.below(14) {
            0..3 => {
                let (name, count) =
                    self.dice.pick(&INTEGER_FUNCTIONS[..INTEGER_FUNCTIONS.len() - usize::from(!self.modern)]);
                let call = format!("{name}({})", [a, b, &self.leaf(ty, 0)][..count].join(", "));
                return reinterpret(
                    &call,
                    if name.starts_with("abs") { ty.of(ty.scalar.unsigned()) } else { ty },
                    ty,
                );
            }
            3..5 => {
                let count = if self.dice.percent(65) {
                    splat(ty, self.dice.below(ty.scalar.bits()))
                } else {
                    b.into()
                };
                any_of!(self; "{a} >> {count}", "{a} << {count}")
            }
            5..7 => {
                let divisor = self.dice.pick(&[
                    "2", "3", "5", "7", "8", "10", "60", "127", "d", "-3", "-8", "-100", "641", "1000003",
                ]);
                let even = format!("(({b} | {}) & {})", splat(ty, 2), splat(ty, -2));
                let divisor = if self.dice.percent(35) { even } else { splat(ty, divisor) };
                any_of!(self; "{a} / {divisor}", "{a} % {divisor}")
            }
            7..10 => any_of!(self; "{a} & {b}", "{a} | {b}", "{a} ^ {b}", "~{a} & {b}", "~({a} ^ {b})"),
            _ => return wrapping(ty, a, self.dice.pick(&["+", "+", "-", "*"]), b),
        };
        if ty.width == 1 && ty.scalar < Scalar::Int {
            format!("({ty})({operation})")
        } else {
            format!("({operation})")
        }
    }

    pub fn condition(&self, depth: i32) -> String {
        match self.dice.below(10) {
            0 | 1 if depth > 0 => {
                let (a, b) = (self.condition(depth - 1), self.condition(depth - 1));
                any_of!(self; "({a} && {b})", "({a} || {b})", "(!{a} && {b})", "(!{a} || {b})")
            }
            0..4 => any_of!(self;
                "(gid < m)", "(gid >= m)", "(gid & 1)", "(n & 1)", "(n > 5)", "(gid % 5 != 2)", "(gid != m)", "(gid > 2)"),
            4..7 => format!("({} & {})", self.expression(UINT, depth), self.dice.pick(&[1, 2, 3, 16])),
            _ => {
                let ty = if self.sometimes(Vectors, 30) { self.number() } else { self.number().component() };
                let reduction = if ty.width > 1 { self.dice.pick(&["any", "all"]) } else { "" };
                format!(
                    "{reduction}({} {} {})",
                    self.expression(ty, depth),
                    self.dice.pick(&RELATIONS),
                    self.expression(ty, 0)
                )
            }
        }
    }
}
