// A vector at a scattered index takes one load for each lane, and inactive lanes read nothing wild.
// test: vectorise lanes=8
// check: = rows.
// run: global=8 in=[0..16] picks=[3, -100000000, 0, 2, 2, -1, 1, 3] out=[0; 8] => out=[54, 0, 6, 38, 38, 0, 22, 54]
kernel void pick(global const int4 *in, global const int *picks, global int *out) {
    int i = get_global_id(0), at = picks[i];
    if (at < 0) return;
    int4 v = in[at];
    out[i] = v.x + v.y + v.z + v.w;
}
