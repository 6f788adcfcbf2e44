//! Statements, conditions and the operators that branch.

use super::function::{Emitter, Values};
use crate::builtins::Number;
use crate::int128::Operators;
use crate::syntax::BinaryOp;
use crate::typed::{Case, ExprId, ExprKind, LabelId, Loop, Stmt, StmtId};
use crate::types::Kind;
use gantry_ir::{BinOp, Block, Cond, Edge, UnOp, Value};

/// An operand of up to this many nodes is evaluated even if it is not needed, to save a branch.
const CHEAP_NODES: u32 = 12;

impl Emitter<'_, '_> {
    pub fn jump(&mut self, target: Block, arguments: &[Value]) {
        if std::mem::take(&mut self.is_reachable) {
            self.builder.jump(target, arguments);
            self.entered.insert(target);
        }
    }

    pub fn fork(&mut self, condition: Value, if_true: impl Into<Edge>, if_false: impl Into<Edge>) {
        let edges = [if_true.into(), if_false.into()];
        if std::mem::take(&mut self.is_reachable) {
            edges.iter().for_each(|edge| _ = self.entered.insert(edge.target));
            self.builder.terminate(gantry_ir::Terminator::Branch(condition, edges));
        }
    }

    /// Continues in `block`, into which the current block falls.
    pub fn enter(&mut self, block: Block) {
        self.jump(block, &[]);
        (self.builder.block, self.is_reachable) = (block, self.entered.contains(block));
    }

    fn label(&mut self, label: LabelId) -> Block {
        *self.labels[label].get_or_insert_with(|| self.builder.add_block())
    }

    /// Continues at a label that only earlier code can jump to.
    fn pass(&mut self, label: LabelId) {
        if let Some(block) = self.labels[label] {
            self.enter(block);
        }
    }

    pub fn statement(&mut self, id: StmtId) {
        let statement = &self.unit.stmts[id];
        self.deeper(|this| this.statement_here(statement));
    }

    fn statement_here(&mut self, statement: &Stmt) {
        match *statement {
            Stmt::Block(ref statements) => {
                self.in_scope(|this| statements.iter().for_each(|&inner| this.statement(inner)))
            }
            Stmt::If(condition, then, otherwise) => {
                let (first, end) = (self.builder.add_block(), self.builder.add_block());
                let second = if otherwise.is_some() { self.builder.add_block() } else { end };
                self.branch(condition, first, second);
                for (block, arm) in [(first, then)].into_iter().chain(otherwise.map(|arm| (second, arm))) {
                    self.enter(block);
                    self.statement(arm);
                    self.jump(end, &[]);
                }
                self.enter(end);
            }
            Stmt::Loop(ref written) => self.repeat(written),
            Stmt::Switch { value, ref cases, default, body, on_break } => {
                if self.is_reachable {
                    self.dispatch(value, cases, default);
                }
                self.statement(body);
                self.pass(on_break);
            }
            Stmt::Label { label, is_named: true } => {
                let block = self.label(label);
                self.entered.insert(block);
                self.enter(block);
            }
            Stmt::Label { label, .. } => self.pass(label),
            _ if !self.is_reachable => {}
            Stmt::Expr(id) => self.discard(id),
            Stmt::Declare(local, ref initialiser) => self.declare(local, initialiser.as_deref()),
            Stmt::Goto(label) => {
                let target = self.label(label);
                self.jump(target, &[]);
            }
            Stmt::Return(value, pos) => self.leave(value, pos),
        }
    }

    fn repeat(&mut self, written: &Loop) {
        let header = self.builder.add_block();
        self.builder.function.blocks[header].unroll = written.unroll;
        if written.has_labels {
            self.entered.insert(header);
        }
        self.at(written.pos);
        self.enter(header);
        if let Some(condition) = written.condition.filter(|_| written.tests_first) {
            let (body, exit) = (self.builder.add_block(), self.label(written.on_break));
            self.branch(condition, body, exit);
            self.enter(body);
        }
        self.statement(written.body);
        self.pass(written.on_continue);
        if let Some(step) = written.step.filter(|_| self.is_reachable) {
            self.discard(step);
        }
        if let Some(condition) = written.condition.filter(|_| !written.tests_first) {
            let exit = self.label(written.on_break);
            self.branch(condition, header, exit);
        }
        self.at(written.pos);
        self.jump(header, &[]);
        self.pass(written.on_break);
    }

