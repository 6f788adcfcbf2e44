//! Arrays in every address space, and the many spellings of one element's address.

use super::Feature::*;
use super::Generator;
use crate::number::{Number, UINT};
use crate::types::Type;

#[derive(Clone)]
pub struct Array {
    /// An expression for a pointer to its elements.
    pub name: String,
    pub element: Type,
    pub space: &'static str,
    /// Is added to every index.
    pub origin: i64,
    pub usage: Usage,
}

#[derive(Clone)]
pub enum Usage {
    /// Only read, and as long as need be.
    Input,
    /// Of this length, and written at most between two barriers.
    Table(u64),
    Rows(Rows),
}

/// Each work-item owns a row, which no other touches.
#[derive(Clone)]
pub struct Rows {
    /// The index of its first element. `@` stands for the work-item's number, and `#` for how many there are.
    pub start: String,
    /// The distance between its elements, unless that is 1.
    pub step: Option<&'static str>,
    pub length: u64,
    /// Whether the numbers are those within the group.
    pub in_group: bool,
}

impl Array {
    pub fn rows(&self) -> Option<&Rows> {
        if let Usage::Rows(rows) = &self.usage { Some(rows) } else { None }
    }

    pub fn row_length(&self) -> u64 {
        self.rows().map_or(0, |rows| rows.length)
    }
}

impl Generator {
    pub fn array(&self, suits: impl Fn(&Array) -> bool) -> Option<Array> {
        self.dice.choose(self.arrays.iter().chain(&self.scope.arrays).filter(|array| suits(array))).cloned()
    }

    pub fn input(&self) -> Array {
        self.array(|array| matches!(array.usage, Usage::Input)).expect("every kernel has an input")
    }

    /// An array with rows of numbers.
    pub fn numeric_rows(&self, suits: impl Fn(&Rows, Number) -> bool) -> Option<(Array, Number)> {
        let array = self.array(|array| {
            array.rows().zip(array.element.number()).is_some_and(|(rows, ty)| suits(rows, ty))
        })?;
        array.element.number().map(|number| (array, number))
    }

    pub fn any_id(&self) -> String {
        any_of!(self; "gid", "gid", "(uint)gid", "(size_t)gid", "(long)gid", "wide", "wide", "(short)gid")
    }

    /// The work-item's number in the range.
    pub fn id(&self) -> String {
        if self.sometimes(LargeBases, 25) {
            let base = self.base;
            return any_of!(self; "(stamps[gid] - {base}L)", "(stamps[wide] - first)", "((ulong)stamps[wide] - {base}L)");
        }
        if self.has(MixedIndices) { self.any_id() } else { self.scope.id.clone() }
    }

    /// The same index, as a difference of numbers that 32 bits do not hold.
    fn through_large_base(&self, index: &str, is_small: bool) -> String {
        let (base, factor, shift) = (self.base, self.dice.pick(&[2, 3, 4, 12]), 1 + self.dice.below(4));
        let (product, shifted, negated) = (base * factor, base << shift, -base);
        let stamp = match self.dice.below(5) {
            0 | 1 if is_small => format!("stamps[{index}]"),
            0 => format!("(stamps[gid] - gid + ({index}))"),
            _ => {
                any_of!(self; "(stamps[0] + ({index}))", "(first + ({index}))", "((ulong)first + ({index}))")
            }
        };
        let (offset, id) = (self.range.offset[0], self.id());
        any_of!(self;
            "{stamp} - {base}L",
            "{stamp} - {base}L",
            "{stamp} - first",
            "{stamp} + {negated}L",
            "{base}L + ({index}) - stamps[0]",
            "{base}L - (stamps[0] - ({index}))",
            "late + ({index}) - early",
            "stamps[gid] * {factor} + ({index}) - {id} * {factor} - {product}L",
            "((ulong)stamps[0] << {shift}) + ({index}) - {shifted}L",
            "get_global_offset(0) + ({index}) - {offset}L",
        )
    }

    /// The element at `start + offset`, as an lvalue. Neither is negative.
    pub fn at(&self, array: &Array, start: &str, offset: &str) -> String {
        let Array { name, space, origin, .. } = array;
        let mut index = match (start, offset) {
            ("0", only) | (only, "0") => only.into(),
            _ => format!("{start} + {offset}"),
        };
        let is_small = !array.rows().is_some_and(|rows| rows.start.starts_with("(long)"));
        if self.sometimes(LargeBases, 35) {
            index = self.through_large_base(&index, is_small);
        } else if is_small && self.sometimes(MixedIndices, 20) {
            index =
                any_of!(self; "(int)({index})", "(uint)({index})", "(long)({index})", "(size_t)({index})");
        } else if *origin == 0 && self.sometimes(MixedIndices, 45) {
            let (pointer, size) = (array.element.declare("*"), array.element.size());
            return any_of!(self;
                "({name} + {start})[{offset}]",
                "({name} + {start})[{offset}]",
                "(&{name}[{offset}])[{start}]",
                "(*({name} + ({start}) + {offset}))",
                "({name} + 1)[(long)({index}) - 1]",
                "(*({space} {pointer})(({space} char *){name} + ({index}) * {size}))",
            );
        }
        match *origin {
            0 => format!("{name}[{index}]"),
            1..0xfff0_0000 if self.dice.percent(35) => format!("{name}[(uint)({index}) + {origin}u]"),
            // An unsigned index would wrap below zero.
            ..0 => any_of!(self; "({name} + {origin}L)[{index}]", "{name}[(long)({index}) + {origin}L]"),
            _ => {
                any_of!(self; "{name}[{origin}L + ({index})]", "({name} + {origin}L)[{index}]", "{name}[(long)({index}) + {origin}L]")
            }
        }
    }

