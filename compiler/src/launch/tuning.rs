//! Improves a site's lane count and store policy by timing real launches.
//!
//! One rival at a time takes turns with the champion on launches of the same range, and must win clearly. No
//! variant gives another result, so a wrong verdict costs only time.

use super::lanes::LaneChoice;
use super::variant::Tuning;

/// After each round, in percent of the champion's quickest time: a rival wins below the first and loses from the second.
const VERDICTS: [(u64, u64); 3] = [(0, 150), (70, 105), (95, 95)];
/// A rival that can gain only a little waits until the kernel has run this many times as long as it has compiled.
const LONG_SHOT_PATIENCE: u64 = 10;

/// The rivals still to try.
pub struct Search {
    lanes: LaneChoice,
    tried: Vec<Tuning>,
    may_stream: bool,
}

impl Search {
    pub fn new(first: Tuning, lanes: LaneChoice, may_stream: bool) -> Self {
        Self { lanes, tried: vec![first], may_stream }
    }

    /// An untried neighbour of the champion, and how many times its compile time the kernel should have run first.
    pub fn next_rival(&self, champion: Tuning) -> Option<(Tuning, u64)> {
        let neighbours = [champion.lanes.saturating_mul(2), champion.lanes / 2];
        let in_range =
            neighbours.into_iter().filter(|lanes| (self.lanes.least..=self.lanes.most).contains(lanes));
        let lanes = self.lanes.gathers.then_some(1).into_iter().chain(in_range);
        let is_new = |&lanes: &u8| self.tried.iter().all(|tried| tried.lanes != lanes);
        let flipped = Tuning { streaming: !champion.streaming, ..champion };
        let stream =
            Some(flipped).filter(|_| self.tried.iter().all(|tried| tried.streaming == champion.streaming));
        let rival = stream
            .filter(|_| self.may_stream)
            .or(lanes.filter(is_new).map(|lanes| Tuning { lanes, ..champion }).next())?;
        let is_long_shot = rival.lanes < champion.lanes && !self.lanes.gathers;
        Some((rival, if is_long_shot { LONG_SHOT_PATIENCE } else { 1 }))
    }

    pub fn mark_tried(&mut self, rival: Tuning) {
        self.tried.push(rival);
    }
}

/// The quickest times of the champion and the rival so far.
#[derive(Default)]
pub struct Match {
    launches: [u32; 2],
    quickest: [u64; 2],
}

impl Match {
    pub fn is_rivals_turn(&self) -> bool {
        self.launches[1] < self.launches[0]
    }

    /// Whether the rival has won, once that is settled.
    pub fn record(&mut self, by_rival: bool, nanoseconds: u64) -> Option<bool> {
        let side = usize::from(by_rival);
        self.quickest[side] =
            if self.launches[side] == 0 { nanoseconds } else { nanoseconds.min(self.quickest[side]) };
        self.launches[side] += 1;
        let percent = self.quickest[1].saturating_mul(100) / self.quickest[0].max(1);
        let rounds = (self.launches[0].min(self.launches[1]) as usize).min(VERDICTS.len());
        let (winning, losing) = VERDICTS[rounds.checked_sub(1)?];
        (!(winning..losing).contains(&percent)).then_some(percent < winning)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_search_climbs_from_each_new_champion() {
        let at = |lanes| Tuning { lanes, streaming: false };
        let mut search =
            Search::new(at(16), LaneChoice { first: 16, least: 8, most: 64, gathers: false }, false);
        assert_eq!(search.next_rival(at(16)), Some((at(32), 1)));
        search.mark_tried(at(32));
        assert_eq!(search.next_rival(at(16)), Some((at(8), LONG_SHOT_PATIENCE)));
        assert_eq!(search.next_rival(at(32)), Some((at(64), 1)));
        search.mark_tried(at(64));
        assert_eq!(search.next_rival(at(32)), None);
    }

    #[test]
    fn a_rival_must_win_clearly() {
        let play = |rival| {
            let mut game = Match::default();
            std::iter::repeat_with(|| {
                let by_rival = game.is_rivals_turn();
                game.record(by_rival, if by_rival { rival } else { 1000 })
            })
            .enumerate()
            .find_map(|(launches, verdict)| verdict.map(|won| (won, launches + 1)))
        };
        let verdicts = [(true, 4), (true, 6), (false, 6), (false, 4), (false, 2)];
        assert_eq!([500, 800, 980, 1200, 2000].map(play), verdicts.map(Some));
    }
}
