// A scan that updates in place needs a barrier between its reads and its writes.
// fault: 11 racing write of 4 bytes
// run: global=32 data=[1; 32]
kernel void scan(global int *data) {
    local int sums[32];
    int i = get_local_id(0);
    sums[i] = data[i];
    for (int step = 1; step < 32; step *= 2) {
        barrier(CLK_LOCAL_MEM_FENCE);
        int next = i + step < 32 ? sums[i + step] : 0;
        sums[i] += next;
    }
}
