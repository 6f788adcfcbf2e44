// Accesses past either end of a buffer are reported and suppressed, and the other lanes go on.
// fault: 7 out-of-bounds read of 4 bytes at offset -4 of global argument 0 'in' (80 bytes)
// fault: 8 out-of-bounds write of 4 bytes at offset 76 of global argument 1 'out' (76 bytes)
// run: global=20 in=[1..21] out=[9; 19] => out=[0..19]
kernel void shift(global const int *in, global int *out) {
    int i = get_global_id(0);
    int value = in[i - 1];
    out[i] = value;
}
