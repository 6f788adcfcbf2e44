//! The sanitizer as an application meets it. The kernel files test each kind of fault.

use gantry_tests::*;
use std::ptr::null_mut;

fn sanitized(body: impl FnOnce()) -> String {
    String::from_utf8(in_own_process(&[("GANTRY_SANITIZE", "1")], body).stderr).unwrap()
}

#[test]
fn a_fault_fails_each_command_but_is_reported_once() {
    let report = sanitized(|| {
        let rig = Rig::new();
        let data = rig.zeroed::<i32>(63);
        let kernel = rig.kernel("kernel void mark(global int *out) {\n    out[get_global_id(0)] = 1;\n}");
        kernel.set_all(&[&data]);
        assert!(kernel.try_run(&[], &[64], &[16]) < 0);
        assert!(kernel.try_run(&[], &[128], &[16]) < 0);
        assert_eq!(kernel.try_run(&[], &[63], &[]), CL_SUCCESS);
        assert_eq!(data.read(), [1; 63]);
    });
    let lines: Vec<_> = report.lines().collect();
    assert!(lines[0].starts_with("<source>:2:"), "{report}");
    assert!(
        lines[0].ends_with("write of 4 bytes at offset 252 of global argument 0 'out' (252 bytes)"),
        "{report}"
    );
    assert_eq!(lines[1], "    2 |     out[get_global_id(0)] = 1;");
    assert_eq!(lines[3..], ["      = in kernel 'mark', global id (63), local id (15), group (3)"]);
}

#[test]
fn a_read_only_buffer_is_not_written() {
    let report = sanitized(|| {
        let rig = Rig::new();
        let data = create!(clCreateBuffer(rig.context.raw, CL_MEM_READ_ONLY, 64, null_mut())).unwrap();
        let data = rig.adopt_buffer::<i32>(data);
        let kernel = rig.kernel("kernel void k(global int *out) { out[get_global_id(0)] = 1; }");
        kernel.set_all(&[&data]);
        assert!(kernel.try_run(&[], &[16], &[]) < 0);
    });
    assert!(report.starts_with("<source>:1:") && report.contains("which is read-only"), "{report}");
}

#[test]
fn freed_shared_memory_is_seen_as_an_argument_and_through_a_pointer() {
    let report = sanitized(|| {
        let rig = Rig::new();
        let [table, data] = [8, 64].map(|size| cl!(clSVMAlloc(rig.context.raw, CL_MEM_READ_WRITE, size, 0)));
        // SAFETY: the device is the host, and the allocation holds one pointer.
        unsafe { table.cast::<usize>().write(data.addr()) };
        let direct = rig.kernel("kernel void k(global int *p) { p[get_global_id(0)] = 1; }");
        let indirect =
            rig.kernel("kernel void k(global ulong *p) {\n ((global int *)*p)[get_global_id(0)] = 1; }");
        ok!(clSetKernelArgSVMPointer(direct.handle.raw, 0, data));
        ok!(clSetKernelArgSVMPointer(indirect.handle.raw, 0, table));
        assert_eq!([&direct, &indirect].map(|kernel| kernel.try_run(&[], &[16], &[])), [CL_SUCCESS; 2]);
        cl!(clSVMFree(rig.context.raw, data));
        assert!([&direct, &indirect].iter().all(|kernel| kernel.try_run(&[], &[16], &[]) < 0));
        cl!(clSVMFree(rig.context.raw, table));
    });
    let freed: Vec<_> =
        report.lines().filter(|line| line.ends_with("(64 bytes), which has been freed")).collect();
    assert_eq!(
        freed.iter().map(|line| &line[..11]).collect::<Vec<_>>(),
        ["<source>:1:", "<source>:2:"],
        "{report}"
    );
}

#[test]
fn objects_that_are_never_released_are_listed_at_exit() {
    let report = sanitized(|| {
        let rig = Rig::new();
        std::mem::forget([rig.zeroed::<u8>(100), rig.zeroed::<u8>(100)]);
        cl!(clSVMAlloc(rig.context.raw, CL_MEM_READ_WRITE, 24, 0));
    });
    assert_eq!(
        report,
        "gantry: never released:\n      1 x SVM allocation of 24 bytes\n      2 x buffer of 100 bytes\n"
    );
}

