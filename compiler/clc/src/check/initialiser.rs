//! Initialisers, flattened into values at offsets.

use super::Checker;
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
}

/// The further copies that a range designator asks for, and their distance in bytes.
type Repetition = (u64, u64);

impl<'a> Checker<'a> {
    /// Also completes `ty` if it is an array without a length.
    pub(super) fn initialiser(&mut self, ty: &mut Type, id: syntax::ExprId) -> Result<Initialiser> {
        let (mut entries, pos) = (Vec::new(), self.tree.exprs[id].pos);
        let length = self.initialise(ty.kind, 0, id, &mut entries)?;
        if let Some((element, None)) = self.unit.types.array(*ty) {
            ty.kind = self.array_of(element, Some(length.into()), pos)?.kind;
        }
        Ok(entries)
    }

    /// Gives how many elements of an array were reached.
    fn initialise(
        &mut self,
        kind: Kind,
        offset: u64,
        id: syntax::ExprId,
        entries: &mut Initialiser,
    ) -> Result<u64> {
        let pos = self.tree.exprs[id].pos;
        if let Some(bytes) = self.string_for(kind, id) {
            return Ok(self.initialise_string(kind, offset, bytes, pos, entries));
        }
        let value = match &self.tree.exprs[id].kind {
            syntax::ExprKind::List(items) => {
                return self.deeper(pos, |this| this.initialise_from_list(kind, offset, items, pos, entries));
            }
            _ if kind.is_array() => return self.fail(pos, "the initialiser of an array needs braces"),
            _ => self.value(id)?,
        };
        entries.push((offset, self.convert_implicitly(value, kind)?));
        Ok(0)
    }

