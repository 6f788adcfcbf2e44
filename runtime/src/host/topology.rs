//! The processor, its caches and the memory, as Linux describes them. Nothing is read until it is needed.

use super::cpus::{cgroup_limit, parse_cpu_list};
use super::{page_bytes, read_text};
use gantry_schedule::Cpu;
use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

pub struct Processor {
    pub name: String,
    pub vendor: String,
    pub megahertz: u32,
}

impl Processor {
    pub fn get() -> &'static Self {
        static PROCESSOR: OnceLock<Processor> = OnceLock::new();
        PROCESSOR.get_or_init(Self::read)
    }

    fn read() -> Self {
        let file = std::fs::File::open("/proc/cpuinfo").into_iter();
        let lines = file.flat_map(|file| BufReader::new(file).lines().map_while(Result::ok));
        let first_cpu: Vec<String> = lines.take_while(|line| !line.is_empty()).collect();
        let field = |name: &str| {
            let mut pairs = first_cpu.iter().filter_map(|line| line.split_once(':'));
            pairs.find(|(key, _)| key.trim() == name).map(|(_, value)| value.trim())
        };
        let fastest = read_text(cpu_folder(0).join("cpufreq/cpuinfo_max_freq"))
            .and_then(|kilohertz| Some(kilohertz.trim().parse::<u32>().ok()? / 1000));
        let current = || field("cpu MHz")?.split('.').next()?.parse().ok();
        Self {
            name: field("model name").unwrap_or(std::env::consts::ARCH).to_owned(),
            vendor: field("vendor_id").unwrap_or("Unknown").to_owned(),
            megahertz: fastest.or_else(current).unwrap_or(1000),
        }
    }

    /// The vendor's PCI id, or zero.
    pub fn vendor_id(&self) -> u32 {
        match self.vendor.as_str() {
            "AuthenticAMD" => 0x1022,
            "GenuineIntel" => 0x8086,
            _ => 0,
        }
    }
}

pub(super) const DEVICES: &str = "/sys/devices";
/// Of the quickest core, on Linux's scale.
const FULL_CAPACITY: usize = 1024;

pub(super) fn cpu_folder(cpu: usize) -> PathBuf {
    cpu_folder_in(Path::new(DEVICES), cpu)
}

fn cpu_folder_in(devices: &Path, cpu: usize) -> PathBuf {
    devices.join(format!("system/cpu/cpu{cpu}"))
}

fn first_listed(file: PathBuf) -> Option<usize> {
    parse_cpu_list(&read_text(file)?).first().copied()
}

/// The first CPU of the core that has `cpu`, whose folder this is.
pub(super) fn core_of(folder: &Path, cpu: usize) -> usize {
    first_listed(folder.join("topology/thread_siblings_list")).unwrap_or(cpu)
}

/// What each of these CPUs shares with others, and its kind.
pub(super) fn describe(devices: &Path, ids: &[usize]) -> Vec<Cpu> {
    // Linux gives no capacities for Intel's hybrid processors while SMT is on, but lists their little cores.
    let little = parse_cpu_list(&read_text(devices.join("cpu_atom/cpus")).unwrap_or_default());
    let cpu = |&id: &usize| {
        let folder = cpu_folder_in(devices, id);
        let capacity = read_text(folder.join("cpu_capacity")).and_then(|text| text.trim().parse().ok());
        // Cores of one kind differ by a few per cent in their top clock.
        let is_little =
            little.contains(&id) || capacity.is_some_and(|own: usize| own < FULL_CAPACITY * 4 / 5);
        Cpu {
            id,
            node: Domain::NumaNode.in_folder(&folder).unwrap_or(0),
            cache: Domain::Cache { level: 3 }.in_folder(&folder),
            core: core_of(&folder, id),
            is_little,
        }
    };
    ids.iter().map(cpu).collect()
}

