// Nearby local accesses are permuted, and a masked store among them changes only its own elements.
// test: vectorise lanes=16 specialised
// check: shuffle
// run: global=16 local=16 keys=[9, 30, 4, 17, 22, 1, 13, 28, 6, 19, 31, 2, 25, 11, 15, 0, 27, 8, 20, 3, 14, 29, 5, 24, 10, 18, 7, 26, 12, 23, 16, 21] => keys=[0..32]
kernel void sort(global uint *keys) {
    local uint near[32];
    uint id = get_local_id(0);
    near[id] = keys[id];
    near[id + 16] = keys[id + 16];
#pragma nounroll
    for (uint size = 2; size <= 32; size *= 2) {
#pragma nounroll
        for (uint stride = size / 2; stride > 0; stride /= 2) {
            barrier(CLK_LOCAL_MEM_FENCE);
            uint at = 2 * id - (id & (stride - 1)), low = near[at], high = near[at + stride];
            if ((low > high) == ((at & size) == 0)) {
                near[at] = high;
                near[at + stride] = low;
            }
        }
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    keys[id] = near[id];
    keys[id + 16] = near[id + 16];
}
