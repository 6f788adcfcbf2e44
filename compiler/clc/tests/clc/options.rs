//! The parsing of build options.

use gantry_clc::{MacroOption, Options};

#[test]
fn quotes_group_words() {
    let options = Options::parse(" -I \"a b\" -I'c d'\n-Ie\\ f -D X=\"1 + 2\" -DY= ").unwrap();
    assert_eq!(options.include_folders, ["a b", "c d", "e f"].map(std::path::PathBuf::from));
    let define = |name: &str, body: &str| MacroOption::Define { name: name.into(), body: body.into() };
    assert_eq!(options.macros, [define("X", "1 + 2"), define("Y", "")]);
}

#[test]
fn faulty_options_are_named() {
    for (text, named) in [
        ("-cl-fast", "-cl-fast"),
        ("-D", "-D"),
        ("-D 1x", "1x"),
        ("-cl-std=CL4.0", "CL4.0"),
        ("-I \"a", "\""),
        ("-create-library", "-create"),
    ] {
        assert!(Options::parse(text).unwrap_err().to_string().contains(named), "{text}");
    }
}

#[test]
fn link_options_need_a_library() {
    assert!(Options::parse_link("-enable-link-options").is_err());
    assert!(
        Options::parse_link("-create-library -enable-link-options -cl-finite-math-only")
            .unwrap()
            .create_library
    );
}

#[test]
fn an_apostrophe_is_part_of_a_path() {
    for (text, folders) in [
        ("-I /a/o'clock", &["/a/o'clock"][..]),
        ("-I /a/o'clock -I/b/d'or -DC='c' -I 'two words'", &["/a/o'clock", "/b/d'or", "two words"]),
        ("-I a' -I b'c -w -I 'tis", &["a'", "b'c", "'tis"]),
        ("-I /a/'b -c'/d -I /a/my' - files' -I \"o'clock\"", &["/a/b -c/d", "/a/my - files", "o'clock"]),
    ] {
        assert_eq!(
            Options::parse(text).unwrap().include_folders,
            folders.iter().map(std::path::Path::new).collect::<Vec<_>>(),
            "{text}"
        );
    }
}
