//! Names this build by a hash of everything that decides which IR and native code it makes.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::Path;
use std::{fs, io};

const INPUTS: &[&str] = &[
    "src",
    "clc/src",
    "codegen/src",
    "debug/src",
    "ir/src",
    "opt/src",
    "analysis/src",
    "sanitize/src",
    "spirv/src",
    "vectorise/src",
    "../kernel-lib",
    "../Cargo.lock",
];

fn hash_tree(path: &Path, hasher: &mut DefaultHasher) -> io::Result<()> {
    path.hash(hasher);
    if !path.is_dir() {
        return fs::read(path).map(|bytes| bytes.hash(hasher));
    }
    let mut entries = fs::read_dir(path)?.map(|entry| Ok(entry?.path())).collect::<io::Result<Vec<_>>>()?;
    entries.sort();
    entries.iter().try_for_each(|entry| hash_tree(entry, hasher))
}

fn main() -> io::Result<()> {
    let mut hasher = DefaultHasher::new();
    std::env::var("TARGET").ok().hash(&mut hasher);
    for input in INPUTS {
        println!("cargo::rerun-if-changed={input}");
        hash_tree(Path::new(input), &mut hasher)?;
    }
    println!("cargo::rustc-env=GANTRY_BUILD_ID={:016x}", hasher.finish());
    Ok(())
}
