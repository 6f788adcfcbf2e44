//! Unary, binary and conditional operators.

use super::Checker;
use super::convert::space_converts;
use crate::builtins::Number;
use crate::report::Result;
use crate::source::Pos;
use crate::syntax::{self, BinaryOp, Operator, UnaryOp};
use crate::typed::{ExprId, ExprKind};
use crate::types::Kind;
use gantry_ir::UnOp;

/// The usual arithmetic conversions of two scalars.
pub fn common_number(a: Number, b: Number) -> Number {
    greater_number(a, b).max(Number::Int)
}

/// `long long` cannot hold every `ulong`.
fn greater_number(a: Number, b: Number) -> Number {
    if (a.min(b), a.max(b)) == (Number::ULong, Number::LongLong) { Number::ULongLong } else { a.max(b) }
}

/// The type of a comparison of operands of this type.
fn truth_type(kind: Kind) -> Kind {
    if let Kind::Vector(number, width) = kind {
        Kind::Vector(number.as_integer(true), width)
    } else {
        Kind::INT
    }
}

impl Checker<'_> {
    pub(super) fn unary(&mut self, op: UnaryOp, operand: syntax::ExprId, pos: Pos) -> Result<ExprId> {
        let operand = self.expr(operand)?;
        if op == UnaryOp::AddressOf {
            return self.address_of(operand, pos);
        }
        let operand = self.load(operand);
        let kind = self.kind(operand);
        match (op, kind.arithmetic()) {
            (UnaryOp::Dereference, _) => self.dereference(operand, pos),
            (UnaryOp::Not, _) if kind.is_vector() => Ok(self.compare_with_zero(BinaryOp::Equal, operand)),
            (UnaryOp::Not, _) => {
                let truth = self.truth(operand)?;
                let opposite = self.add_folded(ExprKind::Bits(UnOp::Not, truth), Kind::BOOL, pos);
                Ok(self.convert(opposite, Kind::INT))
            }
            (UnaryOp::Plus, Some(_)) => Ok(self.promote(operand)),
            (_, Some((number, _))) if op == UnaryOp::Minus || !number.is_float() => {
                let operand = self.promote(operand);
                let result = if op == UnaryOp::Minus {
                    ExprKind::Negate(operand)
                } else {
                    ExprKind::Bits(UnOp::Not, operand)
                };
                Ok(self.add_folded(result, self.kind(operand), pos))
            }
            _ => self.fail(pos, format!("this operator does not apply to {}", self.show(kind))),
        }
    }

    fn compare_with_zero(&mut self, op: BinaryOp, id: ExprId) -> ExprId {
        let (kind, pos) = (self.kind(id), self.pos(id));
        let zero = self.constant(kind, 0, pos);
        self.add_folded(ExprKind::Binary(op, id, zero), truth_type(kind), pos)
    }

    fn invalid_operands<T>(&mut self, operator: &str, left: ExprId, right: ExprId, pos: Pos) -> Result<T> {
        let (left, right) = (self.show(self.kind(left)), self.show(self.kind(right)));
        self.fail(pos, format!("'{operator}' does not apply to {left} and {right}"))
    }

    /// The type that two numbers or vectors both convert to.
    fn common_type(&self, left: ExprId, right: ExprId) -> Option<Kind> {
        match (self.kind(left), self.kind(right)) {
            (Kind::Number(a), Kind::Number(b)) => Some(Kind::Number(common_number(a, b))),
            (vector @ Kind::Vector(element, _), Kind::Number(scalar))
            | (Kind::Number(scalar), vector @ Kind::Vector(element, _)) => {
                (element.is_float() || !scalar.is_float()).then_some(vector)
            }
            (a, b) => (a == b && a.is_vector()).then_some(a),
        }
    }

    /// Converts an operand to the common type. Unlike a cast, it keeps `true` as 1 in a vector.
    fn convert_operand(&mut self, id: ExprId, to: Kind) -> ExprId {
        let id = if self.kind(id) == Kind::BOOL { self.promote(id) } else { id };
        self.convert(id, to)
    }

    pub(super) fn binary(
        &mut self,
        operator: Operator,
        left: ExprId,
        right: ExprId,
        pos: Pos,
    ) -> Result<ExprId> {
        let op = operator.op;
        let (a, b) = (self.kind(left), self.kind(right));
        if op.is_logical() && a.is_scalar() && b.is_scalar() {
            return self.logical(op, left, right, pos);
        }
        if a.is_pointer() || b.is_pointer() {
            return self.pointer_operation(op, left, right, pos);
        }
        let needs_integers =
            op.is_shift() || matches!(op, BinaryOp::Rem | BinaryOp::And | BinaryOp::Or | BinaryOp::Xor);
        let common = match (a, b) {
            _ if needs_integers && (a.element().is_float() || b.element().is_float()) => None,
            (Kind::Number(number), Kind::Number(_)) if op.is_shift() => {
                Some(Kind::Number(number.max(Number::Int)))
            }
            (Kind::Vector(_, width), Kind::Vector(_, other)) if op.is_shift() => {
                (width == other).then_some(a)
            }
            _ => self.common_type(left, right),
        };
        let Some(kind) = common else { return self.invalid_operands(op.text(), left, right, pos) };
        if op.is_shift()
            && !kind.is_vector()
            && let Some(shift) = self.overlong_shift(left, right, pos)
        {
            return Ok(shift);
        }
        if op == BinaryOp::Or {
            self.allow_rotation([left, right]);
        }
        let (left, right) = (self.convert_operand(left, kind), self.convert_operand(right, kind));
        if op.is_logical() {
            let [left, right] =
                [left, right].map(|operand| self.compare_with_zero(BinaryOp::NotEqual, operand));
            let op = if op == BinaryOp::LogicalAnd { BinaryOp::And } else { BinaryOp::Or };
            return Ok(self.add_folded(ExprKind::Binary(op, left, right), truth_type(kind), pos));
        }
        let fuses = operator.contracts
            && matches!(op, BinaryOp::Add | BinaryOp::Sub)
            && kind.element() > Number::Half
            && (self.dialect.relaxed_math || self.unit.is_product(left) || self.unit.is_product(right));
        let result =
            if fuses { ExprKind::Fusable(op, left, right) } else { ExprKind::Binary(op, left, right) };
        Ok(self.add_folded(result, if op.is_comparison() { truth_type(kind) } else { kind }, pos))
    }

    fn logical(&mut self, op: BinaryOp, left: ExprId, right: ExprId, pos: Pos) -> Result<ExprId> {
        let (left, right) = (self.truth(left)?, self.truth(right)?);
        let result = match self.unit.as_const(left) {
            Some(bits) if (bits != 0) == (op == BinaryOp::LogicalOr) => left,
            Some(_) => right,
            None => self.add(ExprKind::Binary(op, left, right), Kind::BOOL, pos),
        };
        Ok(self.convert(result, Kind::INT))
    }

    fn pointer_operation(&mut self, op: BinaryOp, left: ExprId, right: ExprId, pos: Pos) -> Result<ExprId> {
        let (a, b) = (self.kind(left), self.kind(right));
        match op {
            BinaryOp::Add if a.is_integer() => self.offset(right, left, 1, pos),
            BinaryOp::Add if b.is_integer() => self.offset(left, right, 1, pos),
            BinaryOp::Sub if b.is_integer() => self.offset(left, right, -1, pos),
            BinaryOp::Sub if a.is_pointer() && b.is_pointer() => {
                let size = self.stride(a, pos)?;
                if size != self.stride(b, pos)? {
                    return self.invalid_operands(op.text(), left, right, pos);
                }
                let [left, right] = [left, right].map(|pointer| self.convert(pointer, Kind::LONG));
                let bytes = self.add_folded(ExprKind::Binary(op, left, right), Kind::LONG, pos);
                let size = self.constant(Kind::LONG, size.max(1) as u64, pos);
                Ok(self.add_folded(ExprKind::Binary(BinaryOp::Div, bytes, size), Kind::LONG, pos))
            }
            _ if op.is_comparison() => {
                let Some(kind) = self.common_pointer(left, right, pos)? else {
                    return self.invalid_operands(op.text(), left, right, pos);
                };
                let [left, right] = [left, right].map(|operand| self.convert(operand, kind));
                Ok(self.add_folded(ExprKind::Binary(op, left, right), Kind::INT, pos))
            }
            _ => self.invalid_operands(op.text(), left, right, pos),
        }
    }

    /// The size of what a pointer points to. As in GNU C, `void` counts as one byte.
    fn stride(&mut self, pointer: Kind, pos: Pos) -> Result<i64> {
        let pointee = self.unit.types.pointee(pointer).filter(|pointee| pointee.kind != Kind::Void);
        match pointee.map(|pointee| self.unit.types.layout(pointee)) {
            None => Ok(1),
            Some(Some(layout)) => Ok(layout.size as i64),
            Some(None) => self.fail(pos, format!("{} points to an incomplete type", self.show(pointer))),
        }
    }

    pub(super) fn offset(&mut self, pointer: ExprId, index: ExprId, sign: i64, pos: Pos) -> Result<ExprId> {
        let (size, index) = (self.stride(self.kind(pointer), pos)?, self.convert(index, Kind::LONG));
        Ok(self.add(ExprKind::Offset(pointer, index, sign * size), self.kind(pointer), pos))
    }

    /// The type that two operands convert to, of which one is a pointer.
    fn common_pointer(&mut self, left: ExprId, right: ExprId, pos: Pos) -> Result<Option<Kind>> {
        let (a, b) = (self.kind(left), self.kind(right));
        let (name, common) = match (self.unit.types.pointee(a), self.unit.types.pointee(b)) {
            (Some(_), _) if self.is_null(right) => return Ok(Some(a)),
            (_, Some(_)) if self.is_null(left) => return Ok(Some(b)),
            (Some(_), None) if b.is_integer() => ("pointer-integer-compare", a),
            (None, Some(_)) if a.is_integer() => ("pointer-integer-compare", b),
            (Some(first), Some(second)) => {
                let (narrow, wide) = if space_converts(first.space(), second.space()) {
                    (first, second)
                } else {
                    (second, first)
                };
                if !space_converts(narrow.space(), wide.space()) {
                    return self.changes_space(narrow, wide, pos);
                }
                let mut pointee = narrow.within(wide.qualifiers);
                let is_compatible = self.is_compatible(first.kind, second.kind);
                pointee.kind = if is_compatible { pointee.kind } else { Kind::Void };
                let common = self.unit.types.pointer_to(pointee);
                if is_compatible || first.kind == Kind::Void || second.kind == Kind::Void {
                    return Ok(Some(common));
                }
                ("compare-distinct-pointer-types", common)
            }
            _ => return Ok(None),
        };
        self.reporter.warn(
            name,
            pos,
            format!("the types {} and {} do not match", self.show(a), self.show(b)),
        );
        Ok(Some(common))
    }

    pub(super) fn conditional(
        &mut self,
        condition: syntax::ExprId,
        first: Option<syntax::ExprId>,
        second: syntax::ExprId,
        pos: Pos,
    ) -> Result<ExprId> {
        let condition = self.value(condition)?;
        let (first, second) = (first.map(|first| self.value(first)).transpose()?, self.value(second)?);
        match first {
            Some(first) => self.choose(condition, first, second, pos),
            None => self
                .with_temporary(condition, |this, condition| this.choose(condition, condition, second, pos)),
        }
    }

    pub(super) fn choose(
        &mut self,
        condition: ExprId,
        first: ExprId,
        second: ExprId,
        pos: Pos,
    ) -> Result<ExprId> {
        if self.kind(condition).is_vector() {
            return self.choose_components(condition, first, second, pos);
        }
        let condition = self.truth(condition)?;
        let (a, b) = (self.kind(first), self.kind(second));
        let common = match self.common_type(first, second) {
            None if a == b => Some(a),
            None if a == Kind::Void || b == Kind::Void => Some(Kind::Void),
            None => self.common_pointer(first, second, pos)?,
            common => common,
        };
        let Some(kind) = common else { return self.invalid_operands("?:", first, second, pos) };
        let [first, second] = [first, second].map(|operand| self.convert_operand(operand, kind));
        Ok(match self.unit.as_const(condition) {
            Some(0) => second,
            Some(_) => first,
            None => self.add(ExprKind::Conditional(condition, first, second), kind, pos),
        })
    }

    fn choose_components(
        &mut self,
        condition: ExprId,
        first: ExprId,
        second: ExprId,
        pos: Pos,
    ) -> Result<ExprId> {
        let selector = self.kind(condition);
        let common = match (self.kind(first), self.kind(second)) {
            (Kind::Number(a), Kind::Number(b)) => {
                Some(Kind::numbers(greater_number(a, b).max(Number::Char), selector.width() as u8))
                    .filter(|kind| !kind.is_wide())
            }
            _ => self.common_type(first, second),
        };
        let Some(kind) = common else { return self.invalid_operands("?:", first, second, pos) };
        if selector.element().is_float() || selector.width() != kind.width() {
            return self.fail(
                pos,
                format!("{} cannot choose among the components of {}", self.show(selector), self.show(kind)),
            );
        }
        let [first, second] = [first, second].map(|operand| self.convert_operand(operand, kind));
        Ok(self.add(ExprKind::Conditional(condition, first, second), kind, pos))
    }
}
