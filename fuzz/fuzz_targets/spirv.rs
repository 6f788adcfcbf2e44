//! Any bytes give an error or well-formed IR. Start it from a corpus of SPIR-V modules.

#![no_main]

use gantry_clc::{Options, Role};
use gantry_ir::{calls, verify};

libfuzzer_sys::fuzz_target!(|module: &[u8]| {
    let Ok(constants) = gantry_spirv::specialisation_constants(module) else { return };
    let constants: Vec<_> = constants.into_iter().step_by(2).map(|(id, _)| (id, 3)).collect();
    let input = gantry_spirv::Input {
        module,
        constants: &constants,
        options: &Options::default(),
        role: Role::Object,
    };
    // Recursion is the linker's to refuse.
    if let Ok(module) = gantry_spirv::translate(input, gantry_kernel_lib::builtins())
        && calls::find_cycle(&module).is_none()
    {
        verify::module_at(&module, verify::Stage::WorkItem).unwrap();
    }
});
