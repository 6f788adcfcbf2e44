//! Structs, unions and enumerations.

use super::attribute::Attributes;
use super::{Binding, Checker, Tag, holds};
use crate::builtins::Number;
use crate::limits;
use crate::report::Result;
use crate::source::Pos;
use crate::symbol::Symbol;
use crate::syntax::{BaseType, DeclId, Enumerator, RecordBody, RecordKind, StmtKind, Tagged};
use crate::types::{Kind, Layout, Member, Record, RecordId, Type};

/// A member before it is placed.
struct Field {
    name: Option<Symbol>,
    pos: Pos,
    ty: Type,
    attributes: Attributes,
}

impl<'a> Checker<'a> {
    /// `stands_alone` if the declaration has no declarator, as in `struct s;`.
    pub(super) fn record(
        &mut self,
        tagged: &'a Tagged<RecordBody>,
        kind: RecordKind,
        stands_alone: bool,
    ) -> Result<Kind> {
        let declares = stands_alone || tagged.body.is_some();
        let id = match tagged
            .tag
            .and_then(|tag| if declares { self.tags.get_innermost(tag) } else { self.tags.get(tag) })
        {
            Some(Tag::Record(id)) if self.unit.types.records[id].kind == kind => id,
            Some(_) => return self.fail(tagged.pos, "this tag already names another kind of type"),
            None => {
                let (members, indices) = Default::default();
                let (name, has_tag) = (tagged.tag, tagged.tag.is_some());
                let id = self.unit.types.records.push(Record {
                    kind,
                    name,
                    has_tag,
                    members,
                    indices,
                    layout: None,
                    depth: 0,
                });
                tagged.tag.inspect(|&tag| self.tags.bind(tag, Tag::Record(id)));
                id
            }
        };
        if stands_alone && tagged.body.is_none() && !tagged.attributes.is_empty() {
            self.early_attributes.entry(id).or_default().extend(&tagged.attributes);
        }
        if let Some(body) = &tagged.body {
            let early = self.early_attributes.remove(&id).unwrap_or_default();
            let (attributes, fields) =
                (self.attributes(early.into_iter().chain(&tagged.attributes))?, self.fields(body)?);
            if self.unit.types.records[id].layout.is_some() {
                return self.fail(tagged.pos, format!("redefinition of {}", self.show(Kind::Record(id))));
            }
            self.lay_out(id, &fields, &attributes, body.pack)?;
        }
        Ok(Kind::Record(id))
    }

    fn fields(&mut self, body: &'a RecordBody) -> Result<Vec<Field>> {
        let mut fields = Vec::new();
        for &member in &body.members {
            let StmtKind::Declaration(id) = self.tree.stmts[member].kind else {
                self.statements(&[member]);
                continue;
            };
            let declaration = &self.tree.decls[id];
            let (specifiers, base) = (&declaration.specifiers, self.base_type(declaration)?);
            if declaration.declarators.is_empty()
                && matches!(&specifiers.base, Some(BaseType::Record(inner, _)) if inner.tag.is_none())
            {
                let attributes = self.attributes(&specifiers.attributes)?;
                fields.push(Field { name: None, pos: specifiers.pos, ty: base, attributes });
            }
            for declarator in &declaration.declarators {
                let declared = self.declared(specifiers, declarator, base, &declarator.derivations)?;
                fields.push(Field {
                    name: declarator.name,
                    pos: declarator.pos,
                    ty: declared.ty,
                    attributes: declared.attributes,
                });
            }
        }
        Ok(fields)
    }

    fn lay_out(
        &mut self,
        id: RecordId,
        fields: &[Field],
        attributes: &Attributes,
        pack: Option<u32>,
    ) -> Result<()> {
        let is_union = self.unit.types.records[id].kind == RecordKind::Union;
        if is_union && let [a, b] = fields {
            self.check_halves(a.ty.kind, b.ty.kind, a.pos)?;
            self.check_halves(b.ty.kind, a.ty.kind, b.pos)?;
        }
        let mut whole = Layout { size: 0, align: attributes.align.unwrap_or(1) };
        let (mut members, mut depth) = (Vec::with_capacity(fields.len()), 0);
        let mut indices = rustc_hash::FxHashMap::default();
        for (index, field) in fields.iter().enumerate() {
            self.check_field(field, index + 1 == fields.len())?;
            let types = &self.unit.types;
            let natural =
                if attributes.is_packed || field.attributes.is_packed { 1 } else { types.align(field.ty) };
            let align = natural.max(field.attributes.align.unwrap_or(1)).min(pack.unwrap_or(u32::MAX));
            let offset = if is_union { 0 } else { whole.size.next_multiple_of(align.into()) };
            whole = Layout {
                size: whole.size.max(offset + types.size(field.ty.kind)),
                align: whole.align.max(align),
            };
            depth = depth.max(types.depth(field.ty.kind) + 1);
            let inherited = match (field.name, field.ty.kind) {
                (None, Kind::Record(inner)) => Some(types.records[inner].indices.keys().copied()),
                _ => None,
            };
            let mut names = field.name.into_iter().chain(inherited.into_iter().flatten());
            if let Some(name) = names.find(|&name| indices.insert(name, index).is_some()) {
                return self
                    .fail(field.pos, format!("there is already a member named '{}'", self.text(name)));
            }
            if whole.size > limits::TYPE_BYTES || depth > limits::NESTING {
                return self
                    .fail(field.pos, "this member takes its type beyond the limits on size and nesting");
            }
            let mut ty = field.ty;
            ty.qualifiers.space = None;
            members.push(Member { name: field.name, ty, offset });
        }
        whole.size = whole.size.next_multiple_of(whole.align.into());
        let record = &mut self.unit.types.records[id];
        (record.members, record.indices, record.layout, record.depth) =
            (members, indices, Some(whole), depth);
        Ok(())
    }

