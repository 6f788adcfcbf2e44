//! A translation unit or a linked program: functions, variables, kernels and source positions.

use crate::debug::{DebugInfo, Inlining};
use crate::{Function, Kernel, Linkage, Space};
use cranelift_entity::{PrimaryMap, entity_impl};
use serde::{Deserialize, Serialize};
use std::sync::Arc;

#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub struct FuncId(u32);
entity_impl!(FuncId, "f");

#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub struct GlobalId(u32);
entity_impl!(GlobalId, "g");

/// An entry of a module's [`Sources`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Loc(pub u32);

impl Loc {
    /// Library code has no position, and takes that of its call when it is inlined.
    pub const NONE: Self = Self(0);
}

/// Lines and columns count from 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Position {
    pub file: u32,
    pub line: u32,
    pub column: u32,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct SourceFile {
    pub name: String,
    pub text: Arc<str>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Sources {
    pub files: Vec<SourceFile>,
    /// `Loc(n)` is entry `n - 1`.
    pub positions: Vec<Position>,
    pub debug: DebugInfo,
    /// Only an optimised kernel has these, and nothing else of its sources.
    pub inlining: Inlining,
}

impl Sources {
    pub fn add(&mut self, position: Position) -> Loc {
        if self.positions.last() != Some(&position) {
            self.positions.push(position);
        }
        Loc(self.positions.len() as u32)
    }

    pub fn position(&self, loc: Loc) -> Option<Position> {
        self.positions.get(loc.0.checked_sub(1)? as usize).copied()
    }
}

/// Eight bytes of an initialiser that hold the address of another variable.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Relocation {
    pub offset: u64,
    pub target: GlobalId,
    pub addend: i64,
}

/// A variable in the `Global`, `Constant` or `Local` space.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Global {
    pub name: String,
    pub linkage: Linkage,
    pub space: Space,
    pub size: u64,
    pub align: u32,
    /// The leading bytes, which copies of a module share. The rest is zero, except in local memory, which
    /// starts undefined.
    pub initial: Arc<[u8]>,
    pub relocations: Vec<Relocation>,
    /// As for a slot.
    pub declared: Loc,
}

/// Calls form no cycle.
///
/// In work-item IR a vector is passed and returned as its components, three for a `float3`. An aggregate is
/// passed as the address of a private copy that the callee may change, and is returned through an extra
/// first parameter that points to private memory.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Module {
    pub functions: PrimaryMap<FuncId, Function>,
    pub globals: PrimaryMap<GlobalId, Global>,
    pub kernels: Vec<Kernel>,
    pub sources: Sources,
}
