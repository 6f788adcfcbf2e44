//! The typed tree that the checker produces. Every conversion in it is explicit.

use crate::builtins::Signature;
use crate::source::Pos;
use crate::symbol::Symbol;
use crate::syntax::BinaryOp;
use crate::types::{Kind, Type, Types};
use cranelift_entity::{PrimaryMap, entity_impl};
use gantry_ir::{Inline, Linkage, Param, UnOp, Unroll};

macro_rules! ids {
    ($($name:ident)*) => {$(
        #[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
        pub struct $name(u32);
        entity_impl!($name);
    )*};
}

ids!(ExprId StmtId LocalId GlobalId FunctionId BuiltinId LabelId);

#[derive(Default)]
pub struct Unit {
    pub types: Types,
    pub exprs: PrimaryMap<ExprId, Expr>,
    pub stmts: PrimaryMap<StmtId, Stmt>,
    pub locals: PrimaryMap<LocalId, Local>,
    pub globals: PrimaryMap<GlobalId, Global>,
    pub functions: PrimaryMap<FunctionId, Function>,
    pub builtins: PrimaryMap<BuiltinId, (Symbol, Signature)>,
    /// The operands of all expressions that have a list of them.
    lists: Vec<ExprId>,
}

#[derive(Clone, Copy)]
pub struct List {
    start: u32,
    end: u32,
}

impl Unit {
    pub fn add_list(&mut self, items: &[ExprId]) -> List {
        let start = self.lists.len() as u32;
        self.lists.extend(items);
        List { start, end: self.lists.len() as u32 }
    }

    pub fn list(&self, list: List) -> &[ExprId] {
        &self.lists[list.start as usize..list.end as usize]
    }

    pub fn kind(&self, id: ExprId) -> Kind {
        self.exprs[id].ty.kind
    }

    /// The other overloads in a function's ring. Any of them stands in for one that the unit does not define.
    pub fn twins(&self, id: FunctionId) -> impl Iterator<Item = FunctionId> {
        std::iter::successors(self.functions[id].twin, |&twin| self.functions[twin].twin)
            .take_while(move |&twin| twin != id)
    }

    pub fn is_product(&self, id: ExprId) -> bool {
        let id = if let ExprKind::Evaluated(operand) = self.exprs[id].kind { operand } else { id };
        matches!(self.exprs[id].kind, ExprKind::Binary(BinaryOp::Mul, ..))
    }

    pub fn is_const(&self, id: ExprId) -> bool {
        matches!(self.exprs[id].kind, ExprKind::Const(_) | ExprKind::Wide(..))
    }

    pub fn as_const(&self, id: ExprId) -> Option<u64> {
        if let ExprKind::Const(bits) = self.exprs[id].kind { Some(bits) } else { None }
    }
}

/// An lvalue's type has an address space. Other types have no qualifiers.
#[derive(Clone, Copy)]
pub struct Expr {
    pub kind: ExprKind,
    pub ty: Type,
    pub pos: Pos,
}

/// The components that a swizzle picks, four bits for each. Component 3 of a 3-vector is undefined.
#[derive(Clone, Copy)]
pub struct Lanes(pub u64);

impl Lanes {
    pub fn get(self, index: usize) -> usize {
        (self.0 >> (4 * index) & 15) as usize
    }
}

impl FromIterator<usize> for Lanes {
    fn from_iter<I: IntoIterator<Item = usize>>(lanes: I) -> Self {
        Self(lanes.into_iter().zip(0..16).map(|(lane, index)| (lane as u64) << (4 * index)).sum())
    }
}

#[derive(Clone, Copy)]
pub enum ExprKind {
    Local(LocalId),
    Global(GlobalId),
    Dereference(ExprId),
    /// A compound literal: the statement initialises the variable.
    Literal(LocalId, StmtId),

    // These are lvalues if their first operand is.
    /// A record and an offset in bytes.
    Member(ExprId, u64),
    /// An array and a `long` index.
    Element(ExprId, ExprId),
    Swizzle(ExprId, Lanes),
    /// A vector and a `long` index.
    Component(ExprId, ExprId),

