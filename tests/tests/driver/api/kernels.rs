use super::*;
use std::ffi::c_void;

#[test]
fn every_work_item_of_an_offset_range_runs_once() {
    let rig = Rig::new();
    let kernel = rig.kernel(
        "kernel void count(global int *hits) {
            size_t x = get_global_id(0) - 5, y = get_global_id(1) - 6, z = get_global_id(2) - 7;
            hits[(z * get_global_size(1) + y) * get_global_size(0) + x] += 1;
        }",
    );
    for (global, local) in
        [([1, 1, 1], &[][..]), ([97, 53, 11], &[]), ([96, 52, 10], &[3, 4, 5]), ([1, 9001, 2], &[])]
    {
        let hits = rig.zeroed::<i32>(global.iter().product());
        kernel.set_all(&[&hits]);
        assert_eq!(kernel.try_run(&[5, 6, 7], &global, local), CL_COMPLETE);
        assert!(hits.read().iter().all(|&count| count == 1), "{global:?} in groups of {local:?}");
    }
}

#[test]
fn bad_ranges_are_refused_and_an_empty_one_does_nothing() {
    let rig = Rig::new();
    let (kernel, data) = (rig.kernel(ADD), rig.zeroed::<i32>(8));
    assert_eq!(kernel.try_run(&[], &[8], &[]), CL_INVALID_KERNEL_ARGS);
    kernel.set_all(&[&data, &1]);
    assert_eq!(kernel.try_run(&[], &[0], &[]), CL_COMPLETE);
    assert_eq!(kernel.try_run(&[], &[1; 4], &[]), CL_INVALID_WORK_DIMENSION);
    assert_eq!(kernel.try_run(&[usize::MAX], &[8], &[]), CL_INVALID_GLOBAL_OFFSET);
    assert_eq!(kernel.try_run(&[], &[1 << 32; 3], &[]), CL_INVALID_GLOBAL_WORK_SIZE);
    for local in [0, 3, 1 << 20] {
        assert_eq!(kernel.try_run(&[], &[1 << 20], &[local]), CL_INVALID_WORK_GROUP_SIZE);
    }
    assert_eq!(data.read(), [0; 8]);
}

#[test]
fn a_required_group_size_is_used_and_enforced() {
    let rig = Rig::new();
    let source = "__attribute__((reqd_work_group_size(2, 1, 1)))
        kernel void k(global int *out) { out[get_global_id(0)] = get_local_size(0); }";
    let (kernel, out) = (rig.kernel(source), rig.zeroed::<i32>(4));
    kernel.run(&[4], &[&out]);
    assert_eq!(out.read(), [2; 4]);
    assert_eq!(kernel.try_run(&[], &[4], &[4]), CL_INVALID_WORK_GROUP_SIZE);
}

#[test]
fn the_suggested_group_size_is_the_one_that_a_launch_gets() {
    type Suggest =
        extern "C" fn(cl_command_queue, cl_kernel, cl_uint, *const usize, &usize, &mut usize) -> cl_int;
    let rig = Rig::new();
    let address = cl!(clGetExtensionFunctionAddressForPlatform(
        rig.platform,
        c"clGetKernelSuggestedLocalWorkSizeKHR".as_ptr()
    ));
    // SAFETY: the extension gives the function this type.
    let suggest = unsafe { std::mem::transmute::<*mut c_void, Option<Suggest>>(address) }.unwrap();
    let kernel = rig
        .kernel("kernel void k(global ulong *out) { if (get_global_id(0) == 0) *out = get_local_size(0); }");
    let (out, mut suggestion) = (rig.buffer(&[0usize]), 0);
    kernel.run(&[60_000], &[&out]);
    assert_eq!(suggest(rig.queue.raw, kernel.handle.raw, 1, null(), &60_000, &mut suggestion), CL_SUCCESS);
    assert_eq!(out.read(), [suggestion]);
}

#[test]
fn arguments_are_checked() {
    let rig = Rig::new();
    let kernel = rig.kernel("kernel void k(global int *p, float3 v, local int *scratch) {}");
    assert_eq!(kernel.set(3, &0), CL_INVALID_ARG_INDEX);
    assert_eq!(kernel.set(0, &0), CL_INVALID_ARG_SIZE);
    assert_eq!(kernel.set(0, &0x1234_5678usize), CL_INVALID_MEM_OBJECT);
    assert_eq!(kernel.set(1, &[0f32; 3]), CL_INVALID_ARG_SIZE);
    assert_eq!(kernel.set(1, &Local(16)), CL_INVALID_ARG_VALUE);
    assert_eq!(kernel.set(2, &0), CL_INVALID_ARG_VALUE);

    kernel.set_all(&[&0usize, &[0f32; 4], &Local(usize::MAX)]);
    assert_eq!(kernel.try_run(&[], &[1], &[]), CL_OUT_OF_RESOURCES);
    kernel.set_all(&[&rig.buffer(&[0]), &[0f32; 4], &Local(4)]);
    assert_eq!(kernel.try_run(&[], &[1], &[]), CL_INVALID_MEM_OBJECT, "the buffer is gone");
}