    /// The bytes of a string literal that initialises an array of characters.
    fn string_for(&self, kind: Kind, id: syntax::ExprId) -> Option<&'a [u8]> {
        match (self.unit.types.array(kind.into())?.0.kind, &self.tree.without_parens(id).kind) {
            (Kind::Number(Number::Char | Number::UChar), syntax::ExprKind::String(bytes)) => Some(bytes),
            _ => None,
        }
    }

    fn initialise_string(
        &mut self,
        kind: Kind,
        offset: u64,
        bytes: &[u8],
        pos: Pos,
        entries: &mut Initialiser,
    ) -> u64 {
        let room = self.unit.types.array(kind.into()).and_then(|(_, length)| length).unwrap_or(u64::MAX);
        if bytes.len() as u64 > room {
            self.reporter.warn("excess-initializers", pos, "this string is longer than its array");
        }
        for (&byte, index) in bytes.iter().chain(&[0]).zip(0..room) {
            entries.push((offset + index, self.constant(Kind::Number(Number::Char), byte.into(), pos)));
        }
        bytes.len() as u64 + 1
    }

    fn initialise_from_list(
        &mut self,
        kind: Kind,
        offset: u64,
        items: &'a [ListItem],
        pos: Pos,
        entries: &mut Initialiser,
    ) -> Result<u64> {
        match items {
            _ if self.unit.types.layout(kind.into()).is_none() && !kind.is_array() => {
                self.fail(pos, format!("the incomplete type {} cannot be initialised", self.show(kind)))
            }
            [only] if only.designators.is_empty() && self.string_for(kind, only.value).is_some() => {
                self.initialise(kind, offset, only.value, entries)
            }
            _ if kind.is_aggregate() => {
                self.initialise_aggregate(Cursor { kind, offset, index: 0 }, items, entries)
            }
            _ if items.iter().any(|item| !item.designators.is_empty()) => {
                self.fail(pos, format!("the initialiser of {} cannot have designators", self.show(kind)))
            }
            [first, rest @ ..] if !kind.is_vector() => {
                rest.first().inspect(|extra| self.warn_of_excess(extra));
                self.initialise(kind, offset, first.value, entries)
            }
            [] => {
                entries.push((offset, self.constant(kind, 0, pos)));
                Ok(0)
            }
            _ => {
                let parts: Vec<_> = items.iter().map(|item| item.value).collect();
                entries.push((offset, self.vector_of(kind, &parts, true, pos)?));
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
        entries: &mut Initialiser,
    ) -> Result<u64> {
        let mut cursors = vec![whole];
        let mut length = 0;
        for item in items {
            let mut repetitions = Vec::new();
            if !item.designators.is_empty() {
                cursors.truncate(1);
                self.designate(&mut cursors, &item.designators, &mut repetitions)?;
            }
            let first = entries.len();
            if !self.initialise_next(&mut cursors, item.value, entries)? {
                self.warn_of_excess(item);
                continue;
            }
            for (copies, distance) in repetitions {
                let last = entries.len();
                self.repeated_values =
                    self.repeated_values.saturating_add(copies.saturating_mul((last - first).max(1) as u64));
                if self.repeated_values > limits::REPEATED_VALUES {
                    let message =
                        format!("ranges repeat more than the limit of {} values", limits::REPEATED_VALUES);
                    return self.fail(self.tree.exprs[item.value].pos, message);
                }
                for (copy, index) in
                    (1..=copies).flat_map(|copy| (first..last).map(move |index| (copy, index)))
                {
                    entries.push((entries[index].0 - copy * distance, entries[index].1));
                }
            }
            length = length.max(cursors[0].index + 1);
            self.advance(&mut cursors);
        }
        Ok(length)
    }

    /// Initialises the next part that `id` can initialise, and leaves the cursors on it. Gives false if none is left.
    fn initialise_next(
        &mut self,
        cursors: &mut Vec<Cursor>,
        id: syntax::ExprId,
        entries: &mut Initialiser,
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
            if matches!(self.tree.exprs[id].kind, syntax::ExprKind::List(_))
                || self.string_for(kind, id).is_some()
            {
                return self.initialise(kind, offset, id, entries).map(|_| true);
            }
            let value = *checked.insert(checked.map_or_else(|| self.value(id), Ok)?);
            if !kind.is_aggregate() || self.kind(value) == kind || self.unit.types.size(kind) == 0 {
                entries.push((offset, self.convert_implicitly(value, kind)?));
                return Ok(true);
            }
            cursors.push(Cursor { kind, offset, index: 0 });
        }
    }

    fn advance(&self, cursors: &mut [Cursor]) {
        if let Some(cursor) = cursors.last_mut() {
            let is_union = matches!(cursor.kind, Kind::Record(id) if self.unit.types.records[id].kind == RecordKind::Union);
            cursor.index = if is_union { u64::MAX } else { cursor.index + 1 };
        }
    }

    /// The type and offset of the part that a cursor is on. A flexible array member has no room.
    fn part(&self, cursor: &Cursor) -> Option<(Kind, u64)> {
        let types = &self.unit.types;
        if let Kind::Record(id) = cursor.kind {
            let member = types.records[id].members.get(cursor.index as usize)?;
            return types.layout(member.ty).map(|_| (member.ty.kind, cursor.offset + member.offset));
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
                    let Some((element, _)) =
                        self.unit.types.array(kind.into()).filter(|_| 0 <= first && first <= last)
                    else {
                        return self
                            .fail(pos, format!("this index designates no part of {}", self.show(kind)));
                    };
                    repetitions.extend(
                        (first < last).then(|| ((last - first) as u64, self.unit.types.size(element.kind))),
                    );
                    (cursors[depth].index, rest) = (last as u64, later);
                    pos
                }
            };
            let Some((inner, offset)) = self.part(&cursors[depth]) else {
                return self.fail(pos, format!("this designator lies beyond the end of {}", self.show(kind)));
            };
            if !rest.is_empty() {
                cursors.push(Cursor { kind: inner, offset, index: 0 });
            }
        }
        Ok(())
    }
}
