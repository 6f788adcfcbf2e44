use super::*;
use std::ffi::c_void;
use std::sync::atomic::{AtomicI32, Ordering};

fn allocate(rig: &Rig, size: usize) -> *mut c_void {
    let pointer = cl!(clSVMAlloc(rig.context.raw, CL_MEM_READ_WRITE | CL_MEM_SVM_FINE_GRAIN_BUFFER, size, 0));
    assert!(!pointer.is_null());
    pointer
}

#[test]
fn allocation_checks_its_arguments() {
    let rig = Rig::new();
    for (flags, size, alignment) in
        [(0, 0, 0), (0, 8, 3), (CL_MEM_SVM_ATOMICS, 8, 0), (CL_MEM_USE_HOST_PTR, 8, 0)]
    {
        assert!(cl!(clSVMAlloc(rig.context.raw, flags, size, alignment)).is_null());
    }
    let aligned = cl!(clSVMAlloc(rig.context.raw, 0, 8, 1 << 16));
    assert!(!aligned.is_null() && aligned.addr().is_multiple_of(1 << 16));
}

#[test]
fn a_queued_free_waits_its_turn() {
    let rig = Rig::new();
    let (queue, gate, kernel) = (rig.queue.raw, rig.user_event(), rig.kernel(ADD));
    let (mut shared, mut result) = (allocate(&rig, 16), [0i32; 4]);
    ok!(clEnqueueSVMMemFill(queue, shared, [5i32].as_ptr().cast(), 4, 16, 1, &gate.raw, null_mut()));
    ok!(clSetKernelArgSVMPointer(kernel.handle.raw, 0, shared.wrapping_byte_add(8)));
    kernel.set(1, &2);
    launch(&rig.queue, &kernel, 2, &[]);
    let place = result.as_mut_ptr().cast();
    let copy = |size| cl!(clEnqueueSVMMemcpy(queue, CL_FALSE, place, shared, size, 0, null(), null_mut()));
    assert_eq!([copy(17), copy(16)], [CL_INVALID_VALUE, CL_SUCCESS]);
    ok!(clEnqueueSVMFree(queue, 1, &mut shared, None, null_mut(), 0, null(), null_mut()));
    ok!(clSetUserEventStatus(gate.raw, CL_COMPLETE));
    ok!(clFinish(queue));
    assert_eq!(result, [5, 5, 7, 7]);
    assert_eq!(kernel.try_run(&[], &[1], &[]), CL_INVALID_KERNEL_ARGS, "its argument is freed");
}

/// It would hang if the launch ran inside the enqueue, or waited for a flush.
#[test]
fn a_small_kernel_talks_with_the_host_through_its_own_memory() {
    let rig = Rig::new();
    let (kernel, flags) = (rig.kernel(AWAIT_HOST), [AtomicI32::new(1), AtomicI32::new(0)]);
    ok!(clSetKernelArgSVMPointer(kernel.handle.raw, 0, flags.as_ptr().cast()));
    assert_eq!(kernel.try_run(&[], &[1], &[]), CL_COMPLETE);

    flags.iter().for_each(|flag| flag.store(0, Ordering::SeqCst));
    launch(&rig.queue, &kernel, 1, &[]);
    flags[0].store(1, Ordering::SeqCst);
    eventually("the kernel's answer", || flags[1].load(Ordering::SeqCst) == 1);
    ok!(clFinish(rig.queue.raw));
}

#[test]
fn a_wait_is_not_held_up_by_another_queue_s_endless_kernel() {
    in_own_process(&[("GANTRY_THREADS", "1")], || {
        let rig = Rig::new();
        let (kernel, other_queue) = (rig.kernel(AWAIT_HOST), rig.new_queue(0));
        let [stuck, free] = [0, 1].map(|go| [AtomicI32::new(go), AtomicI32::new(0)]);
        ok!(clSetKernelArgSVMPointer(kernel.handle.raw, 0, stuck.as_ptr().cast()));
        let endless = launch(&other_queue, &kernel, 1, &[]);
        eventually("the start", || status(&endless) == CL_RUNNING);
        ok!(clSetKernelArgSVMPointer(kernel.handle.raw, 0, free.as_ptr().cast()));
        assert_eq!(kernel.try_run(&[], &[1], &[]), CL_COMPLETE);
        stuck[0].store(1, Ordering::SeqCst);
        ok!(clFinish(other_queue.raw));
    });
}

