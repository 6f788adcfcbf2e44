// A macro that repeats its loads in each arm becomes selects once those are reused.
// test: optimise
// check-not: branch
// run: global=3 in=[1, 2, 3, 9, 5, 4, -1, 8, 0] out=[0; 3] => out=[3, 9, 8]
#define MAX(a, b) ((a) > (b) ? (a) : (b))
kernel void largest(global const int *in, global int *out) {
    int id = get_global_id(0);
    out[id] = MAX(in[3 * id], MAX(in[3 * id + 1], in[3 * id + 2]));
}
