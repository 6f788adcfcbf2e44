//! Random expressions. None reads outside its object, and none shows the bits of a NaN.

use super::program::{Generator, INPUT_WORDS};
use std::fmt;

#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Ty {
    pub element: &'static str,
    pub width: usize,
}

pub const INT: Ty = Ty { element: "int", width: 1 };
pub const UINT: Ty = Ty { element: "uint", width: 1 };
const INTEGERS: [&str; 8] = ["char", "uchar", "short", "ushort", "int", "uint", "long", "ulong"];

impl fmt::Display for Ty {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(self.element)?;
        if self.width > 1 { write!(formatter, "{}", self.width) } else { Ok(()) }
    }
}

impl Ty {
    pub fn is_float(self) -> bool {
        matches!(self.element, "float" | "double")
    }

    pub fn scalar(self) -> Self {
        Self { width: 1, ..self }
    }

    pub fn bytes(self) -> usize {
        let position = INTEGERS.iter().position(|&name| name == self.element);
        self.width
            * position.map_or(if self.element == "float" { 4 } else { 8 }, |position| 1 << (position / 2))
    }

    /// A `uint` that depends on every bit of a variable.
    pub fn hash(self, name: &str) -> String {
        let component = |index: usize| {
            let part = if self.width > 1 { format!("{name}.s{index:x}") } else { name.to_owned() };
            let word = match self.element {
                "float" => format!("(isnan({part}) ? 1 : as_uint({part}))"),
                "double" => format!("(isnan({part}) ? 1 : as_uint2({part}).x ^ as_uint2({part}).y)"),
                "long" | "ulong" => format!("(uint)({part} ^ {part} >> 29)"),
                _ => format!("(uint){part}"),
            };
            format!("{word} * {}", 2 * index + 1)
        };
        (0..self.width).map(component).collect::<Vec<_>>().join(" + ")
    }
}

impl Generator {
    pub fn any_type(&mut self) -> Ty {
        let element = match self.random.below(8) {
            0 | 1 => "float",
            2 => "double",
            _ => self.random.pick(&INTEGERS),
        };
        Ty {
            element,
            width: self.random.pick(&[1, 1, 1, 1, 1, 1, 1, 1, 2, 2, 2, 3, 3, 4, 4, 4, 4, 8, 8, 16]),
        }
    }

    pub fn integer_type(&mut self) -> Ty {
        Ty { element: self.random.pick(&INTEGERS), width: self.random.pick(&[1, 1, 1, 2, 4, 8]) }
    }

    /// Replaces each `$` in a pattern by a new expression of the type.
    fn fill(&mut self, pattern: &str, ty: Ty, depth: usize) -> String {
        let mut pieces = pattern.split('$');
        let first = pieces.next().unwrap_or_default().to_owned();
        pieces.fold(first, |text, piece| text + &self.expression(ty, depth) + piece)
    }

    /// A value that needs no variable.
    pub fn plain_value(&mut self, ty: Ty) -> String {
        let seeds = ["gid", "gid", "n", "in[gid]", "in[gid * 2 + 1]", "table[3]", "3", "(gid >> 2)"];
        let scale = if ty.is_float() { " % 1000 * 0.125f" } else { "" };
        let mut component =
            |index| format!("({})((int)({} + {index}){scale})", ty.element, self.random.pick(&seeds));
        format!("({ty})({})", (0..ty.width).map(&mut component).collect::<Vec<_>>().join(", "))
    }

    /// An `int` that is the same throughout the group.
    pub fn uniform(&mut self, depth: usize) -> String {
        match self.random.below(if depth == 0 { 4 } else { 8 }) {
            0 => self.random.below(5).to_string(),
            1..4 => self.random.pick(&self.uniforms),
            4 => format!("(int)table[{} & 63]", self.uniform(depth - 1)),
            5 if self.shares => self.random.pick(&["size", "(int)get_group_id(0)"]).into(),
            _ => format!(
                "({} {} {})",
                self.uniform(depth - 1),
                self.random.pick(&["+", "-", "^", "*"]),
                self.uniform(0)
            ),
        }
    }

