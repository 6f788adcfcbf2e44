//! Cuts a machine's CPUs into teams.
//!
//! A team lies within one NUMA node and one last-level cache, has whole cores of one kind, and is small enough to share
//! a lock. Team 0 is the *home* team, where the application's thread helps. The others follow it, nearest first and
//! little cores last, so a job that needs few teams gets close and quick ones.

use std::collections::BTreeMap;

const MOST_CORES: usize = 8;
pub(crate) const MOST_THREADS: usize = 16;
/// Some hypervisors report a cache for each CPU. That says nothing of who is near.
const LEAST_CPUS_OF_CACHE: usize = 4;

/// Each number only names something that CPUs may share.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Cpu {
    pub id: usize,
    pub node: usize,
    /// The third level.
    pub cache: Option<usize>,
    pub core: usize,
    pub is_little: bool,
}

/// Where a team works.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Place {
    /// The compute unit of each thread.
    pub units: Vec<usize>,
    /// Empty if the system places the threads.
    pub cpus: Vec<usize>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Layout {
    pub teams: Vec<Place>,
}

impl Layout {
    /// Whether this many threads are one team, wherever they run.
    pub fn is_one_team(threads: usize) -> bool {
        threads <= MOST_CORES
    }

    /// For threads that do not have a CPU each. Were they bound, processes that share a machine would pick the same CPUs.
    pub fn unplaced(threads: usize) -> Self {
        let units: Vec<usize> = (0..threads).collect();
        let place = |units: &[usize]| Place { units: units.to_vec(), cpus: Vec::new() };
        Self { teams: even_parts(&units, MOST_CORES).map(place).collect() }
    }

    /// One thread for each of `cpus`, which are the compute units in order. The application runs on CPU `current`.
    pub fn placed(cpus: &[Cpu], current: usize) -> Self {
        let mut cache_sizes = BTreeMap::<Option<usize>, usize>::new();
        cpus.iter().for_each(|cpu| *cache_sizes.entry(cpu.cache).or_default() += 1);
        let cache_of = |cpu: &Cpu| cpu.cache.filter(|_| cache_sizes[&cpu.cache] >= LEAST_CPUS_OF_CACHE);
        let here = cpus.iter().find(|cpu| cpu.id == current).unwrap_or(&cpus[0]);

        let mut domains = BTreeMap::<_, BTreeMap<usize, Vec<usize>>>::new();
        for (unit, cpu) in cpus.iter().enumerate() {
            let distance = (cpu.node != here.node, cpu.node, cache_of(cpu) != cache_of(here), cache_of(cpu));
            let cores = domains.entry((cpu.is_little, distance)).or_default();
            cores.entry(cpu.core).or_default().push(unit);
        }

        let mut teams = Vec::new();
        for cores in domains.into_values() {
            let cores: Vec<Vec<usize>> = cores.into_values().collect();
            let siblings = cores.iter().map(Vec::len).max().unwrap_or(1);
            let first = teams.len();
            for part in even_parts(&cores, (MOST_THREADS / siblings).clamp(1, MOST_CORES)) {
                teams.extend(even_parts(&part.concat(), MOST_THREADS).map(|units| Place {
                    cpus: units.iter().map(|&unit| cpus[unit].id).collect(),
                    units: units.to_vec(),
                }));
            }
            let own = teams[first..].iter().position(|team| team.cpus.contains(&here.id));
            teams[first..].rotate_left(own.unwrap_or(0));
        }
        Self { teams }
    }
}

/// As few parts as have at most `most` items each, and of nearly one size.
fn even_parts<T>(items: &[T], most: usize) -> impl Iterator<Item = &[T]> {
    let count = items.len().div_ceil(most);
    (0..count).map(move |part| &items[part * items.len() / count..(part + 1) * items.len() / count])
}
