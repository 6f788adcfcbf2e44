// A fault inside a built-in is reported at its call.
// fault: 6 out-of-bounds read
// fault: 7 out-of-bounds write of 4 bytes at offset 28
// run: global=8 in=[0; 30] counts=[0; 7] => counts=[1; 7]
kernel void count(global const int *in, global int *counts) {
    int4 four = vload4(get_global_id(0), in);
    atomic_add(counts + get_global_id(0), four.w + 1);
}
