//! Each device has its own program-scope variables.

use super::*;

const COUNTER: &str = "
    global int calls = 10, spare[SPARE];
    global int *global counter = &calls;
    kernel void k(global int *out) { *out = ++*counter; }
    kernel void peek(global int *out) { *out = calls; }";
const OPTIONS: &CStr = c"-cl-std=CL3.0 -DSPARE=1";

fn count_on_each_device() {
    let family = Family::new();
    let (root, [a, b]) = (family.root, family.halves);
    for listed in [&[root][..], &[root, a, b]] {
        let rig = family.rig(listed);
        let program = rig.source(COUNTER);
        assert_eq!(build(&program, &[], OPTIONS), CL_SUCCESS);
        assert_eq!(results(&rig, &program, [a, a, b, root, a, b]), [11, 12, 11, 11, 13, 12].map(Ok));
        let peek = program.kernel("peek");
        assert_eq!([root, a, b].map(|device| run_on(&rig, &peek.handle, device)), [11, 13, 12].map(Ok));
    }
}

#[test]
fn a_device_s_kernels_and_queues_share_one_copy() {
    in_own_process(&[FOUR_UNITS], count_on_each_device);
}

#[test]
fn the_sanitizer_knows_each_copy() {
    let output = in_own_process(&[FOUR_UNITS, ("GANTRY_SANITIZE", "1")], count_on_each_device);
    assert!(!String::from_utf8_lossy(&output.stderr).contains("error"), "{output:?}");
}

#[test]
fn a_new_build_resets_only_its_own_devices() {
    with_halves(|rig, [a, b]| {
        let program = rig.source(COUNTER);
        assert_eq!(build(&program, &[], OPTIONS), CL_SUCCESS);
        assert_eq!(results(rig, &program, [a, b]), [Ok(11); 2]);
        assert_eq!(build(&program, &[a], c"-cl-std=CL3.0 -DSPARE=101"), CL_SUCCESS);
        assert_eq!(results(rig, &program, [a, b]), [11, 12].map(Ok));
        let size =
            |device| build_info::<usize>(&program, device, CL_PROGRAM_BUILD_GLOBAL_VARIABLE_TOTAL_SIZE);
        assert_eq!(size(a), size(b) + 400);
    });
}

#[test]
fn a_new_sub_device_never_gets_the_variables_of_one_that_is_gone() {
    with_family(|family| {
        let rig = family.rig(&[family.root]);
        let kernel = built(&rig, COUNTER, &[(family.root, OPTIONS)]).kernel("k");
        for _ in 0..20 {
            let parts = split(family.root, &[CL_DEVICE_PARTITION_EQUALLY, 2, 0]).unwrap();
            assert_eq!(run_on(&rig, &kernel.handle, parts[0].raw), Ok(11));
        }
    });
}
