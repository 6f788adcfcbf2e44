//! A parsed program: typed expression trees, in flat code with jumps.

use super::Checked;
use crate::number::Scalar;
use crate::types::Type;

/// Works on one component. It gets the type of the first operand, and zeros for operands that it does not take.
pub type Operation = fn(Scalar, [u64; 3]) -> Checked<u64>;

#[derive(Clone)]
pub struct Expr {
    pub kind: Kind,
    pub ty: Type,
}

#[derive(Clone)]
pub enum Kind {
    Constant(u64),
    /// The address of a variable of the function.
    Private(usize),
    /// The address of a variable in constant or local memory.
    Static(usize),
    /// Every lvalue is one of these. The value of an array or a record is its address.
    Load(Box<Expr>),
    Member {
        whole: Box<Expr>,
        whole_size: u64,
        offset: u64,
    },
    Offset {
        pointer: Box<Expr>,
        index: Box<Expr>,
        stride: i64,
        length: Option<u64>,
    },
    CastPointer(Box<Expr>),
    Convert {
        value: Box<Expr>,
        saturates: bool,
    },
    Reinterpret(Box<Expr>),
    Concatenate(Vec<Expr>),
    Shuffle(Box<Expr>, Vec<usize>),
    Apply(Operation, Vec<Expr>),
    /// Evaluates the first operand, and then one of the others.
    Choose(Box<[Expr; 3]>),
    Assign {
        address: Box<Expr>,
        value: Box<Expr>,
        gives_old: bool,
    },
    /// `vloadn` and `vstoren`, which touch no fourth component of three.
    LoadComponents(Box<Expr>),
    StoreComponents(Box<[Expr; 2]>),
    /// The first operand is the address.
    Atomic(Operation, Vec<Expr>),
    Query(Query, usize),
    /// The image, the sampler and the coordinates.
    ReadImage(Box<[Expr; 3]>),
    /// The image, the coordinates and the colour.
    WriteImage(Box<[Expr; 3]>),
}

#[derive(Clone, Copy)]
pub enum Query {
    GlobalId,
    GlobalSize,
    GlobalOffset,
    LocalId,
    LocalSize,
    GroupId,
    NumGroups,
    SubGroupLocalId,
    SubGroupSize,
}

/// Which work-items' values a work-item gets, combined.
#[derive(Clone, Copy)]
pub enum Contributors {
    All,
    UpToOwn,
    BeforeOwn,
    First,
}

pub struct Collective {
    pub in_sub_groups: bool,
    pub contributors: Contributors,
    /// On `uint`s, with 0 as its identity.
    pub combine: fn(u32, u32) -> u32,
    pub operand: Expr,
    pub result: usize,
}

pub enum Instruction {
    Evaluate(Expr),
    Jump(usize),
    JumpUnless(Expr, usize),
    /// Starts a variable's life, with zeros or with no value.
    Declare {
        address: Expr,
        zeroed: bool,
    },
    Call {
        function: usize,
        arguments: Vec<Expr>,
        result: usize,
    },
    Return(Option<Expr>),
    Barrier,
    Collective(Collective),
}

#[derive(Clone)]
pub struct Variable {
    pub name: String,
    pub ty: Type,
    pub alignment: u64,
    pub is_local: bool,
}

#[derive(Default)]
pub struct Function {
    pub name: String,
    pub result: Option<Type>,
    /// How many of the first variables are parameters.
    pub parameters: usize,
    pub variables: Vec<Variable>,
    pub code: Vec<Instruction>,
    /// The place in the code of each label.
    pub labels: Vec<Option<usize>>,
}

#[derive(Default)]
pub struct Program {
    pub statics: Vec<Variable>,
    /// Gives the variables in constant memory their values.
    pub initialiser: Function,
    pub functions: Vec<Function>,
    pub has_atomics: bool,
    pub required_sub_group_size: Option<usize>,
}
