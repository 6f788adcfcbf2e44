//! Sweeps over the shapes of accesses. The interpreter runs their vector IR on buffers that end with the last
//! byte that the source touches.

use crate::execute::{Run, succeed};
use gantry_compiler::{Input, build, locate};
use gantry_jit::{BufferExtent, Overrides, Request, Tier};
use gantry_vectorise::{Finding, Note};
use std::collections::BTreeSet;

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

/// What the vectoriser says of the accesses on the lines that hold `marker`.
fn findings(source: &str, launch: &str, marker: &str) -> BTreeSet<Finding> {
    let program = succeed(build(Input::Source(source.as_bytes()), "-cl-std=CL3.0"));
    let kernels = gantry_jit::load(&program).unwrap();
    let code = kernels.last().unwrap();
    let overrides =
        Overrides { lanes: Some(8), tier: Some(Tier::Wide), specialise: Some(true), ..Overrides::default() };
    let run = Run::new(code, launch);
    assert_eq!(run.natively(overrides), run.interpreted(code.module(), code.info()), "{source}");
    let notes = run.with_request(overrides, |request| code.stages(request).unwrap()).0.compiled.notes;
    let is_marked =
        |note: &&Note| locate(&code.module().sources, note.loc).is_some_and(|at| at.excerpt.contains(marker));
    let found = notes.iter().filter(is_marked).map(|note| note.finding);
    found.filter(|&finding| finding != Finding::DivergentBranch).collect()
}

#[test]
fn butterflies_of_every_type_are_permuted() {
    let spellings = ["2 * id - (id & (s - 1))", "id / s * 2 * s + id % s", "(id & -s) << 1 | (id & (s - 1))"];
    let types = ["uchar", "ushort", "uint", "ulong", "double", "float2", "short4", "double2"];
    for (ty, low) in types.into_iter().zip(spellings.into_iter().cycle()) {
        let source = format!(
            "kernel void k(global {ty} *data, global const int *limit) {{
                local {ty} near[64];
                int id = get_local_id(0);
                near[id] = data[id], near[id + 32] = data[id + 32];
                for (int s = 1; s <= *limit; s *= 2) {{
                    barrier(CLK_LOCAL_MEM_FENCE);
                    int at = {low};
                    {ty} a = near[at], b = near[at + s];
                    if (id != s + 8) near[at] = a + b, near[at + s] = a - b;
                }}
                barrier(CLK_LOCAL_MEM_FENCE);
                data[id] = near[id], data[id + 32] = near[id + 32];
            }}"
        );
        let count = 64 * ty.trim_start_matches(char::is_alphabetic).parse().unwrap_or(1);
        let launch = format!("global=32 local=32 data=[0..{count}] limit=[32]");
        assert_eq!(findings(&source, &launch, "near[at]"), [Finding::PermutedAccess].into(), "{source}");
        check(&source, &launch, &[8, 8, 16]);
    }
}

#[test]
fn partners_by_exclusive_or_are_read_and_written_in_any_space() {
    for (ty, guard) in [("uchar", "1"), ("uint", "id != 9"), ("ulong", "id > 1"), ("float2", "id < 29")] {
        let source = format!(
            "kernel void k(global {ty} *data, global {ty} *out, global const int *distance) {{
                local {ty} near[32];
                int id = get_local_id(0), partner = id ^ *distance;
                near[id] = 0;
                barrier(CLK_LOCAL_MEM_FENCE);
                if ({guard}) near[partner] = data[partner] + ({ty})id;
                barrier(CLK_LOCAL_MEM_FENCE);
                if ({guard}) out[partner] = near[id] + near[partner];
            }}"
        );
        let count = if ty == "float2" { 64 } else { 32 };
        for distance in [1, 2, 3, 4, 8, 16] {
            let launch =
                format!("global=32 local=32 data=[0..{count}] out=[7; {count}] distance=[{distance}]");
            check(&source, &launch, &[8, 16]);
        }
    }
}

