//! Builds, compilations and links that run in the background, because they were given a callback.

use super::*;
use std::ffi::{CStr, c_void};
use std::sync::mpsc::{Receiver, SyncSender, sync_channel};

/// Sends the number of kernels that the callback finds in its program, if it has an executable.
unsafe extern "C" fn announce(program: cl_program, sender: *mut c_void) {
    // SAFETY: `listener` made the box, for one call.
    let sender = unsafe { Box::from_raw(sender.cast::<SyncSender<Option<usize>>>()) };
    let _ = sender
        .send(info!(usize, clGetProgramInfo(program, CL_PROGRAM_NUM_KERNELS)).ok().map(|count| count[0]));
}

/// The callback cannot end before the test receives, so a call that waited for it would hang.
fn listener() -> (*mut c_void, Receiver<Option<usize>>) {
    let (sender, receiver) = sync_channel(0);
    (Box::into_raw(Box::new(sender)).cast(), receiver)
}

fn start_build(program: &Program<'_>, options: &CStr) -> Receiver<Option<usize>> {
    let (sender, receiver) = listener();
    ok!(clBuildProgram(program.handle.raw, 0, null(), options.as_ptr(), Some(announce), sender));
    receiver
}

fn assert_adds(rig: &Rig, program: &Program<'_>) {
    let data = rig.buffer(&[1, 2]);
    program.only_kernel().run(&[2], &[&data, &1]);
    assert_eq!(data.read(), [2, 3]);
}

#[test]
fn the_callback_follows_success_and_failure_even_after_a_release() {
    let rig = Rig::new();
    for (source, kernels) in [(ADD, Some(1)), ("nonsense", None)] {
        let ended = start_build(&rig.source(source), c"");
        assert_eq!(ended.recv(), Ok(kernels));
    }
}

#[test]
fn calls_that_need_the_result_wait_for_it() {
    let rig = Rig::new();
    let (good, bad) = (rig.source(ADD), rig.source("nonsense"));
    let ended = [start_build(&good, c""), start_build(&good, c"-DAGAIN"), start_build(&bad, c"")];
    assert_adds(&rig, &good);
    let status = info!(cl_int, clGetProgramBuildInfo(bad.handle.raw, rig.device, CL_PROGRAM_BUILD_STATUS));
    assert_eq!(status, Ok(vec![CL_BUILD_ERROR]));
    assert!(bad.log().contains("error"));
    assert_eq!(ended.map(|ended| ended.recv()), [Ok(Some(1)), Ok(Some(1)), Ok(None)]);
}

#[test]
fn a_link_waits_for_its_inputs() {
    let (rig, (on_compile, compiled), (on_link, linked)) = (Rig::new(), listener(), listener());
    let object = rig.source(ADD);
    let raw = object.handle.raw;
    ok!(clCompileProgram(raw, 0, null(), null(), 0, null(), null_mut(), Some(announce), on_compile));
    let program =
        create!(clLinkProgram(rig.context.raw, 0, null(), null(), 1, &raw, Some(announce), on_link));
    assert_adds(&rig, &rig.adopt_program(program.unwrap()));
    assert_eq!((compiled.recv(), linked.recv()), (Ok(None), Ok(Some(1))));
}

#[test]
fn bad_options_are_refused_by_the_call_itself() {
    unsafe extern "C" fn ignore(_: cl_program, _: *mut c_void) {}
    let rig = Rig::new();
    let program = rig.source(ADD);
    let options = c"-no-such-option".as_ptr();
    let code = cl!(clBuildProgram(program.handle.raw, 0, null(), options, Some(ignore), null_mut()));
    assert_eq!(code, CL_INVALID_BUILD_OPTIONS);
}
