// A barrier that the last work-items skip.
// fault: 7 only part of the work-group reaches this barrier
// run: global=32 out=[0; 32] n=5
// run: global=32 out=[0; 32] n=16
kernel void partial(global int *out, int n) {
    int i = get_local_id(0);
    if (i < n) barrier(CLK_GLOBAL_MEM_FENCE);
    out[i] = i;
}
