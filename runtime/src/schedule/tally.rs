//! A sum to which every thread of a launch adds.

use super::threads::own_team;
use gantry_schedule::Layout;
use std::sync::atomic::{AtomicU64, Ordering};

const TEAM_THREADS: usize = 8;

#[derive(Default)]
#[repr(align(128))]
struct Line(AtomicU64);

/// Teams add on cache lines of their own.
pub(crate) struct Tally {
    of_one_team: AtomicU64,
    by_team: Box<[Line]>,
}

impl Tally {
    #[inline]
    pub fn for_threads(threads: usize) -> Self {
        let lines = if Layout::is_one_team(threads) { 0 } else { threads.div_ceil(TEAM_THREADS) };
        Self { of_one_team: AtomicU64::new(0), by_team: (0..lines).map(|_| Line::default()).collect() }
    }

    pub fn add(&self, amount: u64) {
        let part = match self.by_team.len() {
            0 => &self.of_one_team,
            lines => &self.by_team[own_team() % lines].0,
        };
        part.fetch_add(amount, Ordering::Relaxed);
    }

    pub fn total(&mut self) -> u64 {
        *self.of_one_team.get_mut() + self.by_team.iter_mut().map(|line| *line.0.get_mut()).sum::<u64>()
    }
}
