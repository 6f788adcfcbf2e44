//! The syntax tree. Nodes refer to each other by index, so that dropping a deep tree does not recurse.

use crate::source::Pos;
use crate::symbol::Symbol;
use crate::token::{Kind, Punct, Storage};
use crate::types::{self, Qualifiers};
use cranelift_entity::{PrimaryMap, entity_impl};
use gantry_ir::{ImageAccess, Unroll};

#[derive(Clone, Copy, PartialEq, Eq)]
pub struct ExprId(u32);
entity_impl!(ExprId);

#[derive(Clone, Copy, PartialEq, Eq)]
pub struct StmtId(u32);
entity_impl!(StmtId);

#[derive(Clone, Copy, PartialEq, Eq)]
pub struct DeclId(u32);
entity_impl!(DeclId);

#[derive(Default)]
pub struct Tree {
    pub exprs: PrimaryMap<ExprId, Expr>,
    pub stmts: PrimaryMap<StmtId, Stmt>,
    pub decls: PrimaryMap<DeclId, Declaration>,
    /// Declarations and static assertions.
    pub items: Vec<StmtId>,
    /// For a parameter that an old-style definition leaves undeclared.
    pub blank_specifiers: Specifiers,
}

impl Tree {
    pub fn without_parens(&self, mut id: ExprId) -> &Expr {
        while let ExprKind::Paren(inner) = self.exprs[id].kind {
            id = inner;
        }
        &self.exprs[id]
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum BinaryOp {
    Mul,
    Div,
    Rem,
    Add,
    Sub,
    ShiftLeft,
    ShiftRight,
    Less,
    Greater,
    LessEqual,
    GreaterEqual,
    Equal,
    NotEqual,
    And,
    Xor,
    Or,
    LogicalAnd,
    LogicalOr,
}

impl BinaryOp {
    /// The operator and its precedence, where greater binds tighter.
    pub fn of(kind: Kind) -> Option<(Self, u8)> {
        let Kind::Punct(punct) = kind else { return None };
        Some(match punct {
            Punct::Star => (Self::Mul, 9),
            Punct::Slash => (Self::Div, 9),
            Punct::Percent => (Self::Rem, 9),
            Punct::Plus => (Self::Add, 8),
            Punct::Minus => (Self::Sub, 8),
            Punct::ShiftLeft => (Self::ShiftLeft, 7),
            Punct::ShiftRight => (Self::ShiftRight, 7),
            Punct::Less => (Self::Less, 6),
            Punct::Greater => (Self::Greater, 6),
            Punct::LessEqual => (Self::LessEqual, 6),
            Punct::GreaterEqual => (Self::GreaterEqual, 6),
            Punct::Equal => (Self::Equal, 5),
            Punct::NotEqual => (Self::NotEqual, 5),
            Punct::Amp => (Self::And, 4),
            Punct::Caret => (Self::Xor, 3),
            Punct::Pipe => (Self::Or, 2),
            Punct::AndAnd => (Self::LogicalAnd, 1),
            Punct::OrOr => (Self::LogicalOr, 0),
            _ => return None,
        })
    }

    pub fn text(self) -> &'static str {
        ["*", "/", "%", "+", "-", "<<", ">>", "<", ">", "<=", ">=", "==", "!=", "&", "^", "|", "&&", "||"]
            [self as usize]
    }

    pub fn is_comparison(self) -> bool {
        use BinaryOp::*;
        matches!(self, Less | Greater | LessEqual | GreaterEqual | Equal | NotEqual)
    }

    pub fn is_shift(self) -> bool {
        matches!(self, Self::ShiftLeft | Self::ShiftRight)
    }

    pub fn is_logical(self) -> bool {
        matches!(self, Self::LogicalAnd | Self::LogicalOr)
    }
}

/// A binary operator, and whether `FP_CONTRACT` is on where it stands.
#[derive(Clone, Copy)]
pub struct Operator {
    pub op: BinaryOp,
    pub contracts: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum UnaryOp {
    Plus,
    Minus,
    Complement,
    Not,
    Dereference,
    AddressOf,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Measure {
    Size,
    Alignment,
    VecStep,
    Components,
}

/// A type name is a declaration with one declarator, which has no name.
#[derive(Clone, Copy)]
pub enum Operand {
    Type(DeclId),
    Expr(ExprId),
}

pub struct Expr {
    pub kind: ExprKind,
    /// Of the operator, if there is one.
    pub pos: Pos,
}

pub enum ExprKind {
    Name(Symbol),
    Number(Symbol),
    Character(Symbol),
    /// Without the terminator.
    String(Box<[u8]>),
    /// The code points, without the terminator.
    WideString(Box<[u32]>),
    Paren(ExprId),
    Unary(UnaryOp, ExprId),
    /// `++` as `Add`, or `--` as `Sub`.
    Step {
        op: BinaryOp,
        target: ExprId,
        is_postfix: bool,
    },
    Binary(Operator, ExprId, ExprId),
    Assign(Option<Operator>, ExprId, ExprId),
    Conditional(ExprId, Option<ExprId>, ExprId),
    Comma(Box<[ExprId]>),
    /// A vector literal is a cast of a parenthesised list.
    Cast(DeclId, ExprId),
    CompoundLiteral(DeclId, ExprId),
    /// An initialiser in braces.
    List(Box<[ListItem]>),
    Call(ExprId, Box<[ExprId]>),
    Index(ExprId, ExprId),
    Member {
        base: ExprId,
        name: Symbol,
        through_pointer: bool,
    },
    Measure(Measure, Operand),
    Statement(StmtId),
    /// `None` is the default association.
    Generic(ExprId, Box<[(Option<DeclId>, ExprId)]>),
    Offsetof(DeclId, Box<[Designator]>),
    TypesCompatible(DeclId, DeclId),
    AsType(ExprId, DeclId),
    BitCast(DeclId, ExprId),
    ConvertVector(ExprId, DeclId),
}

pub struct ListItem {
    pub designators: Box<[Designator]>,
    pub value: ExprId,
}

#[derive(Clone, Copy)]
pub enum Designator {
    Member(Symbol, Pos),
    /// An index, and the last index of a range.
    Index(ExprId, Option<ExprId>),
}

pub struct Stmt {
    pub kind: StmtKind,
    pub pos: Pos,
}

pub struct Loop {
    pub init: Option<StmtId>,
    pub condition: Option<ExprId>,
    pub step: Option<ExprId>,
    pub body: StmtId,
    pub tests_first: bool,
    pub unroll: Unroll,
}

#[derive(Clone, Copy)]
pub enum Label {
    Named(Symbol),
    /// A value, and the last value of a range.
    Case(ExprId, Option<ExprId>),
    Default,
}

pub enum StmtKind {
    Empty,
    Expr(ExprId),
    Declaration(DeclId),
    StaticAssert(ExprId, Box<[u8]>),
    Block(Vec<StmtId>),
    If(ExprId, StmtId, Option<StmtId>),
    Switch(ExprId, StmtId),
    Loop(Loop),
    Labelled(Vec<(Label, Pos)>, StmtId),
    /// `__label__`, whose names mean other labels up to the end of the block.
    LocalLabels(Vec<Symbol>),
    Goto(Symbol),
    Continue,
    Break,
    Return(Option<ExprId>),
}

pub struct Declaration {
    pub specifiers: Specifiers,
    pub declarators: Vec<Declarator>,
}

#[derive(Default)]
pub struct Specifiers {
    pub pos: Pos,
    pub base: Option<BaseType>,
    pub qualifiers: Qualifiers,
    pub access: Option<ImageAccess>,
    pub storage: Option<Storage>,
    pub is_inline: bool,
    pub is_kernel: bool,
    /// `_Atomic` as a qualifier.
    pub is_atomic: bool,
    pub attributes: Vec<Attribute>,
}

pub enum BaseType {
    Basic(types::Kind),
    Named(Symbol),
    Typeof(Operand),
    TypeofUnqualified(Operand),
    /// `__auto_type`.
    Inferred,
    Record(Box<Tagged<RecordBody>>, RecordKind),
    Enum(Box<Tagged<Vec<Enumerator>>>, Option<DeclId>),
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum RecordKind {
    Struct,
    Union,
}

pub struct Tagged<Body> {
    pub pos: Pos,
    pub tag: Option<Symbol>,
    pub body: Option<Body>,
    pub attributes: Vec<Attribute>,
}

pub struct RecordBody {
    /// Declarations and static assertions.
    pub members: Vec<StmtId>,
    /// From `#pragma pack`.
    pub pack: Option<u32>,
}

pub struct Enumerator {
    pub name: Symbol,
    pub pos: Pos,
    pub value: Option<ExprId>,
}

#[derive(Default)]
pub struct Declarator {
    pub name: Option<Symbol>,
    pub pos: Pos,
    /// In the order in which they apply to the specifiers' type.
    pub derivations: Vec<Derivation>,
    pub attributes: Vec<Attribute>,
    pub initialiser: Option<ExprId>,
    pub body: Option<StmtId>,
}

pub enum Derivation {
    Pointer(Qualifiers),
    /// The qualifiers are those of the pointer that an array parameter becomes.
    Array(Option<ExprId>, Qualifiers),
    Function {
        params: Vec<DeclId>,
        is_variadic: bool,
    },
    /// The parameters of an old-style definition, and the declarations of their types.
    OldStyle {
        names: Vec<(Symbol, Pos)>,
        declarations: Vec<DeclId>,
    },
}

pub struct Attribute {
    pub name: Symbol,
    pub pos: Pos,
    pub operands: Vec<Operand>,
    /// It stands in `[[ ]]` under a prefix that clang does not give it, and so means nothing.
    pub is_foreign: bool,
}