#[test]
fn butterflies_in_a_buffer_touch_only_their_own_elements() {
    for (ty, s) in
        ["ushort", "uint", "ulong", "float2"].into_iter().flat_map(|ty| [1, 2, 4, 8, 16].map(|s| (ty, s)))
    {
        let source = format!(
            "kernel void k(global {ty} *data, global const int *half_size) {{
                int id = get_global_id(0), s = *half_size, at = 2 * id - (id & (s - 1));
                {ty} a = data[at], b = data[at + s];
                if (id != 20) data[at] = a + b, data[at + s] = a - b;
            }}"
        );
        let count = if ty == "float2" { 128 } else { 64 };
        let launch = format!("global=32 data=[0..{count}] half_size=[{s}]");
        let found = findings(&source, &launch, "data[at]");
        assert!(found.is_subset(&[Finding::PermutedAccess, Finding::TestedAccess].into()), "{found:?}");
        check(&source, &launch, &[8, 16]);
    }
}

#[test]
fn loops_along_rows_move_several_elements_at_once() {
    let loops = [
        "for (int k = 0; k < width; k++) sum += cells[k];",
        "for (int k = 0; k < width; k++) if (cells[k] > 9) sum += cells[k] * k;",
        "for (int k = 0; k < width; k++) if (k != id) sum = sum * 3 + cells[k];",
        "for (int k = 0; k < width; k++) cells[k] = sum += id;",
        "for (int k = 0; k < width; k++) cells[k] = sum += cells[k];",
        "for (int k = 0; k < width; k += 2) sum += cells[k];",
        "for (int k = width - 1; k >= 0; k--) sum = sum * 3 + cells[k];",
        "for (int k = 0; k < width; k++) { if (cells[k] == 100) break; sum++; }",
    ];
    for (ty, row_loop) in ["uchar", "uint", "long"].into_iter().flat_map(|ty| loops.map(|each| (ty, each))) {
        let source = format!(
            "kernel void k(global {ty} *matrix, global const int *widths, global uint *out) {{
                uint id = get_global_id(0), sum = 0;
                int width = *widths;
                global {ty} *cells = matrix + id * width;
                {row_loop}
                out[id] = sum;
            }}"
        );
        let launch = "global=11 matrix=[0..407] widths=[37] out=[0; 11]";
        let found = findings(&source, launch, "cells[k]");
        // Rows of every second byte would take too many turns.
        assert!(found.contains(&Finding::RowAccess) || ty == "uchar", "{found:?} in\n{source}");
        check(&source, launch, &[8]);
    }
}

#[test]
fn a_round_of_turns_keeps_what_one_turn_leaves_for_the_next() {
    for body in [
        "cells[k + 1] += cells[k];",
        "cells[k] += cells[k + 3];",
        "cells[k + 2] = k; cells[k] *= 3;",
        "cells[k] = cells[9] + k;",
        "twin[k + 1] = cells[k] * 2;",
        "cells[k] = k; if (cells[k + 1] == 77) break;",
    ] {
        let source = format!(
            "kernel void k(global uint *matrix, global const int *widths) {{
                int width = widths[0];
                global uint *cells = matrix + get_global_id(0) * width, *twin = cells + widths[1];
                for (int k = 0; k < width - 3; k++) {{ {body} }}
            }}"
        );
        check(&source, "global=8 matrix=[0..240] widths=[30, 1]", &[8]);
    }
}

#[test]
fn an_index_that_is_split_into_rows_and_columns_stays_contiguous() {
    let forms = [
        ("[12][6]", "[i / 6][i % 6]", true),
        ("[2][6][6]", "[i / 36][i / 6 % 6][i % 6]", true),
        ("[9][8]", "[i >> 3][i & 7]", true),
        ("[9][8]", "[i / 8][i % 8]", true),
        ("[3][3][8]", "[i / 24][i / 8 % 3][i % 8]", true),
        ("[12][7]", "[i / 6][i % 6]", false),
        ("[12][6]", "[i / 6][(i + 1) % 6]", false),
    ];
    for (ty, (sizes, element, is_joined)) in
        ["int", "uint", "size_t"].into_iter().flat_map(|ty| forms.map(|form| (ty, form)))
    {
        let source = format!(
            "kernel void k(global int *out) {{
                local short tile{sizes};
                for ({ty} i = get_local_id(0); i < 72; i += 16)
                    tile{element} = i * 3; // Here.
                barrier(CLK_LOCAL_MEM_FENCE);
                for ({ty} i = 71 - get_local_id(0), turn = 0; turn < 4; i -= 16, turn++) out[i] = tile{element};
            }}"
        );
        let launch = "global=16 local=16 out=[0; 72]";
        assert_eq!(
            findings(&source, launch, "Here") == [Finding::ContiguousAccess].into(),
            is_joined,
            "{source}"
        );
        check(&source, launch, &[8, 16]);
    }
}
