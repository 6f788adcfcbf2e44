//! Atomic functions: those of OpenCL C 1, those of C11, and float arithmetic.
//!
//! They are sequentially consistent among all devices, which satisfies every order and scope. The exceptions are
//! relaxed loads and stores, and relaxed updates that change nothing.

use super::convert::convert;
use super::prelude::*;
use super::synchronisation::is_relaxed;
use crate::row::Body;
use gantry_clc::builtins::Element;
use gantry_ir::{AccessKind, AtomicOp, Edge};

const WORDS: &[Number] = &[Int, UInt, Long, ULong];
const OBJECTS: &[Number] = &[Int, UInt, Long, ULong, Half, Float, Double];

const LEGACY: &str = "T (volatile writable T*, T)";
const MODIFY: &str = "T (volatile writable atomic_T*, T)";
const MODIFY_EXPLICIT: &str =
    "T (volatile writable atomic_T*, T, int); T (volatile writable atomic_T*, T, int, int)";

const fn c11(names: &'static str, signatures: &'static str, elements: &'static [Number], body: Body) -> Row {
    row(names, signatures, elements, body).raw_half().since(200)
}

pub const ROWS: &[Row] = &[
    row("{atomic,atom}_{add,sub,min,max,and,or,xor,xchg}", LEGACY, WORDS, Map(fetch)),
    row("{atomic,atom}_xchg", LEGACY, &[Float], Map(fetch)),
    row("{atomic,atom}_{inc,dec}", "T (volatile writable T*)", WORDS, Map(fetch)),
    row("{atomic,atom}_cmpxchg", "T (volatile writable T*, T, T)", WORDS, Map(legacy_compare_exchange)),
    c11("atomic_fetch_{add,sub,min,max} atomic_exchange", MODIFY, OBJECTS, Map(fetch)),
    c11(
        "atomic_{fetch_add,fetch_sub,fetch_min,fetch_max,exchange}_explicit",
        MODIFY_EXPLICIT,
        OBJECTS,
        Map(fetch),
    ),
    c11("atomic_fetch_{and,or,xor}", MODIFY, WORDS, Map(fetch)),
    c11("atomic_fetch_{and,or,xor}_explicit", MODIFY_EXPLICIT, WORDS, Map(fetch)),
    c11("atomic_load", "T (const volatile writable atomic_T*)", OBJECTS, Map(load)),
    c11(
        "atomic_load_explicit",
        "T (const volatile writable atomic_T*, int); T (const volatile writable atomic_T*, int, int)",
        OBJECTS,
        Map(load),
    ),
    c11("atomic_init atomic_store", "void (volatile writable atomic_T*, T)", OBJECTS, Emit(store)),
    c11(
        "atomic_store_explicit",
        "void (volatile writable atomic_T*, T, int); void (volatile writable atomic_T*, T, int, int)",
        OBJECTS,
        Emit(store),
    ),
    c11(
        "atomic_compare_exchange_{strong,weak}",
        "bool (volatile writable atomic_T*, writable T*, T)",
        OBJECTS,
        Map(compare_exchange),
    ),
    c11(
        "atomic_compare_exchange_{strong,weak}_explicit",
        "bool (volatile writable atomic_T*, writable T*, T, int, int); \
         bool (volatile writable atomic_T*, writable T*, T, int, int, int)",
        OBJECTS,
        Map(compare_exchange),
    ),
    c11("atomic_flag_test_and_set", "bool (volatile writable atomic_T*)", &[Int], Map(set_flag)),
    c11(
        "atomic_flag_test_and_set_explicit",
        "bool (volatile writable atomic_T*, int); bool (volatile writable atomic_T*, int, int)",
        &[Int],
        Map(set_flag),
    ),
    c11("atomic_flag_clear", "void (volatile writable atomic_T*)", &[Int], Emit(clear_flag)),
    c11(
        "atomic_flag_clear_explicit",
        "void (volatile writable atomic_T*, int); void (volatile writable atomic_T*, int, int)",
        &[Int],
        Emit(clear_flag),
    ),
    // For the front end's `__sync_` and `__atomic_` families.
    row("__ordered_{add,sub,min,max,xchg}", LEGACY, NUMBERS, Map(ordered_fetch)).raw_half(),
    row("__ordered_{and,or,xor}", LEGACY, INTEGERS, Map(ordered_fetch)),
    row("__ordered_nand", LEGACY, INTEGERS, Map(fetch_nand)),
    row("__ordered_cmpxchg", "T (volatile writable T*, T, T)", INTEGERS, Map(legacy_compare_exchange)),
    row("__ordered_load", "T (const volatile any T*)", INTEGERS, Map(load)),
    row("__ordered_store", "void (volatile writable T*, T)", INTEGERS, Emit(store)),
];

