// A load from a struct argument that never runs is not moved out of its loop, since its index may be anything.
// run: global=8 table=[1..5] flags=[0; 8] out=[0; 8] chosen=1000000000 => out=[0; 8]
// run: global=8 table=[1..5] flags=[1; 8] out=[0; 8] chosen=2 => out=[3; 8]
typedef struct { int values[4]; } Table;

kernel void choose(Table table, global const int *flags, global int *out, int chosen) {
    size_t i = get_global_id(0);
    if (flags[i]) out[i] = table.values[chosen];
}
