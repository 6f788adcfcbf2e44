//! What sources expand to.

use crate::with_input;

/// The tokens with one space between them.
fn expand_with(source: &[u8], options: &str, headers: &[(&str, &str)]) -> String {
    let text = with_input(source, options, headers, |input| match gantry_clc::preprocess(input) {
        Ok(unit) => unit.text(),
        Err(diagnostics) => panic!("{}", gantry_clc::render_log(&diagnostics, true)),
    });
    text.lines().filter(|line| !line.starts_with('#')).collect::<String>().trim_end().to_owned()
}

#[track_caller]
fn expands(source: &str, expected: &str) {
    assert_eq!(expand_with(source.as_bytes(), "", &[]), expected);
}

#[test]
fn macros_do_not_expand_within_themselves() {
    expands("#define a b + a\n#define b a\na", "a + a");
    expands("#define id(x) x\n#define me id(me) !\nid(id(me))", "me !");
    expands("#define f(x) x g\n#define g(x) f(x)\nf(1)(2)(3)", "1 2 g ( 3 )");
}

#[test]
fn calls_need_parentheses_and_may_span_lines_and_expansions() {
    expands("#define f(x) [x]\nf; f\n(\n(1, 2)\n)", "f ; [ ( 1 , 2 ) ]");
    expands("#define f(x) [x]\n#define open f(\n#define name f\nopen 1) name(2)", "[ 1 ] [ 2 ]");
    expands("#define f() 1\n#define g (x) x\nf() g", "1 ( x ) x");
}

#[test]
fn trigraphs_are_replaced_once() {
    expands("??=define a b??/\n??(0??)\na ??< ??' ??! ??- ??> \"???!\"", r#"b [ 0 ] { ^ | ~ } "?|""#);
    expands("#pragma gantry preprocessed\n\"??!\"", "\"??!\"");
}

#[test]
fn directives_work_inside_arguments() {
    expands("#define f(x, y) y x\nf(1,\n#if 0\n2\n#elif defined f\n3\n#endif\n)", "3 1");
}

#[test]
fn stringising_keeps_spacing_and_escapes_literals() {
    expands("#define s(x) #x\ns( a  +/**/b(\"\\n\") ) s()", r#""a + b(\"\\n\")" """#);
    expands(
        "#define s(x) #x\n#define t(x) s(x)\n#define D a/b\nt(D/c.h) s(D) t(- D)",
        r#""a/b/c.h" "D" "- a/b""#,
    );
}

#[test]
fn pasting_handles_empty_operands() {
    let defined = "#define p(a, b, c) <a ## b ## c>\n#define one 1\n#define on1 done\n";
    expands(
        &format!("{defined}p(x,,y) p(,,) p(,one,) p(on,1,) p(a b,c d,e) p(+,=,)"),
        "< xy > < > < 1 > < done > < a bc de > < += >",
    );
}

#[test]
fn variadic_macros_take_the_gnu_and_c23_forms() {
    expands("#define v(a, ...) f(a, ## __VA_ARGS__)\nv(1) v(1, 2, 3)", "f ( 1 ) f ( 1 , 2 , 3 )");
    expands(
        "#define v(rest...) rest\n#define o(...) a __VA_OPT__((b)) c\nv(1, 2) o() o(1)",
        "1 , 2 a c a ( b ) c",
    );
}

#[test]
fn conditions_compute_in_64_bits_and_stop_early() {
    for condition in [
        "-1 < 0",
        "-1 > 0u",
        "1 << 40 > 1 << 39",
        "0 && 1 / 0 || 1",
        "1 ? 2 : 1 / 0",
        "'a' == 97",
        "!unknown",
        "~0 == -1",
        "true",
        "0xffffffff + 1 > 0",
    ] {
        expands(&format!("#if {condition}\nyes\n#else\nno\n#endif"), "yes");
    }
    expands("#if 0\n#bad don't\n#if (\n#else\n#endif\n/*\n#endif\n*/\n#elif 1\na\n#elif 1/0\n#endif", "a");
}

#[test]
fn line_directives_rename_what_follows() {
    expands(
        "__LINE__\n#line 40 \"b.cl\"\n__LINE__ __FILE__\n# 7\n__LINE__ __COUNTER__ __COUNTER__",
        "1 40 \"b.cl\" 7 0 1",
    );
}

#[test]
fn macros_can_be_pushed_and_predefined_ones_undefined() {
    expands(
        "#define a 1\n_Pragma(\"push_macro(\\\"a\\\")\")\n#undef a\na\n#pragma pop_macro(\"a\")\na\n#undef CHAR_BIT\nCHAR_BIT",
        "a 1 CHAR_BIT",
    );
}

#[test]
fn options_define_macros() {
    let options =
        "-DA -D B=2 -D\"F(x, y)=x y\" -DC -UC -DS=\\\"s\\\" -DK='k' -cl-std=CL3.0 -cl-fast-relaxed-math";
    let source = b"A B F(3, 4) C S K __OPENCL_C_VERSION__ __FAST_RELAXED_MATH__ cl_khr_fp64 cl_other";
    assert_eq!(expand_with(source, options, &[]), "1 2 3 4 C \"s\" 'k' 300 1 1 cl_other");
}

#[test]
fn embedded_headers_are_found_beside_their_includer() {
    let headers = [("in/a.h", "#pragma once\n#include \"b.h\"\na"), ("in/b.h", "b")];
    let source = b"#define H <in/a.h>\n#include H\n#include \"./in/a.h\"\n#if __has_include(<in/b.h>) && !__has_include(\"c.h\")\nc\n#endif";
    assert_eq!(expand_with(source, "", &headers), "b a c");
}

#[test]
fn files_are_found_through_options_and_listed() {
    let folder = std::path::Path::new(env!("CARGO_TARGET_TMPDIR")).join("my headers");
    std::fs::create_dir_all(&folder).unwrap();
    std::fs::write(folder.join("h.h"), b"\xEF\xBB\xBFfrom \\\r\n disk").unwrap();
    let options = format!("-I \"{}\" -DNAME=\"h.h\"", folder.display());
    assert_eq!(expand_with(b"#include <h.h>\n#include NAME", &options, &[]), "from disk from disk");
    let files = with_input(b"#include <h.h>", &options, &[], |input| {
        gantry_clc::preprocess(input).unwrap().files().to_vec()
    });
    assert_eq!(files, [folder.join("h.h").canonicalize().unwrap()]);
}

#[test]
fn sources_read_alike_however_they_are_saved() {
    let plain = "// é\n#define A \\\n 1\nin\\\nt A __LINE__\n";
    let utf16: Vec<u8> = format!("\u{FEFF}{plain}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    let latin1: Vec<u8> = plain.chars().map(|character| character as u8).collect();
    let texts = [
        plain.replace('\n', "\r\n"),
        plain.replace('\n', "\r"),
        plain.replace(' ', "\u{A0}"),
        plain.replace('\n', " \n"),
        format!("\u{FEFF}{plain}\0"),
    ];
    for form in texts.map(String::into_bytes).into_iter().chain([utf16, latin1]) {
        assert_eq!(expand_with(&form, "", &[]), "int 1 5");
    }
}
