//! `cl_ext_buffer_device_address`.

use super::*;

fn addressed(rig: &Rig, value: u64) -> Result<Buffer<'_, i32>, cl_int> {
    let (properties, mut contents) = ([CL_MEM_DEVICE_PRIVATE_ADDRESS_EXT, value, 0], [1, 2, 3, 4]);
    let (context, host) = (rig.context.raw, contents.as_mut_ptr().cast());
    create!(clCreateBufferWithProperties(context, properties.as_ptr(), CL_MEM_COPY_HOST_PTR, 16, host))
        .map(|buffer| rig.adopt_buffer(buffer))
}

fn address(buffer: &Buffer<'_, i32>) -> Result<u64, cl_int> {
    info!(u64, clGetMemObjectInfo(buffer.handle.raw, CL_MEM_DEVICE_ADDRESS_EXT)).map(|addresses| addresses[0])
}

fn points_into_a_buffer(is_sanitized: bool) {
    let rig = Rig::new();
    let (kernel, data) = (rig.kernel(ADD), addressed(&rig, 1).unwrap());
    let third = address(&data).unwrap() + 8;
    let point = |index| extension!(rig, clSetKernelArgDevicePointerEXT_t(kernel.handle.raw, index, third));
    assert_eq!([point(0), point(1), kernel.set(1, &10)], [CL_SUCCESS, CL_INVALID_ARG_INDEX, CL_SUCCESS]);
    assert_eq!(kernel.try_run(&[], &[2], &[]), CL_COMPLETE);
    assert_eq!(data.read(), [1, 2, 13, 14]);
    assert!(!is_sanitized || kernel.try_run(&[], &[3], &[]) < 0);
    drop(data);
    assert_eq!(kernel.try_run(&[], &[2], &[]), CL_INVALID_MEM_OBJECT);
}

#[test]
fn an_argument_may_point_into_a_buffer() {
    points_into_a_buffer(false);
}

#[test]
fn the_sanitizer_keeps_such_an_argument_to_its_buffer() {
    in_own_process(&[("GANTRY_SANITIZE", "1")], || points_into_a_buffer(true));
}

#[test]
fn a_launch_keeps_the_buffers_that_are_listed() {
    let rig = Rig::new();
    let kernel = rig.kernel("kernel void k(global int *out, ulong at) { *out = *(global int *)at; }");
    let (gate, out, data) = (rig.user_event(), rig.zeroed::<i32>(1), addressed(&rig, 1).unwrap());
    let last = address(&data).unwrap() + 12;
    kernel.set_all(&[&out, &last]);
    ok!(clSetKernelExecInfo(
        kernel.handle.raw,
        CL_KERNEL_EXEC_INFO_DEVICE_PTRS_EXT,
        8,
        (&raw const last).cast()
    ));
    launch(&rig.queue, &kernel, 1, &[&gate]);
    drop(data);
    let _takes_its_place = rig.buffer(&[0; 4]);
    ok!(clSetUserEventStatus(gate.raw, CL_COMPLETE));
    assert_eq!(out.read(), [4]);
}

#[test]
fn only_a_buffer_that_asked_has_an_address() {
    let rig = Rig::new();
    assert_eq!(address(&addressed(&rig, 0).unwrap()), Err(CL_INVALID_OPERATION));
    assert_eq!(addressed(&rig, 2).err(), Some(CL_INVALID_PROPERTY));
}
