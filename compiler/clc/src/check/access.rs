//! Lvalues: members, elements, loads, addresses and assignment.

use super::Checker;
use crate::report::Result;
use crate::source::Pos;
use crate::symbol::Symbol;
use crate::syntax::{self, BinaryOp, Operator};
use crate::typed::{Expr, ExprId, ExprKind, Local};
use crate::types::{Kind, Member, Type};
use gantry_ir::Space;

impl Checker<'_> {
    fn is_lvalue(&self, id: ExprId) -> bool {
        self.unit.exprs[id].ty.qualifiers.space.is_some()
    }

    /// The variable of which an lvalue is a part.
    fn root_variable(&mut self, mut id: ExprId) -> Option<&mut Local> {
        loop {
            id = match self.unit.exprs[id].kind {
                ExprKind::Local(local) | ExprKind::Literal(local, _) => {
                    return Some(&mut self.unit.locals[local]);
                }
                ExprKind::Member(base, _) | ExprKind::Element(base, _) => base,
                ExprKind::Swizzle(base, _) | ExprKind::Component(base, _) => base,
                _ => return None,
            };
        }
    }

    /// Reads an lvalue, and turns an array into a pointer to its first element.
    pub(super) fn load(&mut self, id: ExprId) -> ExprId {
        let Expr { ty, pos, .. } = self.unit.exprs[id];
        match (self.unit.types.array(ty), ty.kind) {
            (Some((element, _)), _) => self.pointer_at(id, element, pos),
            _ if !self.is_lvalue(id) => id,
            (_, Kind::Atomic(number)) => self.add(ExprKind::Load(id), Kind::Number(number), pos),
            (_, kind) => self.add_folded(ExprKind::Load(id), kind, pos),
        }
    }

    fn pointer_at(&mut self, place: ExprId, mut pointee: Type, pos: Pos) -> ExprId {
        if let Some(local) = self.root_variable(place) {
            local.is_addressed = true;
        }
        // A variable's own alignment is no part of its type.
        pointee.qualifiers.align =
            pointee.qualifiers.align.filter(|&log| 1 << log < self.unit.types.align(pointee.kind.into()));
        let kind = self.unit.types.pointer_to(pointee.in_space(pointee.space()));
        self.add(ExprKind::AddressOf(place), kind, pos)
    }

    pub(super) fn address_of(&mut self, place: ExprId, pos: Pos) -> Result<ExprId> {
        match self.unit.exprs[place] {
            _ if !self.is_lvalue(place) => self.fail(pos, "this value has no address"),
            Expr { kind: ExprKind::Swizzle(..), ty, .. } if ty.kind.is_vector() => {
                self.fail(pos, "a selection of a vector's components has no address")
            }
            Expr { ty, .. } => Ok(self.pointer_at(place, ty, pos)),
        }
    }

    pub(super) fn dereference(&mut self, pointer: ExprId, pos: Pos) -> Result<ExprId> {
        match self.unit.types.pointee(self.kind(pointer)) {
            Some(pointee) => Ok(self.add(ExprKind::Dereference(pointer), pointee, pos)),
            None => self.fail(pos, format!("expected a pointer, not {}", self.show(self.kind(pointer)))),
        }
    }

    pub(super) fn index(&mut self, base: syntax::ExprId, index: syntax::ExprId, pos: Pos) -> Result<ExprId> {
        let (mut base, mut index) = (self.expr(base)?, self.expr(index)?);
        if self.kind(base).is_integer() && (self.kind(index).is_pointer() || self.kind(index).is_array()) {
            (base, index) = (index, base);
        }
        let (ty, index) = (self.unit.exprs[base].ty, self.load(index));
        if !matches!(ty.kind, Kind::Array(_) | Kind::Pointer(_) | Kind::Vector(..)) {
            return self.fail(pos, format!("{} is not an array, a pointer or a vector", self.show(ty.kind)));
        }
        if !self.kind(index).is_integer() {
            return self.fail(
                self.pos(index),
                format!("an index must be an integer, not {}", self.show(self.kind(index))),
            );
        }
        if ty.kind.is_pointer() {
            let pointer = self.load(base);
            let address = self.offset(pointer, index, 1, pos)?;
            return self.dereference(address, pos);
        }
        let index = self.convert(index, Kind::LONG);
        let Some((element, _)) = self.unit.types.array(ty) else {
            return Ok(self.component(base, index, pos));
        };
        Ok(self.add(ExprKind::Element(base, index), element, pos))
    }

    pub(super) fn member(
        &mut self,
        base: syntax::ExprId,
        name: Symbol,
        through_pointer: bool,
        pos: Pos,
    ) -> Result<ExprId> {
        let mut base = self.expr(base)?;
        if through_pointer {
            base = self.load(base);
            base = self.dereference(base, pos)?;
        }
        let ty = self.unit.exprs[base].ty;
        if ty.kind.is_vector() {
            return self.swizzle(base, name, pos);
        }
        let (mut member, offset) = self.member_path(ty, name, pos)?;
        if !self.is_lvalue(base) {
            member.qualifiers = Default::default();
        }
        Ok(self.add(ExprKind::Member(base, offset), member, pos))
    }

    /// The qualified type and the offset of a member, which may lie in anonymous members.
    pub(super) fn member_path(&mut self, mut ty: Type, name: Symbol, pos: Pos) -> Result<(Type, u64)> {
        let mut offset = 0;
        loop {
            let (_, member) = self.find_member(ty.kind, name, pos)?;
            (ty, offset) = (member.ty.within(ty.qualifiers), offset + member.offset);
            if member.name.is_some() {
                return Ok((ty, offset));
            }
        }
    }

    /// The member that has the name or holds it, and its index.
    pub(super) fn find_member(&mut self, kind: Kind, name: Symbol, pos: Pos) -> Result<(usize, Member)> {
        if let Kind::Record(id) = kind
            && let Some(&index) = self.unit.types.records[id].indices.get(&name)
        {
            return Ok((index, self.unit.types.records[id].members[index]));
        }
        let message = format!("{} has no member '{}'", self.show(kind), self.text(name));
        Err(match kind {
            Kind::Pointer(_) => self.reporter.error_with_help(pos, message, "use '->' on a pointer"),
            _ => self.reporter.error(pos, message),
        })
    }

    pub(super) fn assignable(&mut self, target: ExprId, pos: Pos) -> Result<Kind> {
        let ty = self.unit.exprs[target].ty;
        let fault = match () {
            _ if !self.is_lvalue(target) => "this value cannot be assigned to",
            _ if ty.kind.is_array() => "an array cannot be assigned to",
            _ if ty.space() == Space::Constant => {
                "memory in the constant address space cannot be assigned to"
            }
            _ if ty.qualifiers.is_const => "a 'const' value cannot be assigned to",
            _ if self.unit.types.layout(ty).is_none() => {
                "a value of an incomplete type cannot be assigned to"
            }
            _ if self.repeats_component(target) => {
                "a selection that repeats a component cannot be assigned to"
            }
            _ => {
                if let Some(local) = self.root_variable(target) {
                    local.is_assigned = true;
                }
                return Ok(if let Kind::Atomic(number) = ty.kind { Kind::Number(number) } else { ty.kind });
            }
        };
        self.fail(pos, fault)
    }

    pub(super) fn assignment(
        &mut self,
        operator: Option<Operator>,
        target: syntax::ExprId,
        value: syntax::ExprId,
        pos: Pos,
    ) -> Result<ExprId> {
        let (target, value) = (self.expr(target)?, self.value(value)?);
        match operator {
            Some(operator) => self.update(operator, target, value, false, pos),
            None => self.assign(target, value, pos),
        }
    }

    pub(super) fn assign(&mut self, target: ExprId, value: ExprId, pos: Pos) -> Result<ExprId> {
        let kind = self.assignable(target, pos)?;
        let value = self.convert_implicitly(value, kind)?;
        Ok(self.add(ExprKind::Assign(target, value), kind, pos))
    }

    pub(super) fn step(
        &mut self,
        op: BinaryOp,
        target: syntax::ExprId,
        is_postfix: bool,
        pos: Pos,
    ) -> Result<ExprId> {
        let (target, one) = (self.expr(target)?, self.constant(Kind::INT, 1, pos));
        self.update(Operator { op, contracts: false }, target, one, is_postfix, pos)
    }

    fn update(
        &mut self,
        operator: Operator,
        target: ExprId,
        operand: ExprId,
        yields_previous: bool,
        pos: Pos,
    ) -> Result<ExprId> {
        let kind = self.assignable(target, pos)?;
        if kind != self.kind(target) {
            let message =
                format!("'{}' does not apply to {}", operator.op.text(), self.show(self.kind(target)));
            return Err(self.reporter.error_with_help(pos, message, "use the atomic_fetch functions"));
        }
        let previous = self.add(ExprKind::Previous, kind, pos);
        let right = match self.unit.as_const(operand) {
            Some(_) => operand,
            None => self.add(ExprKind::Evaluated(operand), self.kind(operand), self.pos(operand)),
        };
        let value = self.binary(operator, previous, right, pos)?;
        let value = self.convert_implicitly(value, kind)?;
        Ok(self.add(ExprKind::Update { target, operand, value, yields_previous }, kind, pos))
    }
}
