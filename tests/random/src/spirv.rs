//! Compiles a case to SPIR-V, with clang and `llvm-spirv`.

use crate::process::pipe;
use std::io;
use std::process::Command;

fn stage(program: &str, arguments: &[&str], input: &[u8]) -> io::Result<Option<Vec<u8>>> {
    let output = pipe(Command::new(program).args(arguments), input)?;
    Ok(output.status.success().then_some(output.stdout))
}

/// Gives `None` if the producer fails or makes an invalid module, which is no fault of the driver.
pub fn compile(source: &str, modern: bool, optimises: bool) -> io::Result<Option<Vec<u8>>> {
    let language = if modern { "-cl-std=CL2.0" } else { "-cl-std=CL1.2" };
    let mut arguments =
        vec!["-c", "-target", "spir64", "-emit-llvm", "-Xclang", "-no-opaque-pointers", "-w", language];
    arguments.extend([
        if optimises { "-O2" } else { "-O0" },
        "-fno-strict-aliasing",
        "-x",
        "cl",
        "-",
        "-o",
        "-",
    ]);
    let Some(bitcode) = stage("clang-15", &arguments, source.as_bytes())? else { return Ok(None) };
    let Some(module) = stage("llvm-spirv-15", &["-", "-o", "-"], &bitcode)? else { return Ok(None) };
    Ok(stage("spirv-val", &["-"], &module)?.map(|_| module))
}
