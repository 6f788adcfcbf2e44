//! Implicit conversions, casts and reinterpretation.

use super::initialiser::Initialised;
use super::long_long::is_long_long;
use super::{Checker, holds};
use crate::builtins::Number;
use crate::report::Result;
use crate::source::Pos;
use crate::syntax::{self, DeclId, RecordKind};
use crate::typed::{ExprId, ExprKind};
use crate::types::{Kind, Type, space_name};
use gantry_ir::Space;

/// Whether a pointer into `from` may become a pointer into `to` without a cast.
pub fn space_converts(from: Space, to: Space) -> bool {
    from == to || to == Space::Generic && from != Space::Constant
}

pub fn drops_qualifiers(from: Type, to: Type) -> bool {
    let (own, kept) = (from.qualifiers, to.qualifiers);
    own.is_const && !kept.is_const && to.space() != Space::Constant || own.is_volatile && !kept.is_volatile
}

impl Checker<'_> {
    /// Converts without asking whether the language allows it.
    pub(super) fn convert(&mut self, mut id: ExprId, to: Kind) -> ExprId {
        let (from, pos) = (self.kind(id), self.pos(id));
        if from == to {
            return id;
        }
        if to.is_vector() && !from.is_vector() {
            // `true` fills an integer vector with ones.
            if from == Kind::BOOL && !to.element().is_float() {
                id = self.convert(id, Kind::INT);
                id = self.add_folded(ExprKind::Negate(id), Kind::INT, pos);
            }
            id = self.convert(id, Kind::Number(to.element()));
        } else if to.is_pointer() && from.is_integer() {
            id = self.convert(id, Kind::LONG);
        }
        self.add_folded(ExprKind::Convert(id), to, pos)
    }

    /// The integer promotions.
    pub(super) fn promote(&mut self, id: ExprId) -> ExprId {
        match self.kind(id) {
            Kind::Number(number) if number < Number::Int => self.convert(id, Kind::INT),
            _ => id,
        }
    }

    /// A scalar as a `bool`.
    pub(super) fn truth(&mut self, id: ExprId) -> Result<ExprId> {
        let kind = self.kind(id);
        if kind.is_scalar() {
            return Ok(self.convert(id, Kind::BOOL));
        }
        let message = format!("a condition must be a scalar, not {}", self.show(kind));
        Err(match kind {
            Kind::Vector(..) => self.reporter.error_with_help(self.pos(id), message, "use 'any' or 'all'"),
            _ => self.reporter.error(self.pos(id), message),
        })
    }

    pub(super) fn is_null(&self, id: ExprId) -> bool {
        let kind = self.kind(id);
        self.unit.as_const(id) == Some(0)
            && (kind.is_integer()
                || self.unit.types.pointee(kind).is_some_and(|pointee| pointee.kind == Kind::Void))
    }

    /// Alike, but for an array length that one of them leaves open.
    pub(super) fn is_compatible(&self, a: Kind, b: Kind) -> bool {
        match (self.unit.types.array(a.into()), self.unit.types.array(b.into())) {
            (Some((a, m)), Some((b, n))) => {
                self.unit.types.are_alike(a.kind, b.kind) && (m == n || m.is_none() || n.is_none())
            }
            _ => self.unit.types.are_alike(a, b),
        }
    }

    /// The conversion of assignments, arguments, initialisers and returned values.
    pub(super) fn convert_implicitly(&mut self, id: ExprId, to: Kind) -> Result<ExprId> {
        let (from, pos) = (self.kind(id), self.pos(id));
        match (from, to) {
            _ if from == to && from.is_aggregate() && self.unit.types.layout(to.into()).is_none() => {
                return self.fail(pos, format!("the type {} is incomplete", self.show(to)));
            }
            _ if from == to => {}
            (Kind::Number(_), Kind::Number(number)) => {
                self.warn_of_changed_value(id, number);
                self.lint_literal(id, number);
            }
            (Kind::Number(_), Kind::Vector(..) | Kind::Atomic(_)) | (Kind::Pointer(_), Kind::BOOL) => {}
            (_, Kind::Pointer(_) | Kind::Event) if self.is_null(id) => {}
            (_, Kind::Sampler) if from.is_integer() => {}
            (Kind::Pointer(_), Kind::Pointer(_)) => self.check_pointer_conversion(from, to, pos)?,
            _ if from.is_pointer() && to.is_integer() || from.is_integer() && to.is_pointer() => {
                self.reporter.warn(
                    "int-conversion",
                    pos,
                    format!("{} becomes {} without a cast", self.show(from), self.show(to)),
                );
            }
            _ => return self.cannot_convert(from, to, pos),
        }
        Ok(self.convert(id, to))
    }

    fn cannot_convert<T>(&mut self, from: Kind, to: Kind, pos: Pos) -> Result<T> {
        let message = format!("cannot convert {} to {}", self.show(from), self.show(to));
        if to.is_vector() && from.is_vector() && from.width() == to.width() {
            let help = format!("use 'convert_{}{}'", to.element().name(), to.width());
            return Err(self.reporter.error_with_help(pos, message, help));
        }
        self.fail(pos, message)
    }

    /// A constant that fits the type when read with the other sign is taken as a bit pattern.
    fn warn_of_changed_value(&mut self, id: ExprId, to: Number) {
        if let Some(value) = self.integer_value(id).filter(|_| !to.is_float() && to != Number::Bool)
            && to.bytes() < self.kind(id).element().bytes()
            && !holds(to.as_integer(true), value)
            && !holds(to.as_integer(false), value)
            && !holds(
                to.as_integer(true),
                super::integer_of(self.kind(id).element().as_integer(true), value as u64),
            )
            && !holds(to.as_integer(false), !value)
        {
            self.reporter.warn(
                "constant-conversion",
                self.pos(id),
                format!("{value} does not fit '{}'", to.name()),
            );
        }
    }

    fn check_pointer_conversion(&mut self, from: Kind, to: Kind, pos: Pos) -> Result<()> {
        let (Some(source), Some(target)) = (self.unit.types.pointee(from), self.unit.types.pointee(to))
        else {
            return Ok(());
        };
        if !space_converts(source.space(), target.space()) {
            return self.changes_space(source, target, pos);
        }
        let is_void = source.kind == Kind::Void || target.kind == Kind::Void;
        let (name, fault) = if !is_void && !self.is_compatible(source.kind, target.kind) {
            let differs_in_sign = source.kind.is_integer()
                && target.kind.is_integer()
                && source.kind.element().bytes() == target.kind.element().bytes()
                && source.kind.scalar() == target.kind.scalar();
            (
                if differs_in_sign { "pointer-sign" } else { "incompatible-pointer-types" },
                "changes the type pointed to",
            )
        } else if drops_qualifiers(source, target) {
            ("incompatible-pointer-types-discards-qualifiers", "discards qualifiers")
        } else {
            return Ok(());
        };
        self.reporter.warn(name, pos, format!("converting {} to {} {fault}", self.show(from), self.show(to)));
        Ok(())
    }

    pub(super) fn changes_space<T>(&mut self, source: Type, target: Type, pos: Pos) -> Result<T> {
        let (from, to) = (space_name(source.space()), space_name(target.space()));
        self.fail(
            pos,
            format!(
                "a pointer into the {from} address space cannot become a pointer into the {to} address space"
            ),
        )
    }

    pub(super) fn cast(&mut self, name: DeclId, operand: syntax::ExprId, pos: Pos) -> Result<ExprId> {
        let to = self.type_name(name)?.kind;
        if let syntax::ExprKind::Paren(inner) = self.tree.exprs[operand].kind
            && let syntax::ExprKind::Comma(parts) = &self.tree.exprs[inner].kind
            && to.is_vector()
        {
            return self.vector_of(to, parts, false, pos);
        }
        let id = self.value(operand)?;
        let from = self.kind(id);
        if let Some(member) = self.union_member(to, from) {
            return self.union_of(to, member, id, pos);
        }
        let is_handle = |kind| matches!(kind, Kind::Image(..) | Kind::Sampler | Kind::Event);
        let is_word = |kind: Kind| kind.is_integer() || kind.is_pointer();
        match (self.unit.types.pointee(from), self.unit.types.pointee(to)) {
            (Some(source), Some(target)) => {
                if let ExprKind::AddressOf(place) = self.unit.exprs[id].kind
                    && let ExprKind::Local(local) = self.unit.exprs[place].kind
                {
                    self.check_halves(self.unit.locals[local].ty.kind, target.kind, pos)?;
                }
                let (a, b) = (source.space(), target.space());
                if !space_converts(a, b)
                    && !space_converts(b, a)
                    && self.unit.as_const(id) != Some(0)
                    && !self.language.library
                {
                    return self.changes_space(source, target, pos);
                }
            }
            (Some(_), None) if to.is_integer() && to != Kind::BOOL && to.element().bytes() < 8 => {
                self.reporter.warn(
                    "pointer-to-int-cast",
                    pos,
                    format!("{} is too small for an address", self.show(to)),
                );
            }
            _ if from == to || to == Kind::Void || is_word(from) && is_word(to) => {}
            _ if matches!(from, Kind::Number(_))
                && (to.arithmetic().is_some() || matches!(to, Kind::Atomic(_))) => {}
            _ if from.is_integer() && matches!(to, Kind::Sampler | Kind::Event) => {}
            _ if self.language.library
                && (is_handle(from) && is_word(to) || is_word(from) && is_handle(to)) => {}
            _ => return self.cannot_convert(from, to, pos),
        }
        Ok(self.convert(id, to))
    }

    /// The type of the member that a cast to a union sets.
    fn union_member(&self, union: Kind, value: Kind) -> Option<Kind> {
        let Kind::Record(id) = union else { return None };
        let record = Some(&self.unit.types.records[id]).filter(|record| record.kind == RecordKind::Union)?;
        record.members.iter().map(|member| member.ty.kind).find(|&kind| self.is_compatible(kind, value))
    }

    fn union_of(&mut self, union: Kind, member: Kind, value: ExprId, pos: Pos) -> Result<ExprId> {
        let value = self.convert(value, member);
        let object = self.unnamed_object(union.into(), pos, |_, _| {
            Ok(Initialised { entries: vec![(0, value)], extent: 0 })
        })?;
        Ok(self.load(object))
    }

    /// Like `as_type`, but it takes structs and unions too.
    pub(super) fn bit_cast(&mut self, id: ExprId, to: Kind, pos: Pos) -> Result<ExprId> {
        let (from, types) = (self.kind(id), &self.unit.types);
        let has_record = [from, to].iter().any(|kind| matches!(kind, Kind::Record(_)));
        if !has_record || to.is_array() || types.size(from) != types.size(to) || types.size(to) == 0 {
            return self.reinterpret(id, to, pos);
        }
        let mut ty = Type::from(from);
        ty.qualifiers.align = Some(types.align(ty).max(types.align(to.into())).ilog2() as u8);
        let object =
            self.unnamed_object(ty, pos, |_, _| Ok(Initialised { entries: vec![(0, id)], extent: 0 }))?;
        let address = self.address_of(object, pos)?;
        self.object_at(address, to).map(|place| self.load(place))
    }

    /// What a pointer points to, as another type.
    pub(super) fn object_at(&mut self, pointer: ExprId, kind: Kind) -> Result<ExprId> {
        let pointer = self.retyped(pointer, kind);
        self.dereference(pointer, self.pos(pointer))
    }

    /// A pointer to another type, with the same space and qualifiers.
    pub(super) fn retyped(&mut self, pointer: ExprId, kind: Kind) -> ExprId {
        let Some(pointee) = self.unit.types.pointee(self.kind(pointer)) else { return pointer };
        let to = self.unit.types.pointer_to(Type { kind, ..pointee });
        self.convert(pointer, to)
    }

    /// `as_type`
    pub(super) fn reinterpret(&mut self, id: ExprId, to: Kind, pos: Pos) -> Result<ExprId> {
        let from = self.kind(id);
        let has_bits = |kind: Kind| !kind.is_aggregate() && kind != Kind::Void && kind != Kind::BOOL;
        if !has_bits(from) || !has_bits(to) || self.unit.types.size(from) != self.unit.types.size(to) {
            return self.fail_on_size(
                is_long_long(from) || is_long_long(to),
                pos,
                format!(
                    "cannot reinterpret {} as {}: that needs two types of one size",
                    self.show(from),
                    self.show(to)
                ),
            );
        }
        Ok(if from == to { id } else { self.add_folded(ExprKind::Reinterpret(id), to, pos) })
    }
}
