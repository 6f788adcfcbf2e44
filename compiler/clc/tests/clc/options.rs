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
        assert!(Options::parse(text).unwrap_err().0.contains(named), "{text}");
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
