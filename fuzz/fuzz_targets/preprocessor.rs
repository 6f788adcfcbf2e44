//! Any bytes give an error, or text that preprocesses to the same tokens again.

#![no_main]

use gantry_clc::{Header, Input, Options, Target, preprocess, render_log};

fn expand(source: &[u8], header: &[u8]) -> Option<String> {
    let headers = &[Header { name: "h.h", source: header }];
    let input =
        Input { name: "a.cl", source, options: &Options::default(), headers, target: Target::COMPLETE };
    let fits = |errors: Vec<_>| assert!(render_log(&errors, false).len() < gantry_clc::LOG_BYTES);
    preprocess(&input).map(|unit| unit.text()).map_err(fits).ok()
}

libfuzzer_sys::fuzz_target!(|source: &[u8]| {
    let Some(text) = expand(source, &source[source.len() / 2..]) else { return };
    // A stray `#` or quote, which the parser refuses, reads differently on a line of its own.
    if !text.contains(['\'', '\\'])
        && !text.contains("\n# ")
        && !text.contains("\n## ")
        && source.iter().all(|&byte| byte != b'"')
    {
        let tokens = |text: &str| text.lines().filter(|line| !line.starts_with('#')).collect::<String>();
        assert_eq!(expand(text.as_bytes(), b"").as_deref().map(tokens), Some(tokens(&text)));
    }
});
