//! Makes native code known to gdb, to perf, and to the report of a crash.

mod crash;
mod files;
mod gdb;
mod perf;

use crate::kernel::LoadedKernel;
use crate::settings::Settings;
use gantry_codegen::{Executable, Object};
use gantry_compiler::debug::{Subject, Tables};
use gantry_ir::debug::Debugging;

/// What a kernel's code must keep, for its build's options and for the environment.
pub fn level_for(kernel: &LoadedKernel) -> Debugging {
    let Settings { names_for_perf, reports_crashes, .. } = *Settings::get();
    kernel.sources().debug.level.max(if names_for_perf || reports_crashes {
        Debugging::Lines
    } else {
        Debugging::Off
    })
}

/// Withdraws the code when it is dropped, which must be before that is unmapped.
pub struct Announcement {
    _to_gdb: Option<gdb::Registration>,
    _to_crashes: Option<crash::Registration>,
}

/// Whatever fails here costs only the tool that would have used it.
pub fn announce(
    kernel: &LoadedKernel,
    executable: &Executable,
    object: Object,
    tables: Tables,
) -> Announcement {
    let (settings, code) = (Settings::get(), executable.bytes());
    let address = code.as_ptr().addr();
    let describe = || {
        let (sources, functions) = (kernel.sources(), &object.functions[..]);
        let paths = &files::of_sources(sources, functions, &tables);
        let subject = Subject { address: address as u64, code, functions, tables: &tables, sources, paths };
        gantry_compiler::debug::describe(subject).ok()
    };
    let elf =
        (settings.names_for_perf || kernel.sources().debug.level > Debugging::Off).then(describe).flatten();
    if settings.names_for_perf {
        perf::announce(&kernel.info().name, executable, elf.as_deref());
    }
    let to_crashes = || crash::Registration::new(address, kernel, object.functions, tables.inlining);
    Announcement {
        _to_gdb: elf.map(gdb::Registration::new),
        _to_crashes: settings.reports_crashes.then(to_crashes),
    }
}
