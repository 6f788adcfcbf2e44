use gantry_compiler::{Input, build};
use gantry_jit::{KernelCode, Launch, NdRange, Overrides, Request};
use std::sync::Arc;
use std::time::Duration;

const FILL: &str = "kernel void k(global int *p) { p[get_global_id(1) * 100 + get_global_id(0)] = 1; }";

fn kernel(source: &str) -> Arc<KernelCode> {
    gantry_jit::load(&build(Input::Source(source.as_bytes()), "").result.unwrap()).unwrap().remove(0)
}

/// The launch is never run, so its pointers are null.
fn prepare(code: &KernelCode, [width, height]: [u64; 2], arguments: &[u8]) -> Launch {
    let range = NdRange { dimensions: 2, offset: [0; 3], global: [width, height, 1], local: None };
    let overrides = Overrides::default();
    code.prepare(&Request { range, arguments, buffers: &[], unknown_memory: false, threads: 2, overrides })
        .unwrap()
}

/// A kernel that has proved hot, though its latest launches were short.
fn outgrown(source: &str) -> Arc<KernelCode> {
    let code = kernel(source);
    let launch = prepare(&code, [64, 1], &[0; 8]);
    [Duration::from_secs(1000), Duration::ZERO, Duration::ZERO]
        .into_iter()
        .for_each(|time| launch.record(time));
    code
}

#[test]
fn a_short_launch_runs_general_code_until_better_is_ready() {
    let code = outgrown(FILL);
    assert!(prepare(&code, [64, 1], &[0; 8]).is_stand_in());
    while prepare(&code, [64, 1], &[0; 8]).is_stand_in() {
        std::thread::sleep(Duration::from_millis(1));
    }
    assert_eq!(code.specialisation_count(), 2);
}

#[test]
fn a_long_launch_waits_for_the_best_code() {
    assert!(!prepare(&outgrown(FILL), [1 << 50, 1], &[0; 8]).is_stand_in());
}

#[test]
fn a_kernel_with_a_loop_runs_general_code_only_in_launches_like_the_last() {
    let code = outgrown("kernel void k(global int *p) { for (int i = 0; i < p[0]; i++) p[1] += i * p[i]; }");
    assert!(prepare(&code, [64, 1], &[0; 8]).is_stand_in());
    assert!(!prepare(&code, [128, 1], &[0; 8]).is_stand_in());
}

#[test]
fn threads_that_need_the_same_code_share_it() {
    let code = kernel(FILL);
    std::thread::scope(|scope| {
        for _ in 0..4 {
            scope.spawn(|| drop(prepare(&code, [64, 1], &[0; 8])));
        }
    });
    assert_eq!(code.specialisation_count(), 1);
}

#[test]
fn changing_sizes_settle_on_general_code() {
    let code = outgrown(FILL);
    let sweep = || {
        (1..=100)
            .for_each(|width| (1..=16).for_each(|height| drop(prepare(&code, [width, height], &[0; 8]))));
        code.specialisation_count()
    };
    let count = sweep();
    assert!((17..=24).contains(&count), "{count}");
    assert_eq!(sweep(), count);
}

#[test]
fn changing_image_formats_settle_on_general_code() {
    let code =
        kernel("kernel void k(image2d_t image, global int *p) { *p = get_image_channel_order(image); }");
    for format in (0..40).cycle().take(200) {
        prepare(&code, [8, 1], &[0, 0, 0, 0, 0, 0, format, 0, 0, 0, 0, 0, 0, 0, 0, 0]);
    }
    assert_eq!(code.specialisation_count(), 17);
}

#[test]
fn a_compiled_kernel_shares_its_program_s_constants() {
    let code = kernel("constant int t[] = {1, 2, 3}; kernel void k(global int *p) { *p = t[*p]; }");
    let optimised = gantry_opt::optimise(code.module(), code.info(), &Default::default());
    let table = |module: &gantry_ir::Module| module.globals.values().next().unwrap().initial.clone();
    assert!(Arc::ptr_eq(&table(code.module()), &table(&optimised)));
}

#[test]
fn general_code_knows_a_group_size_that_the_kernel_requires() {
    let extents = |attribute: &str| {
        let body =
            "{ local int t[8]; t[get_local_id(0)] = p[0]; barrier(CLK_LOCAL_MEM_FENCE); p[1] = t[3]; }";
        let code = kernel(&format!("{attribute} kernel void k(global int *p) {body}"));
        let range = NdRange { dimensions: 2, offset: [0; 3], global: [16, 1, 1], local: Some([8, 1, 1]) };
        let (arguments, overrides) = (&vec![0; code.argument_block_size() as usize], Overrides::default());
        let request =
            Request { range, arguments, buffers: &[], unknown_memory: false, threads: 2, overrides };
        code.stages(&request).unwrap().compiled.plan.extents[0]
    };
    assert_eq!(extents("__attribute__((reqd_work_group_size(8, 1, 1)))"), Some(8));
    assert_eq!(extents(""), None);
}