/// An access to the object. Nothing else sees private memory, whose layout allows no atomic operation.
fn access(e: &Emitter, bytes: u32) -> Access {
    let space = e.space(0);
    let is_plain = matches!(space, Space::Private | Space::Constant) || e.name == "atomic_init";
    Access {
        kind: if is_plain { AccessKind::Plain } else { AccessKind::Atomic },
        ..Access::plain(space, bytes)
    }
}

fn from_bits(e: &mut Emitter, bits: Value) -> Value {
    let scalar = e.element.scalar();
    e.cast(CastOp::Bitcast, bits, scalar)
}

fn load_bits(e: &mut Emitter, address: Value, bytes: u32) -> Value {
    let access = access(e, bytes);
    e.load(Scalar::int_of_bytes(bytes).into(), address, access)
}

fn store_bits(e: &mut Emitter, address: Value, bits: Value) -> Vec<Value> {
    let access = access(e, e.ty(bits).bytes());
    e.store(address, bits, access);
    Vec::new()
}

fn load(e: &mut Emitter, x: &[Value]) -> Value {
    let is_unordered = e.space(0) == Space::Global && x.get(1).is_some_and(|&order| is_relaxed(e, order));
    let bits = if is_unordered { glance(e, x[0]) } else { load_bits(e, x[0], e.element.bytes()) };
    from_bits(e, bits)
}

/// Reads the bits for all lanes at once. An aligned load is indivisible already.
fn glance(e: &mut Emitter, address: Value) -> Value {
    let bytes = e.element.bytes();
    let access = Access { kind: AccessKind::Volatile, ..access(e, bytes) };
    e.load(Scalar::int_of_bytes(bytes).into(), address, access)
}

fn store(e: &mut Emitter, x: &[&[Value]]) -> Vec<Value> {
    let bits = e.bits(x[1][0]);
    if e.space(0) == Space::Global && x.get(2).is_some_and(|order| is_relaxed(e, order[0])) {
        // An aligned store is indivisible already. Only its order would need a fence.
        let access = Access { kind: AccessKind::Volatile, ..access(e, e.element.bytes()) };
        e.store(x[0][0], bits, access);
        return Vec::new();
    }
    store_bits(e, x[0][0], bits)
}

fn clear_flag(e: &mut Emitter, x: &[&[Value]]) -> Vec<Value> {
    let zero = e.int(Type::I32, 0);
    store_bits(e, x[0][0], zero)
}

fn set_flag(e: &mut Emitter, x: &[Value]) -> Value {
    let one = e.int(Type::I32, 1);
    let old = modify(e, AtomicOp::Exchange, x[0], one);
    e.compare_imm(Cond::Ne, old, 0)
}

/// The operation that the function's name spells.
fn operation(e: &Emitter) -> AtomicOp {
    let key = e.name.trim_end_matches("_explicit").rsplit('_').next().unwrap_or_default();
    match (key, e.element.is_signed()) {
        ("add" | "inc", _) => AtomicOp::Add,
        ("sub" | "dec", _) => AtomicOp::Sub,
        ("and", _) => AtomicOp::And,
        ("or", _) => AtomicOp::Or,
        ("xor", _) => AtomicOp::Xor,
        ("min", true) => AtomicOp::SMin,
        ("min", false) => AtomicOp::UMin,
        ("max", true) => AtomicOp::SMax,
        ("max", false) => AtomicOp::UMax,
        _ => AtomicOp::Exchange,
    }
}

fn ordered_fetch(e: &mut Emitter, x: &[Value]) -> Value {
    modify(e, operation(e), x[0], x[1])
}

