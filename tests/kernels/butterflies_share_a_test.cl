// Accesses from one index share the test of its pattern, at any multiple of it, but not from the other side of a branch.
// run: global=16 in=[0..200] out=[0; 16] span=1 side=0 => out=[1, 9, 17, 25, 33, 41, 49, 57, 65, 73, 81, 89, 97, 105, 113, 121]
// run: global=16 in=[0..200] out=[0; 16] span=2 side=1 => out=[4, 8, 20, 24, 36, 40, 52, 56, 68, 72, 84, 88, 100, 104, 116, 120]
// run: global=16 in=[0..200] out=[0; 16] span=4 side=0 => out=[4, 8, 12, 16, 36, 40, 44, 48, 68, 72, 76, 80, 100, 104, 108, 112]
kernel void pairs(global const int *in, global int *out, int span, int side) {
    int id = get_global_id(0), at = 2 * id - (id & (span - 1));
    int first = side ? in[at + span] : in[at];
    out[id] = first + in[at + span] + in[2 * at];
}
