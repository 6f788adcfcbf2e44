//! Sources that would exhaust the stack, the memory or the patience of the host.

use crate::{compile, module, run};
use gantry_clc::{Role, render_log};

fn on_small_stack(work: impl FnOnce() + Send + 'static) {
    std::thread::Builder::new().stack_size(256 << 10).spawn(work).unwrap().join().unwrap();
}

fn nest(open: &str, core: &str, close: &str, depth: usize) -> String {
    format!("{}{core}{}", open.repeat(depth), close.repeat(depth))
}

/// Bodies of a function that return 1, each nested in another way.
fn nested_bodies(depth: usize) -> Vec<String> {
    let expression =
        |open, close| format!("int x = 1, a[2] = {{1, 1}}; return {};", nest(open, "x", close, depth));
    let statement = |open, close| format!("int x = 1; {} return 0;", nest(open, "return 1;", close, depth));
    vec![
        expression("(", ")"),
        expression("", " * x"),
        expression("", " && a[x]"),
        expression("!!", ""),
        expression("(char)(int)", ""),
        expression("x = ", ""),
        expression("!x ? 0 : ", ""),
        expression("a[", "]"),
        expression("({", ";})"),
        expression("(typeof(", "))1"),
        format!("\n#define SAME(x) x\n{}", expression("SAME(", ")")),
        format!("\n#if {}\nreturn 1;\n#endif\n", nest("(", "1", ")", depth)),
        statement("{", "}"),
        statement("if (!x); else ", ""),
        statement("while (x) ", ""),
        format!("int {} = {}; return x;", nest("(", "x", ")", depth), nest("{", "1", "}", depth)),
        format!("int a{} = {{1}}; return *(int *)a;", "[1]".repeat(depth)),
        format!("{} s = {{1}}, t; t = s; return *(int *)&t;", nest("struct {", "int", " m; }", depth)),
    ]
}

#[test]
fn deep_nesting_works_on_a_small_stack() {
    on_small_stack(|| {
        for body in nested_bodies(300) {
            assert_eq!(run(&module(&format!("int test() {{ {body} }}"), "")), 1, "{body:.80}");
        }
    });
}

#[test]
fn deeper_nesting_is_refused() {
    on_small_stack(|| {
        for body in nested_bodies(20_001).into_iter().filter(|body| !body.contains("SAME")) {
            let log = render_log(
                &compile(&format!("int test() {{ {body} }}"), "", Role::Object).diagnostics,
                false,
            );
            assert!(log.contains("limit"), "{body:.80}\n{log}");
        }
    });
}

#[test]
fn huge_things_are_refused() {
    let doubled_name = format!("#define P(x) x##x\n#define D(x) P(x)\n{}", nest("D(", "name", ")", 40));
    for source in [
        "constant int table[1L << 40] = {1};",
        "void f() { int a[1L << 31][1L << 31]; }",
        "void f() { char a[1L << 31]; }",
        "constant char a[] = {[1 << 29] = 1};",
        "constant char a[] = {[0 ... 1 << 29] = 1};",
        &doubled_name,
    ] {
        let log = render_log(&compile(source, "", Role::Object).diagnostics, false);
        assert!(log.contains("limit"), "{source:.80}\n{log}");
    }
}

#[test]
fn a_header_that_includes_itself_is_refused() {
    let again = "#include \"again.h\"\n#include \"again.h\"\n";
    let diagnostics = crate::with_input(again.as_bytes(), "", &[("again.h", again)], |input| {
        gantry_clc::preprocess(input).err()
    });
    assert!(render_log(&diagnostics.unwrap(), false).contains("includes nest deeper"));
}
