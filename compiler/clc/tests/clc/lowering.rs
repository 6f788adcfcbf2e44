//! The shape of the IR, and what it says of kernels.

use crate::{compile, module};
use gantry_clc::Role;
use gantry_ir::{Linkage, Op, ParamKind, Space, Unroll};

fn count(source: &str, options: &str, is_wanted: fn(&Op) -> bool) -> usize {
    let module = module(source, options);
    let placed = module.functions.values().flat_map(|function| {
        function.blocks.values().flat_map(|block| &block.insts).map(|&inst| function.op(inst))
    });
    placed.filter(|op| is_wanted(op)).count()
}

#[test]
fn products_fuse_within_one_expression_unless_told_not_to() {
    let fused = |source: &str, options| count(source, options, |op| matches!(op, Op::MulAdd(..)));
    let source = "float2 f(float2 a, float2 b) { a += a * b; float2 t = a * b; return t + b; }";
    assert_eq!(fused(source, ""), 2);
    assert_eq!(fused(source, "-ffp-contract=off"), 0);
    assert_eq!(fused(&format!("#pragma OPENCL FP_CONTRACT OFF\n{source}"), ""), 0);
    assert_eq!(
        fused(
            "float f(float a) { {\n#pragma OPENCL FP_CONTRACT OFF\na = a * a + a; } return a * a - a; }",
            ""
        ),
        1
    );
}

#[test]
fn a_swizzle_touches_only_its_components() {
    let source = "void f(global float4 *p) { p->yw = p[1].xx; }";
    assert_eq!(count(source, "", |op| matches!(op, Op::Store { access, .. } if access.align == 4)), 2);
    assert_eq!(count(source, "", |op| matches!(op, Op::Load { access, .. } if access.align < 16)), 0);
}

#[test]
fn an_array_that_never_changes_is_a_constant_table() {
    let module = module("int f(int i) { int a[] = {1, 2, 3}; return a[i]; }", "");
    assert!(module.functions.values().all(|function| function.slots.is_empty()));
    assert_eq!(module.globals.values().map(|global| global.space).collect::<Vec<_>>(), [Space::Constant]);
}

#[test]
fn only_reachable_functions_are_lowered() {
    let source =
        "static void a() {} inline void b() {} void c() {} static void d() {} kernel void k() { d(); }";
    let functions = |role| {
        let module = compile(source, "", role).module.unwrap();
        module
            .functions
            .values()
            .map(|function| (function.name.clone(), function.linkage))
            .collect::<Vec<_>>()
    };
    let all =
        [("b", Linkage::Weak), ("c", Linkage::Export), ("k", Linkage::Export), ("d", Linkage::Internal)];
    assert_eq!(functions(Role::Object), all.map(|(name, linkage)| (name.to_owned(), linkage)));
    assert_eq!(functions(Role::Program), functions(Role::Object)[2..]);
}

#[test]
fn unroll_hints_reach_their_loops() {
    let source = "void f(int n) {\n#pragma unroll\nwhile (n--);\n__attribute__((opencl_unroll_hint(1))) while (n--); while (n--); }";
    let module = module(source, "");
    let hints =
        module.functions.values().flat_map(|function| function.blocks.values().map(|block| block.unroll));
    assert_eq!(
        hints.filter(|&hint| hint != Unroll::Unspecified).collect::<Vec<_>>(),
        [Unroll::Wanted, Unroll::Never]
    );
}

#[test]
fn kernels_describe_their_parameters() {
    let source = "typedef struct { int a; char b; } pair; struct tag { long l; };
        __attribute__((reqd_work_group_size(2 * 4, 1, 1), vec_type_hint(uint4)))
        kernel void k(const global unsigned int *restrict in, pair two, local struct tag *volatile t, float3 v,
                      write_only image2d_t image, constant char text[]) {}";
    let kernel = &module(source, "").kernels[0];
    let described: Vec<_> =
        kernel.params.iter().map(|param| (&*param.type_name, param.size, param.is_const)).collect();
    let expected = [
        ("uint*", 8, true),
        ("pair", 8, false),
        ("struct tag*", 8, false),
        ("float3", 16, false),
        ("image2d_t", 8, false),
        ("char*", 8, true),
    ];
    assert_eq!(described, expected);
    assert!(kernel.params[0].is_restrict && !kernel.params[2].is_volatile && kernel.uniform_groups);
    assert_eq!(kernel.params[2].kind, ParamKind::Pointer(Space::Local));
    assert_eq!(kernel.required_group_size, Some([8, 1, 1]));
    assert_eq!(kernel.attributes, "reqd_work_group_size(8,1,1) vec_type_hint(uint4)");
}
