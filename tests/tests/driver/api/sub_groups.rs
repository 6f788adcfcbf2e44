//! The host's view of sub-group sizes, and the functions that need more than buffers to test.

use super::*;

fn sub_group_info(rig: &Rig, kernel: &Kernel<'_>, key: cl_uint, input: usize) -> usize {
    let input = (&raw const input).cast();
    info!(usize, clGetKernelSubGroupInfo(kernel.handle.raw, rig.device, key, 8, input)).unwrap()[0]
}

#[test]
fn queries_follow_the_required_size() {
    let rig = Rig::new();
    let sizes = info!(usize, clGetDeviceInfo(rig.device, CL_DEVICE_SUB_GROUP_SIZES_INTEL));
    assert_eq!(sizes, Ok(vec![4, 8, 16, 32, 64]));
    let questions = [
        (CL_KERNEL_COMPILE_SUB_GROUP_SIZE_INTEL, 0),
        (CL_KERNEL_MAX_SUB_GROUP_SIZE_FOR_NDRANGE, 100),
        (CL_KERNEL_SUB_GROUP_COUNT_FOR_NDRANGE, 100),
        (CL_KERNEL_LOCAL_SIZE_FOR_SUB_GROUP_COUNT, 3),
    ];
    let answers =
        |kernel: &Kernel<'_>| questions.map(|(key, input)| sub_group_info(&rig, kernel, key, input));
    assert_eq!(answers(&rig.kernel(ADD)), [0, 16, 7, 48]);
    let program = rig.program(&format!("__attribute__((intel_reqd_sub_group_size(32))) {ADD}"), "");
    assert_eq!(answers(&programs::reloaded(&rig, &program).built("").only_kernel()), [32, 32, 4, 96]);
}

#[test]
fn blocks_of_an_image_are_raw_bytes_and_stop_at_its_edges() {
    let rig = Rig::new();
    let mut bytes: [u8; 32] = std::array::from_fn(|at| at as u8);
    let format = cl_image_format { image_channel_order: CL_RGBA, image_channel_data_type: CL_UNORM_INT8 };
    let (context, host) = (rig.context.raw, bytes.as_mut_ptr().cast());
    let image = create!(clCreateImage2D(context, CL_MEM_USE_HOST_PTR, &format, 4, 2, 16, host)).unwrap();
    let (image, out) = (Owned::new(image, api().clReleaseMemObject), rig.zeroed::<[u32; 4]>(4));
    let source = "__attribute__((intel_reqd_sub_group_size(4)))
        kernel void k(read_write image2d_t image, global uint4 *out) {
            out[get_global_id(0)] = (uint4)(intel_sub_group_block_read2(image, (int2)(4, 1)),
                intel_sub_group_block_read_us(image, (int2)(1, 0)), intel_sub_group_block_read_uc(image, (int2)(-2, -1)));
            sub_group_barrier(CLK_IMAGE_MEM_FENCE);
            intel_sub_group_block_write2(image, (int2)(8, -1), (uint2)(0, -1));
        }";
    rig.program(source, "-cl-std=CL3.0").only_kernel().run_in_groups(&[4], &[4], &[&image, &out]);
    let pixel = |first: u8| u32::from_le_bytes([first, first + 1, first + 2, first + 3]);
    let lanes = [(20, 0x201, 2), (24, 0x403, 3), (28, 0x605, 0), (28, 0x807, 1)];
    assert_eq!(out.read(), lanes.map(|(first, short, byte)| [pixel(first), pixel(first), short, byte]));
    assert_eq!(bytes, std::array::from_fn(|at| if (8..16).contains(&at) { 255 } else { at as u8 }));
}

#[test]
fn the_kernel_clock_never_runs_backwards() {
    let rig = Rig::new();
    let source = "kernel void k(global ulong2 *out) {
        ulong first = clock_read_device();
        out[get_global_id(0)] = (ulong2)(first, as_ulong(clock_read_hilo_sub_group())); }";
    let kernel = rig.program(source, "-cl-std=CL3.0").only_kernel();
    let [earlier, later] = [(); 2].map(|()| {
        let out = rig.zeroed::<[u64; 2]>(20);
        kernel.run(&[20], &[&out]);
        out.read()
    });
    assert!(earlier.iter().zip(later).all(|(&[a, b], [c, d])| 0 < a && a <= b && b < c && c <= d));
}

/// A token goes from the last team of each group to the first, twice, so each waits for one that starts later.
fn relay(prelude: &str, team: &str, is_leader: &str, between: &str) {
    let source = format!(
        "{prelude}
        void pass(volatile global int *token, int turn, global int *order, int team) {{
            while (*token != turn) {{ PAUSE }}
            order[turn] = team;
            atomic_inc(token);
        }}
        kernel void k(global int *tokens, global int *orders) {{
            int group = get_global_id(0) / 64, team = {team}, kept[3] = {{team, team, team}};
            if ({is_leader}) pass(tokens + group, 3 - team, orders + 8 * group, kept[tokens[9]]);
            {between}
            if ({is_leader}) pass(tokens + group, 7 - team, orders + 8 * group, kept[tokens[9] + 1]);
        }}"
    );
    let rig = Rig::new();
    let (tokens, orders) = (rig.zeroed::<i32>(10), rig.zeroed::<i32>(8 * 3));
    rig.program(&source, "-cl-std=CL3.0").only_kernel().run_in_groups(&[3 * 64], &[64], &[&tokens, &orders]);
    assert_eq!(orders.read(), [3, 2, 1, 0].repeat(6), "{source}");
}

fn short_relays() {
    let (barrier, short) = ("barrier(CLK_GLOBAL_MEM_FENCE);", "#define PAUSE");
    relay(short, "get_sub_group_id()", "get_sub_group_local_id() == 3", barrier);
    relay(short, "get_local_id(0) / 16", "get_local_id(0) % 16 == 0", barrier);
    relay(short, "get_global_id(0) / 16 % 4", "get_global_id(0) % 16 == 0", "");
}

#[test]
fn a_sub_group_that_waits_lets_the_others_run() {
    in_own_process(&[("GANTRY_THREADS", "1"), ("GANTRY_TIER", "cranelift")], short_relays);
}

#[test]
fn it_does_so_under_the_sanitizer() {
    in_own_process(&[("GANTRY_SANITIZE", "1"), ("GANTRY_TIER", "wide")], short_relays);
}

#[test]
fn it_does_so_in_a_function_that_is_too_large_to_inline() {
    let long = "if (turn == 99) order[team] = order[team + 1] / team;".repeat(700);
    relay(&format!("#define PAUSE {long}"), "get_sub_group_id()", "sub_group_elect()", "");
}
