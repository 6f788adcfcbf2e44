//! `cl_intel_unified_shared_memory`.

use super::*;
use std::ffi::c_void;

/// Large enough to be unmapped when it is freed, so that a late access faults.
const LARGE: usize = 3 << 20;
const FOLLOW: &str = "kernel void follow(global ulong *table, global int *out) {
    out[get_global_id(0)] = ((global int *)table[0])[get_global_id(0)]; }";

fn shared(rig: &Rig, flags: u64, size: usize, alignment: u32) -> Result<*mut c_void, cl_int> {
    let (properties, mut code) = ([CL_MEM_ALLOC_FLAGS_INTEL, flags, 0], 1);
    let (context, properties) = (rig.context.raw, properties.as_ptr());
    let pointer =
        extension!(rig, clSharedMemAllocINTEL_t(context, null_mut(), properties, size, alignment, &mut code));
    if code == CL_SUCCESS { Ok(pointer) } else { Err(code) }
}

fn on_device(rig: &Rig, size: usize) -> *mut c_void {
    extension!(rig, clDeviceMemAllocINTEL_t(rig.context.raw, rig.device, null(), size, 0, null_mut()))
}

fn free(rig: &Rig, pointer: *mut c_void) -> cl_int {
    extension!(rig, clMemFreeINTEL_t(rig.context.raw, pointer))
}

fn free_blocking(rig: &Rig, pointer: *mut c_void) -> cl_int {
    extension!(rig, clMemBlockingFreeINTEL_t(rig.context.raw, pointer))
}

fn ask<T: Plain>(rig: &Rig, pointer: *mut c_void, key: cl_uint) -> T {
    let context = rig.context.raw;
    query(|size, value, out| {
        extension!(rig, clGetMemAllocInfoINTEL_t(context, pointer, key, size, value, out))
    })
    .unwrap()[0]
}

fn fill(rig: &Rig, pointer: *mut c_void, value: i32, size: usize, waits: &[&Owned]) -> Owned {
    let (queue, pattern) = (rig.queue.raw, (&raw const value).cast());
    after(waits, |count, list, event| {
        extension!(rig, clEnqueueMemFillINTEL_t(queue, pointer, pattern, 4, size, count, list, event))
    })
}

fn allow_device_memory(kernel: &Kernel<'_>) {
    let key = CL_KERNEL_EXEC_INFO_INDIRECT_DEVICE_ACCESS_INTEL;
    ok!(clSetKernelExecInfo(kernel.handle.raw, key, 4, [CL_TRUE].as_ptr().cast()));
}

#[test]
fn allocation_checks_its_arguments() {
    let rig = Rig::new();
    let both = CL_MEM_ALLOC_INITIAL_PLACEMENT_DEVICE_INTEL | CL_MEM_ALLOC_INITIAL_PLACEMENT_HOST_INTEL;
    for (flags, size, alignment, code) in [
        (0, 0, 0, CL_INVALID_BUFFER_SIZE),
        (0, usize::MAX, 0, CL_INVALID_BUFFER_SIZE),
        (0, 8, 3, CL_INVALID_VALUE),
        (0, 8, 256, CL_INVALID_VALUE),
        (both, 8, 0, CL_INVALID_PROPERTY),
        (1 << 20, 8, 0, CL_INVALID_PROPERTY),
    ] {
        assert_eq!(shared(&rig, flags, size, alignment), Err(code));
    }
    let (context, mut code) = (rig.context.raw, 0);
    let placed = [CL_MEM_ALLOC_FLAGS_INTEL, CL_MEM_ALLOC_INITIAL_PLACEMENT_HOST_INTEL, 0];
    extension!(rig, clHostMemAllocINTEL_t(context, placed.as_ptr(), 8, 0, &mut code));
    assert_eq!(code, CL_INVALID_PROPERTY);
    extension!(rig, clDeviceMemAllocINTEL_t(context, null_mut(), null(), 8, 0, &mut code));
    assert_eq!(code, CL_INVALID_DEVICE);
}

#[test]
fn queries_describe_the_allocation_that_holds_a_pointer() {
    let rig = Rig::new();
    let (device, svm) = (on_device(&rig, 100), cl!(clSVMAlloc(rig.context.raw, 0, 8, 0)));
    let shared = shared(&rig, CL_MEM_ALLOC_WRITE_COMBINED_INTEL, 8, 64).unwrap();
    let describe = |pointer| {
        (
            ask::<cl_uint>(&rig, pointer, CL_MEM_ALLOC_TYPE_INTEL),
            ask::<*mut c_void>(&rig, pointer, CL_MEM_ALLOC_BASE_PTR_INTEL),
            ask::<usize>(&rig, pointer, CL_MEM_ALLOC_SIZE_INTEL),
            ask::<cl_device_id>(&rig, pointer, CL_MEM_ALLOC_DEVICE_INTEL),
            ask::<u64>(&rig, pointer, CL_MEM_ALLOC_FLAGS_INTEL as cl_uint),
        )
    };
    assert_eq!(
        describe(device.wrapping_byte_add(99)),
        (CL_MEM_TYPE_DEVICE_INTEL, device, 100, rig.device, 0)
    );
    assert_eq!(describe(shared), (CL_MEM_TYPE_SHARED_INTEL, shared, 8, null_mut(), 1));
    for other in [device.wrapping_byte_add(100), svm, null_mut()] {
        assert_eq!(describe(other), (CL_MEM_TYPE_UNKNOWN_INTEL, null_mut(), 0, null_mut(), 0));
    }
    cl!(clSVMFree(rig.context.raw, device));
    let codes = [svm, device.wrapping_byte_add(1), null_mut(), device, device].map(|at| free(&rig, at));
    assert_eq!(codes, [CL_INVALID_VALUE, CL_INVALID_VALUE, CL_SUCCESS, CL_SUCCESS, CL_INVALID_VALUE]);
}

