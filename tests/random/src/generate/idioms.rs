//! Short pieces of code in the shapes that single optimisations look for, and near misses of those.

use super::expressions::digest;
use super::{Generator, join};
use crate::number::{Number, Scalar, UINT};

impl Generator {
    /// An element of an input, at `k` in a row of the work-item's own, as this type.
    fn along_row(&self, ty: Number) -> String {
        let (input, id, stride) = (self.input(), self.id(), self.dice.pick(&[1, 16, 40, 70]));
        let start = any_of!(self; "{id} * {stride}", "{id} * {stride}", "{id} * (n & 63)", "0");
        let (read, from) = self.number_within(self.at(&input, &start, "k"), &input.element, -1);
        self.convert(&read, from, ty)
    }

    fn row_length(&self) -> String {
        any_of!(self; "n", "d", "(n & 63) + 9", "(gid & 31)", "19", "40", "64")
    }

    /// A test of an id against a bound, perhaps where the id wraps within a bundle.
    pub fn guarded_access(&self) -> Option<String> {
        let test = || {
            let scalar =
                self.dice.pick(&[Scalar::Int, Scalar::Int, Scalar::Uint, Scalar::Long, Scalar::Ulong]);
            let (unsigned, top) = (scalar.unsigned(), 1u64 << (scalar.bits() - 1));
            let edge = self.dice.pick(&[0, 0, 0, top, top - 21, u64::MAX - 20, u64::MAX - 63]);
            let step = self.dice.pick(&["1", "1", "1", "3", "-1", "-2"]);
            let moving =
                format!("({scalar})(({unsigned})gid * ({unsigned}){step} + ({unsigned}){edge:#x}uL)");
            let bound = format!(
                "({scalar})(({unsigned}){} + ({unsigned}){edge:#x}uL)",
                any_of!(self; "m", "n", "0", "32", "-9")
            );
            let relation = self.dice.pick(&["<", "<", "<=", "==", "!=", ">", ">="]);
            any_of!(self; "({moving} {relation} {bound})", "({bound} {relation} {moving})")
        };
        let (a, b, other) = (test(), test(), self.condition(0));
        let condition = any_of!(self; "{a}", "{a}", "{a} && {b}", "{a} || {b}", "!({a} || {b}) && n > 2", "{a} && {other}");
        let (yes, no) = (self.columns()?, self.look_up()?);
        Some(
            any_of!(self; "if ({condition}) {{\n{yes}}}\n", "if ({condition}) {{\n{yes}}} else {{\n{no}}}\n"),
        )
    }

    /// A loop that flags steer, so that many edges decide the branch that they lead to.
    pub fn steered_loop(&self) -> Option<String> {
        let step = || {
            let (test, state, work) =
                (self.condition(1), self.dice.below(3), self.look_up().unwrap_or_default());
            any_of!(self;
                "if ({test}) {{\n{work}more = 0;\n}}\n", "if ({test}) {{\n{work}state = {state};\ncontinue;\n}}\n",
                "if (state == {state}) {{\n{work}state = (state + 1) % 3;\n}}\n", "if (more && {test}) {{\n{work}}}\n",
                "found = {test};\nif (found && h % 3) {{\n{work}}}\nif (!found) {{\nh += noise[turns];\n}}\n",
                "while (++state < 4 && {test}) {{\n{work}}}\nif (state >= 4) {{\nstate = 0;\nmore = found;\n}}\n")
        };
        let body = join((0..self.dice.pick(&[2, 3, 4])).map(|_| step()), "");
        let head = any_of!(self; "more", "more", "state != 2", "more && state != 1");
        Some(format!(
            "{{\nbool more = 1, found = 0;\nint state = 0, turns = 0;\nwhile ({head}) {{\n\
             if (++turns > 5) {{\nbreak;\n}}\n{body}}}\nh = h * 31 + state + 4 * turns + 64 * found + 128 * more;\n}}\n"
        ))
    }

    /// A loop that ends at a limit that all work-items share, or sooner by each one's own data.
    pub fn converging_loop(&self) -> Option<String> {
        let (ty, step) =
            (self.dice.pick(&["int", "int", "uint", "long", "short"]), self.dice.pick(&[1, 1, 1, 3, -1]));
        let (start, turns) = (any_of!(self; "20", "(n & 3) + 20"), any_of!(self; "(n & 15)", "(d & 7)", "9"));
        let shared = format!("k {} 20 + {step} * {turns}", if step > 0 { "<" } else { ">" });
        let own = any_of!(self; "(x & 7) != 3", "x % 5 != 0 && (x & 24) != 0", "(noise[x & 63] & 3) != 0");
        let (work, kept) = ("x = (x * 0x9e3779b9u + 1) >> 3;", any_of!(self; "k", "k", "k + x", "last"));
        let whole = any_of!(self;
            "for (; {shared} && {own}; k += {step}) {{ {work} last = 2 * k + 1; }}",
            "while ({own} && {shared}) {{ {work} k += {step}; }}",
            "do {{ {work} last = k; k += {step}; }} while ({shared} && {own});",
            "for (; {shared}; k += {step}) {{ {work} if ({own}) {{ last = k; }} else if (x & 64) {{ break; }} }}");
        let guard = any_of!(self; "1", "1", "gid < m", "h & 2");
        Some(format!(
            "if ({guard}) {{\nuint x = h + gid;\n{ty} k = {start}, last = 7;\n{whole}\nh = h * 31 + (uint)({kept});\n}}\n"
        ))
    }

