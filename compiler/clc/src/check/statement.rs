//! Statements. `break`, `continue` and `case` become jumps to labels.

use super::{Checker, integer_of};
use crate::report::{Reporter, Result};
use crate::source::Pos;
use crate::symbol::{Symbol, Symbols};
use crate::syntax::{self, Label, StmtKind};
use crate::typed::{Case, ExprId, ExprKind, FunctionId, LabelId, Loop, Stmt, StmtId};
use crate::types::Kind;
use gantry_ir::EntityRef;
use rustc_hash::FxHashMap;

/// A name, and the `__label__` statement that has declared it.
type LabelName = (Symbol, Option<u32>);

struct NamedLabel {
    id: LabelId,
    first_use: Pos,
    is_defined: bool,
}

struct Switch {
    kind: Kind,
    cases: Vec<Case>,
    default: Option<LabelId>,
}

/// What is known of the function whose body is being checked.
pub struct Context {
    pub function: FunctionId,
    pub labels: u32,
    pub has_open_switch: bool,
    named_labels: FxHashMap<LabelName, NamedLabel>,
    /// How many labels that the source wrote have been passed.
    written_labels: u32,
    on_break: Option<LabelId>,
    on_continue: Option<LabelId>,
    switch: Option<Switch>,
}

impl Context {
    pub fn new(function: FunctionId) -> Self {
        let (named_labels, on_break, on_continue, switch) = Default::default();
        Self {
            function,
            labels: 0,
            has_open_switch: false,
            named_labels,
            written_labels: 0,
            on_break,
            on_continue,
            switch,
        }
    }

    fn new_label(&mut self) -> LabelId {
        self.labels += 1;
        LabelId::new(self.labels as usize - 1)
    }

    fn named_label(&mut self, name: LabelName, pos: Pos) -> &mut NamedLabel {
        let id = self.new_label();
        self.named_labels.entry(name).or_insert(NamedLabel { id, first_use: pos, is_defined: false })
    }

    pub fn report_missing_labels(&self, symbols: &Symbols, reporter: &mut Reporter) {
        let mut missing: Vec<_> = self.named_labels.iter().filter(|(_, label)| !label.is_defined).collect();
        missing.sort_by_key(|(_, label)| label.id);
        for (&(name, _), label) in missing {
            reporter.error(label.first_use, format!("this function has no label '{}'", symbols.text(name)));
        }
    }
}

impl<'a> Checker<'a> {
    fn context(&mut self, pos: Pos) -> Result<&mut Context> {
        match &mut self.context {
            Some(context) => Ok(context),
            None => Err(self.reporter.error(pos, "a statement must be inside a function")),
        }
    }

    /// Faulty statements are reported and left out.
    pub(super) fn statements(&mut self, items: &[syntax::StmtId]) -> Vec<StmtId> {
        let mut checked = Vec::with_capacity(items.len());
        for &item in items {
            if self.reporter.is_flooded() {
                break;
            }
            let statement = &self.tree.stmts[item];
            _ = self.deeper(statement.pos, |this| this.statement(statement, &mut checked));
        }
        checked
    }

    fn block(&mut self, items: &[syntax::StmtId]) -> StmtId {
        match self.scoped(|this| this.statements(items)) {
            only if only.len() == 1 => only[0],
            statements => self.unit.stmts.push(Stmt::Block(statements)),
        }
    }

