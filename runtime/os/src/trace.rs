//! `GANTRY_TRACE=FILE`: builds, commands, waits and workers, as Chrome trace JSON.
//!
//! Each record overwrites the closing bracket and adds a new one, so the file is complete at any moment
//! and needs nothing done at exit.

use crate::clock;
use crate::sync::{Lock, PerProcess};
use std::cell::Cell;
use std::ffi::OsString;
use std::fmt::Write as _;
use std::fs::File;
use std::io::{self, Write as _};
use std::os::unix::fs::FileExt;
use std::sync::OnceLock;

const ENDING: &str = "\n]\n";

#[inline]
fn path() -> Option<&'static OsString> {
    static PATH: OnceLock<Option<OsString>> = OnceLock::new();
    PATH.get_or_init(|| std::env::var_os("GANTRY_TRACE").filter(|path| !path.is_empty())).as_ref()
}

#[inline]
pub fn is_on() -> bool {
    path().is_some()
}

struct Output {
    file: File,
    /// Where the next record goes.
    length: u64,
}

impl Output {
    /// While another process is writing to `path`, this one adds its id to the name.
    fn open(path: &OsString) -> io::Result<Self> {
        let mut file = File::options().write(true).create(true).truncate(false).open(path)?;
        if matches!(file.try_lock(), Err(std::fs::TryLockError::WouldBlock)) {
            let mut own = path.clone();
            own.push(format!(".{}", std::process::id()));
            file = File::create(own)?;
        }
        file.set_len(0)?;
        Ok(Self { file, length: 0 })
    }

    fn append(&mut self, record: &str) -> io::Result<()> {
        let text = format!("{}\n{record}{ENDING}", if self.length == 0 { '[' } else { ',' });
        self.file.write_all_at(text.as_bytes(), self.length)?;
        self.length += (text.len() - ENDING.len()) as u64;
        Ok(())
    }
}

/// Writes one record. `fields` are its members other than the process and thread.
fn write(fields: std::fmt::Arguments<'_>) {
    static OUTPUT: PerProcess<OnceLock<Lock<Option<Output>>>> = PerProcess::new();
    let Some(path) = path() else { return };
    let complain = |error: io::Error| {
        let _ = writeln!(io::stderr(), "gantry: cannot write the trace to {}: {error}", path.display());
    };
    // SAFETY: the call takes no argument. Before version 2.30, glibc has no function for it.
    let thread = unsafe { libc::syscall(libc::SYS_gettid) };
    let record = format!(r#"{{"pid":{},"tid":{thread},{fields}}}"#, std::process::id());
    let open = || Lock::new(Output::open(path).map_err(complain).ok());
    let mut output = OUTPUT.get_or_init(OnceLock::new).get_or_init(open).lock();
    if let Some(Err(error)) = output.as_mut().map(|output| output.append(&record)) {
        complain(error);
        *output = None;
    }
}

fn quoted(text: &str) -> String {
    let mut json = String::from('"');
    for letter in text.chars() {
        if matches!(letter, '"' | '\\' | '\0'..' ') {
            let _ = write!(json, "\\u{:04x}", u32::from(letter));
        } else {
            json.push(letter);
        }
    }
    json + "\""
}

fn microseconds(nanoseconds: u64) -> String {
    format!("{}.{:03}", nanoseconds / 1000, nanoseconds % 1000)
}

fn name_this_thread() {
    thread_local!(static IS_NAMED: Cell<bool> = const { Cell::new(false) });
    if !IS_NAMED.replace(true) {
        let name = std::fs::read_to_string("/proc/thread-self/comm").unwrap_or_default();
        write(format_args!(r#""ph":"M","name":"thread_name","args":{{"name":{}}}"#, quoted(name.trim())));
    }
}

/// Something that the calling thread does until this is dropped.
pub struct Span {
    category: &'static str,
    name: String,
    start: u64,
}

#[inline]
pub fn span(category: &'static str, name: &str) -> Option<Span> {
    is_on().then(|| Span { category, name: quoted(name), start: clock::now() })
}

impl Drop for Span {
    fn drop(&mut self) {
        let Self { category, name, start } = self;
        let duration = clock::now() - *start;
        let (start, duration) = (microseconds(*start), microseconds(duration));
        name_this_thread();
        write(format_args!(r#""ph":"X","cat":"{category}","name":{name},"ts":{start},"dur":{duration}"#));
    }
}

/// A command that ran from `start` until now. Commands may overlap, so they belong to no thread's track.
/// `queue` is the handle of its queue.
pub fn command(queue: usize, name: &str, start: u64) {
    if !is_on() {
        return;
    }
    let name = quoted(name);
    for (phase, time) in [('b', start), ('e', clock::now())] {
        let time = microseconds(time);
        write(format_args!(
            r#""ph":"{phase}","cat":"command","name":{name},"id":"{start:#x}","ts":{time},"args":{{"queue":"{queue:#x}"}}"#
        ));
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn names_are_escaped() {
        assert_eq!(super::quoted("a\"b\\c\né"), r#""a\u0022b\u005cc\u000aé""#);
    }
}
