// A group with barriers can run its lanes along dimension 1 too.
// test: vectorise lanes=8
// check-not: gather
// run: global=4,8 local=4,8 in=[0..32] out=[0; 32] tile=128 width=8 => out=[24..32, 16..24, 8..16, 0..8]
kernel void flip_rows(global const int *in, global int *out, local int *tile, int width) {
    int row = get_local_id(0), column = get_local_id(1);
    tile[row * width + column] = in[row * width + column];
    barrier(CLK_LOCAL_MEM_FENCE);
    out[row * width + column] = tile[(3 - row) * width + column];
}