    fn statement(&mut self, statement: &'a syntax::Stmt, checked: &mut Vec<StmtId>) -> Result<()> {
        let pos = statement.pos;
        let new = match statement.kind {
            StmtKind::Empty => return Ok(()),
            StmtKind::Expr(id) => Stmt::Expr(self.discarded(id)?),
            StmtKind::Declaration(id) => {
                self.declaration(id, checked);
                return Ok(());
            }
            StmtKind::StaticAssert(condition, ref message) => {
                self.measured_long_long = false;
                return match self.integer_constant(condition, "the condition of a static assertion")? {
                    0 => self.fail_on_size(
                        self.measured_long_long,
                        pos,
                        format!("static assertion failed: \"{}\"", String::from_utf8_lossy(message)),
                    ),
                    _ => Ok(()),
                };
            }
            StmtKind::Block(ref items) => Stmt::Block(self.scoped(|this| this.statements(items))),
            StmtKind::If(condition, then, otherwise) => {
                let (condition, then) = (self.condition(condition), self.block(&[then]));
                let otherwise = otherwise.map(|otherwise| self.block(&[otherwise]));
                Stmt::If(condition?, then, otherwise)
            }
            StmtKind::Switch(value, body) => self.switch(value, body, pos)?,
            StmtKind::Loop(ref written) => Stmt::Block(self.scoped(|this| this.iteration(written, pos))?),
            StmtKind::LocalLabels(ref names) => {
                names.iter().for_each(|&name| self.local_labels.bind(name, self.label_declarations));
                self.label_declarations += 1;
                return Ok(());
            }
            StmtKind::Labelled(ref labels, labelled) => {
                self.labels(labels, checked);
                return self.statement(&self.tree.stmts[labelled], checked);
            }
            StmtKind::Goto(name) => {
                let name = (name, self.local_labels.get(name));
                Stmt::Goto(self.context(pos)?.named_label(name, pos).id)
            }
            StmtKind::Continue => match self.context(pos)?.on_continue {
                Some(label) => Stmt::Goto(label),
                None => return self.fail(pos, "'continue' must be inside a loop"),
            },
            StmtKind::Break => match self.context(pos)?.on_break {
                Some(label) => Stmt::Goto(label),
                None => return self.fail(pos, "'break' must be inside a loop or a switch"),
            },
            StmtKind::Return(value) => self.return_statement(value, pos)?,
        };
        checked.push(self.unit.stmts.push(new));
        Ok(())
    }

    /// An expression whose value is not used.
    fn discarded(&mut self, id: syntax::ExprId) -> Result<ExprId> {
        let value = self.value(id)?;
        self.lint_unused(id, value);
        Ok(value)
    }

    fn condition(&mut self, id: syntax::ExprId) -> Result<ExprId> {
        if let syntax::Expr { kind: syntax::ExprKind::Assign(None, ..), pos } = self.tree.exprs[id] {
            self.reporter.warn(
                "parentheses",
                pos,
                "this condition assigns; compare with '==', or add parentheses",
            );
        }
        let value = self.value(id)?;
        self.truth(value)
    }

    fn iteration(&mut self, written: &syntax::Loop, pos: Pos) -> Result<Vec<StmtId>> {
        let mut statements = self.statements(written.init.as_slice());
        let condition = written.condition.map(|condition| self.condition(condition)).transpose();
        let step = written.step.map(|step| self.discarded(step)).transpose();
        let context = self.context(pos)?;
        let (on_break, on_continue) = (context.new_label(), context.new_label());
        let outer = (context.on_break.replace(on_break), context.on_continue.replace(on_continue));
        let labels_before = context.written_labels;
        let body = self.block(&[written.body]);
        let context = self.context(pos)?;
        (context.on_break, context.on_continue) = outer;
        let has_labels = context.written_labels > labels_before;
        let (condition, step, tests_first, unroll) = (condition?, step?, written.tests_first, written.unroll);
        let checked =
            Loop { condition, step, body, tests_first, unroll, has_labels, on_continue, on_break, pos };
        statements.push(self.unit.stmts.push(Stmt::Loop(checked)));
        Ok(statements)
    }

    fn switch(&mut self, value: syntax::ExprId, body: syntax::StmtId, pos: Pos) -> Result<Stmt> {
        let value = self.value(value)?;
        if !self.kind(value).is_integer() {
            return self.fail(
                self.pos(value),
                format!("a switch needs an integer, not {}", self.show(self.kind(value))),
            );
        }
        let value = self.promote(value);
        let kind = self.kind(value);
        let context = self.context(pos)?;
        let on_break = context.new_label();
        let outer_break = context.on_break.replace(on_break);
        let outer_switch = context.switch.replace(Switch { kind, cases: Vec::new(), default: None });
        let body = self.block(&[body]);
        let context = self.context(pos)?;
        context.on_break = outer_break;
        let own = std::mem::replace(&mut context.switch, outer_switch);
        let (mut cases, default) = own.map_or_else(Default::default, |own| (own.cases, own.default));
        context.has_open_switch |= default.is_none();
        // Flipping the sign gives signed numbers their order.
        let number = |bits: u128| bits ^ u128::from(kind.element().is_signed()) << 127;
        cases.retain(|case| number(case.first) <= number(case.last));
        cases.sort_by_key(|case| number(case.first));
        for pair in cases.windows(2).filter(|pair| number(pair[1].first) <= number(pair[0].last)) {
            self.reporter.error(
                pair[0].pos.max(pair[1].pos),
                format!("this switch already has a case {}", pair[1].first as i128),
            );
        }
        Ok(Stmt::Switch { value, cases, default: default.unwrap_or(on_break), body, on_break })
    }

