//! Events, which form one graph for all queues.
//!
//! Edges point forwards: an event owns those that wait for it, and the scheduler owns those that are
//! ready. Completion and failure spread through a work list, so a chain of any length needs no stack.

use crate::callbacks::{self, drop_in_command};
use crate::error::contain_panic;
use crate::handle::{Handle, Kind, Object};
use crate::schedule::{self, Urgency, scheduler};
use crate::sync::{self, Lock};
use crate::work::{HAND_OFF_NS, Work, run_whole};
use crate::{Code, Context, Queue, Result, host, require, trace};
use smallvec::SmallVec;
use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicI32, AtomicU64, Ordering};

/// A status only falls. A negative one is the code of an error.
pub const QUEUED: i32 = 3;
pub const SUBMITTED: i32 = 2;
pub const RUNNING: i32 = 1;
pub const COMPLETE: i32 = 0;

/// How much small work one call does for the commands that it unblocks, before it leaves them to workers.
const SPREAD_BUDGET_NS: u64 = 20 * HAND_OFF_NS;

pub struct Event {
    handle: Handle,
    source: Source,
    status: AtomicI32,
    has_sleepers: AtomicBool,
    /// The process in which the event was made.
    generation: u32,
    /// When it reached each status, by status, if it is timed.
    times: Option<[AtomicU64; 4]>,
    links: Lock<Links>,
}

enum Source {
    User(Arc<Context>),
    Command(Command),
}

pub struct Command {
    pub queue: Arc<Queue>,
    /// The application's code for the type of command.
    pub kind: u32,
    pub(crate) sequence: u64,
    /// Whether it waits for every earlier command of its queue.
    pub(crate) follows_all: bool,
    /// Whether the application gets its status, from an event or a blocking call.
    pub(crate) is_observed: bool,
}

#[derive(Default)]
struct Links {
    /// Events still to be waited for, and one more until the command's submission ends.
    blockers: usize,
    has_failed_dependency: bool,
    work: Option<Box<dyn Work>>,
    dependants: Dependants,
    /// By the status that they await.
    callbacks: BTreeMap<i32, Vec<StatusCallback>>,
}

type Dependants = SmallVec<[(Arc<Event>, Edge); 1]>;
type StatusCallback = Box<dyn FnOnce(i32) + Send>;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Edge {
    /// From a wait list. Failure crosses it.
    Needs,
    /// From a queue's order. Failure does not cross it, since then a command's fate would depend on
    /// whether it was enqueued before or after the failure.
    Follows,
}

impl Event {
    fn new(source: Source, status: i32, times: Option<[u64; 4]>, work: Option<Box<dyn Work>>) -> Arc<Self> {
        Arc::new(Self {
            handle: Handle::default(),
            source,
            status: AtomicI32::new(status),
            has_sleepers: AtomicBool::new(false),
            generation: sync::generation(),
            times: times.map(|times| times.map(AtomicU64::new)),
            links: Lock::new(Links { blockers: 1, work, ..Links::default() }),
        })
    }

    pub fn user(context: Arc<Context>) -> Arc<Self> {
        Self::new(Source::User(context), SUBMITTED, None, None)
    }

    /// A command that cannot start before `submit`.
    pub(crate) fn pending(command: Command, work: Box<dyn Work>) -> Arc<Self> {
        let times = command.queue.is_timed().then(|| [host::now(); 4]);
        Self::new(Source::Command(command), QUEUED, times, Some(work))
    }

    pub(crate) fn finished(command: Command, status: i32, span: Option<(u64, u64)>) -> Arc<Self> {
        Self::new(Source::Command(command), status, span.map(|(start, end)| [end, start, start, start]), None)
    }

    pub fn command(&self) -> Option<&Command> {
        match &self.source {
            Source::User(_) => None,
            Source::Command(command) => Some(command),
        }
    }

    pub fn context(&self) -> &Arc<Context> {
        match &self.source {
            Source::User(context) => context,
            Source::Command(command) => &command.queue.context,
        }
    }

