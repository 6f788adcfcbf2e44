//! The type checker: turns the syntax tree into a typed tree, and folds constants on the way.
//!
//! An error abandons one statement or declarator. A name whose declaration failed stays quiet afterwards.

mod access;
mod atomic;
mod attribute;
mod bits;
mod bytes;
mod call;
mod convert;
mod declarator;
mod expression;
mod float_class;
mod fold;
mod function;
mod function_type;
mod initialiser;
mod intrinsic;
mod kernel;
mod lint;
mod long_long;
mod maths;
mod mode;
mod operator;
mod overflow;
mod overload;
mod overrides;
mod record;
mod signature;
mod statement;
mod variable;
mod vector;

pub use attribute::{bare_attribute, is_known_attribute, standard_attribute};
pub use intrinsic::is_intrinsic;
pub use long_long::report_overlong_shift;

use crate::builtins::{Builtins, Language, Number, Signature};

use crate::report::{Reported, Reporter, Result};
use crate::source::{Pos, SourceMap};
use crate::symbol::{Scopes, Symbol, Symbols};
use crate::syntax::{self, Tree};
use crate::typed::{Expr, ExprId, ExprKind, FunctionId, GlobalId, LocalId, Unit};
use crate::types::{Kind, RecordId, Type};
use crate::{Dialect, Preprocessed, limits};
use rustc_hash::FxHashMap;
use std::rc::Rc;

#[derive(Clone, Copy)]
enum Binding {
    Local(LocalId),
    Global(GlobalId),
    /// The latest of the functions that have the name.
    Function(FunctionId),
    Typedef(Type),
    /// An index into `function_types`.
    FunctionType(usize),
    Enumerator(Number, u64),
    Faulty(Reported),
}

#[derive(Clone, Copy)]
enum Tag {
    Record(RecordId),
    Enum(Number),
}

struct Checker<'a> {
    tree: &'a Tree,
    symbols: &'a mut Symbols,
    sources: &'a SourceMap,
    reporter: &'a mut Reporter,
    dialect: Dialect,
    language: Language,
    builtins: &'a dyn Builtins,
    overloads: FxHashMap<Symbol, Rc<[Signature]>>,
    internal_overloads: FxHashMap<Symbol, Rc<[Signature]>>,
    names: Scopes<Binding>,
    function_types: Vec<function_type::FunctionType>,
    tags: Scopes<Tag>,
    /// For each name that `__label__` declares, how many such statements came before its own.
    local_labels: Scopes<u32>,
    label_declarations: u32,
    /// The attributes of forward declarations, which the definition inherits.
    early_attributes: FxHashMap<RecordId, Vec<&'a syntax::Attribute>>,
    /// Functions and variables that have linkage, even where no declaration of them is in scope.
    linked: FxHashMap<Symbol, Binding>,
    /// Of the function whose body is being checked.
    context: Option<statement::Context>,
    in_static_initialiser: bool,
    /// Whether only a constant will do, so that even calls of built-ins are worth evaluating.
    wants_constant: bool,
    /// The latest shift of a `long long` by 64 or more.
    overlong_shift: Option<ExprId>,
    /// Whether `sizeof` has been applied to `long long` since the last static assertion began.
    measured_long_long: bool,
    initial_bytes: u64,
    repeated_values: u64,
    depth: u32,
    unit: Unit,
}

pub fn check(
    tree: &Tree,
    source: &mut Preprocessed,
    language: Language,
    builtins: &dyn Builtins,
) -> Result<Unit> {
    let mut checker = Checker {
        tree,
        symbols: &mut source.symbols,
        sources: &source.sources,
        reporter: &mut source.reporter,
        dialect: source.dialect,
        language,
        builtins,
        overloads: FxHashMap::default(),
        internal_overloads: FxHashMap::default(),
        names: Scopes::default(),
        function_types: Vec::new(),
        tags: Scopes::default(),
        local_labels: Scopes::default(),
        label_declarations: 0,
        early_attributes: FxHashMap::default(),
        linked: FxHashMap::default(),
        context: None,
        in_static_initialiser: false,
        wants_constant: false,
        overlong_shift: None,
        measured_long_long: false,
        initial_bytes: 0,
        repeated_values: 0,
        depth: 0,
        unit: Unit::default(),
    };
    checker.unit.exprs.reserve(tree.exprs.len() * 3 / 2);
    checker.statements(&tree.items);
    checker.reporter.status().map(|()| checker.unit)
}

impl Checker<'_> {
    fn fail<T>(&mut self, pos: Pos, message: impl Into<String>) -> Result<T> {
        Err(self.reporter.error(pos, message))
    }

    fn text(&self, symbol: Symbol) -> &str {
        self.symbols.text(symbol)
    }

    /// A type in quotes, for a message.
    fn show(&self, ty: impl Into<Type>) -> String {
        format!("'{}'", self.unit.types.name(ty.into(), self.symbols))
    }

    fn kind(&self, id: ExprId) -> Kind {
        self.unit.kind(id)
    }

    fn pos(&self, id: ExprId) -> Pos {
        self.unit.exprs[id].pos
    }

    fn add(&mut self, kind: ExprKind, ty: impl Into<Type>, pos: Pos) -> ExprId {
        self.unit.exprs.push(Expr { kind, ty: ty.into(), pos })
    }

    fn constant(&mut self, kind: Kind, bits: u64, pos: Pos) -> ExprId {
        self.add(ExprKind::Const(kind.scalar().truncate(bits)), kind, pos)
    }

    fn scoped<T>(&mut self, inside: impl FnOnce(&mut Self) -> T) -> T {
        self.names.enter();
        self.tags.enter();
        self.local_labels.enter();
        let checked = inside(self);
        self.local_labels.leave();
        self.tags.leave();
        self.names.leave();
        checked
    }

    fn deeper<T>(&mut self, pos: Pos, inside: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        if self.depth >= limits::EXPRESSION_DEPTH {
            return self.fail(
                pos,
                format!("the source nests deeper than the limit of {}", limits::EXPRESSION_DEPTH),
            );
        }
        self.depth += 1;
        let checked = limits::with_stack(self.depth, || inside(self));
        self.depth -= 1;
        checked
    }
}

pub fn integer_of(number: Number, bits: u64) -> i128 {
    if number.is_signed() { number.scalar().signed(bits).into() } else { bits.into() }
}

/// Whether an integer type holds a value.
fn holds(number: Number, value: i128) -> bool {
    if number.is_wide() {
        return number.is_signed() || value >= 0;
    }
    integer_of(number, number.scalar().truncate(value as u64)) == value
}
