//! gdb, perf and crashes, with a host that builds a source from a string.

use crate::Folder;

const HOST: &str = r#"
#define CL_TARGET_OPENCL_VERSION 300
#include <CL/cl.h>
#include <stdio.h>

int main(int argc, char **argv) {
    static char source[4096];
    static int data[64];
    const char *text = source;
    size_t items = 64, group = 16;
    int factor = 5;
    fread(source, 1, sizeof source - 1, fopen("k.cl", "r"));
    cl_context context = clCreateContextFromType(NULL, CL_DEVICE_TYPE_CPU, NULL, NULL, NULL);
    cl_device_id device;
    clGetContextInfo(context, CL_CONTEXT_DEVICES, sizeof device, &device, NULL);
    cl_command_queue queue = clCreateCommandQueueWithProperties(context, device, NULL, NULL);
    cl_program program = clCreateProgramWithSource(context, 1, &text, NULL, NULL);
    if (clBuildProgram(program, 0, NULL, argc > 1 ? argv[1] : "", NULL, NULL)) return 1;
    cl_kernel kernel = clCreateKernel(program, "step_all", NULL);
    cl_mem buffer = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, sizeof data, data, NULL);
    clSetKernelArg(kernel, 0, sizeof buffer, &buffer);
    clSetKernelArg(kernel, 1, sizeof factor, &factor);
    clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &items, &group, 0, NULL, NULL);
    clEnqueueReadBuffer(queue, buffer, CL_TRUE, 0, sizeof data, data, 0, NULL, NULL);
    printf("result %d\n", data[0]);
}
"#;

const BODIES: &str = "typedef struct { float4 at; int id; } Body;
constant int extras[3] = {4, 5, 6};
float weigh(Body body, int factor) {
    float weight = body.at.x * factor;
    return weight + extras[factor % 3];
}
kernel void step_all(global int *out, int factor) {
    local int tile[16];
    int i = get_global_id(0), own = get_local_id(0);
    float3 speed = (float3)(i, 2, 3);
    Body body = {(float4)(speed, 4), i};
    for (int turn = 0; turn < 2; turn++) {
        tile[own] = weigh(body, factor) + turn;
        barrier(CLK_LOCAL_MEM_FENCE);
        out[i] += tile[15 - own];
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    for (float turn = 0.5f; turn < 1; turn++)
        out[i] += turn;
}
";

const CRASH: &str = "int fetch(global int *p, long i) {
    return p[i * 100000000000L];
}
int twice(global int *p, int i) {
    return 2 * fetch(p, i) + 1;
}
kernel void step_all(global int *out, int factor) {
    out[get_global_id(0)] = twice(out, get_global_id(0) / 40);
}
";

/// Checks that gdb prints the texts in this order.
fn gdb(folder: &Folder, before: &[&str], options: &str, commands: &[&str], texts: &[&str]) {
    let mut arguments =
        [&["run"], before, &["gdb", "-nx", "-batch", "-ex", "set breakpoint pending on"]].concat();
    arguments
        .extend(commands.iter().flat_map(|command| ["-ex", command]).chain(["--args", "./host", options]));
    let printed = folder.expect(&arguments, 0, &[]);
    let mut rest = &printed[..];
    for text in texts {
        rest = rest.split_once(text).unwrap_or_else(|| panic!("no {text:?} in its place in:\n{printed}")).1;
    }
}

#[test]
fn gdb_stops_at_one_work_item_and_prints_its_variables() {
    let commands = [
        "break step_all if work_item.global_id[0] == 19",
        "run",
        "next",
        "next",
        "next",
        "print speed",
        "print body",
        "print work_item",
        "next",
        "step",
        "next",
        "print weight",
        "print extras",
        "up",
        "print body.at.w",
        "continue",
    ];
    let texts = [
        "factor=5) at ",
        "/source.cl:9\n9\t    int i = ",
        "\n10\t",
        "\n11\t",
        "\n12\t",
        "= {19, 2, 3}",
        "= {at = {19, 2, 3, 4}, id = 19}",
        "= {global_id = {19, 0, 0}, local_id = {3, 0, 0}, group_id = {1, 0, 0}}",
        "\n13\t",
        "weigh (body=..., factor=5) at ",
        "\n5\t",
        "= 95\n",
        "= {4, 5, 6}",
        "step_all (out=",
        "= 4\n",
        "result 163\n",
    ];
    gdb(&Folder::with_host("gdb-variables", HOST, BODIES), &["--debug"], "", &commands, &texts);
}

#[test]
fn gdb_stops_at_a_line_in_each_turn_and_knows_its_scope() {
    let stops = ["break source.cl:15 if i == 2", "break source.cl:19 if i == 2", "run"];
    let commands =
        [&stops[..], &["print turn", "continue", "print turn", "print tile[1]", "continue", "print turn"]]
            .concat();
    let texts = ["out[i] += tile", "= 0\n", "out[i] += tile", "= 1\n", "= 12\n", "out[i] += turn", "= 0.5\n"];
    gdb(&Folder::with_host("gdb-lines", HOST, BODIES), &[], "-g -cl-opt-disable", &commands, &texts);
}

#[test]
fn gdb_gives_a_backtrace_from_a_crash_in_a_callee() {
    let folder = Folder::with_host("gdb-crash", HOST, CRASH);
    let frames = [
        "SIGSEGV",
        "#0 ",
        "fetch (",
        "source.cl:2\n",
        "twice (",
        "source.cl:5\n",
        "step_all (",
        "source.cl:8\n",
        "gantry",
        "\n#6 ",
    ];
    gdb(&folder, &[], "-g -cl-opt-disable", &["run", "backtrace"], &frames);
    for tier in ["GANTRY_TIER=cranelift", "GANTRY_TIER=wide"] {
        gdb(&folder, &["env", tier], "-g", &["run", "backtrace"], &frames);
    }
}

#[test]
fn a_crash_names_its_kernel_and_line_and_still_ends_the_program() {
    let folder = Folder::with_host("crash", HOST, CRASH);
    let texts =
        ["segmentation fault in kernel 'step_all', at <source>:2\n    2 |     return p[", "--sanitize"];
    for tier in ["cranelift", "wide"] {
        folder.expect(
            &["run", "sh", "-c", &format!("ulimit -c 0; GANTRY_TIER={tier} ./host; exit $?")],
            139,
            &texts,
        );
    }
    let silent =
        folder.expect(&["run", "sh", "-c", "ulimit -c 0; GANTRY_REPORT_CRASHES=0 ./host; exit $?"], 139, &[]);
    assert!(!silent.contains("gantry"), "{silent}");
}

#[test]
fn perf_gets_a_fresh_map_and_a_file_with_lines() {
    let script = "echo '1000 10 stale' > /tmp/perf-$$.map; echo $$ > pid; GANTRY_PERF=1 exec ./host";
    let folder = Folder::with_host("perf", HOST, BODIES);
    folder.expect(&["run", "sh", "-c", script], 0, &["result 163"]);
    let script = "map=/tmp/perf-$(cat pid).map; cat $map; rm $map; readelf --debug-dump=decodedline gantry/debug/*/kernel.elf";
    let printed = folder.expect(&["run", "sh", "-c", script], 0, &[" step_all\n"]);
    assert!(!printed.contains("stale"), "{printed}");
    assert!(
        printed.lines().any(|row| row.contains("source.cl") && row.split_whitespace().nth(1) == Some("15")),
        "{printed}"
    );
}
