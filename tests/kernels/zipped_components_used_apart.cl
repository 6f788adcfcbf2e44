// A component that is also used alone gets its own value back.
// run: global=4 in=[0..16] steps=[2] out=[0; 8] firsts=[0; 4] => out=[8, 10, 12, 14, 16, 18, 20, 22] firsts=[8, 12, 16, 20]
kernel void accumulate(global const int2 *in, global const int *steps, global int2 *out, global int *firsts) {
    int i = get_global_id(0);
    int2 sum = 0;
    for (int k = 0; k < steps[0]; k++) sum += in[4 * k + i];
    out[i] = sum;
    firsts[i] = sum.x;
}
