// The loop over the bundles ends with the last that acts, though that is not the first to do nothing.
// test: vectorise lanes=8 specialised
// check: , 40:i64
// run: global=64 local=64 out=[0; 64] => out=[63, 62, 61, 0; 31, 29, 0; 29]
kernel void few_act(global int *out) {
    local int ids[64];
    int id = get_local_id(0);
    ids[id] = id;
    barrier(CLK_LOCAL_MEM_FENCE);
    if (id < 3 || id == 34) out[id] = ids[63 - id];
}
