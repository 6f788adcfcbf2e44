// A run of lanes with one address starts from the identity of its operation, whatever the sign and width.
// options: -cl-std=CL3.0
// run: global=24 key=[0; 10, 1; 14] words=[100, 100, -100, -100, -1, -1, 100, 100] longs=[100, 100, -100, -100] => words=[1, 11, -1, -11, -2047, -33552385, 1, 11] longs=[1, 11, -1, -11]
kernel void extremes(global const int *key, global int *words, global long *longs) {
    int id = get_global_id(0), rank = id + 1, at = key[id];
    atomic_fetch_min((global atomic_int *)words + at, rank);
    atomic_fetch_max((global atomic_int *)words + 2 + at, -rank);
    atomic_fetch_and((global atomic_int *)words + 4 + at, ~(1 << rank));
    atomic_fetch_min((global atomic_uint *)words + 6 + at, (uint)rank);
    atomic_fetch_min((global atomic_long *)longs + at, (long)rank);
    atomic_fetch_max((global atomic_long *)longs + 2 + at, (long)-rank);
}
