//! The files that other tools read: sources that were strings, and ELF files for perf.

use crate::cache::{Cache, DEFAULT_BYTES, user_folder};
use gantry_codegen::map::FunctionMap;
use gantry_compiler::debug::Tables;
use gantry_ir::{SourceFile, Sources};
use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

/// Keeps a file in the user's cache, even if that holds no code.
pub fn keep(name: &str, contents: &[u8]) -> Option<PathBuf> {
    Cache { folder: user_folder()?, capacity: DEFAULT_BYTES }.keep_for_tools(name, contents).ok()
}

/// Where each file can be read. One that no line of the code is in is only named.
pub fn of_sources(sources: &Sources, functions: &[FunctionMap], tables: &Tables) -> Vec<PathBuf> {
    let lines = functions.iter().flat_map(|function| &function.lines).map(|&(_, loc)| loc);
    let locs = lines.chain(tables.inlining.calls.iter().map(|call| call.site));
    let used: BTreeSet<u32> =
        locs.filter_map(|loc| Some(sources.position(tables.inlining.resolve(loc).0)?.file)).collect();
    let path = |(index, file): (u32, &SourceFile)| {
        used.contains(&index).then(|| of_source(file)).flatten().unwrap_or_else(|| file.name.clone().into())
    };
    (0..).zip(&sources.files).map(path).collect()
}

/// The file itself if it is on the disk, or else a copy of its text.
fn of_source(SourceFile { name, text }: &SourceFile) -> Option<PathBuf> {
    if name == gantry_compiler::UNNAMED {
        return keep("source.cl", text.as_bytes());
    }
    let copy = || {
        keep(Path::new(name).file_name()?.to_str()?, Some(text.as_bytes()).filter(|text| !text.is_empty())?)
    };
    Path::new(name).canonicalize().ok().or_else(copy)
}
