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

#[test]
fn a_module_chooses_its_sub_group_size_and_uses_intel_s_instructions() {
    let rig = Rig::new();
    let outside = "Capability Cap.SubgroupShuffleINTEL; Capability Cap.MemoryAccessAliasingINTEL
        Capability Cap.OptNoneEXT; Capability Cap.UnstructuredLoopControlsINTEL
        ExecutionMode %kernel Mode.SubgroupSize 4; AliasDomainDeclINTEL %domain
        AliasScopeDeclINTEL %scope %domain; AliasScopeListDeclINTEL %scopes %scope";
    let body = "SubgroupBlockWriteINTEL %out %id; %old = Load %int %out 65538 4 %scopes
        LoopControlINTEL 1; Branch %rest; %rest = Label
        %read = SubgroupBlockReadINTEL %int %out; %next = IAdd %int %old %factor
        %result = SubgroupShuffleDownINTEL %int %read %next %factor";
    let program = from_il(&rig, &module(outside, body)).unwrap().built("");
    assert_eq!(results(&rig, &program), [2, 3, 2, 2]);
}

#[test]
fn variables_are_constructed_once_and_destroyed_after_the_last_launch() {
    let rig = Rig::new();
    let outside = "EntryPoint 6 %first \"construct\"; ExecutionMode %first Mode.Initializer
        EntryPoint 6 %last \"destroy\"; ExecutionMode %last Mode.Finalizer
        %plain = TypeFunction %void; %holder = TypePointer Class.CrossWorkgroup %global; %step = Constant %int 21
        %count = Variable %global Class.CrossWorkgroup; %kept = Variable %holder Class.CrossWorkgroup
        %first = Function %void 0 %plain; %a = Label; %was = Load %int %count; %now = IAdd %int %was %step
        Store %count %now; Return; FunctionEnd
        %last = Function %void 0 %plain; %b = Label; %target = Load %global %kept; Store %target %factor
        Return; FunctionEnd";
    let bytes = module(outside, "Store %kept %out; %result = Load %int %count");
    let (program, out) = (from_il(&rig, &bytes).unwrap().built(""), rig.zeroed::<i32>(1));
    let has = |key| info!(cl_bool, clGetProgramInfo(program.handle.raw, key)).unwrap()[0];
    assert_eq!(
        [CL_PROGRAM_SCOPE_GLOBAL_CTORS_PRESENT, CL_PROGRAM_SCOPE_GLOBAL_DTORS_PRESENT].map(has),
        [CL_TRUE; 2]
    );
    program.only_kernel().run(&[1], &[&out]);
    let (kernel, gate) = (program.only_kernel(), rig.user_event());
    kernel.run(&[1], &[&out]);
    assert_eq!(out.read(), [21]);
    super::launch(&rig.queue, &kernel, 1, &[&gate]);
    drop((kernel, program));
    ok!(clSetUserEventStatus(gate.raw, CL_COMPLETE));
    assert_eq!(out.read(), [2]);
}
