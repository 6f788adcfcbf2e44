use gantry_ir::{parse, verify};

#[test]
fn each_broken_rule_is_named() {
    let cases = [
        ("x: i32 = add n, 1:i64\nreturn", "does not take (i32, i64)"),
        ("x: i32 = add y, n\ny: i32 = neg n\nreturn", "does not dominate"),
        ("branch c, l, r\nl:\nx: i32 = neg n\njump r\nr:\ny: i32 = neg x\nreturn", "does not dominate"),
        ("jump next(c)\nnext(x: i32):\nreturn", "arguments and parameters differ"),
        ("jump b0(n, c)", "jumps to the entry"),
        ("return n", "wrong result types"),
        ("x: i32x4 = splat n\ny: i32x8 = splat n\nreturn", "lane counts differ"),
        ("x: i32x4 = splat n\nbarrier\nreturn", "no place in WorkGroup IR"),
        ("call.f0 n, c\nreturn", "calls form a cycle"),
        ("call.f0 n\nreturn", "do not match"),
        ("x: bool = trunc n\nreturn", "does not take (i32)"),
        ("x: ptr = address.g0\nreturn", "does not exist"),
    ];
    for (body, expected) in cases {
        let module = parse::module(&format!("function f {{\nb0(n: i32, c: bool):\n{body}\n}}")).unwrap();
        let error = verify::module(&module).unwrap_err().to_string();
        assert!(error.contains(expected), "{body}\n{error}");
    }
}
