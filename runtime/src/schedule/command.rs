//! A command that is ready to run, as the scheduler's task.

use super::threads::{crew_of, keep_worker_to, scheduler};
use crate::error::contain_panic;
use crate::event::{Command, RUNNING};
use crate::queue::Priority;
use crate::work::{Plan, Work};
use crate::{Device, Error, Event, trace};
use gantry_schedule::{Awaited, Claims, Task, Terms, Urgency};
use std::sync::{Arc, OnceLock};

pub(crate) struct ReadyCommand {
    event: Arc<Event>,
    work: Box<dyn Work>,
    error: OnceLock<Error>,
}

pub(crate) fn post(event: Arc<Event>, work: Box<dyn Work>, plan: Plan, urgency: Urgency) {
    let command = ReadyCommand { event, work, error: OnceLock::new() };
    let queue = command.event.command().map(|command| &command.queue);
    let terms = Terms {
        crew: command.sub_device().map(|device| crew_of(device)),
        thread_limit: queue.filter(|_| !command.work.is_serial()).map_or(1, |queue| queue.thread_limit()),
        priority: queue.map_or_else(Priority::default, |queue| queue.hints.priority) as u8,
    };
    scheduler().post(command, plan, terms, urgency);
}

impl ReadyCommand {
    /// The sub-device to whose CPUs it keeps.
    fn sub_device(&self) -> Option<&Arc<Device>> {
        self.event.command().map(|command| &command.queue.device).filter(|device| device.parent().is_some())
    }
}

impl Task for ReadyCommand {
    fn run(&self, mut claims: Claims<'_>, is_first: bool) {
        keep_worker_to(self.sub_device());
        let _span = trace::span("work", self.work.name());
        if is_first && self.event.status() > RUNNING {
            self.event.advance(RUNNING);
        }
        let Some(first) = claims.next() else { return };
        if let Err(error) = contain_panic(|| self.work.run(&mut std::iter::once(first).chain(&mut claims))) {
            self.error.get_or_init(|| error);
            claims.cancel_all();
        }
    }

    /// Completes the command, or posts its next part.
    fn end(self) {
        let Self { event, mut work, error } = self;
        let conclude = || contain_panic(|| work.finish().and_then(|()| work.next_plan()));
        match error.into_inner().map_or_else(conclude, Err) {
            Ok(Some(plan)) => post(event, work, plan, Urgency::OnDemand),
            result => event.complete(work, result.map(drop)),
        }
    }
}

impl Awaited<ReadyCommand> for Event {
    fn is_done(&self) -> bool {
        self.is_done()
    }

    /// The application's thread is never moved, so it leaves a sub-device's commands to workers.
    fn needs(&self, task: &ReadyCommand) -> bool {
        let follows = |(earlier, own): (&Command, &Command)| {
            own.follows_all && Arc::ptr_eq(&earlier.queue, &own.queue) && earlier.sequence <= own.sequence
        };
        task.sub_device().is_none()
            && (std::ptr::eq(&*task.event, self)
                || task.event.command().zip(self.command()).is_some_and(follows))
    }

    fn sleep_until_done(&self) {
        self.sleep_until_done();
    }
}
