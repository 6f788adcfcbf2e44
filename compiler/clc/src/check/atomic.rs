//! clang's `__sync_`, `__atomic_`, `__c11_atomic_` and `__opencl_atomic_` families.
//!
//! All are sequentially consistent, which satisfies every order and scope. So those operands are only evaluated.

use super::Checker;
use crate::builtins::Number;
use crate::report::Result;
use crate::source::Pos;
use crate::syntax::BinaryOp;
use crate::typed::{ExprId, ExprKind};
use crate::types::Kind;
use gantry_ir::UnOp;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Action {
    /// The last word of the library's name for it, and whether the result is the new value.
    Modify(&'static str, bool),
    Load,
    Store,
    /// The expected value is an operand. The result is the old value, or else whether it was that.
    CompareAndSwap {
        gives_old: bool,
    },
    /// The expected value is behind a pointer, and is replaced after a failure.
    CompareExchange,
    TestAndSet,
    Clear,
    Release,
    Fence,
    IsLockFree,
}

#[derive(Clone, Copy)]
pub struct Atomic {
    action: Action,
    /// Whether values are passed by their addresses, so that they may have any type.
    is_indirect: bool,
    /// How many orders, scopes and flags follow the operands, or `None` for any number.
    options: Option<usize>,
}

fn modification(name: &str, gives_new: bool) -> Option<Action> {
    let names = ["add", "sub", "and", "or", "xor", "nand", "min", "max", "umin", "umax"];
    names.into_iter().find(|&known| known == name).map(|name| Action::Modify(name, gives_new))
}

const EXCHANGE: Action = Action::Modify("xchg", false);

pub fn find(name: &str) -> Option<Atomic> {
    let direct = |action, options| Atomic { action, is_indirect: false, options };
    let indirect = |action, options| Atomic { action, is_indirect: true, options: Some(options) };
    if let Some(name) = name.strip_prefix("__sync_") {
        let action =
            match ["_1", "_2", "_4", "_8"].iter().find_map(|size| name.strip_suffix(size)).unwrap_or(name) {
                "val_compare_and_swap" => Action::CompareAndSwap { gives_old: true },
                "bool_compare_and_swap" => Action::CompareAndSwap { gives_old: false },
                "lock_test_and_set" | "swap" => EXCHANGE,
                "lock_release" => Action::Release,
                "synchronize" => Action::Fence,
                name => match name.strip_prefix("fetch_and_") {
                    Some(name) => modification(name, false)?,
                    None => modification(name.strip_suffix("_and_fetch")?, true)?,
                },
            };
        return Some(direct(action, None));
    }
    let (family, name) = name.split_once("atomic_")?;
    let (is_gnu, scopes) = match family {
        "__" => (true, 0),
        "__c11_" => (false, 0),
        "__opencl_" => (false, 1),
        _ => return None,
    };
    let (action, options) = match (name, is_gnu) {
        ("load", true) => return Some(indirect(Action::Load, 1)),
        ("store", true) => return Some(indirect(Action::Store, 1)),
        ("exchange", true) => return Some(indirect(EXCHANGE, 1)),
        ("compare_exchange", true) => return Some(indirect(Action::CompareExchange, 3)),
        ("init", false) => return Some(direct(Action::Store, Some(0))),
        ("load_n", true) | ("load", false) => (Action::Load, 1),
        ("store_n", true) | ("store", false) => (Action::Store, 1),
        ("exchange_n", true) | ("exchange", false) => (EXCHANGE, 1),
        ("compare_exchange_n", true) => (Action::CompareExchange, 3),
        ("compare_exchange_strong" | "compare_exchange_weak", false) => (Action::CompareExchange, 2),
        ("test_and_set", true) => (Action::TestAndSet, 1),
        ("clear", true) => (Action::Clear, 1),
        ("thread_fence" | "signal_fence", _) => (Action::Fence, 1),
        ("always_lock_free" | "is_lock_free", _) => (Action::IsLockFree, is_gnu.into()),
        _ => match name.strip_prefix("fetch_") {
            Some(name) => (modification(name, false)?, 1),
            None => (modification(name.strip_suffix("_fetch").filter(|_| is_gnu)?, true)?, 1),
        },
    };
    Some(direct(action, Some(options + scopes)))
}

impl Atomic {
    fn operand_count(self) -> usize {
        match self.action {
            Action::Fence => 0,
            Action::TestAndSet | Action::Clear | Action::Release | Action::IsLockFree => 1,
            Action::Load => 1 + usize::from(self.is_indirect),
            Action::Store => 2,
            Action::Modify(..) => 2 + usize::from(self.is_indirect),
            Action::CompareAndSwap { .. } | Action::CompareExchange => 3,
        }
    }
}

/// An object that is accessed atomically.
#[derive(Clone, Copy)]
struct Object {
    /// To `carrier`.
    pointer: ExprId,
    /// The type of its values in the source.
    kind: Kind,
    /// The type in which the library handles it.
    carrier: Kind,
}

impl Checker<'_> {
    pub(super) fn atomic(
        &mut self,
        function: Atomic,
        arguments: &[ExprId],
        pos: Pos,
    ) -> Option<Result<ExprId>> {
        let (operands, options) = arguments.split_at_checked(function.operand_count())?;
        if function.options.is_some_and(|count| count != options.len()) {
            return None;
        }
        let result = match (function.action, operands) {
            (Action::IsLockFree, &[size]) if self.kind(size).is_integer() => {
                return Some(self.is_lock_free(size));
            }
            (Action::Fence, _) => {
                let flags = self.constant(Kind::INT, 3, pos);
                self.call_builtin("mem_fence", &[flags], pos)
            }
            _ => {
                let object = self.atomic_object(function, *operands.first()?)?;
                self.access_atomically(function, object, &operands[1..], pos)
            }
        };
        Some(result.map(|result| self.sequence(&[options, &[result]].concat(), pos)))
    }

    fn is_lock_free(&mut self, size: ExprId) -> Result<ExprId> {
        self.with_temporary(size, |this, size| {
            let below = this.operate_with(BinaryOp::Sub, size, 1)?;
            let (shared, large) =
                (this.operate(BinaryOp::And, size, below)?, this.operate_with(BinaryOp::Greater, size, 8)?);
            let faults = this.operate(BinaryOp::Or, shared, large)?;
            this.operate_with(BinaryOp::Equal, faults, 0).and_then(|holds| this.truth(holds))
        })
    }

    fn atomic_object(&mut self, function: Atomic, pointer: ExprId) -> Option<Object> {
        let kind = match self.unit.types.pointee(self.kind(pointer))?.kind {
            _ if matches!(function.action, Action::TestAndSet | Action::Clear) => Kind::Number(Number::UChar),
            Kind::Atomic(number) => Kind::Number(number),
            kind => Some(kind).filter(|kind| function.is_indirect || kind.is_scalar())?,
        };
        let size = Some(self.unit.types.size(kind)).filter(|size| matches!(size, 1 | 2 | 4 | 8))?;
        let bits = [Number::UChar, Number::UShort, Number::UInt, Number::ULong][size.ilog2() as usize];
        let carrier = match (function.action, kind) {
            (Action::Modify("add" | "sub" | "min" | "max", _), Kind::Number(number))
                if number != Number::Bool =>
            {
                kind.canonical()
            }
            (Action::Modify(name, _), _) if name != "xchg" && kind.element().is_float() => return None,
            _ => Kind::Number(bits),
        };
        let kind = if function.is_indirect { carrier } else { kind };
        Some(Object { pointer: self.retyped(pointer, carrier), kind, carrier })
    }

    fn access_atomically(
        &mut self,
        function: Atomic,
        object: Object,
        operands: &[ExprId],
        pos: Pos,
    ) -> Result<ExprId> {
        let Object { pointer, kind, carrier } = object;
        let operand = |this: &mut Self, index: usize| {
            let value = match function.action {
                _ if function.is_indirect => {
                    this.object_at(operands[index], carrier).map(|place| this.load(place))?
                }
                // The amount counts bytes.
                Action::Modify(name, _)
                    if name != "xchg" && kind.is_pointer() && this.kind(operands[index]).is_integer() =>
                {
                    this.convert(operands[index], carrier)
                }
                _ => this.convert_implicitly(operands[index], kind)?,
            };
            Ok(this.carried_as(value, carrier))
        };
        let old = match function.action {
            Action::Load => self.call_internal("__ordered_load", &[pointer], pos)?,
            Action::Modify(name, gives_new) => {
                let value = operand(self, 0)?;
                self.modify(name, gives_new, pointer, value)?
            }
            Action::TestAndSet => {
                let one = self.constant(carrier, 1, pos);
                return self.modify("xchg", false, pointer, one).and_then(|old| self.truth(old));
            }
            Action::CompareAndSwap { gives_old } => {
                let (expected, desired) = (operand(self, 0)?, operand(self, 1)?);
                return self.with_temporary(expected, |this, expected| {
                    let old = this.call_internal("__ordered_cmpxchg", &[pointer, expected, desired], pos)?;
                    if gives_old {
                        return Ok(this.carried_as(old, kind));
                    }
                    this.operate(BinaryOp::Equal, old, expected).and_then(|holds| this.truth(holds))
                });
            }
            Action::CompareExchange => {
                let desired = operand(self, 1)?;
                return self.compare_exchange(object, operands[0], desired);
            }
            _ => {
                let value = if function.action == Action::Store {
                    operand(self, 0)?
                } else {
                    self.constant(carrier, 0, pos)
                };
                return self.call_internal("__ordered_store", &[pointer, value], pos);
            }
        };
        match operands.last().filter(|_| function.is_indirect) {
            Some(&result) => {
                let place = self.object_at(result, carrier)?;
                self.assign(place, old, pos).map(|stored| self.convert(stored, Kind::Void))
            }
            None => Ok(self.carried_as(old, kind)),
        }
    }

    /// Between a value and its carrier, in either direction.
    fn carried_as(&mut self, value: ExprId, kind: Kind) -> ExprId {
        match self.kind(value).element().is_float() == kind.element().is_float() {
            true => self.convert(value, kind),
            false => self.add_folded(ExprKind::Reinterpret(value), kind, self.pos(value)),
        }
    }

    fn modify(&mut self, name: &str, gives_new: bool, pointer: ExprId, value: ExprId) -> Result<ExprId> {
        let (name, kind, pos) = (name.trim_start_matches('u'), self.kind(value), self.pos(pointer));
        self.with_temporary(value, |this, value| {
            let old = this.call_internal(&format!("__ordered_{name}"), &[pointer, value], pos)?;
            let new = match name {
                _ if !gives_new => old,
                "min" | "max" => this.call_builtin(
                    &format!("{}{name}", if kind.element().is_float() { "f" } else { "" }),
                    &[old, value],
                    pos,
                )?,
                "add" => this.operate(BinaryOp::Add, old, value)?,
                "sub" => this.operate(BinaryOp::Sub, old, value)?,
                "or" => this.operate(BinaryOp::Or, old, value)?,
                "xor" => this.operate(BinaryOp::Xor, old, value)?,
                "and" => this.operate(BinaryOp::And, old, value)?,
                _ => {
                    let both = this.operate(BinaryOp::And, old, value)?;
                    this.add(ExprKind::Bits(UnOp::Not, both), this.kind(both), pos)
                }
            };
            Ok(this.convert(new, kind))
        })
    }

    fn compare_exchange(&mut self, object: Object, address: ExprId, desired: ExprId) -> Result<ExprId> {
        let pos = self.pos(object.pointer);
        self.with_temporary(address, |this, address| {
            let place = this.object_at(address, object.carrier)?;
            let expected = this.load(place);
            this.with_temporary(expected, |this, expected| {
                let old =
                    this.call_internal("__ordered_cmpxchg", &[object.pointer, expected, desired], pos)?;
                this.with_temporary(old, |this, old| {
                    let [no, yes] = [0, 1].map(|bits| this.constant(Kind::BOOL, bits, pos));
                    let (succeeded, stored) =
                        (this.operate(BinaryOp::Equal, old, expected)?, this.assign(place, old, pos)?);
                    let failure = this.sequence(&[stored, no], pos);
                    this.choose(succeeded, yes, failure, pos).and_then(|result| this.truth(result))
                })
            })
        })
    }
}
