//! Warnings about code that is valid but probably not meant. Each is one that clang gives by default.

use super::Checker;
use crate::builtins::Number;
use crate::source::Pos;
use crate::syntax::{self, BinaryOp, ExprKind as Syntax};
use crate::typed::{ExprId, ExprKind};
use crate::types::Kind;

impl Checker<'_> {
    /// Whether the source has this text there. What a macro's body gave has the macro's name instead.
    fn is_written(&self, pos: Pos, text: &str) -> bool {
        self.sources.text_from(pos).starts_with(text)
    }

    /// `value` is the checked form of a statement's expression.
    pub(super) fn lint_unused(&mut self, id: syntax::ExprId, value: ExprId) {
        let expr = &self.tree.exprs[id];
        let is_plain_read = matches!(self.unit.exprs[value].kind, ExprKind::Load(place) if !self.unit.exprs[place].ty.qualifiers.is_volatile);
        let (name, written) = match expr.kind {
            Syntax::Binary(operator, ..) if operator.op.is_comparison() => {
                ("unused-comparison", operator.op.text())
            }
            Syntax::Binary(operator, ..) if !operator.op.is_logical() => ("unused-value", operator.op.text()),
            Syntax::Index(..) if is_plain_read => ("unused-value", "["),
            Syntax::Name(name) | Syntax::Member { name, .. } if is_plain_read => {
                ("unused-value", self.text(name))
            }
            _ => return,
        };
        if self.is_written(expr.pos, written) {
            self.reporter.warn(name, expr.pos, "this result is not used");
        }
    }

    pub(super) fn lint_precedence(&mut self, outer: BinaryOp, operands: [syntax::ExprId; 2], pos: Pos) {
        let inner = operands.map(|id| {
            if let Syntax::Binary(operator, ..) = self.tree.exprs[id].kind { Some(operator.op) } else { None }
        });
        let is_bitwise = |op| matches!(op, BinaryOp::And | BinaryOp::Xor | BinaryOp::Or);
        let (name, tighter) = match inner {
            // `a == b & c == d` is a well-known way to avoid a branch.
            [Some(a), Some(b)]
                if is_bitwise(outer) && [a, b].iter().all(|&op| op.is_comparison() || is_bitwise(op)) =>
            {
                return;
            }
            _ if is_bitwise(outer) => {
                ("parentheses", inner.into_iter().flatten().find(|op| op.is_comparison()))
            }
            _ if outer.is_shift() => (
                "shift-op-parentheses",
                inner.into_iter().flatten().find(|op| matches!(op, BinaryOp::Add | BinaryOp::Sub)),
            ),
            _ => return,
        };
        if let Some(tighter) = tighter {
            self.reporter.warn(
                name,
                pos,
                format!("'{}' is evaluated before this '{}'", tighter.text(), outer.text()),
            );
        }
    }

    /// A floating literal that silently becomes an integer.
    pub(super) fn lint_literal(&mut self, id: ExprId, to: Number) {
        let (from, pos) = (self.kind(id).element(), self.pos(id));
        if let Some(bits) =
            self.unit.as_const(id).filter(|_| from > Number::Half && !to.is_float() && to != Number::Bool)
            && gantry_ir::eval::to_double(from.scalar(), bits).fract() != 0.0
            && self.sources.text_from(pos).starts_with(|first: char| first.is_ascii_digit() || first == '.')
        {
            self.reporter.warn(
                "literal-conversion",
                pos,
                format!("this number loses its fraction as an '{}'", to.name()),
            );
        }
    }

    /// Compares a literal format with the promoted arguments that follow it.
    pub(super) fn lint_format(&mut self, format: ExprId, arguments: &[ExprId]) {
        let ExprKind::AddressOf(string) = self.unit.exprs[format].kind else { return };
        let ExprKind::Global(string) = self.unit.exprs[string].kind else { return };
        let global = &self.unit.globals[string];
        let Some(image) = global.image.as_ref().filter(|_| self.text(global.name).is_empty()) else { return };
        let text = String::from_utf8_lossy(&image.bytes).replace("%%", "");
        if text.contains('*') {
            return;
        }
        for (index, rest) in text.split('%').skip(1).enumerate() {
            let Some(end) = rest.find(|c: char| !"-+ #.0123456789vhlzt".contains(c)) else { return };
            let conversion = &rest[..rest.ceil_char_boundary(end + 1)];
            let Some(&argument) = arguments.get(index) else {
                let message = "this format has more conversions than there are arguments";
                return self.reporter.warn("format-insufficient-args", self.pos(format), message);
            };
            if !suits(conversion, self.kind(argument)) {
                let message = format!("'%{conversion}' does not print {}", self.show(self.kind(argument)));
                self.reporter.warn("format", self.pos(argument), message);
            }
        }
    }
}

/// `conversion` is what follows a `%`, up to and including its letter.
fn suits(conversion: &str, kind: Kind) -> bool {
    let is_number = kind.arithmetic().is_some() && kind.is_vector() == conversion.contains('v');
    match conversion.chars().next_back() {
        Some('s' | 'p') => kind.is_pointer(),
        Some('a' | 'A' | 'e' | 'E' | 'f' | 'F' | 'g' | 'G') => is_number && kind.element().is_float(),
        Some('c' | 'd' | 'i' | 'o' | 'u' | 'x' | 'X') => {
            let is_long = conversion.contains(['l', 'z', 't']) && !conversion.contains('h');
            is_number && !kind.element().is_float() && is_long == (kind.element().bytes() == 8)
        }
        _ => true,
    }
}
