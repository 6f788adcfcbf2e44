//! Each test makes one claim about the instructions that the wide tier chooses, on a CPU that has them.

use gantry_codegen::{Cpu, wide};
use gantry_ir::parse;
use iced_x86::{Decoder, DecoderOptions, Mnemonic};

/// Expects these vector instructions of a function whose parameter is `p`, and in which `q` is 256 bytes on.
#[track_caller]
fn assert_selects(register_bytes: u32, body: &str, expected: &str) {
    assert_selects_without(register_bytes, "", body, expected);
}

#[track_caller]
fn assert_selects_without(register_bytes: u32, features: &str, body: &str, expected: &str) {
    let cpu = Cpu::detect().with_quick_accesses().without(features);
    let cpu = cpu.without(if register_bytes == 32 { "avx512" } else { "" });
    if cpu.wide_register_bytes() != Some(register_bytes) {
        return;
    }
    let text = format!("function \"k\" {{\nentry(p: ptr):\nq: ptr = ptradd p, 256:i64\n{body}\nreturn\n}}");
    let object = wide::compile(&parse::module(&text).unwrap(), &cpu).unwrap();
    let mnemonics =
        Decoder::new(64, &object.code, DecoderOptions::NONE).into_iter().map(|inst| inst.mnemonic());
    let names = mnemonics
        .take_while(|&mnemonic| mnemonic != Mnemonic::Vzeroupper)
        .map(|mnemonic| format!("{mnemonic:?}").to_lowercase());
    assert_eq!(names.filter(|name| name.starts_with(['v', 'k'])).collect::<Vec<_>>().join(" "), expected);
}

#[test]
fn a_select_and_a_broadcast_load_fold_into_arithmetic() {
    let body = "x: f32x16 = load p
        step: f32 = load q
        steps: f32x16 = splat step
        small: boolx16 = flt x, 1:f32x16
        sum: f32x16 = fadd x, steps
        y: f32x16 = select small, sum, x
        store p, y";
    assert_selects(64, body, "vmovups vcmpps vaddps vmovups");
}

#[test]
fn a_tree_of_logic_is_one_instruction() {
    let body = "a: i32x16 = load p
        b: i32x16 = load q
        c: i32x16 = add a, b
        ab: i32x16 = and a, b
        ac: i32x16 = and a, c
        bc: i32x16 = and b, c
        two: i32x16 = xor ab, ac
        majority: i32x16 = xor two, bc
        store p, majority";
    assert_selects(64, body, "vmovups vmovups vpaddd vpternlogd vmovups");
}

#[test]
fn bytes_stay_dense() {
    let body = "a: i8x32 = load p\n b: i8x32 = load q\n least: i8x32 = umin a, b\n store p, least";
    assert_selects(32, body, "vmovups vmovups vpminub vmovups");
}

#[test]
fn a_float_within_limits_converts_without_checks() {
    let body = "x: f32x8 = load p
        positive: f32x8 = fgreater x, 0:f32x8
        limited: f32x8 = flesser positive, 255:f32x8
        whole: f32x8 = nearest limited
        number: i32x8 = ftos whole
        store p, number";
    assert_selects(32, body, "vmovups vxorps vmaxps vminps vcvtps2dq vmovups");
}

#[test]
fn a_slow_gather_becomes_a_load_for_each_lane() {
    let body = "at: i32x4 = load p\n x: f32x4 = gather.scale4 q, at\n store p, x";
    assert_selects(32, body, "vmovups vpcmpeqd vxorps vpgatherdd vmovups");
    assert_selects_without(32, "fast-gather", body, "vmovups vmovups vmovd vpinsrd vpinsrd vpinsrd vmovups");
}

#[test]
fn the_work_for_an_infinity_leaves_the_common_path() {
    let body = "x: f32x8 = load p
        a: f32x8 = sqrt x
        b: f32x8 = fdiv a, x
        c: f32x8 = sqrt b
        d: f32x8 = fdiv c, a
        e: f32x8 = sqrt d
        finite: boolx8 = flt x, inf:f32x8
        y: f32x8 = select finite, x, e
        store p, y";
    assert_selects(32, body, "vmovups vcmpps vmovmskps vmovups");
}

#[test]
fn the_bits_of_a_float_stay_in_a_vector_register() {
    let body = "x: f64 = load p
        y: f64 = fmul x, x
        bits: i64 = bitcast y
        moved: i64 = shl bits, 52:i64
        power: f64 = bitcast moved
        z: f64 = fmul power, x
        store p, z";
    assert_selects(32, body, "vmovsd vmulsd vpsllq vmulsd vmovsd");
}
