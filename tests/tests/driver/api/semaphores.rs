//! `cl_khr_semaphore`.

use super::*;

const BINARY: [u64; 2] = [CL_SEMAPHORE_TYPE_KHR as u64, CL_SEMAPHORE_TYPE_BINARY_KHR as u64];

fn create(rig: &Rig, properties: &[u64]) -> Result<cl_semaphore_khr, cl_int> {
    let (list, mut code) = ([properties, &[0]].concat(), 1);
    let semaphore =
        extension!(rig, clCreateSemaphoreWithPropertiesKHR_t(rig.context.raw, list.as_ptr(), &mut code));
    if code == CL_SUCCESS { Ok(semaphore) } else { Err(code) }
}

fn signal(rig: &Rig, queue: &Owned, semaphore: cl_semaphore_khr, waits: &[&Owned]) -> Owned {
    after(waits, |count, list, event| {
        extension!(rig, clEnqueueSignalSemaphoresKHR_t(queue.raw, 1, &semaphore, null(), count, list, event))
    })
}

fn wait(rig: &Rig, queue: &Owned, semaphore: cl_semaphore_khr) -> Owned {
    after(&[], |count, list, event| {
        extension!(rig, clEnqueueWaitSemaphoresKHR_t(queue.raw, 1, &semaphore, null(), count, list, event))
    })
}

fn payload(rig: &Rig, semaphore: cl_semaphore_khr) -> u64 {
    let key = CL_SEMAPHORE_PAYLOAD_KHR;
    query(|size, value, out| extension!(rig, clGetSemaphoreInfoKHR_t(semaphore, key, size, value, out)))
        .unwrap()[0]
}

#[test]
fn a_wait_pairs_with_a_signal_whichever_is_enqueued_first() {
    let rig = Rig::new();
    let (semaphore, other, gate) = (create(&rig, &BINARY).unwrap(), rig.new_queue(0), rig.user_event());
    drop(signal(&rig, &other, semaphore, &[]));
    ok!(clFinish(other.raw));
    assert_eq!(payload(&rig, semaphore), 1);
    let first = wait(&rig, &rig.queue, semaphore);
    ok!(clWaitForEvents(1, &first.raw));
    assert_eq!(payload(&rig, semaphore), 0);

    let (kernel, data) =
        (rig.kernel("kernel void step(global int *p, int n) { *p = *p * 10 + n; }"), rig.zeroed::<i32>(1));
    let second = wait(&rig, &rig.queue, semaphore);
    for (queue, digit, waits) in [(&rig.queue, 2, &[][..]), (&other, 1, &[&gate])] {
        kernel.set_all(&[&data, &digit]);
        launch(queue, &kernel, 1, waits);
    }
    signal(&rig, &other, semaphore, &[]);
    assert_eq!(extension!(rig, clReleaseSemaphoreKHR_t(semaphore)), CL_SUCCESS);
    assert!(status(&second) > CL_COMPLETE);
    ok!(clSetUserEventStatus(gate.raw, CL_COMPLETE));
    assert_eq!((data.read(), status(&second)), (vec![12], CL_COMPLETE));
}

#[test]
fn a_long_chain_between_two_queues_needs_no_stack() {
    let rig = Rig::new();
    let (semaphore, queues, gate) =
        (create(&rig, &BINARY).unwrap(), [0; 2].map(|_| rig.new_queue(0)), rig.user_event());
    signal(&rig, &queues[0], semaphore, &[&gate]);
    for queue in queues.iter().cycle().take(10_000) {
        wait(&rig, queue, semaphore);
        signal(&rig, queue, semaphore, &[]);
    }
    ok!(clSetUserEventStatus(gate.raw, CL_COMPLETE));
    ok!(clFinish(queues[1].raw));
    assert_eq!(payload(&rig, semaphore), 1);
}

#[test]
fn a_wait_fails_if_its_signal_fails_or_can_never_come() {
    let rig = Rig::new();
    let (semaphore, other, gate) = (create(&rig, &BINARY).unwrap(), rig.new_queue(0), rig.user_event());
    let waits = [0; 2].map(|_| wait(&rig, &rig.queue, semaphore));
    signal(&rig, &other, semaphore, &[&gate]);
    ok!(clSetUserEventStatus(gate.raw, -1));
    assert!(status(&waits[0]) < 0 && status(&waits[1]) > 0);
    assert_eq!(extension!(rig, clReleaseSemaphoreKHR_t(semaphore)), CL_SUCCESS);
    assert!(status(&waits[1]) < 0);
    assert_eq!(extension!(rig, clRetainSemaphoreKHR_t(semaphore)), CL_INVALID_SEMAPHORE_KHR);
}

#[test]
fn misuse_earns_its_code() {
    let (rig, other) = (Rig::new(), Rig::new());
    let (devices, device) = (CL_SEMAPHORE_DEVICE_HANDLE_LIST_KHR.into(), rig.device as u64);
    assert_eq!(create(&rig, &[]), Err(CL_INVALID_VALUE));
    assert_eq!(create(&rig, &[BINARY[0], 2]), Err(CL_INVALID_PROPERTY));
    assert_eq!(create(&rig, &BINARY.repeat(2)), Err(CL_INVALID_PROPERTY));
    assert_eq!(create(&rig, &[devices, device, device, 0]), Err(CL_INVALID_DEVICE));
    let semaphore = create(&rig, &[devices, device, 0, BINARY[0], BINARY[1]]).unwrap();
    let (fd, none) = (CL_SEMAPHORE_HANDLE_OPAQUE_FD_KHR, null_mut());
    let code =
        extension!(rig, clGetSemaphoreHandleForTypeKHR_t(semaphore, rig.device, fd, 0, none, null_mut()));
    assert_eq!(code, CL_INVALID_VALUE);
    for (queue, count, code) in [(&other.queue, 1, CL_INVALID_CONTEXT), (&rig.queue, 0, CL_INVALID_VALUE)] {
        let none = null_mut();
        assert_eq!(
            extension!(
                rig,
                clEnqueueWaitSemaphoresKHR_t(queue.raw, count, &semaphore, null(), 0, null(), none)
            ),
            code
        );
    }
}
