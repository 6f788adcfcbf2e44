// The stages of a sort are unrolled, and each moves whole vectors in constant shuffles, with no test of its pattern.
// test: vectorise lanes=8 specialised
// check: shuffle
// check-not: gather
// check-not: scatter
// run: global=16 local=16 keys=[9, 30, 4, 17, 22, 1, 13, 28, 6, 19, 31, 2, 25, 11, 15, 0, 27, 8, 20, 3, 14, 29, 5, 24, 10, 18, 7, 26, 12, 23, 16, 21] => keys=[0..32]
kernel void sort(global long *keys) {
    local long near[32];
    uint id = get_local_id(0);
    near[id] = keys[id];
    near[id + 16] = keys[id + 16];
    for (uint size = 2; size <= 32; size *= 2) {
        for (uint span = size / 2; span > 0; span /= 2) {
            barrier(CLK_LOCAL_MEM_FENCE);
            uint at = 2 * id - (id & (span - 1));
            long low = near[at], high = near[at + span];
            if ((low > high) == ((at & size) == 0)) near[at] = high, near[at + span] = low;
        }
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    keys[id] = near[id];
    keys[id + 16] = near[id + 16];
}
