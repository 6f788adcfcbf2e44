// Lanes part ways within one side of a uniform branch. Both sides meet at one block, where the index stays uniform.
// test: vectorise lanes=8
// check-not: gather
// run: global=11 table=[5, 7, 9] out=[0; 11] marks=[0; 11] mode=1 => out=[7; 11] marks=[0, 1, 1, 0, 1, 1, 0, 1, 1, 0, 1]
// run: global=11 table=[5, 7, 9] out=[0; 11] marks=[0; 11] mode=0 => out=[9; 11] marks=[2; 11]
kernel void run(global const int *table, global int *out, global int *marks, int mode) {
    int id = get_global_id(0), at;
    if (mode) {
        at = 1;
        if (id % 3) marks[id] = 1;
    } else {
        at = 2;
        marks[id] = 2;
    }
    out[id] = table[at];
}