#[test]
fn transfers_and_hints_keep_to_their_allocation() {
    let rig = Rig::new();
    let (queue, data, mut result) = (rig.queue.raw, on_device(&rig, 16), [0i32; 8]);
    let filled = fill(&rig, data, 9, 16, &[]);
    let kind = info!(cl_uint, clGetEventInfo(filled.raw, CL_EVENT_COMMAND_TYPE));
    assert_eq!(kind, Ok(vec![CL_COMMAND_MEMFILL_INTEL]));
    let copy = |target, size| {
        extension!(rig, clEnqueueMemcpyINTEL_t(queue, CL_TRUE, target, data, size, 0, null(), null_mut()))
    };
    let (host, inside) = (result.as_mut_ptr().cast(), data.wrapping_byte_add(4));
    assert_eq!(
        [copy(host, 17), copy(null_mut(), 4), copy(inside, 8), copy(host, 16)],
        [CL_INVALID_VALUE, CL_INVALID_VALUE, CL_MEM_COPY_OVERLAP, CL_SUCCESS]
    );
    assert_eq!(result, [9, 9, 9, 9, 0, 0, 0, 0]);
    let migrate = |size, flags| {
        extension!(rig, clEnqueueMigrateMemINTEL_t(queue, data, size, flags, 0, null(), null_mut()))
    };
    let advise =
        |advice| extension!(rig, clEnqueueMemAdviseINTEL_t(queue, data, 16, advice, 0, null(), null_mut()));
    assert_eq!([migrate(16, 0), advise(0)], [CL_SUCCESS; 2]);
    assert_eq!([migrate(17, 0), migrate(16, 8), advise(5)], [CL_INVALID_VALUE; 3]);
}

#[test]
fn freed_memory_lasts_for_commands_that_do_not_name_it() {
    let rig = Rig::new();
    let (gate, kernel, out) = (rig.user_event(), rig.kernel(FOLLOW), rig.zeroed::<i32>(4));
    let (hidden, landing) = (on_device(&rig, LARGE), on_device(&rig, LARGE + 8));
    let table = rig.buffer(&[hidden]);
    fill(&rig, hidden, 7, LARGE, &[]);
    ok!(clFinish(rig.queue.raw));
    kernel.set_all(&[&table, &out]);
    allow_device_memory(&kernel);
    launch(&rig.queue, &kernel, 4, &[&gate]);
    ok!(clEnqueueReadBuffer(rig.queue.raw, out.handle.raw, CL_FALSE, 0, 16, landing, 0, null(), null_mut()));
    assert_eq!([free(&rig, hidden), free(&rig, landing)], [CL_SUCCESS; 2]);
    ok!(clSetUserEventStatus(gate.raw, CL_COMPLETE));
    assert_eq!(out.read(), [7; 4]);
}

#[test]
fn a_blocking_free_waits_for_users_and_for_nothing_else() {
    let rig = Rig::new();
    let (gate, kernel) = (rig.user_event(), rig.kernel(ADD));
    let [filled, added, idle] = [(); 3].map(|()| on_device(&rig, 64));
    let fill = fill(&rig, filled, 1, 64, &[&gate]);
    assert_eq!(extension!(rig, clSetKernelArgMemPointerINTEL_t(kernel.handle.raw, 0, added)), CL_SUCCESS);
    kernel.set(1, &1);
    let add = launch(&rig.queue, &kernel, 16, &[]);
    assert_eq!(free_blocking(&rig, idle), CL_SUCCESS);
    std::thread::scope(|threads| {
        threads.spawn(|| {
            std::thread::sleep(Duration::from_millis(20));
            let gate = &gate;
            ok!(clSetUserEventStatus(gate.raw, CL_COMPLETE));
        });
        assert_eq!((free_blocking(&rig, filled), status(&fill)), (CL_SUCCESS, CL_COMPLETE));
        assert_eq!((free_blocking(&rig, added), status(&add)), (CL_SUCCESS, CL_COMPLETE));
    });
    assert_eq!(kernel.try_run(&[], &[1], &[]), CL_INVALID_KERNEL_ARGS, "its argument is freed");
}

#[test]
fn the_sanitizer_knows_the_bounds_and_the_end_of_an_allocation() {
    let report = in_own_process(&[("GANTRY_SANITIZE", "1")], || {
        let rig = Rig::new();
        let (kernel, out, hidden) = (rig.kernel(FOLLOW), rig.zeroed::<i32>(8), on_device(&rig, 16));
        let table = rig.buffer(&[hidden]);
        kernel.set_all(&[&table, &out]);
        allow_device_memory(&kernel);
        assert_eq!(kernel.try_run(&[], &[4], &[]), CL_COMPLETE);
        assert!(kernel.try_run(&[], &[5], &[]) < 0);
        assert_eq!(free(&rig, hidden), CL_SUCCESS);
        assert!(kernel.try_run(&[], &[4], &[]) < 0);
    });
    assert!(String::from_utf8_lossy(&report.stderr).contains("read of 4 bytes"));
}
