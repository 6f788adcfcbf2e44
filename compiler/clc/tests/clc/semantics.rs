//! Runs each file of `programs/`. Its `test` returns the line of the first `CHECK` that fails.

use crate::{module, run, with_input};

fn check(name: &str, options: &str) {
    let path = format!("{}/tests/clc/programs/{name}.cl", env!("CARGO_MANIFEST_DIR"));
    let source = std::fs::read_to_string(&path).unwrap();
    let options = format!("{options} \"-DCHECK(...)=if (!(__VA_ARGS__)) return __LINE__\"");
    assert_eq!(run(&module(&source, &options)), 0, "a check fails on this line of {path}");
    let text =
        with_input(source.as_bytes(), &options, &[], |input| gantry_clc::preprocess(input).unwrap().text());
    assert_eq!(run(&module(&text, &options)), 0, "a check fails on this line of the preprocessed {path}");
}

macro_rules! programs {
    ($($name:ident)*) => {$(
        #[test]
        fn $name() {
            check(stringify!($name), "");
            check(stringify!($name), "-cl-std=CL3.0");
        }
    )*};
}

programs!(aggregates arithmetic c99 clang control extensions initialisers int128 layout long_long);
programs!(overrides pointers vectors);

#[test]
fn generic_space_and_global_variables() {
    check("generic", "-cl-std=CL2.0");
}
