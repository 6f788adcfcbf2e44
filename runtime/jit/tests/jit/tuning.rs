//! Long launches really run here, but on a clock that each test drives.

use gantry_compiler::{Input, build};
use gantry_jit::cache::Cache;
use gantry_jit::{
    ARENA_ALIGN, BufferExtent, Clock, KernelCode, Launch, NdRange, Overrides, PlacedCode, Request, Worker,
};
use std::ops::Range;
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

const GROUP: u64 = 16;
const GROUPS: u64 = 4096;
/// Beside this, real compile times are nothing.
const UNIT_NS: u64 = 1_000_000_000_000;

/// It gathers, keeps values across a barrier, and has two local arguments, whose places depend on the lanes.
const SOURCE: &str =
    "kernel void k(global uint *out, global const uint *next, local uint *a, local uint *b) {
    uint id = get_global_id(0), own = get_local_id(0), at = id % 7, kept[5] = {0};
    for (uint step = 0; step < next[7]; step++) kept[at % 5] = at = next[at];
    a[own] = at, b[own] = id;
    barrier(CLK_LOCAL_MEM_FENCE);
    out[id] += a[15 - own] * 1000000 + b[15 - own] + (kept[id % 7 % 5] > 6);
}";
const NEXT: [u32; 8] = [1, 2, 3, 4, 5, 6, 0, 3];

fn kernel(cache: Option<&Cache>) -> Arc<KernelCode> {
    let program = build(Input::Source(SOURCE.as_bytes()), "").result.unwrap();
    gantry_jit::load_with(&program, cache.cloned()).unwrap().remove(0)
}

type Cost = fn(u8, u64) -> u64;

struct TestWorker<'a> {
    next: &'a AtomicU64,
    units: u64,
    arena: Vec<u8>,
    may_grow: bool,
    /// Of a unit, given the lanes and its number.
    cost: Cost,
    clock: u64,
    /// The lanes with which each unit ran, in order.
    lanes: Vec<u8>,
}

impl Worker for TestWorker<'_> {
    fn claim(&mut self) -> Option<Range<u64>> {
        let start = self.next.fetch_add(7, Ordering::Relaxed);
        (start < self.units).then(|| start..self.units.min(start + 7))
    }

    fn reserve(&mut self, bytes: usize) -> bool {
        if self.may_grow {
            self.arena = vec![0xa5; self.arena.len().max(bytes + ARENA_ALIGN)];
        }
        self.may_grow
    }

    fn run(&mut self, code: &PlacedCode, units: Range<u64>) {
        assert!(self.arena.len() >= code.arena_size() + ARENA_ALIGN);
        let start = self.arena.as_ptr().align_offset(ARENA_ALIGN);
        // SAFETY: the arena is aligned and long enough, and the buffers outlive the launch.
        unsafe { code.run(units.clone(), self.arena[start..].as_mut_ptr()) };
        self.clock += units.clone().map(|unit| (self.cost)(code.lanes(), unit)).sum::<u64>();
        self.lanes.extend(units.map(|_| code.lanes()));
        // The clock is not real, so neither must the compiler's time be.
        gantry_jit::wait_for_compile_queue();
    }

    fn now(&self, _: Clock) -> u64 {
        self.clock
    }
}

#[derive(Clone, Copy)]
struct Trial {
    groups: u64,
    threads: usize,
    may_grow: bool,
    cost: Cost,
}

impl Trial {
    fn new(cost: Cost) -> Self {
        Self { groups: GROUPS, threads: 1, may_grow: true, cost }
    }

    /// Checks that each work-item ran once and was right, and gives the lanes of each unit.
    fn run(&self, code: &KernelCode) -> Vec<u8> {
        let mut out = vec![0u32; (self.groups * GROUP) as usize];
        let buffers = [(out.as_mut_ptr() as u64, out.len() as u64 * 4), (NEXT.as_ptr() as u64, 32)]
            .map(|(address, size)| BufferExtent { address, size, read_only: false });
        let arguments = [buffers[0].address, buffers[1].address, 64, 64].map(u64::to_ne_bytes).concat();
        let global = [self.groups * GROUP, 1, 1];
        let range = NdRange { dimensions: 1, offset: [0; 3], global, local: Some([GROUP, 1, 1]) };
        let (threads, overrides) = (self.threads, Overrides::default());
        let request = Request {
            range,
            arguments: &arguments,
            buffers: &buffers,
            unknown_memory: false,
            threads,
            overrides,
        };
        let lanes = self.steer(&code.prepare(&request).unwrap());
        for (id, &value) in (0u32..).zip(&out) {
            let mirror = id ^ 15;
            assert_eq!(value, (mirror + 3) % 7 * 1_000_000 + mirror, "work-item {id}");
        }
        assert_eq!(lanes.len() as u64, self.groups);
        lanes
    }

