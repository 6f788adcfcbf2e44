//! Hands jobs to workers, and to the threads that wait for them.
//!
//! Waking a thread costs more than a small job, so small jobs are left for whoever waits, and one slot is kept for
//! that thread. If no thread comes to wait, or a job is longer than its estimate, work would then be left undone or
//! cores idle. So the host has a watcher call [`Scheduler::look_in`] for a short while after any change.
//!
//! No thread holds two locks at once.

use crate::job::{Hold, Invitation, Job};
use crate::slots::{Assignment, Duty, Entry, Offer, WorkerSlots};
use crate::sync::{Arc, AtomicU64, Lock, MutexGuard, spin_until};
use crate::{Crew, Layout, Plan, Task, Terms, Urgency};
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

const WORKER_SPIN: Duration = Duration::from_micros(100);
const WAITER_SPIN: Duration = Duration::from_micros(200);
const HOME: usize = 0;

/// Provides the threads.
pub trait Host: Send + Sync + Sized + 'static {
    type Task: Task;

    /// Has a thread of the team call [`Scheduler::serve`] with these arguments.
    fn call_worker(scheduler: &'static Scheduler<Self>, team: usize, others: usize);

    /// Has [`Scheduler::look_in`] called at least twice more, about a millisecond apart.
    fn watch(scheduler: &'static Scheduler<Self>);
}

/// What a thread waits for.
pub trait Awaited<T> {
    fn is_done(&self) -> bool;

    /// Whether it is known to wait for this task. A thread that took on any other might be kept long after its own
    /// wait was over.
    fn needs(&self, task: &T) -> bool;

    fn sleep_until_done(&self);
}

/// On cache lines of its own.
#[repr(align(128))]
struct Apart<T>(T);

struct Team<T> {
    slots: Apart<Lock<WorkerSlots<T>>>,
    /// Changes when spinning threads should look for a job.
    signal: Apart<AtomicU64>,
}

impl<T> Team<T> {
    fn lock(&self) -> MutexGuard<'_, WorkerSlots<T>> {
        self.slots.0.lock()
    }

    fn signal(&self) -> u64 {
        self.signal.0.load(Relaxed)
    }
}

/// Jobs that could use more teams than their estimates have asked for: the new ones, and those that the watcher has seen.
type Narrow<T> = [Vec<Invitation<T>>; 2];

pub struct Scheduler<H: Host> {
    pub host: H,
    teams: Box<[Team<H::Task>]>,
    everyone: Crew,
    narrow: Apart<Lock<Narrow<H::Task>>>,
}

type Slots<'a, H> = MutexGuard<'a, WorkerSlots<<H as Host>::Task>>;

impl<H: Host> Scheduler<H> {
    pub fn new(host: H, layout: &Layout) -> Self {
        let everyone = Crew::new(layout, |_| true);
        let team = |(index, count): (usize, usize)| {
            let slots = match index {
                HOME => WorkerSlots::of_home(count, everyone.threads() - count),
                _ => WorkerSlots::new(count),
            };
            Team { slots: Apart(Lock::new(slots)), signal: Apart(AtomicU64::new(0)) }
        };
        let teams = layout.teams.iter().map(|place| place.units.len()).enumerate().map(team).collect();
        Self { host, teams, everyone, narrow: Apart(Lock::new(Narrow::default())) }
    }

    fn crew<'a>(&'a self, terms: &'a Terms) -> &'a Crew {
        terms.crew.as_deref().unwrap_or(&self.everyone)
    }

    pub fn post(&'static self, task: H::Task, plan: Plan, terms: Terms, urgency: Urgency) {
        let crew = self.crew(&terms);
        let thread_limit = terms.thread_limit.min(crew.threads());
        let (wanted_threads, max_threads) = plan.threads(thread_limit);
        let job = Arc::new(Job::new(task, plan, thread_limit));
        let (first, priority) = (crew.members[0].clone(), terms.priority);
        let invitation = (max_threads > first.seats.end).then(|| Invitation {
            job: Arc::downgrade(&job),
            terms,
            wanted_threads,
            max_threads,
        });

        let mut slots = self.teams[first.team].lock();
        slots.add(Entry::new(Offer::Job(Hold::Direct(job)), priority, &first, [wanted_threads, max_threads]));
        // Only the home team has waiters to rely on.
        let urgency = if first.team == HOME { urgency } else { Urgency::Now };
        self.staff(first.team, slots, urgency, wanted_threads > 0);

        if let Some(invitation) = invitation {
            self.pass_on(&invitation, 0);
            let crew = self.crew(&invitation.terms);
            if crew.members_for(wanted_threads) < crew.members_for(max_threads) {
                let new = &mut self.narrow.0.lock()[0];
                new.pop_if(|last| last.is_stale());
                new.push(invitation);
            }
        }
        H::watch(self);
    }

    /// Invites the teams that come after `member` in the tree.
    fn pass_on(&'static self, invitation: &Invitation<H::Task>, member: usize) {
        for invitee in self.crew(&invitation.terms).invitees(member, invitation.wanted_threads) {
            if !self.invite(invitation, invitee, true) {
                self.pass_on(invitation, invitee);
            }
        }
    }

    /// Says whether the team will pass the invitation on. A busy one is not asked to.
    fn invite(&'static self, invitation: &Invitation<H::Task>, index: usize, is_in_tree: bool) -> bool {
        let member = &self.crew(&invitation.terms).members[index];
        let mut slots = self.teams[member.team].lock();
        slots.drop_stale_invitations();
        let passes_on = is_in_tree && slots.has_free_slot() && !slots.has_jobs();
        let offer = Offer::Invitation(invitation.clone(), passes_on.then_some(index));
        let threads = [invitation.wanted_threads, invitation.max_threads];
        slots.add(Entry::new(offer, invitation.terms.priority, member, threads));
        self.staff(member.team, slots, Urgency::Now, true);
        passes_on
    }