    /// A loop that the work-items of a group share out, whose counter is taken apart.
    pub fn shared_loop(&self) -> Option<String> {
        let (ty, axis) = (self.dice.pick(&["int", "int", "uint", "size_t", "short"]), self.dice.below(2));
        let (id, size) = (format!("get_local_id({axis})"), format!("get_local_size({axis})"));
        let start = any_of!(self; "{id}", "{id}", "{id} + 3", "{id} - 2", "2 * {id}", "{id} / 2");
        let step = any_of!(self; "{size}", "{size}", "2 * {size}", "64", "7");
        let end = any_of!(self; "4 * {size}", "3 * {size} + 5", "{size} / 2", "100", "256", "(n & 63)");
        let (period, relation) = (self.dice.pick(&[4, 10, 18, 64, 256]), self.dice.pick(&["<", "<", "<="]));
        let part =
            any_of!(self; "k / {period} * 99 + k % {period}", "(k >> 6) * 99 + (k & 63)", "noise[k & 15]");
        let leave = any_of!(self; "", "", "if (h % 5 == 0) {{ break; }}\n", "if (h & 1) {{ continue; }}\n");
        (!self.range.leaves_group_size).then(|| format!(
            "for ({ty} k = {start}; k {relation} ({ty})({end}); k += {step}) {{\n{leave}h = h * 31 + (uint)({part});\n}}\n"
        ))
    }

    /// A small natural number that is made from local ids and constants.
    fn local_index(&self, depth: u32) -> String {
        let axis = self.dice.below(self.range.dimensions as u64);
        let Some(depth) = depth.checked_sub(1) else {
            let ty = self.dice.pick(&["int", "int", "uint", "size_t", "long"]);
            return format!("({ty})get_local_id({axis})");
        };
        let (a, b) = (self.local_index(depth), self.local_index(0));
        let k = self.dice.pick(&[1, 2, 3, 4, 6, 7, 8, 15, 16, 31, 64]);
        any_of!(self;
            "{a}", "({a} & {k})", "({a} & ~{k})", "({a} ^ {k})", "({a} | {k})", "({a} >> ({k} & 3))", "({a} / {k})",
            "({a} % {k})", "({a} * ({k} & 7) + {b})", "({a} + {b} * {k})", "({a} + n % 5 + 5)", "({b} + ({a} & {k}))",
            "(uchar)({a} + 250)", "clamp((int)({a} + get_group_id({axis})) - {k}, 0, 40)", "min((uint){a}, (uint)d + {k})")
    }

    /// Reads at distances that the lane alone decides, perhaps under a test or in a loop that it decides too.
    pub fn fixed_pattern(&self) -> Option<String> {
        let (array, index, test) =
            (self.input(), self.local_index(self.dice.pick(&[1, 2, 3])), self.local_index(1));
        let taps = self.dice.sample(0..9, self.dice.pick(&[1, 2, 4]));
        let read = |tap: &u32| self.digest_element(self.at(&array, "at", &tap.to_string()), &array);
        let (reads, step) = (join(taps.iter().map(read), ""), any_of!(self; "1", "8", "64", "(d & 7) + 1"));
        let body = any_of!(self;
            "{reads}", "{reads}", "if ({test} < 5) {{\n{reads}}}\n", "if ({test} & 2) {{\nh++;\n}} else {{\n{reads}}}\n",
            "if (h & 4) {{\n{reads}}}\n", "for (int k = n & 3; k < 4; k++) {{\n{reads}h += at & 12;\nat += {step};\n}}\n",
            "for (; at < 70; at += 9) {{\n{reads}}}\n");
        let kept = any_of!(self; "{index} & 255", "min((int){index}, 255)");
        (!self.range.leaves_group_size).then(|| format!("{{\nint at = {kept};\n{body}}}\n"))
    }

    /// A long run of arithmetic on a small state.
    pub fn hash_rounds(&self) -> Option<String> {
        let round = |number: usize| {
            let [a, b, c, e] = [0, 1, 2, 3].map(|word| format!("w{}", (word + number) % 4));
            let mixed = any_of!(self;
                "({b} & {c}) | ({b} & {e}) | ({c} & {e})", "({b} & {c}) ^ ({e} & {b})", "{b} ^ {c} ^ {e}", "({b} & {c}) | (~{b} & {e})");
            format!("{a} = rotate({a} + ({mixed}) + {number}, {}u);\n", self.dice.below(32))
        };
        let rounds = join((0..self.dice.pick(&[3, 16, 24])).map(round), "");
        Some(format!(
            "{{\nuint w0 = h, w1 = gid, w2 = h * 77, w3 = n;\n{rounds}h += w0 ^ w1 ^ w2 ^ w3;\n}}\n"
        ))
    }