    /// The bits of every component. A 128-bit type extends them by its sign, and an aggregate is all zeros.
    Const(u64),
    /// The low and high halves of a 128-bit constant that `Const` cannot hold.
    Wide(u64, u64),
    /// A `long long`, and a constant of 64 or more by which it is shifted. It is an error if it can run.
    OverlongShift(ExprId, ExprId),
    Load(ExprId),
    AddressOf(ExprId),
    /// Converts each component. A scalar fills a vector, and `void` discards the operand.
    Convert(ExprId),
    Reinterpret(ExprId),
    /// The components of all operands in turn.
    Vector(List),
    Negate(ExprId),
    /// On the bits of integers.
    Bits(UnOp, ExprId),
    /// The operands have one type, which is also the result's unless they are compared. `&&` and `||` take
    /// `bool`s and stop early.
    Binary(BinaryOp, ExprId, ExprId),
    /// An addition or subtraction that may be fused with the multiplication that is one of its operands.
    Fusable(BinaryOp, ExprId, ExprId),
    /// A pointer plus a `long` times a size.
    Offset(ExprId, ExprId, i64),
    /// A `bool` chooses which operand is evaluated, or the top bits of a vector choose among components.
    Conditional(ExprId, ExprId, ExprId),
    Sequence(List),
    Assign(ExprId, ExprId),
    /// Evaluates `operand`, and stores `value` in `target`. Within `value`, `Previous` is what the target
    /// held and `Evaluated` is the operand.
    Update {
        target: ExprId,
        operand: ExprId,
        value: ExprId,
        yields_previous: bool,
    },
    Previous,
    Evaluated(ExprId),
    Call(FunctionId, List),
    Builtin(BuiltinId, List),
    Printf(List),
    /// The discriminant of the space that a pointer points into.
    SpaceOf(ExprId),
    /// Two pointers, or a pointer and a `uchar` to fill with, and a count of bytes.
    CopyBytes(List),
    /// Runs a statement, then gives the value if there is one.
    Statement(StmtId, Option<ExprId>),
}

pub struct Loop {
    pub condition: Option<ExprId>,
    pub step: Option<ExprId>,
    pub body: StmtId,
    pub tests_first: bool,
    pub unroll: Unroll,
    /// Whether a `goto` or a `case` may enter it from outside.
    pub has_labels: bool,
    pub on_continue: LabelId,
    pub on_break: LabelId,
    pub pos: Pos,
}

/// The values have the switch's type, and are extended by its sign.
pub struct Case {
    pub first: u128,
    pub last: u128,
    pub label: LabelId,
    pub pos: Pos,
}

/// Values that go to offsets in a variable. All else is zero. Only an aggregate is overlaid by later values.
pub type Initialiser = Vec<(u64, ExprId)>;

pub enum Stmt {
    Expr(ExprId),
    Declare(LocalId, Option<Initialiser>),
    Block(Vec<StmtId>),
    If(ExprId, StmtId, Option<StmtId>),
    Loop(Loop),
    Switch {
        value: ExprId,
        cases: Vec<Case>,
        default: LabelId,
        body: StmtId,
        on_break: LabelId,
    },
    /// `is_named` if a later `goto` may lead to it.
    Label {
        label: LabelId,
        is_named: bool,
    },
    Goto(LabelId),
    Return(Option<ExprId>, Pos),
}

pub struct Local {
    pub name: Symbol,
    pub ty: Type,
    pub is_addressed: bool,
    /// After its declaration.
    pub is_assigned: bool,
    /// The value of a `const` variable whose initialiser is a constant.
    pub constant: Option<ExprId>,
}

/// The initial contents of a variable, as in [`gantry_ir::Global`].
#[derive(Clone, Default)]
pub struct Image {
    pub bytes: Vec<u8>,
    /// An offset in the image, a variable, and an offset in that.
    pub addresses: Vec<(u64, GlobalId, i64)>,
}

pub struct Global {
    pub name: Symbol,
    pub pos: Pos,
    pub ty: Type,
    pub linkage: Linkage,
    pub image: Option<Image>,
    /// How far the values of a flexible array member reach, or zero.
    pub extent: u64,
}

impl Global {
    pub fn size(&self, types: &Types) -> u64 {
        types.size(self.ty.kind).max(self.extent)
    }
}

#[derive(Default)]
pub struct KernelInfo {
    pub params: Vec<Param>,
    pub required_group_size: Option<[u32; 3]>,
    pub required_sub_group_size: Option<u8>,
    pub attributes: Vec<String>,
}

pub struct Body {
    pub params: Vec<LocalId>,
    pub statement: StmtId,
    pub labels: u32,
    pub end: Pos,
    /// A `switch` without `default` may cover an enumeration, so reaching the end earns no warning.
    pub has_open_switch: bool,
}

pub struct Function {
    pub name: Symbol,
    pub pos: Pos,
    pub result: Kind,
    pub params: Vec<Kind>,
    /// It was declared as `f()`, which says nothing of its parameters.
    pub is_unprototyped: bool,
    pub linkage: Linkage,
    pub inline: Inline,
    pub is_overloadable: bool,
    pub kernel: Option<KernelInfo>,
    pub body: Option<Body>,
    /// The built-in that it redeclares, which stands in if the unit does not define it.
    pub builtin: Option<BuiltinId>,
    /// The next in the ring of overloads that differ only in `long long` for `long`.
    pub twin: Option<FunctionId>,
    /// The previous function of the same name.
    pub overload: Option<FunctionId>,
}