#[test]
fn a_launch_and_a_clone_keep_the_arguments_of_their_moment() {
    let rig = Rig::new();
    let (kernel, data, gate) = (rig.kernel(ADD), rig.buffer(&[0]), rig.user_event());
    kernel.set_all(&[&data, &1]);
    launch(&rig.queue, &kernel, 1, &[&gate]);
    kernel.set(1, &10);
    let clone = Owned::new(create!(clCloneKernel(kernel.handle.raw)).unwrap(), api().clReleaseKernel);
    kernel.set(1, &100);
    ok!(clEnqueueTask(rig.queue.raw, clone.raw, 0, null(), null_mut()));
    ok!(clSetUserEventStatus(gate.raw, CL_COMPLETE));
    assert_eq!(data.read(), [11]);
}

#[test]
fn a_kernel_keeps_its_released_program_usable() {
    let rig = Rig::new();
    let kernel = rig.kernel(ADD);
    let program = info!(cl_program, clGetKernelInfo(kernel.handle.raw, CL_KERNEL_PROGRAM)).unwrap()[0];
    ok!(clRetainProgram(program));
    drop(kernel);
    assert_eq!(text!(clGetProgramInfo(program, CL_PROGRAM_SOURCE)), ADD);
    assert_eq!([(); 2].map(|()| cl!(clReleaseProgram(program))), [CL_SUCCESS, CL_INVALID_PROGRAM]);
}

#[test]
fn a_native_kernel_gets_pointers_for_its_buffers() {
    unsafe extern "C" fn store(arguments: *mut c_void) {
        // SAFETY: the test passes a value and a buffer of one word.
        unsafe {
            let [value, pointer] = *arguments.cast::<[usize; 2]>();
            *(pointer as *mut usize) = value;
        }
    }
    let rig = Rig::new();
    let out = rig.buffer(&[0usize]);
    let mut arguments = [42, out.handle.raw.addr()];
    let (mut place, block) = ((&raw const arguments[1]).cast(), arguments.as_mut_ptr().cast());
    ok!(clEnqueueNativeKernel(
        rig.queue.raw,
        Some(store),
        block,
        16,
        1,
        &out.handle.raw,
        &mut place,
        0,
        null(),
        null_mut()
    ));
    assert_eq!(out.read(), [42]);
}

#[test]
fn sums_that_threads_keep_apart_all_reach_their_buffers() {
    const ITEMS: usize = 1 << 19;
    let source = "kernel void k(global int *a, global int *b, global int *c, global int *d, int n) {
            uint id = get_global_id(0), at = id * 2654435761u % n;
            atomic_add(a + at, id * 99991), atomic_sub(b + at, 3), atomic_inc(c + at / 2), atomic_dec(d + at);
        }
        kernel void wide(global long *a, int n) { atom_add(a + (uint)get_global_id(0) % n, -1L << 31 | 1); }";
    in_own_process(&[("GANTRY_THREADS", "3")], || {
        let rig = Rig::new();
        let program = rig.program(source, "");
        let (kernel, wide) = (program.kernel("k"), program.kernel("wide"));
        for count in [1001, 1 << 21] {
            let (mut wanted, mut longs) = (vec![vec![7i32; count]; 4], vec![7i64; count]);
            let (buffers, long_buffer): (Vec<_>, _) =
                (wanted.iter().map(|start| rig.buffer(start)).collect(), rig.buffer(&longs));
            for _ in 0..3 {
                kernel.run(&[ITEMS], &[&buffers[0], &buffers[1], &buffers[2], &buffers[3], &(count as i32)]);
                wide.run(&[ITEMS], &[&long_buffer, &(count as i32)]);
                for id in 0..ITEMS as u32 {
                    let at = id.wrapping_mul(2654435761) as usize % count;
                    let updates = [(at, id.wrapping_mul(99991) as i32), (at, -3), (at / 2, 1), (at, -1)];
                    for (sums, (at, amount)) in wanted.iter_mut().zip(updates) {
                        sums[at] = sums[at].wrapping_add(amount);
                    }
                    longs[id as usize % count] += -1 << 31 | 1;
                }
            }
            assert!(buffers.iter().map(|buffer| buffer.read()).eq(wanted), "{count}");
            assert!(long_buffer.read() == longs, "{count}");
        }
    });
}
