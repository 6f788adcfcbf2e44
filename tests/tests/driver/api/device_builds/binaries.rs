//! Binaries, objects and links for each device.

use super::*;

fn binaries(program: &Program<'_>) -> Vec<Vec<u8>> {
    let sizes = info!(usize, clGetProgramInfo(program.handle.raw, CL_PROGRAM_BINARY_SIZES)).unwrap();
    let mut binaries: Vec<_> = sizes.into_iter().map(|size| vec![0u8; size]).collect();
    let mut places: Vec<_> = binaries.iter_mut().map(Vec::as_mut_ptr).collect();
    let (size, places) = (size_of_val(&places[..]), places.as_mut_ptr().cast());
    ok!(clGetProgramInfo(program.handle.raw, CL_PROGRAM_BINARIES, size, places, null_mut()));
    binaries
}

fn load<'a>(rig: &'a Rig, devices: &[cl_device_id], binaries: &[Vec<u8>]) -> Program<'a> {
    let (lengths, mut bytes): (Vec<_>, Vec<_>) = binaries.iter().map(|one| (one.len(), one.as_ptr())).unzip();
    let ((count, list), lengths, bytes) = (count_and_list(devices), lengths.as_ptr(), bytes.as_mut_ptr());
    rig.adopt_program(
        create!(clCreateProgramWithBinary(rig.context.raw, count, list, lengths, bytes, null_mut())).unwrap(),
    )
}

fn compile(program: &Program<'_>, devices: &[cl_device_id], options: &CStr) {
    let (raw, (count, list), options) = (program.handle.raw, count_and_list(devices), options.as_ptr());
    ok!(clCompileProgram(raw, count, list, options, 0, null(), null_mut(), None, null_mut()));
}

fn link<'a>(
    rig: &'a Rig,
    devices: &[cl_device_id],
    inputs: [&Program<'_>; 2],
) -> Result<Program<'a>, cl_int> {
    let ((count, list), inputs) = (count_and_list(devices), inputs.map(|input| input.handle.raw));
    create!(clLinkProgram(rig.context.raw, count, list, null(), 2, inputs.as_ptr(), None, null_mut()))
        .map(|program| rig.adopt_program(program))
}

#[test]
fn each_device_has_its_own_binary() {
    with_halves(|rig, [a, b]| {
        let program = built(rig, STORE_N, &[(b, c"-DN=2")]);
        assert_eq!(binaries(&program).iter().map(Vec::is_empty).collect::<Vec<_>>(), [true, false]);
        compile(&program, &[a], c"-DN=1");
        assert_eq!(
            [a, b].map(|device| build_info::<cl_uint>(&program, device, CL_PROGRAM_BINARY_TYPE)),
            [CL_PROGRAM_BINARY_TYPE_COMPILED_OBJECT, CL_PROGRAM_BINARY_TYPE_EXECUTABLE]
        );
        assert_eq!(results(rig, &program, [a, b]), [Err(CL_INVALID_PROGRAM_EXECUTABLE), Ok(2)]);

        assert_eq!(build(&program, &[a], c"-DN=1"), CL_SUCCESS);
        let saved = binaries(&program);
        let swapped = load(rig, &[b, a], &saved);
        assert!(binaries(&swapped) == saved);
        assert_eq!(results(rig, &swapped.built(""), [a, b]), [2, 1].map(Ok));

        let only_b = load(rig, &[b], &saved[..1]);
        assert_eq!(build(&only_b, &[a], c""), CL_INVALID_DEVICE);
        assert_eq!(results(rig, &only_b.built(""), [a, b]), [Err(CL_INVALID_PROGRAM_EXECUTABLE), Ok(1)]);
    });
}

const CALLER: &str = "int n(void); kernel void k(global int *out) { *out = n(); }";
const CALLEE: &str = "int n(void) { return N; }";

#[test]
fn a_link_takes_each_device_s_own_objects() {
    with_halves(|rig, [a, b]| {
        let (caller, callee) = (rig.source(CALLER), rig.source(CALLEE));
        compile(&caller, &[a], c"");
        compile(&callee, &[a], c"-DN=1");
        let linked = link(rig, &[], [&caller, &callee]).unwrap();
        assert_eq!([a, b].map(|device| build_status(&linked, device)), [CL_BUILD_SUCCESS, CL_BUILD_NONE]);
        assert_eq!(results(rig, &linked, [a, b]), [Ok(1), Err(CL_INVALID_PROGRAM_EXECUTABLE)]);

        compile(&callee, &[b], c"-DN=2");
        assert_eq!(link(rig, &[], [&caller, &callee]).err(), Some(CL_INVALID_OPERATION));
        let linked = link(rig, &[a], [&caller, &callee]).unwrap();
        assert_eq!(info!(cl_device_id, clGetProgramInfo(linked.handle.raw, CL_PROGRAM_DEVICES)), Ok(vec![a]));

        compile(&caller, &[b], c"");
        assert_eq!(results(rig, &link(rig, &[], [&caller, &callee]).unwrap(), [a, b]), [1, 2].map(Ok));
    });
}

#[test]
fn a_step_for_many_devices_runs_the_compiler_once() {
    let path = concat!(env!("CARGO_TARGET_TMPDIR"), "/device-builds.json");
    in_own_process(&[FOUR_UNITS, ("GANTRY_TRACE", path)], || {
        let family = Family::new();
        let rig = family.rig(&family.halves);
        let (caller, callee) = (rig.source(CALLER), rig.source(CALLEE));
        compile(&caller, &[], c"");
        compile(&callee, &family.halves, c"-DN=1");
        let linked = link(&rig, &[], [&caller, &callee]).unwrap();
        load(&rig, &family.halves, &binaries(&linked)).built("");
        rig.program(STORE_N, "-DN=1");
    });
    let records: Vec<serde_json::Value> = serde_json::from_slice(&std::fs::read(path).unwrap()).unwrap();
    let steps = records.iter().filter(|record| record["cat"] == "build").map(|record| &record["name"]);
    assert_eq!(steps.collect::<Vec<_>>(), ["compile", "compile", "link", "build", "build"]);
}