    fn check_field(&mut self, field: &Field, is_last: bool) -> Result<()> {
        let ty = field.ty;
        if self.unit.types.layout(ty).is_none() && !(is_last && ty.kind.is_array()) {
            self.fail(field.pos, format!("a member cannot have the incomplete type {}", self.show(ty)))
        } else if ty.space() != gantry_ir::Space::Private {
            self.fail(field.pos, "a member cannot have an address space")
        } else if matches!(ty.kind, Kind::Image(..) | Kind::Sampler) && !self.language.library {
            self.fail(field.pos, format!("a member cannot have the type {}", self.show(ty)))
        } else {
            Ok(())
        }
    }

    /// Gives the underlying type, as clang chooses it.
    pub(super) fn enumeration(
        &mut self,
        tagged: &Tagged<Vec<Enumerator>>,
        underlying: Option<DeclId>,
    ) -> Result<Number> {
        let fixed = underlying.map(|name| self.type_name(name)).transpose()?.map(|ty| ty.kind);
        if fixed.is_some_and(|kind| !kind.is_integer() || kind.is_wide()) {
            return self
                .fail(tagged.pos, "the type of an enumeration must be an integer type of up to 64 bits");
        }
        let fixed = fixed.map(Kind::element);
        let Some(enumerators) = &tagged.body else {
            return match tagged.tag.and_then(|tag| self.tags.get(tag)) {
                Some(Tag::Enum(number)) => Ok(number),
                Some(Tag::Record(_)) => self.fail(tagged.pos, "this tag already names another kind of type"),
                None => Ok(fixed.unwrap_or(Number::UInt)),
            };
        };
        let mut values: Vec<i128> = Vec::with_capacity(enumerators.len());
        for enumerator in enumerators {
            let value = match enumerator.value {
                Some(value) => self.integer_constant(value, "the value of an enumerator")?,
                None => values.last().map_or(0, |last| last + 1),
            };
            let wide = [Number::Int, Number::UInt, Number::Long, Number::ULong];
            let Some(&number) = fixed
                .as_ref()
                .map_or(&wide[..], std::slice::from_ref)
                .iter()
                .find(|&&number| holds(number, value))
            else {
                return self.fail(enumerator.pos, "this enumerator does not fit the type of its enumeration");
            };
            self.bind_new(enumerator.name, Binding::Enumerator(number, value as u64), enumerator.pos)?;
            values.push(value);
        }
        let attributes = self.attributes(&tagged.attributes)?;
        if attributes.align.is_some() {
            self.warn_of_ignored("aligned", tagged.pos);
        }
        let narrowest = if attributes.is_packed { 0 } else { 2 };
        let is_signed = values.iter().any(|&value| value < 0);
        let sizes =
            [Number::Char, Number::Short, Number::Int, Number::Long].map(|size| size.as_integer(is_signed));
        let fitting = sizes[narrowest..]
            .iter()
            .copied()
            .find(|&number| values.iter().all(|&value| holds(number, value)));
        let mut number = fixed.or(fitting).unwrap_or(Number::Long);
        if let Some(mode) = attributes.mode {
            number = self.with_mode(Kind::Number(number), mode, mode.is_word(), tagged.pos).element();
        }
        for (enumerator, &value) in
            enumerators.iter().zip(&values).filter(|&(_, &value)| !holds(Number::Int, value))
        {
            self.names.bind(enumerator.name, Binding::Enumerator(number, value as u64));
        }
        if let Some(tag) = tagged.tag {
            if self.tags.get_innermost(tag).is_some() {
                return self.fail(tagged.pos, format!("redefinition of 'enum {}'", self.text(tag)));
            }
            self.tags.bind(tag, Tag::Enum(number));
        }
        Ok(number)
    }
}