const COUNT: &str =
    "kernel void count(global int *total) {\n    int seen = *total;\n    *total = seen + 1;\n}";

fn status_of_count() -> cl_int {
    let rig = Rig::new();
    let (kernel, total) = (rig.kernel(COUNT), rig.buffer(&[0]));
    kernel.set_all(&[&total]);
    kernel.try_run(&[], &[64], &[])
}

#[test]
fn a_race_in_global_memory_is_a_warning_that_names_both_accesses() {
    let report = sanitized(|| assert_eq!(status_of_count(), CL_SUCCESS));
    assert!(report.starts_with("<source>:3:5: warning: racing write of 4 bytes at offset 0"), "{report}");
    assert!(
        report.contains("also reads\n") && report.contains("the other access is at <source>:2:16\n"),
        "{report}"
    );
}

#[test]
fn a_warning_fails_its_command_if_asked() {
    let output = in_own_process(&[("GANTRY_SANITIZE", "strict")], || assert!(status_of_count() < 0));
    assert!(output.stderr.starts_with(b"<source>:3:5: error: racing write"));
}

#[test]
fn a_check_that_is_not_listed_is_not_made() {
    let environment = [("GANTRY_SANITIZE", "strict"), ("GANTRY_SANITIZE_CHECKS", "unwritten, division")];
    assert_eq!(in_own_process(&environment, || assert_eq!(status_of_count(), CL_SUCCESS)).stderr, b"");
}

#[test]
fn one_buffer_in_two_arguments_can_race_but_two_launches_cannot() {
    let report = sanitized(|| {
        let rig = Rig::new();
        let (a, b) = (rig.buffer(&[1; 64]), rig.buffer(&[2; 64]));
        let kernel = rig.kernel("kernel void k(global int *to, global int *from) { int i = get_global_id(0); to[i] = from[63 - i] + 1; }");
        for _ in 0..70 {
            kernel.run(&[64], &[&a, &b]);
            kernel.run(&[64], &[&b, &a]);
        }
        eprintln!("quiet so far");
        kernel.run(&[64], &[&a, &a]);
    });
    assert!(
        report.starts_with("quiet so far\n<source>:1:") && report.contains("warning: racing"),
        "{report}"
    );
}

#[test]
fn a_read_of_a_buffer_is_reported_until_a_command_or_kernel_has_written_there() {
    let report = sanitized(|| {
        let rig = Rig::new();
        let (queue, out) = (rig.queue.raw, rig.buffer(&[0; 64]));
        let fresh = || create!(clCreateBuffer(rig.context.raw, 0, 256, null_mut())).unwrap();
        let [data, mapped] = [fresh(), fresh()].map(|raw| (raw, rig.adopt_buffer::<i32>(raw)));
        let copy = rig.kernel("kernel void k(global int *to, global int *from) {\n to[get_global_id(0)] =\n from[get_global_id(0)]; }");
        let (word, none) = (std::ptr::from_ref(&7i32).cast(), std::ptr::null());
        copy.run(&[16], &[&data.1, &out]);
        ok!(clEnqueueFillBuffer(queue, data.0, word, 4, 68, 92, 0, none, null_mut()));
        ok!(clEnqueueWriteBuffer(queue, data.0, CL_TRUE, 64, 4, word, 0, none, null_mut()));
        copy.run(&[40], &[&out, &data.1]);
        let pointer =
            create!(clEnqueueMapBuffer(queue, mapped.0, CL_TRUE, CL_MAP_WRITE, 0, 256, 0, none, null_mut()));
        ok!(clEnqueueUnmapMemObject(queue, mapped.0, pointer.unwrap(), 0, none, null_mut()));
        copy.run(&[64], &[&out, &mapped.1]);
        eprintln!("quiet so far");
        copy.run(&[64], &[&out, &data.1]);
    });
    let expected =
        "warning: uninitialised read of 4 bytes at offset 160 of global argument 1 'from' (256 bytes)\n";
    assert!(report.starts_with("quiet so far\n<source>:3:") && report.contains(expected), "{report}");
}
