//! `GANTRY_PROFILE=FOLDER`: what each piece of code has cost, for `gantry run --profile`.
//!
//! Each variant has a file: its counters, and then its description. The counters are mapped, so the file is right at
//! every moment, however the process ends, and a forked child adds to it. A program's sources have a file too.
//! Only the build of Gantry that wrote the files can read them.

use crate::kernel::LoadedKernel;
use crate::settings::Settings;
use crate::summary::CodeSummary;
use gantry_ir::Sources;
use gantry_os::clock;
use gantry_os::files::SharedWords;
use serde::{Deserialize, Serialize};
use std::fs::{self, File};
use std::io::{self, Write};
use std::path::Path;
use std::sync::atomic::{AtomicU64, Ordering};

const CODE_ENDING: &str = "code";
const SOURCES_ENDING: &str = "sources";

#[derive(Clone, Copy)]
pub(crate) enum Counter {
    Launches,
    RunNs,
    NarrowNs,
}

const COUNTERS: usize = 3;
type Words = [u64; COUNTERS];

#[derive(Serialize, Deserialize)]
pub struct Description {
    pub kernel: String,
    /// The same for equal programs, in any process.
    pub program: String,
    pub summary: CodeSummary,
    /// The time that it took to compile the code, or to read it from the disk cache.
    pub compile_ns: u64,
    pub is_from_cache: bool,
}

/// One variant of a kernel, in one process and its forks.
pub struct Record {
    pub description: Description,
    /// The launches that began with this code.
    pub launches: u64,
    /// Summed over the threads.
    pub run_ns: u64,
    /// The part of that in launches with too few tiles for all threads.
    pub narrow_ns: u64,
}

/// Leaves out files that a process was still writing when it ended.
pub fn read_records(folder: &Path) -> io::Result<Vec<Record>> {
    let read = |entry: io::Result<fs::DirEntry>| {
        let path = Some(entry.ok()?.path()).filter(|path| path.extension() == Some(CODE_ENDING.as_ref()))?;
        let bytes = fs::read(path).ok()?;
        let (words, rest) = bytes.split_at_checked(size_of::<Words>())?;
        let count = |counter: Counter| u64::from_ne_bytes(words.as_chunks().0[counter as usize]);
        Some(Record {
            description: postcard::from_bytes(rest).ok()?,
            launches: count(Counter::Launches),
            run_ns: count(Counter::RunNs),
            narrow_ns: count(Counter::NarrowNs),
        })
    };
    Ok(fs::read_dir(folder)?.filter_map(read).collect())
}

/// `program` is from a [`Description`].
pub fn read_sources(folder: &Path, program: &str) -> Option<Sources> {
    postcard::from_bytes(&fs::read(folder.join(program).with_extension(SOURCES_ENDING)).ok()?).ok()
}

/// The mapped start of a variant's file.
pub(crate) struct Counters(SharedWords<COUNTERS>);

impl Counters {
    /// `None` unless a profile is being taken.
    pub fn open(
        kernel: &LoadedKernel,
        summary: CodeSummary,
        compile_ns: u64,
        is_from_cache: bool,
    ) -> Option<Self> {
        let folder = Settings::get().profile.as_ref()?;
        let (name, program) = (kernel.info().name.clone(), kernel.fingerprint().to_string());
        let description = Description { kernel: name, program, summary, compile_ns, is_from_cache };
        let complain = |error| {
            let _ = writeln!(
                io::stderr(),
                "gantry: kernel '{}' is left out of the profile: {error}",
                description.kernel
            );
        };
        Self::create(folder, &description, kernel.sources()).map_err(complain).ok()
    }

    fn create(folder: &Path, description: &Description, sources: &Sources) -> io::Result<Self> {
        static FILES: AtomicU64 = AtomicU64::new(0);
        let name =
            format!("{}-{}-{}", std::process::id(), clock::now(), FILES.fetch_add(1, Ordering::Relaxed));
        let (own, shared) =
            (folder.join(name), folder.join(&description.program).with_extension(SOURCES_ENDING));
        if !shared.exists() {
            fs::write(&own, postcard::to_stdvec(sources).map_err(io::Error::other)?)?;
            fs::rename(&own, shared)?;
        }
        let mut file = File::create_new(own.with_extension(CODE_ENDING))?;
        file.write_all(
            &postcard::to_extend(description, vec![0; size_of::<Words>()]).map_err(io::Error::other)?,
        )?;
        SharedWords::new(&file).map(Self)
    }

    pub fn add(&self, counter: Counter, amount: u64) {
        self.0.words()[counter as usize].fetch_add(amount, Ordering::Relaxed);
    }
}
