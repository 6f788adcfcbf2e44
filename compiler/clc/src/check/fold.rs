//! Turns expressions into constants.

use super::{Checker, integer_of};
use crate::arithmetic::{Components, Folded};
use crate::constant::{Evaluator, high_half, is_read_only};
use crate::report::Result;
use crate::source::Pos;
use crate::typed::{ExprId, ExprKind};
use crate::types::Kind;
use crate::{lower, syntax};

/// The constant that has these parts, unless they are a vector's and differ.
fn constant_of(kind: Kind, parts: &[Folded]) -> Option<ExprKind> {
    match *parts {
        [(_, low), (_, high)] if kind.is_wide() => Some(match high == high_half(kind.element(), low) {
            true => ExprKind::Const(low),
            false => ExprKind::Wide(low, high),
        }),
        [first, ..] if parts.iter().all(|&part| part == first) => Some(ExprKind::Const(first.1)),
        _ => None,
    }
}

impl Checker<'_> {
    /// Adds an operation, as a constant if its operands are and all its components come out equal.
    pub(super) fn add_folded(&mut self, kind: ExprKind, ty: Kind, pos: Pos) -> ExprId {
        let is_const = |id| self.unit.is_const(id);
        let may_fold = match kind {
            ExprKind::Convert(a) | ExprKind::Reinterpret(a) | ExprKind::Negate(a) | ExprKind::Bits(_, a) => {
                is_const(a)
            }
            ExprKind::Binary(_, a, b) | ExprKind::Fusable(_, a, b) => is_const(a) && is_const(b),
            ExprKind::Load(place) => is_read_only(self.unit.exprs[place].ty) && !ty.is_pointer(),
            _ => false,
        };
        let id = self.add(kind, ty, pos);
        if may_fold && let Some(constant) = self.evaluate(id).and_then(|parts| constant_of(ty, &parts)) {
            self.unit.exprs[id].kind = constant;
        }
        id
    }

    pub(super) fn evaluate(&self, id: ExprId) -> Option<Components<Folded>> {
        Evaluator::new(&self.unit).numbers(id)
    }

    fn add_constant(&mut self, kind: Kind, parts: &[Folded], pos: Pos) -> ExprId {
        let constant = constant_of(kind, parts).unwrap_or_else(|| {
            let components: Vec<_> = parts
                .iter()
                .map(|&(_, bits)| self.constant(Kind::Number(kind.element()), bits, pos))
                .collect();
            ExprKind::Vector(self.unit.add_list(&components))
        });
        self.add(constant, kind, pos)
    }

    /// The expression as a constant, if it is one already, or if one is wanted and it can be evaluated.
    pub(super) fn as_constant(&mut self, id: ExprId) -> Option<ExprId> {
        if self.unit.is_const(id) {
            return Some(id);
        }
        let parts = self.wants_constant.then(|| self.evaluate(id))??;
        Some(self.add_constant(self.kind(id), &parts, self.pos(id)))
    }

    /// Where a constant is wanted, the result of a call of a built-in on constants. Otherwise the call.
    pub(super) fn fold_call(&mut self, call: ExprId) -> ExprId {
        let ExprKind::Builtin(builtin, arguments) = self.unit.exprs[call].kind else { return call };
        let (name, signature) = &self.unit.builtins[builtin];
        let number =
            |&argument: &ExprId| self.kind(argument).arithmetic().and_then(|_| self.evaluate(argument));
        let result = self.wants_constant.then(|| {
            let arguments: Vec<_> = self.unit.list(arguments).iter().map(number).collect::<Option<_>>()?;
            let parts: Vec<_> = arguments.into_iter().flatten().collect();
            lower::evaluate_builtin(self.builtins, self.text(*name), signature, &parts, self.language)
        });
        result.flatten().map_or(call, |parts| self.add_constant(self.kind(call), &parts, self.pos(call)))
    }

    pub(super) fn wanting_constant<T>(&mut self, inside: impl FnOnce(&mut Self) -> T) -> T {
        let outer = std::mem::replace(&mut self.wants_constant, true);
        let checked = inside(self);
        self.wants_constant = outer;
        checked
    }

    /// The value of an expression that is already a constant integer. An unsigned one of 128 bits may wrap.
    pub(super) fn integer_value(&self, id: ExprId) -> Option<i128> {
        match self.unit.exprs[id].kind {
            ExprKind::Const(bits) if self.kind(id).is_integer() => {
                Some(integer_of(self.kind(id).element(), bits))
            }
            ExprKind::Wide(low, high) => Some(i128::from(high) << 64 | i128::from(low)),
            _ => None,
        }
    }

    pub(super) fn integer_constant(&mut self, id: syntax::ExprId, what: &str) -> Result<i128> {
        let first = self.unit.exprs.next_key();
        let constant = self.wanting_constant(|this| this.value(id).map(|value| this.as_constant(value)))?;
        match constant.and_then(|constant| self.integer_value(constant)) {
            Some(value) => Ok(value),
            None => self.not_constant(
                first,
                self.tree.exprs[id].pos,
                format!("{what} must be an integer constant"),
            ),
        }
    }
}
