//! Programs in a context of several devices.

mod binaries;
mod kernels;
mod variables;

use super::devices::split;
use super::*;
use std::ffi::CStr;

const STORE_N: &str = "kernel void k(global int *out) { *out = N; }";
const FOUR_UNITS: (&str, &str) = ("GANTRY_THREADS", "4");

/// The root device and its halves. The process must have four compute units.
struct Family {
    platform: cl_platform_id,
    root: cl_device_id,
    halves: [cl_device_id; 2],
    _parts: Vec<Owned>,
}

impl Family {
    fn new() -> Self {
        let Rig { platform, device: root, .. } = Rig::new();
        let parts = split(root, &[CL_DEVICE_PARTITION_EQUALLY, 2, 0]).unwrap();
        Self { platform, root, halves: [parts[0].raw, parts[1].raw], _parts: parts }
    }

    fn rig(&self, devices: &[cl_device_id]) -> Rig {
        let context =
            create!(clCreateContext(null(), devices.len() as cl_uint, devices.as_ptr(), None, null_mut()));
        Rig::over(self.platform, devices[0], context.unwrap())
    }
}

fn with_family(body: impl FnOnce(&Family)) {
    in_own_process(&[FOUR_UNITS], || body(&Family::new()));
}

/// In a context of the two halves.
fn with_halves(body: impl FnOnce(&Rig, [cl_device_id; 2])) {
    with_family(|family| body(&family.rig(&family.halves), family.halves));
}

/// An empty list is null.
fn count_and_list(devices: &[cl_device_id]) -> (cl_uint, *const cl_device_id) {
    (devices.len() as cl_uint, if devices.is_empty() { null() } else { devices.as_ptr() })
}

fn build(program: &Program<'_>, devices: &[cl_device_id], options: &CStr) -> cl_int {
    let (count, list) = count_and_list(devices);
    cl!(clBuildProgram(program.handle.raw, count, list, options.as_ptr(), None, null_mut()))
}

/// A program built for each device with its own options.
fn built<'a>(rig: &'a Rig, source: &str, builds: &[(cl_device_id, &CStr)]) -> Program<'a> {
    let program = rig.source(source);
    builds.iter().for_each(|&(device, options)| assert_eq!(build(&program, &[device], options), CL_SUCCESS));
    program
}

fn build_info<T: Plain>(program: &Program<'_>, device: cl_device_id, key: cl_program_build_info) -> T {
    info!(T, clGetProgramBuildInfo(program.handle.raw, device, key)).unwrap()[0]
}

fn build_status(program: &Program<'_>, device: cl_device_id) -> cl_build_status {
    build_info(program, device, CL_PROGRAM_BUILD_STATUS)
}

/// What one work-item on a new queue stores through the kernel's first parameter.
fn run_on(rig: &Rig, kernel: &Owned, device: cl_device_id) -> Result<i32, cl_int> {
    let queue = create!(clCreateCommandQueue(rig.context.raw, device, 0))?;
    let (queue, out) = (Owned::new(queue, api().clReleaseCommandQueue), rig.buffer(&[0]));
    ok!(clSetKernelArg(kernel.raw, 0, size_of::<cl_mem>(), (&raw const out.handle.raw).cast()));
    let code = cl!(clEnqueueTask(queue.raw, kernel.raw, 0, null(), null_mut()));
    ok!(clFinish(queue.raw));
    if code == CL_SUCCESS { Ok(out.read()[0]) } else { Err(code) }
}

/// Runs the kernel `k` on each device in turn.
fn results<const N: usize>(
    rig: &Rig,
    program: &Program<'_>,
    devices: [cl_device_id; N],
) -> [Result<i32, cl_int>; N] {
    let kernel = program.kernel("k");
    devices.map(|device| run_on(rig, &kernel.handle, device))
}

