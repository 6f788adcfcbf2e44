// A private value that nothing wrote is reported where it is used, from a variable, an array or a copy of a struct.
// run: global=16 out=[0; 48]
// fault: 11 uninitialised value from a private variable
// fault: 13 uninitialised value from private variable 'table'
// fault: 16 uninitialised value from private variable 'copy'
typedef struct { int set, unset; } Pair;
kernel void use(global int *out) {
    int i = get_global_id(0), sometimes, table[8];
    if (i % 4)
        sometimes = i;
    out[i] = sometimes + 1;
    table[i % 4] = i;
    out[16 + i] = table[i % 8];
    Pair half_set, copy;
    half_set.set = i, copy = half_set;
    out[32 + i] = copy.unset;
}
