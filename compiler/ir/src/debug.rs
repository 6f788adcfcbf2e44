//! What a debugger is told of the source: inlined calls, scopes, variables and their types.

use crate::Loc;
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

/// The name of the slot in which each function of work-group IR keeps its launch header, arena and frame, in that
/// order, so that a debugger can find variables from anywhere in it.
pub const ANCHOR: &str = "debugger's anchor";

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub enum Debugging {
    #[default]
    Off,
    /// The code is the same, and has tables of lines and of how to unwind it.
    Lines,
    /// Also, every variable stays in memory and nothing is reordered.
    Variables,
}

/// Types and scopes are known by their indices.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct DebugInfo {
    pub level: Debugging,
    pub types: Vec<SourceType>,
    /// In order of their starts.
    pub scopes: Vec<Scope>,
    /// In order of their positions.
    pub variables: Vec<SourceVariable>,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub enum Encoding {
    Boolean,
    Signed,
    Unsigned,
    Float,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum SourceType {
    Void,
    Number { name: String, bytes: u32, encoding: Encoding },
    Vector { name: String, bytes: u64, element: usize, width: u8 },
    Pointer { target: usize },
    Array { element: usize, length: Option<u64> },
    Record { name: Option<String>, bytes: u64, is_union: bool, members: Vec<SourceMember> },
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct SourceMember {
    pub name: Option<String>,
    pub ty: usize,
    pub offset: u64,
}

/// A block, or without a parent a function. A front end numbers positions as it goes, so those of a scope are a range.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Scope {
    pub start: Loc,
    pub end: Loc,
    pub parent: Option<usize>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Visibility {
    Parameter,
    /// In the scope of its position.
    Scoped,
    Everywhere,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct SourceVariable {
    /// No other has this position, so its slot or global names it by that.
    pub declared: Loc,
    pub name: String,
    pub ty: usize,
    pub visibility: Visibility,
}

impl DebugInfo {
    pub fn variable(&self, declared: Loc) -> Option<&SourceVariable> {
        let index = self.variables.binary_search_by_key(&declared, |variable| variable.declared);
        index.ok().map(|index| &self.variables[index])
    }

    /// The scopes that hold a position, innermost first.
    pub fn scopes_around(&self, loc: Loc) -> impl Iterator<Item = usize> {
        let latest = self.scopes.partition_point(|scope| scope.start <= loc).checked_sub(1);
        std::iter::successors(latest, |&index| self.scopes[index].parent)
            .filter(move |&index| loc < self.scopes[index].end)
    }

    /// Takes in those of another unit, whose positions `moved` renumbers.
    pub fn append(&mut self, mut other: Self, moved: impl Fn(Loc) -> Loc) {
        let (types, scopes) = (self.types.len(), self.scopes.len());
        for ty in &mut other.types {
            match ty {
                SourceType::Void | SourceType::Number { .. } => {}
                SourceType::Vector { element, .. } | SourceType::Array { element, .. } => *element += types,
                SourceType::Pointer { target } => *target += types,
                SourceType::Record { members, .. } => {
                    members.iter_mut().for_each(|member| member.ty += types)
                }
            }
        }
        self.level = self.level.max(other.level);
        self.types.extend(other.types);
        self.scopes.extend(other.scopes.into_iter().map(|Scope { start, end, parent }| Scope {
            start: moved(start),
            end: moved(end),
            parent: parent.map(|parent| parent + scopes),
        }));
        self.variables.extend(other.variables.into_iter().map(|variable| SourceVariable {
            declared: moved(variable.declared),
            ty: variable.ty + types,
            ..variable
        }));
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct InlinedCall {
    pub callee: String,
    /// It may itself lie in an inlined call.
    pub site: Loc,
}

/// Positions within inlined calls. They are numbered apart from those of the source, and are for one kernel's code.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Inlining {
    pub calls: Vec<InlinedCall>,
    /// A position in the source, and the index of its call.
    positions: Vec<(Loc, usize)>,
    #[serde(skip)]
    known: FxHashMap<(Loc, usize), Loc>,
}

const FIRST_INLINED: u32 = 1 << 31;

impl Inlining {
    pub fn within(&mut self, call: usize, loc: Loc) -> Loc {
        *self.known.entry((loc, call)).or_insert_with(|| {
            self.positions.push((loc, call));
            Loc(FIRST_INLINED + (self.positions.len() - 1) as u32)
        })
    }

    /// The position in the source, and the index of the call if it is inlined.
    pub fn resolve(&self, loc: Loc) -> (Loc, Option<usize>) {
        let inlined = loc.0.checked_sub(FIRST_INLINED).and_then(|index| self.positions.get(index as usize));
        inlined.map_or((loc, None), |&(loc, call)| (loc, Some(call)))
    }
}

/// What a variable's offset counts from.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub enum Base {
    Frame,
    Arena,
    ProgramVariables,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct VariablePlace {
    pub declared: Loc,
    /// The index of its function in work-group IR, if it is private.
    pub function: Option<usize>,
    pub base: Base,
    pub offset: u64,
}
