//! Random statements. Every loop ends, and a barrier stands only where the whole group arrives together.
//!
//! Any one line, or any braced statement, can be deleted without making a race.

use super::expressions::{INT, Ty, UINT};
use super::program::{Enclosing, Generator};

impl Generator {
    pub fn statements(&mut self, depth: usize, most: usize) {
        for _ in 0..=self.random.below(most) + depth / 3 {
            self.budget = self.budget.saturating_sub(1);
            match self.random.below(if depth == 0 || self.budget == 0 { 9 } else { 20 }) {
                0..3 if self.in_step => self.cooperate(),
                3 if !self.helpers.is_empty() => self.call(),
                4 => self.escape(),
                5 if self.random.one_in(2) => self.side_effect(),
                6 if self.random.one_in(2) => self.idiom(),
                9..13 => self.branch(depth - 1),
                13..18 => self.repeat(depth - 1),
                18 => self.switch(depth - 1),
                19 => self.tangle(depth - 1),
                _ => self.assign(),
            }
        }
    }

    /// Writes a braced body. The group stays in step only if all of it enters together.
    fn body(&mut self, opening: &str, together: bool, depth: usize, closing: &str) {
        self.line(opening);
        let outer = self.in_step;
        (self.in_step, self.indent) = (outer && together, self.indent + 1);
        self.statements(depth, 3);
        (self.in_step, self.indent) = (outer, self.indent - 1);
        self.line(closing);
    }

    fn assign(&mut self) {
        let ((place, ty), depth) = (self.place(1), self.random.pick(&[1, 2, 2, 3]));
        let value = self.expression(ty, if ty.width > 4 { 1 } else { depth });
        let operator =
            self.random.pick(if ty.is_float() { &["=", "+="] } else { &["=", "+=", "+=", "^="][..] });
        self.line(&format!("{place} {operator} {value};"));
    }

    fn side_effect(&mut self) {
        let (value, index) = (self.expression(UINT, 1), self.index("4", 1));
        let statement = match self.random.below(6) {
            0 => format!("atomic_add(totals + ({index}), {value});"),
            1 => format!("atomic_max(totals + 4 + ({index}), {value});"),
            2 => format!("atomic_xor(totals + 8, {value});"),
            3 if self.shares => format!("atomic_add(tile + SIZE + ({index}), {value});"),
            4 => format!("records[{value} & 1] = records[({index}) & 1];"),
            _ => format!("vstore4({}, ({index}) & 1, list);", self.expression(Ty { width: 4, ..UINT }, 1)),
        };
        self.line(&statement);
    }

    /// Accesses in the patterns that the vectoriser treats specially: rows, fields and windows.
    fn idiom(&mut self) {
        let (sum, element) =
            (self.variables[1].0.clone(), self.random.pick(&["uchar", "short", "uint", "uint", "ulong"]));
        let (data, stride) = (format!("((global const {element} *)in)"), self.random.pick(&[1, 2, 3, 3]));
        let (row, id) =
            (self.index("16", 0), self.random.pick(&["gid", "(uint)gid", "(size_t)gid", "(items - gid)"]));
        let length = match self.random.below(3) {
            0 => format!("({} & 31)", self.expression(INT, 0)),
            1 => format!("({} & 31)", self.uniform(1)),
            _ => self.random.pick(&["8", "19", "40"]).into(),
        };
        let mut fields = |count: usize, text: &dyn Fn(usize) -> String| {
            let first = self.random.below(count);
            let order = (0..count).map(|field| (first + field) % count);
            order.filter(|_| !self.random.one_in(5)).map(text).collect::<Vec<_>>().join(" ")
        };
        let choices = [
            format!(
                "for (int k = 0, end = {length}; k < end; k++) {sum} = {sum} * 3 + {data}[{id} * {stride} + k];"
            ),
            format!(
                "for (int k = ({row}) * 9, end = k + {length}; k < end; k++) {sum} += {data}[k] * table[in[k] & 63];"
            ),
            format!("for (int k = 0, end = {length}; k < end; k++) {sum} ^= {data}[k + ({row})];"),
            format!("for (int k = 0; k < ({length} & 7); k++) work[OWN(1)] += {data}[k * 3 + gid];"),
            format!("for (int k = 0; k < ({length} & 7); k++) ROW[k] += {data}[k + gid];"),
            format!("for (int k = -2; k <= 2; k++) {sum} += {data}[clamp(gid + k, 0, n)] * k;"),
            format!(
                "{{ {} }}",
                fields(stride + 1, &|at| format!("{sum} = {sum} * 5 + {data}[{id} * {stride} + {at}];"))
            ),
            format!("{{ {} }}", fields(4, &|at| format!("{sum} = {sum} * 5 + {data}[({row}) * 4 + {at}];"))),
            format!("{{ {} }}", fields(4, &|at| format!("((global {element} *)ROW)[{at}] = {sum} + {at};"))),
            format!("{{ {} }}", fields(8, &|at| format!("work[OWN({at})] += {sum} >> {at};"))),
        ];
        let statement = self.random.pick(&choices);
        self.line(&statement);
    }

