//! What the work-items of a group share, and statements that they all reach together.
//!
//! A *tile* is written only between two barriers, so any other statement may read it. `u` is the same throughout a
//! group.

use super::Feature::*;
use super::addresses::{Array, Usage};
use super::{Generator, join};
use crate::case::Argument;
use crate::number::{Scalar, UINT};

impl Generator {
    fn tile_length(&self) -> u64 {
        self.range.group_size() * 4 + 80
    }

    pub fn define_shared_arguments(&mut self) {
        for _ in 0..self.count(Cooperation, &[1, 1, 2]) {
            let scalar = self.dice.pick(&[
                Scalar::Uint,
                Scalar::Uint,
                Scalar::Uint,
                Scalar::Ushort,
                Scalar::Uchar,
                Scalar::Ulong,
            ]);
            let (name, space) = (self.fresh("tile"), self.dice.pick(&["local", "local", "local", "global"]));
            let element = scalar.times(1).into();
            if space == "global" {
                self.plain_buffer(space, &name, &element);
            } else if self.dice.percent(40) {
                self.parameter(
                    &format!("local {scalar} *"),
                    &name,
                    Argument::Local(self.tile_length() * scalar.size()),
                );
            }
            self.arrays.push(Array {
                name,
                element,
                space,
                origin: 0,
                usage: Usage::Table(self.tile_length()),
            });
        }
        for _ in 0..self.count(Cooperation, &[0, 1]) {
            let element = self.dice.pick(&self.scalars).times(1).into();
            let usage = Usage::Rows(self.rows(&element, true));
            self.arrays.push(Array { name: self.fresh("mine"), element, space: "local", origin: 0, usage });
        }
    }

    /// The arrays in local memory that are no parameters of the kernel.
    pub fn local_arrays(&self) -> impl Iterator<Item = &Array> {
        let is_parameter =
            |array: &Array| self.parameters.iter().any(|parameter| parameter.name == array.name);
        self.arrays.iter().filter(move |array| array.space == "local" && !is_parameter(array))
    }

    /// The kernel's statements that declare and fill what the group shares.
    pub fn set_up_group(&self) -> String {
        let lid = self.range.linear(|axis| format!("get_local_id({axis})"), "get_local_size");
        let group = self.range.linear(|axis| format!("get_group_id({axis})"), "get_num_groups");
        let mut text = format!("int lid = {lid};\nint size = {};\n", self.range.product("get_local_size"));
        for array in self.local_arrays() {
            let length = array
                .rows()
                .map_or(self.tile_length(), |rows| (self.range.group_size() + 1) * (rows.length + 1) + 3);
            text += &format!(
                "__attribute__((aligned(16))) local {}[{length}];\n",
                array.element.declare(&array.name)
            );
        }
        for array in &self.arrays {
            let name = &array.name;
            text += &match (&array.usage, array.space) {
                (Usage::Table(length), "global") => format!("{name} += {group} * {length};\n"),
                (Usage::Table(length), "local") => {
                    format!(
                        "for (int k = lid; k < {length}; k += size) {{ {name}[k] = k * 2654435761u >> 7; }}\n"
                    )
                }
                (Usage::Rows(rows), "local") => {
                    let start = rows.start.replace('@', "lid").replace('#', "size");
                    let step = if rows.step.is_some() { "size" } else { "1" };
                    format!(
                        "for (int k = 0; k < {}; k++) {{ {name}[{start} + k * {step}] = gid + k * 9; }}\n",
                        rows.length
                    )
                }
                _ => continue,
            };
        }
        if self.has(Atomics) {
            text += "local uint counts[48];\nfor (int k = lid; k < 48; k += size) { counts[k] = k << 20; }\n";
        }
        text + "SYNC;\n"
    }

    fn uniform(&self) -> String {
        any_of!(self; "n", "m", "d", "get_group_id(0)", "u", "u", "(u + get_group_id(1))", "noise[u & 63]")
    }

    pub fn in_step(&mut self, depth: u32, most: u64) -> String {
        join((0..=self.dice.below(most)).map(|_| self.step(depth)), "")
    }

    fn step(&mut self, depth: u32) -> String {
        let statement = match self.dice.below(10) {
            0 | 1 if depth > 0 => Some(self.uniform_control(depth - 1)),
            2 => self.call(true),
            3..5 if self.has(Collectives) => Some(self.collective()),
            0..8 => self.share().or_else(|| Some(self.collective())),
            _ => None,
        };
        statement.unwrap_or_else(|| self.section(2, 2))
    }

    fn uniform_control(&mut self, depth: u32) -> String {
        let (first, second, j) = (self.in_step(depth, 2), self.in_step(depth, 1), self.fresh("j"));
        let (a, b) = (self.uniform(), self.uniform());
        let (turns, leave) =
            (self.dice.pick(&["2", "(n & 3)", "(u & 3)"]), self.dice.pick(&["break", "continue"]));
        if self.sometimes(Gotos, 60) {
            return format!(
                "{{\nint {j} = 3;\nif ({a} & 1) {{ goto middle_{j}; }}\ntop_{j}:;\n{first}middle_{j}:;\n{second}\
                 if ({j}-- > 0 && (({b} + {j}) & 3)) {{ goto top_{j}; }}\n}}\n"
            );
        }
        any_of!(self;
            "if ({a} & 1) {{\n{first}}}\n",
            "if ({a} & 2) {{\n{first}}} else {{\n{second}}}\n",
            "for (int {j} = 0; {j} < {turns}; {j}++) {{\n{first}}}\n",
            "for (int {j} = 0; {j} < {turns}; {j}++) {{\n{first}if (({b} & 3) == 1) {{ {leave}; }}\n{second}}}\n",
        )
    }

