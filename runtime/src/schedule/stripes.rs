//! The sharing of a plan's units among threads.
//!
//! The units are cut into one stripe for each expected thread. A thread works through its own stripe and
//! then through the others, so it streams through memory, and meets the same data in its cache at the
//! next launch. Claims shrink as a stripe empties, so threads end together.

use crate::work::{HAND_OFF_NS, Plan};
use smallvec::SmallVec;
use std::ops::Range;
use std::sync::atomic::{AtomicU64, Ordering};

/// A claim is worth about this much at the least, to hide the cost of making it.
const SMALLEST_CLAIM_NS: u64 = 1_000;
/// A claim takes this fraction of what is left of a stripe.
const CLAIM_DIVISOR: u64 = 8;
/// All the work may lie in a small part of the units, so a long plan has this many claims for each thread at least.
const LEAST_CLAIMS: u64 = 128;

/// Padded, so that two stripes never share a cache line.
#[repr(C)]
struct Stripe {
    next: AtomicU64,
    end: u64,
    padding: [u64; 14],
}

impl Stripe {
    fn claim(&self, [smallest, largest]: [u64; 2], divisor: u64) -> Option<Range<u64>> {
        let end_from = |start: u64| {
            start + ((self.end - start) / divisor).clamp(smallest, largest).min(self.end - start)
        };
        let advance = |start| (start < self.end).then(|| end_from(start));
        let start = self.next.fetch_update(Ordering::Relaxed, Ordering::Relaxed, advance).ok()?;
        Some(start..end_from(start))
    }
}

pub(crate) struct Stripes {
    stripes: SmallVec<[Stripe; 1]>,
    /// The least and the most units of a claim.
    claim_sizes: [u64; 2],
    claim_divisor: u64,
}

/// How many of a device's threads the estimate justifies waking, and how many can take part.
pub(super) fn threads_for(plan: Plan, device_threads: usize) -> (u64, u64) {
    let max_threads = plan.units.clamp(1, device_threads as u64);
    ((plan.nanoseconds / HAND_OFF_NS).min(max_threads), max_threads)
}

impl Stripes {
    #[inline]
    pub fn new(plan: Plan, device_threads: usize) -> Self {
        let (wanted_threads, max_threads) = threads_for(plan, device_threads);
        let count = wanted_threads.max(1);
        let bound = |index: u64| (u128::from(plan.units) * u128::from(index) / u128::from(count)) as u64;
        let stripe = |index| Stripe { next: bound(index).into(), end: bound(index + 1), padding: [0; 14] };
        let by_estimate = plan.units / (plan.nanoseconds / SMALLEST_CLAIM_NS).max(1);
        let smallest = match max_threads {
            1 => plan.units,
            _ => by_estimate.min(plan.units / (CLAIM_DIVISOR * max_threads)),
        };
        let smallest = smallest.max(1);
        let largest = (plan.units / (LEAST_CLAIMS * max_threads)).max(smallest.saturating_mul(CLAIM_DIVISOR));
        Self {
            stripes: (0..count).map(stripe).collect(),
            claim_sizes: [smallest, largest],
            claim_divisor: CLAIM_DIVISOR * max_threads.div_ceil(count),
        }
    }

    /// Claims units until none is left. `arrival` counts the threads that came before this one.
    #[inline]
    pub fn claims(&self, arrival: usize) -> impl Iterator<Item = Range<u64>> {
        let (before, from_home) = self.stripes.split_at(arrival % self.stripes.len());
        from_home
            .iter()
            .chain(before)
            .flat_map(|stripe| std::iter::from_fn(|| stripe.claim(self.claim_sizes, self.claim_divisor)))
    }

    pub fn cancel(&self) {
        self.stripes.iter().for_each(|stripe| stripe.next.store(stripe.end, Ordering::Relaxed));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn claims_cover_a_stripe_once_and_shrink() {
        let stripe = Stripe { next: 5.into(), end: 1000, padding: [0; 14] };
        let claims: Vec<_> = std::iter::from_fn(|| stripe.claim([3, 100], 8)).collect();
        assert!(claims.iter().cloned().flatten().eq(5..1000));
        assert!(claims.iter().map(|claim| claim.end - claim.start).rev().is_sorted());
    }

    #[test]
    fn no_claim_of_a_long_plan_takes_much_of_it() {
        let stripes = Stripes::new(Plan { units: 4096, nanoseconds: 1 << 30, is_bounded: false }, 2);
        assert_eq!(stripes.claims(0).map(|claim| claim.end - claim.start).max(), Some(16));
    }
}