    /// A statement that needs the whole group.
    fn cooperate(&mut self) {
        let (value, target) = (self.expression(UINT, 2), self.variables[1].0.clone());
        if self.sub_groups && (!self.shares || self.random.one_in(2)) {
            let call = self.random.pick(&[
                "sub_group_reduce_add(#)",
                "sub_group_scan_inclusive_max(#)",
                "sub_group_scan_exclusive_add(#)",
                "sub_group_broadcast(#, 0)",
                "sub_group_any(# & 64)",
                "get_sub_group_local_id() + get_sub_group_size() * #",
            ]);
            return self.line(&format!("{target} += {};", call.replace('#', &value)));
        }
        let (array, guard) = (self.random.pick(&["tile", "scratch", "board"]), self.condition(0));
        let own = self.random.pick(&["lid", "lid", "size - 1 - lid", "(lid + 3) % size"]);
        let statement = match self.random.below(8) {
            0 => "SYNC;".into(),
            1 => format!("{} = {};", self.random.pick(&["u0", "u1"]), self.uniform(2)),
            2 => format!("SYNC; {target} += tile[SIZE + (gid & 3)]; SYNC;"),
            3 => format!(
                "for (int s = size / 2; s > 0; s /= 2) {{ SYNC; if (lid < s) {array}[lid] += {array}[lid + s]; }} SYNC;"
            ),
            4 => format!("{{ uint t = {value}; bool c = {guard}; SYNC; if (c) {array}[{own}] += t; SYNC; }}"),
            _ => format!("{{ uint t = {value}; SYNC; {array}[{own}] = t; SYNC; }}"),
        };
        self.line(&statement);
    }

    fn call(&mut self) {
        let helper = self.random.pick(&self.helpers);
        if helper.synchronises && !(self.in_step && self.shares) {
            return;
        }
        let group = if helper.synchronises { "GROUP_ARGS, " } else { "" };
        let lent = self.random.pick(&[
            "list",
            "list + 2",
            "pun.w",
            if self.generic { "ROW" } else { "list + (gid & 3)" },
        ]);
        let (argument, record) = (self.expression(INT, 1), self.index("2", 0));
        let call = format!("{}(ARGS, {group}{argument}, {lent}, records[{record}])", helper.name);
        let (name, ty) = self.random.pick(&self.variables);
        let value = self.convert(&call, helper.result, ty);
        self.line(&format!("{name} += {value};"));
    }

    fn escape(&mut self) {
        let jump = match (self.loops.last(), self.returns) {
            (Some(enclosing), _) if enclosing.in_step && !self.in_step => return,
            (_, Some(Some(ty))) if self.random.one_in(3) => format!("return {};", self.expression(ty, 1)),
            (_, Some(None)) if self.random.one_in(4) => {
                format!("{{ work[OWN(0)] = {}; return; }}", self.expression(UINT, 1))
            }
            (Some(_), _) => self.random.pick(&["break;", "continue;"]).into(),
            (None, _) => return,
        };
        let condition = if self.in_step { format!("{} & 1", self.uniform(1)) } else { self.condition(1) };
        self.line(&format!("if ({condition}) {jump}"));
    }

