// Where the tests of a search leave one value, its case follows at once. Only the last case is tested for equality.
// test: lower
// check: , 3:i32
// check-not: , 0:i32
// run: global=8 in=[0, 1, 2, 3, 4, 5, -1, 1] out=[0; 8] => out=[10, 20, 30, 40, 7, 7, 7, 20]
kernel void choose(global const uint *in, global int *out) {
    int id = get_global_id(0);
    switch (in[id]) {
    case 0: out[id] = 10; break;
    case 1: out[id] = 20; break;
    case 2: out[id] = 30; break;
    case 3: out[id] = 40; break;
    default: out[id] = 7;
    }
}
