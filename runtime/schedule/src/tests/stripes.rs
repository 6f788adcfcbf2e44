use super::machine::LONG;
use crate::{Plan, Stripes};
use std::sync::{Arc, Mutex};

fn long(units: u64, threads: usize) -> Stripes {
    Stripes::new(Plan { units, nanoseconds: LONG, is_bounded: false }, threads)
}

fn once(test: impl Fn() + Send + Sync + 'static) {
    shuttle::check_dfs(test, Some(1));
}

#[test]
fn claims_of_a_long_plan_are_small_and_shrink() {
    once(|| {
        let stripes = long(4096, 2);
        let sizes: Vec<u64> = stripes
            .claims(0)
            .take_while(|claim| claim.end <= 2048)
            .map(|claim| claim.end - claim.start)
            .collect();
        assert_eq!((sizes[0], sizes.iter().sum()), (16, 2048));
        assert!(sizes.iter().rev().is_sorted());
    });
}

#[test]
fn a_thread_helps_its_nearest_neighbours_first() {
    once(|| {
        let mut blocks: Vec<u64> = long(48, 48).claims(19).map(|claim| claim.start / 8).collect();
        assert_eq!(blocks.len(), 48);
        blocks.dedup();
        assert_eq!(blocks, [2, 3, 0, 1, 4, 5]);
    });
}

#[test]
fn no_thread_leaves_while_a_unit_is_unclaimed() {
    let test = || {
        let (stripes, claimed) = (Arc::new(long(45, 21)), Arc::new(Mutex::new(Vec::new())));
        for seat in [0, 3, 9, 20, 25] {
            let (stripes, claimed) = (stripes.clone(), claimed.clone());
            shuttle::thread::spawn(move || {
                stripes.claims(seat).for_each(|units| claimed.lock().unwrap().extend(units));
                let mut units = claimed.lock().unwrap().clone();
                units.sort_unstable();
                assert!(units.into_iter().eq(0..45));
            });
        }
    };
    let scheduler = shuttle::scheduler::PctScheduler::new_from_seed(1, 6, 300);
    shuttle::Runner::new(scheduler, shuttle::Config::new()).run(test);
}
