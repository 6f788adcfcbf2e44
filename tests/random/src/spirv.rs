//! Compiles a case to SPIR-V, with clang and `llvm-spirv`.

use crate::process::pipe;
use std::io;
use std::process::Command;

/// The inner error says why the producer failed or made an invalid module, which is no fault of the driver.
pub fn compile(source: &str, modern: bool, optimises: bool) -> io::Result<Result<Vec<u8>, String>> {
    let (mut clang, mut translator, mut validator) =
        (Command::new("clang-15"), Command::new("llvm-spirv-15"), Command::new("spirv-val"));
    clang.args([
        "-c",
        "-target",
        "spir64",
        "-emit-llvm",
        "-Xclang",
        "-no-opaque-pointers",
        "-w",
        "-fno-strict-aliasing",
    ]);
    clang.args([
        if modern { "-cl-std=CL2.0" } else { "-cl-std=CL1.2" },
        if optimises { "-O2" } else { "-O0" },
    ]);
    clang.args(["-x", "cl", "-", "-o", "-"]);
    // Left to itself, it allows contraction unless it sees a product go straight into a sum.
    translator.arg("--spirv-fp-contract=off");
    // For later versions it leaves variables out of the entry point's interface.
    translator.args(["--spirv-max-version=1.3", "-", "-o", "-"]);
    validator.arg("-");
    let mut product = Vec::from(source);
    for (stage, replaces) in [(&mut clang, true), (&mut translator, true), (&mut validator, false)] {
        let output = pipe(stage, &product)?;
        if !output.status.success() {
            let errors = String::from_utf8_lossy(&output.stderr);
            return Ok(Err(format!(
                "{:?}: {}",
                stage.get_program(),
                Vec::from_iter(errors.lines().take(2)).join(" ")
            )));
        }
        if replaces {
            product = output.stdout;
        }
    }
    Ok(Ok(product))
}
