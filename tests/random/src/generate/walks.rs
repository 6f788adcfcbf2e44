//! Loops that follow trees, lists of indices and compressed rows.

use super::{Generator, join};

impl Generator {
    /// A loop over a node's children, which may descend through a stack, skip, or leave.
    pub fn tree_walk(&self) -> Option<String> {
        let (ty, step) =
            (self.dice.pick(&["int", "int", "uint", "long", "uchar"]), self.dice.pick(&[1, 1, 1, 2]));
        let (first, children) = (self.dice.pick(&[0, 0, 1]), self.dice.pick(&[2, 3, 4, 4, 8, 8, 9, 10]));
        let (end, restart) = (
            first + step * children,
            any_of!(self; "{first}", "{first}", "{first} + {step}", "child >> 4 & 1"),
        );
        let descend = format!(
            "if ((child & 6) == 0 && depth < 2) {{\nparents[depth] = parent;\nturns[depth++] = turn;\n\
             parent = child >> 8 & 7;\nturn = {restart};\ncontinue;\n}}\n"
        );
        let descend = self.dice.pick(&[&descend[..], &descend, ""]);
        let more = any_of!(self; "", "", "if (child % 37 == 0) {{\nbreak;\n}}\n", "if (child & 8) {{\nturn += {step};\n}}\n",
            "for (uint j = 0; j < (child & 48); j += 16) {{\nh += noise[j + turn];\n}}\n", "if (turn == 2) {{\nh ^= noise[parent];\n}}\n");
        let onward = any_of!(self;
            "turn += {step};\nwhile (turn >= {end} && depth) {{\nparent = parents[--depth];\nturn = turns[depth] + {step};\n}}\n\
             if (turn >= {end}) {{\nbreak;\n}}\n",
            "while (1) {{\nturn += {step};\nif (turn < {end}) {{\nbreak;\n}}\nmore = depth > 0;\nif (!more) {{\nbreak;\n}}\n\
             parent = parents[--depth];\nturn = turns[depth];\n}}\n");
        Some(format!(
            "{{\nuint parents[2], parent = gid & 7;\n{ty} turns[2], turn = {first};\nint depth = 0;\nbool more = 1;\n\
             while (more) {{\nuint child = noise[(parent * 8 + (uint)turn) & 63];\n\
             if (child & 1) {{\nh = h * 31 + child + (uint)turn;\n{descend}{more}}}\n{onward}}}\n\
             h += (uint)turn + 16 * parent + 256 * depth;\n}}\n"
        ))
    }

    /// Long turns that look up a table through a list of indices, which ends where the loop does.
    pub fn listed_lookups(&self) -> Option<String> {
        let (ty, turns) = (self.dice.pick(&["int", "long"]), any_of!(self; "(n & 7)", "(d & 3) + 2", "11"));
        let head = any_of!(self; "for ({ty} k = 0; k < {turns}; k++)", "for ({ty} k = (int)({turns}) - 1; k >= 0; k--)");
        let place = any_of!(self; "k * items + gid", "k * 64 + gid", "k * 8 + gid");
        let index =
            any_of!(self; "order[{place}]", "order[{place}]", "order[{place}] * 3", "noise[{place}] & 63");
        let leave =
            any_of!(self; "", "", "", "if (k == n) {{\nbreak;\n}}\n", "if (k == 1) {{\ncontinue;\n}}\n");
        let work = join(
            (0..self.dice.pick(&[4, 24, 40]))
                .map(|round| format!("h = h * 31 + (h >> {}) + x;\n", round % 13 + 1)),
            "",
        );
        Some(format!("{head} {{\n{leave}uint x = noise[{index}];\n{work}}}\n"))
    }

    /// A row whose start and end are read from a list.
    pub fn compressed_row(&self) -> Option<String> {
        let (array, row) = (self.input(), any_of!(self; "gid", "gid", "(noise[gid] & 31)"));
        let read = self.digest_element(self.at(&array, "k", "0"), &array);
        let [start, end] =
            [0, 1].map(|next| format!("(int)(({row} + {next}) * 4 + (noise[{row} + {next}] & 3))"));
        Some(format!("for (int k = {start}, last = {end}; k < last; k++) {{\n{read}}}\n"))
    }
}
