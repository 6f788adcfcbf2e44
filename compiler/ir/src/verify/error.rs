//! What the verifier finds, and where.

use super::Stage;
use crate::{Block, Type, Value};
use std::fmt;

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{item}: {position}{violation}")]
pub struct Error {
    pub item: Item,
    pub position: Position,
    pub violation: Violation,
}

/// A part of a module, by name.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Item {
    #[error("function {0}")]
    Function(String),
    #[error("variable {0}")]
    Variable(String),
    #[error("kernel {0}")]
    Kernel(String),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Position {
    Whole,
    Parameter(Block, Value),
    /// An instruction or a terminator, as it prints.
    Instruction(Block, String),
}

impl fmt::Display for Position {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Whole => Ok(()),
            Self::Parameter(block, param) => write!(out, "{block}: parameter {param}: "),
            Self::Instruction(block, text) => write!(out, "{block}: `{text}`: "),
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Violation {
    /// A rule that has no particulars.
    #[error("{0}")]
    Rule(&'static str),
    #[error("{0} names a value or block that does not exist")]
    DanglingReference(Block),
    #[error("{0} stands in two places")]
    PlacedTwice(Value),
    #[error("{0} does not exist")]
    NoSuchValue(Value),
    #[error("{0} has stray bits")]
    StrayBits(Value),
    #[error("{0} stands in no reachable block")]
    NotPlaced(Value),
    #[error("{0} in {1} does not dominate this use")]
    NotDominated(Value, Block),
    #[error("it is malformed, or does not take ({}) to this type", listed(.0))]
    OperandTypes(Box<[Type]>),
    #[error("it has no place in {0:?} IR")]
    WrongStage(Stage),
    #[error("the arguments do not match the parameters of {0}")]
    Arguments(Box<str>),
}

fn listed(types: &[Type]) -> String {
    types.iter().map(Type::to_string).collect::<Vec<_>>().join(", ")
}
