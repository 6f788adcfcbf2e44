//! Writes the index of the built-ins' names, and the archives of the functions and tables in `cl/`.

#[path = "../src/archive.rs"]
mod archive;
mod bodies;
#[path = "../src/catalogue.rs"]
mod catalogue;
#[path = "../src/emitter.rs"]
mod emitter;
mod names;
#[path = "../src/row.rs"]
mod row;
#[path = "../src/signature.rs"]
mod signature;
#[path = "../src/stored.rs"]
mod stored;
#[path = "../src/table/mod.rs"]
mod table;

use serde::Serialize;
use std::collections::BTreeMap;
use std::error::Error;
use std::path::PathBuf;
use std::process::ExitCode;

type Result<T> = std::result::Result<T, Box<dyn Error>>;

fn main() -> ExitCode {
    println!("cargo::rerun-if-changed=cl");
    match build() {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("{error}");
            ExitCode::FAILURE
        }
    }
}

fn build() -> Result<()> {
    let names = names::index();
    let index = pack(&names);
    let library = bodies::compile(&catalogue::Catalogue { index: archive::Archive(&index), link: |_| {} })?;

    let folder = PathBuf::from(std::env::var_os("OUT_DIR").ok_or("OUT_DIR is not set")?);
    std::fs::write(folder.join("names"), names.into_keys().collect::<Vec<_>>().join("\n"))?;
    std::fs::write(folder.join("index"), index)?;
    std::fs::write(folder.join("functions"), pack(&encode(library.functions)?))?;
    std::fs::write(folder.join("globals"), pack(&encode(library.globals)?))?;
    Ok(())
}

fn encode(entries: BTreeMap<String, impl Serialize>) -> Result<BTreeMap<String, Vec<u8>>> {
    let encode_one = |(name, entry)| Ok((name, postcard::to_stdvec(&entry).map_err(|e| e.to_string())?));
    entries.into_iter().map(encode_one).collect()
}

/// Lays entries out as `Archive` reads them.
fn pack(entries: &BTreeMap<String, Vec<u8>>) -> Vec<u8> {
    let pieces = || entries.iter().flat_map(|(name, value)| [name.as_bytes(), value]);
    let mut end = 4 * (2 * entries.len() + 2);
    let mut words = vec![entries.len(), end];
    words.extend(pieces().map(|piece| {
        end += piece.len();
        end
    }));
    let mut bytes: Vec<u8> = words.into_iter().flat_map(|word| (word as u32).to_le_bytes()).collect();
    pieces().for_each(|piece| bytes.extend_from_slice(piece));
    bytes
}
