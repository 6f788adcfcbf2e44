//! A host whose workers are shuttle's threads, and tasks that note what happens to them.

use super::sync::me;
use crate::{Awaited, Claims, Crew, Host, Layout, Place, Plan, Scheduler, Task, Terms, Urgency};
use shuttle::sync::{Condvar, Mutex};
use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Arc;

pub const LONG: u64 = 1 << 30;

pub struct Machine {
    has_watcher: bool,
    pub workers: std::sync::Mutex<BTreeMap<usize, Worker>>,
}

#[derive(Clone, Copy)]
pub struct Worker {
    pub team: usize,
    pub woken_by: usize,
}

impl Host for Machine {
    type Task = Probe;

    fn call_worker(scheduler: &'static Scheduler<Self>, team: usize, others: usize) {
        let woken_by = me();
        shuttle::thread::spawn(move || {
            scheduler.host.workers.lock().unwrap().insert(me(), Worker { team, woken_by });
            scheduler.serve(team, others, &mut 1);
        });
    }

    fn watch(scheduler: &'static Scheduler<Self>) {
        if scheduler.host.has_watcher {
            shuttle::thread::spawn(|| (0..2).for_each(|_| scheduler.look_in()));
        }
    }
}

pub fn teams_of(size: usize, teams: usize) -> Layout {
    let place = |team| Place { units: (team * size..(team + 1) * size).collect(), cpus: Vec::new() };
    Layout { teams: (0..teams).map(place).collect() }
}

pub fn start(layout: &Layout, has_watcher: bool) -> &'static Scheduler<Machine> {
    super::sync::OPERATIONS.take();
    Box::leak(Box::new(Scheduler::new(Machine { has_watcher, workers: Default::default() }, layout)))
}

impl Scheduler<Machine> {
    /// The application's thread counts as one of the home team.
    pub fn team_of(&self, thread: usize) -> usize {
        self.host.workers.lock().unwrap().get(&thread).map_or(0, |worker| worker.team)
    }
}

#[derive(Default)]
pub struct Outcome {
    /// With the thread that claimed each.
    pub claims: std::sync::Mutex<Vec<(Range<u64>, usize)>>,
    has_ended: Mutex<bool>,
    change: Condvar,
}

impl Outcome {
    pub fn units(&self) -> Vec<u64> {
        let mut units: Vec<u64> =
            self.claims.lock().unwrap().iter().flat_map(|claim| claim.0.clone()).collect();
        units.sort_unstable();
        units
    }
}

impl Awaited<Probe> for Outcome {
    fn is_done(&self) -> bool {
        *self.has_ended.lock().unwrap()
    }

    fn needs(&self, task: &Probe) -> bool {
        task.crew.is_none()
    }

    fn sleep_until_done(&self) {
        drop(self.change.wait_while(self.has_ended.lock().unwrap(), |has_ended| !*has_ended));
    }
}

#[derive(Default)]
pub struct Probe {
    pub units: u64,
    pub nanoseconds: u64,
    pub crew: Option<Arc<Crew>>,
    pub outcome: Arc<Outcome>,
    pub in_each_claim: Option<Box<dyn Fn() + Send + Sync>>,
    pub at_end: Option<Box<dyn FnOnce() + Send + Sync>>,
}

impl Probe {
    pub fn new(units: u64, nanoseconds: u64) -> Self {
        Self { units, nanoseconds, ..Self::default() }
    }

    pub fn post(self, scheduler: &'static Scheduler<Machine>) -> Arc<Outcome> {
        let plan = Plan { units: self.units, nanoseconds: self.nanoseconds, is_bounded: false };
        let terms = Terms { crew: self.crew.clone(), thread_limit: usize::MAX, priority: 1 };
        let outcome = self.outcome.clone();
        scheduler.post(self, plan, terms, Urgency::OnDemand);
        outcome
    }
}

impl Task for Probe {
    fn run(&self, claims: Claims<'_>, _: bool) {
        for units in claims {
            self.outcome.claims.lock().unwrap().push((units, me()));
            self.in_each_claim.iter().for_each(|call| call());
        }
    }

    fn end(self) {
        assert!(self.outcome.units().into_iter().eq(0..self.units), "each unit has run once");
        *self.outcome.has_ended.lock().unwrap() = true;
        self.outcome.change.notify_all();
        self.at_end.into_iter().for_each(|call| call());
    }
}
