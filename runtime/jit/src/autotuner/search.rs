//! Which tunings are worth trying beside the current one.

use gantry_compiler::native::{LaneChoice, Tuning};

/// A candidate that seldom gains waits until the kernel has run this many times as long as it has compiled.
const LONG_SHOT_PATIENCE: u64 = 10;

pub struct Search {
    pub lanes: LaneChoice,
    /// Whether the vector code has masks, gathers or parts that run lane by lane, anywhere.
    pub is_irregular: bool,
    pub may_stream: bool,
}

impl Search {
    /// The untried neighbours, the most promising first, each with how many times its compile time the kernel
    /// should have run before.
    pub fn candidates(&self, current: Tuning, tried: &[Tuning]) -> Vec<(Tuning, u64)> {
        let LaneChoice { likeliest_vector, least, most, gathers, across_rows, .. } = self.lanes;
        let patience = if gathers { 1 } else { LONG_SHOT_PATIENCE };
        let in_range = |lanes: u8| (least..=most).contains(&lanes).then_some(lanes);
        let counts = [
            (across_rows, 1),
            (gathers.then_some(1), 1),
            // Scalar code is the first choice only where vectors mostly lose, and by much.
            ((current.lanes == 1).then_some(likeliest_vector), LONG_SHOT_PATIENCE),
            ((current.lanes > most).then_some(likeliest_vector), LONG_SHOT_PATIENCE),
            (in_range(current.lanes.saturating_mul(2)), 1),
            (in_range(current.lanes / 2), patience),
            // Twice the lanes may only make up for their spills, where four times hide a long chain of operations.
            (in_range(current.lanes.saturating_mul(4)).filter(|_| current.lanes > 1), LONG_SHOT_PATIENCE),
            ((self.is_irregular && !gathers).then_some(1), patience),
        ];
        let is_new = |&lanes: &u8| tried.iter().all(|tried| tried.lanes != lanes);
        let other_lanes = counts.into_iter().filter_map(|(lanes, patience)| {
            Some((Tuning { lanes: lanes.filter(is_new)?, ..current }, patience))
        });
        let may_flip = self.may_stream && tried.iter().all(|tried| tried.streaming == current.streaming);
        let flipped = may_flip.then_some((Tuning { streaming: !current.streaming, ..current }, 1));
        flipped.into_iter().chain(other_lanes).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn candidates(search: &Search, current: u8, tried: &[u8]) -> Vec<(u8, u64)> {
        let at = |&lanes: &u8| Tuning { lanes, streaming: false };
        let found = search.candidates(at(&current), &tried.iter().map(at).collect::<Vec<_>>());
        found.into_iter().map(|(tuning, patience)| (tuning.lanes, patience)).collect()
    }

    const LANES: LaneChoice =
        LaneChoice { first: 16, likeliest_vector: 16, least: 8, most: 64, gathers: false, across_rows: None };

    #[test]
    fn the_search_climbs_from_each_winner() {
        let search = Search { lanes: LANES, is_irregular: false, may_stream: false };
        assert_eq!(
            candidates(&search, 16, &[16]),
            [(32, 1), (8, LONG_SHOT_PATIENCE), (64, LONG_SHOT_PATIENCE)]
        );
        assert_eq!(candidates(&search, 32, &[16, 32]), [(64, 1)]);
        assert_eq!(candidates(&search, 32, &[16, 32, 64]), []);
    }

    #[test]
    fn a_narrow_group_tries_several_rows_at_once_and_can_return() {
        let lanes = LaneChoice { first: 4, likeliest_vector: 4, most: 4, across_rows: Some(64), ..LANES };
        let search = Search { lanes, is_irregular: false, may_stream: false };
        assert_eq!(candidates(&search, 4, &[4]), [(64, 1)]);
        assert_eq!(candidates(&search, 64, &[64]), [(4, LONG_SHOT_PATIENCE)]);
    }

    #[test]
    fn scalar_code_is_tried_first_for_gathers_and_last_for_masks_and_can_be_left() {
        let mut search = Search { lanes: LANES, is_irregular: true, may_stream: false };
        assert_eq!(candidates(&search, 16, &[16, 32, 8, 64]), [(1, LONG_SHOT_PATIENCE)]);
        search.lanes.gathers = true;
        assert_eq!(candidates(&search, 16, &[16]), [(1, 1), (32, 1), (8, 1), (64, LONG_SHOT_PATIENCE)]);
        assert_eq!(candidates(&search, 1, &[1]), [(16, LONG_SHOT_PATIENCE)]);
    }
}
