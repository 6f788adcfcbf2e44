//! The entries of the types that variables have.

use crate::text;
use gantry_ir::debug::{Encoding, SourceType};
use gimli::write::{AttributeValue, Unit, UnitEntryId};
use rustc_hash::FxHashMap;

pub struct Types<'a> {
    described: &'a [SourceType],
    entries: FxHashMap<usize, UnitEntryId>,
    /// Entries without their attributes yet. Types may refer to each other, and nest deeply.
    pending: Vec<(usize, UnitEntryId)>,
}

impl<'a> Types<'a> {
    pub fn new(described: &'a [SourceType]) -> Self {
        Self { described, entries: FxHashMap::default(), pending: Vec::new() }
    }

    /// Gives `entry` a type. Having none means `void`.
    pub fn assign(&mut self, unit: &mut Unit, entry: UnitEntryId, index: usize) {
        let tag = match self.described[index] {
            SourceType::Void => return,
            SourceType::Number { .. } => gimli::DW_TAG_base_type,
            SourceType::Vector { .. } => gimli::DW_TAG_typedef,
            SourceType::Pointer { .. } => gimli::DW_TAG_pointer_type,
            SourceType::Array { .. } => gimli::DW_TAG_array_type,
            SourceType::Record { is_union: true, .. } => gimli::DW_TAG_union_type,
            SourceType::Record { .. } => gimli::DW_TAG_structure_type,
        };
        let ty = *self.entries.entry(index).or_insert_with(|| {
            let ty = unit.add(unit.root(), tag);
            self.pending.push((index, ty));
            ty
        });
        unit.get_mut(entry).set(gimli::DW_AT_type, AttributeValue::UnitRef(ty));
    }

    fn fill_array(&mut self, unit: &mut Unit, array: UnitEntryId, element: usize, length: Option<u64>) {
        self.assign(unit, array, element);
        let range = unit.add(array, gimli::DW_TAG_subrange_type);
        if let Some(length) = length {
            unit.get_mut(range).set(gimli::DW_AT_count, AttributeValue::Udata(length));
        }
    }

    pub fn finish(mut self, unit: &mut Unit) {
        while let Some((index, entry)) = self.pending.pop() {
            let mut set = |entry: UnitEntryId, name: Option<&String>, bytes: Option<u64>| {
                name.into_iter().for_each(|name| unit.get_mut(entry).set(gimli::DW_AT_name, text(name)));
                bytes.into_iter().for_each(|bytes| {
                    unit.get_mut(entry).set(gimli::DW_AT_byte_size, AttributeValue::Udata(bytes))
                });
            };
            match self.described[index] {
                SourceType::Void => {}
                SourceType::Number { ref name, bytes, encoding } => {
                    set(entry, Some(name), Some(bytes.into()));
                    let encoding = match encoding {
                        Encoding::Boolean => gimli::DW_ATE_boolean,
                        Encoding::Signed => gimli::DW_ATE_signed,
                        Encoding::Unsigned => gimli::DW_ATE_unsigned,
                        Encoding::Float => gimli::DW_ATE_float,
                    };
                    unit.get_mut(entry).set(gimli::DW_AT_encoding, AttributeValue::Encoding(encoding));
                }
                SourceType::Vector { ref name, bytes, element, width } => {
                    set(entry, Some(name), None);
                    let array = unit.add(unit.root(), gimli::DW_TAG_array_type);
                    unit.get_mut(entry).set(gimli::DW_AT_type, AttributeValue::UnitRef(array));
                    unit.get_mut(array).set(gimli::DW_AT_GNU_vector, AttributeValue::Flag(true));
                    unit.get_mut(array).set(gimli::DW_AT_byte_size, AttributeValue::Udata(bytes));
                    self.fill_array(unit, array, element, Some(width.into()));
                }
                SourceType::Pointer { target } => {
                    set(entry, None, Some(8));
                    self.assign(unit, entry, target);
                }
                SourceType::Array { element, length } => self.fill_array(unit, entry, element, length),
                SourceType::Record { ref name, bytes, ref members, .. } => {
                    set(entry, name.as_ref(), Some(bytes));
                    for member in members {
                        let part = unit.add(entry, gimli::DW_TAG_member);
                        member
                            .name
                            .iter()
                            .for_each(|name| unit.get_mut(part).set(gimli::DW_AT_name, text(name)));
                        unit.get_mut(part)
                            .set(gimli::DW_AT_data_member_location, AttributeValue::Udata(member.offset));
                        self.assign(unit, part, member.ty);
                    }
                }
            }
        }
    }
}
