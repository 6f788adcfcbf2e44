//! Programs from SPIR-V. The front end's own tests cover the instructions.

#[path = "../../../../compiler/spirv/tests/spirv/assemble.rs"]
mod assemble;

use super::programs::{link, reloaded};
use gantry_tests::*;
use std::ptr::{null, null_mut};

/// A kernel that stores `%result` at its global id. `%pair` holds that id and a specialisation constant.
fn module(outside: &str, body: &str) -> Vec<u8> {
    assemble::assemble(&format!(
        "Capability Cap.Kernel; MemoryModel 2 2; EntryPoint 6 %kernel \"run\"
        Decorate %ids Deco.BuiltIn BuiltIn.GlobalLinearId; Decorate %factor Deco.SpecId 4
        %void = TypeVoid; %int = TypeInt 32 0; %long = TypeInt 64 0; %two = TypeStruct %int %int
        %input = TypePointer Class.Input %long; %global = TypePointer Class.CrossWorkgroup %int
        %ids = Variable %input Class.Input; %factor = SpecConstant %int 2; %type = TypeFunction %void %global
        {outside}
        %kernel = Function %void 0 %type; %out = FunctionParameter %global; %entry = Label
        %long_id = Load %long %ids; %id = UConvert %int %long_id; %pair = CompositeConstruct %two %id %factor
        {body}
        %own = PtrAccessChain %global %out %id; Store %own %result; Return; FunctionEnd"
    ))
}

fn from_il<'a>(rig: &'a Rig, module: &[u8]) -> Result<Program<'a>, cl_int> {
    let program = create!(clCreateProgramWithIL(rig.context.raw, module.as_ptr().cast(), module.len()))?;
    Ok(rig.adopt_program(program))
}

fn results(rig: &Rig, program: &Program<'_>) -> Vec<i32> {
    let out = rig.zeroed(4);
    program.only_kernel().run(&[4], &[&out]);
    out.read()
}

#[test]
fn a_specialisation_survives_in_the_binary() {
    let (rig, bytes) = (Rig::new(), module("", "%result = IMul %int %id %factor"));
    let program = from_il(&rig, &bytes).unwrap();
    let set = |id, size| {
        cl!(clSetProgramSpecializationConstant(program.handle.raw, id, size, [5i32; 2].as_ptr().cast()))
    };
    assert_eq!([set(3, 4), set(4, 8), set(4, 4)], [CL_INVALID_SPEC_ID, CL_INVALID_VALUE, CL_SUCCESS]);
    let program = program.built("");
    assert_eq!(info!(u8, clGetProgramInfo(program.handle.raw, CL_PROGRAM_IL)), Ok(bytes));
    assert_eq!(results(&rig, &program), [0, 5, 10, 15]);
    assert_eq!(results(&rig, &reloaded(&rig, &program).built("")), [0, 5, 10, 15]);
}

#[test]
fn a_module_passes_structs_to_opencl_c() {
    let rig = Rig::new();
    let import = "Decorate %mix Deco.LinkageAttributes \"mixed\" Link.Import; %mixer = TypeFunction %two %two
        %mix = Function %two 0 %mixer; %p = FunctionParameter %two; FunctionEnd";
    let body = "%new = FunctionCall %two %mix %pair; %a = CompositeExtract %int %new 0
        %b = CompositeExtract %int %pair 0; %result = IAdd %int %a %b";
    let source = "typedef struct { int a, b; } Two; Two mixed(Two x) { x.a = 10 * x.a + x.b; return x; }";
    let units = [from_il(&rig, &module(import, body)).unwrap(), rig.source(source)];
    for unit in &units {
        ok!(clCompileProgram(unit.handle.raw, 0, null(), null(), 0, null(), null_mut(), None, null_mut()));
    }
    let (program, code) = link(&rig, &units.each_ref(), c"");
    assert_eq!(code, CL_SUCCESS);
    assert_eq!(results(&rig, &program.unwrap()), [2, 13, 24, 35]);
}

#[test]
fn bad_modules_are_refused() {
    let (rig, bytes) = (Rig::new(), module("", "%result = FAdd %int %id %id"));
    assert_eq!(from_il(&rig, &bytes[4..]).err(), Some(CL_INVALID_VALUE));
    let program = from_il(&rig, &bytes).unwrap();
    assert_eq!(program.build(""), CL_BUILD_PROGRAM_FAILURE);
    assert!(program.log().starts_with("error: OpFAdd at byte 0x"), "{}", program.log());
}