    fn dispatch(&mut self, selector: ExprId, cases: &[Case], default: LabelId) {
        let (values, kind) = (self.values(selector), self.unit.kind(selector));
        self.at(self.unit.exprs[selector].pos);
        let mut singles = Vec::with_capacity(cases.len());
        let mut default = self.label(default);
        if let Some(bits) = self.unit.as_const(selector) {
            let known = crate::check::integer_of(kind.element(), bits) as u128;
            let taken = cases
                .iter()
                .find(|case| known.wrapping_sub(case.first) <= case.last.wrapping_sub(case.first));
            default = taken.map_or(default, |case| self.label(case.label));
            return self.jump(default, &[]);
        }
        for case in cases {
            let target = self.label(case.label);
            if case.first == case.last && !kind.is_wide() {
                singles.push((kind.scalar().truncate(case.first as u64), target));
                continue;
            }
            let is_inside = self.is_in_range(&values, kind, case);
            let next = self.builder.add_block();
            self.fork(is_inside, target, next);
            self.enter(next);
        }
        if std::mem::take(&mut self.is_reachable) {
            singles.sort_unstable();
            singles
                .iter()
                .map(|single| single.1)
                .chain([default])
                .for_each(|target| _ = self.entered.insert(target));
            self.builder.switch(values[0], &singles, default);
        }
    }

    fn is_in_range(&mut self, values: &[Value], kind: Kind, case: &Case) -> Value {
        let [first, span] =
            [case.first, case.last.wrapping_sub(case.first)].map(|bound| match kind.is_wide() {
                true => self.halves(bound as u64, (bound >> 64) as u64),
                false => self.constants(kind, kind.scalar().truncate(bound as u64)),
            });
        let unsigned = kind.element().as_integer(false);
        let distance = self.builder.operate_all(BinaryOp::Sub, unsigned, values, &first);
        self.builder.relate(BinaryOp::LessEqual, unsigned, &distance, &span)
    }

    /// Sees through a `bool` that went to `int` and back.
    fn peeled(&self, mut condition: ExprId) -> ExprId {
        while let ExprKind::Convert(operand) = self.unit.exprs[condition].kind
            && let ExprKind::Convert(inner) = self.unit.exprs[operand].kind
            && self.unit.kind(inner) == Kind::BOOL
        {
            condition = inner;
        }
        condition
    }

    /// Converts a scalar to `bool`, without the detour of a comparison through `int`.
    pub fn truth(&mut self, operand: ExprId) -> Value {
        let expr = &self.unit.exprs[operand];
        match expr.kind {
            ExprKind::Convert(inner) if self.unit.kind(inner) == Kind::BOOL => self.scalar(inner),
            ExprKind::Binary(op, left, right) if op.is_comparison() => {
                let (a, b) = (self.values(left), self.values(right));
                self.at(expr.pos);
                self.builder.relate(op, self.unit.kind(left).element(), &a, &b)
            }
            _ => {
                let values = self.values(operand);
                self.builder.convert_all(&values, expr.ty.kind.element(), Number::Bool)[0]
            }
        }
    }

