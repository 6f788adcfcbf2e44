//! Command queues. A queue holds no commands: it only adds edges to the graph of events.

use crate::event::{COMPLETE, Command, Edge};
use crate::handle::{Handle, Kind, Object};
use crate::schedule::scheduler;
use crate::sync::Lock;
use crate::work::{Hold, Work, run_whole};
use crate::{Code, Context, Device, Error, Event, Result, host, require, trace};
use smallvec::SmallVec;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Weak};

pub type Events = SmallVec<[Arc<Event>; 4]>;

#[derive(Clone, Copy, Debug, Default)]
pub struct Properties {
    pub is_out_of_order: bool,
    pub is_profiled: bool,
    pub hints: Hints,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Priority {
    Low,
    #[default]
    Medium,
    High,
}

/// They never change.
#[derive(Clone, Copy, Debug, Default)]
pub struct Hints {
    pub priority: Priority,
    pub saves_energy: bool,
}

pub struct Queue {
    handle: Handle,
    pub context: Arc<Context>,
    pub device: Arc<Device>,
    /// As the application gave them.
    pub property_list: Vec<u64>,
    pub(crate) hints: Hints,
    is_out_of_order: AtomicBool,
    is_profiled: AtomicBool,
    order: Lock<Order>,
    /// The first failure that no event has shown. The next `clFinish` or blocking call returns it.
    unseen_failure: Lock<Option<Error>>,
    has_unseen_failure: AtomicBool,
}

/// The commands that later ones may have to follow. An unfinished event always has another owner.
#[derive(Default)]
struct Order {
    submitted: u64,
    /// Every later command follows this one.
    barrier: Weak<Event>,
    /// With the barrier, these cover every unfinished command.
    others: Vec<Weak<Event>>,
}

pub(crate) fn unfinished(event: &Weak<Event>) -> Option<Arc<Event>> {
    event.upgrade().filter(|event| !event.is_done())
}

impl Order {
    fn predecessors(&self, follows_all: bool) -> Events {
        let others = if follows_all { &self.others[..] } else { &[] };
        if others.is_empty() && self.barrier.strong_count() == 0 {
            return Events::new();
        }
        std::iter::once(&self.barrier).chain(others).filter_map(unfinished).collect()
    }

    fn add(&mut self, event: &Arc<Event>, follows_all: bool, is_barrier: bool) {
        if follows_all {
            self.others.clear();
        }
        if is_barrier {
            self.barrier = Arc::downgrade(event);
            return;
        }
        if self.others.len() == self.others.capacity() {
            // Leaving as much room again keeps the cost of pruning constant for each command.
            self.others.retain(|other| unfinished(other).is_some());
            self.others.reserve(self.others.len());
        }
        self.others.push(Arc::downgrade(event));
    }
}

impl Queue {
    pub fn new(
        context: Arc<Context>,
        device: Arc<Device>,
        properties: Properties,
        property_list: Vec<u64>,
    ) -> Result<Arc<Self>> {
        context.check_device(&device)?;
        Ok(Arc::new(Self {
            handle: Handle::default(),
            context,
            device,
            property_list,
            hints: properties.hints,
            is_out_of_order: properties.is_out_of_order.into(),
            is_profiled: properties.is_profiled.into(),
            order: Lock::default(),
            unseen_failure: Lock::default(),
            has_unseen_failure: AtomicBool::new(false),
        }))
    }

    pub fn properties(&self) -> Properties {
        Properties {
            is_out_of_order: self.is_out_of_order.load(Ordering::Relaxed),
            is_profiled: self.is_profiled.load(Ordering::Relaxed),
            hints: self.hints,
        }
    }

    pub fn set_properties(self: &Arc<Self>, properties: Properties) {
        self.finish();
        self.is_out_of_order.store(properties.is_out_of_order, Ordering::Relaxed);
        self.is_profiled.store(properties.is_profiled, Ordering::Relaxed);
    }

    /// How many threads may share one of its commands.
    pub(crate) fn thread_limit(&self) -> usize {
        let units = self.device.compute_units();
        if self.hints.saves_energy { units.div_ceil(2) } else { units }
    }

    pub(crate) fn is_timed(&self) -> bool {
        self.properties().is_profiled || trace::is_on()
    }

    /// Starts small commands that were left for a waiting thread to run.
    pub fn flush(&self) {
        if self.has_unfinished() {
            scheduler().flush();
        }
    }

    fn has_unfinished(&self) -> bool {
        let order = self.order.lock();
        !order.others.is_empty() || unfinished(&order.barrier).is_some()
    }

    /// The status with which a command ends. An error is reported on the way.
    #[inline]
    pub(crate) fn status_after(&self, name: &str, is_observed: bool, result: Result<()>) -> i32 {
        let Err(error) = result else { return COMPLETE };
        self.context.report_later(name, &error);
        // The sanitizer prints its own reports, and lets the program go on.
        if !is_observed && !gantry_jit::sanitize::is_enabled() {
            let reason = format!("an earlier command, '{name}', has failed: {}", error.reason());
            self.unseen_failure.lock().get_or_insert(error.code().because(reason));
            self.has_unseen_failure.store(true, Ordering::Release);
        }
        error.code() as i32
    }

    #[inline]
    pub fn take_unseen_failure(&self) -> Result<()> {
        let has_one = self.has_unseen_failure.load(Ordering::Relaxed)
            && self.has_unseen_failure.swap(false, Ordering::Acquire);
        has_one.then(|| self.unseen_failure.lock().take()).flatten().map_or(Ok(()), Err)
    }

