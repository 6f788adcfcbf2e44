//! Chooses statements, and writes the simple ones. Here, work-items need not be in step.

use super::Feature::{self, *};
use super::expressions::digest;
use super::{Generator, join};
use crate::number::{INT, Scalar, UINT};

/// Gives `None` if the function has nothing that the statement needs.
type Simple = fn(&Generator) -> Option<String>;

const SIMPLE: [(Feature, usize, Simple); 39] = [
    (Atomics, 3, Generator::atomic),
    (Branches, 1, Generator::leave),
    (Columns, 4, Generator::columns),
    (Columns, 2, Generator::butterfly),
    (Columns, 1, Generator::far_strides),
    (Columns, 2, Generator::fixed_pattern),
    (Cooperation, 1, Generator::clamped_read),
    (Floats, 1, Generator::float_scales),
    (Gotos, 3, Generator::goto),
    (Halves, 2, Generator::move_halves),
    (Helpers, 3, |generator| generator.call(false)),
    (Idioms, 2, Generator::converging_loop),
    (Idioms, 1, Generator::delay_line),
    (Idioms, 2, Generator::exact_sum),
    (Idioms, 3, Generator::fixed_pattern),
    (Idioms, 1, Generator::flag_arithmetic),
    (Idioms, 2, Generator::guarded_access),
    (Idioms, 1, Generator::hash_rounds),
    (Idioms, 1, Generator::nested_tests),
    (Idioms, 2, Generator::repeated_load),
    (Idioms, 2, Generator::saturation),
    (Idioms, 2, Generator::shared_loop),
    (Idioms, 2, Generator::steered_loop),
    (Idioms, 3, Generator::tree_walk),
    (Idioms, 1, Generator::whole_product),
    (Images, 4, Generator::image_access),
    (LargeBases, 2, Generator::look_up),
    (Misalignment, 3, Generator::misaligned_word),
    (Pointers, 2, Generator::repoint),
    (Punning, 3, Generator::interleave),
    (Records, 2, Generator::copy_record),
    (RowLoops, 4, Generator::row_loop),
    (RowLoops, 1, Generator::compressed_row),
    (Rows, 3, Generator::interleave),
    (Rows, 2, Generator::update_row),
    (Tables, 2, Generator::listed_lookups),
    (Tables, 2, Generator::look_up),
    (Variables, 1, Generator::partly_set),
    (VectorAccesses, 3, Generator::move_vector),
];

impl Generator {
    pub fn block(&mut self, depth: u32, most: u64) -> String {
        join((0..=self.dice.below(most)).map(|_| self.statement(depth)), "")
    }

    fn statement(&mut self, depth: u32) -> String {
        self.scope.budget -= 1;
        let label = self.place_label();
        let compound = if depth > 0 && self.scope.budget > 0 && self.dice.percent(40) {
            self.compound(depth - 1)
        } else {
            None
        };
        let mut options: Vec<Simple> = vec![|_| None, |_| None, Self::look_up];
        options.extend(
            SIMPLE
                .iter()
                .filter(|(feature, ..)| self.has(*feature))
                .flat_map(|&(_, weight, write)| vec![write; weight]),
        );
        label + &compound.or_else(|| self.dice.pick(&options)(self)).unwrap_or_else(|| self.assign())
    }

    fn assign(&self) -> String {
        let (mut place, mut ty) = self.place(1);
        if ty.width > 1 && self.dice.percent(25) {
            (place, ty) = (format!("{place}.s{:x}", self.dice.below(ty.width as u64)), ty.component());
        }
        let cannot_overflow = !ty.scalar.is_signed() || ty.scalar < Scalar::Int && ty.width == 1;
        let operators =
            [("=", true), ("+=", cannot_overflow), ("-=", cannot_overflow), ("^=", !ty.is_float())];
        let operator = self
            .dice
            .choose(operators.into_iter().filter(|(_, fits)| *fits))
            .map_or("=", |(operator, _)| operator);
        let value = self.expression(ty, if ty.width < 8 { self.dice.pick(&[1, 1, 2, 2, 3]) } else { 1 });
        format!("{place} {} {value};\n", if place == "h" { "+=" } else { operator })
    }

