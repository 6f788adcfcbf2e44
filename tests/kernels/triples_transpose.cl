// Elements of three words are moved whole, even when the source indexes them one word at a time.
// test: vectorise lanes=16 specialised
// check: permute
// check-not: gather
// check-not: scatter
// run: global=19 in=[0..57] out=[0; 57] sums=[0; 19] => sums=[3, 12, 21, 30, 39, 48, 57, 66, 75, 84, 93, 102, 111, 120, 129, 138, 147, 156, 165]
kernel void triples(global const uchar *restrict in, global int *restrict out, global int *restrict sums) {
    int i = get_global_id(0);
    int r = in[3 * i], g = in[3 * i + 1], b = in[3 * i + 2];
    vstore3((int3)(b, g, r), i, out);
    sums[i] = r + g + b;
}
