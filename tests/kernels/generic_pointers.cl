// One generic pointer may reach private, local and global memory in different lanes.
// options: -cl-std=CL2.0
// run: global=6 out=[100; 6] => out=[112, 112, 112, 112, 112, 112]
void increment(int *number) { ++*number; }

kernel void count(global int *out) {
    local int shared[6];
    int i = get_local_id(0), own = 1;
    shared[i] = 10;
    int *places[3] = {&own, shared + i, out + i};
    increment(i < 3 ? places[i] : i == 3 ? &own : i == 4 ? (int *)(shared + i) : (int *)(out + i));
    out[i] += own + shared[i];
}