    fn copy_record(&self) -> Option<String> {
        let ty = self.dice.choose(&self.records)?;
        let object = |is_written: bool| match self
            .array(|array| array.element == *ty && (!is_written || array.rows().is_some()))
        {
            Some(array) if self.dice.percent(60) => Some(self.readable(&array, 0)),
            _ => self.find(ty),
        };
        let (target, a, b) = (object(true)?, object(false)?, object(false)?);
        let (condition, declared, value) = (self.condition(0), ty.declare("t"), self.initialiser(ty));
        Some(any_of!(self;
            "{target} = {a};\n", "{target} = {condition} ? {a} : {b};\n", "{{\n{declared} = {value};\n{target} = t;\n}}\n"))
    }

    fn repoint(&self) -> Option<String> {
        let (name, ty) = self.dice.choose(&self.scope.pointers)?;
        let other = &self.dice.choose(self.scope.pointers.iter().filter(|(_, pointee)| pointee == ty))?.0;
        let (address, second, condition) = (self.address(ty)?, self.address(ty)?, self.condition(0));
        Some(any_of!(self; "{name} = {address};\n", "{name} = {condition} ? {address} : {other};\n",
                "{name} = {condition} ? {address} : {second};\n", "h += {name} == {address};\n"))
    }

    /// A variable that only some paths set.
    fn partly_set(&self) -> Option<String> {
        let ty = self.number();
        let (used, value, again) = (digest("t", ty), self.expression(ty, 1), self.condition(0));
        let (bound, counted) = (self.bound(), self.convert("(gid + k)", INT, ty));
        let set = any_of!(self;
            "if (c) {{ t = {value}; }}\n",
            "for (int k = 0; k <= {bound}; k++) {{\nif (k && c) {{\n{used}}}\nif (c && (!k || {again})) {{ t = {counted}; }}\n}}\n");
        let bytes = self
            .dice
            .sample([0, 1, 2, 3, 6], 5)
            .into_iter()
            .map(|index| format!("t[{index}] = {};\n", self.leaf(UINT, 0)));
        Some(match self.dice.percent(25) {
            true => format!(
                "{{\n__attribute__((aligned(16))) uchar t[8];\n{}h += *(uint *)t + t[6];\n}}\n",
                join(bytes, "")
            ),
            false => format!(
                "{{\n{ty} t;\nbool c = {};\n{set}{}if (c) {{\n{used}}}\n}}\n",
                self.condition(0),
                self.assign()
            ),
        })
    }

    /// Each kind of update has eight cells of its own, so that their order does not matter.
    fn atomic(&self) -> Option<String> {
        let (value, kind, any) = (self.expression(UINT, 1), self.dice.below(13), self.index(8, 1));
        let index = any_of!(self; "0", "gid / 5 % 8", "(n & 7)", "{any}");
        let cell = |row: u64| format!("&totals[{} + {index}]", row * 8);
        Some(match kind {
            0..6 => {
                let name = ["add", "xor", "min", "max", "or", "and"][kind as usize];
                let cell = if self.sometimes(Cooperation, 50) {
                    cell(kind).replace("totals", "counts")
                } else {
                    cell(kind)
                };
                format!("atomic_{name}({cell}, {value});\n")
            }
            // Each ticket is drawn once, by whomever.
            6 => format!("{{\nuint t = atomic_inc({});\natomic_add(&totals[56], t * t);\n}}\n", cell(6)),
            7 if self.dice.percent(40) => format!(
                "{{\nvolatile global uint *p = {};\nuint rest = {value};\n\
                 do {{\nuint taken = atomic_xchg(p, 0u);\nrest = atomic_xchg(p, taken + rest);\n}} while (rest != 0u);\n}}\n",
                cell(0)
            ),
            7 => format!(
                "{{\nvolatile global uint *p = {};\nuint amount = {value}, seen = 0, old;\n\
                 while ((old = atomic_cmpxchg(p, seen, seen + amount)) != seen) {{ seen = old; }}\n}}\n",
                cell(0)
            ),
            // A slot of a bounded list is given back, which is no wait.
            8 => format!(
                "if ((atomic_inc(&totals[64 + gid]) ^ {value}) & 2) {{\natomic_sub(&totals[64 + gid], 1u);\n}} else {{\n\
                 out[gid] += 3;\n}}\n"
            ),
            // Nothing else touches this buffer, so its additions may wait until the tile ends.
            9..12 => format!("atomic_{}(&tallies[{index}], {value});\n", self.dice.pick(&["add", "sub"])),
            _ => format!(
                "h += atomic_{}(&totals[64 + gid], {value});\n",
                self.dice.pick(&["add", "sub", "xchg", "min", "xor"])
            ),
        })
    }
}
