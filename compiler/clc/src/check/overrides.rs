//! Settles which values of an initialiser count, where designators name a part more than once.
//!
//! As in clang, a value that is wholly replaced is not even evaluated. Cost: n log n.

use super::Checker;
use crate::source::Pos;
use crate::typed::{ExprId, Initialiser};
use crate::types::Kind;
use rustc_hash::FxHashMap;
use std::collections::BTreeMap;
use std::ops::Range;

/// What an initialiser does at an offset.
#[derive(Clone, Copy)]
pub enum Write {
    Value(ExprId),
    /// Braces or a string begin an aggregate anew.
    Clear(Kind),
    /// What follows goes to the member of a union that has this index.
    Choose(Kind, u64),
}

pub type Writes = Vec<(u64, Write)>;

/// Ranges that neither overlap nor touch, as the end for each start.
#[derive(Default)]
struct Covered(BTreeMap<u64, u64>);

impl Covered {
    /// Gives whether any of the bytes is new.
    fn insert(&mut self, Range { mut start, mut end }: Range<u64>) -> bool {
        if self.0.range(..=start).next_back().is_some_and(|(_, &reach)| reach >= end) {
            return false;
        }
        while let Some((&first, &reach)) =
            self.0.range(..=end).next_back().filter(|&(_, &reach)| reach >= start)
        {
            self.0.remove(&first);
            (start, end) = (start.min(first), end.max(reach));
        }
        self.0.insert(start, end);
        true
    }
}

impl Checker<'_> {
    pub(super) fn surviving_values(
        &mut self,
        mut writes: Writes,
        has_designators: bool,
        pos: Pos,
    ) -> Initialiser {
        if has_designators {
            clear_changed_unions(&mut writes);
            let mut covered = Covered::default();
            writes.reverse();
            writes.retain(|&(offset, write)| {
                let kind = match write {
                    Write::Value(value) => self.kind(value),
                    Write::Clear(kind) => kind,
                    Write::Choose(..) => return false,
                };
                // An array without a length reaches to the end.
                let end = self.unit.types.layout(kind.into()).map_or(u64::MAX, |layout| offset + layout.size);
                offset == end || covered.insert(offset..end)
            });
            writes.reverse();
        }
        // Only a struct's value can be replaced in part, so only after one do zeros have to be written.
        let mut aggregates_end = 0;
        let entry = |(offset, write)| match write {
            Write::Value(value) => {
                if self.kind(value).is_aggregate() {
                    aggregates_end = aggregates_end.max(offset + self.unit.types.size(self.kind(value)));
                }
                Some((offset, value))
            }
            Write::Clear(kind) if offset < aggregates_end => Some((offset, self.constant(kind, 0, pos))),
            Write::Clear(_) | Write::Choose(..) => None,
        };
        writes.into_iter().filter_map(entry).collect()
    }
}

/// A union forgets its earlier member when another is chosen.
fn clear_changed_unions(writes: &mut Writes) {
    let mut chosen = FxHashMap::default();
    for (offset, write) in writes {
        if let Write::Choose(kind, member) = *write
            && chosen.insert((*offset, kind), member).is_some_and(|earlier| earlier != member)
        {
            *write = Write::Clear(kind);
        }
    }
}