    fn labels(&mut self, labels: &[(Label, Pos)], checked: &mut Vec<StmtId>) {
        for &(label, pos) in labels {
            let label = self.label(label, pos);
            checked.extend(label.map(|label| self.unit.stmts.push(label)));
        }
    }

    fn label(&mut self, written: Label, pos: Pos) -> Result<Stmt> {
        let mut range = None;
        if let Label::Case(first, last) = written {
            let first = self.integer_constant(first, "a case")?;
            range = Some((first, last.map_or(Ok(first), |last| self.integer_constant(last, "a case"))?));
        }
        let declaration = if let Label::Named(name) = written { self.local_labels.get(name) } else { None };
        let context = self.context(pos)?;
        context.written_labels += 1;
        if let Label::Named(name) = written {
            let named = context.named_label((name, declaration), pos);
            return match std::mem::replace(&mut named.is_defined, true) {
                false => Ok(Stmt::Label { label: named.id, is_named: true }),
                true => self.fail(pos, format!("redefinition of the label '{}'", self.text(name))),
            };
        }
        let label = context.new_label();
        let Some(switch) = &mut context.switch else {
            return self.fail(pos, "this label must be inside a switch");
        };
        let bits = |value: i128| match switch.kind.is_wide() {
            true => value as u128,
            false => integer_of(switch.kind.element(), switch.kind.scalar().truncate(value as u64)) as u128,
        };
        match range {
            Some((first, last)) => {
                switch.cases.push(Case { first: bits(first), last: bits(last), label, pos })
            }
            None if switch.default.replace(label).is_some() => {
                return self.fail(pos, "this switch already has a 'default'");
            }
            None => {}
        }
        Ok(Stmt::Label { label, is_named: false })
    }

    fn return_statement(&mut self, value: Option<syntax::ExprId>, pos: Pos) -> Result<Stmt> {
        let function = self.context(pos)?.function;
        let result = self.unit.functions[function].result;
        match value.map(|value| self.value(value)).transpose()? {
            None if result == Kind::Void => Ok(Stmt::Return(None, pos)),
            None => {
                self.fail(pos, format!("this function must return a value of type {}", self.show(result)))
            }
            Some(value) if result == Kind::Void && self.kind(value) != Kind::Void => {
                self.fail(pos, "a 'void' function cannot return a value")
            }
            Some(value) => Ok(Stmt::Return(Some(self.convert_implicitly(value, result)?), pos)),
        }
    }

    /// `({ ...; value; })`
    pub(super) fn statement_expression(&mut self, block: syntax::StmtId, pos: Pos) -> Result<ExprId> {
        self.context(pos)?;
        let tree = self.tree;
        let items = if let StmtKind::Block(items) = &tree.stmts[block].kind { &items[..] } else { &[] };
        let (statements, value) = self.scoped(|this| {
            match items.split_last().map(|(&last, rest)| (&tree.stmts[last].kind, rest)) {
                Some((&StmtKind::Expr(last), rest)) => (this.statements(rest), Some(this.value(last))),
                Some((&StmtKind::Labelled(ref labels, labelled), rest))
                    if let StmtKind::Expr(last) = tree.stmts[labelled].kind =>
                {
                    let mut statements = this.statements(rest);
                    this.labels(labels, &mut statements);
                    (statements, Some(this.value(last)))
                }
                _ => (this.statements(items), None),
            }
        });
        let (statement, value) = (self.unit.stmts.push(Stmt::Block(statements)), value.transpose()?);
        Ok(self.add(
            ExprKind::Statement(statement, value),
            value.map_or(Kind::Void, |value| self.kind(value)),
            pos,
        ))
    }
}
