use crate::Folder;

/// Launches each kernel as often as its argument says, in itself and in a fork, and ends as `argv[2]` says.
const HOST: &str = r##"
#define CL_TARGET_OPENCL_VERSION 300
#include <CL/cl.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

int main(int argc, char **argv) {
    cl_platform_id platform;
    cl_device_id device;
    clGetPlatformIDs(1, &platform, NULL);
    clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL);
    cl_context context = clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
    cl_command_queue queue = clCreateCommandQueueWithProperties(context, device, NULL, NULL);
    const char *source = "#include \"k.cl\"";
    cl_program program = clCreateProgramWithSource(context, 1, &source, NULL, NULL);
    if (clBuildProgram(program, 1, &device, "-I .", NULL, NULL)) return 1;
    static int zeros[4096];
    cl_mem buffer = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, sizeof zeros, zeros, NULL);
    cl_kernel kernel = clCreateKernel(program, argv[1], NULL);
    clSetKernelArg(kernel, 0, sizeof buffer, &buffer);
    size_t items = 64;
    for (int launch = 0; launch < 3; launch++) {
        if (launch == 2 && !strcmp(argv[2], "fork") && fork()) wait(NULL);
        if (clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &items, NULL, 0, NULL, NULL) || clFinish(queue)) return 1;
    }
    if (!strcmp(argv[2], "kill")) raise(SIGKILL);
    _exit(0);
}
"##;

fn launches(report: &str, kernel: &str) -> u32 {
    let mut rows = report.lines().map(|line| line.split_whitespace().collect::<Vec<_>>());
    rows.find(|row| row.get(8) == Some(&kernel)).expect(report)[3].parse().unwrap()
}

#[test]
fn a_profile_sums_every_process_however_it_ends() {
    let source = "kernel void lookup(global int *p) {\n    p[64 + get_global_id(0)] = p[p[get_global_id(0)]];\n}\n\
        kernel void locked(global int *lock) {\n    while (atomic_xchg(lock, 1)) {}\n    atomic_xchg(lock, 0);\n}\n";
    let folder = Folder::with_host("profile", HOST, source);
    let script = "./host lookup fork; ./host locked exit; ./host lookup kill; exit 7";
    let report = folder.expect(&["run", "--profile", "--", "sh", "-c", script], 7, &["share"]);
    assert_eq!([launches(&report, "lookup"), launches(&report, "locked")], [7, 3]);

    let texts = ["gathered:\n", "k.cl:2: p[64 + get_global_id(0)] = ", "move one element a lane"];
    folder.expect(&["run", "--profile", "--", "./host", "lookup", "kill"], 137, &texts);
    folder.expect(&["run", "--profile", "--sanitize", "--", "./host", "lookup", "exit"], 0, &["  lookup\n"]);
    folder.expect(&["run", "--profile", "--", "./host", "locked", "exit"], 0, &["the loop at ./k.cl:5"]);
}

#[test]
fn code_from_the_disk_cache_is_explained_too() {
    let body = "    sum = sum * 3 + (sum >> 7);\n".repeat(4000);
    let source = format!(
        "kernel void large(global int *p) {{\n    uint sum = p[p[get_global_id(0)]];\n{body}    p[64 + get_global_id(0)] = sum;\n}}"
    );
    let folder = Folder::with_host("cached profile", HOST, &source);
    let arguments = ["run", "--profile", "--", "env", "GANTRY_CACHE_MB=100", "./host", "large", "exit"];
    let is_cached = || folder.expect(&arguments, 0, &["k.cl:2: uint sum"]).contains("from the disk cache");
    assert_eq!([is_cached(), is_cached()], [false, true]);
}

#[test]
fn a_profile_passes_signals_on_and_leaves_no_files() {
    let folder = Folder::new("profile signals", &[]);
    folder.expect(&["run", "--profile", "--", "./absent"], 127, &["cannot run ./absent"]);
    let script =
        "echo $GANTRY_PROFILE; trap 'exit 9' TERM; kill -INT $PPID; kill $PPID; while :; do sleep 0.1; done";
    let report = folder.expect(&["run", "--profile", "--", "sh", "-c", script], 9, &["no kernel ran"]);
    let files = std::path::Path::new(report.lines().next().unwrap());
    assert!(files.is_absolute() && !files.exists());
}
