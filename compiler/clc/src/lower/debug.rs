//! Describes scopes, variables and their types, for a build whose variables a debugger may print.

use super::Lowering;
use super::function::Emitter;
use crate::builtins::Number;
use crate::source::Pos;
use crate::syntax::RecordKind;
use crate::types::Kind;
use gantry_ir::debug::{Debugging, Encoding, Scope, SourceMember, SourceType, SourceVariable, Visibility};
use gantry_ir::{self as ir, Access, Loc, Op, Position, Query, SlotData, Space};
use rustc_hash::FxHashMap;

/// The members of the variable that shows a work-item's ids, each an array of three.
const IDS: [(&str, AlongAxis); 3] =
    [("global_id", Query::GlobalId), ("local_id", Query::LocalId), ("group_id", Query::GroupId)];
const ID_BYTES: u64 = 8;

type AlongAxis = fn(u8) -> Query;

#[derive(Default)]
pub struct Descriptions {
    types: FxHashMap<Kind, usize>,
    /// Those that have an index, but no description yet. Types may refer to each other, and nest deeply.
    pending: Vec<(Kind, usize)>,
    scope: Option<usize>,
}

impl Lowering<'_> {
    pub(super) fn keeps_variables(&self) -> bool {
        self.output.module.sources.debug.level == Debugging::Variables
    }

    /// A number for the position that nothing before it has.
    fn fresh_loc(&mut self, position: Position) -> Loc {
        let positions = &mut self.output.module.sources.positions;
        positions.push(position);
        Loc(positions.len() as u32)
    }

    pub(super) fn position(&self, pos: Pos) -> Position {
        let place = self.sources.place(pos);
        Position { file: place.file as u32, line: place.line, column: place.column }
    }

    fn add_type(&mut self, ty: SourceType) -> usize {
        let types = &mut self.output.module.sources.debug.types;
        types.push(ty);
        types.len() - 1
    }

    fn type_index(&mut self, kind: Kind) -> usize {
        if let Some(&known) = self.descriptions.types.get(&kind) {
            return known;
        }
        let index = self.add_type(SourceType::Void);
        self.descriptions.types.insert(kind, index);
        self.descriptions.pending.push((kind, index));
        index
    }

    fn describe_type(&mut self, kind: Kind) -> SourceType {
        let (types, symbols) = (&self.unit.types, self.symbols);
        let name = || types.name(kind.into(), symbols);
        if let Some(target) = types.pointee(kind) {
            return SourceType::Pointer { target: self.type_index(target.kind) };
        }
        if let Some((element, length)) = types.array(kind.into()) {
            return SourceType::Array { element: self.type_index(element.kind), length };
        }
        match kind {
            Kind::Void => SourceType::Void,
            Kind::Vector(number, width) => {
                let element = self.type_index(Kind::Number(number));
                SourceType::Vector { name: name(), bytes: types.size(kind), element, width }
            }
            Kind::Record(id) => {
                let record = &types.records[id];
                let text = |symbol| symbols.text(symbol).to_owned();
                let members = record.members.iter().map(|member| SourceMember {
                    name: member.name.map(text),
                    ty: self.type_index(member.ty.kind),
                    offset: member.offset,
                });
                SourceType::Record {
                    name: record.name.map(text),
                    bytes: record.layout.map_or(0, |layout| layout.size),
                    is_union: record.kind == RecordKind::Union,
                    members: members.collect(),
                }
            }
            _ => {
                let encoding = match kind.element() {
                    Number::Bool => Encoding::Boolean,
                    number if number.is_float() => Encoding::Float,
                    number if number.is_signed() => Encoding::Signed,
                    _ => Encoding::Unsigned,
                };
                SourceType::Number { name: name(), bytes: kind.element().bytes(), encoding }
            }
        }
    }

    pub(super) fn finish_descriptions(&mut self) {
        while let Some((kind, index)) = self.descriptions.pending.pop() {
            self.output.module.sources.debug.types[index] = self.describe_type(kind);
        }
    }

    fn add_variable(&mut self, name: &str, ty: usize, visibility: Visibility, position: Position) -> Loc {
        let declared = self.fresh_loc(position);
        let variable = SourceVariable { declared, name: name.to_owned(), ty, visibility };
        self.output.module.sources.debug.variables.push(variable);
        declared
    }

    /// What a slot or global should name as its declaration.
    pub(super) fn describe_variable(
        &mut self,
        name: &str,
        kind: Kind,
        visibility: Visibility,
        position: Position,
    ) -> Loc {
        if !self.keeps_variables() || name.is_empty() {
            return Loc::NONE;
        }
        let ty = self.type_index(kind);
        self.add_variable(name, ty, visibility, position)
    }
}

impl Emitter<'_, '_> {
    pub fn latest_position(&self) -> Position {
        let known = self.outer.output.module.sources.position(self.builder.loc);
        known.unwrap_or(Position { file: 0, line: 1, column: 1 })
    }

    /// Runs `inside` in a new scope, which starts at the latest position.
    pub fn in_scope(&mut self, inside: impl FnOnce(&mut Self)) {
        if !self.outer.keeps_variables() {
            return inside(self);
        }
        let (start, parent) = (self.outer.fresh_loc(self.latest_position()), self.outer.descriptions.scope);
        let scopes = &mut self.outer.output.module.sources.debug.scopes;
        let index = scopes.len();
        scopes.push(Scope { start, end: start, parent });
        (self.outer.descriptions.scope, self.builder.loc) = (Some(index), start);
        inside(self);
        self.builder.loc = self.outer.fresh_loc(self.latest_position());
        self.outer.output.module.sources.debug.scopes[index].end = self.builder.loc;
        self.outer.descriptions.scope = parent;
    }

    /// Makes and fills the variable `work_item`, which every function of the kernel can see.
    pub fn keep_ids(&mut self) {
        let element = self.outer.type_index(Kind::ULONG);
        let array = self.outer.add_type(SourceType::Array { element, length: Some(3) });
        let offsets = (0..).step_by(3 * ID_BYTES as usize);
        let member = |((name, _), offset): ((&str, _), u64)| SourceMember {
            name: Some(name.into()),
            ty: array,
            offset,
        };
        let members = IDS.into_iter().zip(offsets.clone()).map(member).collect();
        let size = 3 * ID_BYTES * IDS.len() as u64;
        let ty =
            self.outer.add_type(SourceType::Record { name: None, bytes: size, is_union: false, members });

        let declared =
            self.outer.add_variable("work_item", ty, Visibility::Everywhere, self.latest_position());
        let slot = self.builder.function.slots.push(SlotData { declared, ..SlotData::unnamed(size, 8) });
        let start = self.builder.push(Op::SlotAddress(slot), ir::Type::PTR);
        for ((_, query), offset) in IDS.into_iter().zip(offsets) {
            for axis in 0..3 {
                let id = self.builder.push(Op::Query(query(axis)), ir::Type::I64);
                let address = self.builder.offset(start, (offset + ID_BYTES * u64::from(axis)) as i64);
                self.builder.store(address, id, Access::plain(Space::Private, 8));
            }
        }
    }
}
