//! Which CPUs this process may use, and how many threads it should run on them.

use super::{number_in_environment, read_text};
use std::path::{Path, PathBuf};

const MAX_THREADS: usize = 1024;

/// Where launchers put a rank's index on its node, and the number of ranks there.
const RANK_VARIABLES: [(&str, &str); 4] = [
    ("OMPI_COMM_WORLD_LOCAL_RANK", "OMPI_COMM_WORLD_LOCAL_SIZE"),
    ("MPI_LOCALRANKID", "MPI_LOCALNRANKS"),
    ("MV2_COMM_WORLD_LOCAL_RANK", "MV2_COMM_WORLD_LOCAL_SIZE"),
    ("SLURM_LOCALID", "SLURM_STEP_TASKS_PER_NODE"),
];

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Cpus {
    /// The operating system's numbers, in order. There is at least one.
    pub ids: Vec<usize>,
    pub threads: usize,
}

impl Cpus {
    pub(crate) fn detect() -> Self {
        let ids = affinity();
        if let Some(threads @ 1..) = number_in_environment("GANTRY_THREADS") {
            return Self { ids, threads: threads.min(MAX_THREADS) };
        }
        let quota = cgroup_limit("cpu", read_quota).map_or(usize::MAX, |cpus| cpus as usize);
        let whole = Self { threads: ids.len().min(quota), ids };
        let rank = RANK_VARIABLES.iter().find_map(|(rank, ranks)| {
            number_in_environment(rank).zip(number_in_environment(ranks)).filter(|(rank, ranks)| rank < ranks)
        });
        match rank {
            Some((rank, ranks)) => whole.share(rank, ranks, cpus_of_node()),
            None => whole,
        }
    }

    /// One rank's part, on a node whose launcher may already have bound each rank to some of its CPUs.
    fn share(mut self, rank: usize, ranks: usize, node_cpus: usize) -> Self {
        let count = self.ids.len();
        let sharers = ranks.saturating_mul(count).div_ceil(node_cpus.max(count));
        if sharers == ranks && ranks <= count {
            self.ids = self.ids[rank * count / ranks..(rank + 1) * count / ranks].to_vec();
        }
        self.threads = (self.threads / sharers).max(1);
        self
    }

    /// Keeps the calling thread on these CPUs.
    pub(crate) fn bind(&self) {
        // SAFETY: the set is plain bits, and every id came from such a set.
        unsafe {
            let mut set: libc::cpu_set_t = std::mem::zeroed();
            self.ids.iter().for_each(|&id| libc::CPU_SET(id, &mut set));
            libc::sched_setaffinity(0, size_of_val(&set), &set);
        }
    }
}

/// The CPUs of the calling thread and of the main thread, since the caller may be pinned to one.
fn affinity() -> Vec<usize> {
    let of_thread = |thread: libc::pid_t| {
        // SAFETY: the set is plain bits, and its size is passed with it.
        unsafe {
            let mut set: libc::cpu_set_t = std::mem::zeroed();
            libc::sched_getaffinity(thread, size_of_val(&set), &mut set);
            set
        }
    };
    let sets = [of_thread(0), of_thread(std::process::id() as libc::pid_t)];
    // SAFETY: the id is below the size of the set.
    let allowed = |&id: &usize| sets.iter().any(|set| unsafe { libc::CPU_ISSET(id, set) });
    let ids: Vec<usize> = (0..libc::CPU_SETSIZE as usize).filter(allowed).collect();
    if ids.is_empty() { (0..online_cpus().min(libc::CPU_SETSIZE as usize)).collect() } else { ids }
}

fn online_cpus() -> usize {
    // SAFETY: the call takes no pointer.
    unsafe { libc::sysconf(libc::_SC_NPROCESSORS_ONLN) }.max(1) as usize
}

/// The CPUs that all ranks here have between them.
fn cpus_of_node() -> usize {
    let count = |folder: &Path| {
        let list = read_text(folder.join("cpuset.cpus.effective"))?;
        Some(parse_cpu_list(&list).len() as u64).filter(|&count| count > 0)
    };
    cgroup_limit("cpuset", count).map_or_else(online_cpus, |count| count as usize)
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
        assert_eq!(cpus(0..8, 8).share(1, 2, 8), cpus(4..8, 4), "unbound");
        assert_eq!(cpus(4..8, 4).share(1, 2, 8), cpus(4..8, 4), "bound to its own cores");
        assert_eq!(cpus(0..4, 4).share(2, 4, 8), cpus(0..4, 2), "two ranks to a socket");
        assert_eq!(cpus(0..2, 2).share(2, 3, 2), cpus(0..2, 1), "more ranks than cores");
    }
}