    /// A test of data round one of a counter, with little work on one side.
    pub fn nested_tests(&self) -> Option<String> {
        let (data, counter) = (self.along_row(UINT), any_of!(self; "k == 3", "k & 1", "k < d"));
        let (little, much) =
            (any_of!(self; "c++;", "c = k;", "c = noise[k] > c ? noise[k] : c;"), self.look_up()?);
        let inner = any_of!(self;
            "if ({counter}) {{ {little} }} else {{\n{much}}}", "if ({counter}) {{\n{much}continue;\n}}\n{little}");
        Some(format!(
            "{{\nuint c = 0;\nfor (int k = 0; k < (n & 7) + 2; k++) {{\nif ({data} & 1) {{\n{inner}\n}}\n}}\nh += c;\n}}\n"
        ))
    }

    /// A step of long multiplication, whose first sum or carry is sometimes seen elsewhere too.
    fn three_terms(&self) -> String {
        let (first, second) = (any_of!(self; "high", "~b"), any_of!(self; "low < part", "low < before"));
        let seen = any_of!(self; "", "", "h += part;", "h += part < ~b;", "h += low < part;", "h += count;");
        format!(
            "ulong part = high + ~b, before = low, count = a + (part < {first});\nlow += part;\nhigh = count + ({second});\n{seen}\n"
        )
    }

    /// Both halves of a product, and the carry out of a sum.
    pub fn whole_product(&self) -> Option<String> {
        let (ty, any) =
            (self.dice.pick(&[Scalar::Ulong, Scalar::Ulong, Scalar::Long]), Scalar::Ulong.times(1));
        let (a, b) =
            (self.expression(any, 1), any_of!(self; "a", "a * 0x9e3779b97f4a7c15uL + h", "(uint)h", "n"));
        let (high, low) = (
            any_of!(self; "({ty})a, ({ty})b", "({ty})b, ({ty})a"),
            self.dice.pick(&["a * b", "b * a", "a * a"]),
        );
        let more = any_of!(self; "", "low += b;\nhigh += low < b;\n", "b += low;\nhigh = high * 38 + (b < low);\nlow += b;\nhigh += b > low;\n");
        let three_terms = self.dice.pick(&[String::new(), self.three_terms()]);
        Some(format!(
            "{{\nulong a = {a}, b = {b}, high = mul_hi({high}), low = {low} + a;\nhigh += low < a;\n{more}{three_terms}{}{}}}\n",
            digest("high", any),
            digest(self.dice.pick(&["low", "(low << 32 | high & 0xffffffff)"]), any)
        ))
    }

    /// Variables that hand a value along, one place in each turn.
    pub fn delay_line(&self) -> Option<String> {
        let (length, ty) =
            (self.dice.pick(&[3, 4, 4, 8, 8, 16]), self.dice.pick(&[Scalar::Uint, Scalar::Ulong]).times(1));
        let (x, last, tap) = (self.along_row(ty), length - 1, self.dice.below(length));
        let declared =
            join((0..length).map(|place| format!("t{place} = {}", any_of!(self; "h + {place}", "7"))), ", ");
        let moves = join((0..last).map(|place| format!("t{place} = t{};\n", place + 1)), "");
        let newest = any_of!(self; "t0 * 3 + {x}", "t0 ^ {x}", "{x}", "t0 + t{tap} + {x}", "t0");
        Some(format!(
            "{{\n{ty} {declared};\nfor (int k = 0; k < {}; k++) {{\n{ty} t = {newest};\n{moves}t{last} = t;\n}}\n{}}}\n",
            self.row_length(),
            join((0..length).map(|place| digest(&format!("t{place}"), ty)), "")
        ))
    }

    /// Float sums that are exact in any order.
    pub fn exact_sum(&self) -> Option<String> {
        let ty = self.dice.pick(&[Scalar::Float, Scalar::Float, Scalar::Double]);
        let body = any_of!(self;
            "s += x;", "s += x * x;", "s -= x;\nt += x * 2;", "if (x > 0) {{ s += x; }}", "s = x - s;", "s += x;\nt = s;",
            "if (x > 0) {{ s += x; }} else {{ t = x + t; }}", "s += x;\nif (s > 99) {{ break; }}", "s = x < 0 ? x : s + x;",
            "s += x;\nh += (int)s;");
        let sum = || {
            let x = self.along_row(Scalar::Char.times(1));
            format!("for (int k = 0; k < {}; k++) {{\n{ty} x = {x};\n{body}\n}}\n", self.row_length())
        };
        let (first, second) = (sum(), sum());
        let loops = any_of!(self; "{first}", "{first}{second}", "for (int j = 0; j < 2 + (n & 1); j++) {{\n{first}}}\n");
        Some(format!("{{\n{ty} s = gid & 7, t = 1;\n{loops}{}}}\n", digest("(int)(s + 3 * t)", UINT)))
    }
}
