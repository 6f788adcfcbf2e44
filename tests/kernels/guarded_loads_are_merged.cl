// Cases that each read one element, and cover the range of their key, make one load and no branch.
// test: optimise specialised
// check-not: branch
// run: global=5 keys=[2, 7, 0, 1, 6] weights=[10, 20, 30, 40, 50] out=[9; 20] => out=[0, 0, 10, 0, 0, 0, 0, 20, 30, 0, 0, 0, 0, 40, 0, 0, 0, 0, 50, 0]
kernel void one_hot(global const int *keys, global const int *weights, global int4 *out) {
    int id = get_global_id(0), key = keys[id] & 3;
    out[id] = (int4)(key == 0 ? weights[id] : 0, key == 1 ? weights[id] : 0, key == 2 ? weights[id] : 0,
                     key == 3 ? weights[id] : 0);
}
