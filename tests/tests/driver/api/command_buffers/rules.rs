//! Recording, updates, lifetimes and misuse.

use super::*;

#[test]
fn a_replay_runs_what_was_recorded_whatever_happens_to_the_kernel() {
    let rig = Rig::new();
    let (recorder, kernel) = (Recorder::new(&rig), rig.kernel(ADD));
    let (data, copy) = (rig.zeroed::<i32>(64), rig.zeroed::<i32>(64));
    assert_eq!(recorder.fill(&data, 5, 32), CL_SUCCESS);
    for step in [1, 10, 100] {
        kernel.set_all(&[&data, &step]);
        recorder.launch(&kernel, over(&[64])).unwrap();
    }
    recorder.launch(&kernel, over(&[0])).unwrap();
    assert_eq!([recorder.copy(&data, &copy, 64), recorder.finalize()], [CL_SUCCESS; 2]);
    kernel.set_all(&[&copy, &-1]);
    drop(kernel);
    // Enough for the kernel to get better code on the way.
    for _ in 0..3000 {
        assert_eq!(recorder.try_enqueue(0, null(), null_mut()), CL_SUCCESS);
    }
    assert_eq!(copy.read(), [[116; 32], [333_000; 32]].concat());
}

#[test]
fn everything_may_be_released_while_a_replay_waits() {
    const ITEMS: usize = 1 << 20;
    let rig = Rig::new();
    let (result, gate) = (rig.zeroed::<i32>(ITEMS), rig.user_event());
    let (queue, kernel, data) = (rig.new_queue(0), rig.kernel(ADD), rig.zeroed::<i32>(ITEMS));
    let recorder = Recorder::on(&rig, &queue, MUTABLE).unwrap();
    kernel.set_all(&[&data, &7]);
    let (_, command) = recorder.launch(&kernel, over(&[ITEMS])).unwrap();
    assert_eq!([recorder.copy(&data, &result, ITEMS), recorder.finalize()], [CL_SUCCESS; 2]);
    drop((queue, kernel, data));
    let (done, stale) = (recorder.enqueue(&[&gate]), recorder.raw);
    drop(recorder);
    assert_eq!(extension!(rig, clFinalizeCommandBufferKHR_t(stale)), CL_INVALID_COMMAND_BUFFER_KHR);
    let key = CL_MUTABLE_DISPATCH_DIMENSIONS_KHR;
    let code = extension!(rig, clGetMutableCommandInfoKHR_t(command, key, 0, null_mut(), null_mut()));
    assert_eq!(code, CL_INVALID_MUTABLE_COMMAND_KHR);
    ok!(clSetUserEventStatus(gate.raw, CL_COMPLETE));
    ok!(clWaitForEvents(1, &done.raw));
    assert!(result.read() == vec![7; ITEMS]);
}

#[test]
fn an_update_changes_only_later_replays_and_is_whole_or_nothing() {
    let rig = Rig::new();
    let (recorder, kernel, gate) = (Recorder::new(&rig), rig.kernel(ADD), rig.user_event());
    let (first, second) = (rig.zeroed::<i32>(4), rig.zeroed::<i32>(4));
    let (_, command) = recorder.launch(&kernel, over(&[2])).unwrap();
    assert_eq!(recorder.set(command, 1, &1), CL_INVALID_OPERATION);
    assert_eq!([recorder.finalize(), recorder.set(command, 0, &first)], [CL_SUCCESS; 2]);
    assert_eq!(recorder.state(), CL_COMMAND_BUFFER_STATE_FINALIZED_KHR);
    assert_eq!(recorder.try_enqueue(0, null(), null_mut()), CL_INVALID_OPERATION);
    assert_eq!(recorder.set(command, 1, &1), CL_SUCCESS);
    assert_eq!(recorder.state(), CL_COMMAND_BUFFER_STATE_EXECUTABLE_KHR);
    let _waiting = recorder.enqueue(&[&gate]);

    let moved =
        cl_mutable_dispatch_config_khr { global_work_offset: &1, global_work_size: &3, ..no_change(command) };
    assert_eq!([recorder.set(command, 0, &second), recorder.update(&[moved])], [CL_SUCCESS; 2]);
    let shrunk = cl_mutable_dispatch_config_khr { global_work_size: &1, ..no_change(command) };
    let wrong = cl_mutable_dispatch_config_khr { local_work_size: &0, ..no_change(command) };
    assert_eq!(recorder.update(&[shrunk, wrong]), CL_INVALID_WORK_GROUP_SIZE);
    let _also_waiting = recorder.enqueue(&[]);
    ok!(clSetUserEventStatus(gate.raw, CL_COMPLETE));
    assert_eq!((first.read(), second.read()), (vec![1, 1, 0, 0], vec![0, 1, 1, 1]));
    assert_eq!([recorder.set(command, 1, &10), recorder.run()], [CL_SUCCESS; 2]);
    assert_eq!(second.read(), [0, 11, 11, 11]);
}

