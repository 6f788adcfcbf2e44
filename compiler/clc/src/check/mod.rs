//! The type checker: turns the syntax tree into a typed tree, and folds constants on the way.
//!
//! An error abandons one statement or declarator. A name whose declaration failed stays quiet afterwards.

mod access;
mod attribute;
mod call;
mod convert;
mod declarator;
mod expression;
mod function;
mod initialiser;
mod intrinsic;
mod kernel;
mod lint;
mod operator;
mod overload;
mod record;
mod statement;
mod variable;
mod vector;

pub use attribute::is_known_attribute;
pub use intrinsic::is_intrinsic;

use crate::builtins::{Builtins, Language, Number, Signature};
use crate::constant::Evaluator;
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
    names: Scopes<Binding>,
    tags: Scopes<Tag>,
    /// Functions and variables that have linkage, even where no declaration of them is in scope.
    linked: FxHashMap<Symbol, Binding>,
    /// Of the function whose body is being checked.
    context: Option<statement::Context>,
    in_static_initialiser: bool,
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
        names: Scopes::default(),
        tags: Scopes::default(),
        linked: FxHashMap::default(),
        context: None,
        in_static_initialiser: false,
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

    /// Adds an operation, as a constant if its operands are and all its components come out equal.
    fn add_folded(&mut self, kind: ExprKind, ty: Kind, pos: Pos) -> ExprId {
        let is_const = |id| self.unit.as_const(id).is_some();
        let may_fold = match kind {
            ExprKind::Convert(a) | ExprKind::Reinterpret(a) | ExprKind::Negate(a) | ExprKind::Bits(_, a) => {
                is_const(a)
            }
            ExprKind::Binary(_, a, b) | ExprKind::Fusable(_, a, b) => is_const(a) && is_const(b),
            ExprKind::Load(place) => {
                crate::constant::is_read_only(self.unit.exprs[place].ty) && !ty.is_pointer()
            }
            _ => false,
        };
        let id = self.add(kind, ty, pos);
        if may_fold
            && let Some(values) = Evaluator::new(&self.unit).numbers(id)
            && values.iter().all(|&value| value == values[0])
        {
            self.unit.exprs[id].kind = ExprKind::Const(values[0].1);
        }
        id
    }

    /// The value of an expression that is already a constant integer.
    fn integer_value(&self, id: ExprId) -> Option<i128> {
        let (number, bits) = (self.kind(id).element(), self.unit.as_const(id)?);
        self.kind(id).is_integer().then(|| integer_of(number, bits))
    }

    fn integer_constant(&mut self, id: syntax::ExprId, what: &str) -> Result<i128> {
        let value = self.value(id)?;
        match Evaluator::new(&self.unit).numbers(value).filter(|_| self.kind(value).is_integer()) {
            Some(values) => Ok(integer_of(self.kind(value).element(), values[0].1)),
            None => self.fail(self.tree.exprs[id].pos, format!("{what} must be an integer constant")),
        }
    }

    fn scoped<T>(&mut self, inside: impl FnOnce(&mut Self) -> T) -> T {
        self.names.enter();
        self.tags.enter();
        let checked = inside(self);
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

fn integer_of(number: Number, bits: u64) -> i128 {
    if number.is_signed() { number.scalar().signed(bits).into() } else { bits.into() }
}

/// Whether an integer type holds a value.
fn holds(number: Number, value: i128) -> bool {
    integer_of(number, number.scalar().truncate(value as u64)) == value
}
