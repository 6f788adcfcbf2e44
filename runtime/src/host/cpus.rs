//! Which CPUs this process may use, and how many threads it should run on them.

use super::{Domain, number_in_environment, openmp, ranks, read_text, topology};
use gantry_os::affinity;
use gantry_schedule::Layout;
use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

const MAX_THREADS: usize = 1024;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Cpus {
    /// The operating system's numbers, in order. There is at least one.
    pub ids: Vec<usize>,
    pub threads: usize,
}

impl Cpus {
    pub(crate) fn detect() -> Self {
        let ids = allowed_cpus();
        if let Some(threads @ 1..) = number_in_environment("GANTRY_THREADS") {
            return Self { ids, threads: threads.min(MAX_THREADS) };
        }
        let quota = cgroup_limit("cpu", read_quota).map_or(usize::MAX, |cpus| cpus as usize);
        let whole = Self { threads: ids.len().min(quota), ids };
        let core_of =
            |cpu: usize| (Domain::NumaNode.of(cpu), topology::core_of(&topology::cpu_folder(cpu), cpu));
        match ranks::on_node() {
            Some((rank, ranks)) => whole.share(rank, ranks, cpus_of_node(), core_of),
            None => whole,
        }
    }

    /// One rank's part, on a node whose launcher may already have bound each rank to some of its CPUs. It has
    /// whole cores if there are enough. `core_of` names the core of a CPU, and sorts neighbouring cores together.
    fn share<C: Ord>(
        mut self,
        rank: usize,
        ranks: usize,
        node_cpus: usize,
        core_of: impl Fn(usize) -> C,
    ) -> Self {
        let count = self.ids.len();
        let sharers = ranks.saturating_mul(count).div_ceil(node_cpus.max(count));
        self.threads = (self.threads / sharers).max(1);
        if sharers == ranks && ranks <= count {
            let mut cores = BTreeMap::<C, Vec<usize>>::new();
            self.ids.iter().for_each(|&id| cores.entry(core_of(id)).or_default().push(id));
            let parts: Vec<Vec<usize>> = match cores.len() >= ranks {
                true => cores.into_values().collect(),
                false => cores.into_values().flatten().map(|id| vec![id]).collect(),
            };
            self.ids = parts[rank * parts.len() / ranks..(rank + 1) * parts.len() / ranks].concat();
            self.ids.sort_unstable();
            self.threads = self.threads.min(self.ids.len());
        }
        self
    }

    /// The teams that the threads form.
    pub(crate) fn layout(&self) -> Layout {
        if Layout::is_one_team(self.threads) || self.threads != self.ids.len() {
            return Layout::unplaced(self.threads);
        }
        Layout::placed(&topology::describe(Path::new(topology::DEVICES), &self.ids), affinity::current_cpu())
    }
}

/// The caller may be pinned to one CPU, so those of the main thread and of OpenMP count too.
fn allowed_cpus() -> Vec<usize> {
    let threads = [0, std::process::id() as libc::pid_t].map(affinity::of_thread);
    let ids: BTreeSet<usize> = threads.into_iter().chain(openmp::cpus()).flatten().collect();
    if ids.is_empty() { (0..affinity::online_cpus()).collect() } else { ids.into_iter().collect() }
}

/// The CPUs that all ranks here have between them.
fn cpus_of_node() -> usize {
    let count = |folder: &Path| {
        let names = ["cpuset.cpus.effective", "cpuset.effective_cpus"];
        let list = names.into_iter().find_map(|name| read_text(folder.join(name)))?;
        Some(parse_cpu_list(&list).len() as u64).filter(|&count| count > 0)
    };
    cgroup_limit("cpuset", count).map_or_else(affinity::online_cpus, |count| count as usize)
}

/// Reads the kernel's notation, as in `0-3,8`.
pub(super) fn parse_cpu_list(text: &str) -> Vec<usize> {
    let range = |part: &str| {
        let (first, last) = part.split_once('-').unwrap_or((part, part));
        Some(first.parse::<usize>().ok()?..=last.parse().ok()?)
    };
    text.trim().split(',').filter_map(range).flatten().collect()
}

