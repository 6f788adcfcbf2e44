//! The dispatch over expressions, and those that have no operands to convert.

use super::{Binding, Checker};
use crate::builtins::Number;
use crate::literal;
use crate::report::Result;
use crate::source::Pos;
use crate::symbol::Symbol;
use crate::syntax::{self, DeclId, Designator, ExprKind as Syntax, Measure, Operand};
use crate::typed::{ExprId, ExprKind};
use crate::types::{Kind, Type};

impl Checker<'_> {
    /// The result may be an lvalue or an array.
    pub(super) fn expr(&mut self, id: syntax::ExprId) -> Result<ExprId> {
        let expr = self.tree.without_parens(id);
        self.deeper(expr.pos, |this| this.expr_here(expr))
    }

    /// The result is neither an lvalue nor an array.
    pub(super) fn value(&mut self, id: syntax::ExprId) -> Result<ExprId> {
        self.expr(id).map(|id| self.load(id))
    }

    pub(super) fn values(&mut self, ids: &[syntax::ExprId]) -> Result<Vec<ExprId>> {
        ids.iter().map(|&id| self.value(id)).collect()
    }

    fn expr_here(&mut self, expr: &syntax::Expr) -> Result<ExprId> {
        let pos = expr.pos;
        match expr.kind {
            Syntax::Name(name) => self.name(name, pos),
            Syntax::Number(text) => self.number(text, pos),
            Syntax::Character(text) => match literal::character(self.text(text)) {
                Ok(value) => Ok(self.constant(Kind::INT, value as u64, pos)),
                Err(error) => self.fail(pos, error.to_string()),
            },
            Syntax::String(ref bytes) => Ok(self.string(bytes, pos)),
            Syntax::WideString(ref codes) => Ok(self.wide_string(codes, pos)),
            Syntax::Paren(inner) => self.expr(inner),
            Syntax::Unary(op, operand) => self.unary(op, operand, pos),
            Syntax::Step { op, target, is_postfix } => self.step(op, target, is_postfix, pos),
            Syntax::Binary(operator, left, right) => {
                self.lint_precedence(operator.op, [left, right], pos);
                let (left, right) = (self.value(left)?, self.value(right)?);
                self.binary(operator, left, right, pos)
            }
            Syntax::Assign(operator, target, value) => self.assignment(operator, target, value, pos),
            Syntax::Conditional(condition, first, second) => self.conditional(condition, first, second, pos),
            Syntax::Comma(ref parts) => self.values(parts).map(|parts| self.sequence(&parts, pos)),
            Syntax::Cast(ty, operand) => self.cast(ty, operand, pos),
            Syntax::CompoundLiteral(ty, list) => self.compound_literal(ty, list, pos),
            Syntax::List(_) => self.fail(pos, "expected an expression, not a list in braces"),
            Syntax::Call(callee, ref arguments) => self.call(callee, arguments, pos),
            Syntax::Index(base, index) => self.index(base, index, pos),
            Syntax::Member { base, name, through_pointer } => self.member(base, name, through_pointer, pos),
            Syntax::Measure(measure, operand) => {
                let kind = if measure == Measure::VecStep { Kind::INT } else { Kind::ULONG };
                self.measure(measure, operand, pos).map(|amount| self.constant(kind, amount, pos))
            }
            Syntax::Statement(block) => self.statement_expression(block, pos),
            Syntax::Generic(selector, ref associations) => {
                self.generic_selection(selector, associations, pos)
            }
            Syntax::Offsetof(ty, ref path) => {
                self.offset_of(ty, path).map(|offset| self.constant(Kind::ULONG, offset, pos))
            }
            Syntax::TypesCompatible(a, b) => {
                let (a, b) = (self.type_name(a)?.kind, self.type_name(b)?.kind);
                Ok(self.constant(Kind::INT, self.is_compatible(a, b).into(), pos))
            }
            Syntax::AsType(operand, ty) => {
                let (operand, kind) = (self.value(operand)?, self.type_name(ty)?.kind);
                self.reinterpret(operand, kind, pos)
            }
            Syntax::BitCast(ty, operand) => {
                let (kind, operand) = (self.type_name(ty)?.kind, self.value(operand)?);
                self.bit_cast(operand, kind, pos)
            }
            Syntax::ConvertVector(operand, ty) => self.convert_vector(operand, ty, pos),
        }
    }

    pub(super) fn sequence(&mut self, parts: &[ExprId], pos: Pos) -> ExprId {
        let list = self.unit.add_list(parts);
        self.add(ExprKind::Sequence(list), parts.last().map_or(Kind::Void, |&last| self.kind(last)), pos)
    }

    fn name(&mut self, name: Symbol, pos: Pos) -> Result<ExprId> {
        match self.names.get(name) {
            Some(Binding::Local(id)) => Ok(self.add(ExprKind::Local(id), self.unit.locals[id].ty, pos)),
            Some(Binding::Global(id)) => Ok(self.add(ExprKind::Global(id), self.unit.globals[id].ty, pos)),
            Some(Binding::Enumerator(number, bits)) => Ok(self.constant(Kind::Number(number), bits, pos)),
            Some(Binding::Faulty(reported)) => Err(reported),
            Some(Binding::Function(_)) => {
                self.fail(pos, format!("the function '{}' can only be called", self.text(name)))
            }
            Some(Binding::Typedef(_) | Binding::FunctionType(_)) => {
                self.fail(pos, format!("expected a value, but '{}' is a type", self.text(name)))
            }
            None => self.predefined_name(name, pos),
        }
    }

    fn predefined_name(&mut self, name: Symbol, pos: Pos) -> Result<ExprId> {
        let (kind, bits) = match (self.text(name), &self.context) {
            ("false", _) => (Kind::BOOL, 0),
            ("true", _) => (Kind::BOOL, 1),
            ("memory_order_relaxed" | "memory_scope_work_item", _) => (Kind::INT, 0),
            ("memory_scope_work_group", _) => (Kind::INT, 1),
            ("memory_order_acquire" | "memory_scope_device", _) => (Kind::INT, 2),
            ("memory_order_release" | "memory_scope_all_svm_devices" | "memory_scope_all_devices", _) => {
                (Kind::INT, 3)
            }
            ("memory_order_acq_rel" | "memory_scope_sub_group", _) => (Kind::INT, 4),
            ("memory_order_seq_cst", _) => (Kind::INT, 5),
            ("__func__" | "__FUNCTION__" | "__PRETTY_FUNCTION__", Some(context)) => {
                let function = self.text(self.unit.functions[context.function].name).to_owned();
                return Ok(self.string(function.as_bytes(), pos));
            }
            (text, _) => return self.fail(pos, format!("use of undeclared identifier '{text}'")),
        };
        Ok(self.constant(kind, bits, pos))
    }

    fn number(&mut self, text: Symbol, pos: Pos) -> Result<ExprId> {
        let default_float =
            if self.dialect.single_precision_constants { Number::Float } else { Number::Double };
        match literal::number(self.text(text), default_float) {
            Ok(literal) => Ok(self.constant(Kind::Number(literal.number), literal.bits, pos)),
            Err(error) => self.fail(pos, error.to_string()),
        }
    }

    pub(super) fn measure(&mut self, measure: Measure, operand: Operand, pos: Pos) -> Result<u64> {
        let ty = self.operand_type(operand)?;
        self.measured_long_long |= super::long_long::is_long_long(ty.kind);
        match (measure, self.unit.types.layout(ty)) {
            _ if ty.kind == Kind::Void => Ok(1),
            (Measure::VecStep, _) if ty.kind.arithmetic().is_some() => {
                Ok(ty.kind.width().next_power_of_two() as u64)
            }
            (Measure::Components, _) if ty.kind.is_vector() => Ok(ty.kind.width() as u64),
            (Measure::Components, _) => self.fail(pos, format!("{} is not a vector", self.show(ty.kind))),
            (Measure::VecStep, _) => {
                self.fail(pos, format!("'vec_step' needs a scalar or vector, not {}", self.show(ty.kind)))
            }
            (Measure::Size, Some(layout)) => Ok(layout.size),
            (Measure::Alignment, Some(layout)) => Ok(layout.align.into()),
            (_, None) => self.fail(pos, format!("the incomplete type {} has no size", self.show(ty.kind))),
        }
    }

    fn generic_selection(
        &mut self,
        selector: syntax::ExprId,
        associations: &[(Option<DeclId>, syntax::ExprId)],
        pos: Pos,
    ) -> Result<ExprId> {
        let kind = self.value(selector).map(|selector| self.kind(selector))?;
        let (mut default, mut alike) = (None, None);
        for &(ty, result) in associations {
            match ty.map(|ty| self.type_name(ty)).transpose()? {
                Some(ty) if ty.kind == kind => return self.expr(result),
                Some(ty) if self.is_compatible(ty.kind, kind) => alike = alike.or(Some(result)),
                Some(_) => {}
                None => default = Some(result),
            }
        }
        match alike.or(default) {
            Some(result) => self.expr(result),
            None => self.fail(pos, format!("this '_Generic' has no association for {}", self.show(kind))),
        }
    }

    fn offset_of(&mut self, name: DeclId, path: &[Designator]) -> Result<u64> {
        let (mut ty, mut offset): (Type, u64) = (self.type_name(name)?, 0);
        for &step in path {
            let (inner, distance) = match (step, self.unit.types.array(ty)) {
                (Designator::Member(name, pos), _) => self.member_path(ty, name, pos)?,
                (Designator::Index(index, _), Some((element, _))) => {
                    let index = self.integer_constant(index, "an index in 'offsetof'")? as u64;
                    (element, index.wrapping_mul(self.unit.types.size(element.kind)))
                }
                (Designator::Index(index, _), None) => {
                    return self
                        .fail(self.tree.exprs[index].pos, format!("{} is not an array", self.show(ty.kind)));
                }
            };
            (ty, offset) = (inner, offset.wrapping_add(distance));
        }
        Ok(offset)
    }
}
