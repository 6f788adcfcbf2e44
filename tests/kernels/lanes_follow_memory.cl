// When dimension 0 picks the row, the lanes run along dimension 1, and nothing is gathered.
// test: vectorise lanes=8
// check-not: gather
// check-not: scatter
// run: global=4,16 local=2,16 in=[0..64] out=[0; 64] width=16 => out=[1..65]
kernel void rows_first(global const int *in, global int *out, int width) {
    int row = get_global_id(0), column = get_global_id(1);
    out[row * width + column] = in[row * width + column] + 1;
}