    pub(crate) fn status(&self) -> i32 {
        match self.status.load(Ordering::Acquire) {
            // The threads that would have run it stayed in the parent process.
            1.. if self.generation != sync::generation() => Code::OutOfResources as i32,
            status => status,
        }
    }

    pub(crate) fn is_done(&self) -> bool {
        self.status() <= COMPLETE
    }

    /// The status, for an application that may never wait.
    pub fn poll(&self) -> i32 {
        if !self.is_done() {
            scheduler().flush();
        }
        self.status()
    }

    /// When the command reached a status.
    pub fn time_of(&self, status: i32) -> Result<u64> {
        let profiled = self.command().is_some_and(|command| command.queue.properties().is_profiled);
        let Some(times) = self.times.as_ref().filter(|_| profiled) else {
            return Err(
                Code::ProfilingInfoNotAvailable.because("event is not from a queue with profiling enabled")
            );
        };
        require!(self.status() == COMPLETE, ProfilingInfoNotAvailable, "event has not completed");
        Ok(times[status as usize].load(Ordering::Relaxed))
    }

    /// Returns when all the events are done, with an error if any failed.
    pub fn wait_for_all(events: &[Arc<Self>]) -> Result<()> {
        events.iter().for_each(|event| event.wait());
        for (index, event) in events.iter().enumerate() {
            let status = event.status();
            require!(
                status == COMPLETE,
                ExecStatusErrorForEventsInWaitList,
                "event {index} ended with {status}"
            );
        }
        Ok(())
    }

    pub(crate) fn wait(&self) {
        if !self.is_done() {
            let _span = trace::span("wait", "wait");
            scheduler().help_until_done(self);
        }
    }

    pub(crate) fn sleep_until_done(&self) {
        self.has_sleepers.store(true, Ordering::SeqCst);
        while let status @ 1.. = self.status.load(Ordering::SeqCst) {
            sync::sleep_on(&self.status, status);
        }
    }

    /// Has `callback` called with `status` once that is reached, or with an error's code.
    pub fn on_status(&self, status: i32, callback: impl FnOnce(i32) + Send + 'static) {
        self.links.lock().callbacks.entry(status).or_default().push(Box::new(callback));
        self.post_callbacks(self.poll());
    }

    fn post_callbacks(&self, status: i32) {
        let due = self.links.lock().callbacks.split_off(&status);
        for (awaited, waiting) in due.into_iter().rev() {
            let reported = if status < 0 { status } else { awaited };
            waiting.into_iter().for_each(|callback| callbacks::post(Box::new(move || callback(reported))));
        }
    }

    /// Lowers the status. Once the event is done, returns those that waited for it.
    pub(crate) fn advance(&self, status: i32) -> Dependants {
        if let Some(times) = &self.times {
            times[status.max(COMPLETE) as usize].store(host::now(), Ordering::Relaxed);
        }
        let mut links = self.links.lock();
        self.status.store(status, Ordering::SeqCst);
        let is_done = status <= COMPLETE;
        let dependants = if is_done { std::mem::take(&mut links.dependants) } else { Dependants::new() };
        let has_callbacks = !links.callbacks.is_empty();
        drop(links);
        if has_callbacks {
            self.post_callbacks(status);
        }
        if is_done && self.has_sleepers.load(Ordering::SeqCst) {
            sync::wake_all(&self.status);
        }
        dependants
    }

    pub(crate) fn wait_for(self: &Arc<Self>, earlier: &Self, edge: Edge) {
        // Locks are taken from older to newer events, so they form no cycle.
        let mut links = earlier.links.lock();
        let status = earlier.status();
        if status > COMPLETE {
            self.links.lock().blockers += 1;
            links.dependants.push((self.clone(), edge));
        } else if status < COMPLETE && edge == Edge::Needs {
            self.links.lock().has_failed_dependency = true;
        }
    }

    /// Lets a pending command start as soon as its dependencies allow.
    pub(crate) fn submit(self: Arc<Self>) {
        spread(COMPLETE, [(self, Edge::Follows)].into(), Urgency::OnDemand);
    }

