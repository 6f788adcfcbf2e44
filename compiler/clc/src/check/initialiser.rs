//! Initialisers, flattened into values at offsets.

use super::Checker;
use super::overrides::{Write, Writes};
use crate::builtins::Number;
use crate::limits;
use crate::report::Result;
use crate::source::Pos;
use crate::syntax::{self, Designator, ListItem, RecordKind};
use crate::typed::{ExprId, Initialiser};
use crate::types::{Kind, Type};

/// An aggregate that is being filled, and the index of its next element or member.
struct Cursor {
    kind: Kind,
    offset: u64,
    index: u64,
    /// Whether a flexible array member has room.
    may_grow: bool,
}

/// What a range designator repeats.
struct Repetition {
    /// The index of the first write.
    first: usize,
    copies: u64,
    /// In bytes.
    distance: u64,
}

/// What has been gathered of one initialiser.
#[derive(Default)]
struct Progress {
    writes: Writes,
    has_designators: bool,
    /// Whether the object has static storage, and so can grow by the values of a flexible array member.
    may_grow: bool,
    extent: u64,
}

pub struct Initialised {
    pub entries: Initialiser,
    /// Where the last part ends that has a value. A flexible array member takes that beyond the type.
    pub extent: u64,
}

impl<'a> Checker<'a> {
    /// Also completes `ty` if it is an array without a length.
    pub(super) fn initialiser(&mut self, ty: &mut Type, id: syntax::ExprId) -> Result<Initialised> {
        let pos = self.tree.exprs[id].pos;
        let mut progress = Progress { may_grow: self.in_static_initialiser, ..Progress::default() };
        let length = self.initialise(ty.kind, 0, id, &mut progress)?;
        if let Some((element, None)) = self.unit.types.array(*ty) {
            ty.kind = self.array_of(element, Some(length.into()), pos)?.kind;
        }
        Ok(Initialised {
            entries: self.surviving_values(progress.writes, progress.has_designators, pos),
            extent: progress.extent,
        })
    }

    /// Gives how many elements of an array were reached.
    fn initialise(
        &mut self,
        kind: Kind,
        offset: u64,
        id: syntax::ExprId,
        progress: &mut Progress,
    ) -> Result<u64> {
        let pos = self.tree.exprs[id].pos;
        if let Some((number, codes)) = self.string_for(kind, id) {
            return Ok(self.initialise_string(kind, offset, (number, &codes), pos, progress));
        }
        let value = match &self.tree.exprs[id].kind {
            syntax::ExprKind::List(items) => {
                return self
                    .deeper(pos, |this| this.initialise_from_list(kind, offset, items, pos, progress));
            }
            _ if kind.is_array() => return self.fail(pos, "the initialiser of an array needs braces"),
            _ => self.value(id)?,
        };
        progress.writes.push((offset, Write::Value(self.convert_implicitly(value, kind)?)));
        Ok(0)
    }

    /// The type and codes of a string literal's characters, if it can initialise an array of this type.
    fn string_for(&self, kind: Kind, id: syntax::ExprId) -> Option<(Number, Vec<u32>)> {
        match (self.unit.types.array(kind.into())?.0.kind, &self.tree.without_parens(id).kind) {
            (Kind::Number(Number::Char | Number::UChar), syntax::ExprKind::String(bytes)) => {
                Some((Number::Char, bytes.iter().map(|&byte| byte.into()).collect()))
            }
            (Kind::Number(Number::Int | Number::UInt), syntax::ExprKind::WideString(codes)) => {
                Some((Number::Int, codes.to_vec()))
            }
            _ => None,
        }
    }

    fn initialise_string(
        &mut self,
        kind: Kind,
        offset: u64,
        (number, codes): (Number, &[u32]),
        pos: Pos,
        progress: &mut Progress,
    ) -> u64 {
        let room = self.unit.types.array(kind.into()).and_then(|(_, length)| length).unwrap_or(u64::MAX);
        if codes.len() as u64 > room {
            self.reporter.warn("excess-initializers", pos, "this string is longer than its array");
        }
        let size = u64::from(number.bytes());
        for (&code, index) in codes.iter().chain(&[0]).zip(0..room) {
            let value = self.constant(Kind::Number(number), code.into(), pos);
            progress.writes.push((offset + index * size, Write::Value(value)));
            progress.extent = progress.extent.max(offset + (index + 1) * size);
        }
        codes.len() as u64 + 1
    }

