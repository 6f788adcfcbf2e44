// A limit that all lanes share is no mask, and each lane counts its own turns.
// test: vectorise lanes=8 specialised
// check-not: boolx8 = splat
// check-not: select
// run: global=8 limit=[34] out=[0, 1, 2, 7, 8, 100, 1000, 100000] => out=[10, 10, 13, 16, 19, 28, 34, 34]
kernel void halvings(global const int *limit, global int *out) {
    int x = out[get_global_id(0)], steps = 10, most = *limit;
    for (; steps < most && x > 1; steps += 3) x >>= 1;
    out[get_global_id(0)] = steps;
}
