// Barriers in a loop order local memory, and values live across them.
// test: vectorise lanes=8
// check-not: barrier
// run: global=32 local=16 in=[0..32] out=[0, 0] part=64 => out=[120, 392]
// run: global=2 local=1 in=[4, 5] out=[0, 0] part=4 => out=[8, 10]
kernel void reduce(global const int *in, global int *out, local int *part) {
    int id = get_local_id(0), own = in[get_global_id(0)];
    part[id] = own;
    for (int step = get_local_size(0) / 2; step > 0; step /= 2) {
        barrier(CLK_LOCAL_MEM_FENCE);
        if (id < step) part[id] += part[id + step];
    }
    if (id == 0) out[get_group_id(0)] = part[0] + own;
}
