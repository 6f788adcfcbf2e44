// A loop's iterations do not run together if its 8-bit counter would wrap on the way.
// run: global=1 out=[0] end=100 => out=[594]
// run: global=1 out=[0] end=250 => out=[3402]
kernel void sum_counters(global uint *out, uchar end) {
    uint sum = 0;
    for (uchar k = 0; k < end; k += 9) sum += k;
    *out = sum;
}
