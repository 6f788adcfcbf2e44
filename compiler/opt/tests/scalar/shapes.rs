//! Each test makes one claim about what a pass leaves.

use gantry_ir::{parse, verify};
use gantry_opt::{Known, Specialisation, optimise, tidy};

/// Optimises a kernel whose parameters are `a: ptr, b: ptr, n: i32, h: i64`. `rest` follows its function.
fn optimised_with(body: &str, rest: &str, specialisation: &Specialisation) -> String {
    let text = format!(
        "kernel \"k\" f0(\"a\": global, \"b\": global, \"n\": i32, \"h\": i64)\n\
         export function \"k\" {{\n{}\n}}\n{rest}",
        body.replace("entry:", "entry(a: ptr, b: ptr, n: i32, h: i64):")
    );
    let module = parse::module(&text).unwrap();
    verify::module(&module).unwrap();
    let result = optimise(&module, &module.kernels[0], specialisation);
    verify::module(&result).unwrap();
    result.functions.values().map(ToString::to_string).collect()
}

fn optimised(body: &str) -> String {
    optimised_with(body, "", &Specialisation::default())
}

fn tidied(body: &str) -> String {
    let mut module = parse::module(&format!("export function \"k\" {{\n{body}\n}}")).unwrap();
    verify::module(&module).unwrap();
    module.functions.values_mut().for_each(tidy);
    verify::module(&module).unwrap();
    module.to_string()
}

#[track_caller]
fn assert_counts(text: &str, counts: &[(&str, usize)]) {
    for &(word, count) in counts {
        assert_eq!(text.matches(word).count(), count, "{word:?} in\n{text}");
    }
}

#[track_caller]
fn assert_order(text: &str, words: &[&str]) {
    let rest = words.iter().try_fold(text, |rest, word| Some(rest.split_once(word)?.1));
    assert!(rest.is_some(), "{words:?} in\n{text}");
}

/// A loop around `body`, with the counter `i` and its byte offset `offset`.
fn counted(before: &str, limit: &str, body: &str, after: &str) -> String {
    format!(
        "{before}
            jump head(0:i32)
        head(i: i32):
            more: bool = slt i, {limit}
            branch more, body, done
        body:
            wide: i64 = sext i
            offset: i64 = mul wide, 4:i64
            {body}
            next: i32 = add i, 1:i32
            jump head(next)
        done:
            {after}
            return"
    )
}

#[test]
fn a_known_image_format_removes_the_other_cases_while_inlining() {
    let body = "entry:
        call: void = call.f1 a, h
        return";
    let helper = "internal function \"read\" {
        entry(out: ptr, image: i64):
            format: i64 = lshr image, 48:i64
            is_first: bool = eq format, 1:i64
            branch is_first, first, other
        first:
            store.global.align4 out, 111:i32
            return
        other:
            store.global.align4 out, 222:i32
            return
        }";
    let params = vec![Known::Unknown, Known::Unknown, Known::Unknown, Known::ImageFormat(1)];
    let text = optimised_with(body, helper, &Specialisation { params, ..Specialisation::default() });
    assert_counts(&text, &[("call", 0), ("branch", 0), ("111", 1), ("222", 0)]);
}

#[test]
fn a_union_becomes_values() {
    let text = optimised(
        "slot \"u\" size 4 align 4
        entry:
            u: ptr = address.s0
            store.private.align4 u, n
            at: ptr = ptradd u, 2:i64
            byte: i8 = load.private.align1 at
            store.global.align1 a, byte
            return",
    );
    assert_counts(&text, &[("private", 0), ("slot", 0), ("lshr", 1), ("trunc", 1)]);
}

#[test]
fn a_loop_over_a_private_array_is_unrolled_and_the_array_promoted() {
    let text = optimised(&counted(
        "slot \"w\" size 128 align 4\nentry:\nw: ptr = address.s0",
        "32:i32",
        "at: ptr = ptradd w, offset\nx: i32 = mul i, n\nstore.private.align4 at, x",
        "last: ptr = ptradd w, 124:i64\ny: i32 = load.private.align4 last\nstore.global.align4 a, y",
    ));
    assert_counts(&text, &[("private", 0), ("branch", 0), ("mul", 1), ("31:i32", 1)]);
}

#[test]
fn a_generic_access_takes_the_space_of_its_origins() {
    let text = optimised(
        "entry:
            low: bool = slt n, 0:i32
            at: ptr = select low, a, b
            space: i32 = spaceof at
            store.generic.align4 at, space
            return",
    );
    assert_counts(&text, &[("generic", 0), ("spaceof", 0), ("store.global", 1)]);
}

