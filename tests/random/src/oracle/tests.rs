use super::{Checked, expect};
use crate::case::{Address, Argument, Buffer, Case, Contents, Launch, Storage};

/// Runs two groups of two work-items, and gives the bytes of `out`.
fn run(body: &str) -> Checked<Vec<Option<u8>>> {
    let out =
        Buffer { storage: Storage::Object, contents: Contents::Zeros, alignment: 1, pointers: Vec::new() };
    let arguments = [("out".into(), Argument::Memory(Address("out".into(), 0)))].into();
    let case = Case {
        source: format!("kernel void test(global uchar *out) {{ int gid = get_global_id(0); {body} }}"),
        modern: false,
        relaxed: false,
        buffers: [("out".into(), out)].into(),
        launches: vec![Launch {
            dimensions: 1,
            global: [4, 1, 1],
            local: Some([2, 1, 1]),
            offset: [0; 3],
            arguments,
        }],
    };
    Ok(expect(&case)?.buffers["out"].pages[0].after.clone())
}

#[test]
fn buffers_are_cut_to_the_bytes_touched() {
    assert_eq!(run("out[gid * 2] = gid - 1;"), Ok([255, 0, 0, 0, 1, 0, 2].map(Some).to_vec()));
}

#[test]
fn a_barrier_orders_the_accesses_of_a_group() {
    let swap = "out[gid] = gid; SYNC; int other = out[gid ^ 1]; SYNC; out[gid] = other;";
    assert_eq!(run(swap), Ok([1, 0, 3, 2].map(Some).to_vec()));
}

#[test]
fn invalid_programs_are_refused() {
    for (body, reason) in [
        ("out[0] = gid;", "a race"),
        ("out[gid] = out[gid ^ 1];", "a race"),
        ("out[gid] = 1; SYNC; int far = out[gid ^ 2];", "a race"),
        ("if (gid & 1) { SYNC; }", "a barrier is divergent"),
        ("out[gid - 1] = 1;", "an address is outside its object"),
        ("int a[3] = {1}; out[gid] = a[gid];", "an index is outside its array"),
        ("int x; out[gid] = x;", "an unspecified value is read"),
        ("out[gid] = 2147483647 + gid;", "a signed integer overflows"),
        ("out[gid] = 1 / gid;", "division by zero"),
        ("out[gid] = 300.0f;", "a float is out of range"),
        ("out[gid] = as_uint(0.0f / 0.0f);", "the bits of a NaN are read"),
        ("out[gid] = *(global int *)(out + 5);", "a pointer is misaligned"),
        ("out[gid] = atomic_inc((global uint *)(out + 4));", "the order of atomics matters"),
        ("while (1) { }", "it runs for too long"),
    ] {
        assert_eq!(run(body), Err(reason.into()), "{body}");
    }
}
