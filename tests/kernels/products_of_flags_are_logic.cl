// Flags that are multiplied into a value choose it or zero.
// test: optimise
// check-not: mul
// run: global=6 out=[11..17] => out=[0, 0, 13, 14, 0, 0]
kernel void window(global int *out) {
    int id = get_global_id(0), inside = 1;
    inside *= id > 1 ? 1 : 0;
    inside *= id < 4;
    out[id] *= inside;
}
