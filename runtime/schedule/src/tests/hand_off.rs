//! Shuttle fails a test if its threads ever deadlock, as they do when a wake-up or a job is lost.

use super::machine::{LONG, Machine, Outcome, Probe, start, teams_of};
use crate::{Awaited, Crew, HAND_OFF_NS, Scheduler};
use shuttle::scheduler::{PctScheduler, RandomScheduler};
use shuttle::sync::Barrier;
use shuttle::{Config, FailurePersistence, Runner};
use std::sync::Arc;

const SCHEDULES: usize = 400;
/// Threads in a team, and teams. Six teams make a tree of two levels.
const SHAPES: [(usize, usize); 4] = [(1, 1), (3, 1), (2, 2), (2, 6)];

fn explore(shapes: &[(usize, usize)], test: fn(usize, usize)) {
    for &(size, teams) in shapes {
        // The second scheduler refuses a test that has only one thread.
        let test = move |size, teams| {
            shuttle::thread::spawn(shuttle::thread::yield_now);
            test(size, teams);
        };
        let mut config = Config::new();
        config.failure_persistence = FailurePersistence::Print;
        Runner::new(RandomScheduler::new_from_seed(1, SCHEDULES), config.clone())
            .run(move || test(size, teams));
        Runner::new(PctScheduler::new_from_seed(1, 4, SCHEDULES), config).run(move || test(size, teams));
    }
}

fn meeting(barrier: &Arc<Barrier>, probe: Probe) -> Probe {
    let barrier = barrier.clone();
    Probe { in_each_claim: Some(Box::new(move || _ = barrier.wait())), ..probe }
}

/// Each job is posted by whoever ends the one before it.
fn post_chain(scheduler: &'static Scheduler<Machine>) -> Arc<Outcome> {
    let then = |next: Probe, probe: Probe| Probe {
        at_end: Some(Box::new(move || _ = next.post(scheduler))),
        ..probe
    };
    let last = Probe::new(13, LONG);
    let outcome = last.outcome.clone();
    then(then(last, Probe::new(5, 0)), Probe::new(14, 3 * HAND_OFF_NS)).post(scheduler);
    outcome
}

#[test]
fn a_waiter_needs_no_watcher_for_its_job() {
    explore(&SHAPES, |size, teams| {
        let scheduler = start(&teams_of(size, teams), false);
        for (units, nanoseconds) in [(0, 0), (14, LONG), (5, 0), (14, 3 * HAND_OFF_NS)] {
            let outcome = Probe::new(units, nanoseconds).post(scheduler);
            scheduler.help_until_done(&*outcome);
            assert_eq!(outcome.units().len() as u64, units);
        }
    });
}

#[test]
fn a_flush_needs_no_watcher() {
    explore(&SHAPES, |size, teams| {
        let scheduler = start(&teams_of(size, teams), false);
        let outcome = Probe::new(3, 0).post(scheduler);
        scheduler.flush();
        outcome.sleep_until_done();
        assert_eq!(outcome.units(), [0, 1, 2]);
    });
}

#[test]
fn chains_end_with_a_waiter_or_without() {
    explore(&SHAPES, |size, teams| {
        let scheduler = start(&teams_of(size, teams), true);
        let outcomes = [post_chain(scheduler), post_chain(scheduler)];
        scheduler.help_until_done(&*outcomes[0]);
        outcomes[1].sleep_until_done();
        assert_eq!(outcomes.map(|outcome| outcome.units().len()), [13, 13]);
    });
}

#[test]
fn as_many_units_as_threads_can_meet_whatever_the_estimate() {
    explore(&SHAPES, |size, teams| {
        let (scheduler, threads) = (start(&teams_of(size, teams), true), size * teams);
        for nanoseconds in [LONG, 0] {
            let barrier = Arc::new(Barrier::new(threads));
            let outcome = meeting(&barrier, Probe::new(threads as u64, nanoseconds)).post(scheduler);
            scheduler.help_until_done(&*outcome);
            assert_eq!(outcome.claims.lock().unwrap().len(), threads);
        }
    });
}

#[test]
fn as_many_small_jobs_as_threads_run_at_once() {
    explore(&SHAPES, |size, teams| {
        let (scheduler, threads) = (start(&teams_of(size, teams), true), size * teams);
        let barrier = Arc::new(Barrier::new(threads));
        let outcomes: Vec<_> =
            (0..threads).map(|_| meeting(&barrier, Probe::new(1, LONG)).post(scheduler)).collect();
        for outcome in outcomes {
            outcome.sleep_until_done();
            assert_eq!(outcome.units(), [0]);
        }
    });
}

#[test]
fn a_busy_team_holds_up_neither_a_job_nor_the_teams_behind_it() {
    explore(&[(2, 6)], |size, teams| {
        let layout = teams_of(size, teams);
        let scheduler = start(&layout, true);
        let barrier = Arc::new(Barrier::new(size + 1));
        let both = barrier.clone();
        let blocker = Probe {
            crew: Some(Arc::new(Crew::new(&layout, |unit| unit / size == 1))),
            in_each_claim: Some(Box::new(move || (0..2).for_each(|_| _ = both.wait()))),
            ..Probe::new(size as u64, LONG)
        };
        let blocked = blocker.post(scheduler);
        barrier.wait();

        // Each thread that is left stops in its first claim until all have come.
        let (others, arrivals) = (size * (teams - 1), std::sync::atomic::AtomicUsize::new(0));
        let all = Barrier::new(others);
        let meet = move || {
            if arrivals.fetch_add(1, std::sync::atomic::Ordering::Relaxed) < others {
                all.wait();
            }
        };
        let wide = Probe { in_each_claim: Some(Box::new(meet)), ..Probe::new(24, LONG) };
        scheduler.help_until_done(&*wide.post(scheduler));

        barrier.wait();
        blocked.sleep_until_done();
        assert!(blocked.claims.lock().unwrap().iter().all(|(_, thread)| scheduler.team_of(*thread) == 1));
    });
}