    /// An `int` of any value, often with a regular step from one work-item to the next.
    fn stepping(&mut self, depth: usize) -> String {
        let id = if self.shares && self.random.one_in(2) { "lid" } else { "gid" };
        let counter =
            if self.counters.is_empty() { self.uniform(0) } else { self.random.pick(&self.counters) };
        match self.random.below(9) {
            0 => counter,
            1 => self.uniform(1),
            2 => self.random.pick(&[id, id, "(int)get_global_id(0)", "(int)get_local_id(1)"]).into(),
            3 | 4 => format!("({id} {} {counter})", self.random.pick(&["+", "-", "+", "^"])),
            5 => format!("({id} * {} + {counter})", self.random.pick(&[-1, 2, 2, 3, 4, 8])),
            6 => format!(
                "({id} {})",
                self.random.pick(&["/ 2", ">> 4", "+ 120", "- 3", "% 3", "& 15", "/ 24"])
            ),
            _ => self.expression(INT, depth),
        }
    }

    /// An index below `limit`, which is a power of two or the name of a size.
    pub fn index(&mut self, limit: &str, depth: usize) -> String {
        let (value, count) = (self.stepping(depth), limit.parse::<usize>().ok());
        match self.random.below(8) {
            0 => format!("clamp({value}, 0, {limit} - 1)"),
            1 => format!("min((uint){value}, (uint){limit} - 1)"),
            2 => format!("(uint){value} % {limit}"),
            3 if count >= Some(256) => format!("(uchar){value}"),
            4 | 5 if count >= Some(INPUT_WORDS) => {
                format!("gid * {} + {}", self.random.pick(&[1, 1, 2, 3, 4, 5]), self.random.below(5))
            }
            4 | 5 => self.random.below(count.unwrap_or(1)).to_string(),
            _ if count.is_some() => format!("{value} & ({limit} - 1)"),
            _ => format!("(uint)({value} + {limit}) % {limit}"),
        }
    }

    /// Something that this work-item alone may assign, and its type.
    pub fn place(&mut self, depth: usize) -> (String, Ty) {
        let scalar = |element| Ty { element, width: 1 };
        match self.random.below(14) {
            0 | 1 => (format!("list[{}]", self.index("8", depth)), UINT),
            2 => {
                let fields =
                    [("a", "int"), ("b[#]", "uchar"), ("f.y", "float"), ("c", "long"), ("s[#]", "short")];
                let (field, element) = self.random.pick(&fields);
                let field = field.replace('#', &self.index("2", 0));
                (format!("records[{}].{field}", self.index("2", depth)), scalar(element))
            }
            3 => match self.random.pick(&[("w", "2", "uint"), ("b", "8", "uchar"), ("h", "4", "ushort")]) {
                _ if self.random.one_in(5) => ("pun.l".into(), scalar("ulong")),
                (field, count, element) => {
                    (format!("pun.{field}[{}]", self.index(count, depth)), scalar(element))
                }
            },
            4 | 5 => (format!("work[OWN({})]", self.index("8", depth)), UINT),
            6 => {
                let ty = Some(self.integer_type()).filter(|ty| ty.bytes() <= 32).unwrap_or(UINT);
                (format!("((global {ty} *)ROW)[{}]", self.index(&(32 / ty.bytes()).to_string(), depth)), ty)
            }
            7 if self.random.one_in(3) => {
                let other = if self.generic { self.random.pick(&["(uint *)ROW", "pun.w"]) } else { "pun.w" };
                (format!("({} ? list + 3 : {other})[{}]", self.condition(0), self.index("2", 0)), UINT)
            }
            _ => match self.random.pick(&self.variables) {
                (name, ty) if ty.width > 1 && self.random.one_in(3) => {
                    (format!("{name}.s{:x}", self.random.below(ty.width)), ty.scalar())
                }
                whole => whole,
            },
        }
    }

    fn readable(&mut self, depth: usize) -> (String, Ty) {
        match self.random.below(12) {
            0 | 1 => (format!("in[{}]", self.index(&INPUT_WORDS.to_string(), depth)), UINT),
            2 => {
                let ty = self.integer_type();
                let index = self.index(&(4 * INPUT_WORDS / ty.bytes()).to_string(), depth);
                (format!("((global const {ty} *)in)[{index}]"), ty)
            }
            3 => (format!("table[{}]", self.index("64", depth)), UINT),
            4 | 5 if self.shares => (
                format!("{}[{}]", self.random.pick(&["tile", "scratch", "board"]), self.index("size", depth)),
                UINT,
            ),
            6 => (self.stepping(0), INT),
            7 if self.random.one_in(3) => {
                (format!("vload3({}, in)", self.index("512", depth)), Ty { width: 3, ..UINT })
            }
            _ => self.place(depth),
        }
    }