    /// Starts the small jobs that were left for a waiter.
    pub fn flush(&'static self) {
        let slots = self.teams[HOME].lock();
        if slots.has_jobs() {
            self.staff(HOME, slots, Urgency::Now, false);
        }
    }

    /// Puts workers on whatever is still waiting, and all teams on a job that was there the last time too.
    pub fn look_in(&'static self) {
        let late = {
            let [new, seen] = &mut *self.narrow.0.lock();
            std::mem::replace(seen, std::mem::take(new))
        };
        for invitation in late.into_iter().filter(|invitation| !invitation.is_stale()) {
            let crew = self.crew(&invitation.terms);
            for member in
                crew.members_for(invitation.wanted_threads)..crew.members_for(invitation.max_threads)
            {
                self.invite(&invitation, member, false);
            }
        }
        for (index, team) in self.teams.iter().enumerate() {
            let slots = team.lock();
            if slots.has_jobs() {
                self.staff(index, slots, Urgency::AllSlots, true);
            }
        }
    }

    /// Calls the workers that a team's ready jobs need.
    fn staff(&'static self, team: usize, mut slots: Slots<'_, H>, urgency: Urgency, alert_spinners: bool) {
        let (recruits, guests) = (slots.recruit(urgency), slots.recruit_guests(urgency));
        drop(slots);
        if alert_spinners || urgency != Urgency::OnDemand {
            self.teams[team].signal.0.fetch_add(1, Relaxed);
        }
        self.call_workers(team, recruits);
        for guest in guests {
            let seat = self.everyone.members[HOME].seats.end + guest;
            let team = self.everyone.members_for(seat + 1) - 1;
            let mut slots = self.teams[team].lock();
            slots.add(Entry::backlog());
            self.staff(team, slots, Urgency::Now, true);
        }
    }

    /// Wakes at most two, who share out the waking of the rest.
    fn call_workers(&'static self, team: usize, count: usize) {
        for share in [count.div_ceil(2), count / 2].into_iter().filter(|&share| share > 0) {
            H::call_worker(self, team, share - 1);
        }
    }

    /// Takes part in a job of a team's list.
    fn run(&'static self, team: usize, assignment: Assignment<H::Task>) {
        let Assignment { hold, seat, first_seat, is_first, is_listed, invitation } = assignment;
        if let Some((invitation, member)) = invitation {
            self.pass_on(&invitation, member);
        }
        let job = hold.job();
        job.task.run(job.stripes.claims(first_seat + seat), is_first);
        if is_listed {
            self.teams[team].lock().remove(&hold);
        }
        hold.release();
    }

    /// A worker's shift, which lasts until there has been nothing to do for a moment. It first wakes `others`.
    /// `seat` is the one in its team that the thread last had, and will have again if it can.
    pub fn serve(&'static self, index: usize, others: usize, seat: &mut usize) {
        self.call_workers(index, others);
        let team = &self.teams[index];
        let mut has_spun = false;
        let mut slots = team.lock();
        loop {
            if let Some(duty) = slots.assign_worker(*seat) {
                drop(slots);
                let is_called_again = match duty {
                    Duty::Job(assignment) => {
                        *seat = assignment.seat;
                        self.run(index, assignment);
                        false
                    }
                    Duty::VisitHome => self.visit_home(),
                };
                slots = team.lock();
                if is_called_again {
                    slots.add(Entry::backlog());
                }
                slots.release_worker();
                has_spun = false;
            } else if slots.worker_may_spin() && !has_spun {
                let seen = team.signal();
                drop(slots);
                has_spun = !spin_until(WORKER_SPIN, || team.signal() != seen);
                slots = team.lock();
            } else {
                break;
            }
        }
        slots.dismiss_worker();
        let leaves_jobs = slots.has_jobs();
        drop(slots);
        if leaves_jobs {
            H::watch(self);
        }
    }

    /// Takes part in one job of the home team, and says whether it has more.
    fn visit_home(&'static self) -> bool {
        let Some(assignment) = self.teams[HOME].lock().assign_guest() else { return false };
        self.run(HOME, assignment);
        self.teams[HOME].lock().release_guest()
    }

    /// Runs the jobs that `awaited` depends on, and sleeps when there are none.
    pub fn help_until_done(&'static self, awaited: &impl Awaited<H::Task>) {
        let home = &self.teams[HOME];
        let mut has_spun = false;
        let mut slots = home.lock();
        while !awaited.is_done() {
            if let Some(assignment) = slots.assign_waiter(|task| awaited.needs(task)) {
                drop(slots);
                self.run(HOME, assignment);
                slots = home.lock();
                slots.release_waiter();
                has_spun = false;
            } else if slots.has_free_slot() && !slots.has_jobs() && !has_spun {
                let seen = home.signal();
                drop(slots);
                has_spun = !spin_until(WAITER_SPIN, || awaited.is_done() || home.signal() != seen);
                if awaited.is_done() {
                    return;
                }
                slots = home.lock();
            } else {
                self.staff(HOME, slots, Urgency::AllSlots, true);
                return awaited.sleep_until_done();
            }
        }
        if slots.has_jobs() {
            self.staff(HOME, slots, Urgency::Now, true);
            H::watch(self);
        }
    }
}
