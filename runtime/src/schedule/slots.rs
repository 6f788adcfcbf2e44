//! The scheduler's bookkeeping: which jobs are ready, and which threads may run them.
//!
//! There is one slot for each core. The last is kept for the application's thread, which usually comes to
//! wait and can then help without being woken. It opens to workers once that thread is asleep or late.

use super::Job;
use crate::Event;
use std::collections::VecDeque;
use std::sync::Arc;

/// How far a waiting thread looks for a job, so that a long list costs it constant time.
const SEARCH_DEPTH: usize = 64;

struct ReadyJob {
    job: Arc<Job>,
    arrivals: usize,
}

/// A job to take part in, and the number of threads that came to it earlier.
pub(super) type Assignment = (Arc<Job>, usize);

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Urgency {
    /// Wake workers only for jobs that repay it.
    OnDemand,
    /// Give every job a thread.
    Now,
    /// Nobody is coming to help, or the estimates were too low: use every slot.
    AllSlots,
}

pub(super) struct WorkerSlots {
    count: usize,
    ready: VecDeque<ReadyJob>,
    working: usize,
    /// Application threads that are running a job.
    helping: usize,
    /// Workers that have been called, or are spinning.
    idle: usize,
    is_last_open: bool,
}

impl WorkerSlots {
    pub fn new(count: usize) -> Self {
        Self { count, ready: VecDeque::new(), working: 0, helping: 0, idle: 0, is_last_open: false }
    }

    /// A job goes behind those of its own priority, and ahead of those of a lower one.
    pub fn add(&mut self, job: Arc<Job>) {
        let is_ahead = |ready: &ReadyJob| ready.job.priority >= job.priority;
        let place = if self.ready.back().is_none_or(is_ahead) {
            self.ready.len()
        } else {
            self.ready.partition_point(is_ahead)
        };
        self.ready.insert(place, ReadyJob { job, arrivals: 0 });
    }

    /// Forgets a job that has no unit left to claim.
    pub fn remove(&mut self, job: &Arc<Job>) {
        if let Some(index) =
            self.ready.iter().take(SEARCH_DEPTH).position(|entry| Arc::ptr_eq(&entry.job, job))
        {
            self.ready.remove(index);
        }
    }

    pub fn has_jobs(&self) -> bool {
        !self.ready.is_empty()
    }

    pub fn has_free_slot(&self) -> bool {
        self.working + self.helping < self.count
    }

    fn worker_slots(&self) -> usize {
        self.count.saturating_sub(self.helping.max(usize::from(!self.is_last_open)))
    }

    fn join(&mut self, index: usize) -> Option<Assignment> {
        let entry = self.ready.get_mut(index)?;
        let arrival = entry.arrivals;
        entry.arrivals += 1;
        let is_full = entry.arrivals == entry.job.max_threads;
        Some((if is_full { self.ready.remove(index)?.job } else { entry.job.clone() }, arrival))
    }

    /// Counts as idle the workers that should now be called, and returns how many they are.
    pub fn recruit(&mut self, urgency: Urgency) -> usize {
        if urgency == Urgency::AllSlots || (urgency == Urgency::Now && self.count == 1) {
            self.is_last_open |= self.has_free_slot() && (self.has_jobs() || self.working > 0);
        }
        let missing = |ReadyJob { job, arrivals }: &ReadyJob| {
            let threads = match urgency {
                Urgency::OnDemand => job.wanted_threads,
                Urgency::Now => job.wanted_threads.max(1),
                Urgency::AllSlots => job.max_threads,
            };
            threads.saturating_sub(*arrivals)
        };
        let demand: usize = self.ready.iter().take(self.count).map(missing).sum();
        let recruits = demand.min(self.worker_slots().saturating_sub(self.working)).saturating_sub(self.idle);
        self.idle += recruits;
        recruits
    }

    pub fn assign_worker(&mut self) -> Option<Assignment> {
        if self.working >= self.worker_slots() {
            return None;
        }
        let assignment = self.join(0)?;
        self.idle -= 1;
        self.working += 1;
        Some(assignment)
    }

    pub fn release_worker(&mut self) {
        self.working -= 1;
        self.idle += 1;
        self.is_last_open &= self.working > 0 || self.has_jobs();
    }

    /// Whether an idle worker can spin without taking a core from anyone.
    pub fn worker_may_spin(&self) -> bool {
        self.working + self.idle <= self.worker_slots()
    }

    pub fn dismiss_worker(&mut self) {
        self.idle -= 1;
    }

    /// A waiter starts a job even when the slots are full, since their jobs might never end.
    pub fn assign_waiter(&mut self, awaited: &Event) -> Option<Assignment> {
        let suits = |ReadyJob { job, arrivals }: &ReadyJob| {
            (*arrivals == 0 || self.has_free_slot())
                && job.is_awaited_by(awaited)
                && job.sub_device().is_none()
        };
        let assignment = self.join(self.ready.iter().take(SEARCH_DEPTH).position(suits)?)?;
        self.helping += 1;
        Some(assignment)
    }

    pub fn release_waiter(&mut self) {
        self.helping -= 1;
        self.is_last_open &= self.has_jobs();
    }
}
