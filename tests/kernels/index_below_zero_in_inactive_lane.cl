// An unsigned index that wraps in an inactive lane does not move the active ones.
// test: vectorise lanes=8
// check-not: gather
// run: global=8 in=[10..18] out=[0; 8] => out=[0, 10..17]
kernel void previous(global const int *in, global int *out) {
    uint i = get_global_id(0);
    if (i > 0) out[i] = in[i - 1];
}
