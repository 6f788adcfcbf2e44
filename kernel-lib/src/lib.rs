//! OpenCL C's built-in functions: their signatures, and the IR that a call becomes.
//!
//! `README.md` describes the table of signatures and the bodies in `cl/`.

#![forbid(unsafe_code)]

mod archive;
mod catalogue;
mod emitter;
mod link;
mod row;
mod signature;
mod stored;
mod table;

use archive::Archive;
use catalogue::Catalogue;
use gantry_clc::builtins::Builtins;

pub use link::link;
pub use table::work_group::MAX_GROUP_SIZE;

/// The built-in functions, for a front end. What they import, [`link`] defines.
pub fn builtins() -> &'static dyn Builtins {
    &Catalogue { index: Archive(include_bytes!(concat!(env!("OUT_DIR"), "/index"))), link }
}

/// The name of every built-in function, intrinsics included.
pub fn names() -> impl Iterator<Item = &'static str> {
    include_str!(concat!(env!("OUT_DIR"), "/names")).lines()
}
