//! The machine and the process in which the driver is a guest.

mod cpus;
mod openmp;
mod ranks;
mod topology;

pub use cpus::Cpus;
pub(crate) use gantry_os::DefaultFloatState;
pub use gantry_os::clock::now;
pub(crate) use gantry_os::memory::page_bytes;
pub(crate) use gantry_os::thread::spawn;
pub use topology::{Domain, Processor, cache_bytes, memory_bytes};

fn read_text(path: impl AsRef<std::path::Path>) -> Option<String> {
    std::fs::read_to_string(path).ok()
}

fn number_in_environment(name: &str) -> Option<usize> {
    std::env::var(name).ok()?.trim().parse().ok()
}