#[test]
fn a_load_is_reused_unless_a_barrier_intervenes() {
    let twice = |between: &str| {
        optimised(&format!(
            "entry:
                x: i32 = load.global.align4 a
                {between}
                y: i32 = load.global.align4 a
                sum: i32 = mul x, y
                store.global.align4 a, sum
                return"
        ))
    };
    assert_counts(&twice("at: ptr = ptradd a, 4:i64\nstore.global.align4 at, n"), &[("load", 1)]);
    assert_counts(&twice("store.global.align4 b, n"), &[("load", 2)]);
    assert_counts(&twice("barrier"), &[("load", 2)]);
}

#[test]
fn an_accumulator_in_memory_is_loaded_once_and_stored_once_if_buffers_are_disjoint() {
    let body = counted(
        "entry:",
        "n",
        "at: ptr = ptradd b, offset
        x: i32 = load.global.align4 at
        old: i32 = load.global.align4 a
        new: i32 = xor old, x
        store.global.align4 a, new",
        "",
    );
    let text =
        optimised_with(&body, "", &Specialisation { disjoint_buffers: true, ..Specialisation::default() });
    assert_order(&text, &["branch", "load.global", "branch", "load.constant", "xor", "jump", "store"]);
    assert_order(&optimised(&body), &["branch", "load.global", "branch", "xor", "store", "jump"]);
}

#[test]
fn an_invariant_division_leaves_its_loop() {
    let body = "q: i32 = udiv 1000:i32, n\nat: ptr = ptradd a, offset\nstore.global.align4 at, q";
    assert_order(&optimised(&counted("entry:", "n", body, "")), &["udiv", "jump", "branch", "store"]);
}

#[test]
fn invariant_terms_are_added_before_their_loop() {
    let body = "at: ptr = ptradd a, offset
        x: i32 = load.global.align4 at
        first: i32 = add n, x
        second: i32 = add first, i
        third: i32 = add second, 77:i32
        store.global.align4 at, third";
    assert_order(
        &optimised(&counted("entry:", "n", body, "")),
        &["77:i32", "jump", "branch", "load", "store"],
    );
}

#[test]
fn a_function_that_stays_a_call_is_told_its_ids() {
    let helper = "internal function \"mark\" cold {
        entry(out: ptr):
            id: i64 = globalid.1
            store.global.align8 out, id
            return
        }";
    let text = optimised_with("entry:\ncall: void = call.f1 a\nreturn", helper, &Specialisation::default());
    assert_counts(&text, &[("globalid.1", 1)]);
    assert_order(&text, &["globalid.1", "call", "function", "store"]);
}

#[test]
fn a_short_circuit_and_a_diamond_become_logic() {
    let text = optimised(
        "entry:
            positive: bool = slt 0:i32, n
            branch positive, second, join(0:i32)
        second:
            small: bool = slt h, 9:i64
            branch small, both, join(0:i32)
        both:
            square: i32 = mul n, n
            jump join(square)
        join(x: i32):
            store.global.align4 a, x
            return",
    );
    assert_counts(&text, &[("branch", 0), ("store", 1)]);
}

#[test]
fn a_constant_offset_moves_outermost() {
    let text = optimised(
        "entry:
            first: ptr = ptradd a, 8:i64
            index: i64 = add h, 1:i64
            offset: i64 = mul index, 4:i64
            at: ptr = ptradd first, offset
            store.global.align4 at, n
            return",
    );
    assert_order(&text, &["shl", "ptradd", "ptradd", "12:i64", "store"]);
}

#[test]
fn neighbours_in_a_small_buffer_share_a_base() {
    let body = "entry:
        above: i32 = add n, -1:i32
        index: i32 = mul above, 3:i32
        wide: i64 = zext index
        at: ptr = ptradd a, wide
        store.global.align1 at, 0:i8
        return";
    let text = optimised_with(body, "", &Specialisation { small_buffers: true, ..Specialisation::default() });
    assert_order(&text, &["mul", "sext", "ptradd", "ptradd", "-3:i64"]);
    assert_order(&optimised(body), &["add", "mul", "zext", "ptradd"]);
}

#[test]
fn tidy_drops_full_masks_and_computes_uniform_values_once() {
    let text = tidied(
        "entry(out: ptr, n: i32, flags: boolx8):
            spread: i32x8 = splat n
            square: i32x8 = mul spread, spread
            opposite: boolx8 = not flags
            all: boolx8 = or flags, opposite
            store.masked.global.align4 out, square, all
            return",
    );
    assert_counts(&text, &[("masked", 0), ("i32 = mul", 1), ("splat", 1)]);
}

#[test]
fn tidy_sinks_into_the_cold_block_that_needs_a_value() {
    let text = tidied(
        "entry(out: ptr, n: i32, rare: bool):
            square: i32 = mul n, n
            branch rare, slow, done
        slow cold:
            store.global.align4 out, square
            jump done
        done:
            return",
    );
    assert_order(&text, &["branch", "cold", "mul", "store"]);
}
