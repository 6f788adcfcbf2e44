//! The steps of a build, in order.

use crate::{Failure, Header, Input, Outcome, Program};

/// Compiles and links one input into an executable.
pub fn build(input: Input<'_>, options: &str) -> Outcome {
    compile(input, options, &[])
}

/// Compiles one input into an object. Of two headers with one name, the first counts.
pub fn compile(_input: Input<'_>, options: &str, _headers: &[Header<'_>]) -> Outcome {
    link(&[], options)
}

/// Links objects and libraries into an executable, or under `-create-library` into a library.
pub fn link(_programs: &[Program], _options: &str) -> Outcome {
    Outcome { log: "error: this build has no front end\n".to_owned(), result: Err(Failure::Rejected) }
}

/// Checks the form of a SPIR-V module, and lists the id and size in bytes of each specialisation constant.
pub fn spirv_constants(_module: &[u8]) -> Result<Vec<(u32, usize)>, String> {
    Err("SPIR-V is not supported".to_owned())
}