    pub fn finish(self: &Arc<Self>) {
        let last = if self.properties().is_out_of_order {
            let marker = Submission::new(self.clone(), 0, Events::new(), false);
            marker.place(Hold("finish", ()), true, false).1
        } else {
            unfinished(&self.order.lock().barrier)
        };
        if let Some(last) = last {
            last.wait();
        }
    }
}

/// One request to add a command to a queue.
pub struct Submission {
    pub queue: Arc<Queue>,
    kind: u32,
    wait_list: Events,
    wants_event: bool,
    is_blocking: bool,
}

impl Submission {
    /// The events must belong to the queue's context.
    pub fn new(queue: Arc<Queue>, kind: u32, wait_list: Events, wants_event: bool) -> Self {
        Self { queue, kind, wait_list, wants_event, is_blocking: false }
    }

    pub fn blocking(self, is_blocking: bool) -> Self {
        Self { is_blocking, ..self }
    }

    /// Whether the command would probably not start at once.
    pub(crate) fn has_to_wait(&self) -> bool {
        self.queue.has_unfinished() || self.wait_list.iter().any(|event| !event.is_done())
    }

    /// Adds the command, and returns its event if one is wanted.
    #[inline]
    pub fn submit(&self, work: impl Work) -> Result<Option<Arc<Event>>> {
        let in_order = !self.queue.properties().is_out_of_order;
        self.conclude(self.place(work, in_order, in_order))
    }

    /// As `submit`, for a command that also needs the events of `more`. `track` is shown its event, wanted or not.
    pub(crate) fn submit_tracked(
        &self,
        work: impl Work,
        mut more: Events,
        track: impl FnOnce(&Arc<Event>),
    ) -> Result<Option<Arc<Event>>> {
        more.extend(self.wait_list.iter().cloned());
        let event = Self::new(self.queue.clone(), self.kind, more, true).submit(work)?;
        Ok(event.inspect(track).filter(|_| self.wants_event))
    }

    /// For the calls that refuse a wait list with an event that has failed already.
    pub(crate) fn check_wait_list(&self) -> Result<()> {
        let has_failed = self.wait_list.iter().any(|event| event.status() < COMPLETE);
        require!(!has_failed, ExecStatusErrorForEventsInWaitList, "an event in event_wait_list has failed");
        Ok(())
    }

    /// Adds a marker. With an empty wait list it follows all earlier commands.
    pub fn submit_marker(&self, is_barrier: bool) -> Result<Option<Arc<Event>>> {
        let in_order = !self.queue.properties().is_out_of_order;
        let work = Hold(if is_barrier { "barrier" } else { "marker" }, ());
        self.conclude(self.place(work, in_order || self.wait_list.is_empty(), in_order || is_barrier))
    }

    fn conclude(&self, (mut status, event): (i32, Option<Arc<Event>>)) -> Result<Option<Arc<Event>>> {
        if self.is_blocking {
            if let Some(event) = &event {
                event.wait();
                status = event.status();
            }
            require!(
                status == COMPLETE,
                ExecStatusErrorForEventsInWaitList,
                "the command ended with {status}"
            );
            self.queue.take_unseen_failure()?;
        }
        Ok(event.filter(|_| self.wants_event))
    }

    /// Returns the status so far, and an event unless the command is done and nobody wants one.
    fn place(&self, mut work: impl Work, follows_all: bool, is_barrier: bool) -> (i32, Option<Arc<Event>>) {
        let queue = &self.queue;
        let plan = work.plan();
        let mut order = queue.order.lock();
        order.submitted += 1;
        let sequence = order.submitted;
        let is_observed = self.wants_event || self.is_blocking;
        let command =
            || Command { queue: queue.clone(), kind: self.kind, sequence, follows_all, is_observed };
        let predecessors = order.predecessors(follows_all);
        let is_ready =
            predecessors.is_empty() && self.wait_list.iter().all(|event| event.status() == COMPLETE);

        if is_ready && plan.is_immediate() {
            // Holding the lock keeps other threads' commands behind this one, with no event to follow.
            let start = queue.is_timed().then(host::now);
            let result = run_whole(&mut work, plan.units);
            let span = start.map(|start| (start, host::now()));
            if follows_all {
                order.others.clear();
            }
            drop(order);
            if let Some(start) = start {
                trace::command(queue.handle().address(), work.name(), start);
            }
            let status = queue.status_after(work.name(), is_observed, result);
            return (status, self.wants_event.then(|| Event::finished(command(), status, span)));
        }

        let users = &queue.context.shared_memory.users;
        let reach = if users.is_listing() { work.reach() } else { Vec::new() };
        let event = Event::pending(command(), Box::new(work));
        users.add(&event, reach);
        order.add(&event, follows_all, is_barrier);
        drop(order);
        predecessors.iter().for_each(|earlier| event.wait_for(earlier, Edge::Follows));
        self.wait_list.iter().for_each(|earlier| event.wait_for(earlier, Edge::Needs));
        event.clone().submit();
        (event.status(), Some(event))
    }
}

impl Object for Queue {
    fn handle(&self) -> &Handle {
        &self.handle
    }

    fn owner(&self) -> Option<&Context> {
        Some(&self.context)
    }

    fn describe(&self) -> String {
        Self::NOUN.to_owned()
    }
}

impl Kind for Queue {
    const NOUN: &'static str = "command queue";
    const INVALID: Code = Code::InvalidCommandQueue;
}
