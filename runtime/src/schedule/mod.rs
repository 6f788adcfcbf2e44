//! Runs ready commands on rayon's workers and on the threads that wait for them.
//!
//! Waking a thread costs more than a small command, so small commands are left for whoever waits, and one
//! slot is kept for that thread. If no thread comes to wait, or a command is longer than its estimate, work would
//! then be left undone or cores idle. So the watcher looks in every millisecond for a short while after any change,
//! and puts workers on whatever is still waiting.

mod job;
mod slots;
mod stripes;

pub(crate) use job::Job;
pub(crate) use slots::Urgency;
pub(crate) use stripes::Stripes;

use crate::host::{self, Cpus, DefaultFloatState};
use crate::memory::pages;
use crate::sync::{self, Lock, PerProcess, spin_until};
use crate::{Device, Event};
use slots::{Assignment, WorkerSlots};
use std::sync::atomic::{AtomicU32, Ordering};
use std::sync::{Arc, MutexGuard, OnceLock};
use std::thread::Thread;
use std::time::Duration;

const WORKER_SPIN: Duration = Duration::from_micros(100);
const WAITER_SPIN: Duration = Duration::from_micros(200);
const WATCH_PERIOD: Duration = Duration::from_millis(1);
/// How many times the watcher looks in before it sleeps for good.
const WATCH_TICKS: u32 = 20;

pub(crate) struct Scheduler {
    cpus: Cpus,
    slots: Lock<WorkerSlots>,
    /// Changes when spinning threads should look for a job.
    signal: Signal,
    ticks_left: AtomicU32,
    /// These are `None` if the system refused every thread.
    pool: OnceLock<Option<rayon::ThreadPool>>,
    watcher: OnceLock<Option<Thread>>,
}

/// On a cache line of its own, since idle threads poll it.
#[repr(align(128))]
struct Signal(AtomicU32);

impl Signal {
    fn read(&self) -> u32 {
        self.0.load(Ordering::Relaxed)
    }
}

