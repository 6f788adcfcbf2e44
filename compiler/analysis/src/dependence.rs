//! The one question of memory dependence: may two accesses touch the same bytes, and if so how far apart are they?
//!
//! [`Aliases`] says which classes of memory an access is in. Within a class, accesses at constant offsets from one
//! base are told apart.
//!
//! Cost: constant for each question.

use crate::alias::{Aliases, Classes, classes_of};
use crate::linear::{LinearAddress, Terms};
use crate::provenance::Provenances;
use gantry_ir::{Function, Op, Space, Value};
use rustc_hash::FxHashMap;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Extent {
    pub base: Value,
    pub offset: i64,
    pub size: u32,
    /// Whether the offset holds only modulo 2^32, as it may in a small object.
    pub is_modular: bool,
}

/// The bytes that one access touches.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct MemoryLocation {
    pub classes: Classes,
    pub extent: Option<Extent>,
}

impl MemoryLocation {
    pub const fn anywhere_in(classes: Classes) -> Self {
        Self { classes, extent: None }
    }

    pub fn in_space(space: Space) -> Self {
        Self::anywhere_in(classes_of(space))
    }

    /// The bytes from this access to another, if both run. That holds only while their base keeps its value.
    pub fn distance(self, other: Self) -> Option<i64> {
        let (from, to) = self.extent.zip(other.extent).filter(|(from, to)| from.base == to.base)?;
        let distance = to.offset.wrapping_sub(from.offset);
        Some(if from.is_modular || to.is_modular { (distance as i32).into() } else { distance })
    }

    pub fn may_overlap(self, other: Self) -> bool {
        let size = |location: Self| location.extent.map_or(0, |extent| i64::from(extent.size));
        self.classes & other.classes != 0
            && self.distance(other).is_none_or(|distance| (1 - size(other)..size(self)).contains(&distance))
    }

    /// The same access after its base has moved on, as in a later turn of a loop.
    pub fn moved(self, bytes: i64) -> Self {
        let extent = self.extent.map(|extent| Extent { offset: extent.offset.wrapping_add(bytes), ..extent });
        Self { extent, ..self }
    }
}

/// Gives one base to all addresses whose sums have equal terms, however they are spelt.
pub struct Locator<'a> {
    function: &'a Function,
    aliases: &'a Aliases<'a>,
    provenances: &'a Provenances,
    /// The first base with some terms, and its constant.
    bases: FxHashMap<Terms, (Value, i64)>,
}

impl<'a> Locator<'a> {
    pub fn new(function: &'a Function, aliases: &'a Aliases<'a>, provenances: &'a Provenances) -> Self {
        Self { function, aliases, provenances, bases: FxHashMap::default() }
    }

    /// All that an instruction may read or write.
    pub fn locate(&mut self, inst: Value) -> Option<MemoryLocation> {
        let location =
            self.aliases.reads(self.function, inst).or_else(|| self.aliases.writes(self.function, inst))?;
        let (Some(extent), Op::Load { access, .. } | Op::Store { access, .. }) =
            (location.extent, self.function.op(inst))
        else {
            return Some(location);
        };
        let is_modular = self.provenances.is_small(extent.base, access.space);
        let LinearAddress { terms, constant } = LinearAddress::new(self.function, extent.base, is_modular);
        let (base, origin) = *self.bases.entry(terms).or_insert((extent.base, constant));
        let offset = extent.offset.wrapping_add(constant.wrapping_sub(origin));
        Some(MemoryLocation { extent: Some(Extent { base, offset, is_modular, ..extent }), ..location })
    }
}
