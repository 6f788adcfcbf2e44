//! Long kernels of awkward shapes give code in proportion to their source, and the interpreter's results.

use crate::execute::{Run, succeed};
use gantry_compiler::{Input, build};
use gantry_ir::Module;
use gantry_jit::{Overrides, Stages, Tier};

const LAUNCH: &str = "global=48 local=24 a=[0..48] b=[0..2000]";

/// `line` for each number below `count`, which takes the place of `#`.
fn repeat(line: &str, count: usize) -> String {
    (0..count).map(|number| line.replace('#', &number.to_string()) + "\n").collect()
}

/// Checks the results of a kernel that turns `x` into a new `a[i]`, and gives its stages.
fn checked(body: &str, lanes: Option<u8>, tier: Tier) -> Stages {
    let source = format!(
        "kernel void k(global uint *a, global uint *b) {{
            local uint t[24];
            uint i = get_global_id(0), l = get_local_id(0), x = a[i];
            {body}
            a[i] = x;
        }}"
    );
    let program = succeed(build(Input::Source(source.as_bytes()), "-w"));
    let code = &gantry_jit::load(&program).unwrap()[0];
    let run = Run::new(code, LAUNCH);
    let overrides = Overrides { lanes, tier: Some(tier), ..Overrides::default() };
    assert_eq!(run.natively(overrides), run.interpreted(code.module(), code.info()), "{overrides:?}");
    run.with_request(overrides, |request| code.stages(request).unwrap()).0
}

/// Instructions, blocks and the arguments of edges.
fn size(module: &Module) -> usize {
    let blocks = module.functions.values().flat_map(|function| function.blocks.values());
    let arguments = blocks.flat_map(|block| block.terminator.edges()).map(|edge| edge.arguments.len());
    module.functions.values().map(|function| function.instruction_count()).chain(arguments).sum()
}

#[track_caller]
fn assert_linear(count: usize, body: impl Fn(usize) -> String) {
    checked(&body(count), Some(1), Tier::Cranelift);
    checked(&body(count), Some(4), Tier::Cranelift);
    let [small, large] =
        [count, 3 * count].map(|count| size(&checked(&body(count), Some(8), Tier::Wide).compiled.group));
    assert!(large < 4 * small, "{small} for {count}, and {large} for three times as many");
}

#[test]
fn barriers_after_an_early_return() {
    let line = "t[l] = x; barrier(1); x += t[(l + #) % 13]; barrier(1);";
    assert_linear(30, |count| format!("if (l >= b[13]) return; {}", repeat(line, count)));
}

#[test]
fn barriers_under_branches_and_in_loops() {
    let line = "for (uint j = 0; j < b[#] % 3; j++) { t[l] = x; barrier(1); x += t[23 - l] + j; barrier(1); }
                if (x & 1) x *= 5;";
    assert_linear(30, |count| repeat(line, count));
}

#[test]
fn nested_loops() {
    assert_linear(40, |count| {
        repeat("for (uint j# = 0; j# < b[1]; j#++) {", count) + "x = x * 3 + 1;" + &"}".repeat(count)
    });
}

#[test]
fn only_deep_divergence_runs_in_one_lane() {
    type Body = fn(usize) -> String;
    let shapes: [(usize, Body); 3] = [
        (1200, |count| format!("x = {} 1;", repeat("x != b[# + 20] &&", count))),
        (600, |count| {
            format!(
                "for (uint j = 0; j < b[9]; j++) {{ {} }}",
                repeat("x = x * 3 + b[#]; if (x % 1024 == #) break;", count)
            )
        }),
        (100, |count| {
            repeat("for (uint j# = 0; j# < b[i % 2]; j#++) { x += j# + 1;", count) + &"}".repeat(count)
        }),
    ];
    for (deep, body) in shapes {
        assert!(checked(&body(16), None, Tier::Wide).compiled.plan.lanes > 1);
        assert_eq!(checked(&body(deep), None, Tier::Wide).compiled.plan.lanes, 1);
    }
}