fn fetch_nand(e: &mut Emitter, x: &[Value]) -> Value {
    update(e, x[0], |e, old| {
        let both = e.binary(BinOp::And, old, x[1]);
        e.unary(UnOp::Not, both)
    })
}

fn fetch(e: &mut Emitter, x: &[Value]) -> Value {
    let op = operation(e);
    let ty = Type::from(e.element.scalar());
    let operand = x.get(1).copied().unwrap_or_else(|| e.int(ty, 1));
    let is_unordered = is_legacy(e) || x.get(2).is_some_and(|&order| is_relaxed(e, order));
    let often_idle = !matches!(op, AtomicOp::Add | AtomicOp::Sub | AtomicOp::Xor | AtomicOp::Exchange);
    // Programs wait for data with `atomic_or(flag, 0)`, and count on later reads not to move before it.
    let may_be_a_wait =
        e.function.as_const(operand).is_some_and(|bits| matches!(ty.scalar.signed(bits), 0 | -1));
    if is_unordered && often_idle && !may_be_a_wait && e.space(0) == Space::Global {
        modify_unless_idle(e, op, x[0], operand)
    } else {
        modify(e, op, x[0], operand)
    }
}

/// The functions of OpenCL C 1 order no other access.
fn is_legacy(e: &Emitter) -> bool {
    matches!(e.signature.params[0].element, Element::Number(_))
}

/// An update that changes nothing is only a read, which takes no lock.
fn modify_unless_idle(e: &mut Emitter, op: AtomicOp, address: Value, operand: Value) -> Value {
    let (ty, seen_bits) = (e.ty(operand), glance(e, address));
    let old = e.variable(ty);
    let seen = from_bits(e, seen_bits);
    e.assign(old, seen);
    let new = apply(e, op, seen, operand);
    let new_bits = e.bits(new);
    let changes = e.compare(Cond::Ne, new_bits, seen_bits);
    e.when(changes, |e| {
        let replaced = modify(e, op, address, operand);
        e.assign(old, replaced);
    });
    e.read(old)
}

/// Gives the old value.
fn modify(e: &mut Emitter, op: AtomicOp, address: Value, operand: Value) -> Value {
    let (space, element) = (e.space(0), e.element);
    let is_native = element.bytes() >= 4 && (!element.is_float() || op == AtomicOp::Exchange);
    let old = if is_native && space != Space::Private {
        let value = e.bits(operand);
        let ty = e.ty(value);
        e.push(Op::Atomic { op, address, value, space }, ty)
    } else {
        update(e, address, |e, bits| {
            let old = from_bits(e, bits);
            let new = apply(e, op, old, operand);
            e.bits(new)
        })
    };
    from_bits(e, old)
}

fn apply(e: &mut Emitter, op: AtomicOp, old: Value, operand: Value) -> Value {
    let integer_op = match op {
        AtomicOp::Exchange => return operand,
        _ if e.element.is_float() => return apply_to_floats(e, op, old, operand),
        AtomicOp::Add => BinOp::Add,
        AtomicOp::Sub => BinOp::Sub,
        AtomicOp::And => BinOp::And,
        AtomicOp::Or => BinOp::Or,
        AtomicOp::Xor => BinOp::Xor,
        AtomicOp::UMin => BinOp::UMin,
        AtomicOp::UMax => BinOp::UMax,
        AtomicOp::SMin => BinOp::SMin,
        AtomicOp::SMax => BinOp::SMax,
    };
    e.binary(integer_op, old, operand)
}

fn apply_to_floats(e: &mut Emitter, op: AtomicOp, old: Value, operand: Value) -> Value {
    let element = e.element;
    let working = if element == Half { Float } else { element };
    let [old, operand] = [old, operand].map(|value| convert(e, value, element, working, false, None));
    let new = match op {
        AtomicOp::Add => e.binary(BinOp::FAdd, old, operand),
        AtomicOp::Sub => e.binary(BinOp::FSub, old, operand),
        AtomicOp::UMin => extreme(e, BinOp::FLesser, old, operand),
        _ => extreme(e, BinOp::FGreater, old, operand),
    };
    convert(e, new, working, element, false, None)
}

