//! Linux perf reads symbols and lines from the file that code is mapped from, and only names from its map of a process.

use super::files;
use gantry_codegen::Executable;
use gantry_compiler::debug::CODE_OFFSET;
use gantry_os::files::own_options;
use gantry_os::sync::PerProcess;
use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, Write};

pub fn announce(name: &str, executable: &Executable, elf: Option<&[u8]>) {
    let _ = add_to_map(name, executable.bytes());
    if let Some(file) = elf.and_then(|elf| File::open(files::keep("kernel.elf", elf)?).ok()) {
        // SAFETY: the file has a copy of the code there. It is named after its contents, so nothing changes it.
        let _ = unsafe { executable.map_from(&file, CODE_OFFSET) };
    }
}

/// Whether an earlier process with this id left the map. Other compilers in this one may be writing to it too.
fn is_stale(path: &str) -> bool {
    let first_line =
        own_options().read(true).open(path).ok().and_then(|map| BufReader::new(map).lines().next()?.ok());
    let is_mapped = |line: &str| {
        let address = line
            .split(' ')
            .next()
            .and_then(|word| usize::from_str_radix(word.trim_start_matches("0x"), 16).ok());
        address.is_some_and(gantry_os::memory::is_mapped)
    };
    first_line.is_some_and(|line| !is_mapped(&line))
}

fn add_to_map(name: &str, code: &[u8]) -> io::Result<()> {
    static PATH: PerProcess<String> = PerProcess::new();
    let path = PATH.get_or_init(|| {
        let path = format!("/tmp/perf-{}.map", std::process::id());
        if is_stale(&path) {
            let _ = fs::remove_file(&path);
        }
        path
    });
    let line = format!("{:x} {:x} {}\n", code.as_ptr().addr(), code.len(), name.escape_debug());
    own_options().append(true).create(true).open(path)?.write_all(line.as_bytes())
}