    fn branch(&mut self, depth: usize) {
        let together = self.random.one_in(3);
        let condition = if together { format!("{} & 1", self.uniform(1)) } else { self.condition(2) };
        self.body(&format!("if ({condition}) {{"), together, depth, "}");
        if self.random.one_in(2) {
            self.body("else {", together, depth, "}");
        }
    }

    fn repeat(&mut self, depth: usize) {
        let (counter, limit) = (self.fresh("i"), self.fresh("limit"));
        let (first, bound, together) = match self.random.below(6) {
            0 | 1 => ("0".into(), self.random.below(6).to_string(), true),
            2 => ("0".into(), format!("{} & 3", self.uniform(1)), true),
            3 => ("gid & 3".into(), format!("{} & 7", self.uniform(1)), false),
            _ => ("0".into(), format!("{} & 3", self.expression(INT, 1)), false),
        };
        let together = together && self.in_step && !self.random.one_in(3);
        let first: String = first;
        self.line(&format!("int {counter} = {first}, {limit} = {bound};"));
        let (opening, closing) = match self.random.below(6) {
            0 => (format!("while ({counter}++ < {limit}) {{"), "}".into()),
            1 => ("do {".into(), format!("}} while (++{counter} < {limit});")),
            2 if !together => {
                (format!("for (; {counter} < {limit} && {}; {counter}++) {{", self.condition(1)), "}".into())
            }
            3 => (
                format!("__attribute__((opencl_unroll_hint)) for (; {counter} < {limit}; {counter}++) {{"),
                "}".into(),
            ),
            _ => (format!("for (; {counter} < {limit}; {counter}++) {{"), "}".into()),
        };
        self.counters.push(counter.clone());
        self.uniforms.extend(together.then(|| counter.clone()));
        self.loops.push(Enclosing { in_step: together });
        self.body(&opening, together, depth, &closing);
        self.loops.pop();
        self.uniforms.retain(|name| *name != counter);
        self.counters.pop();
        if self.random.one_in(2) {
            let (target, index) =
                (self.variables[0].0.clone(), self.random.pick(&["#", "in[#]", "in[gid + #]"]));
            self.line(&format!("{target} += {};", index.replace('#', &counter)));
        }
    }

    fn switch(&mut self, depth: usize) {
        let selector = if self.random.one_in(3) { self.uniform(1) } else { self.expression(INT, 1) };
        self.line(&format!("switch ({selector} & 7) {{"));
        // A `continue` in here would leave the switch, so the loops around it are out of reach.
        let loops = std::mem::take(&mut self.loops);
        for label in ["case 0:", "case 2: case 3:", "default:", "case 6:"] {
            if !self.random.one_in(4) {
                let closing = self.random.pick(&["} break;", "} break;", "}"]);
                self.body(&format!("{label} {{"), false, depth.min(1), closing);
            }
        }
        self.loops = loops;
        self.line("}");
    }

    /// Labels that jump among each other, a bounded number of times, and so make irreducible flow.
    fn tangle(&mut self, depth: usize) {
        let fuel = self.fresh("fuel");
        let labels: Vec<String> = (0..2 + self.random.below(2)).map(|_| self.fresh("label")).collect();
        let together = self.random.one_in(3);
        let test =
            |this: &mut Self| if together { format!("{} & 1", this.uniform(1)) } else { this.condition(0) };
        let condition = test(self);
        self.line(&format!("int {fuel} = 4;"));
        self.line(&format!("if ({condition}) goto {};", labels[1]));
        for label in &labels {
            self.body(&format!("{label}: {{"), together, depth.min(1), "}");
            let (condition, target) = (test(self), self.random.pick(&labels));
            self.line(&format!("if ({fuel}-- > 0 && ({condition})) goto {target};"));
        }
    }
}
