//! Why the interpreter stopped.

use crate::Space;

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Error {
    #[error("address {0:#x} is in no object")]
    NoObject(u64),
    #[error("{length} bytes at offset {offset} lie outside a {space:?} object of {size}")]
    OutOfBounds { length: usize, offset: usize, space: Space, size: usize },
    #[error("this {access:?} access may not touch a {object:?} object")]
    WrongSpace { access: Space, object: Space },
    #[error("the argument block needs {0} bytes")]
    ShortArguments(usize),
    #[error("the work-items of group {0:?} wait at different barriers")]
    DivergentBarriers([u64; 3]),
    #[error("it cannot stand here")]
    MisplacedOperation,
    #[error("no function {name} of {parameters} parameters is defined")]
    UndefinedFunction { name: String, parameters: usize },
    #[error("the interpreter ran out of fuel")]
    OutOfFuel,
    /// Another of these, with the instruction that met it, as it prints.
    #[error("{function}: `{instruction}`: {cause} (group and work-item {ids:?})")]
    At { function: String, instruction: String, ids: ([u64; 3], [u64; 3]), cause: Box<Error> },
}
