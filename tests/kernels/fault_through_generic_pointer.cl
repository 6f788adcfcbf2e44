// A generic pointer keeps its bounds, and its accesses to local memory are watched.
// options: -cl-std=CL2.0
// fault: 6 out-of-bounds write of 4 bytes at offset 4 of private variable 'own'
// fault: 7 uninitialised read of 4 bytes at offset 4 of local variable 'shared'
// run: global=8 out=[0; 8]
void put(int *numbers, int at) { numbers[at] = 1; }
int get(const int *numbers, int at) { return numbers[at]; }

kernel void count(global int *out) {
    local int shared[8];
    int i = get_local_id(0), own = 0;
    put(i == 1 ? &own : (int *)shared, i);
    out[i] = own + get(i == 0 ? (int *)out : (int *)shared, i);
}
