//! The scheduler's threads: a rayon pool for each team, and the watcher. Each starts when it is first needed.

use super::command::ReadyCommand;
use crate::Device;
use crate::host::{self, Cpus, DefaultFloatState};
use crate::memory::pages;
use crate::sync::{self, PerProcess};
use gantry_schedule::{Crew, Host, Layout, Scheduler};
use std::cell::{Cell, RefCell};
use std::sync::atomic::{AtomicU32, Ordering};
use std::sync::{Arc, OnceLock};
use std::thread::Thread;
use std::time::Duration;

const WATCH_PERIOD: Duration = Duration::from_millis(1);
/// How many times the watcher looks in before it sleeps for good.
const WATCH_TICKS: u32 = 20;

thread_local! {
    /// `None` on the application's threads.
    static TEAM: Cell<Option<usize>> = const { Cell::new(None) };
    static SEAT: Cell<usize> = const { Cell::new(0) };
    /// The sub-device to whose CPUs a worker is bound.
    static BOUND_TO: RefCell<Option<Arc<Device>>> = const { RefCell::new(None) };
}

pub(crate) struct Threads {
    cpus: Cpus,
    layout: Layout,
    /// These are `None` if the system refused every thread.
    pools: Box<[OnceLock<Option<rayon::ThreadPool>>]>,
    watcher: OnceLock<Option<Thread>>,
    ticks_left: AtomicU32,
}

pub(crate) fn scheduler() -> &'static Scheduler<Threads> {
    static SCHEDULER: PerProcess<Scheduler<Threads>> = PerProcess::new();
    SCHEDULER.get_or_init(|| {
        // A forked child may have been given other CPUs.
        let cpus = if sync::generation() == 0 { Device::root().cpus().clone() } else { Cpus::detect() };
        let layout = cpus.layout();
        let threads = Threads {
            pools: layout.teams.iter().map(|_| OnceLock::new()).collect(),
            layout: layout.clone(),
            cpus,
            watcher: OnceLock::new(),
            ticks_left: AtomicU32::new(0),
        };
        Scheduler::new(threads, &layout)
    })
}

/// Has the watcher look in over the next moments.
pub(crate) fn watch() {
    Threads::watch(scheduler());
}

pub(super) fn own_team() -> usize {
    TEAM.get().unwrap_or(0)
}

pub(crate) fn is_in_home_team() -> bool {
    own_team() == 0
}

pub(super) fn crew_of(sub_device: &Device) -> Arc<Crew> {
    let make = || Arc::new(Crew::new(&scheduler().host.layout, |unit| sub_device.has_unit(unit)));
    match sub_device.crew.get_or_init(|| (sync::generation(), make())) {
        (generation, crew) if *generation == sync::generation() => crew.clone(),
        _ => make(),
    }
}

/// Moves a worker to a sub-device's CPUs, or back to those of its team.
pub(super) fn keep_worker_to(sub_device: Option<&Arc<Device>>) {
    let Some(team) = TEAM.get() else { return };
    if BOUND_TO.with_borrow(|bound| bound.as_ref().map(Arc::as_ptr) != sub_device.map(Arc::as_ptr)) {
        let threads = &scheduler().host;
        threads.bind_within(team, sub_device.map_or(&threads.cpus, |device| device.cpus()));
        BOUND_TO.set(sub_device.cloned());
    }
}

impl Threads {
    /// Keeps the calling thread on those of `cpus` that the team has, or on all if it has none.
    fn bind_within(&self, team: usize, cpus: &Cpus) {
        let mut common = self.layout.teams[team].cpus.clone();
        common.retain(|id| cpus.ids.contains(id));
        gantry_os::affinity::bind(if common.is_empty() { &cpus.ids } else { &common });
    }

    fn start_pool(&'static self, team: usize) -> Option<rayon::ThreadPool> {
        let units = &self.layout.teams[team].units;
        // rayon would give up all its threads for one that is refused. Jobs are queued for whichever is free.
        let mut has_a_thread = false;
        let start = |worker: rayon::ThreadBuilder| {
            has_a_thread |=
                host::spawn(&format!("gantry-{}", units[worker.index()]), || worker.run()).is_ok();
            Ok(())
        };
        let builder = rayon::ThreadPoolBuilder::new()
            .num_threads(units.len())
            .spawn_handler(start)
            .panic_handler(drop)
            .start_handler(move |index| {
                TEAM.set(Some(team));
                // The home team's first seat is for the application's thread.
                SEAT.set(index + usize::from(team == 0));
                // A thread inherits both from whichever thread made it.
                self.bind_within(team, &self.cpus);
                std::mem::forget(DefaultFloatState::enter());
            });
        builder.build().ok().filter(|_| has_a_thread)
    }
}

impl Host for Threads {
    type Task = ReadyCommand;

    fn call_worker(scheduler: &'static Scheduler<Self>, team: usize, others: usize) {
        let shift = move || {
            let mut seat = SEAT.get();
            scheduler.serve(team, others, &mut seat);
            SEAT.set(seat);
            keep_worker_to(None);
        };
        match scheduler.host.pools[team].get_or_init(|| scheduler.host.start_pool(team)) {
            Some(pool) => pool.spawn(shift),
            None => shift(),
        }
    }

    fn watch(scheduler: &'static Scheduler<Self>) {
        let threads = &scheduler.host;
        if threads.ticks_left.swap(WATCH_TICKS, Ordering::AcqRel) > 0 {
            return;
        }
        match threads
            .watcher
            .get_or_init(|| host::spawn("gantry-watcher", move || keep_watch(scheduler)).ok())
        {
            Some(watcher) => watcher.unpark(),
            None => {
                threads.ticks_left.store(0, Ordering::Release);
                scheduler.look_in();
            }
        }
    }
}

fn keep_watch(scheduler: &'static Scheduler<Threads>) {
    let threads = &scheduler.host;
    gantry_os::affinity::bind(&threads.cpus.ids);
    loop {
        while threads
            .ticks_left
            .fetch_update(Ordering::AcqRel, Ordering::Acquire, |left| left.checked_sub(1))
            .is_ok()
        {
            std::thread::sleep(WATCH_PERIOD);
            if pages::expire_spares() {
                watch();
            }
            scheduler.look_in();
        }
        std::thread::park();
    }
}
