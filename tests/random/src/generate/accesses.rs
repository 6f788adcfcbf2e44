//! Runs of loads and stores in the shapes that a vectoriser merges, widens or moves.

use super::Feature::*;
use super::addresses::{Array, Usage};
use super::expressions::{digest, splat, wrapping};
use super::{Generator, join};
use crate::number::{INTEGERS, Number, Scalar, UINT, ULONG, width_suffix};

impl Generator {
    pub fn digest_element(&self, element: String, array: &Array) -> String {
        let (value, ty) = self.number_within(element, &array.element, -1);
        digest(&self.convert(&value, ty, ty.component()), ty.component())
    }

    pub fn look_up(&self) -> Option<String> {
        let array = self.array(|_| true)?;
        Some(self.digest_element(self.readable(&array, 1), &array))
    }

    /// Some columns of a matrix with a row for each work-item, which may run backwards.
    pub fn columns(&self) -> Option<String> {
        let (array, id, back) = (self.input(), self.id(), self.dice.pick(&[1, 5]));
        let stride =
            self.dice.pick(&[1 + self.dice.below(8), 1 + self.dice.below(33), 1 << self.dice.below(7)]);
        let (start, guard) = match self.dice.below(10) {
            0 => (format!("({id} - {back}) * {stride}"), format!("gid >= {back}")),
            1 => (format!("(items - 1 - {id}) * {stride}"), "1".into()),
            2 => (format!("(items * {stride} + (long){id} * -{stride})"), "1".into()),
            3 => (format!("{} * {stride}", self.input_index()), "1".into()),
            4 => (format!("{id} * {stride}"), self.condition(0)),
            _ => (format!("{id} * {stride}"), any_of!(self; "1", "1", "1", "gid < m")),
        };
        let columns =
            self.dice.sample(0..stride + self.dice.pick(&[0, 0, 2]), self.dice.pick(&[1, 1, 2, 3, 4, 8]));
        let reads = join(
            columns
                .iter()
                .map(|column| self.digest_element(self.at(&array, &start, &column.to_string()), &array)),
            "",
        );
        Some(if guard == "1" { reads } else { format!("if ({guard}) {{\n{reads}}}\n") })
    }

    /// A loop in which each turn reads far from the last, up to the end of the buffer.
    pub fn far_strides(&self) -> Option<String> {
        let (array, id, step) =
            (self.input(), self.id(), any_of!(self; "items", "(n & 3) * 64 + 128", "256"));
        let (ty, read) =
            (self.dice.pick(&["int", "long"]), self.digest_element(self.at(&array, "k", "0"), &array));
        let end = any_of!(self; "(n & 3) * ({step}) + m", "3 * ({step})");
        Some(format!("for ({ty} k = {id}; k < {end}; k += {step}) {{\n{read}}}\n"))
    }

    /// A read through an id that is clamped, so that whole bundles may lie at one address.
    pub fn clamped_read(&self) -> Option<String> {
        let (array, id, stride) = (self.input(), self.id(), self.dice.pick(&[1, 1, 3, 40]));
        let (bound, guard) =
            (any_of!(self; "(n & 31)", "5", "0"), any_of!(self; "1", "1", "gid > d", "h & 1"));
        let index = any_of!(self; "min((int){id}, {bound})", "max((int){id} - 40, {bound})", "clamp((int){id} - 17, 0, {bound})");
        let read = |tap: u64| {
            self.digest_element(self.at(&array, &format!("{index} * {stride}"), &tap.to_string()), &array)
        };
        Some(format!("if ({guard}) {{\n{}}}\n", join((0..=self.dice.below(3)).map(read), "")))
    }

    /// One of the first elements of a row, or through a cast a part of one, or several together.
    fn view(&self, array: &Array, ty: Number) -> (String, Number) {
        let column = self.dice.below(array.row_length().min(self.dice.pick(&[3, 4, 4, 8])));
        let rows = array.rows().expect("the array has no rows");
        let seen = self.dice.pick(&INTEGERS).times(self.dice.pick(&[1, 1, 1, 2, 4]));
        let (space, size) = (array.space, seen.size());
        if self.sometimes(Punning, 40) && ty.width != 3 && !ty.is_float() {
            if size <= ty.size() {
                return (
                    format!(
                        "(({space} {seen} *)&{})[{}]",
                        self.own(array, column),
                        self.index(ty.size() / size, 0)
                    ),
                    seen,
                );
            }
            let is_aligned =
                ["0".into(), format!("@ * {}", rows.length)].contains(&rows.start) && array.origin == 0;
            let bytes = rows.length * ty.size();
            if is_aligned
                && rows.step.is_none()
                && bytes.is_multiple_of(size)
                && size <= 16
                && !self.has(Misalignment)
            {
                return (
                    format!("(({space} {seen} *)&{})[{}]", self.own(array, 0), self.index(bytes / size, 0)),
                    seen,
                );
            }
        }
        (self.own(array, column), ty)
    }