#[test]
fn replays_of_one_buffer_may_overlap() {
    let rig = Rig::new();
    let queue = rig.new_queue(CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE);
    let flags = [CL_COMMAND_BUFFER_FLAGS_KHR, CL_COMMAND_BUFFER_SIMULTANEOUS_USE_KHR, 0];
    let (recorder, count) = (Recorder::on(&rig, &queue, &flags).unwrap(), rig.zeroed::<i32>(1));
    let kernel = rig.kernel("kernel void count(global int *n) { atomic_inc(n); }");
    kernel.set_all(&[&count]);
    recorder.launch(&kernel, over(&[100_000])).unwrap();
    assert_eq!(recorder.finalize(), CL_SUCCESS);
    let _events: Vec<_> = (0..50).map(|_| recorder.enqueue(&[])).collect();
    ok!(clFinish(queue.raw));
    assert_eq!(count.read(), [5_000_000]);
}

#[test]
fn misuse_earns_its_code_and_records_nothing() {
    let (rig, other) = (Rig::new(), Rig::new());
    assert_eq!(
        Recorder::on(&rig, &rig.queue, &[CL_COMMAND_BUFFER_FLAGS_KHR, 1 << 9, 0]).err(),
        Some(CL_INVALID_VALUE)
    );
    let (fixed, recorder) = (Recorder::on(&rig, &rig.queue, &[]).unwrap(), Recorder::new(&rig));
    let (kernel, data) = (rig.kernel(ADD), rig.zeroed::<i32>(4));
    assert_eq!(fixed.launch(&kernel, over(&[4])), Err(CL_INVALID_KERNEL_ARGS));
    kernel.set_all(&[&data, &1]);
    let asserts =
        [CL_MUTABLE_DISPATCH_ASSERTS_KHR, CL_MUTABLE_DISPATCH_ASSERT_NO_ADDITIONAL_WORK_GROUPS_KHR, 0];
    for (launch, code) in [
        (over(&[]), CL_INVALID_WORK_DIMENSION),
        (Launch { local: &[3], ..over(&[4]) }, CL_INVALID_WORK_GROUP_SIZE),
        (Launch { after: &[1], ..over(&[4]) }, -1139),
        (Launch { properties: &[1, 0, 0], ..over(&[4]) }, CL_INVALID_VALUE),
        (Launch { properties: &asserts, ..over(&[4]) }, CL_INVALID_VALUE),
    ] {
        assert_eq!(recorder.launch(&kernel, launch), Err(code), "{launch:?}");
    }
    assert_eq!(recorder.fill(&data, 9, 5), CL_INVALID_VALUE);
    assert_eq!(recorder.fill(&other.zeroed(4), 9, 4), CL_INVALID_CONTEXT);
    assert_eq!(recorder.copy(&data, &data, 4), CL_MEM_COPY_OVERLAP);
    let only_size = [CL_MUTABLE_DISPATCH_UPDATABLE_FIELDS_KHR, CL_MUTABLE_DISPATCH_GLOBAL_SIZE_KHR, 0];
    let (_, command) = recorder.launch(&kernel, Launch { properties: &only_size, ..over(&[4]) }).unwrap();
    let (_, foreign) = fixed.launch(&kernel, over(&[4])).unwrap();
    assert_eq!(recorder.try_enqueue(0, null(), null_mut()), CL_INVALID_OPERATION);
    assert_eq!([fixed.finalize(), recorder.finalize()], [CL_SUCCESS; 2]);
    let refused =
        [recorder.finalize(), recorder.barrier(), recorder.set(command, 1, &2), fixed.set(foreign, 1, &2)];
    assert_eq!(refused, [CL_INVALID_OPERATION; 4]);
    assert_eq!(recorder.set(foreign, 1, &2), CL_INVALID_MUTABLE_COMMAND_KHR);
    let mut queue = other.queue.raw;
    let code =
        extension!(rig, clEnqueueCommandBufferKHR_t(1, &mut queue, recorder.raw, 0, null(), null_mut()));
    assert_eq!(code, CL_INVALID_CONTEXT);
    assert_eq!((recorder.run(), data.read()), (CL_COMPLETE, vec![1; 4]));
}

