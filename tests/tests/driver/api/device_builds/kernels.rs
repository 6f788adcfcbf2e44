//! Kernels whose builds differ between devices.

use super::*;

#[test]
fn only_kernels_with_the_same_parameters_everywhere_can_be_created() {
    const SOURCE: &str = "
        kernel void pointee(global T *p) {}
        kernel void same(global int *p) { *p = sizeof(T); }
        #ifdef MORE
        kernel void count(int a, int b) {}
        kernel void extra(void) {}
        #else
        kernel void count(int a) {}
        #endif
        struct S { T field; };
        kernel void size(struct S s) {}";
    with_halves(|rig, [a, b]| {
        let program = built(rig, SOURCE, &[(a, c"-DT=int"), (b, c"-DT=long -DMORE")]);
        let raw = program.handle.raw;
        for name in [c"pointee", c"count", c"extra", c"size"] {
            assert_eq!(
                create!(clCreateKernel(raw, name.as_ptr())),
                Err(CL_INVALID_KERNEL_DEFINITION),
                "{name:?}"
            );
        }
        assert_eq!(create!(clCreateKernel(raw, c"absent".as_ptr())), Err(CL_INVALID_KERNEL_NAME));
        assert_eq!(text!(clGetProgramInfo(raw, CL_PROGRAM_KERNEL_NAMES)), "same");
        assert_eq!(info!(usize, clGetProgramInfo(raw, CL_PROGRAM_NUM_KERNELS)), Ok(vec![1]));

        let (mut kernels, mut count) = ([null_mut(); 5], 0);
        ok!(clCreateKernelsInProgram(raw, 5, kernels.as_mut_ptr(), &mut count));
        assert_eq!(count, 1);
        let same = Owned::new(kernels[0], api().clReleaseKernel);
        assert_eq!(run_on(rig, &same, a), Ok(4));
        let clone = Owned::new(create!(clCloneKernel(same.raw)).unwrap(), api().clReleaseKernel);
        assert_eq!([b, a].map(|device| run_on(rig, &clone, device)), [8, 4].map(Ok));
    });
}

#[test]
fn queries_and_launches_follow_the_device_s_own_code() {
    const SOURCE: &str = "
        __attribute__((reqd_work_group_size(N, 1, 1))) kernel void k(global int *out) {
            local int shared[N];
            shared[get_local_id(0)] = N;
            barrier(CLK_LOCAL_MEM_FENCE);
            *out = shared[0];
        }";
    with_halves(|rig, [a, b]| {
        let kernel = built(rig, SOURCE, &[(a, c"-DN=1"), (b, c"-DN=32")]).kernel("k");
        let raw = kernel.handle.raw;
        let ask =
            |key| [a, b].map(|device| info!(usize, clGetKernelWorkGroupInfo(raw, device, key)).unwrap()[0]);
        assert_eq!(ask(CL_KERNEL_COMPILE_WORK_GROUP_SIZE), [1, 32]);
        let local_bytes = ask(CL_KERNEL_LOCAL_MEM_SIZE);
        assert!(local_bytes[0] < 128 && local_bytes[1] >= 128, "{local_bytes:?}");
        let size_for_two = |device| {
            let (key, two) = (CL_KERNEL_LOCAL_SIZE_FOR_SUB_GROUP_COUNT, [2usize]);
            info!(usize, clGetKernelSubGroupInfo(raw, device, key, 8, two.as_ptr().cast())).unwrap()[0]
        };
        assert_eq!([a, b].map(size_for_two), [0, 32]);
        assert_eq!(
            [a, b].map(|device| run_on(rig, &kernel.handle, device)),
            [Ok(1), Err(CL_INVALID_WORK_GROUP_SIZE)]
        );
    });
}
