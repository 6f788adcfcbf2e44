//! Any source gives an error or well-formed IR. Start it from `compiler/clc/tests/clc/programs`.

#![no_main]

use gantry_clc::{Input, Options, Role, Target, compile_source};
use gantry_ir::verify;

libfuzzer_sys::fuzz_target!(|source: &[u8]| {
    let version = if source.len().is_multiple_of(2) { "CL1.2" } else { "CL3.0" };
    let options =
        &Options::parse(&format!("-cl-std={version} \"-DCHECK(...)=if (__VA_ARGS__) return 1\"")).unwrap();
    let input = Input { name: "a.cl", source, options, headers: &[], target: Target::COMPLETE };
    let compiled = compile_source(&input, Role::Object, gantry_kernel_lib::builtins());
    match compiled.module {
        Some(module) => verify::module_at(&module, verify::Stage::WorkItem).unwrap(),
        None => assert!(!compiled.diagnostics.is_empty()),
    }
});
