//! Many kernels in a program, callbacks on an event, and maps of a buffer.

use super::*;
use std::ffi::c_void;
use std::sync::Mutex;

#[test]
fn thousands_of_kernels_are_created_in_the_order_of_the_source() {
    const COUNT: usize = 5000;
    let rig = Rig::new();
    let source: String = (0..COUNT).map(|index| format!("kernel void k{index}(void) {{}}\n")).collect();
    let (program, mut kernels) = (rig.program(&source, ""), vec![null_mut(); COUNT]);
    ok!(clCreateKernelsInProgram(program.handle.raw, COUNT as cl_uint, kernels.as_mut_ptr(), null_mut()));
    for (index, kernel) in kernels.into_iter().enumerate() {
        assert_eq!(text!(clGetKernelInfo(kernel, CL_KERNEL_FUNCTION_NAME)), format!("k{index}"));
        ok!(clReleaseKernel(kernel));
    }
}

#[test]
fn each_of_many_callbacks_runs_once_and_in_order_when_its_status_is_reached() {
    const COUNT: usize = 100_000;
    static CALLS: Mutex<Vec<(cl_int, usize)>> = Mutex::new(Vec::new());
    extern "C" fn note(_: cl_event, status: cl_int, index: *mut c_void) {
        CALLS.lock().unwrap().push((status, index.addr()));
    }
    let rig = Rig::new();
    let event = rig.user_event();
    for index in 0..COUNT {
        for status in [CL_COMPLETE, CL_SUBMITTED] {
            ok!(clSetEventCallback(event.raw, status, Some(note), index as *mut c_void));
        }
    }
    ok!(clSetUserEventStatus(event.raw, CL_COMPLETE));
    eventually("every callback", || CALLS.lock().unwrap().len() >= 2 * COUNT);
    let expected = [CL_SUBMITTED, CL_COMPLETE].map(|status| (0..COUNT).map(move |index| (status, index)));
    assert!(CALLS.lock().unwrap().iter().copied().eq(expected.into_iter().flatten()));
}

#[test]
fn many_maps_are_unmapped_oldest_first_and_each_only_once() {
    const COUNT: usize = 100_000;
    let rig = Rig::new();
    let buffer = rig.zeroed::<u8>(COUNT / 2);
    let (queue, raw) = (rig.queue.raw, buffer.handle.raw);
    let map = |offset| {
        create!(clEnqueueMapBuffer(queue, raw, CL_TRUE, CL_MAP_READ, offset, 1, 0, null(), null_mut()))
    };
    let unmap = |pointer| cl!(clEnqueueUnmapMemObject(queue, raw, pointer, 0, null(), null_mut()));
    let outstanding = || info!(cl_uint, clGetMemObjectInfo(raw, CL_MEM_MAP_COUNT)).unwrap()[0] as usize;
    let pointers: Vec<_> = (0..COUNT).map(|index| map(index / 2).unwrap()).collect();
    assert_eq!(outstanding(), COUNT);
    pointers[..COUNT - 1].iter().for_each(|&pointer| assert_eq!(unmap(pointer), CL_SUCCESS));
    assert_eq!((outstanding(), unmap(pointers[0])), (1, CL_INVALID_VALUE));
    assert_eq!([(); 2].map(|()| unmap(pointers[COUNT - 1])), [CL_SUCCESS, CL_INVALID_VALUE]);
}
