//! A keyed store on disk for results that are slow to make. Every failure counts as a miss.
//!
//! An entry is a checksum of its key and contents, and then the contents. It is written under another name
//! and renamed, so readers need no lock, and a writer that is killed leaves only a stray file, which ages
//! out as entries do. The entries are spread over shards that are each trimmed alone, least recently used
//! first, so that a write never scans the whole store.

use gantry_codegen::Cpu;
use gantry_compiler::{Failure, Translation, UnitCache};
use gantry_ir::timing::time;
use gantry_os::files::{self, make_folder};
use std::fs;
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant, SystemTime, UNIX_EPOCH};

const SHARDS: u64 = 16;
const ENTRIES_IN_SHARD: usize = 256;
pub(crate) const DEFAULT_BYTES: u64 = 512 << 20;
/// A source that is shorter than this, or compiles faster, is not worth a visit to the disk.
const UNITS_FROM_BYTES: usize = 32 << 10;
const UNITS_FROM_TIME: Duration = Duration::from_millis(20);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Key([u8; blake3::KEY_LEN]);

impl Key {
    /// The key covers `parts`, this build of Gantry and the CPU's features.
    pub fn new(parts: &[&[u8]]) -> Self {
        let mut hasher = blake3::Hasher::new();
        hasher.update(gantry_compiler::BUILD_ID.as_bytes()).update(&Cpu::host().fingerprint().to_le_bytes());
        for part in parts {
            hasher.update(&part.len().to_le_bytes()).update(part);
        }
        Self(hasher.finalize().into())
    }

    fn checksum(&self, contents: &[u8]) -> [u8; blake3::OUT_LEN] {
        blake3::keyed_hash(&self.0, contents).into()
    }
}

/// `None` if the user has no home.
pub fn user_folder() -> Option<PathBuf> {
    let absolute = |name| std::env::var_os(name).map(PathBuf::from).filter(|path| path.is_absolute());
    Some(absolute("XDG_CACHE_HOME").or_else(|| Some(absolute("HOME")?.join(".cache")))?.join("gantry"))
}

#[derive(Clone)]
pub struct Cache {
    pub folder: PathBuf,
    pub capacity: u64,
}

impl Cache {
    /// `None` if `GANTRY_CACHE_MB` is 0 or the user has no home.
    pub fn of_user() -> Option<Self> {
        let setting = std::env::var("GANTRY_CACHE_MB").ok().and_then(|text| text.parse().ok());
        let capacity = setting.map_or(DEFAULT_BYTES, |megabytes: u64| megabytes.saturating_mul(1 << 20));
        Some(Self { folder: user_folder().filter(|_| capacity > 0)?, capacity })
    }

    pub fn for_units(&self) -> &dyn UnitCache {
        self
    }

    /// The shard and the file of an entry.
    fn place(&self, key: &Key) -> (PathBuf, PathBuf) {
        let name = blake3::Hash::from(key.0).to_hex();
        let shard = self.folder.join(&name[..1]);
        let file = shard.join(&name[1..]);
        (shard, file)
    }

    pub fn load(&self, key: &Key) -> io::Result<Vec<u8>> {
        let mut file = files::own_options().read(true).open(self.place(key).1)?;
        let metadata = file.metadata()?;
        require_private(&metadata)?;
        if !metadata.is_file() || metadata.len() > self.capacity {
            return Err(io::ErrorKind::InvalidData.into());
        }
        let (mut checksum, mut contents) = ([0; blake3::OUT_LEN], Vec::new());
        file.read_exact(&mut checksum)?;
        file.read_to_end(&mut contents)?;
        if checksum != key.checksum(&contents) {
            return Err(io::ErrorKind::InvalidData.into());
        }
        let _ = file.set_modified(SystemTime::now());
        Ok(contents)
    }

    pub fn store(&self, key: &Key, contents: &[u8]) -> io::Result<()> {
        let (shard, path) = self.place(key);
        self.write(&shard, &path, &[&key.checksum(contents), contents])
    }

    /// Keeps a plain file for another program to read, in a folder that is named after its contents.
    pub fn keep_for_tools(&self, name: &str, contents: &[u8]) -> io::Result<PathBuf> {
        let shard = self.folder.join("debug");
        let path = shard.join(&blake3::hash(contents).to_hex()[..16]).join(name);
        if !path.exists() {
            self.write(&shard, &path, &[contents])?;
        }
        Ok(path)
    }

    fn write(&self, shard: &Path, path: &Path, parts: &[&[u8]]) -> io::Result<()> {
        let (size, room) = (parts.iter().map(|part| part.len() as u64).sum::<u64>(), self.capacity / SHARDS);
        if size > room.min(files::size_limit()) {
            return Err(io::ErrorKind::FileTooLarge.into());
        }
        make_folder(shard)?;
        require_private(&fs::metadata(&self.folder)?)?;
        trim(shard, room - size)?;
        path.parent().filter(|&folder| folder != shard).map_or(Ok(()), make_folder)?;
        let now = SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default().as_nanos();
        let draft = path.with_extension(format!("{}-{now}", std::process::id()));
        let mut file = files::own_options().write(true).create_new(true).open(&draft)?;
        let written = parts.iter().try_for_each(|part| file.write_all(part));
        written.and_then(|()| fs::rename(&draft, path)).inspect_err(|_| drop(fs::remove_file(&draft)))
    }
}

impl UnitCache for Cache {
    fn get_or_translate(
        &self,
        key: &[&[u8]],
        bytes: usize,
        translate: Box<dyn FnOnce() -> Result<Translation, Failure> + '_>,
    ) -> Result<Translation, Failure> {
        if bytes < UNITS_FROM_BYTES {
            return translate();
        }
        let key = Key::new(key);
        if let Some(found) = time("read the cache", || postcard::from_bytes(&self.load(&key).ok()?).ok()) {
            return Ok(found);
        }
        let start = Instant::now();
        let made = translate()?;
        if start.elapsed() >= UNITS_FROM_TIME {
            let _ =
                time("write the cache", || self.store(&key, &postcard::to_stdvec(&made).unwrap_or_default()));
        }
        Ok(made)
    }
}

/// Entries may hold code that will run, so nobody else may have written them.
fn require_private(metadata: &fs::Metadata) -> io::Result<()> {
    if files::is_private(metadata) { Ok(()) } else { Err(io::ErrorKind::PermissionDenied.into()) }
}

/// Keeps the newest files that fit in `room`, and leaves a place for one more.
fn trim(shard: &Path, mut room: u64) -> io::Result<()> {
    let describe = |entry: io::Result<fs::DirEntry>| {
        let entry = entry.ok()?;
        let metadata = entry.metadata().ok()?;
        Some((metadata.modified().ok()?, metadata.len(), entry.path()))
    };
    let mut files: Vec<_> = fs::read_dir(shard)?.filter_map(describe).collect();
    files.sort_unstable();
    for (rank, (_, size, path)) in files.into_iter().rev().enumerate() {
        match room.checked_sub(size).filter(|_| rank + 1 < ENTRIES_IN_SHARD) {
            Some(left) => room = left,
            None if path.is_dir() => drop(fs::remove_dir_all(path)),
            None => drop(fs::remove_file(path)),
        }
    }
    Ok(())
}
