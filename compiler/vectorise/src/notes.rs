//! What the vectoriser decided, for people who ask why a kernel is slow.

use gantry_ir::Loc;
use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Note {
    pub loc: Loc,
    pub finding: Finding,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Finding {
    /// All lanes use one address.
    UniformAccess,
    ContiguousAccess,
    /// Lanes use fields of neighbouring elements, which are moved whole and transposed.
    TransposedAccess,
    /// Lanes lie at uneven but constant distances, so their runs are moved whole and shuffled.
    FixedAccess,
    /// A test at run time chooses between a fast access and a gather or scatter.
    TestedAccess,
    /// The same, but if the lanes merely lie close together, the elements round them are moved whole and permuted.
    PermutedAccess,
    /// Each lane moves several neighbouring elements of its own at once, and those are transposed.
    RowAccess,
    Gather,
    Scatter,
    DivergentBranch,
    /// An atomic operation or a call that runs once for each lane.
    LaneByLane,
    /// At a barrier: the bytes that each work-item saves, and the values kept once for the group.
    Barrier {
        saved_bytes: u32,
        shared_values: u32,
    },
}
