// Without a barrier, a work-item may not read what another of its group writes, in a callee or not.
// run: global=16 data=[0; 16] out=[0; 16]
// fault: 5 racing read of 4 bytes at offset
int mirrored(global int *data, int i) {
    return data[15 - i];
}

kernel void mirror(global int *data, global int *out) {
    int i = get_global_id(0);
    barrier(CLK_GLOBAL_MEM_FENCE);
    data[i] = 1 + i;
    out[i] = mirrored(data, i);
}
