//! Branches, loops, switches and jumps. Every loop is bounded, and a jump backwards costs fuel.

use super::Feature::*;
use super::Generator;
use crate::number::UINT;

impl Generator {
    pub fn compound(&mut self, depth: u32) -> Option<String> {
        let kinds = [Branches, Branches, Loops, Loops, Loops, Switches, Gotos];
        Some(match self.dice.choose(kinds.into_iter().filter(|feature| self.has(*feature)))? {
            Loops => self.repeat(depth),
            Switches => self.switch(depth),
            _ => self.branch(depth),
        })
    }

    fn branch(&mut self, depth: u32) -> String {
        let then = format!("if ({}) {{\n{}}}", self.condition(1), self.block(depth, 3));
        if self.dice.percent(45) {
            format!("{then} else {{\n{}}}\n", self.block(depth, 3))
        } else {
            then + "\n"
        }
    }

    /// A small number of turns.
    pub fn bound(&self) -> String {
        let any = self.leaf(UINT, 0);
        any_of!(self; "2", "3", "5", "(n & 3)", "(gid & 3)", "(gid % 3)", "(int)({any} & 3)")
    }

    /// The counter belongs to the whole function, so that a jump may enter the loop.
    fn repeat(&mut self, depth: u32) -> String {
        let (i, bound, condition) = (self.fresh("i"), self.bound(), self.condition(0));
        self.scope.declarations +=
            &format!("{} {i} = 0;\n", self.dice.pick(&["int", "int", "long", "short"]));
        self.scope.counters.push(i.clone());
        self.scope.loops += 1;
        let body = format!("{{\n{}}}", self.block(depth, 3));
        self.scope.loops -= 1;
        if self.dice.percent(60) {
            self.scope.counters.retain(|counter| *counter != i);
        }
        any_of!(self;
            "for ({i} = 0; {i} < {bound}; {i}++) {body}\n",
            "for ({i} = 0; {i} < {bound}; {i}++) {body}\n",
            "__attribute__((opencl_unroll_hint)) for ({i} = 0; {i} < {bound}; {i}++) {body}\n",
            "for ({i} = {bound}; {i} > 0; {i}--) {body}\n",
            "for ({i} = gid; {i} < m; {i} += 50) {body}\n",
            "{i} = 0;\ndo {body} while (++{i} < {bound});\n",
            "{i} = 0;\nwhile ({i}++ < 4 && {condition}) {body}\n",
        )
    }

    fn switch(&mut self, depth: u32) -> String {
        let mut text = format!("switch ({} % 7) {{\n", self.expression(UINT, 1));
        let all = (0..7).map(|value| format!("case {value}:;\n")).chain(["default:;\n".into()]);
        for label in self.dice.sample(all, self.dice.pick(&[2, 3, 5])) {
            let body = self.block(depth, 2);
            text += &match self.dice.percent(20) {
                true => format!("if ({}) {{\n{}{label}{body}}}\n", self.condition(0), self.block(0, 1)),
                false => label + &body,
            };
            text += self.dice.pick(&["break;\n", "break;\n", ""]);
        }
        text + "}\n"
    }

    pub fn leave(&self) -> Option<String> {
        let in_loop =
            ["break;", "continue;", "break;", "continue;"].into_iter().filter(|_| self.scope.loops > 0);
        let way = self.dice.choose(in_loop.chain(self.scope.exit.as_deref()))?;
        Some(format!("if ({}) {{ {way} }}\n", self.condition(1)))
    }

    /// Statements without barriers. Their labels may be anywhere among them, which makes irreducible loops.
    pub fn section(&mut self, depth: u32, most: u64) -> String {
        self.scope.labels_ahead = (0..self.count(Gotos, &[1, 2, 3])).map(|_| self.fresh("label")).collect();
        let mut text = self.block(depth, most);
        text.extend(self.scope.labels_ahead.drain(..).map(|label| label + ":;\n"));
        self.scope.labels_behind.clear();
        text
    }

    pub fn place_label(&mut self) -> String {
        let Some(label) = self.scope.labels_ahead.pop_if(|_| self.dice.percent(30)) else {
            return String::new();
        };
        self.scope.labels_behind.push(label.clone());
        label + ":;\n"
    }

    pub fn goto(&self) -> Option<String> {
        let ahead = self.scope.labels_ahead.iter().map(|label| (label, ""));
        let behind = self.scope.labels_behind.iter().map(|label| (label, " && fuel-- > 0"));
        let (label, toll) = self.dice.choose(ahead.chain(behind))?;
        Some(format!("if ({}{toll}) {{ goto {label}; }}\n", self.condition(1)))
    }
}