    fn steer(&self, launch: &Launch) -> Vec<u8> {
        let next = &AtomicU64::new(0);
        let take_part = || {
            let (arena, Self { may_grow, cost, .. }) = (vec![0; launch.arena_size() + ARENA_ALIGN], *self);
            let mut worker =
                TestWorker { next, units: launch.units(), arena, may_grow, cost, clock: 0, lanes: vec![] };
            (launch.steer(&mut worker), worker.lanes)
        };
        let parts: Vec<_> = std::thread::scope(|scope| {
            let threads: Vec<_> = (0..self.threads).map(|_| scope.spawn(take_part)).collect();
            threads.into_iter().map(|thread| thread.join().unwrap()).collect()
        });
        launch.record(Duration::from_nanos(parts.iter().map(|part| part.0).sum()));
        parts.into_iter().flat_map(|part| part.1).collect()
    }
}

/// Uneven, with a period that would favour one side of a fixed alternation.
fn work(unit: u64) -> u64 {
    UNIT_NS / 4 * [1, 6, 2, 7][unit as usize % 4]
}

fn scalar_is_faster(lanes: u8, unit: u64) -> u64 {
    work(unit) * if lanes == 1 { 1 } else { 3 }
}

fn scalar_is_slower(lanes: u8, unit: u64) -> u64 {
    work(unit) * if lanes == 1 { 3 } else { 1 }
}

fn scalar_units(lanes: &[u8]) -> u64 {
    lanes.iter().filter(|&&lanes| lanes == 1).count() as u64
}

#[test]
fn a_poor_first_choice_gets_a_few_per_cent_of_one_launch() {
    let lanes = Trial::new(scalar_is_faster).run(&kernel(None));
    assert!(lanes[0] > 1 && scalar_units(&lanes) > GROUPS * 92 / 100, "{}", scalar_units(&lanes));
}

#[test]
fn so_does_a_poor_candidate() {
    let scalar = scalar_units(&Trial::new(scalar_is_slower).run(&kernel(None)));
    assert!((1..GROUPS * 8 / 100).contains(&scalar), "{scalar}");
}

#[test]
fn threads_share_a_trial() {
    // The system may stop the thread that is starting the trial while the others run on.
    let share = |_| {
        scalar_units(&Trial { threads: 3, ..Trial::new(scalar_is_faster) }.run(&kernel(None))) * 100 / GROUPS
    };
    assert!((0..8).map(share).any(|percent| percent > 85));
}

#[test]
fn a_verdict_on_untypical_work_is_overturned() {
    let cost: Cost =
        |lanes, unit| if unit < 64 { scalar_is_faster(lanes, unit) } else { scalar_is_slower(lanes, unit) };
    let lanes = Trial::new(cost).run(&kernel(None));
    assert!(scalar_units(&lanes[GROUPS as usize / 2..]) < GROUPS / 16);
}

#[test]
fn whole_launches_decide_when_scalar_code_loses_narrowly_on_slices() {
    let (code, trial) = (
        kernel(None),
        Trial { groups: 256, ..Trial::new(|lanes, _| UNIT_NS / 10 * if lanes == 1 { 11 } else { 10 }) },
    );
    assert!((0..16).any(|_| scalar_units(&trial.run(&code)) == 256));
    assert!((0..4).any(|_| scalar_units(&trial.run(&code)) == 0));
}

#[test]
fn a_launch_that_proves_long_leaves_its_provisional_code() {
    let code = kernel(None);
    let lanes = Trial { groups: 32, ..Trial::new(|_, _| 1) }.run(&code);
    assert!(code.specialisation_count() == 1 && scalar_units(&lanes) == 0);
    // Provisional code is never tuned, so scalar units show that the launch has left it.
    let code = kernel(None);
    let lanes = Trial { groups: 32, ..Trial::new(scalar_is_faster) }.run(&code);
    assert!(code.specialisation_count() == 2 && scalar_units(&lanes) > 0, "{lanes:?}");
}

#[test]
fn a_launch_keeps_its_code_if_there_is_no_memory_for_other() {
    let lanes = Trial { may_grow: false, groups: 512, ..Trial::new(scalar_is_faster) }.run(&kernel(None));
    assert!(lanes.iter().all(|&count| count == lanes[0]));
}

#[test]
fn the_next_process_begins_with_the_winner_and_can_still_change_its_mind() {
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join("verdicts");
    let _ = std::fs::remove_dir_all(&folder);
    let cache = Cache { folder, capacity: 1 << 20 };
    let first_lanes = |trial: Trial| trial.run(&kernel(Some(&cache)))[0];
    assert!(first_lanes(Trial::new(scalar_is_faster)) > 1);
    assert_eq!(
        first_lanes(Trial { groups: GROUPS + 1, ..Trial::new(scalar_is_faster) }),
        1,
        "for another range"
    );
    assert_eq!(first_lanes(Trial::new(scalar_is_slower)), 1);
    assert!(first_lanes(Trial::new(scalar_is_slower)) > 1);
}
