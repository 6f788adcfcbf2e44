// Local stores that only look like a butterfly, with uneven gaps or inactive lanes, still reach their elements.
// test: vectorise lanes=16 specialised
// check: shuffle
// run: global=16 local=16 out=[0; 32] low=[3] skip=[0] => out=[0, 2, 3, 4, 0, 0, 0, 0, 5, 6, 7, 8, 0, 0, 0, 0, 9, 10, 11, 12, 0, 0, 0, 0, 13, 14, 15, 16, 0, 0, 0, 0]
// run: global=16 local=16 out=[0; 32] low=[3] skip=[5] => out=[1, 2, 3, 4, 0, 0, 0, 0, 5, 0, 7, 8, 0, 0, 0, 0, 9, 10, 11, 12, 0, 0, 0, 0, 13, 14, 15, 16, 0, 0, 0, 0]
kernel void spread(global uint *out, global const uint *low, global const uint *skip) {
    local uint near[32];
    uint id = get_local_id(0);
    near[id] = near[id + 16] = 0;
    barrier(CLK_LOCAL_MEM_FENCE);
    if (id != *skip) near[2 * id - (id & *low)] = id + 1;
    barrier(CLK_LOCAL_MEM_FENCE);
    out[id] = near[id];
    out[id + 16] = near[id + 16];
}
