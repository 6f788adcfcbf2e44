//! The texts of errors and warnings, and the log.

use crate::compile;
use gantry_clc::{LOG_BYTES, Role, render_log};

fn log(source: &str, options: &str) -> String {
    render_log(&compile(source, options, Role::Program).diagnostics, false)
}

fn in_kernel(body: &str) -> String {
    format!("kernel void k(global int *p) {{ {body} }}")
}

#[track_caller]
fn says_only(source: &str, severity: &str, text: &str) {
    let compiled = compile(source, "", Role::Program);
    let log = render_log(&compiled.diagnostics, true);
    let first = log.lines().next().unwrap_or_default();
    assert!(
        compiled.diagnostics.len() == 1 && first.contains(severity) && first.contains(text),
        "{source}\n{log}"
    );
    assert_eq!(compiled.module.is_some(), severity == "warning", "{source}");
}

#[test]
fn an_error_shows_its_place_and_the_cure() {
    let expected = "\
a.cl:2:19: error: 'float2' has no component 'z'
    2 |     float d = uv.xz.y;
      |                   ^
      = help: the components of a 'float2' are 'x' and 'y', or 's0' and 's1'
";
    assert_eq!(log("void f(float2 uv) {\r\n    float d = uv.xz.y;\r\n d++; }", ""), expected);
}

#[test]
fn faulty_statements_are_refused() {
    for (body, text) in [
        ("x = 1;", "undeclared identifier 'x'"),
        ("f(1);", "undeclared function 'f'"),
        ("real x = 1;", "unknown type name 'real'"),
        ("int a = 1 int b;", "expected ';' after '1'"),
        ("int a; float a;", "redefinition of 'a'"),
        ("const int a = 1; a++;", "'const' value"),
        ("int a[*p];", "must be an integer constant"),
        ("int a[-1];", "negative"),
        ("local int a = 1;", "cannot have an initialiser"),
        ("global int a;", "global address space"),
        ("int *q = p;", "global address space cannot become a pointer into the private"),
        ("float4 v = (float4)(1, 2);", "4 components, but 2"),
        ("float4 v = (int4)1;", "cannot convert 'int4' to 'float4'"),
        ("int2 v; v.xx = v;", "repeats a component"),
        ("int2 v; if (v) {}", "must be a scalar"),
        ("1.f % 2;", "'%' does not apply to 'float' and 'int'"),
        ("as_long(1);", "one size"),
        ("which(p, p);", "no overload of 'which' takes (global int *, global int *)"),
        ("struct s { int a; } v; v.b;", "'struct s' has no member 'b'"),
        ("struct s { int a : 1; };", "bit-fields"),
        ("void (*f)(void);", "function pointers"),
        ("break;", "inside a loop"),
        ("__asm__(\"nop\");", "assembly"),
        ("goto out;", "no label 'out'"),
        ("switch (*p) { case 1 ... 3: case 2:; }", "already has a case 2"),
        ("return 1;", "cannot return a value"),
        ("*p = 09;", "base 8"),
        ("int \\u0041;", "stray"),
        ("{ __label__ a; a:; } goto a;", "no label 'a'"),
        ("printf(\"%d\", (__int128)1);", "cannot print '__int128'"),
        ("which((__int128)1);", "128-bit"),
        ("__sync_fetch_and_add(p);", "does not take"),
        ("*p = 1f;", "invalid suffix 'f'"),
        ("*p = 1 \u{2212} 2;", "U+2212"),
        ("_Static_assert(0, \"no\");", "failed: \"no\""),
    ] {
        says_only(&in_kernel(body), "error", text);
    }
}

#[test]
fn faulty_units_are_refused() {
    for (source, text) in [
        ("int counter;", "constant address space"),
        ("int f(void); constant int a = f();", "must be a constant"),
        ("kernel int k() { return 0; }", "must return 'void'"),
        ("kernel void k(int *p) {}", "global, constant or local"),
        ("kernel void k(bool b) {}", "'bool'"),
        ("void f() { local int a; }", "only a kernel"),
        ("void f(int); void f(float);", "declared before"),
        ("int f(a) int b; { return 0; }", "'b' is not a parameter"),
        ("int f(a);", "unknown type name 'a'"),
        ("typedef int F(void); F *f;", "function pointers"),
        ("int f(void) __asm__(\"g\");", "assembler names"),
        ("void g(void); void f() { g(); } void g() { f(); } kernel void k() { f(); }", "recursive"),
        ("kernel void k() {", "expected '}' before the end"),
        ("#include \"absent.h\"", "cannot find the header \"absent.h\""),
        ("#if 1", "no '#endif'"),
        ("#else", "without '#if'"),
        ("#error don't", "#error don't"),
        ("#define f(a) a\nf(1, 2)", "takes 1 argument, not 2"),
        ("#define f(a) a ## +\nf(x)", "'x+'"),
        ("/* open", "no end"),
    ] {
        says_only(source, "error", text);
    }
}

