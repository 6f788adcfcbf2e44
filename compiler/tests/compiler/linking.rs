use crate::execute::{first_buffer, succeed};
use gantry_compiler::{Failure, Header, Input, Program, ProgramKind, build, compile, link};

pub fn object(source: &str) -> Program {
    succeed(compile(Input::Source(source.as_bytes()), "", &[]))
}

const CALLER: &str = "int f(int);\nkernel void k(global int *out) { *out = f(*out); }";

#[test]
fn objects_and_libraries_link_and_keep_static_names_apart() {
    let header = Header { name: "own/table.h", text: b"extern constant int table[]; int f(int);" };
    let main = b"#include \"own/table.h\"
        static int own(void) { return 1000; }
        kernel void k(global int *out) { *out = f(*out) + table[1] + own(); }";
    let main = succeed(compile(Input::Source(main), "", &[header]));
    let parts = [
        object("int g(int); static int own(void) { return 100; } int f(int x) { return g(x) + own(); }"),
        object("constant int table[] = {10, 20}; int g(int x) { return abs(x); }"),
        object("int missing(void); int unused(void) { return missing(); }"),
    ];
    let library = succeed(link(&parts, "-create-library"));
    assert_eq!((library.kind(), library.kernels().len()), (ProgramKind::Library, 0));
    assert_eq!(first_buffer(&succeed(link(&[main, library], "")), "out=[-3]"), "[1123]");
}

#[test]
fn link_errors_name_the_symbol() {
    let cases: [(&[&str], &str); 5] = [
        (&[], "<source>:2:"),
        (
            &["int f(int x) { return 1; }", "int f(int x) { return 2; }"],
            "'f' is defined in more than one unit",
        ),
        (&["int f(float x) { return 1; }"], "'f' has different parameters"),
        (
            &["extern constant int c; int f(int x) { return c; }"],
            "variable 'c' is declared but never defined",
        ),
        (
            &["int g(int); int f(int x) { return g(x); }", "int f(int); int g(int x) { return f(x); }"],
            "'f' calls 'g' calls 'f'",
        ),
    ];
    for (sources, expected) in cases {
        let objects: Vec<_> = [CALLER].iter().chain(sources).map(|source| object(source)).collect();
        let outcome = link(&objects, "");
        assert_eq!(outcome.result.err(), Some(Failure::Rejected));
        assert!(outcome.log.contains(expected), "{}", outcome.log);
    }
}

#[test]
fn wrong_options_and_inputs_have_their_own_failures() {
    let source = Input::Source(b"kernel void k() {}");
    let outcome = build(source, "-nonsense");
    assert!(outcome.log.contains("-nonsense"));
    assert_eq!(outcome.result.err(), Some(Failure::InvalidOptions));
    assert_eq!(link(&[succeed(build(source, ""))], "").result.err(), Some(Failure::InvalidBinary));
}

#[test]
fn a_small_stack_is_enough() {
    let calls: String =
        (1..300).map(|n| format!("int f{n}(int x) {{ return f{}(x) + 1; }}\n", n - 1)).collect();
    let sum = format!("{}0{}", "(1 + ".repeat(200), ")".repeat(200));
    let source =
        format!("int f0(int x) {{ return x; }} {calls} kernel void k(global int *o) {{ *o = f299({sum}); }}");
    let run = move || first_buffer(&succeed(build(Input::Source(source.as_bytes()), "")), "o=[0]");
    assert_eq!(
        std::thread::Builder::new().stack_size(256 << 10).spawn(run).unwrap().join().unwrap(),
        "[499]"
    );
}

#[test]
fn a_call_tree_is_refused_only_if_it_must_be_inlined_and_is_too_large() {
    let tree = |leaf: &str| {
        let level = |n: u32| format!("int f{}(int x) {{ return x > 0 ? f{n}(x) : f{n}(x + 1); }}\n", n + 1);
        let levels: String = (0..40).map(level).collect();
        format!("int f0(int x) {{ {leaf} }}\n{levels}kernel void k(global int *out) {{ *out = f40(*out); }}")
    };
    let refused = build(Input::Source(tree("barrier(0); return x;").as_bytes()), "");
    assert!(refused.result.is_err() && refused.log.contains("kernel 'k' grows by over"), "{}", refused.log);
    let program = succeed(build(Input::Source(tree("return x + get_global_size(0);").as_bytes()), ""));
    assert_eq!(first_buffer(&program, "out=[-3]"), "[2]");
}

#[test]
fn an_overload_links_to_its_own_spelling_of_long_or_else_to_the_other() {
    let object = |source: &str| object(&source.replace("int f", "__attribute__((overloadable)) int f"));
    let caller = object(
        "int f(long); int f(long long); kernel void k(global int *out) { *out = 10 * f(1L) + f(1LL); }",
    );
    let (long, long_long) = ("int f(long x) { return 1; }", "int f(long long x) { return 2; }");
    for (source, result) in [(long, "[11]"), (long_long, "[22]"), (&format!("{long_long} {long}"), "[12]")] {
        assert_eq!(first_buffer(&succeed(link(&[caller.clone(), object(source)], "")), "out=[0]"), result);
    }
}