    /// Loads and stores by turns within one row.
    pub fn interleave(&self) -> Option<String> {
        let (array, ty) = self.numeric_rows(|_, _| true)?;
        let access = |_| {
            let twin = self
                .array(|twin| twin.element == array.element && twin.rows().is_some())
                .filter(|_| self.dice.percent(30));
            let ((a, a_type), (b, b_type)) =
                (self.view(twin.as_ref().unwrap_or(&array), ty), self.view(&array, ty));
            match self.dice.below(7) {
                0 => format!("{a} = {};\n", self.literal(a_type)),
                1 | 2 => format!("{a} = {};\n", splat(a_type, any_of!(self; "h", "gid", "h >> 3"))),
                3 => format!("{a} = {};\n", self.convert(&b, b_type, a_type)),
                _ => digest(&self.convert(&b, b_type, b_type.component()), b_type.component()),
            }
        };
        Some(join((0..self.dice.pick(&[3, 4, 6, 9])).map(access), ""))
    }

    /// The same operation on several elements of a row, in place or from another array.
    pub fn update_row(&self) -> Option<String> {
        let (array, ty) = self.numeric_rows(|_, _| true)?;
        let source = self.array(|source| source.element == array.element)?;
        let (length, shift, operator) =
            (array.row_length().min(8), self.dice.pick(&[0, 0, 1]), self.dice.pick(&["+", "-", "*"]));
        let columns = if self.dice.percent(50) {
            (0..length).collect()
        } else {
            self.dice.sample(0..length, self.dice.pick(&[1, 2, 4]))
        };
        let (mut loads, mut stores, loads_first) = (String::new(), String::new(), self.dice.percent(50));
        for column in columns {
            let old = match &source.usage {
                Usage::Input => {
                    self.at(&source, &format!("{} * {length}", self.id()), &(column + shift).to_string())
                }
                Usage::Rows(rows) => self.own(&source, (column + shift) % rows.length),
                Usage::Table(_) => self.readable(&source, 0),
            };
            *(if loads_first { &mut loads } else { &mut stores }) +=
                &format!("{ty} t{column} = {};\n", wrapping(ty, &old, operator, "t"));
            stores += &format!("{} = t{column};\n", self.own(&array, column));
        }
        Some(format!("{{\n{ty} t = {};\n{loads}{stores}}}\n", self.leaf(ty, 0)))
    }

    /// A plain loop along a row, which updates the row or reduces an input.
    pub fn row_loop(&self) -> Option<String> {
        let written = self.numeric_rows(|rows, _| rows.length > 2).filter(|_| self.dice.percent(55));
        let any = self.leaf(UINT, 0);
        let mut turns = any_of!(self; "n", "d", "(gid & 31)", "(gid * 7 % 50)", "19", "40", "({any} & 63)");
        if let Some((array, _)) = &written {
            let last = array.row_length() - 1;
            turns = any_of!(self; "{last} - 1", "{turns} % {last}");
        }
        let counter = self.dice.pick(&["int", "int", "uint", "size_t", "long", "short", "uchar"]);
        let head = any_of!(self;
            "k = 0, e = {turns}; k < e; k++", "k = 0, e = {turns}; k < e; k++", "k = 0, e = {turns}; k != e; k++",
            "k = {turns}; k > 0; k--", "k = 1, e = {turns}; k <= e; k++", "k = 0, e = {turns}; k < e; k += 2",
            "k = {turns}; k-- > 0;");
        let (input, id, index, stride) =
            (self.input(), self.id(), self.input_index(), self.dice.pick(&[3, 8, 16, 40]));
        let start =
            any_of!(self; "0", "{id}", "{id} * {stride}", "{id} * {stride}", "{id} * (n & 63)", "{index}");
        let element =
            self.at(&input, &start, self.dice.pick(&["k", "k", "k", "k * 2", "k * items", "(110 - k)"]));
        let (read, from) = self.number_within(element, &input.element, -1);
        if let Some((array, ty)) = written {
            let other = self
                .array(|other| other.element == array.element && other.row_length() == array.row_length())?;
            let old = self.own(&other, self.dice.pick(&["k", "k", "k + 1", "1"]));
            let new = wrapping(ty, &old, self.dice.pick(&["+", "-"]), &self.convert(&read, from, ty));
            let store = format!("{} = {new};", self.own(&array, self.dice.pick(&["k", "k", "k + 1", "0"])));
            let x = self.convert(&read, from, UINT);
            let body = any_of!(self;
                "{store}", "{store}", "{store}", "if ({x} & 2) {{ {store} }}", "if (k != d) {{ {store} }}",
                "if (({x} & 15) == 3) {{ break; }}\n{store}", "{store}\nif (({x} & 15) == 3) {{ break; }}",
                "{store}\nh += {x};");
            return Some(format!("for ({counter} {head}) {{\n{body}\n}}\n"));
        }
        let ty = self.dice.pick(&[UINT, UINT, ULONG, Scalar::Ushort.times(1)]);
        let x = self.convert(&read, from, ty);
        let body = any_of!(self;
            "s += {x};", "s -= {x};", "s ^= {x} + (uint)k;", "s = s * 3u + {x};", "if ({x} > s) {{ s = {x}; }}",
            "if ({x} & 4) {{ s += k; }}", "s = {x} - s;", "if (({x} & 15) == 3) {{ break; }}\ns += k;", "s = {x};",
            "s += {x} * noise[{x} & 63];", "if (k < m) {{ s += {x}; }}", "if (s & 8) {{ continue; }}\ns += {x};",
            "if (k == d) {{ break; }}\ns += {x};");
        Some(format!("{{\n{ty} s = h;\nfor ({counter} {head}) {{\n{body}\n}}\n{}}}\n", digest("s", ty)))
    }