    fn branch(&mut self, condition: ExprId, if_true: Block, if_false: Block) {
        let condition = self.peeled(condition);
        let expr = &self.unit.exprs[condition];
        self.deeper(|this| match expr.kind {
            _ if !this.is_reachable => {}
            ExprKind::Const(bits) => this.jump(if bits != 0 { if_true } else { if_false }, &[]),
            ExprKind::Bits(UnOp::Not, operand) => this.branch(operand, if_false, if_true),
            ExprKind::Binary(op, left, right) if op.is_logical() && !this.is_cheap(right) => {
                let middle = this.builder.add_block();
                let (on_true, on_false) =
                    if op == BinaryOp::LogicalAnd { (middle, if_false) } else { (if_true, middle) };
                this.branch(left, on_true, on_false);
                this.enter(middle);
                this.branch(right, if_true, if_false);
            }
            _ => {
                let value = this.scalar(condition);
                this.at(expr.pos);
                this.fork(value, if_true, if_false);
            }
        });
    }

    /// Whether it is small, touches no memory and has no effect.
    pub fn is_cheap(&self, id: ExprId) -> bool {
        self.fits(id, &mut { CHEAP_NODES })
    }

    fn fits(&self, id: ExprId, budget: &mut u32) -> bool {
        let Some(rest) = budget.checked_sub(1) else { return false };
        *budget = rest;
        match self.unit.exprs[id].kind {
            ExprKind::Const(_) | ExprKind::Wide(..) => true,
            ExprKind::Local(local) => self.is_in_variables(local),
            ExprKind::Binary(BinaryOp::Div | BinaryOp::Rem, ..) => false,
            ExprKind::Load(a) | ExprKind::Swizzle(a, _) | ExprKind::Convert(a) => self.fits(a, budget),
            ExprKind::Negate(a) | ExprKind::Bits(_, a) | ExprKind::Reinterpret(a) => self.fits(a, budget),
            ExprKind::Binary(_, a, b) | ExprKind::Fusable(_, a, b) | ExprKind::Offset(a, b, _) => {
                self.fits(a, budget) && self.fits(b, budget)
            }
            ExprKind::Conditional(a, b, c) => [a, b, c].into_iter().all(|operand| self.fits(operand, budget)),
            _ => false,
        }
    }

    /// Runs `arm` for the side that a condition takes, and joins what the two sides give.
    pub fn either(
        &mut self,
        condition: ExprId,
        kind: Kind,
        mut arm: impl FnMut(&mut Self, bool) -> Values,
    ) -> Values {
        let [first, second, end] = [(); 3].map(|()| self.builder.add_block());
        self.branch(condition, first, second);
        for (block, holds) in [(first, true), (second, false)] {
            self.enter(block);
            let values = arm(self, holds);
            self.jump(end, &values);
        }
        self.enter(end);
        super::carriers(kind).map(|ty| self.builder.function.add_param(end, ty)).collect()
    }

    pub fn conditional(&mut self, condition: ExprId, first: ExprId, second: ExprId) -> Values {
        let is_vector = self.unit.kind(condition).is_vector();
        if !(is_vector || self.is_cheap(first) && self.is_cheap(second)) {
            return self.either(condition, self.unit.kind(first), |this, holds| {
                this.values(if holds { first } else { second })
            });
        }
        let (choices, first, second) = (self.values(condition), self.values(first), self.values(second));
        let select = |((a, b), &choice)| {
            let holds = if is_vector { self.builder.compare_imm(Cond::SLt, choice, 0) } else { choice };
            self.builder.select(holds, a, b)
        };
        first.into_iter().zip(second).zip(choices.iter().cycle()).map(select).collect()
    }

    /// Runs `body` with each `I64` from zero up to `count`.
    pub fn count_up(&mut self, count: Value, body: impl FnOnce(&mut Self, Value)) {
        let [header, inside, end] = [(); 3].map(|()| self.builder.add_block());
        let (index, zero) =
            (self.builder.function.add_param(header, gantry_ir::Type::I64), self.constants(Kind::LONG, 0));
        self.jump(header, &zero);
        self.enter(header);
        let continues = self.builder.compare(Cond::ULt, index, count);
        self.fork(continues, inside, end);
        self.enter(inside);
        body(self, index);
        let next = self.builder.binary_imm(BinOp::Add, index, 1);
        self.jump(header, &[next]);
        self.enter(end);
    }
}
