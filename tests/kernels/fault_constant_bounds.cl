// Bounds follow a pointer through a choice and a call.
// fault: 7 out-of-bounds read of 4 bytes at offset 8 of constant variable 'small' (8 bytes)
// run: global=8 out=[0; 8] => out=[1, 4, 0, 6, 0, 8, 0, 10]
constant int small[2] = {1, 2}, large[8] = {3, 4, 5, 6, 7, 8, 9, 10};

constant int *choose(int i) { return i & 1 ? large : small; }
int element(constant int *table, int i) { return table[i]; }

kernel void look_up(global int *out) {
    int i = get_global_id(0);
    out[i] = element(choose(i), i);
}