#[test]
fn a_build_is_for_the_devices_in_its_list() {
    with_halves(|rig, [a, b]| {
        let program = built(rig, STORE_N, &[(a, c"-DN=1")]);
        let text = |device, key| text!(clGetProgramBuildInfo(program.handle.raw, device, key));
        let options = || [a, b].map(|device| text(device, CL_PROGRAM_BUILD_OPTIONS));
        let statuses = || [a, b].map(|device| build_status(&program, device));
        assert_eq!(statuses(), [CL_BUILD_SUCCESS, CL_BUILD_NONE]);
        assert_eq!(options(), ["-DN=1", ""]);
        assert_eq!(results(rig, &program, [a, b]), [Ok(1), Err(CL_INVALID_PROGRAM_EXECUTABLE)]);

        assert_eq!(build(&program, &[b], c"-DN=nonsense"), CL_BUILD_PROGRAM_FAILURE);
        assert_eq!(statuses(), [CL_BUILD_SUCCESS, CL_BUILD_ERROR]);
        assert_eq!(
            [a, b].map(|device| text(device, CL_PROGRAM_BUILD_LOG).contains("nonsense")),
            [false, true]
        );
        assert_eq!(results(rig, &program, [a, b]), [Ok(1), Err(CL_INVALID_PROGRAM_EXECUTABLE)]);

        assert_eq!(build(&program, &[b], c"-DN=2"), CL_SUCCESS);
        assert_eq!(options(), ["-DN=1", "-DN=2"]);
        assert_eq!(results(rig, &program, [a, b, a]), [1, 2, 1].map(Ok));
        assert_eq!(build(&program, &[], c"-DN=3"), CL_SUCCESS);
        assert_eq!(results(rig, &program, [a, b]), [Ok(3); 2]);
    });
}

#[test]
fn a_sub_device_without_a_build_uses_its_parent_s() {
    with_family(|family| {
        let (root, [a, b]) = (family.root, family.halves);
        let quarters = split(a, &[CL_DEVICE_PARTITION_EQUALLY, 1, 0]).unwrap();
        for listed in [&[root][..], &[a, b, root]] {
            let (rig, devices) = (family.rig(listed), [root, a, b, quarters[0].raw]);
            let program = built(&rig, STORE_N, &[(root, c"-DN=1")]);
            assert_eq!(devices.map(|device| build_status(&program, device)), [CL_BUILD_SUCCESS; 4]);
            assert_eq!(results(&rig, &program, devices), [Ok(1); 4]);
            assert_eq!(build(&program, &[a], c"-DN=2"), CL_SUCCESS);
            assert_eq!(results(&rig, &program, devices), [1, 2, 1, 2].map(Ok));
            assert_eq!(build(&program, &[], c"-DN=3"), CL_SUCCESS);
            assert_eq!(results(&rig, &program, devices), [Ok(3); 4]);
            assert_eq!(
                info!(cl_device_id, clGetProgramInfo(program.handle.raw, CL_PROGRAM_DEVICES)).unwrap(),
                listed
            );
        }
    });
}

#[test]
fn a_build_for_a_sub_device_serves_its_parent_only_if_the_context_does_not_list_it() {
    with_family(|family| {
        let (root, [a, b]) = (family.root, family.halves);
        let rig = family.rig(&[root]);
        let program = built(&rig, STORE_N, &[(a, c"-DN=1"), (b, c"-DN=2")]);
        assert_eq!(results(&rig, &program, [a, b, root]), [1, 2, 2].map(Ok));
        assert!(!program.binary().is_empty());

        let rig = family.rig(&[root, a]);
        let program = built(&rig, STORE_N, &[(a, c"-DN=1")]);
        assert_eq!(results(&rig, &program, [a, root]), [Ok(1), Err(CL_INVALID_PROGRAM_EXECUTABLE)]);
        assert_eq!(build(&family.rig(&[a]).source(STORE_N), &[root], c""), CL_INVALID_DEVICE);
    });
}