impl Scheduler {
    pub fn get() -> &'static Self {
        static SCHEDULER: PerProcess<Scheduler> = PerProcess::new();
        SCHEDULER.get_or_init(|| {
            // A forked child may have been given other CPUs.
            let cpus = if sync::generation() == 0 { Device::root().cpus().clone() } else { Cpus::detect() };
            Self {
                slots: Lock::new(WorkerSlots::new(cpus.threads)),
                cpus,
                signal: Signal(AtomicU32::new(0)),
                ticks_left: AtomicU32::new(0),
                pool: OnceLock::new(),
                watcher: OnceLock::new(),
            }
        })
    }

    pub fn post(&'static self, job: Arc<Job>, urgency: Urgency) {
        let is_large = job.wanted_threads > 0;
        let mut slots = self.slots.lock();
        slots.add(job);
        self.staff(slots, urgency, is_large);
        self.watch();
    }

    pub fn flush(&'static self) {
        let slots = self.slots.lock();
        if slots.has_jobs() {
            self.staff(slots, Urgency::Now, false);
        }
    }

    /// Calls the workers that the ready jobs need.
    fn staff(&'static self, mut slots: MutexGuard<'_, WorkerSlots>, urgency: Urgency, alert_spinners: bool) {
        let recruits = slots.recruit(urgency);
        drop(slots);
        if alert_spinners || urgency != Urgency::OnDemand {
            self.signal.0.fetch_add(1, Ordering::Relaxed);
        }
        for _ in 0..recruits {
            match self.pool.get_or_init(|| self.start_pool()) {
                Some(pool) => pool.spawn(|| self.serve()),
                None => self.serve(),
            }
        }
    }

    fn start_pool(&'static self) -> Option<rayon::ThreadPool> {
        // rayon would give up all its threads for one that is refused. Jobs are queued for whichever is free.
        let mut has_a_thread = false;
        let start = |worker: rayon::ThreadBuilder| {
            has_a_thread |= host::spawn(&format!("gantry-{}", worker.index()), || worker.run()).is_ok();
            Ok(())
        };
        let builder = rayon::ThreadPoolBuilder::new()
            .num_threads(self.cpus.threads)
            .spawn_handler(start)
            .panic_handler(drop)
            .start_handler(|_| {
                // A thread inherits both from whichever thread of the application made it.
                self.cpus.bind();
                std::mem::forget(DefaultFloatState::enter());
            });
        builder.build().ok().filter(|_| has_a_thread)
    }

    fn run(&self, (job, arrival): Assignment) {
        job.take_part(arrival);
        if job.max_threads > 1 {
            self.slots.lock().remove(&job);
        }
        job.leave();
    }

    /// A worker's shift, which lasts until there has been nothing to do for a moment.
    fn serve(&'static self) {
        let mut bound_to: Option<Arc<Device>> = None;
        let mut has_spun = false;
        let mut slots = self.slots.lock();
        loop {
            if let Some(assignment) = slots.assign_worker() {
                drop(slots);
                self.move_worker(&mut bound_to, assignment.0.sub_device());
                self.run(assignment);
                slots = self.slots.lock();
                slots.release_worker();
                has_spun = false;
            } else if slots.worker_may_spin() && !has_spun {
                let seen = self.signal.read();
                drop(slots);
                has_spun = !spin_until(WORKER_SPIN, || self.signal.read() != seen);
                slots = self.slots.lock();
            } else {
                break;
            }
        }
        slots.dismiss_worker();
        let leaves_jobs = slots.has_jobs();
        drop(slots);
        self.move_worker(&mut bound_to, None);
        if leaves_jobs {
            self.watch();
        }
    }

    fn move_worker(&self, bound_to: &mut Option<Arc<Device>>, device: Option<&Arc<Device>>) {
        if bound_to.as_ref().map(Arc::as_ptr) != device.map(Arc::as_ptr)
            && rayon::current_thread_index().is_some()
        {
            device.map_or(&self.cpus, |device| device.cpus()).bind();
            *bound_to = device.cloned();
        }
    }

    /// Runs the jobs that `awaited` depends on, and sleeps when there are none.
    pub fn help_until_done(&'static self, awaited: &Event) {
        let mut has_spun = false;
        let mut slots = self.slots.lock();
        while !awaited.is_done() {
            if let Some(assignment) = slots.assign_waiter(awaited) {
                drop(slots);
                self.run(assignment);
                slots = self.slots.lock();
                slots.release_waiter();
                has_spun = false;
            } else if slots.has_free_slot() && !slots.has_jobs() && !has_spun {
                let seen = self.signal.read();
                drop(slots);
                has_spun = !spin_until(WAITER_SPIN, || awaited.is_done() || self.signal.read() != seen);
                if awaited.is_done() {
                    return;
                }
                slots = self.slots.lock();
            } else {
                self.staff(slots, Urgency::AllSlots, true);
                return awaited.sleep_until_done();
            }
        }
        if slots.has_jobs() {
            self.staff(slots, Urgency::Now, true);
            self.watch();
        }
    }

    /// Has the watcher look in over the next moments.
    pub fn watch(&'static self) {
        if self.ticks_left.swap(WATCH_TICKS, Ordering::AcqRel) > 0 {
            return;
        }
        match self.watcher.get_or_init(|| host::spawn("gantry-watcher", || self.keep_watch()).ok()) {
            Some(watcher) => watcher.unpark(),
            None => {
                self.ticks_left.store(0, Ordering::Release);
                self.staff(self.slots.lock(), Urgency::AllSlots, true);
            }
        }
    }

    fn keep_watch(&'static self) {
        self.cpus.bind();
        loop {
            while self
                .ticks_left
                .fetch_update(Ordering::AcqRel, Ordering::Acquire, |left| left.checked_sub(1))
                .is_ok()
            {
                std::thread::sleep(WATCH_PERIOD);
                if pages::expire_spares() {
                    self.watch();
                }
                let slots = self.slots.lock();
                if slots.has_jobs() && slots.has_free_slot() {
                    self.staff(slots, Urgency::AllSlots, true);
                }
            }
            std::thread::park();
        }
    }
}
