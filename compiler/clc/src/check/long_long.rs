//! Code that counts on `long long` having 128 bits, as it has in clang's OpenCL C. Gantry's has 64.

use super::Checker;
use crate::builtins::Number;
use crate::report::{Reported, Reporter, Result};
use crate::source::Pos;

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
            is_long_long(self.kind(left)) && self.integer_value(count).is_some_and(|count| count >= 64);
        if !is_overlong || self.dialect.is_stored {
            return None;
        }
        self.overlong_shift = Some(self.add(ExprKind::OverlongShift(left, count), self.kind(left), pos));
        self.overlong_shift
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
