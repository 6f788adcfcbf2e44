//! Builds for a debugger.

use crate::stack::with_room;
use gantry_clc::Options;
use gantry_ir::timing::{is_switched_on, time};
use std::sync::LazyLock;

pub use gantry_debug::{CODE_OFFSET, Error, Subject, Tables};

/// Whether `GANTRY_DEBUG` adds `-g -cl-opt-disable` to every build. Binaries keep no trace of it, since programs cache them.
pub(crate) fn is_forced() -> bool {
    static IS_FORCED: LazyLock<bool> = LazyLock::new(|| is_switched_on("GANTRY_DEBUG"));
    *IS_FORCED
}

pub(crate) fn complete(options: Options) -> Options {
    if is_forced() { Options { debug: true, optimisation_disabled: true, ..options } } else { options }
}

/// An ELF file with the code and its DWARF.
pub fn describe(subject: Subject<'_>) -> Result<Vec<u8>, Error> {
    with_room(|| time("describe", || subject.to_elf()))
}