#[test]
fn a_buffer_made_from_an_allocation_must_fit_in_it() {
    let rig = Rig::new();
    let shared = allocate(&rig, 256);
    for flags in [CL_MEM_USE_HOST_PTR, CL_MEM_COPY_HOST_PTR, CL_MEM_COPY_HOST_PTR | CL_MEM_ALLOC_HOST_PTR] {
        let refusal = |(offset, size)| {
            let buffer =
                create!(clCreateBuffer(rig.context.raw, flags, size, shared.wrapping_byte_add(offset)));
            buffer.map(|buffer| rig.adopt_buffer::<u8>(buffer)).err()
        };
        assert_eq!([(0, 256), (128, 128), (255, 1)].map(refusal), [None; 3]);
        assert_eq!([(0, 257), (128, 129), (256, 1)].map(refusal), [Some(CL_INVALID_BUFFER_SIZE); 3]);
    }
}

/// The sanitizer shows what the compiler is told: it refuses all memory that the launch does not describe.
#[test]
fn a_launch_admits_to_the_memory_that_the_application_has_declared() {
    in_own_process(&[("GANTRY_SANITIZE", "1")], || {
        let (rig, target) = (Rig::new(), AtomicI32::new(0));
        let kernel = rig.kernel("kernel void k(global ulong *address) { ++*(global int *)*address; }");
        let (address, shared) = (target.as_ptr().expose_provenance(), allocate(&rig, 8));
        let declare = |key, value: &dyn Argument| {
            let (size, value) = value.size_and_value();
            ok!(clSetKernelExecInfo(kernel.handle.raw, key, size, value));
        };
        let runs = || kernel.try_run(&[], &[1], &[]) == CL_COMPLETE;
        let plain = rig.buffer(&[address]);
        kernel.set_all(&[&plain]);
        declare(CL_KERNEL_EXEC_INFO_SVM_FINE_GRAIN_SYSTEM, &CL_TRUE);
        assert!(runs());
        declare(CL_KERNEL_EXEC_INFO_SVM_FINE_GRAIN_SYSTEM, &CL_FALSE);
        declare(CL_KERNEL_EXEC_INFO_SVM_PTRS, &address);
        assert!(runs());
        declare(CL_KERNEL_EXEC_INFO_SVM_PTRS, &[0usize; 0]);
        assert!(!runs());

        // SAFETY: the allocation holds one word, and no command uses it.
        unsafe { *shared.cast() = address };
        let over_shared = create!(clCreateBuffer(rig.context.raw, CL_MEM_USE_HOST_PTR, 8, shared)).unwrap();
        let over_shared = rig.adopt_buffer::<usize>(over_shared);
        kernel.set_all(&[&over_shared]);
        assert!(runs());
        assert_eq!(target.into_inner(), 3);
    });
}

#[test]
fn a_stored_pointer_reaches_all_of_a_large_array() {
    let (rig, far) = (Rig::new(), 5_usize << 29);
    // Only the pages that the kernel writes are ever touched.
    let mut array = vec![0_u8; far + 64];
    let view = rig.buffer(&[array.as_mut_ptr() as u64]);
    for store in
        ["v->data[i ^ 1] = 1;", "if (i & 1) v->data[(uint)i] += 2;", "((global uchar *)v->word)[i ^ 2] += 4;"]
    {
        let kernel = rig.kernel(&format!(
            "typedef union {{ global uchar *data; ulong word; }} View;
             kernel void k(global const View *v) {{ size_t i = get_global_id(0); {store} }}"
        ));
        kernel.set_all(&[&view]);
        assert_eq!(kernel.try_run(&[far], &[64], &[]), CL_COMPLETE);
    }
    assert_eq!(array[far..], [5, 7].repeat(32));
}

#[test]
fn a_pointer_argument_may_lead_to_a_variable_of_the_program() {
    let rig = Rig::new();
    let source = "global int counter;
        kernel void find(global ulong *out) { *out = (ulong)&counter; }
        kernel void both(global int *p, global ulong *out) { counter = 1; *p = 2; *out = counter; }";
    let (program, out) = (rig.program(source, "-cl-std=CL3.0"), rig.zeroed::<u64>(1));
    program.kernel("find").run(&[1], &[&out]);
    let both = program.kernel("both");
    ok!(clSetKernelArgSVMPointer(both.handle.raw, 0, out.read()[0] as *const c_void));
    assert_eq!(both.set(1, &out), CL_SUCCESS);
    assert_eq!(both.try_run(&[], &[1], &[]), CL_COMPLETE);
    assert_eq!(out.read(), [2]);
}
