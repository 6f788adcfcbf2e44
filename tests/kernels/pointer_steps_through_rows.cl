// A pointer that starts at an `int` index and steps through a loop stays contiguous under a mask.
// test: vectorise lanes=8
// check-not: gather
// run: global=8 in=[0..14] out=[0; 8] width=7 height=2 => out=[0, 7, 9, 11, 13, 15, 17, 19]
kernel void column_sums(global const int *in, global int *out, int width, int height) {
    uint x = get_global_id(0);
    if (x == 0) return;
    global const int *p = in + (x - 1);
    for (int y = 0; y < height; y++, p += width) out[x] += *p;
}