    pub fn convert(&mut self, value: &str, from: Ty, to: Ty) -> String {
        let value = match (from.width, to.width) {
            (1, _) => value.to_owned(),
            (from, to) if from == to => value.to_owned(),
            (from, to) => {
                let components: String = (0..to).map(|_| format!("{:x}", self.random.below(from))).collect();
                format!("({value}).s{components}")
            }
        };
        let target = if from.width == 1 { to.scalar() } else { to };
        let saturation =
            if !to.is_float() && (from.is_float() || self.random.one_in(6)) { "_sat" } else { "" };
        format!("(({to})(convert_{target}{saturation}({value})))")
    }

    pub fn condition(&mut self, depth: usize) -> String {
        let relation = self.random.pick(&["<", "<", "<=", ">", ">=", "==", "!="]);
        match self.random.below(if depth == 0 { 5 } else { 9 }) {
            0 => format!("{} {relation} {}", self.uniform(1), self.uniform(0)),
            1 | 2 => format!("{} {relation} {}", self.stepping(0), self.uniform(0)),
            3 | 4 => format!("({} & {})", self.expression(INT, 0), self.random.pick(&[1, 2, 3, 16])),
            5 | 6 => format!(
                "({} {} {})",
                self.condition(depth - 1),
                self.random.pick(&["&&", "||"]),
                self.condition(0)
            ),
            _ => {
                let ty = self.any_type();
                let test = if ty.width > 1 { self.random.pick(&["any", "all"]) } else { "" };
                self.fill(&format!("{test}($ {relation} $)"), ty, depth - 1)
            }
        }
    }

    pub fn expression(&mut self, ty: Ty, depth: usize) -> String {
        if depth == 0 {
            let (value, from) = match self.random.below(6) {
                0 => (self.random.pick(&["0", "1", "-1", "3", "7", "10", "255", "0x7fffffff"]).into(), INT),
                1 => self.readable(0),
                _ => self.random.pick(&self.variables),
            };
            return if from == ty { format!("({value})") } else { self.convert(&value, from, ty) };
        }
        let choice = self.random.below(12);
        let pattern = match choice {
            0..3 => {
                let (value, from) = self.readable(depth - 1);
                return self.convert(&value, from, ty);
            }
            3 => {
                let from = Ty { width: ty.width, ..self.any_type() };
                let value = self.expression(from, depth - 1);
                return self.convert(&value, from, ty);
            }
            4 => &format!("{} ? $ : $", self.condition(depth - 1)),
            5 => "$ < $ ? $ : $",
            6 if ty.is_float() && ty.width <= 2 => {
                self.random.pick(&["sin($)", "exp($)", "log($)", "fmod($, $)", "pow($, $)", "atan($)"])
            }
            _ if ty.is_float() => self.random.pick(&[
                "$ + $",
                "$ - $",
                "$ * $",
                "$ / $",
                "$ * $ + $",
                "-$",
                "fabs($)",
                "sqrt(fabs($))",
                "floor($)",
                "rint($)",
                "fmin($, $)",
                "fmax($, $)",
                "fma($, $, $)",
                "$ / 4",
            ]),
            6..9 => self.random.pick(&[
                "min($, $)",
                "max($, $)",
                "rotate($, $)",
                "clz($)",
                "popcount($)",
                "mul_hi($, $)",
                "add_sat($, $)",
                "sub_sat($, $)",
                "hadd($, $)",
                "bitselect($, $, $)",
                "$ / $",
                "$ % $",
                "$ / 7",
                "$ % 10",
                "~$",
                "-$",
            ]),
            _ => self.random.pick(&[
                "$ + $", "$ + $", "$ - $", "$ * $", "$ & $", "$ | $", "$ ^ $", "$ << $", "$ >> $", "$ >> 3",
                "$ << 2",
            ]),
        };
        format!("(({ty})({}))", self.fill(pattern, ty, depth - 1))
    }
}
