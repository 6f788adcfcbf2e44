use crate::execute::{first_buffer, succeed};
use crate::linking::object;
use gantry_compiler::{BUILD_ID, Header, Input, Program, ProgramKind, build, compile, link};

/// Written by release 0.1.0 from the two units of `linked`. It must load for ever.
const FORMAT_1: &str = include_str!("format-1.hex");

/// Written by release 0.1.0 under `-Werror`, from a kernel that now earns an error and a warning: it stores
/// `(x << 65) + (1ULL << 66)` for an `unsigned long long x`, and asks for sub-groups of 8.
const FORMAT_1_LONG_LONG: &str = include_str!("format-1-long-long.hex");

fn from_hex(text: &str) -> Vec<u8> {
    let digits: Vec<u8> = text.chars().filter_map(|digit| Some(digit.to_digit(16)? as u8)).collect();
    digits.chunks(2).map(|pair| pair[0] << 4 | pair[1]).collect()
}

fn linked() -> Program {
    let header = Header { name: "scale.h", text: b"#define SCALED(x) (SCALE * (x))\nint add(int, int);" };
    let main =
        b"#include \"scale.h\"\nkernel void k(global int *out) { *out = add(SCALED(*out), sizeof(1.0)); }";
    let main = succeed(compile(Input::Source(main), "-D SCALE=10 -cl-single-precision-constant", &[header]));
    succeed(link(&[main, object("int add(int a, int b) { return add_sat(a, b); }")], ""))
}

fn run_binary(bytes: &[u8]) -> String {
    first_buffer(&succeed(build(Input::Binary(&Program::from_binary(bytes).unwrap()), "")), "out=[3]")
}

/// Changes a binary and mends its checksum.
fn edited(binary: &[u8], edit: impl FnOnce(&mut Vec<u8>)) -> Vec<u8> {
    let mut bytes = binary[..binary.len() - blake3::OUT_LEN].to_vec();
    edit(&mut bytes);
    [&bytes[..], blake3::hash(&bytes).as_bytes()].concat()
}

fn from_another_build(binary: &[u8]) -> Vec<u8> {
    let at = binary.windows(BUILD_ID.len()).position(|window| window == BUILD_ID.as_bytes()).unwrap();
    edited(binary, |bytes| bytes[at..].iter_mut().take(BUILD_ID.len()).for_each(|byte| *byte = b'0'))
}

#[test]
fn a_binary_runs_with_and_without_its_fast_part() {
    let program = linked();
    assert_eq!(run_binary(program.to_binary()), "[34]");
    assert_eq!(run_binary(&from_another_build(program.to_binary())), "[34]");
}

#[test]
fn an_edited_binary_is_compiled_from_its_source() {
    let program = linked();
    let binary = program.to_binary();
    let find = |text: &[u8]| binary.windows(text.len()).position(|window| window == text).unwrap();
    assert_eq!(run_binary(&edited(binary, |bytes| bytes[find(b"( 10 *") + 2] = b'2')), "[64]");
    let ir = find(BUILD_ID.as_bytes()) + BUILD_ID.len() + size_of::<u64>();
    for at in (ir..binary.len() - blake3::OUT_LEN).step_by(23) {
        assert_eq!(run_binary(&edited(binary, |bytes| bytes[at] ^= 2)), "[34]");
    }
}

#[test]
fn format_1_still_loads() {
    assert_eq!(run_binary(&from_hex(FORMAT_1)), "[34]");
}

#[test]
fn a_binary_opens_though_its_source_is_now_refused() {
    assert_eq!(run_binary(&from_hex(FORMAT_1_LONG_LONG)), "[10]");
}

#[test]
fn saved_objects_and_libraries_link() {
    let library = succeed(link(&[object("int f(int x) { return x + 1; }")], "-create-library"));
    let main = object("int f(int); kernel void k(global int *out) { *out = f(*out); }");
    let saved = [main.to_binary(), &from_another_build(library.to_binary())];
    let loaded = saved.map(|bytes| Program::from_binary(bytes).unwrap());
    assert_eq!(loaded.each_ref().map(Program::kind), [ProgramKind::Object, ProgramKind::Library]);
    assert_eq!(first_buffer(&succeed(link(&loaded, "")), "out=[3]"), "[4]");
}

#[test]
fn any_damage_is_refused() {
    let binary = object("int f(void) { return 1; }").to_binary().to_vec();
    for at in 0..binary.len() {
        let mut flipped = binary.clone();
        flipped[at] ^= 1 << (at % 8);
        assert!(Program::from_binary(&flipped).is_err() && Program::from_binary(&binary[..at]).is_err());
    }
    for length in 0..binary.len() - blake3::OUT_LEN {
        assert!(Program::from_binary(&edited(&binary, |bytes| bytes.truncate(length))).is_err());
    }
    let later = Program::from_binary(&edited(&binary, |bytes| bytes[8] = 200));
    assert!(later.err().unwrap().0.contains("later release"));
}