    fn initialise_from_list(
        &mut self,
        kind: Kind,
        offset: u64,
        items: &'a [ListItem],
        pos: Pos,
        progress: &mut Progress,
    ) -> Result<u64> {
        match items {
            _ if self.unit.types.layout(kind.into()).is_none() && !kind.is_array() => {
                self.fail(pos, format!("the incomplete type {} cannot be initialised", self.show(kind)))
            }
            [only] if only.designators.is_empty() && self.string_for(kind, only.value).is_some() => {
                self.initialise(kind, offset, only.value, progress)
            }
            _ if kind.is_aggregate() => {
                let may_grow = std::mem::take(&mut progress.may_grow);
                self.initialise_aggregate(Cursor { kind, offset, index: 0, may_grow }, items, progress)
            }
            _ if items.iter().any(|item| !item.designators.is_empty()) => {
                self.fail(pos, format!("the initialiser of {} cannot have designators", self.show(kind)))
            }
            [first, rest @ ..] if !kind.is_vector() => {
                rest.first().inspect(|extra| self.warn_of_excess(extra));
                self.initialise(kind, offset, first.value, progress)
            }
            [] => {
                progress.writes.push((offset, Write::Value(self.constant(kind, 0, pos))));
                Ok(0)
            }
            _ => {
                let parts: Vec<_> = items.iter().map(|item| item.value).collect();
                progress.writes.push((offset, Write::Value(self.vector_of(kind, &parts, true, pos)?)));
                Ok(0)
            }
        }
    }

    fn warn_of_excess(&mut self, item: &ListItem) {
        self.reporter.warn(
            "excess-initializers",
            self.tree.exprs[item.value].pos,
            "this initialiser has too many values",
        );
    }

    /// The stack of cursors goes deeper where a designator leads or where braces are left out.
    fn initialise_aggregate(
        &mut self,
        whole: Cursor,
        items: &'a [ListItem],
        progress: &mut Progress,
    ) -> Result<u64> {
        let mut cursors = vec![whole];
        let (mut length, mut may_override) = (0, false);
        for item in items {
            let mut repetitions = Vec::new();
            if !item.designators.is_empty() {
                cursors.truncate(1);
                (may_override, progress.has_designators) = (true, true);
                self.designate(&mut cursors, &item.designators, &mut repetitions, &mut progress.writes)?;
            }

            if !self.initialise_next(&mut cursors, item.value, may_override, progress)? {
                self.warn_of_excess(item);
                continue;
            }
            for repetition in repetitions.into_iter().rev() {
                self.repeat(repetition, &mut progress.writes, self.tree.exprs[item.value].pos)?;
            }
            length = length.max(cursors[0].index + 1);
            self.advance(&mut cursors);
        }
        Ok(length)
    }

    fn repeat(&mut self, repetition: Repetition, writes: &mut Writes, pos: Pos) -> Result<()> {
        let Repetition { first, copies, distance } = repetition;
        let last = writes.len();
        let values = writes[first..].iter().filter(|(_, write)| matches!(write, Write::Value(_))).count();
        // The other writes are bounded too, but generously.
        let weight = values.max((last - first).div_ceil(4)).max(1);
        self.repeated_values = self.repeated_values.saturating_add(copies.saturating_mul(weight as u64));
        if self.repeated_values > limits::REPEATED_VALUES {
            return self.fail(
                pos,
                format!("ranges repeat more than the limit of {} values", limits::REPEATED_VALUES),
            );
        }
        for (copy, index) in (1..=copies).flat_map(|copy| (first..last).map(move |index| (copy, index))) {
            writes.push((writes[index].0 - copy * distance, writes[index].1));
        }
        Ok(())
    }

    fn is_union(&self, kind: Kind) -> bool {
        matches!(kind, Kind::Record(id) if self.unit.types.records[id].kind == RecordKind::Union)
    }

    fn note_member(&self, cursor: &Cursor, writes: &mut Writes) {
        writes.extend(
            self.is_union(cursor.kind).then_some((cursor.offset, Write::Choose(cursor.kind, cursor.index))),
        );
    }

