//! Scalars are compared with the C library's `snprintf`.

use std::ffi::{CStr, CString};

const INT: u64 = 4 | 1 << 8;
const LONG: u64 = 8 | 1 << 8;
const DOUBLE: u64 = LONG | 1 << 16;

fn print(format: &str, arguments: &[u64]) -> Option<String> {
    let (format, mut out) = (CString::new(format).unwrap(), b">".to_vec());
    // SAFETY: the format is a string, and the tests give `%s` only strings and null.
    let succeeded = unsafe { super::format(format.as_ptr().cast(), arguments, &mut out) };
    assert!(succeeded || out == b">");
    succeeded.then(|| String::from_utf8(out[1..].to_vec()).unwrap())
}

macro_rules! c_print {
    ($format:expr, $value:expr) => {{
        let (format, mut buffer) = (CString::new($format.as_str()).unwrap(), [0u8; 2048]);
        // SAFETY: the buffer has the size given, and the value has the type that the format names.
        unsafe { libc::snprintf(buffer.as_mut_ptr().cast(), buffer.len(), format.as_ptr(), $value) };
        CStr::from_bytes_until_nul(&buffer).unwrap().to_str().unwrap().to_owned()
    }};
}

fn formats(conversions: &str) -> Vec<String> {
    let mut formats = Vec::new();
    for conversion in conversions.split(' ') {
        for flags in ["", "-", "+", " ", "#", "0", "+ 0#", "-0"] {
            for field in ["", "12", ".", ".1", "9.3", ".17", ".1200"] {
                formats.push(format!("%{flags}{field}{conversion}"));
            }
        }
    }
    formats
}

#[test]
fn integers_print_as_in_c() {
    for value in [0, 1, 8, 127, 128, 300, 40_000, -1, -77, i64::from(i32::MIN), i64::MIN, i64::MAX] {
        for format in formats("d i u o x X hhd hhu hd hx") {
            let expected = c_print!(format, value as i32);
            assert_eq!(print(&format, &[INT, u64::from(value as u32)]), Some(expected), "{format} {value}");
        }
        for format in formats("ld lu lo lX zu td") {
            assert_eq!(
                print(&format, &[LONG, value as u64]),
                Some(c_print!(format, value)),
                "{format} {value}"
            );
        }
    }
}

#[test]
#[cfg(target_env = "gnu")]
fn floats_print_as_in_glibc() {
    let edges =
        [0.0, -0.0, 0.5, 1.5, 2.5, 0.125, 9.96, 1e-4, 9.9e-5, 123_456.0, 1_234_567.0, 1.093_75, 1.968_75];
    let extremes = [f64::MAX, f64::MIN_POSITIVE, 5e-324, f64::INFINITY, f64::NEG_INFINITY, f64::NAN];
    let spread = (1..8).map(|seed| f64::from_bits(fastrand::Rng::with_seed(seed).u64(..)));
    for value in edges.into_iter().chain(extremes).chain(spread) {
        for format in formats("f F e E g G a A") {
            let expected = c_print!(format, value);
            assert_eq!(print(&format, &[DOUBLE, value.to_bits()]), Some(expected), "{format} {value:e}");
        }
    }
}

#[test]
fn each_component_of_a_vector_is_a_field() {
    let floats = [4 | 2 << 8 | 1 << 16, 1f64.to_bits(), (-2.5f64).to_bits()];
    assert_eq!(print("<%6.2v2hlf>", &floats).unwrap(), "<  1.00, -2.50>");
    assert_eq!(print("%#v3hhx", &[1 | 3 << 8, 0xfa, 0, 0xfc]).unwrap(), "0xfa,0,0xfc");
    assert_eq!(print("%v2hd %d", &[2 | 2 << 8, 0xffff, 7, INT, 9]).unwrap(), "-1,7 9");
}

#[test]
fn text_is_cut_and_padded() {
    let text = c"gantry".as_ptr().expose_provenance() as u64;
    let arguments = [LONG, text, LONG, text, INT, 65, LONG, 0, LONG, 0x1f0];
    assert_eq!(print("%8s|%-5.3s|%2c|%s|%p|%%", &arguments).unwrap(), "  gantry|gan  | A|(null)|0x1f0|%");
}

#[test]
fn a_bad_call_prints_nothing() {
    for format in ["a%", "a%n", "a%v5d", "a%*d", "a%d%d", "a%99999999999999999999d", "a%.9999999f"] {
        assert_eq!(print(format, &[INT, 1]), None, "{format}");
    }
    assert_eq!(print("%v4hld", &[4 | 4 << 8, 1]), None);
}
