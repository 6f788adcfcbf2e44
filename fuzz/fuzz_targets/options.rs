//! Any text gives an error, or options that the preprocessor can apply.

#![no_main]

use gantry_clc::{Input, Options, Target, preprocess};

libfuzzer_sys::fuzz_target!(|text: &str| {
    let linked = Options::parse_link(text);
    if let Ok(options) = &Options::parse(text) {
        assert_eq!(linked.as_ref(), Ok(options));
        _ = preprocess(&Input {
            name: "a.cl",
            source: b"A F(1)",
            options,
            headers: &[],
            target: Target::COMPLETE,
        });
    }
});
