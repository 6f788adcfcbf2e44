// A barrier orders the work-items of a group, but not those of two.
// run: global=32 local=16 data=[0; 32] out=[0; 32]
// fault: 6 which the work-item with local id (0) in group (0) also reads
kernel void shift(global int *data, global int *out) {
    int i = get_global_id(0);
    data[i] = 1 + i;
    barrier(CLK_GLOBAL_MEM_FENCE);
    out[i] = data[i | 16];
}