/// A minimum or maximum that ignores NaN.
fn extreme(e: &mut Emitter, choose: BinOp, old: Value, operand: Value) -> Value {
    let chosen = e.binary(choose, operand, old);
    let old_is_nan = e.compare(Cond::FUnordered, old, old);
    e.select(old_is_nan, operand, chosen)
}

/// Replaces the object's bits with a function of them, and gives the old ones.
fn update(e: &mut Emitter, address: Value, change: impl FnOnce(&mut Emitter, Value) -> Value) -> Value {
    let bytes = e.element.bytes();
    if e.space(0) == Space::Private {
        let old = load_bits(e, address, bytes);
        let new = change(e, old);
        store_bits(e, address, new);
        old
    } else if bytes < 4 {
        update_within_word(e, address, change)
    } else {
        retry(e, address, bytes, change)
    }
}

/// The IR exchanges no fewer than 32 bits, so a smaller object is changed with its neighbours.
fn update_within_word(
    e: &mut Emitter,
    address: Value,
    change: impl FnOnce(&mut Emitter, Value) -> Value,
) -> Value {
    let (address_bits, bytes) = (e.bits(address), e.element.bytes());
    let position = e.binary_imm(BinOp::And, address_bits, (4 - bytes).into());
    let back = e.unary(UnOp::Neg, position);
    let word_address = e.binary(BinOp::PtrAdd, address, back);
    let position = e.resize(position, Scalar::I32, false);
    let shift = e.binary_imm(BinOp::Shl, position, 3);
    let own_part = |e: &mut Emitter, word| {
        let shifted = e.binary(BinOp::LShr, word, shift);
        e.resize(shifted, Scalar::int_of_bytes(bytes), false)
    };
    let old_word = retry(e, word_address, 4, |e, word| {
        let old = own_part(e, word);
        let new = change(e, old);
        let flips = e.binary(BinOp::Xor, old, new);
        let flips = e.resize(flips, Scalar::I32, false);
        let flips = e.binary(BinOp::Shl, flips, shift);
        e.binary(BinOp::Xor, word, flips)
    });
    own_part(e, old_word)
}

/// Tries until nothing else has written between the read and the exchange.
fn retry(
    e: &mut Emitter,
    address: Value,
    bytes: u32,
    change: impl FnOnce(&mut Emitter, Value) -> Value,
) -> Value {
    let (head, after) = (e.add_block(), e.add_block());
    let first = load_bits(e, address, bytes);
    let (ty, space) = (e.ty(first), e.space(0));
    e.jump(head, &[first]);
    e.block = head;
    let expected = e.function.add_param(head, ty);
    let value = change(e, expected);
    let found = e.push(Op::CompareExchange { address, expected, value, space }, ty);
    let succeeded = e.compare(Cond::Eq, found, expected);
    e.branch(succeeded, after, Edge { target: head, arguments: vec![found] });
    e.block = after;
    found
}

/// Works on bits, and gives the old ones.
fn exchange_if_equal(e: &mut Emitter, address: Value, expected: Value, value: Value) -> Value {
    let (ty, space) = (e.ty(value), e.space(0));
    if ty.bytes() >= 4 && space != Space::Private {
        return e.push(Op::CompareExchange { address, expected, value, space }, ty);
    }
    update(e, address, |e, old| {
        let is_expected = e.compare(Cond::Eq, old, expected);
        e.select(is_expected, value, old)
    })
}

fn legacy_compare_exchange(e: &mut Emitter, x: &[Value]) -> Value {
    exchange_if_equal(e, x[0], x[1], x[2])
}

fn compare_exchange(e: &mut Emitter, x: &[Value]) -> Value {
    let (ty, desired) = (e.ty(x[2]), e.bits(x[2]));
    let expected_access = Access::plain(e.space(1), ty.bytes());
    let expected = e.load(ty, x[1], expected_access);
    let expected = e.bits(expected);
    let found = exchange_if_equal(e, x[0], expected, desired);
    let succeeded = e.compare(Cond::Eq, found, expected);
    let found = from_bits(e, found);
    if expected_access.space == Space::Private {
        e.store(x[1], found, expected_access);
    } else {
        // After a success, another work-item may already own the memory that held the expected value.
        let failed = e.unary(UnOp::Not, succeeded);
        e.when(failed, |e| e.store(x[1], found, expected_access));
    }
    succeeded
}
