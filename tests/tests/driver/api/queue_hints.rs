//! `cl_khr_priority_hints` and `cl_khr_throttle_hints`.

use super::*;

fn hinted(rig: &Rig, name: u64, value: cl_uint) -> Result<Owned, cl_int> {
    let list = [name, value.into(), 0];
    let queue = create!(clCreateCommandQueueWithProperties(rig.context.raw, rig.device, list.as_ptr()))?;
    Ok(Owned::new(queue, api().clReleaseCommandQueue))
}

#[test]
fn a_hint_is_high_medium_or_low() {
    let rig = Rig::new();
    for name in [CL_QUEUE_PRIORITY_KHR, CL_QUEUE_THROTTLE_KHR] {
        let codes = [0, 1, 2, 3, 4].map(|value| hinted(&rig, name, value).err());
        assert_eq!(codes, [Some(CL_INVALID_VALUE), None, None, Some(CL_INVALID_VALUE), None]);
    }
}

#[test]
fn ready_commands_of_a_higher_priority_start_first() {
    in_own_process(&[("GANTRY_THREADS", "1")], || {
        let rig = Rig::new();
        let (mut flags, digits) = ([0i32; 2], rig.zeroed::<i32>(1));
        let (blocker, flags) = (rig.kernel(AWAIT_HOST), flags.as_mut_ptr());
        ok!(clSetKernelArgSVMPointer(blocker.handle.raw, 0, flags.cast()));
        let running = launch(&rig.queue, &blocker, 1, &[]);
        eventually("the only worker is busy", || status(&running) == CL_RUNNING);

        // Its loop keeps it from running in the call.
        let append = rig.kernel(
            "kernel void append(global int *p, int n) { *p *= 10; while (n--) ++*(volatile global int *)p; }",
        );
        let priorities =
            [(CL_QUEUE_PRIORITY_LOW_KHR, 3), (CL_QUEUE_PRIORITY_MED_KHR, 2), (CL_QUEUE_PRIORITY_HIGH_KHR, 1)];
        let events = priorities.map(|(priority, digit)| {
            append.set_all(&[&digits, &digit]);
            launch(&hinted(&rig, CL_QUEUE_PRIORITY_KHR, priority).unwrap(), &append, 1, &[])
        });
        // SAFETY: the flags live until the end of the test.
        unsafe { flags.write_volatile(1) };
        eventually("all have run", || events.iter().all(|event| status(event) == CL_COMPLETE));
        assert_eq!(digits.read(), [123]);
    });
}

#[test]
fn a_low_throttle_keeps_a_command_to_half_of_the_threads() {
    let path = format!("{}/throttle.json", env!("CARGO_TARGET_TMPDIR"));
    in_own_process(&[("GANTRY_THREADS", "2"), ("GANTRY_TRACE", &path)], || {
        let rig = Rig::new();
        let queue = hinted(&rig, CL_QUEUE_THROTTLE_KHR, CL_QUEUE_THROTTLE_LOW_KHR).unwrap();
        let (kernel, data) = (rig.kernel(ADD), rig.zeroed::<i32>(1 << 22));
        kernel.set_all(&[&data, &1]);
        launch(&queue, &kernel, 1 << 22, &[]);
        ok!(clFinish(queue.raw));
    });
    assert_eq!(std::fs::read_to_string(path).unwrap().matches(r#""cat":"work","name":"add""#).count(), 1);
}
