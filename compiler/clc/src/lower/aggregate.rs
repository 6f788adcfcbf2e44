//! Structs, unions and arrays: copying, clearing and initialising them.
//!
//! A small aggregate moves leaf by leaf in its own types, so that later passes can keep it in registers.

use super::function::{Emitter, Values};
use super::place::{Memory, Storage};
use crate::constant::Evaluator;
use crate::syntax::RecordKind;
use crate::typed::{ExprId, ExprKind, LocalId};
use crate::types::Kind;
use gantry_ir::{Access, GlobalId, Linkage, Op, Scalar, Space, Type};
use std::rc::Rc;

/// Larger aggregates move in a loop.
const MOST_LEAVES: usize = 128;
/// Larger constant initialisers are copied from a table.
const MOST_STORES: usize = 64;

/// The offset and type of each scalar of a type, or `None` if there are too many.
pub type Leaves = Option<Rc<[(u64, Scalar)]>>;

fn bytes_in(leaves: &[(u64, Scalar)]) -> u64 {
    leaves.iter().map(|leaf| u64::from(leaf.1.bytes())).sum()
}

impl Emitter<'_, '_> {
    fn leaves(&mut self, kind: Kind) -> Leaves {
        if let Some(known) = self.outer.leaves.get(&kind) {
            return known.clone();
        }
        let leaves: Leaves = self
            .deeper(|this| this.find_leaves(kind))
            .filter(|leaves| leaves.len() <= MOST_LEAVES)
            .map(Rc::from);
        self.outer.leaves.insert(kind, leaves.clone());
        leaves
    }

    fn find_leaves(&mut self, kind: Kind) -> Option<Vec<(u64, Scalar)>> {
        let types = &self.unit.types;
        let size = types.size(kind);
        let run_of = |scalar: Scalar| {
            (0..size).step_by(scalar.bytes() as usize).take(MOST_LEAVES + 1).map(|at| (at, scalar)).collect()
        };
        let parts: Vec<(u64, Kind)> = match (kind, types.array(kind.into())) {
            _ if size == 0 => Vec::new(),
            (_, Some((element, _))) => (0..size)
                .step_by(types.size(element.kind) as usize)
                .take(MOST_LEAVES + 1)
                .map(|at| (at, element.kind))
                .collect(),
            (Kind::Record(id), _) if types.records[id].kind == RecordKind::Union => {
                let mut members =
                    types.records[id].members.iter().filter_map(|member| self.leaves(member.ty.kind));
                return Some(
                    members
                        .find(|leaves| bytes_in(leaves) == size)
                        .map_or_else(|| run_of(self.word_of(kind)), |leaves| leaves.to_vec()),
                );
            }
            (Kind::Record(id), _) => {
                types.records[id].members.iter().map(|member| (member.offset, member.ty.kind)).collect()
            }
            _ => return Some(run_of(if kind == Kind::BOOL { Scalar::I8 } else { kind.scalar() })),
        };
        let mut leaves = Vec::new();
        for (start, part) in parts {
            leaves.extend(self.leaves(part)?.iter().map(|&(offset, scalar)| (start + offset, scalar)));
        }
        Some(leaves)
    }

    /// The integer type in which the bytes of a type move when their own types do not serve.
    fn word_of(&self, kind: Kind) -> Scalar {
        let align = u64::from(self.unit.types.align(kind.into()));
        Scalar::int_of_bytes(1 << (align | self.unit.types.size(kind) | 4).trailing_zeros())
    }

    /// Copies a value, or clears it if there is no source.
    pub fn transfer(&mut self, to: Memory, from: Option<Memory>, kind: Kind) {
        let size = self.unit.types.size(kind);
        // The host can see padding, so a copy within shared memory keeps it.
        let keeps_padding =
            to.access.space != Space::Private && from.is_some_and(|from| from.access.space != Space::Private);
        if let Some(leaves) = self.leaves(kind).filter(|leaves| !keeps_padding || bytes_in(leaves) == size) {
            return self.transfer_leaves(to, from, &leaves);
        }
        let (element, word) =
            (self.unit.types.array(kind.into()).map(|(element, _)| element.kind), self.word_of(kind));
        let step = element.map_or(word.bytes().into(), |element| self.unit.types.size(element));
        if element.is_none() && size / step <= MOST_LEAVES as u64 {
            return self.transfer_leaves(
                to,
                from,
                &(0..size / step).map(|index| (index * step, word)).collect::<Vec<_>>(),
            );
        }
        let count = self.builder.constant(Type::I64, size / step);
        self.count_up(count, |this, index| {
            let (to, from) =
                (this.indexed(to, index, step), from.map(|from| this.indexed(from, index, step)));
            match element {
                Some(element) => this.deeper(|this| this.transfer(to, from, element)),
                None => this.transfer_leaves(to, from, &[(0, word)]),
            }
        });
    }

    /// All loads come first, so that neighbouring ones can be merged.
    pub fn transfer_leaves(&mut self, to: Memory, from: Option<Memory>, leaves: &[(u64, Scalar)]) {
        let load = |&(offset, scalar): &(u64, Scalar)| match from.map(|from| self.displaced(from, offset)) {
            Some(from) => self.builder.load(scalar.into(), from.address, from.access),
            None => self.builder.constant(scalar.into(), 0),
        };
        let values: Values = leaves.iter().map(load).collect();
        for (&(offset, _), value) in leaves.iter().zip(values) {
            let to = self.displaced(to, offset);
            self.builder.store(to.address, value, to.access);
        }
    }

