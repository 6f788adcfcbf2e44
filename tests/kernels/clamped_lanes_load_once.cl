// Work-items past the edge clamp their ids, and a bundle of only those reads its one element without a gather.
// test: vectorise lanes=8 specialised
// check: i32 = load.constant.align4
// run: global=32 local=32 in=[0..100] out=[0; 32] n=4 => out=[99; 29, 66, 33, 0]
kernel void reverse_column(global const int *in, global int *out, int n) {
    local int column[32];
    int id = get_local_id(0);
    column[id] = in[min(id, n - 1) * 33];
    barrier(CLK_LOCAL_MEM_FENCE);
    out[id] = column[31 - id];
}
