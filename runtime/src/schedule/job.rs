//! A command that is ready to run, and the sharing of its units among threads.
//!
//! The units are cut into one stripe for each expected thread. A thread works through its own stripe and
//! then through the others, so it streams through memory, and meets the same data in its cache at the
//! next launch. Claims shrink as a stripe empties, so threads end together.

use crate::error::contain_panic;
use crate::event::{Command, RUNNING};
use crate::work::{HAND_OFF_NS, Plan, Work};
use crate::{Device, Error, Event, trace};
use smallvec::SmallVec;
use std::ops::Range;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, OnceLock};

/// A claim is worth about this much at the least, to hide the cost of making it.
const SMALLEST_CLAIM_NS: u64 = 1_000;
/// A claim takes this fraction of what is left of a stripe.
const CLAIM_DIVISOR: u64 = 8;

/// Padded, so that two stripes never share a cache line.
#[repr(C)]
struct Stripe {
    next: AtomicU64,
    end: u64,
    padding: [u64; 14],
}

impl Stripe {
    fn claim(&self, smallest: u64, divisor: u64) -> Option<Range<u64>> {
        let end_from =
            |start: u64| start + ((self.end - start) / divisor).max(smallest).min(self.end - start);
        let advance = |start| (start < self.end).then(|| end_from(start));
        let start = self.next.fetch_update(Ordering::Relaxed, Ordering::Relaxed, advance).ok()?;
        Some(start..end_from(start))
    }
}

pub(crate) struct Job {
    event: Arc<Event>,
    work: Box<dyn Work>,
    stripes: SmallVec<[Stripe; 1]>,
    smallest_claim: u64,
    claim_divisor: u64,
    error: OnceLock<Error>,
    /// How many threads the estimate justifies waking.
    pub(super) wanted_threads: usize,
    /// How many can take part, should the estimate be too low.
    pub(super) max_threads: usize,
}

impl Job {
    pub fn new(event: Arc<Event>, work: Box<dyn Work>, plan: Plan) -> Arc<Self> {
        let device_threads = event.command().map_or(1, |command| command.queue.device.compute_units());
        let max_threads = plan.units.clamp(1, device_threads as u64);
        let wanted_threads = (plan.nanoseconds / HAND_OFF_NS).min(max_threads);

        let count = wanted_threads.max(1);
        let bound = |index: u64| (u128::from(plan.units) * u128::from(index) / u128::from(count)) as u64;
        let stripe = |index| Stripe { next: bound(index).into(), end: bound(index + 1), padding: [0; 14] };
        let by_estimate = plan.units / (plan.nanoseconds / SMALLEST_CLAIM_NS).max(1);
        let smallest_claim = match max_threads {
            1 => plan.units,
            _ => by_estimate.min(plan.units / (CLAIM_DIVISOR * max_threads)),
        };
        Arc::new(Self {
            event,
            work,
            stripes: (0..count).map(stripe).collect(),
            smallest_claim: smallest_claim.max(1),
            claim_divisor: CLAIM_DIVISOR * max_threads.div_ceil(count),
            error: OnceLock::new(),
            wanted_threads: wanted_threads as usize,
            max_threads: max_threads as usize,
        })
    }

    /// The sub-device to whose CPUs the job keeps.
    pub(super) fn sub_device(&self) -> Option<&Arc<Device>> {
        self.event.command().map(|command| &command.queue.device).filter(|device| device.parent().is_some())
    }

    /// Whether `awaited` is known to wait for this job. A thread that took on any other job might be kept
    /// long after its own wait was over.
    pub(super) fn is_awaited_by(&self, awaited: &Event) -> bool {
        let follows = |(own, later): (&Command, &Command)| {
            later.follows_all && Arc::ptr_eq(&own.queue, &later.queue) && own.sequence <= later.sequence
        };
        std::ptr::eq(&*self.event, awaited)
            || self.event.command().zip(awaited.command()).is_some_and(follows)
    }

    /// Runs units until none is left to claim. `arrival` counts the threads that came before this one.
    pub(super) fn take_part(&self, arrival: usize) {
        let _span = trace::span("work", self.work.name());
        let (before, from_home) = self.stripes.split_at(arrival % self.stripes.len());
        let mut claims = from_home
            .iter()
            .chain(before)
            .flat_map(|stripe| std::iter::from_fn(|| stripe.claim(self.smallest_claim, self.claim_divisor)))
            .peekable();
        if arrival == 0 {
            self.event.advance(RUNNING);
        }
        if claims.peek().is_some()
            && let Err(error) = contain_panic(|| self.work.run(&mut claims))
        {
            self.error.get_or_init(|| error);
            self.stripes.iter().for_each(|stripe| stripe.next.store(stripe.end, Ordering::Relaxed));
        }
    }

    /// The last thread to leave completes the command.
    pub(super) fn leave(self: Arc<Self>) {
        if let Some(Self { event, mut work, error, .. }) = Arc::into_inner(self) {
            let result = error.into_inner().map_or_else(|| contain_panic(|| work.finish()), Err);
            event.complete(work, result);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn claims_cover_a_stripe_once_and_shrink() {
        let stripe = Stripe { next: 5.into(), end: 1000, padding: [0; 14] };
        let claims: Vec<_> = std::iter::from_fn(|| stripe.claim(3, 8)).collect();
        assert!(claims.iter().cloned().flatten().eq(5..1000));
        assert!(claims.iter().map(|claim| claim.end - claim.start).rev().is_sorted());
    }
}
