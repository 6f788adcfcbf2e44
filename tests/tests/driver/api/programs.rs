use super::*;
use std::ffi::CStr;

const CALLER: &str = "#include \"twice.h\"\nkernel void k(global int *p) { *p = twice(*p); }";

fn compiled<'a>(rig: &'a Rig, source: &str) -> Program<'a> {
    let (program, header) = (rig.source(source), rig.source("int twice(int);"));
    let mut name = c"twice.h".as_ptr();
    ok!(clCompileProgram(
        program.handle.raw,
        0,
        null(),
        null(),
        1,
        &header.handle.raw,
        &mut name,
        None,
        null_mut()
    ));
    program
}

pub fn link<'a>(rig: &'a Rig, inputs: &[&Program<'_>], options: &CStr) -> (Option<Program<'a>>, cl_int) {
    let inputs: Vec<cl_program> = inputs.iter().map(|input| input.handle.raw).collect();
    let (count, mut code) = (inputs.len() as cl_uint, 1);
    let linked = cl!(clLinkProgram(
        rig.context.raw,
        0,
        null(),
        options.as_ptr(),
        count,
        inputs.as_ptr(),
        None,
        null_mut(),
        &mut code
    ));
    ((!linked.is_null()).then(|| rig.adopt_program(linked)), code)
}

pub fn reloaded<'a>(rig: &'a Rig, program: &Program<'_>) -> Program<'a> {
    let binary = program.binary();
    let mut bytes = binary.as_ptr();
    let program = create!(clCreateProgramWithBinary(
        rig.context.raw,
        1,
        &rig.device,
        &binary.len(),
        &mut bytes,
        null_mut()
    ));
    rig.adopt_program(program.unwrap())
}

fn binary_type(rig: &Rig, program: &Program<'_>) -> cl_program_binary_type {
    info!(cl_uint, clGetProgramBuildInfo(program.handle.raw, rig.device, CL_PROGRAM_BINARY_TYPE)).unwrap()[0]
}

#[test]
fn objects_and_libraries_link_after_a_trip_through_binaries() {
    let rig = Rig::new();
    let callee = compiled(&rig, "int twice(int x) { return 2 * x; }");
    let library = reloaded(&rig, &link(&rig, &[&callee], c"-create-library").0.unwrap());
    let caller = reloaded(&rig, &compiled(&rig, CALLER));
    let executable = reloaded(&rig, &link(&rig, &[&caller, &library], c"").0.unwrap()).built("");
    assert_eq!(
        [&caller, &library, &executable].map(|program| binary_type(&rig, program)),
        [
            CL_PROGRAM_BINARY_TYPE_COMPILED_OBJECT,
            CL_PROGRAM_BINARY_TYPE_LIBRARY,
            CL_PROGRAM_BINARY_TYPE_EXECUTABLE
        ]
    );
    let data = rig.buffer(&[21]);
    executable.only_kernel().run(&[1], &[&data]);
    assert_eq!(data.read(), [42]);
}

#[test]
fn a_failed_link_returns_a_program_with_its_log() {
    let rig = Rig::new();
    let (program, code) = link(&rig, &[&compiled(&rig, CALLER)], c"");
    assert_eq!(code, CL_LINK_PROGRAM_FAILURE);
    assert!(program.unwrap().log().contains("twice"));
    assert!(matches!(link(&rig, &[&rig.source(ADD)], c""), (None, CL_INVALID_OPERATION)));
}

#[test]
fn a_program_is_rebuilt_only_without_kernels() {
    let rig = Rig::new();
    let program = rig.source("kernel void k(global int *p) { *p = N; }");
    assert_eq!(
        create!(clCreateKernel(program.handle.raw, c"k".as_ptr())),
        Err(CL_INVALID_PROGRAM_EXECUTABLE)
    );
    assert_eq!(program.build(""), CL_BUILD_PROGRAM_FAILURE);
    assert_eq!(program.build("-no-such-option"), CL_INVALID_BUILD_OPTIONS);
    for value in [1, 2] {
        assert_eq!(program.build(&format!("-DN={value}")), CL_SUCCESS);
        let (kernel, out) = (program.kernel("k"), rig.buffer(&[0]));
        assert_eq!(program.build("-DN=0"), CL_INVALID_OPERATION);
        kernel.run(&[1], &[&out]);
        assert_eq!(out.read(), [value]);
    }
    assert_eq!(create!(clCreateKernel(program.handle.raw, c"other".as_ptr())), Err(CL_INVALID_KERNEL_NAME));
}
