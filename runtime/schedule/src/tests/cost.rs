//! Counts what one launch costs in shared memory, with sleeping workers that all run at one speed.

use super::machine::{Probe, start, teams_of};
use super::sync::{OPERATIONS, Operation};
use crate::HAND_OFF_NS;
use shuttle::scheduler::RandomScheduler;
use shuttle::sync::Barrier;
use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, Mutex};

/// Threads in a team, and teams.
const SHAPES: [(usize, usize); 3] = [(2, 1), (8, 2), (8, 16)];

fn row(size: usize, teams: usize) -> String {
    let threads = size * teams;
    let scheduler = start(&teams_of(size, teams), false);
    // One unit for each thread, so that only the hand-off is counted.
    let barrier = Barrier::new(threads);
    let in_each_claim = Some(Box::new(move || _ = barrier.wait()) as Box<_>);
    let probe = Probe { in_each_claim, ..Probe::new(threads as u64, threads as u64 * HAND_OFF_NS) };
    let outcome = probe.post(scheduler);
    scheduler.help_until_done(&*outcome);
    for (units, thread) in outcome.claims.lock().unwrap().iter() {
        assert_eq!(units.start as usize / size, scheduler.team_of(*thread), "a team has its own stripes");
    }

    let mut words = BTreeMap::<usize, Vec<Operation>>::new();
    OPERATIONS
        .take()
        .into_iter()
        .for_each(|operation| words.entry(operation.word).or_default().push(operation));
    let threads_of = |operations: &[Operation], writers_only: bool| {
        let chosen = operations.iter().filter(|operation| operation.writes || !writers_only);
        chosen.map(|operation| operation.thread).collect::<BTreeSet<_>>().len()
    };
    words.retain(|_, operations| threads_of(operations, false) > 1);
    let writes = |operations: &Vec<Operation>| operations.iter().filter(|operation| operation.writes).count();
    let all_writes: usize = words.values().map(writes).sum();
    let reads = words.values().map(Vec::len).sum::<usize>() - all_writes;
    let busiest = words.values().map(writes).max().unwrap();
    let most_writers = words.values().map(|operations| threads_of(operations, true)).max().unwrap();

    let workers = scheduler.host.workers.lock().unwrap();
    let wakes_by = |thread| workers.values().filter(|worker| worker.woken_by == thread).count();
    let most_wakes = workers.values().map(|worker| wakes_by(worker.woken_by)).max().unwrap();
    let chain =
        |thread| std::iter::successors(workers.get(&thread), |worker| workers.get(&worker.woken_by)).count();
    let longest_chain = workers.keys().map(|&thread| chain(thread)).max().unwrap();
    format!(
        "{threads} | {all_writes} | {reads} | {busiest} | {most_writers} | {most_wakes} | {longest_chain}\n"
    )
}

#[test]
fn no_word_is_written_by_every_thread_of_a_large_machine() {
    let table = Arc::new(Mutex::new(String::from(
        "Threads | Writes | Reads | Writes to one word | Writers of one word | Wakes by one thread | Wakes in a chain\n",
    )));
    for (size, teams) in SHAPES {
        let table = table.clone();
        shuttle::Runner::new(RandomScheduler::new_from_seed(1, 1), shuttle::Config::new()).run(move || {
            let row = row(size, teams);
            table.lock().unwrap().push_str(&row);
        });
    }
    insta::assert_snapshot!(table.lock().unwrap());
}