/// The least value that `read` finds in this process's control group and its ancestors.
pub(super) fn cgroup_limit(controller: &str, read: impl Fn(&Path) -> Option<u64>) -> Option<u64> {
    let folders = cgroup_folders(&read_text("/proc/self/cgroup")?, controller);
    folders.iter().filter_map(|folder| read(folder)).min()
}

fn cgroup_folders(membership: &str, controller: &str) -> Vec<PathBuf> {
    let root = Path::new("/sys/fs/cgroup");
    let mut folders = Vec::new();
    for line in membership.lines() {
        let (mount, group) = match line.splitn(3, ':').collect::<Vec<_>>()[..] {
            [_, "", group] => (root.to_owned(), group),
            [_, names, group] if names.split(',').any(|name| name == controller) => {
                (root.join(controller), group)
            }
            _ => continue,
        };
        folders.extend(Path::new(group.trim_start_matches('/')).ancestors().map(|group| mount.join(group)));
    }
    folders
}

fn read_quota(folder: &Path) -> Option<u64> {
    let first_version = || {
        let [quota, period] =
            ["cpu.cfs_quota_us", "cpu.cfs_period_us"].map(|name| read_text(folder.join(name)));
        Some(format!("{} {}", quota?, period?))
    };
    parse_quota(&read_text(folder.join("cpu.max")).or_else(first_version)?)
}

/// In whole CPUs, rounded up.
fn parse_quota(text: &str) -> Option<u64> {
    let mut numbers =
        text.split_whitespace().map(|word| word.parse::<u64>().ok().filter(|&number| number > 0));
    Some(numbers.next()??.div_ceil(numbers.next()??))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn cpus(ids: std::ops::Range<usize>, threads: usize) -> Cpus {
        Cpus { ids: ids.collect(), threads }
    }

    #[test]
    fn quotas_round_up_and_may_be_absent() {
        assert_eq!(parse_quota("150000 100000\n"), Some(2));
        assert_eq!(parse_quota("max 100000\n"), None);
        assert_eq!(parse_quota("-1\n 100000\n"), None);
    }

    #[test]
    fn both_versions_of_control_groups_are_searched_upwards() {
        let folders = cgroup_folders("4:memory:/m\n3:cpu,cpuacct:/a\n0::/b/c\n", "cpu");
        let expected = ["cpu/a", "cpu", "b/c", "b", ""].map(|name| Path::new("/sys/fs/cgroup").join(name));
        assert_eq!(folders, expected);
    }

    #[test]
    fn cpu_lists_have_ranges_and_single_ids() {
        assert_eq!(parse_cpu_list("0-2,8\n"), [0, 1, 2, 8]);
    }

    #[test]
    fn ranks_split_only_what_they_share() {
        assert_eq!(cpus(0..8, 8).share(1, 2, 8, |cpu| cpu), cpus(4..8, 4), "unbound");
        assert_eq!(cpus(4..8, 4).share(1, 2, 8, |cpu| cpu), cpus(4..8, 4), "bound to its own cores");
        assert_eq!(cpus(0..4, 4).share(2, 4, 8, |cpu| cpu), cpus(0..4, 2), "two ranks to a socket");
        assert_eq!(cpus(0..2, 2).share(2, 3, 2, |cpu| cpu), cpus(0..2, 1), "more ranks than cores");
    }

    #[test]
    fn ranks_get_whole_cores_while_there_are_enough() {
        let part = |rank: usize, ranks: usize| cpus(0..8, 8).share(rank, ranks, 8, |cpu| cpu % 4).ids;
        assert_eq!([part(0, 2), part(1, 2)], [[0, 1, 4, 5], [2, 3, 6, 7]]);
        assert_eq!([part(0, 3), part(1, 3), part(2, 3)], [vec![0, 4], vec![1, 5], vec![2, 3, 6, 7]]);
        assert_eq!([part(0, 8), part(1, 8), part(2, 8)], [[0], [4], [1]]);
    }
}
