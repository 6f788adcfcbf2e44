// A quotient by `1 << n` is a product, also where that is the least `int` or the count wraps.
// test: optimise
// check-not: fdiv
// run: global=4 counts=[0, 3, 31, 34] singles=[6, 6, 4294967296, 6] doubles=[6, 6, 4294967296, 17179869184] => singles=[6, 0.75, -2, 1.5] doubles=[6, 0.75, 2, 1]
kernel void halve(global const int *counts, global float *singles, global double *doubles) {
    int id = get_global_id(0);
    singles[id] /= as_int(1u << counts[id]);
    doubles[id] /= 1uL << counts[id];
}
