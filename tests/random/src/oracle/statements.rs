//! Parses statements into flat code.

use super::Checked;
use super::parser::{Parser, Switch};
use super::tree::{Expr, Instruction, Variable};

impl<'a> Parser<'a> {
    pub fn statement(&mut self) -> Checked<()> {
        let start = self.position;
        if self.accept("__attribute__((opencl_unroll_hint))") {
            self.could_be(start, &[""]);
        }
        if self.starts_type(self.peek()) {
            self.declaration(false)?;
            self.could_be(start, &[""]);
            return Ok(());
        }
        let outer = self.scope.len();
        let parts = match self.take()? {
            "{" => self.block()?,
            "if" => self.branch()?,
            "for" => self.for_loop()?,
            "while" => self.while_loop()?,
            "do" => self.do_loop()?,
            "switch" => self.switch()?,
            first => self.simple_statement(first).map(|()| Vec::new())?,
        };
        self.scope.truncate(outer);
        self.could_be(start, &[""]);
        self.could_be(start, &parts);
        Ok(())
    }

    /// Like the other compound statements, gives the parts that might stand for the whole.
    fn block(&mut self) -> Checked<Vec<&'a str>> {
        let (start, mut parts) = (self.position, Vec::new());
        while self.peek() != "}" {
            self.statement()?;
            parts = vec![self.text_since(start)];
        }
        self.expect("}")?;
        Ok(parts)
    }

    fn simple_statement(&mut self, first: &'a str) -> Checked<()> {
        let instruction = match first {
            ";" => return Ok(()),
            "WARM_UP" | "BALLAST" => return self.expect(";"),
            "case" | "default" => {
                let (value, label) =
                    ((first == "case").then(|| self.expression()).transpose()?, self.new_label());
                self.switches.last_mut().ok_or("no switch")?.cases.push((value, label));
                self.place_label(label);
                return self.expect(":").and_then(|()| self.expect(";"));
            }
            name if self.accept(":") => {
                let label = self.label_named(name);
                self.place_label(label);
                return self.expect(";");
            }
            "SYNC" => Instruction::Barrier,
            "break" => Instruction::Jump(*self.breaks.last().ok_or("no loop")?),
            "continue" => Instruction::Jump(*self.continues.last().ok_or("no loop")?),
            "goto" => Instruction::Jump(self.name().map(|name| self.label_named(name))?),
            "return" => match self.function.result.clone() {
                Some(ty) => Instruction::Return(Some(self.expression()?.convert(&ty)?)),
                None => Instruction::Return(None),
            },
            _ => {
                self.position -= 1;
                Instruction::Evaluate(self.expression()?)
            }
        };
        self.emit(instruction);
        self.expect(";")
    }

    fn label_named(&mut self, name: &'a str) -> usize {
        if let Some((_, label)) = self.named_labels.iter().find(|(known, _)| *known == name) {
            return *label;
        }
        let label = self.new_label();
        self.named_labels.push((name, label));
        label
    }

    fn parenthesised(&mut self) -> Checked<Expr> {
        self.expect("(")?;
        let value = self.expression()?;
        self.expect(")").map(|()| value)
    }

    fn jump_unless(&mut self, condition: Expr, label: usize) -> Checked<()> {
        self.emit(Instruction::JumpUnless(condition.truth()?, label));
        Ok(())
    }

    fn branch(&mut self) -> Checked<Vec<&'a str>> {
        let (otherwise, end, condition) = (self.new_label(), self.new_label(), self.parenthesised()?);
        self.jump_unless(condition, otherwise)?;
        let mut parts = vec![self.with_text(Self::statement)?.1];
        self.emit(Instruction::Jump(end));
        self.place_label(otherwise);
        let start = self.position;
        if self.accept("else") {
            parts.push(self.with_text(Self::statement)?.1);
            self.could_be(start, &[""]);
        }
        self.place_label(end);
        Ok(parts)
    }

    /// Parses the body of a loop. `latch` gives what follows each turn, and gets the label of the exit.
    fn repeat(
        &mut self,
        condition: Expr,
        latch: impl FnOnce(&mut Self, usize) -> Checked<()>,
    ) -> Checked<Vec<&'a str>> {
        let [head, next, exit] = [(); 3].map(|()| self.new_label());
        self.place_label(head);
        self.jump_unless(condition, exit)?;
        self.breaks.push(exit);
        self.continues.push(next);
        let body = self.with_text(Self::statement)?.1;
        self.breaks.pop();
        self.continues.pop();
        self.place_label(next);
        latch(self, exit)?;
        self.emit(Instruction::Jump(head));
        self.place_label(exit);
        Ok(vec![body])
    }

    fn for_loop(&mut self) -> Checked<Vec<&'a str>> {
        self.expect("(")?;
        if self.starts_type(self.peek()) {
            self.declaration(false)?;
        } else {
            self.take().and_then(|first| self.simple_statement(first))?;
        }
        let condition = self.expression()?;
        self.expect(";")?;
        let step = (self.peek() != ")").then(|| self.expression()).transpose()?;
        self.expect(")")?;
        self.repeat(condition, |parser, _| {
            parser.function.code.extend(step.map(Instruction::Evaluate));
            Ok(())
        })
    }

    fn while_loop(&mut self) -> Checked<Vec<&'a str>> {
        let condition = self.parenthesised()?;
        self.repeat(condition, |_, _| Ok(()))
    }

    fn do_loop(&mut self) -> Checked<Vec<&'a str>> {
        self.repeat(Expr::int(1), |parser, exit| {
            parser.expect("while")?;
            let condition = parser.parenthesised()?;
            parser.jump_unless(condition, exit)?;
            parser.expect(";")
        })
    }

    /// The tests follow the body, since only then are the cases known.
    fn switch(&mut self) -> Checked<Vec<&'a str>> {
        let (tests, exit, value) = (self.new_label(), self.new_label(), self.parenthesised()?);
        let variable = Variable { name: String::new(), ty: value.ty.clone(), alignment: 8, is_local: false };
        let selector = self.define("", variable, false);
        self.emit(Instruction::Evaluate(selector.clone().assign(value, false)?));
        self.emit(Instruction::Jump(tests));
        self.breaks.push(exit);
        self.switches.push(Switch { cases: Vec::new() });
        self.statement()?;
        self.breaks.pop();
        self.emit(Instruction::Jump(exit));
        self.place_label(tests);
        let mut default = exit;
        for (value, label) in self.switches.pop().ok_or("no switch")?.cases {
            match value {
                Some(value) => self.jump_unless(selector.clone().binary("!=", value)?, label)?,
                None => default = label,
            }
        }
        self.emit(Instruction::Jump(default));
        self.place_label(exit);
        Ok(Vec::new())
    }
}
