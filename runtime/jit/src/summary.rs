//! What the compiler says of one piece of code, apart from the code itself.

use gantry_compiler::native::{Compiled, LaneChoice, Tier};
use gantry_vectorise::{Finding, Layout, Note, Profile};
use serde::{Deserialize, Serialize};

/// It is kept with the code in the disk cache. `gantry explain` and `gantry run --profile` put it into words.
#[derive(Clone, Serialize, Deserialize)]
pub struct CodeSummary {
    pub tier: Tier,
    /// Why the wide tier left the kernel to Cranelift, if it did.
    pub declined: Option<String>,
    pub lanes: u8,
    pub layout: Layout,
    /// What the compiler would choose without timing anything.
    pub lane_choice: LaneChoice,
    pub profile: Profile,
    pub notes: Vec<Note>,
    pub code_bytes: usize,
}

impl CodeSummary {
    pub fn of(compiled: &Compiled) -> Self {
        let mut notes = compiled.notes.clone();
        notes.sort_unstable();
        notes.dedup();
        Self {
            tier: compiled.tier,
            declined: compiled.declined.as_ref().map(ToString::to_string),
            lanes: compiled.plan.lanes,
            layout: compiled.plan.layout,
            lane_choice: compiled.lanes,
            profile: compiled.profile.clone(),
            notes,
            code_bytes: compiled.code.object.code.len(),
        }
    }

    /// Whether some of the code pays for having lanes.
    pub(crate) fn is_irregular(&self) -> bool {
        use Finding::*;
        self.notes.iter().any(|note| matches!(note.finding, Gather | Scatter | DivergentBranch | LaneByLane))
    }
}
