//! The fields of `vendor-icd.json`, read while the driver is compiled.

use gantry_runtime::compiler::features::Version;

const MANIFEST: &str = include_str!("../../vendor-icd.json");

pub const PLATFORM_NAME: &str = field("platform_name");
pub const ICD_SUFFIX: &str = field("icd_suffix");
pub const API_VERSION: Version = match field("api_version").as_bytes() {
    &[major, b'.', minor] => Version::new((major - b'0') as u32, (minor - b'0') as u32),
    _ => panic!("api_version must be MAJOR.MINOR"),
};
pub const DRIVER_VERSION: &str = env!("CARGO_PKG_VERSION");

/// As the platform and the device both report it.
pub fn version_text() -> String {
    format!("OpenCL {API_VERSION} {PLATFORM_NAME} {DRIVER_VERSION}")
}

/// The manifest is one object whose values are all strings without escapes.
const fn field(name: &str) -> &'static str {
    let mut rest = MANIFEST;
    loop {
        let (key, after_key) = next_string(rest);
        let (value, after_value) = next_string(after_key);
        if key.eq_ignore_ascii_case(name) {
            return value;
        }
        rest = after_value;
    }
}

/// The contents of the first quoted string, and what follows it.
const fn next_string(text: &str) -> (&str, &str) {
    const fn split_at_quote(text: &str) -> (&str, &str) {
        let mut index = 0;
        while text.as_bytes()[index] != b'"' {
            index += 1;
        }
        (text.split_at(index).0, text.split_at(index + 1).1)
    }
    split_at_quote(split_at_quote(text).1)
}
