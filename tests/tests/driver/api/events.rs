use super::*;
use std::ffi::c_void;
use std::sync::Mutex;

fn marker(queue: &Owned, waits: &[&Owned]) -> Owned {
    after(waits, |count, list, event| cl!(clEnqueueMarkerWithWaitList(queue.raw, count, list, event)))
}

#[test]
fn an_out_of_order_queue_orders_only_by_events_and_barriers() {
    let rig = Rig::new();
    let (queue, gate) = (rig.new_queue(CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE), rig.user_event());
    let (kernel, data) = (rig.kernel(ADD), rig.buffer(&[0]));
    kernel.set_all(&[&data, &1]);
    let gated = launch(&queue, &kernel, 1, &[&gate]);
    let all_so_far = marker(&queue, &[]);
    let free = launch(&queue, &kernel, 1, &[]);
    ok!(clWaitForEvents(1, &free.raw));
    ok!(clEnqueueBarrier(queue.raw));
    let barred = launch(&queue, &kernel, 1, &[]);
    assert_eq!([&gated, &all_so_far, &barred].map(status), [CL_QUEUED; 3]);
    assert_eq!(data.read(), [1]);

    ok!(clSetUserEventStatus(gate.raw, CL_COMPLETE));
    ok!(clFinish(queue.raw));
    assert_eq!([&gated, &all_so_far, &barred].map(status), [CL_COMPLETE; 3]);
    assert_eq!(data.read(), [3]);
}

#[test]
fn failure_follows_wait_lists_and_not_a_queue_s_order() {
    let rig = Rig::new();
    let gate = rig.user_event();
    let waiting = marker(&rig.queue, &[&gate]);
    let behind = marker(&rig.queue, &[]);
    ok!(clSetUserEventStatus(gate.raw, -7));
    let late = marker(&rig.queue, &[&waiting]);
    ok!(clFinish(rig.queue.raw));
    let failed = CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST;
    assert_eq!([&gate, &waiting, &behind, &late].map(status), [-7, failed, CL_COMPLETE, failed]);
    assert_eq!(cl!(clSetUserEventStatus(gate.raw, CL_COMPLETE)), CL_INVALID_OPERATION);
}

#[test]
fn an_abandoned_user_event_fails_what_waits_for_it() {
    let rig = Rig::new();
    let waiting = marker(&rig.queue, &[&rig.user_event()]);
    assert_eq!(cl!(clWaitForEvents(1, &waiting.raw)), CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST);
}

#[test]
fn a_long_chain_needs_no_stack() {
    let run = |outcome| {
        let rig = Rig::new();
        let (queue, gate) = (rig.new_queue(CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE), rig.user_event());
        let last = (0..20_000).fold(marker(&queue, &[&gate]), |previous, _| marker(&queue, &[&previous]));
        ok!(clSetUserEventStatus(gate.raw, outcome));
        ok!(clFinish(queue.raw));
        status(&last).signum()
    };
    let small_stack = std::thread::Builder::new().stack_size(128 << 10);
    assert_eq!(small_stack.spawn(move || [0, -1].map(run)).unwrap().join().unwrap(), [0, -1]);
}

#[test]
fn callbacks_come_once_each_in_the_order_of_the_statuses() {
    static SEEN: Mutex<Vec<cl_int>> = Mutex::new(Vec::new());
    extern "C" fn note(_: cl_event, status: cl_int, _: *mut c_void) {
        SEEN.lock().unwrap().push(status);
    }
    let rig = Rig::new();
    let gate = rig.user_event();
    let event = marker(&rig.queue, &[&gate]);
    for awaited in [CL_COMPLETE, CL_SUBMITTED, CL_RUNNING] {
        ok!(clSetEventCallback(event.raw, awaited, Some(note), null_mut()));
    }
    assert_eq!(cl!(clSetEventCallback(event.raw, CL_QUEUED, Some(note), null_mut())), CL_INVALID_VALUE);
    drop(event);
    ok!(clSetUserEventStatus(gate.raw, CL_COMPLETE));
    eventually("three callbacks", || SEEN.lock().unwrap().len() == 3);
    assert_eq!(*SEEN.lock().unwrap(), [CL_SUBMITTED, CL_RUNNING, CL_COMPLETE]);
}

#[test]
fn profiling_times_are_ordered_and_need_a_finished_command() {
    let rig = Rig::new();
    let (queue, gate) = (rig.new_queue(CL_QUEUE_PROFILING_ENABLE), rig.user_event());
    let time = |event: &Owned, key| info!(u64, clGetEventProfilingInfo(event.raw, key)).map(|time| time[0]);
    let events = [marker(&queue, &[]), marker(&queue, &[&gate])];
    assert_eq!(time(&events[1], CL_PROFILING_COMMAND_QUEUED), Err(CL_PROFILING_INFO_NOT_AVAILABLE));
    ok!(clSetUserEventStatus(gate.raw, CL_COMPLETE));
    ok!(clFinish(queue.raw));
    let keys = CL_PROFILING_COMMAND_QUEUED..=CL_PROFILING_COMMAND_COMPLETE;
    assert!(events.iter().flat_map(|event| keys.clone().map(|key| time(event, key).unwrap())).is_sorted());
    for untimed in [gate, marker(&rig.queue, &[])] {
        assert_eq!(time(&untimed, CL_PROFILING_COMMAND_END), Err(CL_PROFILING_INFO_NOT_AVAILABLE));
    }
}

#[test]
fn objects_of_another_context_are_refused() {
    let (rig, other) = (Rig::new(), Rig::new());
    let (own, foreign) = (marker(&rig.queue, &[]), marker(&other.queue, &[]));
    assert_eq!(
        cl!(clEnqueueMarkerWithWaitList(rig.queue.raw, 1, &foreign.raw, null_mut())),
        CL_INVALID_CONTEXT
    );
    assert_eq!(cl!(clWaitForEvents(2, [own.raw, foreign.raw].as_ptr())), CL_INVALID_CONTEXT);
    assert_eq!(rig.kernel(ADD).set(0, &other.buffer(&[0])), CL_INVALID_CONTEXT);
}
