// A group of four by four is one bundle, whose halo is read at constant distances unless a clamp changes a lane.
// test: vectorise lanes=16 specialised
// check: shuffle.fedcbafedc543210
// check-not: urem
// run: global=12,12 local=4,4 in=[0..144] out=[0; 9] => out=[78, 93, 108, 258, 273, 288, 438, 453, 468]
kernel void corners(global const int *in, global int *out) {
    local int tile[6][6];
    int x = get_local_id(0), y = get_local_id(1);
    for (int i = y * 4 + x; i < 36; i += 16) {
        int2 at = clamp((int2)(get_group_id(0), get_group_id(1)) * 4 - 1 + (int2)(i % 6, i / 6), 0, 11);
        tile[i / 6][i % 6] = in[at.y * 12 + at.x];
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    if (x == 3 && y == 3) out[get_group_id(1) * 3 + get_group_id(0)] = tile[0][0] + tile[y + 2][x + 2] + tile[y][x] + tile[1][1];
}
