//! A command that is ready to run, and the threads that take part in it.

use super::stripes::{Stripes, threads_for};
use super::{Scheduler, Urgency};
use crate::error::contain_panic;
use crate::event::{Command, RUNNING};
use crate::queue::Priority;
use crate::work::{Plan, Work};
use crate::{Device, Error, Event, trace};
use std::sync::{Arc, OnceLock};

pub(crate) struct Job {
    event: Arc<Event>,
    work: Box<dyn Work>,
    stripes: Stripes,
    pub(super) priority: Priority,
    error: OnceLock<Error>,
    /// How many threads the estimate justifies waking.
    pub(super) wanted_threads: usize,
    /// How many can take part, should the estimate be too low.
    pub(super) max_threads: usize,
}

impl Job {
    pub fn new(event: Arc<Event>, work: Box<dyn Work>, plan: Plan) -> Arc<Self> {
        let queue = event.command().map(|command| &command.queue);
        let device_threads = queue.map_or(1, |queue| queue.thread_limit());
        let priority = queue.map_or_else(Priority::default, |queue| queue.hints.priority);
        let (wanted_threads, max_threads) = threads_for(plan, device_threads);
        Arc::new(Self {
            event,
            work,
            stripes: Stripes::new(plan, device_threads),
            priority,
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
        let mut claims = self.stripes.claims(arrival).peekable();
        if arrival == 0 && self.event.status() > RUNNING {
            self.event.advance(RUNNING);
        }
        if claims.peek().is_some()
            && let Err(error) = contain_panic(|| self.work.run(&mut claims))
        {
            self.error.get_or_init(|| error);
            self.stripes.cancel();
        }
    }

    /// The last thread to leave completes the command, or posts its next part.
    pub(super) fn leave(self: Arc<Self>) {
        if let Some(Self { event, mut work, error, .. }) = Arc::into_inner(self) {
            let conclude = || contain_panic(|| work.finish().and_then(|()| work.next_plan()));
            match error.into_inner().map_or_else(conclude, Err) {
                Ok(Some(plan)) => Scheduler::get().post(Self::new(event, work, plan), Urgency::OnDemand),
                result => event.complete(work, result.map(drop)),
            }
        }
    }
}
