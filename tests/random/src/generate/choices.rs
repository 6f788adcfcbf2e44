//! Idioms that choose between values without a branch, or could, and near misses of those.

use super::expressions::digest;
use super::{Generator, join};
use crate::number::{Scalar, UINT};

impl Generator {
    /// Several conditions that each guard a load of one element, which may change between them.
    pub fn repeated_load(&self) -> Option<String> {
        let arrays = [self.array(|_| true)?, self.array(|_| true)?];
        let elements =
            arrays.each_ref().map(|array| self.number_within(self.readable(array, 0), &array.element, -1));
        let (key, period) = (self.expression(UINT, 1), self.dice.pick(&[2, 4, 4, 5]));
        let guarded = |case: u32| {
            let ((element, ty), other) = (&elements[usize::from(self.dice.percent(25))], self.condition(0));
            let test = any_of!(self; "key == {case}", "key == {case}", "key != {case}", "key < {case}", "{other}", "s & 1");
            let value = self.convert(element, *ty, UINT);
            let between = self.dice.percent(10).then(|| self.interleave()).flatten().unwrap_or_default();
            between
                + &any_of!(self; "s = s * 3 + ({test} ? {value} : {case});\n", "if ({test}) {{ s += {value}; }}\n",
                "s ^= {test} ? 7 : {value};\n")
        };
        let loads = join((0..self.dice.pick(&[2, 4, 5])).map(guarded), "");
        Some(format!("{{\nuint key = {key} % {period}, s = 1;\n{loads}h += s;\n}}\n"))
    }

    /// A sum or difference that is made in 64 bits, clamped, and cut back to 32.
    pub fn saturation(&self) -> Option<String> {
        let ty = self.dice.pick(&[Scalar::Int, Scalar::Int, Scalar::Uint]);
        let operand = || {
            let own = if self.dice.percent(85) {
                ty
            } else {
                self.dice.pick(&[Scalar::Int, Scalar::Uint, Scalar::Ushort])
            };
            let any = self.expression(own.times(1), 1);
            any_of!(self; "{any}", "({own})(h * 0x9e3779b9u)", "({own})((uint)gid * 0x1fffffffu)", "({own})((uint)gid - 9)")
        };
        let limits =
            [["-0x80000000L", "0x7fffffffL"], ["0L", "0xffffffffL"], ["-0x7fffffffL", "0x80000000L"]];
        let [low, high] = limits[if self.dice.percent(10) { 2 } else { usize::from(ty == Scalar::Uint) }];
        let (a, sign, b) = (operand(), self.dice.pick(&["+", "-"]), operand());
        let clamped = any_of!(self;
            "s > {high} ? {high} : s", "max(s, {low})", "min(max(s, {low}), {high})", "max(min(s, {high}), {low})",
            "min((ulong)s, (ulong){high})", "convert_{ty}_sat(s)");
        Some(format!("{{\nlong s = (long){a} {sign} {b};\nh = h * 31 + (uint)({clamped});\n}}\n"))
    }

    /// Flags that are multiplied, and tests for neighbouring numbers.
    pub fn flag_arithmetic(&self) -> Option<String> {
        let ty = self.dice.pick(&[Scalar::Uint, Scalar::Ulong, Scalar::Uchar]);
        let (x, a, b) = (self.expression(ty.times(1), 1), self.condition(0), self.condition(0));
        let first = self.dice.pick(&[0, 1, 3, 254, -2]);
        let cases = self.dice.sample(first..first + 5, self.dice.pick(&[2, 4, 5]));
        let any =
            join(cases.iter().map(|case| format!("key == ({ty}){case}")), self.dice.pick(&[" || ", " | "]));
        let value = any_of!(self; "key * ({a} ? 1u : 0u)", "(uint)!({a}) * (uint)!({b}) * key", "({any})", "(key < 3 || {any})");
        let small = any_of!(self; "{x}", "{x} & 3", "({ty})({x} % 7 + ({ty}){first})");
        Some(format!("{{\n{ty} key = {small};\n{}}}\n", digest(&format!("({ty})({value})"), ty.times(1))))
    }

    /// The largest or least of some magnitudes, any of which may be NaN, or a quotient by a power of two.
    pub fn float_scales(&self) -> Option<String> {
        let ty = self.dice.pick(&[Scalar::Float, Scalar::Double]).times(1);
        let step = |_| {
            let (x, count) = (self.expression(ty, 1), any_of!(self; "gid", "h", "n"));
            let (extreme, x) = (self.dice.pick(&["fmax", "fmin"]), any_of!(self; "{x}", "sqrt({x})"));
            let power = any_of!(self;
                "(1u << {count})", "as_int(1u << {count})", "(1uL << {count})", "as_long(1uL << {count})", "(2u << {count})");
            any_of!(self;
                "t = {extreme}(t, fabs({x}));\n", "t = {extreme}(fabs({x}), t);\n", "t = {extreme}(t, ({ty})h);\n",
                "t = {extreme}(({ty})-1.5f, {x}) + 0;\n", "t = {x} / ({ty}){power} + 0;\n")
        };
        let (start, steps) = (any_of!(self; "0", "0", "3", "h"), join((0..3).map(step), ""));
        Some(format!("{{\n{ty} t = {start};\n{steps}{}}}\n", digest("t", ty)))
    }
}
