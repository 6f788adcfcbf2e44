//! Sweeps over the shapes of accesses. The interpreter runs their vector IR on buffers that end with the last
//! byte that the source touches.

use crate::execute::{Run, succeed};
use gantry_compiler::{Input, build};
use gantry_jit::{BufferExtent, Overrides, Request, Tier};

/// The vector IR at each lane count must do what the unoptimised kernel does.
fn check(source: &str, launch: &str, lane_counts: &[u8]) {
    let program = succeed(build(Input::Source(source.as_bytes()), "-cl-std=CL3.0"));
    let kernels = gantry_jit::load(&program).unwrap();
    let code = kernels.last().unwrap();
    let run = Run::new(code, launch);
    let expected = run.interpreted(code.module(), code.info());
    for (&lanes, specialise) in lane_counts.iter().zip([true, false].into_iter().cycle()) {
        let overrides = Overrides {
            lanes: Some(lanes),
            tier: Some(Tier::Wide),
            specialise: Some(specialise),
            ..Overrides::default()
        };
        let got = run.interpreted_in_groups(overrides);
        assert_eq!(got.as_ref(), Ok(&expected), "{lanes} lanes of\n{source}\nwith {launch}");
    }
}

#[test]
fn columns_stay_inside_their_matrix() {
    for (ty, stride) in ["uchar", "int", "long"].into_iter().flat_map(|ty| [2, 3, 6, 8, 16].map(|n| (ty, n)))
    {
        for [first, last] in [[0, 0], [0, stride - 2], [1, stride - 1], [stride - 1; 2]] {
            let source = format!(
                "kernel void k(global const {ty} *in, global long *out) {{
                    int row = get_global_id(0);
                    global const {ty} *matrix = in - {first};
                    out[row] = matrix[row * {stride} + {first}] + 3 * matrix[row * {stride} + {last}];
                }}"
            );
            let length = 15 * stride + last - first + 1;
            check(&source, &format!("global=16 in=[0..{length}] out=[0; 16]"), &[4, 8, 16]);
        }
    }
}

#[test]
fn only_the_whole_offset_is_small() {
    let forms = [
        "table[stamp - BASE]",
        "table[stamp - first]",
        "(table - first)[stamp]",
        "*(table + stamp - BASE)",
        "table[(stamp * 3 - BASE * 3) / 3]",
        "table[get_global_id(0) - BASE]",
        "table[(ulong)(uint)(stamp + 1) - (uint)(BASE + 1)]",
        "(table - (uint)first)[(uint)stamp] + (table - (uint)first)[(uint)stamp + 1]",
        "(i & 1 ? table[(long)(uint)get_global_id(0) - (uint)first] : 0)",
    ];
    let tables = [
        "global const int *table = in;",
        "local int table[17]; if (i == 0) table[16] = 7; table[i] = in[i]; barrier(CLK_LOCAL_MEM_FENCE);",
        "int table[40]; for (int k = 0; k < in[17]; k++) table[k] = in[k] + i;",
    ];
    for (base, table) in [3_000_000_000_i64, 1 << 40].into_iter().flat_map(|base| tables.map(|t| (base, t))) {
        let sums: String = forms.iter().map(|form| format!("sum = sum * 31 + ({form});\n")).collect();
        let source = format!(
            "#define BASE {base}L
            kernel void k(global const int *in, global const long *stamps, global uint *out, long first) {{
                int i = get_local_id(0);
                long stamp = stamps[i ^ 5];
                uint sum = 0;
                {table}
                {sums}
                out[i] = sum;
            }}"
        );
        let stamps = format!("[{base}..{}]", base + 16);
        let launch = format!("global=16 offset={base} in=[0..18] stamps={stamps} out=[0; 16] first={base}");
        check(&source, &launch, &[8, 8, 16, 4]);
    }
}

#[test]
fn accesses_to_one_row_keep_their_order() {
    let steps =
        ["rows[4 * i] = 100;", "row[1] = sum;", "sum += row[2];", "sum = sum * 3 + *(global uchar *)row;"];
    for order in 0..steps.len().pow(4) {
        let body: String = (0..4).map(|place| steps[order >> (2 * place) & 3]).collect();
        if body.contains("100") && body.contains("uchar") {
            let source = format!(
                "kernel void k(global int *rows, global int *out) {{
                    int i = get_global_id(0), sum = 1;
                    global int *row = rows + 4 * (size_t)i;
                    rows[4 * i + 3] = 9;
                    {body}
                    out[i] = sum + row[1];
                }}"
            );
            check(&source, "global=8 rows=[0..32] out=[0; 8]", &[8]);
        }
    }
}

#[test]
fn words_at_odd_places_in_private_bytes_are_those_bytes() {
    for ty in ["ushort", "uint", "ulong", "float2"] {
        for (size, place) in [(40, "at + i"), (400, "at"), (400, "at + i"), (400, "4 * i + 3")] {
            let source = format!(
                "kernel void k(global uint *out, int at, int count) {{
                    int i = get_global_id(0);
                    uchar bytes[{size}], *places[2] = {{bytes, bytes + 1}};
                    for (int k = 0; k < count; k++) bytes[k] = k + i;
                    if (i != 3) *({ty} *)(bytes + {place}) = *({ty} *)(places[i & 1] + 9);
                    *({ty} *)places[at & 1] = *({ty} *)(bytes + {place} + 2);
                    for (int k = 0; k < count; k++) out[i] = out[i] * 31 + bytes[k];
                }}"
            );
            let count = if size == 40 { 40 } else { 48 };
            check(&source, &format!("global=8 out=[0; 8] at=1 count={count}"), &[8, 4]);
        }
    }
}

#[test]
fn stores_bypass_the_cache_only_if_nothing_can_announce_them() {
    let streams = |after: &str| {
        let source = format!(
            "kernel void k(global uint *out, global uint *flag) {{ out[get_global_id(0)] = 1; {after} }}"
        );
        let program = succeed(build(Input::Source(source.as_bytes()), "-cl-std=CL3.0"));
        let kernels = gantry_jit::load(&program).unwrap();
        let code = &kernels[0];
        let buffers =
            [1, 2].map(|number| BufferExtent { address: number << 32, size: 1 << 28, read_only: false });
        let overrides = Overrides { lanes: Some(16), tier: Some(Tier::Wide), ..Overrides::default() };
        let run = Run::new(code, "global=64 out=[0] flag=[0]");
        let stages =
            run.with_request(overrides, |request| code.stages(&Request { buffers: &buffers, ..*request }));
        stages.0.unwrap().compiled.group.to_string().contains("streaming")
    };
    assert_eq!(streams("*flag = 1;"), gantry_codegen::Cpu::host().wide_register_bytes().is_some());
    for announcement in [
        "atomic_store_explicit((global atomic_uint *)flag, 1, memory_order_release, memory_scope_device);",
        "atomic_inc(flag);",
        "mem_fence(CLK_GLOBAL_MEM_FENCE); *flag = 1;",
        "*(volatile global uint *)flag = 1;",
    ] {
        assert!(!streams(announcement), "{announcement}");
    }
}
