// A loop that starts at a local id has a constant bound. Its last trip is still tested, and the quotients are constants.
// test: optimise specialised
// check-not: udiv
// check-not: lshr
// check: 21:i32
// run: global=8 local=8 out=[0; 24] => out=[0..8, 100..108, 200..205, 0; 3]
kernel void fill(global uint *out) {
    for (uint i = get_local_id(0); i < 21; i += get_local_size(0)) out[i] = i / 8 * 100 + i % 8;
}