#[test]
fn the_sanitizer_fails_each_replay_at_the_faulty_kernel() {
    let output = in_own_process(&[("GANTRY_SANITIZE", "1")], || {
        let rig = Rig::new();
        let (recorder, kernel, data) = (Recorder::new(&rig), rig.kernel(ADD), rig.zeroed::<i32>(63));
        kernel.set_all(&[&data, &1]);
        let (_, command) = recorder.launch(&kernel, over(&[64])).unwrap();
        assert_eq!([recorder.fill(&data, 9, 63), recorder.finalize()], [CL_SUCCESS; 2]);
        assert!(recorder.run() < 0 && recorder.run() < 0);
        assert!(!data.read().contains(&9));
        let mended = cl_mutable_dispatch_config_khr { global_work_size: &63, ..no_change(command) };
        assert_eq!([recorder.update(&[mended]), recorder.run(), recorder.run()], [CL_SUCCESS; 3]);
        assert_eq!(data.read(), [9; 63]);
    });
    let report = String::from_utf8(output.stderr).unwrap();
    assert!(report.contains("at offset 252 of global argument 0 'p' (252 bytes)"), "{report}");
}

#[test]
fn each_replay_prints_in_order() {
    let output = in_own_process(&[], || {
        let rig = Rig::new();
        let (recorder, kernel) =
            (Recorder::new(&rig), rig.kernel("kernel void say(int n) { printf(\"<%d>\", n); }"));
        for number in [1, 2] {
            kernel.set_all(&[&number]);
            recorder.launch(&kernel, over(&[1])).unwrap();
        }
        assert_eq!([recorder.finalize(), recorder.run(), recorder.run()], [CL_SUCCESS; 3]);
    });
    assert!(String::from_utf8(output.stdout).unwrap().contains("<1><2><1><2>"));
}

#[test]
fn a_blocking_free_waits_only_for_replays_that_use_the_memory() {
    const ITEMS: usize = 1 << 20;
    let rig = Rig::new();
    let (context, gate) = (rig.context.raw, rig.user_event());
    let [used, unused] = [0; 2].map(|_| {
        extension!(rig, clDeviceMemAllocINTEL_t(context, rig.device, null(), 4 * ITEMS, 0, null_mut()))
    });
    let (recorder, kernel) = (Recorder::new(&rig), rig.kernel(ADD));
    ok!(clSetKernelArgSVMPointer(kernel.handle.raw, 0, used));
    assert_eq!(kernel.set(1, &1), CL_SUCCESS);
    recorder.launch(&kernel, over(&[ITEMS])).unwrap();
    assert_eq!(recorder.finalize(), CL_SUCCESS);
    let done = recorder.enqueue(&[&gate]);
    assert_eq!(extension!(rig, clMemBlockingFreeINTEL_t(context, unused)), CL_SUCCESS);
    ok!(clSetUserEventStatus(gate.raw, CL_COMPLETE));
    assert_eq!(extension!(rig, clMemBlockingFreeINTEL_t(context, used)), CL_SUCCESS);
    assert_eq!([status(&done), recorder.run()], [CL_COMPLETE; 2]);
}
