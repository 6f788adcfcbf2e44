// A division or remainder by zero is reported, for the lanes that make it.
// run: global=16 out=[0; 16]
// fault: 7 integer division by zero
// fault: 8 integer division by zero
kernel void divide(global long *out) {
    int i = get_global_id(0);
    long quotient = 100 / (i - 5);
    out[i] = quotient + (ulong)i % (ulong)(i & 8);
}
