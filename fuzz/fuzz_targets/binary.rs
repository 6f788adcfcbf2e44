//! Any bytes give an error or a program. The checksum is repaired, so that mutations reach the fields.

#![no_main]

use gantry_compiler::{Input, Program, build};

libfuzzer_sys::fuzz_target!(|body: &[u8]| {
    _ = Program::from_binary(body);
    let sealed = [body, blake3::hash(body).as_bytes()].concat();
    if let Ok(program) = Program::from_binary(&sealed) {
        build(Input::Binary(&program), "");
    }
});
