//! Code that counts on `long long` having 128 bits, as it has in clang's OpenCL C. Gantry's has 64.

use super::Checker;
use crate::builtins::Number;
use crate::report::{Reported, Reporter, Result};
use crate::source::Pos;

use crate::syntax::BinaryOp;
use crate::typed::{ExprId, ExprKind};
use crate::types::Kind;

pub const CURE: &str = "'long long' has 64 bits in Gantry; for 128, use '__int128' or 'unsigned __int128'";

pub fn is_long_long(kind: Kind) -> bool {
    matches!(kind, Kind::Number(Number::LongLong | Number::ULongLong))
}

pub fn report_overlong_shift(reporter: &mut Reporter, pos: Pos) -> Reported {
    reporter.error_with_help(pos, "this shifts a 'long long' by 64 bits or more", CURE)
}

impl Checker<'_> {
    /// What stands for such a shift. Lowering reports it, so that it may stay in code that cannot run.
    pub(super) fn overlong_shift(&mut self, left: ExprId, count: ExprId, pos: Pos) -> Option<ExprId> {
        let is_overlong =
            is_long_long(self.kind(left)) && self.least_value(count).is_some_and(|least| least >= 64);
        if !is_overlong || self.dialect.is_stored {
            return None;
        }
        self.overlong_shift = Some(self.add(ExprKind::OverlongShift(left, count), self.kind(left), pos));
        self.overlong_shift
    }

    /// Of a constant, or of a constant plus something unsigned.
    fn least_value(&self, id: ExprId) -> Option<i128> {
        let is_unsigned = |id| match self.unit.exprs[id].kind {
            ExprKind::Convert(narrow)
                if self.kind(narrow).element().bytes() < self.kind(id).element().bytes() =>
            {
                self.kind(narrow).is_integer() && !self.kind(narrow).element().is_signed()
            }
            ExprKind::Convert(_) => false,
            _ => !self.kind(id).element().is_signed(),
        };
        let id = if let ExprKind::Evaluated(operand) = self.unit.exprs[id].kind { operand } else { id };
        match self.unit.exprs[id].kind {
            // A greater constant may be a negative one that has wrapped.
            ExprKind::Binary(BinaryOp::Add, a, b) => {
                [(a, b), (b, a)].into_iter().find_map(|(constant, other)| {
                    self.integer_value(constant).filter(|&value| value < 128 && is_unsigned(other))
                })
            }
            _ => self.integer_value(id),
        }
    }

    /// Whether a type is two 64-bit integers.
    fn is_two_halves(&self, kind: Kind) -> bool {
        let is_half = |kind: Kind| kind.is_integer() && kind.element().bytes() == 8;
        match (kind, self.unit.types.array(kind.into())) {
            (Kind::Vector(number, 2), _) => is_half(Kind::Number(number)),
            (_, Some((element, Some(2)))) => is_half(element.kind),
            (Kind::Record(id), _) => match self.unit.types.records[id].members[..] {
                [low, high] => is_half(low.ty.kind) && is_half(high.ty.kind) && high.offset == 8,
                _ => false,
            },
            _ => false,
        }
    }

    /// Refuses to see one `long long` as two halves, in a union of the two or through its address.
    pub(super) fn check_halves(&mut self, whole: Kind, view: Kind, pos: Pos) -> Result<()> {
        if is_long_long(whole) && self.is_two_halves(view) && !self.dialect.is_stored {
            return self.fail_on_size(
                true,
                pos,
                format!("this takes {} for two halves of 64 bits", self.show(whole)),
            );
        }
        Ok(())
    }

    /// In `x << 0 | x >> 64`, a rotation by nothing, the overlong shift adds no bit at either width.
    pub(super) fn allow_rotation(&mut self, operands: [ExprId; 2]) {
        for [overlong, other] in [operands, [operands[1], operands[0]]] {
            let ExprKind::OverlongShift(value, count) = self.unit.exprs[overlong].kind else { continue };
            let is_unshifted = match self.unit.exprs[other].kind {
                ExprKind::Binary(op, _, count) => op.is_shift() && self.unit.as_const(count) == Some(0),
                ExprKind::Const(bits) => self.unit.as_const(value) == Some(bits),
                _ => false,
            };
            if is_unshifted && self.unit.as_const(count) == Some(64) {
                self.unit.exprs[overlong].kind = ExprKind::Const(0);
            }
        }
    }

    /// Fails with the message, unless an overlong shift among the expressions from `first` on is to blame.
    pub(super) fn not_constant<T>(
        &mut self,
        first: ExprId,
        pos: Pos,
        message: impl Into<String>,
    ) -> Result<T> {
        match self.overlong_shift.filter(|&shift| shift >= first).map(|shift| self.pos(shift)) {
            Some(pos) => Err(report_overlong_shift(self.reporter, pos)),
            None => self.fail(pos, message),
        }
    }

    /// Fails, and names the cure if the size of `long long` has a part in it.
    pub(super) fn fail_on_size<T>(&mut self, has_long_long: bool, pos: Pos, message: String) -> Result<T> {
        if has_long_long {
            Err(self.reporter.error_with_help(pos, message, CURE))
        } else {
            self.fail(pos, message)
        }
    }
}