    /// Initialises the next part that `id` can initialise, and leaves the cursors on it. Gives false if none is left.
    fn initialise_next(
        &mut self,
        cursors: &mut Vec<Cursor>,
        id: syntax::ExprId,
        may_override: bool,
        progress: &mut Progress,
    ) -> Result<bool> {
        let mut checked: Option<ExprId> = None;
        loop {
            let Some((kind, offset)) = self.part(&cursors[cursors.len() - 1]) else {
                if cursors.len() == 1 {
                    return Ok(false);
                }
                cursors.pop();
                self.advance(cursors);
                continue;
            };
            self.note_member(&cursors[cursors.len() - 1], &mut progress.writes);
            let layout = self.unit.types.layout(kind.into());
            progress.extent = progress.extent.max(offset + layout.map_or(0, |layout| layout.size));
            if matches!(self.tree.exprs[id].kind, syntax::ExprKind::List(_))
                || self.string_for(kind, id).is_some()
            {
                progress
                    .writes
                    .extend((may_override && kind.is_aggregate()).then_some((offset, Write::Clear(kind))));
                return self.initialise(kind, offset, id, progress).map(|_| true);
            }
            let value = *checked.insert(checked.map_or_else(|| self.value(id), Ok)?);
            if !kind.is_aggregate()
                || self.kind(value) == kind
                || layout.is_some_and(|layout| layout.size == 0)
            {
                progress.writes.push((offset, Write::Value(self.convert_implicitly(value, kind)?)));
                return Ok(true);
            }
            cursors.push(Cursor { kind, offset, index: 0, may_grow: false });
        }
    }

    fn advance(&self, cursors: &mut [Cursor]) {
        if let Some(cursor) = cursors.last_mut() {
            cursor.index = if self.is_union(cursor.kind) { u64::MAX } else { cursor.index + 1 };
        }
    }

    /// The type and offset of the part that a cursor is on.
    fn part(&self, cursor: &Cursor) -> Option<(Kind, u64)> {
        let types = &self.unit.types;
        if let Kind::Record(id) = cursor.kind {
            let member = types.records[id].members.get(cursor.index as usize)?;
            let has_room = cursor.may_grow || types.layout(member.ty).is_some();
            return has_room.then_some((member.ty.kind, cursor.offset + member.offset));
        }
        let (element, length) = types.array(cursor.kind.into())?;
        let size = types.size(element.kind);
        (cursor.index < length.unwrap_or(limits::TYPE_BYTES / size.max(1)))
            .then(|| (element.kind, cursor.offset + cursor.index * size))
    }

    /// A range leaves the cursor on its last index.
    fn designate(
        &mut self,
        cursors: &mut Vec<Cursor>,
        designators: &[Designator],
        repetitions: &mut Vec<Repetition>,
        writes: &mut Writes,
    ) -> Result<()> {
        let mut rest = designators;
        while let [designator, later @ ..] = rest {
            let depth = cursors.len() - 1;
            let kind = cursors[depth].kind;
            let pos = match *designator {
                Designator::Member(name, pos) => {
                    let (index, member) = self.find_member(kind, name, pos)?;
                    cursors[depth].index = index as u64;
                    rest = if member.name.is_some() { later } else { rest };
                    pos
                }
                Designator::Index(first, last) => {
                    let pos = self.tree.exprs[first].pos;
                    let first = self.integer_constant(first, "an index in an initialiser")?;
                    let last = last.map_or(Ok(first), |last| {
                        self.integer_constant(last, "an index in an initialiser")
                    })?;
                    let Some((element, _)) = self
                        .unit
                        .types
                        .array(kind.into())
                        .filter(|_| 0 <= first && first <= last && last <= u64::MAX.into())
                    else {
                        return self
                            .fail(pos, format!("this index designates no part of {}", self.show(kind)));
                    };
                    let (copies, distance) = ((last - first) as u64, self.unit.types.size(element.kind));
                    repetitions.extend((copies > 0).then_some(Repetition {
                        first: writes.len(),
                        copies,
                        distance,
                    }));
                    (cursors[depth].index, rest) = (last as u64, later);
                    pos
                }
            };
            let Some((inner, offset)) = self.part(&cursors[depth]) else {
                return self.fail(pos, format!("this designator lies beyond the end of {}", self.show(kind)));
            };
            if !rest.is_empty() {
                self.note_member(&cursors[depth], writes);
                cursors.push(Cursor { kind: inner, offset, index: 0, may_grow: false });
            }
        }
        Ok(())
    }
}
