//! The first guess at how many work-items to run at once.
//!
//! Several registers a value hide the latency of a chain of dependent operations, until the values no longer fit
//! in the registers. The autotuner corrects the guess for kernels that run long enough.

use super::Assumptions;
use gantry_opt::Effort;
use gantry_vectorise::{Plan, Profile, Traits};

/// A bundle's private memory beyond this would crowd everything else out of the second-level cache.
const PRIVATE_BUDGET: u64 = 256 << 10;
/// The first guess keeps it in the first-level cache, if whole registers still fill.
const PRIVATE_AIM: u64 = 32 << 10;
/// With this much, an offset into interleaved private memory still fits in an `i32`.
const PRIVATE_LIMIT: u64 = 1 << 28;
/// Longer code gains nothing from being repeated for more registers, and takes longer to compile.
const LONG_CODE: u32 = 600;

#[derive(Clone, Copy, Debug, serde::Serialize, serde::Deserialize)]
pub struct LaneChoice {
    pub first: u8,
    /// The same, unless that is 1 and vectors are worth trying.
    pub likeliest_vector: u8,
    /// The range worth trying.
    pub least: u8,
    pub most: u8,
    /// Whether the hot code gathers. Its speed is then hard to foresee, and scalar code may win.
    pub gathers: bool,
    /// A count beyond that range, at which several rows of a narrow group share a bundle.
    pub across_rows: Option<u8>,
}

impl LaneChoice {
    fn fixed(lanes: u8) -> Self {
        Self {
            first: lanes,
            likeliest_vector: lanes,
            least: lanes,
            most: lanes,
            gathers: false,
            across_rows: None,
        }
    }

    pub(super) fn new(assumptions: &Assumptions, traits: &Traits, profile: &Profile) -> Self {
        if traits.has_sub_groups {
            return Self::fixed(traits.sub_group_size);
        }
        let within = |bytes: u64| match (bytes / profile.private_bytes.max(1)).min(64) {
            0..4 => 1,
            lanes => 1 << lanes.ilog2(),
        };
        if profile.spin_lock.is_some() || profile.diverges_too_deeply {
            return Self::fixed(1);
        }
        if let Some(lanes) = assumptions.forced_lanes {
            return Self::fixed(lanes.min(within(PRIVATE_LIMIT)));
        }
        let register_bytes = assumptions.register_bytes();
        let per_register = (register_bytes / 4) as u8;
        // The live registers to aim for, and the most to try. With 32 registers a few spills cost less than stalls.
        let has_32_registers = register_bytes == 64 || register_bytes == 16 && cfg!(target_arch = "aarch64");
        let (aim, bearable) = if has_32_registers { (40, 48) } else { (12, 64) };
        let most = assumptions.plan.lanes.min(within(PRIVATE_BUDGET)).min(per_register.saturating_mul(8));
        let most = most.min(profile.most_lanes.unwrap_or(most));
        if assumptions.specialisation.effort == Effort::Quick {
            return Self::fixed(per_register.min(most));
        }
        let least = if profile.mostly_64_bit { (per_register / 2).max(4) } else { per_register };
        let live_words = profile.live_words.max(1);
        let is_irregular = profile.hot_gathers * 12 > profile.hot_instructions;
        // Four lanes do not repay their gathers, and so few work-items leave no slices on which to find that out.
        if is_irregular && assumptions.plan.merged && assumptions.plan.lanes <= 4 {
            return Self::fixed(1);
        }
        // With 16 registers, values that a loop only reads are best left on the stack.
        let registers_a_value = match profile.changing_words {
            _ if has_32_registers => aim / live_words,
            0..=4 => 4,
            5..=7 => 2,
            _ => 1,
        };
        let vector = match registers_a_value {
            _ if live_words > aim && registers_a_value <= 1 => least,
            _ if is_irregular || profile.instructions > LONG_CODE => per_register,
            0 | 1 => per_register,
            2 | 3 => per_register * 2,
            _ => per_register * 4,
        };
        let most_bearable =
            (bearable * u32::from(per_register) / profile.changing_words.max(1)).min(most.into()) as u8;
        let likeliest_vector = vector.min(within(PRIVATE_AIM).max(per_register)).min(most);
        // A gather costs as much for the lanes that have left a loop as for those that remain.
        let gathers_for_few = profile.has_ragged_loop && profile.hot_gathers * 8 > profile.hot_instructions;
        // A group that is one bundle needs no barriers, and all its ids are constants.
        let across_rows = assumptions.plan.lanes_across_rows().map(|lanes| {
            let is_whole_group =
                Plan { lanes, ..assumptions.plan }.across_rows().is_some_and(|plan| plan.is_one_bundle());
            if is_whole_group { lanes } else { lanes.min(per_register * 4) }
        });
        let across_rows = across_rows
            .filter(|&lanes| most < per_register && lanes > most && lanes <= within(PRIVATE_BUDGET));
        let first = match across_rows {
            _ if gathers_for_few => 1,
            // Longer rows often lose more in shuffles than they gain in lanes.
            Some(lanes) if most <= 4 => lanes.min(16),
            _ => likeliest_vector,
        };
        Self {
            first,
            likeliest_vector,
            least,
            most: most_bearable.max(likeliest_vector),
            gathers: profile.hot_gathers > 0,
            across_rows,
        }
    }
}