#[test]
fn what_clang_tolerates_earns_a_warning() {
    for (body, text) in [
        ("global float *q = p;", "incompatible-pointer-types"),
        ("global uint *q = p;", "pointer-sign"),
        ("const global int *c = p; p = c;", "discards qualifiers"),
        ("long n = p;", "int-conversion"),
        ("char c = 1000;", "1000 does not fit 'char'"),
        ("*p /= 0; if (0) *p %= 0;", "divides by zero"),
        ("int a[2]; a[2] = 0; p[0] = &a[2] - a;", "index 2 is outside"),
        ("int a[1] = {1, 2};", "too many values"),
        ("if (*p = 1) {}", "assigns"),
        ("which(1L);", "ambiguous"),
        ("p[0] + 1;", "unused-value"),
        ("\n#define SAME(a) a == a\nSAME(p); p == 0;", "unused-comparison"),
        ("*p = *p & 1 == 0; *p = *p == 1 & p[1] == 2;", "'==' is evaluated before this '&'"),
        ("*p = 1 << *p + 1;", "shift-op-parentheses"),
        ("*p = 1.5f; *p = 2.0f; *p = 1.5f * 3;", "loses its fraction"),
        ("*p = (int)p;", "too small"),
        ("printf(\"%%%5.2f %v2hld %lu %d\", 1.f, (int2)1, 1L, 1L);", "'%d' does not print 'long'"),
        ("printf(\"%s %c\", \"a\");", "more conversions"),
        ("int a __attribute__((odd));", "'odd'"),
        ("[[packed]] int a;", "'packed'"),
        ("int a __attribute__((cleanup(f)));", "'cleanup', so results may differ"),
        ("float a __attribute__((mode(SI)));", "'mode'"),
        ("int a __attribute__((mode(XF)));", "'mode'"),
        ("struct { int n, a[]; } s = {1, {2}};", "too many values"),
        ("\n#define A 1\n#define A 2\n", "redefined"),
        ("\n#pragma OPENCL EXTENSION cl_other : enable\n", "'cl_other'"),
    ] {
        says_only(&in_kernel(body), "warning", text);
    }
    says_only("int f(int a) { if (a) return 1; } kernel void k() { f(1); }", "warning", "without returning");
}

#[test]
fn options_and_pragmas_control_warnings() {
    let source = in_kernel("global uint *q = p;");
    assert!(log(&source, "-Werror").contains("error:"));
    assert_eq!(log(&source, "-w -Werror"), "");
    assert_eq!(log(&source, "-Wno-pointer-sign"), "");
    assert_eq!(log(&format!("#pragma clang diagnostic ignored \"-Wpointer-sign\"\n{source}"), ""), "");
}

#[test]
fn independent_errors_are_all_reported() {
    assert_eq!(log(&in_kernel("a; if (b) { c; } d;"), "").matches("error:").count(), 4);
    assert_eq!(log(&in_kernel("1 +; for (;;]) { } (; return;"), "").matches("error:").count(), 3);
}

#[test]
fn a_long_log_keeps_its_error_and_counts_the_rest() {
    let compiled = compile(&in_kernel(&("p = 1;".repeat(500) + "x;")), "", Role::Program);
    let log = render_log(&compiled.diagnostics, false);
    let left_out = 501 - log.matches("a.cl:").count();
    assert!(
        log.len() < LOG_BYTES && log.contains("'x'") && log.contains(&format!("{left_out} more messages")),
        "{log}"
    );
    assert_eq!(render_log(&compiled.diagnostics, true).matches("a.cl:").count(), 501);
}

#[test]
fn relying_on_128_bits_in_long_long_names_the_cure() {
    for body in [
        "unsigned long long x = *p; *p = x * x >> 64;",
        "long long x = *p; const int half_way = 64; x <<= half_way;",
        "*p = (1ULL << 100) % 7;",
        "constant ulong x = 1LL << 64;",
        "int a[1ULL << 64 >> 63];",
        "ulong2 x = as_ulong2(1ULL);",
        "uint extra = *p; *p = 1ULL * *p >> (64 + extra);",
        "union { unsigned long long whole; struct { ulong low, high; }; } u;",
        "long long x = *p; *p = ((long2 *)&x)->y;",
        "_Static_assert(sizeof(long long) == 16, \"\");",
    ] {
        let log = log(&in_kernel(body), "-w");
        assert!(log.matches("error:").count() == 1 && log.contains("use '__int128'"), "{body}\n{log}");
    }
}

#[test]
fn only_sub_group_sizes_that_hold_pass_in_silence() {
    let source = |size| format!("kernel __attribute__((intel_reqd_sub_group_size({size}))) void k() {{}}");
    says_only(&source("3 * 4"), "error", "one of [4, 8, 16, 32, 64], not 12");
    says_only(&source("WIDTH"), "warning", "is ignored");
    assert_eq!(log(&source("2 * 4"), ""), "");
}