    pub fn temporary(&mut self, kind: Kind) -> Memory {
        let address = self.builder.slot(self.unit.types.size(kind), self.unit.types.align(kind.into()), "");
        self.memory_at(address, kind.into())
    }

    /// Evaluates an aggregate into private memory that nothing else refers to.
    pub fn private_copy(&mut self, id: ExprId) -> Memory {
        let copy = self.temporary(self.unit.kind(id));
        self.evaluate_into(copy, id);
        copy
    }

    /// `to` is private memory that the expression does not read.
    pub fn evaluate_into(&mut self, to: Memory, id: ExprId) {
        let expr = &self.unit.exprs[id];
        match expr.kind {
            _ if !expr.ty.kind.is_aggregate() => {
                let values = self.values(id);
                self.store(&to.cells(expr.ty.kind), &values);
            }
            ExprKind::Const(_) => self.transfer(to, None, expr.ty.kind),
            ExprKind::Call(function, arguments) => _ = self.call(function, arguments, Some(to), expr.pos),
            ExprKind::Conditional(condition, first, second) => {
                self.either(condition, Kind::Void, |this, holds| {
                    this.deeper(|this| this.evaluate_into(to, if holds { first } else { second }));
                    Values::new()
                });
            }
            _ => {
                let from = self.memory(id);
                self.at(expr.pos);
                self.transfer(to, Some(from), expr.ty.kind);
            }
        }
    }

    /// Where the value of an aggregate that is no lvalue lies.
    pub fn aggregate(&mut self, id: ExprId) -> Memory {
        let expr = &self.unit.exprs[id];
        match expr.kind {
            ExprKind::Load(place) => self.memory(place),
            ExprKind::Assign(target, value) => {
                let (from, to) = (self.memory(value), self.memory(target));
                self.at(expr.pos);
                self.transfer(to, Some(from), expr.ty.kind);
                to
            }
            ExprKind::Sequence(_) | ExprKind::Statement(..) => match self.before_last(id) {
                Some(last) => self.memory(last),
                None => self.temporary(expr.ty.kind),
            },
            ExprKind::Call(..) | ExprKind::Conditional(..) => self.private_copy(id),
            _ => unreachable!("no other operation gives an aggregate"),
        }
    }

    pub fn declare(&mut self, id: LocalId, initialiser: Option<&[(u64, ExprId)]>) {
        let local = &self.unit.locals[id];
        let kind = local.ty.kind;
        if self.outer.keeps_variables() {
            // Its scope is this one, wherever it is first used.
            self.storage(id);
        }
        match initialiser {
            Some(entries) if kind.is_aggregate() => self.initialise(id, entries),
            None if !self.could_be_in_variables(id) => {}
            _ => {
                // Without a value here, the variable would seem to live around any enclosing loop.
                let values = match initialiser {
                    Some(&[(_, value)]) => self.values(value),
                    _ => super::carriers(kind)
                        .map(|ty| self.builder.function.unwritten(ty, self.builder.loc))
                        .collect(),
                };
                let cells = self.cells_of_local(id);
                self.store(&cells, &values);
            }
        }
    }

    fn initialise(&mut self, id: LocalId, entries: &[(u64, ExprId)]) {
        let local = &self.unit.locals[id];
        let kind = local.ty.kind;
        let never_changes =
            kind.is_array() && !local.is_addressed && !local.is_assigned && !local.ty.qualifiers.is_volatile;
        let table = (never_changes || entries.len() > MOST_STORES).then(|| self.table(id, entries)).flatten();
        if let Some(table) = table.filter(|_| never_changes && self.outer.storage[id].is_none()) {
            self.outer.storage[id] = Some(Storage::Table(table));
            return;
        }
        let memory = self.memory_of_local(id);
        if let Some(table) = table {
            let address = self.builder.push(Op::GlobalAddress(table), Type::PTR);
            let access = Access::plain(Space::Constant, memory.access.align.into());
            return self.transfer(memory, Some(Memory { address, access }), kind);
        }
        if !self.covers(entries, kind) {
            self.transfer(memory, None, kind);
        }
        for &(offset, value) in entries {
            let part = self.displaced(memory, offset);
            self.evaluate_into(part, value);
        }
    }

    /// A variable in constant memory with the initialiser's contents, if they are constant and dense.
    fn table(&mut self, id: LocalId, entries: &[(u64, ExprId)]) -> Option<GlobalId> {
        let local = &self.unit.locals[id];
        let budget = 256 * (entries.len() as u64 + 4);
        let image = Evaluator::new(self.unit)
            .image(entries, budget)
            .ok()
            .filter(|_| self.unit.types.size(local.ty.kind) <= budget)?;
        Some(self.outer.add_global(
            self.outer.symbols.text(local.name),
            Linkage::Internal,
            local.ty.in_space(Space::Constant),
            image,
        ))
    }

    /// Whether the entries leave nothing but padding unwritten.
    fn covers(&mut self, entries: &[(u64, ExprId)], kind: Kind) -> bool {
        let (mut end, mut written) = (0, 0);
        for &(offset, value) in entries {
            if offset < end {
                return false;
            }
            end = offset + self.unit.types.size(self.unit.kind(value));
            written += self.bytes_of_data(self.unit.kind(value));
        }
        written == self.bytes_of_data(kind)
    }

    fn bytes_of_data(&mut self, kind: Kind) -> u64 {
        self.leaves(kind).map_or(self.unit.types.size(kind), |leaves| bytes_in(&leaves))
    }
}