    /// An element of the work-item's row.
    pub fn own(&self, array: &Array, column: impl ToString) -> String {
        let rows = array.rows().expect("the array has no rows");
        let (id, count) = match rows.in_group {
            true if self.has(MixedIndices) => (any_of!(self; "lid", "(uint)lid", "(size_t)lid"), "size"),
            true => ("lid".into(), "size"),
            false => (self.id(), "items"),
        };
        let offset =
            rows.step.map_or(column.to_string(), |step| format!("({}) * {step}", column.to_string()));
        self.at(array, &rows.start.replace('@', &id).replace('#', count), &offset.replace('#', count))
    }

    /// An index below `length`. With a negative depth it is a literal.
    pub fn index(&self, length: u64, depth: i32) -> String {
        if depth < 0 || self.dice.percent(40) {
            return self.dice.below(length).to_string();
        }
        let value = if self.dice.percent(65) { self.stepping() } else { self.expression(UINT, depth - 1) };
        let last = length - 1;
        match self.dice.below(6) {
            0 => format!("clamp((int){value}, 0, {last})"),
            1 => format!("min((uint){value}, {last}u)"),
            _ if length.is_power_of_two() => format!("({value} & {last})"),
            _ => format!("((uint){value} % {length})"),
        }
    }

    /// An integer that often has a regular step from one work-item, or one turn of a loop, to the next.
    pub fn stepping(&self) -> String {
        let counter = self.dice.choose(&self.scope.counters).map_or("n", String::as_str);
        let id = if self.sometimes(Cooperation, 40) { "lid" } else { "gid" };
        any_of!(self; "{id}", "{id}", "{counter}", "{counter}", "({id} + {counter})", "({id} - {counter})", "({id} / 2)",
            "({id} * 3 + {counter})", "({id} ^ {counter})")
    }

    /// An index into an input: clamped, wrapped, divided, reversed, or from data.
    pub fn input_index(&self) -> String {
        let (id, k) = (self.id(), self.dice.pick(&[1, 2, 3, 4, 5, 6, 7, 8, 12, 14, 16, 17, 32, 64]));
        let (small, mask) = (
            any_of!(self; "{k}", "d"),
            self.dice.pick(&["15", "63", "127", "~3", "~63", "n", "~n", "-(int)d"]),
        );
        let (counter, limit) = (
            self.dice.choose(&self.scope.counters).map_or("n", String::as_str),
            self.dice.pick(&[4, 64, 1000]),
        );
        if self.dice.percent(15) {
            return format!("({} * {})", self.index(limit, 0), self.dice.pick(&[1, 1, k]));
        }
        let index = any_of!(self;
            "{id}", "{id}", "{id} + {k}", "{id} + n", "{id} * {k}", "{id} * d", "{id} / {small}", "{id} % {small}",
            "{id} >> (n & 7)", "({id} + n) % {small}", "({id} + {k}) & {mask}", "{id} ^ {small}", "{id} | {small}",
            "items - {id}", "(items - {id}) / {small}", "(items + 7 - {id}) % {small}", "max(gid - {k}, 0)",
            "min(gid + {k}, m)", "clamp(gid + {k} - 5, 0, m)", "gid < m ? {id} : {k}", "(uchar)({id} + 200)",
            "gid >= {k} ? {id} - {k} : {id} + items", "{id} / {small} * 70 % 4000 + {id} % {small}",
            "{id} / {k} * {small} + {id} % {k}", "({id} >> 3) * 8 + ({id} & 7)", "(gid - 9) / {k} * {k} + (gid - 9) % {k} + 9",
            "{id} / (3 * {k}) * 3 * {k} + {id} / {k} % 3 * {k} + {id} % {k}", "(gid - 9) / 4 * 4 + ((gid - 9) & 3) + 12",
            "(char)({id} + 100) + 128", "abs(gid - m)", "n", "{id} + ({counter} & 7)", "({counter} & 7) * items + {id}",
        );
        format!("({index})")
    }

    /// Any element that the work-item may read.
    pub fn readable(&self, array: &Array, depth: i32) -> String {
        match &array.usage {
            Usage::Input => self.at(array, &self.input_index(), "0"),
            Usage::Table(length) => self.at(array, &self.index(*length, depth), "0"),
            Usage::Rows(rows) => {
                self.own(array, self.index(rows.length, if self.dice.percent(60) { -1 } else { depth }))
            }
        }
    }
}