/// The level and folder of each cache that holds a CPU's data.
fn data_caches(cpu_folder: &Path) -> impl Iterator<Item = (u8, PathBuf)> {
    let cache = move |index| {
        let folder = cpu_folder.join(format!("cache/index{index}"));
        Some((read_text(folder.join("level"))?.trim().parse().ok()?, folder))
    };
    let holds_data =
        |folder: &Path| read_text(folder.join("type")).is_some_and(|kind| kind.trim() != "Instruction");
    (0..).map_while(cache).filter(move |(_, folder)| holds_data(folder))
}

/// The size of the last level of cache.
pub fn cache_bytes() -> usize {
    static BYTES: OnceLock<usize> = OnceLock::new();
    let kibibytes = |folder: PathBuf| read_text(folder.join("size"))?.trim().strip_suffix('K')?.parse().ok();
    *BYTES.get_or_init(|| {
        data_caches(&cpu_folder(0)).filter_map(|(_, folder)| kibibytes(folder)).max().unwrap_or(8192) << 10
    })
}

/// The machine's memory, or the control group's limit if that is less.
pub fn memory_bytes() -> usize {
    static BYTES: OnceLock<usize> = OnceLock::new();
    let read_limit = |folder: &Path| {
        let text =
            read_text(folder.join("memory.max")).or_else(|| read_text(folder.join("memory.limit_in_bytes")));
        text?.trim().parse().ok()
    };
    *BYTES.get_or_init(|| {
        // SAFETY: the call takes no pointer.
        let installed = unsafe { libc::sysconf(libc::_SC_PHYS_PAGES) } as usize * page_bytes();
        cgroup_limit("memory", read_limit).map_or(installed, |limit| installed.min(limit as usize))
    })
}

/// Something that several CPUs may share.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Domain {
    NumaNode,
    Cache { level: u8 },
}

impl Domain {
    pub const OUTERMOST_FIRST: [Self; 5] = [
        Self::NumaNode,
        Self::Cache { level: 4 },
        Self::Cache { level: 3 },
        Self::Cache { level: 2 },
        Self::Cache { level: 1 },
    ];

    /// A number that is equal for the CPUs that share this domain.
    pub(crate) fn of(self, cpu: usize) -> Option<usize> {
        self.in_folder(&cpu_folder(cpu))
    }

    fn in_folder(self, cpu_folder: &Path) -> Option<usize> {
        match self {
            Self::NumaNode => {
                let mut entries = std::fs::read_dir(cpu_folder).ok()?.flatten();
                entries.find_map(|entry| entry.file_name().to_str()?.strip_prefix("node")?.parse().ok())
            }
            Self::Cache { level } => {
                let (_, folder) = data_caches(cpu_folder).find(|(found, _)| *found == level)?;
                first_listed(folder.join("shared_cpu_list"))
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn nodes_caches_siblings_and_little_cores_are_read() {
        let devices = tempfile::tempdir().unwrap();
        let files = [
            ("cpu_atom/cpus", "6-7"),
            ("system/cpu/cpu5/node1/cpulist", "4-7"),
            ("system/cpu/cpu5/cpu_capacity", "1002"),
            ("system/cpu/cpu5/topology/thread_siblings_list", "1,5"),
            ("system/cpu/cpu5/cache/index0/level", "3"),
            ("system/cpu/cpu5/cache/index0/type", "Unified"),
            ("system/cpu/cpu5/cache/index0/shared_cpu_list", "0-1,4-5"),
            ("system/cpu/cpu8/cpu_capacity", "446"),
        ];
        for (name, text) in files {
            let path = devices.path().join(name);
            std::fs::create_dir_all(path.parent().unwrap()).unwrap();
            std::fs::write(path, format!("{text}\n")).unwrap();
        }
        let little = |id| Cpu { id, node: 0, cache: None, core: id, is_little: true };
        let big = Cpu { id: 5, node: 1, cache: Some(0), core: 1, is_little: false };
        assert_eq!(describe(devices.path(), &[5, 6, 8]), [big, little(6), little(8)]);
    }
}
