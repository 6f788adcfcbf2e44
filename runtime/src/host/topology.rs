//! The processor, its caches and the memory, as Linux describes them. Nothing is read until it is needed.

use super::cpus::{cgroup_limit, parse_cpu_list};
use super::{page_bytes, read_text};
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

fn cpu_folder(cpu: usize) -> PathBuf {
    format!("/sys/devices/system/cpu/cpu{cpu}").into()
}

/// The level and folder of each cache that holds a CPU's data.
fn data_caches(cpu: usize) -> impl Iterator<Item = (u8, PathBuf)> {
    let cache = move |index| {
        let folder = cpu_folder(cpu).join(format!("cache/index{index}"));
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
        data_caches(0).filter_map(|(_, folder)| kibibytes(folder)).max().unwrap_or(8192) << 10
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
        match self {
            Self::NumaNode => {
                let mut entries = std::fs::read_dir(cpu_folder(cpu)).ok()?.flatten();
                entries.find_map(|entry| entry.file_name().to_str()?.strip_prefix("node")?.parse().ok())
            }
            Self::Cache { level } => {
                let (_, folder) = data_caches(cpu).find(|(found, _)| *found == level)?;
                parse_cpu_list(&read_text(folder.join("shared_cpu_list"))?).first().copied()
            }
        }
    }
}
