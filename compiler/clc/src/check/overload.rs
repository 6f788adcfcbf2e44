//! Overload resolution, with the ranks that clang gives to conversions.

use super::Checker;
use super::convert::{drops_qualifiers, space_converts};
use crate::builtins::Number;
use crate::typed::ExprId;
use crate::types::Kind;
use smallvec::SmallVec;
use std::cmp::Ordering;

/// The cost of converting each argument. Less is better.
pub type Ranks = SmallVec<[u8; 8]>;

const EXACT: u8 = 0;
const PROMOTION: u8 = 1;
const CONVERSION: u8 = 2;
const WIDENING: u8 = 4;
/// What an assignment allows with a warning.
const MISMATCH: u8 = 16;

fn number_rank(from: Number, to: Number) -> u8 {
    let (from, to) = (from.canonical(), to.canonical());
    match (from, to) {
        _ if from == to => EXACT,
        (_, Number::Int) if from < Number::Int => PROMOTION,
        (Number::Float, Number::Double) | (Number::Half, Number::Float) => PROMOTION,
        _ => CONVERSION,
    }
}

impl Checker<'_> {
    /// `None` if the argument does not convert at all.
    pub(super) fn rank(&self, argument: ExprId, to: Kind) -> Option<u8> {
        let from = self.kind(argument);
        match (from, to) {
            _ if self.unit.types.are_alike(from, to) => Some(EXACT),
            (Kind::Number(from), Kind::Number(to)) => Some(number_rank(from, to)),
            (Kind::Number(from), Kind::Vector(to, _)) => Some(WIDENING + number_rank(from, to)),
            (_, Kind::Pointer(_) | Kind::Event) if self.is_null(argument) => Some(CONVERSION),
            (Kind::Pointer(_), Kind::BOOL) => Some(WIDENING),
            (_, Kind::Sampler) if from.is_integer() => Some(CONVERSION),
            _ => {
                let (source, target) = (self.unit.types.pointee(from)?, self.unit.types.pointee(to)?);
                let is_atomic_form =
                    matches!(source.kind, Kind::Atomic(_)) != matches!(target.kind, Kind::Atomic(_));
                let by_type = match (source.kind, target.kind) {
                    (a, b) if self.is_compatible(a, b) => EXACT,
                    (Kind::Void, _) | (_, Kind::Void) => WIDENING,
                    (a, b) if is_atomic_form && a.element().canonical() == b.element().canonical() => {
                        2 * MISMATCH
                    }
                    _ => 4 * MISMATCH,
                };
                let by_space = if source.space() == target.space() { EXACT } else { CONVERSION };
                let by_qualifiers = if drops_qualifiers(source, target) {
                    MISMATCH
                } else {
                    drops_qualifiers(target, source).into()
                };
                space_converts(source.space(), target.space()).then_some(by_type + by_space + by_qualifiers)
            }
        }
    }
}

/// The candidates that no other beats: none is as good for every argument and better for one, and none
/// has a lesser mismatch of pointers.
pub fn unbeaten<T>(viable: Vec<(T, Ranks)>) -> Vec<(T, Ranks)> {
    let mismatch = |ranks: &Ranks| ranks.iter().map(|rank| rank / MISMATCH).max();
    let beats = |a: &Ranks, b: &Ranks| match mismatch(a).cmp(&mismatch(b)) {
        Ordering::Equal => a != b && a.iter().zip(b).all(|(a, b)| a <= b),
        order => order.is_lt(),
    };
    let mut best: Vec<(T, Ranks)> = Vec::new();
    for candidate in viable {
        if !best.iter().any(|other| beats(&other.1, &candidate.1)) {
            best.retain(|other| !beats(&candidate.1, &other.1));
            best.push(candidate);
        }
    }
    best
}

/// How much converting a number may lose. It settles what clang finds ambiguous, as C's `tgmath.h` would.
pub fn loss(from: Kind, to: Kind) -> u32 {
    let (Kind::Number(from), Some((to, _))) = (from, to.arithmetic()) else { return 0 };
    let (from, to) = (from.canonical(), to.canonical());
    match () {
        _ if from.is_float() && !to.is_float() => 1000,
        _ if to < from || to == Number::Half && from != to => 100,
        _ => to.position().abs_diff(from.position()) as u32,
    }
}
