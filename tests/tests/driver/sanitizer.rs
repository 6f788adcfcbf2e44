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
