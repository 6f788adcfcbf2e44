//! The sharing of a plan's units among threads.
//!
//! The units are cut into one stripe for each expected thread. A thread works through the stripe of its seat, so it
//! streams through memory, and meets the same data at the next launch. It then helps with the other stripes of its
//! block, and with other blocks, nearest first. Claims shrink as a stripe empties, so threads end together.

use crate::sync::AtomicU64;
use smallvec::SmallVec;
use std::ops::Range;
use std::sync::atomic::Ordering::Relaxed;

/// Handing work to another thread costs about this much, so anything shorter is better done at once.
pub const HAND_OFF_NS: u64 = 10_000;
/// A claim is worth about this much at the least, to hide the cost of making it.
const SMALLEST_CLAIM_NS: u64 = 1_000;
/// A claim takes this fraction of what is left of a stripe.
const CLAIM_DIVISOR: u64 = 8;
/// All the work may lie in a small part of the units, so a long plan has this many claims for each thread at least.
const LEAST_CLAIMS: u64 = 128;
const BLOCK_STRIPES: usize = 8;

#[derive(Clone, Copy, Debug)]
pub struct Plan {
    /// Units are independent, and may run on any threads.
    pub units: u64,
    /// An estimate for all of them on one thread.
    pub nanoseconds: u64,
    /// False if the work might take any time at all, or wait for the application.
    pub is_bounded: bool,
}

impl Plan {
    pub const UNKNOWN: Self = Self { units: 0, nanoseconds: 0, is_bounded: false };

    /// Whether the thread that finds the work ready should simply do it.
    #[inline]
    pub fn is_immediate(&self) -> bool {
        self.is_bounded && self.nanoseconds <= HAND_OFF_NS
    }

    /// How many of a device's threads the estimate justifies waking, and how many can take part.
    #[inline]
    pub fn threads(&self, device_threads: usize) -> (usize, usize) {
        let most = self.units.clamp(1, device_threads as u64);
        ((self.nanoseconds / HAND_OFF_NS).min(most) as usize, most as usize)
    }
}

/// Padded, so that two stripes never share a cache line.
#[repr(C)]
struct Stripe {
    next: AtomicU64,
    end: u64,
    /// In the first stripe of a block: how many blocks its threads have found empty, in the order that they visit them.
    /// It spares each thread from reading every stripe.
    blocks_emptied: AtomicU64,
    padding: [u64; 13],
}

pub struct Stripes {
    stripes: SmallVec<[Stripe; 1]>,
    /// The least and the most units of a claim.
    claim_sizes: [u64; 2],
    claim_divisor: u64,
}

impl Stripes {
    #[inline]
    pub fn new(plan: Plan, device_threads: usize) -> Self {
        let (wanted_threads, max_threads) = plan.threads(device_threads);
        let (count, max_threads) = (wanted_threads.max(1) as u64, max_threads as u64);
        let (each, rest) = (plan.units / count, plan.units % count);
        let bound = |index: u64| each * index + rest * index / count;
        let stripe = |index: u64| Stripe {
            next: AtomicU64::new(bound(index)),
            end: bound(index + 1),
            blocks_emptied: AtomicU64::new(0),
            padding: [0; 13],
        };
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

    /// Claims units until none is left.
    #[inline]
    pub fn claims(&self, seat: usize) -> Claims<'_> {
        let home = seat % self.stripes.len();
        Claims { stripes: self, home, visit: 0, block: self.block(home / BLOCK_STRIPES), emptied: 0 }
    }

    pub fn cancel(&self) {
        self.stripes.iter().for_each(|stripe| stripe.next.store(stripe.end, Relaxed));
    }

    /// Empty if there is no such block.
    #[inline]
    fn block(&self, index: usize) -> &[Stripe] {
        self.stripes.chunks(BLOCK_STRIPES).nth(index).unwrap_or_default()
    }

    #[inline]
    fn claim(&self, stripe: &Stripe) -> Option<Range<u64>> {
        let [smallest, largest] = self.claim_sizes;
        let end_from = |start: u64| {
            let left = stripe.end - start;
            start + (left / self.claim_divisor).clamp(smallest, largest).min(left)
        };
        let advance = |start: u64| (start < stripe.end).then(|| end_from(start));
        let start = stripe.next.fetch_update(Relaxed, Relaxed, advance).ok()?;
        Some(start..end_from(start))
    }
}

/// The runs of units that one thread claims.
pub struct Claims<'a> {
    stripes: &'a Stripes,
    home: usize,
    /// The block being visited is the thread's own with these bits flipped. So a thread keeps to ever larger aligned
    /// groups of blocks, and no two blocks turn to the same one at the same visit.
    visit: usize,
    block: &'a [Stripe],
    /// How many of its stripes have been found empty.
    emptied: usize,
}

impl Claims<'_> {
    pub fn cancel_all(&self) {
        self.stripes.cancel();
    }

    /// Moves on to a block that may have units left.
    fn next_block(&mut self) -> Option<()> {
        let own = self.home / BLOCK_STRIPES;
        let visits = self.stripes.stripes.len().div_ceil(BLOCK_STRIPES).next_power_of_two();
        let progress = &self.stripes.block(own)[0].blocks_emptied;
        let advance_to = |visit: usize| {
            let raised = progress
                .fetch_update(Relaxed, Relaxed, |known| Some(visit as u64).filter(|&new| new > known));
            raised.map_or_else(|known| known as usize, |_| visit)
        };
        let has_units = |visit: &usize| {
            self.stripes
                .block(own ^ visit)
                .first()
                .is_some_and(|first| first.blocks_emptied.load(Relaxed) == 0)
        };
        let from = advance_to((self.visit + 1).min(visits));
        self.visit = (from..visits).find(has_units).unwrap_or_else(|| advance_to(visits));
        (self.block, self.emptied) = (self.stripes.block(own ^ self.visit), 0);
        (self.visit < visits).then_some(())
    }
}

impl Iterator for Claims<'_> {
    type Item = Range<u64>;

    #[inline]
    fn next(&mut self) -> Option<Range<u64>> {
        loop {
            while self.emptied < self.block.len() {
                let stripe = &self.block[(self.home % BLOCK_STRIPES + self.emptied) % self.block.len()];
                if let Some(units) = self.stripes.claim(stripe) {
                    return Some(units);
                }
                self.emptied += 1;
            }
            if self.stripes.stripes.len() <= BLOCK_STRIPES {
                return None;
            }
            self.next_block()?;
        }
    }
}