    /// A butterfly's pair, or its like, from an input of any type.
    pub fn butterfly(&self) -> Option<String> {
        let (array, id) = (self.input(), self.id());
        let half = any_of!(self; "1", "2", "4", "8", "32", "(1 << (n & 3))", "(1 << (d & 7))", "3");
        let low = any_of!(self;
            "(2 * {id} - ({id} & ({half} - 1)))", "({id} / {half} * 2 * {half} + {id} % {half})", "({id} ^ {half})",
            "(({id} & ~({half} - 1)) << 1 | {id} & ({half} - 1))", "({id} & ~{half})");
        let pair = ["0", &half].map(|offset| self.digest_element(self.at(&array, &low, offset), &array));
        Some(format!(
            "if ({}) {{\n{}}}\n",
            self.dice.pick(&["1", "1", "gid < m", "gid != d"]),
            join(pair, "")
        ))
    }

    /// The operands of `vloadn` or `vstoren` for `width` elements of a row or an input.
    fn vector_operands(&self, array: &Array, width: u64) -> String {
        match array.rows() {
            Some(rows) => format!("0, &{}", self.own(array, self.index(rows.length - width + 1, 0))),
            None => {
                format!("{}, &{}", self.input_index(), self.at(array, &self.dice.below(3).to_string(), "0"))
            }
        }
    }

    /// Loads a vector from an array of `stored` scalars, and mixes it into `h` or stores it into a row.
    fn move_components(&self, stored: Scalar, seen: Number, infix: &str) -> Option<String> {
        let (width, name) = (seen.width as u64, format!("{infix}{}", width_suffix(seen.width)));
        let has_room =
            |array: &Array| array.rows().is_some_and(|rows| rows.step.is_none() && rows.length >= width);
        let holds = |array: &Array| array.element == stored.times(1).into();
        let source =
            self.array(|array| holds(array) && (has_room(array) || matches!(array.usage, Usage::Input)))?;
        let value = format!("vload{name}({})", self.vector_operands(&source, width));
        Some(match self.array(|array| holds(array) && has_room(array)).filter(|_| self.dice.percent(70)) {
            Some(target) => {
                format!(
                    "vstore{name}({}, {});\n",
                    wrapping(seen, &value, "+", &self.leaf(seen, 0)),
                    self.vector_operands(&target, width)
                )
            }
            None => digest(&value, seen),
        })
    }

    pub fn move_vector(&self) -> Option<String> {
        let scalar = self.array(|array| array.element.number().is_some())?.element.number()?.scalar;
        self.move_components(scalar, scalar.times(self.dice.pick(&[2, 3, 3, 4, 4, 8, 16])), "")
    }

    pub fn move_halves(&self) -> Option<String> {
        self.move_components(
            Scalar::Half,
            Scalar::Float.times(self.dice.pick(&[1, 1, 1, 2, 3, 4, 8])),
            "_half",
        )
    }

    /// Gantry defines a word at any place in a private array of bytes.
    pub fn misaligned_word(&self) -> Option<String> {
        let array = self.array(|array| {
            array.space == "private" && array.element.size() == 1 && array.row_length() >= 8
        })?;
        let ty = self.dice.pick(&INTEGERS[2..]).times(1);
        let word =
            format!("*({ty} *)({} + {})", array.name, self.index(array.row_length() - ty.size() + 1, 1));
        Some(if self.dice.percent(60) {
            digest(&word, ty)
        } else {
            format!("{word} = {};\n", self.expression(ty, 1))
        })
    }
}