    fn collective(&self) -> String {
        let (scope, operation, x) = (
            self.dice.pick(&["sub", "sub", "work"]),
            self.dice.pick(&["add", "max"]),
            self.expression(UINT, 1),
        );
        let call = any_of!(self;
            "{scope}_group_reduce_{operation}({x})",
            "{scope}_group_scan_inclusive_{operation}({x})",
            "{scope}_group_scan_exclusive_{operation}({x})",
            "sub_group_broadcast({x}, 0)",
            "sub_group_any({x} & 64)",
            "get_sub_group_local_id() + get_sub_group_size() * {x}",
        );
        format!("{{\nuint t = {call};\nh += t;\n}}\n")
    }

    /// Sees a tile as pairs, as a transform of complex numbers does.
    fn butterfly_of_pairs(&self, tile: &Array, low: &str, guard: &str) -> String {
        let (ty, at) = (tile.element.declare(""), |index: &str, part: &str| self.at(tile, index, part));
        let [a, c, b, e] = [("2 * i", "0"), ("2 * i", "1"), ("2 * (i + s)", "0"), ("2 * (i + s)", "1")]
            .map(|(index, part)| at(index, part));
        format!(
            "for (int s = 1; s <= 16; s *= 2) {{\nSYNC;\nint i = {low};\n{ty} a = {a}, c = {c}, b = {b}, e = {e};\n\
             if ({guard}) {{ {a} = b; {c} = e ^ 1; {b} = c; {e} = a + 1; }}\n}}\nSYNC;\nh = h * 3 + {} + {};\n",
            at("2 * lid", "0"),
            at("2 * lid", "1"),
        )
    }

    /// Reductions, butterflies, windows and exchanges.
    fn share(&self) -> Option<String> {
        let tile = self.array(|array| matches!(array.usage, Usage::Table(_)) && array.space != "constant")?;
        let (ty, at) = (tile.element.declare(""), |start: &str, offset: &str| self.at(&tile, start, offset));
        Some(match self.dice.below(10) {
            0 => format!("u = {};\n", at(&format!("{} % size", self.uniform()), "0")),
            1 => format!(
                "for (int s = {}; s > 0; s >>= 1) {{\nSYNC;\nif (lid < s) {{ {} += {}; }}\n}}\nSYNC;\nh += {};\n",
                self.dice.pick(&["size / 2", "(size + 1) / 4"]),
                at("lid", "0"),
                at("lid", "s"),
                at("lid", "0"),
            ),
            2 | 3 => {
                let low = self.dice.pick(&[
                    "2 * lid - (lid & (s - 1))",
                    "(lid & ~(s - 1)) << 1 | lid & (s - 1)",
                    "lid / s * 2 * s + lid % s",
                ]);
                let (limit, guard) = (
                    self.dice.pick(&["size", "4", "(d & 31)"]),
                    self.dice.pick(&["1", "a > b", "lid < m", "lid > 0"]),
                );
                let (first, second) = (at("i", "0"), at("i", "s"));
                if self.dice.percent(30) {
                    return Some(self.butterfly_of_pairs(&tile, low, guard));
                }
                let stages = any_of!(self;
                    "for (int s = 1; s <= {limit}; s *= 2) {{", "for (int s = 16; s > 0; s >>= 1) {{",
                    "for (int stage = 0; stage < 4; stage++) {{\nint s = 1 << stage;");
                format!(
                    "{stages}\nSYNC;\nint i = {low};\n{ty} a = {first}, b = {second};\n\
                     if ({guard}) {{ {first} = b; {second} = a + 1; }}\n}}\nSYNC;\nh = h * 3 + {} + {};\n",
                    at("lid", "0"),
                    at("lid", "size"),
                )
            }
            4 => {
                let start = self.dice.pick(&[
                    "lid",
                    "lid * 2",
                    "lid * 3",
                    "lid * 4",
                    "(size - lid)",
                    "lid / 2",
                    "(lid & ~3)",
                ]);
                join(
                    self.dice
                        .sample(0..9, 3)
                        .iter()
                        .map(|tap: &u32| format!("h = h * 3 + {};\n", at(start, &tap.to_string()))),
                    "",
                )
            }
            6 => {
                let (active, first) = (self.dice.pick(&[1, 3, 4, 8]), self.dice.below(2));
                let [a, b] = [first, 1 - first].map(|half| at("lid", &(half * active).to_string()));
                let any = self.condition(0);
                format!(
                    "SYNC;\nif (lid < {active} && ({any} || lid == 0)) {{ {a} = h; {b} = ~h; }}\nSYNC;\nh += {};\n",
                    at("lid", "2")
                )
            }
            5 if self.has(Atomics) => "SYNC;\nh += counts[lid % 48];\nSYNC;\n".into(),
            _ => {
                let own = self.dice.pick(&[
                    "lid",
                    "lid",
                    "(size - 1 - lid)",
                    "(lid + n) % size",
                    "lid * 2",
                    "lid * 3 + 1",
                    "(lid ^ 1)",
                    "(lid ^ (1 << (n & 3)))",
                    "lid + (lid >> 4)",
                    "(lid / 4 * 6 + lid % 4)",
                    "(2 * lid - (lid & 3))",
                ]);
                let (any, condition) = (self.index(32, 1), self.condition(0));
                let seen = any_of!(self; "lid", "lid + 1", "(lid ^ (n & 15))", "lid / 2", "(lid + d) % size", "lid * 2 + 1", "{any}");
                format!(
                    "{{\nuint t = {};\nbool c = {};\nSYNC;\nif (c) {{ {} = t; }}\nSYNC;\nh += {};\n}}\n",
                    self.expression(UINT, 1),
                    any_of!(self; "1", "{condition}"),
                    at(own, "0"),
                    at(&seen, "0"),
                )
            }
        })
    }
}