    /// Sets the status of a user event.
    pub fn resolve(&self, status: i32) -> Result<()> {
        require!(self.command().is_none(), InvalidEvent, "event is not a user event");
        require!(
            status <= COMPLETE,
            InvalidValue,
            "execution_status {status} is neither CL_COMPLETE nor negative"
        );
        let unresolved = std::mem::take(&mut self.links.lock().blockers) > 0;
        require!(unresolved, InvalidOperation, "the status of event has been set already");
        spread(status, self.advance(status), Urgency::Now);
        Ok(())
    }

    /// Fails a pending command in place of `submit`.
    pub(crate) fn abandon(&self, status: i32) {
        spread(status, self.advance(status), Urgency::Now);
    }

    /// Ends a command that the scheduler has run.
    pub(crate) fn complete(&self, work: Box<dyn Work>, result: Result<()>) {
        let status = self.retire(work, result);
        spread(status, self.advance(status), Urgency::OnDemand);
    }

    /// Frees what the command owns, before anyone can see that it is done. Returns its last status.
    fn retire(&self, work: Box<dyn Work>, result: Result<()>) -> i32 {
        if let (Some(times), Some(command)) = (&self.times, self.command()) {
            trace::command(
                command.queue.handle().address(),
                work.name(),
                times[RUNNING as usize].load(Ordering::Relaxed),
            );
        }
        let status = match self.command() {
            Some(command) => command.queue.status_after(work.name(), command.is_observed, result),
            None => COMPLETE,
        };
        drop_in_command(work);
        status
    }

    /// Counts one dependency as met. After the last, returns the work and whether it may run.
    fn unblock(&self, failed: bool) -> Option<(Box<dyn Work>, bool)> {
        let mut links = self.links.lock();
        links.has_failed_dependency |= failed;
        links.blockers -= 1;
        let may_run = !links.has_failed_dependency;
        if links.blockers == 0 { links.work.take().map(|work| (work, may_run)) } else { None }
    }
}

/// Tells `dependants` of an event that ended with `status`, and so on through all that this unblocks.
fn spread(status: i32, dependants: Dependants, urgency: Urgency) {
    let told = |status: i32, dependants: Dependants| {
        dependants
            .into_iter()
            .rev()
            .map(move |(event, edge)| (event, status < COMPLETE && edge == Edge::Needs))
    };
    let mut untold: SmallVec<[_; 4]> = told(status, dependants).collect();
    let mut spent_ns = 0;
    while let Some((event, failed)) = untold.pop() {
        let Some((mut work, may_run)) = event.unblock(failed) else { continue };
        let status = if may_run {
            event.advance(SUBMITTED);
            let readiness = contain_panic(|| work.get_ready());
            let plan = work.plan();
            if readiness.is_ok() && (!plan.is_immediate() || spent_ns > SPREAD_BUDGET_NS) {
                let urgency = if plan.is_immediate() { Urgency::Now } else { urgency };
                schedule::post(event, work, plan, urgency);
                continue;
            }
            spent_ns += plan.nanoseconds;
            event.advance(RUNNING);
            let result = readiness.and_then(|()| run_whole(&mut *work, plan.units));
            event.retire(work, result)
        } else {
            drop_in_command(work);
            Code::ExecStatusErrorForEventsInWaitList as i32
        };
        untold.extend(told(status, event.advance(status)));
    }
}

impl Drop for Event {
    /// Nobody can set a user event that is gone, so whatever waits for it fails.
    fn drop(&mut self) {
        let dependants = std::mem::take(&mut self.links.get_mut().dependants);
        if !dependants.is_empty() {
            let error =
                Code::InvalidEvent.because("it was released without a status while commands wait for it");
            self.context().report_later("user event", &error);
            spread(error.code() as i32, dependants, Urgency::Now);
        }
    }
}

impl Object for Event {
    fn handle(&self) -> &Handle {
        &self.handle
    }

    fn owner(&self) -> Option<&Context> {
        Some(self.context())
    }

    fn describe(&self) -> String {
        Self::NOUN.to_owned()
    }
}

impl Kind for Event {
    const NOUN: &'static str = "event";
    const INVALID: Code = Code::InvalidEvent;
}
